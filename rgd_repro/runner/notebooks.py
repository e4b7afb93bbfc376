"""Run an experiment's notebook through papermill, in this interpreter."""

import logging
import sys
import tempfile
from pathlib import Path
from typing import Any

import nbformat
import papermill
from ipykernel.kernelspec import make_ipkernel_cmd
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError

from rgd_repro.files import SHIPPED, atomic


class _ThisPython(AsyncKernelManager):
    """The kernel named python3 may be another interpreter, without this package."""

    @property
    def kernel_spec(self) -> KernelSpec:
        return KernelSpec(argv=make_ipkernel_cmd(extra_arguments=["--log-level=CRITICAL"]))


def execute(experiment: str, out: Path, parameters: dict[str, Any]) -> None:
    """The notebook itself stores the dataset in ``out``; its executed copy then goes beside it."""
    logging.getLogger("papermill").setLevel(logging.ERROR)  # it warns of undeclared names
    logging.getLogger("asyncio").setLevel(logging.CRITICAL)  # it prints a cell that Ctrl-C ended
    source = nbformat.read(SHIPPED / "notebooks" / f"{experiment}.ipynb", as_version=4)
    with tempfile.TemporaryDirectory() as scratch:  # papermill reads braces in a path as a template
        executed = Path(scratch) / f"{experiment}.ipynb"
        try:
            notebook = papermill.execute_notebook(
                source,
                executed,
                parameters | {"out": str(out)},
                progress_bar=False,
                stderr_file=sys.stderr,
                kernel_manager_class=_ThisPython,
                coalesce_streams=True,
            )
        except DeadKernelError:
            raise ValueError(
                "the notebook's process died, perhaps for lack of memory; the same command resumes."
            ) from None
        except papermill.PapermillExecutionError as error:
            if error.ename == "KeyboardInterrupt":
                raise KeyboardInterrupt from None
            if error.ename in ("ValueError", "OSError", "PermissionError"):
                raise ValueError(error.evalue) from None
            raise
    notebook.metadata.papermill.update(input_path=executed.name, output_path=executed.name)
    with atomic(out / executed.name) as path:
        nbformat.write(notebook, path)
