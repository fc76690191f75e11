"""Base classes of this package's estimators: input validation, targets and blockwise prediction."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

_FLOAT_DTYPES = (np.float64, np.float32)  # any other dtype is converted to the first


class ColumnStructure(NamedTuple):
    """How the columns of an encoded matrix derive from the columns of a table.

    Attributes:
        source: For each matrix column, an integer that identifies its table column.
        kind: For each matrix column, "number" for the value itself, "indicator" for a 0/1 column,
            or "piece" for a basis function of a spline.
    """

    source: np.ndarray
    kind: np.ndarray


def check_parameter(name: str, value: object, is_valid: bool, constraint: str) -> None:
    """Raise a ValueError that names the parameter, `constraint` and `value`, unless `is_valid`."""
    if not is_valid:
        raise ValueError(f"{name} must be {constraint}; got {value!r}.")


class TabularEstimator(BaseEstimator):
    """An estimator that expects finite, scaled inputs and, in regression, a scaled target."""

    def _predict_scores(self, X: np.ndarray) -> np.ndarray:
        """Return probabilities of shape (rows, classes), or values of shape (rows, 1)."""
        raise NotImplementedError

    def _score_in_blocks(
        self, compute_outputs: Callable[[np.ndarray], np.ndarray], X: np.ndarray, block_rows: int
    ) -> np.ndarray:
        """Apply `compute_outputs` to blocks that fit the CPU cache, then a classifier's softmax."""
        starts = range(0, max(len(X), 1), block_rows)
        blocks = [np.asarray(X[start : start + block_rows]) for start in starts]
        outputs = np.concatenate([compute_outputs(block) for block in blocks])
        return np.asarray(softmax(outputs, axis=1)) if is_classifier(self) else outputs

    def _validate_fit_input(
        self, X: Any, y: Any, sample_weight: Any, dtype: Any = _FLOAT_DTYPES
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """Return the arguments of `fit` as arrays, and set `n_features_in_` and any `classes_`."""
        X, y = validate_data(
            self, X, y, dtype=dtype, ensure_all_finite=False, y_numeric=not is_classifier(self)
        )
        if not _is_finite(X):
            raise ValueError(
                "X must have no missing or infinite values; got NaN or inf. Set the model's "
                "encoding to robust or splines."
            )
        if is_classifier(self):
            check_classification_targets(y)
            self.classes_ = np.unique(y)
        return X, y, None if sample_weight is None else _validate_weights(sample_weight, len(y))

    def _validate_predict_input(self, X: Any) -> np.ndarray:
        """Return `X` as a finite float matrix with the columns that `fit` saw.

        A matrix that already is one bypasses scikit-learn's validation, which takes longer than
        scoring one row. A model saved without `n_features_in_` skips the check of the column count.
        """
        if not hasattr(self, "n_features_in_"):
            check_is_fitted(self)
        if (
            type(X) is np.ndarray
            and X.ndim == 2
            and X.dtype in _FLOAT_DTYPES
            and X.shape[1] == getattr(self, "n_features_in_", X.shape[1])
            and not hasattr(self, "feature_names_in_")
            and _is_finite(X)
        ):
            return X
        return np.asarray(
            validate_data(self, X, reset=False, dtype=_FLOAT_DTYPES, ensure_min_samples=0)
        )

    def _encode_targets(self, y: np.ndarray, dtype: type) -> np.ndarray:
        """Return `y` one-hot encoded for a classifier, or as one column for a regressor."""
        column = np.asarray(y)[:, None]
        return (column == self.classes_ if is_classifier(self) else column).astype(dtype)


class TabularClassifier(ClassifierMixin, TabularEstimator):
    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        """Return probabilities of shape (rows, classes), in the order of `classes_`."""
        return self._predict_scores(self._validate_predict_input(X))

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Return the most probable class of each row."""
        class_indices = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[class_indices])


class TabularRegressor(RegressorMixin, TabularEstimator):
    def predict(self, X: np.ndarray) -> np.ndarray:
        """Return the predicted value of each row."""
        return self._predict_scores(self._validate_predict_input(X))[:, 0]


def _is_finite(values: np.ndarray) -> bool:
    """Return whether all values are finite, from their sum, which allocates no mask."""
    with np.errstate(over="ignore", invalid="ignore"):
        return bool(np.isfinite(values.sum(dtype=float)))


def _validate_weights(sample_weight: Any, row_count: int) -> np.ndarray:
    weights = np.asarray(
        check_array(sample_weight, ensure_2d=False, dtype=_FLOAT_DTYPES, input_name="sample_weight")
    )
    shape, minimum = weights.shape, float(weights.min())
    check_parameter("sample_weight", shape, shape == (row_count,), f"of shape ({row_count},)")
    check_parameter("sample_weight", minimum, minimum >= 0, "non-negative")
    if not weights.any():
        raise ValueError("sample_weight must have a positive value; got all weights equal to zero.")
    return weights
