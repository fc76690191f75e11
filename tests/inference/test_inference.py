"""The type that `add` infers for each kind of column, and the values that are then parsed."""

import numpy as np
import pandas as pd
import pytest

from tabstudy.cli.proposal_text import describe_proposal
from tabstudy.core.errors import DataError
from tabstudy.inference.proposal import Hints, propose_study
from tabstudy.parsing.datasets import read_dataset
from tabstudy.workflows.proposal_files import format_dataset_yaml, format_study_yaml
from tests.support import generate_frame

ROW_COUNT = 400
INTEGERS = np.random.RandomState(0).permutation(ROW_COUNT)


def propose_and_read(directory, frame, file_format="csv", **hints):
    path = directory / f"data.{file_format}"
    getattr(frame, f"to_{file_format}")(path, index=False)
    proposal = propose_study("t", path, Hints("y", **hints))
    return proposal, read_dataset("t", proposal.summary.dataset, directory).frame


AMOUNT_CASES = {
    "units with thousands": ([f"{n * 5:,} kg" for n in INTEGERS], INTEGERS * 5),
    "mixed units": (
        [f"{n} g" if n % 2 else f"{n} kg" for n in INTEGERS],
        np.where(INTEGERS % 2, INTEGERS / 1000, INTEGERS),
    ),
    "a currency in front": ([f"USD {n}.50" for n in INTEGERS], INTEGERS + 0.5),
    "limits": ([f"{n / 10}" if n > 99 else "<10" for n in INTEGERS], np.maximum(INTEGERS / 10, 10)),
    "years with a limit": (
        [f"{n % 11} years" if n % 11 < 10 else "10+ years" for n in INTEGERS],
        INTEGERS % 11 * 12,
    ),
    "times of day": (
        [f"{n // 17:02}:{n % 60:02}" for n in INTEGERS],
        INTEGERS // 17 + INTEGERS % 60 / 60,
    ),
    "a twelve-hour clock": ([f"{n % 12 or 12}:30 PM" for n in INTEGERS], INTEGERS % 12 + 12.5),
    "durations": ([f"{n} days 04:00:00" for n in INTEGERS], INTEGERS * 24 + 4),
    "durations in words": ([f"{n // 60}h {n % 60}m" for n in INTEGERS], INTEGERS / 60),
    "a stopwatch": (
        [f"{n % 60}:30" if n % 2 else f"1:{n % 60:02}:30" for n in INTEGERS],
        1 - INTEGERS % 2 + (INTEGERS % 60 + 0.5) / 60,
    ),
}


@pytest.mark.parametrize("case", AMOUNT_CASES)
def test_formatted_amount_is_numeric_predictor(tmp_path, case):
    cells, expected = AMOUNT_CASES[case]
    proposal, frame = propose_and_read(tmp_path, generate_frame().assign(x=cells))
    assert "x" in proposal.summary.problem.list_predictors(proposal.summary.dataset)
    np.testing.assert_allclose(frame["x"], expected)


def test_exponent_is_not_unit(tmp_path):
    frame = generate_frame().assign(x=np.where(INTEGERS > 0, INTEGERS * 1e-7, np.nan))
    assert propose_and_read(tmp_path, frame)[0].summary.dataset.columns["x"].units == {}


def test_column_types_are_inferred(tmp_path):
    expected = {
        "store_id": ("category", INTEGERS % 25 + 100),
        "city": ("category", [f"City{n % 110}" for n in INTEGERS]),
        "zip": ("category", INTEGERS % 30 + 94_100),
        "version": ("category", [f"{n % 4 + 1}.{n % 3 + 1}.{n % 5 + 10}" for n in INTEGERS]),
        "title": ("text", [f"Return {n}" for n in INTEGERS]),
        "customer_id": ("id", INTEGERS + 5),
        "contact": ("id", [f"p{n}@example.org" for n in INTEGERS]),
        "reference": ("id", [f"R{n}X" for n in INTEGERS]),
        "quarter": ("date", [f"{2000 + n % 20} Q{n % 3 + 1}" for n in INTEGERS]),
        "period": ("date", 202_000 + INTEGERS % 12 + 1),
    }
    frame = generate_frame().assign(**{name: cells for name, (_, cells) in expected.items()})
    summary = propose_and_read(tmp_path, frame)[0].summary
    assert {name: summary.dataset.columns[name].type for name in expected} == {
        name: column_type for name, (column_type, _) in expected.items()
    }
    assert (summary.problem.split.by, summary.problem.group) == ("random", None)


def test_predictive_category_is_not_group(tmp_path):
    random_state = np.random.RandomState(0)
    town = random_state.randint(220, size=2000)
    frame = generate_frame(0, 2000).assign(home=[f"Town{n}" for n in town])
    frame["y"] += 1.5 * random_state.randn(220)[town]
    problem = propose_and_read(tmp_path, frame)[0].summary.problem
    assert (problem.split.by, problem.group, problem.allow) == ("random", None, {})


LONG_IDS = pd.array([None, *(1234567890123456789 + INTEGERS[1:])], dtype="Int64")


