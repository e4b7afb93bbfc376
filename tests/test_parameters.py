import subprocess
import sys

import pytest
import torch
from conftest import ROOT

from rgd_repro.runner.command import main
from rgd_repro.runner.parameters import PROFILES, read_assignment, read_file, resolve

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
