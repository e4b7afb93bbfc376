"""The derivatives of each part of ``forward``. ``x_`` is by the point, in its frame."""

from typing import Any

import numpy as np

from rgd_repro.flows.kernel.forward import pair
from rgd_repro.flows.kernel.lanes import ONE, THREE, TILE, TWO, ZERO, part

TINY = np.float32(1e-12)


@part
def step(frame: Any, done: tuple, end_: Any, logdet_: Any, psi_: Any, x_: Any, work: tuple) -> None:
    (v, W, S, Q), (q, along) = done, work
    F, D, _, _ = frame.shape
    n, E = len(v), D - 1
    for b in range(TILE):
        psi_[0, b] = 0
        for f in range(F):
            rr = trace = vWv = forwards = ZERO
            for a in range(D):
                along[a] = 0
                for c in range(D):
                    along[a] += frame[f, a, c, b] * end_[f, c, b]
            for a in range(E):
                i = f * E + a
                q[i] = 0
                for c in range(E):
                    q[i] += W[i, f * E + c, b] * v[f * E + c, b]
                rr, vWv, trace = rr + v[i, b] ** 2, vWv + v[i, b] * q[i], trace + W[i, i, b]
                forwards += v[i, b] * along[a + 1]
            s, bend = S[f, b], Q[f, b] / S[f, b]
            change = (ONE + THREE * bend + bend * bend * rr) * (vWv / (rr + TINY) - trace)
            change += bend * (np.float32(D - 2) + TWO * trace)
            for a in range(E):
                i = f * E + a
                v_ = s * along[a + 1] + (Q[f, b] * forwards - s * along[0]) * v[i, b]
                if E > 1:
                    v_ += logdet_[b] * (change * v[i, b] - TWO * bend * q[i])
                x_[i, b] = (s + Q[f, b] * rr) * along[a + 1] - s * v[i, b] * along[0]
                psi_[1 + i, b] = -v_
    for i in range(n):
        for j in range(n):
            for b in range(TILE):
                psi_[1 + n + i * n + j, b] = logdet_[b] * W[i, j, b]


@part
def below_zero(done: tuple, beta: Any, n: int, jet_: Any, work: tuple) -> Any:
    """It turns ``jet_`` from the derivative by the minimum to that by ψ, and gives that by β."""
    (psi, low, sigma), (gAg, sigma_), beta_ = done, work, ZERO
    for b in range(TILE):
        gAg[b] = sigma_[b] = 0
    for row in range(1, len(psi)):
        for b in range(TILE):
            sigma_[b] += jet_[row, b] * psi[row, b]
            jet_[row, b] *= sigma[b]
    for i in range(n):
        for j in range(n):
            for b in range(TILE):
                term = jet_[1 + n + i * n + j, b] * psi[1 + j, b]
                gAg[b] += term * psi[1 + i, b]  # times σ, as jet_ now is
                jet_[1 + i, b] += TWO * beta * (ONE - sigma[b]) * term
    for b in range(TILE):
        s = sigma[b]
        logit_ = (s - ONE) * (s * sigma_[b] + beta * (ONE - TWO * s) * gAg[b])
        beta_ += (ONE - s) * gAg[b] + logit_ * psi[0, b]
        beta_ += jet_[0, b] * (s * psi[0, b] - low[0, b]) / beta
        jet_[0, b] = s * jet_[0, b] + beta * logit_
    return beta_


@part
def discrete(frame: Any, z: Any, done: tuple, beta: Any, jet_: Any, out: tuple, work: tuple) -> Any:
    """It fills the derivatives by the centres and offsets, adds to ``x_``, and gives that by β.

    The last lacks the part that comes through the logarithm in φ's value.
    """
    (pairs, share, jet), (z_, offsets_, x_) = done, out
    p, h, slope, u, q, along, centre_, g_, A_, mean_ = work
    F, D = p.shape
    n, E, beta_ = len(g_), D - 1, ZERO
    for b in range(TILE):
        mean_[b] = jet_[0, b] / beta
    for i in range(n):
        for b in range(TILE):
            g_[i, b] = jet_[1 + i, b]
        for j in range(n):
            for b in range(TILE):
                row, gg = 1 + n + i * n + j, jet[1 + i, b] * jet[1 + j, b]
                A_[i, j, b] = jet_[row, b]
                beta_ -= A_[i, j, b] * gg
                mean_[b] += A_[i, j, b] * (jet[row, b] + beta * gg)
                g_[i, b] -= TWO * beta * A_[i, j, b] * jet[1 + j, b]
        for b in range(TILE):
            mean_[b] += g_[i, b] * jet[1 + i, b]
    for k in range(len(z)):
        offset_ = ZERO
        for f in range(F):
            for c in range(D):
                centre_[f, c] = 0
        for b in range(TILE):
            pair(frame, z, pairs, k, b, p, h, slope)
            w, w_, spread = pairs[k, 0, b] * share[b], -mean_[b], ZERO
            for i in range(n):
                f, a = i // E, i % E + 1
                u[i] = q[i] = 0
                for j in range(n):
                    u[i] += A_[i, j, b] * slope[j]
                for c in range(E):
                    q[i] += A_[i, f * E + c, b] * p[f, c + 1]
                spread += u[i] * slope[i]
                w_ += g_[i, b] * slope[i] - h[f, 1] * q[i] * p[f, a]
                w_ += A_[i, i, b] * h[f, 0] * p[f, 0]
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
                    along[0] += w * A_[i, i, b] * (h[f, 0] + h[f, 1] * p[f, 0])
                for a in range(1, D):
                    x_[f * E + a - 1, b] += along[0] * p[f, a] - along[a] * p[f, 0]
                for a in range(D):
                    for c in range(D):
                        centre_[f, c] += along[a] * frame[f, a, c, b]
        offsets_[k] = offset_
        for f in range(F):
            for c in range(D):
                z_[k, f, c] = centre_[f, c]
    return beta_
