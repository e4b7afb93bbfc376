"""Simulated genomes on an invented lineage, for runs that download nothing."""

import numpy as np
import pandas as pd
from anndata import AnnData

from rgd_repro.data.mtdna.phylotree import Lineage
from rgd_repro.data.mtdna.reader import indicators

LENGTH = 2000
CLADES = 10


def simulate(genomes: int, seed: int) -> tuple[AnnData, Lineage, tuple[str, str]]:
    """Genomes against the last haplogroup's sequence; the lineage; that sequence and the root's.

    A haplogroup adds a few mutations to a random earlier one, and a genome may add its own. The
    first haplogroups are the clades, and each clade has a home where most of its genomes are.
    """
    random, count = np.random.default_rng(seed), int(np.clip(genomes // 10, 2 * CLADES, 2000))
    parent = np.array([-1, *(random.integers(node // 4, node) for node in range(1, count))])
    mutations = 1 + random.poisson(2, count)
    carried = [frozenset[int]()]
    for node in range(1, count):
        carried.append(carried[parent[node]] ^ set(random.integers(LENGTH, size=mutations[node])))
    names = [f"S{node}" for node in range(count)]
    lineage = Lineage(names, parent, mutations, tuple(names[:CLADES]))

    nodes, last = random.integers(count, size=genomes), carried[-1]
    private = (set(random.integers(LENGTH, size=random.poisson(0.7))) for _ in nodes)
    variants = [
        [f"{site + 1}{'A' if site in last else 'G'}" for site in carried[node] ^ own ^ last]
        for node, own in zip(nodes, private, strict=True)
    ]
    homes = np.where(random.random(genomes) < 0.7, lineage.clade_of()[nodes], 0) % 4
    obs = {
        "haplogroup": np.array(names)[nodes],
        "country": [f"Region {home + 1}" for home in homes],
        "unread": "",
    }
    table = pd.DataFrame(obs, [f"genome{number + 1}" for number in range(genomes)])
    sequence = "".join("G" if site in last else "A" for site in range(LENGTH))
    return indicators(variants, table), lineage, (sequence, "A" * LENGTH)
