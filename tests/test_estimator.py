import json
import pickle

import anndata
import geoopt
import numpy as np
import pandas as pd
import pytest
import torch
from helpers import GEOMETRIES, ROOT
from safetensors.torch import save_file
from scipy import sparse
from scipy.spatial.distance import squareform
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from rgd_repro import RiemannianDecoder
from rgd_repro.data import branching, samples


@pytest.fixture(scope="module")
def fitted(X):
    return RiemannianDecoder(epochs=20).fit(pd.DataFrame(X, columns=list("abcdefgh")))


@pytest.mark.parametrize("recipe", ["paper", "best"])
def test_every_manifold(X, geometry, recipe, tmp_path):
    short = {"epochs": 25, "transform_epochs": 5, "hidden": (32,), "lr": 0.02, "batch_size": 50}
    paper = {"noise": 0.05} if recipe == "paper" else {}
    model = RiemannianDecoder(**GEOMETRIES[geometry][0], recipe=recipe, **short, **paper)
    z, placed, drawn = model.fit_transform(X), model.transform(X[:20]), model.sample_latents(20)
    for points in (z, placed, drawn):
        model.manifold_.assert_check_point_on_manifold(torch.tensor(points))
    assert np.square(model.inverse_transform(z) - X).mean() < 0.8  # the mean alone scores 1
    assert np.square(model.inverse_transform(placed) - X[:20]).mean() < 0.8

    model.save(tmp_path / "model")
    loaded = RiemannianDecoder.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.embedding_, z)
    np.testing.assert_array_equal(loaded.transform(X[:20]), placed)
    np.testing.assert_array_equal(loaded.sample(20), model.inverse_transform(drawn))
    if "Stiefel" not in geometry:
        np.testing.assert_array_equal(loaded.distances(placed), model.distances(placed))


@pytest.mark.parametrize(
    "draw, manifold, pearson, mse",
    [
        (lambda: branching.generate(40, 5, 3, siblings=20, seed=31), "hyperbolic", 0.88, 0.08),
        (lambda: samples.cycle(800, seed=31), "circle", 0.88, 0.3),
        (lambda: samples.cycle(800, seed=31), "hyperbolic", 0.85, 0.3),
        (lambda: samples.clusters(800, seed=31), "hyperbolic", 0.7, 1.2),
    ],
    ids=["tree", "cycle", "cycle in hyperbolic space", "clusters"],
)
def test_defaults_recover_the_structure_of_new_rows(draw, manifold, pearson, mse):
    data = draw()
    train, test = np.split(data.order, [-150])
    model = RiemannianDecoder(manifold).fit(data.values[train])
    z = model.transform(data.values[test])
    assert np.corrcoef(squareform(model.distances(z)), data.truth(test))[0, 1] >= pearson
    assert np.square(model.inverse_transform(z) - data.values[test]).mean() <= mse


def test_binary_data_is_reconstructed(X):
    bits = X > 0
    model = RiemannianDecoder(epochs=100).fit(bits)
    assert ((model.inverse_transform(model.embedding_) > 0.5) == bits).mean() > 0.97


def test_our_recipe_ignores_the_units_of_the_data(X):
    a, b = (RiemannianDecoder("euclidean", epochs=10).fit(rows) for rows in (X, 1e4 * X + 1e9))
    np.testing.assert_allclose((b.sample(9) - 1e9) / 1e4, a.sample(9), atol=0.01)


@pytest.mark.parametrize("manifold", ["hyperbolic", "circle", "torus"])
@pytest.mark.parametrize(
    "rows",
    [
        np.eye(2) * 3,
        np.arange(9.0)[:, None],
        np.full((30, 9), 2.0),
        np.tile([[1.0, 5], [4, 2]], (20, 1)),
    ],
    ids=["two rows", "one feature", "constant", "repeats"],
)
def test_degenerate_data_is_reconstructed(rows, manifold):
    model = RiemannianDecoder(manifold, epochs=100).fit(rows)
    error = np.square(model.inverse_transform(model.transform(rows)) - rows).mean()
    assert error <= 0.15 * rows.var(0).mean() + 1e-3


def test_containers_and_repeats_give_one_result(X, fitted):
    for data in (X, X.tolist(), torch.tensor(X), anndata.AnnData(X.copy())):
        np.testing.assert_array_equal(clone(fitted).fit_transform(data), fitted.embedding_)
    assert not np.allclose(clone(fitted).set_params(seed=1).fit_transform(X), fitted.embedding_)


