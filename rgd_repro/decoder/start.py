"""Our start: landmarks laid out on the manifold, and a first layer that reads nearness to them."""

import math
from typing import Any

import geoopt
import numpy as np
import torch
from scipy.linalg import eigh
from sklearn.metrics import pairwise_distances_argmin
from torch import Tensor
from torch.nn import functional

from rgd_repro.backend import GEOMETRY, generator
from rgd_repro.decoder import loop
from rgd_repro.decoder.landmarks import find_landmarks
from rgd_repro.decoder.optimisers import RiemannianAdam
from rgd_repro.manifolds import Space
from rgd_repro.stopping import State

LAYOUT_STEPS = 200


def lift(space: Space, z: Tensor) -> Tensor:
    """(z, ⟨z, z⟩, 1): every squared chord ⟨z − c, z − c⟩ is linear in these."""
    square = (z * z * space.signs).sum(-1, keepdim=True)
    return torch.cat([z, square, torch.ones_like(square)], -1)


def _first_layout(space: Space, wanted: Tensor, random: torch.Generator) -> Tensor:
    """Classical scaling, its leading axes dealt out to the factors in turn."""
    gram = -0.5 * wanted.square().numpy()
    gram = gram - gram.mean(0) - gram.mean(1, keepdims=True) + gram.mean()
    axes = min(space.width, len(gram))
    values, vectors = eigh(gram, subset_by_index=(len(gram) - axes, len(gram) - 1))
    free = (
        1e-3
        * wanted.mean().clamp_min(1e-3)
        * torch.randn(len(gram), space.width, generator=random, dtype=GEOMETRY)
    )
    free[:, :axes] += torch.tensor(vectors * np.sqrt(values.clip(0))).flip(1)
    parts = []
    for factor in space.factors:
        used = factor.width if factor.is_round else len(factor.basis())
        own, free = free[:, :used], free[:, used:]
        parts.append(factor.project(own) if factor.is_round else factor.wrap(own / factor.scale))
    return torch.cat(parts, -1)


def lay_out(space: Space, distances: np.ndarray, tree: bool, random: torch.Generator) -> Tensor:
    """Points whose geodesic distances match the given ones, up to a scale and a constant.

    The constant absorbs what noise adds to every distance. A tree gets room to branch, about seven
    radii of curvature, and grows to that size slowly so that its branches can pass each other.
    """
    wanted = torch.tensor(distances, dtype=GEOMETRY)
    radius = math.hypot(*(factor.radius * factor.scale for factor in space.factors))
    roomy = tree and not space.has_matrices
    if space.is_compact:
        wanted *= radius * math.pi / 2 / wanted.mean().clamp_min(1e-12)
    else:
        reach = min(8, 2 + math.log(len(wanted))) if roomy else 1
        wanted *= radius * reach / wanted.amax(1).min().clamp_min(1e-12)
    size = 0.1 if roomy else 1.0
    z = _first_layout(space, wanted * size, random)
    # Distances between matrices are absent or slow. On a line, stress only sorts the noise.
    if space.has_matrices or sum(len(factor.basis()) for factor in space.factors) == 1:
        return z
    points = space.parameter(z)
    optimiser = RiemannianAdam([points], betas=(0.8, 0.9), stabilize=1)
    for step in range(LAYOUT_STEPS):
        done = step / LAYOUT_STEPS
        optimiser.param_groups[0]["lr"] = radius * (0.25 if tree else 0.05) * (1 - done)
        others = torch.randperm(len(z), generator=random)[:256]
        z = space.flat(points)
        errors = space.distances(z, z[others].detach()) - wanted[:, others] * min(
            1, size + 1.3 * done
        )
        (points.grad,) = torch.autograd.grad((errors - errors.mean()).square().sum(), points)
        optimiser.step()
    return space.flat(points.detach().as_subclass(Tensor))


def pad(state: State, count: int, outputs: int) -> State:
    """A model with idle anchors in front, so that it stacks with those that have ``count``.

    ``outputs`` is the width of the first layer. The gate gives an idle anchor exactly zero.
    """
    idle = count - len(state["anchors"])
    gate = functional.pad(state["gate"], (idle, 0))
    gate[-1, :idle] = -1e30
    anchors = functional.pad(state["anchors"], (0, 0, idle, 0))
    weights = functional.pad(state["weights"], (idle * outputs, 0))
    return state | {
        "gate": gate,
        "anchors": anchors,
        "weights": weights,
        "idle": torch.tensor(idle),
    }


def trim(state: State, outputs: int) -> None:
    """Undo ``pad``."""
    idle = int(state.pop("idle"))
    state["gate"], state["anchors"] = state["gate"][:, idle:].contiguous(), state["anchors"][idle:]
    state["weights"] = state["weights"][idle * outputs :]


def _gated(space: Space, anchors: Tensor, tree: bool) -> State:
    """The ``anchors``, their ``gate`` and their ``spacing``.

    The gate makes the first layer softmax(−2‖z − cⱼ‖² / hⱼ²) over anchors cⱼ, with chords for
    lengths and hⱼ the chord to a near anchor.
    """
    lifted = lift(space, anchors)
    gate = torch.cat([2 * anchors * space.signs, -lifted[:, -2:].flip(1)], -1).T
    chords = (-lifted @ gate).clamp_min(0)
    neighbour = min(len(anchors) - 1, 2 if tree else max(2, len(anchors) // 16))
    widths, nearest = chords.kthvalue(neighbour + 1, 0)
    widths = widths.clamp_min(max(1e-2 * float(widths.median()), 1e-10))
    spacing = widths.sqrt()
    if not space.has_matrices:
        spacing = space.distances(anchors, anchors).gather(0, nearest[None])
    return {
        "anchors": anchors,
        "gate": 2 * gate / widths,
        "spacing": spacing.median().clamp_min(1e-5),
    }


def landmark_start(space: Space, data: Any, trained: int, seed: int) -> State:
    """The gated anchors, and each row's ``z``. Only the first ``trained`` rows choose anchors."""
    circle = isinstance(space.manifold, geoopt.Sphere) and space.shape == (2,)
    if circle and loop.suits(trained, data.shape[1]):
        chooser = loop.find_loop(data[:trained], seed)
        start = {"z": loop.on_loop(chooser, data), "chooser": chooser}
        return _gated(space, torch.tensor(loop.POINTS), False) | start
    centres, distances, tree = find_landmarks(data[:trained], seed, not space.is_compact)
    anchors = lay_out(space, distances, tree, generator(seed, 1))
    return _gated(space, anchors, tree) | {"z": anchors[pairwise_distances_argmin(data, centres)]}
