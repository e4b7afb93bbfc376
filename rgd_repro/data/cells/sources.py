"""The real cells that have a name, and the normalisation of counts."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from rdata.parser import RObject, parse_file
from scipy import sparse

from rgd_repro.data.cells import genes, reader
from rgd_repro.data.downloads import fetch


def dense(cells: AnnData) -> np.ndarray:
    return np.array(cells.X.toarray() if sparse.issparse(cells.X) else cells.X, float)


def normalised(cells: AnnData, total: float | None = None) -> np.ndarray:
    """log(1 + counts), with each cell scaled to one library size: by default, the median."""
    size = cells.obs["library_size"].to_numpy(float).clip(1e-9)
    return np.log1p(dense(cells) * ((total or np.median(size)) / size)[:, None])


def _inside(thing: RObject, name: str) -> RObject:
    """An R object's attribute, list element or variable of that name."""
    thing = thing.referenced_object or thing
    chains: list[Any] = [thing, thing.attributes]
    if thing.info.type.name == "ENV":
        chains += [thing.value.frame, *(thing.value.hash_table.value or ())]
    for link in chains:
        while link is not None and link.info.type.name == "LIST":
            if (link.tag.referenced_object or link.tag).value.value.decode() == name:
                return link.value[0]
            link = link.value[1]
    return thing.value[_texts(_inside(thing, "names")).index(name)]


def _at(thing: RObject, path: str) -> RObject:
    for name in path.split("/"):
        thing = _inside(thing, name)
    return thing


def _texts(thing: RObject) -> list[str]:
    return [(each.value or b"").decode() for each in thing.value]


def fucci() -> AnnData:
    """Hsiao et al.'s 888 stem cells by 101 genes, z-scored, with the phase that imaging gave."""
    path = fetch("cell_cycle/sce_top101genes.rda")
    whole = _inside(parse_file(path).object, "sce_top101genes")
    symbols = _texts(_at(whole, "rowRanges/elementMetadata/listData/hgnc"))
    counts = _at(whole, "assays/.xData/.->data/listData").value[0].value.reshape(-1, len(symbols))
    columns = {"phase": "theta", "library_size": "mol_hs"}
    obs = {key: _at(whole, f"colData/listData/{name}").value for key, name in columns.items()}
    cells = AnnData(counts, pd.DataFrame(obs).rename(str), pd.DataFrame(index=symbols))
    values = normalised(cells, 50_000)
    cells.X = (values - values.mean(0)) / values.std(0)
    return cells


def from_authors_file(path: Path) -> AnnData:
    """The fibroblasts as the authors use them: their genes, unscaled, and every cell."""
    whole, _ = reader.open_whole(path, None, None)
    if not {"cell_cycle_theta", "leiden"} <= set(whole.obs):
        raise ValueError(f"{path} has no cell_cycle_theta and leiden; download it again.")
    cells = whole[:, whole.var_names.isin(genes.authors_list())]
    obs = {
        "phase": 2 * np.pi * cells.obs["cell_cycle_theta"],
        "resting": cells.obs["leiden"].astype(int) == 1,
    }
    return AnnData(
        dense(cells), pd.DataFrame(obs), cells.var[[]], obsm={"X_umap": cells.obsm["X_umap"]}
    )
