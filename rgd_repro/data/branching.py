"""Branching diffusion (Section 3.2): our generator, the authors' draw, and a reader's table."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch.utils.data import TensorDataset

from rgd_repro.data.downloads import fetch
from rgd_repro.data.samples import Samples, straight
from rgd_repro.data.tables import read_table
from rgd_repro.data.trees import path_lengths

LEAST_ROWS = 40  # so that each split has pairs to correlate


def _edges_apart(parent: np.ndarray, node: np.ndarray, index: np.ndarray) -> np.ndarray:
    return path_lengths(parent, node[index]).astype(float)


def _on_tree(values: np.ndarray, order: np.ndarray, paths: list[tuple], note: str) -> Samples:
    """Samples whose truth is the number of edges between nodes, given each row's path."""
    nodes = {path[:length] for path in set(paths) for length in range(len(path) + 1)}
    number = {path: i for i, path in enumerate(sorted(nodes, key=lambda path: (len(path), path)))}
    parent = np.array([number[path[:-1]] if path else -1 for path in number])
    node = np.array([number[path] for path in paths])
    return Samples(values, order, partial(_edges_apart, parent, node), note, node, parent)


def generate(
    features: int = 50,
    depth: int = 7,
    children: int = 2,
    sigma: float = 1.0,
    decay: float = 1.0,
    siblings: int = 50,
    factor: float = 8.0,
    seed: int = 0,
) -> Samples:
    """A tree with Section 3.2's d, D, C, σ, p, S and f, in that order. D counts the root's level.

    A child of a node at level ℓ is that node plus N(0, σ²/pˡ), and an observation of it adds
    N(0, σ²/(f pˡ)). The defaults give the authors' own draw, and their own split.
    """
    random = np.random.RandomState(seed)  # the authors' generator, whose stream NumPy keeps fixed
    nodes: list[tuple[tuple, np.ndarray]] = [((), np.zeros(features))]
    observed = []
    for path, centre in nodes:  # grows as it goes, a level after another
        spread = sigma / decay ** (len(path) / 2)
        if len(path) < depth - 1:
            steps = spread * random.randn(children, features)
            nodes += [((*path, child), centre + step) for child, step in enumerate(steps)]
        observed.append(centre + spread / factor**0.5 * random.randn(siblings, features))
    values = np.concatenate(observed)
    values = (values - values.mean(0)) / values.std(0)
    paths = [path for path, _ in nodes for _ in range(siblings)]
    note = f"Generated here: a simulated tree of {len(nodes):,} nodes."
    return _on_tree(values, random.permutation(len(values)), paths, note)


def read_authors(path: Path, seed: int = 0) -> Samples:
    """The authors' ``tensordataset.pt``. A label's positive entries are the path from the root."""
    try:
        with torch.serialization.safe_globals([TensorDataset]):
            values, labels = torch.load(path, map_location="cpu", weights_only=True).tensors
        paths = [tuple(step for step in label if step > 0) for label in labels.tolist()]
    except Exception:
        raise ValueError(
            f"{path} is not a saved TensorDataset of values and labels, as the authors' file is; "
            "save the data that way, or as a CSV table."
        ) from None
    order = np.random.default_rng(seed).permutation(len(values))
    return _on_tree(values.double().numpy(), order, paths, f"Your file, {path.name}.")


def _read_table(path: Path, seed: int) -> Samples:
    table, nodes = read_table(path, label="node")
    values, order = table.to_numpy(), np.random.default_rng(seed).permutation(len(table))
    note = f"Your file, {path.name}."
    if nodes is None:
        note += " It has no node column, so correlations are with straight distances in the data."
        samples = Samples(values, order, partial(straight, values), note)
    else:
        paths = [tuple(filter(None, map(str.strip, node.split("/")))) for node in nodes]
        samples = _on_tree(values, order, paths, note)
    return replace(samples, names=list(table.index))


def load(data: str, seed: int) -> Samples:
    """The authors' draw for "authors", and otherwise the file at that path."""
    if data == "authors":
        samples = read_authors(fetch("branching/tensordataset.pt"), seed)
        order = samples.order if seed else generate().order
        return replace(samples, order=order, note="The authors' own draw of their simulated tree.")
    path = Path(data).expanduser()
    samples = read_authors(path, seed) if path.suffix == ".pt" else _read_table(path, seed)
    if len(samples.values) < LEAST_ROWS:
        raise ValueError(
            f"{path} has {len(samples.values)} rows; a split needs at least {LEAST_ROWS}. "
            "For fewer, call RiemannianDecoder from Python."
        )
    return samples
