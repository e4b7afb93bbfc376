"""The figures and tables of the torus chapter. Each docstring is a caption."""

from dataclasses import replace
from functools import wraps
from typing import Any

import pandas as pd
import xarray as xr
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from rgd_repro.plots import flows, held_out
from rgd_repro.plots.densities import add_scale, density_norm, draw
from rgd_repro.plots.labels import label
from rgd_repro.plots.panels import Panel, swept

MOST_COLUMNS, MOST_PAIRS = 6, 8


def densities(result: xr.Dataset) -> Figure:
    """The exact target above the first seed's density. Each column has its own
    square-root scale."""
    cases = list(flows.each(result["target_density"].max(("theta_1", "theta_2")), result))
    cases, models = cases[:MOST_COLUMNS], result["model"].values
    side = min(2.6, 9 / len(cases))
    figure = Figure((side * len(cases) + 0.6, side * (len(models) + 1) + 0.8))
    grid = figure.subplots(len(models) + 1, len(cases), squeeze=False, sharex=True, sharey=True)
    for (name, one), column in zip(cases, grid.T, strict=True):
        norm = density_norm(one["target_density"])
        for axes, values in zip(column, (one["target_density"], *one["density"]), strict=True):
            draw(axes, values, norm)
        column[0].set_title(name.replace(", ", "\n"))
        add_scale(figure, list(column), norm, orientation="horizontal", shrink=0.8)
    for axes, name in zip(grid[:, 0], ("Target", *map(label, models)), strict=True):
        axes.set_ylabel(f"{name}\nθ₂")
    for axes in grid[-1]:
        axes.set_xlabel("θ₁")
    return figure


def other_densities(result: xr.Dataset) -> Figure:
    return densities(flows.study(result, "other"))


other_densities.__doc__ = densities.__doc__


def other_scores(result: xr.Dataset) -> pd.DataFrame:
    """The first seed. KL is in nats, and the round trip in radians."""
    return flows.table(flows.study(result, "other"), flows.fit_cells, flows.check_cells)


def pairs(result: xr.Dataset) -> Figure:
    """Each angle (across) with the next (up), from 0 to 2π: the data above samples of one flow.
    Each column has its own logarithmic scale."""
    count = min(result.sizes["pair"], MOST_PAIRS)
    names, side = [*result["angle_name"].values] * 2, min(3, 10 / count)
    figure = Figure((side * count + 0.6, 2 * side + 0.8))
    grid = figure.subplots(2, count, squeeze=False, sharex=True, sharey=True)
    for pair, column in enumerate(grid.T):
        top = result["recorded"][pair].max().item()
        for axes, name in zip(column, ("recorded", "drawn"), strict=True):
            draw(axes, result[name][pair].clip(top / 1e3), LogNorm(top / 1e3, top))
        column[0].set_title(f"{names[pair]},\n{names[pair + 1]}"[:60], parse_math=False)
    for axes, name in zip(grid[:, 0], ("Data", "Flow"), strict=True):
        axes.set_ylabel(f"{name}\nsecond angle")
    for axes in grid[-1]:
        axes.set_xlabel("first angle")
    return figure


def _of_points(result: xr.Dataset) -> bool:
    return "recorded" in result


def _only(panel: Panel, points: bool) -> Panel:
    """The panel, for results that were fitted to points or for the others."""
    return replace(panel, needs=lambda result: _of_points(result) == points and panel.suits(result))


def _of_rna(panel: Panel) -> Panel:
    """The panel, for the RNA study beside a synthetic target."""

    @wraps(panel.make)
    def make(result: xr.Dataset) -> Any:
        rna = flows.study(result, "rna").rename(rna_model="model")
        return panel.make(rna.isel(dict.fromkeys(swept(result), 0), missing_dims="ignore"))

    return Panel(f"RNA torsions: {panel.title[0].lower()}{panel.title[1:]}", make, "rna_nll", True)


_SYNTHETIC = flows.PANELS | {
    "figure_5": Panel("Figure 5: densities on the torus", densities, whole_sweep=True),
    "other_densities": Panel("The other targets", other_densities, "other_kl", True),
    "other_scores": Panel("Scores on the other targets", other_scores, "other_kl", True),
}
_POINTS = held_out.PANELS | {"pairs": Panel("Pairs of angles", pairs)}

PANELS = (
    {name: _only(panel, points=False) for name, panel in _SYNTHETIC.items()}
    | {f"points_{name}": _only(panel, points=True) for name, panel in _POINTS.items()}
    | {f"rna_{name}": _of_rna(panel) for name, panel in _POINTS.items()}
)
