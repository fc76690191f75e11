"""Error rates of intervals and verdicts on rows in groups and in time series."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tabstudy.core.predictions import Predictions
from tabstudy.core.task import Task
from tabstudy.evaluation.bootstrap import estimate_scores
from tabstudy.evaluation.metrics import build_metrics
from tabstudy.evaluation.outcome import Outcome
from tabstudy.evaluation.sampling_design import SamplingDesign
from tabstudy.evaluation.scoring import ScoredPredictions
from tabstudy.evaluation.verdicts import compare_fitted_models, compare_on_metric
from tabstudy.modeling.training import train_model
from tests.simulation import assert_rate_at_most, simulate_groups, simulate_series
from tests.support import generate_frame, make_recipe, prepare_frame

MAE = {"mae": build_metrics(Task())["mae"]}
dependent_rows = pytest.mark.parametrize(
    "simulate",
    [
        partial(simulate_groups, group_count=15, group_size=8, correlation=0.7),
        partial(simulate_series, period_count=120, autocorrelation=0.8),
    ],
    ids=["groups", "series"],
)


def predict_constant(truth, constant):
    return Outcome(truth, np.full((len(truth), 1), constant), "value")


def compare_constants(truth, design, before, after):
    outcomes = predict_constant(truth, before), predict_constant(truth, after)
    return compare_fitted_models(*outcomes, design, MAE)["mae"]


@dependent_rows
def test_false_verdict_rate(simulate):
    random = np.random.default_rng(0)
    comparisons = [compare_constants(*simulate(random), 0.5, -0.5) for _ in range(100)]
    assert_rate_at_most([comparison.verdict != "noise" for comparison in comparisons], 0.05)


@dependent_rows
def test_real_difference_is_detected(simulate):
    random = np.random.default_rng(0)
    verdicts = [compare_constants(*simulate(random), 3.0, 0.0).verdict for _ in range(20)]
    assert verdicts.count("better") >= 18


@dependent_rows
def test_interval_coverage(simulate):
    random, misses = np.random.default_rng(0), []
    for _ in range(100):
        truth, design = simulate(random)
        (estimate,) = estimate_scores({"": predict_constant(truth, -10.0)}, MAE, design).values()
        low, high = estimate.interval
        misses.append(not low < 10 < high)
    assert_rate_at_most(misses, 0.05)


def test_few_groups_get_student_interval():
    errors = 10 + np.random.default_rng(0).normal(size=8)
    design = SamplingDesign(np.arange(8).repeat(5))
    (estimate,) = estimate_scores({"": predict_constant(errors.repeat(5), 0)}, MAE, design).values()
    expected = stats.ttest_1samp(errors, 0).confidence_interval()
    assert estimate.interval == pytest.approx(tuple(expected), abs=0.05)


def test_interval_stays_within_metric_bounds():
    errors = np.array([0, 0, 0, 0, 9.0])
    design = SamplingDesign(np.arange(5))
    (estimate,) = estimate_scores({"": predict_constant(errors, 0)}, MAE, design).values()
    assert estimate.interval[0] == 0


@pytest.mark.parametrize(
    ("periods", "expected"),
    [(None, "not comparable"), (np.arange(120) % 4, "not comparable"), (np.arange(120), "better")],
)
def test_three_groups_need_periods(periods, expected):
    truth = np.random.default_rng(0).normal(size=120)
    design = SamplingDesign(np.arange(120) % 3, periods)
    assert compare_constants(truth, design, 3.0, 0.0).verdict == expected


@pytest.mark.parametrize("group_count", [2, 60])
def test_identical_scores_are_unchanged(group_count):
    design = SamplingDesign(np.arange(60) % group_count)
    assert compare_constants(np.arange(60.0), design, 1.0, 1.0).verdict == "unchanged"


def test_zero_mean_difference_is_noise():
    comparison = compare_constants(np.tile([-1, 1.0], 30), SamplingDesign(np.arange(60)), 1.0, -1.0)
    assert (comparison.difference, comparison.verdict) == (0, "noise")


def test_cross_validation_interval_coverage_by_time():
    random, misses = np.random.default_rng(0), []
    for _ in range(60):
        truth, design = simulate_series(random, 300, 0.8)
        columns = {"target": truth, "group": design.groups, "period": design.periods}
        rows = pd.DataFrame(columns).assign(fold=np.arange(300) // 60 + 1)
        before = Predictions(rows, np.full((300, 1), 0.5), "value", [], forward=True)
        after = replace(before, scores=-before.scores)
        comparison = compare_on_metric(
            ScoredPredictions(before), ScoredPredictions(after), MAE["mae"]
        )
        misses.append(not comparison.low < 0 < comparison.high)
    assert_rate_at_most(misses, 0.05)


def test_predictions_keep_periods():
    table, _ = prepare_frame(
        generate_frame().assign(day=np.arange(400)), time="day", split={"by": "time"}
    )
    rows = train_model(table, make_recipe("baseline")).predictions.rows
    assert (rows["period"] == rows["row"]).all()
