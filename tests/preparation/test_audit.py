import numpy as np
import pandas as pd
import pytest
from sklearn import datasets

from tabstudy.core.errors import DataError
from tabstudy.inference.proposal import Hints, propose_study
from tabstudy.io.samples import savings
from tabstudy.preparation.audit.checks import enforce_audit
from tests.support import generate_frame, prepare_frame


def find_leaks(frame, ids=(), **settings):
    _, summary = prepare_frame(frame, ids, **settings)
    return [(finding.kind, finding.culprit) for finding in summary.audit if finding.is_blocking]


@pytest.fixture
def numbers():
    values = np.random.RandomState(0).uniform(1, 100, (600, 6)).round(2)
    return pd.DataFrame(values, columns=list("abcdef"))


@pytest.mark.parametrize(
    "formula",
    ["a + b", "3 * (a - b)", "a * b / 100", "a / b", "a * b / c", "a + 2 * b - c + d + 5"],
)
@pytest.mark.parametrize("match_fraction", [1, 0.75])
def test_arithmetic_target_is_leak(numbers, formula, match_fraction):
    target = numbers.eval(formula)
    frame = numbers.assign(
        y=target.where(numbers["f"] <= 100 * match_fraction, target.to_numpy()[::-1]).round(3)
    )
    ((kind, culprit),) = find_leaks(frame)
    assert kind == "target"
    assert culprit in formula


def test_copy_of_class_is_leak():
    frame = generate_frame()
    assert find_leaks(frame.assign(code=frame["y"] + "!")) == [("target", "code")]


def test_missingness_that_reveals_class_is_leak():
    frame = generate_frame()
    refund = frame["a"].abs().where(frame["y"] == "q")
    assert find_leaks(frame.assign(refund=refund)) == [("target", "refund")]


@pytest.fixture(scope="module")
def savings_frame(tmp_path_factory):
    path = tmp_path_factory.mktemp("savings") / "data.csv"
    savings.write_sample(path)
    return pd.read_csv(path).rename(columns={"Desired_Savings_Percentage": "y"})


def test_error_gives_formulas_and_fix(savings_frame):
    _, summary = prepare_frame(savings_frame)
    with pytest.raises(DataError) as error:
        enforce_audit("savings", summary.problem, summary.audit)
    assert "y = 100 x (Desired_Savings / Income)" in str(error.value)
    assert "Disposable_Income = Income - Rent - Loan_Repayment" in str(error.value)
    assert 'drop: ["Desired_Savings"]' in str(error.value)


@pytest.mark.parametrize(
    "settings", [{"drop": ["Desired_Savings"]}, {"allow": {"Desired_Savings": "for a test"}}]
)
def test_drop_or_allow_resolves_target_leak(savings_frame, settings):
    assert find_leaks(savings_frame, **settings) == []


@pytest.fixture(scope="module")
def customers():
    """Six monthly rows for each customer, with two identifiers and a constant target."""
    frame = generate_frame(rows=150).assign(who=[f"c{n}" for n in range(150)])
    months = [frame.assign(month=month, b=frame["b"] + month) for month in range(6)]
    frame = pd.concat(months, ignore_index=True)
    return frame.assign(name=frame["who"].where(frame.index % 7 > 0) + "x")


def test_strongest_identifier_is_reported_first(customers):
    assert find_leaks(customers, ["name", "who"])[0] == ("group", "who")


def test_drop_does_not_resolve_group_leak(customers):
    assert ("group", "who") in find_leaks(customers, ["name", "who"], drop=["who"])


@pytest.mark.parametrize(
    "settings",
    [
        {"split": {"by": "group"}},
        {"time": "month", "split": {"by": "time"}},
        {"allow": {"who": "for a test"}},
    ],
)
def test_split_or_allow_resolves_group_leak(customers, settings):
    assert find_leaks(customers, ["name", "who"], group="who", **settings) == []


def test_duplicate_rows_do_not_stop_study():
    (finding,) = prepare_frame(
        pd.concat([generate_frame(), generate_frame()[:40]], ignore_index=True)
    )[1].audit
    assert (finding.kind, finding.is_blocking) == ("repeats", False)


@pytest.mark.parametrize("name", ["wine", "breast_cancer", "diabetes", "iris"])
def test_public_datasets_have_no_false_positives(name):
    frame = getattr(datasets, f"load_{name}")(as_frame=True).frame.rename(columns={"target": "y"})
    frame = frame if name == "diabetes" else frame.astype({"y": "str"})
    assert [finding for finding in prepare_frame(frame)[1].audit if finding.kind != "repeats"] == []


def test_strong_predictor_and_unrelated_identifier_pass(numbers):
    noise = np.random.RandomState(1).randn(len(numbers))
    frame = numbers.assign(y=numbers["a"] + 4 * noise, shop=[f"s{n % 150}" for n in numbers.index])
    assert find_leaks(frame, ["shop"]) == []


@pytest.mark.parametrize(("rare_count", "expected"), [(9, [("target", "flag")]), (2, [])])
def test_copy_of_rare_class_needs_enough_rows(rare_count, expected):
    frame = generate_frame(rows=1000).assign(y="no", flag=0)
    frame.loc[: rare_count - 1, ["y", "flag"]] = "yes", 1
    assert find_leaks(frame) == expected


@pytest.mark.parametrize("max_days", [8, 60])
def test_date_difference_target_drops_later_date(tmp_path, max_days):
    random_state = np.random.RandomState(0)
    admitted = pd.Timestamp("2024") + pd.to_timedelta(random_state.randint(365, size=400), "D")
    stay = random_state.randint(1, max_days, size=400)
    frame = generate_frame().assign(
        admitted=admitted, left=admitted + pd.to_timedelta(stay, "D"), y=stay
    )
    frame.to_csv(tmp_path / "t.csv", index=False)
    proposal = propose_study("t", tmp_path / "t.csv", Hints("y"))
    assert proposal.summary.problem.drop == ["left"]
    assert proposal.summary.problem.split.by == "random"
    assert "likeliest culprit is left" in proposal.reasons.leaks["left"]
