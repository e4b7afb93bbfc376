"""Landmarks of the data, and the distances between them that the latent space should keep.

No label is used. Rows are summarised either as the nodes of a tree or as k-means centres on a
neighbourhood graph. The tree is taken if it explains the rows' distances about as well as a plane.
"""

import warnings
from typing import Any

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse.csgraph import minimum_spanning_tree, shortest_path
from scipy.spatial.distance import pdist, squareform
from sklearn.cluster import KMeans
from sklearn.decomposition import TruncatedSVD
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import pairwise_distances_argmin

MOST_ROWS = 20_000  # landmarks come from a sample, so their cost does not grow with the data
MOST_FEATURES = 256
MOST_NODES = 2048
MOST_CENTRES = 256
MOST_OWN = 512  # so few rows of 0 and 1 are each a landmark: they have no noise to average away


def group_means(rows: Any, labels: np.ndarray) -> Any:
    """The mean row of each group, for labels 0, 1, 2 and so on."""
    weights = 1 / np.bincount(labels)[labels]
    return sparse.csr_array((weights, (labels, np.arange(len(labels))))) @ rows


def _renumber(labels: np.ndarray) -> np.ndarray:
    return np.unique(labels, return_inverse=True)[1]


def _principal_components(data: Any, seed: int) -> np.ndarray:
    if min(data.shape) > MOST_FEATURES:
        data = TruncatedSVD(MOST_FEATURES, n_iter=2, random_state=seed).fit_transform(data)
    rows = (data.toarray() if sparse.issparse(data) else data).astype(float)
    rows -= rows.mean(0)
    return rows @ np.linalg.svd(rows, full_matrices=False)[2].T


