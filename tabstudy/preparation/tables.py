"""Turn a cleaned data set into a study's table, and a summary of how it was made."""

import numpy as np
import pandas as pd

from tabstudy.core.dataset import Dataset
from tabstudy.core.derivation import Derivation, TimeAxis
from tabstudy.core.errors import DataError
from tabstudy.core.levels import POOLED_LEVEL, find_frequent_labels
from tabstudy.core.problem import Problem
from tabstudy.core.ranges import compute_range, convert_to_numbers
from tabstudy.core.summary import Derived, Summary
from tabstudy.core.table import Table
from tabstudy.core.weights import normalize_weights
from tabstudy.parsing.categories import restore_missing_label
from tabstudy.parsing.datasets import CleanedDataset
from tabstudy.preparation import derived_features, periods, splitting
from tabstudy.preparation.audit.checks import run_audit
from tabstudy.preparation.group_sketch import sketch_groups
from tabstudy.preparation.keys import compute_row_keys
from tabstudy.preparation.splitting import select_rows
from tabstudy.preparation.targets import compute_cut_edges, encode_target


def prepare_table(
    cleaned: CleanedDataset, dataset: Dataset, problem: Problem
) -> tuple[Table, Summary]:
    """Split and audit the rows, assign folds, and compute the features.

    Args:
        cleaned: The data set's typed rows.
        dataset: The data set's settings.
        problem: The study's target, column roles and split.

    Returns:
        The table, and its summary. Leaks are listed in `Summary.audit` and raise no error: the
        caller decides whether they stop the study.

    Raises:
        TabstudyError: The target, the weights or the split cannot be used with these rows.
    """
    derivation = derived_features.plan_derivation(cleaned.frame, dataset, problem)
    rows, excluded_counts = splitting.split_rows(cleaned, dataset, problem, derivation.clock)
    findings = run_audit(select_rows(cleaned.frame, rows.index), rows, dataset, problem)

    is_train = splitting.compute_train_mask(rows, problem.split.gap)
    edges = []
    if problem.cut:
        edges = compute_cut_edges(rows["target"][is_train], problem)
        rows["target"] = np.searchsorted(edges, rows["target"])
    if rows["target"][is_train].nunique() < 2:
        raise DataError(f'"{problem.target}" has one value in every training row.')
    if derivation.memory is not None:
        memory = derivation.memory.model_copy(update={"edges": edges})
        derivation = derivation.model_copy(update={"memory": memory})
    table = _build_table(cleaned, dataset, problem, derivation, rows, is_train)

    is_test = rows["is_test"].to_numpy()
    if gap_row_count := int((~is_train & ~is_test).sum()):
        excluded_counts["in_gap"] = gap_row_count
    split_counts = {"train": int(is_train.sum()), "test": int(is_test.sum())}
    skipped_counts = {f"skipped_{reason}": count for reason, count in cleaned.skipped.items()}
    categorical = table.features.select_dtypes("category").filter(items=dataset.columns)
    # Levels come from all rows, which the final fit may use. They only normalise spellings.
    levels = {name: sorted(find_frequent_labels(column)) for name, column in categorical.items()}
    pooled_fractions = {
        name: _compute_unseen_fraction(categorical[name], known_levels)
        for name, known_levels in levels.items()
    }
    return table, Summary(
        dataset=dataset,
        problem=Problem(**{key: getattr(problem, key) for key in Problem.model_fields}),
        reading=cleaned.schema.model_copy(update={"identifier": dataset.identifier}),
        derivation=derivation,
        rows={"read": len(cleaned.frame), **excluded_counts, **split_counts, **skipped_counts},
        changes=cleaned.changes,
        examples=cleaned.examples,
        derived=_describe_derived_features(table.features, derivation),
        levels=levels,
        unseen={
            name: _compute_unseen_fraction(column[is_test], find_frequent_labels(column[is_train]))
            for name, column in categorical.items()
        },
        pooled={name: fraction for name, fraction in pooled_fractions.items() if fraction},
        ranges=_compute_ranges(cleaned.frame, dataset, problem),
        periods=_format_time_ranges(cleaned.frame, table, derivation.clock, dataset),
        edges=edges,
        audit=findings,
        group_sketch=sketch_groups(cleaned.frame, problem.group),
    )


