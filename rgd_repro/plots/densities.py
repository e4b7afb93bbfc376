"""Pictures of a density on a grid, on the sphere or the torus."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, PowerNorm
from matplotlib.figure import Figure

from rgd_repro.plots import maps

COLOURS = "rocket_r"


def draw(axes: Axes, values: xr.DataArray, norm: Normalize, colours: str = COLOURS) -> None:
    """A grid on a Mollweide map, or on the torus's square."""
    y, x = (values[dim].values for dim in values.dims)
    if "latitude" in values.dims:
        x, y = np.radians(x), np.radians(y)
        axes.set(xticks=[], yticks=[])
        maps.name_axes(axes)
    else:
        ticks, names = [0, np.pi, 2 * np.pi], ["0", "π", "2π"]
        axes.set(xticks=ticks, yticks=ticks, xticklabels=names, yticklabels=names, aspect=1)
    axes.grid(False)
    axes.pcolormesh(x, y, values, norm=norm, cmap=colours, rasterized=True)


def add_scale(figure: Figure, axes: list[Axes], norm: Normalize, **options: Any) -> None:
    scale, ticks = ScalarMappable(norm, COLOURS), norm.inverse(np.array([0, 0.5, 1]))
    figure.colorbar(
        scale, ax=axes, label="density", ticks=ticks, format="%.2g", extend="max", **options
    )


def density_norm(target: xr.DataArray) -> Normalize:
    return PowerNorm(0.5, 0, target.max().item())
