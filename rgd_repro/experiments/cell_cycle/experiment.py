"""Train and score the models of Table 1, and gather what the figures need."""

from functools import partial

import numpy as np
import xarray as xr

from rgd_repro.baselines.angle import PrincipalAngle
from rgd_repro.data.samples import SPLITS
from rgd_repro.experiments.cell_cycle import phases
from rgd_repro.experiments.cell_cycle.cells import Cells, load
from rgd_repro.experiments.cell_cycle.parameters import Parameters
from rgd_repro.experiments.decoders import models as named
from rgd_repro.experiments.decoders.scores import Score, score_all
from rgd_repro.experiments.results import with_copy
from rgd_repro.experiments.sweeps import stack
from rgd_repro.tasks import side_by_side

COLOURS = 32  # the known phase is stored only as one of so many classes


def _cells(cells: Cells, parameters: Parameters) -> xr.Dataset:
    """What is known of each cell, and its place in Figure 2a."""
    obs, samples = cells.table.obs, cells.samples
    result = named.sample_split(samples.parts())
    if "phase" in obs:
        share = np.floor(obs["phase"].to_numpy(float) / phases.TURN % 1 * COLOURS) + 0.5
        result["sample_phase"] = "sample", share * phases.TURN / COLOURS
    result["sample_resting"] = (
        "sample",
        np.broadcast_to(obs.get("resting", 0), len(obs)).astype("i1"),
    )
    if "name" in obs:
        result["sample_name"] = "sample", obs["name"].to_numpy(str)
    if parameters.umap:
        plane = cells.table.obsm.get("X_umap")  # the paper shows the study's own
        plane = named.umap(samples.values, parameters.seeds[0]) if plane is None else plane
        result["umap_plane"] = ("sample", "plane"), plane[:, :2]
    return result


def _one(cells: Cells, parameters: Parameters, device: str) -> xr.Dataset:
    train, validation, _ = cells.samples.split_values()
    models = named.train(parameters, train, validation, device)
    if "pca_angle" in parameters.models:
        models["pca_angle"] = [PrincipalAngle(train, seed) for seed in parameters.seeds]
    models = {name: models[name] for name in parameters.models}
    splits = SPLITS if cells.samples.held_out else ("train",)
    scored = score_all([Score(row, cells.samples, splits) for row in models.values()])
    scores = [
        s.assign(named.geometry(row[0])) for row, s in zip(models.values(), scored, strict=True)
    ]
    result = stack(scores, "model", list(models)).reindex(split=list(SPLITS))
    result = result.merge(_cells(cells, parameters)).assign(source_note=cells.samples.note)

    name = named.featured(models, "best", "sphere") or next(iter(models))
    z = result["latent"].sel(model=name).dropna("axis", how="all").values
    result["latent"] = result["latent"].astype("float32")
    if not z.size:
        if cells.whole is not None:
            raise ValueError(
                f"{name} diverged, so there is no phase; lower lr, or rescale the data."
            )
        return result.assign(featured="")
    phase, turned = phases.oriented(phases.angle_of(z), cells.table)
    result = result.merge(phases.curves(cells.table, models[name][0].inverse_transform(z), phase))
    result = result.assign(
        phase=("sample", phase, {"units": "rad"}), oriented=turned, featured=name
    )
    if cells.whole is None:
        return result
    about = {"model": name, "genes": list(cells.table.var_names), "oriented": turned}
    about["note"] = cells.samples.note
    return with_copy(result, partial(phases.write_copy, cells.whole, z, phase, about))


def run(parameters: Parameters, device: str = "auto") -> xr.Dataset:
    """Metrics over ``source``, ``model``, ``seed`` and ``split``, and the data of the figures."""
    sources = parameters.sources()
    loaded = [load(source, parameters) for source in sources]
    labels = [source if source in parameters.data_sets else "own" for source in sources]
    parts = side_by_side(partial(_one, parameters=parameters, device=device), loaded)
    result = stack(parts, "source", labels)
    return result.assign_attrs(
        data=" ".join(cells.samples.note for cells in loaded),
        data_sha256=" ".join(cells.samples.sha256() for cells in loaded),
    )
