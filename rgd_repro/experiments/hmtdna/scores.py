"""Table 3's metrics, and what the paper only suggests: lineage, haplogroups and geography."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
import torch
import xarray as xr
from anndata import AnnData
from scipy.spatial.distance import squareform
from sklearn.metrics.pairwise import haversine_distances

from rgd_repro.data.mtdna.phylotree import Lineage
from rgd_repro.data.mtdna.sources import countries
from rgd_repro.data.samples import SPLITS
from rgd_repro.data.trees import path_lengths
from rgd_repro.experiments.decoders.scores import ranks, standard
from rgd_repro.experiments.hmtdna.cohorts import rows
from rgd_repro.experiments.hmtdna.maps import Map
from rgd_repro.stopping import Monitor

METRICS = (
    *("pearson", "spearman", "f1", "tree_pearson", "tree_spearman", "mutation_spearman"),
    *("clade_accuracy", "haplogroup_accuracy", "country_accuracy", "geography_spearman"),
)
PAIRED = 5000  # correlations are over all pairs of so many genomes of a split, as in the paper
VOTERS = 15  # the training genomes that choose a genome's country
COUNTRY_GENOMES = (20, 150)  # the least and the most that stand for a country


def pairs(where: Map, index: np.ndarray) -> np.ndarray:
    return squareform(where.distances(index, index), checks=False).astype(float)


def spearman(a: np.ndarray, b: np.ndarray) -> float:
    return standard(ranks(a)) @ standard(ranks(b)) if len(a) > 2 else np.nan


def _geography(where: Map, country: np.ndarray, index: np.ndarray) -> float:
    """Over pairs of countries: the energy distance of their genomes, against that on the Earth."""
    places, (least, most) = countries(), COUNTRY_GENOMES
    groups = {name: index[country[index] == name][:most] for name in places.index}
    groups = {name: own for name, own in groups.items() if len(own) >= least}
    if len(groups) < 4:
        return np.nan
    within = {name: pairs(where, own).mean() for name, own in groups.items()}
    energy = [
        2 * where.distances(groups[a], groups[b]).mean() - within[a] - within[b]
        for a, b in combinations(groups, 2)
    ]
    apart = haversine_distances(np.radians(places.loc[list(groups)]))
    return spearman(np.array(energy), squareform(apart, checks=False))


@dataclass(frozen=True)
class Score:
    """A task: each map's metrics on each split. None, for a model that diverged, scores NaN."""

    maps: list[Map | None]
    table: AnnData
    lineage: Lineage
    parts: tuple[int, ...] = (0, 1, 2)

    @property
    def fingerprint(self) -> tuple:
        return [each and each.z for each in self.maps], self.table.X, self.parts

    def _truths(self, index: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """The rows to pair, and each distance of theirs in the form that a correlation needs."""
        node = self.table.obs["node"].to_numpy()
        on_tree = np.mean(node[index] >= 0) > 0.5
        index = (index[node[index] >= 0] if on_tree else index)[:PAIRED]
        if len(index) < 3:
            return index, {}
        hamming = pairs(Map(self.table.X), index)
        truths = {"pearson": hamming, "spearman": ranks(hamming)}
        if on_tree:
            edges = path_lengths(self.lineage.parent, node[index]).astype(float)
            changes = path_lengths(self.lineage.parent, node[index], self.lineage.mutations)
            truths |= {"tree_pearson": edges, "tree_spearman": ranks(edges)}
            truths["mutation_spearman"] = ranks(changes)
        return index, {name: standard(values) for name, values in truths.items()}

    def _guesses(self, where: Map, index: np.ndarray) -> dict[str, float]:
        """How often held-out genomes share a label with their nearest training genomes."""
        node, country = (self.table.obs[key].to_numpy() for key in ("node", "country"))
        trained, found = rows(self.table, 0), {}
        asked, known = index[node[index] >= 0][:PAIRED], trained[node[trained] >= 0]
        if len(asked) and len(known):
            true, guess = node[asked], node[where.nearest(asked, known)[:, 0]]
            clade = self.lineage.clade_of()
            found["haplogroup_accuracy"] = np.mean(true == guess)
            found["clade_accuracy"] = np.mean(clade[true] == clade[guess])
        asked, known = index[country[index] != ""][:PAIRED], trained[country[trained] != ""]
        if len(asked) and len(known) >= VOTERS:
            votes = pd.DataFrame(country[where.nearest(asked, known, VOTERS)])
            found["country_accuracy"] = np.mean(votes.mode(axis=1)[0] == country[asked])
        return found

    def __call__(self, monitor: Monitor) -> torch.Tensor:
        metrics = np.full((len(self.maps), len(SPLITS), len(METRICS)), np.nan)
        for done, part in enumerate(self.parts):
            if not len(index := rows(self.table, part)):
                continue
            paired, truths = self._truths(index)
            for number, where in enumerate(self.maps):
                if where is None:
                    continue
                found = {"f1": where.f1(self.table, index)}
                if truths:
                    apart = pairs(where, paired)
                    forms = {"pearson": standard(apart), "spearman": standard(ranks(apart))}
                    found |= {k: forms[k.rpartition("_")[2]] @ v for k, v in truths.items()}
                if part:
                    found |= self._guesses(where, index)
                else:
                    country = self.table.obs["country"].to_numpy()
                    found["geography_spearman"] = _geography(where, country, index)
                metrics[number, part] = [found.get(name, np.nan) for name in METRICS]
                monitor.update((done + number / len(self.maps)) / len(self.parts), lambda: None)
        return torch.tensor(metrics)


def as_dataset(metrics: torch.Tensor, **dims: list) -> xr.Dataset:
    """A ``Score``'s result, with its maps laid out over some dimensions."""
    dims["split"] = list(SPLITS)
    values = metrics.numpy().reshape(*map(len, dims.values()), len(METRICS))
    return xr.Dataset({name: (list(dims), values[..., i]) for i, name in enumerate(METRICS)}, dims)
