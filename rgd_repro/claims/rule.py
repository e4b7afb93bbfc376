"""The one rule that gives each claim its verdict. A claim is some printed numbers, or an order."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from rgd_repro.data.papers import gaps, reported

REPLICATES, DIFFERS, STAND_IN = "replicates", "differs", "on stand-in data"
UNTESTABLE = "not testable here"

STAND_INS: dict[str, dict[str, Any]] = {
    "cell_cycle": {"source": "fucci"},
    "hmtdna": {"reference": "rCRS"},
    "torus_flows": {"beta": 4},
    "continental_drift": {},
}
"""The experiments that lack the paper's data or target, and the case that is judged in each."""


class Score(NamedTuple):
    mean: float
    std: float = math.nan


def score(data: xr.Dataset, variable: str, **labels: Any) -> Score:
    """One number of ours over its seeds, or one of the paper's. Labels that it lacks are unused."""
    values = data[variable]
    values = values.sel({k: v for k, v in labels.items() if k in values.dims}).squeeze()
    if "statistic" in values.dims:
        return Score(*values.values)
    if left := [dim for dim in values.dims if not str(dim).endswith(("seed", "round"))]:
        raise ValueError(f"{variable} varies over {left}; choose a label for each.")
    return Score(values.mean().item(), values.std().item() if values.ndim else math.nan)


def _theirs(key: str) -> xr.Dataset:
    paper = reported(key)
    return paper.sel(split="rCRS", drop=True) if key == "hmtdna" else paper


class Finding(NamedTuple):
    """Each side's scores; an order lists them as it claims that they fall."""

    theirs: Sequence[Score]
    ours: Sequence[Score]
    agreeing: Sequence[bool]


@dataclass(frozen=True)
class Numbers:
    """``cells`` gives ours under the paper's names. Its first, for test rows, is the one shown."""

    cells: Callable[[xr.Dataset], xr.Dataset]
    key: str | None = None  # of the rows in papers.csv, if it is not the experiment

    def __call__(self, result: xr.Dataset, experiment: str) -> Finding:
        ours, key = self.cells(result), self.key or experiment
        first = {"model": ours["model"].values[0]} if "model" in ours.dims else {}
        first["split"] = "train" if key == "hmtdna" else "test"
        theirs = _theirs(key).squeeze()
        first |= STAND_INS.get(experiment, {})
        paper, here = ([score(each, str(next(iter(ours))), **first)] for each in (theirs, ours))
        if experiment in STAND_INS:
            return Finding(paper, here, [])
        apart = gaps(ours, key).to_dataarray().values
        return Finding(paper, here, (apart[~np.isnan(apart)] <= 1).tolist())


@dataclass(frozen=True)
class Order:
    """``falling`` gives scores from the greatest down, through a ``score`` of one dataset."""

    falling: Callable[[Callable[..., Score]], list[Score]]
    printed: bool = False  # whether the paper has those scores too

    def __call__(self, result: xr.Dataset, experiment: str) -> Finding:
        ours = self.falling(partial(score, result, **STAND_INS.get(experiment, {})))
        theirs = self.falling(partial(score, _theirs(experiment))) if self.printed else []
        return Finding(theirs, ours, [a.mean > b.mean for a, b in pairwise(ours)])


@dataclass(frozen=True)
class Claim:
    experiment: str
    source: str
    words: str
    test: Numbers | Order | None = None
    view: Callable[[xr.Dataset], xr.Dataset] = lambda result: result
    profile: str = "paper"

    def judge(self, result: xr.Dataset) -> tuple[str, Finding]:
        if self.test is None:
            return UNTESTABLE, Finding([], [], [])
        found = self.test(self.view(result), self.experiment)
        if self.experiment in STAND_INS:
            return STAND_IN, found
        return REPLICATES if found.agreeing and all(found.agreeing) else DIFFERS, found
