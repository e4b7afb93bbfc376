"""The lineage of haplogroups, from PhyloTree Build 17 (van Oven 2015). No fit ever sees it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from rgd_repro.data.downloads import fetch

CLADES = (
    *("mtMRCA", "L0", "L1'2'3'4'5'6", "L1", "L2'3'4'5'6", "L5", "L2'3'4'6", "L2", "L3'4'6", "L6"),
    *("L3'4", "L4", "L3", "M", "C", "Z", "E", "G", "Q", "D", "N", "I", "W", "Y", "A", "O", "S"),
    *("X", "R", "R0", "HV", "V", "H", "J", "T", "F", "B4'5", "P", "U", "K"),
)
"""The haplogroups that the figures draw."""


def _key(name: str) -> tuple[str, ...]:
    """Haplogrep's "V+@72" and the tree's "V+72T! " are one name, and so are "H1*" and "H1"."""
    name = re.sub("['’\"]+", "'", name)  # the tree has M4’’67 for M4'67
    stem, _, rest = re.sub(r"\*\d*", "", name).strip().replace(" ", "+").partition("+")
    return stem, *re.findall(r"\d+", rest)


@dataclass(frozen=True)
class Lineage:
    """A tree whose parents come first. ``mutations`` counts those on the edge above each node."""

    names: list[str]
    parent: np.ndarray
    mutations: np.ndarray
    clades: tuple[str, ...]

    def find(self, haplogroups: Iterable[str]) -> np.ndarray:
        """Each name's node, or −1. A name from a finer tree gets its nearest ancestor here."""
        nodes = {_key(name): node for node, name in reversed(list(enumerate(self.names)))}

        @cache
        def node(name: str) -> int:
            stem, *sites = _key(name)
            if (stem, *sites) not in nodes and (stem, *sites[-1:]) in nodes:
                sites = sites[-1:]  # the tree has "A+200" for Haplogrep's "A+152+16362+200"
            while stem and (stem, *sites) not in nodes:
                if sites:
                    sites.pop()
                else:
                    shorter = re.sub(r"(?<=.)(\d+|[a-z]+)$", "", stem)
                    stem = shorter if shorter != stem else ""
            return nodes.get((stem, *sites), -1)

        return np.array([node(str(name)) for name in haplogroups], int)

    def clade_of(self) -> np.ndarray:
        """For each node, the number of the nearest of ``clades`` at or above it."""
        numbers = {name: number for number, name in enumerate(self.clades)}
        clade = np.zeros(len(self.names), int)
        for node, name in enumerate(self.names):
            clade[node] = numbers.get(name, clade[self.parent[node]])
        return clade

    def clade_parents(self) -> np.ndarray:
        above = self.parent[[self.names.index(name) for name in self.clades]]
        return np.where(above < 0, -1, self.clade_of()[above])


def read(path: Path, clades: tuple[str, ...]) -> Lineage:
    """A tree in Haplogrep's XML."""
    root = ElementTree.parse(path).getroot()
    groups = list(root.iter("haplogroup"))
    above = {child: node for node, group in enumerate(groups) for child in group}
    return Lineage(
        [group.attrib["name"].strip() for group in groups],
        np.array([above.get(group, -1) for group in groups]),
        np.array([len(group.findall("details/poly")) for group in groups]),
        clades,
    )


@cache
def phylotree() -> Lineage:
    return read(fetch("hmtdna/phylotree_rsrs_17.xml"), CLADES)
