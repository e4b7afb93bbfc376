"""Training a stack of flows by reverse KL (equation 23) or maximum likelihood (equation 24)."""

from collections import defaultdict
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor

from rgd_repro.backend import NETWORK, Share, adam, compiles, fuses, generator, own_threads
from rgd_repro.flows.densities import Base, Bridge, LogDensity
from rgd_repro.flows.maps import MOST_ELIMINATED, Flow, PotentialFlow
from rgd_repro.flows.neighbours import Neighbours, strain, with_partners
from rgd_repro.flows.rcpm import ConvexPotentials
from rgd_repro.flows.recipes import Recipe
from rgd_repro.graphs import Replays
from rgd_repro.stopping import Monitor, State, train

MOMENTS = ("mean.", "square.")
Number = Tensor | float


@dataclass(frozen=True)
class Fit:
    """A task that trains a flow for each seed.

    For a log-density the flow maps the base to it. For points it maps them to the base, and the
    ``validation`` points choose which state is kept.
    """

    flow: Flow
    recipe: Recipe
    seeds: tuple[int, ...]
    base: Base
    target: LogDensity | Tensor
    validation: Tensor | None = None
    device: str = "cpu"
    may_compile: bool = True

    def __call__(self, monitor: Monitor) -> list[dict[str, Any]]:
        def begin() -> list[State]:
            return [
                self.flow.initial(generator(seed, 0)) | {"seed": torch.tensor(seed)}
                for seed in self.seeds
            ]

        device = torch.device(self.device)
        quick = self.may_compile and isinstance(self.flow, ConvexPotentials)
        quick = quick and compiles(device, self.flow.surface.dim, self.recipe.steps)
        with own_threads() if quick else nullcontext() as share, torch.enable_grad():
            build = partial(Training, self, share)
            return train(begin, build, self.recipe, self.validation is not None, device, monitor)


