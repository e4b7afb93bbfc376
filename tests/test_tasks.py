import pickle
import subprocess
import sys

import numpy as np
import pytest
import torch

from rgd_repro import RiemannianDecoder, fit_all, resuming, tasks
from rgd_repro.baselines.posteriors import WrappedNormal
from rgd_repro.baselines.vae import fit_vaes
from rgd_repro.decoder.fitting import Fit, Member
from rgd_repro.decoder.recipes import Recipe
from rgd_repro.files import atomic
from rgd_repro.manifolds import Space


@pytest.fixture
def epochs(monkeypatch):
    """Checkpoints every epoch, counts the epochs, and interrupts at ``epochs["stop"]``."""
    seen, update = {"count": 0, "stop": None}, tasks.Progress.update

    def counted(self, share, checkpoint):
        update(self, share, checkpoint)
        seen["count"] += 1
        if seen["count"] == seen["stop"]:
            raise KeyboardInterrupt

    monkeypatch.setattr(tasks, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(tasks.Progress, "update", counted)
    return seen


def decoders(X):
    models = [
        RiemannianDecoder(recipe=r, seed=s, epochs=10) for r in ("paper", "best") for s in (0, 1)
    ]
    return [model.embedding_ for model in fit_all(models, X)]


def vaes(X):
    return [
        model.embedding_
        for model in fit_vaes(WrappedNormal(), [0, 1], X[:130], X[130:], "cpu", epochs=19)
    ]


@pytest.mark.parametrize("stop", [1, 6, 14])
@pytest.mark.parametrize("fit", [decoders, vaes])
def test_an_interrupted_fit_resumes_exactly_and_repeats_no_epoch(X, tmp_path, epochs, fit, stop):
    expected, total = fit(X), epochs["count"]
    epochs.update(count=0, stop=stop)
    with resuming(tmp_path):
        with pytest.raises(KeyboardInterrupt):
            fit(X)
        np.testing.assert_array_equal(fit(X), expected)
    assert epochs["count"] == total


def test_other_data_does_not_take_up_a_finished_fit(X, tmp_path):
    with resuming(tmp_path):
        first, second = decoders(X), decoders(X[::-1])
    assert not np.allclose(first, second)


def test_a_fit_is_picklable(X):
    task = Fit(Space.named("torus"), Recipe(epochs=2), (Member(0),), (X,), 130)
    ((a,), (b,)) = tasks.map_tasks([task, pickle.loads(pickle.dumps(task))], "")
    assert torch.equal(a["kept"]["z"], b["kept"]["z"])


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "file"
    path.write_text("old")
    with pytest.raises(OSError), atomic(path) as scratch:
        scratch.write_text("half")
        raise OSError
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_another_process_takes_up_a_finished_fit(tmp_path):
    code = (
        "import sys, numpy, rgd_repro as r\n"
        "with r.resuming(sys.argv[1]): r.RiemannianDecoder(epochs=1).fit(numpy.eye(9))"
    )
    listings = []
    for _ in range(2):
        subprocess.run([sys.executable, "-c", code, tmp_path], check=True)
        listings.append({path: path.stat().st_mtime_ns for path in tmp_path.iterdir()})
    assert len(listings[0]) == 1 and listings[0] == listings[1]
