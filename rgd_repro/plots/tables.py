"""Metrics over seeds as tables, beside the paper's where the data is the paper's."""

import json
from collections.abc import Callable

import numpy as np
import pandas as pd
import xarray as xr

from rgd_repro.data.papers import gaps, reported
from rgd_repro.plots.labels import label
from rgd_repro.plots.panels import swept

METRICS = {"pearson": "Pearson", "spearman": "Spearman", "mae": "MAE", "mse": "MSE"}
SPLITS = ("train", "test")


def spread(values: xr.DataArray, digits: int = 2) -> str:
    """Mean ± standard deviation over the seeds that did not diverge."""
    if values.isnull().all():
        return "–"
    return f"{values.mean().item():.{digits}f}±{values.std().item():.{digits}f}"


def is_comparable(result: xr.Dataset) -> bool:
    """Whether the result has the paper's data and one of its models."""
    on_their_data = json.loads(result.attrs["parameters"])["data"] in ("authors", "fibroblasts")
    theirs = reported(result.attrs["experiment"])["model"]
    return on_their_data and bool(result["model"].isin(theirs).any())


def _cells(one: xr.Dataset) -> dict[tuple[str, str], str]:
    return {
        (split.title(), name): spread(one[metric].sel(split=split))
        for split in SPLITS
        for metric, name in METRICS.items()
    }


def by_model(result: xr.Dataset, cells: Callable[[xr.Dataset], dict]) -> pd.DataFrame:
    """A row of ``cells`` for each model, at each point of a sweep."""
    rows, dims = {}, [*swept(result), "model"]
    for index in np.ndindex(*(result.sizes[dim] for dim in dims)):
        one = result.isel(dict(zip(dims, index, strict=True)))
        parts = [label(one["model"].item()), *(f"{d} = {one[d].item()}" for d in swept(result))]
        if failed := int(one["diverged"].sum()):
            parts.append(f"{failed} of {one.sizes['seed']} diverged")
        rows[", ".join(parts)] = cells(one)
    return pd.DataFrame(rows).T


def scores(result: xr.Dataset) -> pd.DataFrame:
    """Mean ± standard deviation over seeds. Pearson and Spearman correlate geodesic distance with
    true distance over all pairs of rows; MAE and MSE are for the reconstruction. A seed that
    diverged is counted beside its model's name, and left out of the means."""
    return by_model(result, _cells)


def printed(values: xr.DataArray) -> str:
    """A figure of the paper's, over ``statistic``."""
    return "{:.2f}±{:.2f}".format(*values.values)


def beside_paper(result: xr.Dataset) -> pd.DataFrame:
    """Mean ± standard deviation over seeds, above the paper's. A † marks a mean that is farther
    from the paper's than both 0.03 and two of the paper's standard deviations."""
    experiment, rows = result.attrs["experiment"], {}
    paper, gap = reported(experiment), gaps(result[list(METRICS)], experiment)
    for model in (m for m in result["model"].values if m in gap["model"]):
        one = result.sel(model=model)
        failed = int(one["diverged"].sum())
        ours = rows[label(model), f"here, {failed} diverged" if failed else "here"] = _cells(one)
        theirs = rows[label(model), "paper"] = {}
        for split, metric in ((split, metric) for split in SPLITS for metric in METRICS):
            cell, at = (split.title(), METRICS[metric]), {"model": model, "split": split}
            ours[cell] += "" if gap[metric].sel(at) <= 1 else "†"
            theirs[cell] = printed(paper[metric].sel(at))
    return pd.DataFrame(rows).T


def seed_rows(result: xr.Dataset, metrics: dict[str, str]) -> pd.DataFrame:
    names = metrics | {"epochs_run": "Epochs", "diverged": "Diverged"}
    own = result[list(names)]
    order = sorted(own.dims, key=lambda dim: (dim == "seed", dim == "model"))
    table = own.to_dataframe(order)[list(names)].round(3).rename(index=label, level="model")
    return table.rename(index="seed {}".format, level="seed").rename(columns=names)


def every_seed(result: xr.Dataset) -> pd.DataFrame:
    """Test metrics, and the epochs that each model trained before it stopped."""
    return seed_rows(result.sel(split="test", drop=True), METRICS)
