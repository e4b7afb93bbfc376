"""What a reader types, start-up included."""

import sys
from pathlib import Path

from benchmarks.measure import SIZES, Setup, command, report
from rgd_repro.experiments import NAMES
from rgd_repro.files import SHIPPED

RGD_REPRO = Path(sys.executable).with_name("rgd-repro")


def start(setup: Setup) -> None:
    report("--help", "small", "", **command(RGD_REPRO, "--help"))
    report("A bad parameter", "small", "", **command(RGD_REPRO, "run", "--set=nois=1", status=1))
    for name in ("RiemannianDecoder", "ConvexPotentialMap", "read_points", "read_variants"):
        numbers = command(sys.executable, "-c", f"from rgd_repro import {name}")
        report(f"import {name}", "small", "", **numbers)


def book(setup: Setup) -> None:
    """The two commands of ``make book``, and each experiment again with its kernel compiled."""
    run = [RGD_REPRO, "run", f"--device={setup.device}"]
    both = command(*run, "--profile=quick"), command(RGD_REPRO, "book")
    total = {"seconds": sum(x["seconds"] for x in both), "peak_gb": max(x["peak_gb"] for x in both)}
    report("make book", "small", "after the install", **total)
    report("book", "small", "with seven runs", **both[1])
    for name in NAMES:
        report(f"run {name}", "small", "quick", **command(*run, name, "--out=again"))
    sweep = ["branching_diffusion", "--set=depth=6", "--set=sweep={decay: [1, 1.2, 1.5, 2]}"]
    for option in ([], ["--workers=2"]):
        numbers = command(*run, *sweep, *option, "--out=sweep")
        report(" ".join(["A sweep", *option]), "small", "4 points of quick", **numbers)


def own_files(setup: Setup) -> None:
    kinds = {
        "branching_diffusion": "table.csv",
        "cell_cycle": "cells.h5ad",
        "hmtdna": "genomes.hsd",
        "earth_events": "points.csv",
    }
    for name, file in kinds.items():
        for size in SIZES:
            path, out = Path(size, file), f"--out=own/{size}"
            run = command(
                RGD_REPRO, "run", name, f"--set=data={path}", f"--device={setup.device}", out
            )
            report(f"run {name} on a file", size, path.with_suffix(".shape").read_text(), **run)


def million(setup: Setup) -> None:
    """With its metrics and its figures."""
    changes = ["siblings=7875", "depth=7", "models=[best]", "seeds=[0]", "grid_noise=[]"]
    changes += ["epochs=null", "transform_epochs=null"]
    run = RGD_REPRO, "run", "branching_diffusion", f"--device={setup.device}"
    numbers = command(*run, *(f"--set={change}" for change in changes))
    report("run branching_diffusion", "1000000", "1,000,125 × 50", **numbers)


def tests(setup: Setup) -> None:
    report("make test", "small", "after the install", **command("make", "test", cwd=SHIPPED))


def published(setup: Setup) -> None:
    """A GPU makes each result again. On a CPU that takes hours, so the stored times stand."""
    from rgd_repro.runner import storage

    for name in NAMES:
        for profile in ("paper", "best"):
            if setup.device == "cuda":
                run = RGD_REPRO, "run", name, f"--profile={profile}", "--device=cuda"
                report(name, profile, "", **command(*run))
                continue
            own = storage.read(SHIPPED / f"book/results/{profile}/{name}.nc").attrs
            seconds = float("nan") if own["resumed"] else float(own["wall_time_s"])
            report(name, profile, own["hardware"].split(",")[0], seconds=seconds)
