"""Maps of genomes, coloured by clade, with the lineage drawn over them."""

from base64 import b64encode

import numpy as np
import pandas as pd
import seaborn as sns
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_hex
from matplotlib.patches import Circle
from matplotlib.patheffects import withStroke

from rgd_repro.plots import latents
from rgd_repro.plots.panels import page

MOST_DRAWN = 100_000


def _palette(result: xr.Dataset) -> np.ndarray:
    """The theme's hues for the clades, darker and then paler; and at −1 the grey of no clade."""
    hues = np.delete(sns.color_palette("colorblind"), 7, 0)
    shades = np.concatenate([hues, 0.6 * hues, 0.4 + 0.6 * hues])
    return np.vstack([np.resize(shades, (result.sizes["clade"], 3)), (0.58, 0.58, 0.58)])


def _name(clade: str) -> str:
    return "B" if clade == "B4'5" else clade


def _medians(result: xr.Dataset, plane: np.ndarray, clade: np.ndarray) -> tuple[np.ndarray, ...]:
    """Where each clade is drawn, and whether it has genomes; and the edges between them.

    A clade with none sits among its neighbours, and is left out if it leads to none.
    """
    parent = result["clade_parent"].values.astype(int)
    at = pd.DataFrame(plane).groupby(clade).median().reindex(range(len(parent))).to_numpy()
    present = np.isfinite(at).all(1)
    needed = present.copy()
    for node in reversed(range(len(parent))):
        needed[parent[node]] |= needed[node] and parent[node] >= 0
    edges = np.array([(n, p) for n, p in enumerate(parent) if needed[n] and p >= 0], int).reshape(
        -1, 2
    )
    linked = np.zeros((len(parent),) * 2)
    linked[tuple(edges.T)] = linked[tuple(edges.T[::-1])] = 1
    balance = np.where(present[:, None], np.eye(len(parent)), np.diag(linked.sum(1)) - linked)
    return np.linalg.lstsq(balance, np.nan_to_num(at))[0], present, edges


def draw(axes: Axes, result: xr.Dataset, plane: np.ndarray, disc: bool, size: float = 7) -> None:
    """``plane`` has a point for each sample. Any that are placed on a saved map stand out."""
    found, (x, y) = np.isfinite(plane).all(1), plane.T
    new = found & (result["sample_split"].values == 2) & ("nearest_haplogroup" in result)
    rows, clade = np.flatnonzero(found & ~new), result["sample_clade"].values.astype(int)
    rows = np.random.default_rng(0).permutation(rows)[:MOST_DRAWN]
    colours, area = _palette(result)[clade], np.clip(2500 * size / max(1, len(rows)), 3, 30)
    axes.scatter(x[rows], y[rows], area, colours[rows], linewidths=0, alpha=0.3 if new.any() else 1)
    axes.scatter(x[new], y[new], 40, colours[new], edgecolors="black", linewidths=0.6, zorder=5)
    at, present, edges = _medians(result, plane[rows], clade[rows])
    axes.add_collection(LineCollection(list(at[edges]), colors="0.15", linewidths=0.5))
    for name, point in zip(map(_name, result["clade"].values[present]), at[present], strict=True):
        if "'" not in name:
            text = axes.annotate(name, point, size=size, ha="center", va="center", zorder=6)
            text.set_path_effects([withStroke(linewidth=2, foreground="white")])
    named = np.flatnonzero(new if new.any() else found)
    for row in named if "sample_name" in result and len(named) <= 60 else ():
        name = str(result["sample_name"].values[row])[:12]
        text = axes.annotate(name, plane[row], (4, 4), textcoords="offset points")
        text.set(size=size - 1, parse_math=False)
    if disc:
        axes.add_patch(Circle((0, 0), 1, fill=False, color="0.5", linewidth=0.6))
    axes.set(xticks=[], yticks=[], frame_on=False, box_aspect=1)
    axes.set_aspect("equal", "datalim")


def disc(result: xr.Dataset) -> str:
    """Every genome up to 100,000, for the first seed and reference. Scroll or pinch to zoom, drag
    to move, and point at a genome to name it. In hyperbolic space, double-click a place to bring it
    to the centre, which opens up its branches; the Poincaré disc keeps angles, and the polar view
    keeps distances from the centre."""
    one = result.isel(reference=0).sel(model=result["featured"].item())
    manifold, curvature = one["latent_manifold"].item(), one["latent_curvature"].item()
    z = one["latent"].dropna("axis", how="all").values.astype(float)
    rows = np.flatnonzero(np.isfinite(z).all(1))[:MOST_DRAWN]
    if manifold == "hyperbolic":
        plane = np.pad(z, ((0, 0), (0, 1)))[:, 1:3] * (-curvature) ** 0.5
    else:
        plane = latents.flatten(z, manifold, curvature, "polar")[0]
    words = pd.Series(one["sample_haplogroup"].values, dtype=object)
    if "nearest_haplogroup" in one:
        near = one["nearest_haplogroup"].values.astype(object)
        words = words + np.where(near != "", " near " + near, "")
    if "sample_name" in one:
        words = one["sample_name"].values.astype(object) + " " + words
    word, vocabulary = pd.factorize(words.iloc[rows].str.strip())
    packed = {
        "points": plane[rows].astype("<f4"),
        "word": word.astype("<u4"),
        "clade": one["sample_clade"].values[rows].astype("i1"),
    }
    data = {name: b64encode(values.tobytes()).decode() for name, values in packed.items()}
    placed = (
        int((one["sample_split"].values[rows] == 2).sum()) if "nearest_haplogroup" in one else 0
    )
    return page(
        "disc.html",
        data
        | {
            "words": list(vocabulary),
            "clades": list(map(_name, result["clade"].values)),
            "colours": list(map(to_hex, _palette(result))),
            "hyperbolic": manifold == "hyperbolic",
            "placed": placed,
        },
    )
