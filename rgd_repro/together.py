"""What the two estimators share, and ``fit_all``."""

import warnings
from collections.abc import Iterable
from typing import Any, Self

import pandas as pd
import torch
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from rgd_repro.backend import choose_device


class Estimator(BaseEstimator):
    """A model that can train in a stack with others of its class."""

    device: str

    @classmethod
    def _fit_together(cls, models: list[Self], X: Any, validation: Any) -> None:
        raise NotImplementedError

    def _divergence(self) -> str:
        """When this model diverged, and the remedy."""
        raise NotImplementedError

    def _record(self, history: pd.DataFrame, reason: str, iterations: int) -> None:
        """Forget any earlier fit, and keep how this one went."""
        for stale in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, stale)
        self.history_, self.stop_reason_, self.n_iter_ = history, reason, iterations

    def _check_fitted(self) -> None:
        check_is_fitted(self)
        if self.stop_reason_ == "diverged":
            raise ValueError(f"the model {self._divergence()}")

    def _device(self) -> torch.device:
        return choose_device(str(self.device))


def fit_all[Model: Estimator](
    models: Iterable[Model], X: Any, *, validation: Any = None
) -> list[Model]:
    """Fit many models to one data set, in place, and return them. Flows also take a log-density.

    Models that differ only in ``seed`` train as one stack; decoders may differ in ``noise`` and
    ``latent_lr`` too. A model that diverges gets a warning and ``stop_reason_ == "diverged"``; the
    others are not affected.
    """
    models = list(models)
    for kind in dict.fromkeys(type(model) for model in models):
        kind._fit_together([model for model in models if type(model) is kind], X, validation)
    for index, model in enumerate(models):
        if model.stop_reason_ == "diverged":
            warnings.warn(f"model {index} {model._divergence()}", RuntimeWarning, stacklevel=2)
    return models
