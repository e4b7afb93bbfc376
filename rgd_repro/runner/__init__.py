"""The command, papermill, result files and the book's build."""

import warnings
from pathlib import Path

# Libraries print these on import, and a reader can do nothing about them.
warnings.filterwarnings("ignore", "`torch.jit.script` is deprecated|IProgress not found")

_PACKAGE = Path(__file__).parents[1]

SHIPPED = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent
"""Where the notebooks, parameters and book pages are: in the wheel, or the checkout."""
