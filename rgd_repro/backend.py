"""The one place that decides on devices, precision and how many models train together.

Nothing is compiled, so no C++ compiler is needed.
"""

from functools import cache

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


def stack_size(device: torch.device) -> int:
    """The most models in one stack. A CPU slows down once they outgrow its cache."""
    return 256 if device.type == "cuda" else max(10, 2 * torch.get_num_threads())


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
    if a.numel() * b.shape[-1] > 4e6 and a.is_cpu and _onednn_is_exact():
        return _onednn_product(a, b, out)
    return torch.bmm(a, b, out=out)
