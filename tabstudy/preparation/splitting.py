"""Assign rows to the test set, to groups and to folds."""

import math

import numpy as np
import pandas as pd

from tabstudy.core import folds
from tabstudy.core.dataset import Dataset
from tabstudy.core.derivation import TimeAxis
from tabstudy.core.errors import ConfigError, DataError
from tabstudy.core.problem import Problem, Split
from tabstudy.parsing.datasets import CleanedDataset
from tabstudy.preparation import derived_features, keys, periods
from tabstudy.preparation.targets import encode_target


def split_rows(
    cleaned: CleanedDataset, dataset: Dataset, problem: Problem, clock: TimeAxis | None
) -> tuple[pd.DataFrame, dict[str, int]]:
    """Select the rows that a study uses, and mark its test rows.

    Returns:
        The rows, and the number of excluded rows for each cause. The index is the row's index in
        `cleaned`. Beside `target`, `period` and `is_test`, the columns are `profile`, a code that
        equal rows share; `group`, the study's group or else the set of duplicates; and
        `fold_group`, the unit that no fold divides.

    Raises:
        DataError: No row is usable, or the training or test set is empty.
    """
    frame = cleaned.frame
    # Dropped columns still distinguish rows, so that dropping one does not change the folds.
    predictors = frame[
        problem.model_copy(update={"drop": [], "weight": None}).list_predictors(dataset)
    ]
    profile = keys.encode_row_profiles(predictors)
    duplicate_codes = encode_duplicate_groups(predictors, profile)
    group = (
        duplicate_codes
        if problem.group is None
        else derived_features.encode_groups(frame[problem.group])
    )
    rows = pd.DataFrame(
        {
            "profile": profile,
            "group": group,
            "fold_group": duplicate_codes if problem.split.by == "random" else group,
            "period": periods.compute_periods(frame, clock) if clock else 0.0,
            "in_test_file": cleaned.in_test_file,
        },
        copy=False,
    )
    target = encode_target(frame[problem.target], problem)
    rows = select_rows(rows, target.index).assign(target=target)
    excluded_counts = {"no_target": len(frame) - len(rows)}
    if problem.split.by == "time":
        excluded_counts["no_time"] = int(rows["period"].isna().sum())
        rows = rows[rows["period"].notna()]
    if rows.empty:
        raise DataError(f'No row has a value for "{problem.target}" and can be split.')
    rows["is_test"] = compute_test_mask(problem.split, rows)
    if problem.split.deduplicate:
        is_repeated = ~rows["is_test"] & rows.duplicated(["profile", "target", "is_test"])
        is_in_train = rows["is_test"] & rows["profile"].isin(rows["profile"][~rows["is_test"]])
        excluded_counts |= {
            "repeated_in_train": int(is_repeated.sum()),
            "seen_in_train": int(is_in_train.sum()),
        }
        rows = rows[~is_repeated & ~is_in_train]
    if rows["is_test"].all() or not rows["is_test"].any():
        raise DataError(
            f"split.by={problem.split.by} leaves the training or the test set with no rows."
        )
    return rows, excluded_counts


def select_rows(frame: pd.DataFrame, rows: pd.Index) -> pd.DataFrame:
    """Return `frame.loc[rows]`, or `frame` itself, uncopied, if `rows` covers it."""
    return frame if len(rows) == len(frame) else frame.loc[rows]


def encode_duplicate_groups(predictors: pd.DataFrame, profiles: np.ndarray) -> np.ndarray:
    """Return a code for each row that duplicates share, unless equal rows arise by chance."""
    return np.arange(len(predictors)) if _are_collisions_expected(predictors) else profiles


def _are_collisions_expected(frame: pd.DataFrame) -> bool:
    """Return whether the columns have so few values that unrelated rows collide.

    With independent columns, the expected number of rows equal to a given one is n *
    prod_j(sum_k(p_jk ** 2)), where p_jk is the frequency of value k in column j. Collisions are
    expected if it exceeds 1.
    """
    expected_matches = float(len(frame))
    for _, column in frame.items():
        frequencies = column.value_counts(normalize=True, sort=False, dropna=False).to_numpy()
        expected_matches *= float(frequencies @ frequencies)
        if expected_matches <= 1:
            return False
    return True


