"""From a profile, a parameter file and ``--set`` to an experiment's checked parameters."""

import json
from importlib import import_module
from pathlib import Path
from typing import Any

import yaml

from rgd_repro.experiments import NAMES
from rgd_repro.experiments.parameters import Common
from rgd_repro.files import RESULTS, SHIPPED
from rgd_repro.settings import unknown, validate

PROFILES = ("quick", "paper", "best")
OWN_DATA = "own data"
"""What stands for the profile when a file is given and none is named: the parameters' defaults."""

OPTIONS = ("profile", "device", "out", "workers", "scheduler")
"""The variables of a notebook that say how to run it."""

RELEASED = RESULTS / "profiles.json"
"""The profiles as they were published, so that a run can name what a reader has edited."""

MOST_BYTES = 2**16
_PATHS = ("data", "genes", "onto")


class _Loader(yaml.BaseLoader):
    """Leaves scalars as text for pydantic to type: 1e-3 is a number, and a file may be "no"."""

    def construct_scalar(self, node: Any) -> Any:
        empty = node.style is None and node.value in ("", "~", "null", "None")
        return None if empty else node.value

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        keys = [key.value for key, _ in node.value]
        for index, key in enumerate(keys):
            if key in keys[:index]:
                line = node.value[index][0].start_mark.line + 1
                raise ValueError(f"{key} is set a second time on line {line}; keep one.")
        return super().construct_mapping(node, deep)


def _parse(text: str, source: object) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        if "'\\t'" in str(error.problem):
            raise ValueError(f"{source} has a tab on line {line}; use spaces instead.") from None
        raise ValueError(
            f"{source} is not YAML on line {line} ({error.problem}); mend it."
        ) from None
    except yaml.YAMLError:
        raise ValueError(f"{source} holds a control character; save it as UTF-8 text.") from None


def read_file(path: Path) -> dict[str, Any]:
    """The ``key: value`` lines of a YAML file."""
    if not path.is_file():
        raise ValueError(f"there is no parameter file {path}; check the path.")
    if path.stat().st_size > MOST_BYTES:
        raise ValueError(f"{path} is over {MOST_BYTES >> 10} KiB; pass a file of parameters.")
    try:
        values = _parse(path.read_text(encoding="utf-8-sig"), path)
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text; save it as UTF-8.") from None
    if not isinstance(values, dict):
        raise ValueError(f"{path} must have lines such as 'epochs: 20'.")
    return values


def read_assignment(text: str) -> tuple[str, Any]:
    """One ``--set KEY=VALUE``. The value is YAML, except for a path, which stays as typed."""
    key, equals, value = text.partition("=")
    if not equals:
        raise ValueError(f"--set {text!r} has no value; write --set KEY=VALUE.")
    key = key.strip()
    return key, value if key in _PATHS else _parse(value, f"--set {key}")


def declared(experiment: str) -> type[Common]:
    if experiment not in NAMES:
        raise unknown("experiment", experiment, NAMES)
    return import_module(f"rgd_repro.experiments.{experiment}.parameters").Parameters


def profiles(experiment: str) -> dict[str, dict[str, Any]]:
    """What ``params/`` holds for an experiment: each profile, and the ``cost`` of each."""
    path = SHIPPED / "params" / f"{experiment}.yaml"
    found = {key: values or {} for key, values in read_file(path).items()}
    for key, values in found.items():
        if key not in (*PROFILES, "cost") or not isinstance(values, dict):
            raise ValueError(
                f"{path} has {key} outside a profile; indent it under {', '.join(PROFILES)}."
            )
    return found


def edited(experiment: str, profile: str) -> set[str]:
    """The parameters of a profile that differ in ``params/`` from the published ones."""
    released = json.loads(RELEASED.read_text()).get(experiment, {}).get(profile, {})
    now = profiles(experiment).get(profile, {})
    return {key for key in now | released if now.get(key) != released.get(key)}


def taking(changes: dict[str, Any]) -> list[str]:
    """The experiments that know every changed parameter and model; or else the nearest one.

    A file suits one experiment, so only the first of them takes it.
    """
    data = changes.get("data")
    named = [name for name in NAMES if data in declared(name).data_sets]

    def strange(experiment: str) -> int:
        model = declared(experiment)
        keys = [*changes, *(changes["sweep"] if isinstance(changes.get("sweep"), dict) else ())]
        names = changes["models"] if isinstance(changes.get("models"), list) else ()
        unknown_keys = sum(key not in model.model_fields for key in keys)
        return unknown_keys + sum(name not in model.model_names for name in names)

    found = [name for name in named or NAMES if not strange(name)]
    return found[: 1 if data and not named else None] or [min(named or NAMES, key=strange)]


def resolve(experiment: str, profile: str | None, changes: dict[str, Any]) -> tuple[str, Common]:
    """The profile that applies, and its parameters with the reader's changes."""
    model = declared(experiment)
    if profile is None:
        profile = "quick" if changes.get("data") in (None, *model.data_sets) else OWN_DATA
    elif profile not in PROFILES:
        raise unknown("profile", profile, PROFILES)
    usual = profiles(experiment).get(profile, {})
    gone = set(changes) | model.set_aside(changes)
    usual = {key: value for key, value in usual.items() if key not in gone}
    usual["sweep"] = {key: v for key, v in usual.get("sweep", {}).items() if key not in gone}
    parameters = validate(model, usual | changes).with_checked_sweep()
    data = getattr(parameters, "data", "")
    present = Path.exists if model.takes_folders else Path.is_file
    if model.data_sets and data not in model.data_sets and not present(Path(data).expanduser()):
        raise ValueError(
            f"data is {data!r}, and there is no such file; give a path, or one of "
            f"{', '.join(model.data_sets)}."
        )
    changed = {key for key, value in changes.items() if value is not None} | set(parameters.sweep)
    for point in parameters.combinations():
        point.check_changes(changed)
    return profile, parameters
