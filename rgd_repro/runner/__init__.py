"""The command, papermill, result files and the book's build."""

import warnings

# Libraries print these on import, and a reader can do nothing about them.
warnings.filterwarnings("ignore", "`torch.jit.script`|IProgress not found")
