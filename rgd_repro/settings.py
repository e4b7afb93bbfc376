"""The models' settings with their types and ranges, and one-line refusals for any settings."""

import difflib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from importlib.util import find_spec
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    field_validator,
)

MOST_WORKERS = 256

Seed = Annotated[int, Field(ge=0, lt=2**32)]
Size = Annotated[float, Field(ge=0)]
Beta = Annotated[float, Field(ge=0, lt=1)]
ManifoldName = Literal["euclidean", "circle", "sphere", "torus", "hyperbolic"]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    def applied_to(self, usual: Any, exclude: set[str] | None = None) -> Any:
        """A recipe or other dataclass, with each of its fields that is given here."""
        changes = self.model_dump(exclude_none=True, exclude=exclude)
        return replace(usual, **{k: v for k, v in changes.items() if hasattr(usual, k)})


class Tunable(Strict):
    """The settings that the estimator shares with the experiments. None is the recipe's value."""

    dim: int = Field(2, ge=1, le=1024, description="Dimension of the latent manifold.")
    curvature: float = Field(
        -0.2, lt=0, description="Sectional curvature of hyperbolic space; the paper's c is −1/this."
    )
    noise: Size | None = Field(None, description="σ, the scale of the noise on the latents.")
    noise_kind: Literal["listing", "isotropic"] | None = Field(
        None, description="The noise of Listing S2 (listing) or of Section 3.1 (isotropic)."
    )
    lr: PositiveFloat | None = Field(None, description="The decoder's learning rate.")
    latent_lr: Size | None = Field(None, description="The latents' learning rate; 0 holds them.")
    epochs: PositiveInt | None = Field(None, description="The most epochs that a model trains.")
    transform_epochs: int | None = Field(
        None, ge=0, description="Steps that refine the latents of new rows."
    )


class DecoderSettings(Tunable):
    manifold: Any
    recipe: Literal["best", "paper"]
    loss: Literal["auto", "mse", "bce"]
    shape: tuple[PositiveInt, ...] | PositiveInt | None
    hidden: tuple[PositiveInt, ...] | None
    batch_size: PositiveInt | None
    betas: tuple[Beta, Beta] | None
    weight_decay: Size | None
    patience: PositiveInt | None
    seed: Seed
    device: Any


class FlowTunable(Strict):
    """The settings that the flow shares with the experiments. None is the recipe's value."""

    blocks: int | None = Field(
        default=None, ge=1, le=1000, description="The maps that a flow composes."
    )
    components: PositiveInt | None = Field(
        default=None, description="The pieces of each potential."
    )
    layers: int | None = Field(default=None, ge=1, le=100, description="The layers of each block.")
    gamma: float | None = Field(default=None, description="γ, the softness of the minimum.")
    steps: PositiveInt | None = Field(
        default=None, description="The most steps that a flow trains."
    )
    batch_size: PositiveInt | None = Field(default=None, description="The points in each step.")
    lr: PositiveFloat | None = Field(default=None, description="Adam's learning rate.")

    @field_validator("gamma")
    @classmethod
    def _soft(cls, gamma: float | None) -> float | None:
        if gamma is not None and gamma < 1e-3:
            raise ValueError(
                f"gamma is {gamma}, but near the hard minimum a map has no density to fit; "
                "use 0.001 or more."
            )
        return gamma


class FlowSettings(FlowTunable):
    manifold: Literal["sphere", "torus"]
    dim: int = Field(ge=1, le=256)
    recipe: Literal["best", "paper"]
    identity_start: bool
    smoothing: Size | None
    base: Any
    seed: Seed
    device: Any


def check_cluster(workers: Any, scheduler: Any) -> bool:
    """Whether tasks go to Dask."""
    if workers is None and scheduler is None:
        return False
    if workers is not None and scheduler is not None:
        raise ValueError("workers starts a cluster and scheduler joins one; give only one of them.")
    if scheduler is None and not (isinstance(workers, int) and 1 <= workers <= MOST_WORKERS):
        raise ValueError(f"workers is {workers!r}; give a whole number from 1 to {MOST_WORKERS}.")
    if not (find_spec("distributed") and find_spec("cryptography")):
        raise ValueError("workers and scheduler need Dask; in a clone, run pip install '.[dask]'.")
    return True


def unknown(kind: str, name: object, known: Iterable[str]) -> ValueError:
    """The refusal of a name, with the nearest known one."""
    known = list(known)
    near = difflib.get_close_matches(str(name), known, 1)
    remedy = f"did you mean {near[0]!r}?" if near else f"choose from {', '.join(known)}."
    return ValueError(f"unknown {kind} {name!r}; {remedy}")


def validate[Model: BaseModel](model: type[Model], values: Mapping[str, Any]) -> Model:
    """The checked settings, or a one-line ``ValueError`` that names the first bad key."""
    for key in values:
        if key not in model.model_fields:
            raise unknown("parameter", key, model.model_fields)
    try:
        return model.model_validate(values)
    except ValidationError as errors:
        error = errors.errors()[0]
        if error["type"] == "value_error":
            raise ValueError(str(error["ctx"]["error"])) from None
        key, rule = str(error["loc"][0]), error["msg"].replace("Input", "it", 1)
        raise ValueError(f"{key} has the value {error['input']!r}, but {rule}.") from None
