"""Discrete c-concave potentials, with their first two derivatives in closed form."""

from typing import NamedTuple

import torch
from torch import Tensor

from rgd_repro.backend import small_product


class Jet(NamedTuple):
    """A function at points (flows, n), with its Riemannian gradient and Hessian in their frames."""

    value: Tensor
    gradient: Tensor
    hessian: Tensor


def by_factor(matrices: Tensor) -> Tensor:
    """The block-diagonal matrix of (..., factors, n, n)."""
    factors = matrices.shape[-3]
    if factors == 1:
        return matrices.squeeze(-3)
    same = torch.eye(factors, dtype=matrices.dtype, device=matrices.device)
    return (matrices[..., None, :] * same[:, None, :, None]).flatten(-2).flatten(-3, -2)


def outer(v: Tensor) -> Tensor:
    return v[..., :, None] * v[..., None, :]


def in_frames(frame: Tensor, centres: Tensor) -> tuple[Tensor, Tensor]:
    """Centres (flows, k, factors, width) as seen from each point: t = x·y, and y's tangent part.

    They are (flows, n, factors, 1, k) and (flows, n, factors, width − 1, k).
    """
    rows = small_product(frame.transpose(1, 2).flatten(2, 3), centres.permute(0, 2, 3, 1))
    rows = rows.unflatten(2, (-1, frame.shape[-1])).transpose(1, 2)
    return rows[..., :1, :], rows[..., 1:, :]


def zonal(t: Tensor, p: Tensor, first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    """The gradient and Hessian of Σ hᵢ(x·yᵢ), given h′ and h″: Σ h′p and Σ (h″ppᵀ − h′t I)."""
    identity = torch.eye(p.shape[-2], dtype=p.dtype, device=p.device)
    curved = small_product(second * p, p.mT) - (first * t).sum(-1, keepdim=True) * identity
    return (first * p).sum(-1).flatten(-2), by_factor(curved)


def discrete(frame: Tensor, centres: Tensor, offsets: Tensor, gamma: Tensor | None) -> Jet:
    """Equation 12, φ(x) = minᵢ (c(x, yᵢ) + αᵢ), with Section 5.3's soft minimum.

    The cost is Σ h(x·y) over the spheres, with h = arccos²/2. Centres come shortened by the jitter,
    which keeps h smooth at antipodes. ``gamma`` has one value a flow; None is the hard minimum.
    """
    t, p = in_frames(frame, centres)
    d, inverse_sine = t.acos(), (1 - t * t).rsqrt()
    first = -d * inverse_sine
    second = (1 + t * first) * inverse_sine.square()
    costs = (d * d).sum((2, 3)) / 2 + offsets[:, None]
    least, nearest = costs.min(-1, keepdim=True)
    if gamma is None:
        w = torch.zeros_like(costs).scatter(-1, nearest, 1)[:, :, None, None]
        return Jet(least.squeeze(-1), *zonal(t, p, w * first, w * second))
    gamma, least = gamma[:, None, None], least.detach()
    w = ((least - costs) / gamma).clamp(min=-40).exp()  # products that underflow are very slow
    total = w.sum(-1, keepdim=True)
    w = (w / total)[:, :, None, None]
    gradient, hessian = zonal(t, p, w * first, w * second)
    apart = (first * p).flatten(2, 3) - gradient[..., None]
    covariance = small_product(apart * w.squeeze(2), apart.mT)
    value = least - gamma * total.log()
    return Jet(value.squeeze(-1), gradient, hessian - covariance / gamma[..., None])


def below_zero(jet: Jet, gamma: Tensor | None) -> Jet:
    """Equation 22, min(0, φ), softened to −γ log(1 + exp(−φ/γ))."""
    if gamma is None:
        return scaled(jet, (jet.value < 0).to(jet.value.dtype))
    gamma = gamma[:, None]
    share = torch.sigmoid(-jet.value / gamma)
    _, gradient, hessian = scaled(jet, share)
    bend = (share * (1 - share) / gamma)[..., None, None] * outer(jet.gradient)
    return Jet(gamma * torch.nn.functional.logsigmoid(jet.value / gamma), gradient, hessian - bend)


def scaled(jet: Jet, by: Tensor) -> Jet:
    return Jet(jet.value * by, jet.gradient * by[..., None], jet.hessian * by[..., None, None])


def layered(layers: list[Jet], mix: Tensor, gamma: Tensor | None) -> Jet:
    """Equation 21: ψ₀ = 0 and ψₖ = (1 − wₖ)φₖ + wₖ min(0, ψₖ₋₁), with w (flows, layers)."""
    psi = scaled(layers[0], 1 - mix[:, :1])
    for phi, w in zip(layers[1:], mix[:, 1:].split(1, 1), strict=False):
        parts = zip(scaled(phi, 1 - w), scaled(below_zero(psi, gamma), w), strict=True)
        psi = Jet(*(new + old for new, old in parts))
    return psi
