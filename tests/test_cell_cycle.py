import anndata
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from helpers import ROOT, needs_data, published
from scipy import sparse

from rgd_repro import RiemannianDecoder
from rgd_repro.baselines.angle import PrincipalAngle
from rgd_repro.data.cells import genes, sources
from rgd_repro.data.cells.simulator import simulate
from rgd_repro.data.samples import around, cycle
from rgd_repro.experiments.cell_cycle import phases
from rgd_repro.plots.panels import panels_of
from rgd_repro.runner.parameters import resolve
from rgd_repro.runner.run import run_experiment


def run(out, **changes):
    return run_experiment("cell_cycle", {"profile": None, "device": "cpu", "out": out} | changes)


def agreement(z, phase):
    rows = np.arange(len(z))
    angle = np.arctan2(z[:, 1], z[:, 0])
    return np.corrcoef(around(angle, rows), around(phase, rows))[0, 1]


def test_the_circle_finds_a_cycle_that_larger_variation_hides_from_principal_components():
    clean = cycle(600, 40, seed=7)
    random = np.random.default_rng(7)
    X = clean.values + random.normal(size=(600, 2)) @ random.normal(0, 2, (2, 40))
    model = RiemannianDecoder("circle", epochs=20).fit(X[:500])
    for z, rows in ((model.embedding_, range(500)), (model.transform(X[500:]), range(500, 600))):
        apart = model.distances(z)[np.triu_indices(len(z), 1)]
        assert np.corrcoef(apart, clean.truth(np.array(rows)))[0, 1] > 0.95
    plain = PrincipalAngle(X[:500], 0)
    apart = plain.distances(plain.embedding_)[np.triu_indices(500, 1)]
    assert np.corrcoef(apart, clean.truth(np.arange(500)))[0, 1] < 0.2


def test_a_saved_circle_places_rows_as_before(tmp_path):
    X = cycle(100, 10).values
    model = RiemannianDecoder("circle", epochs=3).fit(X)
    model.save(tmp_path / "circle")
    assert (RiemannianDecoder.load(tmp_path / "circle").transform(X) == model.transform(X)).all()


def test_the_principal_angle_is_exact_on_an_embedded_circle():
    phase = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    X = 3 + np.c_[np.cos(phase), np.sin(phase)] @ np.linalg.qr(np.vander([1, 2, 3, 4], 2))[0].T
    model = PrincipalAngle(X, 0)
    assert agreement(model.embedding_, phase) == pytest.approx(1)
    assert model.inverse_transform(model.transform(X)) == pytest.approx(X)


@pytest.mark.parametrize("direction", [1, -1])
def test_markers_fix_the_phases_start_and_direction(direction):
    true = np.linspace(0.01, 6.27, 200)
    peaks = {"Pcna": np.pi, "Top2a": 4.5, "Other": 1.0}
    table = anndata.AnnData(
        pd.DataFrame({k: np.cos(true - v) for k, v in peaks.items()}).rename(str)
    )
    phase, turned = phases.oriented(direction * true + 2, table)
    assert turned and phase == pytest.approx(true)
    assert not phases.oriented(true, table[:, 1:])[1]


def test_counts_are_scaled_to_the_median_library():
    cells = anndata.AnnData(np.array([[1.0, 3], [2, 6], [9, 0]]))
    cells.obs["library_size"] = [10, 20, 90]
    assert np.expm1(sources.normalised(cells)) == pytest.approx(np.array([[2, 6], [2, 6], [2, 0]]))


@pytest.fixture
def own(tmp_path):
    """Raw counts of a whole transcriptome, as scanpy saves them, with a hostile gene and cell."""
    cells = simulate(300, 700, depth=8000, seed=5)
    cells.X = cells.layers["spliced"] = sparse.csr_matrix(cells.X.astype("float32"))
    cells.obs_names = ["<script>$x^$", *cells.obs_names[1:]]
    cells.obsm["X_pca"], cells.uns["mine"] = np.ones((300, 2)), "kept"
    cells.write_h5ad(path := tmp_path / "my cells.h5ad")
    return path, cells


