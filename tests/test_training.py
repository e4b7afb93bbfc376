"""The tuned training loop, against the paper's listings written plainly."""

from dataclasses import replace
from itertools import pairwise

import geoopt
import numpy as np
import pytest
import torch
from scipy import sparse
from sklearn.cluster import kmeans_plusplus
from sklearn.metrics import pairwise_distances_argmin_min
from torch import nn

from rgd_repro import RiemannianDecoder, fit_all
from rgd_repro.backend import generator
from rgd_repro.data import branching
from rgd_repro.decoder.fitting import Fit, Member
from rgd_repro.decoder.landmarks import first_centres
from rgd_repro.decoder.network import Network, initial_weights
from rgd_repro.decoder.recipes import Recipe
from rgd_repro.decoder.targets import Targets
from rgd_repro.decoder.training import DecoderStack, row_order
from rgd_repro.manifolds import Space


def plain_network(widths, weights):
    linears = [nn.Linear(a, b).double() for a, b in pairwise(widths)]
    parts = iter(weights.double().split([n for a, b in pairwise(widths) for n in (a * b, b)]))
    for linear in linears:
        linear.weight.data = next(parts).view(linear.in_features, -1).T.clone()
        linear.bias.data = next(parts).clone()
    return nn.Sequential(*[part for linear in linears for part in (linear, nn.SiLU())][:-1])


def flat(network, of=lambda p: p.data):
    return torch.cat([of(p).t().flatten() for p in network.parameters()])


@pytest.mark.parametrize("loss", ["mse", "bce"])
@pytest.mark.parametrize(
    "name, manifold",
    [("hyperbolic", geoopt.Lorentz(torch.tensor(5.0).double())), ("sphere", geoopt.SphereExact())],
)
def test_epochs_match_listings_s1_and_s2(X, name, manifold, loss):
    data = torch.tensor(X if loss == "mse" else (X > 0) * 1.0)
    recipe, space, seed, sigma, trained = (
        Recipe(loss, batch_size=32, period=4),
        Space.named(name),
        7,
        0.5,
        130,
    )
    first = Fit(space, recipe, (), (data.numpy(),), trained).first_state(Member(seed, sigma))
    targets = Targets(data.numpy(), loss, torch.device("cpu"))
    stack = DecoderStack(space, recipe, targets, trained, {k: v[None] for k, v in first.items()})

    network = plain_network((3, *recipe.hidden, 8), first["weights"])
    z = geoopt.ManifoldParameter(first["z"].clone(), manifold=manifold)
    adam = torch.optim.Adam(network.parameters(), 2e-3, (0.9, 0.995), weight_decay=1e-3)
    riemannian = geoopt.optim.RiemannianAdam([z], 0.1, (0.5, 0.7), stabilize=5)
    schedules = [
        torch.optim.lr_scheduler.CosineAnnealingWarmRestarts(o, 4) for o in (adam, riemannian)
    ]
    loss_fn = (nn.MSELoss if loss == "mse" else nn.BCEWithLogitsLoss)(reduction="sum")
    for epoch in range(6):
        random = generator(seed, 2, epoch)
        (order,) = row_order([random], trained, 150)
        noise = sigma * torch.randn(3, 150, generator=random).T.double()
        riemannian.zero_grad()
        totals = [0.0, 0.0]
        for part, rows in enumerate((order[:trained], order[trained:])):
            for index in rows.split(32):
                adam.zero_grad()
                noisy = manifold.retr(z[index], manifold.egrad2rgrad(z[index], noise[index]))
                value = loss_fn(network(noisy), data[index])
                value.backward()
                totals[part] += value.item() / len(rows)
                if part == 0:
                    adam.step()
        riemannian.step()
        for schedule in schedules:
            schedule.step()

        assert stack.epoch(epoch)[0].tolist() == pytest.approx(totals, rel=1e-4)
        ours = stack.snapshot()
        torch.testing.assert_close(ours["z"][0], z.data, atol=1e-3, rtol=0)
        assert (ours["weights"][0] - flat(network)).abs().mean() < 1e-6


def test_first_centres_are_as_good_as_scikit_learns():
    def cost(centres):
        return np.square(pairwise_distances_argmin_min(rows, centres)[1]).sum()

    rows = branching.generate(depth=8, siblings=8).values
    ours = [cost(first_centres(rows, 255, seed)) for seed in range(5)]
    theirs = [cost(kmeans_plusplus(rows, 255, random_state=seed)[0]) for seed in range(5)]
    assert np.mean(ours) < 1.03 * np.mean(theirs) < 0.7 * cost(rows[-255:])


