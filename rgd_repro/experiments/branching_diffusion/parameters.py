"""The parameters of ``branching_diffusion``, and the models that it can train."""

from typing import Any, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from rgd_repro.experiments.decoders.parameters import (
    NOISELESS,
    RECIPES,
    DecoderParameters,
    check_umap,
    lorentz,
)
from rgd_repro.settings import ManifoldName, Seed, Size

MOST_NODES = 20_000
MOST_VALUES = 10**8

DECODERS: dict[str, dict[str, Any]] = {
    "euclidean": NOISELESS | {"manifold": "euclidean"},
    "sphere": NOISELESS | {"manifold": "sphere"},
    **{f"lorentz_{noise}": lorentz(noise) for noise in (0.1, 0.5, 1.0, 2.0)},
    "isotropic_1.0": lorentz(1.0, "isotropic"),
    **RECIPES,
}
VAES: dict[str, dict[str, Any]] = {
    "pvae": {},
    "pvae_optimised": {},
    "pvae_shallow": {"hidden": (200,), "lr": 1e-3},  # as in the P-VAE's own tree experiment
}

_TREE = ("features", "depth", "children", "sigma", "decay", "siblings", "factor")


class Parameters(DecoderParameters):
    """The defaults are one model of our recipe, trained in full on the paper's tree."""

    data_sets = ("generated", "authors")
    decoders, vaes, model_names = DECODERS, VAES, (*DECODERS, *VAES)

    data: str = Field("generated", description="A data set's name, or the path of your file.")
    manifold: ManifoldName = Field(
        "hyperbolic", description="The manifold of the models best, best_start and paper."
    )
    features: int = Field(50, ge=2, description="d: the generated tree's number of features.")
    depth: int = Field(7, ge=2, le=1000, description="D: its levels, counting the root.")
    children: int = Field(2, ge=1, le=1000, description="C: the children of each node.")
    sigma: PositiveFloat = Field(1.0, description="σ: the size of a step from parent to child.")
    decay: float = Field(
        1.0, ge=1, le=10, description="p: each level divides the variance by this."
    )
    siblings: PositiveInt = Field(50, description="S: the observations of each node.")
    factor: PositiveFloat = Field(8.0, description="f: a step's variance over an observation's.")
    data_seed: Seed = Field(0, description="The seed of the generated tree and of the split.")
    grid_k: list[PositiveFloat] = Field(
        [], description="The paper's c for the rows of Figure S2; the curvature is −1/c."
    )
    grid_noise: list[Size] = Field([], description="σ for the columns of Figures 3c and S2.")
    umap: bool = Field(False, description="Whether to compute Figure 3a; needs the umap extra.")
    other_data: bool = Field(
        False, description="Whether to try our defaults on other trees, a cycle and clusters."
    )

    @model_validator(mode="after")
    def _feasible(self) -> Self:
        nodes = sum(self.children**level for level in range(self.depth))
        rows = nodes * self.siblings
        if nodes > MOST_NODES or rows * self.features > MOST_VALUES:
            raise ValueError(
                f"the tree is over the limit of {MOST_NODES:,} nodes or {MOST_VALUES:,} values; "
                "lower depth, children, siblings or features."
            )
        if rows < 40:
            raise ValueError(f"the tree has {rows} rows, and needs 40; raise siblings or depth.")
        return self

    def tree(self) -> dict[str, Any]:
        """The generator's arguments."""
        return self.model_dump(include=set(_TREE)) | {"seed": self.data_seed}

    def decoder(self, name: str) -> dict[str, Any]:
        settings = super().decoder(name)
        if name == "sphere":  # for this table the authors keep the rates of the other rows
            same = {"latent_lr": 0.1, "betas": (0.9, 0.995), "weight_decay": 1e-3}
            settings = same | {"epochs": 750, "transform_epochs": 500} | settings
        return settings

    def check_changes(self, changed: set[str]) -> None:
        super().check_changes(changed)
        for key in sorted(changed & set(_TREE)) if self.data != "generated" else ():
            raise ValueError(f"{key} shapes the generated tree; set data=generated to use it.")
        if self.umap:
            check_umap("set umap=false")
