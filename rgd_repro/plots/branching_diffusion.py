"""The figures and tables of the branching-diffusion chapter. Each docstring is a caption."""

import json

import numpy as np
import pandas as pd
import seaborn as sns
import xarray as xr
from matplotlib.figure import Figure

from rgd_repro.data.papers import reported
from rgd_repro.plots import latents, tables
from rgd_repro.plots.labels import label
from rgd_repro.plots.panels import Panel

KINDS = {"isotropic": "Section 3.1 (isotropic)", "listing": "Listing S2"}


def figure_3(result: xr.Dataset) -> Figure:
    """Training rows of the first seed. Lines are the true tree's edges, which no model sees. The
    authors draw the Klein disc and call it Poincaré's; both show the same latents here."""
    figure, model = Figure((9, 3.7)), result["featured"].item()
    axes = figure.subplots(1, 3)
    latents.scatter(axes[0], result, result["umap_plane"].values)
    axes[0].set(title="UMAP", xlabel="UMAP 1", ylabel="UMAP 2")
    for own, view in zip(axes[1:], ("Klein", "Poincaré"), strict=True):
        latents.draw_model(own, result, model, view)
        own.set_title(label(model))
    return latents.add_key(figure, result)


def all_latents(result: xr.Dataset) -> Figure:
    """Training rows of the first seed; lines are the true tree's edges, where those are known.
    Curved spaces are in polar view, where the distance from the centre is the geodesic distance
    from the origin: on a disc, deep levels would crowd onto the rim."""
    models = [model for model in result["model"].values if model != "pvae_optimised"]
    models = models or ["pvae_optimised"]  # it has the P-VAE's training latents
    columns = min(len(models), 4 if len(models) in (4, 7, 8) else 3)
    rows, side = -(-len(models) // columns), min(4.5, 9 / columns)
    figure = Figure((side * columns, side * rows + 0.7))
    for number, model in enumerate(models, 1):
        axes = figure.add_subplot(rows, columns, number, title=label(model))
        latents.draw_model(axes, result, model, "polar")
    return latents.add_key(figure, result)


def curvature_by_noise(result: xr.Dataset) -> Figure:
    """The first seed on the Klein disc, as the authors draw it, with Pearson's ρ and the MSE of
    the training rows. Each row has the paper's c, and so the curvature −1/c."""
    rows, columns = result.sizes["grid_k"], result.sizes["grid_noise"]
    side = min(2.5, 10 / columns)
    figure = Figure((side * columns + 0.5, (side + 0.2) * rows + 1.1))
    for (row, column), axes in np.ndenumerate(figure.subplots(rows, columns, squeeze=False)):
        cell = result.isel(grid_k=row, grid_noise=column)
        k, score = cell["grid_k"].item(), ""
        if cell["grid_diverged"]:
            latents.mark_diverged(axes)
        else:
            plane, *_ = latents.flatten(cell["grid_latent"].values, "hyperbolic", -1 / k, "Klein")
            latents.scatter(axes, result, plane, disc=True)
            score = f"ρ {cell['grid_pearson'].item():.2f}, MSE {cell['grid_mse'].item():.2f}"
        axes.set(xticks=[], yticks=[], xlabel=score, ylabel="" if column else f"c = {k:g}")
        axes.set(frame_on=False, title="" if row else f"σ = {cell['grid_noise'].item():g}")
    return latents.add_key(latents.name_axes(figure, "Klein"), result)


def noise_ablation(result: xr.Dataset) -> Figure:
    """The first seed on the Klein disc, as the authors draw it, with Pearson's ρ and the MSE of
    the training rows."""
    k = -1 / json.loads(result.attrs["parameters"])["curvature"]
    return curvature_by_noise(result.isel(grid_k=[int(abs(result["grid_k"] - k).values.argmin())]))


def noise_profile(result: xr.Dataset) -> Figure:
    """Left: the size of the noise in the coordinates of the ball with curvature −1/c. Lines are
    Appendix E's σ(z) with that curvature, and dots are measured from isotropic noise. Right: the
    measured geodesic size of Listing S2's noise, which the authors train with; isotropic noise has
    size 1 everywhere."""
    figure = Figure((9, 3.3))
    ball, geodesic = figure.subplots(1, 2)
    ks, radius = result["grid_k"].values, result["radius"].values
    for k, colour in zip(ks, sns.color_palette("flare", len(ks)), strict=True):
        step = result["noise_step"].sel(grid_k=k)
        norm = k**0.5 * np.tanh(radius / (2 * k**0.5))
        formula = (1 - norm**2 / k) / 2
        ball.plot(norm, formula, color=colour)
        ball.plot(norm, formula * step.sel(kind="isotropic"), ".", color=colour)
        geodesic.plot(radius, step.sel(kind="listing"), color=colour, label=f"c = {k:g}")
    geodesic.axhline(1, color="0.4", linestyle=":", label="isotropic")
    ball.set(xlabel="‖z‖ in the ball", ylabel="σ(z) / σ", title="Appendix E")
    geodesic.set(
        xlabel="distance from the origin", ylabel="step / σ", yscale="log", title="Listing S2"
    )
    figure.legend(loc="outside right center")
    return figure


def _lorentz(result: xr.Dataset) -> dict[str, float]:
    names = sorted(str(model) for model in result["model"].values)
    return {name: float(name.partition("_")[2]) for name in names if name.startswith("lorentz_")}


def errorbars(result: xr.Dataset) -> Figure:
    """The Lorentz models' mean and standard deviation over seeds. On the authors' data, the
    paper's are dashed."""
    figure, noises = Figure((9, 2.8)), _lorentz(result)
    x, ours = np.array(list(noises.values())), result.sel(model=list(noises))
    paper = reported(result.attrs["experiment"]).sel(model=list(noises))
    for axes, (metric, name) in zip(figure.subplots(1, 4), tables.METRICS.items(), strict=True):
        for split, colour, marker in zip(tables.SPLITS, ("C0", "C1"), "os", strict=True):
            own, style = ours[metric].sel(split=split), {"color": colour, "marker": marker}
            axes.errorbar(x, own.mean("seed"), own.std("seed"), label=split, **style)
            if tables.is_comparable(result):
                mean, std = paper[metric].sel(split=split).transpose("statistic", ...)
                axes.errorbar(
                    x + 0.04, mean, std, ls="--", mfc="white", label=f"{split}, paper", **style
                )
        axes.set(xlabel="noise σ", ylabel=name)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def equation_6(result: xr.Dataset) -> Figure:
    """How much noise raises a trained model's loss, on up to 500 training rows with 32 draws each,
    beside equation 6's σ² Tr(JᵀG⁻¹J). A ratio of 1 is agreement. With no residual, the targets
    are the model's own reconstructions."""
    figure, sigma = Figure((9, 3.5)), result["penalty_noise"]
    rise, ratio = figure.subplots(1, 2)
    predicted = result["penalty_predicted"]
    rise.plot(sigma, predicted, ":", color="0.3", label="equation 6")
    ratio.axhline(1, linestyle=":", color="0.3")
    curves = {name: result["penalty_measured"].sel(kind=kind) for kind, name in KINDS.items()}
    curves["isotropic, with no residual"] = result["penalty_without_residual"].sel(kind="isotropic")
    for (name, measured), marker in zip(curves.items(), "os^", strict=True):
        rise.plot(sigma, measured, marker=marker, label=name)
        ratio.plot(sigma, measured / predicted, marker=marker)
    rise.set(xscale="log", yscale="log", xlabel="noise σ", ylabel="rise in the loss of a row")
    ratio.set(xscale="log", xlabel="noise σ", ylabel="measured / equation 6", ylim=(0, None))
    rise.set_title(label(result["featured"].item()))
    figure.legend(loc="outside lower center", ncols=4)
    return figure


def prior(result: xr.Dataset) -> Figure:
    """Left: draws from the prior, over the training latents. Middle: the decoded draws and as many
    test rows, on the training data's principal components. Right: how far each lies from its
    nearest training row."""
    figure, model = Figure((9, 3.4)), result["featured"].item()
    space, plane, gap = figure.subplots(1, 3)
    one = result.sel(model=model)
    where = (one["latent_manifold"].item(), one["latent_curvature"].item(), "polar")
    trained, x, y = latents.flatten(one["latent"].values[one["sample_split"] == 0], *where)
    space.scatter(*trained[: latents.MOST_POINTS].T, s=3, color="0.75", label="training rows")
    space.scatter(*latents.flatten(one["draw_latent"].values, *where)[0].T, s=3, color="C0")
    space.set(xlabel=x, ylabel=y, title=label(model))
    for source, name in (("prior", "draws from the prior"), ("test", "test rows")):
        points = result["draw_plane"].sel(source=source).values
        plane.scatter(points[:, 0], points[:, -1], s=4, label=name)
        sns.ecdfplot(result["draw_gap"].sel(source=source).values, ax=gap)
    plane.set(xlabel="first component", ylabel="second component")
    gap.set(xlabel="distance to nearest row", ylabel="share at most this far")
    figure.legend(loc="outside lower center", ncols=3, markerscale=3)
    return figure


def other_data(result: xr.Dataset) -> pd.DataFrame:
    """Test rows of simulated data, with RiemannianDecoder at its defaults. Each seed draws its own
    data. Trees have C children a node, D levels, d features, 50 observations a node and f = 8. The
    cycle's noise alone is an MSE of 0.25, and the clusters' is 1."""
    rows = {}
    for case in result["case"].values:
        one = result.sel(case=case)
        rows[case] = {
            "Pearson": tables.spread(one["other_pearson"], 3),
            "Worst seed": f"{one['other_pearson'].min().item():.3f}",
            "MSE": tables.spread(one["other_mse"], 3),
            "Diverged": int(one["other_diverged"].sum()),
        }
    return pd.DataFrame(rows).T


PANELS = {
    "scores": Panel("Correlation and reconstruction", tables.scores, whole_sweep=True),
    "table_2": Panel("Table 2, beside the paper's", tables.beside_paper, tables.is_comparable),
    "figure_3": Panel(
        "Figure 3a and b: UMAP and the disc",
        figure_3,
        lambda r: {"umap_plane", "featured"} <= set(r),
    ),
    "latents": Panel("Each model's latents", all_latents),
    "ablation": Panel("Figure 3c: more and more noise", noise_ablation, "grid_latent"),
    "grid": Panel(
        "Figure S2: curvature by noise", curvature_by_noise, lambda r: r.sizes.get("grid_k", 0) > 1
    ),
    "noise": Panel("The size of the noise across the space", noise_profile, "noise_step"),
    "errorbars": Panel("Figure S4: metrics by noise", errorbars, lambda r: len(_lorentz(r)) > 1),
    "equation_6": Panel("A check of equation 6", equation_6, "penalty_measured"),
    "prior": Panel("Samples from the prior", prior, "draw_latent"),
    "other_data": Panel("Our defaults on other data", other_data, "other_pearson"),
    "seeds": Panel("Every seed", tables.every_seed),
}
