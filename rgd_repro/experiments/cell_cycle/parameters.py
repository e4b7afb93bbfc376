"""The parameters of ``cell_cycle``, and the models that it can train."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field, PositiveFloat

from rgd_repro.experiments.decoders.parameters import (
    NOISELESS,
    OPTIMISED,
    RECIPES,
    DecoderParameters,
    check_umap,
)
from rgd_repro.settings import ManifoldName, Seed

GENE_SETS = ("markers", "paper", "all")
_FOR_FILES = ("genes", "layer", "genes_in", "phase", "period")


class Parameters(DecoderParameters):
    """The defaults are one model of our recipe on the circle, trained in full."""

    data_sets = ("generated", "fucci", "fibroblasts")
    takes_folders = True
    decoders = {  # noqa: RUF012
        "euclidean": NOISELESS | {"manifold": "euclidean", "dim": 2},
        "euclidean_3": NOISELESS | {"manifold": "euclidean", "dim": 3},
        **{
            name: NOISELESS | {"manifold": name, "dim": 2} for name in ("sphere", "torus", "circle")
        },
        **RECIPES,
    }
    vaes = {  # noqa: RUF012
        name + end: {} for name in ("svae", "dvae_sphere", "dvae_torus") for end in ("", OPTIMISED)
    }
    model_names = (*decoders, *vaes, "pca_angle")

    data: str = Field("generated", description="A data set's name, or the path of your file.")
    manifold: ManifoldName = Field(
        "circle", description="The manifold of the models best, best_start and paper."
    )
    genes: str | None = Field(
        None,
        description="markers, paper, all, or a file of names. By default all, of up to 500 genes.",
    )
    layer: str | None = Field(None, description="The layer of your .h5ad file to use, or raw.")
    genes_in: Literal["rows", "columns"] | None = Field(
        None, description="Where your table has its genes, if their names do not tell."
    )
    phase: str | None = Field(
        None, description="The column of your file that has a known phase, to score against."
    )
    period: PositiveFloat = Field(1.0, description="That column's value for one whole cycle.")
    cells: int = Field(5367, ge=40, le=10**6, description="The number of simulated cells.")
    simulated_too: bool = Field(
        False, description="Whether to run on the simulated cells as well as on the data."
    )
    data_seed: Seed = Field(0, description="The seed of the simulated cells and of the split.")
    umap: bool = Field(False, description="Whether to compute Figure 2a; needs the umap extra.")

    @classmethod
    def set_aside(cls, changes: dict[str, Any]) -> set[str]:
        return {"simulated_too"} if "data" in changes else set()

    def sources(self) -> list[str]:
        return list(dict.fromkeys([self.data, *["generated"] * self.simulated_too]))

    def check_changes(self, changed: set[str]) -> None:
        super().check_changes(changed)
        for key in sorted(changed & set(_FOR_FILES)) if self.data in self.data_sets else ():
            raise ValueError(f"{key} is for a file of your own; set data to its path.")
        if "cells" in changed and "generated" not in self.sources():
            raise ValueError("cells sizes the simulated data; set data=generated to use it.")
        if "period" in changed and self.phase is None:
            raise ValueError("period is for a known phase; set phase to its column.")
        if (
            self.genes not in (None, *GENE_SETS)
            and not Path(str(self.genes)).expanduser().is_file()
        ):
            raise ValueError(
                f"genes is {self.genes!r}, and there is no such file; give a path, or one of "
                f"{', '.join(GENE_SETS)}."
            )
        if self.umap and self.data != "fibroblasts":
            check_umap("set umap=false")
