"""What the paper's three VAEs differ in: a law on the manifold, its draws and its KL divergence.

Each takes the encoder's outputs, the ``head``, and standard normals.
"""

import copy
import math
from dataclasses import dataclass
from typing import Protocol

import geoopt
import torch
from torch import Tensor
from torch.nn import functional

from rgd_repro.backend import GEOMETRY
from rgd_repro.manifolds import Space


class Posterior(Protocol):
    @property
    def manifold(self) -> str: ...
    @property
    def inputs(self) -> Space:
        """Where the decoder's inputs lie. The head's first columns, projected, are their centre."""

    @property
    def sizes(self) -> tuple[int, int]:
        """The width of the head, and the number of normals in a draw."""

    def draw(self, head: Tensor, normal: Tensor) -> tuple[Tensor, Tensor]:
        """The decoder's input, and the KL divergence from the prior or an estimate of it."""


class WrappedNormal:
    """The P-VAE of Mathieu et al. (2019), on the Poincaré disc. Its decoder reads log₀(z)."""

    manifold, sizes = "hyperbolic", (4, 2)
    C = 1.2  # the curvature is −C
    PRIOR_STD = 1.7
    BALL = geoopt.PoincareBall(torch.tensor(C, dtype=GEOMETRY))

    @property
    def inputs(self) -> Space:
        return Space.named("euclidean")

    def _log_stretch(self, radius: Tensor) -> Tensor:
        """log(sinh(√c r) / (√c r)): how much the exponential map dilutes a density at radius r."""
        a = (math.sqrt(self.C) * radius).clamp_min(1e-6)
        return a + (-torch.expm1(-2 * a) / (2 * a)).log()

    def draw(self, head: Tensor, normal: Tensor) -> tuple[Tensor, Tensor]:
        ball = self.BALL if head.is_cpu else copy.deepcopy(self.BALL).to(head.device)
        prior = self.PRIOR_STD
        # The cap keeps a draw off the ball's rim, where float64 would give the wrong density.
        std = (functional.softplus(head[..., 2:]) + 1e-5).clamp_max(2 * prior)
        step = std * normal
        tangent = ball.logmap0(ball.mobius_add(ball.expmap0(head[..., :2]), ball.expmap0(step / 2)))
        radius = 2 * tangent.norm(dim=-1)  # the metric doubles lengths at the origin
        log_q = -(normal.square() / 2 + std.log()).sum(-1) - self._log_stretch(step.norm(dim=-1))
        log_p = -(radius / prior).square() / 2 - 2 * math.log(prior) - self._log_stretch(radius)
        return tangent, log_q - log_p


class VonMisesFisher:
    """The S-VAE of Davidson et al. (2018) on the sphere, drawn by the inverse of its CDF."""

    manifold, sizes = "sphere", (4, 4)

    @property
    def inputs(self) -> Space:
        return Space.named("sphere")

    def draw(self, head: Tensor, normal: Tensor) -> tuple[Tensor, Tensor]:
        mean = functional.normalize(head[..., :3], dim=-1)
        kappa = functional.softplus(head[..., 3:]) + 1
        log_u, log_rest = (torch.special.log_ndtr(sign * normal[..., 3:]) for sign in (1, -1))
        drop = -torch.logaddexp(log_u, log_rest - 2 * kappa) / kappa  # 1 − μ·z
        across = normal[..., :3] - (normal[..., :3] * mean).sum(-1, keepdim=True) * mean
        reach = (drop * (2 - drop)).clamp_min(1e-10).sqrt()
        z = (1 - drop) * mean + reach * functional.normalize(across, dim=-1)
        tail = torch.exp(-2 * kappa)
        kl = (2 * kappa).log() - 1 - torch.log1p(-tail) + 2 * kappa * tail / (1 - tail)
        return z, kl[..., 0]


@dataclass(frozen=True)
class Diffusion:
    """The ΔVAE of Pérez Rey et al. (2019): a short random walk on the sphere or the flat torus."""

    manifold: str
    STEPS = 10

    @property
    def inputs(self) -> Space:
        return Space.named(self.manifold)

    @property
    def sizes(self) -> tuple[int, int]:
        width = 3 if self.manifold == "sphere" else 4
        return width + 1, self.STEPS * width

    def draw(self, head: Tensor, normal: Tensor) -> tuple[Tensor, Tensor]:
        sphere = self.manifold == "sphere"
        factors = (1, 3) if sphere else (2, 2)
        log_time = -6.25 + 1.25 * head[..., -1].tanh()
        steps = normal * (log_time.exp() / self.STEPS).sqrt().unsqueeze(-1)
        z = head[..., :-1].unflatten(-1, factors)
        z = z / z.norm(dim=-1, keepdim=True)
        for step in steps.unflatten(-1, (self.STEPS, *factors)).unbind(-3):
            z = z + step
            z = z / z.norm(dim=-1, keepdim=True)
        # For a short time t, with volume V and scalar curvature S: log(V / 2πt) − 1 + S t / 4.
        kl = math.log(2) + log_time.exp() / 2 if sphere else math.log(2 * math.pi)
        return z.flatten(-2), kl - 1 - log_time
