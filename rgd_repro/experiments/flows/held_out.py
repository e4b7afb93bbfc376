"""Fit points, and score those held out: flows, their average, and kernel estimates."""

import math
import warnings
from dataclasses import dataclass

import numpy as np
import torch
import xarray as xr
from torch import Tensor

from rgd_repro.backend import generator
from rgd_repro.baselines import kernels
from rgd_repro.experiments.flows.parameters import PointParameters
from rgd_repro.experiments.flows.scores import CHECKS
from rgd_repro.experiments.sweeps import stack
from rgd_repro.flow_estimator import ConvexPotentialMap
from rgd_repro.flows.geometry import Surface
from rgd_repro.flows.neighbours import places
from rgd_repro.stopping import Monitor
from rgd_repro.tasks import map_tasks, side_by_side
from rgd_repro.together import fit_all

FEWEST_PLACES, MOST_KERNELS = 50, 200_000


@dataclass(frozen=True)
class Split:
    """80%, 10% and 10%. ``new`` marks the validation points at no training point's place.

    Only those choose anything, so that memorising earns nothing.
    """

    train: Tensor
    validation: Tensor
    test: Tensor
    new: Tensor
    repeated: float  # the share of the test points that are at a training point's place


def split(x: Tensor, protocol: str, seed: int) -> Split:
    """The "usual" protocol deals out the points, and "grouped" deals out the places."""
    place = places(x)
    if (count := int(place.max()) + 1) < FEWEST_PLACES:
        raise ValueError(f"the data has {count} distinct points; give at least {FEWEST_PLACES}.")
    unit, count = (place, count) if protocol == "grouped" else (torch.arange(len(x)), len(x))
    part = (10 * torch.randperm(count, generator=generator(seed, 6))[unit] // count - 7).clamp(0)
    seen = torch.isin(place, place[part == 0])
    if seen[part == 1].all():
        raise ValueError(
            "every validation point repeats a training point; set protocols=[grouped]."
        )
    repeated = seen[part == 2].double().mean().item()
    return Split(x[part == 0], x[part == 1], x[part == 2], ~seen[part == 1], repeated)


@dataclass(frozen=True)
class _Kernels:
    """A task: the fixed and then the adaptive estimates, at the validation and test points."""

    data: Split

    def __call__(self, monitor: Monitor) -> Tensor:
        train, held = self.data.train, torch.cat([self.data.validation, self.data.test])
        if len(train) > MOST_KERNELS:
            raise ValueError(f"a kernel estimate takes {MOST_KERNELS:,} points; leave it out.")
        kinds = kernels.WIDTHS[:, None], kernels.adaptive_widths(train)
        return torch.cat([kernels.log_densities(train, widths, held) for widths in kinds])


def _flows(
    surface: Surface, data: Split, parameters: PointParameters, seed: int, device: str
) -> dict[str, list[ConvexPotentialMap]]:
    """The flows of each model. The average's first is our recipe's own."""
    given = parameters.tunable().model_dump()
    given.update(dim=surface.dim, device=device)
    flows: dict[str, list[ConvexPotentialMap]] = {}
    if "rcpm" in parameters.models:
        theirs = ConvexPotentialMap(surface.name, recipe="paper", seed=seed, **given)
        flows["rcpm"] = [theirs.set_params(blocks=parameters.blocks or 6)]
    ours = [ConvexPotentialMap(surface.name, seed=seed, **given)]
    if "rcpm_best" in parameters.models:
        flows["rcpm_best"] = ours
    if "rcpm_average" in parameters.models:
        streams = np.random.SeedSequence(seed).generate_state(len(parameters.smoothings))
        flows["rcpm_average"] = ours + [
            ConvexPotentialMap(surface.name, seed=int(stream), smoothing=smoothing, **given)
            for stream, smoothing in zip(streams, parameters.smoothings, strict=True)
        ]
    every = dict.fromkeys(flow for own in flows.values() for flow in own)
    train, validation = map(surface.coordinates, (data.train, data.validation[data.new]))
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # the result tells
        fit_all(every, train, validation=validation)
    return flows


def _row(logs: Tensor, data: Split, name: str) -> xr.Dataset:
    """The NLL of the mixture of ``logs``' rows that the validation points choose."""
    count = len(data.validation)
    chosen = logs[:, :count] if name == "kde_leaky" else logs[:, :count][:, data.new]
    if name == "kde":
        mixed = logs[chosen[: len(kernels.WIDTHS)].mean(1).argmax()]
    else:
        mixed = (logs + kernels.log_weights(chosen)).logsumexp(0)
    parts = [-part for part in mixed.tensor_split([count])]
    return xr.Dataset(
        {
            "nll": ("split", [part.mean().item() for part in parts]),
            "nll_error": ("split", [part.std().item() / len(part) ** 0.5 for part in parts]),
            "diverged": bool(mixed.isnan().any()),
        },
        {"split": ["validation", "test"]},
    )


def _checks(flows: list[ConvexPotentialMap]) -> dict[str, float]:
    """The worst of some flows."""
    own = {name: [getattr(flow, f"{name}_", math.nan) for flow in flows] for name in CHECKS}
    return {
        "smallest_determinant": min(own["smallest_determinant"], default=math.nan),
        "round_trip": max(own["round_trip"], default=math.nan),
        "steps_run": max((float(flow.n_iter_) for flow in flows), default=math.nan),
    }


def compare(
    surface: Surface, x: Tensor, protocol: str, parameters: PointParameters, device: str
) -> tuple[xr.Dataset, ConvexPotentialMap | None]:
    """Each model on each seed's split; and the first seed's single flow, ours if there is one."""

    def one(seed: int) -> tuple[xr.Dataset, ConvexPotentialMap | None]:
        data, rows = split(x, protocol, seed), []
        held = surface.coordinates(torch.cat([data.validation, data.test]))
        flows = _flows(surface, data, parameters, seed, device)
        if set(parameters.models) - set(flows):
            (estimates,) = map_tasks([_Kernels(data)], "Kernels")
        for name in parameters.models:
            own = flows.get(name, [])
            if any(flow.stop_reason_ == "diverged" for flow in own):
                logs = held[None, :, 0] * math.nan
            else:
                logs = torch.stack([flow.log_prob(held) for flow in own]) if own else estimates
            rows.append(_row(logs, data, name).assign(_checks(own)))
        scores = stack(rows, "model", parameters.models).assign(repeated=data.repeated)
        return scores, list(flows.values())[-1][0] if flows else None

    parts, (first, *_) = zip(*side_by_side(one, parameters.seeds), strict=True)
    first = first if first and first.stop_reason_ != "diverged" else None
    return stack(list(parts), "seed", parameters.seeds).assign(count=len(x)), first
