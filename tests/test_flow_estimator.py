"""``ConvexPotentialMap`` as users call it."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import ROOT
from scipy import stats
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

from rgd_repro import ConvexPotentialMap, RiemannianDecoder, fit_all, resuming, tasks
from rgd_repro.flow_inputs import as_points, hold_out
from rgd_repro.flows.geometry import Surface

SMALL = {"blocks": 3, "components": 16, "steps": 1000, "batch_size": 256}
FISHER = stats.vonmises_fisher([0, 0, 1], 5)
POINTS = FISHER.rvs(3000, random_state=0)
ANGLES = np.random.default_rng(0).vonmises([0, np.pi], 3, (3000, 2))  # on the seams


def towards_the_pole(x):
    return 5 * x[..., 2]


def around_the_seams(angles):
    return 3 * (angles[..., 0].cos() - angles[..., 1].cos())


def von_mises(kappa):
    own = torch.distributions.VonMises(torch.tensor([1.0, 2.0]), torch.tensor(kappa))
    return torch.distributions.Independent(own, 1)


@pytest.fixture(scope="module", params=["sphere fit", "sphere kl", "torus fit", "torus kl"])
def fitted(request):
    """A flow, fresh points of its target, and their exact log-density."""
    manifold, how = request.param.split()
    flow, sphere = ConvexPotentialMap(manifold, **SMALL), manifold == "sphere"
    if how == "fit":
        flow.fit(POINTS if sphere else ANGLES)
    else:
        flow.fit_density(towards_the_pole if sphere else around_the_seams)
    if sphere:
        x = FISHER.rvs(2000, random_state=1)
        return flow, x, FISHER.logpdf(x)
    x = np.random.default_rng(1).vonmises([0, np.pi], 3, (2000, 2))
    return flow, x, stats.vonmises.logpdf(x, 3, [0, np.pi]).sum(1)


def test_either_fit_finds_a_known_density(fitted):
    flow, x, exact = fitted
    assert abs(np.mean(exact - flow.log_prob(x))) < 0.02
    assert flow.score(x) == pytest.approx(flow.score_samples(x).sum())
    assert flow.smallest_determinant_ > 0 and flow.round_trip_ < 1e-8
    assert flow.mass_ == pytest.approx(1, abs=0.005)


def test_samples_and_log_prob_are_one_law(fitted):
    flow, surface = fitted[0], fitted[0].law_.flow.surface
    grid = surface.lattice(10_000)
    weights = np.exp(flow.log_prob(surface.coordinates(grid).numpy()) + surface.log_volume) / 10_000
    drawn = flow.sample(10_000)
    moments = as_points(surface, drawn).flatten(1).numpy().mean(0)
    np.testing.assert_allclose(moments, weights @ grid.flatten(1).numpy(), atol=0.02)
    assert surface.name == "sphere" or (drawn.min() >= 0 and drawn.max() <= 2 * np.pi)
    assert (flow.sample(3) == flow.sample(3, seed=0)).all() and (
        flow.sample(3, 1) != drawn[:3]
    ).all()


def test_transport_runs_from_the_base_to_the_target(fitted):
    flow, _, exact = fitted
    surface = flow.law_.flow.surface
    base = surface.coordinates(surface.lattice(500)).numpy()
    path = [as_points(surface, flow.transport(base, t)) for t in np.linspace(0, 1, 13)]
    torch.testing.assert_close(path[0], surface.lattice(500))
    assert torch.stack(path).diff(dim=0).norm(dim=-1).max() < 0.5
    assert flow.log_prob(flow.transport(base)).mean() == pytest.approx(exact.mean(), abs=0.12)


def test_tensors_get_gradients_and_any_leading_shape(fitted):
    flow, x, _ = fitted
    given = torch.tensor(x[:6]).view(2, 3, -1).requires_grad_()
    assert flow.log_prob(given).shape == (2, 3) and flow.transport(given).shape == given.shape
    assert torch.autograd.gradcheck(flow.log_prob, given, eps=1e-5, atol=1e-4, fast_mode=True)
    assert flow.log_prob(x[0]) == pytest.approx(flow.log_prob(pd.DataFrame(x[:2]))[0])
    assert flow.log_prob(x[:1].tolist()).shape == (1,)


def test_log_prob_is_the_same_in_parts(fitted, monkeypatch):
    flow, x, _ = fitted
    whole = flow.log_prob(x)
    monkeypatch.setattr("rgd_repro.flows.law.pairs_at_once", lambda _: 2**12)
    np.testing.assert_allclose(flow.log_prob(x), whole, rtol=0, atol=1e-10)


def test_saved_and_pickled_flows_are_the_same(fitted, tmp_path):
    flow, x, _ = fitted
    flow.save(tmp_path / "flow")
    for other in (ConvexPotentialMap.load(tmp_path / "flow"), pickle.loads(pickle.dumps(flow))):
        assert other.get_params() == flow.get_params() and other.mass_ == flow.mass_
        assert (other.log_prob(x[:20]) == flow.log_prob(x[:20])).all()
        assert (other.sample(5) == flow.sample(5)).all() and other.history_.equals(flow.history_)
    with pytest.raises(ValueError, match=r"ConvexPotentialMap\.load"):
        RiemannianDecoder.load(tmp_path / "flow")


@pytest.mark.parametrize("name", ["sphere", "torus"])
def test_flows_of_format_1_still_open(name):
    flow = ConvexPotentialMap.load(ROOT / f"tests/stored/flow-1-{name}.safetensors")
    then = np.load(ROOT / f"tests/stored/flow-1-{name}.npz")
    np.testing.assert_allclose(flow.log_prob(then["points"]), then["log_prob"], atol=1e-7)
    np.testing.assert_allclose(flow.transport(then["points"], 0.5), then["halfway"], atol=1e-7)
    assert flow.manifold == name and flow.n_iter_ == 2 * len(flow.history_) > 80


def test_separate_modes_get_their_weights():
    def two_poles(x):
        return torch.logaddexp(30 * x[..., 2] + math.log(4), -30 * x[..., 2])

    flow = ConvexPotentialMap().fit_density(two_poles)
    assert (flow.sample(5000)[:, 2] > 0).mean() == pytest.approx(0.8, abs=0.04)


@pytest.mark.parametrize(
    "manifold, dim", [("sphere", 1), ("sphere", 4), ("torus", 1), ("torus", 3)]
)
def test_other_dimensions(manifold, dim):
    flow = ConvexPotentialMap(manifold, dim=dim, **SMALL | {"steps": 150})
    if manifold == "sphere":
        mean = flow.fit_density(lambda x: 2 * x[..., 0]).sample(4000)[:, 0].mean()
        wanted = (
            stats.vonmises_fisher(np.eye(dim + 1)[0], 2).rvs(10**5, random_state=0)[:, 0].mean()
        )
    else:
        mean = np.cos(flow.fit_density(lambda x: 2 * x.cos().sum(-1)).sample(4000)).mean()
        wanted = (torch.special.i1(torch.tensor(2.0)) / torch.tensor(2.0).i0()).item()
    assert mean == pytest.approx(wanted, abs=0.04)


@pytest.mark.parametrize("how", ["fit", "fit_density"])
def test_a_base_of_the_users(how, tmp_path):
    state = torch.get_rng_state()
    flow = ConvexPotentialMap("torus", base=von_mises(0.7), **SMALL)
    getattr(flow, how)(ANGLES if how == "fit" else around_the_seams)
    exact = stats.vonmises.logpdf(ANGLES, 3, [0, np.pi]).sum(1)
    assert abs(np.mean(exact - flow.log_prob(ANGLES))) < 0.05 and abs(flow.mass_ - 1) < 0.01
    assert np.cos(flow.sample(4000)[:, 0]).mean() == pytest.approx(0.81, abs=0.04)
    assert (torch.get_rng_state() == state).all()
    flow.save(tmp_path / "flow")
    loaded = ConvexPotentialMap.load(tmp_path / "flow", base=von_mises(0.7))
    assert (loaded.sample(5) == flow.sample(5)).all()
    for wrong in (None, von_mises(2.0)):
        with pytest.raises(ValueError, match="pass that base"):
            ConvexPotentialMap.load(tmp_path / "flow", base=wrong)


def test_a_flow_as_the_base_of_another():
    first = ConvexPotentialMap(**SMALL).fit(POINTS)
    second = ConvexPotentialMap(base=first, **SMALL | {"steps": 20, "blocks": 1}).fit(POINTS)
    before = second.log_prob(POINTS[:500])
    assert abs(np.mean(FISHER.logpdf(POINTS[:500]) - before)) < 0.3
    first.set_params(steps=1).fit(-POINTS)
    assert (second.log_prob(POINTS[:500]) == before).all()


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_a_log_density_may_have_constants_of_either_precision(dtype):
    mean = torch.tensor([0, 0, 5], dtype=dtype)
    flow = ConvexPotentialMap(**SMALL).fit_density(lambda x: x @ mean + 1000)
    assert abs(np.mean(FISHER.logpdf(POINTS) - flow.log_prob(POINTS))) < 0.01


def test_a_nan_from_rounding_at_the_mode_does_not_end_a_fit():
    mean = torch.nn.functional.normalize(torch.tensor([1.0, 2.0, 3.0]), dim=0)
    flow = ConvexPotentialMap(**SMALL).fit_density(lambda x: -((x @ mean).acos() ** 2) / 0.02)
    assert np.mean(np.arccos(flow.sample(2000) @ mean.numpy()) ** 2) == pytest.approx(
        0.02, rel=0.15
    )


def test_a_nan_that_the_lattice_misses_is_refused_when_the_flow_finds_it():
    def hollow(x):
        return 2000 * x[..., 2] + 0 * (0.99995 - x[..., 2]).log()

    with pytest.raises(ValueError, match="where training took the flow"):
        ConvexPotentialMap(**SMALL | {"blocks": 8}).fit_density(hollow)


def test_scikit_learns_conventions():
    flow = ConvexPotentialMap(blocks=1, components=8, batch_size=64)
    with pytest.raises(NotFittedError):
        flow.sample()
    search = GridSearchCV(flow, {"steps": [1, 200]}, cv=2).fit(POINTS[:300])
    assert search.best_params_ == {"steps": 200} and not hasattr(clone(flow), "law_")


def test_fit_all_stacks_seeds_and_spares_the_others_when_one_diverges():
    options = SMALL | {"steps": 20}
    models = [ConvexPotentialMap(seed=seed, **options) for seed in (0, 1)]
    with pytest.warns(RuntimeWarning, match="model 2 diverged"):
        fit_all([*models, ConvexPotentialMap(lr=1e38, **options)], towards_the_pole)
    alone = clone(models[1]).fit_density(towards_the_pole).log_prob(POINTS[:50])
    np.testing.assert_allclose(models[1].log_prob(POINTS[:50]), alone, atol=1e-3)
    assert abs(models[0].log_prob(POINTS[:50]) - alone).max() > 0.01


def test_an_interrupted_fit_resumes_and_another_target_does_not(tmp_path, monkeypatch):
    monkeypatch.setattr(tasks, "CHECKPOINT_SECONDS", 0)
    calls = []

    def fit(scale, interrupt=None):
        def target(x):
            calls.append(None)
            if len(calls) == interrupt:
                raise KeyboardInterrupt
            return scale * x[..., 2]

        calls.clear()
        return ConvexPotentialMap(**SMALL).fit_density(target).log_prob(POINTS[:20])

    whole = fit(5)
    with resuming(tmp_path):
        with pytest.raises(KeyboardInterrupt):
            fit(5, interrupt=800)
        assert (fit(5) == whole).all() and len(calls) < 250
        assert (fit(-5) < whole).all()


def test_equal_points_are_held_out_together():
    x = as_points(Surface("sphere", 2), np.tile(POINTS[:100], (5, 1)))
    kept, held = hold_out(x, 0.1)
    assert (len(kept), len(held)) == (450, 50)
    assert not (kept[:, None] == held).all(-1).any()


def with_row(row):
    return np.concatenate([POINTS[:50], [row]])


class Doubled:
    sample = staticmethod(lambda n: FISHER.rvs(n))
    log_prob = staticmethod(lambda x: 0 * x[..., 0] - math.log(2 * math.pi))


@pytest.mark.parametrize(
    "options, target, words",
    [
        ({}, with_row([0, 0, 2]), "row 50 .* length 2; divide"),
        ({}, with_row([0, np.nan, 1]), "NaN .* row 50"),
        ({}, np.rad2deg(ANGLES), "cos lat cos lon"),
        ({}, POINTS[:5], "too few points: 5 distinct; pass at least 20"),
        ({}, np.tile(POINTS[:2], (50, 1)), "too few points: 2 distinct"),
        ({}, POINTS[:0], "empty"),
        ({"manifold": "torus"}, np.rad2deg(ANGLES), "looks like degrees.*deg2rad"),
        ({"manifold": "torus"}, POINTS, r"\(n, 2\), or change dim"),
        ({}, lambda x: x[..., 2].log(), "NaN or \\+inf on 50% of the sphere"),
        ({}, lambda x: x, r"shape \(8192, 3\) .* one value a point"),
        ({}, lambda x: x.sum(), "one value a point"),
        (
            {},
            lambda x: x[..., 2].relu().log(),
            "zero.* 50%.* reverse KL .* infinite.* fit\\(points",
        ),
        ({}, lambda x: FISHER.logpdf(x), "torch operations"),
        ({}, lambda x: x[..., 2].detach(), "no gradient"),
        ({"manifold": "plane"}, POINTS, "'sphere' or 'torus'"),
        ({"gamma": 0}, POINTS, "hard minimum"),
        ({"components": 10**9}, POINTS, "lower one"),
        ({"base": 3}, POINTS, "sample.* log_prob"),
        ({"base": Doubled()}, POINTS, "integrates to 2 "),
    ],
)
def test_refusals(options, target, words):
    flow = ConvexPotentialMap(**options)
    with pytest.raises(ValueError, match=words):
        (flow.fit_density if callable(target) else flow.fit)(target)


def test_refusals_after_a_fit(fitted):
    flow, x, _ = fitted
    for call, words in [
        (lambda: flow.log_prob(50 * x), "off the sphere|degrees"),
        (lambda: flow.log_prob(x[:, :1]), "shape"),
        (lambda: flow.transport(x, t=2), "from 0 .* to 1"),
        (lambda: flow.sample(0), "n_samples"),
        (lambda: clone(flow).fit(towards_the_pole), "fit_density"),
        (lambda: clone(flow).fit_density(x), "use fit"),
    ]:
        with pytest.raises(ValueError, match=words):
            call()