class Training:
    """A stack in training. A flow's random numbers depend only on its seed and the epoch."""

    def __init__(self, fit: Fit, share: Share | None, state: State) -> None:
        self.fit, self.share, self.seeds = fit, share, state["seed"]
        names = [name for name in state if name != "seed" and not name.startswith(MOMENTS)]
        self.values = {name: state[name].clone().requires_grad_() for name in names}
        self.moments = {
            kind: [state.get(kind + name, torch.zeros_like(state[name])).clone() for name in names]
            for kind in MOMENTS
        }
        device, blocks = self.seeds.device, getattr(fit.flow, "blocks", 0)
        self.count = torch.zeros((), dtype=NETWORK, device=device)  # Adam's steps so far
        self.replays = Replays(device, fit.flow.surface.dim <= MOST_ELIMINATED)
        self.fuse = fit.may_compile and fuses(device, blocks * fit.recipe.steps)
        self.bridge = self.neighbours = None
        if fit.recipe.smoothing and isinstance(fit.target, Tensor):
            self.neighbours = Neighbours(fit.target)
        if fit.recipe.bridge and not isinstance(fit.target, Tensor):
            self.bridge = Bridge(fit.target, fit.flow.surface, device)

    def _map(self, x: Tensor) -> tuple[Tensor, Tensor]:
        if self.share and isinstance(self.fit.flow, ConvexPotentials):
            return self.fit.flow.quickly(self.values, x, self.share)
        if self.fuse and isinstance(self.fit.flow, PotentialFlow) and torch.is_grad_enabled():
            return self.fit.flow.forward_fused(self.values, x)
        return self.fit.flow.forward(self.values, x)[:2]

    def _nll(self, x: Tensor) -> Tensor:
        z, log_det = self._map(x)
        return -(self.fit.base(z) + log_det).mean(1)

    def losses(self, x: Tensor, stiffness: Number, *stage: Number) -> tuple[Tensor, Tensor]:
        """What this step lowers, and the true loss: equation 24, or 23 less the base's entropy."""
        if isinstance(self.fit.target, Tensor):
            nll = self._nll(x)
            return nll, nll
        recipe, (y, log_det) = self.fit.recipe, self._map(x)
        penalty: Number = 0.0
        if recipe.rigidity:
            y, partners = y.tensor_split([recipe.batch_size], 1)
            log_det, penalty = log_det[:, : y.shape[1]], stiffness * strain(y, partners)
        log_p = self.fit.target(y)
        eased = Bridge.eased(log_p, *stage) if stage else log_p
        return penalty - (log_det + eased).mean(1), -(log_det + log_p).mean(1)

    def _batches(self, steps: range, random: torch.Generator) -> Tensor:
        recipe, target = self.fit.recipe, self.fit.target
        size = (len(steps), recipe.batch_size)
        if not isinstance(target, Tensor):
            x = self.fit.base.draw(size, random, recipe.even).to(NETWORK)
            return with_partners(x, random) if recipe.rigidity else x
        rows = torch.randint(len(target), size, generator=random)
        x = target[rows].to(NETWORK)
        if self.neighbours:
            x += recipe.smoothing * self.neighbours.noise(rows, self.fit.flow.surface.dim, random)
        if recipe.first_noise:
            noise = torch.tensor([recipe.noise(step) for step in steps], dtype=NETWORK)
            x = x + noise.view(-1, 1, 1, 1) * torch.randn(x.shape, generator=random, dtype=NETWORK)
        return x / x.norm(dim=-1, keepdim=True)

    @torch.no_grad()
    def _update(self, slopes: list[Tensor], rate: Number) -> None:
        recipe, groups, count = self.fit.recipe, defaultdict(list), self.count.add_(1)
        for name, *own in zip(
            self.values, self.values.values(), slopes, *self.moments.values(), strict=True
        ):
            groups[recipe.offset_rate if name == "offsets" else 1].append(own)
        for factor, group in groups.items():
            values, gradients, means, squares = map(list, zip(*group, strict=True))
            adam(values, gradients, means, squares, count, factor * rate, recipe.betas)

    def _step(self, x: Tensor, rate: Number, *schedule: Number) -> tuple[Tensor]:
        objective, loss = self.losses(x, *schedule)
        slopes = torch.autograd.grad(objective.sum(), list(self.values.values()))
        self._update([each.contiguous() for each in slopes], rate)
        return (loss.detach(),)

    def epoch(self, number: int) -> Tensor:
        fit, recipe, device = self.fit, self.fit.recipe, self.seeds.device
        first = number * recipe.epoch_steps
        steps = range(first, min(first + recipe.epoch_steps, recipe.steps))
        streams = (generator(seed, 1, number) for seed in self.seeds.tolist())
        batches = torch.stack([self._batches(steps, random) for random in streams], 1).to(device)
        self.count.fill_(first)
        losses: list[Tensor] = []
        for step, x in zip(steps, batches, strict=True):
            stage = self.bridge.stage(step / recipe.steps) if self.bridge else ()
            losses += self.replays.run(
                self._step, x, recipe.rate(step), recipe.stiffness(step), *stage
            )
        with torch.no_grad():
            mean = torch.stack(losses).double().mean(0)
            if not isinstance(fit.target, Tensor):
                mean += fit.base(batches[:, :, : recipe.batch_size]).double().mean((0, 2))
            # The kernel does not promise to pass a NaN on, so the parameters are checked too.
            mean += sum(0 * value.flatten(1).sum(1) for value in self.values.values())
            return torch.stack([mean, self._validation_loss()], 1)

    def _validation_loss(self) -> Tensor:
        total, points = (
            self.seeds.new_zeros(len(self.seeds), dtype=torch.float64),
            self.fit.validation,
        )
        if points is None:
            return total
        for part in points.to(total.device, NETWORK).split(4096):
            total += self._nll(part.expand(len(total), *part.shape)) * len(part)
        return total / len(points)

    def snapshot(self) -> State:
        return {name: value.detach() for name, value in self.values.items()}

    def state(self) -> State:
        state = self.snapshot() | {"seed": self.seeds}
        for kind, moments in self.moments.items():
            state |= {kind + name: each for name, each in zip(self.values, moments, strict=True)}
        return state
