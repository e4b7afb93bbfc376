"""What a notebook calls: gather its parameters, train with checkpoints, and store the result."""

import difflib
import json
import shutil
import time
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import joblib
import xarray as xr
from filelock import FileLock, Timeout

from rgd_repro.cluster import on_cluster
from rgd_repro.experiments.results import COPY, MODEL
from rgd_repro.experiments.sweeps import sweep
from rgd_repro.runner import provenance, storage
from rgd_repro.runner.parameters import OPTIONS, declared, edited, resolve
from rgd_repro.tasks import resuming


def _changes(experiment: str, variables: dict[str, Any]) -> dict[str, Any]:
    """The variables that are parameters, with any misspelt ones: papermill only warns of those."""
    known = [*declared(experiment).model_fields, *OPTIONS]
    return {
        name: value
        for name, value in variables.items()
        if name not in (*OPTIONS, "Out")
        and not name.startswith("_")
        and (name in known or isinstance(value, str | int | float | list | dict))
        and difflib.get_close_matches(name, known, 1)
    }


def run_experiment(experiment: str, variables: dict[str, Any]) -> xr.Dataset:
    """Run with a notebook's ``globals()``: the ``OPTIONS``, and any parameters.

    The result is also written to ``out``. Until it is, ``out/.resume`` keeps the work so far.
    """
    changes = _changes(experiment, variables)
    profile, parameters = resolve(experiment, variables["profile"], changes)
    device, out = variables["device"], storage.folder(variables["out"])
    written = [(out / f"{experiment}{suffix}").resolve() for suffix in storage.SUFFIXES]
    if Path(getattr(parameters, "data", "")).expanduser().resolve() in written:
        raise ValueError(f"data is a file that this run writes in {out}; choose another --out.")
    changed = set(changes) | edited(experiment, profile)
    attributes: dict[str, Any] = provenance.record(device) | {
        "experiment": experiment,
        "profile": profile,
        "parameters": parameters.model_dump_json(),
        "changed": json.dumps(parameters.model_dump(include=changed)),
    }
    run = import_module(f"rgd_repro.experiments.{experiment}.experiment").run
    work = out / ".resume" / f"{experiment}-{joblib.hash(attributes['parameters'])}"
    try:
        lock = FileLock(work.with_name(f"{experiment}.lock")).acquire(blocking=False)
    except Timeout:
        raise ValueError(
            f"another run of {experiment} is writing to {out}; wait, or choose another --out."
        ) from None
    with lock, resuming(work):
        attributes["resumed"], start = int(work.exists()), time.perf_counter()
        with on_cluster(variables.get("workers"), variables.get("scheduler")) as client:
            result = sweep(partial(run, device=device), parameters)
            if client:
                attributes["hardware"] += f"; trained by {len(client.nthreads())} Dask worker(s)"
        result.attrs |= attributes | {"wall_time_s": time.perf_counter() - start}
        model, copy = (result[k].values.flat[0] if k in result else None for k in (MODEL, COPY))
        result = result.drop_vars([MODEL, COPY], errors="ignore")
        storage.write(result, out / f"{experiment}.nc", model, copy)
        shutil.rmtree(work, ignore_errors=True)
    return result
