"""Explain a prediction by how its score changes when a column takes typical values."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from tabstudy.core import limits
from tabstudy.core.table import Table
from tabstudy.modeling.predictor import Predictor

TypicalValues = Mapping[str, Sequence[float | str | None]]

_QUANTILE_LEVELS = np.array(
    [0.1, 0.3, 0.5, 0.7, 0.9]
)  # each stands for a fifth of the training rows
_MAX_BATCH_CELLS = 2_000_000  # rows times features that are scored in one call
_MIN_EFFECT = 1e-9


def compute_typical_values(
    table: Table, inputs: Sequence[str]
) -> dict[str, list[float | str | None]]:
    """Return five typical values of each of `inputs`.

    They are a number's quantiles, or categories in proportion to their frequency. Free text and
    rare labels give None.
    """
    typical: dict[str, list[float | str | None]] = {}
    for name in inputs:
        column = table.features[name]
        typical[name] = [None] * len(_QUANTILE_LEVELS)
        if column.isna().all():
            continue
        if isinstance(column.dtype, pd.CategoricalDtype):
            counts = column.value_counts()
            selected = counts.iloc[
                np.searchsorted(counts.cumsum(), _QUANTILE_LEVELS * counts.sum())
            ]
            typical[name] = [
                str(label) if row_count >= limits.MIN_ROWS_TO_STORE else None
                for label, row_count in selected.items()
            ]
        elif column.dtype.kind == "f":
            typical[name] = np.nanquantile(column, _QUANTILE_LEVELS, method="nearest").tolist()
    return typical


def compute_effects(
    predictor: Predictor,
    features: pd.DataFrame,
    explained_indices: np.ndarray,
    groups: Mapping[str, Sequence[str]],
    typical: TypicalValues,
) -> np.ndarray:
    """Return each row's score minus its mean score when one group takes typical values.

    Args:
        predictor: The model to explain.
        features: The rows' features.
        explained_indices: For each row, the column of the scores to explain.
        groups: For each input column, the features that are derived from it, itself included.
        typical: The result of `compute_typical_values`.

    Returns:
        An array of shape (rows, groups).
    """
    substitutions = [
        (index, dict(zip(names, values, strict=True)), count / len(_QUANTILE_LEVELS))
        for index, names in enumerate(groups.values())
        for values, count in Counter(zip(*(typical[name] for name in names), strict=True)).items()
    ]
    features, row_indices = features[predictor.inputs], np.arange(len(features))
    effects = np.repeat(
        predictor.predict_scores(features)[row_indices, explained_indices][:, None],
        len(groups),
        axis=1,
    )
    # Many changed copies go in one call, since a call costs as much as thousands of rows.
    batch_size = max(1, _MAX_BATCH_CELLS // features.size)
    for start in range(0, len(substitutions), batch_size):
        batch = substitutions[start : start + batch_size]
        copies = {
            name: _tile_column(column, [values.get(name, column) for _, values, _ in batch])
            for name, column in features.items()
        }
        scores = predictor.predict_scores(copies).reshape(len(batch), len(row_indices), -1)
        for (index, _, weight), substituted_scores in zip(batch, scores, strict=True):
            effects[:, index] -= weight * substituted_scores[row_indices, explained_indices]
    return effects


def _tile_column(column: pd.Series, values: Sequence[Any]) -> pd.Series:
    """Concatenate one copy of `column` for each of `values`: unchanged, or filled with it."""
    fill_values = [value for value in values if value is not column]
    is_category = isinstance(column.dtype, pd.CategoricalDtype)
    dtype = "str" if is_category else column.dtype
    pool = pd.concat([column.astype(dtype), pd.Series(fill_values, dtype=dtype)], ignore_index=True)
    row_indices, fill_indices = np.arange(len(column)), iter(range(len(column), len(pool)))
    indices = [
        row_indices if value is column else np.full(len(row_indices), next(fill_indices))
        for value in values
    ]
    return pd.Series(
        (pool.astype("category") if is_category else pool).array[np.concatenate(indices)]
    )


def format_reasons(
    effects: np.ndarray, values: Mapping[str, pd.Series], subjects: Sequence[str], count: int
) -> pd.DataFrame:
    """Format each row's `count` largest effects, as in `int_rate = 18.2 raises bad by 0.12`."""
    names, columns = list(values), [column.tolist() for column in values.values()]
    order = np.argsort(-np.abs(effects), axis=1, kind="stable")[:, :count]
    texts = [
        [
            f"{names[index]} = {_format_value(columns[index][row])} "
            f"{'raises' if effects[row, index] > 0 else 'lowers'} {subjects[row]} by "
            f"{_format_value(float(f'{abs(effects[row, index]):.3g}'))}"
            for index in column_indices
            if abs(effects[row, index]) > _MIN_EFFECT
        ]
        for row, column_indices in enumerate(order)
    ]
    return tabulate_reasons(texts, count)


def tabulate_reasons(texts: list[list[str]], count: int) -> pd.DataFrame:
    """Return the columns `reason_1` to `reason_<count>`, padded with missing values."""
    padded = [[*row, *[None] * (count - len(row))] for row in texts]
    return pd.DataFrame(padded, columns=[f"reason_{n + 1}" for n in range(count)], dtype="str")


def _format_value(value: Any) -> str:
    if pd.isna(value):
        return "(missing)"
    if isinstance(value, float):
        return f"{value:.10g}"
    text = " ".join(str(value).removesuffix(" 00:00:00").split())
    return text if len(text) <= 60 else text[:60] + "…"
