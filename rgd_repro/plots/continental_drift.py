"""The figures and tables of the chapter on continental drift. Each docstring is a caption."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.colors import Normalize, PowerNorm
from matplotlib.figure import Figure

from rgd_repro.data.points import EARTH_KM, degrees, unit_vectors
from rgd_repro.plots import flows, maps, motion
from rgd_repro.plots.densities import COLOURS, add_scale, draw
from rgd_repro.plots.labels import label
from rgd_repro.plots.panels import Panel


def _km(values: xr.DataArray) -> str:
    if values.isnull().all():
        return "–"
    spread = values.std().item()
    return f"{values.mean().item():,.0f}" + f" ± {spread:,.0f}" * (spread >= 0.5)


def scores(result: xr.Dataset) -> pd.DataFrame:
    """The mean great-circle distance from where a model takes the land to where it truly is, and
    the KL in nats from the moved density to today's. Both are mean ± deviation over seeds."""
    return flows.table(
        result,
        lambda one: {
            "Error (km)": _km(one["error_km"]),
            "KL": flows.spread(one["kl"]),
            "Standard error of KL": flows.short(one["kl_error"].max()),
        },
    )


def continents(result: xr.Dataset) -> pd.DataFrame:
    """The error in km, as the mean over seeds."""

    def cells(one: xr.Dataset) -> dict[str, str]:
        return {key: _km(own.mean()) for key, own in one["continent_error_km"].groupby("continent")}

    return flows.table(result, cells)[result["continent"].values]


def checks(result: xr.Dataset) -> pd.DataFrame:
    """The worst of all seeds. A fold would make the determinant negative. The mass is the integral
    of the density on a lattice, and the round trip is in radians."""
    fitted = result.drop_sel(model=["no_motion", "exact_ot"], errors="ignore")
    return flows.table(fitted, flows.check_cells)


def _vectors(one: xr.Dataset, kind: str) -> np.ndarray:
    return unit_vectors(one[f"{kind}_latitude"].values, one[f"{kind}_longitude"].values)


def _apart(one: xr.Dataset, kind: str) -> float:
    """The km between the middles of the first two continents' halves that face each other."""
    facing = abs(one["today_longitude"].values) < 90
    west, east = (
        _vectors(one, kind)[facing & (one["sample_continent"].values == side)].sum(0)
        for side in (0, 1)
    )
    return EARTH_KM * np.arctan2(np.linalg.norm(np.cross(west, east)), west @ east)


def parting(result: xr.Dataset) -> pd.DataFrame:
    """In km. The first four columns are for pairs of points that faced each other across the
    junction, over seeds; a side's is how far it moves away from where the other was. The last is
    for the middles of the two continents' land within 90° of Greenwich, with the first seed."""

    def cells(one: xr.Dataset, prefix: str = "", end: str = "end") -> dict[str, str]:
        sides = one[f"{prefix}side_km"]
        return {str(side): _km(sides.sel(side=side)) for side in one["side"].values} | {
            "The gap grows by": _km(one[f"{prefix}parting_km"]),
            "Pairs that part": f"{one[f'{prefix}parting_share'].mean().item():.0%}",
            "The middles part by": _km(xr.DataArray(_apart(one, end) - _apart(one, "then"))),
        }

    rows = flows.table(result, cells).replace("nan%", "–")
    rows.loc["The true motion"] = cells(result, "true_", "today")
    return rows


def every_seed(result: xr.Dataset) -> pd.DataFrame:
    """The error in km."""
    rows = {}
    for name in filter(result.__contains__, ("error_km", "curve_error_km")):
        for words, one in flows.each(result[name], result):
            seeds = one[name][one[name].dims[0]].values
            rows[words] = {f"seed {s}": _km(own) for s, own in zip(seeds, one[name], strict=True)}
    return pd.DataFrame(rows).T.fillna("")


def _densities(panels: dict[str, tuple[xr.DataArray, xr.DataArray]]) -> Figure:
    """Each title's density and coasts, on one scale."""
    figure, every = maps.atlas(list(panels))
    norm = Normalize(0, 1.3 * max(density.quantile(0.9).item() for density, _ in panels.values()))
    for axes, (density, land) in zip(every, panels.values(), strict=True):
        draw(axes, density, norm)
        maps.coast(axes, land, "0.1")
    add_scale(figure, every, norm, shrink=0.6)
    return figure


def figure_4(result: xr.Dataset) -> Figure:
    """Densities per steradian, with coastlines, in Mollweide's equal-area projection. The flow is
    the first seed's."""
    then, today, name = result["land_then"], result["land_today"], result["shown"].item()
    return _densities(
        {
            f"{result['age_ma'].item():g} Ma": (result["base_density"], then),
            "Today": (result["target_density"], today),
            f"The old land, moved by {label(name)}": (result["density"], today),
        }
    )


