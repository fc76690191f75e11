import numpy as np
import pandas as pd
import pytest

from tabstudy.core.errors import TabstudyError
from tabstudy.inference.proposal import Hints, propose_study
from tabstudy.io.samples import credit, savings
from tests.support import generate_frame


def propose_summary(directory, frame, target="y", **hints):
    frame.to_csv(directory / "t.csv", index=False)
    return propose_study("t", directory / "t.csv", Hints(target, **hints)).summary


@pytest.fixture(scope="module")
def credit_summary(tmp_path_factory):
    path = tmp_path_factory.mktemp("credit") / "t.csv"
    credit.write_sample(path)
    return propose_study("t", path, Hints("credit score")).summary


def test_credit_identifiers(credit_summary):
    columns = credit_summary.dataset.columns
    identifiers = [name for name, column in columns.items() if column.type == "id"]
    assert identifiers == ["ID", "Customer_ID", "Name", "SSN"]


@pytest.mark.parametrize(
    ("column", "field", "expected"),
    [
        ("Age", "type", "number"),
        ("Age", "strip", "_"),
        ("Month", "type", "month"),
        ("Amount_invested_monthly", "missing", ["__10000__"]),
        ("Credit_History_Age", "units", {"year": 12, "month": 1}),
    ],
)
def test_credit_column_declarations(credit_summary, column, field, expected):
    assert getattr(credit_summary.dataset.columns[column], field) == expected


def test_credit_is_split_by_customer(credit_summary):
    problem = credit_summary.problem
    assert (problem.group, problem.split.by) == ("Customer_ID", "group")
    assert (problem.drop, problem.allow) == ([], {})


def test_savings_leak_is_dropped(tmp_path):
    savings.write_sample(tmp_path / "t.csv")
    problem = propose_study(
        "t", tmp_path / "t.csv", Hints("Desired_Savings_Percentage")
    ).summary.problem
    assert (problem.classes, problem.drop) == ([], ["Desired_Savings"])


def test_group_is_detected_from_targets(tmp_path):
    frame = generate_frame(rows=150).assign(plate=[f"K{n}X" for n in range(150)])
    frame = pd.concat([frame.assign(b=np.random.RandomState(n).rand(150)) for n in range(5)])
    problem = propose_summary(tmp_path, frame).problem
    assert (problem.group, problem.drop) == ("plate", [])


@pytest.fixture(scope="module")
def orders_summary(tmp_path_factory):
    """The summary of a table with sorted dates, free text and ten missing targets."""
    frame = generate_frame().assign(
        day=pd.date_range("2024-01-01", periods=400).strftime("%d.%m.%Y")
    )
    frame["note"] = [f"called about order {n} again" for n in range(400)]
    frame.loc[:9, "y"] = None
    return propose_summary(tmp_path_factory.mktemp("orders"), frame)


def test_dayfirst_is_detected(orders_summary):
    assert orders_summary.dataset.columns["day"].dayfirst is True


def test_free_text_is_detected(orders_summary):
    assert orders_summary.dataset.columns["note"].type == "text"


def test_sorted_date_gives_time_split(orders_summary):
    assert (orders_summary.problem.time, orders_summary.problem.split.by) == ("day", "time")


def test_missing_targets_are_counted(orders_summary):
    assert orders_summary.rows["no_target"] == 10


def test_trailing_full_stop_adds_no_class(tmp_path):
    frame = generate_frame()
    frame.loc[300:, "y"] += "."
    assert propose_summary(tmp_path, frame).problem.classes == ["p", "q"]


def test_serial_date_is_date(tmp_path):
    frame = generate_frame().assign(date=np.arange(400) % 90 + 45_000)
    assert propose_summary(tmp_path, frame).dataset.columns["date"].type == "date"


def test_address_is_text_if_only_predictor(tmp_path):
    frame = generate_frame().assign(address=[f"{n} Mill Road, Town {n % 7}" for n in range(400)])
    assert propose_summary(tmp_path, frame).dataset.columns["address"].type == "id"
    assert (
        propose_summary(tmp_path, frame[["address", "y"]]).dataset.columns["address"].type == "text"
    )


@pytest.fixture
def ratings():
    return generate_frame().assign(y=np.arange(400) % 4, shop=np.arange(400) % 31)


def test_few_integers_are_classes(tmp_path, ratings):
    assert propose_summary(tmp_path, ratings).problem.classes == ["0", "1", "2", "3"]


def test_task_and_group_hints_override_inference(tmp_path, ratings):
    problem = propose_summary(tmp_path, ratings, task="regression", group="Shop").problem
    assert (problem.classes, problem.group, problem.split.by) == ([], "shop", "group")


def test_time_hint_gives_time_split(tmp_path, ratings):
    assert propose_summary(tmp_path, ratings, time="a").problem.split.by == "time"


@pytest.mark.parametrize(
    ("frame", "target", "message"),
    [
        (generate_frame().assign(y="one"), "y", "one class"),
        (generate_frame(rows=8), "y", "Too few rows"),
        (generate_frame(), "kinds", 'nearest valid name is "kind"'),
        (generate_frame()[["y"]], "y", "no column is left"),
        (
            generate_frame(rows=1000).assign(y=[f"c{n % 201}" for n in range(1000)]),
            "y",
            "over the limit of 200",
        ),
    ],
)
def test_unusable_table_is_rejected(tmp_path, frame, target, message):
    with pytest.raises(TabstudyError, match=message):
        propose_summary(tmp_path, frame, target)
