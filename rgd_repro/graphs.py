"""CUDA graphs. A step of these small models is mostly launches, so a GPU replays it whole."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch
from torch import Tensor

from rgd_repro.backend import NETWORK

Step = Callable[..., tuple[Tensor, ...]]

REHEARSALS = 3
"""Plain calls before a step is recorded, in which libraries compile and take their workspace."""


@cache
def _side_stream(device: torch.device) -> torch.cuda.Stream:
    return torch.cuda.Stream(device)


@contextmanager
def _aside(device: torch.device) -> Iterator[None]:
    """Work on another stream, in order with this one. The default stream cannot be recorded."""
    main, side = torch.cuda.current_stream(device), _side_stream(device)
    side.wait_stream(main)
    with torch.cuda.stream(side):
        yield
    main.wait_stream(side)


def _watched(step: Step, arguments: list[Any]) -> tuple[tuple[Tensor, ...], bool]:
    """A step's results, and whether the host had to wait for the GPU in it."""
    before = torch.cuda.get_sync_debug_mode()
    with warnings.catch_warnings(record=True, action="always") as caught:
        torch.cuda.set_sync_debug_mode("warn")
        try:
            results = step(*arguments)
        finally:
            torch.cuda.set_sync_debug_mode(before)
    return results, any("synchronizing CUDA" in str(each.message) for each in caught or ())


def _place_for(argument: Any, device: torch.device) -> Any:
    if isinstance(argument, Tensor):
        return torch.empty(argument.shape, dtype=argument.dtype, device=device)
    if isinstance(argument, float):
        return torch.empty((), dtype=NETWORK, device=device)
    return argument


class _Recording:
    """One step at one shape. A graph reads and writes fixed addresses, so arguments are copied."""

    def __init__(self, arguments: tuple[Any, ...], device: torch.device) -> None:
        self.device, self.calls, self.waits = device, 0, False
        self.places = [_place_for(argument, device) for argument in arguments]
        self.graph: torch.cuda.CUDAGraph | None = None

    def run(self, step: Step, arguments: tuple[Any, ...]) -> tuple[Tensor, ...]:
        for place, argument in zip(self.places, arguments, strict=True):
            if isinstance(place, Tensor):
                place.copy_(argument) if isinstance(argument, Tensor) else place.fill_(argument)
        self.calls += 1
        if self.waits:
            return step(*self.places)
        if self.calls <= REHEARSALS:
            with _aside(self.device):
                results, waited = _watched(step, self.places)
            self.waits = waited and self.calls == REHEARSALS
            return results
        if self.graph is None:
            self.graph, side = torch.cuda.CUDAGraph(), _side_stream(self.device)
            with (
                _aside(self.device),
                torch.cuda.graph(self.graph, stream=side, capture_error_mode="thread_local"),
            ):
                self.results = step(*self.places)
        self.graph.replay()
        return tuple(result.clone() for result in self.results)


class Replays:
    """Runs one step again and again: on a GPU from a graph for each shape, and on a CPU as it is.

    Whatever changes between calls must be an argument, or a tensor that changes in place. On a GPU
    the step gets each float as a tensor; any other argument chooses a graph. A step that waits for
    the host, as a user's log-density may, is never recorded.
    """

    def __init__(self, device: torch.device, wanted: bool = True) -> None:
        self.device, self.wanted = device, wanted and device.type == "cuda"
        self.recordings: dict[tuple, _Recording] = {}

    def run(self, step: Step, *arguments: Any) -> tuple[Tensor, ...]:
        if not self.wanted:
            return step(*arguments)
        kind = tuple(getattr(x, "shape", x) for x in arguments if not isinstance(x, float))
        if kind not in self.recordings:
            self.recordings[kind] = _Recording(arguments, self.device)
        return self.recordings[kind].run(step, arguments)
