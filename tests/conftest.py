import os
from pathlib import Path

import pytest
from helpers import GEOMETRIES

from rgd_repro.data import branching
from rgd_repro.manifolds import Space


@pytest.fixture(params=GEOMETRIES)
def geometry(request):
    return request.param


@pytest.fixture
def space(geometry):
    given = dict(GEOMETRIES[geometry][0])
    manifold = given.pop("manifold")
    return Space.named(manifold, **given) if isinstance(manifold, str) else Space(manifold, **given)


@pytest.fixture(scope="session")
def X():
    """150 rows of 8 features, on a small tree."""
    values = branching.generate(features=8, depth=4, siblings=10, seed=1).values
    values.flags.writeable = False
    return values


@pytest.fixture(scope="session")
def real():
    """The folder of real data, in a test that ``needs_data``."""
    return Path(os.environ["RGD_REPRO_DATA"])