def test_fitting_leaves_torchs_globals_alone(X):
    before = torch.get_rng_state()
    RiemannianDecoder("sphere", epochs=2).fit(X).sample(3)
    assert torch.equal(torch.get_rng_state(), before) and torch.get_default_dtype() == torch.float32


def test_a_new_rows_latent_does_not_depend_on_the_others(X, fitted):
    alone, together = fitted.transform(X[5:8]), fitted.transform(X)[5:8]
    assert fitted.distances(alone, together).diagonal().max() < 0.02


def test_scikit_learn_conventions(X, fitted):
    pipeline = make_pipeline(StandardScaler(), RiemannianDecoder("circle", epochs=np.int64(2)))
    assert pipeline.set_output(transform="pandas").fit_transform(X).shape == (150, 2)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fitted)).sample(3), fitted.sample(3))
    with pytest.raises(NotFittedError):
        RiemannianDecoder().transform(X)


@pytest.mark.parametrize(
    "settings, message",
    [
        ({"manifold": "donut"}, "'donut'; use 'euclidean'"),
        ({"curvature": 5}, "curvature .* less than 0"),
        ({"manifold": "sphere", "curvature": -1}, "for manifold='hyperbolic'"),
        ({"manifold": geoopt.Sphere()}, "needs the shape"),
        ({"manifold": geoopt.Stiefel(), "shape": (2, 3)}, "does not suit"),
        ({"recipe": "fast"}, "recipe .* 'best' or 'paper'"),
        ({"epochs": 0}, "epochs .* greater than 0"),
        ({"noise": float("nan")}, "noise .* finite"),
        ({"loss": "bce"}, "from 0 to 1"),
        ({"device": "tpu"}, "use 'auto'"),
    ],
)
def test_bad_settings_are_refused(X, settings, message):
    with pytest.raises(ValueError, match=message):
        RiemannianDecoder(**settings).fit(X)


def test_bad_data_is_refused(X, fitted):
    table = pd.DataFrame(X, columns=list("abcdefgh"))
    holed = table.copy()
    holed.loc[17, "c"] = np.nan
    for call, data, message in [
        (clone(fitted).fit, holed, "NaN .* row 17 .* column 'c'; drop or fill"),
        (clone(fitted).fit, sparse.csr_matrix(holed.to_numpy()), "row 17 .* column 2"),
        (clone(fitted).fit, table.assign(kind="x"), "'kind' is not numeric"),
        (clone(fitted).fit, X[:0], "is empty"),
        (clone(fitted).fit, X[0], "Reshape"),
        (fitted.transform, X[:, :5], "5 features.* 8"),
        (fitted.transform, table[list("bacdefgh")], "'b' stands where .* 'a'"),
        (fitted.inverse_transform, X, r"shape \(3,\)"),
        (fitted.distances, X[:, :3], "away from the manifold"),
        (fitted.distances, np.tile(fitted.embedding_, (300, 1)), "a block at a time"),
        (fitted.sample, 0, "from 1 up"),
    ]:
        with pytest.raises(ValueError, match=message):
            call(data)


@pytest.mark.parametrize(
    ("name", "recipe"), [("paper", "paper"), ("best", "best"), ("loop", "best")]
)
def test_a_format_1_model_still_opens(name, recipe):
    model = RiemannianDecoder.load(ROOT / f"tests/stored/model-1-{name}.safetensors")
    then = np.load(ROOT / f"tests/stored/model-1-{name}.npz")
    assert model.notes_ == ({"reference": "rCRS"} if name == "loop" else {})
    assert (model.recipe, model.hidden, len(model.history_)) == (recipe, (8,), 30)
    np.testing.assert_allclose(
        model.inverse_transform(model.embedding_), then["decoded"], atol=1e-4
    )
    assert model.distances(model.transform(then["rows"]), then["placed"]).diagonal().max() < 0.02


def test_other_files_are_not_loaded_as_models(tmp_path, fitted):
    (tmp_path / "pickled").write_bytes(pickle.dumps(fitted))
    with pytest.raises(ValueError, match="not a whole model file"):
        RiemannianDecoder.load(tmp_path / "pickled")
    save_file({}, tmp_path / "newer", {"rgd_repro": json.dumps({"format_version": 99})})
    with pytest.raises(ValueError, match="upgrade"):
        RiemannianDecoder.load(tmp_path / "newer")
