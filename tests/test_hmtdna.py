import gzip
import pickle

import numpy as np
import pandas as pd
import pytest
import torch
import xarray as xr
from helpers import ROOT, needs_data, published
from scipy import sparse, stats
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.metrics import f1_score
from sklearn.neighbors import KNeighborsClassifier
from torch.nn import functional

from rgd_repro import RiemannianDecoder, read_variants
from rgd_repro.backend import generator
from rgd_repro.data.mtdna import panels, sources
from rgd_repro.data.mtdna.phylotree import phylotree
from rgd_repro.data.mtdna.reader import indicators
from rgd_repro.data.trees import path_lengths, unshared
from rgd_repro.decoder.network import Network, initial_weights
from rgd_repro.decoder.targets import Targets
from rgd_repro.experiments.hmtdna import cohorts, maps, scores
from rgd_repro.experiments.hmtdna.cohorts import rows
from rgd_repro.plots.panels import panels_of
from rgd_repro.runner.parameters import resolve
from rgd_repro.runner.run import run_experiment
from rgd_repro.tasks import map_tasks

FILES = ROOT / "tests/inputs/variants"


def run(out, **changes):
    return run_experiment("hmtdna", {"profile": None, "device": "cpu", "out": out} | changes)


def genomes(*lists, unread=""):
    obs = pd.DataFrame({"unread": unread}, list(map(str, range(len(lists)))))
    return indicators([each.split() for each in lists], obs)


@pytest.fixture(scope="module")
def cohort():
    return cohorts.load(resolve("hmtdna", "quick", {"genomes": 600})[1])


def test_sparse_cross_entropy_is_pytorchs():
    random = generator(0)
    data = torch.rand(9, 30, generator=random) * (torch.rand(9, 30, generator=random) < 0.2)
    logits = (40 * torch.randn(2, 5, 30, generator=random)).requires_grad_()
    index = torch.randint(9, (2, 5), generator=random)
    theirs = functional.binary_cross_entropy_with_logits(logits, data[index], reduction="none")
    targets = Targets(sparse.csr_array(data.numpy()), "bce", torch.device("cpu"))
    loss, slope = targets.score(logits.detach().clone(), index)
    torch.testing.assert_close(loss, theirs.sum((1, 2)))
    torch.testing.assert_close(slope, torch.autograd.grad(theirs.sum(), logits)[0])


def test_bfloat16_logits_give_the_gradients_of_float32():
    widths, random = (3, 32, 600), generator(0)
    data = sparse.csr_array(torch.rand(256, 600, generator=random).numpy() < 0.02).astype(float)
    weights, z = initial_weights(widths, random)[None], torch.randn(1, 256, 3, generator=random)
    targets, found = Targets(data, "bce", torch.device("cpu")), []
    for kind, exact in ((torch.float32, True), (torch.bfloat16, False)):
        network = Network(widths, weights, last_type=kind)
        loss, slope = targets.score(network.forward(z), torch.arange(256)[None], exact)
        found.append((loss, network.backward(slope, True), network.gradient))
    for fine, rough in zip(*found, strict=True):
        assert 0 < (fine - rough).norm() < 0.01 * fine.norm()


def test_the_euclidean_prior_pulls_the_latents_in(cohort, monkeypatch):
    X, settings = cohort.tables["rCRS"].X, {"recipe": "paper", "hidden": (16,), "epochs": 120}
    pulled = RiemannianDecoder("euclidean", **settings).fit(X)
    monkeypatch.setattr("rgd_repro.decoder.recipes.Recipe.shrinkage", lambda self, epoch: 0)
    free = RiemannianDecoder("euclidean", **settings).fit(X)
    assert np.linalg.norm(pulled.embedding_) < 0.8 * np.linalg.norm(free.embedding_)
    pd.testing.assert_frame_equal(pulled.history_[:26], free.history_[:26])


def test_missing_entries_have_no_say(cohort):
    X = cohort.tables["rCRS"].X.toarray()
    model = RiemannianDecoder(epochs=20).fit(X)
    missing = np.random.default_rng(0).random(X.shape) < 0.5
    z = model.transform(X * ~missing, missing=missing)
    filled = model.transform(np.maximum(X, missing), missing=missing)
    assert z == pytest.approx(filled, rel=1e-5, abs=1e-4)  # float32 rounding, on points up to 500
    whole, blind = model.transform(X), model.transform(X * ~missing)
    assert model.distances(z, whole).trace() < 0.5 * model.distances(blind, whole).trace()


def test_distances_that_count_agree_with_scipy(cohort):
    tree, X = cohort.lineage, cohort.tables["rCRS"].X[:300]
    assert (unshared(X, X[:7]) == cdist(X.toarray(), X[:7].toarray(), "cityblock")).all()
    below, nodes = np.arange(1, len(tree.parent)), np.array([5, 0, 5, 40, 17, 59])
    graph = sparse.csr_matrix((tree.mutations[1:], (below, tree.parent[1:])), (len(below) + 1,) * 2)
    expected = shortest_path(graph, directed=False)[np.ix_(nodes, nodes)]
    assert (squareform(path_lengths(tree.parent, nodes, tree.mutations)) == expected).all()


