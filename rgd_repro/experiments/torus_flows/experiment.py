"""Fit the torus targets of Rezende et al. (2020) by reverse KL, or a table of angles."""

from functools import lru_cache, partial

import xarray as xr

from rgd_repro.data.densities import TorusTarget
from rgd_repro.experiments.flows.scores import Target, compare
from rgd_repro.experiments.results import MODEL
from rgd_repro.experiments.sweeps import SAME_OVER, prefixed, stack
from rgd_repro.experiments.torus_flows import points
from rgd_repro.experiments.torus_flows.parameters import Parameters
from rgd_repro.flows.geometry import Surface
from rgd_repro.tasks import side_by_side


@lru_cache(1)  # a sweep over β asks for the same study at each point
def _rna(parameters: str, device: str) -> xr.Dataset:
    rna = points.fit(Parameters.model_validate_json(parameters), device).drop_vars(MODEL)
    for values in rna.values():
        values.attrs[SAME_OVER] = "beta target"
    return prefixed(rna, "rna", ("model",))


def run(parameters: Parameters, device: str = "auto") -> xr.Dataset:
    """Metrics over ``model`` and ``seed``, and the densities."""
    if parameters.data != "synthetic":
        return points.fit(parameters, device)
    rna = parameters.rna_models and _rna(parameters.on_rna().model_dump_json(), device)
    target, *others = (
        Target(Surface("torus", 2), TorusTarget(name, parameters.beta))
        for name in (parameters.target, *parameters.other_targets)
    )
    result = compare(parameters, target, device)
    if others:
        first = parameters.with_values(seeds=parameters.seeds[:1])
        parts = side_by_side(partial(compare, first, device=device), others)
        parts = [part.squeeze("seed", drop=True) for part in parts]
        joined = stack(parts, "other_target", list(parameters.other_targets))
        result.update(prefixed(joined.drop_dims("stage"), "other"))
    note = "Synthetic densities in closed form, from Rezende et al. (2020)."
    if isinstance(rna, xr.Dataset):
        result.update(rna.copy())
        note += f" {points.RNA}"
    return result.assign_attrs(data=note, data_sha256=target.sha256())
