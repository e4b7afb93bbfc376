"""The figures and tables of the cell-cycle chapter. Each docstring is a caption."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from rgd_repro.data.papers import reported
from rgd_repro.experiments.decoders.parameters import OPTIMISED
from rgd_repro.plots import latents, tables
from rgd_repro.plots.labels import label
from rgd_repro.plots.panels import Panel

SOURCES = {
    "generated": "Simulated cells",
    "fucci": "FUCCI cells",
    "fibroblasts": "The paper's fibroblasts",
    "own": "Your cells",
}
_TURN: dict[str, Any] = {"ticks": [0, np.pi, 2 * np.pi], "labels": ["0", "π", "2π"]}
_RING = ["0.1", *np.take(sns.color_palette("colorblind").as_hex(), [0, 9, 8, 3]), "0.1"]
_CYCLIC = ScalarMappable(Normalize(0, 2 * np.pi), sns.blend_palette(_RING, as_cmap=True))
_GREY = (0.85, 0.85, 0.85, 1)


def _each(result: xr.Dataset) -> Iterator[tuple[str, xr.Dataset]]:
    for source in result["source"].values:
        yield SOURCES[source], result.sel(source=source, drop=True)


def scores(result: xr.Dataset) -> pd.DataFrame:
    """Mean ± standard deviation over seeds, on the data that is named above its rows. Pearson and
    Spearman correlate geodesic distance with distance around the known cycle, over all pairs of
    cells; MAE and MSE are for the reconstruction. Fewer than 200 cells of your own all train."""
    parts = []
    for name, one in _each(result):  # a column of names would make the table too wide for the page
        table = tables.scores(one)
        parts += [pd.DataFrame("", [name.upper()], table.columns), table]
    return pd.concat(parts)


def every_seed(result: xr.Dataset) -> pd.DataFrame:
    """Test metrics, and the epochs that each model trained before it stopped."""
    return pd.concat({name: tables.every_seed(one) for name, one in _each(result)})


def in_paper(result: xr.Dataset) -> pd.DataFrame:
    """As printed, on the paper's fibroblasts. No row here was computed by this book."""
    paper = reported("cell_cycle")
    order = ("euclidean", "euclidean_3", "sphere", "torus", "svae", "dvae_sphere", "dvae_torus")
    columns = {
        (split.title(), name): [tables.printed(paper[key].sel(model=m, split=split)) for m in order]
        for split in tables.SPLITS
        for key, name in tables.METRICS.items()
    }
    return pd.DataFrame(columns, list(map(label, order)))


def beside_paper(result: xr.Dataset) -> pd.DataFrame:
    """On the paper's fibroblasts: mean ± standard deviation over seeds, above the paper's. A †
    marks a mean that is farther from the paper's than both 0.03 and two of its standard
    deviations."""
    return tables.beside_paper(result.sel(source="fibroblasts", drop=True))


def _colours(one: xr.Dataset) -> np.ndarray:
    phase = one.get("sample_phase", one.get("phase", xr.zeros_like(one["sample_split"])))
    return np.where(
        (one["sample_resting"] == 1).values[:, None], _GREY, _CYCLIC.to_rgba(phase.values)
    )


