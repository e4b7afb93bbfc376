"""The flow chapters' targets, runs and published results."""

import math

import pytest
import torch
from helpers import published
from scipy import stats

from rgd_repro.backend import generator
from rgd_repro.data import densities
from rgd_repro.experiments import DECODERS, FLOWS, NAMES
from rgd_repro.experiments.sphere_flows import illustrations
from rgd_repro.experiments.sphere_flows.parameters import Parameters
from rgd_repro.experiments.torus_flows import experiment as torus
from rgd_repro.flows.geometry import Surface
from rgd_repro.plots.panels import panels_of
from rgd_repro.runner import storage
from rgd_repro.runner.parameters import resolve, taking
from rgd_repro.runner.run import run_experiment

S2, T2 = Surface("sphere", 2), Surface("torus", 2)
WRAPPED = densities.WrappedNormals(torch.eye(3).double()[1:], 0.3)
TINY = {"steps": 3, "samples": 1024, "seeds": [2], "batch_size": 32, "components": 8, "blocks": 2}


@pytest.mark.parametrize(
    "surface, density",
    [
        *((S2, each) for each in (densities.four_modes(), *densities.other_mixtures().values())),
        (S2, densities.Checkerboard()),
        (S2, WRAPPED.log_prob),
        *((T2, densities.TorusTarget(n, 4)) for n in ("one_mode", "three_modes", "correlated")),
    ],
)
def test_targets_integrate_to_one(surface, density):
    values = density(surface.coordinates(surface.lattice(200_000))) + surface.log_volume
    assert values.exp().mean() == pytest.approx(1, abs=2e-3)


def test_the_four_modes_have_the_known_normaliser():
    target, x = densities.four_modes(), S2.coordinates(S2.lattice(50))
    torch.testing.assert_close(
        target(x), (10 * x @ target.means.T).logsumexp(1) - 10.92159, atol=1e-5, rtol=0
    )


def test_samplers_agree_with_their_densities():
    board = densities.Checkerboard()
    assert -board(board.sample(200_000, generator(0))).mean() == pytest.approx(
        board.entropy(), 3e-3
    )
    torch.manual_seed(0)
    grid = S2.coordinates(S2.lattice(50_000))
    expected = 4 * math.pi * (WRAPPED.log_prob(grid).exp()[:, None] * grid).mean(0)
    torch.testing.assert_close(WRAPPED.sample(100_000).mean(0), expected, atol=5e-3, rtol=0)


def test_the_polar_map_carries_the_uniform_law_to_fishers():
    moved = densities.polar_transport(S2.coordinates(S2.lattice(5000)), 4)
    drawn = stats.vonmises_fisher([0, 0, 1], 4).rvs(5000, random_state=0)
    assert stats.ks_2samp(moved[:, 2], drawn[:, 2]).pvalue > 0.05


def test_the_proofs_block_approaches_the_optimal_map():
    result = illustrations.theorems(Parameters(samples=2**13, study_steps=1), "cpu")
    errors = result["theorem_hard"].transpose("theorem_of", ...).values
    assert (errors[:, 1:] < 0.6 * errors[:, :-1]).all() and (errors[:, -1] < [0.01, 0.04]).all()


@pytest.mark.parametrize(
    "name, changes",
    [
        ("sphere_flows", {"models": ["radial_1x12", "mobius_scheduled", "rcpm_scheduled"]}),
        ("sphere_flows", {"sweep": {"layers": [1, 2]}, "studies": ["mixtures", "checkerboard"]}),
        ("sphere_flows", {"ablations": {"blocks": [2, 1], "gamma": [0.2]}}),
        ("sphere_flows", {"lr": 1e38, "studies": ["checkerboard"]}),
        ("torus_flows", {"sweep": {"target": ["one_mode", "correlated"], "gamma": [0.3, 1]}}),
    ],
)
def test_new_parameters_store_and_draw(tmp_path, name, changes):
    lean = {"studies": [], "ablations": {}, "study_steps": 2} if name == "sphere_flows" else {}
    options = {"profile": None, "device": "cpu", "out": tmp_path, "models": ["rcpm"]}
    result = run_experiment(name, options | TINY | lean | changes)
    stored = storage.read(tmp_path / f"{name}.nc")
    assert stored.equals(result) and stored["diverged"].all() == ("lr" in changes)
    for metric in ("kl", "ess", "nll"):
        assert set(stored[metric].dims) == {"model", "seed", *changes.get("sweep", {})}
        assert (stored[metric].isnull() == stored["diverged"]).all()
    for panel in panels_of(name).values():
        if panel.suits(stored):
            panel.render(stored, dpi=20)


