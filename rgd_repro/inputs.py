"""From the arrays, sparse matrices, DataFrames and AnnData that users pass, to checked matrices."""

from typing import Any

import numpy as np
import torch
from scipy import sparse
from sklearn.utils import check_array
from torch import Tensor

from rgd_repro.backend import GEOMETRY
from rgd_repro.manifolds import Space


def column_names(table: Any) -> list[str] | None:
    """The names of a DataFrame's or an AnnData's columns, if they are text."""
    names = list(getattr(table, "columns", getattr(table, "var_names", [])))
    return names if names and all(isinstance(name, str) for name in names) else None


def as_matrix(table: Any, least_rows: int = 1) -> Any:
    """Finite floats, rows by features: an array, or a CSR array if the input is sparse."""
    names, values = column_names(table), table
    if hasattr(table, "var_names"):
        values = (table.to_memory() if table.isbacked else table).X
    elif isinstance(table, Tensor):
        values = table.numpy(force=True)
    elif names:
        for name, kind in zip(names, table.dtypes, strict=True):
            if getattr(kind, "kind", "f") not in "biuf" and not _numeric(table[name]):
                raise ValueError(
                    f"column {name!r} is not numeric; drop it, or make it the table's index."
                )
    matrix = check_array(
        values,
        accept_sparse="csr",
        dtype=(np.float64, np.float32),
        order="C",
        ensure_all_finite=False,
        ensure_min_samples=0,
    )
    if matrix.shape[0] < least_rows:
        state = f"has {matrix.shape[0]} sample(s)" if matrix.shape[0] else "is empty"
        raise ValueError(f"the data {state}; pass at least {least_rows} row(s).")
    if sparse.issparse(matrix):
        matrix = sparse.csr_array(matrix, copy=True)
        matrix.sum_duplicates()
    if not np.isfinite(stored(matrix)).all():
        cells = sparse.coo_array(matrix)
        bad = np.flatnonzero(~np.isfinite(cells.data))[0]
        column = repr(names[cells.col[bad]]) if names else cells.col[bad]
        raise ValueError(
            f"the data has NaN or infinity in row {cells.row[bad]} (from 0), column {column}; "
            "drop or fill in such values first."
        )
    return matrix


def as_rows(points: Any, columns: int) -> tuple[Any, tuple[int, ...]]:
    """Points of shape (..., columns) as rows, and their leading shape. Others pass unchanged."""
    shape = tuple(np.shape(points))
    if len(shape) == 2 or shape[-1:] != (columns,):
        return points, shape[:1]
    array = points if isinstance(points, Tensor) else np.asarray(points)
    return array.reshape(-1, columns), shape[:-1]


def as_count(n_samples: Any) -> int:
    if not isinstance(n_samples, int | np.integer) or n_samples < 1:
        raise ValueError(f"n_samples is {n_samples!r}; pass a whole number from 1 up.")
    return int(n_samples)


def _numeric(column: Any) -> bool:
    return all(isinstance(value, int | float | np.number) for value in np.ravel(column))


def stored(matrix: Any) -> np.ndarray:
    """The values that a dense or sparse matrix holds."""
    return matrix.data if sparse.issparse(matrix) else matrix


def as_latents(space: Space, z: Any) -> Tensor:
    """Points of the space as flat rows, or a refusal that says which is not on it."""
    points = torch.tensor(np.array(z.numpy(force=True) if isinstance(z, Tensor) else z))
    if points.shape[1:] != space.shape or not len(points):
        raise ValueError(
            f"the latents have shape {tuple(points.shape)}; pass rows of shape {space.shape}, "
            "as transform returns them."
        )
    flat = space.flat(points.to(space.points(space.origin()).dtype)).to(GEOMETRY)
    if not flat.isfinite().all():
        raise ValueError("the latents have NaN or infinity; pass those that transform returns.")
    nearest = space.flat(space.manifold.projx(space.points(flat)))
    gaps = (nearest - flat).norm(dim=-1)
    if off := (~(gaps <= 1e-3 * (1 + flat.norm(dim=-1)))).nonzero().tolist():
        raise ValueError(
            f"latent {off[0][0]} is {gaps[off[0][0]]:.3g} away from the manifold; pass points that "
            "transform returns, or project yours with model.manifold_.projx."
        )
    return nearest


def matching(table: Any, features: int, names: list[str] | None) -> Any:
    """``as_matrix``, for a table that must have the fitted data's columns."""
    data, given = as_matrix(table), column_names(table)
    if data.shape[1] != features:
        raise ValueError(
            f"X has {data.shape[1]} features, but RiemannianDecoder is expecting {features} "
            "features as input; pass the columns that it is fitted on."
        )
    for got, expected in zip(given or [], names or [], strict=False):
        if got != expected:
            raise ValueError(
                f"column {got!r} stands where the fitted data has {expected!r}; "
                "pass the same columns in the same order."
            )
    return data


def check_range(data: Any, loss: str) -> None:
    if loss == "bce" and ((stored(data) < 0) | (stored(data) > 1)).any():
        raise ValueError(
            "cross entropy needs values from 0 to 1; for other data fit with loss='mse'."
        )
