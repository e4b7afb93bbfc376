"""The one place that decides on devices, precision, threads, stacking and compiling.

Only the flows' blocks are compiled: on a CPU by Numba, which needs no C++ compiler, and on a GPU
by ``torch.compile``.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.weak import WeakTensorKeyDictionary

NETWORK = torch.float32
"""The precision of the networks' arithmetic."""

GEOMETRY = torch.float64
"""The precision of manifold arithmetic. In float32 the hyperboloid gives NaN by radius 10."""

MOST_COMPILED = 16
"""The flows' kernels keep a matrix of dim² numbers for each point on the thread's stack."""


def choose_device(name: str) -> torch.device:
    """The device that "auto", "cpu", "cuda" or "cuda:N" means on this machine."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name.partition(":")[0] not in ("cpu", "cuda"):
        raise ValueError(f"device is {name!r}; use 'auto', 'cpu' or 'cuda'.")
    if name != "cpu" and not torch.cuda.is_available():
        raise ValueError(
            f"device is {name!r}, but PyTorch finds no CUDA device; use 'auto' or 'cpu', "
            "or install a CUDA build of PyTorch on a machine with a GPU."
        )
    return torch.device(name)


def describe_device(device: torch.device) -> str:
    """The device in words, for the record that goes with a result."""
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return f"{torch.get_num_threads()} CPU threads"


def stack_size(device: torch.device, outputs: int = 1) -> int:
    """The most models in one stack, if each gives so many ``outputs`` for a minibatch.

    A CPU slows down once they outgrow its cache.
    """
    if device.type == "cuda":
        return max(1, min(256, 2**28 // outputs))
    return max(1, min(max(10, 2 * torch.get_num_threads()), 2**22 // outputs))


def logit_type(device: torch.device, features: int) -> torch.dtype:
    """The precision of the products of a layer that gives logits, while latents or weights move.

    With many features they are most of an epoch. A processor with instructions for bfloat16 runs
    them twice as fast, and still sums in float32.
    """
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.bfloat16 if native and features >= 512 else NETWORK


def pairs_at_once(device: torch.device) -> int:
    """How many pairs of a point's coordinate and a flow's component to work on together."""
    return 2**25 if device.type == "cuda" else 2**19


def rows_at_once(device: torch.device, features: int) -> int:
    """How many rows a trained decoder works on together, which bounds the memory."""
    return max(2048, min(2**16, 2**26 // features)) if device.type == "cuda" else 2048


_copies = WeakTensorKeyDictionary()


def resident(constant: Tensor, like: Tensor) -> Tensor:
    """``constant.to(like)``. A GPU keeps its copy, as making one would hold up every step."""
    if like.is_cpu:
        return constant.to(like)
    copies, kind = _copies.setdefault(constant, {}), (like.device, like.dtype)
    if kind not in copies:
        copies[kind] = constant.to(like, copy=True)
    return copies[kind]


def fuses(device: torch.device, block_steps: int) -> bool:
    """Whether so many steps of a flow's blocks should repay ``torch.compile``."""
    return device.type == "cuda" and block_steps >= 30_000


@cache
def fused(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function compiled for each shape. Without Triton's needs, PyTorch warns and runs it."""
    patient = torch._dynamo.config.patch(suppress_errors=True, recompile_limit=256)
    return patient(torch.compile(function, dynamic=False))


def small_product(a: Tensor, b: Tensor) -> Tensor:
    """``a @ b`` for a few rows. The compiler can fuse a sum with its neighbours, but not that."""
    if torch.compiler.is_compiling():
        return (a[..., None] * b[..., None, :, :]).sum(-2)
    return a @ b


def compiles(device: torch.device, dim: int, steps: int) -> bool:
    """Whether a fit repays the seconds that the flows' kernel takes to compile, once ever."""
    return device.type == "cpu" and dim <= MOST_COMPILED and steps >= 200


def compiles_use(device: torch.device, dim: int, pairs: int) -> bool:
    """The same for a fitted flow, at so many pairs of a point's coordinate and a component."""
    return device.type == "cpu" and dim <= MOST_COMPILED and pairs >= 2**27


Share = Callable[[Callable[[int, int], None], int, int], None]
"""Calls ``work(first, last)`` side by side on ranges that cover a count of items of a size."""


@contextmanager
def own_threads() -> Iterator[Share]:
    """Take PyTorch's CPU threads for a kernel. Idle ones would spin, and halve its speed."""
    threads = torch.get_num_threads()

    def share(work: Callable[[int, int], None], count: int, size: int) -> None:
        parts = max(1, min(threads, count, count * size // 1024))  # waking a thread costs about 500
        own, *others = pairwise(count * part // parts for part in range(parts + 1))
        running = [pool.submit(work, *each) for each in others]
        work(*own)
        for future in running:
            future.result()

    torch.set_num_threads(1)
    try:
        with ThreadPoolExecutor(threads) as pool:
            yield share
    finally:
        torch.set_num_threads(threads)


def adam(
    values: list[Tensor],
    gradients: list[Tensor],
    means: list[Tensor],
    squares: list[Tensor],
    step: Tensor,
    lr: Any,
    betas: tuple[float, float],
    weight_decay: float = 0.0,
) -> None:
    """The kernel of ``torch.optim.Adam(fused=True)``, whose wrapper takes longer than it does.

    It scrambles a gradient that is not contiguous. On a GPU ``lr`` may be a float32 tensor.
    """
    torch._fused_adam_(
        values,
        gradients,
        means,
        squares,
        [],
        [step] * len(values),
        lr=lr,
        beta1=betas[0],
        beta2=betas[1],
        weight_decay=weight_decay,
        eps=1e-8,
        amsgrad=False,
        maximize=False,
    )


def generator(seed: int, *stream: int) -> torch.Generator:
    """An independent random stream. It is on the CPU, so every device draws the same numbers."""
    state = np.random.SeedSequence(seed, spawn_key=stream).generate_state(1)
    return torch.Generator().manual_seed(int(state[0]))


def _onednn_product(a: Tensor, b: Tensor, out: Tensor | None = None) -> Tensor:
    settings = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    before, settings.fp32_precision = settings.fp32_precision, "bf16"
    try:
        return torch.bmm(a, b, out=out)
    finally:
        settings.fp32_precision = before


@cache
def _onednn_serves() -> bool:
    if torch.backends.cpu.get_cpu_capability() != "AVX512":
        return False
    a = torch.rand(4, 256, 256, generator=generator(0), dtype=NETWORK) - 0.5
    return torch.allclose(_onednn_product(a, a), torch.bmm(a, a), atol=1e-4)


def product(a: Tensor, b: Tensor, out: Tensor | None = None) -> Tensor:
    """``torch.bmm`` in full float32, through the faster of PyTorch's two CPU libraries.

    On AMD processors MKL leaves AVX-512 unused, and oneDNN is twice as fast on products large
    enough to repay its set-up. Without AVX-512 it gains nothing. PyTorch calls oneDNN only when
    allowed to round to bfloat16, so that route is taken only where the processor does not round.
    """
    if a.numel() * b.shape[-1] > 4e6 and a.is_cpu and a.dtype == NETWORK and _onednn_serves():
        return _onednn_product(a, b, out)
    return torch.bmm(a, b, out=out)
