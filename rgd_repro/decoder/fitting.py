"""A fit as a pure, picklable task: data and settings in, trained models out."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy import sparse
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from rgd_repro.backend import GEOMETRY, choose_device, generator
from rgd_repro.decoder.model import Decoder, anchor_rows, widths
from rgd_repro.decoder.network import initial_weights
from rgd_repro.decoder.recipes import Recipe
from rgd_repro.decoder.start import landmark_start, pad, trim
from rgd_repro.decoder.targets import Targets
from rgd_repro.decoder.training import DecoderStack
from rgd_repro.manifolds import Space
from rgd_repro.stopping import Monitor, State, train


class Member(NamedTuple):
    """What may differ between the models of one stack. None is the recipe's value."""

    seed: int
    noise: float | None = None
    latent_lr: float | None = None


@dataclass(frozen=True)
class Fit:
    """Train one decoder a member. The rows of the ``parts`` past ``trained`` only validate."""

    space: Space
    recipe: Recipe
    members: tuple[Member, ...]
    parts: tuple[Any, ...]
    trained: int
    device: str = "auto"

    @property
    def shape(self) -> tuple[int, int]:
        return sum(part.shape[0] for part in self.parts), self.parts[0].shape[1]

    def _data(self) -> Any:
        """The parts in one matrix. It is not kept, as training has its own copy."""
        if len(self.parts) == 1:
            return self.parts[0]
        if any(map(sparse.issparse, self.parts)):
            return sparse.vstack(list(map(sparse.csr_array, self.parts)), format="csr")
        return np.concatenate(self.parts)

    def first_state(self, member: Member) -> State:
        """One model before training. It depends on the member alone, not on the stack."""
        space, recipe, random = self.space, self.recipe, generator(member.seed, 0)
        rows, features = self.shape
        if recipe.landmarks:
            with threadpool_limits(1):  # other counts round otherwise, and the layout magnifies it
                state = landmark_start(space, self._data(), self.trained, member.seed)
        else:
            state = {"z": space.origin().expand(rows, -1)}
        if recipe.jitter:
            normal = torch.randn(rows, space.width, generator=random, dtype=GEOMETRY)
            state["z"] = space.perturb(state["z"], recipe.jitter * normal, "isotropic")
        unit = float(state.pop("spacing", 1))
        lengths = {
            "noise": (member.noise, recipe.noise),
            "latent_lr": (member.latent_lr, recipe.latent_lr),
            "place_lr": (member.latent_lr, recipe.place_lr),
        }
        for name, (given, usual) in lengths.items():
            state[name] = torch.tensor(usual * unit if given is None else given, dtype=GEOMETRY)
        weights = initial_weights(widths(space, recipe, features, state), random, recipe.landmarks)
        return state | {"weights": weights, "seed": torch.tensor(member.seed)}

    @property
    def _first_width(self) -> int:
        return (*self.recipe.hidden, self.shape[1])[0]

    def _begin(self) -> list[State]:
        states = [self.first_state(member) for member in self.members]
        if not self.recipe.landmarks:
            return states
        most = max(len(state["anchors"]) for state in states)
        return [pad(state, most, self._first_width) for state in states]

    def _units(self) -> State:
        """Our recipe centres real data and gives it one scale, which keeps its geometry."""
        shift, scale = np.zeros(self.shape[1]), 1.0
        if self.recipe.landmarks and self.recipe.loss == "mse":
            moments = StandardScaler(with_mean=False).fit(self.parts[0][: self.trained])
            shift, scale = moments.mean_, float(np.sqrt(moments.var_.mean())) or 1.0
        return {"shift": torch.tensor(shift), "scale": torch.tensor(scale, dtype=GEOMETRY)}

    def _blown_up(self, kept: State, targets: Targets, device: torch.device) -> bool:
        index = targets.spot_check()
        outputs = Decoder(self.space, self.recipe, kept).outputs(kept["z"][index], device)
        return targets.blown_up(outputs)

    def __call__(self, monitor: Monitor) -> list[dict[str, Any]]:
        device, units = choose_device(self.device), self._units()
        targets = Targets(self._data(), self.recipe.loss, device, **units)
        build = partial(DecoderStack, self.space.to(device), self.recipe, targets, self.trained)
        fits = train(self._begin, build, self.recipe, self.trained < targets.count, device, monitor)
        for fit in fits:
            kept = fit["kept"] = fit["kept"] | units
            if "idle" in kept:
                trim(kept, self._first_width)
            if fit["reason"] == "diverged" or self._blown_up(kept, targets, device):
                fit["reason"] = "diverged"
            elif not self.recipe.landmarks:
                picks = anchor_rows(self.recipe, self.trained, int(kept["seed"]))
                kept["anchors"] = kept["z"][picks]
        return fits
