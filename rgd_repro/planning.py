"""From many estimators' settings and one data set to the fewest stacked fits."""

from collections import defaultdict
from typing import Any, NamedTuple

import geoopt
import numpy as np

from rgd_repro import inputs
from rgd_repro.backend import choose_device, stack_size
from rgd_repro.decoder import recipes
from rgd_repro.decoder.fitting import Fit, Member
from rgd_repro.manifolds import Space
from rgd_repro.settings import DecoderSettings


class Planned(NamedTuple):
    task: Fit
    models: tuple[int, ...]  # which of the settings each member of the task is
    rows: np.ndarray  # where each row of the caller's data is in the task's


def _space(given: DecoderSettings) -> Space:
    manifold = given.manifold
    if given.curvature != -0.2 and manifold != "hyperbolic":
        raise ValueError("curvature= is for manifold='hyperbolic'; leave it out for others.")
    if not isinstance(manifold, geoopt.Manifold):
        if given.shape is not None:
            raise ValueError("shape= is for geoopt manifolds; a named manifold takes dim=.")
        if manifold == "circle" and given.dim > 2:
            raise ValueError("a circle has one dimension; use manifold='torus' for more.")
        return Space.named(manifold, given.dim, given.curvature)
    shape = given.shape or getattr(manifold, "n_elements", None)
    if shape is None:
        raise ValueError("a geoopt manifold needs the shape of one point, such as shape=(3,).")
    return Space(manifold, shape if isinstance(shape, tuple) else (shape,))


def _recipe(given: DecoderSettings, space: Space, loss: str, rows: int) -> recipes.Recipe:
    if given.recipe == "best":
        recipe = recipes.best(loss, rows)
    else:
        hyperbolic = any(isinstance(f.manifold, geoopt.Lorentz) for f in space.factors)
        flat = isinstance(space.manifold, geoopt.Euclidean)
        recipe = recipes.paper(loss, space.is_compact, hyperbolic, flat)
    return given.applied_to(recipe, exclude={"loss", "noise", "latent_lr"})


def plan(settings: list[DecoderSettings], data: Any, validation: Any) -> list[Planned]:
    """Tasks that train every model, for checked matrices of rows; ``validation`` may be None."""
    rows, values = data.shape[0], inputs.stored(data)
    usual_loss = "bce" if ((values == 0) | (values == 1)).all() else "mse"
    parts = (data,) if validation is None else (data, validation)

    spaces: dict[tuple, Space] = {}
    groups = defaultdict(list)
    for index, given in enumerate(settings):
        place = (given.manifold, given.dim, given.curvature, given.shape)
        if place not in spaces:
            spaces[place] = _space(given)
        loss = usual_loss if given.loss == "auto" else given.loss
        recipe = _recipe(given, spaces[place], loss, rows)
        member = Member(given.seed, given.noise, given.latent_lr)
        groups[spaces[place], recipe, choose_device(str(given.device))].append((index, member))

    planned = []
    for (space, recipe, device), group in groups.items():
        for part in parts:
            inputs.check_range(part, recipe.loss)
        own, trained, back = parts, rows, np.arange(rows)
        if validation is None and not recipe.landmarks:  # the paper's 9 validation rows to 82
            order = np.random.default_rng(0).permutation(rows)
            own, trained, back = (data[order],), rows - rows * 9 // 91, order.argsort()
        size = stack_size(device, min(rows, recipe.batch_size) * data.shape[1])
        for first in range(0, len(group), size):
            models, members = zip(*group[first : first + size], strict=True)
            task = Fit(space, recipe, members, own, trained, str(device))
            planned.append(Planned(task, models, back))
    return planned
