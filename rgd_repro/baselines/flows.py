"""The two flows of Rezende et al. (2020) on the 2-sphere, which Table 1 compares with."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor
from torch.nn.functional import pad, softplus

from rgd_repro.backend import NETWORK
from rgd_repro.flows import potentials
from rgd_repro.flows.geometry import TURN
from rgd_repro.flows.maps import Flow, Mapped, PotentialFlow
from rgd_repro.flows.potentials import Jet
from rgd_repro.flows.recipes import Recipe
from rgd_repro.stopping import State

RECIPE = Recipe(steps=20_000, lr=2e-4)


@dataclass(frozen=True)
class Radial(PotentialFlow):
    """The potential −Σ (α/β) exp(β(x·μ − 1)), which is c-concave while Σα ≤ 1."""

    components: int

    def initial(self, random: torch.Generator) -> State:
        """Σα starts just under 1. From 1 up it is rescaled, and a lone α has no gradient."""
        size = (self.blocks, self.components)
        return {
            "centres": self.surface.uniform(size, random),
            "alpha": torch.full(size, 0.999 / self.components, dtype=NETWORK).expm1().log(),
            "beta": (1 + 5 * torch.rand(size, generator=random, dtype=NETWORK)).expm1().log(),
        }

    def _parts(self, values: State) -> tuple[Tensor, Tensor, Tensor]:
        centres, alpha = values["centres"], softplus(values["alpha"])
        alpha = alpha / alpha.sum(-1, keepdim=True).clamp(min=1)
        return centres / centres.norm(dim=-1, keepdim=True), alpha, softplus(values["beta"])

    def potential(self, values: State, block: int, frame: Tensor) -> Jet:
        centres, *scales = (part[:, block] for part in self._parts(values))
        alpha, beta = (each[:, None, None, None] for each in scales)
        t, p = potentials.in_frames(frame, centres)
        first = -alpha * (beta * (t - 1)).exp()
        return Jet((first / beta).sum((2, 3, 4)), *potentials.zonal(t, p, first, beta * first))

    def forward(self, values: State, x: Tensor) -> Mapped:
        """The general map, written for the 2-sphere, so that Table 2 times a fast baseline.

        A is the Hessian of minus the potential, along the step (u, v, w) and across it: uu and nn.
        """
        centres, alphas, betas = self._parts(values)
        parts = torch.cat([centres.squeeze(3), alphas[..., None], betas[..., None]], -1)
        (x, y, z), dets = x.squeeze(2).permute(2, 0, 1).contiguous(), []

        def total(terms: Tensor) -> Tensor:
            return terms.sum(0) if self.components > 1 else terms.squeeze(0)

        for a, b, c, alpha, beta in parts.permute(1, 3, 2, 0).contiguous()[..., None]:
            t = a * x + b * y + c * z
            e = alpha * (beta * (t - 1)).exp()
            outwards = total(e * t)
            u, v, w = (total(e * mu) - outwards * at for mu, at in ((a, x), (b, y), (c, z)))
            r = (u * u + v * v + w * w + 1e-20).sqrt()
            cos, sinc = r.cos(), r.sin() / r
            along, bend = (a * u + b * v + c * w) / r, beta * e
            uu = total(bend * along * along)
            nn = total(bend * (1 - t * t)) - uu
            det = (1 + uu - outwards) * (cos + (nn - outwards) * sinc)
            if self.components > 1:  # one bump steps straight towards its centre
                across = (a * (y * w - z * v) + b * (z * u - x * w) + c * (x * v - y * u)) / r
                det = det - total(bend * along * across).square() * sinc
            dets.append(det)
            x, y, z = cos * x + sinc * u, cos * y + sinc * v, cos * z + sinc * w
        det = torch.stack(dets)
        size = det.abs().clamp(min=torch.finfo(det.dtype).eps)  # at Σα = 1 it can round to zero
        points = torch.stack([x, y, z], -1)[:, :, None]
        return Mapped(points, size.log().sum(0), det.detach().sign().amin(0))


def _bisect(rising: Callable[[Tensor], Tensor], wanted: Tensor, low: float, high: float) -> Tensor:
    x = torch.full_like(wanted, (low + high) / 2)
    for halving in range(2, 48):
        x = x + (wanted - rising(x)).sign() * ((high - low) / 2**halving)
    return x


def _cylinder(x: Tensor) -> tuple[Tensor, Tensor]:
    """Height and longitude, in which the sphere's area is plain area."""
    return x[..., 0, 2], torch.atan2(x[..., 0, 1], x[..., 0, 0]) % TURN


