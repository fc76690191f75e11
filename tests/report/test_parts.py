import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tabstudy.core.task import Task
from tabstudy.evaluation.bootstrap import estimate_scores
from tabstudy.evaluation.metrics import build_metrics
from tabstudy.evaluation.outcome import Outcome
from tabstudy.evaluation.sampling_design import SamplingDesign
from tabstudy.report.parts import bands, formatting, meanings, uncertainty


@pytest.mark.parametrize(
    ("value", "options", "text"),
    [
        (0.93178, {}, "0.9318"),
        (1234567.8, {}, "1,234,568"),
        (12.3456, {}, "12.35"),
        (0.00000234, {}, "0.00000234"),
        (3e-7, {"reference": 0.83, "sign": True}, "0.0000"),
        (-3e-7, {"reference": 0.83, "sign": True}, "0.0000"),
        (0.0123, {"reference": 0.83, "sign": True}, "+0.0123"),
        (np.nan, {}, "undefined"),
    ],
)
def test_number_has_no_exponent(value, options, text):
    assert formatting.format_number(value, **options) == text


def test_percent_does_not_round_to_bounds():
    shares = [0, 0.0001, 0.5, 0.9999, 1]
    texts = ["0.0%", "under 0.1%", "50.0%", "over 99.9%", "100.0%"]
    assert list(map(formatting.format_percent, shares)) == texts


def test_score_description():
    classes = ["Low", "Mid", "macro_High"]
    assert meanings.describe_score("recall_macro_High", 0.25, classes, 1) == (
        "It finds 25.0% of the rows that are macro_High"
    )


@pytest.mark.parametrize(
    ("metric", "value", "classes", "sign", "expected"),
    [
        ("recall_macro", 0.25, ["Low", "Mid", "macro_High"], 1, "mean over the classes"),
        ("regret", 3, [], -1, "lower is better"),
    ],
)
def test_score_description_has_qualifier(metric, value, classes, sign, expected):
    assert expected in meanings.describe_score(metric, value, classes, sign)


def test_binary_score_names_positive_class():
    assert meanings.describe_score("precision", 0.5, ["no", "yes"], 1).startswith(
        "When it says yes,"
    )


def test_negative_r2_explains_no_variance():
    assert "explains" not in meanings.describe_score("r2", -0.4, [], 1)


def test_bin_label_spans_its_values():
    column = pd.Series([0.0] * 900 + list(range(1, 101)) + [np.nan])
    labels = bands.bin_column(column, 5)
    assert labels.iloc[[0, -1]].tolist() == ["0", "(missing)"]
    for label, values in column[900:1000].groupby(labels):
        assert label == f"{values.min():.0f} to {values.max():.0f}"


def test_close_values_have_distinct_labels():
    assert bands.bin_column(pd.Series([1.00001, 1.00002]), 5).tolist() == ["1.00001", "1.00002"]


def test_rate_has_wilson_interval():
    hits = np.arange(178) < 95
    expected = stats.binomtest(95, 178).proportion_ci(method="wilson")
    assert uncertainty.estimate_rate(hits, SamplingDesign(np.arange(178))) == pytest.approx(
        (95 / 178, *expected)
    )


@pytest.mark.parametrize("estimate", [uncertainty.estimate_rate, uncertainty.estimate_mean])
@pytest.mark.parametrize("hits", [0, 13])
def test_duplicate_rows_do_not_narrow_interval(estimate, hits):
    values, groups = (np.arange(40) < hits).astype(float), np.arange(40)
    assert estimate(values.repeat(8), SamplingDesign(groups.repeat(8))) == pytest.approx(
        estimate(values, SamplingDesign(groups))
    )


def test_mean_has_student_interval():
    values = np.random.RandomState(0).randn(30)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert uncertainty.estimate_mean(values, SamplingDesign(np.arange(30))) == pytest.approx(
        (values.mean(), *expected)
    )


def test_two_groups_give_no_verdict():
    outcomes = {
        name: Outcome(np.zeros(50), np.full((50, 1), error), "value")
        for name, error in (("a", 1.0), ("b", 2.0))
    }
    mae = build_metrics(Task())["mae"]
    for groups, verdict in ((np.arange(50) % 2, "undefined"), (np.arange(50), "better")):
        smaller_error, larger_error = estimate_scores(
            outcomes, {"mae": mae}, SamplingDesign(groups)
        ).values()
        assert (smaller_error - larger_error).classify_difference(mae) == verdict


def test_large_table_interval_uses_all_rows():
    row_count = 200_000
    is_correct = np.random.RandomState(0).rand(row_count) < 0.8
    outcome = Outcome(np.ones(row_count, int), np.eye(2)[is_correct.astype(int)], "probability")
    metrics = {"accuracy": build_metrics(Task(["p", "q"]))["accuracy"]}
    (estimate,) = estimate_scores(
        {"m": outcome}, metrics, SamplingDesign(np.arange(row_count))
    ).values()
    expected = stats.binomtest(is_correct.sum(), row_count).proportion_ci()
    assert estimate.value == pytest.approx(is_correct.mean())
    assert estimate.interval == pytest.approx(tuple(expected), abs=0.0003)


def test_large_groups_interval_uses_all_groups():
    errors, groups = np.random.RandomState(0).rand(1_000), np.arange(1_000).repeat(200)
    outcome = Outcome(np.zeros(len(groups)), errors[groups, None], "value")
    metrics = {"mae": build_metrics(Task())["mae"]}
    (estimate,) = estimate_scores({"m": outcome}, metrics, SamplingDesign(groups)).values()
    expected = stats.ttest_1samp(errors, 0).confidence_interval()
    assert estimate.interval == pytest.approx(tuple(expected), abs=0.003)
