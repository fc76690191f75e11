"""Inspect a fitted model, for the report.

Each function returns None if the estimator has no such part, so all accept any estimator.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC, NuSVC
from sklearn.tree import BaseDecisionTree

from tabstudy.core.table import Table
from tabstudy.features.numeric import Clusters
from tabstudy.modeling.adapters.base import Booster, SklearnEstimator
from tabstudy.modeling.predictor import Predictor, Transformed, Wrapper
from tabstudy.modeling.single import Single


def _unwrap_single(model: Predictor) -> Single:
    while isinstance(model, Wrapper):
        model = model.inner
    assert isinstance(model, Single)
    return model


def _get_sklearn_estimator(model: Predictor) -> Any:
    """Return the scikit-learn-style estimator of `model`, or None for a booster."""
    fitted = _unwrap_single(model).estimator
    return fitted.estimator if isinstance(fitted, SklearnEstimator) else None


@dataclass(frozen=True)
class ColumnOrigin:
    """The feature step that derived a column."""

    step: dict[str, Any]  # the step's settings
    input_columns: list[str]


def find_derived_columns(model: Predictor) -> dict[str, ColumnOrigin]:
    """Return the origin of each column that a step adds, by column name."""
    features = _unwrap_single(model).features
    return {
        column: ColumnOrigin(features.settings[name], step.columns_)
        for name, step in features.steps.items()
        for column in step.output_names_
        if column not in step.columns_
    }


def apply_feature_steps(model: Predictor, rows: pd.DataFrame) -> pd.DataFrame:
    """Return `rows` after the feature steps, before encoding."""
    return pd.DataFrame(_unwrap_single(model).features.apply_steps(rows))


def compute_coefficients(model: Predictor, rows: pd.DataFrame) -> pd.DataFrame | None:
    """Return a linear model's standardized coefficient for each number or category level.

    The columns are `column`, `level`, `towards` (a class index) and `coefficient`. A spline's
    segments are combined: the standard deviation of their summed contribution, with the sign of its
    overall slope.
    """
    single, estimator = _unwrap_single(model), _get_sklearn_estimator(model)
    encoder = single.features.encoder
    parts = estimator.estimators_ if isinstance(estimator, OneVsRestClassifier) else [estimator]
    is_pairwise = isinstance(estimator, SVC | NuSVC) and len(single.seen_classes) > 2
    if (
        is_pairwise
        or not encoder.has_indicators
        or not all(hasattr(part, "coef_") for part in parts)
    ):
        return None
    weights = np.vstack([part.coef_ for part in parts])
    weights = weights * (model.scale.spread if isinstance(model, Transformed) else 1)
    class_indices = (
        single.seen_classes[1:] if len(single.seen_classes) == 2 else single.seen_classes or [0]
    )
    if weights.shape != (len(class_indices), len(encoder.origins)):
        return None
    indices_by_origin: dict[tuple[str, str | None], list[int]] = {}
    for index, origin in enumerate(encoder.origins):
        indices_by_origin.setdefault(origin, []).append(index)
    matrix, records = single.encode_rows(rows), []
    matrix -= matrix.mean(axis=0)
    for (column, level), indices in indices_by_origin.items():
        contributions = matrix[:, indices] @ weights[:, indices].T
        effects = contributions.std(axis=0) * np.sign(matrix[:, indices[0]] @ contributions)
        records += [
            (column, level, label, effect)
            for label, effect in zip(class_indices, effects, strict=True)
        ]
    return pd.DataFrame(records, columns=["column", "level", "towards", "coefficient"])


def compute_split_gains(model: Predictor) -> pd.Series | None:
    """Return each column's fraction of the total split gain of a tree model."""
    single = _unwrap_single(model)
    columns = [column for column, _ in single.features.encoder.origins]
    fitted = (
        single.estimator.model
        if isinstance(single.estimator, Booster)
        else _get_sklearn_estimator(model)
    )
    library = type(fitted).__module__.partition(".")[0]
    if library == "lightgbm":  # its default importance is the split count
        gains = fitted.feature_importance("gain")
    elif library == "xgboost":  # its default importance is the mean gain
        if fitted.booster == "gblinear":
            return None
        totals = fitted.get_booster().get_score(importance_type="total_gain")
        gains = np.array([totals.get(f"f{index}", 0) for index in range(len(columns))])
    elif library == "catboost":  # its importances are not split gains
        return None
    else:
        gains = np.asarray(getattr(fitted, "feature_importances_", []))
    if len(gains) != len(columns) or not gains.sum() > 0:
        return None
    return pd.Series(gains / gains.sum()).groupby(np.array(columns), sort=False).sum()


def get_out_of_bag_score(model: Predictor) -> float | None:
    """Return a bagged model's out-of-bag accuracy or R², unless its target is on a log scale."""
    estimator = _get_sklearn_estimator(model)
    is_log_scale = isinstance(model, Transformed) and model.scale.log
    if is_log_scale or not hasattr(estimator, "bootstrap"):
        return None
    return getattr(estimator, "oob_score_", None)


