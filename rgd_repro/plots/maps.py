"""Equal-area maps of the globe, with coastlines and paths."""

from functools import cache
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.ndimage import gaussian_filter

from rgd_repro.files import RESULTS


def name_axes(axes: Axes) -> None:
    axes.set_xlabel("longitude", size="small", labelpad=2)
    axes.set_ylabel("latitude", size="small", labelpad=2)


def atlas(titles: list[str], columns: int = 2, width: float = 9.5) -> tuple[Figure, list[Axes]]:
    """A Mollweide map for each title."""
    columns = min(columns, len(titles))
    rows = -(-len(titles) // columns)
    figure, every = Figure((width, rows * (width / columns / 2 + 0.3) + 0.6)), []
    for number, title in enumerate(titles, 1):
        every.append(figure.add_subplot(rows, columns, number, projection="mollweide"))
        every[-1].set(xticks=[], yticks=[], title=title)
        name_axes(every[-1])
    return figure, every


@cache
def todays_land() -> xr.DataArray:
    """The plate model's, from the published result, so that a map needs no download."""
    with xr.open_dataset(RESULTS / "best/continental_drift.nc", engine="h5netcdf") as result:
        return result["land_today"].load()


def rounded(land: xr.DataArray) -> xr.DataArray:
    """A mask whose contour at one half has no steps."""
    return land.copy(data=gaussian_filter(land.values.astype(float), 0.7, mode=["nearest", "wrap"]))


def coast(axes: Axes, land: xr.DataArray, colour: str = "0.25") -> None:
    x, y = (np.radians(land[name].values) for name in ("longitude", "latitude"))
    axes.contour(x, y, rounded(land).values, [0.5], colors=colour, linewidths=0.5)


def dots(axes: Axes, latitude: Any, longitude: Any, **style: Any) -> Any:
    return axes.scatter(np.radians(longitude), np.radians(latitude), linewidths=0, **style)


def lines(axes: Axes, latitude: np.ndarray, longitude: np.ndarray, **style: Any) -> None:
    """A path in each column, broken where it crosses the date line or passes a pole."""
    jumps = abs(np.diff(longitude, axis=0, prepend=longitude[:1])) > 60
    x, y = (np.where(jumps, np.nan, each) for each in (longitude, latitude))
    x, y = (np.pad(each, [(0, 1), (0, 0)], constant_values=np.nan).T.ravel() for each in (x, y))
    axes.plot(np.radians(x), np.radians(y), **style)
