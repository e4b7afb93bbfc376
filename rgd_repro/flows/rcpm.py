"""The model of Section 4.2: its parameters, their start, and each block's potential."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rgd_repro.backend import NETWORK, Share
from rgd_repro.flows import potentials
from rgd_repro.flows.maps import PotentialFlow
from rgd_repro.flows.potentials import Jet
from rgd_repro.stopping import State

LEAST_GAMMA = 1e-3
"""A learned γ stays above this, where float32 still resolves the soft minimum's weights."""


@dataclass(frozen=True)
class ConvexPotentials(PotentialFlow):
    """Blocks of discrete c-concave potentials. A ``gamma`` of 0 is the hard minimum."""

    components: int
    gamma: float
    layers: int = 1
    identity_start: bool = False
    adaptive: bool = False  # ours: centres start on a lattice; each block learns its γ and its w
    jitter: float = 0.01  # the authors' distance is arccos(x·y / (1 + jitter))

    def initial(self, random: torch.Generator) -> State:
        size = (self.blocks, self.layers, self.components)
        spread = self.surface.even if self.adaptive else self.surface.uniform
        values = {"centres": spread(size, random).contiguous()}
        values["offsets"] = 0.4 + 0.01 * torch.rand(size, generator=random, dtype=NETWORK)
        if self.adaptive:
            values["mix"] = torch.ones(size[:2], dtype=NETWORK)
            values["sharpness"] = torch.zeros(size[:1], dtype=NETWORK)
        elif self.layers > 1:
            values["mix"] = torch.rand(size[:2], generator=random, dtype=NETWORK)
        return values

    def parts(self, values: State) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Centres, offsets α, γ and equation 21's w, from the unconstrained parameters."""
        centres, offsets = values["centres"], values["offsets"]
        centres = centres / ((1 + self.jitter) * centres.norm(dim=-1, keepdim=True))
        if "mix" in values:
            mix = (-values["mix"].square()).exp()
        else:
            mix = offsets.new_zeros(offsets.shape[:3])
        if not self.adaptive:
            return centres, offsets, offsets.new_full(offsets.shape[:2], self.gamma), mix
        gamma = (self.gamma * (-values["sharpness"]).exp()).clamp(min=LEAST_GAMMA)
        return centres, offsets, gamma, mix

    def potential(self, values: State, block: int, frame: Tensor) -> Jet:
        own = {name: value[:, block : block + 1] for name, value in values.items()}
        centres, offsets, softness, mix = (part[:, 0] for part in self.parts(own))
        gamma = softness if self.gamma else None
        layers = [
            potentials.discrete(frame, centres[:, layer], offsets[:, layer], gamma)
            for layer in range(self.layers)
        ]
        psi = potentials.layered(layers, mix, gamma)
        return potentials.below_zero(psi, gamma) if self.identity_start else psi

    @property
    def has_kernel(self) -> bool:
        return self.layers == 1 and not self.identity_start

    def quickly(self, values: State, x: Tensor, share: Share) -> tuple[Tensor, Tensor]:
        """The points and log-determinants of ``forward``, from the compiled kernel in float32."""
        centres, offsets, gamma, mix = self.parts(values)
        parts = centres.squeeze(2), offsets.squeeze(2), gamma.reciprocal(), 1 - mix.squeeze(2)
        return _Kernel.apply(share, x, *parts)


class _Kernel(torch.autograd.Function):
    """``kernel.compiled`` as one operation of autograd. It has no gradient by the points."""

    @staticmethod
    def forward(ctx: Any, share: Share, x: Tensor, *parts: Tensor) -> tuple[Tensor, Tensor]:
        from rgd_repro.flows.kernel import TILE, compiled  # Numba takes a moment to import

        flows, count, *shape = x.shape
        values = tuple(np.ascontiguousarray(part.numpy(force=True)) for part in parts)
        ctx.tile, ctx.kernel, ctx.share, ctx.values = TILE, compiled(*shape), share, values
        first = _tiled(x, TILE, "edge")
        ctx.path = np.empty((len(first), parts[0].shape[1] + 1, *shape, TILE), np.float32)
        ctx.path[:, 0], log_det = first, np.zeros((len(first), TILE), np.float32)
        arrays = (ctx.path, log_det, first), values, values
        share(lambda *tiles: ctx.kernel(False, *arrays, *tiles), len(first))
        y = np.moveaxis(ctx.path[:, -1], -1, 1).reshape(flows, -1, *shape)
        return torch.from_numpy(y[:, :count]), torch.from_numpy(
            log_det.reshape(flows, -1)[:, :count]
        )

    @staticmethod
    def backward(ctx: Any, y_: Tensor, log_det_: Tensor) -> tuple[Tensor | None, ...]:  # type: ignore[override]
        tiles = len(ctx.path)
        slopes = tuple(np.empty((tiles, *value.shape[1:]), np.float32) for value in ctx.values)
        points = ctx.path, _tiled(log_det_, ctx.tile, "constant"), _tiled(y_, ctx.tile, "constant")
        ctx.share(lambda *own: ctx.kernel(True, points, ctx.values, slopes, *own), tiles)
        sums = (each.reshape(len(y_), -1, *each.shape[1:]).sum(1) for each in slopes)
        return None, None, *map(torch.from_numpy, sums)


def _tiled(rows: Tensor, tile: int, padding: Any) -> np.ndarray:
    """(flows, n, ...) as (tiles, ..., tile), with each flow's points padded to whole tiles."""
    array = rows.numpy(force=True)
    if short := -array.shape[1] % tile:
        array = np.pad(array, [(0, 0), (0, short)] + [(0, 0)] * (array.ndim - 2), padding)
    return np.moveaxis(array.reshape(-1, tile, *array.shape[2:]), 1, -1).copy()
