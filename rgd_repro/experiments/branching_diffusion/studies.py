"""What the chapter measures besides its table."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
import xarray as xr
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA
from sklearn.metrics import pairwise_distances_argmin_min

from rgd_repro.backend import GEOMETRY, generator
from rgd_repro.data.branching import generate
from rgd_repro.data.samples import Samples, clusters, cycle
from rgd_repro.estimator import RiemannianDecoder
from rgd_repro.experiments.branching_diffusion.parameters import Parameters
from rgd_repro.experiments.decoders import models as named
from rgd_repro.experiments.decoders.scores import MOST_ROWS, Score, score_all
from rgd_repro.experiments.sweeps import nest, prefixed, stack
from rgd_repro.manifolds import Space
from rgd_repro.tasks import side_by_side
from rgd_repro.together import fit_all

KINDS = ["isotropic", "listing"]

OTHER_DATA: dict[str, tuple[Callable[..., Samples], str]] = {
    **{
        f"Tree, C = {children}, D = {depth}, d = {features}": (
            partial(generate, features, depth, children),
            "hyperbolic",
        )
        for children, depth, features in (
            (2, 9, 50),
            (3, 5, 100),
            (3, 5, 50),
            (3, 5, 30),
            (3, 5, 20),
            (3, 5, 10),
            (3, 6, 100),
            (3, 6, 30),
            (3, 6, 20),
            (3, 7, 50),
        )
    },
    "Noisy cycle, on the circle": (cycle, "circle"),
    "Noisy cycle, in hyperbolic space": (cycle, "hyperbolic"),
    "Eight clusters": (clusters, "hyperbolic"),
}


def grid(parameters: Parameters, samples: Samples, device: str) -> xr.Dataset:
    """Figures 3c and S2: the first seed at each curvature and noise, scored on training rows."""
    shared = parameters.model_dump(include={"lr", "latent_lr"})
    shared |= {"recipe": "paper", "epochs": parameters.epochs or 800, "device": device}
    models = [
        RiemannianDecoder(curvature=-1 / k, noise=noise, seed=parameters.seeds[0], **shared)
        for k in parameters.grid_k
        for noise in parameters.grid_noise
    ]
    train, validation, _ = samples.split_values()
    fit_all(models, train, validation=validation)
    cells = score_all([Score([model], samples, ("train",), ranked=False) for model in models])
    dims = {"grid_k": parameters.grid_k, "grid_noise": parameters.grid_noise}
    whole = nest(cells, dims).squeeze(["seed", "split"], drop=True)
    whole["latent"] = whole["latent"].astype("float32")
    return prefixed(whole[["pearson", "mse", "diverged", "latent"]], "grid")


def noise_profile(ks: list[float]) -> xr.Dataset:
    """How far each kind of noise moves a point, by the point's distance from the origin.

    ``noise_step`` is the root mean square geodesic step for each dimension, in units of σ.
    """
    radii, sigma = np.linspace(0, 4, 21), 1e-3
    normal = sigma * torch.randn(20_000, 3, generator=generator(0), dtype=GEOMETRY)
    steps = np.full((len(ks), len(KINDS), len(radii)), np.nan)
    for i, k in enumerate(ks):
        space = Space.named("hyperbolic", curvature=-1 / k)
        # Farther out, steps this small are lost to rounding.
        for n, radius in enumerate(radii[radii <= 5 * k**0.5]):
            z = space.factors[0].wrap(torch.tensor([[radius, 0.0]], dtype=GEOMETRY))
            for j, kind in enumerate(KINDS):
                moved = space.distances(z, space.perturb(z.expand_as(normal), normal, kind))
                steps[i, j, n] = (moved.square().mean() / 2).sqrt() / sigma
    coords = {"grid_k": ks, "kind": KINDS, "radius": radii}
    return xr.Dataset({"noise_step": (tuple(coords), steps)}, coords)


def equation_6(model: RiemannianDecoder, rows: np.ndarray) -> xr.Dataset:
    """The rise of the loss under noise, measured and as σ² Tr(JᵀG⁻¹J), on 500 training rows."""
    space, target = model.decoder_.space, rows[:500]
    z = torch.tensor(model.embedding_[:500])
    sigmas = np.array([0.003, 0.01, 0.03, 0.1, 0.3, 0.5])

    def decoded(normal: torch.Tensor, kind: str) -> np.ndarray:
        moved = space.perturb(z, normal.expand_as(z), kind)
        return model.decoder_.decode(moved, torch.device("cpu")).numpy()

    nudge = 1e-3  # central differences along the columns of G^(−1/2)
    axes = nudge * torch.eye(space.width, dtype=GEOMETRY)
    slopes = ((decoded(a, "isotropic") - decoded(-a, "isotropic")) / (2 * nudge) for a in axes)
    trace = sum(np.square(slope).sum(1).mean() for slope in slopes)
    draws = torch.randn(16, *z.shape, generator=generator(0), dtype=GEOMETRY)
    draws = torch.cat([draws, -draws])  # opposite pairs cancel the gradient's term exactly
    still = model.inverse_transform(z)
    rise, alone = np.empty((2, len(KINDS), len(sigmas)))
    for i, j in np.ndindex(rise.shape):
        change = np.stack([decoded(sigmas[j] * draw, KINDS[i]) for draw in draws]) - still
        alone[i, j] = np.square(change).sum(-1).mean()  # the rise if there were no residual
        rise[i, j] = alone[i, j] + 2 * (change * (still - target)).sum(-1).mean()
    dims = ("kind", "penalty_noise")
    return xr.Dataset(
        {
            "penalty_measured": (dims, rise),
            "penalty_without_residual": (dims, alone),
            "penalty_predicted": ("penalty_noise", sigmas**2 * trace),
            "penalty_ratio": (dims, rise / (sigmas**2 * trace)),
        },
        {"kind": KINDS, "penalty_noise": sigmas},
    )


def prior_samples(model: RiemannianDecoder, train: np.ndarray, test: np.ndarray) -> xr.Dataset:
    """Draws from the prior beside test rows: principal components, and the nearest training row."""
    count = min(500, len(test))
    latents = model.sample_latents(count)
    sources = {"prior": model.inverse_transform(latents), "test": test[:count]}
    plane = PCA(min(2, train.shape[1]), svd_solver="full").fit(train[:5000])
    gaps = [pairwise_distances_argmin_min(rows, train)[1] for rows in sources.values()]
    return xr.Dataset(
        {
            "draw_latent": (("draw", "axis"), latents),
            "draw_gap": (("source", "draw"), gaps),
            "draw_plane": (
                ("source", "draw", "component"),
                list(map(plane.transform, sources.values())),
            ),
        },
        {"source": list(sources), "draw": np.arange(count), "axis": np.arange(latents.shape[1])},
    )


def umap(samples: Samples, seed: int) -> xr.Dataset:
    """Figure 3a, with the settings of Appendix C.1, and its correlation with the true distances."""
    rows = samples.splits()["train"]
    plane = np.full((len(samples.values), 2), np.nan, "float32")
    plane[rows] = named.umap(samples.values[rows], seed)
    pearson = np.corrcoef(pdist(plane[rows[:MOST_ROWS]]), samples.truth(rows[:MOST_ROWS]))[0, 1]
    return xr.Dataset({"umap_plane": (("sample", "plane"), plane), "umap_pearson": pearson})


def other_data(seeds: list[int], device: str) -> xr.Dataset:
    """The estimator's defaults on test rows of other data, drawn anew for each seed."""

    def case(name: str) -> xr.Dataset:
        (draw, manifold), scores = OTHER_DATA[name], []
        for seed in seeds:
            samples = draw(seed=seed)
            model = RiemannianDecoder(manifold, seed=seed, device=device)
            fit_all([model], samples.values[samples.splits()["train"]])
            (score,) = score_all([Score([model], samples, ("test",))])
            scores.append(score.drop_dims("sample").drop_vars("axis"))
        return xr.concat(scores, "seed").squeeze("split", drop=True)

    cases = side_by_side(case, OTHER_DATA)
    return prefixed(stack(cases, "case", list(OTHER_DATA))[["pearson", "mse", "diverged"]], "other")
