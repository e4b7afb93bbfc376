"""The one ``map`` that runs every fit, with its progress bar and its checkpoints."""

import hashlib
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any, Protocol

import torch
from joblib.hashing import NumpyHasher
from tqdm import tqdm

from rgd_repro.files import atomic
from rgd_repro.stopping import Monitor

Task = Callable[[Monitor], Any]
"""A pure, picklable callable. Its result and checkpoints hold only tensors and plain values."""

CHECKPOINT_SECONDS = 15.0


class Cluster(Protocol):
    def map(self, work: Sequence[Task]) -> list[Any]: ...
    def side_by_side(self, function: Callable[[Any], Any], items: list[Any]) -> list[Any]: ...


_folder: ContextVar[Path | None] = ContextVar("folder", default=None)
_cluster: ContextVar[Cluster | None] = ContextVar("cluster", default=None)


@contextmanager
def _setting(variable: ContextVar, value: Any) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def resuming(folder: str | Path) -> AbstractContextManager[None]:
    """Keep finished fits and checkpoints in a folder, and take up any that are there.

    They are used only for the same data, settings and source code.
    """
    return _setting(_folder, Path(folder).resolve())


def sending(cluster: Cluster | None) -> AbstractContextManager[None]:
    return _setting(_cluster, cluster)


class _Hasher(NumpyHasher):
    def save(self, obj: Any) -> None:
        """A user's function may not pickle, and a tensor's pickle holds its address in memory."""
        obj = getattr(obj, "fingerprint", obj)
        super().save(obj.numpy(force=True) if isinstance(obj, torch.Tensor) else obj)


@cache
def source_hash() -> str:
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


def _load(path: Path) -> Any:
    return torch.load(path, map_location="cpu", weights_only=True)


def _store(value: Any, path: Path) -> None:
    with atomic(path) as scratch, scratch.open("wb") as file:
        torch.save(value, file)


class Progress:
    """A task's ``Monitor``: its part of a bar, and its checkpoint file."""

    def __init__(self, bar: tqdm, checkpoint: Path | None) -> None:
        self.bar, self.base, self.path, self.saved = bar, bar.n, checkpoint, time.monotonic()

    def resume(self) -> Any:
        return _load(self.path) if self.path and self.path.exists() else None

    def update(self, share: float, checkpoint: Callable[[], Any]) -> None:
        self.bar.update(min(self.base + share, self.bar.total) - self.bar.n)
        if self.path and time.monotonic() - self.saved >= CHECKPOINT_SECONDS:
            _store(checkpoint(), self.path)
            self.saved = time.monotonic()


class Record:
    """A task's key, and its files in the folder of ``resuming`` if there is one."""

    def __init__(self, task: Task) -> None:
        self.key, folder = _Hasher().hash((task, source_hash())), _folder.get()
        self.checkpoint = folder / f"{self.key}.checkpoint" if folder else None
        if folder:
            folder.mkdir(parents=True, exist_ok=True)

    def result(self) -> Any:
        """What an earlier run kept, or None."""
        done = self.checkpoint and self.checkpoint.with_suffix(".done")
        return _load(done) if done and done.exists() else None

    def keep(self, result: Any) -> Any:
        if self.checkpoint:
            _store(result, self.checkpoint.with_suffix(".done"))
            cut_short = self.checkpoint.parent.glob(f".{self.checkpoint.name}.*.part")  # by a kill
            for path in (self.checkpoint, *cut_short):
                path.unlink(missing_ok=True)
        return result


def _run(task: Task, bar: tqdm) -> Any:
    if _folder.get() is None:
        return task(Progress(bar, None))
    record = Record(task)
    if (result := record.result()) is not None:
        return result
    return record.keep(task(Progress(bar, record.checkpoint)))


def side_by_side[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item]
) -> list[Result]:
    """``map``, for a function that runs tasks. A cluster gets those of several items at once."""
    cluster, items = _cluster.get(), list(items)
    if cluster is None or len(items) < 2:
        return list(map(function, items))
    return cluster.side_by_side(function, items)


def map_tasks(tasks: Sequence[Task], label: str) -> list[Any]:
    """Each task's result, in order. A bar appears once the work has taken two seconds."""
    if cluster := _cluster.get():
        return cluster.map(tasks)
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
