"""A stack's blocks in turn, on a range of tiles: the kernel of training."""

import inspect
from collections.abc import Callable
from functools import cache

import numpy as np
from numba import types

from rgd_repro.flows.kernel import backward, forward, lanes
from rgd_repro.flows.kernel.lanes import ONE, TILE, ZERO, build, scratch

LEAST_PIVOT = np.float32(1e-6)  # only rounding takes one below this


@cache
def compiled(F: int, D: int, layered: bool) -> Callable[..., None]:
    """The kernel for a product of F spheres in ℝᴰ. Numba keeps it on disk after the first use.

    One that is not ``layered`` takes only one layer, and compiles sooner.
    """
    E, n = D - 1, F * (D - 1)
    rows = 1 + n + n * n
    sources = "".join(map(inspect.getsource, (lanes, forward, backward)))

    def kernel(
        back: bool, points: tuple, values: tuple, slopes: tuple, first: int, last: int
    ) -> None:
        """Forward, fill ``path`` (tiles, blocks + 1, F, D, TILE) from its first points, and add
        to ``logdet``. Backward, ``logdet`` and ``ends_`` hold derivatives; fill each tile's
        ``slopes``, and leave the derivative by the first points in ``ends_``."""
        _ = sources  # Numba's cache watches this file and these variables, and no other file
        path, logdet, ends_ = points
        (centres, offsets, betas, mix), (centres_, offsets_, betas_, mix_) = values, slopes
        flows, blocks, layers, K = offsets.shape
        pairs = np.empty((layers, K, 2 + F, TILE), np.float32)
        shares, sigmas = np.empty((2, layers, TILE), np.float32)
        phi, low, psi = np.zeros((3, layers, rows, TILE), np.float32)
        x, frame = scratch(F, D, TILE), scratch(F, D, D, TILE)
        S, Q = scratch(F, TILE), scratch(F, TILE)
        one, two, share = scratch(TILE), scratch(TILE), scratch(TILE)
        v, x_, W = scratch(n, TILE), scratch(n, TILE), scratch(n, n, TILE)
        psi_, phi_ = scratch(rows, TILE), scratch(rows, TILE)
        p, h, slope, centre_ = scratch(F, D), scratch(F, 3), scratch(n), scratch(F, D)
        u, q, along = scratch(n), scratch(n), scratch(D)
        for tile in range(first, last):
            flow = tile * flows // len(path)
            for turn in range(blocks):
                block = blocks - 1 - turn if back else turn
                beta = betas[flow, block]
                forward.copy(path[tile, block], x)
                forward.frames(x, frame)
                own = centres[flow, block], offsets[flow, block], beta, mix[flow, block]
                found, room = (pairs, shares, sigmas, phi, low, psi), (p, h, slope, v, W)
                forward.potential(x, frame, own, found, (one, share, room), layered, layered)
                forward.step(psi[layers - 1], frame, v, W, S, Q, one, x, LEAST_PIVOT)
                if not back:
                    forward.copy(x, path[tile, block + 1])
                    for b in range(TILE):
                        logdet[tile, b] += np.log(one[b])
                    continue

                backward.step(frame, (v, W, S, Q), ends_[tile], logdet[tile], psi_, x_, (q, along))
                beta_ = ZERO
                for layer in range(layers - 1, -1, -1):
                    z, w, w_ = centres[flow, block, layer], mix[flow, block, layer], ZERO
                    for row in range(rows):
                        for b in range(TILE):
                            w_ += psi_[row, b] * (low[layer, row, b] - phi[layer, row, b])
                            phi_[row, b], psi_[row, b] = (ONE - w) * psi_[row, b], w * psi_[row, b]
                    if layered:
                        for b in range(TILE):
                            share[b] = shares[layer, b]
                            beta_ -= phi_[0, b] * np.log(share[b]) / (beta * beta)
                    out = centres_[tile, block, layer], offsets_[tile, block, layer], x_
                    work = p, h, slope, u, q, along, centre_, v, W, one
                    done = pairs[layer], share, phi[layer]
                    beta_ += backward.discrete(frame, z, done, beta, phi_, out, work)
                    if layered and layer:
                        jets = psi[layer - 1], low[layer], sigmas[layer]
                        beta_ += backward.below_zero(jets, beta, n, psi_, (one, two))
                    mix_[tile, block, layer] = w_
                betas_[tile, block] = beta_
                for b in range(TILE):
                    for f in range(F):
                        for c in range(D):
                            start_ = ZERO
                            for a in range(E):
                                start_ += x_[f * E + a, b] * frame[f, a + 1, c, b]
                            ends_[tile, f, c, b] = start_

    points, values = (
        types.Tuple([types.Array(types.float32, rank, "C") for rank in ranks])
        for ranks in ((5, 2, 4), (6, 4, 2, 3))
    )
    return build(kernel, types.boolean, points, values, values)
