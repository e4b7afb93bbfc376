"""Time an epoch of the paper recipe against a yardstick, and store the book's speed table.

The yardstick is a script that times Listings S1 and S2, written plainly, and prints the seconds of
an epoch last. Run this with nothing else running.
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy import sparse

from rgd_repro import RiemannianDecoder, fit_all
from rgd_repro.backend import choose_device
from rgd_repro.data.downloads import fetch
from rgd_repro.files import SHIPPED
from rgd_repro.plots.speed import SPEEDS
from rgd_repro.runner import provenance, storage


class Case(NamedTuple):
    samples: int
    features: int
    options: list[str]  # the yardstick's others
    models: tuple[int, ...]
    rounds: int


CASES = {
    "speed": Case(6350, 50, [], (1, 30), 5),
    "sparse_speed": Case(36627, 2600, ["--batch=2048", "--binary", "--epochs=4"], (1,), 3),
}
_READ = (
    "import resource, sys; from rgd_repro import read_variants; read_variants(sys.argv[1]); "
    "print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)"
)


def reading() -> dict[str, float]:
    """A new process that reads the GenBank VCF, with its imports. Linux counts memory in KiB."""
    path = fetch("hmtdna/genbank_44299.vcf.gz")
    start = time.perf_counter()
    peak = int(subprocess.check_output([sys.executable, "-W", "ignore", "-c", _READ, path]))
    return {"read_s": time.perf_counter() - start, "read_gb": peak * 1024 / 1e9}


def epoch_seconds(case: Case, models: int, device: str) -> float:
    """An epoch of one model: a long ``fit_all`` less a short one, which leaves out set-up."""
    data = np.random.default_rng(0).normal(size=(case.samples, case.features))
    data = sparse.csr_array(data > 2.3) if "--binary" in case.options else data
    train, validation = data[: int(0.82 * case.samples)], data[-int(0.09 * case.samples) :]

    def seconds(epochs: int) -> float:
        shared = {"recipe": "paper", "noise": 0.5, "epochs": epochs, "device": device}
        stack = [RiemannianDecoder(seed=seed).set_params(**shared) for seed in range(models)]
        start = time.perf_counter()
        fit_all(stack, train, validation=validation)
        return time.perf_counter() - start

    extra = max(15, 5000 // case.features // models)
    seconds(2)  # the first call loads kernels
    return (seconds(2 + extra) - seconds(2)) / extra / models


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("yardstick", type=Path)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--case", choices=CASES, default="speed")
    parser.add_argument("--out", type=Path, help="by default, the book's own file")
    arguments = parser.parse_args()
    device = str(choose_device(arguments.device))
    name, case = arguments.case, CASES[arguments.case]
    command = [sys.executable, arguments.yardstick, "--device", device, *case.options]
    command += [f"--samples={case.samples}", f"--features={case.features}"]
    read = reading() if name == "sparse_speed" else {}  # first: a child inherits the peak memory
    plain, ours = [], []
    for _ in range(case.rounds):
        plain.append(float(subprocess.check_output(command).split()[-1]))
        ours.append([epoch_seconds(case, models, device) for models in case.models])
    speed = xr.Dataset(
        {"yardstick_s": ("round", plain), "epoch_s": (("round", "models"), ours), **read},
        {"models": list(case.models)},
        provenance.record(device),
    )
    speed["ratio"] = speed["yardstick_s"] / speed["epoch_s"]
    storage.write(speed, arguments.out or SHIPPED / f"book/results/{name}.nc")
    print(SPEEDS[name].render(speed).content)


if __name__ == "__main__":
    main()
