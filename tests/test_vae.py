import math
from dataclasses import replace

import geoopt
import numpy as np
import pytest
import torch
from scipy import special, stats

from rgd_repro.backend import generator
from rgd_repro.baselines.posteriors import Diffusion, VonMisesFisher, WrappedNormal
from rgd_repro.baselines.vae import fit_vaes

DISC = WrappedNormal()
BALL = geoopt.PoincareBall(torch.tensor(DISC.C).double())


def test_the_kl_term_follows_from_the_change_of_variables():
    """Both laws are images of a plane's normal, so autograd's Jacobians give their densities."""
    head = torch.tensor([0.4, -0.7, 0.2, -1.0]).double()
    for normal in torch.randn(5, 2, generator=generator(0)).double():
        tangent, kl = DISC.draw(head, normal)
        jacobian = torch.func.jacrev(lambda n: DISC.draw(head, n)[0])(normal)
        log_q = torch.distributions.Normal(0, 1).log_prob(normal).sum() - jacobian.det().log()
        log_p = torch.distributions.Normal(0, DISC.PRIOR_STD / 2).log_prob(tangent).sum()
        assert kl.item() == pytest.approx((log_q - log_p).item(), abs=1e-5)


def test_a_draw_lies_at_its_steps_length_from_the_mean():
    head, normal = torch.tensor([0.4, -0.7, 0.0, 0.0]).double(), torch.tensor([0.6, 0.8]).double()
    tangent, _ = DISC.draw(head, normal)
    apart = BALL.dist(BALL.expmap0(head[:2]), BALL.expmap0(tangent))
    assert apart.item() == pytest.approx(math.log(2), abs=1e-4)


@pytest.mark.parametrize("law", [DISC, VonMisesFisher(), Diffusion("sphere"), Diffusion("torus")])
def test_it_learns_and_optimised_latents_reconstruct_better(X, law):
    short = {"epochs": 40, "batch_size": 16, "hidden": (32,), "lr": 0.01, "transform_epochs": 30}
    (model,) = fit_vaes(law, [0], X[::2], X[1::2], "cpu", **short)
    optimised = replace(model, optimised=True)
    plain, searched = (
        np.square(each.inverse_transform(each.transform(X[1::2])) - X[1::2]).mean()
        for each in (model, optimised)
    )
    assert searched < plain < 0.6


def test_distances_are_those_of_the_ball(X):
    (model,) = fit_vaes(DISC, [0], X[::2], X[1::2], "cpu", epochs=5)
    means = BALL.expmap0(model._encode(X[:2]))
    assert model.distances(model.transform(X[:2]))[0, 1] == pytest.approx(BALL.dist(*means).item())


@pytest.mark.parametrize("lr", [0.3, 3, 1e3])
def test_a_blown_up_fit_is_reported_as_diverged(X, lr):
    """At the lower rates its loss stays finite, while its latents run off the ball."""
    (model,) = fit_vaes(DISC, [0], X[::2], X[1::2], "cpu", lr=lr, epochs=5)
    assert model.stop_reason_ == "diverged"


def draws(law, head, count=20_000):
    normal = torch.randn(count, law.sizes[1], generator=generator(0)).double()
    return law.draw(torch.tensor(head).double().expand(count, -1), normal)


@pytest.mark.parametrize("raw", [-20.0, 3.0, 200.0])
def test_the_svae_draws_from_scipys_von_mises_fisher(raw):
    mean, kappa = np.array([0.6, 0.0, -0.8]), np.logaddexp(0, raw) + 1
    z, kl = draws(VonMisesFisher(), [*(3 * mean), raw])
    law = stats.vonmises_fisher(mean, kappa)
    theirs = law.rvs(20_000, random_state=0)
    assert z.norm(dim=-1).numpy() == pytest.approx(1)
    assert all(stats.ks_2samp(z[:, axis], theirs[:, axis]).pvalue > 1e-3 for axis in range(3))
    assert kl[0].item() == pytest.approx(math.log(4 * math.pi) - law.entropy())


def test_the_dvaes_walk_and_kl_follow_the_heat_kernel():
    time = math.exp(-5)  # the longest
    z, kl = draws(Diffusion("sphere"), [0.0, 0.0, 2.0, 50.0])
    assert z[:, 2].acos().square().mean().item() == pytest.approx(2 * time, rel=0.03)
    angle, degree = np.linspace(0, 0.6, 3001), np.arange(200)[:, None]
    terms = (2 * degree + 1) * np.exp(-degree * (degree + 1) * time / 2)
    ratio = (terms * special.eval_legendre(degree, np.cos(angle))).sum(0).clip(1e-300)  # to uniform
    exact = np.trapezoid(ratio * np.log(ratio) * np.sin(angle) / 2, angle)
    assert kl[0].item() == pytest.approx(exact, abs=1e-3)

    z, kl = draws(Diffusion("torus"), [2.0, 0.0, 0.5, 0.0, 50.0])
    assert z[:, 1::2].asin().var(0).tolist() == pytest.approx([time, time], rel=0.03)
    entropy = 2 * stats.norm(0, time**0.5).entropy()
    assert kl[0].item() == pytest.approx(2 * math.log(2 * math.pi) - entropy)
