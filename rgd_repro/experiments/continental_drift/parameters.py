"""The parameters of ``continental_drift``."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_validator

from rgd_repro.experiments.flows.parameters import MOST_SAMPLES, FlowParameters
from rgd_repro.settings import Size

OLDEST = 230


class Parameters(FlowParameters):
    """The defaults are one flow of our recipe, trained in full from 90 Ma."""

    data_sets = ("generated", "earthbyte")
    model_names = ("no_motion", "exact_ot", "one_block", "rcpm_free", "rcpm")
    shaped = ("rcpm", "one_block")

    data: str = Field("generated", description="generated, earthbyte, or your polygons of land.")
    rotations: str | None = Field(None, description="The .rot file of your own polygons.")
    models: list[str] = Field(["rcpm"], min_length=1, description="The rows of the table.")
    recipe: Literal["best", "paper"] = Field("best", description="Our flows, or the authors'.")
    age: float = Field(90.0, description=f"Millions of years ago, from 0 to {OLDEST}.")
    ages: list[float] = Field(
        [], description="The ages of the curve, each fitted with the first three seeds."
    )
    rigidity: Size | None = Field(None, description="The weight of rcpm's penalty on strain.")
    figure_7: bool = Field(False, description="Whether to fit points of today's land too.")
    samples: int = Field(
        259_200,
        ge=2**13,
        le=MOST_SAMPLES,
        description="It sets the sizes of the grid, 1° by default, and of every sample.",
    )

    @field_validator("age", "ages")
    @classmethod
    def _in_the_model(cls, value: Any, info: Any) -> Any:
        for age in value if isinstance(value, list) else [value]:
            if not 0 <= age <= OLDEST:
                raise ValueError(
                    f"{info.field_name} has {age:g}, outside the plate model; choose from 0 to "
                    f"{OLDEST} Ma."
                )
        return value

    @classmethod
    def set_aside(cls, changes: dict[str, Any]) -> set[str]:
        return {"ages"} if "age" in changes else set()

    def check_changes(self, changed: set[str]) -> None:
        super().check_changes(changed)
        if "rigidity" in changed and "rcpm" not in self.models:
            raise ValueError("rigidity changes only rcpm; add that to models.")
        if self.data in self.data_sets and self.rotations:
            raise ValueError("rotations is for your own polygons; set data to their path.")
        if (
            self.data not in self.data_sets
            and not Path(self.rotations or "").expanduser().is_file()
        ):
            raise ValueError(
                f"rotations is {self.rotations!r}; set it to your polygons' .rot file."
            )
