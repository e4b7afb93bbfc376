"""``RiemannianDecoder`` at its defaults."""

from typing import Any

import geoopt

from benchmarks.measure import SIZES, Setup, timed
from rgd_repro import RiemannianDecoder
from rgd_repro.data.branching import generate
from rgd_repro.data.mtdna.simulator import simulate
from rgd_repro.data.samples import cycle


def _use(name: str, size: str, model: RiemannianDecoder, X: Any, paired: int = 9000) -> None:
    rows, given = X.shape[0], f"{X.shape[0]:,} × {X.shape[1]:,}"
    z = timed(f"fit, {name}", size, given, model.fit_transform, X)[:paired]
    timed(f"transform, {name}", size, given, model.transform, X)
    timed(f"distances, {name}", size, f"{len(z):,} rows", model.distances, z)
    timed(f"sample, {name}", size, f"{rows:,} rows", model.sample, rows)


def dense(setup: Setup, name: str) -> None:
    model, paired = RiemannianDecoder(name, device=setup.device), 9000
    if name == "positive definite":
        model.set_params(manifold=geoopt.SymmetricPositiveDefinite(), shape=(2, 2))
        paired = 1100
    for size, siblings, features in zip(SIZES, (6, 340), (23, 137), strict=True):
        if name in ("circle", "sphere", "torus"):
            X = cycle(121 * siblings, features, seed=5).values
        else:
            X = generate(features, 5, 3, siblings=siblings, seed=5).values
        _use(name, size, model, X, paired)


def genomes(setup: Setup) -> None:
    for size, count in zip(SIZES, (900, 23_000), strict=True):
        _use("sparse 0/1", size, RiemannianDecoder(device=setup.device), simulate(count, 5)[0].X)
