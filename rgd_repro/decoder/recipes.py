"""Every setting of a fit, as the authors have it and as we do."""

import math
from dataclasses import dataclass, replace

import torch

from rgd_repro.backend import NETWORK, logit_type


def cosine(done: float) -> float:
    """From 1 to 0, as the share that is done goes from 0 to 1."""
    return (1 + math.cos(math.pi * done)) / 2


@dataclass(frozen=True)
class Recipe:
    """The defaults are the authors' protocol (Appendix C.1 and their code)."""

    loss: str = "mse"
    hidden: tuple[int, ...] = (16, 32, 64, 128, 256)
    batch_size: int = 128
    epochs: int = 750
    lr: float = 2e-3
    betas: tuple[float, float] = (0.9, 0.995)
    weight_decay: float = 1e-3
    latent_lr: float = 0.1
    noise: float = 0.0
    noise_kind: str = "listing"
    period: int | None = 40  # epochs between warm restarts; None is one cosine over the whole fit
    min_epochs: int = 150  # early stopping waits this long
    patience: int = 85
    jitter: float = 0.0  # the spread of the latents around their common first point
    landmarks: bool = False  # start from landmarks, and measure lengths in their spacing
    hold: float = 0.0  # the share of the epochs before the latents first move
    transform_epochs: int = 500  # new rows: steps, their size, and how many starting points to try
    place_lr: float = 0.1
    place_starts: int = 100
    shrink: float = 0.0  # the full weight of a penalty on the norm of a minibatch's latents

    def schedule(self, epoch: int) -> float:
        """The share of the full learning rates at an epoch."""
        period = self.period or self.epochs
        return cosine(epoch % period / period)

    def rate(self, epoch: int) -> float:
        """The decoder's learning rate at an epoch."""
        return self.lr * self.schedule(epoch)

    def shrinkage(self, epoch: int) -> float:
        """The penalty's weight at an epoch. The authors' ramp ends with a jump."""
        return self.shrink * (1 if epoch >= 75 else max(0, epoch - 25) / 75)

    def last_type(self, device: torch.device, features: int) -> torch.dtype:
        return logit_type(device, features) if self.loss == "bce" else NETWORK


LATENT_BETAS = (0.5, 0.7)


def paper(loss: str, compact: bool, hyperbolic: bool, flat: bool) -> Recipe:
    """The authors' settings, which differ for compact manifolds and for 0/1 data."""
    recipe = Recipe(loss, noise=0.5 if hyperbolic else 0.0)
    if compact:
        recipe = replace(recipe, latent_lr=0.4, betas=(0.7, 0.9), weight_decay=1e-4)
        recipe = replace(recipe, epochs=800, transform_epochs=400, place_lr=0.4)
    if loss == "bce":
        recipe = replace(recipe, batch_size=2048, epochs=1000, jitter=1e-3, shrink=100.0 * flat)
        recipe = replace(recipe, transform_epochs=600, place_lr=0.08, place_starts=15)
    return recipe


def best(loss: str, rows: int) -> Recipe:
    """Our settings. The number of epochs follows from a budget of decoder steps."""
    epochs = min(300, max(20, round(2000 / math.ceil(rows / 128))))
    return Recipe(
        loss,
        hidden=(128, 128),
        epochs=epochs,
        lr=7e-3,
        betas=(0.9, 0.99),
        weight_decay=0.0,
        latent_lr=0.02,
        noise=0.1,
        noise_kind="isotropic",
        period=None,
        min_epochs=0,
        landmarks=True,
        hold=0.2,
        transform_epochs=40,
        place_lr=0.04,
    )
