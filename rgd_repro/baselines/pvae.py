"""The Poincaré VAE of Mathieu et al. (2019): wrapped normals, and a decoder that reads log₀(z).

Widths, optimiser and early stopping are the decoder's (Appendix C.1), and the encoder mirrors the
decoder. A sample's loss is ½‖x − x̂‖² plus a one-draw estimate of the KL divergence. Without a
warm-up of that term, networks this deep learn to ignore the latent.
"""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import geoopt
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from rgd_repro.backend import GEOMETRY, NETWORK, choose_device, generator
from rgd_repro.decoder.model import Decoder, anchor_rows
from rgd_repro.decoder.network import Network, initial_weights
from rgd_repro.decoder.optimisers import Weights
from rgd_repro.decoder.recipes import Recipe
from rgd_repro.decoder.targets import Targets
from rgd_repro.decoder.training import batches, row_order
from rgd_repro.manifolds import Space
from rgd_repro.stopping import Monitor, State, train
from rgd_repro.tasks import map_tasks

C = 1.2  # the curvature is −C
PRIOR_STD = 1.7
DIM = 2
WARM_UP = 10  # epochs over which the KL term's weight rises to 1


def _log_stretch(radius: Tensor) -> Tensor:
    """log(sinh(√c r) / (√c r)): how much the exponential map dilutes a density at distance r."""
    a = (math.sqrt(C) * radius).clamp_min(1e-6)
    return a + (-torch.expm1(-2 * a) / (2 * a)).log()


def draw(ball: geoopt.PoincareBall, head: Tensor, normal: Tensor) -> tuple[Tensor, Tensor]:
    """From the encoder's (m, s) and standard normals: log₀(z), and log q(z) − log p(z)."""
    mean = ball.expmap0(head[..., :DIM])
    # The cap keeps a draw off the ball's rim, where float64 would give the wrong density.
    std = (functional.softplus(head[..., DIM:]) + 1e-5).clamp_max(2 * PRIOR_STD)
    step = std * normal
    tangent = ball.logmap0(ball.mobius_add(mean, ball.expmap0(step / 2)))
    radius = 2 * tangent.norm(dim=-1)  # the metric doubles lengths at the origin
    log_q = -(normal.square() / 2 + std.log()).sum(-1) - _log_stretch(step.norm(dim=-1))
    log_p = -(radius / PRIOR_STD).square() / 2 - DIM * math.log(PRIOR_STD) - _log_stretch(radius)
    return tangent, log_q - log_p


def _widths(recipe: Recipe, features: int) -> dict[str, tuple[int, ...]]:
    return {
        "encoder": (features, *reversed(recipe.hidden), 2 * DIM),
        "weights": (DIM, *recipe.hidden, features),
    }


class _Stack:
    def __init__(self, recipe: Recipe, targets: Targets, trained: int, state: State) -> None:
        self.recipe, self.targets, self.trained, self.seeds = (
            recipe,
            targets,
            trained,
            state["seed"],
        )
        shapes = _widths(recipe, targets.features)
        self.encoder, self.decoder = (Weights(k, v, recipe, state) for k, v in shapes.items())
        self.ball = geoopt.PoincareBall(torch.tensor(C, dtype=GEOMETRY)).to(self.seeds.device)

    def epoch(self, number: int) -> Tensor:
        encoder, decoder, total = self.encoder.network, self.decoder.network, self.targets.count
        randoms = [generator(seed, 2, number) for seed in self.seeds.tolist()]
        order = row_order(randoms, self.trained, total).to(self.seeds.device)
        normal = torch.stack(
            [torch.randn(total, DIM, generator=r, dtype=GEOMETRY) for r in randoms]
        )
        normal = normal.to(order.device)
        losses, weight = normal.new_zeros(2, len(order)), min(1, (number + 1) / WARM_UP)
        for rows, learn in batches(self.trained, total, self.recipe.batch_size):
            index = order[:, rows]
            head = encoder.forward(self.targets.take(index)).to(GEOMETRY).requires_grad_(learn)
            tangent, kl = draw(self.ball, head, normal[:, rows])
            error, slope = self.targets.score(decoder.forward(tangent.detach().to(NETWORK)), index)
            losses[int(not learn)] += error / 2 + kl.detach().sum(-1)
            if learn:
                slope = decoder.backward(slope.div_(2), learn).to(GEOMETRY)
                (slope,) = torch.autograd.grad((tangent * slope).sum() + weight * kl.sum(), head)
                encoder.backward(slope.to(NETWORK), learn)
                self.encoder.step(number)
                self.decoder.step(number)
        return losses.T / losses.new_tensor([self.trained, total - self.trained])

    def snapshot(self) -> State:
        return self.encoder.snapshot() | self.decoder.snapshot()

    def state(self) -> State:
        return {"seed": self.seeds} | self.encoder.state() | self.decoder.state()


