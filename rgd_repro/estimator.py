"""``RiemannianDecoder``: the decoder behind scikit-learn's conventions."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, Self

import geoopt
import numpy as np
import pandas as pd
import torch
from scipy import sparse
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags

from rgd_repro import inputs, manifold_files, model_files
from rgd_repro.backend import generator
from rgd_repro.decoder import recipes
from rgd_repro.decoder.model import Decoder
from rgd_repro.planning import plan
from rgd_repro.settings import DecoderSettings, validate
from rgd_repro.tasks import map_tasks
from rgd_repro.together import Estimator

MOST_DISTANCES = 2**30  # 8 GiB


class RiemannianDecoder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """Latents on a manifold and a decoder from them to the data, fitted together (equation 5).

    Parameters
    ----------
    manifold
        "euclidean", "circle", "sphere", "torus" or "hyperbolic"; or a geoopt manifold.
    dim, curvature
        The dimension of a named manifold, and the sectional curvature of hyperbolic space.
    shape
        The shape of one point, for a geoopt manifold.
    recipe
        "best" is ours and "paper" is the authors'. Each setting left at None takes its value.
    loss
        "mse", "bce", or "auto" for cross entropy exactly when every value is 0 or 1.
    noise, noise_kind
        σ, and whether it is applied as in Listing S2 ("listing") or Section 3.1 ("isotropic").
    epochs, patience, transform_epochs
        The most epochs; how many may pass with no better validation loss; steps for new rows.
    lr, betas, weight_decay, hidden, batch_size
        The decoder's Adam, its hidden widths, and the rows in a minibatch.
    latent_lr
        The latents' learning rate, in ``fit`` and ``transform``. 0 leaves them at their start.
    seed, device
        The seed of every random choice; "auto", "cpu" or "cuda".

    Attributes
    ----------
    embedding_, manifold_
        The latents of the fitted rows, and the geoopt manifold that they lie on.
    noise_
        The σ that was used.
    history_, n_iter_
        A DataFrame of the training and validation loss a row at each epoch, and the epochs run.
    stop_reason_
        "epoch limit", "early stopping" or "diverged".
    notes_
        A dict for whatever JSON should be saved with the model.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(60, 5))
    >>> RiemannianDecoder("sphere", epochs=3).fit_transform(X).shape
    (60, 3)
    """

    def __init__(
        self,
        manifold: str | geoopt.Manifold = "hyperbolic",
        *,
        dim: int = 2,
        curvature: float = -0.2,
        shape: int | tuple[int, ...] | None = None,
        recipe: str = "best",
        loss: str = "auto",
        noise: float | None = None,
        noise_kind: str | None = None,
        epochs: int | None = None,
        patience: int | None = None,
        transform_epochs: int | None = None,
        lr: float | None = None,
        betas: tuple[float, float] | None = None,
        weight_decay: float | None = None,
        hidden: tuple[int, ...] | None = None,
        batch_size: int | None = None,
        latent_lr: float | None = None,
        seed: int = 0,
        device: str = "auto",
    ) -> None:
        self.manifold, self.dim, self.curvature, self.shape = manifold, dim, curvature, shape
        self.recipe, self.loss, self.noise, self.noise_kind = recipe, loss, noise, noise_kind
        self.epochs, self.patience, self.transform_epochs = epochs, patience, transform_epochs
        self.lr, self.betas, self.weight_decay = lr, betas, weight_decay
        self.hidden, self.batch_size, self.latent_lr = hidden, batch_size, latent_lr
        self.seed, self.device = seed, device

    def fit(self, X: Any, y: None = None, *, validation: Any = None) -> Self:
        """Fit to an array, sparse matrix, DataFrame or AnnData. ``y`` is ignored.

        ``validation`` rows decide when to stop, and never move the decoder. Without them, "paper"
        sets aside a tenth of X for that, and "best" trains on every row for all its epochs.
        """
        self._fit_together([self], X, validation)
        self._fitted()
        return self

    def fit_transform(self, X: Any, y: None = None, **options: Any) -> np.ndarray:
        """Fit, and give the latents that training found."""
        return self.fit(X, **options).embedding_

    def transform(self, X: Any, *, missing: Any = None) -> np.ndarray:
        """Latents for new rows, found with the decoder frozen.

        ``missing`` has the shape of X, and is true at the entries to ignore. It may be sparse.
        """
        decoder = self._fitted()
        names = getattr(self, "feature_names_in_", None)
        data = inputs.matching(X, self.n_features_in_, None if names is None else list(names))
        inputs.check_range(data, decoder.recipe.loss)
        if missing is not None:
            if np.shape(missing) != data.shape:
                raise ValueError(
                    f"missing has shape {np.shape(missing)}; give it X's {data.shape}."
                )
            missing = sparse.csr_array(missing)
        task = partial(decoder.place, data, self._device(), missing=missing)
        (z,) = map_tasks([task], "Placing rows")
        return decoder.space.points(z).numpy()

    def inverse_transform(self, z: Any) -> np.ndarray:
        """Decode latents: values for squared error, probabilities for cross entropy."""
        decoder = self._fitted()
        return decoder.decode(inputs.as_latents(decoder.space, z), self._device()).numpy()

    def score(self, X: Any, y: None = None) -> float:
        """Minus the mean squared error of new rows' reconstruction, for scikit-learn's searches.

        It does not judge the geometry, and so it favours little noise.
        """
        errors = self.inverse_transform(self.transform(X)) - inputs.as_matrix(X)
        return -float(np.square(errors).mean())

    def sample_latents(self, n_samples: int = 1, seed: int | None = None) -> np.ndarray:
        """Draws from the prior: uniform, or a wrapped normal as wide as the fitted latents."""
        decoder, n_samples = self._fitted(), inputs.as_count(n_samples)
        random = generator(int(decoder.tensors["seed"]) if seed is None else seed, 4)
        z = decoder.space.prior(decoder.tensors["z"], n_samples, random)
        return decoder.space.points(z).numpy()

    def sample(self, n_samples: int = 1, seed: int | None = None) -> np.ndarray:
        """New rows: the decoded ``sample_latents``. The seed defaults to the model's."""
        return self.inverse_transform(self.sample_latents(n_samples, seed))

    def distances(self, z: Any, others: Any = None) -> np.ndarray:
        """Geodesic distances between all rows of z, or from each of them to each of ``others``."""
        space = self._fitted().space
        a = inputs.as_latents(space, z)
        b = a if others is None else inputs.as_latents(space, others)
        if len(a) * len(b) > MOST_DISTANCES:
            raise ValueError(
                f"{len(a)} by {len(b)} distances pass the limit of {MOST_DISTANCES:,}; "
                "ask for a block at a time with distances(z[start:stop], z)."
            )
        return space.all_distances(a, None if others is None else b).numpy()

    def save(self, path: str | Path) -> None:
        """Write the fitted model to one safetensors file, which holds no code."""
        decoder = self._fitted()
        record = {
            "parameters": self._settings().model_dump(mode="json", exclude={"manifold", "device"}),
            "named": self.manifold if isinstance(self.manifold, str) else None,
            "recipe": asdict(decoder.recipe),
            "features": list(getattr(self, "feature_names_in_", [])),
            "reason": self.stop_reason_,
            "notes": self.notes_,
        }
        history = {"history": torch.tensor(self.history_.to_numpy())}
        constants, geometry = manifold_files.pack(decoder.space)
        model_files.write(Path(path), decoder.tensors | history | constants, geometry | record)

    @classmethod
    def load(cls, path: str | Path, device: str = "auto") -> Self:
        """Read a model that ``save`` wrote."""

        def frozen(values: dict[str, Any]) -> dict[str, Any]:
            return {k: tuple(v) if isinstance(v, list) else v for k, v in values.items()}

        tensors, record = model_files.read(Path(path), "RiemannianDecoder")
        space = manifold_files.unpack(tensors, record)
        model = cls(
            record["named"] or space.manifold, device=device, **frozen(record["parameters"])
        )
        history = tensors.pop("history").numpy()
        decoder = Decoder(space, recipes.Recipe(**frozen(record["recipe"])), tensors)
        model._adopt(decoder, history, record["reason"], record["features"])
        model.notes_ = record.get("notes", {})
        return model

    @classmethod
    def _fit_together(cls, models: list[Self], X: Any, validation: Any) -> None:
        settings = [model._settings() for model in models]
        data, names = inputs.as_matrix(X, least_rows=2), inputs.column_names(X)
        if validation is not None:
            validation = inputs.matching(validation, data.shape[1], names)
        planned = plan(settings, data, validation)
        results = map_tasks([each.task for each in planned], "Training")
        for (task, indices, rows), fits in zip(planned, results, strict=True):
            for index, fit in zip(indices, fits, strict=True):
                kept, history = fit["kept"], np.array(fit["history"])
                if fit["reason"] != "diverged":
                    kept["z"] = kept["z"][rows].contiguous()
                if task.trained == task.shape[0]:
                    history[:, 1] = np.nan
                decoder = Decoder(task.space, task.recipe, kept)
                models[index]._adopt(decoder, history, fit["reason"], names)

    def _settings(self) -> DecoderSettings:
        return validate(DecoderSettings, self.get_params())

    def _adopt(self, decoder: Decoder, history: Any, reason: str, names: list[str] | None) -> None:
        losses = pd.DataFrame(history, columns=["train", "validation"]).rename_axis("epoch")
        self._record(losses, reason, len(history))
        if reason == "diverged":
            return
        self.decoder_, self.manifold_ = decoder, decoder.space.manifold
        self.embedding_ = decoder.space.points(decoder.tensors["z"]).numpy().copy()
        self.notes_: dict[str, Any] = {}
        self.noise_ = float(decoder.tensors["noise"])
        self.n_features_in_ = len(decoder.tensors["shift"])
        self._n_features_out = decoder.space.width
        if names:
            self.feature_names_in_ = np.array(names, dtype=object)

    def _fitted(self) -> Decoder:
        self._check_fitted()
        return self.decoder_

    def _divergence(self) -> str:
        return (
            f"diverged by epoch {self.n_iter_}; lower lr, latent_lr or noise, or rescale the data."
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
