import json
import re
import subprocess
import sys

import pandas as pd
import pytest
import torch
from helpers import ROOT, published

from rgd_repro.experiments import NAMES
from rgd_repro.runner.command import main
from rgd_repro.runner.parameters import (
    PROFILES,
    RELEASED,
    declared,
    profiles,
    read_assignment,
    read_file,
    resolve,
)
from rgd_repro.runner.run import run_experiment

INPUTS = ROOT / "tests/inputs/params"
NAME = "branching_diffusion"


@pytest.mark.parametrize("name", ["clean", "lr_exponent", "bom_crlf"])
def test_files_as_people_save_them(name):
    _, own = resolve(NAME, None, read_file(INPUTS / f"{name}.yaml"))
    assert (own.manifold, own.lr, own.noise, own.epochs) == ("sphere", 0.001, 0.5, 20)
    assert own.seeds == [0, 1, 2]


@pytest.mark.parametrize(
    "arguments, words",
    [
        (["--params", INPUTS / "misspelt_key.yaml"], ["'noise_sacle'", "did you mean 'noise'"]),
        (["--params", INPUTS / "seeds_number.yaml"], ["seeds", "[3]", "[0, 1, 2]"]),
        (["--params", INPUTS / "tab_indent.yaml"], ["tab on line 6"]),
        (["--params", "absent.yaml"], ["absent.yaml"]),
        (["branching"], ["did you mean 'branching_diffusion'"]),
        (["--set", "epochs"], ["KEY=VALUE"]),
        (["--set", "epochs=0"], ["epochs", "greater than 0"]),
        (["--set", "noise=nan"], ["noise", "finite"]),
        (["--set", "curvature=5"], ["curvature", "less than 0"]),
        (["--set", "seeds=[1, 1]"], ["seeds repeats"]),
        (["--set", "seeds=[1"], ["--set seeds"]),
        (["--set", "models=[bets]"], ["'bets'", "'best'"]),
        (["--set", "depth=40"], ["limit", "lower depth"]),
        (["--set", "data=absent.csv"], ["absent.csv", "no such file"]),
        (["--set", "sweep={nois: [1]}"], ["'nois'", "'noise'"]),
        (["--set", "sweep={noise: [1, -1]}"], ["noise", "-1"]),
        (["--set", "sweep={noise: [1], noise: [2]}"], ["second time"]),
        (["--set", "sweep={seeds: [[1]]}"], ["cannot vary seeds"]),
        (["--set", "noise=1", "--profile", "paper"], ["noise changes none", "add best or paper"]),
        (["--set", "depth=4", "--profile", "best"], ["depth", "data=generated"]),
        (["--workers", "0"], ["workers is 0", "from 1"]),
        (["--workers", "2", "--scheduler", "tcp://127.0.0.1:1"], ["only one"]),
        pytest.param(
            ["--device", "cuda"],
            ["no CUDA device", "'cpu'"],
            marks=pytest.mark.skipif(torch.cuda.is_available(), reason="there is a CUDA device"),
        ),
    ],
)
def test_refusals_are_one_line_and_start_nothing(arguments, words, capsys, tmp_path):
    assert main(["run", *map(str, arguments), "--out", str(tmp_path / "out")]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert all(word in line for word in words), line
    assert not (tmp_path / "out").exists()


def test_a_refusal_does_not_wait_for_torch():
    code = "import sys; from rgd_repro.runner.command import main; main(['run', '--set', 'x=1']); "
    subprocess.run([sys.executable, "-c", code + "assert 'torch' not in sys.modules"], check=True)


def test_a_file_with_no_profile_is_one_full_fit_of_our_recipe(tmp_path):
    path = tmp_path / "#no: [1].csv"
    path.touch()
    profile, own = resolve(NAME, None, dict([read_assignment(f"data={path}")]))
    assert (profile, own.models, own.seeds, own.epochs) == ("own data", ["best"], [0], None)
    assert own.data == str(path)


@pytest.mark.parametrize("profile", PROFILES)
def test_only_quick_uses_generated_data(profile):
    _, own = resolve(NAME, profile, {"umap": False})
    assert (own.data == "generated") == (profile == "quick")


@pytest.fixture
def edit(tmp_path, monkeypatch):
    """Replace text in a copy of the torus's profiles."""
    monkeypatch.setattr("rgd_repro.runner.parameters.SHIPPED", tmp_path)
    (tmp_path / "params").mkdir()
    text = (ROOT / "params/torus_flows.yaml").read_text()
    return lambda *pair: (tmp_path / "params/torus_flows.yaml").write_text(text.replace(*pair))


def test_a_run_names_what_was_edited_in_params(edit, tmp_path):
    edit("steps: 300\n", "steps: 2\n  blocks: 1\n")
    variables = {"profile": None, "device": "cpu", "out": tmp_path, "seeds": [0]}
    changed = json.loads(run_experiment("torus_flows", variables).attrs["changed"])
    assert changed == {"seeds": [0], "steps": 2, "blocks": 1}


@pytest.mark.parametrize("pair", [("  steps: 300", "steps: 300\nx:"), ("quick:\n", "quikc:\n")])
def test_an_edit_outside_the_profiles_is_refused(edit, pair):
    edit(*pair)
    with pytest.raises(ValueError, match="outside a profile"):
        resolve("torus_flows", None, {})


def test_the_record_of_the_profiles_is_current():
    """After a change to params/ that is meant to be published, run ``make derived``."""
    assert json.loads(RELEASED.read_text()) == {name: profiles(name) for name in NAMES}


@pytest.mark.parametrize("name", NAMES)
def test_the_list_has_every_parameter_and_costs_near_the_recorded_ones(name, capsys):
    assert main(["list", name]) == 0
    text = capsys.readouterr().out
    assert all(f"\n  {key} " in text for key in declared(name).model_fields) and "None" not in text
    for profile in ("paper", "best"):
        cost = pd.Timedelta(re.search(rf"{profile} (\d+ \w+)", text)[1]).total_seconds()
        own = published(name, profile).attrs
        assert own["wall_time_s"] < 2 * cost and (own["resumed"] or cost < 2 * own["wall_time_s"])