def _fit(
    recipe: Recipe, seeds: list[int], data: np.ndarray, trained: int, device: str, monitor: Monitor
) -> list[dict[str, Any]]:
    def first_state(seed: int) -> State:
        random, shapes = generator(seed, 0), _widths(recipe, data.shape[1])
        weights = {name: initial_weights(shape, random) for name, shape in shapes.items()}
        return weights | {"seed": torch.tensor(seed)}

    place = choose_device(device)
    build = partial(_Stack, recipe, Targets(data, "mse", place), trained)
    return train(lambda: [first_state(seed) for seed in seeds], build, recipe, True, place, monitor)


@dataclass(frozen=True)
class PoincareVAE:
    """A fitted P-VAE, with the methods of ``RiemannianDecoder`` that scoring needs.

    Its latents are the posterior means, as points on the hyperboloid of the same curvature.
    With ``optimised``, new rows get the decoder's search for latents in place of the encoder.
    """

    recipe: Recipe
    weights: State
    rows: np.ndarray
    seed: int
    device: str
    stop_reason_: str
    n_iter_: int
    optimised: bool = False

    manifold = "hyperbolic"
    curvature = -C

    @property
    def _space(self) -> Space:
        return Space.named(self.manifold, DIM, self.curvature)

    def _encode(self, data: np.ndarray) -> Tensor:
        encoder = Network(
            _widths(self.recipe, data.shape[1])["encoder"], self.weights["encoder"][None]
        )
        return encoder.forward(torch.tensor(data, dtype=NETWORK)[None])[0, :, :DIM].to(GEOMETRY)

    def _decoder(self) -> Decoder:
        picks = anchor_rows(self.recipe, len(self.rows), self.seed)
        tensors = {
            "weights": self.weights["weights"],
            "anchors": self._encode(self.rows[picks]),
            "shift": torch.zeros(self.rows.shape[1]),
            "scale": torch.tensor(1.0),
            "place_lr": torch.tensor(self.recipe.place_lr / 2),  # log₀ halves geodesic lengths
        }
        return Decoder(Space.named("euclidean", DIM), self.recipe, tensors)

    def _points(self, tangent: Tensor) -> np.ndarray:
        return self._space.manifold.expmap0(functional.pad(2 * tangent, (1, 0))).numpy()

    @property
    def embedding_(self) -> np.ndarray:
        return self._points(self._encode(self.rows))

    def transform(self, data: np.ndarray) -> np.ndarray:
        if not self.optimised:
            return self._points(self._encode(data))
        task = partial(self._decoder().place, data, choose_device(self.device))
        return self._points(map_tasks([task], "Placing rows")[0])

    def inverse_transform(self, z: np.ndarray) -> np.ndarray:
        tangent = self._space.manifold.logmap0(torch.tensor(z))[:, 1:] / 2
        return self._decoder().decode(tangent, choose_device(self.device)).numpy()

    def distances(self, z: np.ndarray) -> np.ndarray:
        return self._space.all_distances(torch.tensor(z)).numpy()


def fit_pvaes(
    seeds: list[int], rows: np.ndarray, validation: np.ndarray, device: str, **changes: Any
) -> list[PoincareVAE]:
    """One P-VAE a seed, trained as a stack. ``changes`` replace fields of the paper's recipe."""
    recipe = Recipe(**changes)
    data = np.concatenate([rows, validation])
    task = partial(_fit, recipe, seeds, data, len(rows), device)
    (fits,) = map_tasks([task], "Training the P-VAE")
    targets, models = Targets(data, "mse", torch.device("cpu")), []
    for seed, fit in zip(seeds, fits, strict=True):
        kept, epochs = fit.get("kept", {}), len(fit["history"])
        model = PoincareVAE(recipe, kept, rows, seed, device, fit["reason"], epochs)
        if fit["reason"] != "diverged":
            decoded = model.inverse_transform(model.transform(data[targets.spot_check()]))
            if targets.blown_up(torch.tensor(decoded, dtype=NETWORK)):
                model = replace(model, stop_reason_="diverged")
        models.append(model)
    return models
