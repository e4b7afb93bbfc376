"""Plant faults in a scratch copy, one at a time, and report which checks fail. ``make faults``.

It fails unless the unit tests catch each one, and the notebook each one that changes its result.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]


class Fault(NamedTuple):
    name: str
    file: str
    right: str
    wrong: str
    tests: str
    notebook: str | None  # None where no quick run reaches the fault


FAULTS = [
    Fault(
        "a flipped log-determinant",
        "flows/maps.py",
        "log_det + shrink, sign)",
        "-log_det - shrink, sign)",
        "flows",
        "sphere_flows",
    ),
    Fault(
        "no noise",
        "decoder/training.py",
        "if not any(self.noises):",
        "if True:",
        "training",
        "branching_diffusion",
    ),
    Fault(
        "the wrong curvature",
        "manifolds.py",
        "torch.tensor(-1 / curvature,",
        "torch.tensor(-curvature,",
        "manifolds",
        "branching_diffusion",
    ),
    Fault(
        "frozen latents",
        "decoder/training.py",
        "if number >= recipe.hold * recipe.epochs:",
        "if False:",
        "training",
        "cell_cycle",
    ),
    Fault(
        "test points among the training ones",
        "experiments/flows/held_out.py",
        "Split(x[part == 0],",
        "Split(x[part != 1],",
        "held_out",
        "earth_events",
    ),
    Fault(
        "validation rows that train the decoder",
        "decoder/training.py",
        "(slice(i, i + size), False)",
        "(slice(i, i + size), True)",
        "training",
        "branching_diffusion",
    ),
    Fault(
        "test rows among the training ones",
        "data/samples.py",
        "return dict(zip(SPLITS, parts, strict=True))",
        "return dict(zip(SPLITS, [*parts[:2], parts[0][: len(parts[2])]], strict=True))",
        "data",
        "branching_diffusion",
    ),
    Fault(
        "copies of a genome in two splits",
        "data/mtdna/panels.py",
        "own[first_copies(table.X)]",
        "own",
        "hmtdna",
        "hmtdna",
    ),
    Fault(
        "latitude and longitude swapped",
        "data/points.py",
        "np.radians(latitude), np.radians(longitude)",
        "np.radians(longitude), np.radians(latitude)",
        "points",
        "earth_events",
    ),
    Fault(
        "latitude and longitude swapped in a file",
        "data/points.py",
        "return unit_vectors(latitude, longitude)",
        "return unit_vectors(longitude, latitude)",
        "points",
        None,
    ),
    Fault(
        "plates turned the wrong way",
        "experiments/continental_drift/truth.py",
        "age, back=True)",
        "age, back=False)",
        "drift",
        "continental_drift",
    ),
    Fault(
        "the base's normaliser lost",
        "flows/densities.py",
        "-self.surface.log_volume)",
        "0.0)",
        "flows",
        "sphere_flows",
    ),
    Fault(
        "a target's normaliser lost",
        "data/densities.py",
        " - math.log(len(modes))",
        "",
        "flow_experiments",
        "torus_flows",
    ),
    Fault(
        "a dropped variant",
        "data/mtdna/reader.py",
        "rows = [set(genome) for genome in genomes]",
        "rows = [set(sorted(genome)[:-1]) for genome in genomes]",
        "variants",
        "hmtdna",
    ),
]


def caught(copy, *arguments):
    """Whether a test fails. Any other end of pytest's, such as finding no test, is an error."""
    command = [sys.executable, "-m", "pytest", "-qx", "--nbval-lax", *arguments]
    environment = os.environ | {"PYTHONPATH": str(copy)}
    done = subprocess.run(command, cwd=copy, env=environment, capture_output=True, text=True)
    if done.returncode not in (0, 1):
        sys.exit(done.stdout + done.stderr)
    failed = [line for line in done.stdout.splitlines() if line.startswith(("FAILED", "ERROR"))]
    print(" ", *failed or [f"MISSED by {arguments[0]}"], flush=True)
    return bool(done.returncode)


def main(names):
    found = []
    with tempfile.TemporaryDirectory() as scratch:
        copy, others = Path(scratch, "copy"), shutil.ignore_patterns(".*", "_build", "runs")
        shutil.copytree(ROOT, copy, ignore=others)
        for fault in (fault for fault in FAULTS if fault.name in names or not names):
            print(fault.name)
            path = copy / "rgd_repro" / fault.file
            source = path.read_text()
            path.write_text(source.replace(fault.right, fault.wrong))
            found.append(caught(copy, f"tests/test_{fault.tests}.py"))
            if fault.notebook:
                found.append(caught(copy, f"notebooks/{fault.notebook}.ipynb"))
            path.write_text(source)
    return not (found and all(found))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
