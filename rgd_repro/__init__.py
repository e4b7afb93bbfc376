"""A replication of the Riemannian generative decoder and of Riemannian convex potential maps."""

import warnings
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rgd_repro.cluster import on_cluster
    from rgd_repro.data.cells.reader import read_expression
    from rgd_repro.data.mtdna.reader import read_variants
    from rgd_repro.data.points import read_points
    from rgd_repro.estimator import RiemannianDecoder
    from rgd_repro.flow_estimator import ConvexPotentialMap
    from rgd_repro.tasks import resuming
    from rgd_repro.together import fit_all

__all__ = [
    "ConvexPotentialMap",
    "RiemannianDecoder",
    "fit_all",
    "on_cluster",
    "read_expression",
    "read_points",
    "read_variants",
    "resuming",
]

# Imported on first use, so that the command can refuse a bad parameter without loading torch.
_HOMES = {
    "ConvexPotentialMap": "flow_estimator",
    "RiemannianDecoder": "estimator",
    "fit_all": "together",
    "on_cluster": "cluster",
    "read_expression": "data.cells.reader",
    "read_points": "data.points",
    "read_variants": "data.mtdna.reader",
    "resuming": "tasks",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "`torch.jit.script`")  # geoopt uses it
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
