"""The parameters that every flow experiment takes."""

from typing import ClassVar

from pydantic import Field

from rgd_repro.experiments.parameters import Common
from rgd_repro.settings import FlowTunable, Size

RCPMS: tuple[str, ...] = ("rcpm", "rcpm_scheduled", "rcpm_best")
"""The authors' model and optimiser; their model on our schedule; and our recipe."""

POINT_MODELS: tuple[str, ...] = (
    "rcpm",
    "rcpm_best",
    "rcpm_average",
    "kde",
    "kde_mixture",
    "kde_leaky",
)

SHAPE = ("blocks", "components", "layers", "gamma")
MOST_SAMPLES = 2**22


class FlowParameters(Common, FlowTunable):
    model_names = RCPMS
    shaped: ClassVar[tuple[str, ...]] = ("rcpm",)
    """How the names begin of the models that have blocks, components, layers and γ."""

    models: list[str] = Field(["rcpm_best"], min_length=1, description="The rows of the table.")
    samples: int = Field(
        2**17,
        ge=2**10,
        le=MOST_SAMPLES,
        description="Draws for KL and ESS; it sets the grids' sizes too.",
    )

    def tunable(self) -> FlowTunable:
        return FlowTunable(**self.model_dump(include=set(FlowTunable.model_fields)))

    def check_changes(self, changed: set[str]) -> None:
        flows = any(name.startswith(self.shaped) for name in self.models)
        for key in sorted(changed & set(SHAPE)) if not flows else ():
            raise ValueError(f"{key} changes none of the models {self.models}; add rcpm to models.")


class PointParameters(FlowParameters):
    """Those of an experiment that fits points, and scores others that it held out."""

    model_names = POINT_MODELS

    data: str
    columns: list[str | int] = Field(
        [], description="Your file's columns, by name or by number from 1, if they are unclear."
    )
    smoothings: list[Size] = Field(
        [0.6, 0.3],
        max_length=100,
        description="The smoothing of each flow that rcpm_average adds to rcpm_best.",
    )

    def check_changes(self, changed: set[str]) -> None:
        super().check_changes(changed)
        if "columns" in changed and self.data in self.data_sets:
            raise ValueError("columns is for your own file; set data to its path.")
        if "smoothings" in changed and "rcpm_average" not in self.models:
            raise ValueError("smoothings changes only rcpm_average; add that to models.")
