"""What several files of tests share."""

import os
import sys
from pathlib import Path

import geoopt
import pytest
import torch

from rgd_repro.runner import storage

ROOT = Path(__file__).parents[1]

COMMAND = [
    sys.executable,
    "-c",
    "from rgd_repro.runner.command import main; raise SystemExit(main())",
]

needs_data = pytest.mark.skipif(
    "RGD_REPRO_DATA" not in os.environ, reason="RGD_REPRO_DATA is unset"
)

# The estimator's arguments and the true dimension, for the named manifolds and all of Appendix B.
GEOMETRIES = {
    "euclidean": ({"manifold": "euclidean"}, 2),
    "line": ({"manifold": "euclidean", "dim": 1}, 1),
    "circle": ({"manifold": "circle"}, 1),
    "sphere": ({"manifold": "sphere", "dim": 3}, 3),
    "torus": ({"manifold": "torus", "dim": 3}, 3),
    "hyperbolic": ({"manifold": "hyperbolic"}, 2),
    "hyperbolic5": ({"manifold": "hyperbolic", "dim": 5, "curvature": -1.0}, 5),
} | {
    name: ({"manifold": manifold, "shape": shape}, dim)
    for name, manifold, shape, dim in [
        ("Euclidean", geoopt.Euclidean(), (3,), 3),
        ("Stiefel", geoopt.Stiefel(), (3, 2), 3),
        ("CanonicalStiefel", geoopt.CanonicalStiefel(), (4, 2), 5),
        ("EuclideanStiefel", geoopt.EuclideanStiefel(), (3, 2), 3),
        ("EuclideanStiefelExact", geoopt.EuclideanStiefelExact(), (3, 2), 3),
        ("Sphere", geoopt.Sphere(), (3,), 2),
        ("Subsphere", geoopt.Sphere(intersection=torch.eye(4)[:, :3]), (4,), 2),
        ("SphereExact", geoopt.SphereExact(), (3,), 2),
        ("Stereographic", geoopt.Stereographic(-0.5), (2,), 2),
        ("StereographicExact", geoopt.StereographicExact(0.0), (2,), 2),
        ("PoincareBall", geoopt.PoincareBall(0.7), (2,), 2),
        ("PoincareBallExact", geoopt.PoincareBallExact(), (2,), 2),
        ("SphereProjection", geoopt.SphereProjection(0.5), (2,), 2),
        ("SphereProjectionExact", geoopt.SphereProjectionExact(), (2,), 2),
        ("Scaled", geoopt.Scaled(geoopt.SphereExact(), 2.0), (3,), 2),
        ("ScaledLorentz", geoopt.Scaled(geoopt.Lorentz(), 2.0), (3,), 2),
        (
            "ProductManifold",
            geoopt.ProductManifold(
                (geoopt.Sphere(), 2), (geoopt.Lorentz(2.0), 3), (geoopt.Euclidean(), 1)
            ),
            (6,),
            4,
        ),
        ("Lorentz", geoopt.Lorentz(5.0), (3,), 2),
        ("SymmetricPositiveDefinite", geoopt.SymmetricPositiveDefinite(), (2, 2), 3),
        ("UpperHalf", geoopt.UpperHalf(), (2, 2), 6),
        ("BoundedDomain", geoopt.BoundedDomain(), (2, 2), 6),
    ]
}


def published(name, profile):
    return storage.read(ROOT / f"book/results/{profile}/{name}.nc")
