"""What training needs of a base, the uniform one, and our way to a target with separate modes."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor

from rgd_repro.backend import NETWORK
from rgd_repro.flows.geometry import Surface

LogDensity = Callable[[Tensor], Tensor]
"""From points (..., factors, width) to (...), differentiably."""


class Base(Protocol):
    def draw(self, size: tuple[int, ...], random: torch.Generator, even: bool) -> Tensor:
        """Points on the CPU. ``even`` allows those along the last axis to avoid each other."""

    def __call__(self, x: Tensor) -> Tensor:
        """The normalised log-density."""


@dataclass(frozen=True)
class Uniform:
    surface: Surface

    def draw(self, size: tuple[int, ...], random: torch.Generator, even: bool) -> Tensor:
        return (self.surface.even if even else self.surface.uniform)(size, random)

    def __call__(self, x: Tensor) -> Tensor:
        return x.new_full(x.shape[:-2], -self.surface.log_volume)


class Bridge:
    """Easier targets that end at the real one, p: p to a power, over a nearly flat floor.

    Reverse KL moves mass between modes only through samples that fall between them. Where few do,
    the modes' weights wander. The floor keeps some there, and leaves the weights as they are. The
    power starts low, so that a narrow mode is seen from afar, and is 1 after a fifth of the steps.
    The floor sinks, and tilts towards the modes so that no mass is stranded far from them.
    """

    FIRST_FLOOR, LAST_FLOOR, LAST_TILT, FIRST_SPREAD = 0.3, 1e-4, 0.15, 3.0

    def __init__(self, target: LogDensity, surface: Surface, device: torch.device) -> None:
        self.probe = target(surface.lattice(2**15).to(device, NETWORK)).detach().cpu()
        self.first_power = self.FIRST_SPREAD / max(self.FIRST_SPREAD, self.probe.std().item())
        self.last_mean = self._log_mean(1)

    def _log_mean(self, power: float) -> float:
        return ((power * self.probe).logsumexp(0) - math.log(len(self.probe))).item()

    def stage(self, progress: float) -> tuple[float, ...]:
        """The power, log mean pᵖᵒʷᵉʳ, the floor's logarithm and its tilt: what ``eased`` takes."""
        power = self.first_power ** max(0, 1 - 5 * progress)
        floor = self.FIRST_FLOOR * (self.LAST_FLOOR / self.FIRST_FLOOR) ** progress
        log_mean = self.last_mean if power == 1 else self._log_mean(power)
        return power, log_mean, math.log(floor), self.LAST_TILT * progress

    @staticmethod
    def eased(log_p: Tensor, *stage: Tensor | float) -> Tensor:
        power, log_mean, log_floor, tilt = stage
        relative = power * log_p - log_mean
        return torch.logaddexp(relative, log_floor + tilt * relative)
