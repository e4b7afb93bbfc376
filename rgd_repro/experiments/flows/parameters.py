"""The parameters that every flow experiment takes."""

from pydantic import Field

from rgd_repro.experiments.parameters import Common
from rgd_repro.settings import FlowTunable

RCPMS: tuple[str, ...] = ("rcpm", "rcpm_scheduled", "rcpm_best")
"""The authors' model and optimiser; their model on our schedule; and our recipe."""

SHAPE = ("blocks", "components", "layers", "gamma")
MOST_SAMPLES = 2**22


class FlowParameters(Common, FlowTunable):
    model_names = RCPMS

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
        for key in sorted(changed & set(SHAPE)) if not set(self.models) & set(RCPMS) else ():
            raise ValueError(f"{key} changes none of the models {self.models}; add rcpm to models.")
