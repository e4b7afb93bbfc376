"""Sending tasks to Dask, an optional extra. It runs a task again if its worker dies."""

import copy
import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from contextlib import ExitStack, contextmanager
from contextvars import copy_context
from typing import Any
from unittest.mock import patch

import torch
from tqdm import tqdm

from rgd_repro import tasks, worker
from rgd_repro.settings import check_cluster

CONNECT_SECONDS = 10


class _Cluster:
    """Threads keep it fed. They take turns, each until it waits, so none sees another at work."""

    def __init__(self, client: Any, bar: tqdm) -> None:
        self.client, self.bar, self.turn = client, bar, threading.Semaphore(0)
        self.sent: list[Any] = []
        self.failure: BaseException | None = None

    @contextmanager
    def _waiting(self) -> Iterator[None]:
        self.turn.release()
        try:
            yield
        finally:
            self.turn.acquire()

    def map(self, work: Sequence[tasks.Task]) -> list[Any]:
        import cloudpickle
        from distributed import KilledWorker, as_completed

        if self.failure:
            raise self.failure
        records = [tasks.Record(task) for task in work]
        results, own = {record.key: record.result() for record in records}, {}
        shared = tasks.source_hash(), torch.get_num_threads()
        for task, record in zip(work, records, strict=True):
            if results[record.key] is None:
                given = cloudpickle.dumps(task), *shared, record.checkpoint
                own[self.client.submit(worker.work, *given, key=record.key)] = record
        self.sent += own
        self.bar.total += len(own)
        try:
            with self._waiting():
                for future in as_completed(own, loop=self.client.loop):
                    results[future.key] = own[future].keep(future.result())
                    self.bar.update()
        except KilledWorker:
            raise ValueError(
                "one task ended several workers, perhaps for lack of memory; use fewer workers."
            ) from None
        finally:
            self.sent = [future for future in self.sent if future not in own]
        return [copy.deepcopy(results[record.key]) for record in records]  # tasks may be equal

    def side_by_side(self, function: Callable[[Any], Any], items: list[Any]) -> list[Any]:
        def in_turn(item: Any) -> Any:
            with self.turn:
                return function(item)

        pool = futures.ThreadPoolExecutor(max(4, 2 * len(self.client.nthreads())))
        with warnings.catch_warnings(), self._waiting(), pool:
            begun = [pool.submit(copy_context().run, in_turn, item) for item in items]
            try:
                for future in futures.as_completed(begun):
                    future.result()
            except BaseException as error:  # the first one ends all other work
                self.failure = self.failure or error
                pool.shutdown(wait=False, cancel_futures=True)
                with self.turn:
                    self.client.cancel(self.sent)
                raise self.failure from None
        return [future.result() for future in begun]


@contextmanager
def _own_cluster(workers: int) -> Iterator[Any]:
    """Processes on this machine. They answer only this process, by keys made for the run."""
    import dask
    from distributed import LocalCluster

    settings: dict[str, Any] = {
        "distributed.nanny.pre-spawn-environ": {"OPENBLAS_NUM_THREADS": 1, "TQDM_DISABLE": 1},
        "distributed.scheduler.worker-ttl": None,  # UMAP holds the interpreter for minutes
        "distributed.scheduler.http.routes": [],
        "distributed.worker.http.routes": [],
    }
    with (
        patch.dict(os.environ),  # Dask leaves the workers' variables in it
        dask.config.set(settings),
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            memory_limit=None,
            security=True,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs="CRITICAL",
        ) as cluster,
    ):
        yield cluster


@contextmanager
def on_cluster(workers: int | None = None, scheduler: Any = None) -> Iterator[Any]:
    """Send every fit to so many new ``workers``, or to a Dask ``scheduler``: an address or cluster.

    It gives Dask's client. With neither, fits stay in this process, and it gives None.
    """
    if not check_cluster(workers, scheduler):
        with tasks.sending(None):
            yield None
        return
    from distributed import Client

    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", "Sending large")  # scattered data dies with a worker
        place = stack.enter_context(_own_cluster(workers)) if workers else scheduler
        try:
            client = stack.enter_context(
                Client(place, timeout=CONNECT_SECONDS, set_as_default=False)
            )
        except (OSError, ValueError) as error:
            raise ValueError(
                f"no Dask scheduler answers at {place} ({error}); give the address that "
                "`dask scheduler` prints, or use workers."
            ) from None
        layout = "On the cluster: {n} of {total} tasks so far, {elapsed}"
        bar = stack.enter_context(tqdm(total=0, file=sys.stderr, bar_format=layout, delay=2))
        stack.enter_context(tasks.sending(_Cluster(client, bar)))
        yield client
