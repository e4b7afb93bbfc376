"""The tables of a fit to points. Each docstring is a caption."""

from itertools import product

import numpy as np
import pandas as pd
import xarray as xr

from rgd_repro.data.papers import reported
from rgd_repro.plots import flows
from rgd_repro.plots.labels import label
from rgd_repro.plots.panels import Panel

_OTHER_PAPERS = ["score_based", "diffusion", "flow_matching"]


def _label(model: str) -> str:
    return label(model) + " of Figure 7" * (model == "rcpm")


def _nll(values: xr.DataArray) -> str:
    if values.isnull().any():
        return f"{int(values.isnull().sum())} of {values.size} diverged"
    return f"{values.mean().item():.2f}" + f" ± {values.std().item():.2f}" * (values.size > 1)


def _rows(result: xr.Dataset) -> dict[str, xr.Dataset]:
    """The test scores at each protocol, model and point of a sweep."""
    rows = {}
    for protocol, model in product(result["protocol"].values, result["model"].values):
        own = result.sel(split="test", protocol=protocol, model=model)
        kind = f"{protocol} split" if "usual" in result["protocol"] else ""
        for words, one in flows.each(own["nll"].count("events"), own):
            rows[", ".join(filter(None, (_label(model), kind, words)))] = one
    return rows


def _by_events(one: xr.Dataset) -> dict[str, xr.Dataset]:
    return {str(name): one.sel(events=name) for name in one["events"].values}


def scores(result: xr.Dataset) -> pd.DataFrame:
    """In nats, as mean ± standard deviation over splits; lower is better. A split is grouped, with
    equal places kept together, unless it is marked as the usual one. Any rows from other papers are
    their own figures on the usual split; those marked * are taken from secondary sources."""
    rows = {}
    for name, one in _rows(result).items():
        rows[name] = {events: _nll(own["nll"]) for events, own in _by_events(one).items()}
    theirs = pd.DataFrame(reported("held_out")["nll"].sel(statistic="mean").to_pandas())
    theirs = theirs.reindex(index=_OTHER_PAPERS, columns=result["events"].values).dropna(how="all")
    for model, values in theirs.iterrows():
        rows[_label(model)] = {k: "–" if np.isnan(v) else f"{v:.2f}" for k, v in values.items()}
    rows["Points"] = {k: f"{int(v['count'].max()):,}" for k, v in _by_events(result).items()}
    if "usual" in result["protocol"]:
        usual = _by_events(result.sel(protocol="usual"))
        shares = {name: f"{own['repeated'].mean().item():.0%}" for name, own in usual.items()}
        rows["Test points at a training place, usual split"] = shares
    return pd.DataFrame(rows).T


def checks(result: xr.Dataset) -> pd.DataFrame:
    """The worst of all fits. A fold would make the determinant negative. The round trip is in
    radians."""
    rows = {
        _label(model): {
            "Smallest determinant": flows.short(one["smallest_determinant"].min()),
            "Round trip": flows.short(one["round_trip"].max()),
            "Most steps": f"{one['steps_run'].max().item():,.0f}",
        }
        for model in result["model"].values
        if (one := result.sel(model=model))["steps_run"].notnull().any()
    }
    return pd.DataFrame(rows).T


def every_seed(result: xr.Dataset) -> pd.DataFrame:
    """Test NLL in nats. A seed chooses both the split and the flows' random numbers."""
    rows = {
        f"{name}, {events}": [f"{value:.2f}" for value in own["nll"].values]
        for name, one in _rows(result).items()
        for events, own in _by_events(one).items()
    }
    return pd.DataFrame(rows, [f"seed {seed}" for seed in result["seed"].values]).T


def _has_flows(result: xr.Dataset) -> bool:
    return bool(result["steps_run"].notnull().any())


PANELS = {
    "scores": Panel("Test NLL", scores, whole_sweep=True),
    "checks": Panel("Is each flow a diffeomorphism", checks, _has_flows, whole_sweep=True),
    "seeds": Panel("Every seed", every_seed, whole_sweep=True),
}
