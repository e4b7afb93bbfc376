"""The published datasets, and the verdicts, figures and headlines that come from them."""

import json
import re

import numpy as np
import pytest
import xarray as xr
from helpers import ROOT
from matplotlib.figure import Figure

from rgd_repro.claims import rule
from rgd_repro.claims.recipes import CONTESTS, Contest
from rgd_repro.data.papers import gaps
from rgd_repro.experiments import NAMES, openings
from rgd_repro.plots import verdicts
from rgd_repro.plots.panels import panels_of
from rgd_repro.runner.parameters import declared, profiles
from rgd_repro.runner.published import PROFILES, dataset
from rgd_repro.settings import validate

CLAIMS = [claim for own in verdicts.PAPERS.values() for claim in own]
each_dataset = pytest.mark.parametrize("name, profile", [(n, p) for n in NAMES for p in PROFILES])


@each_dataset
def test_plain_xarray_opens_it_and_it_comes_from_its_profile(name, profile):
    with xr.open_dataset(ROOT / f"book/results/{profile}/{name}.nc") as result:
        own = result.load().attrs
    parameters = validate(declared(name), profiles(name)[profile]).with_checked_sweep()
    assert json.loads(own["parameters"]) == parameters.model_dump(mode="json")
    assert (own["profile"], own["changed"]) == (profile, "{}")
    assert re.match("[0-9a-f]{12}", own["commit"]) and "dirty" not in own["commit"]
    assert list(result["seed"]) == parameters.seeds


@each_dataset
def test_every_figure_has_labelled_axes_and_a_caption(name, profile):
    result = dataset(profile, name)
    for key, panel in panels_of(name).items():
        assert panel.make.__doc__, key
        if panel.make.__annotations__["return"] is Figure and panel.suits(result):
            figure = panel.make(
                result if panel.whole_sweep else result.isel(beta=0, missing_dims="ignore")
            )
            for axes in (axes for axes in figure.axes if axes.get_label() != "<colorbar>"):
                across, up = (
                    x.get_siblings(axes)
                    for x in (axes.get_shared_x_axes(), axes.get_shared_y_axes())
                )
                assert figure.get_supxlabel() or any(x.get_xlabel() for x in across), key
                assert figure.get_supylabel() or any(x.get_ylabel() for x in up), key


def test_the_openings_are_what_their_code_gives():
    stored, tree = dataset("openings", ""), openings.decoder()
    np.testing.assert_allclose(tree["rows"], stored["rows"], atol=1e-5)
    heights = [each["latent"][:, 0] for each in (tree, stored)]
    assert np.corrcoef(*np.log(heights))[0, 1] > 0.95
    np.testing.assert_allclose(openings.flow()["moved"], stored["moved"], atol=0.05)


@pytest.mark.parametrize(
    "experiment, model, metric, printed, reach",
    [
        ("branching_diffusion", "lorentz_1.0", "pearson", 0.80, 0.04),  # two deviations
        ("branching_diffusion", "lorentz_1.0", "mse", 0.21, 0.03),  # three last digits
        ("sphere_flows", "rcpm", "kl", 0.003, 0.0008),
        ("sphere_flows", "rcpm", "ess", 0.993, 0.003),
        ("sphere_flows", "mobius", "ess", 0.90, 0.03),
    ],
)
def test_the_rules_reach_for_a_printed_number(experiment, model, metric, printed, reach):
    for value, gap in ((printed + reach, 1), (printed - 2 * reach, 2), (np.nan, np.inf)):
        ours = xr.Dataset({metric: ("seed", [value - 0.1, value + 0.1])})
        assert gaps(ours, experiment)[metric].sel(model=model, split="test") == pytest.approx(gap)


def test_verdicts_follow_the_dataset():
    result = dataset("paper", "branching_diffusion")
    table, _, _, order = CLAIMS[:4]
    assert table.judge(result)[0] == order.judge(result)[0] == rule.REPLICATES
    spoilt = result.copy(deep=True)
    spoilt["mae"].loc[{"model": "lorentz_2.0", "split": "train"}] += 0.1
    verdict, found = table.judge(spoilt)
    assert verdict == rule.DIFFERS and (sum(found.agreeing), len(found.agreeing)) == (31, 32)
    for factor in (0.5, np.nan):
        spoilt["pearson"].loc[{"model": "lorentz_1.0"}] *= factor
        assert order.judge(spoilt)[0] == rule.DIFFERS


def test_a_stand_in_never_replicates():
    for claim in CLAIMS:
        result = dataset(claim.profile, claim.experiment)
        verdict, found = claim.judge(result)
        assert all(np.isfinite(score.mean) for score in (*found.theirs, *found.ours)), claim.words
        if claim.experiment not in ("branching_diffusion", "sphere_flows"):
            assert verdict == rule.STAND_IN


def test_the_simulated_cells_give_the_verdicts_of_the_real_ones(monkeypatch):
    def agreeing():
        own = (claim for claim in CLAIMS if claim.experiment == "cell_cycle")
        return [claim.judge(dataset("paper", "cell_cycle"))[1].agreeing for claim in own]

    real = agreeing()
    monkeypatch.setitem(rule.STAND_INS, "cell_cycle", {"source": "generated"})
    assert agreeing() == real


def test_every_table_and_figure_of_both_papers_has_a_row():
    wanted = {
        "decoder": {"Table": "1 2 3", "Figure": "1 2 3 4 5 S1 S2 S3 S4", "Equation": "6"},
        "flow": {"Table": "1 2", "Figure": "1 2 3 4 5 6 7", "Theorem": "1 2"},
    }
    for paper, kinds in wanted.items():
        for kind, numbers in kinds.items():
            own = [c.source for c in verdicts.PAPERS[paper] if c.source.startswith(kind)]
            assert set(re.findall(r"S?\d", " ".join(own))) == set(numbers.split())


@pytest.mark.parametrize("ours, word", [(0.1, "better"), (0.28, "level"), (0.4, "worse")])
def test_ours_is_set_against_the_best_of_the_others(ours, word):
    def result(**means):
        values = np.add.outer(list(means.values()), [-0.05, 0.05])
        return xr.Dataset({"mse": (("model", "seed"), values)}, {"model": list(means)})

    both = result(theirs=0.9, vae=0.5), result(best=ours, best_start=0.0, kde=0.3)
    found = Contest("", "", "mse", "theirs").judge(*both)
    assert (found.rival, found.word) == ("kde", word)


def test_the_readmes_headlines_are_the_datasets():
    rows = re.findall(
        r"^\| (.+?) \|.*\| ([\d.]+) \| ([\d.]+) \|$", (ROOT / "README.md").read_text(), re.M
    )
    assert len(rows) == 5
    for words, *numbers in rows:
        (contest,) = (contest for contest in CONTESTS if contest.words == words)
        found = contest.judge(*(dataset(profile, contest.experiment) for profile in PROFILES))
        assert numbers == [
            verdicts.number(x).partition("±")[0] for x in (found.authors, found.ours)
        ]
