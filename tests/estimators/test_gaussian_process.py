import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import log_loss

from tabstudy.estimators.centres import choose_centres
from tabstudy.estimators.gaussian_process import GaussianProcessClassifier, GaussianProcessRegressor

RANDOM = np.random.RandomState(0)
X, X_TEST = RANDOM.randn(2, 400, 60)
NOISE = RANDOM.randn(400)


def test_beats_ridge_with_irrelevant_columns():
    errors = [
        np.std(model.fit(X, X[:, 0] + NOISE).predict(X_TEST) - X_TEST[:, 0])
        for model in (GaussianProcessRegressor(), RidgeCV(np.logspace(-1, 4, 20)))
    ]
    assert errors[0] < 0.8 * errors[1]


def test_interaction_needs_kernel():
    y, y_test = X[:, 0] * X[:, 1], X_TEST[:, 0] * X_TEST[:, 1]
    assert GaussianProcessRegressor().fit(X[:, :2], y).score(X_TEST[:, :2], y_test) > 0.9
    assert GaussianProcessRegressor(centres=0).fit(X[:, :2], y).score(X_TEST[:, :2], y_test) < 0.1


@pytest.mark.parametrize("edges", [[0], [-1, 0, 1]])
def test_log_loss_beats_logistic_regression(edges):
    y, y_test = (np.digitize(2 * rows[:, 0] + NOISE, edges) for rows in (X, X_TEST))
    loss, logistic_loss = (
        log_loss(y_test, model.fit(X, y).predict_proba(X_TEST))
        for model in (GaussianProcessClassifier(), LogisticRegression(alpha=10))
    )
    assert loss < logistic_loss


def test_zero_weight_rows_are_ignored():
    weights = (np.arange(400) < 200).astype(float)
    scores = [
        GaussianProcessRegressor(max_features=5).fit(X, y, weights).predict(X_TEST)
        for y in (X[:, 0] + NOISE, np.where(weights, X[:, 0] + NOISE, 9 * X[:, 1]))
    ]
    np.testing.assert_allclose(*scores, atol=1e-6)


def test_max_features_keeps_duplicated_relevant_column():
    rows = np.hstack([X, X, np.ones((400, 1))])
    model = GaussianProcessRegressor(max_features=10).fit(rows, X[:, 50])
    assert {50, 110} <= set(model.kept_)
    assert len(model.kept_) == 10
    assert model.score(np.hstack([X_TEST, X_TEST, np.ones((400, 1))]), X_TEST[:, 50]) > 0.999


@pytest.mark.parametrize(
    ("name", "value"), [("centres", -1), ("length_scale", 0), ("max_features", 0)]
)
def test_invalid_parameter_is_named(name, value):
    with pytest.raises(ValueError, match=f"^{name} must be .*; got {value}"):
        GaussianProcessRegressor(**{name: value}).fit(X, NOISE)


@pytest.mark.parametrize("row_count", [3, 40, 400])
def test_no_centre_is_near_a_row(row_count):
    rows = X[:row_count, :8]
    model = GaussianProcessRegressor().fit(rows, rows.sum(axis=1))
    assert len(model.centres_) == min(row_count, 300)
    assert cdist(model.centres_ / model.scales_, rows).min() > 0.2


def test_centres_are_means_of_five_neighbours():
    means = np.array([[0.0], [10], [20]])
    points = (means + [-0.7, -0.3, 0.1, 0.4, 0.5]).reshape(-1, 1)
    np.testing.assert_allclose(
        choose_centres(points, 3, np.random.default_rng(0)), means, atol=1e-9
    )


def test_kernel_fits_four_distinct_rows():
    rows = np.sign(X[:, :2])
    assert (
        GaussianProcessRegressor().fit(rows, rows.prod(axis=1)).score(rows, rows.prod(axis=1)) > 0.9
    )
