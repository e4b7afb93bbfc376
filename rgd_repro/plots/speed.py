"""The benchmarks' tables."""

from itertools import product

import pandas as pd
import xarray as xr

from rgd_repro.plots.panels import Panel


def _decoder(speed: xr.Dataset) -> pd.DataFrame:
    """The paper recipe on 6,350 × 50 values with batches of 128, against Listings S1 and S2
    written plainly in float64. Medians of alternating rounds in one run; start-up is left out."""
    plain, rows = speed["yardstick_s"], {}
    rows["The plain listings"] = (f"{1e3 * plain.median().item():.0f} ms", "1×", "")
    for models in speed["models"].values:
        own, ratio = speed["epoch_s"].sel(models=models), speed["ratio"].sel(models=models)
        rows["One model" if models == 1 else f"{models} models together"] = (
            f"{1e3 * own.median().item():.1f} ms",
            f"{ratio.median().item():.1f}×",
            f"{ratio.min().item():.1f}× to {ratio.max().item():.1f}×",
        )
    table = pd.DataFrame(rows, ["An epoch of a model", "Speed", "Range over rounds"]).T
    return pd.concat({speed.attrs["hardware"]: table}, axis=1)


def _sparse(speed: xr.Dataset) -> pd.DataFrame:
    """The same at the hmtDNA panel's shape: 36,627 × 2,600 values, about 1% of them ones, with
    cross entropy and batches of 2,048."""
    return _decoder(speed)


def _flow(speed: xr.Dataset) -> pd.DataFrame:
    """The paper recipe on the four modes, against the usual JAX code in the authors' float64 and in
    float32. Our time is a whole fit of 4,000 steps, with its closing checks, over its steps.
    A first fit also compiles; JAX's time leaves that out. Medians of alternating rounds in one run.
    """
    middle, rows = speed.median("round"), {}
    for precision in speed["precision"].values:
        seconds = middle["yardstick_s"].sel(precision=precision).item()
        rows[f"JAX, {precision}"] = [f"{1e3 * seconds:.1f} ms", "", ""]
    for models, fit in product(speed["models"].values, speed["fit"].values):
        one = middle.sel(models=models, fit=fit)
        name = "One flow" if models == 1 else f"{models} flows together"
        ratios = (f"{ratio:.1f}×" for ratio in one["ratio"].values)
        rows[f"{name}, {fit} fit"] = [f"{1e3 * one['step_s'].item():.2f} ms", *ratios]
    table = pd.DataFrame(rows, ["A step of a flow", "Against float64", "Against float32"]).T
    return pd.concat({speed.attrs["hardware"]: table}, axis=1)


SPEEDS = {
    "speed": Panel("Time for an epoch", _decoder, "ratio"),
    "sparse_speed": Panel("Time for an epoch of 0/1 data", _sparse, "ratio"),
    "flow_speed": Panel("Time for a step", _flow, "ratio"),
}