def figure_7(result: xr.Dataset) -> Figure:
    """The exact density of today's land per steradian, and the first seed's fit to points of it."""
    land = result["land_today"]
    exact = land * np.exp(-result["likelihood_entropy"])
    return _densities({"Land": (exact, land), "Six blocks": (result["likelihood_density"], land)})


def likelihood(result: xr.Dataset) -> pd.DataFrame:
    """Test NLL in nats. No model can expect less than the entropy of the land."""
    nll = {f"seed {seed}": own for seed, own in result["likelihood_nll"].groupby("seed")}
    nll |= {"Mean": result["likelihood_nll"].mean(), "Entropy": result["likelihood_entropy"]}
    return pd.DataFrame({"NLL": {key: f"{value.item():.3f}" for key, value in nll.items()}}).T


def _geodesics(one: xr.Dataset, end: str) -> tuple[np.ndarray, np.ndarray]:
    a, b = _vectors(one, "then"), _vectors(one, end)
    return degrees(a + np.linspace(0, 1, 40)[:, None, None] * (b - a))


def figure_6(result: xr.Dataset) -> Figure:
    """Geodesics from some of the old land (grey coasts) to their ends (dots; today's coasts are
    black), for the first seed. Blue and orange are the two sides of the junction."""
    one = result.sel(model="one_block")
    figure, every = maps.atlas(["One block", "The true motion"], columns=1, width=8.5)
    chance = np.random.default_rng(0).random(one.sizes["sample"]) * one.sizes["sample"]
    for axes, end in zip(every, ("end", "today"), strict=True):
        maps.coast(axes, one["land_then"], "0.7")
        maps.coast(axes, one["land_today"], "0.1")
        for side, (colour, most) in enumerate([("0.55", 700), ("C0", 1800), ("C1", 1800)]):
            own = one.isel(sample=(one["sample_side"].values == side) & (chance < most))
            maps.lines(axes, *_geodesics(own, end), color=colour, linewidth=0.6)
            maps.dots(axes, own[f"{end}_latitude"], own[f"{end}_longitude"], color=colour, s=7)
    return figure


def errors(result: xr.Dataset) -> Figure:
    """The first seed's error at each place of today's land, on a square-root scale."""
    means = result["sample_error_km"].mean("sample").to_series()
    figure, every = maps.atlas([f"{label(name)}: {km:,.0f} km" for name, km in means.items()])
    top = max(100, np.nan_to_num(result["sample_error_km"]).max())
    style = {
        "norm": PowerNorm(0.5, 0, top),
        "cmap": COLOURS,
        "s": 1.2e4 / result.sizes["sample"],
    }
    for axes, own in zip(every, result["sample_error_km"], strict=True):
        drawn = maps.dots(axes, result["today_latitude"], result["today_longitude"], c=own, **style)
        maps.coast(axes, result["land_today"])
    figure.colorbar(drawn, ax=every, label="error (km)", shrink=0.6)
    return figure


def ages(result: xr.Dataset) -> Figure:
    """Every age has the same settings. Lines are means over seeds, and bands their range. The
    dashed line is half the error of no motion."""
    figure = Figure((8, 4))
    axes, errors = figure.subplots(), result["curve_error_km"].sortby("curve_age")
    for name in errors["model"].values:
        own = errors.sel(model=name)
        x, low, high = own["curve_age"], own.min("curve_seed"), own.max("curve_seed")
        (line,) = axes.plot(x, own.mean("curve_seed"), "o-", markersize=4, label=label(name))
        axes.fill_between(x, low, high, alpha=0.2, linewidth=0, color=line.get_color())
        if name == "no_motion":
            axes.plot(x, low / 2, "--", color=line.get_color())
    axes.set(xlabel="age (Ma)", ylabel="error (km)", ylim=(0, None))
    figure.legend(loc="outside right center")
    return figure


def _has(*models: str) -> Callable[[xr.Dataset], bool]:
    return lambda result: bool(set(models) & set(result["model"].values))


PANELS = {
    "scores": Panel("Error against the true motion", scores, whole_sweep=True),
    "continents": Panel("By continent", continents, whole_sweep=True),
    "checks": Panel(
        "Is each flow a diffeomorphism", checks, _has("one_block", "rcpm_free", "rcpm"), True
    ),
    "figure_4": Panel("Figure 4: the old land and today's", figure_4),
    "animation": Panel("The transport", motion.animation),
    "globe": Panel("The transport on a globe", motion.globe),
    "errors": Panel("Where each model errs", errors),
    "ages": Panel("Error by age", ages, "curve_error_km"),
    "figure_6": Panel("Figure 6: transport geodesics", figure_6, _has("one_block")),
    "parting": Panel("Do the two continents part", parting),
    "figure_7": Panel("Figure 7: today's land from points", figure_7, "likelihood_nll"),
    "likelihood": Panel("The NLL of Figure 7", likelihood, "likelihood_nll"),
    "seeds": Panel("Every seed", every_seed, whole_sweep=True),
}
