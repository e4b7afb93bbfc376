"""A stand-in for a CUDA device, which computes on the CPU and keeps CUDA's rules.

It refuses to mix devices, or to read a device's tensor as an array. It counts the waits for the
host. Its graphs change nothing while they record, refuse a wait, and replay only the operations:
no Python runs, and every number and address stays as it was. It says nothing of speed or rounding.
"""

import warnings
from contextlib import ExitStack, contextmanager, nullcontext
from unittest import mock

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from rgd_repro import graphs

CUDA = torch.device("cuda", 0)
READS = {"_local_scalar_dense", "item", "is_nonzero", "equal", "allclose", "_linalg_check_errors"}
SIZES = {"nonzero", "masked_select", "repeat_interleave", "_unique2", "_linalg_eigh", "linalg_eigh"}
INDEXING = {"index", "index_put", "index_put_", "_index_put_impl_"}


def tensors(*tree):
    return [each for each in tree_leaves(tree) if isinstance(each, torch.Tensor)]


def place(tensor):
    """The device's type, or None for what PyTorch's own C++ makes to match another tensor."""
    with torch._C.DisableTorchFunction():
        return getattr(tensor.untyped_storage(), "place", None)


def settle(where, *tree):
    with torch._C.DisableTorchFunction():
        for tensor in tensors(tree):
            tensor.untyped_storage().place = place(tensor) or where


class Device:
    def __init__(self):
        self.launches = self.replays = self.waits = self.debug = 0
        self.recording = None

    def wait(self, cause):
        if self.recording:
            raise RuntimeError(f"{cause} is not permitted when the stream is capturing")
        self.waits += 1
        if self.debug:
            warnings.warn("called a synchronizing CUDA operation", stacklevel=2)

    def moved(self, tensor, where):
        return tensor if (place(tensor) or "cpu") == where else Move.apply(tensor, self, where)


class Move(torch.autograd.Function):
    @staticmethod
    def forward(ctx, tensor, gpu, where):
        gpu.wait(f"a copy to {where}")
        ctx.gpu, ctx.source, copy = gpu, place(tensor) or "cpu", tensor.clone()
        copy.untyped_storage().place = where
        return copy

    @staticmethod
    def backward(ctx, slope):
        return Move.apply(slope, ctx.gpu, ctx.source), None, None


class Names(TorchFunctionMode):
    """What Python sees of devices."""

    def __init__(self, device):
        super().__init__()
        self.gpu = device

    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), getattr(func, "__name__", "")
        settle("cpu", args, kwargs)
        there = bool(args) and isinstance(args[0], torch.Tensor) and place(args[0]) == "cuda"
        if there and name == "__get__":
            seen = {"device": CUDA, "is_cpu": False, "is_cuda": True}
            if func.__self__.__name__ in seen:
                return seen[func.__self__.__name__]
        if there and name in ("numpy", "__array__") and not kwargs.get("force"):
            raise TypeError("can't convert a cuda tensor to numpy")
        if there and name in ("numpy", "tolist"):
            self.gpu.wait(name)
        if name == "cpu":
            return self.gpu.moved(args[0], "cpu")
        if name == "to":
            copy = kwargs.pop("copy", False)
            where, dtype, *_ = torch._C._nn._parse_to(*args[1:], **kwargs)
            where = place(args[1]) if tensors(args[1:2]) else where and where.type
            result = args[0].to(dtype or args[0].dtype, copy=copy)
            return self.gpu.moved(result, where) if where else result
        if name == "_parse_to" or not (kwargs.get("device") or (there and name == "new_tensor")):
            result = func(*args, **kwargs)
            settle("cpu", result)
            return result
        where = torch.device(kwargs.pop("device", CUDA)).type
        result = func(*args, **kwargs)
        if name in ("tensor", "as_tensor", "new_tensor"):
            return self.gpu.moved(result, where)
        settle(where, result)
        return result


class Operations(TorchDispatchMode):
    """What runs, forwards and backwards."""

    def __init__(self, device):
        super().__init__()
        self.gpu = device

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, func.overloadpacket.__name__
        given = tensors(args, kwargs)
        there = any(place(each) == "cuda" for each in given)
        if there:
            self.gpu.launches += not func.is_view
            host = any(place(each) == "cpu" and each.dim() for each in given)
            if host and name != "copy_" and not (name in INDEXING and place(args[0]) == "cuda"):
                raise RuntimeError(f"{func} expected all tensors to be on the same device")
            masked = name in INDEXING and any(x.dtype == torch.bool for x in tensors(args[1]))
            if host or masked or name in READS | SIZES:
                self.gpu.wait(name)
        with torch._C.DisableTorchFunction():
            if self.gpu.recording:
                result = self.gpu.recording.record(func, args, kwargs)
            else:
                result = func(*args, **kwargs)
        if there:
            settle("cuda", result)
        return result


class Graph:
    def __init__(self, device):
        self.gpu, self.operations, self.earlier = device, [], []

    def record(self, func, args, kwargs):
        named = dict(zip((each.name for each in func._schema.arguments), args, strict=False))
        written = [a.name for a in func._schema.arguments if a.alias_info and a.alias_info.is_write]
        changed = tensors([(named | kwargs).get(name) for name in written])
        reshapes = torch.Tag.inplace_view in func.tags
        self.earlier += [(each.data, each.clone()) for each in changed if not reshapes]
        result = func(*args, **kwargs)
        if not reshapes:
            self.operations.append((func, args, kwargs, tensors(result)))
        return result

    @contextmanager
    def capture(self, **_):
        self.gpu.recording = self
        try:
            yield
        finally:
            self.gpu.recording = None
        with _unseen():
            for tensor, value in reversed(self.earlier):
                tensor.copy_(value)

    def replay(self):
        self.gpu.replays += 1
        with _unseen():
            for func, args, kwargs, results in self.operations:
                for old, new in zip(results, tensors(func(*args, **kwargs)), strict=True):
                    if old.data_ptr() != new.data_ptr():
                        old.copy_(new)


@contextmanager
def _unseen():
    with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch(), torch.inference_mode():
        yield


@contextmanager
def mock_cuda():
    device = Device()
    stand_ins = {
        "is_available": lambda: True,
        "is_bf16_supported": lambda **_: True,
        "get_device_name": lambda _: "Mock GPU",
        "current_stream": lambda _: mock.Mock(),
        "stream": nullcontext,
        "CUDAGraph": lambda: Graph(device),
        "graph": Graph.capture,
        "get_sync_debug_mode": lambda: device.debug,
        "set_sync_debug_mode": lambda mode: setattr(device, "debug", mode),
        "get_rng_state": mock.Mock(),
        "set_rng_state": mock.Mock(),
    }
    with ExitStack() as stack:
        stack.enter_context(mock.patch.multiple(torch.cuda, **stand_ins))
        stack.enter_context(mock.patch.object(graphs, "_side_stream", lambda _: mock.Mock()))
        stack.enter_context(mock.patch("rgd_repro.flows.training.fuses", lambda *_: False))
        stack.enter_context(Names(device))
        stack.enter_context(Operations(device))
        yield device
