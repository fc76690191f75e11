"""scikit-learn's estimator contract, and the input validation that the estimators share."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

from tabstudy.estimators.gaussian_process import GaussianProcessClassifier, GaussianProcessRegressor
from tabstudy.estimators.mlp import NetworkClassifier, NetworkRegressor

MLP_PARAMS = {"hidden_layer_sizes": (8,), "learning_rate": 0.05, "batch_size": 32, "max_iter": 3}
REGRESSORS = [NetworkRegressor(**MLP_PARAMS), GaussianProcessRegressor(centres=5)]
CLASSIFIERS = [NetworkClassifier(**MLP_PARAMS), GaussianProcessClassifier(centres=5)]
X = np.random.RandomState(0).randn(40, 3)


def get_expected_failures(estimator):
    return {
        "check_sample_weight_equivalence_on_dense_data": (
            "Weights are relative, not repeat counts, and batches and centres are drawn from the "
            "rows without regard to the size of their weights."
        )
    }


@parametrize_with_checks(
    REGRESSORS + CLASSIFIERS, expected_failed_checks=get_expected_failures, xfail_strict=True
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.fixture(params=REGRESSORS, ids=["mlp", "gaussian_process"])
def regressor(request):
    return clone(request.param)


def test_missing_value_error_suggests_encoding(regressor):
    with pytest.raises(ValueError, match="missing .* robust or splines"):
        regressor.fit(X * np.nan, X[:, 0])


def test_negative_weight_is_rejected(regressor):
    with pytest.raises(ValueError, match="sample_weight must be non-negative; got -1"):
        regressor.fit(X, X[:, 0], np.arange(len(X)) - 1)


def test_predicts_zero_rows(regressor):
    assert regressor.fit(X, X[:, 0]).predict(X[:0]).shape == (0,)


def test_predicts_without_stored_feature_count(regressor):
    expected = regressor.fit(X, X[:, 0]).predict(X)
    del regressor.n_features_in_
    np.testing.assert_array_equal(regressor.predict(X), expected)
