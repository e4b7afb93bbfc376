"""The paper's variational autoencoders, for any of ``posteriors``.

Widths, optimiser and early stopping are the decoder's (Appendix C.1), and the encoder mirrors the
decoder. A sample's loss is ½‖x − x̂‖² plus the KL divergence. Without a warm-up of that term,
networks this deep learn to ignore the latent.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from rgd_repro.backend import GEOMETRY, NETWORK, choose_device, generator
from rgd_repro.baselines.posteriors import Posterior, WrappedNormal
from rgd_repro.decoder.model import Decoder, anchor_rows
from rgd_repro.decoder.network import Network, initial_weights
from rgd_repro.decoder.optimisers import Weights
from rgd_repro.decoder.recipes import Recipe
from rgd_repro.decoder.targets import Targets
from rgd_repro.decoder.training import batches, row_order
from rgd_repro.graphs import Replays
from rgd_repro.manifolds import Space
from rgd_repro.stopping import Monitor, State, train
from rgd_repro.tasks import map_tasks

WARM_UP = 10  # epochs over which the KL term's weight rises to 1
HE = 6**0.5
"""He's scale for the first weights. At PyTorch's, an S-VAE's noise drowns what its encoder says."""


def _widths(law: Posterior, recipe: Recipe, features: int) -> dict[str, tuple[int, ...]]:
    return {
        "encoder": (features, *reversed(recipe.hidden), law.sizes[0]),
        "weights": (law.inputs.width, *recipe.hidden, features),
    }


class _Stack:
    def __init__(
        self, law: Posterior, recipe: Recipe, targets: Targets, trained: int, state: State
    ) -> None:
        self.law, self.recipe, self.targets, self.trained = law, recipe, targets, trained
        self.seeds, shapes = state["seed"], _widths(law, recipe, targets.features)
        self.encoder, self.decoder = (Weights(k, v, recipe, state) for k, v in shapes.items())
        self.replays = Replays(self.seeds.device)

    def _minibatch(
        self, index: Tensor, normal: Tensor, learn: bool, weight: Tensor | float, lr: Tensor | float
    ) -> tuple[Tensor]:
        encoder, decoder = self.encoder.network, self.decoder.network
        head = encoder.forward(self.targets.take(index)).to(GEOMETRY).requires_grad_(learn)
        z, kl = self.law.draw(head, normal)
        error, slope = self.targets.score(decoder.forward(z.detach().to(NETWORK)), index)
        if learn:
            slope = decoder.backward(slope.div_(2), learn).to(GEOMETRY)
            (slope,) = torch.autograd.grad((z * slope).sum() + weight * kl.sum(), head)
            encoder.backward(slope.to(NETWORK), learn)
            self.encoder.step(lr)
            self.decoder.step(lr)
        return (error / 2 + kl.detach().sum(-1),)

    def epoch(self, number: int) -> Tensor:
        total, rate = self.targets.count, self.recipe.rate(number)
        randoms = [generator(seed, 2, number) for seed in self.seeds.tolist()]
        order = row_order(randoms, self.trained, total).to(self.seeds.device)
        normal = torch.stack(
            [torch.randn(total, self.law.sizes[1], generator=r, dtype=GEOMETRY) for r in randoms]
        )
        normal = normal.to(order.device)
        losses, weight = normal.new_zeros(2, len(order)), min(1.0, (number + 1) / WARM_UP)
        for rows, learn in batches(self.trained, total, self.recipe.batch_size):
            own = order[:, rows], normal[:, rows]
            losses[int(not learn)] += self.replays.run(self._minibatch, *own, learn, weight, rate)[
                0
            ]
        return losses.T / losses.new_tensor([self.trained, total - self.trained])

    def snapshot(self) -> State:
        return self.encoder.snapshot() | self.decoder.snapshot()

    def state(self) -> State:
        return {"seed": self.seeds} | self.encoder.state() | self.decoder.state()


def _fit(
    law: Posterior,
    recipe: Recipe,
    seeds: list[int],
    data: np.ndarray,
    trained: int,
    device: str,
    monitor: Monitor,
) -> list[dict[str, Any]]:
    def first_state(seed: int) -> State:
        random, shapes = generator(seed, 0), _widths(law, recipe, data.shape[1])
        gain = HE if law.inputs.is_compact else 1
        weights = {name: gain * initial_weights(shape, random) for name, shape in shapes.items()}
        return weights | {"seed": torch.tensor(seed)}

    place = choose_device(device)
    build = partial(_Stack, law, recipe, Targets(data, "mse", place), trained)
    return train(lambda: [first_state(seed) for seed in seeds], build, recipe, True, place, monitor)


