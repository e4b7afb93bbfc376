"""The command as a reader uses it, through a real kernel."""

import subprocess
import time

import psutil
import pytest
import xarray as xr
from helpers import COMMAND, ROOT

from rgd_repro.runner import storage
from rgd_repro.runner.command import main

NAME = "branching_diffusion"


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


def test_a_run_cannot_take_the_place_of_a_published_result(capsys):
    assert main(["run", NAME, "--out", str(ROOT / "notebooks/../book/results/paper")]) == 1
    assert "published" in capsys.readouterr().err


def test_a_notebook_in_its_own_folder_writes_where_the_book_looks(monkeypatch):
    monkeypatch.chdir(ROOT / "notebooks")
    assert storage.folder(None) == ROOT / "runs" and str(storage.folder("here")) == "here"
