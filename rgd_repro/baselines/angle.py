"""The simplest phase: the angle in the plane of the first two principal components."""

import numpy as np
import torch
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize

from rgd_repro.manifolds import Space


class PrincipalAngle:
    """It has the methods of ``RiemannianDecoder`` that scoring needs. The seed changes nothing.

    It decodes a point of the circle by least squares on the training rows.
    """

    manifold, curvature, stop_reason_, n_iter_ = "circle", 0.0, "solved", 0

    def __init__(self, rows: np.ndarray, seed: int) -> None:
        self.seed, self.plane = seed, PCA(2, random_state=0).fit(rows)
        self.embedding_ = self.transform(rows)
        self.weights = np.linalg.lstsq(np.insert(self.embedding_, 2, 1, 1), rows)[0]

    def transform(self, rows: np.ndarray) -> np.ndarray:
        return normalize(self.plane.transform(rows))

    def inverse_transform(self, z: np.ndarray) -> np.ndarray:
        return np.insert(z, 2, 1, 1) @ self.weights

    def distances(self, z: np.ndarray) -> np.ndarray:
        return Space.named("circle").all_distances(torch.tensor(z)).numpy()