def test_the_gated_backward_pass_matches_autograd():
    widths, random = (6, 5, 4), generator(0)
    weights = initial_weights(widths, random)
    gate, x = (torch.randn(*shape, generator=random).double() for shape in ((3, 6), (9, 3)))
    slope = torch.randn(9, 4, generator=random)
    plain, x = plain_network(widths, weights), x.requires_grad_()
    plain((x @ gate).softmax(-1)).backward(slope.double())
    network = Network(widths, weights[None], gate[None])
    network.forward(x.detach()[None])
    close = {"atol": 1e-5, "rtol": 1e-4}
    torch.testing.assert_close(network.backward(slope[None], True)[0], x.grad, **close)
    torch.testing.assert_close(network.gradient.double(), flat(plain, lambda p: p.grad), **close)


@pytest.mark.parametrize("recipe", ["paper", "best"])
@pytest.mark.parametrize("manifold", ["hyperbolic", "sphere"])
def test_a_model_does_not_depend_on_its_stack(X, recipe, manifold):
    settings = [
        {"seed": 0, "noise": 0.0},
        {"seed": 1},
        {"seed": 2, "noise": 0.3, "latent_lr": 0.02},
    ]
    models = [RiemannianDecoder(manifold, recipe=recipe, epochs=6, **own) for own in settings]
    for stacked, own in zip(fit_all(models, X), settings, strict=True):
        alone = RiemannianDecoder(manifold, recipe=recipe, epochs=6, **own).fit(X)
        np.testing.assert_allclose(stacked.embedding_, alone.embedding_, atol=1e-3, rtol=1e-3)
    assert not np.allclose(models[0].embedding_, models[1].embedding_, atol=1e-2)


def test_early_stopping_restores_the_best_epoch_and_leaves_the_stack(X):
    def fit(seeds, **changes):
        own = replace(recipe, **changes)
        return Fit(Space.named("hyperbolic"), own, tuple(map(Member, seeds)), (X,), 130)(Quiet())

    class Quiet:
        def resume(self):
            return None

        def update(self, share, checkpoint):
            pass

    recipe = Recipe(hidden=(8,), epochs=60, min_epochs=3, patience=2, noise=0.5)
    fits = fit(range(4))
    assert len({len(each["history"]) for each in fits}) > 1
    for seed, each in enumerate(fits):
        best = 3 + np.argmin(np.array(each["history"])[3:, 1])
        assert (each["reason"], len(each["history"])) == ("early stopping", best + 3)
        (cut,) = fit([seed], epochs=best + 1, min_epochs=99)
        for name in ("z", "weights"):
            torch.testing.assert_close(each["kept"][name], cut["kept"][name], atol=1e-4, rtol=0)


@pytest.mark.parametrize("recipe", ["paper", "best"])
def test_validation_rows_never_move_the_decoder(X, recipe):
    a, b = (
        RiemannianDecoder(recipe=recipe, epochs=5).fit(X[:130], validation=rows)
        for rows in (X[130:], X[130:][::-1] + 0.3)
    )
    np.testing.assert_allclose(a.history_["train"], b.history_["train"], rtol=1e-6)
    assert not np.allclose(a.history_["validation"], b.history_["validation"])


def test_a_diverged_model_is_reported_and_spoils_no_other(X):
    def model(noise):
        return RiemannianDecoder(recipe="paper", epochs=5, noise=noise)

    with pytest.warns(RuntimeWarning, match="model 0 diverged"):
        wild, tame = fit_all([model(1e4), model(0.5)], X)
    assert wild.stop_reason_ == "diverged"
    np.testing.assert_allclose(tame.embedding_, model(0.5).fit(X).embedding_, atol=1e-3)
    with pytest.raises(ValueError, match=r"diverged.*lower"):
        wild.transform(X)


@pytest.mark.parametrize("recipe", ["paper", "best"])
def test_a_fit_that_blows_up_raises(X, recipe):
    with pytest.raises(ValueError, match="diverged"):
        RiemannianDecoder(recipe=recipe, epochs=5, lr=1e3).fit(X)


@pytest.mark.parametrize("recipe", ["paper", "best"])
@pytest.mark.parametrize("binary", [False, True])
def test_sparse_data_gives_the_dense_result(X, recipe, binary):
    data = (X > 0.3) * (1.0 if binary else X)
    dense, thin = (
        RiemannianDecoder("euclidean", recipe=recipe, epochs=4).fit(rows)
        for rows in (data, sparse.csc_matrix(data))
    )
    assert dense.decoder_.recipe.loss == ("bce" if binary else "mse")
    np.testing.assert_allclose(thin.history_["train"], dense.history_["train"], rtol=1e-3)
