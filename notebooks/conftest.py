"""For nbval: a tolerance for the numbers that it compares, and a scratch folder for its runs."""

import os
import re
import tempfile
from collections.abc import Callable, Generator
from functools import partial
from typing import Any
from unittest.mock import patch

import pytest

_NUMBER = re.compile(r"(?<!\S)(-?\d+\.\d+)(?!\S)")
_TOLERANCE = re.compile(r"to within ([\d.]+)(?: or (\d+)%)?$")


def forgiven(found: str, stored: str) -> str:
    """The text, with the stored line for each whose numbers are within the last heading's reach."""
    lines, least, share = found.split("\n"), 0.0, 0.0
    for row, (line, expected) in enumerate(zip(lines, stored.split("\n"), strict=False)):
        if heading := _TOLERANCE.search(expected):
            least, share = float(heading[1]), float(heading[2] or 0) / 100
        elif _NUMBER.sub("#", line).split() == _NUMBER.sub("#", expected).split():
            pairs = zip(*(map(float, _NUMBER.findall(x)) for x in (line, expected)), strict=True)
            if all(abs(a - b) <= max(least, share * abs(b)) for a, b in pairs):
                lines[row] = expected
    return "\n".join(lines)


def _compare(exactly: Callable[..., bool], found: list[Any], stored: list[Any]) -> bool:
    for output, expected in zip(found, stored, strict=False):
        if "text" in output and "text" in expected:
            output["text"] = forgiven(output["text"], expected["text"])
    return exactly(found, stored)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item: Any) -> Generator[None]:
    """A notebook's kernel starts here, with its first cell."""
    item.compare_outputs = partial(_compare, item.compare_outputs)
    if item.cell_num:
        return (yield)
    scratch = tempfile.TemporaryDirectory()
    item.config.add_cleanup(scratch.cleanup)
    with patch.dict(os.environ, RGD_REPRO_RUNS=scratch.name):
        return (yield)
