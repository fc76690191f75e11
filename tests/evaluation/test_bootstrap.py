import numpy as np
import pytest
from scipy import stats

from tabstudy.core.task import Task
from tabstudy.evaluation.bootstrap import compute_wilson_interval, estimate_scores
from tabstudy.evaluation.metrics import Outcome, build_metrics
from tabstudy.evaluation.sampling_design import SamplingDesign
from tabstudy.evaluation.scoring import ScoredPredictions
from tabstudy.evaluation.verdicts import compare_on_metric, is_significant_across_folds
from tabstudy.modeling.training import train_model
from tests.support import generate_frame, make_recipe, prepare_frame


@pytest.mark.parametrize("copy_count", [1, 8])
def test_interval_matches_scipy(copy_count):
    """Copies of a row within its group must not narrow the interval."""
    errors = np.random.RandomState(0).exponential(size=400)
    expected = stats.bootstrap([errors], np.mean, method="percentile", rng=0).confidence_interval
    outcome = Outcome(np.repeat(errors, copy_count), np.zeros((400 * copy_count, 1)), "value")
    design = SamplingDesign(np.repeat(np.arange(400), copy_count))
    metrics = {"mae": build_metrics(Task([]))["mae"]}
    (estimate,) = estimate_scores({"": outcome}, metrics, design).values()
    assert estimate.draws.shape == (1000,)
    assert estimate.interval == pytest.approx(tuple(expected), abs=0.012)


@pytest.mark.parametrize(("successes", "total"), [(0, 10), (7, 19), (500, 500)])
def test_wilson_interval_matches_scipy(successes, total):
    assert compute_wilson_interval(successes, total) == pytest.approx(
        stats.binomtest(successes, total).proportion_ci(method="wilson")
    )


def test_t_test_corrects_for_shared_rows():
    # A standard deviation of 1 gives an error of sqrt(1/5 + 1/4), and t(4) is 2.776: 1.862 in all.
    spread = np.array([-1, -1, 0, 1, 1.0])
    assert stats.ttest_1samp(spread + 1.85, 0).pvalue < 0.05
    assert (
        is_significant_across_folds(spread + 1.85),
        is_significant_across_folds(spread + 1.87),
    ) == (False, True)


@pytest.fixture(scope="module")
def models():
    table, _ = prepare_frame(generate_frame(classes=0))

    def train_bagging(seed, steps):
        bagging = make_recipe("bagging", steps, n_estimators=10, random_state=seed)
        return ScoredPredictions(train_model(table, bagging).predictions)

    return {
        "original": train_bagging(0, {}),
        "reseeded": train_bagging(1, {}),
        "ablated": train_bagging(0, {"a": {"kind": "drop", "columns": ["a"]}}),
    }


@pytest.mark.parametrize("metric_name", ["r2", "rmse"])
@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("original", "original", "unchanged"),
        ("original", "reseeded", "noise"),
        ("original", "ablated", "worse"),
        ("ablated", "original", "better"),
    ],
)
def test_verdict(models, metric_name, before, after, expected):
    metric = build_metrics(Task([]))[metric_name]
    assert compare_on_metric(models[before], models[after], metric).verdict == expected
