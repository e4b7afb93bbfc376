"""The land, the plate model, and the scores of the chapter on continental drift."""

import math

import numpy as np
import pygplates
import pytest
import torch
from helpers import needs_data, published
from scipy import stats
from scipy.optimize import linear_sum_assignment
from scipy.spatial.transform import Rotation

from rgd_repro.backend import generator
from rgd_repro.data import land, plates
from rgd_repro.data.downloads import fetch
from rgd_repro.data.land import Land
from rgd_repro.data.points import degrees, unit_vectors
from rgd_repro.experiments.continental_drift import experiment, maps, transports
from rgd_repro.experiments.continental_drift.parameters import Parameters
from rgd_repro.experiments.continental_drift.truth import Truth
from rgd_repro.flows import geometry, neighbours
from rgd_repro.flows.geometry import SPHERE
from rgd_repro.plots.panels import panels_of
from rgd_repro.runner import storage
from rgd_repro.runner.parameters import resolve
from rgd_repro.runner.run import run_experiment

TINY = {"steps": 3, "samples": 8192, "seeds": [2], "batch_size": 32, "components": 8, "blocks": 2}


class Spinning(plates.Generated):
    """Every continent was 0.1 radians further west 100 million years ago."""

    RADIANS_IN_100_MA = ((0, 0, -0.1),) * 4


def land_at(age):
    return Land.of(maps.plates(plates.Generated(), age, 2**15).values != plates.SEA)


@pytest.fixture(scope="module")
def earth():
    files = ("earth/coastlines_230-0Ma.gpmlz", "earth/rotations_230-0Ma.rot")
    return plates.PlateModel(*map(fetch, files))


@pytest.mark.parametrize("pole", [[0, 0, 1], [0, 1, 0], [-1, 0, 0]])
def test_a_smoothed_hemisphere_has_a_normal_edge(pole):
    cells = unit_vectors(np.arange(-89.5, 90)[:, None], np.arange(-179.5, 180))
    x = SPHERE.lattice(20_000)
    share = stats.norm.cdf(np.arcsin(x[:, 0].numpy() @ pole) * land.KAPPA**0.5)
    wanted = (2 * (1 - land.FLOOR) * share + land.FLOOR) / (4 * math.pi)
    np.testing.assert_allclose(Land.of(cells @ pole > 0)(x).exp(), wanted, atol=1.5e-3)


@pytest.mark.parametrize("even", [True, False])
def test_the_lands_draws_follow_its_density(even):
    then, grid = land_at(90), SPHERE.lattice(50_000)
    drawn = then.draw((40, 500), generator(0), even).flatten(0, 1).double()
    for function in (then, lambda x: x[:, 0, 0], lambda x: x[:, 0, 2]):
        wanted = 4 * math.pi * (then(grid).exp() * function(grid)).mean()
        assert function(drawn).mean() == pytest.approx(wanted.item(), abs=0.02)


def test_the_land_has_a_slope_at_the_poles_and_the_date_line():
    x = torch.tensor([[[0.0, 0, 1]], [[0, 0, -1]], [[-1, 0, 0]]], requires_grad=True)
    assert torch.autograd.grad(land_at(0)(x).sum(), x)[0].isfinite().all()


def test_strain_is_least_for_a_rotation():
    x = neighbours.with_partners(SPHERE.even((1, 200), generator(0)), generator(1))
    assert geometry.distance(x[:, :200:2], x[:, 200:]).numpy() == pytest.approx(0.1, abs=1e-5)
    turned = x @ torch.tensor(Rotation.from_rotvec([1, 2, 0]).as_matrix()).float()
    rigid, doubled = (neighbours.strain(*y.split(200, 1)).item() for y in (turned, 2 * x))
    assert (rigid, doubled) == pytest.approx((neighbours.SLACK, math.log(2)), abs=1e-3)


def test_errors_and_displacements_of_a_known_turn():
    world = Spinning()
    truth = Truth.of(world, 100, 4096)
    latitude = np.radians(degrees(truth.today[:, 0].numpy())[0])
    wanted = 2 * 6371 * np.arcsin(np.cos(latitude) * math.sin(0.05)).mean()
    assert truth.errors(truth.then)["error_km"] == pytest.approx(wanted)
    assert truth.errors(truth.today)["error_km"] == 0
    assert truth.parting(truth.today)["parting_km"] == pytest.approx(0, abs=1e-6)
    west, east = truth.parting(truth.today)["side_km"]
    assert west < -200 and east > 200
    grid = maps.plates(world, 100, 8192)
    moved = maps.displacements(world, 100, grid, {"diverged": None})
    east = moved["true_eastward_displacement"] / np.cos(np.radians(grid["latitude"]))
    assert abs(east - 637.1).max() < 2 and (east.notnull() == (grid != plates.SEA)).all()
    assert abs(moved["true_northward_displacement"]).max() < 17


def test_the_matching_is_optimal():
    (match,) = transports.fit("exact_ot", land_at(90), land_at(0), Parameters(samples=8192), "cpu")
    cost = geometry.distance(match.starts[:, None], match.ends).square().numpy()
    assert cost.trace() == pytest.approx(cost[linear_sum_assignment(cost)].sum(), 1e-5)


def test_true_motion_never_enters_a_fit(monkeypatch):
    parameters = Parameters(**TINY, models=["exact_ot", "rcpm"])
    honest = experiment.run(parameters, "cpu")
    monkeypatch.setattr(plates.World, "moved", lambda self, points, *_, **__: -points)
    misled = experiment.run(parameters, "cpu")
    assert honest["eastward_displacement"].equals(misled["eastward_displacement"])
    assert (honest["error_km"] < 0.2 * misled["error_km"]).all()


