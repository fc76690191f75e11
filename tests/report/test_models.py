"""Topics on the models' scores and errors."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.linear_model import Ridge

from tabstudy.core.processes import open_process_pool
from tabstudy.evaluation import curves
from tabstudy.evaluation.outcome import Outcome
from tabstudy.evaluation.sampling_design import SamplingDesign
from tabstudy.report.parts.formatting import format_percent
from tabstudy.report.topics import (
    blend,
    calibration,
    classes,
    costs,
    folds,
    lags,
    novelty,
    refits,
    residuals,
    scorecard,
    search,
    subgroups,
    thresholds,
)
from tests.report.cases import (
    build_evidence,
    build_panels_by_name,
    flip_labels,
    get_default_evidence,
    override_study,
    override_test_predictions,
)
from tests.support import generate_frame, make_model_config, make_recipe


def test_scorecard_matches_scikit_learn():
    inputs = get_default_evidence()
    truth, tree, linear = (
        inputs.table.test.target,
        inputs.test_outcomes["tree"],
        inputs.test_outcomes["linear"],
    )
    result = build_panels_by_name(scorecard, inputs)
    table = result["scorecard"].table.set_index(["model", "metric"])
    areas = [metrics.roc_auc_score(truth, test.scores[:, 1]) for test in (tree, linear)]
    assert table.loc["tree", "roc_auc"]["score"] == pytest.approx(areas[0])
    assert table.loc["tree", "roc_auc"]["difference"] == pytest.approx(areas[0] - areas[1])
    expected = stats.binomtest(int((tree.decided == truth).sum()), len(truth)).proportion_ci()
    assert list(table.loc["tree", "accuracy"][["low", "high"]]) == pytest.approx(expected, abs=0.01)


def test_gain_matches_error_rates():
    inputs = get_default_evidence()
    truth, linear = inputs.table.test.target, inputs.test_outcomes["linear"]
    result = build_panels_by_name(scorecard, inputs)
    majority_class = np.bincount(inputs.table.train.target).argmax()
    errors, baseline_errors = np.mean(linear.decided != truth), np.mean(truth != majority_class)
    champion_row = result["gain"].table.iloc[0]
    assert list(champion_row[1:]) == pytest.approx(
        [baseline_errors - errors, errors, baseline_errors, 1 - errors / baseline_errors]
    )
    assert result["gain"].finding.endswith("less error.")


def test_scorecard_names_better_models():
    truth = get_default_evidence().table.test.target
    poor = flip_labels(truth, np.arange(len(truth)) % 4 == 0)
    result = build_panels_by_name(
        scorecard,
        override_test_predictions(get_default_evidence(), linear=poor, blend=poor, tree=truth),
    )
    finding = result["scorecard"].finding
    assert "It trails tree" in finding
    assert finding.endswith("It ties with blend. It beats baseline.")


def test_lower_loss_is_better():
    by_loss = build_panels_by_name(
        scorecard, override_study(get_default_evidence(), metrics=["log_loss"])
    )["scorecard"]
    assert "baseline" in by_loss.finding.partition("It beats")[2]


def test_worse_champion_has_more_error():
    wrong = override_test_predictions(
        get_default_evidence(), linear=flip_labels(get_default_evidence().table.test.target, True)
    )
    assert build_panels_by_name(scorecard, wrong)["gain"].finding.endswith("more error.")


@pytest.fixture(scope="module")
def ridge_evidence():
    frame = generate_frame(0, rows=1_000)[["a", "y"]]
    return build_evidence(
        frame, models={"linear": make_model_config("ridge", alpha=1e-9)}, champion="linear"
    )


def compute_ridge_score(train, validation):
    ridge = Ridge(1e-9).fit(train.features, train.target)
    return ridge.score(validation.features, validation.target)


def test_fold_scores_match_reference_fits(ridge_evidence):
    inputs = ridge_evidence
    train, is_last_fold = inputs.table.train, inputs.table.train.rows["fold"].to_numpy() == 5
    fold_train, fold = (
        train.select_rows(np.flatnonzero(~is_last_fold)),
        train.select_rows(np.flatnonzero(is_last_fold)),
    )
    scores = build_panels_by_name(folds, inputs)["folds"].table.set_index("rows")["score"]
    expected = [
        compute_ridge_score(train, train),
        compute_ridge_score(fold_train, fold),
        compute_ridge_score(train, inputs.table.test),
    ]
    assert list(scores[["train", "fold 5", "test"]]) == pytest.approx(expected)


@pytest.fixture(scope="module")
def refit_panels(ridge_evidence):
    return build_panels_by_name(refits, ridge_evidence)


def test_learning_curve_matches_reference_fits(ridge_evidence, refit_panels):
    result, train = refit_panels, ridge_evidence.table.train
    is_last_fold = train.rows["fold"].to_numpy() == 5
    fold_train, fold = (
        train.select_rows(np.flatnonzero(~is_last_fold)),
        train.select_rows(np.flatnonzero(is_last_fold)),
    )
    parts = [
        *map(fold_train.select_rows, refits.select_nested_samples(fold_train.fold_groups)),
        fold_train,
    ]
    assert list(result["learning"].table["rows"]) == [40, 160, 320, 640]
    assert list(result["learning"].table["validation"]) == pytest.approx(
        [compute_ridge_score(part, fold) for part in parts]
    )
    assert result["learning"].finding.endswith("Chance could account for that.")


def test_timings_are_of_largest_refit(refit_panels):
    cost = refit_panels["timings"].table.iloc[0]
    assert cost["rows"] == 320
    assert 0 < cost["fit_seconds"] < 5


@pytest.mark.long
def test_worker_peak_memory_excludes_parent():
    allocation = np.ones(500_000_000, dtype=np.uint8)
    with open_process_pool(1, "spawn") as pool:
        worker_peak_mb = pool.submit(refits._get_peak_memory_mb).result()
    assert 0 < worker_peak_mb < allocation.nbytes / 1e6 < refits._get_peak_memory_mb()


def test_learning_verdict_follows_loss():
    inputs = override_study(get_default_evidence(0), metrics=["mae"])
    good, poor, design = (
        inputs.test_outcomes["linear"],
        inputs.test_outcomes["baseline"],
        inputs.test_design,
    )
    assert "clear gain" in refits.describe_learning_curve(inputs, "m", {1: poor, 2: good}, design)
    assert "clear loss" in refits.describe_learning_curve(inputs, "m", {1: good, 2: poor}, design)


@pytest.fixture(scope="module")
def search_evidence():
    searched = make_recipe("tree", search={"space": {"max_depth": [1, 4]}}).model
    models = {
        "tree": searched,
        "linear": make_model_config("ridge"),
        "baseline": make_model_config("baseline"),
    }
    return build_evidence(generate_frame(0), models=models, metrics=["rmse"])


def test_search_lists_selected_candidate_first(search_evidence):
    result = build_panels_by_name(search, search_evidence)["search"]
    assert "it chose max_depth=4" in result.grids[0].finding
    assert result.table["score"].is_monotonic_increasing
    assert list(result.table["score"]) == pytest.approx(
        result.table.filter(like="fold").mean(axis=1)
    )


def test_blend_weights_reproduce_blend(search_evidence):
    inputs = search_evidence
    weights = build_panels_by_name(blend, inputs)["blend"].table
    mixed = sum(inputs.test_outcomes[name].scores * share for name, share, _ in weights.to_numpy())
    assert mixed == pytest.approx(inputs.test_outcomes["blend"].scores)
    assert weights["model"][0] == "linear"


def test_class_metrics_match_scikit_learn():
    inputs = get_default_evidence(3)
    truth, predicted = inputs.table.test.target, inputs.test_outcomes["linear"].decided
    result, matrix = (
        build_panels_by_name(classes, inputs),
        metrics.confusion_matrix(truth, predicted),
    )
    table = result["classes"].table
    assert (
        pytest.approx(
            np.array(metrics.precision_recall_fscore_support(truth, predicted, average=None))
        )
        == table[["precision", "recall", "f1", "rows"]].to_numpy().T
    )
    assert list(table["missed"]) == list(matrix.sum(axis=1) - matrix.diagonal())
    assert list(table["false_alarms"]) == list(matrix.sum(axis=0) - matrix.diagonal())
    assert list(result["confusion"].table["rows"]) == list(matrix.ravel())


def test_worst_class_is_named():
    inputs = get_default_evidence(3)
    truth = inputs.table.test.target
    overridden = build_panels_by_name(
        classes, override_test_predictions(inputs, linear=np.where(truth == 2, 0, truth))
    )
    assert "Recall is lowest for the class r" in overridden["classes"].finding
    assert f"take r for p ({(truth == 2).sum()})" in overridden["confusion"].finding


def test_perfect_classifier_has_no_errors():
    inputs = get_default_evidence(3)
    truth = inputs.table.test.target
    perfect = build_panels_by_name(classes, override_test_predictions(inputs, linear=truth))
    assert perfect["classes"].finding == "linear misses no test row."
    assert "commonest" not in perfect["confusion"].finding


def test_errors_are_counted_by_group():
    customers = np.arange(400) // 8
    frame = generate_frame().assign(
        who=customers.astype(str), y=np.array(["p", "q"])[customers % 2]
    )
    inputs = build_evidence(frame, ["who"], group="who", split={"by": "group"}, champion="tree")
    truth, groups = inputs.table.test.target, inputs.test_design.groups
    missed = groups == groups[truth == 1][0]
    result = build_panels_by_name(
        classes, override_test_predictions(inputs, tree=flip_labels(truth, missed))
    )["classes"]
    assert f"tree misses 8 of {truth.sum()} rows" in result.finding
    assert f"for 1 of the {truth.sum() // 8} that have any" in result.finding


def test_reported_auc_matches_curves():
    inputs = get_default_evidence(3)
    truth, test = inputs.table.test.target, inputs.test_outcomes["linear"]
    result, expected_auc = (
        build_panels_by_name(thresholds, inputs),
        metrics.roc_auc_score(truth, test.scores, multi_class="ovr"),
    )
    class_curves = result["roc"].table.query("point == 'curve'").groupby("class")
    areas = [metrics.auc(part["false_positive_rate"], part["recall"]) for _, part in class_curves]
    assert f"is {expected_auc:.4f}" in result["roc"].finding
    assert np.mean(areas) == pytest.approx(expected_auc, abs=0.002)
    plotted = curves.build_plot_tables(test, inputs.classes)["roc"]
    assert metrics.auc(*plotted.to_numpy().T) == pytest.approx(expected_auc, abs=0.004)


def test_operating_points_match_scikit_learn():
    inputs = get_default_evidence(3)
    truth, test = inputs.table.test.target, inputs.test_outcomes["linear"]
    result = build_panels_by_name(thresholds, inputs)
    points = result["precision_recall"].table.query("point == 'decision'")
    precision, recall, *_ = metrics.precision_recall_fscore_support(
        truth, test.decided, average=None
    )
    assert (
        pytest.approx(np.array([precision, recall])) == points[["precision", "recall"]].to_numpy().T
    )


def test_curves_use_row_weights():
    rng = np.random.RandomState(0)
    truth, scores, weights = rng.rand(60) < 0.4, rng.rand(60), rng.rand(60) + 1
    result = curves.compute_threshold_rates(truth, scores, weights)
    false_positive_rates, true_positive_rates, _ = metrics.roc_curve(
        truth, scores, sample_weight=weights, drop_intermediate=False
    )
    assert (
        pytest.approx(np.array([false_positive_rates, true_positive_rates]))
        == result.iloc[:, :2].to_numpy().T
    )
    assert curves.compute_decision_rates(truth, scores > 0.5, weights)["precision"][
        0
    ] == pytest.approx(metrics.precision_score(truth, scores > 0.5, sample_weight=weights))


def test_decision_without_positives_is_reported():
    result = build_panels_by_name(
        thresholds, override_test_predictions(get_default_evidence(), linear=0)
    )["precision_recall"]
    assert result.finding.endswith("Its decision calls no row q.")


def test_champion_curve_is_drawn_last():
    result = build_panels_by_name(
        thresholds, override_test_predictions(get_default_evidence(), linear=0)
    )["precision_recall"]
    assert result.charts[0].traces[-2]["line"]["color"] == get_default_evidence().get_colour(
        "linear"
    )


def test_calibration_matches_scikit_learn():
    predicted = np.repeat([0.25, 0.75], 200)
    truth = np.tile([0, 0, 0, 1], 100) ^ (predicted > 0.5)
    calibrated = Outcome(truth, np.column_stack([1 - predicted, predicted]), "probability")
    overconfident = replace(
        calibrated, scores=np.where(calibrated.scores > 0.5, [0.75, 0.95], [0.05, 0.25])
    )
    table = calibration.compute_reliability_table(overconfident, SamplingDesign(np.arange(400)))
    expected = np.array(
        calibration_curve(truth, overconfident.scores[:, 1], n_bins=10, strategy="uniform")
    )
    for result in (table, curves.tabulate_calibration(overconfident)):
        assert pytest.approx(expected) == result[["observed", "predicted"]].to_numpy().T
    assert calibration.describe_calibration("m", table) == (
        "m's probabilities are off by 10.0 points on average. The widest clear gap is where it "
        "says 95.0%, and 75.0% come true."
    )
    assert "chance could" in calibration.describe_calibration(
        "m", calibration.compute_reliability_table(calibrated, SamplingDesign(np.arange(400)))
    )


def test_residuals_locate_largest_noise():
    rng = np.random.RandomState(0)
    level = rng.choice([10.0, 20.0, 30.0], 6_000)
    frame = pd.DataFrame({"a": level, "y": level + rng.randn(6_000) * np.where(level == 20, 3, 1)})
    inputs = build_evidence(frame, split={"test_size": 0.5})
    result = build_panels_by_name(residuals, inputs)
    middle = result["residuals"].table.iloc[1]
    assert list(middle[:4]) == pytest.approx([20, 0, *stats.norm(0, 3).interval(0.9)], abs=0.4)
    assert f"about {middle['predicted']:.2f}:" in result["residuals"].finding


def test_coverage_is_reported_at_90_percent():
    result = build_panels_by_name(
        residuals, replace(get_default_evidence(0), coverage={"0.8": 0.81, "0.9": 0.85})
    )
    assert result["intervals"].finding.startswith("90% intervals hold the true value for 85.0%")


def test_costs_are_by_true_class():
    test = Outcome(np.array([0, 0, 0, 1, 1]), np.eye(2)[[1, 1, 0, 0, 1]], "probability")
    table = costs.compute_class_costs(test, ["good", "bad"], {"bad": 10})
    assert table[["missed", "cost", "always"]].to_numpy() == pytest.approx(
        np.array([[2, 2 / 5, 20 / 5], [1, 10 / 5, 3 / 5]])
    )


def test_cost_finding_names_costliest_class():
    inputs = override_test_predictions(
        override_study(get_default_evidence(), decision={"costs": {"q": 10}}), linear=0
    )
    assert build_panels_by_name(costs, inputs)["costs"].finding.endswith(
        "for calling every row q. 100.0% of that is for missed rows of q."
    )


def test_disjoint_subgroup_intervals_are_named():
    counts = {"tiny": (1, 3), "Black": (95, 178), "White": (2356, 3485), "Asian": (80, 133)}
    rows = [
        (
            name,
            true_positives / size,
            *stats.binomtest(true_positives, size).proportion_ci(method="wilson"),
        )
        for name, (true_positives, size) in counts.items()
    ]
    table = pd.DataFrame(rows, columns=["subgroup", "value", "low", "high"])
    assert subgroups.describe_differences(table, format_percent) == (
        "It is clearly lower for Black (53.4%) than for White (67.6%)."
    )
    assert (
        subgroups.describe_differences(table.drop(1), format_percent)
        == "No two subgroups clearly differ."
    )


@pytest.mark.parametrize("class_count", [2, 0])
def test_subgroup_metrics_match_scikit_learn(class_count):
    inputs = override_study(get_default_evidence(class_count), report={"subgroups": ["kind"]})
    red = (inputs.table.test.features["kind"] == "red").to_numpy()
    truth, predicted = (
        inputs.table.test.target[red],
        inputs.test_outcomes["linear"].decided[red],
    )
    expected = [metrics.mean_absolute_error(truth, predicted)]
    if class_count:
        expected = list(
            metrics.recall_score(truth, predicted, average=None)[::-1] * [1, -1] + [0, 1]
        )
    table = build_panels_by_name(subgroups, inputs)["subgroups"].table
    assert list(table["value"][table["subgroup"] == "red"]) == pytest.approx(expected)


def test_seen_and_novel_rows_are_scored_separately():
    frame = generate_frame().assign(a=lambda rows: rows["a"].round(1))
    inputs = build_evidence(frame, report={"profile_ignores": ["b"]}, champion="tree")
    train, test = (
        list(zip(part.features["a"] + 0.0, part.features["kind"].cat.codes, strict=True))
        for part in (inputs.table.train, inputs.table.test)
    )
    seen = np.array([profile in train for profile in test])
    overridden = override_test_predictions(
        inputs, tree=flip_labels(inputs.table.test.target, ~seen)
    )
    table = build_panels_by_name(novelty, overridden)["novelty"].table
    assert table[["rows", "score"]].to_numpy().tolist() == [[seen.sum(), 1], [(~seen).sum(), 0]]


def test_lags_compare_with_last_value():
    steps = np.random.RandomState(0).randn(10, 60)
    frame = pd.DataFrame({"y": steps.cumsum(axis=1).ravel(), "day": np.tile(np.arange(60.0), 10)})
    frame["shop"] = np.repeat(list("abcdefghij"), 60)
    inputs = build_evidence(
        frame,
        **{"group": "shop", "time": "day", "split": {"by": "time"}, "lags": {"horizon": 2}},
        **{
            "models": {"flat": make_model_config("baseline")},
            "champion": "flat",
            "metrics": ["mae"],
        },
    )
    expected = frame.groupby("shop")["y"].diff(2).abs()[inputs.table.test.rows["row"]].mean()
    result = build_panels_by_name(lags, inputs)["lags"]
    assert "flat trails repeating the last known value" in result.finding
    assert float(result.finding.split("against ")[1].split(". ")[0]) == pytest.approx(
        expected, 1e-3
    )
    assert "earlier test labels that are at least 2 periods old" in result.note
