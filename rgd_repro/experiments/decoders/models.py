"""Train an experiment's named models, and the UMAP that the paper shows beside them."""

import warnings
from dataclasses import replace
from functools import partial
from operator import call
from typing import Any

import numpy as np
import torch
import xarray as xr

from rgd_repro.baselines.posteriors import Diffusion, Posterior, VonMisesFisher, WrappedNormal
from rgd_repro.baselines.vae import fit_vaes
from rgd_repro.data.samples import SPLITS
from rgd_repro.estimator import RiemannianDecoder
from rgd_repro.experiments.decoders.parameters import OPTIMISED, DecoderParameters
from rgd_repro.stopping import Monitor
from rgd_repro.tasks import map_tasks, side_by_side
from rgd_repro.together import fit_all


def _law(name: str) -> Posterior:
    kind, _, manifold = name.partition("_")
    laws: dict[str, Posterior] = {"pvae": WrappedNormal(), "svae": VonMisesFisher()}
    return laws.get(kind, Diffusion(manifold))


def train(
    parameters: DecoderParameters, rows: Any, validation: Any, device: str
) -> dict[str, list[Any]]:
    """Each decoder and VAE of ``models``, at each seed."""
    seeds, wanted = parameters.seeds, parameters.models
    validation = validation if validation.shape[0] else None
    models: dict[str, list[Any]] = {
        name: [RiemannianDecoder(**parameters.decoder(name), seed=s, device=device) for s in seeds]
        for name in wanted
        if name in parameters.decoders
    }
    vaes = {name: name.removesuffix(OPTIMISED) for name in parameters.vaes if name in wanted}
    if vaes and validation is None:
        raise ValueError(f"the data is too small to validate {min(vaes)}; remove it from models.")
    decoders = [model for row in models.values() for model in row]
    work = {"": partial(fit_all, decoders, rows, validation=validation)} | {
        kind: partial(fit_vaes, _law(kind), seeds, rows, validation, device, **parameters.vae(kind))
        for kind in vaes.values()
    }
    fitted = dict(zip(work, side_by_side(call, work.values()), strict=True))
    for name, kind in vaes.items():
        models[name] = [replace(fit, optimised=name != kind) for fit in fitted[kind]]
    return {name: models[name] for name in wanted if name in models}


def featured(models: dict[str, list[Any]], *preferred: str) -> str | None:
    """The first of the preferred decoders, or else of any, whose first seed did not diverge."""
    usable = [
        name
        for name, (first, *_) in models.items()
        if isinstance(first, RiemannianDecoder) and first.stop_reason_ != "diverged"
    ]
    return next((name for name in (*preferred, *usable) if name in usable), None)


def geometry(model: Any) -> dict[str, Any]:
    """What a figure needs to draw a model's latents."""
    return {"latent_manifold": model.manifold, "latent_curvature": model.curvature}


def sample_split(part: np.ndarray, meanings: tuple[str, ...] = SPLITS) -> xr.Dataset:
    flags = {"flag_values": list(range(len(meanings))), "flag_meanings": " ".join(meanings)}
    values = "sample", part.astype("int8"), flags
    return xr.Dataset({"sample_split": values}, {"sample": np.arange(len(part))})


def _umap(rows: Any, others: Any, seed: int, monitor: Monitor) -> torch.Tensor:
    from umap import UMAP

    with warnings.catch_warnings(action="ignore"):  # of repeated rows, and of parts of its graph
        reducer = UMAP(n_neighbors=30, min_dist=0.99, random_state=seed, n_jobs=1).fit(rows)
        placed = [] if others is None else [reducer.transform(others)]
    return torch.tensor(np.concatenate([reducer.embedding_, *placed]))


def umap(rows: Any, seed: int, others: Any = None) -> np.ndarray:
    """With the settings of Appendix C.1: the plane of the rows, and then of any that it places."""
    return map_tasks([partial(_umap, rows, others, seed)], "UMAP")[0].numpy()
