"""The maps themselves, against autograd, quadrature and closed forms."""

import math
from dataclasses import replace

import pytest
import torch

from rgd_repro.backend import generator, own_threads
from rgd_repro.baselines.flows import MobiusSpline, Radial
from rgd_repro.data.densities import TorusTarget, four_modes
from rgd_repro.experiments.flows.scores import Target, divergence
from rgd_repro.flows import geometry
from rgd_repro.flows.densities import Uniform
from rgd_repro.flows.geometry import Surface
from rgd_repro.flows.law import InverseWarning, Law
from rgd_repro.flows.maps import PotentialFlow, _determinant
from rgd_repro.flows.rcpm import ConvexPotentials
from rgd_repro.flows.recipes import Recipe
from rgd_repro.flows.training import Fit
from rgd_repro.tasks import map_tasks

S2, T2 = Surface("sphere", 2), Surface("torus", 2)

FLOWS = {
    "rcpm": ConvexPotentials(S2, 2, 20, 0.2),
    "rcpm_adaptive": ConvexPotentials(S2, 2, 12, 0.1, adaptive=True),
    "rcpm_layers": ConvexPotentials(S2, 2, 12, 0.2, layers=3),
    "rcpm_identity": ConvexPotentials(S2, 2, 12, 0.2, identity_start=True),
    "rcpm_circle": ConvexPotentials(Surface("sphere", 1), 2, 8, 0.2),
    "rcpm_s4": ConvexPotentials(Surface("sphere", 4), 2, 20, 0.3, adaptive=True),
    "rcpm_torus": ConvexPotentials(T2, 2, 20, 0.6),
    "rcpm_torus_layers": ConvexPotentials(T2, 2, 9, 0.5, layers=2, adaptive=True),
    "rcpm_t3": ConvexPotentials(Surface("torus", 3), 2, 20, 0.8, adaptive=True),
    "radial": Radial(S2, 3, 4),
    "mobius": MobiusSpline(S2),
}


def shaken(flow, seeds=(0, 1)):
    """A stack's parameters in float64, away from their start."""
    starts, random = [flow.initial(generator(seed)) for seed in seeds], generator(9)
    values = {name: torch.stack([each[name] for each in starts]).double() for name in starts[0]}
    return {
        name: (value + 0.1 * torch.randn(value.shape, generator=random)).requires_grad_()
        for name, value in values.items()
    }


def points(surface, count=30):
    return surface.even((2, count), generator(3), torch.float64)


def law_of(flow, values, pulls=False):
    return Law(flow, {k: v[0].detach() for k, v in values.items()}, Uniform(flow.surface), pulls)


def tangent_basis(x):
    """By a singular value decomposition, which the flows do not use."""
    return torch.linalg.svd(x[..., None, :]).Vh[..., 1:, :]


def autograd_log_det(move, x):
    x = x.clone().requires_grad_()
    y = move(x / x.norm(dim=-1, keepdim=True))
    outputs = (tangent_basis(y.detach()) @ y[..., None]).flatten(2).sum((0, 1))
    rows = [torch.autograd.grad(each, x, retain_graph=True)[0] for each in outputs]
    jacobian = torch.stack([(tangent_basis(x.detach()) @ r[..., None]).flatten(2) for r in rows], 2)
    return torch.linalg.slogdet(jacobian).logabsdet


@pytest.mark.parametrize("flow", FLOWS.values(), ids=FLOWS)
def test_the_contract_of_every_flow(flow):
    values, x = shaken(flow), points(flow.surface)
    y, log_det, sign = flow.forward(values, x)
    assert y.shape == x.shape and log_det.shape == sign.shape == (2, 30) and (sign == 1).all()
    assert (y.norm(dim=-1) - 1).abs().max() < 1e-9 and geometry.distance(x, y).max() > 0.01
    oracle = autograd_log_det(lambda x: flow.forward(values, x).points, x)
    torch.testing.assert_close(log_det, oracle, atol=1e-6, rtol=0)
    for slope in torch.autograd.grad(y[..., 0].sum() + log_det.sum(), list(values.values())):
        assert slope.isfinite().all() and slope.flatten(1).any(1).all()
    assert geometry.distance(flow.inverse(values, y.detach()), x).max() < 1e-8
    alone = flow.forward({name: value[1:] for name, value in values.items()}, x[1:])
    torch.testing.assert_close(alone.log_det, log_det[1:])
    for pulls in (False, True):
        checks = law_of(flow, values, pulls).checks(2**12)
        assert checks["mass"] == pytest.approx(1, abs=0.01) and checks["round_trip"] < 1e-8
        assert checks["smallest_determinant"] > 0


