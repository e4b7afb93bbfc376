"""``ConvexPotentialMap``: a short fit with few points, and a default one with many."""

import numpy as np
import torch
from torch import Tensor

from benchmarks.measure import SIZES, Setup, timed
from rgd_repro import ConvexPotentialMap

CASES = list(zip(SIZES, (600, None), (900, 53_000), strict=True))


def _use(kind: str, size: str, flow: ConvexPotentialMap, count: int) -> None:
    name, given = f"{flow.manifold}, after {kind}", f"{count:,} points"
    drawn = timed(f"sample, {name}", size, given, flow.sample, count)
    timed(f"log_prob, {name}", size, given, flow.log_prob, drawn)
    timed(f"transport, {name}", size, given, flow.transport, drawn, 0.7)


def points(setup: Setup, manifold: str) -> None:
    random = np.random.default_rng(5)
    for size, steps, count in CASES:
        x = random.normal(size=(5, 3))[random.integers(5, size=count)]
        x += 0.3 * random.normal(size=x.shape)
        x = x / np.linalg.norm(x, axis=1, keepdims=True) if manifold == "sphere" else 2 * x
        flow = ConvexPotentialMap(manifold, dim=2 + (manifold == "torus"), steps=steps)
        given = f"{count:,} points" + f", {steps} steps" * bool(steps)
        timed(f"fit, {manifold}", size, given, flow.set_params(device=setup.device).fit, x)
        _use("fit", size, flow, count)


def density(setup: Setup, manifold: str) -> None:
    def log_density(x: Tensor) -> Tensor:
        return 4 * torch.cos(3 * x[..., 0] - x[..., 1]) + 2 * x[..., 2].sin()

    for size, steps, count in CASES:
        flow = ConvexPotentialMap(manifold, dim=2 + (manifold == "torus"), steps=steps)
        fit, given = flow.set_params(device=setup.device).fit_density, f"{steps or 12_000:,} steps"
        timed(f"fit_density, {manifold}", size, given, fit, log_density)
        _use("fit_density", size, flow, count)
