"""The two optimisers of Listing S1, each able to leave and re-enter a ``State``."""

from typing import Any

import geoopt
import torch
from torch import Tensor

from rgd_repro.backend import adam
from rgd_repro.decoder.network import Network
from rgd_repro.decoder.recipes import LATENT_BETAS, Recipe
from rgd_repro.manifolds import Space
from rgd_repro.stopping import State

MOMENTS = ("exp_avg", "exp_avg_sq")


def by_coordinate(z: Tensor) -> Tensor:
    """A copy stored a coordinate after another: arithmetic on short rows then vectorises."""
    return z.movedim(-1, 0).clone(memory_format=torch.contiguous_format).movedim(0, -1)


class RiemannianAdam(geoopt.optim.RiemannianAdam):
    def add_param_group(self, param_group: dict[str, Any]) -> None:
        """PyTorch's own imports its compiler, which takes longer than a small fit does."""
        self.param_groups.append(self.defaults | {"stabilize": self._stabilize} | param_group)


class Latents:
    """Flat points (models, rows, width) under Riemannian Adam."""

    def __init__(self, space: Space, state: State) -> None:
        self.space = space
        self.points = space.parameter(by_coordinate(state["z"]))
        self.optimiser = RiemannianAdam([self.points], betas=LATENT_BETAS, stabilize=5)
        if "z_step" in state:
            moments = {
                key: torch.empty_like(self.points.data).copy_(state[f"z_{key}"]) for key in MOMENTS
            }
            self.optimiser.state[self.points] = {"step": int(state["z_step"][0]), **moments}

    @property
    def z(self) -> Tensor:
        return self.space.flat(self.points)

    def step(self, inputs: Tensor, slope: Tensor, lr: Tensor | float) -> None:
        """Move against the gradient, given that of ``inputs``, a function of ``z``."""
        total = (inputs * slope).sum()  # a slope passed to ``grad`` would make it import SymPy
        (gradient,) = torch.autograd.grad(total, self.points)
        self.points.grad = gradient.nan_to_num(0, 0, 0)  # a diverged model must not stop the rest
        self.optimiser.param_groups[0]["lr"] = lr
        self.optimiser.step()

    def state(self) -> State:
        state = {"z": self.z.detach()}
        if own := self.optimiser.state.get(self.points):
            state |= {f"z_{key}": own[key] for key in MOMENTS}
            state["z_step"] = torch.full((len(self.points),), own["step"])
        return state


class Weights:
    """A ``Network`` under Adam. Its entries in a state begin with its name."""

    def __init__(self, name: str, widths: tuple[int, ...], recipe: Recipe, state: State) -> None:
        self.name, self.recipe = name, recipe
        last_type = recipe.last_type(state[name].device, widths[-1])
        self.network = network = Network(widths, state[name], state.get("gate"), last_type)
        blank = torch.zeros_like(state[name])
        self.moments = [network.pack(state.get(f"{name}_{key}", blank)) for key in MOMENTS]
        self.steps = state.get(f"{name}_step", blank[:, 0])[0].clone()

    def step(self, lr: Tensor | float) -> None:
        recipe, (mean, square) = self.recipe, self.moments
        tensors = [self.network.values], [self.network.gradient], [mean], [square]
        adam(*tensors, self.steps.add_(1), lr, recipe.betas, recipe.weight_decay)

    def snapshot(self) -> State:
        return {self.name: self.network.unpack(self.network.values)}

    def state(self) -> State:
        state = self.snapshot() | {f"{self.name}_step": self.steps.repeat(self.network.models)}
        for key, moment in zip(MOMENTS, self.moments, strict=True):
            state[f"{self.name}_{key}"] = self.network.unpack(moment)
        return state
