"""The figures and tables of the hmtDNA chapter. Each docstring is a caption."""

import json
from collections.abc import Callable

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from rgd_repro.data.papers import reported
from rgd_repro.plots import latents, lineages, tables
from rgd_repro.plots.labels import label
from rgd_repro.plots.panels import Panel

METRICS = {"pearson": "Pearson", "spearman": "Spearman", "f1": "F1"}
_DATA = {"generated": "Simulated", "genbank": "GenBank", "mitomap": "The paper's data"}


def _data(result: xr.Dataset) -> str:
    return _DATA.get(json.loads(result.attrs["parameters"])["data"], "Your genomes")


def _by_reference(result: xr.Dataset, make: Callable[[xr.Dataset], pd.DataFrame]) -> pd.DataFrame:
    parts = {
        f"{_data(result)}, {name}": make(result.sel(reference=name, drop=True))
        for name in result["reference"].values
    }
    table = pd.concat(parts)
    return table.loc[:, (table != "–").any()]


def _table(result: xr.Dataset, columns: dict[tuple[str, str], tuple[str, str]]) -> pd.DataFrame:
    """``columns`` maps each heading to a variable and a split."""

    def cells(one: xr.Dataset) -> dict:
        return {
            k: tables.spread(one[name].sel(split=split)) for k, (name, split) in columns.items()
        }

    return _by_reference(result, lambda one: tables.by_model(one, cells))


def scores(result: xr.Dataset) -> pd.DataFrame:
    """Mean ± standard deviation over seeds, on the data that is named at the left. Pearson and
    Spearman correlate distance on the map with Hamming distance, over all pairs of up to 5,000
    genomes. F1 is the mean over genomes, for variants decoded with a chance above a half."""
    columns = {
        (split.title(), name): (key, split)
        for split in tables.SPLITS
        for key, name in METRICS.items()
    }
    return _table(result, columns)


def in_paper(result: xr.Dataset) -> pd.DataFrame:
    """As printed, for training rows of the paper's own genomes. No row here was computed by this
    book."""
    paper = reported("hmtdna")
    rows = {
        (f"{_DATA['mitomap']}, {reference}", label(model)): [
            tables.printed(paper[key].sel(model=model, split=reference)) for key in METRICS
        ]
        for reference in ("rCRS", "RSRS")
        for model in ("lorentz_0.1", "lorentz_0.5", "euclidean")
    }
    return pd.DataFrame(rows, list(METRICS.values())).T


def lineage(result: xr.Dataset) -> pd.DataFrame:
    """Left: the correlation of distance on the map with the path between two genomes' haplogroups,
    counted in edges or in mutations. Right: how often a test genome shares its haplogroup, or one
    of the figures' clades, with the nearest training genome. No fit sees a haplogroup."""
    columns = {
        ("Edges, train", "Pearson"): ("tree_pearson", "train"),
        ("Edges, train", "Spearman"): ("tree_spearman", "train"),
        ("Edges, test", "Spearman"): ("tree_spearman", "test"),
        ("Mutations, test", "Spearman"): ("mutation_spearman", "test"),
        ("Nearest genome", "Clade"): ("clade_accuracy", "test"),
        ("Nearest genome", "Haplogroup"): ("haplogroup_accuracy", "test"),
    }
    return _table(result, columns)


def geography(result: xr.Dataset) -> pd.DataFrame:
    """Left: how often a test genome's country wins the vote of its 15 nearest training genomes that
    have one. Right: over pairs of countries with 20 training genomes or more, the correlation of
    the energy distance between their genomes on the map with their distance on the Earth."""
    columns = {
        ("Test genomes", "Country"): ("country_accuracy", "test"),
        ("Pairs of countries", "Spearman"): ("geography_spearman", "train"),
    }
    return _table(result, columns)


def agreement(result: xr.Dataset) -> pd.DataFrame:
    """Spearman's correlation between a model's distances on the rCRS and on the RSRS, over all
    pairs of up to 2,000 training genomes: with the same seed on both, and with the next seed on the
    RSRS."""
    names = {"agreement": "Same seed", "agreement_other_seed": "Another seed"}
    table = tables.by_model(
        result, lambda one: {name: tables.spread(one[key]) for key, name in names.items()}
    )
    return pd.concat({_data(result): table})


def every_seed(result: xr.Dataset) -> pd.DataFrame:
    """The metrics of training rows, and the epochs that each model trained before it stopped."""
    names = METRICS | {"tree_spearman": "Spearman, tree"}
    train = result.sel(split="train", drop=True)
    table = _by_reference(train, lambda one: tables.seed_rows(one, names))
    return table.map(lambda cell: "–" if pd.isna(cell) else cell)


def nearest(result: xr.Dataset) -> pd.DataFrame:
    """Your first 200 genomes; the dataset has them all. The nearest genome's haplogroup is a guide
    to the map, and no substitute for Haplogrep's call."""
    rows = result.isel(sample=np.flatnonzero(result["sample_split"] == 2)[:200])
    columns = {"In your file": "sample_haplogroup", "Nearest on the map": "nearest_haplogroup"}
    table = pd.DataFrame(
        {k: rows[v].values for k, v in columns.items()}, rows["sample_name"].values
    )
    return table.loc[:, (table != "").any()]


def figure_4(result: xr.Dataset) -> Figure:
    """How many variants each genome has against each reference, before the frequency filter."""
    figure = Figure((6, 2.8))
    axes = figure.subplots()
    for name in result["reference"].values:
        counts = result["genomes_with"].sel(reference=name).fillna(0)
        axes.stairs(counts, np.arange(len(counts) + 1) - 0.5, fill=True, alpha=0.6, label=name)
    axes.set(xlabel="variants in a genome", ylabel="genomes", title=_data(result))
    axes.legend()
    return figure


