"""A trained flow as a probability law, in float64: density, samples, transport and checks."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from torch import Tensor

from rgd_repro.backend import GEOMETRY, generator, pairs_at_once
from rgd_repro.flows import geometry
from rgd_repro.flows.densities import Base, LogDensity
from rgd_repro.flows.maps import Flow, Mapped, PotentialFlow
from rgd_repro.stopping import State

TOLERANCE = 1e-6
"""An inverse has converged if the map takes it to within this many radians of the given point."""


class InverseWarning(RuntimeWarning):
    """The inverse was not found at some points."""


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

    def in_parts(self, work: Callable[[Tensor], tuple[Tensor, ...]], x: Tensor) -> list[Tensor]:
        """Apply a function of a stack's points a part at a time, which bounds the memory."""
        pairs = getattr(self.flow, "components", 64) * math.prod(self.flow.surface.shape)
        parts = x.to(self.device, GEOMETRY).split(max(1, pairs_at_once(self.device) // pairs))
        done = zip(*(work(part[None]) for part in parts), strict=True)
        return [torch.cat(each, 1)[0].to(x.device) for each in done]

    def forward(self, x: Tensor) -> Mapped:
        return Mapped(*self.in_parts(lambda part: self.flow.forward(self.stack, part), x))

    def inverse(self, y: Tensor) -> Mapped:
        """The points that map to y, with the inverse's determinant. It warns where it fails."""
        (x,) = self.in_parts(lambda part: (self.flow.inverse(self.stack, part),), y.detach())
        if y.requires_grad:
            x = self._with_gradient(x, y)
        reached, log_det, sign = self.forward(x)
        self._report(reached.detach(), y.detach())
        return Mapped(x, -log_det, sign)

    def _with_gradient(self, x: Tensor, y: Tensor) -> Tensor:
        """The same x, with the derivative by y that the inverse function theorem gives."""
        here, there = geometry.frames(x), geometry.frames(y.detach().to(x))[..., 1:, :]
        v = torch.zeros_like(x[..., 1:], requires_grad=True)
        moved = (there * self.forward(geometry.exp(here, v)).points[..., None, :]).sum(-1)
        rows = (torch.autograd.grad(each, v, retain_graph=True) for each in moved.flatten(1).sum(0))
        jacobian = torch.stack([row.flatten(1) for (row,) in rows], 1)
        change = (there * (y - y.detach())[..., None, :]).sum(-1).flatten(1)
        return geometry.exp(here, torch.linalg.solve(jacobian, change).view_as(v))

    def _report(self, reached: Tensor, wanted: Tensor) -> None:
        gaps = geometry.distance(reached, wanted).nan_to_num(math.pi)
        if missed := int((gaps > TOLERANCE).sum()):
            warnings.warn(
                f"the inverse did not converge at {missed} of {len(gaps)} points, by up to "
                f"{gaps.max():.2g} radians, so results there are wrong; fit with a larger gamma.",
                InverseWarning,
                stacklevel=2,
            )

    def log_prob(self, y: Tensor) -> Tensor:
        """Equation 2."""
        z, log_det, _ = self.forward(y) if self.pulls else self.inverse(y)
        return self.base(z) + log_det

    def push(self, z: Tensor) -> tuple[Tensor, Tensor]:
        """Where points of the base go, and the log-density there."""
        z = z.to(GEOMETRY) / z.to(GEOMETRY).norm(dim=-1, keepdim=True)
        y, log_det, _ = self.inverse(z) if self.pulls else self.forward(z)
        return y, self.base(z) - log_det

    def transport(self, z: Tensor, t: float) -> Tensor:
        """Follow each block's geodesic in turn, from the base at t = 0 to the target at t = 1."""
        flow, stack = self.flow, self.stack
        assert isinstance(flow, PotentialFlow)

        def move(x: Tensor) -> tuple[Tensor]:
            for turn in range(math.ceil(t * flow.blocks)):
                share = min(1, t * flow.blocks - turn)
                if self.pulls:
                    block = flow.blocks - 1 - turn
                    start = flow.invert_block(stack, block, x)
                    self._report(flow.geodesic(stack, block, start)[0], x[0])
                    x = flow.geodesic(stack, block, start, 1 - share) if share < 1 else start
                else:
                    x = flow.geodesic(stack, turn, x, share)
            return (x,)

        return self.in_parts(move, z)[0]

    def potential(self, x: Tensor, block: int) -> Tensor:
        flow = self.flow
        assert isinstance(flow, PotentialFlow)
        return self.in_parts(
            lambda x: flow.potential(self.stack, block, geometry.frames(x))[:1], x
        )[0]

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
