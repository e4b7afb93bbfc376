"""A million samples, at default settings."""

import numpy as np
from scipy.spatial.distance import squareform

from benchmarks.measure import Setup, measured, report, timed
from rgd_repro import ConvexPotentialMap, RiemannianDecoder
from rgd_repro.data import events
from rgd_repro.data.branching import generate


def decoder(setup: Setup, rows: str) -> None:
    samples, model = generate(siblings=int(rows) // 127 + 1, seed=5), RiemannianDecoder()
    X, some = samples.values[: int(rows)], samples.order[samples.order < int(rows)][:4000]
    z, numbers = measured(lambda: model.set_params(device=setup.device).fit_transform(X))
    apart = squareform(model.distances(z[some]), checks=False)
    given, pearson = f"{len(X):,} × 50", np.corrcoef(apart, samples.truth(some))[0, 1]
    report("Decoder fit", rows, given, **numbers, length=model.n_iter_, pearson=pearson)
    timed("transform", rows, given, model.transform, X)


def _log_prob(feature: str, model: ConvexPotentialMap) -> None:
    points = np.random.default_rng(0).normal(size=(10**6, 3))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    given = f"1,000,000 points, {model.blocks} × {model.components}"
    timed(feature, "1000000", given, model.log_prob, points)


def flow(setup: Setup) -> None:
    """The largest default flow, which is that of clustered points. Steps do not change its cost."""
    model = ConvexPotentialMap(blocks=28, components=128, steps=300, device=setup.device)
    model.fit(events.generate()).save("flow.safetensors")
    _log_prob("log_prob after a first fit", model)


def loaded_flow(setup: Setup) -> None:
    """In a process that does not also hold what compiling the training kernel leaves."""
    _log_prob("log_prob after load", ConvexPotentialMap.load("flow.safetensors", setup.device))
