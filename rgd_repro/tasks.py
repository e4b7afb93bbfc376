"""The one ``map`` that runs every fit, with its progress bar and its checkpoints."""

import hashlib
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

import torch
from joblib.hashing import NumpyHasher
from tqdm import tqdm

from rgd_repro.files import atomic
from rgd_repro.stopping import Monitor

Task = Callable[[Monitor], Any]
"""A pure, picklable callable. Its result and checkpoints hold only tensors and plain values."""

CHECKPOINT_SECONDS = 15.0

_folder: ContextVar[Path | None] = ContextVar("folder", default=None)


@contextmanager
def resuming(folder: str | Path) -> Iterator[None]:
    """Keep finished fits and checkpoints in a folder, and take up any that are there.

    They are used only for the same data, settings and source code.
    """
    token = _folder.set(Path(folder))
    try:
        yield
    finally:
        _folder.reset(token)


class _Hasher(NumpyHasher):
    def save(self, obj: Any) -> None:
        """A user's function may not pickle, and a tensor's pickle holds its address in memory."""
        obj = getattr(obj, "fingerprint", obj)
        super().save(obj.numpy(force=True) if isinstance(obj, torch.Tensor) else obj)


@cache
def _source_hash() -> str:
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


def _load(path: Path) -> Any:
    return torch.load(path, map_location="cpu", weights_only=True)


def _store(value: Any, path: Path) -> None:
    with atomic(path) as scratch, scratch.open("wb") as file:
        torch.save(value, file)


class _Monitor:
    def __init__(self, bar: tqdm, checkpoint: Path | None) -> None:
        self.bar, self.base, self.path, self.saved = bar, bar.n, checkpoint, time.monotonic()

    def resume(self) -> Any:
        return _load(self.path) if self.path and self.path.exists() else None

    def update(self, share: float, checkpoint: Callable[[], Any]) -> None:
        self.bar.update(min(self.base + share, self.bar.total) - self.bar.n)
        if self.path and time.monotonic() - self.saved >= CHECKPOINT_SECONDS:
            _store(checkpoint(), self.path)
            self.saved = time.monotonic()


def _run(task: Task, bar: tqdm) -> Any:
    folder = _folder.get()
    if folder is None:
        return task(_Monitor(bar, None))
    key = _Hasher().hash((task, _source_hash()))
    finished, checkpoint = folder / f"{key}.done", folder / f"{key}.checkpoint"
    if finished.exists():
        return _load(finished)
    result = task(_Monitor(bar, checkpoint))
    _store(result, finished)
    checkpoint.unlink(missing_ok=True)
    return result


def map_tasks(tasks: Sequence[Task], label: str) -> list[Any]:
    """Each task's result, in order. A bar appears once the work has taken two seconds."""
    results = []
    layout = "{desc}: {percentage:3.0f}%|{bar:30}| {elapsed}<{remaining}"
    with tqdm(
        desc=label,
        total=len(tasks),
        file=sys.stderr,
        bar_format=layout,
        delay=2,
        mininterval=1,
        miniters=0,
        smoothing=0,
    ) as bar:
        for task in tasks:
            results.append(_run(task, bar))
            bar.update(len(results) - bar.n)
    return results
