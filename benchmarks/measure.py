"""One job of the benchmark, which prints a line of JSON for each row. It imports nothing heavy."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

SIZES = ("small", "large")


class Setup(NamedTuple):
    device: str
    yardsticks: str
    jax: str


def report(feature: str, size: str, given: str, **numbers: float) -> None:
    """``given`` describes the input."""
    print(json.dumps({"feature": feature, "size": size, "given": given} | numbers), flush=True)


def measured(call: Callable[[], Any]) -> tuple[Any, dict[str, float]]:
    """A call's result, its time, and the most memory that the whole process held during it."""
    Path("/proc/self/clear_refs").write_text("5")
    start = time.perf_counter()
    result = call()
    seconds = time.perf_counter() - start
    peak = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    return result, {"seconds": seconds, "peak_gb": int(peak) * 1024 / 1e9}


def timed(feature: str, size: str, given: str, call: Callable[..., Any], *arguments: Any) -> Any:
    result, numbers = measured(lambda: call(*arguments))
    report(feature, size, given, **numbers)
    return result


def command(*words: Any, status: int = 0, cwd: Path | None = None) -> dict[str, float]:
    """A command's time, and the most memory that any one of its processes held."""
    start, log = time.perf_counter(), Path("command.log")
    with log.open("w") as file:
        process = subprocess.Popen(list(map(str, words)), stdout=file, stderr=file, cwd=cwd)
        _, ended, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(ended) != status:
        sys.exit(f"{words} failed:\n{log.read_text()[-4000:]}")
    return {"seconds": time.perf_counter() - start, "peak_gb": usage.ru_maxrss * 1024 / 1e9}


if __name__ == "__main__":
    module, job = sys.argv[2].split(".")
    run = getattr(import_module(f"benchmarks.{module}"), job)
    run(Setup(*json.loads(sys.argv[1])), *sys.argv[3:])
