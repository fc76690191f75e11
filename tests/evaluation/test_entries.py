"""Blends, calibration, decisions and the choice of a champion."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, log_loss, r2_score

from tabstudy.core.errors import TabstudyError
from tabstudy.core.predictions import Predictions
from tabstudy.core.task import Task
from tabstudy.evaluation import blending
from tabstudy.evaluation.cross_fitting import cross_fit
from tabstudy.evaluation.metrics import build_metrics
from tabstudy.evaluation.scoring import ScoredPredictions, rank_models
from tabstudy.serving.final_model import assemble_predictor, refit_predictor
from tests.support import evaluate_frame, generate_frame, make_model_config, make_recipe


def build_lineup(*names):
    return {name: make_model_config(name) for name in names}


def make_imbalanced_frame(row_count=3000):
    random = np.random.RandomState(0)
    frame = pd.DataFrame(random.randn(row_count, 2), columns=["a", "b"])
    probability = 1 / (1 + np.exp(3.5 - 1.5 * frame["a"]))
    return frame.assign(y=np.where(random.rand(row_count) < probability, "q", "p"))


def build_predictions(target, scores, folds, classes=(), forward=False):
    rows = pd.DataFrame({"target": target, "fold": folds}).assign(row=lambda f: f.index, group=0)
    output = "probability" if classes else "value"
    return Predictions(rows, np.reshape(scores, (len(rows), -1)), output, list(classes), forward)


def test_blend_recovers_true_weights():
    first, second, unused, noise = np.random.RandomState(0).randn(4, 2000, 1)
    truth = (0.6 * first + 0.4 * second + 0.1 * noise)[:, 0]
    weights = blending.learn_weights([first, second, unused, -first], truth, None, Task())
    assert weights == pytest.approx([0.6, 0.4, 0, 0], abs=0.03)
    assert weights[2:] == [0, 0]


def test_refit_adds_rounds_for_small_weight():
    booster = make_recipe("lightgbm", early_stopping=5, n_estimators=500).model
    study = evaluate_frame(generate_frame(), models=build_lineup("linear") | {"lightgbm": booster})
    alone = study.result.entries["lightgbm"]
    runs = alone.runs | study.result.entries["linear"].runs
    weights = {"lightgbm": 0.25, "linear": 0.75}
    blend = alone.model_copy(update={"name": "blend", "weights": weights, "runs": runs})
    fits = refit_predictor(alone, study.table), refit_predictor(blend, study.table).members[0]
    rounds_alone, rounds_in_blend = (fit.estimator.model.current_iteration() for fit in fits)
    assert rounds_in_blend == pytest.approx(1.75 * rounds_alone, abs=2)


def test_blend_of_noise_scores_at_chance():
    random, aucs = np.random.RandomState(0), []
    folds = np.arange(240) % 6 - 1 + (np.arange(240) % 6 > 0)
    train_indices = [np.flatnonzero((folds > 0) & (folds != fold)) for fold in range(1, 6)]
    task = Task(["p", "q"], ["roc_auc"])
    for _ in range(20):
        target, probabilities = random.randint(2, size=240), random.uniform(0.3, 0.7, (30, 240))
        members = {
            str(index): build_predictions(target, np.column_stack([1 - p, p]), folds, task.classes)
            for index, p in enumerate(probabilities)
        }
        aucs.append(
            cross_fit(members, train_indices, task, True).scored.compute_cv_score(
                build_metrics(task)["roc_auc"]
            )
        )
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.025)  # weights from all folds give over .6


def test_test_labels_do_not_affect_selection():
    frame = generate_frame(classes=0)
    models = {
        "tree": make_recipe("tree", search={"space": {"max_depth": [1, 3, 6]}}).model,
        "lightgbm": make_recipe("lightgbm", early_stopping=3).model,
        "svm": make_model_config("svm"),
    }
    settings = {"classes": ["low", "high"], "cut": True, "metrics": ["roc_auc", "f1", "log_loss"]}
    settings |= {"decision": {"threshold": "auto"}, "features": {"raw": {"m": {"kind": "target"}}}}
    before = evaluate_frame(frame, models=models, **settings)
    test_rows = before.table.test.rows["row"]
    frame.loc[test_rows, "y"] = np.random.RandomState(0).permutation(frame["y"][test_rows])
    after = evaluate_frame(frame, models=models, **settings)

    assert after.result.champion == before.result.champion
    assert set(before.result.entries) == {"tree", "lightgbm", "svm", "blend"}
    for name, old in before.result.entries.items():
        new = after.result.entries[name]
        assert new.model_dump(exclude={"scores"}) == old.model_dump(exclude={"scores"})
        assert new.scores["cv"] == old.scores["cv"]
        assert new.scores["test"]["roc_auc"] < old.scores["test"]["roc_auc"] - 0.15


@pytest.mark.parametrize("classes", [0, 3])
def test_assembled_predictor_reproduces_test_scores(classes):
    names = ("ridge", "tree", "mlp") if classes == 0 else ("svm", "tree", "naive_bayes")
    study = evaluate_frame(generate_frame(classes), models=build_lineup(*names))
    assert len(study.result.entries["blend"].weights) > 1
    for name, entry in study.result.entries.items():
        scores = assemble_predictor(entry, study.runs, study.table).predict_scores(
            study.table.test.features
        )
        np.testing.assert_allclose(scores, study.result.scored[name].test.scores, atol=1e-9)


def test_time_split_learns_from_earlier_folds():
    random, folds = np.random.RandomState(0), np.repeat([1, 2, 3, -1], 100)
    truth, noise = random.randn(2, 400)
    train_indices = [np.flatnonzero((folds > 0) & (folds < fold)) for fold in (1, 2, 3)]
    early, late = np.where(folds == 1, truth, noise), np.where(folds == 1, noise, truth)
    members = {
        n: build_predictions(truth, s, folds, forward=True)
        for n, s in (("early", early), ("late", late))
    }
    weights = cross_fit(members, train_indices, Task(), calibrate=False).weights
    assert weights[:2] == [{"early": 0.5, "late": 0.5}, {"early": 1}]
    assert weights[-1]["late"] > 0.6


def test_time_split_pools_r2_variance():
    random, folds = np.random.RandomState(0), np.repeat([1, 2, 3], [50, 100, 150])
    truth = random.randn(300) * np.where(folds == 2, 0.01, 3)
    predicted = truth + random.randn(300)
    r2 = build_metrics(Task())["r2"]
    assert ScoredPredictions(build_predictions(truth, predicted, folds)).compute_cv_score(r2) < -100
    by_time = ScoredPredictions(build_predictions(truth, predicted, folds, forward=True))
    assert by_time.compute_cv_score(r2) == pytest.approx(r2_score(truth, predicted))


def test_undefined_folds_rank_last():
    target, folds = np.tile([0, 1], 50), np.repeat(np.arange(1, 6), 20)
    task = Task(["p", "q"], ["precision"])

    def score_labels(labels):
        return ScoredPredictions(build_predictions(target, np.eye(2)[labels], folds, task.classes))

    models = {
        "partial": score_labels(target * (folds == 1)),
        "complete": score_labels(np.ones(100, int)),
    }
    assert rank_models(task, models) == ["complete", "partial"]
    assert models["partial"].compute_scores(task)["cv"] == {}


@pytest.mark.parametrize(
    ("settings", "expected"),
    [({"metrics": ["log_loss"]}, "logistic"), ({"champion": "baseline"}, "baseline")],
    ids=["best", "pinned"],
)
def test_champion_selection(settings, expected):
    study = evaluate_frame(
        generate_frame(), models=build_lineup("baseline", "logistic"), **settings
    )
    assert study.result.champion == expected


@pytest.fixture(scope="module")
def imbalanced_study():
    models = build_lineup("logistic", "svm")
    models["balanced"] = make_model_config("logistic", class_weight="balanced")
    return evaluate_frame(make_imbalanced_frame(), models=models, metrics=["log_loss", "roc_auc"])


def test_calibrated_model_is_not_recalibrated(imbalanced_study):
    assert imbalanced_study.result.entries["logistic"].calibration is None


@pytest.mark.parametrize("name", ["svm", "balanced"])
def test_calibration_reaches_optimal_log_loss(imbalanced_study, name):
    test = imbalanced_study.table.test
    expected = log_loss(test.target, 1 / (1 + np.exp(3.5 - 1.5 * test.features["a"])))
    actual = imbalanced_study.result.entries[name].scores["test"]["log_loss"]
    assert actual == pytest.approx(expected, rel=0.03)


def test_calibration_is_skipped_if_recall_falls():
    models = {"balanced": make_model_config("logistic", class_weight="balanced")}
    study = evaluate_frame(make_imbalanced_frame(), models=models, metrics=["roc_auc", "recall"])
    assert study.result.entries["balanced"].calibration is None


def test_threshold_applies_to_margin_model():
    study = evaluate_frame(
        generate_frame(), models=build_lineup("svm"), decision={"threshold": 0.2}
    )
    test = study.result.scored["svm"].test
    assert list(test.decided) == list(test.scores[:, 1] > 0.2)
    assert test.decided.mean() > 0.6


def test_threshold_on_uncalibrated_margins_is_rejected():
    settings = {"models": build_lineup("svm"), "decision": {"threshold": 0.2}}
    with pytest.raises(TabstudyError, match="svm gives margins"):
        evaluate_frame(generate_frame(), **settings, calibrate=False)


def test_auto_threshold_optimizes_first_decision_metric():
    settings = {"metrics": ["roc_auc", "f1", "accuracy"], "decision": {"threshold": "auto"}}
    result = evaluate_frame(
        make_imbalanced_frame(), models=build_lineup("logistic"), **settings
    ).result
    scored = result.scored["logistic"]
    rows = scored.select_outcome(np.concatenate(scored.predictions.folds))

    def compute_f1(threshold):
        return f1_score(rows.truth, rows.scores[:, 1] > threshold)

    learned = result.entries["logistic"].decision.threshold
    assert compute_f1(learned) >= max(map(compute_f1, np.linspace(0.02, 0.6, 30))) - 0.005
    assert compute_f1(learned) > compute_f1(0.5) + 0.1


def test_costs_determine_decision_and_search():
    searched = make_recipe("tree", search={"space": {"min_samples_leaf": [2000, 100]}}).model
    settings = {"metrics": ["cost"], "decision": {"costs": {"q": 10, "p": 1}}}
    result = evaluate_frame(make_imbalanced_frame(), models={"tree": searched}, **settings).result
    test, run = result.scored["tree"].test, result.entries["tree"].runs["tree"]
    assert list(test.decided) == list(test.scores[:, 1] > 1 / 11)
    assert run.model.params["min_samples_leaf"] == 100
    assert np.mean(run.candidates[1].scores) < 0.8 * np.mean(run.candidates[0].scores)


@pytest.mark.long
def test_time_split_search_on_noise_scores_at_chance():
    space = {"random_state": list(range(12))}
    searched = make_recipe(
        "tree", search={"space": space, "folds": 5}, max_features=1, min_samples_leaf=5
    )
    aucs = []
    for seed in range(6):
        random = np.random.RandomState(seed)
        frame = pd.DataFrame(random.randn(450, 4), columns=list("abcd"))
        frame = frame.assign(day=np.arange(450) // 15, y=random.choice(["p", "q"], 450))
        settings = {"time": "day", "split": {"by": "time"}, "metrics": ["roc_auc"]}
        entries = evaluate_frame(frame, models={"tree": searched.model}, **settings).result.entries
        aucs.append(entries["tree"].scores["cv"]["roc_auc"])
    assert np.mean(aucs) < 0.525  # selecting on the scoring folds would give 0.53
