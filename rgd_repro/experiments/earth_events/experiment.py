"""Fit places on the globe by maximum likelihood, and score those held out."""

import hashlib
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import xarray as xr

from rgd_repro.data import events
from rgd_repro.data.downloads import fetch
from rgd_repro.data.points import read_points
from rgd_repro.experiments.earth_events import maps
from rgd_repro.experiments.earth_events.parameters import EVENTS, Parameters
from rgd_repro.experiments.flows import held_out
from rgd_repro.experiments.results import described, with_model
from rgd_repro.experiments.sweeps import stack
from rgd_repro.flows.geometry import SPHERE
from rgd_repro.tasks import side_by_side


def _load(parameters: Parameters) -> tuple[dict[str, np.ndarray], str]:
    data = parameters.data
    if data == "generated":
        return {"generated": events.generate()}, "Simulated events along arcs; not real data."
    if data not in parameters.data_sets:
        points = read_points(data, parameters.columns or None)
        return {"yours": points}, f"Your file {Path(data).name}: {len(points):,} points."
    names = EVENTS if data == "benchmark" else (data,)
    found = {name: read_points(fetch(f"earth/{name}.csv")) for name in names}
    return found, " ".join(events.CREDITS[name] for name in names)


def run(parameters: Parameters, device: str = "auto") -> xr.Dataset:
    """``nll`` over ``events``, ``protocol``, ``model``, ``seed`` and ``split``; and maps."""
    sets, note = _load(parameters)

    def one(points: np.ndarray) -> tuple[xr.Dataset, Any]:
        x = SPHERE.embed(torch.tensor(points))
        compare = partial(held_out.compare, SPHERE, x, parameters=parameters, device=device)
        scores, flows = zip(*side_by_side(compare, parameters.protocols), strict=True)
        law = flows[0].law_ if flows[0] else None
        part = stack(list(scores), "protocol", list(parameters.protocols)).assign(count=len(x))
        views = (view(points, law, parameters.samples) for view in (maps.whole, maps.close_up))
        return xr.merge([part, *views]), flows[0]

    parts, flows = zip(*side_by_side(one, sets.values()), strict=True)
    result = described(
        stack(list(parts), "events", list(sets)),
        density=("sr-1", "probability density of the first seed's flow"),
        recorded=("1", "points in the cell"),
    )
    digest = hashlib.sha256(np.concatenate(list(sets.values())).round(9).tobytes()).hexdigest()
    result = with_model(result, flows[0] if len(sets) == 1 else None)
    return result.assign_attrs(data=note, data_sha256=digest)
