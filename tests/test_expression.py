import gzip
import re
import warnings

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from helpers import ROOT
from scipy import io, sparse

from rgd_repro import read_expression
from rgd_repro.data.cells import formats, genes, text

FILES = ROOT / "tests/inputs/expression"
CLEAN = pd.read_csv(FILES / "clean.csv", index_col=0).rename_axis(None)
COUNTS = pd.read_csv(FILES / "raw_counts.csv", index_col=0).rename_axis(None)
ALL = FILES / "genes_all.txt"


def read(path, *arguments, **options):
    """The table, and every warning as one text."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        cells = read_expression(path, *arguments, **options)
    return cells.to_df(), " ".join(str(each.message) for each in caught)


def check(table, expected=CLEAN):
    pd.testing.assert_frame_equal(table, expected, check_dtype=False, check_names=False, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "options", "said"),
    [
        ("clean.csv", {}, "^$"),
        ("genes_by_cells.tsv", {"genes": ALL}, "genes in rows"),
        ("genes_by_cells.tsv", {"genes_in": "rows"}, "genes in rows"),
        ("genes_by_cells.tsv", {}, "genes in rows"),
        ("dense.h5ad", {}, "^$"),
        ("sparse_counts_layer.h5ad", {}, "^$"),
        ("ensembl_ids.h5ad", {"genes": ALL}, "^$"),
        ("mouse_case.csv", {"genes": ALL}, "case.*ignored"),
        ("constant_gene.csv", {}, "dropped: PLK1"),
    ],
)
def test_files_that_hold_the_clean_data(name, options, said):
    table, notes = read(FILES / name, **options)
    check(table)
    assert re.search(said, notes)


def test_counts_are_read_unchanged_with_a_warning():
    for table, notes in (
        read(FILES / "raw_counts.csv"),
        read(FILES / "sparse_counts_layer.h5ad", layer="counts"),
    ):
        check(table, COUNTS)
        assert "raw counts" in notes


@pytest.mark.filterwarnings("ignore:.*raw counts")
def test_a_list_keeps_its_genes_and_the_library_size_of_all():
    table, notes = read(FILES / "clean.csv", FILES / "genes_some.txt")
    assert table.shape == (30, 8) and "CDT1, CCNB1, BUB1" in notes
    check(table, CLEAN[table.columns])
    cells = read_expression(FILES / "raw_counts.csv", ["PCNA", "CDK1"])
    assert list(cells.obs["library_size"]) == list(COUNTS.sum(axis=1))


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("clean.csv", {"genes": FILES / "genes_none.txt"}, "0 of 5.*CCNE2"),
        ("duplicate_gene.csv", {}, "duplicate of PCNA"),
        ("nan_value.csv", {}, "cell17.*TOP2A"),
        ("sparse_counts_layer.h5ad", {"layer": "count"}, "'count'.*counts"),
        ("absent.csv", {}, "no file"),
    ],
)
def test_refusals_name_the_file_and_the_cause(name, options, cause):
    with pytest.raises(ValueError, match=cause) as refusal:
        read_expression(FILES / name, **options)
    assert name in str(refusal.value)


QUOTED = {"quoting": 2}
TABLES = {
    "write.csv": CLEAN.to_csv(**QUOTED),
    "write.csv of Seurat's matrix": CLEAN.T.to_csv(**QUOTED),
    "write.table": CLEAN.T.to_csv(sep=" ", index_label=False, **QUOTED),
    "write.table with tabs": CLEAN.to_csv(sep="\t", index_label=False),
    "write.csv2": CLEAN.to_csv(sep=";", decimal=","),
    "numbered rows": CLEAN.reset_index(names="barcode").to_csv(),
    "a spreadsheet": "\ufeffMy cells,,\r\n\r\n" + CLEAN.to_csv().replace("\n", ",,\r\n") + ",,\r\n",
    "old line ends": CLEAN.to_csv().replace("\n", "\r"),
    "FetchData": CLEAN.assign(nCount_RNA=range(30), Phase="G1", **{"S.Score": 0.5}).to_csv(),
    "ids and symbols": CLEAN.T.reset_index(names="symbol")
    .assign(kind="coding")
    .to_csv(index=False),
    "totals": pd.concat([CLEAN, CLEAN.sum().to_frame("Total").T]).to_csv(),
    "names last": CLEAN.assign(cell=CLEAN.index + " ").to_csv(index=False),
    "comments": "# made by a pipeline\n" + CLEAN.to_csv(),
}


@pytest.mark.parametrize("kind", TABLES)
def test_tables_as_people_save_them(kind, tmp_path):
    (path := tmp_path / "cells.csv").write_bytes(TABLES[kind].encode())
    (packed := tmp_path / "cells.csv.gz").write_bytes(gzip.compress(TABLES[kind].encode()))
    check(read(path)[0])
    check(read(packed)[0])


def test_names_stay_text(tmp_path):
    odd = CLEAN.set_axis([f"{n:03}" for n in range(30)]).rename(columns={"PCNA": "NA"})
    odd.to_csv(path := tmp_path / "cells.csv")
    check(read(path)[0], odd)


def test_a_table_whose_names_do_not_tell_is_refused_until_they_are_explained(tmp_path):
    table = CLEAN.set_axis([f"a{n}" for n in range(30)]).set_axis(list("qwertyuiopzk"), axis=1)
    table.to_csv(path := tmp_path / "cells.csv")
    with pytest.raises(ValueError, match="set genes_in"):
        read_expression(path)
    check(read(path, genes_in="columns")[0], table)
    check(read(path, list(table.index))[0], table.T)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no table"),
        (b"cell\tPCNA\tCDK1\nc1\t1,204\t3\nc2\t5\t8", "thousands or decimals"),
        (CLEAN.to_csv().encode("utf-16"), "UTF-8"),
        (CLEAN.to_csv(header=False).encode(), "starts with numbers"),
        (CLEAN.to_csv().encode()[:-20], "cell30"),
        (CLEAN.to_csv().replace("2.843", "#DIV/0!", 1).encode(), "cell01.*CCNE2"),
        (CLEAN.assign(PCNA="NA").to_csv().encode(), "cell01.*PCNA"),
        (CLEAN.to_csv().replace("cell09,", "cell09,1,").encode(), "not one table"),
    ],
)
def test_damaged_tables_are_refused(content, cause, tmp_path):
    (path := tmp_path / "cells.csv").write_bytes(content)
    with pytest.raises(ValueError, match=cause):
        read_expression(path)


def test_cell_rangers_folder_and_hdf5(tmp_path):
    """An antibody is no gene, and is left out."""
    matrix = sparse.csc_matrix(COUNTS.assign(CD3=range(30)).to_numpy().T)
    features = {
        "id": [f"ENSG{n:011}" for n in range(13)],
        "name": [*COUNTS, "CD3"],
        "feature_type": ["Gene Expression"] * 12 + ["Antibody Capture"],
    }
    with gzip.open(tmp_path / "matrix.mtx.gz", "wb") as file:
        io.mmwrite(file, matrix)
    pd.DataFrame(features).to_csv(tmp_path / "features.tsv.gz", sep="\t", header=False, index=False)
    COUNTS[[]].to_csv(tmp_path / "barcodes.tsv.gz", header=False)
    with h5py.File(tmp_path / "filtered.h5", "w") as file:
        for key in ("data", "indices", "indptr", "shape"):
            file[f"matrix/{key}"] = getattr(matrix, key)
        file["matrix/barcodes"] = COUNTS.index.to_numpy("S")
        for key, values in features.items():
            file[f"matrix/features/{key}"] = np.array(values, "S")
    for path in (tmp_path, tmp_path / "matrix.mtx.gz", tmp_path / "filtered.h5"):
        check(read(path)[0], COUNTS)
    assert list(read(tmp_path, ["ENSG00000000004.7"])[0].iloc[:, 0]) == list(COUNTS["PCNA"])
    COUNTS[[]][1:].to_csv(tmp_path / "barcodes.tsv.gz", header=False)
    with pytest.raises(ValueError, match="29 barcodes"):
        read_expression(tmp_path)


def test_scanpys_raw_keeps_the_genes_that_were_filtered_out(tmp_path):
    cells = anndata.AnnData(CLEAN)
    cells.raw = cells
    cells[:, :3].write_h5ad(path := tmp_path / "cells.h5ad")
    check(read(path, layer="raw")[0])
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(ValueError, match="not a whole"):
        read_expression(path)


@pytest.mark.parametrize(
    "content",
    [
        "PCNA\r\n\r\nCDK1 \r\n",
        "\ufeffPCNA, CDK1",
        '"","x"\n"1","PCNA"\n"2","CDK1"\n',
        '"x"\n"1" "PCNA"\n"2" "CDK1"\n',
        "# cycle\nGENE ID\tSYMBOL\tphase\nE1\tPCNA\tS\nE2\tCDK1\tG2\n",
    ],
)
def test_gene_lists_as_people_save_them(content, tmp_path):
    (path := tmp_path / "genes.txt").write_bytes(content.encode())
    assert genes.read_list(path) == ["PCNA", "CDK1"]


def test_size_limits(monkeypatch, tmp_path):
    with h5py.File(path := tmp_path / "huge.h5ad", "w") as file:
        file.create_dataset("X", (10**6, 10**5), "f4", chunks=True)
    monkeypatch.setattr(text, "MOST_VALUES", 100)
    for each in (path, FILES / "clean.csv"):
        with pytest.raises(ValueError, match=f"over ({formats.MOST_BYTES >> 30} GiB|100 values)"):
            read_expression(each)