@dataclass(frozen=True)
class Split:
    """The condition at an internal node of a tree.

    A number goes left if it is at most `threshold`. A category goes left if it is in `left`, where
    None stands for a missing value.
    """

    column: str
    threshold: float | None = None
    # None unless missing numbers reach this node
    missing_goes_left: bool | None = None
    left: tuple[str | None, ...] = ()
    right: tuple[str | None, ...] = ()  # if `left` is empty, all other values go left


@dataclass(frozen=True)
class Node:
    """A node of a decision tree. A leaf, or a node at the depth limit, has no `split`."""

    row_count: int
    scores: np.ndarray  # each class's proportion, or the predicted value
    split: Split | None = None
    children: tuple[Node, ...] = ()


def extract_tree(model: Predictor, depth: int) -> Node | None:
    """Return the root of a single decision tree, truncated at `depth`."""
    single, estimator = _unwrap_single(model), _get_sklearn_estimator(model)
    is_readable = single.features.encoder.encoding in ("ordinal", "onehot")
    if not (isinstance(estimator, BaseDecisionTree) and is_readable):
        return None
    nodes = estimator.tree_

    def build_node(index: int, node_depth: int, complete_columns: frozenset[str]) -> Node:
        """Build a subtree. Missing values of `complete_columns` took another branch."""
        scores = nodes.value[index, 0]
        if single.class_count:
            scores = np.bincount(single.seen_classes, scores, single.class_count)
        elif isinstance(model, Transformed):
            scores = model.scale.inverse_transform(scores)
        if nodes.children_left[index] < 0 or node_depth == depth:
            return Node(int(nodes.n_node_samples[index]), scores)
        split = _describe_split(single, nodes.feature[index], nodes.threshold[index])
        if split.column in complete_columns:
            split = replace(split, missing_goes_left=None)
        narrowed = complete_columns | {split.column}
        children = (
            build_node(
                nodes.children_left[index],
                node_depth + 1,
                complete_columns if split.missing_goes_left else narrowed,
            ),
            build_node(
                nodes.children_right[index],
                node_depth + 1,
                narrowed if split.missing_goes_left else complete_columns,
            ),
        )
        return Node(int(nodes.n_node_samples[index]), scores, split, children)

    return build_node(0, 0, frozenset())


def _describe_split(single: Single, index: int, threshold: float) -> Split:
    """Express a split on matrix column `index` in the source column's units or levels."""
    encoder = single.features.encoder
    column, level = encoder.origins[index]
    if index < len(encoder.numbers_):
        threshold += single.domain.offsets.get(index, 0) if single.domain else 0
        threshold = threshold * encoder.scales_[index] + encoder.means_[index]
        missing_goes_left = (
            bool(encoder.medians_[index] <= threshold)
            if index in encoder.missing_indices_
            else None
        )
        return Split(column, float(threshold), missing_goes_left)
    if column in encoder.numbers_:  # its missing-value indicator
        return Split(column, right=(None,))
    if level is not None:
        return Split(column, right=(level,))
    levels, cut = encoder.levels_[column], int(np.floor(threshold)) + 1
    return Split(column, left=(*levels[:cut], None), right=tuple(levels[cut:]))


def compute_pruning_path(model: Predictor, rows: Table) -> pd.DataFrame | None:
    """Return a single tree's total leaf impurity at each `ccp_alpha` of its pruning path."""
    estimator = _get_sklearn_estimator(model)
    if not isinstance(estimator, BaseDecisionTree):
        return None
    single, target = _unwrap_single(model), rows.target
    if isinstance(model, Transformed):
        target = model.scale.transform(target)
    elif single.seen_classes:
        target = np.searchsorted(single.seen_classes, target)
    matrix = single.encode_rows(rows.features)
    path = estimator.cost_complexity_pruning_path(matrix, target, rows.weights)
    return pd.DataFrame({"alpha": path.ccp_alphas, "impurity": path.impurities})


@dataclass(frozen=True)
class Clustering:
    """The inputs and cluster assignments of a k-means step."""

    frame: pd.DataFrame  # the columns that a k-means step reads
    scaled: np.ndarray  # the same columns, imputed and standardized
    labels: np.ndarray  # numbered from 1
    k: int


def extract_clustering(model: Predictor, rows: pd.DataFrame) -> Clustering | None:
    """Apply the model's first k-means step to `rows`."""
    features = _unwrap_single(model).features
    columns: Any = rows[features.inputs]
    for step in features.steps.values():
        if isinstance(step, Clusters) and step.columns_:
            frame = pd.DataFrame({name: columns[name] for name in step.columns_})
            scaled = step.pipeline_[:-1].transform(frame.to_numpy())
            return Clustering(frame, scaled, step.pipeline_[-1].predict(scaled) + 1, step.k)
        columns = step.transform(columns)
    return None
