"""The figures and tables of the torus chapter. Each docstring is a caption."""

import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from rgd_repro.plots import flows
from rgd_repro.plots.panels import Panel

MOST_COLUMNS = 6


def densities(result: xr.Dataset) -> Figure:
    """The exact target above the first seed's density, with θ₁ across and θ₂ up. Each column has
    its own square-root scale."""
    cases = list(flows.each(result["target_density"].max(("theta_1", "theta_2")), result))
    cases, models = cases[:MOST_COLUMNS], result["model"].values
    side = min(2.6, 9 / len(cases))
    figure = Figure((side * len(cases) + 0.6, side * (len(models) + 1) + 0.8))
    grid = figure.subplots(len(models) + 1, len(cases), squeeze=False, sharex=True, sharey=True)
    for (name, one), column in zip(cases, grid.T, strict=True):
        norm = flows.density_norm(one["target_density"])
        for axes, values in zip(column, (one["target_density"], *one["density"]), strict=True):
            flows.draw(axes, values, norm)
        column[0].set_title(name.replace(", ", "\n"))
        flows.add_scale(figure, list(column), norm, orientation="horizontal", shrink=0.8)
    for axes, name in zip(grid[:, 0], ("Target", *map(flows.label, models)), strict=True):
        axes.set_ylabel(name)
    return figure


def other_densities(result: xr.Dataset) -> Figure:
    return densities(flows.study(result, "other"))


other_densities.__doc__ = densities.__doc__


def other_scores(result: xr.Dataset) -> pd.DataFrame:
    """The first seed. KL is in nats, and the round trip in radians."""
    return flows.table(flows.study(result, "other"), flows.fit_cells, flows.check_cells)


PANELS = flows.PANELS | {
    "figure_5": Panel("Figure 5: densities on the torus", densities, whole_sweep=True),
    "other_densities": Panel("The other targets", other_densities, "other_kl", True),
    "other_scores": Panel("Scores on the other targets", other_scores, "other_kl", True),
}
