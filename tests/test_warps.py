"""The flows' CUDA kernel without a GPU: it compiles, and a warp of Python threads runs it."""

import threading
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pytest
import torch

from rgd_repro.backend import generator
from rgd_repro.flows.geometry import SPHERE, Surface
from rgd_repro.flows.rcpm import ConvexPotentials

pytest.importorskip("numba_cuda_mlir")

from rgd_repro.flows.kernel import warps


def unset(shape, _):
    return np.full(shape, np.nan, np.float32)


class Warp:
    """What the kernel uses of ``cuda``."""

    def __init__(self):
        self.threadIdx, self.blockIdx = threading.local(), threading.local()
        self.held, self.meeting = [0] * warps.WARP, threading.Barrier(warps.WARP, timeout=60)
        self.local, self.external_stream = mock.Mock(array=unset), mock.Mock()

    def as_cuda_array(self, tensor, sync):
        assert tensor.is_contiguous()
        return tensor.numpy()

    def shfl_xor_sync(self, _, value, apart):
        self.held[self.threadIdx.x] = value
        self.meeting.wait()
        other = self.held[self.threadIdx.x ^ apart]
        self.meeting.wait()
        return other

    def compiled(self, *shape):
        def launch(*arguments):
            def thread(number):
                self.threadIdx.x = number
                for self.blockIdx.x in range(warps.LEAST_GRID):
                    kernel(*arguments)

            with ThreadPoolExecutor(warps.WARP) as pool:
                list(pool.map(thread, range(warps.WARP)))

        kernel = warps.written(*shape)
        return mock.Mock(__getitem__=lambda *_: launch)


@pytest.mark.parametrize(
    "flow",
    [
        ConvexPotentials(SPHERE, 2, 70, 0.2, adaptive=True),
        ConvexPotentials(Surface("torus", 3), 2, 9, 0.8, layers=2, adaptive=True),
    ],
    ids=["more components than threads", "fewer, in layers"],
)
def test_a_warp_shares_out_the_components(flow, monkeypatch):
    warp = Warp()
    monkeypatch.setattr(warps, "cuda", warp)
    monkeypatch.setattr(warps, "compiled", warp.compiled)
    monkeypatch.setattr(torch, "cuda", mock.MagicMock())
    for compiler in ("_part", "_inlined"):
        monkeypatch.setattr(warps, compiler, lambda function: function)

    starts = [flow.initial(generator(seed)) for seed in (0, 1)]
    values = {name: torch.stack([each[name] for each in starts]) for name in starts[0]}
    leaves = [value.requires_grad_() for value in values.values()]
    x, weights = flow.surface.uniform((2, 2, 2), generator(2))

    def results(y, log_det, *_):
        return y, log_det, torch.autograd.grad((y * weights).sum() + log_det.sum(), leaves)

    quick = results(*warps.Blocks.apply(x, *flow._kernel_parts(values)))
    torch.testing.assert_close(quick, results(*flow.forward(values, x)), atol=1e-4, rtol=1e-3)


def test_the_kernel_compiles_for_a_gpu_in_float32():
    types, kernel = warps.types, warps.written(1, 3, 2, 8)
    points, values = (
        types.Tuple([types.Array(types.float32, rank, "C") for rank in ranks])
        for ranks in ((5, 2, 4), (6, 4, 2, 3))
    )
    code, _ = warps.cuda.compile_ptx(kernel, (types.boolean, points, values, values), cc=(9, 0))
    assert "shfl.sync" in code and ".f64" not in code
