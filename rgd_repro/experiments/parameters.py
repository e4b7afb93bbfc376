"""The parameters that every experiment takes."""

from collections.abc import Iterator
from itertools import product
from typing import Any, ClassVar, Self

from pydantic import Field, field_validator

from rgd_repro.settings import Seed, Strict, unknown, validate

MOST_COMBINATIONS = 1000


class Common(Strict):
    model_names: ClassVar[tuple[str, ...]]
    data_sets: ClassVar[tuple[str, ...]] = ()
    """The names that ``data`` takes besides a path, in an experiment that reads data."""

    takes_folders: ClassVar[bool] = False

    seeds: list[Seed] = Field(
        [0], min_length=1, max_length=1000, description="One model of each kind for each seed."
    )
    sweep: dict[str, list[Any]] = Field(
        {}, description="Parameters and lists of their values; each becomes a dimension."
    )

    @field_validator("seeds", mode="before")
    @classmethod
    def _listed(cls, seeds: Any) -> Any:
        if str(seeds).isdecimal():
            count = int(seeds)
            runs = list(range(count)) if 0 < count <= 10 else "[0, 1, 2, ...]"
            raise ValueError(
                f"seeds is a list; write [{count}] for one seed, or {runs} for several."
            )
        return seeds

    @field_validator("models", check_fields=False)
    @classmethod
    def _known(cls, models: list[str]) -> list[str]:
        for name in models:
            if name not in cls.model_names:
                raise unknown("name in models,", name, cls.model_names)
        return models

    @field_validator("*")
    @classmethod
    def _distinct(cls, value: Any, info: Any) -> Any:
        if isinstance(value, list) and len(set(value)) < len(value):
            raise ValueError(f"{info.field_name} repeats a value in {value}; give each once.")
        return value

    def with_values(self, **values: Any) -> Self:
        return validate(type(self), self.model_dump() | values)

    def with_checked_sweep(self) -> Self:
        """These parameters, with each swept value checked and given its type."""
        sweep, size = {}, 1
        for key, values in self.sweep.items():
            if key not in type(self).model_fields:
                raise unknown("parameter in sweep,", key, type(self).model_fields)
            if key in ("data", "sweep") or isinstance(getattr(self, key), list | dict | bool):
                raise ValueError(f"sweep cannot vary {key}; make a run for each value instead.")
            sweep[key] = [getattr(self.with_values(**{key: value}), key) for value in values]
            if not values or None in sweep[key] or len(set(sweep[key])) < len(values):
                raise ValueError(f"sweep gives {key} {values}; list distinct values, and no null.")
            size *= len(values)
        if size > MOST_COMBINATIONS:
            raise ValueError(f"sweep has {size} combinations; keep to {MOST_COMBINATIONS}.")
        return self.with_values(sweep=sweep)

    def combinations(self) -> Iterator[Self]:
        """The parameters at each point of the sweep, the last key changing fastest."""
        for values in product(*self.sweep.values()):
            yield self.with_values(sweep={}, **dict(zip(self.sweep, values, strict=True)))

    @classmethod
    def set_aside(cls, changes: dict[str, Any]) -> set[str]:
        """The parameters that leave the profile and its sweep after a reader's changes."""
        return set()

    def check_changes(self, changed: set[str]) -> None:
        """Refuse a parameter that the reader set, if this run would ignore it."""
