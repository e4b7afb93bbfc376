"""One block of a fitted flow in float64, at any number of points: its map, and its inverse."""

import inspect
import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba import types

from rgd_repro.flows.kernel import forward, lanes
from rgd_repro.flows.kernel.lanes import TILE, build, part, wide
from rgd_repro.flows.maps import NEWTON_STEPS

ROUNDING = float(np.finfo(float).eps)


@part
def _towards(frame: Any, y: Any, b: int, wanted: Any) -> Any:
    """``geometry.log`` of one lane, into ``wanted``. It gives the cost of that step."""
    F, D = y.shape
    cost = 0.0
    for f in range(F):
        along, across = 0.0, 1e-14
        for a in range(D):
            inside = 0.0
            for c in range(D):
                inside += frame[f, a, c, b] * y[f, c]
            if a:
                wanted[f * (D - 1) + a - 1], across = inside, across + inside * inside
            else:
                along = inside
        stretch = math.atan2(math.sqrt(across), along) / math.sqrt(across)
        for i in range(f * (D - 1), (f + 1) * (D - 1)):
            wanted[i] *= stretch
            cost += wanted[i] ** 2 / 2
    return cost


@part
def _go(frame: Any, move: Any, share: float, to: Any) -> None:
    """``geometry.exp`` of a share of one point's move, made a unit vector again."""
    F, D = to.shape
    for f in range(F):
        rr, size = 0.0, 0.0
        for a in range(D - 1):
            rr += (share * move[f * (D - 1) + a]) ** 2
        S, Q = lanes.sinc(rr)
        for c in range(D):
            to[f, c] = (S + Q * rr) * frame[f, 0, c]
            for a in range(D - 1):
                to[f, c] += S * share * move[f * (D - 1) + a] * frame[f, a + 1, c]
            size += to[f, c] ** 2
        for c in range(D):
            to[f, c] /= math.sqrt(size)


@cache
def compiled(F: int, D: int, layered: bool) -> Callable[..., None]:
    """As ``blocks.compiled``."""
    n = F * (D - 1)
    rows = 1 + n + n * n
    sources = "".join(map(inspect.getsource, (lanes, forward)))

    def kernel(back: bool, t: float, points: tuple, values: tuple, first: int, last: int) -> None:
        """Forward, fill the ``ends`` of a share t of the step, and their ``dets``.

        Backward, ``ends`` begin as ``given``, and become its inverse by ``invert_block``'s search.
        A lane whose point is done takes the next, so that none waits for a slow one.
        """
        _ = sources
        (given, ends, dets), (centres, offsets, beta, mix) = points, values
        layers, K = offsets.shape
        pairs, shares = np.empty((layers, K, 2 + F, TILE)), np.empty((2, layers, TILE))
        jets = np.zeros((3, layers, rows, TILE))
        x, frame, S, Q = wide(F, D, TILE), wide(F, D, D, TILE), wide(F, TILE), wide(F, TILE)
        v, W, det, share = wide(n, TILE), wide(n, n, TILE), wide(TILE), wide(TILE)
        work, wanted = (wide(F, D), wide(F, 3), wide(n), v, W), wide(n)
        kept, moves, lowest, reach = wide(TILE, F, D, D), wide(TILE, n), wide(TILE), wide(TILE)
        point, turns, psi = np.full(TILE, -1), np.zeros(TILE, np.int64), jets[2, layers - 1]
        following = first
        while True:
            busy = False
            for b in range(TILE):
                if point[b] < 0 and following < last:
                    point[b], turns[b], lowest[b], reach[b] = following, 0, 1e300, 1
                    following += 1
                busy, own = busy or point[b] >= 0, max(first, point[b])
                for f in range(F):
                    for c in range(D):
                        x[f, c, b] = ends[own, f, c] if back else given[own, f, c]
            if not busy:
                return
            forward.frames(x, frame)
            done = pairs, shares[0], shares[1], jets[0], jets[1], jets[2]
            block = centres, offsets, beta, mix
            forward.potential(x, frame, block, done, (det, share, work), layered, True)
            for row in range(rows):
                for b in range(TILE):
                    psi[row, b] *= t
            forward.step(psi, frame, v, W, S, Q, det, x, -1e300)
            for b in range(TILE):
                own = point[b]
                if own < 0:
                    continue
                if not back:
                    dets[own], point[b] = det[b], -1
                    for f in range(F):
                        for c in range(D):
                            ends[own, f, c] = x[f, c, b]
                    continue
                height, size = _towards(frame, given[own], b, wanted) - psi[0, b], 0.0
                lower = height <= lowest[b] + 100 * ROUNDING
                if lower:
                    lowest[b] = height
                    for f in range(F):
                        for a in range(D):
                            for c in range(D):
                                kept[b, f, a, c] = frame[f, a, c, b]
                    for i in range(n):
                        moves[b, i] = 0
                        for j in range(n):
                            moves[b, i] += W[i, j, b] * (wanted[j] - v[j, b])
                for i in range(n):
                    size += moves[b, i] ** 2
                size, turns[b] = math.sqrt(size), turns[b] + 1
                reach[b] = min(1.0, 2 * reach[b]) if lower else min(reach[b], size) / 4
                _go(kept[b], moves[b], reach[b] / max(size, reach[b]), ends[own])
                if size <= ROUNDING**0.5 or turns[b] == NEWTON_STEPS:
                    point[b] = -1

    points = types.Tuple([types.Array(types.float64, rank, "C") for rank in (3, 3, 1)])
    centres, offsets, mix = (types.Array(types.float64, rank, "C") for rank in (4, 2, 1))
    values = types.Tuple([centres, offsets, types.float64, mix])
    return build(kernel, types.boolean, types.float64, points, values)