def _dots(axes: Axes, one: xr.Dataset, plane: np.ndarray) -> None:
    rows = np.flatnonzero(np.isfinite(plane).all(1))
    rows = rows[:: 1 + len(rows) // latents.MOST_POINTS]
    size = np.clip(8000 / max(1, len(rows)), 2, 25)
    axes.scatter(plane[rows, 0], plane[rows, 1], c=_colours(one)[rows], s=size, linewidths=0)
    axes.set_box_aspect(1)


def _draw(axes: Axes, one: xr.Dataset, model: str) -> None:
    if model == "umap":
        _dots(axes, one, one["umap_plane"].values)
        return
    own = one.sel(model=model)
    if own["diverged"].isel(seed=0):
        latents.mark_diverged(axes)
        return
    manifold = own["latent_manifold"].item()
    view = "ring" if manifold == "sphere" else "polar"
    plane, *_ = latents.flatten(
        own["latent"].values, manifold, own["latent_curvature"].item(), view
    )
    if manifold == "circle":
        plane *= np.random.default_rng(0).uniform(0.75, 1, (len(plane), 1))
    _dots(axes, one, plane)


def _gallery(result: xr.Dataset, models: list[str]) -> Figure:
    columns = min(4, len(models))
    rows, side = -(-len(models) // columns), min(3.6, 9.6 / columns)
    figure = Figure((side * columns + 0.9, (side + 0.5) * rows * result.sizes["source"]))
    parts = figure.subfigures(result.sizes["source"], squeeze=False)[:, 0]
    for part, (name, one) in zip(parts, _each(result), strict=True):
        part.suptitle(name, fontweight="bold")
        for number, model in enumerate(models, 1):
            axes = part.add_subplot(rows, columns, number, title=label(model))
            _draw(axes, one, model)
            axes.set(xticks=[], yticks=[], frame_on=False)
        known = "known" if "sample_phase" in one else "inferred"
        bar = part.colorbar(_CYCLIC, ax=part.axes, shrink=0.7 / rows, label=f"{known} phase")
        bar.set_ticks(**_TURN)
    return latents.name_axes(figure)


def figure_2(result: xr.Dataset) -> Figure:
    """Every cell, for the first seed; grey cells do not divide. No model sees the colours. The
    sphere is flattened about the axis that its cells lie around. The torus is cut open into a
    square, whose opposite sides meet."""
    shown = [name for name in ("euclidean", "sphere", "torus") if name in result["model"]]
    return _gallery(result, ["umap", *shown])


def all_latents(result: xr.Dataset) -> Figure:
    """Every cell, for the first seed; grey cells do not divide. Cells on a circle are spread
    inwards at random so that they can be seen. A sphere is flattened about the axis that its cells
    lie around, a torus is cut open, and ℝ³ shows two coordinates."""
    models = [str(model) for model in result["model"].values]
    return _gallery(result, [m for m in models if not m.endswith(OPTIMISED)] or models)


def phases(result: xr.Dataset) -> Figure:
    """The first seed's phase for each cell: against the known phase, which is stored in 32 steps
    and spread here at random, or else as counts. Where the data has both kinds of marker, S markers
    peak at π and G2/M markers after; the known phase has its own start, so a match is any
    diagonal."""
    figure = Figure((4.2 * result.sizes["source"], 3.9))
    for number, (name, one) in enumerate(_each(result), 1):
        axes = figure.add_subplot(1, result.sizes["source"], number)
        unmarked = "" if one["oriented"] else " (no markers: any start and direction)"
        axes.set(title=f"{name}: {label(one['featured'].item())}")
        axes.set(xlabel=f"inferred phase{unmarked}", xlim=(0, 2 * np.pi))
        axes.set_xticks(**_TURN)
        if "sample_phase" in one:
            jitter = np.random.default_rng(0).uniform(-1, 1, one.sizes["sample"]) * np.pi / 32
            _dots(axes, one, np.column_stack([one["phase"], one["sample_phase"] + jitter]))
            axes.set_ylabel("known phase")
            axes.set_yticks(**_TURN)
        else:
            axes.hist(one["phase"], one.sizes["arc"], range=(0, 2 * np.pi))
            axes.set_ylabel("cells")
    return figure


def markers(result: xr.Dataset) -> Figure:
    """The markers of each kind that vary most with the inferred phase, for the first seed. Lines
    are the decoded expression, and dots are the data: both are means over the cells at that
    phase."""
    count = result.sizes["marker"]
    figure = Figure((1.65 * count, 2.2 * result.sizes["source"]))
    parts = figure.subfigures(result.sizes["source"], squeeze=False)[:, 0]
    for part, (name, one) in zip(parts, _each(result), strict=True):
        part.suptitle(f"{name}: {label(one['featured'].item())}", fontweight="bold")
        for marker, axes in enumerate(part.subplots(1, count, squeeze=False)[0]):
            gene = one.isel(marker=marker).dropna("arc", subset=["marker_decoded"])
            kind = gene["marker_kind"].item()
            colour = {"S": "C0", "G2/M": "C3"}.get(kind, "0.4")
            axes.plot(gene["arc"], gene["marker_observed"], ".", color=colour, alpha=0.5)
            axes.plot(gene["arc"], gene["marker_decoded"], color=colour)
            title = str(gene["marker_name"].item())[:20] + f" ({kind})" * bool(kind)
            axes.set_title(title, parse_math=False)
            axes.set_xlabel("inferred phase")
            axes.set_xticks(**_TURN)
    figure.supylabel("expression", size="medium")
    return figure


PANELS = {
    "scores": Panel("Correlation and reconstruction", scores, whole_sweep=True),
    "table_1": Panel("Table 1, beside the paper's", beside_paper, tables.is_comparable),
    "in_paper": Panel("The paper's Table 1", in_paper, lambda result: False),
    "figure_2": Panel("Figure 2: the cycle in four spaces", figure_2, "umap_plane"),
    "latents": Panel("Each model's latents", all_latents),
    "phase": Panel("A phase for each cell", phases, "phase"),
    "markers": Panel("Marker genes around the cycle", markers, "marker_decoded"),
    "seeds": Panel("Every seed", every_seed),
}
