"""Fit one estimator together with its feature set."""

from dataclasses import dataclass, replace

import numpy as np
from joblib import Memory
from sklearn.dummy import DummyClassifier, DummyRegressor

from tabstudy.core.columns import Columns, select_frame_rows
from tabstudy.core.errors import ConfigError
from tabstudy.core.runs import Recipe
from tabstudy.core.table import Table
from tabstudy.core.task import Output
from tabstudy.core.threads import limit_native_threads
from tabstudy.core.weights import normalize_weights
from tabstudy.features.encoding import NO_FEATURES_MESSAGE
from tabstudy.features.sets import Features
from tabstudy.modeling import adapters
from tabstudy.modeling.adapters.base import Estimator, LabelledMatrix, TrainingData
from tabstudy.modeling.domain import Domain
from tabstudy.modeling.predictor import Predictor, TargetScale, Transformed

_EARLY_STOPPING_FOLDS = 8  # early stopping holds out one of this many folds
_CONSTANT_ESTIMATORS = (DummyClassifier, DummyRegressor)
_UNSEEN_MARGIN = -1e9  # for a class that the training rows lacked


@dataclass
class Single:
    """A fitted feature set and estimator.

    `seen_classes` has the indices, among the study's `class_count` classes, of those that occur in
    the training rows.
    """

    features: Features
    estimator: Estimator
    class_count: int
    seen_classes: list[int]
    domain: Domain | None = None  # None in a model of format 1 or 2

    @property
    def output(self) -> Output:
        return self.estimator.output

    @property
    def inputs(self) -> list[str]:
        return self.features.inputs

    def predict_scores(self, frame: Columns) -> np.ndarray:
        return self.score_matrix(self.encode_rows(frame))

    def encode_rows(self, frame: Columns) -> np.ndarray:
        """Return the matrix that the estimator reads."""
        if self.domain is None:
            return self.features.transform(frame)
        return self.domain.encode_rows(self.features, frame)

    def score_matrix(self, matrix: np.ndarray) -> np.ndarray:
        """Score an encoded matrix, with a column for every class of the study."""
        seen_scores = np.asarray(self.estimator.predict_scores(matrix), dtype=float)
        if len(self.seen_classes) == self.class_count:
            return seen_scores
        unseen_score = 0.0 if self.output == "probability" else _UNSEEN_MARGIN
        scores = np.full((len(seen_scores), self.class_count), unseen_score)
        scores[:, self.seen_classes] = seen_scores[:, : len(self.seen_classes)]
        return scores


@dataclass(frozen=True)
class Encoded:
    """Encoded training rows, which any number of estimators can be fitted on."""

    features: Features
    domain: Domain
    training: TrainingData
    class_count: int
    seen_classes: list[int]
    scale: TargetScale | None


@dataclass(frozen=True)
class Fit:
    """A fitted predictor, and what a train stage records about it."""

    single: Single
    scale: TargetScale | None
    stop: tuple[int, int] | None  # early stopping's best round, and the training row count
    is_baseline: bool
    is_monotone: bool

    @property
    def predictor(self) -> Predictor:
        return self.single if self.scale is None else Transformed(self.single, self.scale)

    def score_matrix(self, matrix: np.ndarray) -> np.ndarray:
        scores = self.single.score_matrix(matrix)
        return scores if self.scale is None else self.scale.inverse_transform(scores)


def fit_model(
    table: Table, recipe: Recipe, positions: np.ndarray | None = None, cache: Memory | None = None
) -> Fit:
    """Fit the recipe's feature set and estimator.

    Args:
        table: The study's table.
        recipe: Its params must be plain values, as from `sizing.resolve_params`.
        positions: The indices of the training rows. The default is all rows.
        cache: Stores the fits of slow feature steps.
    """
    positions = np.arange(len(table)) if positions is None else positions
    return fit_encoded(encode_training_rows(table, recipe, positions, cache), recipe)


