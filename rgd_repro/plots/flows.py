"""The tables and curves that the flow chapters share. Each panel's docstring is its caption."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from rgd_repro.data.papers import reported
from rgd_repro.plots.labels import label
from rgd_repro.plots.panels import Panel


def short(value: float | xr.DataArray) -> str:
    """Two significant digits, as a decimal unless that would be long."""
    value = float(value)
    if np.isnan(value):
        return "–"
    if 0 < abs(value) < 1e-5:
        return f"{value:.0e}"
    return np.format_float_positional(value, 2, fractional=False, trim="-")


def spread(values: xr.DataArray) -> str:
    return short(values.mean()) + f" ± {short(values.std())}" * (values.count().item() > 1)


def each(metric: xr.DataArray, result: xr.Dataset) -> Iterator[tuple[str, xr.Dataset]]:
    """The result at each label of the metric's dimensions, but for seeds, with that in words."""
    dims = [str(dim) for dim in metric.dims if not str(dim).endswith("seed")]
    dims.sort(key=lambda dim: not dim.endswith("model"))
    for index in np.ndindex(*(result.sizes[dim] for dim in dims)):
        one = result.isel(dict(zip(dims, index, strict=True)))
        own = {dim: one[dim].item() for dim in dims}
        yield ", ".join(_words(dim, v) for dim, v in own.items()), one


def _words(dim: str, value: str | float) -> str:
    if isinstance(value, str):
        return label(value) if dim.endswith("model") else value.replace("_", " ")
    name = dim.removeprefix("ablation_").removeprefix("curve_")
    return f"{ {'beta': 'β', 'gamma': 'γ'}.get(name, name) } = {value:g}"


def study(result: xr.Dataset, prefix: str) -> xr.Dataset:
    """A side study's variables, under the names of the main ones."""
    names = {str(k): str(k).removeprefix(f"{prefix}_") for k in result}
    names = {name: plain for name, plain in names.items() if name != plain}
    return result[list(names)].rename(names)


def table(result: xr.Dataset, *columns: Callable[[xr.Dataset], dict[str, str]]) -> pd.DataFrame:
    rows = {}
    for name, one in each(result["diverged"], result):
        if failed := int(one["diverged"].sum()):
            name += f", {failed} of {one['diverged'].size} diverged"
        rows[name] = {key: text for cells in columns for key, text in cells(one).items()}
    return pd.DataFrame(rows).T


def fit_cells(one: xr.Dataset) -> dict[str, str]:
    return {
        "KL": spread(one["kl"]),
        "Standard error": short(one["kl_error"].max()),
        "ESS": f"{one['ess'].mean().item():.2%}".replace("nan%", "–"),
    }


def check_cells(one: xr.Dataset) -> dict[str, str]:
    return {
        "Smallest determinant": short(one["smallest_determinant"].min()),
        "Mass − 1": short(abs(one["mass"] - 1).max()),
        "Round trip": short(one["round_trip"].max()),
    }


def scores(result: xr.Dataset) -> pd.DataFrame:
    """KL from the flow to the target in nats, as mean ± standard deviation over seeds, with the
    largest standard error of any seed's estimate. NLL is the flow's, under the target. The paper's
    column is its own KL and ESS for that model. A seed that diverged is left out of the means."""
    paper = reported(result.attrs["experiment"]).sel(split="test")

    def rest(one: xr.Dataset) -> dict[str, str]:
        theirs = paper.reindex(model=[one["model"].item()]).squeeze("model")
        kl, ess = (theirs[name].sel(statistic="mean").item() for name in ("kl", "ess"))
        return {
            "NLL": f"{one['nll'].mean().item():.4f}".replace("nan", "–"),
            "Steps": f"{one['steps_run'].max().item():,.0f}",
            "The paper": "" if np.isnan(kl) else f"{kl:g}, {100 * ess:g}%",
        }

    return table(result, fit_cells, rest)


def checks(result: xr.Dataset) -> pd.DataFrame:
    """The worst of all seeds, on lattices. A fold would make the determinant negative. The mass
    is the integral of the density, and the round trip is in radians."""
    return table(result, check_cells)


def every_seed(result: xr.Dataset) -> pd.DataFrame:
    """KL in nats."""
    rows = {name: list(map(short, one["kl"])) for name, one in each(result["kl"], result)}
    return pd.DataFrame(rows, [f"seed {seed}" for seed in result["seed"].values])


def curves(result: xr.Dataset) -> Figure:
    """The KL of the training batches, averaged over stages of growing length. Lines are medians
    over seeds, and bands their range."""
    figure = Figure((9, 3.8))
    axes = figure.subplots()
    for name, one in each(result["kl"], result):
        step, kl = one["curve_step"].max("seed"), one["curve_kl"]
        axes.plot(step, kl.median("seed"), label=name)
        axes.fill_between(step, kl.min("seed"), kl.max("seed"), alpha=0.2, linewidth=0)
    scale = "log" if (result["curve_kl"] > 0).any() else "linear"
    axes.set(xscale=scale, yscale=scale, xlabel="step", ylabel="KL")
    figure.legend(loc="outside right center")
    return figure


PANELS = {
    "scores": Panel("KL and ESS", scores, whole_sweep=True),
    "checks": Panel("Is each flow a diffeomorphism", checks, whole_sweep=True),
    "curves": Panel("Training", curves, whole_sweep=True),
    "seeds": Panel("Every seed", every_seed, whole_sweep=True),
}
