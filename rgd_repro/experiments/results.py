"""What a result carries besides its numbers: CF metadata, and files to save beside it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

MODEL = "fitted_model"
"""The variable that takes an estimator to the runner, which saves it in a file of its own."""

COPY = "annotated_copy"
"""The same for a function that writes a reader's cells, with what was found, to a path."""

_AXES = {"latitude": ("degrees_north", "Y"), "longitude": ("degrees_east", "X")}


def with_model(result: xr.Dataset, model: Any) -> xr.Dataset:
    return result.assign({MODEL: ((), np.array(model, object))})


def with_copy(result: xr.Dataset, write: Callable[[Path], None]) -> xr.Dataset:
    return result.assign({COPY: ((), np.array(write, object))})


def described(result: xr.Dataset, **meanings: tuple[str, str]) -> xr.Dataset:
    """A result with the CF conventions' units and names on its grid, and on the given variables."""
    for name, (units, axis) in _AXES.items():
        result[name].attrs = {"standard_name": name, "units": units, "axis": axis}
    for name, (units, meaning) in meanings.items():
        if name in result.variables:
            result[name].attrs |= {"units": units, "long_name": meaning}
    return result.assign_attrs(Conventions="CF-1.8")