def test_a_change_of_reference():
    old = genomes("", "2G", "2T 4A", "2d", "2.1C", "", unread=["", "", "", "", "", "1-2"])
    new = panels.re_expressed(old, "ACAT", "AGAN")
    found = [" ".join(new.var_names[row.indices]) for row in new.X]
    assert found == ["2C", "", "2T 4A", "2d", "2.1C 2C", ""]


def test_the_filters_keep_what_is_at_their_limits():
    table = genomes("1A 2A", "1A 3A", "1A 3A", "4A", "2A")
    table.obs["quality"] = [0.9, 1.1, 1, 1, 0.89]
    kept = panels.filtered(table, 0.9, 0.5)
    assert list(kept.var_names) == ["1A", "3A"] and list(kept.obs["mutations"]) == [2, 2, 2, 1]


def test_identical_genomes_share_a_split(cohort):
    for table in cohort.tables.values():
        parts = table.obs["part"].groupby(list(map(bytes, table.X.toarray())))
        assert parts.size().max() > 3 and parts.nunique().max() == 1
        assert np.bincount(table.obs["part"]) / 600 == pytest.approx([0.82, 0.09, 0.09], abs=0.02)


def test_the_metrics_agree_with_scipy_and_scikit_learn(cohort):
    table = cohort.tables["rCRS"]
    train, test = rows(table, 0), rows(table, 2)
    model = RiemannianDecoder("euclidean", epochs=10).fit(table.X[train])
    where = maps.of_decoder(model, table)
    (metrics,) = map_tasks([scores.Score([where, None], table, cohort.lineage)], "")
    found = scores.as_dataset(metrics, seed=[0, 1]).sel(split="test")
    X, node = table.X[test].toarray(), table.obs["node"].to_numpy()
    z = model.transform(X)
    nearest = KNeighborsClassifier(1).fit(model.embedding_, node[train])
    expected = {
        "pearson": stats.pearsonr(pdist(z), pdist(X, "cityblock"))[0],
        "spearman": stats.spearmanr(pdist(z), pdist(X, "cityblock"))[0],
        "tree_spearman": stats.spearmanr(pdist(z), path_lengths(cohort.lineage.parent, node[test]))[
            0
        ],
        "f1": f1_score(X, model.inverse_transform(z) > 0.5, average="samples", zero_division=0),
        "haplogroup_accuracy": nearest.score(z, node[test]),
    }
    assert {k: found[k].sel(seed=0).item() for k in expected} == pytest.approx(expected, abs=1e-3)
    assert found.sel(seed=1).to_dataarray().isnull().all()


def test_a_map_that_is_the_earth_follows_geography():
    places = sources.countries()
    country = np.repeat(places.index.to_numpy(), 20)
    north, east = np.radians(places.loc[country].to_numpy().T)
    z = np.c_[np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]
    index = np.arange(len(z))
    assert scores._geography(maps.Map(z), country, index) == pytest.approx(1, abs=1e-4)
    shuffled = np.random.default_rng(0).permutation(z)
    assert abs(scores._geography(maps.Map(shuffled), country, index)) < 0.3


@needs_data
def test_haplogroups_are_found_on_phylotree():
    tree = phylotree()
    names = ["U5b1", "H1+16189", "V+@72", "M4'67", "H1*", "K1a1b1a2z9", "B4a", "nonsense", ""]
    found = [tree.names[node] if node >= 0 else None for node in tree.find(names)]
    assert found[3:] == ["M4’’67", "H1", "K1a1b1a", "B4a", None, None]
    assert found[:2] == ["U5b1", "H1+16189!"] and found[2].startswith("V+")
    above = dict(zip(tree.clades, np.array(tree.clades)[tree.clade_parents()], strict=True))
    assert [above[name] for name in ("K", "U", "R", "N", "V")] == ["U", "R", "N", "L3", "HV"]


@needs_data
def test_the_genbank_panel_has_its_known_shape():
    cohort = cohorts.load(resolve("hmtdna", "best", {})[1])
    assert cohort.sha256() == published("hmtdna", "paper").attrs["data_sha256"]
    for table in cohort.tables.values():
        assert table.n_obs == 36627 and 2600 <= table.n_vars <= 2700 and sparse.issparse(table.X)
    assert (cohort.obs["node"] >= 0).all()


