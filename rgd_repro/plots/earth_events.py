"""The figures and tables of the chapter on Earth events. Each docstring is a caption."""

import numpy as np
import xarray as xr
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from rgd_repro.plots import held_out, maps
from rgd_repro.plots.densities import COLOURS, draw
from rgd_repro.plots.panels import Panel

SCALE = "density per steradian"


def densities(result: xr.Dataset) -> Figure:
    """The cells that hold a point, beside the density of one flow on the first split, in
    Mollweide's equal-area projection. A uniform density is 0.08. The coasts are EarthByte's."""
    names = [str(name).capitalize() for name in result["events"].values]
    figure, every = maps.atlas([f"{name}: {kind}" for name in names for kind in ("points", "flow")])
    norm = LogNorm(1e-3, 100)
    for row, (left, right) in enumerate(zip(every[::2], every[1::2], strict=True)):
        one = result.isel(events=row)
        north, east = np.nonzero(one["recorded"].values)
        maps.dots(left, one["latitude"].values[north], one["longitude"].values[east], s=2, c="C3")
        draw(right, one["density"], norm)
    for axes in every:
        maps.coast(axes, maps.todays_land())
    shrink = 0.8 / len(names) ** 0.5
    figure.colorbar(every[1].collections[0], ax=every, label=SCALE, extend="both", shrink=shrink)
    return figure


def close_up(result: xr.Dataset) -> Figure:
    """The same around the points' middle, in Lambert's azimuthal equal-area projection. The coasts
    are good to about 100 km, and are left out of small regions."""
    one = result.isel(events=0)
    x, y, density = one["east_km"].values, one["north_km"].values, one["close_density"]
    places = {axis: one[f"close_{axis}"].variable for axis in ("latitude", "longitude")}
    figure = Figure((9.5, 4.6))
    left, right = every = figure.subplots(1, 2, sharex=True, sharey=True)
    north, east = np.nonzero(one["close_recorded"].values)
    left.scatter(x[east], y[north], s=3, c="C3", linewidths=0)
    norm = LogNorm(density.max().item() / 1e4, density.max().item())
    drawn = right.pcolormesh(x, y, density, norm=norm, cmap=COLOURS, rasterized=True)
    for axes in every:
        axes.set(aspect=1, xlabel="km east", ylabel="km north")
        axes.locator_params(nbins=5)
        if x[-1] > 400:
            land = maps.rounded(maps.todays_land()).interp(places)
            axes.contour(x, y, land, [0.5], colors="0.25", linewidths=0.5)
    middle = (each.values[len(y) // 2, len(x) // 2] for each in places.values())
    figure.suptitle("Around latitude {:.1f}°, longitude {:.1f}°".format(*middle))
    figure.colorbar(drawn, ax=every, label=SCALE, extend="min", shrink=0.8)
    return figure


PANELS = held_out.PANELS | {
    "maps": Panel("Where the events are", densities),
    "close_up": Panel("The region", close_up, "close_density"),
}
