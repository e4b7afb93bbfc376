"""The parameters of ``hmtdna``, and the models that it can train."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from rgd_repro.experiments.decoders.parameters import (
    NOISELESS,
    RECIPES,
    DecoderParameters,
    check_umap,
    lorentz,
)
from rgd_repro.settings import ManifoldName, Seed, Size

Reference = Literal["rCRS", "RSRS"]


class Parameters(DecoderParameters):
    """The defaults are one model of our recipe, trained in full."""

    data_sets = ("generated", "genbank", "mitomap")
    decoders = {  # noqa: RUF012
        "lorentz_0.1": lorentz(0.1),
        "lorentz_0.5": lorentz(0.5),
        "euclidean": NOISELESS | {"manifold": "euclidean"},
        **RECIPES,
    }
    model_names = (*decoders, "umap", "hamming")

    data: str = Field("generated", description="A data set's name, or the path of your file.")
    manifold: ManifoldName = Field(
        "hyperbolic", description="The manifold of the models best, best_start and paper."
    )
    references: list[Reference] = Field(
        ["rCRS"], min_length=1, description="What variants are counted against: rCRS, RSRS or both."
    )
    min_quality: Size | None = Field(
        None, description="The least Haplogrep quality that trains: 0.9, or any in your own file."
    )
    min_frequency: float = Field(
        0.0005, ge=0, le=1, description="The least share of the genomes that has a kept variant."
    )
    genomes: int | None = Field(
        None, ge=200, le=10**6, description="How many genomes to draw from a named data set."
    )
    data_seed: Seed = Field(0, description="The seed of the simulated genomes and of the split.")
    grid_noise: list[Size] = Field([], description="σ for the panels of Figure S3.")
    grid_genomes: int | None = Field(
        None, ge=200, description="How many of the training genomes Figure S3 uses; by default all."
    )
    onto: str | None = Field(
        None, description="A saved model, on whose map your genomes are placed without training."
    )

    @classmethod
    def set_aside(cls, changes: dict[str, Any]) -> set[str]:
        return {"genomes"} if changes.get("data", "generated") != "generated" else set()

    def check_changes(self, changed: set[str]) -> None:
        super().check_changes(changed)
        named = self.data in self.data_sets
        if "genomes" in changed and not named:
            raise ValueError("genomes draws from a named data set; every genome of a file is used.")
        if "umap" in self.models:
            check_umap("remove it from models")
        if self.onto is None:
            return
        if named:
            raise ValueError("onto places a file of your own; set data to its path.")
        if not Path(self.onto).expanduser().is_file():
            raise ValueError(f"onto is {self.onto!r}, and there is no such file; check the path.")
        for key in sorted(changed - {"data", "onto"}):
            raise ValueError(f"{key} is for training, and onto trains nothing; leave one out.")