@pytest.fixture(scope="module")
def parquet_result(tmp_path_factory):
    frame = generate_frame().assign(
        ref=LONG_IDS, wait=pd.to_timedelta(INTEGERS, "h"), tags=[["a"]] * ROW_COUNT, void=None
    )
    return propose_and_read(tmp_path_factory.mktemp("parquet"), frame, "parquet")


def test_parquet_keeps_long_identifiers(parquet_result):
    _, frame = parquet_result
    assert list(frame["ref"][1:]) == [str(number) for number in LONG_IDS[1:]]


def test_parquet_durations_become_hours(parquet_result):
    _, frame = parquet_result
    assert list(frame["wait"]) == list(INTEGERS)


def test_unused_columns_are_explained(parquet_result):
    proposal, _ = parquet_result
    printed = describe_proposal(proposal)
    for line in ("ref: an identifier (to use it", "tags: it holds lists", "void: it is empty"):
        assert line in printed


def test_two_digit_birth_years_store_latest_year(tmp_path):
    proposal, frame = propose_and_read(
        tmp_path, generate_frame().assign(born=[f"03/14/{40 + n % 60}" for n in INTEGERS])
    )
    assert list(frame["born"].dt.year) == list(1940 + INTEGERS % 60)
    assert "latest_year" in format_dataset_yaml(proposal.summary.dataset)


@pytest.mark.parametrize(
    ("labels", "classes", "row_count"),
    [
        (["NA", "EU", "APAC", "EU"], ["APAC", "EU", "NA"], 400),
        (["NA", "yes", "no", "no"], ["no", "yes"], 300),
        (["10,000", "5,000", "20,000", "5,000"], ["5,000", "10,000", "20,000"], 400),
        (["None", "Mild", "", "Severe"], ["Mild", "None", "Severe"], 300),
    ],
)
def test_classes_keep_label_spelling(tmp_path, labels, classes, row_count):
    summary = propose_and_read(tmp_path, generate_frame().assign(y=np.array(labels)[INTEGERS % 4]))[
        0
    ].summary
    assert summary.problem.classes == classes
    assert summary.rows["train"] + summary.rows["test"] == row_count


def test_rare_text_is_counted_but_not_saved(tmp_path):
    frame = generate_frame().assign(x=INTEGERS.astype(str), mass=[f"{n} kg" for n in INTEGERS])
    frame.loc[:3, "x"], frame.loc[4:8, "x"] = "someone@example.org", "unknown"
    frame.loc[9, "x"], frame.loc[9, "mass"] = "_secret_", "12 Acacia Avenue"
    proposal, _ = propose_and_read(tmp_path, frame)
    summary = proposal.summary
    saved = (
        format_dataset_yaml(summary.dataset)
        + format_study_yaml(proposal)
        + summary.model_dump_json()
    )
    assert summary.dataset.columns["x"].missing == ["unknown"]
    assert (summary.changes["x"].unreadable, summary.changes["mass"].unreadable) == (5, 1)
    assert not [word for word in ("someone", "secret", "acacia") if word in saved.lower()]


@pytest.fixture
def headerless_path(tmp_path):
    generate_frame().iloc[1:].to_csv(tmp_path / "t.csv", index=False, header=False)
    return tmp_path / "t.csv"


@pytest.mark.parametrize("target", ["q", "4", "y"])
def test_missing_header_is_reported(headerless_path, target):
    with pytest.raises(DataError, match="seems to have no header"):
        propose_study("t", headerless_path, Hints(target))


def test_no_header_numbers_columns(headerless_path):
    summary = propose_study("t", headerless_path, Hints("4", header=False)).summary
    assert (list(summary.dataset.columns), summary.rows["read"]) == (["1", "2", "3", "4"], 399)


@pytest.fixture(scope="module")
def weighted_summary(tmp_path_factory):
    """The summary of a study with a weight column and a test file of 100 rows."""
    directory, frame = tmp_path_factory.mktemp("weighted"), generate_frame().assign(w=INTEGERS % 3)
    frame[300:].to_csv(directory / "test.csv", index=False)
    return propose_and_read(directory, frame[:300], test=directory / "test.csv", weight="w")[
        0
    ].summary


def test_test_file_is_test_set(weighted_summary):
    assert (weighted_summary.problem.split.by, weighted_summary.rows["test"]) == ("files", 100)


def test_weight_is_not_predictor(weighted_summary):
    assert weighted_summary.problem.list_predictors(weighted_summary.dataset) == ["a", "b", "kind"]


def test_negative_weight_is_rejected(tmp_path):
    with pytest.raises(DataError, match='"w" is missing or negative in 134 rows'):
        propose_and_read(tmp_path, generate_frame().assign(w=INTEGERS % 3 - 1), weight="w")


def test_duplicates_get_stratified_group_split(tmp_path):
    frame = generate_frame(rows=1000).assign(y=np.where(np.arange(1000) % 25, "no", "yes"))
    proposal, _ = propose_and_read(tmp_path, pd.concat([frame, frame[:200]]))
    split = proposal.summary.problem.split
    assert (split.by, split.stratify) == ("group", True)
    assert proposal.metrics == ["log_loss", "roc_auc", "average_precision"]
