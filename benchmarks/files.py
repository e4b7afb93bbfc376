"""Simulated files of each kind that readers bring, and the time to read them."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import io, sparse

from benchmarks.measure import SIZES, Setup, timed
from rgd_repro import read_expression, read_points, read_variants
from rgd_repro.data import branching, events
from rgd_repro.data.angles import read_angles
from rgd_repro.data.cells import simulator as cells
from rgd_repro.data.downloads import fetch
from rgd_repro.data.mtdna import simulator as genomes
from rgd_repro.data.mtdna.changes import position_of, reference
from rgd_repro.data.points import degrees
from rgd_repro.data.tables import read_table

READERS = {
    "table": ("A table of features", "table.csv", partial(read_table, label="node")),
    "h5ad": ("read_expression, .h5ad", "cells.h5ad", read_expression),
    "10x": ("read_expression, 10x", "tenx", read_expression),
    "genes": ("read_expression, .tsv", "genes.tsv", read_expression),
    "vcf": ("read_variants, VCF", "calls.vcf", read_variants),
    "hsd": ("read_variants, .hsd", "genomes.hsd", read_variants),
    "points": ("read_points", "points.csv", read_points),
    "angles": ("A table of angles", "angles.csv", partial(read_angles, unit="degrees")),
}


def _describe(folder: Path, shape: tuple[int, ...], *stems: str) -> None:
    for stem in stems:
        (folder / f"{stem}.shape").write_text(" × ".join(f"{size:,}" for size in shape))


def _cells(folder: Path, count: int, others: int) -> None:
    cycle, random = cells.simulate(count, seed=5), np.random.default_rng(0)
    rest = sparse.random_array((count, others), density=0.04, rng=random).ceil()
    counts = sparse.hstack([sparse.csr_array(cycle.X), rest], "csr", "float32")
    names = [*cycle.var_names, *(f"OTHER{number}" for number in range(others))]
    barcodes = [f"cell{number}" for number in range(count)]
    table = AnnData(counts, pd.DataFrame(index=barcodes), pd.DataFrame(index=names))
    table.write_h5ad(folder / "cells.h5ad")
    (folder / "tenx").mkdir()
    io.mmwrite(folder / "tenx/matrix.mtx", counts.T.astype(int))
    (folder / "tenx/barcodes.tsv").write_text("\n".join(barcodes))
    (folder / "tenx/genes.tsv").write_text("\n".join(f"{name}\t{name}" for name in names))
    _describe(folder, counts.shape, "cells", "tenx")
    some = table[: count // 10].to_df().astype(int).T.rename_axis("gene")
    some.to_csv(folder / "genes.tsv", sep="\t")
    _describe(folder, some.shape, "genes")


def _genomes(folder: Path, count: int) -> None:
    """The simulator's sites, spread along the real reference."""
    table, sequence = genomes.simulate(count, 5)[0], reference("rCRS")
    sites = [8 * position_of(name) for name in table.var_names]
    new = ["C" if sequence[site - 1] == "A" else "A" for site in sites]
    names = np.array([f"{site}{base}" for site, base in zip(sites, new, strict=True)])
    with (folder / "genomes.hsd").open("w") as file:
        for name, row in zip(table.obs_names, table.X.tolil().rows, strict=True):
            print(name, "1-16569", "?", *names[row], sep="\t", file=file)
    with (folder / "calls.vcf").open("w") as file:
        header = "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT"
        print(
            "##fileformat=VCFv4.2",
            "\t".join([*header.split(), *table.obs_names]),
            sep="\n",
            file=file,
        )
        for site, base, calls in zip(sites, new, table.X.T.toarray() > 0, strict=True):
            fixed = "MT", site, ".", sequence[site - 1], base, ".", "PASS", ".", "GT"
            print(*fixed, "\t".join(np.where(calls, "1", "0").tolist()), sep="\t", file=file)
    _describe(folder, table.shape, "genomes", "calls")


def write(setup: Setup) -> None:
    random = np.random.default_rng(0)
    for size, scale in zip(SIZES, (1, 60), strict=True):
        (folder := Path(size)).mkdir()
        places = events.generate(1900 * scale)
        tables = {
            "table": pd.DataFrame(branching.generate(73, 5, 3, siblings=7 * scale).values),
            "points": pd.DataFrame(np.transpose(degrees(places)), columns=["lat", "lon"]),
            "angles": pd.DataFrame(random.uniform(-180, 180, (1900 * scale, 5))),
        }
        for stem, table in tables.items():
            table = table if stem == "points" else table.add_prefix("column")
            table.round(4).to_csv(folder / f"{stem}.csv", index=False)
            _describe(folder, table.shape, stem)
        _cells(folder, 700 * scale, 1100 + 150 * scale)
        _genomes(folder, 430 * scale)


def read(setup: Setup, kind: str) -> None:
    feature, name, reader = READERS[kind]
    for size in SIZES:
        path = Path(size, name)
        timed(feature, size, path.with_suffix(".shape").read_text(), reader, path)  # type: ignore[arg-type]


def genbank(setup: Setup) -> None:
    path = fetch("hmtdna/genbank_44299.vcf.gz")
    timed("read_variants, gzipped VCF", "large", "GenBank's 44,299", read_variants, path)
