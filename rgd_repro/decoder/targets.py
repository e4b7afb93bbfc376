"""The rows to reconstruct, and the two losses. Sparse data is only ever dense a batch at a time."""

from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn import functional

from rgd_repro.backend import NETWORK

COUNTED = 2**17
"""How many logits of a minibatch give an estimate of its cross entropy."""


class Targets:
    """The rows of (data − shift) / scale, on a device."""

    def __init__(
        self, data: Any, loss: str, device: torch.device, shift: Any = 0.0, scale: Any = 1.0
    ) -> None:
        self.count, self.features = data.shape
        self.binary = loss == "bce"
        shift, scale = np.asarray(shift), float(scale)
        data = sparse.csr_array(data) if self.binary else data
        self._sparse = sparse.issparse(data)
        if self._sparse:
            self._starts = torch.tensor(data.indptr, dtype=torch.long, device=device)
            self._columns = torch.tensor(data.indices, dtype=torch.long, device=device)
            self._blank = torch.tensor(-shift / scale, dtype=NETWORK, device=device)
            self._longest = int(np.diff(data.indptr).max())
            values = data.data / scale
        else:
            values = (data - shift) / scale
        self._values = torch.as_tensor(values, dtype=NETWORK, device=device).contiguous()

    def _entries(self, index: Tensor) -> tuple[Tensor, Tensor]:
        """The stored values of sparse rows, and their places in those rows laid end to end."""
        flat = index.reshape(-1)
        first = self._starts[flat]
        counts = self._starts[flat + 1] - first
        if not index.is_cpu:  # a graph needs fixed shapes, so zeros fill out the shorter rows
            slot = torch.arange(self._longest, device=index.device)
            entry = (first[:, None] + slot).clamp_(max=len(self._values) - 1)
            row = torch.arange(len(flat), device=index.device)[:, None]
            values = self._values[entry] * (slot < counts[:, None])
            return values.view(-1), (row * self.features + self._columns[entry]).view(-1)
        row = torch.repeat_interleave(counts)
        entry = torch.arange(len(row), device=row.device) + (first + counts - counts.cumsum(0))[row]
        return self._values[entry], row * self.features + self._columns[entry]

    def take(self, index: Tensor) -> Tensor:
        """Dense rows, of shape (*index.shape, features)."""
        if not self._sparse:
            return self._values.index_select(0, index.reshape(-1)).unflatten(0, index.shape)
        values, places = self._entries(index)
        dense = self._blank.repeat(*index.shape, 1)
        dense.view(-1).scatter_add_(0, places, values)
        return dense

    def _cross_entropy(self, logits: Tensor, index: Tensor, exact: bool) -> tuple[Tensor, Tensor]:
        """The loss is Σ softplus − Σ target · logit, so a CPU visits only the stored targets."""
        rows = logits.shape[1]
        counted = rows if exact else min(rows, max(8, COUNTED // self.features))
        losses = functional.softplus(logits[:, :counted].to(NETWORK)).sum(-1)
        if logits.is_cpu:
            values, places = self._entries(index)
            stored = logits.take(places).to(NETWORK)
            hits = losses.new_zeros(index.numel())
            hits = hits.index_add_(0, places // self.features, stored * values).view(-1, rows)
            slope = logits.sigmoid_().put_(places, (stored.sigmoid() - values).to(logits))
        else:
            values = self.take(index)
            hits = (logits[:, :counted] * values[:, :counted]).sum(-1)
            slope = (logits.to(NETWORK).sigmoid() - values).to(logits)
        return (losses - hits[:, :counted]).sum(-1) * (rows / counted), slope

    def score(self, outputs: Tensor, index: Tensor, exact: bool = True) -> tuple[Tensor, Tensor]:
        """Each model's loss, summed over rows and features, and its gradient. Reuses outputs.

        The gradient is always exact. A cross entropy that need not be is scaled up from the first
        rows, as it costs several times what its gradient does.
        """
        if self.binary:
            return self._cross_entropy(outputs, index, exact)
        errors = outputs.sub_(self.take(index))
        return torch.linalg.vector_norm(errors, dim=(1, 2)).square_(), errors.add_(errors)

    def nearest(self, outputs: Tensor, index: Tensor, seen: Tensor | None = None) -> Tensor:
        """For each row, which of the (candidates, features) outputs has the least loss.

        ``seen`` is 1 at the entries that count, and 0 elsewhere. By default they all do.
        """
        own = functional.softplus(outputs) if self.binary else outputs.square() / 2
        if seen is None:
            return torch.addmm(own.sum(-1), self.take(index), outputs.T, alpha=-1).argmin(-1)
        return torch.addmm(seen @ own.T, self.take(index) * seen, outputs.T, alpha=-1).argmin(-1)

    def spot_check(self) -> Tensor:
        """Up to 2,048 rows, evenly spread, on which to judge a finished model."""
        return torch.arange(0, self.count, 1 + self.count // 2048)

    def blown_up(self, outputs: Tensor) -> bool:
        """Whether outputs for those rows are NaN, or ten times worse than an output of zero."""
        both = torch.stack([outputs, torch.zeros_like(outputs)])
        loss, idle = self.score(both, self.spot_check().to(outputs.device).expand(2, -1))[0]
        return not loss <= 10 * idle + len(outputs)