@dataclass(frozen=True)
class VAE:
    """A fitted VAE, with the methods of ``RiemannianDecoder`` that scoring needs.

    Its latents are the posteriors' centres. With ``optimised``, new rows get the decoder's search
    for latents in place of the encoder.
    """

    law: Posterior
    recipe: Recipe
    weights: State
    rows: np.ndarray
    seed: int
    device: str
    stop_reason_: str
    n_iter_: int
    optimised: bool = False

    curvature = -WrappedNormal.C
    _stretch = 1  # the geodesic length of a unit step in the decoder's inputs

    @property
    def manifold(self) -> str:
        return self.law.manifold

    @property
    def _space(self) -> Space:
        return Space.named(self.manifold, curvature=self.curvature)

    def _encode(self, data: np.ndarray) -> Tensor:
        shape, inputs = _widths(self.law, self.recipe, data.shape[1])["encoder"], self.law.inputs
        encoder = Network(shape, self.weights["encoder"][None])
        head = encoder.forward(torch.tensor(data, dtype=NETWORK)[None])[0].to(GEOMETRY)
        return inputs.manifold.projx(head[:, : inputs.width])

    def _decoder(self) -> Decoder:
        picks = anchor_rows(self.recipe, len(self.rows), self.seed)
        tensors = {
            "weights": self.weights["weights"],
            "anchors": self._encode(self.rows[picks]),
            "shift": torch.zeros(self.rows.shape[1]),
            "scale": torch.tensor(1.0),
            "place_lr": torch.tensor(self.recipe.place_lr / self._stretch),
        }
        return Decoder(self.law.inputs, self.recipe, tensors)

    def _points(self, inputs: Tensor) -> np.ndarray:
        return inputs.numpy()

    def _inputs(self, z: np.ndarray) -> Tensor:
        return torch.tensor(z)

    @property
    def embedding_(self) -> np.ndarray:
        return self._points(self._encode(self.rows))

    def transform(self, data: np.ndarray) -> np.ndarray:
        if not self.optimised:
            return self._points(self._encode(data))
        task = partial(self._decoder().place, data, choose_device(self.device))
        return self._points(map_tasks([task], "Placing rows")[0])

    def inverse_transform(self, z: np.ndarray) -> np.ndarray:
        return self._decoder().decode(self._inputs(z), choose_device(self.device)).numpy()

    def distances(self, z: np.ndarray) -> np.ndarray:
        return self._space.all_distances(torch.tensor(z)).numpy()


class PoincareVAE(VAE):
    """Its decoder reads log₀(z) on the disc, and its latents are given on the hyperboloid."""

    _stretch = 2

    def _points(self, inputs: Tensor) -> np.ndarray:
        return self._space.manifold.expmap0(functional.pad(2 * inputs, (1, 0))).numpy()

    def _inputs(self, z: np.ndarray) -> Tensor:
        return self._space.manifold.logmap0(torch.tensor(z))[:, 1:] / 2


def fit_vaes(
    law: Posterior,
    seeds: list[int],
    rows: np.ndarray,
    validation: np.ndarray,
    device: str,
    **changes: Any,
) -> list[VAE]:
    """One VAE a seed, trained as a stack. ``changes`` replace fields of the paper's recipe."""
    recipe = Recipe(**changes)
    data = np.concatenate([rows, validation])
    task = partial(_fit, law, recipe, seeds, data, len(rows), device)
    (fits,) = map_tasks([task], "Training VAEs")
    targets, models = Targets(data, "mse", torch.device("cpu")), []
    kind = PoincareVAE if isinstance(law, WrappedNormal) else VAE
    for seed, fit in zip(seeds, fits, strict=True):
        kept, epochs = fit["kept"], len(fit["history"])
        model = kind(law, recipe, kept, rows, seed, device, fit["reason"], epochs)
        if fit["reason"] != "diverged":
            decoded = model.inverse_transform(model.transform(data[targets.spot_check()]))
            if targets.blown_up(torch.tensor(decoded, dtype=NETWORK)):
                model = replace(model, stop_reason_="diverged")
        models.append(model)
    return models
