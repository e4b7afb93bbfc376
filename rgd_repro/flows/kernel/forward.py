"""One block on one tile of points."""

from typing import Any

import numpy as np

from rgd_repro.flows.kernel.lanes import HALF, ONE, THREE, TILE, ZERO, acos, exp, part, sinc


@part
def copy(source: Any, to: Any) -> None:
    for f in range(len(to)):
        for c in range(to.shape[1]):
            for b in range(TILE):
                to[f, c, b] = source[f, c, b]


@part
def frames(x: Any, frame: Any) -> None:
    F, D, _ = x.shape
    for b in range(TILE):
        for f in range(F):
            sign = ONE if x[f, 0, b] >= 0 else -ONE
            for c in range(D):
                frame[f, 0, c, b] = x[f, c, b]
                mirror = (x[f, c, b] + sign * np.float32(c == 0)) / (ONE + abs(x[f, 0, b]))
                for a in range(1, D):
                    frame[f, a, c, b] = np.float32(a == c) - x[f, a, b] * mirror


@part
def weights(x: Any, z: Any, offsets: Any, beta: Any, pairs: Any, least: Any, total: Any) -> None:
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


@part
def pair(frame: Any, z: Any, pairs: Any, k: int, b: int, p: Any, h: Any, slope: Any) -> None:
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


@part
def invert(M: Any, det: Any, least: Any) -> None:
    """Gauss-Jordan in place. M is positive definite, so it needs no pivoting; each pivot is kept
    from falling below ``least``."""
    n = len(M)
    for i in range(n):
        for b in range(TILE):
            pivot = least if M[i, i, b] < least else M[i, i, b]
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


@part
def discrete(frame: Any, z: Any, pairs: Any, share: Any, beta: Any, jet: Any, work: tuple) -> None:
    """The soft minimum's g and A, into its jet."""
    p, h, slope, g, A = work
    n, E = len(g), p.shape[1] - 1
    for i in range(n):
        for b in range(TILE):
            g[i, b] = 0
            for j in range(n):
                A[i, j, b] = 0
    for k in range(len(z)):
        for b in range(TILE):
            pair(frame, z, pairs, k, b, p, h, slope)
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
    for i in range(n):
        for j in range(n):
            for b in range(TILE):
                jet[1 + i, b] = g[i, b]
                jet[1 + n + i * n + j, b] = A[max(i, j), min(i, j), b] - beta * g[i, b] * g[j, b]


@part
def below_zero(psi: Any, beta: Any, n: int, low: Any, sigma: Any) -> None:
    """The jet of the soft min(0, ψ), and σ, its slope by ψ."""
    for b in range(TILE):
        small = exp(-beta * abs(psi[0, b]))
        sigma[b] = (small if psi[0, b] > 0 else ONE) / (ONE + small)
        low[0, b] = min(psi[0, b], ZERO) - np.log1p(small) / beta
    for i in range(n):
        for j in range(n):
            for b in range(TILE):
                row, bend = (
                    1 + n + i * n + j,
                    beta * (ONE - sigma[b]) * psi[1 + i, b] * psi[1 + j, b],
                )
                low[1 + i, b] = sigma[b] * psi[1 + i, b]
                low[row, b] = sigma[b] * (psi[row, b] + bend)


@part
def potential(
    x: Any, frame: Any, block: tuple, done: tuple, work: tuple, layered: bool, valued: bool
) -> None:
    """Equation 21: the jets φ, min(0, ψ) and ψ of each layer. Their values only if ``valued``."""
    (centres, offsets, beta, mix), (pairs, shares, sigmas, phi, low, psi) = block, done
    least, share, room = work
    for layer in range(len(offsets)):
        z, w, own = centres[layer], mix[layer], pairs[layer]
        weights(x, z, offsets[layer], beta, own, least, share)
        discrete(frame, z, own, share, beta, phi[layer], room)
        if valued:
            for b in range(TILE):
                shares[layer, b] = share[b]
                phi[layer, 0, b] = least[b] + np.log(share[b]) / beta
        if layered and layer:
            below_zero(psi[layer - 1], beta, len(room[2]), low[layer], sigmas[layer])
        for row in range(psi.shape[1]):
            for b in range(TILE):
                below = w * low[layer, row, b]
                psi[layer, row, b] = (ONE - w) * phi[layer, row, b] + below


@part
def step(
    psi: Any, frame: Any, v: Any, W: Any, S: Any, Q: Any, det: Any, end: Any, least: Any
) -> None:
    """The step v = −g and its end; the determinant; W = M⁻¹; and ``sinc`` of each sphere's step."""
    F, D, _, _ = frame.shape
    n, E = len(v), D - 1
    for i in range(n):
        for j in range(n):
            for b in range(TILE):
                v[i, b] = -psi[1 + i, b]
                W[i, j, b] = np.float32(i == j) + psi[1 + n + i * n + j, b]
    for b in range(TILE):
        det[b] = 1
        for f in range(F):
            rr = ZERO
            for a in range(E):
                rr += v[f * E + a, b] ** 2
            S[f, b], Q[f, b] = sinc(rr)
            for a in range(E if E > 1 else 0):
                det[b] *= S[f, b] if a else ONE
                for c in range(E):
                    i, j = f * E + a, f * E + c
                    W[i, j, b] += Q[f, b] / S[f, b] * (rr * np.float32(a == c) - v[i, b] * v[j, b])
            for c in range(D):
                end[f, c, b] = (S[f, b] + Q[f, b] * rr) * frame[f, 0, c, b]
                for a in range(E):
                    end[f, c, b] += S[f, b] * v[f * E + a, b] * frame[f, a + 1, c, b]
    invert(W, det, least)
