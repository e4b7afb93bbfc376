"""Result files: one netCDF dataset an experiment, written whole and never over another."""

import os
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

import xarray as xr

from rgd_repro.files import SHIPPED, atomic

FORMAT_VERSION = 1
SUFFIXES = (".nc", ".ipynb", ".safetensors", ".h5ad")
"""The files of a run: its dataset and notebook, and any model or annotated cells."""


def folder(out: str | Path | None) -> Path:
    """Where a run goes. By default that is ``runs/``, in which the book looks for it."""
    top = SHIPPED if Path.cwd() == SHIPPED / "notebooks" else Path()  # JupyterLab works in there
    path = Path(out or os.environ.get("RGD_REPRO_RUNS") or top / "runs")
    if path.resolve().is_relative_to(SHIPPED.resolve() / "book"):
        raise ValueError(f"{path} is among the published pages and results; choose another --out.")
    return path


def read(path: Path) -> xr.Dataset:
    try:
        result = xr.load_dataset(path, engine="h5netcdf")
        version = result.attrs["format_version"]
    except OSError, KeyError:
        raise ValueError(f"{path} is not a result of rgd-repro; move it elsewhere.") from None
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{path} has result format {version}, and this release reads up to {FORMAT_VERSION}; "
            "upgrade rgd-repro."
        )
    return result


def _repeats(path: Path, result: xr.Dataset) -> bool:
    try:
        earlier = read(path)
    except ValueError:
        return False
    same = ("parameters", "data_sha256")
    return all(earlier.attrs.get(k) == result.attrs.get(k) for k in same) and earlier.equals(result)


def _move_aside(files: list[Path]) -> None:
    folder = files[0].parent / "earlier"
    folder.mkdir(exist_ok=True)
    stems = (f"{files[0].stem}-{number}" for number in count(1))
    stem = next(stem for stem in stems if not any(folder.glob(f"{stem}.*")))
    for path in files:
        path.rename(folder / f"{stem}{path.suffix}")


def write(
    result: xr.Dataset, path: Path, model: Any = None, copy: Callable[[Path], None] | None = None
) -> None:
    """An earlier result moves to ``earlier/`` with the files beside it, unless it is repeated.

    An .h5ad file always moves, as its reader may have added to it.
    """
    cells = path.with_suffix(".h5ad")
    packed = {
        k: {"zlib": True} | ({"dtype": "S1"} if v.dtype.kind == "U" else {})
        for k, v in result.items()
        if v.size > 1000 and v.dtype.kind in "fiU"
    }
    with atomic(path) as scratch:
        stamped = result.assign_attrs(format_version=FORMAT_VERSION)
        stamped.to_netcdf(scratch, engine="h5netcdf", encoding=packed)
        present = [file for file in map(path.with_suffix, SUFFIXES) if file.exists()]
        if present and (cells in present or not _repeats(path, result)):
            _move_aside(present)
        if model is not None:
            model.save(path.with_suffix(".safetensors"))
        if copy is not None:
            with atomic(cells) as unfinished:
                copy(unfinished)
