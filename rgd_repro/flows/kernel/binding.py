"""The kernels on tensors: that of training as one operation of autograd, and that of use."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from rgd_repro.backend import Share, own_threads
from rgd_repro.flows.kernel import blocks, use
from rgd_repro.flows.kernel.lanes import TILE


class Blocks(torch.autograd.Function):
    """From points, centres, offsets, β and w. It has no gradient by the points."""

    @staticmethod
    def forward(ctx: Any, share: Share, x: Tensor, *parts: Tensor) -> tuple[Tensor, Tensor]:
        flows, count, *shape = x.shape
        values = tuple(np.ascontiguousarray(part.numpy(force=True)) for part in parts)
        kernel = blocks.compiled(*shape, parts[0].shape[2] > 1)
        ctx.kernel, ctx.share, ctx.values = kernel, share, values
        first, ctx.size = _tiled(x, "edge"), parts[0][0].numel() // 3  # in components on a sphere
        ctx.path = np.empty((len(first), parts[0].shape[1] + 1, *shape, TILE), np.float32)
        ctx.path[:, 0], log_det = first, np.zeros((len(first), TILE), np.float32)
        arrays = (ctx.path, log_det, first), values, values
        share(lambda *tiles: ctx.kernel(False, *arrays, *tiles), len(first), ctx.size)
        y = np.moveaxis(ctx.path[:, -1], -1, 1).reshape(flows, -1, *shape)
        return torch.from_numpy(y[:, :count]), torch.from_numpy(
            log_det.reshape(flows, -1)[:, :count]
        )

    @staticmethod
    def backward(ctx: Any, y_: Tensor, log_det_: Tensor) -> tuple[Tensor | None, ...]:  # type: ignore[override]
        tiles = len(ctx.path)
        slopes = tuple(np.empty((tiles, *value.shape[1:]), np.float32) for value in ctx.values)
        points = ctx.path, _tiled(log_det_, "constant"), _tiled(y_, "constant")
        ctx.share(lambda *own: ctx.kernel(True, points, ctx.values, slopes, *own), tiles, ctx.size)
        sums = (each.reshape(len(y_), -1, *each.shape[1:]).sum(1) for each in slopes)
        return None, None, *map(torch.from_numpy, sums)


def one_block(back: bool, t: float, x: Tensor, *parts: Tensor) -> tuple[Tensor, Tensor]:
    """Where one flow's block takes points, or takes them ``back`` from; and its determinants."""
    given = np.ascontiguousarray(x[0].numpy(force=True))
    centres, offsets, beta, mix = (part[0, 0].contiguous().numpy(force=True) for part in parts)
    points, values = (given, given.copy(), np.empty(len(given))), (centres, offsets, beta[()], mix)
    kernel = use.compiled(*given.shape[1:], len(mix) > 1)
    with own_threads() as share:
        share(lambda *own: kernel(back, t, points, values, *own), len(given), 1)
    return torch.from_numpy(points[1])[None], torch.from_numpy(points[2])[None]


def _tiled(rows: Tensor, padding: Any) -> np.ndarray:
    """(flows, n, ...) as (tiles, ..., TILE), with each flow's points padded to whole tiles."""
    array = rows.numpy(force=True)
    if short := -array.shape[1] % TILE:
        array = np.pad(array, [(0, 0), (0, short)] + [(0, 0)] * (array.ndim - 2), padding)
    return np.moveaxis(array.reshape(-1, TILE, *array.shape[2:]), 1, -1).copy()
