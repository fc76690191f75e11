"""The interval levels that a saved model's errors support."""

import json

import numpy as np
import pandas as pd
import pytest

import tabstudy
from tabstudy.core.errors import TabstudyError
from tabstudy.serving.intervals import count_effective_errors, infer_error_count
from tests.simulation import simulate_groups, simulate_series
from tests.support import evaluate_frame, make_model_config

pytestmark = pytest.mark.filterwarnings("ignore:.*outside")
MODELS = {"linear": make_model_config("linear_regression")}


def make_rows(row_count, seed):
    a, error = np.random.default_rng(seed).normal(size=(2, row_count))
    return pd.DataFrame({"a": a, "y": a + error})


def save_model(seed):
    """Save a model of 20 rows, which has 16 out-of-fold errors."""
    return evaluate_frame(make_rows(20, seed), models=MODELS, split={"test_size": 0.2}).saved()


@pytest.mark.parametrize("format_version", [2, 3])
def test_unsupported_level_is_refused(format_version):
    directory = save_model(0)
    if format_version == 2:
        manifest = json.loads((directory / "metadata.json").read_text())
        del manifest["error_count"]
        (directory / "metadata.json").write_text(json.dumps(manifest | {"format_version": 2}))
    with pytest.raises(TabstudyError, match=r"at most 0.8823 .* got 0.99.* needs 199 .* has 16\."):
        tabstudy.load(directory).predict_interval(make_rows(1, 1), 0.99)


def test_coverage_is_reported_for_supported_levels():
    assert list(tabstudy.load(save_model(0)).manifest.coverage) == ["0.5", "0.8"]


def test_coverage_at_highest_supported_level():
    rows, coverages = make_rows(500, 100), []
    for seed in range(8):
        bounds = tabstudy.load(save_model(seed)).predict_interval(rows, 0.88)
        coverages.append(rows["y"].between(bounds["low"], bounds["high"]).mean())
    # One model's coverage is Beta(15, 2), so the mean of 8 has a standard error of 0.027.
    assert np.mean(coverages) == pytest.approx(0.88, abs=0.06)


def test_grouped_errors_count_once():
    frame = make_rows(20, 0).assign(customer=list("abcdefghijklmnopqrst"))
    settings = {"group": "customer", "split": {"by": "group", "test_size": 0.2}, "models": MODELS}
    study = evaluate_frame(frame.loc[frame.index.repeat(10)], ["customer"], **settings)
    assert tabstudy.load(study.saved()).manifest.error_count == 16


def test_uncorrelated_grouped_errors_all_count():
    errors, design = simulate_groups(np.random.default_rng(0), 100, 8, 0)
    assert 600 < count_effective_errors(errors, design) <= 800


def test_autocorrelated_errors_count_less():
    assert count_effective_errors(*simulate_series(np.random.default_rng(0), 800, 0.9)) < 200


@pytest.mark.parametrize("error_count", [5, 16, 19, 99, 199])
def test_format_2_error_count_is_inferred(error_count):
    errors = np.random.default_rng(0).normal(size=error_count)
    quantiles = np.quantile(errors, np.linspace(0, 1, 1001), method="weibull")
    assert infer_error_count(quantiles, 1000) == error_count


def test_format_2_tied_errors_count_as_all_rows():
    errors = np.repeat([-1, 0, 1], [100, 800, 100])
    quantiles = np.quantile(errors, np.linspace(0, 1, 1001), method="weibull")
    assert infer_error_count(quantiles, 1250) == 1250
