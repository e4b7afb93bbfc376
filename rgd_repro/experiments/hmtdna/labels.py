"""What a result keeps of each genome, to colour and name it, and of the lineage, to draw it."""

import numpy as np
import xarray as xr

from rgd_repro.data.samples import SPLITS
from rgd_repro.experiments.decoders import models as named
from rgd_repro.experiments.hmtdna.cohorts import Cohort, rows
from rgd_repro.experiments.hmtdna.maps import Map

_CLASS = r"^([A-Z]+\d*)"  # as U5, of U5b1


def genomes(cohort: Cohort, nodes: np.ndarray | None = None) -> xr.Dataset:
    """A public data set's genomes keep only a coarse class; a reader's keep their own names."""
    obs, lineage = cohort.obs, cohort.lineage
    nodes = obs["node"].to_numpy() if nodes is None else nodes
    result = named.sample_split(obs["part"].to_numpy(), (*SPLITS, "placed"))
    label = obs["haplogroup"]
    if cohort.own:
        result["sample_name"] = "sample", obs.get("name", obs.index).to_numpy(str)
    else:
        label = label.str.extract(_CLASS)[0].fillna("")
    return result.assign(
        sample_haplogroup=("sample", label.to_numpy(str)),
        sample_clade=("sample", np.where(nodes < 0, -1, lineage.clade_of()[nodes]).astype("int8")),
        clade_parent=xr.DataArray(lineage.clade_parents(), {"clade": list(lineage.clades)}),
    )


def nearest_nodes(cohort: Cohort, where: Map) -> np.ndarray:
    """For each placed genome, the node of the nearest genome of the map; for the others, −1."""
    (table,) = cohort.tables.values()
    node, trained, placed = cohort.obs["node"].to_numpy(), rows(table, 0), rows(table, 2)
    found = np.full(len(node), -1)
    if len(known := trained[node[trained] >= 0]):
        found[placed] = node[where.nearest(placed, known)[:, 0]]
    return found


def counts(cohort: Cohort, reference: str) -> xr.Dataset:
    """Figures 4 and S1: how many genomes have each number of variants, in all and once filtered."""
    table = cohort.tables[reference]
    every = np.bincount(table.obs["mutations"])
    kept = np.bincount(table.X.getnnz(1), minlength=len(every))
    country = table.obs["country"][lambda names: names != ""]
    usual = country[table.obs["part"] == 0].mode()
    tested = country[table.obs["part"] == 2]
    return xr.Dataset(
        {
            "genomes_with": ("mutations", every),
            "genomes_with_kept": ("mutations", kept),
            "genome_count": table.n_obs,
            "variant_count": table.n_vars,
            "country_count": len(country),
            "country_chance": (tested == usual.iloc[0]).mean() if len(usual) else np.nan,
        },
        {"mutations": np.arange(len(every))},
    )
