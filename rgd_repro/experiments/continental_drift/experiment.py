"""Carry the land of an age to today's, and score that against the true motion."""

import math
from dataclasses import dataclass
from pathlib import Path

import xarray as xr

from rgd_repro.data.downloads import fetch
from rgd_repro.data.land import Land
from rgd_repro.data.plates import SEA, Generated, PlateModel, World
from rgd_repro.experiments.continental_drift import likelihood, maps, transports
from rgd_repro.experiments.continental_drift.parameters import Parameters
from rgd_repro.experiments.continental_drift.transports import Transport, carried
from rgd_repro.experiments.continental_drift.truth import Truth
from rgd_repro.experiments.flows.scores import CHECKS, density_of, divergence, picture
from rgd_repro.experiments.results import described
from rgd_repro.experiments.sweeps import prefixed, stack
from rgd_repro.flows.geometry import SPHERE
from rgd_repro.flows.law import Law
from rgd_repro.tasks import side_by_side

CURVE_SEEDS = 3


def _world(parameters: Parameters) -> tuple[World, str]:
    if parameters.data == "generated":
        return Generated(), "Generated continents with known rotations; not the Earth."
    if parameters.data == "earthbyte":
        files = fetch("earth/coastlines_230-0Ma.gpmlz"), fetch("earth/rotations_230-0Ma.rot")
        note = (
            "EarthByte's plate model (Müller et al. 2016, CC BY 3.0), in place of the paper's maps."
        )
        return PlateModel(*files), note
    polygons, rotations = (
        Path(x or "").expanduser() for x in (parameters.data, parameters.rotations)
    )
    return PlateModel(polygons, rotations), f"Your plate model {polygons.name}."


@dataclass(frozen=True)
class _Study:
    """One age: its grid of plates, its land, the true motion, and each model's fits by seed."""

    grid: xr.DataArray
    then: Land
    truth: Truth
    fits: dict[str, list[Transport]]


def _study(world: World, today: Land, age: float, parameters: Parameters, device: str) -> _Study:
    truth = Truth.of(world, age, parameters.samples // 16)
    grid = maps.plates(world, age, parameters.samples)
    then = Land.of(grid.values != SEA)
    names = parameters.models
    fits = side_by_side(lambda name: transports.fit(name, then, today, parameters, device), names)
    return _Study(grid, then, truth, dict(zip(names, fits, strict=True)))


def _scores(study: _Study, today: Land, parameters: Parameters, whole: bool) -> xr.Dataset:
    """The errors and the KL; and with ``whole``, the parting and the checks."""

    def one(model: Transport) -> xr.Dataset:
        ends, scores = (
            carried(model, study.truth.then),
            dict.fromkeys(("kl", "kl_error", "ess"), math.nan),
        )
        if isinstance(model, Law):
            scores = divergence(model, today, parameters.samples // 8)
        row = study.truth.errors(ends).assign(scores).assign(diverged=model is None)
        if not whole:
            return row[["error_km", "kl"]]
        checks = dict.fromkeys(CHECKS, math.nan)
        if isinstance(model, Law) and model.values:
            checks = model.checks(parameters.samples // 64)
        return row.assign(checks).assign(study.truth.parting(ends))

    rows = [stack([*map(one, fits)], "seed", parameters.seeds) for fits in study.fits.values()]
    return stack(rows, "model", parameters.models)


def run(parameters: Parameters, device: str = "auto") -> xr.Dataset:
    """``error_km`` and ``kl`` over ``model`` and ``seed``, and the data of the figures."""
    (world, note), age, samples = _world(parameters), parameters.age, parameters.samples
    land = (maps.plates(world, 0, samples) != SEA).astype("int8")
    today = Land.of(land.values)
    study = _study(world, today, age, parameters, device)
    first = {name: fits[0] for name, fits in study.fits.items()}
    shown = max(first, key=parameters.model_names.index)
    law = first[shown]
    parts: list[xr.Dataset | dict] = [
        _scores(study, today, parameters, whole=True),
        prefixed(study.truth.parting(study.truth.today), "true"),
        maps.displacements(world, age, study.grid, first),
        maps.paths(study.truth, first, shown),
        {
            "land_then": (study.grid != SEA).astype("int8"),
            "land_today": land,
            "base_density": picture(SPHERE, study.then, samples),
            "target_density": picture(SPHERE, today, samples),
            "density": density_of(law if isinstance(law, Law) else None, SPHERE, samples),
            "age_ma": age,
        },
    ]
    if parameters.ages:
        few = parameters.with_values(seeds=parameters.seeds[:CURVE_SEEDS])
        curve = side_by_side(
            lambda other: _scores(_study(world, today, other, few, device), today, few, False),
            parameters.ages,
        )
        parts.append(prefixed(stack(curve, "age", parameters.ages), "curve", ("age", "seed")))
    if parameters.figure_7:
        parts.append(prefixed(likelihood.fit(land, parameters, device), "likelihood"))
    result = described(xr.merge(parts, join="exact", compat="no_conflicts"), **maps.MEANINGS)
    return result.assign_attrs(data=note, data_sha256=world.sha256)
