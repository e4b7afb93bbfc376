"""The parameters of ``torus_flows``."""

from typing import Literal

from pydantic import Field

from rgd_repro.experiments.flows.parameters import FlowParameters

TargetName = Literal["three_modes", "one_mode", "correlated"]


class Parameters(FlowParameters):
    """The defaults are one flow of our recipe, trained in full on the three modes."""

    target: TargetName = Field("three_modes", description="three_modes, one_mode or correlated.")
    beta: float = Field(4.0, gt=0, le=1000, description="β, the target's inverse temperature.")
    other_targets: list[TargetName] = Field(
        [], description="More targets, each fitted with the first seed."
    )
