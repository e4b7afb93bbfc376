"""Train and score the models of Table 2, and gather what the figures need."""

import numpy as np
import xarray as xr

from rgd_repro.data import branching
from rgd_repro.data.samples import Samples
from rgd_repro.experiments.branching_diffusion import studies
from rgd_repro.experiments.branching_diffusion.parameters import Parameters
from rgd_repro.experiments.decoders import models as named
from rgd_repro.experiments.decoders.scores import Score, score_all
from rgd_repro.experiments.sweeps import stack


def tree_rows(samples: Samples) -> xr.Dataset:
    """Each row's split, and its place in the tree if there is one."""
    data = named.sample_split(samples.parts())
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
    train, validation = samples.split_values()[:2]
    models = named.train(parameters, train, validation, device)
    del train, validation  # copies, for which scoring a million rows has no room

    scored = score_all([Score(row, samples) for row in models.values()])
    scores = [
        score.assign(named.geometry(row[0]))
        for row, score in zip(models.values(), scored, strict=True)
    ]
    parts = [stack(scores, "model", list(models)), tree_rows(samples)]

    if name := named.featured(models, "lorentz_0.5"):  # Figure 3b's model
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
