"""The papers' own numbers, from ``papers.csv``, which cites them; and what counts as agreeing."""

from decimal import Decimal
from pathlib import Path

import pandas as pd
import xarray as xr

FILE = Path(__file__).with_suffix(".csv")


def _printed(experiment: str) -> pd.DataFrame:
    table = pd.read_csv(FILE, comment="#", dtype=str).set_index(["model", "split", "metric"])
    return table.loc[table["experiment"] == experiment, ["mean", "std"]]


def reported(experiment: str) -> xr.Dataset:
    """Each metric over ``model``, ``split`` and ``statistic`` ("mean" or "std")."""
    table = _printed(experiment).astype(float)
    return table.to_xarray().to_dataarray("statistic").to_dataset("metric")


def gaps(ours: xr.Dataset, experiment: str) -> xr.Dataset:
    """Our means' distances from the paper's numbers, where up to 1 is agreement.

    The unit is two of the paper's standard deviations or three of its last printed digit, whichever
    is more. It is NaN where the paper prints nothing, and infinite where we have nothing.
    """
    table = _printed(experiment)
    digit = table.map(lambda text: 10.0 ** int(Decimal(text).as_tuple().exponent), "ignore")
    unit = pd.concat([3 * digit.min(axis=1), 2 * table["std"].astype(float)], axis=1).max(axis=1)
    means = (ours.mean("seed") if "seed" in ours.dims else ours).fillna(float("inf"))
    apart = abs(means - reported(experiment).sel(statistic="mean", drop=True))
    return apart / unit.to_xarray().to_dataset("metric")
