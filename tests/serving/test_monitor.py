import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency
from sklearn.metrics import mean_absolute_error, roc_auc_score

import tabstudy
from tabstudy.evaluation.sampling_design import SamplingDesign
from tabstudy.serving import monitoring, reference
from tabstudy.serving.dependence import NewSample
from tabstudy.serving.distributions import Distribution
from tabstudy.serving.reference import Reference
from tests.support import evaluate_frame, generate_frame, make_model_config

METRICS = ["roc_auc", "accuracy"]


@pytest.fixture(scope="module")
def study():
    models = {name: make_model_config(name) for name in ("baseline", "logistic", "forest")}
    return evaluate_frame(generate_frame(), models=models, metrics=METRICS)


def score_frame(directory, frame):
    champion = tabstudy.load(directory)
    return monitoring.ScoredFile(
        champion, Reference.load(directory, "It"), champion.reader.read(frame)
    )


def describe_frame(study, frame, name=None):
    scored_file = score_frame(study.saved(name), frame)
    return "\n".join(monitoring.describe_file("new.csv", scored_file, study.study.task))


@pytest.mark.parametrize("name", ["forest", "baseline"])
def test_same_distribution_shows_no_drift(study, name):
    directory = study.saved(name)
    for seed, rows in enumerate([20, 40, 100, 400, 3_000], start=1):
        scored_file = score_frame(directory, generate_frame(rows=rows, seed=seed).drop(columns="y"))
        text = "\n".join(monitoring.describe_file("new.csv", scored_file, study.study.task))
        assert "None of the 3 columns has drifted." in text
        assert "**moved**" not in text
        assert "nothing to score" in text


def test_drifts_are_sorted_by_importance(study):
    frame = generate_frame(seed=1)
    frame["a"] += 0.7
    frame["b"] *= 5  # the largest drift, in a column that does not bear on the target
    frame["kind"] = frame["kind"].replace({"green": "<b>teal|"})
    text = describe_frame(study, frame, "logistic")
    assert re.findall(r"(?m)^\| `(\w+)` \| \d+% \|", text) == ["a", "kind", "b"]
    assert f"rare or new values 0% → {(frame['kind'] == '<b>teal|').mean():.0%}" in text
    assert "| probability of `q` | **moved** |" in text


def test_scores_match_sklearn_on_unseen_rows(study, tmp_path):
    new_rows = generate_frame(seed=1)
    pd.concat([generate_frame()[:150], new_rows, new_rows[:9].assign(y=None)]).to_excel(
        tmp_path / "new.xlsx", index=False
    )
    text = describe_frame(study, tmp_path / "new.xlsx", "logistic")
    assert "559 rows, 550 of them labelled" in text
    assert "400 rows are scored, and 150 that the model was fitted on are left out." in text
    expected = roc_auc_score(
        new_rows["y"], tabstudy.load(study.saved("logistic")).predict_proba(new_rows)[:, 1]
    )
    test = study.result.entries["logistic"].scores["test"]["roc_auc"]
    assert f"| `roc_auc` | {test:.4f} | {expected:.4f} |" in text


def test_scores_use_row_weights():
    old, new = (
        generate_frame(classes=0, seed=seed).assign(w=np.arange(400) % 3) for seed in (0, 1)
    )
    study = evaluate_frame(
        old, models={"ridge": make_model_config("ridge")}, metrics=["mae"], weight="w"
    )
    predicted = tabstudy.load(study.saved()).predict(new)
    expected = mean_absolute_error(new["y"], predicted, sample_weight=new["w"])
    assert f" | {expected:.4f} | " in describe_frame(study, new)


def test_comparison_excludes_training_rows(study):
    earlier = evaluate_frame(
        generate_frame(seed=2), models={"baseline": make_model_config("baseline")}, metrics=METRICS
    )
    frame = pd.concat([generate_frame()[:30], generate_frame(seed=2)[:20], generate_frame(seed=1)])
    scored_files = [score_frame(directory, frame) for directory in (earlier.saved(), study.saved())]
    text = "\n".join(monitoring.describe_comparison("main", *scored_files, study.study.task))
    assert "400 rows are scored, and 50 that either model was fitted on" in text
    assert text.count("**better**") == 2
    assert (
        "\n".join(
            monitoring.describe_comparison("main", *scored_files[::-1], study.study.task)
        ).count("**worse**")
        == 2
    )


def test_identifier_distinguishes_equal_rows():
    old, new = (
        generate_frame(seed=seed)[["kind", "y"]].assign(who=[f"{seed}-{n}" for n in range(400)])
        for seed in (0, 1)
    )
    study = evaluate_frame(old, ids=["who"], group="who")
    assert "400 rows are scored, and 25 that" in describe_frame(study, pd.concat([old[:25], new]))


def test_unused_column_is_monitored():
    steps = {"raw": {"unused": {"kind": "drop", "columns": ["b"]}}}
    new = generate_frame(seed=1)
    text = describe_frame(
        evaluate_frame(generate_frame(), features=steps), new.assign(b=new["b"] + 5)
    )
    assert "| `b` | 0% |" in text


def test_shift_matches_scipy():
    distribution = Distribution.from_column(pd.Series([10.0] * 950 + [3.0] * 50))
    shift = distribution.measure_shift(
        pd.Series([10.0] * 150 + [3.0] * 50), NewSample(SamplingDesign(np.arange(200)))
    )
    expected = chi2_contingency([[950, 50], [150, 50]], False, "log-likelihood").pvalue
    assert shift.p_value == pytest.approx(expected, rel=1e-6, abs=0)
    assert shift.stability_index == pytest.approx(0.2 * np.log(0.25 / 0.05 * 0.95 / 0.75), abs=0.01)


@pytest.fixture(scope="module")
def reference_contents():
    """The reference file of one study with a rare label, from two saves."""
    frame = generate_frame()
    frame.loc[1, "kind"] = "Ada Lovelace"
    study = evaluate_frame(frame)
    return [(study.saved() / reference.FILE).read_bytes() for _ in range(2)]


def test_reference_is_deterministic(reference_contents):
    assert reference_contents[0] == reference_contents[1]


def test_reference_omits_rare_labels(reference_contents):
    assert b"green" in reference_contents[0]
    assert b"Lovelace" not in reference_contents[0]
