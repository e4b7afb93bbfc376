"""Pictures of latents on any of the named manifolds, with the true tree drawn over them."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import BoundaryNorm
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from rgd_repro.manifolds import Space

MOST_POINTS = 20_000


def flatten(
    z: np.ndarray, manifold: str, curvature: float, view: str
) -> tuple[np.ndarray, str, str]:
    """Two coordinates for each latent, and their names. Higher dimensions show their first two.

    Hyperbolic views are "Klein", "Poincaré", and "polar", which keeps distances from the origin.
    A sphere is in polar view; for a "ring", its pole is the axis that the latents lie around.
    """
    z = z[:, ~np.isnan(z).all(0)]
    z = np.pad(z, ((0, 0), (0, max(0, 4 - z.shape[1]))))
    if manifold == "hyperbolic":
        radius, length = (-curvature) ** -0.5, np.linalg.norm(z[:, 1:], axis=1) + 1e-30
        shrink = {
            "Klein": z[:, 0],
            "Poincaré": z[:, 0] + radius,
            "polar": length / (radius * np.arcsinh(length / radius)),
        }
        return z[:, 1:3] / shrink[view][:, None], f"{view} x", f"{view} y"
    if manifold == "sphere":
        centre = Space.named("sphere").origin().numpy()  # where the authors' latents start
        if view == "ring":
            centre = np.linalg.eigh(np.cov(z[np.isfinite(z).all(1), :3].T))[1][:, 0]
            centre *= np.sign(np.nanmean(z[:, :3] @ centre)) or 1
        across = z[:, :3] @ np.linalg.svd(centre[None])[2][1:].T
        length = np.linalg.norm(across, axis=1) + 1e-30
        return (
            across * (np.arctan2(length, z[:, :3] @ centre) / length)[:, None],
            "polar x",
            "polar y",
        )
    if manifold == "torus":
        return np.arctan2(z[:, [1, 3]], z[:, [0, 2]]), "first angle (rad)", "second angle (rad)"
    return z[:, :2], "z₁", "z₂"


def _colours(result: xr.Dataset) -> ScalarMappable:
    levels = int(result["node_level"].max()) + 1
    palette = colormaps["viridis"].resampled(levels)
    return ScalarMappable(BoundaryNorm(np.arange(levels + 1) - 0.5, levels), palette)


def scatter(axes: Axes, result: xr.Dataset, plane: np.ndarray, disc: bool = False) -> None:
    """The training rows, coloured by level, and the tree's edges between the nodes' medians."""
    rows = np.flatnonzero((result["sample_split"].values == 0) & np.isfinite(plane).all(1))
    rows = rows[:: 1 + len(rows) // MOST_POINTS]
    colours = None
    if "sample_node" in result:
        node = result["sample_node"].values[rows].astype(int)
        colours = _colours(result).to_rgba(result["node_level"].values[node])
        medians = pd.DataFrame(plane[rows]).groupby(node).median()
        ends = medians.reindex(range(result.sizes["node"])).to_numpy()
        parent = result["node_parent"].fillna(-1).values.astype(int)
        edges = np.stack([ends, ends[parent]], 1)[parent >= 0]
        axes.add_collection(LineCollection(list(edges), colors="0.15", linewidths=0.4, zorder=3))
    axes.scatter(plane[rows, 0], plane[rows, 1], c=colours, s=5, linewidths=0)
    if disc:
        axes.add_patch(Circle((0, 0), 1, fill=False, color="0.5", linewidth=0.6))
        axes.set(xlim=(-1.04, 1.04), ylim=(-1.04, 1.04), xticks=[-1, 0, 1], yticks=[-1, 0, 1])
    axes.set_aspect("equal", adjustable="box" if disc else "datalim")
    axes.set_box_aspect(None if disc else 1)


def draw_model(axes: Axes, result: xr.Dataset, model: str, view: str) -> None:
    one = result.sel(model=model)
    manifold = one["latent_manifold"].item()
    plane, x, y = flatten(one["latent"].values, manifold, one["latent_curvature"].item(), view)
    if one["diverged"].isel(seed=0):
        mark_diverged(axes)
    else:
        scatter(axes, result, plane, disc=manifold == "hyperbolic" and view != "polar")
    axes.set(xlabel=x, ylabel=y)


def mark_diverged(axes: Axes) -> None:
    axes.text(0.5, 0.5, "diverged", ha="center", va="center", transform=axes.transAxes)
    axes.set_box_aspect(1)


def name_axes(figure: Figure, view: str = "latent") -> Figure:
    """For a gallery of maps, whose coordinates have no unit."""
    figure.supxlabel(f"first {view} coordinate", size="medium")
    figure.supylabel(f"second {view} coordinate", size="medium")
    return figure


def add_key(figure: Figure, result: xr.Dataset) -> Figure:
    if "node_level" in result:
        levels = int(result["node_level"].max()) + 1
        figure.colorbar(
            _colours(result),
            ax=figure.axes,
            location="bottom",
            fraction=0.12 / figure.get_figheight(),
            aspect=25,
            pad=0.2 / figure.get_figheight(),
            ticks=range(0, levels, 1 + levels // 12),
            label="level in the tree",
        ).minorticks_off()
    return figure
