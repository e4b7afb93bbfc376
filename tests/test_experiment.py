"""The experiment's numbers: against independent formulas, a fresh run, and the published files."""

from dataclasses import replace

import pytest
import xarray as xr
from helpers import ROOT
from scipy import stats
from scipy.spatial.distance import squareform

from rgd_repro import RiemannianDecoder
from rgd_repro.data import branching
from rgd_repro.experiments.branching_diffusion import experiment
from rgd_repro.experiments.branching_diffusion.parameters import Parameters
from rgd_repro.experiments.decoders.scores import Score
from rgd_repro.experiments.sweeps import sweep
from rgd_repro.plots import tables
from rgd_repro.plots.panels import panels_of
from rgd_repro.runner import storage
from rgd_repro.runner.run import run_experiment
from rgd_repro.tasks import map_tasks

NAME = "branching_diffusion"
TINY = {"depth": 3, "siblings": 10, "features": 6, "epochs": 4, "transform_epochs": 2}


def run(out, **changes):
    return run_experiment(NAME, {"profile": None, "device": "cpu", "out": out} | changes)


def published(profile):
    return xr.load_dataset(ROOT / f"book/results/{profile}/{NAME}.nc")


@pytest.fixture(scope="module")
def quick(tmp_path_factory):
    return run(tmp_path_factory.mktemp("quick"))


def test_metrics_agree_with_scipy():
    tree = branching.generate(6, 4, siblings=20)
    rows = tree.splits()["train"]
    model = RiemannianDecoder(epochs=3, latent_lr=0).fit(tree.values[rows])  # many tied distances
    (result,) = map_tasks([Score([model], tree, ("train",))], "")
    pair = squareform(model.distances(model.embedding_)), tree.truth(rows)
    errors = model.inverse_transform(model.embedding_) - tree.values[rows]
    expected = (
        stats.pearsonr(*pair)[0],
        stats.spearmanr(*pair)[0],
        abs(errors).mean(),
        (errors**2).mean(),
    )
    assert result["metrics"][0, 0].tolist() == pytest.approx(expected)


def test_neither_test_rows_nor_labels_enter_a_fit(monkeypatch):
    parameters = Parameters(**TINY, models=["best", "lorentz_0.5", "pvae"])
    tree = branching.generate(**parameters.tree())
    before, values = experiment.run(parameters), tree.values.copy()
    values[tree.splits()["test"]] += 5
    other = replace(tree, values=values, node=tree.node[::-1], truth=lambda i: -tree.truth(i))
    monkeypatch.setattr(branching, "generate", lambda **_: other)
    after = experiment.run(parameters)
    xr.testing.assert_equal(before["mse"].sel(split="train"), after["mse"].sel(split="train"))
    assert (after["mse"] > before["mse"]).sel(split="test").all()


def test_quick_scores_are_within_tolerance_of_the_stored_run(quick):
    stored = storage.read(ROOT / "tests/stored/result-1.nc")
    for metric in ("pearson", "mse"):
        now, then = (each[metric].sel(split="train").mean("seed") for each in (quick, stored))
        xr.testing.assert_allclose(now, then, atol=0.015)


def test_equation_6_holds_for_small_isotropic_noise_and_no_residual(quick):
    small = quick.sel(kind="isotropic", penalty_noise=0.01)
    assert small["penalty_without_residual"] / small["penalty_predicted"] == pytest.approx(
        1, abs=0.03
    )


def test_a_format_1_result_still_opens_whole():
    stored = storage.read(ROOT / "tests/stored/result-1.nc")
    shown = [
        panel.render(stored, dpi=20) for panel in panels_of(NAME).values() if panel.suits(stored)
    ]
    assert len(shown) >= 9


@pytest.mark.parametrize(
    "changes",
    [
        {"sweep": {"manifold": ["torus", "circle", "sphere"], "dim": [1, 2]}},
        {"sweep": {"depth": [3, 4], "curvature": [-1.0]}},
        {"models": ["pvae_optimised"]},
        {"models": ["paper", "euclidean"], "noise": 1e4, "grid_noise": [1e4]},
        {"models": ["paper"], "noise": 1e4, "manifold": "hyperbolic", "dim": 4},
    ],
)
@pytest.mark.filterwarnings("ignore:model . diverged")
def test_new_parameters_store_and_draw(tmp_path, changes):
    result = run(tmp_path, **TINY | {"models": ["best"], "grid_noise": [], "seeds": [3]} | changes)
    stored = storage.read(tmp_path / f"{NAME}.nc")
    assert stored.equals(result)
    assert set(stored["pearson"].dims) == {"model", "seed", "split", *changes.get("sweep", {})}
    for panel in panels_of(NAME).values():
        if panel.suits(stored):
            panel.render(stored, dpi=20)
    if "noise" in changes:
        assert stored["pearson"].sel(model="paper").isnull().all()
        assert "1 of 1 diverged" in tables.scores(stored).index[0]


def test_each_point_of_a_sweep_is_the_run_with_those_values():
    swept = sweep(experiment.run, Parameters(**TINY, sweep={"lr": [0.01, 0.001], "dim": [2, 3]}))
    alone = experiment.run(Parameters(**TINY, lr=0.001, dim=2))
    xr.testing.assert_equal(swept["mse"].sel(lr=0.001, dim=2, drop=True), alone["mse"])


def test_a_misspelt_notebook_variable_is_refused(tmp_path):
    with pytest.raises(ValueError, match="did you mean 'epochs'"):
        run(tmp_path, epohcs=3)


@pytest.mark.parametrize("profile", ["paper", "best"])
def test_no_published_model_diverged(profile):
    assert not published(profile)["diverged"].any()


def test_our_published_recipe_meets_its_targets():
    test = published("best").sel(model="best", split="test")
    assert test["pearson"].min() >= 0.92 and test["mse"].max() <= 0.05


def test_this_code_still_gives_our_published_result():
    """The generator's defaults are the authors' data, so this needs no download."""
    now = experiment.run(Parameters()).sel(model="best", seed=0, split="test")
    then = published("best").sel(model="best", seed=0, split="test")
    assert now["pearson"] == pytest.approx(then["pearson"].item(), abs=0.015)
    assert now["mse"] == pytest.approx(then["mse"].item(), abs=0.002)
