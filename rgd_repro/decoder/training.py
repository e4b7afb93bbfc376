"""Listing S1, for a stack of models.

The latents move once an epoch, so the noise of Listing S2 is drawn for all of them before the
minibatch loop, and their gradient is carried back through it once after.
"""

import torch
from torch import Tensor
from torch.nn import functional

from rgd_repro.backend import NETWORK, generator
from rgd_repro.decoder.model import widths
from rgd_repro.decoder.optimisers import Latents, Weights, by_coordinate
from rgd_repro.decoder.recipes import Recipe
from rgd_repro.decoder.start import lift
from rgd_repro.decoder.targets import Targets
from rgd_repro.graphs import Replays
from rgd_repro.manifolds import Space
from rgd_repro.stopping import State

FARTHEST = 1e8
"""The listing's noise can throw a point far enough to overflow float32, so inputs stop here."""


def row_order(randoms: list[torch.Generator], trained: int, total: int) -> Tensor:
    """Each model's own shuffle of the training rows, then the validation rows."""
    rest = torch.arange(trained, total)
    return torch.stack([torch.cat([torch.randperm(trained, generator=r), rest]) for r in randoms])


def batches(trained: int, total: int, size: int) -> list[tuple[slice, bool]]:
    """The slices of that order, and whether the networks learn from each."""
    learn = [(slice(i, min(i + size, trained)), True) for i in range(0, trained, size)]
    return learn + [(slice(i, i + size), False) for i in range(trained, total, size)]


class DecoderStack:
    """Decoders and their latents. Rows past ``trained`` validate: they never move a decoder."""

    def __init__(
        self, space: Space, recipe: Recipe, targets: Targets, trained: int, state: State
    ) -> None:
        self.space, self.recipe, self.targets, self.trained = space, recipe, targets, trained
        self.fixed = {k: v for k, v in state.items() if not k.startswith(("weights", "z"))}
        shape = widths(space, recipe, targets.features, state)
        self.weights = Weights("weights", shape, recipe, state)
        self.latents, self.replays = Latents(space, state), Replays(state["z"].device)
        self.seeds, self.noises = state["seed"].tolist(), state["noise"].tolist()

    def _noisy(self, randoms: list[torch.Generator]) -> Tensor:
        z, noise = self.latents.z, self.fixed["noise"].view(-1, 1, 1)
        if not any(self.noises):
            return z
        normal = torch.stack(
            [torch.randn(z.shape[:0:-1], generator=r, dtype=NETWORK) for r in randoms]
        )
        normal = by_coordinate(normal.mT).to(z)
        if all(self.noises):
            return self.space.perturb(z, normal * noise, self.recipe.noise_kind)
        # Some exponential maps have no gradient at zero, so noiseless models step and drop it.
        moved = self.space.perturb(z, normal * noise.where(noise > 0, 1e-3), self.recipe.noise_kind)
        return moved.where(noise > 0, z)

    def _minibatch(
        self, inputs: Tensor, index: Tensor, learn: bool, lr: Tensor | float
    ) -> tuple[Tensor, Tensor]:
        """Each model's loss, and the gradient of its inputs."""
        network = self.weights.network
        loss, slope = self.targets.score(network.forward(inputs), index, exact=not learn)
        slope = network.backward(slope, learn)
        if learn:
            self.weights.step(lr)
        return loss, slope

    def epoch(self, number: int) -> Tensor:
        """Listing S1: a step of the networks at each minibatch, and then one of the latents."""
        recipe, network, total = self.recipe, self.weights.network, self.targets.count
        randoms = [generator(seed, 2, number) for seed in self.seeds]
        order = row_order(randoms, self.trained, total).to(network.values.device)
        inputs = self._noisy(randoms)
        if recipe.landmarks:
            inputs = lift(self.space, inputs)
        spread = order.unsqueeze(-1).expand_as(inputs)
        shuffled = (
            inputs.detach().clamp(-FARTHEST, FARTHEST).to(network.input_type).gather(1, spread)
        )

        slopes, losses = [], inputs.new_zeros(2, len(order))
        sums, rate, weight = losses.unbind(), recipe.rate(number), recipe.shrinkage(number)
        with torch.inference_mode():
            for rows, learn in batches(self.trained, total, recipe.batch_size):
                own = shuffled[:, rows]
                loss, slope = self.replays.run(self._minibatch, own, order[:, rows], learn, rate)
                slopes.append(slope)
                sums[not learn].add_(loss)
                if learn and weight:
                    slopes[-1] += weight * functional.normalize(own.flatten(1)).view_as(own)

        if number >= recipe.hold * recipe.epochs:
            slope = torch.empty_like(inputs).scatter_(1, spread, torch.cat(slopes, 1).to(inputs))
            lr = self.fixed["latent_lr"].view(-1, 1, *(1 for _ in self.space.shape))
            self.latents.step(inputs, slope, lr * recipe.schedule(number))
        losses += 0 * self.latents.z.detach().sum((1, 2))  # NaN in a latent is divergence too
        return losses.T / losses.new_tensor([self.trained, max(1, total - self.trained)])

    def snapshot(self) -> State:
        return self.fixed | self.weights.snapshot() | {"z": self.latents.z.detach()}

    def state(self) -> State:
        return self.fixed | self.weights.state() | self.latents.state()