@pytest.mark.parametrize("flow", FLOWS.values(), ids=FLOWS)
def test_poles_seams_centres_and_antipodes_are_finite(flow):
    values, (factors, width) = shaken(flow, [0]), flow.surface.shape
    special = [torch.eye(width).double()[:, None].expand(-1, factors, -1)]
    if "centres" in values:
        centres = values["centres"].detach()[0, 0].reshape(-1, factors, width)
        special.append(centres / centres.norm(dim=-1, keepdim=True))
    x = torch.cat([*special, *(-each for each in special)])[None]
    y, log_det, _ = flow.forward(values, x)
    slopes = torch.autograd.grad(y.sum() + log_det.sum(), list(values.values()))
    assert all(each.isfinite().all() for each in (y, log_det, *slopes))
    assert geometry.distance(flow.forward(values, flow.inverse(values, x)).points, x).max() < 1e-6


@pytest.mark.parametrize(
    "name", [n for n in FLOWS if n.startswith("rcpm") and n not in ("rcpm_circle", "rcpm_t3")]
)
def test_the_kernel_agrees_with_pytorch(name):
    flow = FLOWS[name]
    values, x = shaken(flow), points(flow.surface, 300)  # not a whole number of tiles
    if name == "rcpm":  # a point on a centre, and one opposite
        x[0, 0] = values["centres"][0, 0, 0, 0].detach()
        x[0, 0] /= x[0, 0].norm()
        x[0, 1] = -x[0, 0]
    singles = {key: value.detach().float().requires_grad_() for key, value in values.items()}
    weights = torch.randn(x.shape, generator=generator(1))

    def results(mapped, own):
        y, log_det = mapped[:2]
        slopes = torch.autograd.grad(
            ((y * weights).sum() + log_det.sum()) / 300, list(own.values())
        )
        return [each.float() for each in (y, log_det, *slopes)]

    with own_threads() as share:
        quick = results(flow.quickly(singles, x.float(), share), singles)
    torch.testing.assert_close(
        quick, results(flow.forward(values, x), values), atol=2e-4, rtol=1e-3
    )


@pytest.mark.parametrize("pulls", [False, True])
@pytest.mark.parametrize("name", ["rcpm_adaptive", "rcpm_layers", "rcpm_identity", "rcpm_t3"])
def test_the_kernel_of_use_agrees_with_pytorch(name, pulls, monkeypatch):
    law = law_of(FLOWS[name], shaken(FLOWS[name]), pulls)
    x = points(law.flow.surface, 2100)[0]  # enough for two threads, and not whole tiles
    x[0] = torch.nn.functional.normalize(law.values["centres"][0, 0, 0], dim=-1)
    x[1] = -x[0]

    def results():
        return law.forward(x), law.inverse(x), law.transport(x, 0.7)

    plain = results()
    monkeypatch.setattr("rgd_repro.flows.law.compiles_use", lambda *_: True)
    monkeypatch.delattr("rgd_repro.flows.potentials.discrete")
    torch.testing.assert_close(results(), plain, atol=1e-10, rtol=0)


@pytest.mark.parametrize("size", [1, 2, 3, 7, 17])
def test_determinants_match_lapacks(size):
    M = torch.randn(50, size, size, generator=generator(0), dtype=torch.float64)
    torch.testing.assert_close(tuple(_determinant(M + M.mT)), tuple(torch.linalg.slogdet(M + M.mT)))


def test_the_radial_closed_form_is_the_general_map():
    flow, x = FLOWS["radial"], points(S2)
    values = shaken(flow)
    torch.testing.assert_close(flow.forward(values, x), PotentialFlow.forward(flow, values, x))


def test_potentials_are_the_papers_formulas():
    flow = ConvexPotentials(S2, 1, 7, 0.2, layers=3, identity_start=True)
    values, x = shaken(flow, [0]), points(S2)[0]
    centres, offsets, mix = (values[key][0, 0] for key in ("centres", "offsets", "mix"))
    centres = torch.nn.functional.normalize(centres[:, :, 0], dim=-1)
    costs = (torch.einsum("nd,lkd->lnk", x[:, 0], centres) / 1.01).acos() ** 2 / 2 + offsets[
        :, None
    ]
    for gamma in (0.2, 0):

        def least(a, gamma=gamma):
            return -gamma * (-a / gamma).logsumexp(-1) if gamma else a.amin(-1)

        def below_zero(a):
            return least(torch.stack([a, 0 * a], -1))

        w = (-mix.square()).exp()
        psi = (1 - w[0]) * least(costs[0])
        for k in (1, 2):
            psi = (1 - w[k]) * least(costs[k]) + w[k] * below_zero(psi)
        ours = law_of(replace(flow, gamma=gamma), values).potential(x, 0)
        torch.testing.assert_close(ours, below_zero(psi).detach())


