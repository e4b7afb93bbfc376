"""Both estimators under scikit-learn's own checks, and inside its tools."""

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler
from sklearn.utils import check_array
from sklearn.utils.estimator_checks import parametrize_with_checks

from rgd_repro import ConvexPotentialMap, RiemannianDecoder


class AnyTorus(ConvexPotentialMap):
    """The checks draw tables of any width, so this has as many angles as the table has columns."""

    def _settings(self):
        return super()._settings().model_copy(update={"dim": self._columns})

    def fit(self, X, y=None):
        self._columns = check_array(X, accept_sparse=True, ensure_all_finite=False).shape[1]
        return super().fit(X)


@pytest.fixture(autouse=True)
def any_points(monkeypatch):
    """They also draw fewer points than a flow accepts, and numbers that it takes for degrees."""
    monkeypatch.setattr("rgd_repro.flow_inputs.FEWEST_POINTS", 2)
    monkeypatch.setattr("rgd_repro.flow_inputs.TURN", np.inf)


def not_applying(estimator):
    if isinstance(estimator, RiemannianDecoder):
        why = "as in UMAP, transform searches anew, and ends only near the fitted latents"
        return dict.fromkeys(
            ["check_transformer_general", "check_transformer_data_not_an_array"], why
        )
    return {"check_n_features_in_after_fitting": "it refuses another width, but in its own words"}


@parametrize_with_checks(
    [
        RiemannianDecoder(recipe="paper", hidden=(8,), epochs=2, transform_epochs=2),
        RiemannianDecoder("euclidean", hidden=(8,), epochs=2, transform_epochs=2),
        AnyTorus("torus", blocks=1, components=4, steps=2, batch_size=8),
    ],
    expected_failed_checks=not_applying,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_transform_ends_near_the_fitted_latents(X):
    model = RiemannianDecoder()
    z = model.fit_transform(X)
    again = model.transform(X)
    assert np.median(model.distances(again, z).diagonal()) < 0.05 * model.distances(z).mean()
    assert np.corrcoef(model.distances(again).ravel(), model.distances(z).ravel())[0, 1] > 0.98


def test_a_search_over_a_pipeline_finds_the_decoder_that_reconstructs(X):
    pipeline = make_pipeline(StandardScaler(), RiemannianDecoder("euclidean", epochs=20))
    search = GridSearchCV(pipeline, {"riemanniandecoder__lr": [1e-9, 0.01]}, cv=2)
    shuffled = np.random.default_rng(0).permutation(X)
    assert search.fit(shuffled).best_index_ == 1 and search.transform(X).shape == (150, 2)
    errors = search.best_estimator_[0].transform(X) - search.best_estimator_[0].transform(
        search.inverse_transform(search.transform(X))
    )
    assert search.score(X) == pytest.approx(-np.mean(errors**2))


def test_a_search_over_a_pipeline_finds_the_flow_that_fits():
    vectors = np.random.default_rng(0).normal([0, 0, 3], size=(300, 3))
    pipeline = make_pipeline(Normalizer(), ConvexPotentialMap(blocks=2, components=16))
    search = GridSearchCV(pipeline, {"convexpotentialmap__steps": [1, 60]}, cv=2).fit(vectors)
    north, south = search.score_samples([[0, 0, 5], [0, 0, -5]])
    assert search.best_index_ == 1 and north > south
