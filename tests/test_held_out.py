"""Fits to points: the splits, the kernel estimates, the recipe for clusters, and a reader's run."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from helpers import published
from scipy import stats

from rgd_repro import ConvexPotentialMap, read_points
from rgd_repro.backend import generator
from rgd_repro.baselines import kernels
from rgd_repro.data import densities, events
from rgd_repro.data.points import EARTH_KM, degrees, unit_vectors
from rgd_repro.experiments.earth_events import maps
from rgd_repro.experiments.flows import held_out
from rgd_repro.flows import neighbours
from rgd_repro.flows.geometry import Surface
from rgd_repro.plots.panels import panels_of
from rgd_repro.runner import storage
from rgd_repro.runner.parameters import resolve
from rgd_repro.runner.run import run_experiment

S2, T3 = Surface("sphere", 2), Surface("torus", 3)
EVENTS = S2.embed(torch.tensor(events.generate()))
TINY = {"steps": 3, "samples": 1024, "batch_size": 32, "components": 8, "blocks": 2}


def run(name, tmp_path, **changes):
    result = run_experiment(name, {"profile": None, "device": "cpu", "out": tmp_path} | changes)
    stored = storage.read(tmp_path / f"{name}.nc")
    assert stored.equals(result)
    for panel in panels_of(name).values():
        if panel.suits(stored):
            panel.render(stored, dpi=20)
    return stored


def rows(x):
    return set(map(tuple, x.flatten(1).tolist()))


def test_only_the_usual_split_shares_places():
    usual, grouped = (held_out.split(EVENTS, name, 0) for name in ("usual", "grouped"))
    assert [len(part) for part in (usual.train, usual.validation, usual.test)] == [1200, 150, 150]
    assert usual.repeated == np.mean([bool(rows(x[None]) & rows(usual.train)) for x in usual.test])
    assert usual.repeated > 0.2 and not rows(usual.validation[usual.new]) & rows(usual.train)
    parts = [rows(part) for part in (grouped.train, grouped.validation, grouped.test)]
    assert sum(map(len, parts)) == len(set.union(*parts)) == len(rows(EVENTS))
    assert rows(held_out.split(EVENTS, "grouped", 1).test) != parts[2]


def test_test_points_change_no_fit(monkeypatch):
    changes = TINY | {"models": ["rcpm_average", "kde", "kde_mixture"], "seeds": [0]}
    parameters, data = resolve("earth_events", None, changes)[1], held_out.split(EVENTS, "usual", 0)
    scores = []
    for test in (data.test, -data.test):
        own = held_out.Split(data.train, data.validation, test, data.new, 0)
        monkeypatch.setattr(held_out, "split", lambda *_, own=own: own)
        scores.append(held_out.compare(S2, EVENTS, "usual", parameters, "cpu")[0]["nll"])
    same = np.isclose(*scores).reshape(3, 2)
    assert same[:, 0].all() and not same[:, 1].any()


def test_kernels_against_scipy():
    train, x = S2.uniform((2, 20), generator(0)).double()
    wanted = np.mean(
        [stats.vonmises_fisher(m / m.norm(), 4).pdf(S2.embed(x[:, 0])[:, 0]) for m in train[:, 0]],
        0,
    )
    np.testing.assert_allclose(
        kernels.log_densities(train, np.array([[0.5]]), x)[0].exp(), wanted, 1e-4
    )
    train, x = T3.uniform((2, 20), generator(0)).double()
    apart = T3.coordinates(x)[:, None] - T3.coordinates(train)
    wanted = stats.vonmises(4).pdf(apart).prod(-1).mean(1)
    np.testing.assert_allclose(
        kernels.log_densities(train, np.array([[0.5]]), x)[0].exp(), wanted, 1e-4
    )


def test_adaptive_widths_follow_the_distances_to_other_places():
    x = S2.lattice(500)
    apart = torch.cdist(x[:, 0], x[:, 0]).sort().values.numpy()
    wanted = [share * apart[:, rank] for share in kernels.SHARES for rank in kernels.RANKS]
    np.testing.assert_allclose(kernels.adaptive_widths(x.repeat(2, 1, 1))[:, :500], wanted)


def test_mixture_weights_find_the_true_ones():
    x = np.random.default_rng(0).normal(np.repeat([0, 2], [1000, 3000]))
    logs = torch.tensor(stats.norm([[0], [2], [9]]).logpdf(x))
    assert kernels.log_weights(logs).exp()[:, 0].tolist() == pytest.approx(
        [0.25, 0.75, 0], abs=0.03
    )


def test_only_clustered_or_crowded_points_get_the_sharp_recipe():
    def around(kappa):
        return torch.tensor(stats.vonmises_fisher([0, 0, 1], kappa).rvs(1000, random_state=0))[
            :, None
        ]

    clumps = S2.embed(
        around(1)[:200, 0].repeat(5, 1) + 0.005 * torch.randn(1000, 3, generator=generator(0))
    )
    board = S2.embed(densities.Checkerboard().sample(20_000, generator(0)))
    cases = around(5), around(5).repeat(3, 1, 1), board, clumps, around(1e5)
    assert [neighbours.clustered(x, 2) for x in cases] == [False, False, False, True, True]
    blocks = [
        ConvexPotentialMap(steps=1, components=4).fit(x[:, 0]).law_.flow.blocks for x in cases[::3]
    ]
    assert blocks == [16, 28]
    assert not neighbours.clustered(around(500), 2)
    assert not neighbours.clustered(Surface("torus", 1).embed(around(1e9)[..., 0]), 1)


def test_the_noise_follows_the_spacing_of_places():
    angles = torch.cat([0.001 * torch.arange(200.0), 1 + 0.02 * torch.arange(200.0)]).repeat(3)
    near = neighbours.Neighbours(Surface("torus", 1).embed(angles[:, None].double()))
    noise = near.noise(torch.tensor([[100], [300]]).expand(2, 5000), 1, generator(0))
    assert noise[1].std() / noise[0].std() == pytest.approx(20, 0.1)


def test_the_close_up_keeps_areas_and_directions():
    middle = unit_vectors(np.array(-60.0), np.array(179.0))
    source = stats.vonmises_fisher(middle, 100)
    law = SimpleNamespace(log_prob=lambda x: torch.tensor(source.logpdf(x[:, 0])))
    view = maps.close_up(source.rvs(2000, random_state=0), law, 2**14)
    cell = (view["east_km"].diff("east_km")[0].item() / EARTH_KM) ** 2
    assert view["close_density"].sum() * cell == pytest.approx(1, abs=0.005)
    assert view["close_latitude"][-1, 32] > -45 and -150 < view["close_longitude"][32, -1] < -130
    east = unit_vectors(np.full(1000, 10.0), np.linspace(0, 20, 1000))
    counts = maps.close_up(east, law, 2**14)["close_recorded"] > 0
    assert counts.any("north_km").sum() > 10 * counts.any("east_km").sum()


def test_a_readers_points_give_a_map_a_score_and_a_flow(tmp_path):
    points = stats.vonmises_fisher([-0.5, 0, 0.75**0.5], 3000).rvs(400, random_state=0)
    np.savetxt(tmp_path / "t.csv", np.transpose(degrees(points)), delimiter=",", header="lat,lon")
    given = {"data": str(tmp_path / "t.csv"), "samples": 2**14, "blocks": 8, "components": 32}
    result = run("earth_events", tmp_path, steps=600, **given)
    assert result["model"].values.tolist() == ["rcpm_best"] and result.sizes["seed"] == 1
    flow = ConvexPotentialMap.load(tmp_path / "earth_events.safetensors")
    test = held_out.split(
        S2.embed(torch.tensor(read_points(tmp_path / "t.csv"))), "grouped", 0
    ).test
    nll = result["nll"].sel(split="test").item()
    assert -flow.log_prob(test[:, 0]).mean() == pytest.approx(nll)
    assert nll < stats.vonmises_fisher([0, 0, 1], 3000).entropy() + 1
    assert result["recorded"].sum() == 400 and result["close_recorded"].sum() > 395
    before = (tmp_path / "earth_events.safetensors").read_bytes()
    run("earth_events", tmp_path, models=["kde"], data=given["data"], samples=1024)
    assert (tmp_path / "earlier/earth_events-1.safetensors").read_bytes() == before
    assert not (tmp_path / "earth_events.safetensors").exists()


@pytest.mark.parametrize("changes", [{"sweep": {"gamma": [0.1, 0.2]}}, {"lr": 1e38}])
def test_new_parameters_store_and_draw(tmp_path, changes):
    result = run("earth_events", tmp_path, seeds=[0], models=["rcpm", "kde"], **TINY | changes)
    assert result["nll"].sel(model="rcpm").isnull().all() == ("lr" in changes)
    assert result["nll"].sel(model="kde").notnull().all()


def test_a_readers_angles(tmp_path):
    angles = np.random.default_rng(0).vonmises([1, 2, 3], 4, (200, 3))
    np.savetxt(
        tmp_path / "t.csv", np.degrees(angles), delimiter=",", header="a,$\\b$,<c>", comments=""
    )
    given = TINY | {"data": str(tmp_path / "t.csv")}
    with pytest.raises(ValueError, match="unit=degrees"):
        resolve("torus_flows", None, given)
    result = run("torus_flows", tmp_path, unit="degrees", models=["rcpm_best", "kde"], **given)
    entropy = 3 * stats.vonmises(4).entropy()
    assert result["nll"].sel(model="kde").mean() == pytest.approx(entropy, abs=0.7)
    assert ConvexPotentialMap.load(tmp_path / "torus_flows.safetensors").dim == 3


@pytest.mark.parametrize(
    "changes, words",
    [
        ({"data": "rna", "beta": 2}, "beta is for the synthetic"),
        ({"models": ["kde"]}, "does not suit"),
        ({"unit": "degrees"}, "your own file"),
    ],
)
def test_refusals(changes, words):
    with pytest.raises(ValueError, match=words):
        resolve("torus_flows", None, changes)


def test_a_profile_on_angles_leaves_out_its_synthetic_studies():
    _, own = resolve("torus_flows", "best", {"data": "rna"})
    assert not (own.sweep or own.other_targets or own.rna_models)


def test_our_published_flows_meet_their_targets():
    result = published("earth_events", "best")
    nll = result["nll"].sel(protocol="usual", split="test").mean("seed", skipna=False)
    average = nll.sel(model="rcpm_average", events=["earthquake", "flood", "fire"])
    assert (average <= [-0.28, 0.48, -1.38]).all()
    assert nll.sel(model="rcpm_best", events="earthquake") <= -0.19
    assert result["smallest_determinant"].min() > 0 and result["round_trip"].max() <= 1e-4
