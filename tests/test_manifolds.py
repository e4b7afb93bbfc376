import math

import geoopt
import pytest
import torch
from helpers import GEOMETRIES
from scipy import stats

from rgd_repro.backend import generator, product
from rgd_repro.manifolds import Hyperboloid, Space


def normal(*shape, seed=0):
    return torch.randn(*shape, generator=generator(seed), dtype=torch.float64)


def scattered(space, count, spread=0.3):
    origin = space.origin().expand(count, -1)
    return space.perturb(origin, spread * normal(count, space.width, seed=1), "isotropic")


@pytest.mark.parametrize("kind", ["listing", "isotropic"])
def test_noise_stays_on_the_manifold(space, kind):
    z = scattered(space, 50, 0.1)
    moved = space.perturb(z, 0.1 * normal(50, space.width), kind)
    space.manifold.assert_check_point_on_manifold(space.points(moved))
    assert (moved - z).norm(dim=-1).min() > 0


def test_isotropic_noise_is_white_in_the_metric(space, geometry):
    """Its squared length is then chi-squared, with the manifold's dimension."""
    z = scattered(space, 1, 0.1 if geometry == "BoundedDomain" else 0.6).expand(4000, -1)
    parts = [factor.isotropic(*own) for factor, *own in space.split(z, normal(4000, space.width))]
    tangent = space.points(torch.cat(parts, -1))
    squares = space.manifold.inner(space.points(z), tangent, keepdim=True).real.flatten(1).sum(1)
    assert stats.kstest(squares, "chi2", (GEOMETRIES[geometry][1],)).pvalue > 1e-3


def test_isotropic_noise_moves_a_point_by_sigma_in_each_dimension(space, geometry):
    if space.has_matrices and geometry != "SymmetricPositiveDefinite":
        pytest.skip("the test above covers Stiefel and Siegel spaces")
    z = scattered(space, 1)
    moved = space.perturb(z.expand(4000, -1), 0.01 * normal(4000, space.width), "isotropic")
    dim = GEOMETRIES[geometry][1]
    assert space.distances(z, moved).square().mean() == pytest.approx(1e-4 * dim, rel=0.06)


def test_listing_noise_grows_with_the_radius():
    """Along the radius its variance is σ² cosh(2r/√k); across, it is σ²."""
    space, sigma, radius = Space.named("hyperbolic", curvature=-1 / 5), 1e-3, 4.0
    z = space.factors[0].wrap(torch.tensor([[radius, 0.0]]).double())
    moved = space.perturb(z.expand(40_000, -1), sigma * normal(40_000, 3), "listing")
    measured = space.distances(z, moved).square().mean() / sigma**2
    assert measured == pytest.approx(1 + math.cosh(2 * radius / math.sqrt(5)), rel=0.03)


def test_distances_agree_with_geoopt(space, geometry):
    z = scattered(space, 12, 0.2)
    if "Stiefel" in geometry:
        with pytest.raises(ValueError, match="no geodesic distance"):
            space.all_distances(z)
        return
    pairs = torch.triu_indices(12, 12, 1)
    expected = space.manifold.dist(*(space.points(z[side]) for side in pairs))
    ours = space.all_distances(z)
    torch.testing.assert_close(
        ours[*pairs], expected.reshape(66, -1).norm(dim=1), atol=1e-5, rtol=0
    )
    assert torch.equal(ours, ours.T) and not ours.diagonal().any()


def test_blocks_of_distances_join_up():
    z = normal(1500, 2)
    torch.testing.assert_close(
        Space.named("euclidean").all_distances(z), (z[:, None] - z).norm(dim=-1)
    )


@pytest.mark.parametrize("curvature", [-0.2, -5.0])
def test_curvature_is_sectional(curvature):
    """A circle of radius r has circumference 2π sinh(√−κ r)/√−κ."""
    space, root = Space.named("hyperbolic", curvature=curvature), math.sqrt(-curvature)
    angles = torch.linspace(0, 2 * math.pi, 1001, dtype=torch.float64)
    ring = space.factors[0].wrap(torch.stack([angles.cos(), angles.sin()], 1))
    length = space.distances(ring, ring).diagonal(1).sum()
    assert length == pytest.approx(2 * math.pi * math.sinh(root) / root, rel=1e-3)


def test_hyperboloid_is_geoopts_lorentz():
    k = torch.tensor(5.0).double()
    ours, theirs = Hyperboloid(k), geoopt.Lorentz(k)
    x = theirs.projx(3 * normal(40, 4))
    u, v = (theirs.egrad2rgrad(x, 0.3 * normal(40, 4, seed=seed)) for seed in (1, 2))
    torch.testing.assert_close(ours.egrad2rgrad(x, 0.3 * normal(40, 4, seed=1)), u)
    torch.testing.assert_close(ours.projx(x + u), theirs.projx(x + u))
    torch.testing.assert_close(ours.component_inner(x, u), theirs.component_inner(x, u))
    torch.testing.assert_close(ours.retr_transp(x, u, v), theirs.retr_transp(x, u, v))


@pytest.mark.parametrize("manifold", [geoopt.Sphere(), geoopt.SphereProjection(4.0)])
def test_the_prior_on_a_sphere_is_uniform(manifold):
    """Archimedes: the height of a uniform point is uniform."""
    chart = isinstance(manifold, geoopt.Stereographic)
    space = Space(manifold, (2 if chart else 3,))
    pole = space.origin()[None]
    angles = space.distances(pole, space.prior(pole, 4000, generator(0)))[0] * (2 if chart else 1)
    assert stats.kstest(angles.cos(), "uniform", (-1, 2)).pvalue > 1e-3


def test_the_hyperbolic_prior_is_a_wrapped_normal_as_wide_as_the_latents():
    space = Space.named("hyperbolic")
    latents = space.factors[0].wrap(torch.tensor([[3.0, 0.0], [0.0, -3.0]]).double())
    radii = space.distances(space.origin()[None], space.prior(latents, 4000, generator(0)))[0]
    assert stats.kstest(radii, "rayleigh", (0, 3 / math.sqrt(2))).pvalue > 1e-3


@pytest.mark.parametrize("shape", [(1, 128, 128, 256), (10, 128, 256, 50), (10, 256, 128, 50)])
def test_products_keep_float32s_precision(shape):
    models, rows, inner, columns = shape
    a, b = normal(models, rows, inner).float(), normal(models, inner, columns, seed=1).float()
    before = torch.backends.mkldnn.matmul.fp32_precision
    torch.testing.assert_close(product(a, b).double(), a.double() @ b.double(), atol=2e-4, rtol=0)
    assert torch.backends.mkldnn.matmul.fp32_precision == before
