"""The papers' own numbers, from ``papers.csv``, which cites them."""

from pathlib import Path

import pandas as pd
import xarray as xr


def reported(experiment: str) -> xr.Dataset:
    """Each metric over ``model``, ``split`` and ``statistic`` ("mean" or "std")."""
    table = pd.read_csv(Path(__file__).with_suffix(".csv"), comment="#")
    table = table[table["experiment"] == experiment].set_index(["model", "split", "metric"])
    return table[["mean", "std"]].to_xarray().to_dataarray("statistic").to_dataset("metric")
