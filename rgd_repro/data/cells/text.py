"""A table of expression as R, pandas and spreadsheets save it, whichever way round it lies."""

import csv
import gzip
import re
import zlib
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from rgd_repro.data.cells.genes import HEADINGS, MARKERS, match

MOST_VALUES = 2**29
_SEPARATORS = {"\t": 10, ";": 5, ",": 4, " ": 1}  # weights, as cells may hold the later ones
_BLANKS = ("NA", "NaN", "nan", "#N/A", "#DIV/0!")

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


def _layout(path: Path) -> tuple[str, str, int, list[str]]:
    """From the first lines: the separator, the decimal mark, the header's line, and its names."""
    opener: Any = gzip.open if path.suffix == ".gz" else open
    with opener(path, "rt", encoding="utf-8-sig") as file:
        top = [*islice(iter(lambda: file.readline(2**26), ""), 40)]
    if any("\0" in line for line in top):
        raise UnicodeError
    lines = {n: line for n, line in enumerate(top) if line.strip(",;\t\n ") and line[0] != "#"}
    last = "".join([*lines.values()][-1:])
    separator = max(_SEPARATORS, key=lambda each: last.count(each) * _SEPARATORS[each])
    split = partial(csv.reader, delimiter=separator, skipinitialspace=True)
    rows = {n: next(split([line.strip("\n")])) for n, line in lines.items()}
    rows = {n: row for n, row in rows.items() if sum(map(bool, row)) > 1}  # any other is a title
    if len(rows) < 2:
        raise ValueError(
            f"{path} has no table; it needs a header, and a row for each cell or gene."
        )
    names, *body = rows.values()
    if len(body[0]) == len(names) + 1 and body[0][-1]:  # R leaves out the corner
        names = ["", *names]
    if sum(bool(re.fullmatch(r"-?\d+[.,]\d+|0", name)) for name in names) > 1:
        raise ValueError(f"{path} starts with numbers; add a first line that names the columns.")
    commas = [cell for row in body for cell in row if re.fullmatch(r"-?\d+,\d+([eE].\d+)?", cell)]
    if commas and all(re.fullmatch(r"[1-9]\d{0,2},\d{3}", cell) for cell in commas):
        raise ValueError(
            f"{path} has {commas[0]}, whose comma may mark thousands or decimals; write numbers "
            "like 1234.5."
        )
    return separator, "," if commas else ".", min(rows), [name.strip() for name in names]


def _frame(path: Path) -> pd.DataFrame:
    """The cells under the header. A column that has any text is all text."""
    separator, decimal, header, names = _layout(path)
    chunks, size = [], 0
    with pd.read_csv(
        path,
        sep=separator,
        decimal=decimal,
        header=None,
        skiprows=header + 1,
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
    if decimal == ",":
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


def _table(path: Path, frame: pd.DataFrame) -> tuple[AnnData, str | None]:
    """The numbers as they lie, with all else in ``obs``; and the heading of any rows' names."""
    headings = list(frame.columns)
    frame = frame.set_axis(range(len(headings)), axis=1)
    texts = frame.select_dtypes(exclude="number")
    numbers = texts.apply(pd.to_numeric, errors="coerce")
    words = [n for n in texts if numbers[n].isna().all() and not texts[n].isin(_BLANKS).all()]
    named, plain, others = (
        [n for n, name in enumerate(headings) if any(p.fullmatch(name) for p in patterns)]
        for patterns in ((_CELL_HEADINGS, HEADINGS), (_ROW_HEADINGS,), (_NOT_GENES,))
    )
    aside = {*words, *named, *plain, *others}
    if len(aside) == len(headings):
        raise ValueError(f"{path} has no column of numbers; write them like 1234.5.")
    values = frame.drop(columns=texts.columns).join(numbers)[[n for n in frame if n not in aside]]
    about = frame[sorted(aside)].rename(str)
    choices = [*[0] * (0 in words), *named, *(n for n in words if n < 2), *plain]
    label = next((n for n in choices if frame[n].is_unique), choices[0] if choices else None)
    if label is not None:
        about.index = about.pop(label).fillna("").astype(str).str.strip().to_numpy()
    about = about.fillna(dict.fromkeys(texts, "")).rename(columns=lambda n: headings[n] or "row")
    var = pd.DataFrame(index=[headings[n] for n in values])
    table = AnnData(np.array(values, float), about.loc[:, ~about.columns.duplicated()], var)
    return table, None if label is None else headings[label]


def _genes_in_rows(path: Path, table: AnnData, corner: str | None, genes: list[str] | None) -> bool:
    def votes(names: pd.DataFrame) -> tuple[int, int]:
        some = names.index[:5000]
        known = match(names, MARKERS)[0].count() + some.str.match(_GENES).sum()
        return match(names, genes or ())[0].count(), known - some.str.match(_CELLS).sum()

    named = bool(HEADINGS.fullmatch(corner or "")) - bool(_CELL_HEADINGS.fullmatch(corner or ""))
    rows, columns = (*votes(table.obs), named), (*votes(table.var), 0)
    if rows == columns and corner is not None:
        raise ValueError(
            f"{path} does not show whether its genes are such as {table.obs_names[0]!r} or such as "
            f"{table.var_names[0]!r}; set genes_in to 'rows' or 'columns'."
        )
    return bool(rows > columns)


def read(path: Path, genes: list[str] | None, genes_in: str | None) -> tuple[AnnData, bool]:
    """Cells by genes, with NaN for what is not a number; and whether the file has genes in rows."""
    try:
        frame = _frame(path)
    except UnicodeError:
        raise ValueError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8' or as .h5ad.") from None
    except EOFError, zlib.error, gzip.BadGzipFile:
        raise ValueError(f"{path} is cut short or damaged; copy it again.") from None
    except (pd.errors.ParserError, csv.Error) as error:
        raise ValueError(
            f"{path} is not one table ({str(error).rpartition('error: ')[2].strip()}); give every "
            "line as many cells as the header."
        ) from None
    table, corner = _table(path, frame)
    turned = genes_in == "rows" if genes_in else _genes_in_rows(path, table, corner, genes)
    extra = table.obs_names.str.fullmatch(_NOT_GENES) | table.obs_names.str.startswith("__")
    for row in np.flatnonzero(extra):  # totals, and what HTSeq counts besides the genes
        table.var[table.obs_names[row]] = table.X[row]
    table = table[~extra].copy()
    return table.T if turned else table, turned