def _build_table(
    cleaned: CleanedDataset,
    dataset: Dataset,
    problem: Problem,
    derivation: Derivation,
    rows: pd.DataFrame,
    is_train: np.ndarray,
) -> Table:
    def select_columns(column_names: list[str]) -> pd.DataFrame:
        return select_rows(cleaned.frame[column_names], rows.index)

    row_metadata = rows[["target", "group", "fold_group"]]
    row_metadata["fold"], is_forward = splitting.assign_study_folds(rows, is_train, problem.split)
    if derivation.clock:
        row_metadata["period"] = rows["period"]
    column_names = [
        name for name in (dataset.identifier, problem.group, *problem.time_columns) if name
    ]
    row_metadata["key"] = compute_row_keys(select_columns(list(set(column_names))), column_names)
    if problem.weight is not None:
        weights = _validate_weights(select_columns([problem.weight])[problem.weight])
        row_metadata["weight"] = normalize_weights(weights.to_numpy(), is_train)
    dropped_names = [name for name in problem.drop if dataset.columns[name].type != "id"]
    features, target_history = _compute_features(cleaned, derivation, problem)
    last_value_features = derived_features.select_features_by_kind(
        derivation, ["last_class" if problem.cut else "last"]
    )
    return Table(
        features=_pool_repeated_labels(
            select_rows(features, rows.index).reset_index(drop=True), derivation
        ),
        rows=row_metadata.reset_index(names="row"),
        classes=problem.classes,
        history=list(derived_features.select_features_by_kind(derivation, ["history"])),
        dropped=problem.drop,
        forward=is_forward,
        last_value=next(iter(last_value_features), None),
        gap=problem.split.gap,
        past=target_history,
        dropped_frame=select_columns(dropped_names).reset_index(drop=True)
        if dropped_names
        else None,
    )


def _validate_weights(weights: pd.Series) -> pd.Series:
    """Return `weights`, or raise DataError if one is missing or negative, or all are 0."""
    if len(invalid_indices := weights.index[~(weights >= 0)]):
        raise DataError(
            f'The weight "{weights.name}" is missing or negative in {len(invalid_indices):,} rows, '
            f"from data row {invalid_indices[0] + 1:,}. Give each row a weight of 0 or more."
        )
    if not weights.any():
        raise DataError(f'The weight "{weights.name}" is 0 in every row.')
    return weights


def _compute_features(
    cleaned: CleanedDataset, derivation: Derivation, problem: Problem
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """Return the features of every row read, and the target history if there are lags."""
    columns = {
        name: restore_missing_label(values, cleaned.schema.columns[name])
        for name, values in derived_features.extract_column_arrays(cleaned.frame).items()
    }
    target_history = None
    if derivation.memory:
        target = encode_target(cleaned.frame[problem.target], problem)
        target_history = derived_features.build_target_history(columns, target, derivation)
    return derived_features.compute_all_features(
        columns, derivation, target_history
    ), target_history


def _pool_repeated_labels(features: pd.DataFrame, derivation: Derivation) -> pd.DataFrame:
    """Pool the rare labels that a history column makes frequent by repeating them in later rows."""
    for name, feature in derived_features.select_features_by_kind(derivation, ["history"]).items():
        column, source = features[name], features[feature.source]
        if isinstance(column.dtype, pd.CategoricalDtype) and (
            repeated := set(find_frequent_labels(column)) - set(find_frequent_labels(source))
        ):
            pooled = column.astype("str").mask(column.isin(repeated), POOLED_LEVEL)
            features[name] = pooled.astype("category")
    return features


def _describe_derived_features(
    features: pd.DataFrame, derivation: Derivation
) -> dict[str, Derived]:
    return {
        name: Derived(
            origin=feature.source,
            meaning=derived_features.describe_feature(
                feature, derivation, features[name].dtype.kind == "f"
            ),
        )
        for name, feature in derivation.features.items()
        if feature.kind != "column"
    }


def _compute_ranges(
    frame: pd.DataFrame, dataset: Dataset, problem: Problem
) -> dict[str, tuple[float, float]]:
    """Return the minimum and maximum of each number, and of each date in days since 1970."""
    ranges = {}
    for name in problem.list_predictors(dataset):
        if frame[name].dtype.kind in "fM":
            low, high = compute_range(convert_to_numbers(frame[name].to_numpy()))
            if not np.isnan(low):
                ranges[name] = low, high
    return ranges


def _format_time_ranges(
    frame: pd.DataFrame, table: Table, clock: TimeAxis | None, dataset: Dataset
) -> dict[str, list[str]]:
    """Return the first and last time of the training and the test set, as text."""
    if clock is None or table.rows["period"].hasnans:
        return {}
    timestamps = periods.assemble_timestamps(frame, clock.parts)[table.rows["row"]]
    is_month = [dataset.columns[name].type for name in clock.parts] == ["month"]
    return {
        split_name: [
            periods.format_timestamp(reduce(timestamps[row_indices]), is_month)
            for reduce in (np.min, np.max)
        ]
        for split_name, row_indices in zip(("train", "test"), table.build_test_split(), strict=True)
    }


def _compute_unseen_fraction(labels: pd.Series, known_levels: list[str]) -> float:
    """Return the fraction of rows with a label that is not in `known_levels`."""
    return float((labels.notna() & ~labels.isin(known_levels)).mean())
