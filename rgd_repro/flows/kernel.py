"""One-layer blocks and their gradients, compiled for the CPU by Numba.

The formulas and names are those of ``geometry`` and ``potentials``, which the tests hold this to.
A name that ends in ``_`` is the loss's derivative by that quantity. Indices: b is a point, k a
component, f a sphere of the product, a and c its axes, and i and j axes of the tangent space.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba import njit

from rgd_repro.flows.lanes import HALF, ONE, OPTIONS, acos, exp, scratch, sinc

TILE = 64
ZERO, TWO, THREE, TINY = map(np.float32, (0, 2, 3, 1e-12))
LEAST_PIVOT = np.float32(1e-6)  # only rounding takes one below this
_part = njit(inline="always", **OPTIONS)


@_part
def _frames(x: Any, frame: Any) -> None:
    F, D, _ = x.shape
    for b in range(TILE):
        for f in range(F):
            sign = ONE if x[f, 0, b] >= 0 else -ONE
            for c in range(D):
                frame[f, 0, c, b] = x[f, c, b]
                mirror = (x[f, c, b] + sign * np.float32(c == 0)) / (ONE + abs(x[f, 0, b]))
                for a in range(1, D):
                    frame[f, a, c, b] = np.float32(a == c) - x[f, a, b] * mirror


@_part
def _weights(x: Any, z: Any, offsets: Any, beta: Any, pairs: Any, least: Any, total: Any) -> None:
    """Fill ``pairs`` with each component's weight, its cost above the least, and h′ by sphere."""
    F, D, _ = x.shape
    for b in range(TILE):
        least[b], total[b] = np.inf, 0
    for k in range(len(z)):
        for b in range(TILE):
            cost = offsets[k]
            for f in range(F):
                t = ZERO
                for c in range(D):
                    t += x[f, c, b] * z[k, f, c]
                d = acos(t)
                cost += HALF * d * d
                pairs[k, 2 + f, b] = -d / np.sqrt(ONE - t * t)
            pairs[k, 1, b] = cost
            least[b] = cost if cost < least[b] else least[b]
    for k in range(len(z)):
        for b in range(TILE):
            pairs[k, 1, b] -= least[b]
            pairs[k, 0, b] = exp(-beta * pairs[k, 1, b])
            total[b] += pairs[k, 0, b]
    for b in range(TILE):
        total[b] = ONE / total[b]


@_part
def _pair(frame: Any, z: Any, pairs: Any, k: int, b: int, p: Any, h: Any, slope: Any) -> None:
    """A centre in a point's frames; h′, h″ and h‴ there; and the gradient of its cost."""
    F, D = p.shape
    for f in range(F):
        for a in range(D):
            p[f, a] = 0
            for c in range(D):
                p[f, a] += frame[f, a, c, b] * z[k, f, c]
        t = p[f, 0]
        h[f, 0] = pairs[k, 2 + f, b]
        h[f, 1] = (ONE + t * h[f, 0]) / (ONE - t * t)
        h[f, 2] = (THREE * t * h[f, 1] + h[f, 0]) / (ONE - t * t)
        for a in range(1, D):
            slope[f * (D - 1) + a - 1] = h[f, 0] * p[f, a]


@_part
def _invert(M: Any, det: Any) -> None:
    """Gauss-Jordan in place. M is positive definite, so it needs no pivoting."""
    n = len(M)
    for i in range(n):
        for b in range(TILE):
            pivot = LEAST_PIVOT if M[i, i, b] < LEAST_PIVOT else M[i, i, b]
            det[b] *= pivot
            M[i, i, b] = 1
            for j in range(n):
                M[i, j, b] /= pivot
        for other in range(n):
            if other != i:
                for b in range(TILE):
                    share = M[other, i, b]
                    M[other, i, b] = 0
                    for j in range(n):
                        M[other, j, b] -= share * M[i, j, b]


