"""Each model's name as a flow and a recipe."""

from dataclasses import replace

from rgd_repro.baselines.flows import RECIPE, MobiusSpline, Radial
from rgd_repro.flow_planning import configure
from rgd_repro.flows.geometry import Surface
from rgd_repro.flows.maps import Flow
from rgd_repro.flows.recipes import Recipe
from rgd_repro.settings import FlowTunable


def model(
    name: str, surface: Surface, given: FlowTunable, likelihood: bool = False
) -> tuple[Flow, Recipe]:
    """A name that ends in "_scheduled" trains as our recipe does, with as many steps and points."""
    kind, _, size = name.removesuffix("_scheduled").partition("_")
    best, ours = configure(surface, "best", likelihood, given)
    flow: Flow
    if name == "rcpm_best":
        return best, ours
    if kind == "rcpm":
        flow, recipe = configure(surface, "paper", likelihood, given)
    else:
        flow = Radial(surface, *map(int, size.split("x"))) if size else MobiusSpline(surface)
        recipe = given.applied_to(RECIPE)
        recipe = replace(recipe, steps=min(recipe.steps, RECIPE.steps))
    return flow, ours if name.endswith("_scheduled") else recipe
