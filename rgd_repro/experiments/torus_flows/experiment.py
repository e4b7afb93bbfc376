"""Fit the torus targets of Rezende et al. (2020) by reverse KL."""

import xarray as xr

from rgd_repro.data.densities import TorusTarget
from rgd_repro.experiments.flows.scores import Target, compare, prefixed
from rgd_repro.experiments.sweeps import stack
from rgd_repro.experiments.torus_flows.parameters import Parameters
from rgd_repro.flows.geometry import Surface


def run(parameters: Parameters, device: str = "auto") -> xr.Dataset:
    """Metrics over ``model`` and ``seed``, and the densities."""
    target, *others = (
        Target(Surface("torus", 2), TorusTarget(name, parameters.beta))
        for name in (parameters.target, *parameters.other_targets)
    )
    result = compare(parameters, target, device)
    if others:
        first = parameters.with_values(seeds=parameters.seeds[:1])
        parts = [compare(first, other, device).squeeze("seed", drop=True) for other in others]
        joined = stack(parts, "other_target", list(parameters.other_targets))
        result.update(prefixed(joined.drop_dims("stage"), "other"))
    note = "Synthetic densities in closed form, from Rezende et al. (2020)."
    return result.assign_attrs(data=note, data_sha256=target.sha256())
