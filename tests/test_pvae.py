import math

import geoopt
import numpy as np
import pytest
import torch

from rgd_repro.backend import generator
from rgd_repro.baselines import pvae

BALL = geoopt.PoincareBall(torch.tensor(pvae.C).double())


def test_the_kl_term_follows_from_the_change_of_variables():
    """Both laws are images of a plane's normal, so autograd's Jacobians give their densities."""
    head = torch.tensor([0.4, -0.7, 0.2, -1.0]).double()
    for normal in torch.randn(5, 2, generator=generator(0)).double():
        tangent, kl = pvae.draw(BALL, head, normal)
        jacobian = torch.func.jacrev(lambda n: pvae.draw(BALL, head, n)[0])(normal)
        log_q = torch.distributions.Normal(0, 1).log_prob(normal).sum() - jacobian.det().log()
        log_p = torch.distributions.Normal(0, pvae.PRIOR_STD / 2).log_prob(tangent).sum()
        assert kl.item() == pytest.approx((log_q - log_p).item(), abs=1e-5)


def test_a_draw_lies_at_its_steps_length_from_the_mean():
    head, normal = torch.tensor([0.4, -0.7, 0.0, 0.0]).double(), torch.tensor([0.6, 0.8]).double()
    tangent, _ = pvae.draw(BALL, head, normal)
    apart = BALL.dist(BALL.expmap0(head[:2]), BALL.expmap0(tangent))
    assert apart.item() == pytest.approx(math.log(2), abs=1e-4)


def test_it_learns_and_optimised_latents_reconstruct_better(X):
    short = {"epochs": 40, "batch_size": 16, "hidden": (32,), "lr": 0.01, "transform_epochs": 30}
    (model,) = pvae.fit_pvaes([0], X[::2], X[1::2], "cpu", **short)
    optimised = pvae.PoincareVAE(**vars(model) | {"optimised": True})
    plain, searched = (
        np.square(each.inverse_transform(each.transform(X[1::2])) - X[1::2]).mean()
        for each in (model, optimised)
    )
    assert searched < plain < 0.6
    means = BALL.expmap0(model._encode(X[:2]))
    assert model.distances(model.transform(X[:2]))[0, 1] == pytest.approx(BALL.dist(*means).item())


@pytest.mark.parametrize("lr", [0.3, 3, 1e3])
def test_a_blown_up_fit_is_reported_as_diverged(X, lr):
    """At the lower rates its loss stays finite, while its latents run off the ball."""
    (model,) = pvae.fit_pvaes([0], X[::2], X[1::2], "cpu", lr=lr, epochs=5)
    assert model.stop_reason_ == "diverged"
