"""The benchmark's table."""

import pandas as pd
import xarray as xr

from rgd_repro.plots.panels import Panel


def _table(speed: xr.Dataset) -> pd.DataFrame:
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


SPEED = Panel("Time for an epoch", _table, "ratio")
