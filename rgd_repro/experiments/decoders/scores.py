"""The paper's four metrics, on each split."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import xarray as xr
from sklearn.utils import gen_batches

from rgd_repro.data.samples import SPLITS, Samples
from rgd_repro.stopping import Monitor
from rgd_repro.tasks import map_tasks

METRICS = ("pearson", "spearman", "mae", "mse")
MOST_ROWS = 6000  # correlations are over all pairs of at most this many rows of a split


def standard(values: np.ndarray) -> np.ndarray:
    centred = values - values.mean()
    return centred / (np.linalg.norm(centred) or np.nan)


def ranks(values: np.ndarray) -> np.ndarray:
    """Mean ranks, from a half. ``scipy.stats.rankdata`` takes several times the time and memory."""
    order = values.argsort()
    tied = np.diff(values[order]) == 0
    first, last = (np.arange(len(values), dtype="int32") for _ in "fl")
    first[1:][tied], last[:-1][tied] = 0, len(values)
    np.maximum.accumulate(first, out=first)
    first += np.minimum.accumulate(last[::-1], out=last[::-1])[::-1] + 1
    last[order] = first
    return last / 2


def _pairs(matrix: np.ndarray) -> np.ndarray:
    """In ``pdist``'s order. ``squareform`` would first copy the matrix."""
    return matrix[~np.tri(len(matrix), dtype=bool)]


def _errors(model: Any, z: np.ndarray, values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """MAE and MSE, a block of rows at a time."""
    sums = np.zeros(2)
    for block in gen_batches(len(rows), 2**15):
        errors = np.abs(model.inverse_transform(z[block]) - values[rows[block]])
        sums += errors.sum(), np.square(errors).sum()
    return sums / (len(rows) * values.shape[1])


@dataclass(frozen=True)
class Score:
    """A task: fitted models' metrics, and the first one's latents. A diverged model scores NaN."""

    models: list[Any]
    samples: Samples
    splits: tuple[str, ...] = SPLITS
    ranked: bool = True

    def __call__(self, monitor: Monitor) -> dict[str, torch.Tensor]:
        values, splits = self.samples.values, self.samples.splits()
        metrics = np.full((len(self.models), len(self.splits), len(METRICS)), np.nan)
        latents = np.full((len(values), 0), np.nan)
        for column, split in enumerate(self.splits):
            rows = splits[split]
            truth = self.samples.truth(rows[:MOST_ROWS])
            order = standard(ranks(truth)) if self.ranked else None
            truth = standard(truth)
            for row, model in enumerate(self.models):
                if model.stop_reason_ == "diverged":
                    continue
                z = model.embedding_ if split == "train" else model.transform(values[rows])
                apart = _pairs(model.distances(z[:MOST_ROWS]))
                metrics[row, column] = (
                    standard(apart) @ truth,
                    np.nan if order is None else standard(ranks(apart)) @ order,
                    *_errors(model, z, values, rows),
                )
                if row == 0:
                    latents = (
                        latents if latents.size else np.full((len(values), z.shape[1]), np.nan)
                    )
                    latents[rows] = z
        return {"metrics": torch.tensor(metrics), "latents": torch.tensor(latents)}

    def dataset(self, result: dict[str, torch.Tensor]) -> xr.Dataset:
        """The task's result over ``seed`` and ``split``, with how each fit ended."""
        metrics, latents = result["metrics"].numpy(), result["latents"].numpy()
        return xr.Dataset(
            {name: (("seed", "split"), metrics[..., i]) for i, name in enumerate(METRICS)}
            | {
                "diverged": ("seed", [model.stop_reason_ == "diverged" for model in self.models]),
                "epochs_run": ("seed", [model.n_iter_ for model in self.models]),
                "latent": (("sample", "axis"), latents),
            },
            {
                "seed": [model.seed for model in self.models],
                "split": list(self.splits),
                "axis": np.arange(latents.shape[1]),
            },
        )


def score_all(tasks: list[Score]) -> list[xr.Dataset]:
    """Run the tasks, and give each one's dataset."""
    results = map_tasks(tasks, "Scoring")
    return [task.dataset(result) for task, result in zip(tasks, results, strict=True)]