@pytest.mark.parametrize("surface", [S2, T2])
def test_the_hard_minimum_goes_to_the_cheapest_centre_along_a_geodesic(surface):
    flow, x = ConvexPotentials(surface, 1, 30, 0, jitter=1e-12), points(surface)[0]
    law = law_of(flow, shaken(flow))
    centres = torch.nn.functional.normalize(law.values["centres"][0, 0], dim=-1)
    costs = geometry.distance(x[:, None], centres) ** 2 / 2 + law.values["offsets"][0, 0]
    wanted = centres[costs.argmin(1)]
    torch.testing.assert_close(law.transport(x, 1), wanted)
    middle, whole = law.transport(x, 0.25), geometry.distance(x, wanted)
    torch.testing.assert_close(geometry.distance(x, middle), whole / 4)
    torch.testing.assert_close(geometry.distance(middle, wanted), 3 * whole / 4)


def test_the_identity_start_takes_a_zero_step():
    flow, x = ConvexPotentials(S2, 2, 10, 0.001, identity_start=True), points(S2)[:1]
    values = {k: v[None].double().requires_grad_() for k, v in flow.initial(generator(0)).items()}
    y, log_det, _ = flow.forward(values, x)
    assert geometry.distance(x, y).max() < 1e-9 and log_det.abs().max() < 1e-9
    slopes = torch.autograd.grad(y.sum() + log_det.sum(), list(values.values()))
    assert all(slope.isfinite().all() for slope in slopes)


@pytest.mark.parametrize("surface", [S2, T2, Surface("sphere", 3)])
@pytest.mark.parametrize("layers", [1, 3])
def test_no_parameters_fold_a_block(surface, layers):
    flow = ConvexPotentials(surface, 1, 5, 0.3, layers, adaptive=True)
    values, random = shaken(flow, range(40)), generator(2)
    values = {k: v.detach() + torch.randn(v.shape, generator=random) for k, v in values.items()}
    assert (flow.forward(values, surface.even((40, 400), random, torch.float64)).sign == 1).all()


class Folded(Radial):
    """Three times a c-concave potential is not one."""

    forward = PotentialFlow.forward

    def _parts(self, values):
        centres, alpha, beta = super()._parts(values)
        return centres, 3 * alpha, beta


def test_a_fold_shows_in_the_checks():
    flow = Folded(S2, 1, 1)
    checks = law_of(flow, shaken(flow), pulls=True).checks(2**12)
    assert checks["smallest_determinant"] < -0.01
    assert checks["mass"] > 1.05 and checks["round_trip"] > 0.1


def test_an_inverse_that_is_not_found_is_reported():
    flow = ConvexPotentials(S2, 1, 5, 0, jitter=1e-9)
    with pytest.warns(InverseWarning, match="did not converge at 30 of 30"):
        law_of(flow, shaken(flow)).inverse(points(S2)[0])


def test_kl_ess_and_nll_of_the_uniform_law_match_their_closed_forms():
    flow, beta = ConvexPotentials(T2, 1, 4, 0.001, identity_start=True), torch.tensor(1.5).double()
    law = Law(flow, flow.initial(generator(0)), Uniform(T2), False)
    target = Target(T2, TorusTarget("one_mode", 1.5))
    scores = divergence(law, target, 2**14) | law.checks(2**12, target)
    assert scores["kl"] == pytest.approx(2 * beta.i0().log().item(), abs=1e-3)
    assert scores["ess"] == pytest.approx((beta.i0() ** 2 / (2 * beta).i0()).item() ** 2, abs=1e-3)
    assert scores["nll"] == pytest.approx(math.log(4 * math.pi**2), abs=3e-3)
    assert 0 < scores["kl_error"] < 1e-3


@pytest.mark.parametrize("name", ["rcpm", "rcpm_layers", "radial", "mobius"])
def test_a_seed_trains_in_a_stack_as_it_does_alone(name):
    fit = Fit(FLOWS[name], Recipe(20, 64, 0.01), (3, 4), Uniform(S2), Target(S2, four_modes()))
    (_, stacked), (alone,) = map_tasks([fit, replace(fit, seeds=(4,))], "")
    torch.testing.assert_close(stacked["kept"], alone["kept"], atol=1e-3, rtol=0)
    start = FLOWS[name].initial(generator(4, 0))
    assert all((alone["kept"][key] - start[key]).abs().max() > 0.01 for key in start)


def test_the_paper_recipe_is_plain_adam_on_the_reverse_kl():
    flow, target = FLOWS["rcpm"], Target(S2, four_modes())
    ((fit,),) = map_tasks([Fit(flow, Recipe(200, 64), (5,), Uniform(S2), target)], "")
    values = {
        k: v[None].double().requires_grad_() for k, v in flow.initial(generator(5, 0)).items()
    }
    optimiser = torch.optim.Adam(values.values(), 1e-3)
    for epoch in range(50):
        for x in S2.uniform((4, 64), generator(5, 1, epoch)).double():
            y, log_det, _ = flow.forward(values, x[None])
            optimiser.zero_grad()
            (-log_det - target(y)).mean().backward()
            optimiser.step()
    for key, value in values.items():
        torch.testing.assert_close(fit["kept"][key], value[0].detach().float(), atol=1e-4, rtol=0)
