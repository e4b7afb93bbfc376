"""The GPU path against the CPU's: on a mock device everywhere, and on CUDA where there is one."""

from importlib import import_module

import numpy as np
import pytest
import torch
from helpers import GEOMETRIES
from mock_cuda import mock_cuda
from scipy import sparse

from rgd_repro import ConvexPotentialMap, RiemannianDecoder, fit_all, resuming, tasks
from rgd_repro.backend import generator
from rgd_repro.baselines.flows import MobiusSpline, Radial
from rgd_repro.baselines.posteriors import Diffusion, VonMisesFisher, WrappedNormal
from rgd_repro.baselines.vae import fit_vaes
from rgd_repro.data.densities import TorusTarget, four_modes
from rgd_repro.data.land import Land
from rgd_repro.experiments import NAMES
from rgd_repro.experiments.flows.scores import Target
from rgd_repro.flows import maps
from rgd_repro.flows.densities import Uniform
from rgd_repro.flows.geometry import SPHERE, Surface
from rgd_repro.flows.rcpm import ConvexPotentials
from rgd_repro.flows.recipes import Recipe
from rgd_repro.flows.training import Fit
from rgd_repro.graphs import REHEARSALS, Replays
from rgd_repro.runner.parameters import resolve

DEVICES = ("cpu", "cuda")
SMALL = {"blocks": 2, "components": 12, "steps": 12, "batch_size": 64}
POINTS = SPHERE.uniform((200,), generator(0))[:, 0].double().numpy()
CUDA = [pytest.mark.cuda, pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA")]


@pytest.fixture
def mocked():
    with mock_cuda() as device:
        yield device


@pytest.fixture(params=["mock", pytest.param("cuda", marks=CUDA)])
def gpu(request, monkeypatch):
    """Makes "cuda" a device. Its list has an entry for each step that ran from a graph."""
    if request.param == "mock":
        request.getfixturevalue("mocked")
    replayed, run = [], Replays.run

    def counted(self, *arguments):
        results = run(self, *arguments)
        replayed.extend({True for each in self.recordings.values() if each.graph})
        return results

    monkeypatch.setattr(Replays, "run", counted)
    return replayed


def test_a_replay_sees_new_arguments_and_counts_each_call_once(gpu):
    total, replays = torch.zeros(2, device="cuda"), Replays(torch.device("cuda"))

    def step(x, weight, add):
        return ((total.add_(weight * x) if add else total).sum(),)

    def run(n):
        return replays.run(step, torch.full((2,), n, device="cuda"), 0.5 * n, n % 3 > 0)

    expected = np.cumsum([n * n * (n % 3 > 0) for n in range(20)])
    assert [each.item() for (each,) in [run(n) for n in range(20)]] == list(expected)
    assert gpu and len(replays.recordings) == 2


def test_a_step_that_waits_for_the_host_is_not_recorded(gpu):
    replays = Replays(torch.device("cuda"))
    for n in range(-4, 5):
        (size,) = replays.run(lambda x: (x if x > 0 else -x,), float(n))
        assert size.item() == abs(n)
    assert not gpu


def test_the_mock_keeps_cudas_rules(mocked):
    x, weights = torch.ones(3, device="cuda"), iter(range(9))
    with pytest.raises(RuntimeError, match="same device"):
        x + torch.ones(3)
    with pytest.raises(TypeError, match="numpy"):
        (2 * x).numpy()
    with pytest.raises(RuntimeError, match="capturing"), torch.cuda.graph(torch.cuda.CUDAGraph()):
        x.new_tensor([1.0])
    replays = Replays(x.device)
    frozen = [replays.run(lambda x: (next(weights) * x,), x)[0][0].item() for _ in range(6)]
    assert frozen == [min(n, REHEARSALS) for n in range(6)]


@pytest.mark.parametrize("recipe", ["paper", "best"])
@pytest.mark.parametrize("kind", ["dense", "sparse", "binary"])
def test_decoders_agree(X, gpu, recipe, kind):
    data = X if kind == "dense" else sparse.csr_array((X > 0.3) * (X if kind == "sparse" else 1.0))
    shared = {"recipe": recipe, "epochs": 5, "batch_size": 40, "transform_epochs": 6}
    models = [RiemannianDecoder(seed=s, device=d, **shared) for d in DEVICES for s in (0, 1)]
    _, cpu, _, cuda = fit_all(models, data[:130], validation=data[130:])
    assert gpu
    np.testing.assert_allclose(cuda.history_, cpu.history_, rtol=1e-3)
    np.testing.assert_allclose(cuda.embedding_, cpu.embedding_, atol=1e-2, rtol=1e-2)
    placed = [cpu.set_params(device=d).transform(data, missing=X > 1.5) for d in DEVICES]
    np.testing.assert_allclose(*placed, atol=1e-2, rtol=1e-2)


def test_wide_binary_data_agrees(gpu):
    data = sparse.csr_array(np.random.default_rng(0).random((90, 600)) < 0.05)
    shared = {"recipe": "paper", "epochs": 5, "hidden": (16,)}
    cpu, cuda = fit_all([RiemannianDecoder(device=d, **shared) for d in DEVICES], data)
    np.testing.assert_allclose(cuda.history_, cpu.history_, rtol=1e-2)


def test_every_manifold_agrees(X, gpu, geometry):
    given = GEOMETRIES[geometry][0] | {"epochs": 2, "transform_epochs": 1, "hidden": (8,)}
    models = [RiemannianDecoder(recipe="paper", noise=0.1, device=d, **given) for d in DEVICES]
    cpu, cuda = fit_all([model.set_params(noise_kind="isotropic") for model in models], X[:40])
    np.testing.assert_allclose(cuda.history_, cpu.history_, rtol=1e-3)
    assert np.isfinite(cuda.transform(X[:5])).all() and np.isfinite(cuda.sample(2)).all()


@pytest.mark.parametrize("law", [WrappedNormal(), VonMisesFisher(), Diffusion("torus")])
def test_vaes_agree(X, gpu, law):
    shared = {"epochs": 4, "hidden": (16,), "batch_size": 65}
    (cpu,), (cuda,) = (fit_vaes(law, [0], X[:130], X[130:], d, **shared) for d in DEVICES)
    np.testing.assert_allclose(cuda.embedding_, cpu.embedding_, atol=1e-3)
    assert gpu or isinstance(law, WrappedNormal)  # geoopt's disc branches on its curvature


def flow_fits():
    """Each kind of step that an experiment takes."""
    ours = Recipe(10, 64, 0.01, cosine=True, even=True, bridge=True, offset_rate=0.5)
    small, four = ConvexPotentials(SPHERE, 2, 9, 0.3, 2, adaptive=True), four_modes()
    torus, wide = Surface("torus", 2), Surface("torus", 4)
    land = Land.of(np.arange(40)[:, None] > np.arange(80))
    angles = wide.uniform((99,), generator(0)).double()
    cases = {
        "rcpm": (small, ours, Target(SPHERE, four)),
        "radial": (Radial(SPHERE, 2, 3), Recipe(10, 64), Target(SPHERE, four)),
        "mobius": (MobiusSpline(SPHERE), Recipe(10, 64), Target(SPHERE, four)),
        "torus": (
            ConvexPotentials(torus, 2, 9, 0.3),
            ours,
            Target(torus, TorusTarget("one_mode", 2)),
        ),
        "land": (small, Recipe(10, 64, rigidity=3.0), land),
        "points": (ConvexPotentials(wide, 2, 9, 0.5), Recipe(10, 64, smoothing=1.0), angles),
    }
    return {k: (f, r, (0, 1), Uniform(f.surface), t) for k, (f, r, t) in cases.items()}


@pytest.mark.parametrize("name", flow_fits())
def test_flows_agree(gpu, name):
    given = flow_fits()[name]
    (_, cpu), (_, cuda) = tasks.map_tasks([Fit(*given, device=d) for d in DEVICES], "")
    assert gpu
    torch.testing.assert_close(cuda["kept"], cpu["kept"], atol=2e-3, rtol=0)
    np.testing.assert_allclose(cuda["history"], cpu["history"], atol=1e-3)


AXIS = torch.tensor([0.0, 0.6, 0.8])
TARGETS = {
    "points": (POINTS, True),
    "formula": (lambda x: 3 * x[..., 2], True),
    "constants on the CPU": (lambda x: 3 * x @ AXIS, False),
}


@pytest.mark.parametrize("name", TARGETS)
def test_a_users_flow_agrees_and_opens_on_the_other_device(gpu, name, tmp_path):
    target, recorded = TARGETS[name]
    cpu, cuda = fit_all([ConvexPotentialMap(device=d, **SMALL) for d in DEVICES], target)
    assert bool(gpu) == recorded
    np.testing.assert_allclose(cuda.log_prob(POINTS), cpu.log_prob(POINTS), atol=1e-2)
    for flow, other in ((cpu, "cuda"), (cuda, "cpu")):
        flow.save(tmp_path / "flow")
        again = ConvexPotentialMap.load(tmp_path / "flow", other)
        np.testing.assert_allclose(again.sample(9), flow.sample(9), atol=1e-6)
        np.testing.assert_allclose(
            again.transport(POINTS, 0.7), flow.transport(POINTS, 0.7), 0, 1e-6
        )


@pytest.mark.parametrize("first, second", [DEVICES, DEVICES[::-1]])
def test_a_decoder_opens_on_the_other_device(X, gpu, tmp_path, first, second):
    model = RiemannianDecoder(epochs=2, transform_epochs=5, device=first).fit(X)
    model.save(tmp_path / "model")
    again = RiemannianDecoder.load(tmp_path / "model", second)
    np.testing.assert_allclose(again.sample(9), model.sample(9), atol=1e-4)
    np.testing.assert_allclose(again.transform(X), model.transform(X), atol=1e-2, rtol=1e-2)


def test_a_fit_resumes(X, gpu, tmp_path, monkeypatch):
    def interrupt(self, share, checkpoint):
        update(self, share, checkpoint)
        if share == 0.5:
            raise KeyboardInterrupt

    model, update = RiemannianDecoder(epochs=10, device="cuda"), tasks.Progress.update
    expected = model.fit_transform(X[:130], validation=X[130:])
    monkeypatch.setattr(tasks, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(tasks.Progress, "update", interrupt)
    with resuming(tmp_path):
        with pytest.raises(KeyboardInterrupt):
            model.fit(X[:130], validation=X[130:])
        resumed = model.fit_transform(X[:130], validation=X[130:])
    np.testing.assert_allclose(resumed, expected, atol=1e-3)


def test_more_minibatches_add_few_launches_and_no_waits(X, mocked):
    def cost(batch_size):
        before = np.array([mocked.launches, mocked.waits, mocked.replays])
        RiemannianDecoder(recipe="paper", epochs=4, batch_size=batch_size, device="cuda").fit(
            X[:120], validation=X[120:130]
        )
        return np.array([mocked.launches, mocked.waits, mocked.replays]) - before

    launches, waits, replays = cost(10) - cost(30)
    assert (waits, replays) == (0, 4 * 8) and launches <= 6 * replays


@pytest.mark.parametrize("name", NAMES)
def test_each_experiment_runs(gpu, name):
    if name in ("branching_diffusion", "cell_cycle", "hmtdna"):
        short = {"epochs": 1, "transform_epochs": 1}
    else:
        short = {"steps": 5, "samples": 8192, "components": 9, "blocks": 1}
    short |= {"study_steps": 2, "ablations": {}} if name == "sphere_flows" else {}
    parameters = resolve(name, "quick", short | {"seeds": [0]})[1]
    result = import_module(f"rgd_repro.experiments.{name}.experiment").run(parameters, "cuda")
    assert not result["diverged"].any()


@pytest.mark.parametrize("name", ["rcpm", "radial", "points"])
def test_a_block_compiles_once_and_whole(monkeypatch, name):
    """Into one graph, which is traced here and not built: that needs Triton or a C++ compiler."""

    def tracer(graph, _):
        graphs.append(graph)
        return graph

    def fused(function):
        return torch.compile(function, backend=tracer, fullgraph=True, dynamic=False)

    graphs, fit = [], Fit(*flow_fits()[name])
    ((_, plain),) = tasks.map_tasks([fit], "")
    monkeypatch.setattr(maps, "fused", fused)
    monkeypatch.setattr("rgd_repro.flows.training.fuses", lambda *_: True)
    ((_, compiled),) = tasks.map_tasks([fit], "")
    assert len(graphs) == 1
    torch.testing.assert_close(compiled["kept"], plain["kept"], atol=2e-3, rtol=0)


@CUDA[0]
@CUDA[1]
@pytest.mark.parametrize("name", ["rcpm", "radial", "points"])
def test_compiled_blocks_agree_on_cuda(monkeypatch, name):
    monkeypatch.setattr("rgd_repro.flows.training.fuses", lambda device, _: device.type == "cuda")
    (_, cpu), (_, cuda) = tasks.map_tasks([Fit(*flow_fits()[name], device=d) for d in DEVICES], "")
    torch.testing.assert_close(cuda["kept"], cpu["kept"], atol=2e-3, rtol=0)
