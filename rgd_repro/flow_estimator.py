"""``ConvexPotentialMap``: the flow behind scikit-learn's conventions."""

import warnings
from collections.abc import Callable
from copy import copy
from dataclasses import asdict, replace
from functools import cache
from numbers import Real
from pathlib import Path
from typing import Any, Self

import pandas as pd
import torch
from sklearn.base import DensityMixin
from torch import Tensor

from rgd_repro import flow_inputs, inputs, model_files
from rgd_repro.backend import generator
from rgd_repro.flow_planning import Job, Trained, configure, train
from rgd_repro.flows.densities import Base, Uniform
from rgd_repro.flows.geometry import Surface
from rgd_repro.flows.law import Law
from rgd_repro.flows.neighbours import clustered
from rgd_repro.flows.rcpm import ConvexPotentials
from rgd_repro.settings import FlowSettings, validate
from rgd_repro.together import Estimator

WORST_ROUND_TRIP = 1e-4


class ConvexPotentialMap(DensityMixin, Estimator):
    """A density on a sphere or torus: a base, moved by gradients of c-concave potentials.

    Methods give a differentiable tensor for a tensor, and an array for anything else.

    Parameters
    ----------
    manifold, dim
        "sphere", with unit vectors of dim + 1 numbers; or "torus", with dim angles in radians.
    recipe
        "best" is ours and "paper" is the authors'. Each setting left at None takes its value.
    blocks, components, layers
        Maps in turn; the pieces of each potential (equation 12); its layers (equation 21).
    gamma, identity_start
        The softness of the minimum, which "best" learns from there on; whether to use equation 22.
    smoothing
        For points: a multiple of the noise that follows their spacing. Less fits finer detail.
    base
        None for uniform; a torch distribution; a fitted flow; or anything with ``sample(n)`` and a
        normalised torch ``log_prob``.
    steps, batch_size, lr
        The most Adam steps, the points in each, and the learning rate.
    seed, device
        The seed of every random choice; "auto", "cpu" or "cuda".

    Attributes
    ----------
    smallest_determinant_
        The least Jacobian determinant on a lattice; a fold makes it negative.
    mass_, mass_error_
        The density's integral over a lattice, and that estimate's error.
    round_trip_
        The farthest that a point lands from itself, there and back, in radians.
    history_, n_iter_
        A DataFrame of the training and validation loss by step, and the steps run.
    stop_reason_
        "step limit", "early stopping" or "diverged".

    Examples
    --------
    >>> flow = ConvexPotentialMap(steps=20).fit_density(lambda x: 3 * x[..., 2])
    >>> flow.sample(5).shape
    (5, 3)
    """

    def __init__(
        self,
        manifold: str = "sphere",
        *,
        dim: int = 2,
        recipe: str = "best",
        blocks: int | None = None,
        components: int | None = None,
        layers: int | None = None,
        gamma: float | None = None,
        identity_start: bool = False,
        smoothing: float | None = None,
        base: Any = None,
        steps: int | None = None,
        batch_size: int | None = None,
        lr: float | None = None,
        seed: int = 0,
        device: str = "auto",
    ) -> None:
        self.manifold, self.dim, self.recipe, self.base = manifold, dim, recipe, base
        self.blocks, self.components, self.layers = blocks, components, layers
        self.gamma, self.identity_start, self.smoothing = gamma, identity_start, smoothing
        self.steps, self.batch_size, self.lr = steps, batch_size, lr
        self.seed, self.device = seed, device

    def fit(self, points: Any, y: None = None, *, validation: Any = None) -> Self:
        """Maximum likelihood (equation 24). ``y`` is ignored.

        ``validation`` points choose the state to keep. Without them, "best" sets aside a tenth.
        """
        if callable(points):
            raise ValueError("fit takes points; use fit_density for a log-density.")
        self._fit_together([self], points, validation)
        self._check_fitted()
        return self

    def fit_density(self, log_density: Callable[[Tensor], Tensor]) -> Self:
        """Reverse KL (equation 23) to a torch function of (..., d) points, normalised or not."""
        if not callable(log_density):
            raise ValueError("fit_density takes a function; use fit for points.")
        self._fit_together([self], log_density, None)
        self._check_fitted()
        return self

    def log_prob(self, points: Any) -> Any:
        """The log-density of (..., d) points, per unit of the manifold's volume."""
        return self._at(points, Law.log_prob)

    def score_samples(self, points: Any) -> Any:
        """``log_prob``, by scikit-learn's name."""
        return self.log_prob(points)

    def score(self, points: Any, y: None = None) -> float:
        """The total log-likelihood, as scikit-learn's ``KernelDensity`` gives it."""
        return self.log_prob(points).sum().item()

    def sample(self, n_samples: int = 1, seed: int | None = None) -> Any:
        """An array of draws; angles are from 0 to 2π. The seed defaults to the model's."""
        law, count = self._law(), inputs.as_count(n_samples)
        z = law.base.draw((count,), generator(self.seed if seed is None else seed, 4), False)
        with torch.no_grad():
            return law.flow.surface.coordinates(law.push(z)[0]).numpy()

    def transport(self, points: Any, t: float = 1.0) -> Any:
        """Carry points from the base (t = 0) towards the target (t = 1), after either fit.

        With one block this is equation 10's geodesic. With several it follows each block's
        geodesic in turn, a path that is not optimal. The result has no gradient.
        """
        if not isinstance(t, Real) or not 0 <= float(t) <= 1:
            raise ValueError(f"t is {t!r}; pass one number from 0 (the base) to 1 (the target).")
        return self._at(
            points, lambda law, z: law.flow.surface.coordinates(law.transport(z.detach(), t))
        )

    def save(self, path: str | Path) -> None:
        """Write the fitted flow to one safetensors file. It holds no code, and so not a base."""
        law = self._law()
        tensors = law.values | {"history": torch.tensor(self.history_.reset_index().to_numpy())}
        if isinstance(law.base, flow_inputs.GivenBase):
            tensors["base"] = law.base.fingerprint
        record = {
            "parameters": self._settings().model_dump(mode="json", exclude={"base", "device"}),
            "flow": asdict(law.flow),
            "pulls": law.pulls,
            "reason": self.stop_reason_,
            "checks": self._checks,
        }
        model_files.write(Path(path), tensors, record)

    @classmethod
    def load(cls, path: str | Path, device: str = "auto", base: Any = None) -> Self:
        """Read a flow that ``save`` wrote. If it has a base of yours, pass that again."""
        tensors, record = model_files.read(Path(path), "ConvexPotentialMap")
        model = cls(base=base, device=device, **record["parameters"])
        surface = Surface(**record["flow"].pop("surface"))
        given, then = model._base(surface, record["pulls"]), tensors.pop("base", torch.empty(0))
        now = getattr(given, "fingerprint", torch.empty(0))
        if now.shape != then.shape or not now.float().allclose(then.float(), 1e-3, 1e-3):
            remedy = "pass that base as base=" if len(then) else "leave out base="
            raise ValueError(f"{path} was fitted over another base; {remedy}.")
        history = tensors.pop("history").numpy()
        law = Law(ConvexPotentials(surface, **record["flow"]), tensors, given, record["pulls"])
        trained = Trained(law, history[:, 0].astype(int), history[:, 1:], record["reason"])
        model._adopt(trained, record["checks"])
        return model

    @classmethod
    def _fit_together(cls, models: list[Self], X: Any, validation: Any) -> None:
        pulls, bases, jobs = not callable(X), dict[tuple, Base](), []
        if validation is not None and not pulls:
            raise ValueError("validation= is for a fit to points; leave it out for a log-density.")

        @cache
        def prepared(surface: Surface, device: torch.device) -> tuple[Any, Any, bool]:
            if not pulls:
                return flow_inputs.as_density(surface, X, device, "log_density"), None, False
            x, held = flow_inputs.as_points(surface, X).detach().cpu(), None
            if validation is not None:
                held = flow_inputs.as_points(surface, validation, "the validation points").detach()
            return x, held, clustered(x, surface.dim)

        for model in models:
            given, device = model._settings(), model._device()
            surface = Surface(given.manifold, given.dim)
            target, held, clusters = prepared(surface, device)
            flow, recipe = configure(surface, given.recipe, pulls, given, clusters)
            if (key := (surface, device, id(model.base))) not in bases:
                bases[key] = model._base(surface, pulls)
            jobs.append(Job(flow, recipe, given.seed, bases[key], target, device, held))
        for model, trained in zip(models, train(jobs), strict=True):
            model._adopt(trained, trained.law.checks() if trained.law else {})
            if trained.law and not (
                model.smallest_determinant_ >= 0 and model.round_trip_ <= WORST_ROUND_TRIP
            ):
                warnings.warn(
                    f"the flow is not safely invertible: smallest determinant "
                    f"{model.smallest_determinant_:.2g}, round trip {model.round_trip_:.2g} "
                    "radians; fit with a larger gamma.",
                    RuntimeWarning,
                    stacklevel=3,
                )

    def _settings(self) -> FlowSettings:
        return validate(FlowSettings, self.get_params(deep=False))

    def _base(self, surface: Surface, pulls: bool) -> Base:
        base = self.base
        if base is None or (isinstance(base, str) and base == "uniform"):
            return Uniform(surface)
        if not (hasattr(base, "sample") and hasattr(base, "log_prob")):
            raise ValueError("base needs the methods sample(n) and log_prob(points); add them.")
        if isinstance(base, ConvexPotentialMap):
            base._check_fitted()
            base = copy(base)  # a later fit of the base must not change this flow
        return flow_inputs.as_base(surface, base, self._device(), pulls)

    def _adopt(self, trained: Trained, checks: dict[str, float]) -> None:
        steps = pd.Index(trained.steps, name="step")
        history = pd.DataFrame(trained.history, steps, ["train", "validation"])
        self._record(history, trained.reason, int(steps[-1]))
        if trained.law:
            self.law_, self._checks = trained.law, checks
            self.n_features_in_ = trained.law.flow.surface.columns
            self.smallest_determinant_ = checks["smallest_determinant"]
            self.mass_, self.mass_error_ = checks["mass"], checks["mass_error"]
            self.round_trip_ = checks["round_trip"]

    def _divergence(self) -> str:
        return f"diverged by step {self.n_iter_}; lower lr, or make the log-density finite."

    def _law(self) -> Law:
        self._check_fitted()
        return replace(self.law_, device=self._device())

    def _at(self, points: Any, function: Callable[[Law, Tensor], Tensor]) -> Any:
        """Apply a function of rows to (..., d) points, and answer in their kind."""
        law, tensor = self._law(), isinstance(points, Tensor)
        rows, shape = inputs.as_rows(points, law.flow.surface.columns)
        with torch.set_grad_enabled(tensor and points.requires_grad and torch.is_grad_enabled()):
            values = function(law, flow_inputs.as_points(law.flow.surface, rows))
        values = values.reshape(shape + values.shape[1:])
        return values if tensor else values.numpy()