def figure_s1(result: xr.Dataset) -> Figure:
    """The same counts for each reference on a logarithmic scale, and those of the variants that
    pass the frequency filter."""
    figure = Figure((4.5 * result.sizes["reference"], 2.8))
    row = figure.subplots(1, result.sizes["reference"], squeeze=False, sharey=True)[0]
    for number, axes in enumerate(row):
        one = result.isel(reference=number)
        edges = np.arange(result.sizes["mutations"] + 1) - 0.5
        axes.stairs(one["genomes_with"].fillna(0), edges, fill=True, color="0.8", label="all")
        axes.stairs(one["genomes_with_kept"].fillna(0), edges, color=f"C{number}", label="kept")
        shape = f"{one['genome_count'].item():,} × {one['variant_count'].item():,}"
        axes.set(title=f"{_data(result)}, {one['reference'].item()}: {shape}", yscale="log")
        axes.set(xlabel="variants in a genome", ylabel="" if number else "genomes")
        axes.legend()
    return figure


def _drawn(result: xr.Dataset) -> list[str]:
    models = [str(model) for model in result["model"].values if model != "hamming"]
    models = [model for model in models if model != "best_start" or "best" not in models]
    return sorted(models, key=lambda model: (model != "umap", model != "euclidean"))


def figure_5(result: xr.Dataset) -> Figure:
    """Every genome, for the first seed, coloured by clade. Names stand at the clades' medians, and
    lines join them as the lineage does; no model sees either. The authors' Lorentz models are on
    the Klein disc, as they draw it. Other curved spaces are in polar view, which keeps distances
    from the centre. Genomes placed on a saved map are ringed, and coloured as their nearest if they
    have no haplogroup."""
    models, references = _drawn(result), result["reference"].values
    cases = [(model, reference) for model in models for reference in references]
    columns = min(2, len(models))
    rows, side = -(-len(cases) // columns), 7.5 if columns == 1 else 4.6
    figure = Figure((side * columns, (side + 0.1) * rows))
    for number, (model, reference) in enumerate(cases, 1):
        axes = figure.add_subplot(rows, columns, number)
        axes.set_title(f"{label(model)}: {_data(result)}, {reference}")
        one = result.sel(model=model, reference=reference)
        if one["diverged"].isel(seed=0):
            latents.mark_diverged(axes)
            continue
        view = "Klein" if model.startswith("lorentz") else "polar"
        place = one["latent_manifold"].item(), one["latent_curvature"].item(), view
        plane, *_ = latents.flatten(one["latent"].values, *place)
        lineages.draw(axes, result, plane, view == "Klein", 9 if columns == 1 else 8)
    return latents.name_axes(figure)


def figure_s3(result: xr.Dataset) -> Figure:
    """The authors' Lorentz model on the first reference, for the first seed, on the Klein disc.
    Under each are Spearman's ρ with Hamming distance and with the lineage's edges, and F1, all for
    training genomes."""
    count, own = result.sizes["grid_noise"], result.isel(sample=result["grid_sample"].values)
    columns, curvature = min(3, count), json.loads(result.attrs["parameters"])["curvature"]
    rows = -(-count // columns)
    figure = Figure((3.1 * columns, 3.5 * rows + 0.2))
    figure.suptitle(f"{_data(result)}: trained on {result['grid_trained'].item():,} genomes")
    for number in range(count):
        one = result.isel(grid_noise=number)
        axes = figure.add_subplot(
            rows, columns, number + 1, title=f"σ = {one['grid_noise'].item():g}"
        )
        if one["grid_latent"].isnull().all():
            latents.mark_diverged(axes)
            continue
        plane, *_ = latents.flatten(one["grid_latent"].values, "hyperbolic", curvature, "Klein")
        lineages.draw(axes, own, plane, True)
        figures = (one[f"grid_{name}"].item() for name in ("spearman", "tree_spearman", "f1"))
        axes.set_xlabel("ρ {:.2f}, tree {:.2f}, F1 {:.2f}".format(*figures))
    return latents.name_axes(figure, "Klein")


def _has(name: str) -> Callable[[xr.Dataset], bool]:
    return lambda result: name in result and bool(result[name].notnull().any())


def _is_authors(result: xr.Dataset) -> bool:
    return json.loads(result.attrs["parameters"])["data"] == "mitomap"


PANELS = {
    "scores": Panel("Correlation and reconstruction", scores, whole_sweep=True),
    "in_paper": Panel("The paper's Table 3", in_paper, _is_authors),
    "latents": Panel("Figure 5: the genomes on each map", figure_5, lambda r: bool(_drawn(r))),
    "disc": Panel("A map to explore", lineages.disc, "featured"),
    "nearest": Panel("Your genomes' neighbours", nearest, "nearest_haplogroup"),
    "lineage": Panel("The maps against the lineage", lineage, _has("tree_spearman"), True),
    "geography": Panel("The maps against geography", geography, _has("country_accuracy"), True),
    "agreement": Panel("One reference against the other", agreement, "agreement", True),
    "figure_4": Panel("Figure 4: variants in a genome", figure_4, "genomes_with"),
    "figure_s1": Panel("Figure S1: and after the filter", figure_s1, "genomes_with"),
    "figure_s3": Panel("Figure S3: more and more noise", figure_s3, "grid_latent"),
    "seeds": Panel("Every seed", every_seed),
}
