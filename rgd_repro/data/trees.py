"""Distances that count differences: between rows of 0 and 1, and between the nodes of a tree."""

import numpy as np
from scipy import sparse
from scipy.spatial.distance import squareform


def path_lengths(
    parent: np.ndarray, nodes: np.ndarray, edges: np.ndarray | None = None
) -> np.ndarray:
    """The length of the path between each pair of ``nodes``, in ``pdist``'s order.

    The root's parent is −1. ``edges`` has the length of the edge above each node; by default 1.
    """
    distinct, which = np.unique(nodes, return_inverse=True)
    lineages = sparse.lil_array((len(distinct), len(parent)), dtype="float32")
    rows, above = np.arange(len(distinct)), distinct
    while len(rows):
        lineages[rows, above] = 1
        rows, above = rows[parent[above] >= 0], parent[above][parent[above] >= 0]
    apart = unshared(lineages.tocsr(), lineages.tocsr(), edges)
    return squareform(apart[np.ix_(which, which)], checks=False)


def unshared(
    a: sparse.csr_array, b: sparse.csr_array, weights: np.ndarray | None = None
) -> np.ndarray:
    """For each 0/1 row of a and each of b, the weight of the columns that differ."""
    weights = np.ones(a.shape[1], "float32") if weights is None else weights.astype("float32")
    blocks = (a[top : top + 256].toarray() * weights for top in range(0, a.shape[0], 256))
    shared = np.concatenate([(b @ np.ascontiguousarray(block.T)).T for block in blocks])
    return (a @ weights)[:, None] + b @ weights - 2 * shared
