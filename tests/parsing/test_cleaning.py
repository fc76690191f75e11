"""Cells are converted to typed values, and every change is counted by cause."""

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from tabstudy.core.dataset import Column, Dataset
from tabstudy.core.problem import Problem
from tabstudy.core.schema import ColumnSchema
from tabstudy.core.summary import Changes
from tabstudy.core.yaml_files import read_yaml
from tabstudy.io.samples import credit
from tabstudy.parsing import cleaning, dates
from tabstudy.parsing.datasets import read_dataset
from tabstudy.preparation.derived_features import derive_features
from tests.support import ROOT, make_dataset_config


def clean_column(cells, column, **learned_fields):
    values, causes = cleaning.clean_column(cells, ColumnSchema(**dict(column) | learned_fields))
    return pd.Series(values), Changes(**cleaning.count_causes(causes))


def test_changes_are_counted_by_cause():
    cells = pd.Series(["28_", "28_", "31", "", "__10000__", "-500", "old", "-999.0", "inf"])
    column = Column(type="number", strip="_", missing=["__10000__", "-999"], min=0)
    values, changes = clean_column(cells, column)
    np.testing.assert_array_equal(values, [28, 28, 31] + [np.nan] * 6)
    assert changes == Changes(blank=1, placeholder=2, unreadable=2, out_of_range=1, repaired=2)


def test_iso_dates_are_vectorized(monkeypatch):
    parsed_cells, read_date = [], dates.read_date
    monkeypatch.setattr(
        dates, "read_date", lambda *args: parsed_cells.append(args[0]) or read_date(*args)
    )
    cells = ["2024-02-29 10:30", "", "9999-12-31", "2024-03-01T08:00:00.6Z", "3 Jan 2024", None]
    values, changes = clean_column(pd.Series(cells), Column(type="date", missing=["9999-12-31"]))
    expected = ["2024-02-29T10:30", "NaT", "NaT", "2024-03-01T08:00:01", "2024-01-03", "NaT"]
    np.testing.assert_array_equal(values, np.array(expected, dtype="datetime64[us]"))
    assert (changes, parsed_cells) == (Changes(blank=2, placeholder=1), ["3 Jan 2024"])


def test_nonexistent_date_is_unreadable():
    values, changes = clean_column(pd.Series(["2023-02-30", "2023-02-28"]), Column(type="date"))
    assert (values[1], changes) == (pd.Timestamp("2023-02-28"), Changes(unreadable=1))


def test_units_are_summed():
    cells = pd.Series(["22 Years and 1 Months", "1 year", "7", "NA", "3 weeks"])
    values, _ = clean_column(cells, Column(type="number", units={"year": 12, "month": 1}))
    np.testing.assert_array_equal(values, [265, 12, 7, np.nan, np.nan])


@given(
    st.lists(st.integers(-(10**12), 10**12), min_size=1), st.sampled_from([",.", ".,", " ,", "'."])
)
def test_amount_round_trip(cents, marks):
    cells = pd.Series(
        [f"{amount / 100:,.2f}".translate(str.maketrans(",.", marks)) for amount in cents]
    )
    values, _ = clean_column(cells, Column(type="number"), decimal=marks[1])
    assert list(values) == [amount / 100 for amount in cents]


@given(
    st.lists(st.text(max_size=8), min_size=1),
    st.sampled_from(["number", "category", "date", "month", "time", "id"]),
)
def test_missing_cells_are_counted_once(cells, column_type):
    values, changes = clean_column(
        pd.Series(cells, dtype="str"), Column(type=column_type, max=5, dayfirst=True)
    )
    missing_count = changes.blank + changes.placeholder + changes.unreadable + changes.out_of_range
    assert (len(values), values.isna().sum()) == (len(cells), missing_count)


def test_credit_corruptions_are_declared(tmp_path):
    credit.write_sample(tmp_path / "train.csv")
    dataset = Dataset.model_validate(read_yaml(ROOT / "conf/dataset/credit.yaml"))
    changes = read_dataset("credit", dataset, tmp_path).changes
    assert sum(column.unreadable for column in changes.values()) == 0
    for name, column in dataset.columns.items():
        assert bool(changes[name].placeholder) == bool(column.missing), name
        assert bool(changes[name].out_of_range) == (column.max is not None), name


def test_history_is_running_median_per_group():
    frame = pd.DataFrame({"customer": list("abaaab"), "month": [3.0, 1, 1, 2, 4, 2], "y": 0.0})
    frame["x"] = [100, 7, 1, np.nan, 2, 9]
    frame["mix"] = pd.Categorical([None, None, "good", None, "bad", "bad"])
    problem = Problem(dataset="t", target="y", group="customer", time="month", history=["x", "mix"])
    features, _ = derive_features(frame, make_dataset_config(frame, ["customer"]), problem)
    assert list(features["x_history"]) == [50.5, 7, 1, 1, 2, 8]
    assert list(features["mix_history"].astype("str").fillna("")) == [
        "good",
        "",
        "good",
        "good",
        "bad",
        "bad",
    ]