@pytest.mark.parametrize(
    "changes, words",
    [
        ({"ablations": {"gama": [1]}}, "did you mean 'gamma'"),
        ({"ablations": {"gamma": [0]}}, "hard minimum"),
        ({"ablations": {"blocks": [1, 1]}}, "distinct"),
        ({"models": ["mobius"], "gamma": 1}, "changes none"),
        ({"studies": ["timings"]}, "'timing'"),
    ],
)
def test_refusals(changes, words):
    with pytest.raises(ValueError, match=words):
        resolve("sphere_flows", None, changes)


def test_a_run_with_no_name_takes_the_experiments_that_know_its_changes():
    assert taking({}) == taking({"seeds": [1]}) == list(NAMES)
    assert taking({"epochs": 3}) == taking({"models": ["best"]}) == list(DECODERS)
    assert taking({"data": "mine.vcf", "onto": "map"}) == taking({"data": "genbank"}) == ["hmtdna"]
    assert taking({"sweep": {"gamma": [1]}}) == list(FLOWS)
    assert taking({"data": "mine.csv"}) == taking({"data": "authors"}) == ["branching_diffusion"]
    assert taking({"data": "flood"}) == ["earth_events"]
    assert taking({"data": "mine.csv", "unit": "degrees"}) == ["torus_flows"]
    assert taking({"beta": 1, "stepps": 2}) == ["torus_flows"]


def test_setting_a_parameter_takes_it_out_of_the_profiles_sweep():
    _, own = resolve("torus_flows", "best", {"beta": "8"})
    assert [point.beta for point in own.combinations()] == [8]


def test_our_published_recipe_meets_its_targets():
    sphere, tori = (
        published(name, "best").sel(model="rcpm_best") for name in ("sphere_flows", "torus_flows")
    )
    assert sphere["kl"].mean() <= 0.001 and sphere["ess"].mean() >= 0.998
    assert sphere["kl_error"].max() < 1e-4
    assert (tori["kl"].max("seed") <= [0.003, 0.003, 0.03]).all()
    assert (tori["kl_error"].max("seed") < [0.0003, 0.0003, 0.003]).all()
    ours = sphere.sel(checkerboard_model="rcpm_best")
    for result, prefix in (
        (ours, ""),
        (ours, "mixture_"),
        (ours, "checkerboard_"),
        (tori, ""),
        (tori, "other_"),
    ):
        assert result[f"{prefix}smallest_determinant"].min() > 0
        assert abs(result[f"{prefix}mass"] - 1).max() <= 0.01
        assert result[f"{prefix}round_trip"].max() <= 1e-4


SHORT = pytest.mark.xfail(strict=True, reason="the chapter reports that six narrow modes miss this")


@pytest.mark.parametrize("mixture", [0, 1, 2, pytest.param(3, marks=SHORT)])
def test_our_published_recipe_on_other_mixtures(mixture):
    assert published("sphere_flows", "best")["mixture_kl"].isel(mixture=mixture).max() <= 0.01


def test_this_code_still_gives_our_published_result():
    now = torus.run(torus.Parameters(beta=4, samples=2**15))["kl"].item()
    then = published("torus_flows", "best")["kl"].sel(beta=4)
    assert then.min() / 3 < now < 3 * then.max()
