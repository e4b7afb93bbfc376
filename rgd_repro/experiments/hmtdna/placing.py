"""A reader's genomes on a saved model's map."""

import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from anndata import AnnData, concat
from scipy import sparse

from rgd_repro.data.mtdna import panels
from rgd_repro.data.mtdna.changes import position_of
from rgd_repro.data.mtdna.phylotree import phylotree
from rgd_repro.estimator import RiemannianDecoder
from rgd_repro.experiments.decoders import models as named
from rgd_repro.experiments.hmtdna import cohorts, labels, maps, scores
from rgd_repro.experiments.hmtdna.parameters import Parameters
from rgd_repro.experiments.results import with_model
from rgd_repro.tasks import map_tasks


def _load(path: Path, device: str) -> tuple[RiemannianDecoder, pd.Index]:
    model = RiemannianDecoder.load(path, device)
    variants = pd.Index(getattr(model, "feature_names_in_", ["none"]))
    real = all(re.fullmatch(r"\d+(\.\d+)?[A-Za-z]+!*", name) for name in variants)
    if not real or model.notes_.get("simulated") or not isinstance(model.manifold, str):
        raise ValueError(
            f"{path} is not a map of real genomes on a named manifold; give the .safetensors file "
            "of an hmtdna run with data=genbank or with a file."
        )
    return model, variants


def _aligned(genomes: AnnData, variants: pd.Index) -> AnnData:
    """The genomes with a model's columns."""
    padded = sparse.hstack([genomes.X, sparse.csr_matrix((genomes.n_obs, 1))], "csr", "float32")
    var = pd.DataFrame({"position": variants.map(position_of)}, variants)
    return AnnData(padded[:, genomes.var_names.get_indexer(variants)], genomes.obs, var)


def run(parameters: Parameters, device: str) -> xr.Dataset:
    """The map's own genomes are the training rows, and the reader's are the test rows."""
    saved, path = Path(str(parameters.onto)).expanduser(), Path(parameters.data).expanduser()
    model, variants = _load(saved, device)
    reference = model.notes_.get("reference", "rCRS")
    genomes, note = cohorts.read_own(path)
    new = _aligned(cohorts.against(genomes, reference), variants)
    blind = panels.unread(new).sum(1) == new.n_vars
    for name in new.obs_names[blind][:1]:
        raise ValueError(
            f"{path} has no call of {name!r} at the map's variants; remove that sample."
        )
    print(note := f"{note} They are placed on the map of {saved.name}.", file=sys.stderr)

    count = len(model.embedding_)
    known = {"haplogroup": model.notes_.get("haplogroups", ""), "name": "", "unread": ""}
    old = AnnData(sparse.csr_matrix((count, new.n_vars), dtype="float32"), var=new.var)
    old.obs, new.obs["name"] = old.obs.assign(**known), new.obs_names
    table = concat({"new": new, "map": old}, join="outer", merge="first", index_unique=" ")
    part = np.repeat([2, 0], [new.n_obs, count])
    parts = pd.DataFrame({"part": part, "rank": range(len(part)), "name": table.obs.pop("name")})
    cohort = cohorts.gather({reference: table}, parts, phylotree(), note, own=True)

    where = maps.Map(np.concatenate([maps.place(model, new), model.embedding_]), model)
    (metrics,) = map_tasks([scores.Score([where], table, cohort.lineage, (2,))], "Scoring")
    nearest, node = labels.nearest_nodes(cohort, where), cohort.obs["node"].to_numpy()
    result = scores.as_dataset(metrics, seed=[model.seed]).assign(
        **named.geometry(model),
        latent=(("sample", "axis"), where.z),
        diverged=("seed", [False]),
        epochs_run=("seed", [model.n_iter_]),
    )
    result = result.expand_dims(reference=[reference], model=["saved"])
    result = result.merge(labels.genomes(cohort, np.where(node < 0, nearest, node))).assign(
        nearest_haplogroup=("sample", np.array([*cohort.lineage.names, ""])[nearest]),
        featured="saved",
    )
    return with_model(result, model).assign_attrs(data=note, data_sha256=cohort.sha256())
