"""The paper recipes against yardsticks: scripts that print the seconds of plain code last."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable

import numpy as np
from scipy import sparse

from benchmarks.measure import Setup, report
from rgd_repro import RiemannianDecoder, fit_all

FIT = """
import sys, time
from rgd_repro import ConvexPotentialMap, fit_all
from rgd_repro.data.densities import four_modes

models, steps, device = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
for _ in range(2):
    flows = [
        ConvexPotentialMap(recipe="paper", steps=steps, seed=seed, device=device)
        for seed in range(models)
    ]
    start = time.perf_counter()
    fit_all(flows, four_modes())
    print((time.perf_counter() - start) / steps / models)
"""


def plain_epoch(setup: Setup, *options: str) -> float:
    command = [sys.executable, f"{setup.yardsticks}/decoder.py", f"--device={setup.device}"]
    return float(subprocess.check_output([*command, *options]).split()[-1])


def plain_step(setup: Setup, *options: str) -> float:
    command = [setup.jax, f"{setup.yardsticks}/flow.py", *options]
    printed = subprocess.check_output(command, env=os.environ | {"JAX_PLATFORMS": setup.device})
    return float(printed.split()[-1])


def _epoch(setup: Setup, data: np.ndarray | sparse.csr_array, models: int) -> float:
    """An epoch of one model: a long ``fit_all`` less a short one, which leaves out set-up."""
    rows, features = data.shape
    train, validation = data[: int(0.82 * rows)], data[-int(0.09 * rows) :]

    def seconds(epochs: int) -> float:
        shared = {"recipe": "paper", "noise": 0.5, "epochs": epochs, "device": setup.device}
        stack = [RiemannianDecoder(seed=seed).set_params(**shared) for seed in range(models)]
        start = time.perf_counter()
        fit_all(stack, train, validation=validation)
        return time.perf_counter() - start

    short, extra = (5, 200) if setup.device == "cuda" else (2, max(15, 5000 // features // models))
    seconds(short)  # the first call loads kernels; on a GPU, the short fit has every graph
    return (seconds(short + extra) - seconds(short)) / extra / models


def _compare(given: str, rounds: int, pairs: Callable[[], dict[str, tuple[float, float]]]) -> None:
    """Rounds of the yardstick's seconds and ours, by feature."""
    every = [pairs() for _ in range(rounds)]
    for feature in every[0]:
        plain, ours = np.array([each[feature] for each in every]).T
        low, ratio, high = np.quantile(plain / ours, [0, 0.5, 1])
        seconds = {"seconds": np.median(ours), "yardstick_s": np.median(plain)}
        report(feature, "", given, **seconds, ratio=ratio, ratio_low=low, ratio_high=high)


def decoder(setup: Setup) -> None:
    def pairs() -> dict[str, tuple[float, float]]:
        plain = plain_epoch(setup)
        return {name: (plain, _epoch(setup, data, models)) for name, models in stacks.items()}

    data = np.random.default_rng(0).normal(size=(6350, 50))
    stacks = {"Decoder epoch, one model": 1, "Decoder epoch a model, 30 stacked": 30}
    _compare("6,350 × 50", 5, pairs)


def genomes(setup: Setup) -> None:
    def pairs() -> dict[str, tuple[float, float]]:
        return {"hmtDNA epoch": (plain_epoch(setup, *options), _epoch(setup, data, 1))}

    data = sparse.csr_array(np.random.default_rng(0).normal(size=(36627, 2600)) > 2.3)
    options = ["--samples=36627", "--features=2600", "--batch=2048", "--binary", "--epochs=4"]
    _compare("36,627 × 2,600", 3, pairs)


def _steps(setup: Setup, models: int, steps: int) -> list[float]:
    """A fit's time over its steps and flows: in a process that must compile, and then again."""
    with tempfile.TemporaryDirectory() as empty:
        caches = dict.fromkeys(("NUMBA_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR"), empty)
        command = [sys.executable, "-W", "ignore", "-c", FIT, str(models), str(steps), setup.device]
        return list(map(float, subprocess.check_output(command, env=os.environ | caches).split()))


def flow(setup: Setup) -> None:
    def pairs() -> dict[str, tuple[float, float]]:
        plain, single, found = plain_step(setup), plain_step(setup, "--float32"), {}
        for name, models in (("Flow step, one flow", 1), ("Flow step a flow, ten stacked", 10)):
            first, later = _steps(setup, models, steps)
            found[name] = plain, later
            found[f"{name}, with compiling"] = plain, first
            found[f"{name}, against float32"] = single, later
        return found

    steps = 50_000 if setup.device == "cuda" else 4000
    _compare(f"{steps:,} steps", 3, pairs)