def _sphere(height: Tensor, angle: Tensor) -> Tensor:
    radius = (1 - height * height).clamp(min=1e-30).sqrt()
    return torch.stack([radius * angle.cos(), radius * angle.sin(), height], -1)[..., None, :]


@dataclass(frozen=True)
class MobiusSpline(Flow):
    """A spline of the height, then a mixture of Möbius maps of the longitude given the height."""

    maps: int = 12
    bins: int = 32

    def initial(self, random: torch.Generator) -> State:
        values = {"knots": torch.zeros(2, self.bins), "slopes": torch.zeros(self.bins - 1)}
        for layer, (inputs, outputs) in enumerate(pairwise((1, 64, 64, 3 * self.maps))):
            for name, rows in (("weight", inputs), ("bias", 1)):
                uniform = 2 * torch.rand(rows, outputs, generator=random) - 1
                values[f"{name}{layer}"] = uniform / inputs**0.5
        return values

    def _height(self, values: State, h: Tensor) -> tuple[Tensor, Tensor]:
        """The rational-quadratic spline of Durkan et al. (2019) on [−1, 1], and its slope."""
        xs, ys = (2 * pad(values["knots"].softmax(-1).cumsum(-1), (1, 0)) - 1).unbind(1)
        own = torch.searchsorted(xs[:, 1:-1].contiguous(), h.detach().contiguous())
        (x0, x1), (y0, y1), (d0, d1) = (
            (each.gather(1, own), each.gather(1, own + 1))
            for each in (xs, ys, pad(values["slopes"], (1, 1)).exp())
        )
        s, z = (y1 - y0) / (x1 - x0), (h - x0) / (x1 - x0)
        middle = z * (1 - z)
        below = s + (d0 + d1 - 2 * s) * middle
        slope = (s / below).square() * (d1 * z * z + 2 * s * middle + d0 * (1 - z).square())
        return y0 + (y1 - y0) * (s * z * z + d0 * middle) / below, slope

    def _longitude(self, values: State, h: Tensor) -> Callable[[Tensor], tuple[Tensor, Tensor]]:
        """The map of the longitude at these heights, which gives its value and slope."""
        hidden = h[..., None]
        for layer in range(3):
            hidden = hidden.relu() if layer else hidden
            hidden = torch.baddbmm(values[f"bias{layer}"], hidden, values[f"weight{layer}"])
        logits, a, b = hidden.mT.contiguous().chunk(3, 1)
        shrink, rho = 0.99 / (1 + (a * a + b * b).sqrt()), logits.softmax(1)
        a, b = a * shrink, b * shrink
        at_zero, inside = torch.atan2(-b, 1 - a), 1 - a * a - b * b

        def turn(angle: Tensor) -> tuple[Tensor, Tensor]:
            cos, sin = angle.cos()[:, None], angle.sin()[:, None]
            across, along = a * sin - b * cos, 1 - a * cos - b * sin
            shift = 2 * (rho * (torch.atan2(across, along) - at_zero)).sum(1)
            return angle + shift, (rho * inside / (across * across + along * along)).sum(1)

        return turn

    def forward(self, values: State, x: Tensor) -> Mapped:
        h, angle = _cylinder(x)
        (h, rise), (angle, spread) = self._height(values, h), self._longitude(values, h)(angle)
        return Mapped(_sphere(h, angle), (rise * spread).log(), (rise * spread).sign())

    @torch.no_grad()
    def inverse(self, values: State, y: Tensor) -> Tensor:
        height, angle = _cylinder(y)
        h = _bisect(lambda h: self._height(values, h)[0], height, -1, 1)
        turn = self._longitude(values, h)
        return _sphere(h, _bisect(lambda angle: turn(angle)[0], angle, 0, TURN))
