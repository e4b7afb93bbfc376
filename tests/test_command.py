"""The command as a reader uses it: through a real kernel, from a wheel, in an empty folder."""

import json
import os
import subprocess
import sys
import time
import zipfile
from html import escape

import nbformat
import pandas as pd
import psutil
import pytest
import xarray as xr
from conftest import ROOT

from rgd_repro.runner import storage
from rgd_repro.runner.command import main

NAME = "branching_diffusion"
COMMAND = [
    sys.executable,
    "-c",
    "from rgd_repro.runner.command import main; raise SystemExit(main())",
]


def test_a_readers_file_from_the_wheel_to_the_book(tmp_path, X):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    folder, name = tmp_path / "my {folder}", "it's \"<b>{{x}}$a$ `é`\\.csv"
    folder.mkdir()
    pd.DataFrame(X).add_prefix("g").rename(index="c{}".format).to_csv(folder / name)
    there = {
        "cwd": folder,
        "env": os.environ | {"PYTHONPATH": str(tmp_path / "site")},
        "check": True,
    }
    for epochs in (3, 4):
        subprocess.run(
            [*COMMAND, "run", "--set", f"data={name}", "--set", f"epochs={epochs}"], **there
        )
    (folder / "runs/stray.nc").write_text("not a result")
    subprocess.run([*COMMAND, "book"], **there)

    result = xr.load_dataset(folder / f"runs/{NAME}.nc")
    assert result.attrs["commit"] == "unknown"  # so the wheel's code ran, and not the checkout's
    assert json.loads(result.attrs["changed"]) == {"data": name, "epochs": 4}
    assert result["sample_name"][7] == "c7" and result["latent"].notnull().all()
    earlier = folder / f"runs/earlier/{NAME}-1"
    assert xr.load_dataset(f"{earlier}.nc")["epochs_run"].item() == 3
    assert nbformat.read(f"{earlier}.ipynb", 4).metadata.papermill.parameters["epochs"] == 3
    page = (folder / "_build/html/your_runs.html").read_text()
    assert escape(name, quote=False) in page and "<b>{{x}}" not in page
    assert "is not a result of rgd-repro" in page
    assert "Table 2, beside the paper" in (folder / f"_build/html/{NAME}.html").read_text()


def test_a_bad_data_file_is_refused_in_one_line(tmp_path, capsys):
    (tmp_path / "bad.csv").write_text("a,b\n1,2\n3,NaN\n")
    assert main(["run", "--set", f"data={tmp_path / 'bad.csv'}", "--out", str(tmp_path)]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "line 3, column 'b'" in line


def test_a_killed_run_resumes_to_the_same_result(tmp_path):
    changes = ["models=[euclidean, sphere]", "seeds=[0]", "grid_noise=[]", "epochs=150"]
    run = [*COMMAND, "run", NAME, *(f"--set={change}" for change in changes), "--out"]
    killed = subprocess.Popen([*run, tmp_path / "a"])
    while not any(tmp_path.glob("a/.resume/*/*.done")):
        assert killed.poll() is None
        time.sleep(0.01)
    for process in [*psutil.Process(killed.pid).children(recursive=True), killed]:
        process.kill()
    killed.wait()
    assert not (tmp_path / f"a/{NAME}.nc").exists()
    for side in "ab":
        subprocess.run([*run, tmp_path / side], check=True)
    a, b = (storage.read(tmp_path / f"{side}/{NAME}.nc") for side in "ab")
    assert a.equals(b) and (a.attrs["resumed"], b.attrs["resumed"]) == (1, 0)


def test_only_a_repeat_replaces_a_result(tmp_path):
    path, first = tmp_path / "x.nc", xr.Dataset({"mse": 1.0}, attrs={"parameters": "a"})
    for result in (
        first,
        first,
        first.assign(mse=2.0),
        first.assign(mse=2.0).assign_attrs(parameters="b"),
    ):
        storage.write(result, path)
    earlier = [storage.read(file)["mse"].item() for file in sorted(tmp_path.glob("earlier/*"))]
    assert earlier == [1, 2] and storage.read(path).attrs["parameters"] == "b"


def test_a_newer_result_asks_for_an_upgrade(tmp_path):
    xr.Dataset(attrs={"format_version": 99}).to_netcdf(tmp_path / "x.nc")
    with pytest.raises(ValueError, match="upgrade"):
        storage.read(tmp_path / "x.nc")
