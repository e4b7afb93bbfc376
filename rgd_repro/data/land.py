"""A map of land as a smooth density that a flow can start from, or be trained to reach."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from rgd_repro.backend import GEOMETRY, resident
from rgd_repro.flows.geometry import SPHERE

KAPPA, FLOOR = 400.0, 0.01
"""The smoothing kernel is exp(κ x·y), about 320 km wide. A share of the mass is spread evenly."""


def _smoothed(mask: np.ndarray) -> np.ndarray:
    """The land's share of the kernel at each corner of the cells. Longitude is a convolution."""
    rows, columns = mask.shape
    corners = np.linspace(-math.pi / 2, math.pi / 2, rows + 1)
    middles, apart = (corners[1:] + corners[:-1]) / 2, (np.arange(columns) - 0.5) * math.pi / rows
    waves, shares = np.fft.rfft(mask), []
    for at in corners:
        near = abs(middles - at) < 6 / KAPPA**0.5
        sine, cosine = np.sin(middles[near, None]), np.cos(middles[near, None])
        kernel = cosine * np.exp(
            KAPPA * (np.sin(at) * sine + np.cos(at) * cosine * np.cos(apart) - 1)
        )
        shares.append(np.fft.irfft((np.fft.rfft(kernel) * waves[near]).sum(0)) / kernel.sum())
    return np.pad(shares, [(0, 0), (0, 1)], "wrap").clip(0)


@dataclass(frozen=True)
class Land:
    """A density per steradian, whose logarithm is bilinear in latitude and longitude."""

    log_density: Tensor

    @classmethod
    def of(cls, mask: np.ndarray) -> Self:
        """From the cells of a grid that runs north from the pole, and east from the date line."""
        share = torch.tensor(_smoothed(mask))
        cosine = torch.linspace(0, math.pi, len(share), dtype=GEOMETRY).sin()
        mean = share[:, 1:].mean(1) @ cosine / cosine.sum()
        rough = cls(((1 - FLOOR) * share / mean + FLOOR).log())
        total = rough(SPHERE.lattice(2**18)).exp().mean().log() + SPHERE.log_volume
        return cls((rough.log_density - total).float())

    def __call__(self, x: Tensor) -> Tensor:
        a, b, c = x.reshape(-1, 3).T.contiguous()
        east, north = torch.atan2(b, a + 1e-12), torch.atan2(c, (a * a + b * b + 1e-12).sqrt())
        places = torch.stack([east, 2 * north], -1)[None, None] / math.pi
        grid = resident(self.log_density, x)[None, None]
        values = torch.nn.functional.grid_sample(grid, places, "bilinear", "border", True)
        return values.view(x.shape[:-2])

    def draw(self, size: tuple[int, ...], random: torch.Generator, even: bool) -> Tensor:
        """Points of a turned lattice, taken at equal steps of their summed density."""
        count = size[-1]
        lattice = SPHERE.even((*size[:-1], max(4 * count, 2048)), random)
        sums = self(lattice).double().exp().cumsum(-1)
        shift = torch.rand(*size[:-1], 1 if even else count, generator=random, dtype=GEOMETRY)
        shares = (shift + torch.arange(count)) / count if even else shift
        chosen = torch.searchsorted(sums, shares * sums[..., -1:])
        return lattice.take_along_dim(chosen[..., None, None], -3)
