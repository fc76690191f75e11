"""Time detection, forward-chaining folds and lag features."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

from tabstudy.core import folds
from tabstudy.core.errors import DataError
from tabstudy.core.table import Table
from tabstudy.inference.proposal import Hints, propose_study
from tabstudy.io.samples import credit
from tabstudy.preparation.audit.checks import enforce_audit
from tabstudy.serving.preparation import Preparation, save_past
from tabstudy.serving.rows import RowReader
from tests.support import generate_frame, prepare_frame


def simulate_ar1(shape, seed=0):
    """Return AR(1) series with coefficient 0.9, along the last axis."""
    return lfilter([1], [1, -0.9], np.random.RandomState(seed).randn(*shape))


def build_hourly_frame():
    hours = pd.date_range("2021-12-20", periods=900, freq="h")
    parts = {part: getattr(hours, part) for part in ("year", "month", "day", "hour")}
    frame = generate_frame(0, 900).assign(**parts)
    return frame.assign(y=frame["y"] + simulate_ar1([900])).sample(frac=1, random_state=0)


def build_panel(shops=12, months=30, is_autocorrelated=True):
    frame = generate_frame(0, shops * months).assign(
        shop=np.repeat([f"shop {n}" for n in range(shops)], months),
        date=np.tile(pd.date_range("2018", periods=months, freq="ME"), shops),
    )
    level = np.repeat(np.arange(shops), months)
    return frame.assign(
        y=frame["y"] + level + is_autocorrelated * 2 * simulate_ar1([shops, months]).ravel()
    )


def propose_summary(directory, frame, **hints):
    frame.to_csv(directory / "t.csv", index=False)
    return propose_study("t", directory / "t.csv", Hints("y", **hints)).summary


def test_time_parts_are_detected_in_shuffled_rows(tmp_path):
    summary = propose_summary(tmp_path, build_hourly_frame())
    problem = summary.problem
    assert (problem.split.by, problem.time) == ("time", ["year", "month", "day", "hour"])
    assert summary.periods["test"] == ["2022-01-19", "2022-01-26 11:00"]


def test_series_are_detected_and_get_lags(tmp_path):
    problem = propose_summary(tmp_path, build_panel()).problem
    assert (problem.split.by, problem.time, problem.series_columns) == ("time", "date", ["shop"])
    assert problem.lags.horizon == 1


def test_series_with_two_keys_are_detected(tmp_path):
    frame = build_panel()
    number = frame["shop"].str[5:].astype(int)
    frame = frame.assign(shop=number // 3 + 10, item=np.array(list("xyz"))[number % 3])
    assert propose_summary(tmp_path, frame).problem.series_columns == ["shop", "item"]


DAYS = np.sort(np.random.RandomState(0).randint(0, 9000, 1000))
DATES = pd.Timestamp("1970") + pd.to_timedelta(DAYS, "D")


@pytest.mark.parametrize("column", [{"birth_date": DATES}, {"signup_date": DATES}, {"rank": DAYS}])
def test_trend_in_attribute_keeps_random_split(tmp_path, column):
    frame = generate_frame(0, 1000)
    frame = frame.assign(y=frame["y"] + DAYS / 1000 + 3 * (DAYS > 5000), **column)
    assert propose_summary(tmp_path, frame).problem.split.by == "random"


def test_unrelated_date_keeps_random_split(tmp_path):
    frame = generate_frame(0, 1000).assign(date=DATES).sample(frac=1, random_state=0)
    assert propose_summary(tmp_path, frame).problem.split.by == "random"


def test_uncorrelated_panel_keeps_random_split(tmp_path):
    assert (
        propose_summary(tmp_path, build_panel(is_autocorrelated=False)).problem.split.by == "random"
    )


def test_audit_rejects_random_split_of_series():
    summary = prepare_frame(build_hourly_frame())[1]
    with pytest.raises(DataError, match=r'time: \["year", "month", "day", "hour"\]'):
        enforce_audit("t", summary.problem, summary.audit)


def test_allow_permits_time_leak():
    findings = prepare_frame(
        build_hourly_frame(), allow={"year": "Missing hours are interpolated."}
    )[1].audit
    assert [finding.is_blocking for finding in findings if finding.kind == "time"] == [False]


def prepare_monthly_table(months, rows_per_month=30, **split):
    frame = generate_frame(rows=months * rows_per_month).assign(
        month=np.arange(months * rows_per_month) % months
    )
    return prepare_frame(frame, time="month", split={"by": "time", **split})[0]


@pytest.mark.parametrize(("months", "gap"), [(2, 0), (3, 0), (8, 0), (8, 2), (40, 3)])
def test_folds_exclude_future_and_gap(months, gap):
    table = prepare_monthly_table(months, gap=gap)
    month = table.features["month"].to_numpy()
    train_indices, validation_indices = table.build_test_split()
    assert month[train_indices].max() + gap + 1 == month[validation_indices].min()
    assert (table.rows["fold"] == folds.GAP).sum() == 30 * gap

    train = table.train
    month = train.features["month"].to_numpy()
    for train_indices, validation_indices in (
        train.build_outer_splits()
        + train.build_inner_splits(4, 0)
        + train.build_search_splits(3, 0)
    ):
        assert not set(train_indices) & set(validation_indices)
        assert month[train_indices].max() + gap < month[validation_indices].min() or months == 2
        inner_splits = train.select_rows(train_indices).build_inner_splits(8, 0)
        assert inner_splits
        assert all(
            month[train_indices][inner_train].max() <= month[train_indices][inner_validation].min()
            for inner_train, inner_validation in inner_splits
        )


@pytest.mark.parametrize("months", [5, 60])
def test_search_folds_differ_from_outer_folds(months):
    train = prepare_monthly_table(months, folds=3).train
    outer_train_sets = {tuple(train_indices) for train_indices, _ in train.build_outer_splits()}
    assert not outer_train_sets & {
        tuple(train_indices) for train_indices, _ in train.build_search_splits(3, 42)
    }


def test_credit_by_month_has_customer_series(tmp_path):
    credit.write_sample(tmp_path / "t.csv", row_count=800)
    summary = propose_study("t", tmp_path / "t.csv", Hints("Credit_Score", time="Month")).summary
    assert summary.problem.series_columns == ["Customer_ID"]
    assert summary.periods == {"train": ["January", "June"], "test": ["July", "August"]}


def prepare_with_lags(frame, horizon, **overrides):
    defaults = {
        "group": "who",
        "time": "when",
        "split": {"by": "time"},
        "lags": {"horizon": horizon},
    }
    return prepare_frame(frame, ["who"], **defaults | overrides)


def build_visits(classes=0, seed=0):
    """Return unsorted rows whose series have missing and repeated periods."""
    random_state = np.random.RandomState(seed)
    frame = generate_frame(classes, 120, seed)
    return frame.assign(
        who=random_state.choice(list("abcde"), 120), when=random_state.randint(0, 24, 120)
    )


def test_lags_count_periods_by_time():
    frame = build_visits()
    table, _ = prepare_with_lags(frame, horizon=2)
    means = frame.groupby(["who", "when"])["y"].mean()
    for row, features in zip(frame.itertuples(), table.features.itertuples(), strict=True):
        earlier_means = means[row.who].loc[: row.when - 2]
        expected = [np.nan] * 4
        if len(earlier_means):
            last_period = earlier_means.index[-1]
            expected = [
                earlier_means[last_period],
                row.when - last_period,
                earlier_means.mean(),
                earlier_means.loc[last_period - 2 :].mean(),
            ]
        np.testing.assert_allclose(
            [features.y_last, features.y_age, features.y_mean, features.y_recent], expected
        )
    assert table.last_value == "y_last"


def test_seasonal_lag_is_same_hour_of_last_known_day():
    frame = build_hourly_frame().sort_index()
    time = ["year", "month", "day", "hour"]
    table, _ = prepare_frame(frame, time=time, split={"by": "time"}, lags={"horizon": 30})
    np.testing.assert_array_equal(table.features["y_season"], frame["y"].shift(48))
    np.testing.assert_array_equal(table.features["y_last"], frame["y"].shift(30))


@pytest.mark.long
@settings(max_examples=20)
@given(st.sampled_from([0, 2, 3]), st.integers(1, 4), st.integers(0, 119), st.integers(0, 50))
def test_label_affects_no_row_within_horizon(classes, horizon, row, seed):
    frame = build_visits(classes, seed)
    changed = frame.copy()
    changed.loc[row, "y"] = ("q" if frame["y"][row] == "p" else "p") if classes else 1e6
    before, after = (
        prepare_with_lags(variant, horizon)[0].features for variant in (frame, changed)
    )
    is_within_horizon = frame["when"] < frame["when"][row] + horizon
    may_change = ~is_within_horizon & (frame["who"] == frame["who"][row])
    pd.testing.assert_frame_equal(before[~may_change], after[~may_change], check_exact=True)
    assert not may_change.any() or not before.equals(after)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"split": {"by": "group"}}, "need a split by time"),
        ({"split": {"by": "time", "gap": 2}}, "greater than split.gap"),
    ],
)
def test_leaking_lag_settings_are_rejected(overrides, message):
    with pytest.raises(ValueError, match=message):
        prepare_with_lags(build_visits(), 2, **overrides)


class TestScoringWithLags:
    @pytest.fixture(scope="class", params=[0, 3], ids=["regression", "multiclass"])
    @staticmethod
    def study(request, tmp_path_factory):
        directory, frame = tmp_path_factory.mktemp("model"), build_visits(request.param)
        table, summary = prepare_with_lags(frame, horizon=2)
        (directory / "prepared").mkdir()
        table.save(directory / "prepared/table.parquet")
        save_past(directory, summary, directory / "prepared")
        unlabelled = frame.drop(columns="y")
        return SimpleNamespace(
            directory=directory,
            frame=frame,
            features=table.features,
            unlabelled=unlabelled,
            future=unlabelled[1:4].assign(who=["a", "a", "new"], when=[61, 62, 62]),
            reader=RowReader(Preparation.from_summary(summary), list(table.features), directory),
        )

    def test_last_value_is_saved(self, study):
        assert Table.load(study.directory / "prepared/table.parquet").last_value == "y_last"

    def test_saved_targets_reproduce_features(self, study):
        rows = study.reader.read(study.unlabelled)
        pd.testing.assert_frame_equal(rows.features, study.features)

    def test_history_reproduces_features(self, study):
        rows = study.reader.read(study.unlabelled, study.frame)
        pd.testing.assert_frame_equal(rows.features, study.features)

    def test_missing_and_stale_lags_are_reported(self, study):
        note = study.reader.read(study.future).notes[-1]
        assert "missing for 1, and older than in training for 2" in note

    def test_history_replaces_saved_targets(self, study):
        history = study.frame[:1].assign(who="a", when=60)
        rows = study.reader.read(study.future, history)
        assert rows.features["y_last"].dropna().to_dict() == {1: history["y"][0]}
        assert "missing for 2, and older than in training for 0" in rows.notes[-1]

    def test_labelled_rows_supply_later_lags(self, study):
        label = study.frame["y"][0]
        rows = study.reader.read_labelled(study.future.assign(when=[60, 62, 62], y=label))
        assert rows.features["y_last"][1] == label
        assert list(rows.features["y_age"] == 2) == [False, True, False]
