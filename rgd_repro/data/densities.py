"""The densities of the flow chapters. Each is normalised, and takes users' coordinates."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy import special
from torch import Tensor

from rgd_repro.backend import GEOMETRY, resident
from rgd_repro.flows import geometry


def on_sphere(azimuth: Tensor, colatitude: Tensor) -> Tensor:
    radius = colatitude.sin()
    return torch.stack([radius * azimuth.cos(), radius * azimuth.sin(), colatitude.cos()], -1)


class Fisher:
    """A mixture of von Mises-Fisher densities on the 2-sphere, each ∝ exp(κ x·μ)."""

    def __init__(self, means: Tensor, kappa: ArrayLike, weights: ArrayLike = 1.0) -> None:
        kappa, weights = (np.broadcast_to(each, len(means)) for each in (kappa, weights))
        heights = np.log(weights / weights.sum() * kappa / (-2 * np.pi * np.expm1(-2 * kappa)))
        self.means, self.scales = means, torch.tensor(np.stack([kappa, heights - kappa]))

    def __call__(self, x: Tensor) -> Tensor:
        kappa, shift = resident(self.scales, x)[..., None]
        return ((kappa * resident(self.means, x)) @ x.mT + shift).logsumexp(-2)


def four_modes() -> Fisher:
    """The target of Table 1, from Rezende et al. (2020)."""
    azimuth, below_equator = torch.tensor(
        [[1.5, 1, 5, 4], [0.7, -1, 0.6, -0.7]], dtype=torch.float64
    )
    return Fisher(on_sphere(azimuth, below_equator + math.pi / 2), 10.0)


def other_mixtures() -> dict[str, Fisher]:
    """Smooth targets with modes on the poles and the date line, of unlike weights and widths."""

    def at(*places: tuple[float, float]) -> Tensor:
        latitude, longitude = torch.tensor(places, dtype=torch.float64).deg2rad().T
        return on_sphere(longitude, math.pi / 2 - latitude)

    return {
        "Both poles, κ = 20": Fisher(at((90, 0), (-90, 0)), 20, (2, 1)),
        "Three on the date line, κ = 40": Fisher(at((60, 180), (0, 180), (-70, 180)), 40),
        "A pole and three more, κ = 5 to 80": Fisher(
            at((-90, 0), (10, 180), (45, 20), (-15, -70)), (80, 25, 5, 50), (1, 3, 4, 2)
        ),
        "Six around the globe, κ = 60": Fisher(
            at((90, 0), (20, 180), (5, 60), (-10, -50), (-55, 130), (-60, -120)), 60
        ),
    }


def polar_transport(x: Tensor, kappa: float) -> Tensor:
    """The optimal map from the uniform law to ``Fisher`` at the north pole.

    It keeps each point's meridian, and matches the quantiles of the height.
    """
    quantile = (1 + x[..., 2]) / 2
    height = 1 + (quantile + (1 - quantile) * math.exp(-2 * kappa)).log() / kappa
    return on_sphere(torch.atan2(x[..., 1], x[..., 0]), height.clamp(-1, 1).acos())


class Checkerboard:
    """Eight cells, uniform in azimuth and colatitude, as the authors' code draws them."""

    SIDE = math.pi / 2 - 0.2
    CELLS = ((0, 0), (1, 1), (1, -1), (0, -2), (-1, 1), (-1, -1), (-2, 0), (-2, -2))

    def sample(self, count: int, random: torch.Generator) -> Tensor:
        cells = torch.tensor(self.CELLS)[torch.randint(8, (count,), generator=random)]
        across, down = (cells + torch.rand(count, 2, generator=random, dtype=torch.float64)).T
        return on_sphere(math.pi + self.SIDE * across, (math.pi + self.SIDE * down) / 2)

    def __call__(self, x: Tensor) -> Tensor:
        colatitude = x[..., 2].clamp(-1, 1).acos()
        across = (torch.atan2(-x[..., 1], -x[..., 0]) / self.SIDE).floor()
        down = ((2 * colatitude - math.pi) / self.SIDE).floor()
        inside = torch.stack([(across == a) & (down == d) for a, d in self.CELLS]).any(0)
        return torch.where(inside, -(4 * self.SIDE**2 * colatitude.sin()).log(), -torch.inf)

    def entropy(self) -> float:
        """log 4s² + E log sin ϑ, where ϑ is uniform within s of the equator."""
        nodes, weights = np.polynomial.legendre.leggauss(100)
        return math.log(4 * self.SIDE**2) + float(weights @ np.log(np.cos(self.SIDE * nodes))) / 2


@dataclass(frozen=True)
class WrappedNormals:
    """An equal mixture of isotropic normals, each carried to the 2-sphere by its mean's exp map."""

    means: Tensor
    scale: float

    def sample(self, count: int) -> Tensor:
        means = self.means[torch.randint(len(self.means), (count,))]
        return geometry.exp(geometry.frames(means), self.scale * torch.randn(count, 2).to(means))

    def log_prob(self, x: Tensor) -> Tensor:
        """It leaves out steps longer than π, which no scale up to 0.5 takes."""
        frames = geometry.frames(resident(self.means, x))
        r = geometry.length(geometry.log(frames, x[..., None, :]))[..., 0]
        each = -((r / self.scale) ** 2) / 2 - (r.sin().abs() / r).log()
        return each.logsumexp(-1) - math.log(2 * math.pi * self.scale**2 * len(self.means))


_MODES = {
    "one_mode": torch.tensor([[4.18, 5.96]], dtype=GEOMETRY),
    "three_modes": torch.tensor([[0.21, 2.85], [1.89, 6.18], [3.77, 1.56]], dtype=GEOMETRY),
}


@dataclass(frozen=True)
class TorusTarget:
    """The one_mode, three_modes or correlated of Rezende et al. (2020) at a given β."""

    name: str
    beta: float

    def __call__(self, angles: Tensor) -> Tensor:
        circle = math.log(2 * math.pi * special.i0e(self.beta)) + self.beta
        if self.name == "correlated":
            return self.beta * (angles.sum(-1) - 1.94).cos() - circle - math.log(2 * math.pi)
        modes = resident(_MODES[self.name], angles)
        powers = (angles.mT.contiguous()[..., None, :, :] - modes[..., None]).cos().sum(-2)
        return (self.beta * powers).logsumexp(-2) - 2 * circle - math.log(len(modes))
