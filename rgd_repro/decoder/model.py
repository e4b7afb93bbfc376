"""A trained decoder: from latents to data, and from new data to latents."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from rgd_repro.backend import GEOMETRY, NETWORK, generator, rows_at_once
from rgd_repro.decoder.loop import on_loop
from rgd_repro.decoder.network import Network
from rgd_repro.decoder.optimisers import Latents
from rgd_repro.decoder.recipes import Recipe, cosine
from rgd_repro.decoder.start import lift
from rgd_repro.decoder.targets import Targets
from rgd_repro.graphs import Replays
from rgd_repro.manifolds import Space
from rgd_repro.stopping import Monitor, State


def widths(space: Space, recipe: Recipe, features: int, state: State) -> tuple[int, ...]:
    return (state["gate"].shape[-1] if recipe.landmarks else space.width, *recipe.hidden, features)


def anchor_rows(recipe: Recipe, trained: int, seed: int) -> Tensor:
    """The random training rows whose latents the authors try as starts for new rows."""
    return torch.randint(trained, (recipe.place_starts,), generator=generator(seed, 3))


@dataclass(frozen=True)
class Decoder:
    """f(z) = shift + scale · network(z), or the network's sigmoid for 0/1 data.

    ``tensors`` has ``weights``, ``shift``, ``scale``, the ``anchors`` that new rows start from,
    their step ``place_lr``, and for a landmark recipe the ``gate``. With a ``chooser``, new rows
    start on its loop instead.
    """

    space: Space
    recipe: Recipe
    tensors: State

    def _network(self, device: torch.device, last_type: torch.dtype = NETWORK) -> Network:
        own = {k: v[None].to(device) for k, v in self.tensors.items() if k in ("weights", "gate")}
        shape = widths(self.space, self.recipe, len(self.tensors["shift"]), own)
        return Network(shape, own["weights"], own.get("gate"), last_type)

    def _inputs(self, space: Space, z: Tensor, network: Network) -> Tensor:
        return (lift(space, z) if self.recipe.landmarks else z).to(network.input_type)

    def _blocks(self, z: Tensor, device: torch.device) -> Iterator[Tensor]:
        network = self._network(device)
        inputs = self._inputs(self.space, z, network).to(device)
        for block in inputs.split(rows_at_once(device, len(self.tensors["shift"]))):
            yield network.forward(block[None])[0]

    def outputs(self, z: Tensor, device: torch.device) -> Tensor:
        """The network's own outputs at flat latents, on the device."""
        return torch.cat(list(self._blocks(z, device)))

    def decode(self, z: Tensor, device: torch.device) -> Tensor:
        """f(z), in the data's units."""
        outputs, done = torch.empty(len(z), len(self.tensors["shift"]), dtype=GEOMETRY), 0
        for block in self._blocks(z, device):
            outputs[done : done + len(block)] = block.cpu()
            done += len(block)
        if self.recipe.loss == "bce":
            return outputs.sigmoid_()
        return outputs.mul_(self.tensors["scale"]).add_(self.tensors["shift"])

    def place(
        self, data: Any, device: torch.device, monitor: Monitor, missing: Any = None
    ) -> Tensor:
        """Latents for new rows (Appendix C.1): the best anchor, then noise-free Riemannian Adam.

        The decoder is frozen, so a row's latent does not depend on the other rows. Entries that
        are true in the sparse matrix ``missing`` have no say.
        """
        recipe, own, space = self.recipe, self.tensors, self.space.to(device)
        targets = Targets(data, recipe.loss, device, own["shift"], own["scale"])
        network = self._network(device, recipe.last_type(device, targets.features))
        decoded = self.outputs(own["anchors"], device)
        rate, steps = float(own["place_lr"]), recipe.transform_epochs if own["place_lr"] else 0
        placed, replays = monitor.resume() or [], Replays(device)
        size = rows_at_once(device, targets.features)
        blocks = torch.arange(targets.count, device=device).split(size)

        def gradient(inputs: Tensor, index: Tensor, seen: Tensor | None) -> tuple[Tensor]:
            _, slope = targets.score(network.forward(inputs), index[None], False)
            return (network.backward(slope if seen is None else slope.mul_(seen), learn=False),)

        for index in blocks[len(placed) :]:
            rows, seen = index.cpu().numpy(), None
            if missing is not None:
                seen = torch.tensor(missing[rows].toarray() == 0).to(device, NETWORK)
            if "chooser" in own and seen is None:
                first = on_loop(own["chooser"], data[rows]).to(device)
            else:
                first = own["anchors"].to(device)[targets.nearest(decoded, index, seen)]
            latents = Latents(space, {"z": first[None]})
            for step in range(steps):
                inputs = self._inputs(space, latents.z, network)
                (slope,) = replays.run(gradient, inputs.detach(), index, seen)
                lr = rate * (cosine(step / steps) if recipe.period is None else 1)
                latents.step(inputs, slope, lr)
            placed.append(latents.z.detach()[0].cpu())
            monitor.update(len(placed) / len(blocks), lambda: placed)
        return torch.cat(placed).contiguous()
