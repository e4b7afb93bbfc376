"""Fit the four modes with each flow of Table 1, and run the side studies."""

from functools import partial
from operator import call

import xarray as xr

from rgd_repro.experiments.flows.scores import compare
from rgd_repro.experiments.sphere_flows import illustrations, studies
from rgd_repro.experiments.sphere_flows.parameters import Parameters
from rgd_repro.tasks import side_by_side

STUDIES = {
    "checkerboard": studies.checkerboard,
    "mixtures": studies.mixtures,
    "pieces": illustrations.pieces,
    "warp": illustrations.warp,
    "theorems": illustrations.theorems,
}


def run(parameters: Parameters, device: str = "auto") -> xr.Dataset:
    """Metrics over ``model`` and ``seed``, and the data of the figures."""
    parts = [studies.timing(device)] if "timing" in parameters.studies else []
    work = [partial(compare, parameters, studies.FOUR_MODES, device)]
    work += [partial(STUDIES[k], parameters, device) for k in parameters.studies if k in STUDIES]
    work += [partial(studies.ablation, parameters, key, device) for key in parameters.ablations]
    parts += side_by_side(call, work)
    return xr.merge(parts, join="exact", compat="no_conflicts").assign_attrs(
        data="Synthetic densities in closed form, and points simulated from them.",
        data_sha256=studies.FOUR_MODES.sha256(),
    )
