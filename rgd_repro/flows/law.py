"""A trained flow as a probability law, in float64: density, samples, transport and checks."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from rgd_repro.backend import GEOMETRY, compiles_use, generator, pairs_at_once
from rgd_repro.flows import geometry
from rgd_repro.flows.densities import Base, LogDensity
from rgd_repro.flows.maps import Flow, Mapped, PotentialFlow
from rgd_repro.flows.rcpm import Compiled, ConvexPotentials
from rgd_repro.stopping import State

TOLERANCE = 1e-6
"""An inverse has converged if the map takes it to within this many radians of the given point."""

SEARCH = 8
"""About how many passes of a block its inverse takes."""


class InverseWarning(RuntimeWarning):
    """The inverse was not found at some points."""


def _report(gaps: Tensor) -> None:
    gaps = gaps.nan_to_num(math.pi)
    if missed := int((gaps > TOLERANCE).sum()):
        warnings.warn(
            f"the inverse did not converge at {missed} of {len(gaps)} points, by up to "
            f"{gaps.max():.2g} radians, so results there are wrong; fit with a larger gamma.",
            InverseWarning,
            stacklevel=2,
        )


@dataclass(frozen=True)
class Law:
    """Points are (n, factors, width). The flow maps the target to the base if ``pulls``."""

    flow: Flow
    values: State
    base: Base
    pulls: bool
    device: torch.device = field(default_factory=lambda: torch.device("cpu"))

    @property
    def stack(self) -> State:
        return {name: value.to(self.device, GEOMETRY)[None] for name, value in self.values.items()}

    def in_parts(
        self, work: Callable[[Any, Tensor], tuple[Tensor, ...]], x: Tensor, passes: int = 1
    ) -> list[Tensor]:
        """Apply a function of the flow and its points a part at a time, which bounds the memory.

        Enough ``passes`` of the blocks get the compiled flow, unless a gradient is wanted.
        """
        flow, pairs = self.flow, math.prod(self.flow.surface.shape)
        pieces = getattr(flow, "components", 64)
        if type(flow) is ConvexPotentials and flow.gamma and not x.requires_grad:
            total = passes * len(x) * flow.blocks * flow.layers * pieces * pairs
            if compiles_use(self.device, flow.surface.dim, total):
                flow, pieces = Compiled(**vars(flow)), 4
        size = max(1, pairs_at_once(self.device) // (pieces * pairs))
        done = (work(flow, part.to(self.device, GEOMETRY)[None]) for part in x.split(size))
        return [torch.cat(each, 1)[0].to(x.device) for each in zip(*done, strict=True)]

    def forward(self, x: Tensor) -> Mapped:
        return Mapped(*self.in_parts(lambda flow, part: flow.forward(self.stack, part), x))

    def inverse(self, y: Tensor) -> Mapped:
        """The points that map to y, with the inverse's determinant. It warns where it fails."""
        x, log_det, sign, gaps = self.in_parts(self._back, y, SEARCH)
        _report(gaps)
        return Mapped(x, log_det, sign)

    def _back(self, flow: Flow, y: Tensor) -> tuple[Tensor, ...]:
        """The inverse of one part, and how far from each point the map takes it."""
        x = flow.inverse(self.stack, y.detach())
        if y.requires_grad:
            x = self._with_gradient(x[0], y[0])[None]
        reached, log_det, sign = flow.forward(self.stack, x)
        return x, -log_det, sign, geometry.distance(reached.detach(), y.detach())

    def _with_gradient(self, x: Tensor, y: Tensor) -> Tensor:
        """The same x, with the derivative by y that the inverse function theorem gives."""
        here, there = geometry.frames(x), geometry.frames(y.detach().to(x))[..., 1:, :]
        v = torch.zeros_like(x[..., 1:], requires_grad=True)
        moved = (there * self.forward(geometry.exp(here, v)).points[..., None, :]).sum(-1)
        rows = (torch.autograd.grad(each, v, retain_graph=True) for each in moved.flatten(1).sum(0))
        jacobian = torch.stack([row.flatten(1) for (row,) in rows], 1)
        change = (there * (y - y.detach())[..., None, :]).sum(-1).flatten(1)
        return geometry.exp(here, torch.linalg.solve(jacobian, change).view_as(v))

    def log_prob(self, y: Tensor) -> Tensor:
        """Equation 2."""

        def work(flow: Flow, part: Tensor) -> tuple[Tensor, ...]:
            mapped = flow.forward(self.stack, part) if self.pulls else self._back(flow, part)
            z, log_det = (each[0].to(y.device) for each in mapped[:2])
            return (self.base(z) + log_det)[None], *mapped[3:]

        log_q, *gaps = self.in_parts(work, y, 1 if self.pulls else SEARCH)
        if gaps:
            _report(*gaps)
        return log_q

    def push(self, z: Tensor) -> tuple[Tensor, Tensor]:
        """Where points of the base go, and the log-density there."""
        z = z.to(GEOMETRY) / z.to(GEOMETRY).norm(dim=-1, keepdim=True)
        y, log_det, _ = self.inverse(z) if self.pulls else self.forward(z)
        return y, self.base(z) - log_det

    def transport(self, z: Tensor, t: float) -> Tensor:
        """Follow each block's geodesic in turn, from the base at t = 0 to the target at t = 1."""
        stack = self.stack

        def move(flow: PotentialFlow, x: Tensor) -> tuple[Tensor]:
            for turn in range(math.ceil(t * flow.blocks)):
                share = min(1, t * flow.blocks - turn)
                if self.pulls:
                    block = flow.blocks - 1 - turn
                    start = flow.invert_block(stack, block, x)
                    _report(geometry.distance(flow.move(stack, block, start).points, x)[0])
                    x = flow.move(stack, block, start, 1 - share).points if share < 1 else start
                else:
                    x = flow.move(stack, turn, x, share).points
            return (x,)

        return self.in_parts(move, z, SEARCH if self.pulls else 1)[0]

    def potential(self, x: Tensor, block: int) -> Tensor:
        def value(flow: PotentialFlow, part: Tensor) -> tuple[Tensor]:
            return (flow.potential(self.stack, block, geometry.frames(part)).value,)

        return self.in_parts(value, x, passes=0)[0]

    def checks(self, count: int = 2**13, target: LogDensity | None = None) -> dict[str, float]:
        """The smallest determinant with its sign, the total mass, and the worst round trip.

        The mass is the density's integral over two turned lattices, and its error half their gap.
        With a normalised ``target``, the same lattices give the NLL under it.
        """
        surface = self.flow.surface
        grid = surface.even((2, count // 2), generator(0), GEOMETRY).flatten(0, 1)
        ahead, some = self.forward(grid), slice(None, None, 8)
        with warnings.catch_warnings(action="ignore", category=InverseWarning):
            trip = geometry.distance(self.inverse(ahead.points[some]).points, grid[some])
            z, log_det, _ = ahead if self.pulls else self.inverse(grid)
        log_q, volume = self.base(z) + log_det, math.exp(surface.log_volume)
        masses = volume * log_q.exp().view(2, -1).mean(1)
        nll = {"nll": -volume * (target(grid).exp() * log_q).mean().item()} if target else {}
        return nll | {
            "smallest_determinant": (ahead.sign * ahead.log_det.exp()).min().item(),
            "mass": masses.mean().item(),
            "mass_error": masses.diff().abs().item() / 2,
            "round_trip": trip.max().item(),
        }
