"""Where a model puts every genome of a table, and what follows from that."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from anndata import AnnData
from scipy import sparse
from scipy.spatial.distance import cdist

from rgd_repro.data.mtdna import panels
from rgd_repro.data.trees import unshared
from rgd_repro.estimator import RiemannianDecoder
from rgd_repro.experiments.decoders import models as named
from rgd_repro.experiments.hmtdna.cohorts import rows

BLOCK = 2048


@dataclass(frozen=True)
class Map:
    """``z`` has a row for each genome: a decoder's latent, UMAP's, or the variants themselves."""

    z: Any
    model: RiemannianDecoder | None = None

    def distances(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """From each of some rows to each of others."""
        if self.model is not None:
            return self.model.distances(self.z[a], self.z[b])
        return (unshared if sparse.issparse(self.z) else cdist)(self.z[a], self.z[b])

    def nearest(self, a: np.ndarray, b: np.ndarray, count: int = 1) -> np.ndarray:
        """For each of the rows a, the ``count`` nearest of the rows b."""
        blocks = (self.distances(a[top : top + 256], b) for top in range(0, len(a), 256))
        if count == 1:
            return b[np.concatenate([apart.argmin(1)[:, None] for apart in blocks])]
        return b[np.concatenate([apart.argpartition(count - 1)[:, :count] for apart in blocks])]

    def f1(self, table: AnnData, index: np.ndarray) -> float:
        """The mean over genomes, at a threshold of a half. A genome with no variant scores 0."""
        if self.model is None:
            return np.nan
        total = 0.0
        for block in np.split(index, range(BLOCK, len(index), BLOCK)):
            truth = table.X[block]
            said = self.model.inverse_transform(self.z[block]) > 0.5
            said &= ~panels.unread(table[block]).toarray()
            right = np.asarray(truth.multiply(said).sum(1)).ravel()
            total += (2 * right / np.maximum(1, said.sum(1) + truth.getnnz(1))).sum()
        return total / len(index)


def place(model: RiemannianDecoder, table: AnnData) -> np.ndarray:
    """Latents for new genomes. What is unread has no say."""
    if table.obs["unread"].any():
        return model.transform(table.X, missing=panels.unread(table))
    distinct, which = np.unique(panels.first_copies(table.X), return_inverse=True)
    return model.transform(table.X[distinct])[which]


def _in_order(table: AnnData) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The training rows, the others, and the order that undoes that."""
    trained, others = rows(table, 0), np.flatnonzero(table.obs["part"] != 0)
    return trained, others, np.concatenate([trained, others]).argsort()


def of_decoder(model: RiemannianDecoder, table: AnnData) -> Map | None:
    if model.stop_reason_ == "diverged":
        return None
    _, others, back = _in_order(table)
    placed = [place(model, table[others])] if len(others) else []
    return Map(np.concatenate([model.embedding_, *placed])[back], model)


def of_umap(table: AnnData, seed: int) -> Map:
    trained, others, back = _in_order(table)
    return Map(named.umap(table.X[trained], seed, table.X[others] if len(others) else None)[back])
