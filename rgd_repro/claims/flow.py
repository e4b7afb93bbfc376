"""What "Riemannian Convex Potential Maps" claims."""

from collections.abc import Callable
from functools import partial

import xarray as xr

from rgd_repro.claims.rule import Claim, Numbers, Order, Score
from rgd_repro.flows.geometry import SPHERE


def _row(model: str) -> Numbers:
    return Numbers(lambda result: result[["kl", "ess"]].sel(model=[model]))


def _learns(study: str) -> Order:
    """How far the NLL has come from a uniform density's, and how far it has to go."""

    def falling(at: Callable[..., Score]) -> list[Score]:
        nll, entropy = at(f"{study}_nll"), at(f"{study}_entropy").mean
        return [Score(SPHERE.log_volume - nll.mean, nll.std), Score(nll.mean - entropy, nll.std)]

    return Order(falling)


def _converges(kind: str) -> Order:
    counts = (4, 64, 1024)
    return Order(
        lambda at: [at("theorem_hard", theorem_of=kind, theorem_components=n) for n in counts]
    )


def _timed(result: xr.Dataset) -> xr.Dataset:
    return result[["step_s"]].rename(timed="model")


_sphere, _drift = partial(Claim, "sphere_flows"), partial(Claim, "continental_drift")

CLAIMS = [
    _sphere("Table 1", "The RCPM on four modes; its KL", _row("rcpm")),
    _sphere("Table 1", "The Möbius-spline flow; its KL", _row("mobius")),
    _sphere("Table 1", "The radial flow; its KL", _row("radial_24x1")),
    _sphere(
        "Figure 3, top",
        "Both have a greater KL than the RCPM",
        Order(
            lambda at: [
                min(at("kl", model=model) for model in ("mobius", "radial_24x1")),
                at("kl", model="rcpm"),
            ],
            printed=True,
        ),
    ),
    _sphere(
        "Table 2",
        "The radial flow takes more seconds a step",
        Order(lambda at: [at("step_s", model=model) for model in ("radial_24x1", "rcpm")], True),
        _timed,
    ),
    _sphere(
        "Figure 3, bottom",
        "It learns the checkerboard: nats gained, and left",
        _learns("checkerboard"),
    ),
    _sphere(
        "Section 5.4",
        "The least determinant of any seed is positive",
        Order(lambda at: [at("smallest_determinant", model="rcpm"), Score(0)]),
        lambda result: result[["smallest_determinant"]].min("seed"),
    ),
    _sphere(
        "Theorem 1",
        "A potential's error falls: 4, 64, 1,024 pieces",
        _converges("potential"),
        profile="best",
    ),
    _sphere("Theorem 2", "So does its map's", _converges("map"), profile="best"),
    _sphere("Table 2", "The seconds themselves, on the authors' hardware"),
    _sphere("Figures 1, 2", "Illustrations, which we draw again"),
    Claim("torus_flows", "Figure 5", "Three modes on the torus; KL, at our β = 4", _row("rcpm")),
    _drift(
        "Figure 4",
        "Old land reaches today's: KL before, and after",
        Order(lambda at: [at("kl", model=model) for model in ("no_motion", "rcpm")]),
    ),
    _drift(
        "Figure 6",
        "Most pairs across the junction move apart",
        Order(lambda at: [at("parting_share", model="one_block"), Score(0.5)]),
    ),
    _drift("Figure 7", "It learns today's land: nats gained, and left", _learns("likelihood")),
]