def first_centres(rows: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Greedy k-means++, with the candidates for several centres drawn at once.

    Their distances then come from one matrix product, and not from a pass over the rows for each.
    """
    random, trials = np.random.default_rng(seed), 2 + int(np.log(count))
    x = (rows / (np.abs(rows).max() or 1)).astype(np.float32)
    squares, ones = np.square(x).sum(1, keepdims=True), np.ones((len(x), 1), np.float32)
    left, right = np.hstack([-2 * x, squares, ones]), np.hstack([x, ones, squares]).T
    chosen = [random.integers(len(x))]
    nearest = left[chosen[0]] @ right
    while len(chosen) < count:
        weights = nearest.clip(1e-30).astype(float)
        size = min(count - len(chosen), 1 + len(chosen) // 16, 32), trials
        drawn = random.choice(len(x), size, p=weights / weights.sum())
        for own, apart in zip(drawn, (left[drawn.ravel()] @ right).reshape(*size, -1), strict=True):
            best = np.minimum(apart, nearest, out=apart).sum(1).argmin()
            chosen.append(own[best])
            nearest = apart[best]
    return rows[chosen]


def _kmeans(rows: np.ndarray, count: int, seed: int) -> np.ndarray:
    means = KMeans(count, init=first_centres(rows, count, seed), max_iter=10)
    with warnings.catch_warnings():  # repeated rows give fewer clusters, which is fine
        warnings.simplefilter("ignore", ConvergenceWarning)
        return _renumber(means.fit_predict(rows))


def _nodes(rows: np.ndarray, seed: int) -> np.ndarray:
    """Many small clusters, merged wherever they are no farther apart than noise would put them."""
    labels = _kmeans(rows, min(MOST_NODES, max(2, len(rows) // 3)), seed)
    for _ in range(4):
        centres = group_means(rows, labels)
        if len(centres) < 3:
            break
        variance = np.square(rows - centres[labels]).sum() / (len(rows) - len(centres))
        merged = fcluster(linkage(centres, "average"), np.sqrt(2.5 * variance), "distance")
        centres = group_means(rows, _renumber(merged[labels]))
        labels = _renumber(pairwise_distances_argmin(rows, centres))
    return labels


def _whitened_centres(rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The centres in units of the noise around them, which undoes a rescaling of the features."""
    centres = group_means(rows, labels)
    noise = rows - centres[labels]
    variances, axes = np.linalg.eigh(noise.T @ noise / len(noise))
    return centres @ axes / np.sqrt(variances + 0.2 * variances.mean() + 1e-6 * rows.var() + 1e-300)


def _path_lengths(lengths: np.ndarray, costs: np.ndarray, root: int, pull: float) -> np.ndarray:
    """Distances along a Prim-Dijkstra tree: ``pull`` 0 spans least, 1 keeps paths from the root."""
    size = len(lengths)
    paths, depth = np.zeros((size, size)), np.zeros(size)
    parent, offer, waiting = np.full(size, root), np.full(size, np.inf), np.ones(size, bool)
    node = root
    for _ in range(size):
        paths[node] = paths[:, node] = paths[parent[node]] + lengths[node, parent[node]]
        paths[node, node], offer[node], waiting[node] = 0, np.inf, False
        depth[node] = depth[parent[node]] + costs[node, parent[node]]
        cost = costs[node] + pull * depth[node]
        cheaper = waiting & (cost < offer)
        offer[cheaper], parent[cheaper] = cost[cheaper], node
        node = int(offer.argmin())
    return paths


def tree_distances(centres: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Path lengths averaged over plausible spanning trees, so that no doubtful edge decides."""
    lengths = squareform(pdist(centres))
    costs = np.square(lengths)
    root = int(costs.sum(1).argmin())
    pulls = np.linspace(0, 0.3, 12)
    jitters = (
        squareform(random.lognormal(0, 0.07, len(costs) * (len(costs) - 1) // 2)) for _ in pulls
    )
    trees = (
        _path_lengths(lengths, costs * j, root, p) for j, p in zip(jitters, pulls, strict=True)
    )
    return sum(trees, np.zeros_like(lengths)) / len(pulls)


def graph_distances(centres: np.ndarray) -> np.ndarray:
    """Isomap's distances: shortest paths between near neighbours, in a graph kept connected."""
    lengths = squareform(pdist(centres))
    near = lengths <= np.quantile(lengths, 0.2, axis=1, keepdims=True)
    near |= minimum_spanning_tree(lengths).toarray() > 0
    return shortest_path(lengths * near, directed=False)


def _tree_wins(rows: np.ndarray, labels: np.ndarray, paths: np.ndarray) -> bool:
    if len(paths) < 3:
        return False
    rows, labels = rows[:1000], labels[:1000]
    along_tree = squareform(paths[np.ix_(labels, labels)], checks=False)
    with np.errstate(invalid="ignore", divide="ignore"):  # a constant distance wins nothing
        _, tree, flat = np.corrcoef([pdist(rows), along_tree, pdist(rows[:, :2])])[0]
    return bool(tree > flat - 0.08)  # a plane fits straight distances more easily than paths do


def find_landmarks(data: Any, seed: int, try_tree: bool) -> tuple[Any, np.ndarray, bool]:
    """The landmarks as rows of the data, their distances, and whether those follow a tree."""
    random = np.random.default_rng(seed)
    data = data[random.permutation(data.shape[0])[:MOST_ROWS]]
    rows = _principal_components(data, seed)
    if try_tree:
        plain = data.toarray() if sparse.issparse(data) and len(rows) <= MOST_OWN else data
        own = len(rows) <= MOST_OWN and np.isin(plain, (0, 1)).all()
        labels = np.unique(plain, axis=0, return_inverse=True)[1] if own else _nodes(rows, seed)
        paths = tree_distances(_whitened_centres(rows, labels), random)
        if (own and len(paths) > 2) or _tree_wins(rows, labels, paths):
            return group_means(data, labels), paths, True
    if rows.shape[1] >= 8:  # components near the median are taken for noise
        spread = rows.std(0)
        rows = rows[:, : max(2, np.count_nonzero(spread > 1.3 * np.median(spread)))]
    centres = group_means(rows, _kmeans(rows, min(MOST_CENTRES, max(2, len(rows) // 6)), seed))
    denoised = centres @ (np.linalg.pinv(rows) @ data) + np.asarray(data.mean(0))
    return denoised, graph_distances(centres), False
