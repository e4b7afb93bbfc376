"""Train flows on a known density, and score them: KL, ESS, NLL, the checks and the pictures."""

import hashlib
import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import xarray as xr
from torch import Tensor

from rgd_repro.backend import GEOMETRY, choose_device, generator
from rgd_repro.data.densities import on_sphere
from rgd_repro.experiments.flows.models import model
from rgd_repro.experiments.flows.parameters import FlowParameters
from rgd_repro.experiments.sweeps import stack
from rgd_repro.flow_planning import Job, Trained, train
from rgd_repro.flows.densities import LogDensity, Uniform
from rgd_repro.flows.geometry import Surface
from rgd_repro.flows.law import InverseWarning, Law
from rgd_repro.stopping import Monitor
from rgd_repro.tasks import map_tasks, side_by_side

CHECKS = ("smallest_determinant", "mass", "mass_error", "round_trip")
METRICS = ("kl", "kl_error", "ess", "nll", *CHECKS)
LATTICES, STAGES = 8, 40


@dataclass(frozen=True)
class Target:
    """A normalised log-density of users' coordinates, as one of the surface's points."""

    surface: Surface
    function: Callable[[Tensor], Tensor]

    def __call__(self, x: Tensor) -> Tensor:
        return self.function(self.surface.coordinates(x))

    def sha256(self) -> str:
        values = self(self.surface.lattice(1000)).round(decimals=6)
        return hashlib.sha256(values.numpy().tobytes()).hexdigest()


def picture(
    surface: Surface, log_density: Callable[[Tensor], Tensor], samples: int
) -> xr.DataArray:
    """A density at the middles of a grid's cells: degrees on the sphere, radians on a torus."""
    rows = math.isqrt(samples // 8)
    half = (torch.arange(2 * rows, dtype=GEOMETRY) + 0.5) * math.pi / rows
    if surface.name == "sphere":
        x = on_sphere(*torch.broadcast_tensors(half - math.pi, math.pi - half[:rows, None]))
        axes = {"latitude": half[:rows].rad2deg() - 90, "longitude": half.rad2deg() - 180}
    else:
        axes = {"theta_2": 2 * half[:rows], "theta_1": 2 * half[:rows]}
        x = torch.stack(torch.meshgrid(*axes.values(), indexing="xy"), -1)
    with warnings.catch_warnings(action="ignore", category=InverseWarning):  # round_trip tells
        density = log_density(surface.embed(x.flatten(0, 1))).exp().view(rows, -1).float()
    return xr.DataArray(density.numpy(), {name: axis.numpy() for name, axis in axes.items()})


def divergence(law: Law, target: LogDensity, samples: int) -> dict[str, float]:
    """KL(q‖p) with its standard error over independently turned lattices, and the ESS."""
    z = law.base.draw((LATTICES, samples // LATTICES), generator(0, 5), True)
    y, log_q = law.push(z.flatten(0, 1))
    log_w = target(y) - log_q
    each = -log_w.view(LATTICES, -1).mean(1)
    return {
        "kl": each.mean().item(),
        "kl_error": each.std().item() / LATTICES**0.5,
        "ess": (2 * log_w.logsumexp(0) - (2 * log_w).logsumexp(0)).exp().item() / len(log_w),
    }


@dataclass(frozen=True)
class Score:
    """A task: one flow's metrics. A flow that diverged scores NaN."""

    law: Law | None
    target: Target
    samples: int

    def __call__(self, monitor: Monitor) -> dict[str, float]:
        if self.law is None:
            return dict.fromkeys(METRICS, math.nan)
        checks = self.law.checks(self.samples // 4, self.target)
        return divergence(self.law, self.target, self.samples) | checks


def _curve(fit: Trained) -> xr.Dataset:
    """The mean training loss over stages that grow geometrically."""
    ends = np.unique(np.geomspace(1, len(fit.steps), STAGES).round().astype(int))
    losses = [part.mean() for part in np.split(fit.history[:, 0], ends[:-1])]
    curve = {"curve_kl": ("stage", losses), "curve_step": ("stage", 1.0 * fit.steps[ends - 1])}
    return xr.Dataset(curve, {"stage": np.arange(len(ends))})


def over_seeds(fits: list[Trained], scores: list[dict[str, Any]], seeds: list[int]) -> xr.Dataset:
    rows = [
        xr.Dataset(score | {"diverged": fit.law is None, "steps_run": fit.steps[-1]})
        for fit, score in zip(fits, scores, strict=True)
    ]
    return stack(rows, "seed", seeds)


def compare(
    parameters: FlowParameters, target: Target, device: str, draw: bool = True
) -> xr.Dataset:
    """Each model at each seed by reverse KL. ``draw`` adds curves, and the first seed's map."""
    surface, seeds, samples = target.surface, parameters.seeds, parameters.samples
    base = Uniform(surface)

    def one(name: str) -> xr.Dataset:
        flow, recipe = model(name, surface, parameters.tunable())
        fits = train([Job(flow, recipe, s, base, target, choose_device(device)) for s in seeds])
        scores = map_tasks([Score(fit.law, target, samples) for fit in fits], "Scoring")
        part = over_seeds(fits, scores, seeds)
        if draw:
            part.update(stack(list(map(_curve, fits)), "seed", seeds))
            part["density"] = density_of(fits[0].law, surface, samples)
        return part

    result = stack(side_by_side(one, parameters.models), "model", parameters.models)
    return result.assign(target_density=picture(surface, target, samples)) if draw else result


def density_of(law: Law | None, surface: Surface, samples: int) -> xr.DataArray:
    return picture(surface, law.log_prob if law else lambda x: x[:, 0, 0] * math.nan, samples)
