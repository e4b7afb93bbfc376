"""The time to the papers' own scores: the first fit that reaches one, as its length doubles."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from benchmarks.measure import Setup, measured, report
from benchmarks.ratios import plain_epoch, plain_step
from rgd_repro import ConvexPotentialMap, RiemannianDecoder
from rgd_repro.data.branching import generate
from rgd_repro.data.densities import four_modes
from rgd_repro.experiments.decoders.scores import Score, score_all
from rgd_repro.experiments.flows.scores import Target, divergence
from rgd_repro.files import SHIPPED
from rgd_repro.flows.geometry import SPHERE
from rgd_repro.runner import storage

SEEDS = (100, 101, 102)
PEARSON, KL = 0.80, 0.003
PLAIN, FAST, OURS = "the authors' protocol, plain code", "the same, our code", "our recipe"


def _first(
    fit: Callable[[int, int], Any], passes: Callable[[Any], bool], lengths: Iterable[int]
) -> dict[str, float]:
    """Medians over seeds. A seed that never passes counts with its longest fit."""
    rows = []
    for seed in SEEDS:
        for length in lengths:
            model, numbers = measured(partial(fit, seed, length))
            if passed := passes(model):
                break
        rows.append((numbers["seconds"], model.n_iter_, passed))
    seconds, length, reached = np.array(rows).T
    return {"seconds": np.median(seconds), "length": np.median(length), "reached": reached.mean()}


def decoder(setup: Setup) -> None:
    samples, goal = generate(), f"Pearson {PEARSON:.2f}"
    train, validation, _ = samples.split_values()

    def fit(seed: int, epochs: int, **recipe: Any) -> RiemannianDecoder:
        model = RiemannianDecoder(seed=seed, epochs=epochs, device=setup.device, **recipe)
        return model.fit(train, validation=validation)

    def passes(model: RiemannianDecoder) -> bool:
        (score,) = score_all([Score([model], samples, ("test",), ranked=False)])
        return score["pearson"].item() >= PEARSON

    theirs = _first(partial(fit, recipe="paper", noise=1.0), passes, (20, 40, 80, 160, 320, 750))
    report(goal, PLAIN, "epochs", **theirs | {"seconds": theirs["length"] * plain_epoch(setup)})
    report(goal, FAST, "epochs", **theirs)
    report(goal, OURS, "epochs", **_first(fit, passes, (1, 2, 4, 8, 16, 32)))


def flow(setup: Setup) -> None:
    """The authors' million steps are not run again: the published seeds say where they end."""
    goal, target = f"KL {KL}", Target(SPHERE, four_modes())

    def fit(seed: int, steps: int, recipe: str = "best") -> ConvexPotentialMap:
        model = ConvexPotentialMap(recipe=recipe, seed=seed, steps=steps, device=setup.device)
        return model.fit_density(four_modes())

    def passes(model: ConvexPotentialMap) -> bool:
        return divergence(model.law_, target, 2**15)["kl"] <= KL

    ours = _first(fit, passes, [100 * 2**doublings for doublings in range(8)])
    ended = storage.read(SHIPPED / "book/results/paper/sphere_flows.nc").sel(model="rcpm")
    steps, reached = ended["steps_run"].median().item(), (ended["kl"] <= KL).mean().item()
    fit(0, 10_000, "paper")
    step = measured(lambda: fit(0, 10_000, "paper"))[1]["seconds"] / 10_000
    for way, seconds in ((PLAIN, plain_step(setup)), (FAST, step)):
        report(goal, way, "steps", seconds=steps * seconds, length=steps, reached=reached)
    report(goal, OURS, "steps", **ours)
