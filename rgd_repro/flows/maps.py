"""From a potential to the map s(x) = expₓ(−∇φ(x)): its determinant, inverse and geodesics."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor

from rgd_repro.backend import fused
from rgd_repro.flows import geometry
from rgd_repro.flows.geometry import Surface
from rgd_repro.flows.potentials import Jet, by_factor, outer, scaled
from rgd_repro.stopping import State

NEWTON_STEPS = 200
MOST_ELIMINATED = 16


class Mapped(NamedTuple):
    points: Tensor
    log_det: Tensor  # log |det J|
    sign: Tensor  # the least sign of any block's determinant, so that two folds do not cancel


@dataclass(frozen=True)
class Flow(ABC):
    """A family of maps of a surface onto itself. A ``State`` holds the parameters of a stack."""

    surface: Surface

    @abstractmethod
    def initial(self, random: torch.Generator) -> State:
        """One flow's parameters before training."""

    @abstractmethod
    def forward(self, values: State, x: Tensor) -> Mapped: ...

    @abstractmethod
    def inverse(self, values: State, y: Tensor) -> Tensor:
        """Points that map to y, as nearly as they could be found. It has no gradient."""


def _stretch(jet: Jet, frame: Tensor) -> tuple[Tensor, Tensor]:
    """The step v = −∇φ by sphere, and M = ∇²c(x, s(x)) − ∇²φ(x).

    The cost's Hessian is 1 along v and r cot r across it, for r = ‖v‖. The map's Jacobian is M,
    then a shrinking by sin r / r across v. So M is positive definite where the map does not fold.
    """
    v = -jet.gradient.unflatten(-1, (frame.shape[-3], -1))
    identity = torch.eye(v.shape[-1], dtype=v.dtype, device=v.device)
    r = geometry.length(v)
    across = (r / r.tan() - 1)[..., None] * (identity - outer(v / r))
    return v, by_factor(identity + across) - jet.hessian


def _determinant(M: Tensor) -> tuple[Tensor, Tensor]:
    """The sign and log |det M|. Unlike LAPACK's, plain arithmetic fuses and replays on a GPU.

    M is positive definite unless the map folds, so elimination needs no pivoting.
    """
    if M.shape[-1] > MOST_ELIMINATED:
        return torch.linalg.slogdet(M)
    if M.shape[-1] == 2:
        a, b, c, d = M.flatten(-2).unbind(-1)
        det = a * d - b * c
    else:
        det = M[..., 0, 0]
    if M.shape[-1] <= 2:
        return det.sign(), det.abs().log()
    sign, rest = _determinant(M[..., 1:, 1:] - M[..., 1:, :1] * (M[..., :1, 1:] / M[..., :1, :1]))
    return sign * det.sign(), rest + det.abs().log()


def step(jet: Jet, frame: Tensor) -> Mapped:
    """Equation 19, with det J = det M (sin r / r)^(width − 2)."""
    v, M = _stretch(jet, frame)
    r = geometry.length(v)
    sign, log_det = _determinant(M)
    shrink = (v.shape[-1] - 1) * (r.sin() / r).log().sum((-2, -1))
    return Mapped(geometry.exp(frame, v), log_det + shrink, sign)


@dataclass(frozen=True)
class PotentialFlow(Flow):
    """Equation 3: blocks in turn, each the exponential map of a potential's gradient."""

    blocks: int

    @abstractmethod
    def potential(self, values: State, block: int, frame: Tensor) -> Jet: ...

    def forward(self, values: State, x: Tensor) -> Mapped:
        log_det, sign = x.new_zeros(x.shape[:2]), x.new_ones(x.shape[:2])
        for block in range(self.blocks):
            x, own_log_det, own_sign = self.move(values, block, x)
            log_det, sign = log_det + own_log_det, sign.minimum(own_sign.detach())
        return Mapped(x, log_det, sign)

    def forward_fused(self, values: State, x: Tensor) -> tuple[Tensor, Tensor]:
        """The points and log-determinants of ``forward``, from one compiled block used in turn."""
        one, log_det = replace(self, blocks=1), x.new_zeros(x.shape[:2])
        x = x.detach().requires_grad_()  # as the later blocks' points do, or it would compile twice
        for own in zip(*(value.split(1, 1) for value in values.values()), strict=True):
            block = dict(zip(values, own, strict=True))
            x, change, _ = fused(type(one).forward)(one, block, x.contiguous())
            log_det = log_det + change
        return x, log_det

    def move(self, values: State, block: int, x: Tensor, t: float = 1.0) -> Mapped:
        """Equation 10's geodesic, expₓ(−t∇φ(x)). At t = 1 it is the block."""
        frame = geometry.frames(x)
        jet = self.potential(values, block, frame)
        return step(jet if t == 1 else scaled(jet, torch.full_like(jet.value, t)), frame)

    def inverse(self, values: State, y: Tensor) -> Tensor:
        for block in reversed(range(self.blocks)):
            y = self.invert_block(values, block, y)
        return y

    @torch.no_grad()
    def invert_block(self, values: State, block: int, y: Tensor) -> Tensor:
        """Minimise c(x, y) − φ(x). For a c-concave φ its only minimum is at s(x) = y.

        Newton's method with M for the Hessian, which it equals there, goes downhill from anywhere.
        Each point has its own limit on the step, which a step that climbs cuts.
        """
        found, trial, moves = y.clone(), y, torch.zeros_like(y[..., 1:])
        lowest, reach = torch.full_like(y[..., 0, 0], torch.inf), torch.ones_like(y[..., 0, 0])
        x, rows, rounding = y, torch.arange(y.shape[1], device=y.device), torch.finfo(y.dtype).eps
        for _ in range(NEWTON_STEPS):
            frame = geometry.frames(trial)
            jet = self.potential(values, block, frame)
            (v, M), wanted = _stretch(jet, frame), geometry.log(frame, y)
            height = wanted.square().sum((-2, -1)) / 2 - jet.value
            newton = torch.linalg.solve_ex(M, (wanted - v).flatten(-2)).result.view_as(v)
            lower = height <= lowest + 100 * rounding
            keep = lower[..., None, None]
            reach = torch.where(lower, (2 * reach).clamp(max=1), reach / 4)
            x, moves = torch.where(keep, trial, x), torch.where(keep, newton, moves)
            lowest, size = torch.where(lower, height, lowest), moves.norm(dim=(-2, -1))
            reach = torch.where(lower, reach, reach.minimum(size / 4))
            trial = geometry.exp(
                geometry.frames(x), moves * (reach / size).clamp(max=1)[..., None, None]
            )
            found[:, rows] = trial = trial / trial.norm(dim=-1, keepdim=True)
            going = (size > rounding**0.5).any(0)  # the next error is this step's square
            if not going.any():
                break
            rows = rows[going]
            x, y, trial, moves, lowest, reach = (
                each[:, going] for each in (x, y, trial, moves, lowest, reach)
            )
        return found
