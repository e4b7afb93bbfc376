"""Time everything on one device, into the dataset of the book's speed page.

Each part replaces its own rows when it ends. Run this in a clone, with nothing else running.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from shutil import which

import pandas as pd
import xarray as xr

from benchmarks.measure import Setup
from rgd_repro.backend import choose_device
from rgd_repro.files import SHIPPED, atomic
from rgd_repro.runner import provenance, storage

MANIFOLDS = ("euclidean", "circle", "sphere", "torus", "hyperbolic", "positive definite")
READERS = ("table", "h5ad", "10x", "genes", "vcf", "hsd", "points", "angles")
PARTS = {
    "ratios": [["ratios.decoder"], ["ratios.genomes"], ["ratios.flow"]],
    "quality": [["quality.decoder"], ["quality.flow"]],
    "scale": [
        *(["scale.decoder", rows] for rows in ("6350", "100000", "1000000")),
        ["scale.flow"],
        ["scale.loaded_flow"],
        ["commands.million"],
    ],
    "commands": [["files.write"], ["commands.start"], ["commands.book"], ["commands.own_files"]],
    "readers": [["files.write"], *(["files.read", kind] for kind in READERS), ["files.genbank"]],
    "decoders": [*(["decoders.dense", name] for name in MANIFOLDS), ["decoders.genomes"]],
    "flows": [[f"flows.{f}", name] for name in ("sphere", "torus") for f in ("points", "density")],
    "others": [["others.baselines"], ["others.metrics"], ["others.plots"]],
    "tests": [["commands.tests"]],
    "published": [["commands.published"]],
}
"""Each part's jobs. A job has a new process, and nothing that was compiled before it."""

LABELS = ["part", "feature", "size"]


def _measured(part: str, setup: Setup) -> pd.DataFrame:
    rows: list[dict] = []
    with tempfile.TemporaryDirectory() as folder:
        for number, job in enumerate(PARTS[part]):
            print(*job, file=sys.stderr)
            caches = dict.fromkeys(
                ("NUMBA_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR"), f"{folder}/compiled/{number}"
            )
            printed = subprocess.check_output(
                [
                    sys.executable,
                    "-W",
                    "ignore",
                    "-m",
                    "benchmarks.measure",
                    json.dumps(setup),
                    *job,
                ],
                cwd=folder,
                env=os.environ | caches | {"PYTHONPATH": str(SHIPPED), "TQDM_DISABLE": "1"},
            )
            rows += map(json.loads, printed.splitlines())
    record = provenance.record(setup.device)
    return pd.DataFrame(rows).assign(part=part, device=setup.device, **record)


def _store(rows: pd.DataFrame, path: Path) -> None:
    """One entry of ``case`` for each feature, size and device."""
    if path.exists():
        kept = storage.read(path).to_dataframe()
        same = (kept["part"] == rows["part"][0]) & (kept["device"] == rows["device"][0])
        rows = pd.concat([kept[~same], rows], ignore_index=True)
    rows = rows.sort_values("part", key=lambda x: x.map(list(PARTS).index), kind="stable")
    speed = xr.Dataset({name: ("case", rows[name].to_numpy()) for name in rows})
    speed = speed.set_coords([*LABELS, "device"]).assign_attrs(
        format_version=storage.FORMAT_VERSION
    )
    texts = {name: {"dtype": "S1", "zlib": True} for name in rows if speed[name].dtype == object}
    with atomic(path) as scratch:
        speed.to_netcdf(scratch, engine="h5netcdf", encoding=texts)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("yardsticks", type=Path, help="the folder of decoder.py and flow.py")
    parser.add_argument("--jax", default=sys.executable, help="a Python with jax and optax")
    parser.add_argument("--device", choices=("auto", "cpu", "cuda"), default="auto")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS), metavar="PART")
    parser.add_argument("--out", type=Path, default=SHIPPED / "book/results/speed.nc")
    arguments = parser.parse_args()
    if not (arguments.yardsticks / "decoder.py").is_file():
        parser.error(f"{arguments.yardsticks} has no decoder.py; give the yardsticks' folder.")
    jax = str(Path(which(arguments.jax) or arguments.jax).absolute())
    setup = Setup(choose_device(arguments.device).type, str(arguments.yardsticks.resolve()), jax)
    for part in arguments.only:
        rows = _measured(part, setup)
        print(rows.iloc[:, : rows.columns.get_loc("part")].round(4).to_string(index=False))
        _store(rows, arguments.out)


main()
