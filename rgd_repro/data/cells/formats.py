"""Expression in the binary formats: AnnData's, and the two of 10x Genomics."""

from pathlib import Path

import h5py
import pandas as pd
from anndata import AnnData, read_h5ad
from scipy import io, sparse

MOST_BYTES = 2**34  # of a file, and of its arrays in memory


def _check_size(path: Path, size: int) -> None:
    if size > MOST_BYTES:
        raise ValueError(f"{path} holds over {MOST_BYTES >> 30} GiB; keep fewer cells or layers.")


def _tenx(counts: sparse.spmatrix, barcodes: list[str], features: pd.DataFrame) -> AnnData:
    """From Cell Ranger's genes by cells, and its features' ids, symbols and any types."""
    var = features.set_axis(["gene_ids", "symbol", "feature_types"][: features.shape[1]], axis=1)
    var.index = var.pop("symbol" if "symbol" in var else "gene_ids").to_numpy()
    cells = AnnData(sparse.csr_matrix(counts.T), pd.DataFrame(index=barcodes), var)
    cells.var_names_make_unique()  # a few symbols have two ids
    kinds = cells.var.get("feature_types")
    return cells if kinds is None else cells[:, kinds == "Gene Expression"].copy()


def read_hdf5(path: Path) -> AnnData:
    try:
        with h5py.File(path) as file:
            sizes: list[int] = []
            file.visititems(lambda _, each: sizes.append(getattr(each, "nbytes", 0)))
            _check_size(path, sum(sizes))
            if "obs" in file and "var" in file:
                return read_h5ad(path)
            (group,) = file.values()
            parts = tuple(group[key][:] for key in ("data", "indices", "indptr"))
            keys = ("features/id", "features/name", "features/feature_type")
            keys = keys if "features" in group else ("genes", "gene_names")  # type: ignore[assignment]
            features = pd.DataFrame({key: group[key].asstr()[:] for key in keys})
            counts = sparse.csc_matrix(parts, tuple(group["shape"][:]))
            return _tenx(counts, list(group["barcodes"].asstr()[:]), features)
    except (OSError, KeyError, TypeError, ValueError) as error:
        if "GiB" in str(error):
            raise
        raise ValueError(
            f"{path} is not a whole .h5ad file, or Cell Ranger's .h5 of one genome; copy it again, "
            "or save it with scanpy's write_h5ad."
        ) from None


def read_matrix_market(path: Path) -> AnnData:
    """A folder with matrix.mtx, barcodes.tsv and features.tsv or genes.tsv; or that matrix."""
    folder, prefix = (
        (path, "") if path.is_dir() else (path.parent, path.name.split("matrix.mtx")[0])
    )

    def find(*names: str) -> Path:
        files = [folder / f"{prefix}{name}{end}" for name in names for end in ("", ".gz")]
        if found := [file for file in files if file.is_file()]:
            return found[0]
        raise ValueError(f"there is no {files[0]}; give the folder that Cell Ranger wrote it in.")

    matrix = find("matrix.mtx") if path.is_dir() else path
    lists = find("barcodes.tsv"), find("features.tsv", "genes.tsv")
    try:
        *shape, entries = io.mminfo(matrix)[:3]
        barcodes, features = (
            pd.read_csv(file, sep="\t", header=None, dtype=str, na_filter=False) for file in lists
        )
        counts = io.mmread(matrix) if 16 * entries <= MOST_BYTES else None
    except OSError, EOFError, ValueError:
        raise ValueError(f"{matrix} or a list beside it is damaged; copy them again.") from None
    _check_size(matrix, 16 * entries)
    if shape != [len(features), len(barcodes)]:
        raise ValueError(
            f"{matrix} is {shape[0]} by {shape[1]}, beside {len(features)} features and "
            f"{len(barcodes)} barcodes; use the three files of one run."
        )
    return _tenx(sparse.coo_matrix(counts), list(barcodes[0]), features.iloc[:, :3])
