"""Train and score the models of Table 3, and gather what the figures need."""

from typing import Any

import numpy as np
import xarray as xr
from anndata import AnnData

from rgd_repro.estimator import RiemannianDecoder
from rgd_repro.experiments.decoders import models as named
from rgd_repro.experiments.hmtdna import cohorts, labels, maps, placing, scores
from rgd_repro.experiments.hmtdna.cohorts import Cohort, rows
from rgd_repro.experiments.hmtdna.maps import Map
from rgd_repro.experiments.hmtdna.parameters import Parameters
from rgd_repro.experiments.results import with_model
from rgd_repro.experiments.sweeps import stack
from rgd_repro.tasks import map_tasks, side_by_side
from rgd_repro.together import fit_all

Maps = dict[str, list[Map | None]]
"""Each model's map at each seed, or None where it diverged."""

COMPARED = 2000  # the training genomes on which two maps are compared


def _maps(parameters: Parameters, table: AnnData, models: dict[str, list[Any]]) -> Maps:
    def one(name: str, number: int, seed: int) -> Map | None:
        if name in models:
            return maps.of_decoder(models[name][number], table)
        return maps.of_umap(table, seed) if name == "umap" else Map(table.X)

    def row(name: str) -> list[Map | None]:
        return side_by_side(lambda seed: one(name, *seed), enumerate(parameters.seeds))

    return dict(zip(parameters.models, side_by_side(row, parameters.models), strict=True))


def _scored(parameters: Parameters, cohort: Cohort, table: AnnData, found: Maps) -> xr.Dataset:
    every = [where for row in found.values() for where in row]
    (metrics,) = map_tasks([scores.Score(every, table, cohort.lineage)], "Scoring")
    samples, parts = cohort.obs.index.get_indexer(table.obs_names), []
    for name, row in found.items():
        first = row[0]
        z = first.z if first and name != "hamming" else np.empty((table.n_obs, 0))
        latent = xr.DataArray(z, {"sample": samples, "axis": np.arange(z.shape[1])})
        flat = {"latent_manifold": "euclidean", "latent_curvature": 0.0}
        epochs = [each.model.n_iter_ if each and each.model else 0 for each in row]
        parts.append(
            xr.Dataset(
                {
                    "latent": latent.astype(float if cohort.own else "float32"),
                    "diverged": ("seed", [each is None for each in row]),
                    "epochs_run": ("seed", epochs),
                    **(named.geometry(first.model) if first and first.model else flat),
                }
            )
        )
    result = scores.as_dataset(metrics, model=list(found), seed=parameters.seeds)
    return result.merge(stack(parts, "model", list(found)))


def _agreement(cohort: Cohort, *found: Maps) -> xr.Dataset:
    """Spearman's ρ of a model's distances on the two references: with one seed, and with two."""
    names = [table.obs_names[rows(table, 0)] for table in cohort.tables.values()]
    shared = names[0][names[0].isin(names[1])][:COMPARED]
    index = [table.obs_names.get_indexer(shared) for table in cohort.tables.values()]

    def rho(a: Map | None, b: Map | None) -> float:
        if a is None or b is None:
            return np.nan
        return scores.spearman(scores.pairs(a, index[0]), scores.pairs(b, index[1]))

    same, other = [], []
    for ours, theirs in zip(*(each.values() for each in found), strict=True):
        same.append(list(map(rho, ours, theirs, strict=True)))
        other.append(
            list(map(rho, ours, [*theirs[1:], theirs[0] if theirs[1:] else None], strict=True))
        )
    dims = ("model", "seed")
    return xr.Dataset({"agreement": (dims, same), "agreement_other_seed": (dims, other)})


def _grid(parameters: Parameters, cohort: Cohort, device: str) -> xr.Dataset:
    """Figure S3: the first seed at each noise on the first reference, scored on training rows."""
    table, count = cohort.tables[parameters.references[0]], parameters.grid_genomes
    train, validation = rows(table, 0)[:count], rows(table, 1)[: count and count // 9]
    shared = parameters.model_dump(include={"lr", "latent_lr", "epochs", "curvature"})
    shared |= {"recipe": "paper", "seed": parameters.seeds[0], "device": device}
    models = [RiemannianDecoder(noise=noise, **shared) for noise in parameters.grid_noise]
    fit_all(models, table.X[train], validation=table.X[validation] if len(validation) else None)
    found = [maps.of_decoder(model, table[train]) for model in models]
    (metrics,) = map_tasks([scores.Score(found, table[train], cohort.lineage, (0,))], "Scoring")
    result = scores.as_dataset(metrics, grid_noise=parameters.grid_noise).sel(
        split="train", drop=True
    )
    drawn = cohort.obs.index.get_indexer(table.obs_names[train[:8000]])
    z = [each.z[:8000] if each else np.full((len(drawn), 3), np.nan) for each in found]
    return xr.Dataset(
        {f"grid_{name}": result[name] for name in ("spearman", "tree_spearman", "f1")}
        | {
            "grid_latent": (("grid_noise", "grid_sample", "grid_axis"), np.array(z, "float32")),
            "grid_trained": len(train),
        },
        {"grid_sample": drawn},
    )


def run(parameters: Parameters, device: str = "auto") -> xr.Dataset:
    """Metrics over ``reference``, ``model``, ``seed`` and ``split``, and the figures' data."""
    if parameters.onto:
        return placing.run(parameters, device)
    cohort = cohorts.load(parameters)

    def one(name: str) -> tuple[dict[str, list[Any]], Maps, xr.Dataset]:
        table = cohort.tables[name]
        models = named.train(parameters, table[rows(table, 0)], table[rows(table, 1)], device)
        found = _maps(parameters, table, models)
        scored = _scored(parameters, cohort, table, found)
        return models, found, scored.merge(labels.counts(cohort, name))

    (trained, *_), found, parts = zip(*side_by_side(one, cohort.tables), strict=True)
    result = stack(list(parts), "reference", list(cohort.tables))
    result = labels.genomes(cohort).merge(result, join="outer")
    if len(found) == 2:
        result = result.merge(_agreement(cohort, *found))
    if parameters.grid_noise:
        result = result.merge(_grid(parameters, cohort, device))

    reference, table = next(iter(cohort.tables.items()))
    if featured := named.featured(trained, "best", "lorentz_0.5"):
        model = trained[featured][0]
        model.notes_ = {
            "reference": reference,
            "haplogroups": list(table.obs["haplogroup"].iloc[rows(table, 0)]),
            "simulated": parameters.data == "generated",
        }
        result = with_model(result.assign(featured=featured), model)
    return result.assign_attrs(data=cohort.note, data_sha256=cohort.sha256())