def test_rigidity_finds_a_turn_that_least_cost_does_not():
    own = {"steps": 800, "blocks": 4, "components": 48, "batch_size": 256, "samples": 2**14}
    result = experiment.run(Parameters(**own, models=["no_motion", "rcpm_free", "rcpm"]), "cpu")
    still, free, rigid = result["error_km"].values.ravel()
    assert rigid < 0.9 * free and free < 0.4 * still


@needs_data
def test_the_plate_model(earth):
    cities = unit_vectors(
        np.array([21.15, 41.88, -23.7, 0]), np.array([79.09, -87.63, 133.88, -150])
    )
    own = earth.plates(cities, 0)
    assert own.tolist() == [501, 101, 801, plates.SEA]
    then = earth.moved(cities, own, 90, back=True)[:3]
    assert degrees(then)[0][0] < -25  # India lay beside Madagascar
    assert earth.plates(then, 90).tolist() == [501, 101, 801]
    np.testing.assert_allclose(earth.moved(then, own[:3], 90, back=False), cities[:3], atol=1e-12)


@needs_data
def test_this_code_still_gives_our_published_error(earth):
    truth, result = Truth.of(earth, 90, 259_200 // 16), published("continental_drift", "best")
    still = truth.errors(truth.then)["error_km"]
    assert still == pytest.approx(1784, 0.01)
    assert still == pytest.approx(result["error_km"].sel(model="no_motion", seed=0))
    then, today = (Land.of(result[f"land_{when}"].values) for when in ("then", "today"))
    (law,) = transports.fit("rcpm", then, today, Parameters(), "cpu")
    now = truth.errors(law.transport(truth.then, 1))["error_km"]
    assert now < 1.5 * result["error_km"].sel(model="rcpm").max()


@pytest.mark.parametrize(
    "changes",
    [
        {
            "sweep": {"age": [0, 230]},
            "recipe": "paper",
            "ages": [],
            "models": ["one_block", "rcpm"],
        },
        {"lr": 1e38},
        {"models": ["exact_ot"], "blocks": None, "components": None, "figure_7": False},
    ],
)
def test_new_parameters_store_and_draw(tmp_path, changes):
    options = {"profile": None, "device": "cpu", "out": tmp_path}
    result = run_experiment("continental_drift", options | TINY | changes)
    stored = storage.read(tmp_path / "continental_drift.nc")
    assert stored.equals(result) and stored["diverged"].any() == ("lr" in changes)
    assert set(stored["error_km"].dims) == {"model", "seed", *changes.get("sweep", {})}
    assert (stored["error_km"].isnull() == stored["diverged"]).all()
    assert stored["latitude"].attrs["units"] == "degrees_north"
    assert stored["eastward_displacement"].attrs["units"] == "km"
    for panel in panels_of("continental_drift").values():
        if panel.suits(stored):
            panel.render(stored, dpi=20)


@pytest.mark.parametrize("changes", [{"age": 231}, {"ages": [-1]}, {"sweep": {"age": [500]}}])
def test_an_age_outside_the_model_is_refused(changes):
    with pytest.raises(ValueError, match="from 0 to 230 Ma"):
        resolve("continental_drift", None, changes)


def test_a_readers_plate_model(tmp_path):
    square = pygplates.PolygonOnSphere([(-30, -30), (-30, 30), (30, 30), (30, -30)])
    feature = pygplates.Feature.create_reconstructable_feature(
        pygplates.FeatureType.gpml_coastline, square, reconstruction_plate_id=701
    )
    pygplates.FeatureCollection(feature).write(str(tmp_path / "land.gpml"))
    (tmp_path / "a.rot").write_text("701 0 90 0 0 000 !\n701 100 90 0 10 000 !\n")
    files = {"data": str(tmp_path / "land.gpml"), "rotations": str(tmp_path / "a.rot")}
    own = files | TINY | {"models": ["no_motion"]}
    result = experiment.run(Parameters(**own, age=50), "cpu")
    assert result["error_km"].item() == pytest.approx(0.95 * 6371 * math.radians(5), 0.02)
    for name in ("parting", "continents", "errors"):
        panels_of("continental_drift")[name].render(result, dpi=20)
    with pytest.raises(ValueError, match="do not reach 150 Ma"):
        experiment.run(Parameters(**own, age=150), "cpu")
    (tmp_path / "b.txt").write_text("no polygons")
    with pytest.raises(ValueError, match="cannot read"):
        experiment.run(Parameters(**own | {"data": str(tmp_path / "b.txt")}), "cpu")


def test_an_age_runs_alone():
    _, own = resolve("continental_drift", "quick", {"age": "120"})
    assert (own.age, own.ages) == (120, [])


def test_our_published_recipe_meets_its_targets():
    result = published("continental_drift", "best")
    ours = result.sel(model="rcpm")
    assert ours["error_km"].mean() <= 550 and ours["kl"].mean() <= 0.02
    curve = result["curve_error_km"].sel(curve_age=slice(60, 200)).mean("curve_seed", skipna=False)
    assert (curve.sel(model="rcpm") < curve.sel(model="no_motion") / 2).all()
    assert ours["smallest_determinant"].min() > 0 and ours["round_trip"].max() <= 1e-4
