"""The benchmark's tables. Each has the same columns for the CPU and for the GPU."""

from collections.abc import Callable
from typing import Any

import pandas as pd
import xarray as xr

from rgd_repro.plots.panels import Panel

DEVICES = {"cpu": "CPU", "cuda": "GPU"}
ABSENT = "not measured"

Column = Callable[[Any], str]
"""From one case of the dataset, as a pandas row, to its cell."""


def duration(seconds: float) -> str:
    for unit, size, least in (("h", 3600, 2), ("min", 60, 2), ("s", 1, 0.1), ("ms", 1e-3, 0)):
        if (count := seconds / size) >= least:
            return f"{count:.{0 if count >= 10 else 1 if count >= 1 else 2}f} {unit}"
    return "–"


def _table(cases: pd.DataFrame, rows: list[str], columns: dict[str, Column]) -> pd.DataFrame:
    """A device with no case at all has one column, which says so."""
    index, parts = pd.MultiIndex.from_frame(cases[rows].drop_duplicates()), {}
    for device, name in DEVICES.items():
        own = cases[cases["device"] == device]
        cells = {title: [cell(x) for x in own.itertuples()] for title, cell in columns.items()}
        part = pd.DataFrame(cells if len(own) else {"": []}, pd.MultiIndex.from_frame(own[rows]))
        parts[name] = part.astype(object).reindex(index, fill_value=ABSENT)
    return pd.concat(parts, axis=1)


def _cases(speed: xr.Dataset, *parts: str) -> pd.DataFrame:
    cases = speed.to_dataframe()
    return cases[cases["part"].isin(parts)]


_COST: dict[str, Column] = {
    "Time": lambda case: duration(case.seconds),
    "Memory": lambda case: f"{case.peak_gb:.2f} GB",
}


def ratios(speed: xr.Dataset) -> pd.DataFrame:
    """The authors' recipes against their plain code. Medians of alternating rounds in one run, with
    the range of the ratio over those rounds."""
    columns: dict[str, Column] = {
        "Plain": lambda case: duration(case.yardstick_s),
        "Ours": lambda case: duration(case.seconds),
        "Ratio": lambda case: f"{case.ratio:.1f}× ({case.ratio_low:.1f}–{case.ratio_high:.1f})",
    }
    return _table(_cases(speed, "ratios"), ["feature"], columns)


def quality(speed: xr.Dataset) -> pd.DataFrame:
    """Medians over seeds. A seed that never reaches the score counts with its longest fit."""
    columns: dict[str, Column] = {
        "Time": _COST["Time"],
        "Epochs or steps": lambda case: f"{case.length:,.0f}",
        "Seeds that reach it": lambda case: f"{case.reached:.0%}",
    }
    return _table(_cases(speed, "quality"), ["feature", "size"], columns)


def scale(speed: xr.Dataset) -> pd.DataFrame:
    """Default settings on a simulated tree, and on simulated places. An epoch's time is the whole
    fit's over its epochs. Pearson is with the tree's distances, among 4,000 of the rows."""
    columns: dict[str, Column] = _COST | {
        "An epoch": lambda case: duration(case.seconds / case.length),
        "Pearson": lambda case: f"{case.pearson:.3f}".replace("nan", "–"),
    }
    return _table(_cases(speed, "scale"), ["feature", "given"], columns)


def _costs(title: str, *parts: str) -> Panel:
    def costs(speed: xr.Dataset) -> pd.DataFrame:
        """One run of each, on simulated data unless it is named."""
        return _table(_cases(speed, *parts), ["feature", "given"], _COST)

    return Panel(title, costs, "case")


def published(speed: xr.Dataset) -> pd.DataFrame:
    """The CPU's times are those in the published datasets, most of them on one thread and beside
    other work. A dash is a run that was resumed, whose whole time is unknown; the sum leaves it
    out."""
    cases = _cases(speed, "published")
    total = cases.groupby("device", as_index=False)["seconds"].sum().assign(feature="Sum", size="")
    return _table(pd.concat([cases, total]), ["feature", "size"], {"Time": _COST["Time"]})


def origin(speed: xr.Dataset) -> pd.DataFrame:
    """Each part of the benchmark is one run. The dataset has the libraries' versions too."""
    cases = speed.to_dataframe().drop_duplicates(["part", "device"])
    columns: dict[str, Column] = {
        "Hardware": lambda case: case.hardware,
        "Commit": lambda case: case.commit,
    }
    return _table(cases, ["part"], columns)


PANELS = {
    "ratios": Panel("Against the plain code", ratios, "case"),
    "quality": Panel("Time to the papers' scores", quality, "case"),
    "scale": Panel("A million samples", scale, "case"),
    "commands": _costs("Commands", "commands", "tests"),
    "readers": _costs("Readers", "readers"),
    "decoders": _costs("The decoder in Python", "decoders"),
    "flows": _costs("The flow in Python", "flows"),
    "others": _costs("Baselines, metrics and plots", "others"),
    "published": Panel("The published results", published, "case"),
    "origin": Panel("How these were measured", origin, "case"),
}
