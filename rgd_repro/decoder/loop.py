"""Our start on a circle: the closed curve that the rows lie around.

A row is a Fourier series of its angle plus correlated Gaussian noise, and the angles are uniform.
Variation that does not go round, however large, is then part of the noise, so the curve need not
lie along the first principal components. No label is used.
"""

from itertools import combinations
from typing import Any

import numpy as np
import torch
from scipy import sparse
from scipy.special import logsumexp, softmax
from torch import Tensor
from torch.nn import functional

from rgd_repro.decoder.landmarks import MOST_ROWS

ANGLES = np.arange(64) * np.pi / 32
POINTS = np.stack([np.cos(ANGLES), np.sin(ANGLES)], 1)


def suits(rows: int, features: int) -> bool:
    """Whether there are features enough to tell noise from signal, and rows to estimate it."""
    return 8 <= features <= min(1024, rows // 2)


def _spectrum(covariance: np.ndarray, rows: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The correlations' variances, axes in the data's units, and which variances pass chance."""
    spread = np.sqrt(covariance.diagonal() + 1e-4 * covariance.diagonal().mean() + 1e-300)
    variances, axes = np.linalg.eigh(covariance / spread / spread[:, None])
    variances = variances.clip(1e-4)
    edge = (
        1.1 * np.median(variances) * (1 + np.sqrt(len(variances) / rows)) ** 2
    )  # Marchenko-Pastur
    return variances, axes / spread[:, None], variances > edge


def _improve(
    rows: np.ndarray,
    beliefs: np.ndarray,
    harmonics: int,
    steps: int,
    denoise: bool = False,
    trust: float = 1,
) -> tuple[np.ndarray, float, np.ndarray]:
    """Expectation maximisation, from each centred row's belief in each of ``ANGLES``.

    Gives new beliefs, the mean log-likelihood, and the map from (row, 1) to the beliefs' logits.
    ``denoise`` drops the correlations that chance could give. A ``trust`` below 1 scales the
    logits, and shrinks the waves that chance could give.
    """
    waves = ANGLES[:, None] * np.arange(1, harmonics + 1)
    basis = np.column_stack([np.ones(len(ANGLES)), np.cos(waves), np.sin(waves)])
    total, ridge = rows.T @ rows / len(rows), 1e-6 * np.eye(basis.shape[1])
    for _ in range(steps):
        moments = (beliefs @ basis).T @ rows / len(rows)
        series = np.linalg.solve(basis.T * beliefs.mean(0) @ basis + ridge, moments)
        noise = total - moments.T @ series
        if trust < 1:
            pairs = series[1:].reshape(2, harmonics, -1)  # a view: each wave's cosine and sine
            by_chance = 2 * noise.diagonal() / len(rows)
            pairs *= (1 - by_chance / (np.square(pairs).sum(0) + 1e-300)).clip(0)
        if denoise:
            variances, axes, real = _spectrum(noise, len(rows))
            precision = axes / np.where(real, variances, variances[~real].mean()) @ axes.T
        else:
            precision = np.linalg.inv(noise + 1e-4 * np.eye(len(noise)))
        curve = basis @ series
        pull = precision @ curve.T
        chooser = np.vstack([pull, -(curve.T * pull).sum(0) / 2]) * trust
        logits = rows @ chooser[:-1] + chooser[-1]
        beliefs = softmax(logits, 1)
    spread = np.linalg.slogdet(precision)[1] - (precision * total).sum()
    return beliefs, logsumexp(logits, 1).mean() + spread / 2, chooser


def find_loop(data: Any, seed: int) -> Tensor:
    """The ``chooser``: a linear map from (row, 1) to the logits of its angle being each of ours."""
    data = data[np.random.default_rng(seed).permutation(data.shape[0])[:MOST_ROWS]]
    rows = (data.toarray() if sparse.issparse(data) else data).astype(float)
    centre = rows.mean(0)
    rows -= centre
    variances, axes, real = _spectrum(rows.T @ rows / len(rows), len(rows))
    scores = rows @ (axes / np.sqrt(variances))[:, ::-1][:, : np.clip(real.sum(), 2, 12)]

    tried, some = [], scores[:2000]
    for plane in combinations(range(min(6, scores.shape[1])), 2):
        beliefs = softmax(8 * np.cos(np.arctan2(*some[:, plane].T)[:, None] - ANGLES), 1)
        beliefs, _, chooser = _improve(some, beliefs, 1, 25)
        # An ellipse that goes round twice fits as well, until harmonics are allowed.
        tried.append((_improve(some, beliefs, 2, 3)[1], chooser))
    chooser = max(tried, key=lambda pair: pair[0])[1]

    beliefs = softmax(scores @ chooser[:-1] + chooser[-1], 1)
    for trust in (1, 0.6):  # a curve that is fitted to the beliefs makes them too sure
        beliefs, _, chooser = _improve(rows, beliefs, 2, 4, True, trust)
    chooser[-1] -= centre @ chooser[:-1]
    return torch.tensor(chooser)


def on_loop(chooser: Tensor, data: Any) -> Tensor:
    """Each row's expected point of the circle."""
    weights = chooser.numpy()
    blocks = (data[top : top + MOST_ROWS] for top in range(0, data.shape[0], MOST_ROWS))
    means = [softmax(rows @ weights[:-1] + weights[-1], 1) @ POINTS for rows in blocks]
    return functional.normalize(torch.tensor(np.concatenate(means)), dim=-1, eps=1e-300)
