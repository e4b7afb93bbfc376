"""The model of Section 4.2: its parameters, their start, and each block's potential."""

from dataclasses import dataclass

import torch
from torch import Tensor

from rgd_repro.backend import NETWORK, Share
from rgd_repro.flows import potentials
from rgd_repro.flows.maps import Mapped, PotentialFlow
from rgd_repro.flows.potentials import Jet
from rgd_repro.stopping import State

LEAST_GAMMA = 1e-3
"""A learned γ stays above this, where float32 still resolves the soft minimum's weights."""


def _only(values: State, block: int) -> State:
    return {name: value[:, block : block + 1] for name, value in values.items()}


@dataclass(frozen=True)
class ConvexPotentials(PotentialFlow):
    """Blocks of discrete c-concave potentials. A ``gamma`` of 0 is the hard minimum."""

    components: int
    gamma: float
    layers: int = 1
    identity_start: bool = False
    adaptive: bool = False  # ours: centres start on a lattice; each block learns its γ and its w
    jitter: float = 0.01  # the authors' distance is arccos(x·y / (1 + jitter))

    def initial(self, random: torch.Generator) -> State:
        size = (self.blocks, self.layers, self.components)
        spread = self.surface.even if self.adaptive else self.surface.uniform
        values = {"centres": spread(size, random).contiguous()}
        values["offsets"] = 0.4 + 0.01 * torch.rand(size, generator=random, dtype=NETWORK)
        if self.adaptive:
            values["mix"] = torch.ones(size[:2], dtype=NETWORK)
            values["sharpness"] = torch.zeros(size[:1], dtype=NETWORK)
        elif self.layers > 1:
            values["mix"] = torch.rand(size[:2], generator=random, dtype=NETWORK)
        return values

    def parts(self, values: State) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Centres, offsets α, γ and equation 21's w, from the unconstrained parameters."""
        centres, offsets = values["centres"], values["offsets"]
        centres = centres / ((1 + self.jitter) * centres.norm(dim=-1, keepdim=True))
        if "mix" in values:
            mix = (-values["mix"].square()).exp()
        else:
            mix = offsets.new_zeros(offsets.shape[:3])
        if not self.adaptive:
            return centres, offsets, offsets.new_full(offsets.shape[:2], self.gamma), mix
        gamma = (self.gamma * (-values["sharpness"]).exp()).clamp(min=LEAST_GAMMA)
        return centres, offsets, gamma, mix

    def potential(self, values: State, block: int, frame: Tensor) -> Jet:
        centres, offsets, softness, mix = (part[:, 0] for part in self.parts(_only(values, block)))
        gamma = softness if self.gamma else None
        layers = [
            potentials.discrete(frame, centres[:, layer], offsets[:, layer], gamma)
            for layer in range(self.layers)
        ]
        psi = potentials.layered(layers, mix, gamma)
        return potentials.below_zero(psi, gamma) if self.identity_start else psi

    def _kernel_parts(self, values: State) -> tuple[Tensor, ...]:
        centres, offsets, gamma, mix = self.parts(values)
        if self.identity_start:  # min(0, ψ) is one more layer, with w = 1
            centres, offsets = (torch.cat([each, each[:, :, :1]], 2) for each in (centres, offsets))
            mix = torch.nn.functional.pad(mix, (0, 1), value=1)
        return centres, offsets, gamma.reciprocal(), mix

    def quickly(self, values: State, x: Tensor, share: Share) -> tuple[Tensor, Tensor]:
        """The points and log-determinants of ``forward``, from the compiled kernel in float32."""
        from rgd_repro.flows.kernel.binding import Blocks  # Numba takes a moment to import

        return Blocks.apply(share, x, *self._kernel_parts(values))


class Compiled(ConvexPotentials):
    """The same maps from a compiled kernel: for one flow in float64, with no gradient."""

    def _run(
        self, back: bool, t: float, values: State, block: int, x: Tensor
    ) -> tuple[Tensor, ...]:
        from rgd_repro.flows.kernel.binding import one_block

        return one_block(back, t, x, *self._kernel_parts(_only(values, block)))

    def move(self, values: State, block: int, x: Tensor, t: float = 1.0) -> Mapped:
        points, det = self._run(False, t, values, block, x)
        return Mapped(points, det.abs().log(), det.sign())

    def invert_block(self, values: State, block: int, y: Tensor) -> Tensor:
        return self._run(True, 1.0, values, block, y)[0]
