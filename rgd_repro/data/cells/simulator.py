"""Counts from simulated cells that go round the cycle, with what hides it in real ones."""

import numpy as np
import pandas as pd
from anndata import AnnData

from rgd_repro.data.cells.genes import G2M_GENES, S_GENES

RESTING = 0.15  # the share of the cells that do not divide
STATES = 6  # ways in which cells differ besides their phase


def simulate(
    cells: int = 5367, genes: int = 189, depth: float = 2500, nuisance: float = 0.42, seed: int = 0
) -> AnnData:
    """Raw counts of cycle genes, with each cell's ``phase``, ``resting`` and ``library_size``.

    Half of the genes are named after S and G2/M markers and peak in those phases. The rest peak
    anywhere, and more weakly. A typical cell has ``depth`` counts of these genes, among ten times
    as many of others. ``nuisance`` is how far a cell's state moves the logarithm of a gene's mean.
    """
    random = np.random.default_rng(seed)
    s, g2m = min(43, genes * 43 // 189), min(54, genes * 54 // 189)
    others = genes - s - g2m
    names = [*S_GENES[:s], *G2M_GENES[:g2m], *(f"GENE{n + 1}" for n in range(others))]
    peak = np.r_[
        random.normal(2.6, 0.5, s), random.normal(4.7, 0.5, g2m), random.uniform(0, 7, others)
    ]
    height = np.r_[random.uniform(0.8, 2.4, s + g2m), random.exponential(0.4, others)]
    sharpness = random.uniform(0.7, 2.5, genes)

    resting = random.random(cells) < RESTING
    phase = np.where(resting, random.vonmises(0.9, 8, cells), random.uniform(0, 2 * np.pi, cells))
    log_mean = height * np.exp(sharpness * (np.cos(phase[:, None] - peak) - 1))
    log_mean -= resting[:, None] * (0.4 * height + random.normal(0, 0.3, genes))
    loadings = random.normal(size=(STATES, genes)) * 0.7 ** np.arange(STATES)[:, None]
    loadings *= nuisance / np.sqrt(np.square(loadings).sum(0).mean())
    log_mean += random.normal(size=(cells, STATES)) @ loadings + random.normal(0, 0.8, genes)

    size = random.lognormal(0, 0.4, cells)
    mean = np.exp(log_mean) * size[:, None]
    mean *= depth / np.median(mean.sum(1))
    counts = random.poisson(mean * random.gamma(20, 1 / 20, mean.shape))
    obs = {
        "phase": phase % (2 * np.pi),
        "resting": resting,
        "library_size": counts.sum(1) + random.poisson(10 * depth * size),
    }
    index = [f"cell{n + 1}" for n in range(cells)]
    return AnnData(counts.astype(float), pd.DataFrame(obs, index), pd.DataFrame(index=names))
