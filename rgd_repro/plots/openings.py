"""The pictures that open the method chapters. Each docstring is a caption."""

import xarray as xr
from matplotlib.figure import Figure
from sklearn.decomposition import PCA

from rgd_repro.data.points import degrees
from rgd_repro.plots import latents, maps
from rgd_repro.plots.panels import Panel


def decoder(result: xr.Dataset) -> Figure:
    """Simulated observations of a tree. Principal components fold its branches over each other.
    Our recipe gives each row a point of the hyperbolic plane, which has room for them. Lines are
    the true edges, which the fit never sees."""
    figure, z = Figure((8, 4.4)), result["latent"].values
    flat, curved = figure.subplots(1, 2)
    latents.scatter(flat, result, PCA(2).fit_transform(result["rows"].values))
    flat.set(title="The data", xlabel="first component", ylabel="second component")
    plane, x, y = latents.flatten(z, "hyperbolic", result["latent_curvature"].item(), "polar")
    latents.scatter(curved, result, plane)
    curved.set(title="Its latents", xlabel=x, ylabel=y)
    return latents.add_key(figure, result)


def flow(result: xr.Dataset) -> Figure:
    """One block slides evenly spread points along great circles, until they follow a synthetic
    density with four modes. A point keeps its colour, which is its first latitude."""
    figure, every = maps.atlas([f"t = {t:g}" for t in result["t"].values], columns=3)
    latitude, longitude = degrees(result["moved"].values)
    for axes, *place in zip(every, latitude, longitude, strict=True):
        maps.dots(axes, *place, c=latitude[0], s=2, cmap="viridis")
    return figure


PANELS = {
    "decoder": Panel("A tree, laid out by the decoder", decoder, "latent"),
    "flow": Panel("A flow moves points", flow, "moved"),
}
