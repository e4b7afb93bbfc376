"""The datasets that the book ships, by the names that its pages give them.

A source is a published profile of an experiment; ``published``, for the models of both profiles;
``reported``, for the papers' numbers; or ``speed`` or ``openings``, which have one file each.
"""

import json
from functools import cache
from pathlib import Path

import xarray as xr

from rgd_repro.data import papers
from rgd_repro.files import RESULTS
from rgd_repro.runner import storage

PROFILES = ("paper", "best")


def files(source: str, experiment: str) -> dict[str, Path]:
    """The files behind a source, by the names under which readers download them."""
    if source == "published":
        return files("paper", experiment) | files("best", experiment)
    if source in PROFILES:
        return {f"{experiment}-{source}.nc": RESULTS / source / f"{experiment}.nc"}
    path = papers.FILE if source == "reported" else RESULTS / f"{source}.nc"
    return {path.name: path}


@cache
def dataset(source: str, experiment: str) -> xr.Dataset:
    if source == "reported":
        return papers.reported(experiment).sel(statistic="mean")
    if source != "published":
        return storage.read(*files(source, experiment).values())
    both = [dataset(profile, experiment) for profile in PROFILES]
    scores = [x[[k for k, v in x.items() if {"model", "seed"} <= set(v.dims)]] for x in both]
    data = json.loads(both[1].attrs["parameters"]).get("data")
    return (
        xr.concat(scores, "model", join="outer")
        .assign({k: v for k, v in both[1].items() if "model" not in v.dims})
        .drop_attrs()
        .assign_attrs(experiment=experiment, parameters=json.dumps({"data": data}))
    )
