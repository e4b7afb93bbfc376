"""The numbers that nbval compares, each under a heading that gives its tolerance.

Rounding differs between processors, threads and versions, and training amplifies it. Each tolerance
is several times the most that it was seen to move a ``quick`` result.
"""

from typing import NamedTuple

import xarray as xr


class Check(NamedTuple):
    variable: str
    within: float
    percent: int = 0
    centre: bool = False  # the mean place of a grid's or histogram's mass, and not its mean value


_FLOW = [Check("kl", 0.0005, 5), Check("ess", 0.005), Check("mass", 0.003)]

CHECKS = {
    "branching_diffusion": [Check("pearson", 0.01), Check("mse", 0.002, 1)],
    "cell_cycle": [Check("pearson", 0.015), Check("mse", 0.002)],
    "hmtdna": [
        Check("spearman", 0.015),
        Check("f1", 0.005),
        Check("variant_count", 0),
        Check("genomes_with", 0.001, centre=True),
    ],
    "sphere_flows": [*_FLOW, Check("checkerboard_nll", 0.01)],
    "torus_flows": _FLOW,
    "continental_drift": [Check("error_km", 1, 2), Check("kl", 0.0005, 5)],
    "earth_events": [
        Check("nll", 0.01),
        Check("repeated", 0.001),
        Check("recorded", 0.05, centre=True),
    ],
}


def _summary(values: xr.DataArray, centre: bool) -> xr.DataArray:
    """The mean over each dimension that has no names, such as the seeds."""
    numbered = [str(dim) for dim in values.dims if values[dim].dtype.kind in "fi"]
    if not centre:
        return values.mean(numbered, skipna=False)
    places = {dim: values[dim].weighted(values.fillna(0)).mean(numbered) for dim in numbered}
    return xr.concat(places.values(), "along").assign_coords(along=numbered)


def print_checked(result: xr.Dataset) -> None:
    for name, within, percent, centre in CHECKS[result.attrs["experiment"]]:
        if name in result:
            table = _summary(result[name], centre).astype(float).to_series()
            table = table.unstack() if table.index.nlevels > 1 else table
            print(
                f"{'the centre of ' * centre}{name}, to within {within:g}"
                + f" or {percent}%" * bool(percent),
                table.to_string(float_format="{:.4f}".format),
                sep="\n",
                end="\n\n",
            )
