"""How long a training step takes."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from rgd_repro.flows.training import Fit


class _Stopwatch:
    def __init__(self) -> None:
        self.times: list[float] = []

    def resume(self) -> None:
        return None

    def update(self, share: float, checkpoint: Callable[[], Any]) -> None:
        self.times.append(time.perf_counter())


def step_seconds(fit: Fit) -> np.ndarray:
    """The mean step of each epoch, with its sampling and its update. The first is left out."""
    fit(watch := _Stopwatch())
    return np.diff(watch.times) / fit.recipe.epoch_steps