def test_a_readers_cells_come_back_whole_with_an_oriented_phase(own, tmp_path):
    path, cells = own
    before, out = path.read_bytes(), tmp_path / "runs"
    result = run(out, data=str(path), epochs=20)
    assert "normalised" in result.attrs["data"] and "by 97 genes" in result.attrs["data"]
    copy = anndata.read_h5ad(out / "cell_cycle.h5ad")
    assert path.read_bytes() == before and copy.uns["mine"] == "kept" and "X_pca" in copy.obsm
    assert (copy.X != cells.X).nnz == 0 and (copy.layers["spliced"] != cells.X).nnz == 0
    pd.testing.assert_frame_equal(copy.obs.drop(columns="rgd_phase"), cells.obs)
    assert copy.obsm["X_rgd"].shape == (300, 2)
    s_peak = 2.6  # in the simulator
    assert np.cos(copy.obs["rgd_phase"] - np.pi - cells.obs["phase"] + s_peak).mean() > 0.9
    for panel in panels_of("cell_cycle").values():
        assert not panel.suits(result) or "<script>" not in panel.render(result, dpi=20).html()

    with pytest.raises(ValueError, match="another --out"):
        run(out, data=str(out / "cell_cycle.h5ad"))
    scored = run(out, data=str(path), epochs=20, phase="phase", period=2 * np.pi)
    assert (out / "earlier/cell_cycle-1.h5ad").exists()
    assert scored["pearson"].sel(split="test") > 0.9
    xr.testing.assert_equal(scored["latent"], result["latent"])  # the known phase enters no fit
    with pytest.raises(ValueError, match="set period"):
        run(out, data=str(path), phase="phase")


def test_a_small_table_trains_whole_and_its_known_phase_is_no_gene(tmp_path):
    table = pd.read_csv(ROOT / "tests/inputs/expression/clean.csv", index_col=0)
    table.assign(hours=np.linspace(0, 23, 30)).to_csv(path := tmp_path / "cells.csv")
    result = run(tmp_path, data=str(path), phase="hours", period=24, epochs=5)
    assert "30 cells by 12 genes" in result.attrs["data"] and "as they are" in result.attrs["data"]
    assert result["phase"].notnull().all() and not result["sample_split"].any()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"layer": "counts"}, "file of your own"),
        ({"data": "fucci", "cells": 100}, "data=generated"),
        ({"data": __file__, "genes": "marker"}, "no such file.*markers"),
    ],
)
def test_parameters_that_would_be_ignored_are_refused(changes, cause):
    with pytest.raises(ValueError, match=cause):
        resolve("cell_cycle", None, changes)


@needs_data
def test_the_fucci_cells_and_the_papers_genes():
    cells = sources.fucci()
    assert cells.shape == (888, 101) and len(genes.authors_list()) == 285
    angle = PrincipalAngle(cells.X, 0).embedding_
    assert agreement(angle, cells.obs["phase"].to_numpy()) == pytest.approx(0.21, abs=0.01)


@needs_data
def test_the_papers_protocol_runs_on_a_file_laid_out_as_the_fibroblasts(tmp_path, monkeypatch):
    cells = simulate(120, seed=3)
    values = sources.normalised(cells)
    cells.X, cells.obsm["X_umap"] = sparse.csr_matrix(values), values[:, :2]
    leiden = pd.Categorical(np.where(cells.obs["resting"], "1", "0"))
    cells.obs = pd.DataFrame(
        {"cell_cycle_theta": cells.obs["phase"] / (2 * np.pi), "leiden": leiden}
    )
    cells.write_h5ad(path := tmp_path / "fibroblasts.h5ad")
    listed = cells.var_names.isin(genes.authors_list())
    assert 0 < listed.sum() < 189 and (values[:, listed] == sources.from_authors_file(path).X).all()

    monkeypatch.setattr("rgd_repro.experiments.cell_cycle.cells.fetch", lambda name: path)
    short = {"epochs": 2, "transform_epochs": 2, "seeds": [0]}
    result = run(tmp_path, profile="paper", data="fibroblasts", **short)
    assert result["sample_resting"].sum() == (leiden == "1").sum()
    table = panels_of("cell_cycle")["table_1"].render(result).content
    assert table.shape == (14, 8) and table.loc[("Sphere S²", "paper")].iloc[4] == "0.60±0.03"


def test_the_published_results_bear_out_the_chapter():
    paper, best = (published("cell_cycle", p)["pearson"].mean("seed") for p in ("paper", "best"))
    ours = best.sel(model="best", drop=True)
    sphere = paper.sel(source="generated", model="sphere", split="test")
    assert 0.55 <= sphere <= 0.65 and ours.sel(source="generated", split="test") >= sphere + 0.15
    assert (ours > paper.max("model")).sel(split="train").all()
    decoders = paper.sel(model=["euclidean", "euclidean_3", "sphere", "torus", "circle"])
    angle = paper.sel(model="pca_angle", drop=True)
    assert ((ours > angle) & (angle > decoders.max("model"))).all()
