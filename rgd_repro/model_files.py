"""The model file: safetensors with a JSON record. Reading one runs nothing from it."""

import json
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from rgd_repro.files import atomic
from rgd_repro.stopping import State

FORMAT_VERSION = 1


def write(path: Path, tensors: State, record: dict[str, Any]) -> None:
    text = json.dumps({"format_version": FORMAT_VERSION, **record})
    own = {name: value.contiguous().clone() for name, value in tensors.items()}
    with atomic(path) as scratch:
        scratch.write_bytes(save(own, {"rgd_repro": text}))


def read(path: Path, kind: str) -> tuple[State, dict[str, Any]]:
    try:
        with safe_open(path, "pt") as file:
            record = json.loads((file.metadata() or {})["rgd_repro"])
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
    except SafetensorError, KeyError, json.JSONDecodeError:
        raise ValueError(f"{path} is not a whole model file; pass one that save() wrote.") from None
    if record["format_version"] > FORMAT_VERSION:
        raise ValueError(
            f"{path} has model format {record['format_version']}, and this release reads up to "
            f"{FORMAT_VERSION}; upgrade rgd-repro."
        )
    held = "ConvexPotentialMap" if "flow" in record else "RiemannianDecoder"
    if held != kind:
        raise ValueError(f"{path} holds a {held}; open it with {held}.load.")
    return tensors, record
