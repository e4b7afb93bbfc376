"""The genomes that have a name: GenBank's, and the authors' own."""

import warnings

import pandas as pd
from anndata import AnnData

from rgd_repro.data.downloads import fetch
from rgd_repro.data.mtdna.reader import indicators, read_variants

UNRELIABLE = (*range(303, 316), 3106, 3107)
"""Where the GenBank panel's alignment cannot be trusted."""


def genbank() -> AnnData:
    """McInerney et al.'s 44,299 genomes against the rCRS, with haplogroup, quality and country."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        genomes = read_variants(fetch("hmtdna/genbank_44299.vcf.gz"))
    calls = pd.read_csv(fetch("hmtdna/genbank_44299_haplogrep.txt"), sep="\t", index_col="SampleID")
    places = pd.read_csv(fetch("hmtdna/genbank_44299_countries.csv"), index_col="Sequence")
    genomes.obs["haplogroup"], genomes.obs["quality"] = calls["Haplogroup"], calls["Quality"]
    genomes.obs["country"] = places["Country"]
    return genomes[:, ~genomes.var["position"].isin(UNRELIABLE)].copy()


def from_authors_table(table: pd.DataFrame) -> AnnData:
    """Every word of ``Input_Sample`` is a feature, as the authors have it: no-calls too."""
    columns = {"Haplogroup": "haplogroup", "Quality": "quality", "main_geo_loc": "country"}
    obs = table.set_index("SampleID").rename_axis(None)[list(columns)].rename(columns=columns)
    return indicators(list(table["Input_Sample"]), obs.assign(unread=""))


def authors(reference: str) -> AnnData:
    """The authors' table. It is a pickle, which runs code, so only the pinned file is opened."""
    path = fetch(f"hmtdna/{reference.lower()}.pkl")
    return from_authors_table(pd.read_pickle(path, compression="gzip"))
