"""The genomes that have a name: GenBank's, and the authors' own."""

import hashlib
import io
import warnings
from pathlib import Path

import pandas as pd
from anndata import AnnData

from rgd_repro.data.downloads import fetch
from rgd_repro.data.mtdna.reader import indicators, read_variants

UNRELIABLE = (*range(303, 316), 3106, 3107)
"""Where the GenBank panel's alignment cannot be trusted."""

BLOBS = {
    "rCRS": "eec934d375b34448133198cfc25b5bf9ef1b7cb2",
    "RSRS": "19df1b4408f5ec7e6d87f91400bf703c00290ff0",
}
"""Git's hashes of the authors' tables, at the pinned commit."""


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
    """The authors' table. It is a pickle, which runs code, so only their very bytes are opened."""
    path = fetch(f"hmtdna/{reference.lower()}.pkl")
    content = path.read_bytes()
    if hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest() != BLOBS[reference]:
        raise ValueError(f"{path} is not the authors' file (its hash differs); delete it.")
    return from_authors_table(pd.read_pickle(io.BytesIO(content), compression="gzip"))


def countries() -> pd.DataFrame:
    """The latitude and longitude of each country, in degrees."""
    return pd.read_csv(Path(__file__).with_name("countries.csv"), comment="#", index_col=0)
