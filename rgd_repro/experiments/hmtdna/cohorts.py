"""From ``data`` to the filtered, split genomes that the models see, for each reference."""

import hashlib
import sys
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from rgd_repro.data.mtdna import panels, simulator, sources
from rgd_repro.data.mtdna.changes import reference
from rgd_repro.data.mtdna.phylotree import Lineage, phylotree
from rgd_repro.data.mtdna.reader import read_variants
from rgd_repro.data.samples import LEAST_TO_SPLIT
from rgd_repro.experiments.hmtdna.parameters import Parameters

PLACED = 3
"""The part of a reader's genomes that are too poor or partial to train or to score."""

READ = 0.9
"""To train on a reader's file, each variant and each genome must have this share of its calls."""


@dataclass(frozen=True)
class Cohort:
    """``tables`` has the genomes by reference, and ``obs`` all that is known of any of them.

    That is their ``part`` and a random ``rank``; and for scores alone, ``haplogroup``, its ``node``
    in the ``lineage`` or −1, and ``country``. Each table's own ``obs`` has those columns too.
    """

    tables: dict[str, AnnData]
    obs: pd.DataFrame
    lineage: Lineage
    note: str
    own: bool

    def sha256(self) -> str:
        arrays = [a for t in self.tables.values() for a in (t.X.indptr, t.X.indices)]
        return hashlib.sha256(b"".join(a.astype("int64").tobytes() for a in arrays)).hexdigest()


def rows(table: AnnData, part: int) -> np.ndarray:
    """The rows of a part, in their random order."""
    order = np.argsort(table.obs["rank"].to_numpy())
    return order[table.obs["part"].to_numpy()[order] == part]


def gather(
    tables: dict[Any, AnnData], parts: pd.DataFrame, lineage: Lineage, note: str, own: bool
) -> Cohort:
    known = ["haplogroup", "country"]
    obs = pd.concat([table.obs.reindex(columns=known) for table in tables.values()])
    obs = obs[~obs.index.duplicated()].astype(object).map(lambda x: "" if pd.isna(x) else x)
    obs = obs.join(parts).assign(node=lineage.find(obs["haplogroup"]))
    for table in tables.values():
        table.obs = table.obs.drop(columns=known, errors="ignore").join(obs)
    return Cohort(tables, obs, lineage, note, own)


def against(genomes: AnnData, name: str, sequences: tuple[str, str] | None = None) -> AnnData:
    """Genomes that are against the rCRS, against either reference."""
    if name == "rCRS":
        return genomes
    return panels.re_expressed(genomes, *(sequences or (reference("rCRS"), reference(name))))


def read_own(path: Path) -> tuple[AnnData, str]:
    """A reader's genomes, and what the reader should be told of them."""
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
        genomes = read_variants(path)
    lacking = genomes.n_obs * genomes.n_vars - genomes.X.nnz
    sites = panels.unread(genomes).sum(1)
    if np.minimum(sites, genomes.obs["missing"]).sum() > max(genomes.n_obs, lacking / 2):
        raise ValueError(
            f"{path} has mostly missing calls where a genome lacks a variant, as if it were merged "
            "from files of variants alone; if so, use `bcftools merge --missing-to-ref`."
        )
    said = [str(each.message).removeprefix(str(path)).split(". ")[0] for each in caught or ()]
    note = f"Your file {path.name}: {genomes.n_obs:,} genomes."
    return genomes, note + "".join(f" It{each}." for each in said)


def _own(parameters: Parameters) -> Cohort:
    """Every genome stays. Poor or partial ones are placed after the others have trained."""
    path = Path(parameters.data).expanduser()
    genomes, note = read_own(path)
    if parameters.min_quality and "quality" not in genomes.obs:
        raise ValueError(f"{path} has no Haplogrep qualities; leave min_quality out.")
    tables, good = (
        {},
        ~(genomes.obs.reindex(columns=["quality"])["quality"] < (parameters.min_quality or 0)),
    )
    for name in parameters.references:
        table = panels.filtered(against(genomes, name), 0, parameters.min_frequency)
        unread = panels.unread(table)
        covered = unread.sum(0) <= (1 - READ) * table.n_obs
        good &= unread @ covered.astype(int) <= (1 - READ) * covered.sum()
        tables[name] = table[:, covered].copy()
        if (distinct := len(set(panels.first_copies(tables[name][good].X)))) < 3:
            raise ValueError(
                f"{path} has {distinct} distinct, well-read genome(s), and a map needs 3; set onto "
                "to a saved model to place them on its map."
            )
    note += f" The fit uses {covered.sum():,} variants."
    if not covered.all():
        note += f" It leaves out {(~covered).sum():,} that under {READ:.0%} of the genomes cover."
    parts = panels.split(list(tables.values()), parameters.data_seed)
    if distinct < LEAST_TO_SPLIT:
        parts["part"] = 0
    parts.loc[~good, "part"] = PLACED
    if not good.all():
        note += f" {(~good).sum():,} poor or partial genomes are placed after it."
    print(note, file=sys.stderr)
    return gather(tables, parts, phylotree(), note, own=True)


def load(parameters: Parameters) -> Cohort:
    source, names = parameters.data, parameters.references
    if source not in parameters.data_sets:
        return _own(parameters)
    if source == "mitomap":
        whole = {name: sources.authors(name) for name in names}
        lineage, note = phylotree(), "The paper's genomes."
    elif source == "genbank":
        genomes, lineage = sources.genbank(), phylotree()
        whole = {name: against(genomes, name) for name in names}
        note = "GenBank genomes (McInerney et al. 2021), standing in for the paper's."
    else:
        genomes, lineage, pair = simulator.simulate(
            parameters.genomes or 5000, parameters.data_seed
        )
        whole = {name: against(genomes, name, pair) for name in names}
        note = "Simulated genomes. A leaf stands for the rCRS, and the root for the RSRS."
    if parameters.genomes:
        every = whole[names[0]].obs_names
        drawn = np.random.default_rng(parameters.data_seed).permutation(every)[: parameters.genomes]
        whole = {name: table[table.obs_names.isin(drawn)] for name, table in whole.items()}
    quality = 0.9 if parameters.min_quality is None else parameters.min_quality
    tables = {k: panels.filtered(v, quality, parameters.min_frequency) for k, v in whole.items()}
    for name, table in tables.items():
        table.obs["unread"] = ""  # a missing call counts as the reference, in fits and scores
        if table.n_obs < 40 or not table.n_vars:
            raise ValueError(
                f"the filters leave {table.n_obs} genomes and {table.n_vars} variants; lower "
                "min_quality or min_frequency."
            )
        note += f" Against the {name}: {table.n_obs:,} by {table.n_vars:,} variants."
    parts = panels.split(list(tables.values()), parameters.data_seed)
    return gather(tables, parts, lineage, note, own=False)
