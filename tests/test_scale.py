"""Sizes at which anything quadratic, or a dense copy of sparse data, could not fit."""

import tracemalloc

import numpy as np
import pytest
import xarray as xr
from helpers import ROOT
from scipy import sparse

from rgd_repro import RiemannianDecoder
from rgd_repro.data.branching import generate
from rgd_repro.experiments.decoders.scores import Score, score_all
from rgd_repro.plots import speed
from rgd_repro.runner import storage


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    monkeypatch.setattr("rgd_repro.decoder.landmarks.MOST_ROWS", 600)
    monkeypatch.setattr("rgd_repro.experiments.decoders.scores.MOST_ROWS", 600)


def test_a_fit_and_its_metrics_take_300_000_rows():
    samples = generate(features=20, depth=4, siblings=20_000)
    model = RiemannianDecoder(epochs=1, hidden=(16,), batch_size=1024, transform_epochs=1)
    (score,) = score_all([Score([model.fit(samples.split_values()[0])], samples)])
    assert (score["pearson"] > 0.9).all() and score["latent"].notnull().all()
    z = model.embedding_
    with pytest.raises(ValueError, match="a block at a time"):
        model.distances(z)
    np.testing.assert_allclose(
        model.distances(z[:3], z)[:, :9], model.distances(z[:9])[:3], 0, 1e-6
    )


@pytest.mark.parametrize("recipe", ["paper", "best"])
@pytest.mark.parametrize("loss", ["mse", "bce"])
def test_sparse_data_stays_sparse(recipe, loss):
    X = sparse.random_array((40_000, 2000), density=0.002, rng=np.random.default_rng(0)).ceil()
    short = {"epochs": 1, "hidden": (4,), "batch_size": 512, "lr": 0.02, "transform_epochs": 0}
    tracemalloc.start()
    RiemannianDecoder(recipe=recipe, loss=loss, **short).fit(X).transform(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.shape[0] * X.shape[1]  # a dense copy takes four or eight bytes a value


def test_the_speed_tables_show_a_gpu_only_where_it_has_a_case():
    cpu = storage.read(ROOT / "book/results/speed.nc")
    cpu = cpu.isel(case=cpu["device"] == "cpu")
    first = (
        cpu.isel(case=[0]).assign_coords(device=("case", ["cuda"])).assign(seconds=("case", [7200]))
    )
    assert (speed.ratios(cpu)["GPU"] == "not measured").all(axis=None)
    column = speed.ratios(xr.concat([cpu, first], "case"))["GPU", "Ours"]
    assert list(column) == ["2.0 h"] + ["not measured"] * (len(column) - 1)
