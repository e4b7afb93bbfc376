"""The authors' filters, the change of reference, and a split that keeps identical genomes together.

Each function takes genomes as ``read_variants`` gives them.
"""

import numpy as np
import pandas as pd
from anndata import AnnData, concat
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from rgd_repro.data.mtdna.reader import indicators
from rgd_repro.data.samples import SHARES


def unread(genomes: AnnData, positions: np.ndarray | None = None) -> sparse.csr_array:
    """Genomes by positions, or by default by their variants: whether there is no call there."""
    positions = genomes.var["position"].to_numpy() if positions is None else positions
    order = np.argsort(positions, kind="stable")
    kinds, kind = np.unique(genomes.obs["unread"].to_numpy(str), return_inverse=True)
    rows = []
    for spans in kinds:
        ends = [(int(s.partition("-")[0]), int(s.rpartition("-")[2]) + 1) for s in spans.split()]
        parts = [order[a:b] for a, b in np.searchsorted(positions[order], ends).reshape(-1, 2)]
        rows.append(np.unique(np.concatenate([order[:0], *parts])))
    starts = np.cumsum([0, *map(len, rows)])
    values = np.ones(starts[-1], bool), np.concatenate(rows), starts
    return sparse.csr_array(values, (len(kinds), len(positions)))[kind]


def re_expressed(genomes: AnnData, old: str, new: str) -> AnnData:
    """The same genomes against another reference of the same numbering."""
    pairs = enumerate(zip(old, new, strict=True), 1)
    sites = np.array([at for at, (a, b) in pairs if a != b and "N" not in (a, b)], int)
    replacing = ~genomes.var_names.str.contains(".", regex=False)
    at_site = (genomes.var["position"].to_numpy()[:, None] == sites) & replacing[:, None]
    other = (genomes.X @ at_site > 0) | unread(genomes, sites).toarray()
    names = np.array([f"{at}{old[at - 1]}" for at in sites])
    gained = indicators([names[~row].tolist() for row in other], genomes.obs)
    kept = genomes[:, ~genomes.var_names.isin([f"{at}{new[at - 1]}" for at in sites])]
    both = concat([kept, gained], axis=1, merge="first")
    return both[:, np.argsort(both.var["position"].to_numpy(), kind="stable")].copy()


def filtered(genomes: AnnData, quality: float, frequency: float) -> AnnData:
    """Genomes of at least that Haplogrep quality, then variants of at least that frequency.

    ``obs["mutations"]`` counts each genome's variants before the second step.
    """
    if "quality" in genomes.obs:
        genomes = genomes[~(genomes.obs["quality"] < quality)]
    carriers = genomes.X.getnnz(0)
    kept = genomes[:, carriers >= max(1, frequency * genomes.n_obs)].copy()
    kept.obs["mutations"] = genomes.X.getnnz(1)
    return kept


def first_copies(matrix: sparse.csr_array) -> np.ndarray:
    """For each row of 0 and 1, the first that equals it."""
    rows = np.split(matrix.sorted_indices().indices, matrix.indptr[1:-1])
    first: dict[bytes, int] = {}
    return np.array([first.setdefault(row.tobytes(), i) for i, row in enumerate(rows)])


def split(tables: list[AnnData], seed: int) -> pd.DataFrame:
    """By genome's name: its ``part`` (0 trains, 1 validates, 2 tests) and a random ``rank``.

    Genomes whose rows are equal in any of the tables share a part.
    """
    names = pd.Index(np.concatenate([table.obs_names for table in tables])).unique()
    links: list[tuple[int, int]] = []
    for table in tables:
        own = names.get_indexer(table.obs_names)
        links += zip(own, own[first_copies(table.X)], strict=True)
    graph = sparse.coo_array((np.ones(len(links)), tuple(np.array(links).T)), (len(names),) * 2)
    count, group = connected_components(graph, directed=False)
    random = np.random.default_rng(seed)
    group = random.permutation(count)[group]
    sizes = np.bincount(group)
    before = (sizes.cumsum() - sizes) / len(names)
    part = np.searchsorted(np.cumsum(SHARES), before, side="right")[group]
    return pd.DataFrame({"part": part, "rank": random.permutation(len(names))}, names)
