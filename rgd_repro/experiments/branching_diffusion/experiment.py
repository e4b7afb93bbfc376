"""Train and score the models of Table 2, and gather what the figures need."""

from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from rgd_repro.baselines.pvae import fit_pvaes
from rgd_repro.data import branching
from rgd_repro.data.samples import Samples
from rgd_repro.estimator import RiemannianDecoder
from rgd_repro.experiments.branching_diffusion import studies
from rgd_repro.experiments.branching_diffusion.parameters import DECODERS, VAES, Parameters
from rgd_repro.experiments.scores import Score, score_all
from rgd_repro.experiments.sweeps import stack
from rgd_repro.together import fit_all


def _train(parameters: Parameters, samples: Samples, device: str) -> dict[str, list[Any]]:
    """Each named model at each seed."""
    train, validation, _ = samples.split_values()
    seeds = parameters.seeds
    models: dict[str, list[Any]] = {
        name: [RiemannianDecoder(**parameters.decoder(name), seed=s, device=device) for s in seeds]
        for name in parameters.models
        if name in DECODERS
    }
    fit_all([model for row in models.values() for model in row], train, validation=validation)
    for name in VAES:
        if name == "pvae_optimised" and "pvae" in models:
            models[name] = models["pvae"]
        elif name in parameters.models:
            models[name] = fit_pvaes(seeds, train, validation, device, **parameters.vae(name))
    if "pvae_optimised" in models:
        models["pvae_optimised"] = [replace(m, optimised=True) for m in models["pvae_optimised"]]
    return {name: models[name] for name in parameters.models}


def _rows(samples: Samples) -> xr.Dataset:
    """Each row's split, and its place in the tree if there is one."""
    held = np.empty(len(samples.values), "int8")
    for number, rows in enumerate(samples.splits().values()):
        held[rows] = number
    meanings = {"flag_values": [0, 1, 2], "flag_meanings": "train validation test"}
    data = xr.Dataset(
        {"sample_split": ("sample", held, meanings)}, {"sample": np.arange(len(held))}
    )
    if samples.names:
        data.coords["sample_name"] = ("sample", samples.names)
    if samples.node is not None and samples.parent is not None:
        level = np.zeros(len(samples.parent), int)
        for node in range(1, len(level)):
            level[node] = level[samples.parent[node]] + 1
        data = data.assign_coords(node=np.arange(len(level))).assign(
            sample_node=("sample", samples.node),
            node_parent=("node", samples.parent),
            node_level=("node", level),
        )
    return data


def run(parameters: Parameters, device: str = "auto") -> xr.Dataset:
    """Metrics over ``model``, ``seed`` and ``split``, and the data of the figures."""
    if parameters.data == "generated":
        samples = branching.generate(**parameters.tree())
    else:
        samples = branching.load(parameters.data, parameters.data_seed)
    models = _train(parameters, samples, device)

    scored = score_all([Score(row, samples) for row in models.values()])
    scores = [
        score.assign(latent_manifold=row[0].manifold, latent_curvature=row[0].curvature)
        for row, score in zip(models.values(), scored, strict=True)
    ]
    parts = [stack(scores, "model", list(models)), _rows(samples)]

    # Figure 3b's model if it is in the run, and otherwise the first decoder that trained.
    usable = [n for n in models if n in DECODERS and models[n][0].stop_reason_ != "diverged"]
    if usable:
        name = "lorentz_0.5" if "lorentz_0.5" in usable else usable[0]
        train, _, test = samples.split_values()
        parts.append(studies.equation_6(models[name][0], train).assign(featured=name))
        parts.append(studies.prior_samples(models[name][0], train, test))
    if parameters.grid_k and parameters.grid_noise:
        parts += [
            studies.grid(parameters, samples, device),
            studies.noise_profile(parameters.grid_k),
        ]
    if parameters.umap:
        parts.append(studies.umap(samples, parameters.seeds[0]))
    if parameters.other_data:
        parts.append(studies.other_data(parameters.seeds, device))
    result = xr.merge(parts, join="outer", compat="no_conflicts")
    return result.assign_attrs(data=samples.note, data_sha256=samples.sha256())
