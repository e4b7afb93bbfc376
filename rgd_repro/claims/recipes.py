"""Where our recipes do better than every other model that we ran, and where they do not."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from rgd_repro.claims.rule import Score, score

_HIGHER_IS_BETTER = ("pearson", "spearman", "tree_spearman", "f1", "haplogroup_accuracy")
_BASELINES = ("mobius_scheduled", "radial_24x1_scheduled", "kde", "kde_mixture", "exact_ot")
"""The models of the ``best`` profiles that are not ours, and that see no more than ours do."""


class Outcome(NamedTuple):
    authors: Score
    rival: str
    rivals: Score
    ours: Score
    word: str


@dataclass(frozen=True)
class Contest:
    experiment: str
    words: str
    variable: str
    authors: str
    ours: str = "best"
    labels: dict[str, Any] = field(default_factory=dict)

    def judge(self, paper: xr.Dataset, best: xr.Dataset) -> Outcome:
        """Two scores are level if their means are within the larger standard deviation."""
        dim = next(str(dim) for dim in paper[self.variable].dims if str(dim).endswith("model"))

        def at(result: xr.Dataset, model: str) -> Score:
            return score(result, self.variable, **{dim: model, "split": "test"} | self.labels)

        others = {model: at(paper, model) for model in paper[dim].values}
        others |= {model: at(best, model) for model in best[dim].values if model in _BASELINES}
        sign = 1 if self.variable in _HIGHER_IS_BETTER else -1
        scored = [model for model in others if np.isfinite(others[model].mean)]
        rival, ours = max(scored, key=lambda m: sign * others[m].mean), at(best, self.ours)
        lead = sign * (ours.mean - others[rival].mean)
        level = abs(lead) <= max(ours.std, others[rival].std)
        word = "level" if level else "better" if lead > 0 else "worse"
        return Outcome(others[self.authors], str(rival), others[rival], ours, word)


def _cells(words: str, variable: str, source: str) -> Contest:
    return Contest("cell_cycle", words, variable, "sphere", labels={"source": source})


def _genomes(words: str, variable: str) -> Contest:
    return Contest("hmtdna", words, variable, "lorentz_0.5", labels={"reference": "rCRS"})


def _flow(experiment: str, words: str, variable: str, **labels: Any) -> Contest:
    return Contest(experiment, words, variable, "rcpm", "rcpm_best", labels)


def _drift(words: str, variable: str, **labels: Any) -> Contest:
    return Contest("continental_drift", words, variable, "rcpm", "rcpm", labels)


CONTESTS = [
    Contest("branching_diffusion", "Simulated tree: Pearson", "pearson", "lorentz_1.0"),
    Contest("branching_diffusion", "Simulated tree: MSE", "mse", "lorentz_1.0"),
    _cells("Simulated cells: Pearson", "pearson", "generated"),
    _cells("FUCCI cells: Pearson", "pearson", "fucci"),
    _cells("FUCCI cells: MSE", "mse", "fucci"),
    _genomes("Genomes: Spearman with the lineage", "tree_spearman"),
    _genomes("Genomes: F1", "f1"),
    _genomes("Genomes: exact haplogroup", "haplogroup_accuracy"),
    _flow("sphere_flows", "Four modes: KL", "kl"),
    _flow("torus_flows", "Torus, β = 4: KL", "kl", beta=4),
    _flow("torus_flows", "RNA torsions: NLL", "rna_nll", beta=4),
    _drift("Drift from 90 Ma: km", "error_km"),
    _drift("India's drift: km", "continent_error_km", continent="India"),
    *(
        _flow("earth_events", f"{words}: NLL", "nll", events=events, protocol="grouped")
        for events, words in (
            ("volcano", "Eruptions"),
            ("earthquake", "Earthquakes"),
            ("flood", "Floods"),
            ("fire", "Fires"),
        )
    ),
]
