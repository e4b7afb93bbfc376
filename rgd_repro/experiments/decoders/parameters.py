"""The parameters of an experiment whose models are decoders and VAEs with names."""

from importlib.util import find_spec
from typing import Any, ClassVar

from pydantic import Field

from rgd_repro.experiments.parameters import Common
from rgd_repro.settings import Tunable

NOISELESS = {"recipe": "paper", "noise": 0.0, "noise_kind": "listing"}
RECIPES: dict[str, dict[str, Any]] = {
    "paper": {"recipe": "paper"},
    "best": {"recipe": "best"},
    "best_start": {"recipe": "best", "latent_lr": 0.0},
}
"""The models whose manifold the reader chooses."""

OPTIMISED = "_optimised"
"""After a VAE's name: the same fits, with the decoder's search for the latents of new rows."""

_SETTINGS = {"manifold", *Tunable.model_fields}
_VAE_SETTINGS = {"epochs", "transform_epochs", "lr"}


def lorentz(noise: float, kind: str = "listing") -> dict[str, Any]:
    return {"recipe": "paper", "manifold": "hyperbolic", "noise": noise, "noise_kind": kind}


def check_umap(remedy: str) -> None:
    if not find_spec("umap"):
        raise ValueError(f"umap needs the umap-learn package; install it, or {remedy}.")


class DecoderParameters(Common, Tunable):
    decoders: ClassVar[dict[str, dict[str, Any]]]
    """What each model fixes. The run's parameters give the rest of its settings."""

    vaes: ClassVar[dict[str, dict[str, Any]]] = {}

    models: list[str] = Field(["best"], min_length=1, description="The rows of the table.")

    def decoder(self, name: str) -> dict[str, Any]:
        """A model's arguments to ``RiemannianDecoder``."""
        settings = self.model_dump(include=_SETTINGS, exclude_none=True) | self.decoders[name]
        if settings["manifold"] != "hyperbolic":
            del settings["curvature"]
        return settings

    def vae(self, name: str) -> dict[str, Any]:
        """A VAE's changes to the paper's recipe."""
        return self.vaes[name] | self.model_dump(include=_VAE_SETTINGS, exclude_none=True)

    def check_changes(self, changed: set[str]) -> None:
        used = set(_VAE_SETTINGS) if set(self.models) & set(self.vaes) else set()
        for name in set(self.models) & set(self.decoders):
            used |= _SETTINGS - set(self.decoders[name])
        for key in sorted(changed & _SETTINGS - used):
            raise ValueError(
                f"{key} changes none of the models {self.models}; add best or paper to models."
            )
