"""From the points, log-densities and bases that users give a flow, to checked ones."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from rgd_repro import inputs
from rgd_repro.backend import GEOMETRY, NETWORK, generator
from rgd_repro.flows.geometry import TURN, Surface
from rgd_repro.flows.neighbours import places
from rgd_repro.together import Estimator

FEWEST_POINTS = 20
MOST_HELD_OUT = 20_000


def as_points(surface: Surface, points: Any, name: str = "the points") -> Tensor:
    """Points of the surface in float64. A tensor keeps its device and its gradient."""
    shape = tuple((points if hasattr(points, "shape") else np.asarray(points)).shape)
    if len(shape) != 2 or shape[1] != surface.columns:
        kind = "angles in radians" if surface.name == "torus" else "unit vectors"
        remedy = ", or change dim"
        if surface.shape == (1, 3) and shape[-1:] == (2,):
            remedy = ": (cos lat cos lon, cos lat sin lon, sin lat) from latitude and longitude"
        raise ValueError(
            f"{name} have shape {shape}; pass {kind} of shape (n, {surface.columns}){remedy}."
        )
    if sparse.issparse(checked := inputs.as_matrix(points)):
        raise ValueError(f"{name} are a sparse matrix; pass its toarray().")
    if surface.name == "torus":
        if (largest := np.abs(checked).max()) > 2 * TURN + 1e-3:
            raise ValueError(
                f"{name} reach {largest:.4g}, which looks like degrees; pass radians "
                "(numpy.deg2rad), or wrap radians this large with % (2 * numpy.pi)."
            )
    else:
        lengths = np.linalg.norm(checked, axis=1)
        for row in np.flatnonzero(abs(lengths - 1) > 0.01)[:1]:
            raise ValueError(
                f"{name} are off the sphere: row {row} (from 0) has length {lengths[row]:.4g}; "
                "divide each row by its length to make unit vectors."
            )
    given = points if isinstance(points, Tensor) else torch.tensor(checked)
    return surface.embed(given.to(GEOMETRY))


def hold_out(x: Tensor, share: float) -> tuple[Tensor, Tensor | None]:
    """Training and validation points. Equal points stay together, or memorising would pay."""
    place = places(x)
    if (count := int(place.max()) + 1) < FEWEST_POINTS:
        raise ValueError(
            f"{len(x)} sample(s) are too few points: {count} distinct; pass at least "
            f"{FEWEST_POINTS}."
        )
    if not share:
        return x, None
    order = torch.randperm(count, generator=generator(0))
    held = order[place] < min(share * count, MOST_HELD_OUT)
    return x[~held], x[held]


@dataclass(frozen=True)
class GivenDensity:
    """A user's log-density, called on rows of coordinates in the precision and place it accepts."""

    function: Callable[[Tensor], Any]
    surface: Surface
    dtype: torch.dtype
    device: torch.device
    fingerprint: Tensor  # its values on a lattice, which tell checkpoints of two functions apart

    def __call__(self, x: Tensor) -> Tensor:
        rows = self.surface.coordinates(x).flatten(end_dim=-2).to(self.device, self.dtype)
        if rows.requires_grad:
            rows.register_hook(lambda slope: slope.nan_to_num(0, 0, 0))
        values = self.function(rows)
        if x.dtype == NETWORK:
            values = self._mended(values, rows)
        return values.to(x).view(x.shape[:-2])

    def _mended(self, values: Tensor, rows: Tensor) -> Tensor:
        """Training passes over a rare NaN, such as arccos gives when rounding takes x·μ past 1."""
        bad, most = ~(values < math.inf), max(2, len(values) // 100)
        if values.is_cpu:  # a GPU is not held up to look; there, too many make the flow diverge
            if not (count := int(bad.sum())):
                return values
            if count > most and rows.isfinite().all():
                point = [round(each, 4) for each in rows[bad][0].tolist()]
                raise ValueError(
                    f"the log-density is NaN or +inf around {point}, where training took the flow; "
                    "make it finite there."
                )
        return values.masked_fill(bad & (bad.sum() <= most), self.fingerprint.max().item())


def _probe(function: Callable[[Tensor], Any], rows: Tensor, device: torch.device, name: str) -> Any:
    """The rows as the function accepts them, and its answer. Its constants fix their type."""
    errors = []
    for place in dict.fromkeys([device, torch.device("cpu")]):
        for dtype in (GEOMETRY, NETWORK):
            given = rows.to(place, dtype, copy=True).requires_grad_()
            try:
                return given, function(given)
            except (RuntimeError, TypeError, IndexError) as error:
                errors.append(error)
    raise ValueError(
        f"{name} failed on a tensor of shape {tuple(rows.shape)} ({errors[0]}); "
        "write it with torch operations, for points along the last axis."
    ) from errors[0]


@torch.enable_grad()
def as_density(
    surface: Surface, function: Any, device: torch.device, name: str, positive: bool = True
) -> GivenDensity:
    """Try a log-density on a lattice. One that is trained against must be ``positive``."""
    rows, values = _probe(function, surface.coordinates(surface.lattice(2**13)), device, name)
    if not isinstance(values, Tensor) or values.shape != rows.shape[:1]:
        got = (
            f"shape {tuple(values.shape)}" if isinstance(values, Tensor) else type(values).__name__
        )
        raise ValueError(
            f"{name} returned {got} for points of shape {tuple(rows.shape)}; "
            f"return a torch tensor with one value a point, of shape ({len(rows)},)."
        )

    def refuse(where: Tensor, what: str, remedy: str) -> None:
        if where.any():
            point = [round(each, 3) for each in rows[where][0].tolist()]
            share = f"{100 * where.double().mean():.2g}% of the {surface.name}"
            raise ValueError(f"{name} {what} on {share}, such as at {point}; {remedy}")

    refuse(~(values < math.inf), "is NaN or +inf", "make it finite, as torch.logsumexp would.")
    if positive:
        why = (
            "a flow has mass everywhere, so its reverse KL to a density that is zero anywhere is "
            "infinite, as is its NLL over such a base. Smooth the edges and add a small floor with "
            "torch.logaddexp, or draw points from the target and use fit(points)."
        )
        refuse(values == -math.inf, "is -inf, a density of zero,", why)
        moves = (
            values.requires_grad
            and torch.autograd.grad(values.sum(), rows, materialize_grads=True)[0].any()
        )
        if not moves and values.max() > values.min():
            raise ValueError(
                f"{name} has no gradient; write it with differentiable torch operations, "
                "with no detach, NumPy or steps."
            )
    return GivenDensity(function, surface, rows.dtype, rows.device, values.detach().cpu())


@dataclass(frozen=True)
class GivenBase(GivenDensity):
    source: Any

    def draw(self, size: tuple[int, ...], random: torch.Generator, even: bool) -> Tensor:
        count, seed = math.prod(size), int(torch.randint(2**32, (), generator=random))
        with torch.random.fork_rng([self.device] if self.device.type == "cuda" else []):
            torch.manual_seed(seed)
            if isinstance(self.source, torch.distributions.Distribution):
                drawn = self.source.sample((count,))
            elif isinstance(self.source, Estimator):
                drawn = self.source.sample(count, seed)
            else:
                drawn = self.source.sample(count)
        return (
            as_points(self.surface, drawn, "the base's samples").detach().cpu().unflatten(0, size)
        )


def as_base(surface: Surface, base: Any, device: torch.device, pulls: bool) -> GivenBase:
    """A base with ``log_prob``. Maximum likelihood trains against it, and reverse KL does not."""
    density = as_density(surface, base.log_prob, device, "the base's log_prob", pulls)
    weights = (density.fingerprint.double() + surface.log_volume).exp()
    resolved = weights.sum() ** 2 > 200 * weights.square().sum()
    if resolved and abs(weights.mean() - 1) > (0.02 if surface.dim <= 2 else 0.3):
        raise ValueError(
            f"the base's density integrates to {weights.mean():.3g} over the {surface.name}; "
            "normalise its log_prob."
        )
    given = GivenBase(**vars(density), source=base)
    given.draw((2,), generator(0), False)
    return given