def compute_test_mask(split: Split, rows: pd.DataFrame) -> np.ndarray:
    """Return the mask of test rows.

    `rows` has the columns `target`, `fold_group`, `period` and `in_test_file`.
    """
    in_test_file, period = np.asarray(rows["in_test_file"]), rows["period"]
    if split.by == "files" or in_test_file.any():
        if split.by == "time" and period[in_test_file].min() <= period[~in_test_file].max():
            raise ConfigError(
                "split.by is time, but the test file has rows that are no later than the train "
                "file's. Set split.by to files, or take the test file out of the data set."
            )
        return in_test_file
    if split.by == "time":
        times, counts = np.unique(period, return_counts=True)
        tail_fractions = counts[::-1].cumsum()[::-1] / len(rows)
        first_test_index = int(np.flatnonzero(tail_fractions >= split.test_size)[-1])
        if first_test_index == 0 and len(times) > 1:  # keep at least one period for training
            first_test_index = 1
        return np.asarray(period >= times[first_test_index])
    target = rows["target"].to_numpy()
    if split.by == "group":
        _, first_indices, codes = np.unique(
            rows["fold_group"], return_index=True, return_inverse=True
        )
        return _draw_test_mask(target[first_indices], split)[codes]
    return _draw_test_mask(target, split)


def _draw_test_mask(target: np.ndarray, split: Split) -> np.ndarray:
    """Return a random test mask, equal to that of train_test_split or GroupShuffleSplit.

    It is reimplemented because importing scikit-learn takes a second.
    """
    test_count, random_state = (
        math.ceil(split.test_size * len(target)),
        np.random.RandomState(split.seed),
    )
    is_test = np.zeros(len(target), dtype=bool)
    if split.stratify:
        is_test[_draw_stratified_indices(target, test_count, random_state)] = True
    else:
        is_test[random_state.permutation(len(target))[:test_count]] = True
    return is_test


def _draw_stratified_indices(
    labels: np.ndarray, test_count: int, random_state: np.random.RandomState
) -> np.ndarray:
    """Draw `test_count` indices, stratified by label with the largest remainder method."""
    classes, class_sizes = np.unique(labels, return_counts=True)
    quotas = class_sizes / len(labels) * (len(labels) - test_count)
    train_counts = np.floor(quotas).astype(int)
    remainders = quotas - train_counts
    # The largest remainders round up, and ties are broken at random.
    for remainder in np.unique(remainders)[::-1]:
        if deficit := len(labels) - test_count - train_counts.sum():
            tied = np.flatnonzero(remainders == remainder)
            train_counts[random_state.choice(tied, min(len(tied), deficit), replace=False)] += 1
    test_indices = [
        np.flatnonzero(labels == label)[random_state.permutation(size)[train_count:]]
        for label, size, train_count in zip(classes, class_sizes, train_counts, strict=True)
    ]
    return np.concatenate(test_indices)


def compute_train_mask(rows: pd.DataFrame, gap: int) -> np.ndarray:
    """Return the mask of rows that are neither test rows nor in the `gap` periods before."""
    is_train = ~rows["is_test"]
    if gap:
        is_train &= rows["period"] + gap < rows["period"][rows["is_test"]].min()
        if not is_train.any():
            raise ConfigError(f"A split.gap of {gap} periods leaves no rows to train on.")
    return is_train.to_numpy()


def assign_study_folds(
    rows: pd.DataFrame, is_train: np.ndarray, split: Split
) -> tuple[np.ndarray, bool]:
    """Return each row's fold, and whether the folds are forward-chaining."""
    fold = np.where(rows["is_test"], folds.TEST, folds.GAP)
    period, group, target = (
        rows[name].to_numpy()[is_train] for name in ("period", "fold_group", "target")
    )
    # Forward-chaining folds need more than one training period.
    is_forward = split.by == "time" and bool(np.ptp(period) > 0)
    if is_forward:
        fold[is_train] = folds.assign_forward_folds(period, split.folds, split.gap)
    else:
        fold[is_train] = folds.assign_folds(group, target, split.folds, split.seed)
    return fold, is_forward
