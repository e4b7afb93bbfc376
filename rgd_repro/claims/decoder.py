"""What "Riemannian generative decoder" claims."""

from collections.abc import Callable
from functools import partial

import xarray as xr

from rgd_repro.claims.rule import Claim, Numbers, Order, Score

_FLAT, _VAES = ("euclidean", "euclidean_3"), ("svae", "dvae_sphere", "dvae_torus")
_LORENTZ = tuple(f"lorentz_{noise}" for noise in (1.0, 0.1, 0.5, 2.0))
_METRICS = ["pearson", "spearman", "mae", "mse"]


def _rows(*models: str, metrics: list[str] = _METRICS) -> Numbers:
    return Numbers(lambda result: result[metrics].sel(model=list(models)))


def _falls(metric: str, *groups: str | tuple[str, ...], pick: Callable = max) -> Order:
    """Models in turn, on training rows. Of several, the one that ``pick`` takes stands for all."""
    each = [(group,) if isinstance(group, str) else group for group in groups]
    return Order(
        lambda at: [pick(at(metric, model=m, split="train") for m in own) for own in each],
        printed=metric in _METRICS,
    )


def _spreads(at: Callable[..., Score]) -> list[Score]:
    models = ("torus", "sphere", *_FLAT)
    torus, *others = (Score(at("pearson", model=model, split="train").std) for model in models)
    return [torus, max(others)]


def _bent(at: Callable[..., Score]) -> list[Score]:
    return [at("spearman", **_NOISY), Score(1.5 * at("pearson", **_NOISY).mean)]


def _peak(result: xr.Dataset) -> xr.Dataset:
    return xr.Dataset({"peak_noise": result["grid_pearson"].sel(grid_k=5).idxmax("grid_noise")})


def _mean_variants(result: xr.Dataset) -> xr.Dataset:
    counts = result["genomes_with"].fillna(0)
    return xr.Dataset({"variants": result["mutations"].weighted(counts).mean("mutations")})


_tree = partial(Claim, "branching_diffusion")
_cells, _genomes = partial(Claim, "cell_cycle"), partial(Claim, "hmtdna")
_NOISY = {"model": "lorentz_0.5", "split": "train"}

CLAIMS = [
    _tree("Table 2", "Hyperbolic decoders; Pearson at σ = 1", _rows(*_LORENTZ)),
    _tree("Table 2", "The plane and the sphere; the plane's Pearson", _rows("euclidean", "sphere")),
    _tree("Table 2", "The P-VAE; its Pearson", _rows("pvae")),
    _tree(
        "Table 2",
        "Hyperbolic with noise beats those three, in Pearson",
        _falls("pearson", "lorentz_1.0", ("euclidean", "sphere", "pvae")),
    ),
    _tree(
        "Figure 3a, b",
        "It keeps the tree better than UMAP, in Pearson",
        Order(lambda at: [at("pearson", **_NOISY), at("umap_pearson")]),
    ),
    _tree("Figure 3c", "The σ at which Pearson peaks", Numbers(_peak, "text")),
    _tree(
        "Figure S4",
        "MSE is greater at σ = 2 than at 0.1",
        _falls("mse", "lorentz_2.0", "lorentz_0.1"),
    ),
    _tree(
        "Figure S2",
        "Noise costs more MSE at c = 1.8 than at 29",
        Order(lambda at: [at("grid_mse", grid_k=k, grid_noise=0.9) for k in (1.8, 29)]),
    ),
    _tree(
        "Section 3.1",
        "The derived noise gives Table 2's row for σ = 1",
        _rows("lorentz_1.0"),
        lambda r: r.sel(model=["isotropic_1.0"]).assign_coords(model=["lorentz_1.0"]),
    ),
    _tree(
        "Equation 6",
        "Noise raises the loss by the penalty; their ratio",
        Numbers(lambda r: r[["penalty_ratio"]].sel(kind="isotropic", penalty_noise=0.01), "text"),
    ),
    _tree(
        "Appendix E",
        "Noise is greater at the origin than far out",
        Order(lambda at: [at("noise_step", grid_k=5, kind="listing", radius=r) for r in (0, 4)]),
    ),
    _tree("Figure 1", "A diagram of the method"),
    _cells("Table 1", "The cell cycle; the sphere's Pearson", _rows("sphere")),
    _cells(
        "Figure 2",
        "The sphere leads the decoders, in Pearson",
        _falls("pearson", "sphere", (*_FLAT, "torus")),
    ),
    _cells("Section 4.1", "It leads the VAEs too", _falls("pearson", "sphere", _VAES)),
    _cells(
        "Section 4.1",
        "Other manifolds have a greater MSE than ℝ³",
        _falls("mse", ("euclidean", "sphere", "torus"), "euclidean_3", pick=min),
    ),
    _cells("Section 4.1", "The torus varies most between seeds", Order(_spreads, printed=True)),
    _genomes("Table 3", "Genomes; Spearman at σ = 0.5", _rows("lorentz_0.5", metrics=["spearman"])),
    _genomes(
        "Table 3",
        "That is the best Spearman",
        _falls("spearman", "lorentz_0.5", ("lorentz_0.1", "euclidean")),
    ),
    _genomes("Section 4.3", "It far exceeds Pearson, taken here × 1.5", Order(_bent, printed=True)),
    _genomes(
        "Figure 5",
        "The lineage: hyperbolic, then the plane, then UMAP",
        _falls("tree_spearman", "lorentz_0.5", "euclidean", "umap"),
    ),
    _genomes(
        "Figure 5c, d",
        "The references' maps agree more with one seed",
        Order(lambda at: [at(name, **_NOISY) for name in ("agreement", "agreement_other_seed")]),
    ),
    _genomes(
        "Section 4.3",
        "The map follows geography strongly, in Spearman",
        Order(lambda at: [at("geography_spearman", **_NOISY), Score(0.5)]),
    ),
    _genomes(
        "Figures 4, S1",
        "The RSRS gives more variants than the rCRS",
        Order(lambda at: [at("variants", reference=name) for name in ("RSRS", "rCRS")]),
        _mean_variants,
    ),
    _genomes(
        "Figure S3",
        "F1 is greater at σ = 0.1 than at 2.6",
        Order(lambda at: [at("grid_f1", grid_noise=noise) for noise in (0.1, 2.6)]),
    ),
]
