from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics

from tabstudy.core.summary import Finding
from tabstudy.report.topics import answer, setup
from tests.report.cases import (
    build_evidence,
    flip_labels,
    get_default_evidence,
    override_study,
    override_test_predictions,
)
from tests.support import generate_frame, make_model_config


def get_reason_lines(inputs):
    return [(reason.label, reason.text) for reason in setup.build_reasons(inputs)]


def test_score_grid_compares_with_baseline():
    inputs = get_default_evidence()
    truth, predicted = inputs.table.test.target, inputs.test_outcomes["linear"].decided
    accuracy = metrics.accuracy_score(truth, predicted)
    baseline = np.mean(truth == np.bincount(inputs.table.train.target).argmax())
    result = answer.build_answer(inputs)
    assert result.scores.header[1:] == ["linear", "baseline"]
    name, *scores = result.scores.rows[0]
    assert name.detail == f"It gets {accuracy:.1%} of the rows right."
    assert [cell.text for cell in scores] == [f"{accuracy:.4f}", f"{baseline:.4f}"]
    assert not result.cards[1].caution


def test_implicit_baseline_predicts_mean():
    inputs = build_evidence(generate_frame(0), metrics=["mae"])
    expected = np.abs(inputs.table.test.target - inputs.table.train.target.mean()).mean()
    assert float(answer.build_answer(inputs).scores.rows[0][2].text) == pytest.approx(
        expected, 1e-3
    )


def test_champion_below_baseline_is_flagged():
    inputs = override_test_predictions(
        get_default_evidence(), linear=flip_labels(get_default_evidence().table.test.target, True)
    )
    card = answer.build_answer(inputs).cards[1]
    assert card.caution
    assert card.text.endswith("which is better.")


@pytest.mark.parametrize(
    ("champion", "competitor", "headline"),
    [
        ("tree", make_model_config("tree", random_state=1), "Ties with rival"),
        ("tree", make_model_config("baseline"), "Beats rival"),
        ("rival", make_model_config("baseline"), "Trails tree"),
    ],
)
def test_comparison_names_runner_up(champion, competitor, headline):
    models = {"tree": make_model_config("tree"), "rival": competitor}
    inputs = build_evidence(generate_frame(), models=models, champion=champion)
    assert answer.build_answer(inputs).cards[2].headline == headline


def test_dropped_columns_list_leaks_first():
    reasons = {"leaks": {"a": "it is y / 2", "b": "it is y + 1"}, "drop": {"kind": "it is noise"}}
    result = get_reason_lines(
        override_study(get_default_evidence(), drop=["a", "kind", "c"], reasons=reasons)
    )
    assert result[1:-1] == [
        ("Leak, dropped", "a: it is y / 2."),
        ("Dropped", "kind: it is noise."),
        ("Dropped", "c."),
    ]


def test_allowed_leak_is_reported():
    leak = Finding(kind="target", columns=["a"], evidence="a tells.", culprit="a", allowed="Fair")
    summary = get_default_evidence().summary.model_copy(update={"audit": [leak]})
    assert get_reason_lines(replace(get_default_evidence(), summary=summary))[1:] == [
        ("Leak, allowed", "a tells. The study's reason: Fair.")
    ]


def test_clean_audit_reports_no_leak():
    assert "no leak" in get_reason_lines(get_default_evidence())[-1][1]


@pytest.mark.parametrize(
    ("by", "expected_overlap"),
    [("group", "none is on both sides"), ("random", "100.0% of the test rows")],
)
def test_split_reports_group_overlap(by, expected_overlap):
    frame = generate_frame().assign(customer=[f"c{index // 8}" for index in range(400)])
    settings = {"group": "customer", "split": {"by": by}, "reasons": {"split": "So be it."}}
    (_, text), split_reason = get_reason_lines(build_evidence(frame, ["customer"], **settings))[:2]
    assert f"Each customer has 8 rows, and {expected_overlap}" in text
    assert split_reason == ("Why this split", "So be it.")


def test_reported_threshold_matches_decision():
    inputs = build_evidence(generate_frame(), metrics=["f1"], decision={"threshold": "auto"})
    threshold = float(setup.describe_decision(inputs).split("probability of ")[1].split(". ")[0])
    test = inputs.test_outcomes[inputs.champion]
    assert np.array_equal(test.decided, test.scores[:, 1] > threshold)
