"""Table 2, the checkerboard, the ablations, and our defaults on other mixtures."""

import math
from dataclasses import dataclass, replace
from functools import partial

import xarray as xr
from torch import Tensor

from rgd_repro.backend import choose_device, generator
from rgd_repro.data.densities import Checkerboard, four_modes, other_mixtures
from rgd_repro.experiments.flows import scores
from rgd_repro.experiments.flows.models import model
from rgd_repro.experiments.flows.parameters import MOST_SAMPLES, RCPMS, SHAPE
from rgd_repro.experiments.flows.scores import Target, compare
from rgd_repro.experiments.flows.timing import step_seconds
from rgd_repro.experiments.sphere_flows.parameters import RADIALS, Parameters
from rgd_repro.experiments.sweeps import prefixed, stack, sweep
from rgd_repro.flow_planning import Job, train
from rgd_repro.flows.densities import Uniform
from rgd_repro.flows.geometry import SPHERE
from rgd_repro.flows.law import Law
from rgd_repro.flows.training import Fit
from rgd_repro.settings import FlowTunable
from rgd_repro.stopping import Monitor
from rgd_repro.tasks import map_tasks, side_by_side

FOUR_MODES = Target(SPHERE, four_modes())
STUDY_SEEDS = 3
MOST_CHECKERBOARD_STEPS = 50_000


def timing(device: str) -> xr.Dataset:
    """Table 2: 1,000 steps of one flow at batch 256, with the RCPM both plain and compiled."""
    fits, place = {}, str(choose_device(device))
    for name in (*RADIALS, "rcpm"):
        flow, recipe = model(name, SPHERE, FlowTunable(steps=1000))
        fits[name] = Fit(flow, recipe, (0,), Uniform(SPHERE), FOUR_MODES, None, place, False)
    if place == "cpu":
        fits["rcpm_compiled"] = replace(fits["rcpm"], may_compile=True)
    seconds = [step_seconds(fit) for fit in fits.values()]
    return xr.Dataset({"step_s": (("timed", "timing_round"), seconds)}, {"timed": list(fits)})


@dataclass(frozen=True)
class _TestScore:
    law: Law | None
    test: Tensor
    samples: int

    def __call__(self, monitor: Monitor) -> dict[str, float]:
        if self.law is None:
            return dict.fromkeys(("nll", "nll_error", *scores.CHECKS), math.nan)
        nll = -self.law.log_prob(self.test)
        error = nll.std().item() / len(nll) ** 0.5
        return {"nll": nll.mean().item(), "nll_error": error} | self.law.checks(self.samples)


def checkerboard(parameters: Parameters, device: str) -> xr.Dataset:
    """Figure 3's second row, for each RCPM of the run. There are as many test points as samples."""
    board, base, samples = Checkerboard(), Uniform(SPHERE), parameters.samples
    points, test = SPHERE.embed(board.sample(5 * samples, generator(0))).tensor_split([4 * samples])
    names = [name for name in parameters.models if name in RCPMS] or ["rcpm_best"]
    seeds = parameters.seeds[:STUDY_SEEDS]

    def one(name: str) -> xr.Dataset:
        flow, recipe = model(name, SPHERE, parameters.tunable(), likelihood=True)
        recipe = replace(recipe, steps=min(recipe.steps, MOST_CHECKERBOARD_STEPS))
        fits = train([Job(flow, recipe, s, base, points, choose_device(device)) for s in seeds])
        tested = map_tasks([_TestScore(fit.law, test, samples) for fit in fits], "Scoring")
        density = scores.density_of(fits[0].law, SPHERE, samples)
        return scores.over_seeds(fits, tested, seeds).assign(density=density)

    result = stack(side_by_side(one, names), "model", names).assign(
        entropy=board.entropy(),
        target_density=scores.picture(SPHERE, Target(SPHERE, board), samples),
    )
    return prefixed(result, "checkerboard", ("model",)).rename(seed="study_seed")


def ablation(parameters: Parameters, key: str, device: str) -> xr.Dataset:
    """The authors' model on our schedule at their batch size, with one setting swept."""
    own = parameters.with_values(
        **dict.fromkeys((*SHAPE, "lr")),
        models=["rcpm_scheduled"],
        seeds=parameters.seeds[:STUDY_SEEDS],
        steps=parameters.study_steps,
        batch_size=256,
        samples=max(2**10, parameters.samples // 4),
        sweep={key: parameters.ablations[key]},
    )
    result = sweep(partial(compare, target=FOUR_MODES, device=device, draw=False), own)
    result = prefixed(result.squeeze("model", drop=True), key)
    return result.rename({key: f"ablation_{key}", "seed": "study_seed"})


def mixtures(parameters: Parameters, device: str) -> xr.Dataset:
    """Our recipe on mixtures that played no part in choosing its settings."""
    own = parameters.with_values(
        models=["rcpm_best"],
        seeds=parameters.seeds[:STUDY_SEEDS],
        samples=min(4 * parameters.samples, MOST_SAMPLES),  # a few far draws carry much of this KL
    )
    targets = other_mixtures()
    parts = side_by_side(lambda f: compare(own, Target(SPHERE, f), device, False), targets.values())
    result = stack(parts, "mixture", list(targets)).squeeze("model", drop=True)
    return prefixed(result, "mixture").rename(seed="study_seed")
