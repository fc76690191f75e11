"""Steps that learn from the target, cross-fitted so that no row's output uses its own label."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd

from tabstudy.core.columns import Columns
from tabstudy.core.levels import encode_levels, learn_levels
from tabstudy.core.limits import MIN_ROWS_TO_STORE
from tabstudy.core.table import Table
from tabstudy.features.step import Step, get_column_type


def compute_weighted_mean(targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the weighted mean of each column of `targets`."""
    return np.asarray(weights @ targets / weights.sum())


def convert_to_numbers(column: pd.Series) -> np.ndarray:
    """Return the column as floats, with missing values as inf so that they compare equal."""
    numbers = column.to_numpy(dtype=float)
    return np.where(np.isnan(numbers), np.inf, numbers)


def find_indices(distinct: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return each value's index in `distinct`, or -1 if it is absent."""
    return np.asarray(pd.Index(distinct).get_indexer(values))


@dataclass(kw_only=True, eq=False, repr=False)
class Supervised(Step):
    """Estimate the target from each column separately: one output, or one for each class.

    Training rows get out-of-fold estimates, from inner folds that follow the study's split. In a
    split by time, the earliest rows have no earlier data, and their estimates are missing.
    """

    replaces = "nothing"
    suffix: ClassVar[str]
    folds: int = 5

    def fit_vectorizers(self, frame: pd.DataFrame) -> Iterator[tuple[str, Any]]:
        """Fit the unsupervised state, and yield each column's name and vectorized values."""
        raise NotImplementedError

    def vectorize_column(self, name: str, column: pd.Series) -> Any:
        """Convert a column to the row-indexable input of `fit_column` and `predict_column`."""
        raise NotImplementedError

    def compute_unsupervised_outputs(self, name: str, values: Any) -> dict[str, np.ndarray]:
        """Return any further outputs that use no labels, and so need no inner folds."""
        return {}

    def fit_column(self, values: Any, targets: np.ndarray, weights: np.ndarray) -> Any:
        """Return the fitted state for `targets`, which has shape (rows, outputs)."""
        raise NotImplementedError

    def predict_column(self, state: Any, values: Any) -> np.ndarray:
        """Return estimates of shape (rows, outputs), from a `state` of `fit_column`."""
        raise NotImplementedError

    def learn(self, frame: pd.DataFrame, table: Table, seed: int) -> Columns:
        labels = np.unique(table.target).tolist() if table.classes else []
        if len(labels) > 2:
            targets = (table.target[:, None] == labels).astype(float)
            self.endings_ = [f"_{label}_{self.suffix}" for label in labels]
        else:
            target = table.target == labels[-1] if table.classes else table.target
            targets, self.endings_ = target.astype(float)[:, None], [f"_{self.suffix}"]
        weights = np.ones(len(table)) if table.weights is None else table.weights
        splits = table.build_inner_splits(self.folds, seed)

        self.learnt_ = {}
        outputs: dict[str, np.ndarray] = {}
        for name, values in self.fit_vectorizers(frame):
            estimates = np.full(targets.shape, np.nan)
            self.learnt_[name] = self.fit_column(values, targets, weights)
            for train_indices, validation_indices in splits:
                state = self.fit_column(
                    values[train_indices], targets[train_indices], weights[train_indices]
                )
                estimates[validation_indices] = self.predict_column(
                    state, values[validation_indices]
                )
            outputs |= self._name_estimates(name, estimates)
            outputs |= self.compute_unsupervised_outputs(name, values)
        return outputs

    def make(self, frame: pd.DataFrame) -> Columns:
        outputs: dict[str, np.ndarray] = {}
        for name, state in self.learnt_.items():
            values = self.vectorize_column(name, frame[name])
            outputs |= self._name_estimates(name, self.predict_column(state, values))
            outputs |= self.compute_unsupervised_outputs(name, values)
        return outputs

    def _name_estimates(self, name: str, estimates: np.ndarray) -> dict[str, np.ndarray]:
        return {name + suffix: estimates[:, index] for index, suffix in enumerate(self.endings_)}


@dataclass(kw_only=True, eq=False, repr=False)
class Target(Supervised):
    """Encode each value as its mean target, shrunk towards the overall mean.

        encoding = overall + (mean - overall) * n / (n + smooth)

    where n is the total weight of the value's rows. This equals scikit-learn's TargetEncoder, which
    supports neither row weights nor folds by time. Rare labels share the pooled level. Any other
    value that fewer than FEWEST_TO_QUOTE rows hold is not stored, and gets the overall mean.
    """

    reads = ("category", "number")
    # The column types that it reads if `columns` is not set.
    default_types: ClassVar[tuple[str, ...]] = ("category",)
    suffix = "target"
    least: int = 0  # columns with fewer distinct values are skipped
    smooth: float | Literal["auto"] = "auto"

    def select_columns(self, frame: Columns) -> list[str]:
        selected = super().select_columns(frame)
        if self.columns is None:
            selected = [
                name for name in selected if get_column_type(frame[name]) in self.default_types
            ]
        return [name for name in selected if not self.least or frame[name].nunique() >= self.least]

    def fit_vectorizers(self, frame: pd.DataFrame) -> Iterator[tuple[str, np.ndarray]]:
        self.levels_ = {
            name: learn_levels(column)
            for name, column in frame.items()
            if get_column_type(column) == "category"
        }
        for name, column in frame.items():
            yield name, self.vectorize_column(name, column)

    def vectorize_column(self, name: str, column: pd.Series) -> np.ndarray:
        if name in self.levels_:
            return encode_levels(column, self.levels_[name]).astype(float)
        return convert_to_numbers(column)

    def fit_column(self, values: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> Any:
        codes, distinct = pd.factorize(values, sort=True)

        def sum_by_value(matrix: np.ndarray) -> np.ndarray:
            return np.column_stack([np.bincount(codes, weights * column) for column in matrix.T])

        value_weights = np.bincount(codes, weights)[:, None]
        overall = compute_weighted_mean(targets, weights)
        means = sum_by_value(targets) / value_weights
        prior_rows: Any = self.smooth
        if self.smooth == "auto":  # empirical Bayes: within-value variance / total variance
            within_variance = sum_by_value((targets - means[codes]) ** 2) / value_weights
            prior_rows = within_variance / compute_weighted_mean((targets - overall) ** 2, weights)
        shrunk = overall + (means - overall) * value_weights / (value_weights + prior_rows)
        shrunk = np.where(np.isnan(shrunk), overall, shrunk)
        is_frequent = np.bincount(codes) >= MIN_ROWS_TO_STORE
        return distinct[is_frequent], shrunk[is_frequent], overall

    def predict_column(self, state: Any, values: np.ndarray) -> np.ndarray:
        distinct, means, overall = state
        return np.asarray(np.vstack([means, overall])[find_indices(distinct, values)])
