"""Rows with a known structure, and their split into training, validation and test rows."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.spatial.distance import pdist

SPLITS = ("train", "validation", "test")
SHARES = (0.82, 0.09)
"""Of the rows that train and that validate. The rest test."""

LEAST_TO_SPLIT = 200
"""A reader's cells or genomes all train, if they are fewer than this."""


@dataclass(frozen=True)
class Samples:
    """``truth`` gives the true distance of each pair of the indexed rows, in ``pdist``'s order.

    Only ``values`` may enter a fit. On a tree, ``node`` has each row's node and ``parent`` each
    node's parent (−1 at the root, and parents come first).
    """

    values: np.ndarray
    order: np.ndarray
    truth: Callable[[np.ndarray], np.ndarray]
    note: str
    node: np.ndarray | None = None
    parent: np.ndarray | None = None
    names: list[str] | None = None
    held_out: bool = True

    def splits(self) -> dict[str, np.ndarray]:
        """82%, 9% and 9% of the rows, in ``order``; or all, none and none if not ``held_out``."""
        shares = SHARES if self.held_out else (1, 0)
        train, validation = (int(share * len(self.order)) for share in shares)
        parts = np.split(self.order, [train, train + validation])
        return dict(zip(SPLITS, parts, strict=True))

    def parts(self) -> np.ndarray:
        """The number of each row's split."""
        sizes = [len(rows) for rows in self.splits().values()]
        return np.repeat([0, 1, 2], sizes)[self.order.argsort()]

    def split_values(self) -> list[np.ndarray]:
        """The training, validation and test rows themselves."""
        return [self.values[rows] for rows in self.splits().values()]

    def sha256(self) -> str:
        return hashlib.sha256(np.ascontiguousarray(self.values)).hexdigest()


def straight(points: np.ndarray, index: np.ndarray) -> np.ndarray:
    return pdist(points[index])


def around(phase: np.ndarray, index: np.ndarray) -> np.ndarray:
    apart = pdist(phase[index, None])
    return np.minimum(apart, 2 * np.pi - apart)


def cycle(rows: int = 2000, features: int = 30, noise: float = 0.5, seed: int = 0) -> Samples:
    """Features that peak at their own phases of a cycle, with a second harmonic and noise."""
    random = np.random.default_rng(seed)
    phase = random.uniform(0, 2 * np.pi, rows)
    values = random.normal(0, noise, (rows, features))
    for harmonic in (1, 2):
        peaks, heights = random.uniform(0, 2 * np.pi, features), random.uniform(0.3, 1.5, features)
        values += np.cos(harmonic * phase[:, None] - peaks) * heights / harmonic
    return Samples(values, random.permutation(rows), partial(around, phase), "A simulated cycle.")


def clusters(rows: int = 2000, features: int = 20, count: int = 8, seed: int = 0) -> Samples:
    """Gaussian clusters. The true distance of two rows is that of their centres."""
    random = np.random.default_rng(seed)
    centres = random.normal(0, 2, (count, features))[random.integers(count, size=rows)]
    values = centres + random.normal(size=centres.shape)
    truth = partial(straight, centres)
    return Samples(values, random.permutation(rows), truth, "Simulated clusters.")
