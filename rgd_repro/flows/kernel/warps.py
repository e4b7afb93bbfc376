"""The kernel of training, compiled for CUDA from the same source.

A tile is one point, and has a warp. Each thread of the warp takes every 32nd component.
"""

import inspect
import math
import sys
from collections.abc import Callable
from functools import cache
from types import FunctionType, ModuleType
from typing import Any

import torch
from numba.extending import is_jitted
from numba_cuda_mlir import cuda, types
from torch import Tensor

from rgd_repro.flows.kernel import backward, blocks, forward, lanes

WARP, EVERY_THREAD = 32, 0xFFFFFFFF
LEAST_GRID = 128  # Numba warns of a smaller one


_part = cuda.jit(device=True, fastmath=True)
_inlined = cuda.jit(device=True, inline="always")  # so that the arrays it makes are the caller's


def summed(x: Any) -> Any:
    for bit in range(5):
        x += cuda.shfl_xor_sync(EVERY_THREAD, x, 1 << bit)
    return x


def smallest(x: Any) -> Any:
    for bit in range(5):
        x = min(x, cuda.shfl_xor_sync(EVERY_THREAD, x, 1 << bit))
    return x


def once(x: Any) -> Any:
    return lanes.ZERO if cuda.threadIdx.x else x


def scratch(shape: Any) -> Any:
    return cuda.local.array(shape, types.float32)


def _for(_: Any, pair: Any) -> Any:
    return pair[0]


def _horner(x: Any, coefficients: Any) -> Any:
    total = lanes.ZERO
    for each in coefficients:
        total = total * x + each
    return total


def _with_globals(function: Any, names: dict[str, Any]) -> FunctionType:
    return FunctionType(function.__code__, names, closure=function.__closure__)


def _ported(module: ModuleType, replaced: dict[str, Any]) -> ModuleType:
    """A copy of a module in which some names are replaced, and the functions are CUDA's."""
    copy = ModuleType(module.__name__)
    names = vars(copy)
    names |= vars(module) | replaced
    for name, value in vars(module).items():
        if is_jitted(value) and name not in replaced:
            names[name] = _part(_with_globals(value.py_func, names))
    return copy


def _tiles(F: int, D: int, layers: int, most: int) -> Callable[..., None]:
    """``blocks.written`` for one thread, which has at ``most`` so many components."""
    n = F * (D - 1)
    rows, columns = 1 + n + n * n, 2 + F

    @_inlined
    def allotted(_layers: int, _K: int, _F: int, _rows: int) -> tuple[Any, Any, Any]:
        pairs = cuda.local.array((layers, most, columns, 1), types.float32)
        jets = cuda.local.array((3, layers, rows, 1), types.float32)
        jets[:] = 0
        return pairs, cuda.local.array((2, layers, 1), types.float32), jets

    own = {f.__name__: _part(f) for f in (summed, smallest, once, _for, _horner)}
    series = _ported(lanes, own)
    own |= {"TILE": 1, "exp": math.exp, "acos": series.acos, "sinc": series.sinc}
    parts = {"forward": _ported(forward, own), "backward": _ported(backward, own)}
    names = vars(blocks) | own | parts | {"allotted": allotted, "scratch": _inlined(scratch)}
    return _part(_with_globals(blocks.written(F, D, layers > 1), names))


tiles: Any = None
"""Each kernel has its own. Numba's cache could not recognise it in a closure."""


def written(*shape: int) -> Callable[..., None]:
    """The kernel, for the arguments of ``_tiles``."""
    modules = lanes, forward, backward, blocks, sys.modules[__name__]
    key = repr(shape) + "".join(map(inspect.getsource, modules))

    def kernel(back: bool, points: tuple, values: tuple, slopes: tuple) -> None:
        _ = key
        tile, own = cuda.blockIdx.x, cuda.threadIdx.x
        if tile < len(points[0]):
            mine = values[0][:, :, :, own::WARP], values[1][:, :, :, own::WARP]
            mine_ = slopes[0][:, :, :, own::WARP], slopes[1][:, :, :, own::WARP]
            tiles(back, points, mine + values[2:], mine_ + slopes[2:], tile, tile + 1)

    return _with_globals(kernel, globals() | {"tiles": _tiles(*shape)})


@cache
def compiled(*shape: int) -> Any:
    """Numba keeps it on disk after the first use."""
    return cuda.jit(written(*shape), cache=True, fastmath=True)


def _launch(back: bool, *groups: tuple[Tensor, ...]) -> None:
    path, (*_, layers, K, F, D) = groups[0][0], groups[1][0].shape
    most = max(8, 2 ** math.ceil(math.log2(K / WARP)))  # so that most flows share a kernel
    with torch.cuda.device(path.device):
        stream = cuda.external_stream(torch.cuda.current_stream().cuda_stream)
        arrays = (tuple(cuda.as_cuda_array(x, sync=False) for x in group) for group in groups)
        compiled(F, D, layers, most)[max(LEAST_GRID, len(path)), WARP, stream](back, *arrays)


class Blocks(torch.autograd.Function):
    """As ``binding.Blocks``."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, *parts: Tensor) -> tuple[Tensor, Tensor]:
        first = x.detach().flatten(0, 1)[..., None].contiguous()
        ctx.values = tuple(part.detach().contiguous() for part in parts)
        ctx.path = first[:, None].repeat(1, parts[0].shape[1] + 1, 1, 1, 1)
        log_det = x.new_empty(len(first), 1)
        _launch(False, (ctx.path, log_det, first), ctx.values, ctx.values)
        return ctx.path[:, -1].view(x.shape), log_det.view(x.shape[:2])

    @staticmethod
    def backward(ctx: Any, y_: Tensor, log_det_: Tensor) -> tuple[Tensor | None, ...]:  # type: ignore[override]
        count = len(ctx.path)
        slopes = tuple(value.new_empty(count, *value.shape[1:]) for value in ctx.values)
        ends_ = y_.new_empty(ctx.path[:, 0].shape).copy_(y_.flatten(0, 1)[..., None])
        points = ctx.path, log_det_.reshape(count, 1).contiguous(), ends_
        _launch(True, points, ctx.values, slopes)
        return None, *(each.unflatten(0, y_.shape[:2]).sum(1) for each in slopes)