@cache
def compiled(F: int, D: int) -> Callable[..., None]:
    """The kernel for a product of F spheres in ℝᴰ. Numba keeps it on disk after the first use."""
    E, n = D - 1, F * (D - 1)

    @njit(cache=True, nogil=True, **OPTIONS)
    def kernel(
        back: bool, points: tuple, values: tuple, slopes: tuple, first: int, last: int
    ) -> None:
        """Forward, fill ``path`` (tiles, blocks + 1, F, D, TILE) from its first points, and add
        to ``logdet``. Backward, ``logdet`` and ``ends_`` hold derivatives; fill each tile's
        ``slopes``, and leave the derivative by the first points in ``ends_``."""
        path, logdet, ends_ = points
        (centres, offsets, betas, scales), (centres_, offsets_, betas_, scales_) = values, slopes
        flows, blocks, K = offsets.shape
        pairs = np.empty((K, 2 + F, TILE), np.float32)
        x, frame = scratch(F, D, TILE), scratch(F, D, D, TILE)
        least, share, det, mean_ = scratch(TILE), scratch(TILE), scratch(TILE), scratch(TILE)
        g, g_, x_ = scratch(n, TILE), scratch(n, TILE), scratch(n, TILE)
        A, W, S, Q = scratch(n, n, TILE), scratch(n, n, TILE), scratch(F, TILE), scratch(F, TILE)
        p, h, slope, centre_ = scratch(F, D), scratch(F, 3), scratch(n), scratch(F, D)
        u, q, along = scratch(n), scratch(n), scratch(D)
        for tile in range(first, last):
            flow = tile * flows // len(path)
            for turn in range(blocks):
                block = blocks - 1 - turn if back else turn
                z, beta, tau = centres[flow, block], betas[flow, block], scales[flow, block]
                for f in range(F):
                    for c in range(D):
                        for b in range(TILE):
                            x[f, c, b] = path[tile, block, f, c, b]
                _frames(x, frame)
                _weights(x, z, offsets[flow, block], beta, pairs, least, share)

                # g = ∇φ and A = −∇²φ, before the scale τ.
                for i in range(n):
                    for b in range(TILE):
                        g[i, b] = 0
                        for j in range(n):
                            A[i, j, b] = 0
                for k in range(K):
                    for b in range(TILE):
                        _pair(frame, z, pairs, k, b, p, h, slope)
                        w = pairs[k, 0, b] * share[b]
                        for i in range(n):
                            f, a = i // E, i % E + 1
                            g[i, b] += w * slope[i]
                            for j in range(n):
                                term = beta * slope[i] * slope[j]
                                if j // E == f:
                                    term -= h[f, 1] * p[f, a] * p[f, j % E + 1]
                                if j == i:
                                    term += h[f, 0] * p[f, 0]
                                if j <= i:
                                    A[i, j, b] += w * term

                # The step v = −τg, and the matrix M in W, which then takes its inverse.
                for i in range(n):
                    for j in range(i + 1):
                        for b in range(TILE):
                            A[i, j, b] = A[j, i, b] = A[i, j, b] - beta * g[i, b] * g[j, b]
                            W[i, j, b] = W[j, i, b] = np.float32(i == j) + tau * A[i, j, b]
                for b in range(TILE):
                    det[b] = 1
                    for f in range(F):
                        rr = ZERO
                        for a in range(E):
                            rr += (tau * g[f * E + a, b]) ** 2
                        S[f, b], Q[f, b] = sinc(rr)
                        for a in range(E if E > 1 else 0):
                            det[b] *= S[f, b] if a else ONE
                            for c in range(E):
                                i, j = f * E + a, f * E + c
                                across = rr * np.float32(a == c) - tau * tau * g[i, b] * g[j, b]
                                W[i, j, b] += Q[f, b] / S[f, b] * across
                        if not back:
                            for c in range(D):
                                end = (S[f, b] + Q[f, b] * rr) * x[f, c, b]
                                for a in range(E):
                                    end -= S[f, b] * tau * g[f * E + a, b] * frame[f, a + 1, c, b]
                                path[tile, block + 1, f, c, b] = end
                _invert(W, det)
                if not back:
                    for b in range(TILE):
                        logdet[tile, b] += np.log(det[b])
                    continue

                # Back through the exponential map and the determinant. W becomes A_.
                beta_, tau_ = ZERO, ZERO
                for b in range(TILE):
                    for f in range(F):
                        rr = trace = vWv = forwards = ZERO
                        for a in range(D):
                            along[a] = 0
                            for c in range(D):
                                along[a] += frame[f, a, c, b] * ends_[tile, f, c, b]
                        for a in range(E):
                            i = f * E + a
                            u[i], q[i] = -tau * g[i, b], 0
                            for c in range(E):
                                q[i] -= W[i, f * E + c, b] * tau * g[f * E + c, b]
                            rr, vWv, trace = rr + u[i] ** 2, vWv + u[i] * q[i], trace + W[i, i, b]
                            forwards += u[i] * along[a + 1]
                        s, bend = S[f, b], Q[f, b] / S[f, b]
                        change = (ONE + THREE * bend + bend * bend * rr) * (
                            vWv / (rr + TINY) - trace
                        )
                        change += bend * (np.float32(D - 2) + TWO * trace)
                        for a in range(E):
                            i = f * E + a
                            v_ = s * along[a + 1] + (Q[f, b] * forwards - s * along[0]) * u[i]
                            if E > 1:
                                v_ += logdet[tile, b] * (change * u[i] - TWO * bend * q[i])
                            x_[i, b] = (s + Q[f, b] * rr) * along[a + 1] - s * u[i] * along[0]
                            g_[i, b] = -tau * v_
                            tau_ -= v_ * g[i, b]
                    mean_[b] = 0
                for i in range(n):
                    for j in range(n):
                        for b in range(TILE):
                            tau_ += logdet[tile, b] * W[i, j, b] * A[i, j, b]
                            W[i, j, b] *= logdet[tile, b] * tau
                            beta_ -= W[i, j, b] * g[i, b] * g[j, b]
                            mean_[b] += W[i, j, b] * (A[i, j, b] + beta * g[i, b] * g[j, b])
                            g_[i, b] -= TWO * beta * W[i, j, b] * g[j, b]
                    for b in range(TILE):
                        mean_[b] += g_[i, b] * g[i, b]

                # Back through the sums over components.
                for k in range(K):
                    offset_ = ZERO
                    for f in range(F):
                        for c in range(D):
                            centre_[f, c] = 0
                    for b in range(TILE):
                        _pair(frame, z, pairs, k, b, p, h, slope)
                        w, w_, spread = pairs[k, 0, b] * share[b], -mean_[b], ZERO
                        for i in range(n):
                            f, a = i // E, i % E + 1
                            u[i] = q[i] = 0
                            for j in range(n):
                                u[i] += W[i, j, b] * slope[j]
                            for c in range(E):
                                q[i] += W[i, f * E + c, b] * p[f, c + 1]
                            spread += u[i] * slope[i]
                            w_ += g_[i, b] * slope[i] - h[f, 1] * q[i] * p[f, a]
                            w_ += W[i, i, b] * h[f, 0] * p[f, 0]
                        logit_ = w * (w_ + beta * spread)
                        offset_ -= beta * logit_
                        beta_ += w * spread - logit_ * pairs[k, 1, b]
                        for f in range(F):
                            along[0] = -beta * logit_ * h[f, 0]
                            for a in range(1, D):
                                i = f * E + a - 1
                                slope_ = g_[i, b] + TWO * beta * u[i]
                                along[a] = w * (h[f, 0] * slope_ - TWO * h[f, 1] * q[i])
                                along[0] += w * p[f, a] * (h[f, 1] * slope_ - h[f, 2] * q[i])
                                along[0] += w * W[i, i, b] * (h[f, 0] + h[f, 1] * p[f, 0])
                            for a in range(1, D):
                                x_[f * E + a - 1, b] += along[0] * p[f, a] - along[a] * p[f, 0]
                            for a in range(D):
                                for c in range(D):
                                    centre_[f, c] += along[a] * frame[f, a, c, b]
                    offsets_[tile, block, k] = offset_
                    for f in range(F):
                        for c in range(D):
                            centres_[tile, block, k, f, c] = centre_[f, c]
                betas_[tile, block], scales_[tile, block] = beta_, tau_
                for b in range(TILE):
                    for f in range(F):
                        for c in range(D):
                            start_ = ZERO
                            for a in range(E):
                                start_ += x_[f * E + a, b] * frame[f, a + 1, c, b]
                            ends_[tile, f, c, b] = start_

    return kernel
