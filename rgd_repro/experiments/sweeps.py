"""Run an experiment at each point of its sweep."""

from collections.abc import Callable
from typing import Any

import xarray as xr

from rgd_repro.experiments.parameters import Common
from rgd_repro.tasks import side_by_side

SAME_OVER = "same_over"
"""A variable's attribute, which lists the parameters that cannot change it."""


def stack(parts: list[xr.Dataset], name: str, labels: list[Any]) -> xr.Dataset:
    """Join datasets along a new dimension. Where their sizes differ, NaN fills the rest."""
    return xr.concat(
        [part.assign_coords({name: label}) for part, label in zip(parts, labels, strict=True)],
        name,
        data_vars="all",
        coords="different",
        compat="equals",
        join="outer",
    )


def nest(parts: list[xr.Dataset], dims: dict[str, list[Any]]) -> xr.Dataset:
    """Join one dataset for each combination of labels, the last dimension changing fastest."""
    for name, labels in reversed(dims.items()):
        size = len(labels)
        parts = [stack(parts[i : i + size], name, labels) for i in range(0, len(parts), size)]
    return parts[0]


def prefixed(part: xr.Dataset, prefix: str, own: tuple[str, ...] = ()) -> xr.Dataset:
    """A side study's variables and ``own`` dimensions, under names that clash with no other's."""
    return part.rename({name: f"{prefix}_{name}" for name in (*part.data_vars, *own)})


def sweep(run: Callable[[Any], xr.Dataset], parameters: Common) -> xr.Dataset:
    parts = side_by_side(run, parameters.combinations())
    notes = {key: list(dict.fromkeys(part.attrs[key] for part in parts)) for key in parts[0].attrs}
    whole = nest(parts, parameters.sweep)
    for name, values in list(whole.items()):
        same = values.attrs.pop(SAME_OVER, "").split()
        whole[name] = values.isel(dict.fromkeys(same, 0), drop=True, missing_dims="ignore")
    return whole.assign_attrs({key: " ".join(texts) for key, texts in notes.items()})
