"""Many SiLU perceptrons of one shape, run as batched matrix products.

Autograd's bookkeeping costs as much as these small products do, so the backward pass is written
out. Every tensor has the models on its first axis, and no operation mixes them.
"""

from itertools import pairwise

import torch
from torch import Tensor
from torch.nn import functional

from rgd_repro.backend import GEOMETRY, NETWORK, product

_silu_backward = torch.ops.aten.silu_backward.grad_input


def _shapes(widths: tuple[int, ...]) -> list[tuple[int, int]]:
    return [shape for a, b in pairwise(widths) for shape in ((a, b), (1, b))]


def initial_weights(
    widths: tuple[int, ...], random: torch.Generator, gated: bool = False
) -> Tensor:
    """One model's weights and biases in a row, uniform on ±1/√inputs as in ``nn.Linear``."""
    bounds = [width**-0.5 for width in widths[:-1] for _ in "wb"]
    if gated:  # a gate's outputs sum to one, however many they are
        bounds[0] = 1.0
    parts = zip(_shapes(widths), bounds, strict=True)
    return torch.cat(
        [torch.empty(a * b, dtype=NETWORK).uniform_(-x, x, generator=random) for (a, b), x in parts]
    )


class Network:
    """A stack of perceptrons, from ``weights`` with a model a row.

    With a ``gate`` of shape (models, inputs, widths[0]), the first layer reads
    softmax(inputs @ gate). The gate is not trained. The last layer works in ``last_type``.
    """

    def __init__(
        self,
        widths: tuple[int, ...],
        weights: Tensor,
        gate: Tensor | None = None,
        last_type: torch.dtype = NETWORK,
    ) -> None:
        self.last_type, self.rough = last_type, None if last_type == NETWORK else len(widths) - 2
        self.shapes, self.models, self.gate = _shapes(widths), len(weights), gate
        self.input_type = NETWORK if gate is None else GEOMETRY
        self.values = self.pack(weights)
        self.gradient = torch.zeros_like(self.values)
        parts, slopes = self._views(self.values), self._views(self.gradient)
        self.transposed = [weight.mT for weight in parts[::2]]
        self.layers = list(zip(parts[::2], parts[1::2], strict=True))
        self.slopes = list(zip(slopes[::2], slopes[1::2], strict=True))

    def pack(self, rows: Tensor) -> Tensor:
        """From a model a row to one buffer, a layer after another, for Adam's single kernel."""
        return torch.cat([p.flatten() for p in rows.split([a * b for a, b in self.shapes], 1)])

    def unpack(self, buffer: Tensor) -> Tensor:
        return torch.cat([view.flatten(1) for view in self._views(buffer)], 1)

    def _views(self, buffer: Tensor) -> list[Tensor]:
        parts = buffer.split([self.models * a * b for a, b in self.shapes])
        return [p.view(self.models, *shape) for p, shape in zip(parts, self.shapes, strict=True)]

    def forward(self, x: Tensor) -> Tensor:
        """(models, rows, inputs) to (models, rows, outputs)."""
        if self.gate is not None:
            x = torch.bmm(x, self.gate).to(NETWORK).softmax(-1)
            x = torch.threshold_(x, 1e-9, 0)  # denormal numbers would slow every product
        self._inputs, self._sums = [], []
        for depth, (weight, bias) in enumerate(self.layers):
            if depth:
                self._sums.append(x)
                x = functional.silu(x)
            if depth == self.rough:
                x, weight, bias = (each.to(self.last_type) for each in (x, weight, bias))
            self._inputs.append((x, weight))
            x = product(x, weight).add_(bias)
        return x

    def backward(self, slope: Tensor, learn: bool) -> Tensor:
        """The gradient of the last inputs. With ``learn``, ``gradient`` is written too."""
        for depth in reversed(range(len(self.layers))):
            x, weight = self._inputs.pop()
            of_weight, of_bias = self.slopes[depth]
            if depth == self.rough:  # ``out`` cannot change the precision
                if learn:
                    of_weight.copy_(product(x.mT, slope))
                    of_bias.copy_(slope.sum(1, keepdim=True))
                slope = product(slope, weight.mT).to(NETWORK)
            else:
                if learn:
                    product(x.mT, slope, of_weight)
                    torch.sum(slope, 1, True, out=of_bias)
                slope = product(slope, self.transposed[depth])
            if depth:
                _silu_backward(slope, self._sums.pop(), grad_input=slope)
        if self.gate is None:
            return slope
        slope.sub_(torch.linalg.vecdot(slope, x).unsqueeze(-1)).mul_(x)
        return torch.bmm(slope.to(GEOMETRY), self.gate.mT)
