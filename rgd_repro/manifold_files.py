"""A decoder's manifold as a model file holds it. Reading builds only the classes listed here."""

from typing import Any

import geoopt
import torch
from geoopt.manifolds.siegel.vvd_metrics import SiegelMetricFactory, SiegelMetricType

from rgd_repro.backend import GEOMETRY
from rgd_repro.manifolds import Hyperboloid, Space
from rgd_repro.stopping import State

_CLASSES = {
    name: kind
    for name, kind in (vars(geoopt.manifolds) | {"Hyperboloid": Hyperboloid}).items()
    if isinstance(kind, type) and issubclass(kind, geoopt.Manifold)
}


def _describe(manifold: geoopt.Manifold) -> dict[str, Any]:
    """A manifold's structure. Its constants, such as curvature, are stored as tensors."""
    name = type(manifold).__name__
    if _CLASSES.get(name) is not type(manifold):
        raise ValueError(
            f"{name} is not one of geoopt's manifolds, so it cannot be saved without code; "
            "store embedding_ instead."
        )
    options: dict[str, Any] = {}
    match manifold:
        case geoopt.Scaled():
            options = {"base": _describe(manifold.base), "learnable": manifold._scale is None}
        case geoopt.ProductManifold():
            parts = zip(manifold.manifolds, manifold.shapes, strict=True)
            options = {"parts": [[_describe(part), shape] for part, shape in parts]}
        case geoopt.Euclidean():
            options = {"ndim": manifold.ndim}
        case geoopt.Sphere() if manifold.projector is not None:
            options = {"intersection": len(manifold.projector)}
        case geoopt.SymmetricPositiveDefinite():
            options = {"default_metric": manifold.default_metric.value}
        case geoopt.UpperHalf() | geoopt.BoundedDomain():
            metrics = {kind: key.value for key, kind in SiegelMetricFactory.metrics_map.items()}
            options = {"metric": metrics[type(manifold.metric)]}
    return {"class": name, **options}


def _build(description: dict[str, Any], shape: list[int]) -> geoopt.Manifold:
    options = dict(description)
    kind = _CLASSES[options.pop("class")]
    if "parts" in options:
        return kind(*((_build(part, own), tuple(own)) for part, own in options["parts"]))
    if "base" in options:
        return kind(_build(options.pop("base"), shape), **options)
    if "intersection" in options:
        return kind(torch.eye(options["intersection"]))
    if "metric" in options:
        return kind(SiegelMetricType(options["metric"]), rank=shape[-1])
    return kind(**options)


def pack(space: Space) -> tuple[State, dict[str, Any]]:
    constants = {f"manifold.{name}": value for name, value in space.manifold.state_dict().items()}
    return constants, {"manifold": _describe(space.manifold), "shape": space.shape}


def unpack(tensors: State, record: dict[str, Any]) -> Space:
    """It takes the manifold's constants out of ``tensors``."""
    manifold = _build(record["manifold"], record["shape"]).to(GEOMETRY)
    manifold.load_state_dict({k: tensors.pop(f"manifold.{k}") for k in manifold.state_dict()})
    return Space(manifold, tuple(record["shape"]))
