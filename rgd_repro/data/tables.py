"""A reader's table of numbers: UTF-8 text with a header, and commas, semicolons or tabs."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

MOST_BYTES = 2**28
ROW_NAMES = {"", "id", "index", "name", "sample"}


def _cells(path: Path) -> pd.DataFrame:
    """Every cell as text, indexed by line number, without blank rows and columns."""
    if path.stat().st_size > MOST_BYTES:
        raise ValueError(
            f"{path} is over {MOST_BYTES >> 20} MiB; load it in Python and call RiemannianDecoder."
        )
    try:
        with path.open(encoding="utf-8-sig") as file:
            blank, header = next((n, line) for n, line in enumerate(file) if line.strip())
        cells = pd.read_csv(
            path,
            sep=max(",;\t", key=header.count),
            header=None,
            skiprows=blank,
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            encoding="utf-8-sig",
        )
    except StopIteration:
        raise ValueError(f"{path} is empty; it needs a header and a row for each sample.") from None
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8'.") from None
    except pd.errors.ParserError as error:
        raise ValueError(
            f"{path} is not one table ({str(error).rpartition('error: ')[2].strip()}); start with "
            "the header, and give every line as many cells."
        ) from None
    cells.index += blank + 1
    filled = cells != ""
    return cells.loc[filled.any(axis=1), filled.any(axis=0)]


def read_table(path: Path, label: str) -> tuple[pd.DataFrame, list[str] | None]:
    """The numeric columns, and the text of the column named ``label`` if there is one.

    The rows are named by a column whose header is in ``ROW_NAMES``, or a first with no number.
    """
    cells = _cells(path)
    if len(cells) < 2:
        raise ValueError(f"{path} has no rows; it needs a header and a row for each sample.")
    names, body = [name.strip() for name in cells.iloc[0]], cells.iloc[1:]
    numbers = pd.to_numeric(pd.Series(names), errors="coerce").dropna()
    if (numbers % 1 != 0).any() or (len(numbers) > 1 and not (numbers.diff().dropna() > 0).all()):
        raise ValueError(f"{path} starts with numbers; add a first line that names the columns.")
    if "" in names[1:]:
        raise ValueError(
            f"{path} has a column with no name on line {cells.index[0]}; remove any title above "
            "the header, and name each column."
        )
    keys = [label if name.lower() == label else name for name in names]
    if repeated := [name for name, count in Counter(keys).items() if count > 1]:
        raise ValueError(
            f"{path} has two columns named {repeated[0]!r} on line {cells.index[0]}; start with a "
            "header that gives each column its own name."
        )
    body = body.set_axis(keys, axis=1)
    labels = list(body.pop(label)) if label in keys else None
    if labels and "" in labels:
        raise ValueError(
            f"{path}, line {body.index[labels.index('')]}: column {label!r} is empty; fill it in, "
            "or remove that column."
        )
    table = body.apply(pd.to_numeric, errors="coerce").astype(float)
    rows = [str(row) for row in range(len(body))]
    if len(table.columns):
        first = next((name for name in table if name.lower() in ROW_NAMES), table.columns[0])
        decimal_commas = body[first].str.fullmatch(r"[-+]?[\d.]+,\d+").any()
        if first.lower() in ROW_NAMES or (table[first].isna().all() and not decimal_commas):
            rows, table = list(body[first]), table.drop(columns=first)
    if table.empty:
        raise ValueError(f"{path} has no column of numbers; separate columns with commas or tabs.")
    for row, column in np.argwhere(~np.isfinite(table.to_numpy()))[:1]:
        name = table.columns[column]
        raise ValueError(
            f"{path}, line {body.index[row]}, column {name!r}: {body[name].iloc[row]!r} is not a "
            "finite number; write it like 1234.5, or remove that row or column."
        )
    if (
        len(table) > 3
        and table.iloc[-1].any()
        and np.allclose(table[:-1].sum(), table.iloc[-1], 1e-3)
    ):
        raise ValueError(f"{path}, line {body.index[-1]} is the total of the others; remove it.")
    return table.set_axis(rows), labels
