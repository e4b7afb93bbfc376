"""The figures and tables of the sphere chapter. Each docstring is a caption."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from rgd_repro.data.papers import reported
from rgd_repro.plots import flows
from rgd_repro.plots.densities import add_scale, density_norm, draw
from rgd_repro.plots.labels import label
from rgd_repro.plots.maps import name_axes
from rgd_repro.plots.panels import Panel

ABLATED = {"gamma": "γ", "blocks": "blocks", "components": "components", "layers": "layers"}
MAP = {"projection": "mollweide"}


def _maps(result: xr.Dataset, norm: Normalize) -> Figure:
    models = result["density"][result["density"].dims[0]].values
    columns = 2 if len(models) in (1, 3) else 3
    rows = -(-(len(models) + 1) // columns)
    figure = Figure((9, rows * (4 / columns + 0.35)))
    names, maps = (
        ("Target", *map(label, models)),
        (result["target_density"], *result["density"]),
    )
    for number, (name, values) in enumerate(zip(names, maps, strict=True), 1):
        draw(axes := figure.add_subplot(rows, columns, number, **MAP), values, norm)
        axes.set_title(name)
    add_scale(figure, figure.axes, norm, shrink=0.8)
    return figure


def four_modes(result: xr.Dataset) -> Figure:
    """The first seed's exact density, not a kernel estimate of its samples, on Mollweide's
    equal-area map. The colour scale is a square root."""
    return _maps(result, density_norm(result["target_density"]))


def checkerboard(result: xr.Dataset) -> Figure:
    """The first seed's density, not binarised. The target is uniform in angles, and so denser
    towards the poles."""
    own = flows.study(result, "checkerboard")
    return _maps(own, Normalize(0, 1.1 * own["target_density"].max().item()))


def checkerboard_scores(result: xr.Dataset) -> pd.DataFrame:
    """Test NLL in nats, as mean ± standard deviation over the first three seeds, with the test
    set's standard error. No model can beat the entropy, so the gap is KL from the target."""

    def cells(one: xr.Dataset) -> dict[str, str]:
        return {
            "Test NLL": f"{one['nll'].mean().item():.3f} ± {one['nll'].std().item():.3f}",
            "Standard error": flows.short(one["nll_error"].max()),
            "Entropy": f"{one['entropy'].item():.3f}",
            "Gap": flows.short(one["nll"].mean() - one["entropy"]),
        }

    return flows.table(flows.study(result, "checkerboard"), cells, flows.check_cells)


def timing(result: xr.Dataset) -> pd.DataFrame:
    """Milliseconds for a step of one flow at batch 256: mean ± standard deviation over rounds of
    20 steps, all in one run. The first four rows are plain PyTorch. The paper's times are from
    other hardware, so compare only their order."""
    paper, rows = 1e3 * reported("sphere_flows")["step_s"].sel(split="test"), {}
    for name in result["timed"].values:
        ours, theirs = 1e3 * result["step_s"].sel(timed=name), ""
        if name in paper["model"]:
            theirs = "{:.2f} ± {:.2f}".format(*paper.sel(model=name).values)
        rows[label(name)] = (f"{ours.mean().item():.2f} ± {ours.std().item():.2f}", theirs)
    return pd.DataFrame(rows, ["Here", "The paper"]).T


def pieces(result: xr.Dataset) -> Figure:
    """On the circle. Left: each grey piece is a cost plus an offset, and the potential is their
    minimum. Right: the hard minimum sends whole arcs to five points; softening it gives a map that
    is one to one."""
    figure, x = Figure((9, 3.3)), result["piece_angle"]
    potential, moved = figure.subplots(1, 2)
    potential.plot(x, result["piece_cost"].T, color="0.8", linewidth=1)
    for gamma in result["piece_gamma"].values:
        one = result.sel(piece_gamma=gamma)
        potential.plot(
            x, one["piece_potential"], label=f"γ = {gamma:g}" if gamma else "hard minimum"
        )
        moved.plot(x, x + (one["piece_map"] - x + np.pi) % (2 * np.pi) - np.pi)
    potential.set(xlabel="x", ylabel="φ(x)", ylim=(-0.1, 0.9))
    moved.set(xlabel="x", ylabel="s(x)")
    figure.legend(loc="outside lower center", ncols=3)
    return figure


