"""Real data: where each file is published, its hash, and where it is kept on this machine."""

import os
from pathlib import Path

import pooch
import requests

_AUTHORS = (
    "https://raw.githubusercontent.com/yhsure/riemannian-generative-decoder/"
    "2be25a8d76b7e623940ec1611b568557502b8a68/data"
)

FILES = {
    "branching/tensordataset.pt": (
        f"{_AUTHORS}/branchingdiffusion/tensordataset.pt",
        "e03fa40a2352bc7ad8dfd52718d1a58dd0827dc34b0f1862f26f7f92ba1bf1d9",
    ),
}


def fetch(name: str) -> Path:
    """A checked copy of a file: from ``RGD_REPRO_DATA`` if that is set, else from the cache."""
    url, sha256 = FILES[name]
    if folder := os.environ.get("RGD_REPRO_DATA"):
        path = Path(folder).expanduser() / name
        if not path.is_file() or pooch.file_hash(str(path)) != sha256:
            fault = (
                "is not the published file (its hash differs)" if path.is_file() else "is missing"
            )
            raise ValueError(
                f"{path} {fault}; put {url} there, or unset RGD_REPRO_DATA and run "
                "`rgd-repro fetch`."
            )
        return path
    cache = pooch.os_cache("rgd-repro") / name
    try:
        return Path(pooch.retrieve(url, sha256, cache.name, cache.parent))
    except ValueError:
        raise ValueError(f"the download of {url} has the wrong hash; try again later.") from None
    except requests.RequestException as error:
        raise ValueError(
            f"could not download {url} ({type(error).__name__}); run `rgd-repro fetch` online, "
            f"or set RGD_REPRO_DATA to a folder that holds {name}."
        ) from None