@needs_data
@pytest.mark.filterwarnings("ignore:.*(missing calls|only part)")
def test_a_report_gives_a_map_on_which_other_files_are_placed(real, tmp_path):
    lines = (real / "hmtdna/1000genomes_haplogrep_extended.txt").read_text().splitlines()
    (path := tmp_path / "report.txt").write_text("\n".join([lines[0], *lines[1::5]]))
    own = run(tmp_path, data=str(path), references=["RSRS"])
    assert own["latent"].notnull().all() and own["sample_name"][0] == "HG00096"
    assert own["clade_accuracy"].sel(split="test") > 0.8

    saved = str(tmp_path / "hmtdna.safetensors")
    rest = [line.split("\t") for line in lines[2::50]]
    (path := tmp_path / "partial.hsd").write_text(
        "".join(
            f"</script>{row[0]}$^$\t1-8000\t{row[2]}\t"
            + " ".join(v for v in row[9].split() if int(v[:-1]) <= 8000)
            + "\n"
            for row in rest
        )
    )
    placed = run(tmp_path, data=str(path), onto=saved)
    assert placed["clade_accuracy"].sel(split="test") > 0.75
    assert placed["sample_name"][0] == f"</script>{rest[0][0]}$^$"
    xr.testing.assert_equal(run(tmp_path, data=str(path), onto=saved), placed)
    shown = {k: p.render(placed, 20) for k, p in panels_of("hmtdna").items() if p.suits(placed)}
    assert (
        shown["disc"].content.count("</script>") == 1 and "</script>" not in shown["nearest"].html()
    )


@needs_data
def test_a_few_genomes_each_get_their_own_place_and_one_is_refused(tmp_path):
    result = run(tmp_path, data=str(FILES / "haploid.vcf"))
    assert pdist(result["latent"].squeeze()).min() > 0.1
    for panel in panels_of("hmtdna").values():
        assert not panel.suits(result) or panel.render(result, 20).html()
    (path := tmp_path / "one.hsd").write_text("me\t1-16569\t?\t263G\n")
    with pytest.raises(ValueError, match="set onto"):
        run(tmp_path, data=str(path))
    placed = run(tmp_path, data=str(path), onto=str(tmp_path / "hmtdna.safetensors"))
    assert placed["latent"].notnull().all() and panels_of("hmtdna")["latents"].render(placed, 20)


@needs_data
def test_a_merge_that_left_the_reference_uncalled_is_refused(tmp_path):
    merged = (FILES / "diploid.vcf").read_text().replace("0/0", "./.")
    (path := tmp_path / "merged.vcf").write_text(merged)
    with pytest.raises(ValueError, match="bcftools merge --missing-to-ref"):
        run(tmp_path, data=str(path))


@needs_data
def test_the_papers_protocol_runs_on_tables_laid_out_as_the_authors(real, tmp_path, monkeypatch):
    report = read_variants(real / "hmtdna/1000genomes_haplogrep_extended.txt")[::10]
    table = pd.DataFrame(
        {
            "SampleID": report.obs_names,
            "Haplogroup": report.obs["haplogroup"].to_numpy(),
            "Quality": report.obs["quality"].to_numpy(),
            "Input_Sample": [[*report.var_names[row.indices], "10000N"] for row in report.X],
            "main_geo_loc": np.nan,
        }
    )
    tables = {"rCRS": table[5:], "RSRS": table[:-9]}  # the two trees give other qualities
    monkeypatch.setattr(sources, "authors", lambda name: sources.from_authors_table(tables[name]))
    assert "10000N" in sources.authors("rCRS").var_names
    short = {"epochs": 2, "transform_epochs": 2, "models": ["lorentz_0.5"], "grid_noise": [0.1]}
    result = run(tmp_path, profile="paper", data="mitomap", **short)
    assert list(result["genome_count"]) == [(t["Quality"] >= 0.9).sum() for t in tables.values()]
    shown = {k: p.render(result, 20) for k, p in panels_of("hmtdna").items() if p.suits(result)}
    assert {"in_paper", "latents", "agreement", "figure_s3"} <= set(shown)


def test_no_pickle_but_the_authors_is_opened(tmp_path, monkeypatch):
    (path := tmp_path / "hmtdna/rcrs.pkl").parent.mkdir()
    path.write_bytes(gzip.compress(pickle.dumps(pd.DataFrame())))
    monkeypatch.setenv("RGD_REPRO_DATA", str(tmp_path))
    with pytest.raises(ValueError, match="not the authors' file"):
        sources.authors("rCRS")


def test_a_map_of_simulated_genomes_takes_no_real_ones(tmp_path):
    run(tmp_path, models=["best"], seeds=[0], epochs=2, grid_noise=[], references=["rCRS"])
    with pytest.raises(ValueError, match="not a map of real genomes"):
        run(tmp_path, data=str(FILES / "clean.txt"), onto=str(tmp_path / "hmtdna.safetensors"))


def test_the_published_results_bear_out_the_chapter():
    paper, best = (
        published("hmtdna", profile).sel(split=["train", "test"]) for profile in ("paper", "best")
    )
    ours = best.sel(model="best", drop=True)
    assert (ours["spearman"] >= 0.75).all() and (ours["f1"] >= 0.9).all()
    assert (ours["tree_spearman"].min("seed") > paper["tree_spearman"].max(["model", "seed"])).all()