def encode_training_rows(
    table: Table, recipe: Recipe, positions: np.ndarray, cache: Memory | None = None
) -> Encoded:
    """Fit the target scale, feature set and domain on the rows at `positions`, and encode them.

    Rows for early stopping are held out first, so no step is fitted on them.
    """
    limit_native_threads()
    model, scale = recipe.model, _fit_target_scale(table, recipe, positions)
    targets = table.target
    with np.errstate(invalid="ignore", divide="ignore"):  # in rows that are not fitted on
        if scale is not None:
            targets = scale.transform(targets)
        if scale is not None and scale.log:  # steps need no scaling, so models can share them
            table = replace(table, rows=table.rows.assign(target=np.log1p(table.target)))
    validation_indices = positions[:0]
    if model.early_stopping and not recipe.stops:
        positions, validation_indices = _split_for_early_stopping(table, positions, model.seed)
    if table.weights is not None:
        weights = normalize_weights(table.weights, positions)
        table = replace(table, rows=table.rows.assign(weight=weights))
    features = Features(recipe.steps, model.encoding)
    matrix = features.fit_transform(table, model.seed, recipe.monotone, positions, cache)
    frame = select_frame_rows(table.features[features.inputs], positions)
    domain = Domain.fit(features, frame, matrix, targets[positions], bool(table.classes))
    domain.subtract_offsets(matrix)
    seen_classes = np.unique(table.target[positions]).tolist() if table.classes else []

    def attach_labels(matrix: np.ndarray, rows: np.ndarray) -> LabelledMatrix:
        """Attach targets and weights. XGBoost requires consecutive class indices."""
        target = targets[rows]
        if seen_classes:
            target = np.searchsorted(seen_classes, target).astype(np.int32)
        return LabelledMatrix(
            matrix, target, None if table.weights is None else table.weights[rows]
        )

    validation = None
    if seen_classes:
        validation_indices = validation_indices[
            np.isin(table.target[validation_indices], seen_classes)
        ]
    if len(validation_indices):
        frame = select_frame_rows(table.features, validation_indices)
        validation = attach_labels(domain.encode_rows(features, frame), validation_indices)
    training = TrainingData(
        rows=attach_labels(matrix, positions),
        validation=validation,
        early_stopping_rounds=model.early_stopping or 0,
        classes=table.classes,
        class_indices=seen_classes,
        categories=features.encoder.categories,
        column_structure=features.encoder.parts,
        is_native=model.encoding == "native",
        monotone_signs=features.signs,
    )
    return Encoded(features, domain, training, len(table.classes), seen_classes, scale)


def _split_for_early_stopping(
    table: Table, positions: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Split `positions` into training rows and validation rows for early stopping."""
    splits = table.select_labels(positions).build_inner_splits(_EARLY_STOPPING_FOLDS, seed)
    if not splits:  # by time, a fold may have a single period to learn from
        return positions, positions[:0]
    train_indices, validation_indices = splits[-1]
    return positions[train_indices], positions[validation_indices]


def fit_encoded(encoded: Encoded, recipe: Recipe) -> Fit:
    """Fit the recipe's estimator, or a constant one if the target or features are constant."""
    training, row_count = encoded.training, len(encoded.training.rows.target)
    estimator_class = adapters.import_estimator_class(
        recipe.model, is_classification=encoded.class_count > 0
    )
    params = recipe.model.params
    is_baseline = estimator_class in _CONSTANT_ESTIMATORS
    if not is_baseline and training.rows.values.shape[1] == 0:
        raise ConfigError(f"{NO_FEATURES_MESSAGE} Text needs a tfidf step.")
    if _is_constant(training.rows.target) or (
        not is_baseline and _is_constant(training.rows.values)
    ):
        # Some estimators refuse such rows, which a small or early fold can have.
        estimator_class, params = DummyClassifier if encoded.class_count else DummyRegressor, {}
        training = replace(training, validation=None)
    elif recipe.stops:
        # The best round count grows sublinearly with the row count: scale it by the square root.
        rounds = np.mean(
            [
                best_round * (row_count / fold_row_count) ** 0.5
                for best_round, fold_row_count in recipe.stops
            ]
        )
        training = replace(training, rounds=round(rounds))
    limit_native_threads()
    library = adapters.get_adapter(estimator_class)
    estimator, stopping_round = library.fit(
        estimator_class, library.normalize_params(estimator_class, params), training
    )
    return Fit(
        Single(
            encoded.features, estimator, encoded.class_count, encoded.seen_classes, encoded.domain
        ),
        encoded.scale,
        stop=None if training.validation is None else (stopping_round, row_count),
        is_baseline=is_baseline,
        is_monotone=estimator_class in _CONSTANT_ESTIMATORS
        or not any(training.monotone_signs)
        or library.supports_monotone(estimator_class, params),
    )


def _is_constant(values: np.ndarray) -> bool:
    return all(np.array_equal(row, values[0], equal_nan=True) for row in values)


def _fit_target_scale(table: Table, recipe: Recipe, positions: np.ndarray) -> TargetScale | None:
    if table.classes:
        return None
    target, log = table.target[positions], recipe.transform == "log"
    return TargetScale.fit(target, log, standardize=recipe.model.scale_target)
