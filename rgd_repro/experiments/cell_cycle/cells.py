"""From ``data`` to the normalised cells that the models see."""

import sys
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from rgd_repro.data.cells import genes, reader, simulator, sources
from rgd_repro.data.downloads import fetch
from rgd_repro.data.samples import LEAST_TO_SPLIT, Samples, around, straight
from rgd_repro.experiments.cell_cycle.parameters import Parameters

MOST_UNLISTED = 500  # in more genes than this, the cycle is seldom what varies most
MOST_VALUES = 2**28
LEAST_CELLS = 10
_TOTALS = ("total_counts", "nCount_RNA")  # they also count any genes that a file left out
_NORMALISED = (
    "Counts were normalised: log(1 + x), with each cell scaled to the median library size."
)


class Cells(NamedTuple):
    """``table`` has the values, and any ``phase`` and ``resting``. ``whole`` is a reader's file."""

    table: AnnData
    samples: Samples
    whole: AnnData | None


def _gene_list(choice: str | None) -> tuple[list[str] | None, str]:
    if choice == "markers":
        return list(genes.MARKERS), "the S and G2/M markers (see genes)"
    if choice == "paper":
        return genes.authors_list(), "the paper's list"
    if choice is None or choice == "all":
        return None, ""
    return genes.read_list(Path(choice).expanduser()), Path(choice).name


def _known_phase(obs: pd.DataFrame, parameters: Parameters, path: Path) -> np.ndarray:
    key, period = parameters.phase, parameters.period
    if key not in obs:
        raise ValueError(f"{path} has no column {key!r} for phase; it has {list(obs)[:20]}.")
    phase = pd.to_numeric(obs[key].astype(object), errors="coerce").to_numpy(float)
    if not np.isfinite(phase).all():
        raise ValueError(f"{path} has no number in {key!r} for some cells; give each its phase.")
    if not period / 3 < np.ptp(phase) <= 1.001 * period:
        raise ValueError(
            f"{key!r} in {path} runs from {phase.min():.3g} to {phase.max():.3g}, and period is "
            f"{period:g}; set period to one whole cycle, such as 6.2832 or 360."
        )
    return phase * 2 * np.pi / period


def _own(parameters: Parameters) -> tuple[AnnData, AnnData, str]:
    path = Path(parameters.data).expanduser()
    wanted, source = _gene_list(parameters.genes)
    whole, notes = reader.open_whole(path, wanted, parameters.genes_in, parameters.phase)
    width = (whole.raw if parameters.layer == "raw" and whole.raw else whole).n_vars
    if parameters.genes is None and width > MOST_UNLISTED:
        wanted, source = _gene_list("markers")
    cells, more = reader.select(whole, path, wanted, parameters.layer, source)
    if cells.n_obs < LEAST_CELLS or cells.n_vars < 2 or cells.n_obs * cells.n_vars > MOST_VALUES:
        raise ValueError(
            f"{path} gives {cells.n_obs:,} cells by {cells.n_vars:,} genes; a fit takes from "
            f"{LEAST_CELLS} by 2 up to {MOST_VALUES:,} values. Change the cells, or set genes."
        )
    values = sources.dense(cells)
    if np.mean(values.any(1)) < 0.5:
        raise ValueError(
            f"most cells of {path} have none of the chosen genes; remove empty droplets, as Cell "
            "Ranger's filtered matrix does, or set genes."
        )
    said = [f"Your file {path.name}: {cells.n_obs:,} cells by {cells.n_vars:,} genes."]
    if wanted == list(genes.MARKERS):  # few files have them all, as some are here under two names
        said.append("Those are its S and G2/M markers; set genes for others.")
        more = [note for note in more if not note.startswith("lacks")]
    said += [f"It {note}" for note in notes + more]
    if cells.uns["unlogged"]:
        for _, totals in cells.obs.filter(_TOTALS).select_dtypes("number").items():
            if not (values % 1).any() and (totals >= cells.obs["library_size"]).all():
                cells.obs["library_size"] = totals
        values = sources.normalised(cells)
    said.append(_NORMALISED if cells.uns["unlogged"] else "Its values are used as they are.")
    obs = cells.obs[[]]
    if parameters.phase:
        obs = obs.assign(phase=_known_phase(cells.obs, parameters, path))
    else:
        said.append("With no known phase, correlations are with straight distances in the data.")
    print(*said, sep="\n", file=sys.stderr)
    return (
        AnnData(values, obs.reset_index(names="name").rename(str), cells.var),
        whole,
        " ".join(said),
    )


def load(source: str, parameters: Parameters) -> Cells:
    whole = None
    if source == "generated":
        table = simulator.simulate(parameters.cells, seed=parameters.data_seed)
        table.X, note = sources.normalised(table), f"Simulated cells. {_NORMALISED}"
    elif source == "fucci":
        table = sources.fucci()
        note = "FUCCI stem cells (Hsiao et al. 2020), as z-scores of log-normalised counts."
    elif source == "fibroblasts":
        table = sources.from_authors_file(fetch("cell_cycle/fibroblasts.h5ad"))
        note = "The paper's fibroblasts (Riba et al. 2022)."
    else:
        table, whole, note = _own(parameters)
    truth = partial(straight, table.X)
    if "phase" in table.obs:
        truth = partial(around, table.obs["phase"].to_numpy(float) % (2 * np.pi))
    order = np.random.RandomState(parameters.data_seed).permutation(
        table.n_obs
    )  # the authors' split
    held_out = whole is None or table.n_obs >= LEAST_TO_SPLIT
    return Cells(table, Samples(table.X, order, truth, note, held_out=held_out), whole)
