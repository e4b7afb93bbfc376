"""The command, papermill, result files and the book's build."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]

SHIPPED = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent
"""Where the notebooks, parameters and book pages are: in the wheel, or the checkout."""
