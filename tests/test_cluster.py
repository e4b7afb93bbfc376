"""Tasks on a real local Dask cluster."""

import os
import socket
import time
from importlib import import_module
from threading import Thread

import numpy as np
import psutil
import pytest
import xarray as xr
from distributed import LocalCluster

from rgd_repro import ConvexPotentialMap, RiemannianDecoder, fit_all, on_cluster, resuming, tasks
from rgd_repro.experiments.sweeps import sweep
from rgd_repro.runner import storage
from rgd_repro.runner.command import main
from rgd_repro.runner.parameters import resolve


@pytest.fixture(scope="module")
def cluster():
    before = dict(os.environ)
    with LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address="127.0.0.1:0") as made:
        yield made
    os.environ.clear()
    os.environ.update(before)


@pytest.fixture
def client(cluster):
    with on_cluster(scheduler=cluster.scheduler_address) as client:
        yield client


def test_fits_equal_the_local_ones(X, cluster):
    def fitted():
        decoders = [RiemannianDecoder(recipe=r, epochs=4) for r in ("paper", "best", "best")]
        flow = ConvexPotentialMap(blocks=2, steps=10).fit_density(lambda x: 3 * x[..., 2])
        return [flow.sample(5), *(model.transform(X) for model in fit_all(decoders, X))]

    with on_cluster(scheduler=cluster):
        (pid,), there = tasks.map_tasks([named(lambda _: os.getpid(), "pid")], ""), fitted()
    assert pid != os.getpid()
    for remote, local in zip(there, fitted(), strict=True):
        np.testing.assert_array_equal(remote, local)


@pytest.mark.parametrize(
    "name, changes",
    [
        ("cell_cycle", {"epochs": 2, "transform_epochs": 2}),
        ("hmtdna", {"epochs": 2, "transform_epochs": 2, "genomes": 200}),
        ("earth_events", {"steps": 5, "blocks": 1, "components": 9, "samples": 1024}),
        ("torus_flows", {"steps": 5, "blocks": 1, "samples": 1024, "sweep": {"beta": [1, 2]}}),
    ],
)
def test_experiments_equal_the_local_ones(cluster, name, changes):
    run = import_module(f"rgd_repro.experiments.{name}.experiment").run
    parameters = resolve(name, "quick", changes)[1]
    with on_cluster(scheduler=cluster):
        remote = sweep(run, parameters).drop_vars("fitted_model", errors="ignore")
    local = sweep(run, parameters).drop_vars("fitted_model", errors="ignore")
    xr.testing.assert_allclose(remote, local, rtol=1e-9, atol=1e-12)


def test_items_side_by_side_reach_several_workers_at_once(client, tmp_path):
    def meet(name):
        def task(_):
            (tmp_path / name).touch()
            for _ in range(3000):
                time.sleep(0.01 * (len(list(tmp_path.iterdir())) < 2))
            return len(list(tmp_path.iterdir()))

        return name, tasks.map_tasks([named(task, name)], "")

    assert tasks.side_by_side(meet, "ab") == [("a", [2]), ("b", [2])]


def named(task, name):
    task.fingerprint = name
    return task


def test_a_killed_worker_loses_nothing(X, client, tmp_path):
    def kill():
        while not any(tmp_path.glob("*.checkpoint")):
            time.sleep(0.01)
        for pid in client.run(os.getpid).values():
            psutil.Process(pid).kill()
        killed.append(not any(tmp_path.glob("*.done")))

    def often():
        os.environ["OMP_WAIT_POLICY"] = "PASSIVE"
        import_module("rgd_repro.tasks").CHECKPOINT_SECONDS = 0

    model, killed = RiemannianDecoder(recipe="paper", epochs=150), []
    client.run(often)
    Thread(target=kill, daemon=True).start()
    with resuming(tmp_path):
        survived = model.fit_transform(X)
    assert killed == [True] and [path.suffix for path in tmp_path.iterdir()] == [".done"]
    with on_cluster():
        np.testing.assert_array_equal(survived, model.fit_transform(X))


def test_the_first_error_ends_the_other_work(client):
    finished = []

    def work(item):
        def task(_):
            if item == 0:
                raise ValueError("item 0")
            time.sleep(0.2)
            return item

        for turn in range(50):
            tasks.map_tasks([named(task, f"item {item}, turn {turn}")], "")
        finished.append(item)

    with pytest.raises(ValueError, match=r"item 0$"):
        tasks.side_by_side(lambda items: tasks.side_by_side(work, items), [(0, 1), (2, 3)])
    assert not finished


def test_a_worker_with_other_code_is_refused(X, client, monkeypatch):
    monkeypatch.setattr(tasks, "source_hash", lambda: "other")
    with pytest.raises(ValueError, match="another version"):
        RiemannianDecoder(epochs=1).fit(X)


def test_an_address_with_no_scheduler_is_refused(monkeypatch):
    monkeypatch.setattr("rgd_repro.cluster.CONNECT_SECONDS", 0.3)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unanswered.getsockname()[1]}"
        with pytest.raises(ValueError, match="no Dask scheduler"), on_cluster(scheduler=address):
            pass


def test_the_command_starts_its_own_workers(tmp_path):
    changes = ["models=[best]", "seeds=[0]", "grid_noise=[]", "epochs=3", "sweep={noise: [0, 1]}"]
    run = ["run", "branching_diffusion", *(f"--set={change}" for change in changes), "--out"]
    assert main([*run, str(tmp_path / "a"), "--workers", "2"]) == 0
    assert main([*run, str(tmp_path / "b")]) == 0
    a, b = (storage.read(tmp_path / side / "branching_diffusion.nc") for side in "ab")
    xr.testing.assert_allclose(a, b, rtol=1e-9, atol=1e-12)
    assert "2 Dask worker" in a.attrs["hardware"]
