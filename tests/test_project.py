"""The repository's own rules: layers, environments, notebooks and the manual's examples."""

import ast
import re
import runpy
import tomllib

import nbformat
import pandas as pd
import pytest
import yaml
from faults import FAULTS
from helpers import ROOT

CORE = {"backend", "graphs", "stopping", "manifolds", "decoder", "flows"}
LAYERS = [
    CORE,
    {
        "files",
        "tasks",
        "cluster",
        "worker",
        "settings",
        "inputs",
        "model_files",
        "manifold_files",
        "together",
    }
    | {"planning", "estimator", "flow_inputs", "flow_planning", "flow_estimator"},
    {"baselines", "data"},
    {"experiments", "claims", "plots"},
    {"runner"},
]


def test_imports_point_towards_the_core():
    level = {name: number for number, layer in enumerate(LAYERS) for name in layer}
    outside = {"pathlib", "os", "io", "yaml", "pydantic", "tqdm", "matplotlib", "xarray"}
    for path in set((ROOT / "rgd_repro").rglob("*.py")) - {ROOT / "rgd_repro/__init__.py"}:
        own = path.relative_to(ROOT / "rgd_repro").parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for top, *rest in ((prefix + alias.name).split(".") for alias in node.names):
                    assert top != "rgd_repro" or level[rest[0]] <= level[own], path
                    assert own not in CORE or top not in outside, path


def test_every_install_has_the_same_python_and_all_extras():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    python, _, pip = yaml.safe_load((ROOT / "environment.yml").read_text())["dependencies"]
    version = (ROOT / ".python-version").read_text().strip()
    assert python == f"python={version}" and project["requires-python"].startswith(f">={version},")
    everything = f".[{','.join(sorted(project['optional-dependencies']))}]"
    assert pip == {"pip": [f"--editable {everything}"]}
    assert everything in (ROOT / "Makefile").read_text()


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_notebooks_hold_the_outputs_that_nbval_compares(path):
    """nbval passes a notebook that was never run."""
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    marked = [cell for cell in cells if "NBVAL_CHECK_OUTPUT" in cell.source]
    assert marked and all(cell.outputs for cell in marked)
    assert not any("assert" in cell.source for cell in cells)


def test_nbval_forgives_only_what_is_within_the_printed_tolerance():
    forgiven = runpy.run_path(ROOT / "notebooks/conftest.py")["forgiven"]
    stored = "kl, to within 0.01 or 10%\na_0.1  0.020 -2.000\nmass, to within 0\nb 1.000\n"
    assert forgiven(stored.replace("0.020 -2.000", "0.029  -2.190"), stored) == stored
    for old, new in [
        ("0.020", "0.031"),
        ("-2.000", "-2.210"),
        ("-2.000", "2.000"),
        ("0.020", "NaN"),
        ("1.000", "1.001"),
        ("a_0.1", "a_0.2"),
        ("0.01 or", "0.02 or"),
        ("b 1.000\n", ""),
    ]:
        assert forgiven(stored.replace(old, new), stored) != stored


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.name)
def test_each_fault_still_has_its_place(fault):
    assert (ROOT / "rgd_repro" / fault.file).read_text().count(fault.right) == 1


@pytest.mark.parametrize("page", ["README.md", "book/python.md", "book/flow_python.md"])
def test_the_manuals_python_runs(page, tmp_path, monkeypatch, X):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(X).add_prefix("g").to_csv("my_table.csv", index=False)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    names = {}
    exec("\n".join(blocks), names)
    assert names["z"].shape == (len(names["X"]), 3)
