"""What a Dask worker runs. PyTorch is imported late, as it reads the environment only once."""

import os
import threading
from pathlib import Path
from typing import Any

_alone = threading.Lock()  # a task sets the threads and precision of its whole process


def work(pickled: bytes, source: str, threads: int, checkpoint: Path | None) -> Any:
    """A task's result. It takes as many threads as the client would, since they decide rounding.

    It keeps checkpoints only if this machine sees the client's folder.
    """
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # idle threads would starve other workers
    import cloudpickle
    import torch
    from dask.system import CPU_COUNT
    from tqdm import tqdm

    from rgd_repro import tasks

    if source != tasks.source_hash():
        raise ValueError("a worker has another version of rgd-repro; install this one there.")
    shared = checkpoint if checkpoint and checkpoint.parent.is_dir() else None
    with _alone:
        torch.set_num_threads(min(threads, CPU_COUNT))
        return cloudpickle.loads(pickled)(tasks.Progress(tqdm(total=1, disable=True), shared))
