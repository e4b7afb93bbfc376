"""The parameters of ``sphere_flows``."""

from typing import Any, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from rgd_repro.experiments.flows.parameters import RCPMS, SHAPE, FlowParameters
from rgd_repro.settings import FlowTunable, unknown, validate

RADIALS = ("radial_1x12", "radial_6x5", "radial_24x1")
BASELINES = ("mobius", *RADIALS)

Study = Literal["timing", "checkerboard", "pieces", "warp", "theorems", "mixtures"]


class Parameters(FlowParameters):
    """The defaults are one flow of our recipe, trained in full on the four modes."""

    model_names = (*RCPMS, *BASELINES, *(f"{name}_scheduled" for name in BASELINES))

    studies: list[Study] = Field(
        [], description="Any of timing, checkerboard, pieces, warp, theorems and mixtures."
    )
    ablations: dict[str, list[Any]] = Field(
        {}, description="Values of gamma, blocks, components or layers, swept one at a time."
    )
    study_steps: PositiveInt = Field(
        3000, description="The steps of each flow in ablations, warp and theorems."
    )

    @model_validator(mode="after")
    def _typed_ablations(self) -> Self:
        for key, values in self.ablations.items():
            if key not in SHAPE:
                raise unknown("parameter in ablations,", key, SHAPE)
            values[:] = [getattr(validate(FlowTunable, {key: value}), key) for value in values]
            if not values or None in values or len(set(values)) < len(values):
                raise ValueError(f"ablations gives {key} {values}; list distinct values.")
        return self
