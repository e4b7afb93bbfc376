"""Latent spaces: a geoopt manifold, the shape of its points, and the geometry that geoopt lacks.

Curvature always means sectional curvature. geoopt's ``Lorentz(k)`` has curvature −1/k.
"""

import copy
import math
from collections.abc import Iterator
from dataclasses import dataclass

import geoopt
import torch
from geoopt.manifolds.siegel.siegel import SiegelManifold
from torch import Tensor

from rgd_repro.backend import GEOMETRY


def _time_axis(x: Tensor) -> Tensor:
    return torch.eye(1, x.shape[-1], dtype=x.dtype, device=x.device)[0]


def _minkowski(u: Tensor, v: Tensor) -> Tensor:
    uv = u * v
    return uv.sum(-1, keepdim=True).sub(uv[..., :1], alpha=2)


class Hyperboloid(geoopt.Lorentz):
    """geoopt's Lorentz model, with the maps that training calls written in fewer operations."""

    def component_inner(self, x: Tensor, u: Tensor) -> Tensor:
        return _minkowski(u, u).clamp_min(0)  # far out, rounding can make a squared norm negative

    def egrad2rgrad(self, x: Tensor, u: Tensor) -> Tensor:
        return torch.addcmul(u * (1 - 2 * _time_axis(x)), x, (x * u).sum(-1, keepdim=True) / self.k)

    def projx(self, x: Tensor) -> Tensor:
        space = x * (1 - _time_axis(x))
        time = ((space * space).sum(-1, keepdim=True) + self.k).sqrt()
        return torch.addcmul(space, time, _time_axis(x))

    def retr(self, x: Tensor, u: Tensor) -> Tensor:
        angle = (_minkowski(u, u).clamp_min(1e-8) / self.k).sqrt()
        growth = angle.exp()
        sinh = (growth - growth.reciprocal()) / 2
        return torch.addcmul(x * (growth - sinh), u, sinh / angle)

    def retr_transp(self, x: Tensor, u: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
        y = self.projx(self.retr(x, u))
        return y, torch.addcmul(v, x + y, _minkowski(y, v) / (self.k - _minkowski(x, y)))


@dataclass(frozen=True)
class Factor:
    """One manifold of a product, or the only one. Its methods take and give flat real points."""

    manifold: geoopt.Manifold
    shape: tuple[int, ...]
    scale: float = 1.0

    @property
    def is_complex(self) -> bool:
        return geoopt.ismanifold(self.manifold, SiegelManifold)

    @property
    def is_round(self) -> bool:
        """Whether projecting standard normal coordinates gives the uniform law."""
        return isinstance(self.manifold, geoopt.Sphere | geoopt.Stiefel)

    @property
    def is_compact(self) -> bool:
        chart = isinstance(self.manifold, geoopt.Stereographic)
        return self.is_round or (chart and bool(self.manifold.k > 0))

    @property
    def width(self) -> int:
        return math.prod(self.shape) * (1 + self.is_complex)

    @property
    def radius(self) -> float:
        """The length over which curvature shows, 1/√|κ|; 1 where there is no one κ, or κ = 0."""
        if isinstance(self.manifold, geoopt.Lorentz):
            return float(self.manifold.k) ** 0.5
        if isinstance(self.manifold, geoopt.Stereographic) and self.manifold.k != 0:
            return float(self.manifold.radius)
        return 1.0

    def points(self, flat: Tensor) -> Tensor:
        """Flat real coordinates as geoopt's points."""
        if self.is_complex:
            flat = torch.complex(flat[..., ::2], flat[..., 1::2])
        return flat.unflatten(-1, self.shape) if len(self.shape) > 1 else flat

    def flat(self, points: Tensor) -> Tensor:
        """geoopt's points as flat real coordinates."""
        flat = points.flatten(-len(self.shape))
        return torch.view_as_real(flat.resolve_conj()).flatten(-2) if self.is_complex else flat

    def origin(self) -> Tensor:
        if isinstance(self.manifold, geoopt.Sphere):  # geoopt's own origin there is random
            return self.manifold.projx(torch.linspace(1, 2, self.width, dtype=GEOMETRY))
        kind = torch.complex128 if self.is_complex else GEOMETRY
        return self.flat(self.manifold.origin(*self.shape, dtype=kind).as_subclass(Tensor))

    def signs(self) -> Tensor:
        """The signature of the ambient space: −1 on the hyperboloid's time axis, otherwise 1."""
        return 1 - 2 * _time_axis(self.origin()) * isinstance(self.manifold, geoopt.Lorentz)

    def isotropic(self, z: Tensor, normal: Tensor) -> Tensor:
        """Turn standard normal coordinates into tangent vectors at z with covariance G⁻¹(z)."""
        manifold = self.manifold
        match manifold:
            case geoopt.Euclidean() | geoopt.Sphere():
                return manifold.proju(z, normal)
            case geoopt.Stereographic():
                return normal / manifold.lambda_x(z, keepdim=True)
            case geoopt.Lorentz():  # parallel transport from the origin
                root, at_origin = manifold.k.sqrt(), normal * (1 - _time_axis(z))
                along = (z * at_origin).sum(-1, keepdim=True) / (manifold.k + root * z[..., :1])
                return torch.addcmul(at_origin, z + root * _time_axis(z), along)
        # Elsewhere egrad2rgrad is G⁻¹ itself. Its square root is a constant to the gradient.
        axes = torch.eye(self.width).to(z).expand(*z.shape, -1)
        at = self.points(z.detach().unsqueeze(-2).expand_as(axes))
        inverse_metric = self.flat(manifold.egrad2rgrad(at, self.points(axes.clone())))
        values, vectors = torch.linalg.eigh((inverse_metric + inverse_metric.mT) / 2)
        values = values * (values > 1e-12 * values[..., -1:])
        root = (vectors * values.sqrt().unsqueeze(-2)) @ vectors.mT
        return (root @ normal.unsqueeze(-1)).squeeze(-1)

    def perturb(self, z: Tensor, normal: Tensor, kind: str) -> Tensor:
        manifold, at = self.manifold, self.points(z)
        if kind == "listing":  # geoopt's Lorentz edits its argument, hence the copy
            tangent = manifold.egrad2rgrad(at, self.points(normal.clone()))
        else:
            tangent = self.points(self.isotropic(z, normal))
        # geoopt's QR retraction has no gradient.
        move = manifold.expmap if isinstance(manifold, geoopt.EuclideanStiefel) else manifold.retr
        return self.flat(move(at, tangent if self.scale == 1 else tangent / self.scale))

    def basis(self) -> Tensor:
        """An orthonormal basis of the tangent space at the origin, a vector a row."""
        axes = torch.eye(self.width, dtype=GEOMETRY)
        _, lengths, vectors = torch.linalg.svd(self.isotropic(self.origin().expand_as(axes), axes))
        return (lengths[:, None] * vectors)[lengths > 1e-5]

    def wrap(self, coordinates: Tensor) -> Tensor:
        """The exponential map at the origin, of coordinates in ``basis()``."""
        tangent = coordinates @ self.basis()
        exp = self.manifold.retr if self.is_complex else self.manifold.expmap  # Siegel has none
        return self.flat(exp(self.points(self.origin().expand_as(tangent)), self.points(tangent)))

    def project(self, flat: Tensor) -> Tensor:
        return self.flat(self.manifold.projx(self.points(flat)))

    def distances(self, a: Tensor, b: Tensor) -> Tensor:
        """The geodesic distance from each row of a to each row of b."""
        match self.manifold:
            case geoopt.Euclidean():
                length = torch.cdist(a, b, compute_mode="donot_use_mm_for_euclid_dist")
            case geoopt.Sphere():
                length = (a @ b.T).clamp(-1 + 1e-15, 1 - 1e-15).acos()
            case geoopt.Lorentz():
                cosh = (a * (2 * _time_axis(a) - 1) / self.manifold.k) @ b.T
                length = cosh.clamp_min(1 + 1e-15).acosh() * self.manifold.k.sqrt()
            case geoopt.Stiefel():
                raise ValueError(
                    f"geoopt has no geodesic distance on {self.manifold.name}; compare the "
                    "latents' coordinates instead, or choose another manifold."
                )
            case _:
                pairs = torch.broadcast_tensors(a[:, None], b[None])
                length = self.manifold.dist(*map(self.points, pairs))
        return length * self.scale

    def prior(self, latents: Tensor, count: int, random: torch.Generator) -> Tensor:
        """Draws from the uniform law if compact, else a wrapped normal as wide as the latents."""

        def normal(width: int) -> Tensor:
            return torch.randn(count, width, generator=random, dtype=GEOMETRY)

        if self.is_round:
            return self.project(normal(self.width))
        if self.is_compact:
            sphere = geoopt.Sphere().projx(normal(self.width + 1))
            return self.manifold.sproj(sphere * self.radius)
        dim = len(self.basis())
        reach = self.distances(self.origin()[None], latents) / self.scale
        return self.wrap(normal(dim) * (reach.square().mean() / dim).sqrt())


def _factors(manifold: geoopt.Manifold, shape: tuple[int, ...], scale: float) -> Iterator[Factor]:
    if isinstance(manifold, geoopt.Scaled):
        yield from _factors(manifold.base, shape, scale * float(manifold.scale))
    elif isinstance(manifold, geoopt.ProductManifold):
        for part, part_shape in zip(manifold.manifolds, manifold.shapes, strict=True):
            yield from _factors(part, tuple(part_shape), scale)
    elif isinstance(manifold, geoopt.Euclidean):
        yield Factor(geoopt.Euclidean(1), (math.prod(shape),), scale)
    elif len(shape) == manifold.ndim:
        yield Factor(manifold, shape, scale)
    else:
        raise ValueError(
            f"shape is {shape}, but a point on {manifold.name} has {manifold.ndim} axes; "
            "for several copies of a manifold, use geoopt.ProductManifold."
        )


class Space:
    """A manifold whose points are rows of ``width`` real coordinates, as the decoder reads them."""

    def __init__(self, manifold: geoopt.Manifold, shape: tuple[int, ...]) -> None:
        self.manifold = copy.deepcopy(manifold).to("cpu", GEOMETRY).requires_grad_(False)
        self.shape = shape
        fits, reason = self.manifold.check_point(torch.empty(shape), explain=True)
        if not fits:
            raise ValueError(f"shape {shape} does not suit {manifold.name}: {reason}")
        self.factors = list(_factors(self.manifold, shape, 1.0))
        self.width = sum(factor.width for factor in self.factors)
        if isinstance(self.manifold, geoopt.ProductManifold) and any(
            factor.is_complex for factor in self.factors
        ):
            raise ValueError("geoopt's products cannot hold a Siegel space; use it on its own.")
        self.has_matrices = any(len(factor.shape) > 1 for factor in self.factors)
        self.signs = torch.cat([factor.signs() for factor in self.factors])
        self.is_compact = all(factor.is_compact for factor in self.factors)
        whole = Factor(self.manifold, shape)
        self.points, self.flat = whole.points, whole.flat

    @classmethod
    def named(cls, name: str, dim: int = 2, curvature: float = -0.2) -> Space:
        """Euclidean space, the circle, a unit sphere, a flat torus or hyperbolic space."""
        match name:
            case "euclidean":
                return cls(geoopt.Euclidean(1), (dim,))
            case "circle":
                return cls(geoopt.SphereExact(), (2,))
            case "sphere":
                return cls(geoopt.SphereExact(), (dim + 1,))
            case "torus":
                return cls(geoopt.ProductManifold(*[(geoopt.SphereExact(), 2)] * dim), (2 * dim,))
            case "hyperbolic":
                return cls(Hyperboloid(torch.tensor(-1 / curvature, dtype=GEOMETRY)), (dim + 1,))
        raise ValueError(
            f"manifold is {name!r}; use 'euclidean', 'circle', 'sphere', 'torus', 'hyperbolic', "
            "or a geoopt manifold with shape=."
        )

    def to(self, device: torch.device) -> Space:
        """A copy whose curvature and other constants live on the device."""
        moved = copy.deepcopy(self)
        moved.manifold.to(device)
        moved.signs = moved.signs.to(device)
        return moved

    def split(self, *flat: Tensor) -> Iterator[tuple]:
        """Each factor, with its own columns of each argument."""
        widths = [factor.width for factor in self.factors]
        return zip(self.factors, *(each.split(widths, -1) for each in flat), strict=True)

    def origin(self) -> Tensor:
        return torch.cat([factor.origin() for factor in self.factors])

    def perturb(self, z: Tensor, normal: Tensor, kind: str) -> Tensor:
        """Add geometry-aware noise, given coordinates ``normal`` drawn from N(0, σ²I).

        "isotropic" is Section 3.1: a tangent vector with covariance σ²G⁻¹. "listing" is
        Listing S2: G⁻¹ times the draw, so the covariance is σ²G⁻² in a chart.
        """
        parts = [factor.perturb(at, own, kind) for factor, at, own in self.split(z, normal)]
        return parts[0] if len(parts) == 1 else torch.cat(parts, -1)

    def parameter(self, z: Tensor) -> geoopt.ManifoldParameter:
        """Flat points as a parameter of geoopt's optimisers, sharing their memory if real."""
        manifold = copy.copy(self.manifold)
        if self.factors[0].is_complex:  # geoopt's own drops an axis that its Adam needs
            manifold.component_inner = lambda x, u: self.manifold.inner(x, u)[..., None, None]
        return geoopt.ManifoldParameter(self.points(z), manifold=manifold)

    def distances(self, a: Tensor, b: Tensor) -> Tensor:
        """The geodesic distance from each row of a to each row of b."""
        lengths = [factor.distances(*own) for factor, *own in self.split(a, b)]
        return lengths[0] if len(lengths) == 1 else torch.stack(lengths, -1).norm(dim=-1)

    def all_distances(self, a: Tensor, b: Tensor | None = None) -> Tensor:
        """The same in blocks that fit the cache. Without b: symmetric, with a zero diagonal."""
        others = a if b is None else b
        result = a.new_empty(len(a), len(others))
        rows = max(1, 2**20 // (len(others) * self.width))
        for top in range(0, len(a), rows):
            here, left = slice(top, top + rows), top if b is None else 0
            result[here, left:] = self.distances(a[here], others[left:])
            if b is None:
                corner = result[here, here].triu(1)
                result[here, here] = corner + corner.T
                result[top + rows :, here] = result[here, top + rows :].T
        return result

    def prior(self, latents: Tensor, count: int, random: torch.Generator) -> Tensor:
        """Draws from the prior of Section 3.1, independent between factors."""
        return torch.cat([f.prior(own, count, random) for f, own in self.split(latents)], -1)
