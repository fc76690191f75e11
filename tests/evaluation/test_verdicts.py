from dataclasses import replace

import numpy as np
import pytest

from tabstudy.core.task import Decision, Task
from tabstudy.evaluation.metrics import build_metrics
from tabstudy.evaluation.outcome import Outcome
from tabstudy.evaluation.sampling_design import SamplingDesign
from tabstudy.evaluation.scoring import ScoredPredictions
from tabstudy.evaluation.verdicts import (
    apply_holm_correction,
    compare_fitted_models,
    compare_on_metric,
    compare_on_metrics,
)
from tabstudy.modeling.training import train_model
from tests.support import generate_frame, make_recipe, prepare_frame

TASK = Task(["p", "q"], ["roc_auc", "log_loss", "accuracy", "recall", "precision", "f1"])
METRICS = {name: build_metrics(TASK)[name] for name in TASK.metrics}


@pytest.fixture(scope="module")
def table():
    return prepare_frame(generate_frame())[0]


def test_holm_correction():
    # Sorted, the four are multiplied by 4, 3, 2 and 1, and none may fall below an earlier one.
    actual = apply_holm_correction({"a": 0.01, "b": 0.04, "c": 0.03, "d": 0.005})
    assert actual == pytest.approx({"a": 0.03, "b": 0.06, "c": 0.06, "d": 0.02})


def test_threshold_worsens_secondary_metrics(table):
    predictions = train_model(table, make_recipe("logistic")).predictions
    comparisons = compare_on_metrics(
        ScoredPredictions(predictions),
        ScoredPredictions(predictions, Decision(threshold=1 - 1e-9)),
        METRICS,
    )
    assert (comparisons["roc_auc"].verdict, comparisons["roc_auc"].difference) == ("unchanged", 0)
    assert comparisons["recall"].verdict == "worse"
    assert (comparisons["precision"].verdict, comparisons["precision"].reason) == (
        "worse",
        "it had a score, and now has none",
    )


def test_threshold_change_skips_fold_test():
    predictions = train_model(
        prepare_frame(generate_frame(), split={"folds": 2})[0], make_recipe("logistic")
    ).predictions
    raised = ScoredPredictions(predictions, Decision(threshold=0.9))
    assert (
        compare_on_metrics(ScoredPredictions(predictions), raised, METRICS)["recall"].verdict
        == "worse"
    )


@pytest.mark.long
def test_new_seed_is_rarely_worse(table):
    first, *others = (
        ScoredPredictions(
            train_model(
                table, make_recipe("bagging", n_estimators=4, random_state=seed)
            ).predictions
        )
        for seed in range(21)
    )
    reviews = [compare_on_metrics(first, other, METRICS).values() for other in others]
    assert sum(any(c.verdict == "worse" for c in review) for review in reviews) <= 1
    overruled = [
        c for review in reviews for c in review if c.verdict == "noise" and c.low * c.high > 0
    ]
    assert overruled
    assert all("the interval excludes zero, but" in c.reason for c in overruled)


def test_holm_correction_overrules_single_test():
    predictions = train_model(
        prepare_frame(generate_frame(classes=0))[0], make_recipe("ridge")
    ).predictions
    exact = replace(predictions, scores=predictions.target[:, None])
    # Errors by fold with a mean of 2.4 and a deviation of 1: t(4) = 3.58, so p = 0.023.
    errors = np.array([0, 1.4, 1.4, 2.4, 3.4, 3.4, 0])[predictions.rows["fold"]]
    pair = (
        ScoredPredictions(exact),
        ScoredPredictions(replace(exact, scores=exact.scores + errors[:, None])),
    )
    mae = build_metrics(Task())["mae"]
    assert compare_on_metric(*pair, mae).verdict == "worse"
    comparison = compare_on_metrics(*pair, dict.fromkeys("abc", mae))["a"]
    assert comparison.verdict == "noise"
    assert "p = 0.023 is 0.070 after Holm's correction for 3 metrics" in comparison.reason


def test_subsampled_interval_matches_full_table():
    errors = np.random.RandomState(0).exponential(size=(2, 300_000, 1))
    before, after = (Outcome(np.zeros(300_000), side, "value") for side in errors)
    comparisons = compare_fitted_models(
        before, after, SamplingDesign(np.arange(300_000)), {"mae": build_metrics(Task())["mae"]}
    )
    differences = (errors[1] - errors[0]).ravel()
    expected = differences.mean() + np.array([-1.96, 1.96]) * differences.std() / np.sqrt(300_000)
    assert [comparisons["mae"].low, comparisons["mae"].high] == pytest.approx(expected, abs=0.0006)
