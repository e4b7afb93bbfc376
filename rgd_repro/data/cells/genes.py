"""Gene names: markers of the cycle, a reader's list, and finding either among a file's genes."""

import re
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from rgd_repro.data.downloads import fetch

# The markers of Tirosh et al. (2016), as Seurat has them. Three are here under two symbols each.
S_GENES = tuple(
    """MCM5 PCNA TYMS FEN1 MCM2 MCM4 RRM1 UNG GINS2 MCM6 CDCA7 DTL PRIM1 UHRF1 CENPU HELLS RFC2
    RPA2 NASP RAD51AP1 GMNN WDR76 SLBP CCNE2 UBR7 POLD3 MSH2 ATAD2 RAD51 RRM2 CDC45 CDC6 EXO1 TIPIN
    DSCC1 BLM CASP8AP2 USP1 CLSPN POLA1 CHAF1B BRIP1 E2F8 MLF1IP""".split()  # noqa: SIM905
)
G2M_GENES = tuple(
    """HMGB2 CDK1 NUSAP1 UBE2C BIRC5 TPX2 TOP2A NDC80 CKS2 NUF2 CKS1B MKI67 TMPO CENPF TACC3 PIMREG
    SMC4 CCNB2 CKAP2L CKAP2 AURKB BUB1 KIF11 ANP32E TUBB4B GTSE1 KIF20B HJURP CDCA3 JPT1 CDC20 TTK
    CDC25C KIF2C RANGAP1 NCAPD2 DLGAP5 CDCA2 CDCA8 ECT2 KIF23 HMMR AURKA PSRC1 ANLN LBR CKAP5 CENPE
    CTCF NEK2 G2E3 GAS2L3 CBX5 CENPA FAM64A HN1""".split()  # noqa: SIM905
)
MARKERS = (*S_GENES, *G2M_GENES)

MOST_LIST_BYTES = 2**24
HEADINGS = re.compile(
    r"(?i)(gene|feature|hgnc|mgi|ensembl)s?[ _.]?(gene_)?(names?|ids?|symbols?)?|symbols?|hgnc"
)
"""What people call a column of genes."""


def authors_list() -> list[str]:
    """The Gene Ontology's cell-cycle genes that Ensembl assigned: the paper's selection."""
    path = fetch("cell_cycle/QuickGO-annotations-human.tsv")
    rows = pd.read_csv(path, sep="\t", encoding="utf-8-sig")
    return list(rows.loc[rows["ASSIGNED BY"] == "Ensembl", "SYMBOL"].unique())


def read_list(path: Path) -> list[str]:
    """Names on lines or between commas; or, from a table, the column that is headed as genes."""
    if not path.is_file() or path.stat().st_size > MOST_LIST_BYTES:
        raise ValueError(f"there is no gene list {path} of up to 16 MiB; check the path.")
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise ValueError(f"{path} is not UTF-8 text; save it as that, with a gene on each line.")
    lines = [line for line in text.splitlines() if line.strip() and not line.startswith("#")]
    rows = [[cell.strip().strip("\"'") for cell in re.split('[\t,;]|" "', line)] for line in lines]
    top = rows[0] if rows else []
    headed = [i for i, cell in enumerate(top) if HEADINGS.fullmatch(cell) or cell == "x"]  # R's
    if headed:
        column = max(headed, key=lambda i: bool(re.search("(?i)symbol|name", top[i])))
        rows = [row[column + max(0, len(row) - len(top)) :][:1] for row in rows[1:]]
    return [name.strip("\"'") for row in rows for cell in row for name in cell.split()]


def spellings(var: pd.DataFrame) -> list[pd.Index]:
    """The genes' own names, and each column that names them otherwise."""
    columns = [key for key in var if HEADINGS.fullmatch(str(key))]
    return [pd.Index(names).astype(str) for names in (var.index, *(var[key] for key in columns))]


def _plain(name: str) -> str:
    """Without case, an Ensembl id's version, or the dot that R puts for a hyphen."""
    return re.sub(r"^(ENS[A-Z]*\d+)\.\d+$", r"\1", name.strip().upper()).replace(".", "-")


def match(var: pd.DataFrame, wanted: Iterable[str]) -> tuple[pd.Series, pd.Index]:
    """The wanted name that each gene answers to, or NaN; and the names that were compared."""
    exact = {name: name for name in wanted}
    loose = {_plain(name): name for name in exact}

    def answers(names: pd.Index) -> pd.Series:
        found = pd.Series(names.map(exact), dtype=object)
        others = pd.Series([loose.get(_plain(name)) for name in names], dtype=object)
        return found.where(found.notna(), others.where(~others.isin(found)))

    tried = [(answers(names), names) for names in spellings(var)]
    return max(tried, key=lambda pair: pair[0].nunique())
