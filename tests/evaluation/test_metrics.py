from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics as sk

from tabstudy.core.task import Decision, Task
from tabstudy.evaluation.metrics import build_metrics
from tabstudy.evaluation.outcome import Outcome, apply_decision

WEIGHTS = np.random.RandomState(0).poisson(1, 300).astype(float)


def assert_metrics_equal(classes, outcome, expected):
    """Check `expected` with WEIGHTS both as a bootstrap draw and as row weights."""
    metrics = build_metrics(Task(classes, decision=Decision(costs={"a": 10})))
    drawn = {name: metrics[name].evaluate_draws(outcome, WEIGHTS[:, None])[0] for name in expected}
    weighted = {name: metrics[name](replace(outcome, weights=WEIGHTS)) for name in expected}
    assert drawn == pytest.approx(expected)
    assert weighted == pytest.approx(expected)


@pytest.mark.parametrize("classes", [["a", "b"], ["a", "b", "c"]])
def test_classification_metrics_match_sklearn(classes):
    random = np.random.RandomState(1)
    truth = random.randint(len(classes), size=300)
    scores = random.randint(1, 6, (300, len(classes))) + 2.0 * np.eye(len(classes))[truth]
    scores /= scores.sum(axis=1, keepdims=True)
    decided, weight_args = scores.argmax(axis=1), {"sample_weight": WEIGHTS}
    ranked = scores[:, 1] if len(classes) == 2 else scores
    expected = {
        "accuracy": sk.accuracy_score(truth, decided, **weight_args),
        "balanced_accuracy": sk.balanced_accuracy_score(truth, decided, **weight_args),
        "roc_auc": sk.roc_auc_score(truth, ranked, multi_class="ovr", **weight_args),
        "average_precision": sk.average_precision_score(truth, ranked, **weight_args),
        "log_loss": sk.log_loss(truth, scores, **weight_args),
        "brier": sk.brier_score_loss(truth, ranked, **weight_args),
        "specificity_b": sk.recall_score(truth != 1, decided != 1, **weight_args),
        "cost": np.average((truth != decided) * np.where(truth == 0, 10, 1), weights=WEIGHTS),
    }
    for rate in ("precision", "recall", "f1"):
        score = getattr(sk, f"{rate}_score")
        expected |= {
            f"{rate}_{a}": score(truth, decided, average=a, **weight_args)
            for a in ("macro", "weighted")
        }
        expected[f"{rate}_a"] = score(truth == 0, decided == 0, **weight_args)
        if len(classes) == 2:
            expected[rate] = score(truth, decided, **weight_args)
    assert_metrics_equal(classes, Outcome(truth, scores, "probability"), expected)


def test_regression_metrics_match_sklearn():
    truth, noise = np.random.RandomState(2).randn(2, 300)
    truth, predicted = truth + 5, truth + 5 + noise
    names = {
        "r2": "r2_score",
        "rmse": "root_mean_squared_error",
        "rmsle": "root_mean_squared_log_error",
        "mae": "mean_absolute_error",
        "mape": "mean_absolute_percentage_error",
    }
    expected = {
        name: getattr(sk, sklearn_name)(truth, predicted, sample_weight=WEIGHTS)
        for name, sklearn_name in names.items()
    }
    assert_metrics_equal([], Outcome(truth, predicted[:, None], "value"), expected)


def test_undefined_metric_is_nan():
    metrics = build_metrics(Task(["no", "yes"]))
    margins = Outcome(np.array([0, 1]), np.array([[2.0, -2], [1, -1]]), "margin")
    assert np.isnan([metrics[name](margins) for name in ("precision", "log_loss", "brier")]).all()
    assert (metrics["roc_auc"](margins), metrics["recall"](margins)) == (1, 0)


@pytest.mark.parametrize(
    ("output", "factors", "expected"),
    [("probability", None, [0, 0]), ("probability", [1, 2], [1, 1]), ("margin", [1, 2], [0, 0])],
    ids=["tie_is_negative", "factors_scale_probabilities", "factors_ignore_margins"],
)
def test_decision(output, factors, expected):
    assert list(apply_decision(np.array([[0.5, 0.5], [0.6, 0.4]]), output, factors)) == expected