def warp(result: xr.Dataset) -> Figure:
    """One block of 68 components, by reverse KL. The base is four wrapped Gaussians, and the target
    one. Points move down the potential, from yellow to blue. The maps are centred on the target."""
    figure = Figure((9, 4.7))
    base, potential, mesh, density = figure.subplots(2, 2, subplot_kw=MAP).flat
    turned = result.roll(longitude=result.sizes["longitude"] // 2)
    norm = density_norm(result["warp_density"])
    draw(base, turned["warp_base"], norm)
    draw(potential, turned["warp_potential"], Normalize(), "viridis")
    draw(density, turned["warp_density"], norm)
    for x, y, z in result["warp_mesh"].transpose("warp_line", "xyz", ...).values:
        longitude = np.arctan2(-y, -x)
        longitude[1:][abs(np.diff(longitude)) > 1] = np.nan  # no line across the map's edge
        mesh.plot(longitude, np.arcsin(z.clip(-1, 1)), color="C0", linewidth=0.5)
    mesh.set(xticks=[], yticks=[], title="The warped mesh")
    name_axes(mesh)
    base.set_title("The base")
    potential.set_title("The potential")
    density.set_title(f"The result, at KL {flows.short(result['warp_kl'])}")
    add_scale(figure, figure.axes, norm, shrink=0.6)
    return figure


def theorems(result: xr.Dataset) -> Figure:
    """One block against the exact optimal map from the uniform law to a von Mises-Fisher density
    with κ = 4. The hard minimum is built as in the proof, from the exact potential. The soft one
    is trained from the density alone, with a dot for each seed."""
    figure, count = Figure((9, 3.3)), result["theorem_components"]
    titles = {"potential": "Theorem 1: the potential", "map": "Theorem 2: the map"}
    for axes, (kind, title) in zip(figure.subplots(1, 2), titles.items(), strict=True):
        one = result.sel(theorem_of=kind)
        axes.loglog(count, one["theorem_hard"], "o-", label="hard minimum, constructed")
        axes.plot(count, one["theorem_trained"].mean("study_seed"), label="soft minimum, trained")
        axes.plot(count, one["theorem_trained"], ".", color="C1")
        error = "largest error" if kind == "potential" else "mean error, radians"
        axes.set(title=title, xlabel="components", ylabel=error)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure


def _ablated(result: xr.Dataset) -> list[str]:
    return [key for key in ABLATED if f"{key}_kl" in result]


def ablations(result: xr.Dataset) -> Figure:
    """The authors' model (γ = 0.1, 5 blocks, 68 components, one layer) with one setting changed,
    trained briefly on our schedule at batch 256. Lines are medians, and dots are seeds."""
    keys = _ablated(result)
    figure = Figure((min(9, 4 * len(keys)), 2.9))
    row = figure.subplots(1, len(keys), sharey=True, squeeze=False)[0]
    for axes, key in zip(row, keys, strict=True):
        kl = result[f"{key}_kl"].sortby(f"ablation_{key}")
        x = kl[f"ablation_{key}"].values
        axes.loglog(x, kl.median("study_seed"))
        axes.plot(x, kl, ".", color="C0")
        axes.set_xticks(ticks := x[:: 1 + len(x) // 6], [f"{tick:g}" for tick in ticks])
        axes.xaxis.set_minor_locator(NullLocator())
        axes.set_xlabel(ABLATED[key])
    row[0].set_ylabel("KL")
    return figure


def softness(result: xr.Dataset) -> pd.DataFrame:
    """The flows of the γ ablation. The last three columns are the worst of their seeds."""
    return flows.table(flows.study(result, "gamma"), flows.fit_cells, flows.check_cells)


def mixtures(result: xr.Dataset) -> pd.DataFrame:
    """Mixtures of von Mises-Fisher densities, fitted by our recipe with the first three seeds. The
    last three columns are the worst of those."""
    own = flows.study(result, "mixture")

    def worst(one: xr.Dataset) -> dict[str, str]:
        return {"Worst KL": flows.short(one["kl"].max())}

    return flows.table(own, flows.fit_cells, worst, flows.check_cells)


PANELS = flows.PANELS | {
    "four_modes": Panel("Figure 3, top: four modes by reverse KL", four_modes),
    "checkerboard": Panel(
        "Figure 3, bottom: the checkerboard by likelihood", checkerboard, "checkerboard_nll"
    ),
    "checkerboard_scores": Panel("The checkerboard", checkerboard_scores, "checkerboard_nll", True),
    "timing": Panel("Table 2: the time of a step", timing, "step_s"),
    "pieces": Panel("Figure 1: a discrete c-concave function", pieces, "piece_cost"),
    "warp": Panel("Figure 2: what one block does", warp, "warp_mesh"),
    "theorems": Panel("Theorems 1 and 2", theorems, "theorem_hard"),
    "ablations": Panel("Ablations", ablations, lambda result: bool(_ablated(result))),
    "softness": Panel("The diffeomorphism check over γ", softness, "gamma_kl"),
    "mixtures": Panel("Our recipe on other mixtures", mixtures, "mixture_kl", True),
}
