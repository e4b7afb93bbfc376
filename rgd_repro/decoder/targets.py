"""The rows to reconstruct, and the two losses. Sparse data is only ever dense a batch at a time."""

from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn import functional

from rgd_repro.backend import NETWORK


class Targets:
    """The rows of (data − shift) / scale, on a device."""

    def __init__(
        self, data: Any, loss: str, device: torch.device, shift: Any = 0.0, scale: Any = 1.0
    ) -> None:
        self.count, self.features = data.shape
        self.binary = loss == "bce"
        shift, scale = np.asarray(shift), float(scale)
        self._sparse = sparse.issparse(data)
        if self._sparse:
            self._starts = torch.tensor(data.indptr, dtype=torch.long, device=device)
            self._columns = torch.tensor(data.indices, dtype=torch.long, device=device)
            self._blank = torch.tensor(-shift / scale, dtype=NETWORK, device=device)
            values = data.data / scale
        else:
            values = (data - shift) / scale
        self._values = torch.as_tensor(values, dtype=NETWORK, device=device).contiguous()

    def take(self, index: Tensor) -> Tensor:
        """Dense rows, of shape (*index.shape, features)."""
        flat = index.reshape(-1)
        if not self._sparse:
            return self._values.index_select(0, flat).unflatten(0, index.shape)
        first = self._starts[flat]
        counts = self._starts[flat + 1] - first
        row = torch.repeat_interleave(counts)
        entry = torch.arange(len(row), device=row.device) + (first + counts - counts.cumsum(0))[row]
        dense = self._blank.expand(len(flat), self.features).clone()
        dense[row, self._columns[entry]] += self._values[entry]
        return dense.unflatten(0, index.shape)

    def score(self, outputs: Tensor, index: Tensor) -> tuple[Tensor, Tensor]:
        """Each model's loss, summed over rows and features, and its gradient. Reuses outputs."""
        rows = self.take(index)
        if self.binary:
            loss = functional.softplus(outputs).addcmul_(outputs, rows, value=-1).sum((1, 2))
            return loss, outputs.sigmoid_().sub_(rows)
        errors = outputs.sub_(rows)
        return torch.linalg.vector_norm(errors, dim=(1, 2)).square_(), errors.add_(errors)

    def nearest(self, outputs: Tensor, index: Tensor) -> Tensor:
        """For each row, which of the (candidates, features) outputs has the least loss."""
        own = functional.softplus(outputs) if self.binary else outputs.square() / 2
        return torch.addmm(own.sum(-1), self.take(index), outputs.T, alpha=-1).argmin(-1)

    def spot_check(self) -> Tensor:
        """Up to 2,048 rows, evenly spread, on which to judge a finished model."""
        return torch.arange(0, self.count, 1 + self.count // 2048)

    def blown_up(self, outputs: Tensor) -> bool:
        """Whether outputs for those rows are NaN, or ten times worse than an output of zero."""
        both = torch.stack([outputs, torch.zeros_like(outputs)])
        loss, idle = self.score(both, self.spot_check().to(outputs.device).expand(2, -1))[0]
        return not loss <= 10 * idle + len(outputs)
