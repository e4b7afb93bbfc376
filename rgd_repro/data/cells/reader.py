"""``read_expression``: a file of single cells as an AnnData, with the genes that were asked for."""

import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from anndata import AnnData
from scipy import sparse

from rgd_repro.data.cells import formats, text
from rgd_repro.data.cells import genes as gene_names

_ELSEWHERE = {
    **dict.fromkeys(
        (".rds", ".rda", ".rdata", ".h5seurat"), "in R, save it as .h5ad or with write.csv"
    ),
    **dict.fromkeys((".xlsx", ".xls", ".ods"), "save the sheet as 'CSV UTF-8'"),
    ".loom": "open it with scanpy, and save it with write_h5ad",
}


def _some(names: Iterable[Any], most: int = 10) -> str:
    names = list(map(str, names))
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")


def _values(matrix: Any) -> np.ndarray:
    return matrix.data if sparse.issparse(matrix) else matrix


def _is_unlogged(matrix: Any) -> bool:
    """Whether values are raw counts, or scaled ones that are too large to be logarithms."""
    values = _values(matrix).ravel()
    if not values.size or values.min() < 0:
        return False
    return bool(values.max() > 50 or not (values[:: 1 + values.size // 10**6] % 1).any())


def open_whole(
    path: Path, genes: list[str] | None, genes_in: str | None, known: str | None = None
) -> tuple[AnnData, list[str]]:
    """All that a file holds, as cells by genes; and anything that the reader should be told.

    ``known`` names a column of a table that is not a gene.
    """
    if genes_in not in (None, "rows", "columns"):
        raise ValueError(f"genes_in is {genes_in!r}; use 'rows' or 'columns'.")
    if not path.exists():
        raise ValueError(f"there is no file {path}; check the path.")
    if path.stat().st_size > formats.MOST_BYTES:
        raise ValueError(f"{path} is over {formats.MOST_BYTES >> 30} GiB; keep fewer cells.")
    kind = Path(path.name.lower().removesuffix(".gz")).suffix
    if kind in _ELSEWHERE:
        raise ValueError(f"{path} is a {kind} file, which is not read; {_ELSEWHERE[kind]}.")
    with warnings.catch_warnings(action="ignore"):  # of repeated names, which are checked later
        if path.is_dir() or kind == ".mtx":
            return formats.read_matrix_market(path), []
        if kind in (".h5ad", ".h5"):
            return formats.read_hdf5(path), []
        cells, turned = text.read(path, genes, genes_in)
        if known in cells.var_names:
            cells.obs[known] = cells.obs_vector(known)
            cells = cells[:, cells.var_names != known].copy()
    notes = [f"has genes in rows, so it is turned into {cells.n_obs:,} cells by genes."] * turned
    return cells, notes


def _matrix(whole: AnnData, path: Path, layer: str | None) -> AnnData:
    layers = {**({"raw": None} if whole.raw is not None else {}), **whole.layers}
    if layer not in layers and (layer is not None or whole.X is None):
        known = f"set layer to one of {_some(layers)}" if layers else "it has no layers"
        raise ValueError(f"{path} has no {'X' if layer is None else f'layer {layer!r}'}; {known}.")
    source = whole.raw if layer == "raw" and layer not in whole.layers else whole
    matrix = whole.layers.get(layer, source.X)
    matrix = sparse.csr_matrix(matrix) if sparse.issparse(matrix) else np.asarray(matrix)
    return AnnData(matrix, whole.obs.copy(), source.var.copy(), obsm=dict(whole.obsm))


def _listed(cells: AnnData, path: Path, genes: list[str], source: str) -> tuple[AnnData, list[str]]:
    """The columns that answer to a list, under the list's names."""
    found, compared = gene_names.match(cells.var, genes)
    present, notes = found.notna().to_numpy(), []
    if not present.any():
        raise ValueError(
            f"0 of {len(genes)} genes in {source} match {path}: it lists {_some(genes, 5)}, and "
            f"the data has {_some(compared, 5)}; use the same kind of names in both."
        )
    if absent := sorted(set(genes) - set(found), key=genes.index):
        notes.append(f"lacks {len(absent)} of the {len(genes)} genes in {source}: {_some(absent)}.")
    if respelt := [
        (a, b) for a, b in zip(compared[present], found[present], strict=True) if a != b
    ]:
        notes.append("has {} for {}; case, hyphens and versions are ignored.".format(*respelt[0]))
    cells = cells[:, present].copy()
    if list(cells.var_names) != list(found[present]):
        cells.var["name_in_file"] = cells.var_names
        cells.var.index = list(found[present])
    return cells, notes


def select(
    whole: AnnData, path: Path, genes: list[str] | None, layer: str | None, source: str
) -> tuple[AnnData, list[str]]:
    """One checked matrix of a file. If ``uns["unlogged"]``, ``obs`` has each ``library_size``."""
    with warnings.catch_warnings(action="ignore"):
        cells, notes = _matrix(whole, path, layer), list[str]()
        if not cells.n_obs or not cells.n_vars:
            raise ValueError(f"{path} has {cells.n_obs} cells and {cells.n_vars} genes; check it.")
        cells.uns["unlogged"] = _is_unlogged(cells.X)
        if cells.uns["unlogged"]:
            cells.obs["library_size"] = np.asarray(cells.X.sum(1, dtype=float)).ravel()
        if genes is not None:
            cells, notes = _listed(cells, path, genes, source)
        if repeated := list(cells.var_names[cells.var_names.duplicated()].unique()):
            raise ValueError(
                f"{path} has a duplicate of {_some(repeated)}; keep one, or rename one."
            )
        if not np.isfinite(_values(cells.X)).all():
            stored = sparse.coo_matrix(cells.X)
            bad = np.flatnonzero(~np.isfinite(stored.data))[0]
            raise ValueError(
                f"{path} has no finite number for cell {cells.obs_names[stored.row[bad]]} and gene "
                f"{cells.var_names[stored.col[bad]]}; fill it in, or remove that cell or gene."
            )
        spread = cells.X.max(0) - cells.X.min(0)
        constant = (spread.toarray().ravel() if sparse.issparse(spread) else spread) == 0
        if constant.all():
            raise ValueError(f"{path} has no gene that differs between its {cells.n_obs} cell(s).")
        if constant.any():
            notes.append(
                f"has constant genes, which are dropped: {_some(cells.var_names[constant])}."
            )
            cells = cells[:, ~constant].copy()
    return cells, notes


def read_expression(
    path: str | Path,
    genes: str | Path | Iterable[str] | None = None,
    layer: str | None = None,
    *,
    genes_in: str | None = None,
) -> AnnData:
    """Cells by genes, from .h5ad, Cell Ranger's .h5 or folder, or a table of text.

    The values are the file's, unchanged. ``genes`` is a list of names, or a file of them; it keeps
    those genes, in the data's order and under the list's names. ``layer`` chooses a layer of an
    .h5ad file, or "raw". ``genes_in`` is "rows" or "columns", for a table whose names do not tell.
    A gene that is the same in every cell is dropped. Warnings say what was done.
    """
    path, source, wanted = Path(path).expanduser(), "the list", None
    if isinstance(genes, str | Path):
        source, genes = str(genes), gene_names.read_list(Path(genes).expanduser())
    if genes is not None:
        wanted = list(dict.fromkeys(map(str, genes)))
    whole, notes = open_whole(path, wanted, genes_in)
    cells, more = select(whole, path, wanted, layer, source)
    if cells.uns.pop("unlogged"):
        more.append("looks like raw counts, and is read unchanged; normalise it before a fit.")
    for note in notes + more:
        warnings.warn(f"{path} {note}", stacklevel=2)
    return cells
