"""The one place that decides on devices, precision, threads, stacking and compiling.

Only the flows' kernel is compiled, by Numba, so no C++ compiler is needed.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

NETWORK = torch.float32
"""The precision of the networks' arithmetic."""

GEOMETRY = torch.float64
"""The precision of manifold arithmetic. In float32 the hyperboloid gives NaN by radius 10."""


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


def compiles(device: torch.device, dim: int, steps: int) -> bool:
    """Whether a fit repays the seconds that the flows' kernel takes to compile, once ever.

    The kernel keeps a matrix of dim² numbers for each point on the thread's stack.
    """
    return device.type == "cpu" and dim <= 16 and steps >= 200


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
    lr: float,
    betas: tuple[float, float],
    weight_decay: float = 0.0,
) -> None:
    """The kernel of ``torch.optim.Adam(fused=True)``, whose wrapper takes longer than it does.

    It scrambles a gradient that is not contiguous.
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
def _onednn_is_exact() -> bool:
    a = torch.rand(4, 256, 256, generator=generator(0), dtype=NETWORK) - 0.5
    return torch.allclose(_onednn_product(a, a), torch.bmm(a, a), atol=1e-4)


def product(a: Tensor, b: Tensor, out: Tensor | None = None) -> Tensor:
    """``torch.bmm`` in full float32, through the faster of PyTorch's two CPU libraries.

    On AMD processors MKL leaves AVX-512 unused, and oneDNN is twice as fast on products large
    enough to repay its set-up. PyTorch calls oneDNN only when allowed to round to bfloat16, so that
    route is taken only where the processor does not in fact round.
    """
    if a.numel() * b.shape[-1] > 4e6 and a.is_cpu and a.dtype == NETWORK and _onednn_is_exact():
        return _onednn_product(a, b, out)
    return torch.bmm(a, b, out=out)
