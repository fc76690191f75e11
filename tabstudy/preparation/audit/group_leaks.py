"""Find identifiers that occur in both the training and the test set, with similar targets."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from tabstudy.core.dataset import Dataset
from tabstudy.core.memory import release_memory
from tabstudy.core.problem import Problem
from tabstudy.core.summary import Finding
from tabstudy.preparation import naming
from tabstudy.preparation.audit.leaks import CRITICAL_Z_SCORE, TargetDistances, create_leak_finding

_MIN_SIMILARITY = 0.1  # a lower target similarity does not change a score materially
_GROUP_SIMILARITY = 0.5  # from this target similarity, a category is a group, not a predictor
# The minimum number of pairs, and their minimum fraction of the test rows, to affect a score.
_MIN_PAIRS, _MIN_PAIRED_FRACTION = 10, 0.02
_MAX_COMPARED_PAIRS = 1_000  # estimates a column's agreement rate within a few percentage points
# A category that identifies people has at least this many values, and at most as many rows each.
_HIGH_CARDINALITY = 50


class _Pairs(NamedTuple):
    """Indices of test rows, each paired with a training row that has the same identifier."""

    test_indices: np.ndarray
    train_indices: np.ndarray


def find_group_leaks(
    frame: pd.DataFrame,
    rows: pd.DataFrame,
    train_indices: np.ndarray,
    dataset: Dataset,
    problem: Problem,
) -> list[Finding]:
    """Return a finding for each identifier that leaks the target across the split.

    `train_indices` holds the indices of the training rows, shuffled.
    """
    declared = [
        key
        for key, column in dataset.columns.items()
        if column.type == "id" or key == problem.group
    ]
    identifiers = _encode_repeating_columns(
        frame, declared + _find_identifier_candidates(frame, dataset, problem)
    )
    if not identifiers:
        return []
    distances, is_test = TargetDistances(rows["target"]), rows["is_test"].to_numpy()
    test_count = int(is_test.sum())
    pairs = {name: _pair_rows(codes, is_test, train_indices) for name, codes in identifiers.items()}

    def compute_similarity(name: str) -> float:
        similarity = _compute_target_similarity(distances, pairs[name], test_count)
        if name in declared or not 0 < similarity < _GROUP_SIMILARITY:
            return similarity
        other_predictors = frame[
            [other for other in problem.list_predictors(dataset) if other != name]
        ]
        return similarity if _are_near_duplicates(other_predictors, pairs[name]) else 0

    # Several columns often identify the same entity. Report the strongest, then discard the pairs
    # that it explains.
    findings = []
    allowed = [*problem.allow, problem.group] if problem.split.allow else list(problem.allow)
    while similarities := {
        name: similarity for name in pairs if (similarity := compute_similarity(name))
    }:
        name = max(
            similarities,
            key=lambda key: (key in allowed, len(pairs[key].test_indices) * similarities[key]),
        )
        evidence = (
            f"{len(pairs[name].test_indices) / test_count:.0%} of test rows have a {name} that is "
            f"also in training, and rows that share one differ in {problem.target} "
            f"{similarities[name]:.0%} less than other rows do."
        )
        findings.append(create_leak_finding("group", [name], name, evidence, problem))
        pairs = {
            other: _filter_unexplained_pairs(pairs[other], identifiers[name]) for other in pairs
        }
    return findings


def _find_identifier_candidates(
    frame: pd.DataFrame, dataset: Dataset, problem: Problem
) -> list[str]:
    """Return the categories that may identify people or accounts.

    Those named like a location or a product are excluded.
    """
    return [
        name
        for name, column in dataset.columns.items()
        if column.type == "category"
        and name not in (problem.target, problem.group)
        and not naming.is_shared_entity(name)
        and _has_many_rare_values(frame[name])
    ]


def _has_many_rare_values(column: pd.Series) -> bool:
    unique_count = column.nunique()
    if unique_count < _HIGH_CARDINALITY:
        return False
    return bool(column.count() / unique_count <= min(_HIGH_CARDINALITY, unique_count / 4))


def _encode_repeating_columns(frame: pd.DataFrame, names: list[str]) -> dict[str, np.ndarray]:
    """Return the codes of each column in which a value repeats, with -1 for missing values."""
    repeating = {}
    for name in names:
        codes = pd.factorize(frame[name])[0]
        if codes.max() + 1 < (codes >= 0).sum():
            repeating[name] = codes
    release_memory()
    return repeating


def _pair_rows(codes: np.ndarray, is_test: np.ndarray, train_indices: np.ndarray) -> _Pairs:
    # A training row for each code. The last element takes the missing values, coded -1.
    train_index_by_code = np.full(codes.max() + 2, -1)
    train_index_by_code[codes[train_indices]] = train_indices
    test_indices = np.flatnonzero(is_test & (codes >= 0) & (train_index_by_code[codes] >= 0))
    return _Pairs(test_indices, train_index_by_code[codes[test_indices]])


def _filter_unexplained_pairs(pairs: _Pairs, codes: np.ndarray) -> _Pairs:
    """Return the pairs whose rows differ in `codes`, the codes of another identifier."""
    differs = codes[pairs.test_indices] != codes[pairs.train_indices]
    return _Pairs(pairs.test_indices[differs], pairs.train_indices[differs])


def _are_near_duplicates(predictors: pd.DataFrame, pairs: _Pairs) -> bool:
    """Return whether paired rows agree in most columns, as one person's rows do."""
    test_indices, train_indices = (
        pairs.test_indices[:_MAX_COMPARED_PAIRS],
        pairs.train_indices[:_MAX_COMPARED_PAIRS],
    )
    agreeing_count = 0
    for _, column in predictors.items():
        left, right = column.array[test_indices], column.array[train_indices]
        chance_agreement = np.mean(left == right[::-1])
        # The agreement rate must be more than halfway from chance to 1.
        if np.mean(left == right) > 0.5 + chance_agreement / 2:
            agreeing_count += 1
    return 2 * agreeing_count > predictors.shape[1]


def _compute_target_similarity(distances: TargetDistances, pairs: _Pairs, test_count: int) -> float:
    """Return 1 - (mean target distance of the pairs) / (that of random pairs).

    It is 0 if the pairs are too few, or the difference is negligible or not significant.
    """
    if len(pairs.test_indices) < max(_MIN_PAIRS, _MIN_PAIRED_FRACTION * test_count):
        return 0
    paired_distance, random_distance = (
        distances.compute_distances(*pairs).mean(),
        distances.expected_distance,
    )
    shuffled_distances = distances.compute_distances(
        pairs.test_indices, np.random.RandomState(0).permutation(pairs.train_indices)
    )
    effective_sample_size = len(np.unique(pairs.train_indices))
    margin = max(
        _MIN_SIMILARITY * random_distance,
        CRITICAL_Z_SCORE * shuffled_distances.std() / np.sqrt(effective_sample_size),
    )
    null_distance = min(random_distance, shuffled_distances.mean())
    return (
        float(1 - paired_distance / random_distance)
        if paired_distance < null_distance - margin
        else 0
    )
