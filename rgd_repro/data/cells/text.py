"""A table of expression as R, pandas and spreadsheets save it, whichever way round it lies."""

import csv
import gzip
import re
import zlib
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from rgd_repro.data.cells.genes import HEADINGS, MARKERS, match

MOST_VALUES = 2**29

_CELL_HEADINGS = re.compile(r"(?i)(cell|sample|barcode)s?[ _.]?(names?|ids?|barcodes?)?")
_ROW_HEADINGS = re.compile(r"(?i)|id|index|names?|X|Unnamed: 0|row[._]?names")
_GENES = re.compile(
    r"(?i)ENS[A-Z]*G\d{6}|(gene|g)[ _.-]?\d+$|MT[-.](ND|CO)\d|RP[LS]\d|(ACTB|GAPDH)$"
)
_CELLS = re.compile(r"(?i)(.*[^a-z])?[ACGT]{8,}|(cell|sample|c)[ _.-]?\d+$")
_NOT_GENES = re.compile(
    r"(?i)n(count|feature)_\w+|percent[._]\w+|pct_\w+|(s|g2m)[._]score|seurat_clusters|\w+_snn_res\S+"
    r"|total(_counts)?|sum|n_(genes|counts)\w*|(rgd_)?phase|(cell_cycle_)?theta|leiden|louvain|cluster"
    r"|batch|label|(umap|tsne|pc)_\d+|length|start|end|entrez\w*"
)
"""Numbers that Seurat, scanpy, featureCounts and people keep beside the genes."""


