"""Find the parts of a fitted predictor that store values of single training rows."""

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
from sklearn.tree import BaseDecisionTree

from tabstudy.core.limits import MIN_ROWS_TO_STORE
from tabstudy.features.numeric import Clusters
from tabstudy.features.transformer import Transformer
from tabstudy.modeling.adapters.base import SklearnEstimator
from tabstudy.modeling.combined import Blend
from tabstudy.modeling.predictor import Predictor, Wrapper
from tabstudy.modeling.single import Single

# Whether a part stores features or targets, and a sentence that names the part.
type Disclosure = tuple[Literal["features", "targets"], str]

# Prefixes of the qualified names of classes that store only statistics of many rows. Any other
# class yields a Disclosure. Estimators nested in these classes are checked separately.
_AGGREGATING_CLASSES = (
    *("catboost.", "lightgbm.", "xgboost.", "tabstudy."),
    "sklearn.calibration.",
    "sklearn.compose.",
    "sklearn.decomposition._pca.",
    "sklearn.decomposition._truncated_svd.",
    "sklearn.discriminant_analysis.",
    "sklearn.dummy.",
    "sklearn.ensemble.",
    "sklearn.feature_selection.",
    "sklearn.linear_model.",
    "sklearn.multiclass.",
    "sklearn.naive_bayes.",
    "sklearn.neural_network.",
    "sklearn.pipeline.",
    "sklearn.preprocessing._data.PowerTransformer",
    "sklearn.preprocessing._data.RobustScaler",
    "sklearn.preprocessing._data.StandardScaler",
    "sklearn.preprocessing._function_transformer.",
    "sklearn.preprocessing._label.",  # it encodes the target
    "sklearn.preprocessing._polynomial.PolynomialFeatures",
    "sklearn.svm._classes.LinearSV",
    "sklearn.tree.",
)
# Per-row arrays of scikit-learn's bagged ensembles. Prediction does not use them.
_PER_ROW_ATTRIBUTES = ("_sample_weight", "oob_prediction_", "oob_decision_function_")


def find_disclosures(predictor: Predictor) -> Iterator[Disclosure]:
    """Yield a disclosure for each part of `predictor` that stores, or may store, row values."""
    for part in _iterate_parts(predictor):
        name = type(part).__name__
        if not f"{type(part).__module__}.{name}".startswith(_AGGREGATING_CLASSES):
            yield "features", f"{name} may store training rows, or values of single rows."
        elif isinstance(part, BaseDecisionTree) and _has_single_row_leaf(part):
            yield "targets", f"{name} has leaves of one row, which store that row's target."
        elif isinstance(part, Clusters) and _has_small_cluster(part):
            yield "features", "A kmeans step stores the centre of a cluster of under five rows."


def clear_per_row_attributes(predictor: Predictor) -> None:
    """Set the per-row weights and out-of-bag predictions of bagged ensembles to None, in place."""
    for part in _iterate_parts(predictor):
        if type(part).__module__.startswith("sklearn.ensemble."):
            vars(part).update({name: None for name in _PER_ROW_ATTRIBUTES if name in vars(part)})


def _iterate_parts(predictor: Predictor) -> Iterator[Any]:
    """Yield every feature step and scikit-learn-style estimator, nested ones included."""
    if isinstance(predictor, Blend):
        for member in predictor.members:
            yield from _iterate_parts(member)
    elif isinstance(predictor, Wrapper):
        yield from _iterate_parts(predictor.inner)
    elif isinstance(predictor, Single):
        for step in predictor.features.steps.values():
            yield from (
                _iterate_estimators(step.transformer) if isinstance(step, Transformer) else [step]
            )
        if isinstance(predictor.estimator, SklearnEstimator):
            yield from _iterate_estimators(predictor.estimator.estimator)


def _iterate_estimators(value: Any) -> Iterator[Any]:
    """Yield the objects with a `fit` method in `value` and, recursively, in their attributes."""
    if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.dtype == object):
        for item in value:
            yield from _iterate_estimators(item)
    elif hasattr(value, "fit") and not isinstance(value, type):
        yield value
        if type(value).__module__.startswith("sklearn."):
            # Private attributes hold scikit-learn's own encoders of class and category indices.
            public_attributes = [
                item for name, item in vars(value).items() if not name.startswith("_")
            ]
            yield from _iterate_estimators(public_attributes)


def _has_single_row_leaf(tree: BaseDecisionTree) -> bool:
    return hasattr(tree, "tree_") and bool(tree.tree_.n_node_samples.min() == 1)


def _has_small_cluster(step: Clusters) -> bool:
    return bool(step.columns_ and np.bincount(step.pipeline_[-1].labels_).min() < MIN_ROWS_TO_STORE)
