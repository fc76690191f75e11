import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import GroupShuffleSplit, train_test_split

from tabstudy.core import folds
from tabstudy.core.errors import ConfigError, DataError
from tabstudy.core.problem import Split
from tabstudy.core.table import Table
from tabstudy.io.sheets import Sheet
from tabstudy.parsing.datasets import clean_sheets
from tabstudy.preparation.splitting import compute_test_mask
from tabstudy.preparation.tables import prepare_table
from tests.support import generate_frame, make_dataset_config, make_study_config, prepare_frame


def build_grouped_frame(group_count, seed=0):
    group_labels = np.random.RandomState(seed).randint(group_count, size=200)
    return generate_frame(rows=200, seed=seed).assign(who=[f"c{n}" for n in group_labels])


@given(st.integers(15, 150), st.integers(2, 6), st.integers(0, 1000))
def test_no_group_crosses_split_or_fold(group_count, fold_count, seed):
    frame = build_grouped_frame(group_count, seed)
    table, _ = prepare_frame(
        frame, ["who"], group="who", split={"by": "group", "folds": fold_count, "seed": seed}
    )
    assert set(table.rows["fold"]) == {folds.TEST, *range(1, fold_count + 1)}
    assert table.rows["fold"].groupby(frame["who"]).nunique().max() == 1
    group_labels = frame["who"].to_numpy()[table.train.rows["row"]]
    inner_splits = table.train.build_inner_splits(3, seed)
    assert [
        set(group_labels[train_indices]) & set(group_labels[validation_indices])
        for train_indices, validation_indices in inner_splits
    ] == [set()] * 3


def test_group_split_matches_sklearn():
    frame = build_grouped_frame(50)
    splitter = GroupShuffleSplit(test_size=0.2, random_state=42)
    _, expected = next(splitter.split(frame, groups=frame["who"]))
    table, _ = prepare_frame(frame, ["who"], group="who", split={"by": "group"})
    assert set(table.test.rows["row"]) == set(expected)


@pytest.mark.parametrize("split", [{}, {"stratify": True}])
def test_random_split_matches_sklearn(split):
    frame = build_grouped_frame(50)
    labels = frame["y"] if split else None
    _, expected = train_test_split(frame.index, test_size=0.2, random_state=42, stratify=labels)
    table, _ = prepare_frame(frame, ["who"], group="who", split=split)
    assert set(table.test.rows["row"]) == set(expected)


def test_time_split_trains_on_earlier_rows():
    frame = generate_frame().assign(month=np.arange(400) % 8)
    table, _ = prepare_frame(frame, time="month", split={"by": "time", "test_size": 0.25})
    assert set(table.test.features["month"]) == {6, 7}
    months = table.train.features["month"].to_numpy()
    pairs = table.train.build_outer_splits()
    assert [
        (months[train_indices].max(), set(months[validation_indices]))
        for train_indices, validation_indices in pairs
    ] == [(month, {month + 1}) for month in range(5)]


def test_duplicate_rows_share_fold():
    frame = pd.concat([generate_frame(rows=100)] * 3, ignore_index=True)
    table, _ = prepare_frame(frame, split={"by": "group"})
    assert table.rows["fold"].groupby(frame["a"]).nunique().max() == 1


def test_cut_edges_come_from_training_rows():
    frame = generate_frame(classes=0)
    table, summary = prepare_frame(frame, classes=["low", "mid", "high"], cut=True)
    assert summary.edges == pytest.approx(
        frame["y"][table.train.rows["row"]].quantile([1 / 3, 2 / 3]).tolist()
    )
    assert np.ptp(np.bincount(table.train.target)) <= 1


def test_unknown_label_is_rejected():
    with pytest.raises(DataError, match='has "r", but'):
        prepare_frame(generate_frame(classes=3), classes=["p", "q"])


def test_adult_has_published_row_counts(built):
    table = Table.load(built.root / "data/prepared/adult/table.parquet")
    assert (len(table.train), len(table.test), table.test.target.sum()) == (32_537, 16_255, 3_840)


def test_names_and_ssns_reach_no_output(built):
    table = Table.load(built.root / "data/prepared/credit/table.parquet")
    text = table.features.to_csv() + (built.root / "models/credit/metadata.json").read_text()
    for private in ("Customer 00001", "000-00-0001", "CUS_0x"):
        assert private in (built.root / "data/raw/credit/train.csv").read_text()
        assert private not in text


@given(st.lists(st.integers(2, 40), min_size=2, max_size=6), st.integers(0, 1000))
def test_stratified_mask_matches_sklearn(sizes, seed):
    target = np.random.RandomState(seed).permutation(np.repeat(np.arange(len(sizes)), sizes))
    target = np.tile(target, 3)
    rows = pd.DataFrame({"target": target, "period": 0, "in_test_file": False})
    _, expected = train_test_split(rows.index, test_size=0.2, random_state=seed, stratify=target)
    assert set(np.flatnonzero(compute_test_mask(Split(stratify=True, seed=seed), rows))) == set(
        expected
    )


def test_cut_with_empty_class_is_rejected():
    frame = generate_frame(classes=0)
    with pytest.raises(DataError, match='cut leaves "mid" with no rows'):
        prepare_frame(frame.assign(y=frame["y"].clip(2)), classes=["low", "mid", "high"], cut=True)


def build_two_file_dataset():
    frame = generate_frame().assign(day=np.arange(400) // 10)
    return frame, make_dataset_config(frame).model_copy(
        update={"files": {"train": "a", "test": "b"}}
    )


def prepare_two_files(by, train_slice, test_slice):
    frame, dataset = build_two_file_dataset()
    sheets = {"train": Sheet("a", frame[train_slice]), "test": Sheet("b", frame[test_slice])}
    study = make_study_config(frame, time="day", split={"by": by})
    return prepare_table(clean_sheets("t", dataset, sheets), dataset, study)[0]


def test_random_split_rejects_test_file():
    frame, dataset = build_two_file_dataset()
    assert "has a test file" in make_study_config(frame).describe_mismatch(dataset)


@pytest.mark.parametrize("by", ["files", "group", "time"])
def test_test_file_is_test_set(by):
    table = prepare_two_files(by, slice(350), slice(350, None))
    assert list(table.test.rows["row"]) == list(range(350, 400))


def test_time_split_rejects_earlier_test_file():
    with pytest.raises(ConfigError, match="no later than"):
        prepare_two_files("time", slice(50, None), slice(50))