def _frame(path: Path) -> pd.DataFrame:
    """The cells under the header. A column that has any text is all text."""
    opener: Any = gzip.open if path.suffix == ".gz" else open
    with opener(path, "rt", encoding="utf-8-sig") as file:
        top = [*islice(iter(lambda: file.readline(2**26), ""), 40)]
    if any("\0" in line for line in top):
        raise UnicodeError
    filled = [n for n, line in enumerate(top) if line.strip(",;\t\n ") and line[0] != "#"]
    separator = max(
        "\t,; ", key=lambda s: bool(filled) * top[(filled or [0])[-1]].count(s) if top else 0
    )
    for each in "\t;":  # numbers may have decimal commas
        separator = each if filled and each in top[filled[-1]] else separator
    rows = {
        n: next(csv.reader([top[n].strip("\n")], delimiter=separator, skipinitialspace=True))
        for n in filled
    }
    filled = [n for n in filled if sum(map(bool, rows[n])) > 1]  # any other is a title
    if len(filled) < 2:
        raise ValueError(
            f"{path} has no table; it needs a header, and a row for each cell or gene."
        )
    names, first = [name.strip() for name in rows[filled[0]]], rows[filled[1]]
    if len(first) == len(names) + 1 and first[-1]:  # R leaves out the corner
        names = ["", *names]
    if sum(bool(re.fullmatch(r"-?\d+[.,]\d+|0", name)) for name in names) > 1:
        raise ValueError(f"{path} starts with numbers; add a first line that names the columns.")
    commas = any(
        re.fullmatch(r"-?\d+,\d+(?i:e.\d+)?", cell) for n in filled[1:] for cell in rows[n]
    )
    chunks, size = [], 0
    with pd.read_csv(
        path,
        sep=separator,
        decimal="," if commas else ".",
        header=None,
        skiprows=filled[0] + 1,
        dtype={0: str},
        keep_default_na=False,
        na_values=[""],
        skipinitialspace=True,
        encoding="utf-8-sig",
        low_memory=False,
        chunksize=max(100, 2**24 // len(names)),
    ) as reader:
        for chunk in reader:
            chunks.append(chunk.dropna(how="all"))
            if (size := size + chunk.size) > MOST_VALUES:
                raise ValueError(
                    f"{path} has over {MOST_VALUES:,} values; save it as sparse .h5ad."
                )
    frame = pd.concat(chunks, ignore_index=True)
    if commas:
        frame = frame.replace(r"^(-?\d+),(\d+)", r"\1.\2", regex=True)
    names += [""] * (frame.shape[1] - len(names))
    frame = frame.reindex(columns=range(len(names))).set_axis(names, axis=1)
    frame = frame.loc[:, (frame.columns != "") | frame.notna().any().to_numpy()]
    if "" in frame.columns[1:]:
        raise ValueError(
            f"{path} has more cells in a row than names in its header; name every column, and put "
            "quotes around any cell that holds the separator."
        )
    return frame[frame.iloc[:, 0] != frame.columns[0]] if frame.columns[0] else frame


def _genes_in_rows(path: Path, table: AnnData, corner: str, genes: list[str] | None) -> bool:
    def votes(names: pd.DataFrame) -> tuple[int, int]:
        some = names.index[:5000]
        known = match(names, MARKERS)[0].count() + some.str.match(_GENES).sum()
        return match(names, genes or ())[0].count(), known - some.str.match(_CELLS).sum()

    named = bool(HEADINGS.fullmatch(corner)) - bool(_CELL_HEADINGS.fullmatch(corner))
    rows, columns = (*votes(table.obs), named), (*votes(table.var), 0)
    if rows == columns:
        raise ValueError(
            f"{path} does not show whether its genes are such as {table.obs_names[0]!r} or such as "
            f"{table.var_names[0]!r}; set genes_in to 'rows' or 'columns'."
        )
    return rows > columns


def read(path: Path, genes: list[str] | None, genes_in: str | None) -> tuple[AnnData, bool]:
    """Cells by genes, with NaN for what is not a number; and whether the file has genes in rows."""
    try:
        frame = _frame(path)
    except UnicodeError:
        raise ValueError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8' or as .h5ad.") from None
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise ValueError(f"{path} is cut short or damaged; copy it again.") from None
    except (pd.errors.ParserError, csv.Error) as error:
        raise ValueError(
            f"{path} is not one table ({str(error).rpartition('error: ')[2].strip()}); give every "
            "line as many cells as the header."
        ) from None
    headings, corner = list(frame.columns), frame.columns[0]
    frame = frame.set_axis(range(len(headings)), axis=1)
    texts = frame.select_dtypes(exclude="number")
    numbers = texts.apply(pd.to_numeric, errors="coerce")
    aside = {n for n in texts if numbers[n].isna().all()}
    aside |= {n for n, name in enumerate(headings) if _NOT_GENES.fullmatch(name)}
    aside |= (
        {0}
        if any(p.fullmatch(corner) for p in (_ROW_HEADINGS, _CELL_HEADINGS, HEADINGS))
        else set()
    )
    kept = [n for n in frame if n not in aside]
    if not kept:
        raise ValueError(f"{path} has no column of numbers; write them like 1234.5.")
    about = frame[sorted(aside)].rename(columns=lambda n: headings[n] or "row")
    about = about.loc[:, ~about.columns.duplicated()]
    labels = [key for key in about if about[key].dtype.kind == "O"][:2] if 0 in aside else []
    if len(labels) == 2 and about[labels[0]].str.fullmatch(r"\d+").all() and not corner:
        corner = labels[1] if about[labels[1]].is_unique else corner  # R and pandas number the rows
    about.index = (
        about.pop(corner or "row").fillna("").to_numpy(str)
        if 0 in aside
        else about.index.astype(str)
    )
    values = np.array(frame.drop(columns=texts.columns).join(numbers)[kept], float)
    table = AnnData(values, about, pd.DataFrame(index=[headings[n] for n in kept]))
    if genes_in is None and 0 in aside:
        genes_in = "rows" if _genes_in_rows(path, table, corner, genes) else "columns"
    extra = table.obs_names.str.fullmatch(_NOT_GENES) | table.obs_names.str.startswith("__")
    for row in np.flatnonzero(extra):  # totals, and what HTSeq counts besides the genes
        table.var[table.obs_names[row]] = values[row]
    table = table[~extra]
    return (table.T, True) if genes_in == "rows" else (table.copy(), False)
