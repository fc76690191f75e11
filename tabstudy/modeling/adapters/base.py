"""Validate, build, fit and score any scikit-learn-compatible estimator."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from tabstudy.core.errors import ConfigError, check_name, describe_unknown_name
from tabstudy.core.instantiation import (
    TARGET_KEY,
    find_nested_objects,
    get_arguments,
    import_object,
    instantiate,
)
from tabstudy.core.task import Output
from tabstudy.estimators.base import ColumnStructure
from tabstudy.modeling.adapters.conditions import Rules
from tabstudy.modeling.adapters.objectives import Objectives, normalize_probabilities

Params = Mapping[str, Any]
# Advice for a hyperparameter that is not supported.
USE_MONOTONE_ADVICE = "Use the study's `monotone`, which follows a column by its name."
USE_EARLY_STOPPING_ADVICE = "Use the model's `early_stopping`."
NO_EFFECT_ADVICE = "It would have no effect here."


class LabelledMatrix(NamedTuple):
    """Encoded rows: `values` of shape (rows, columns), with their target and any weights."""

    values: np.ndarray
    target: np.ndarray
    weights: np.ndarray | None


@dataclass(frozen=True)
class TrainingData:
    """The data and settings that an adapter fits an estimator on."""

    rows: LabelledMatrix
    validation: LabelledMatrix | None  # for early stopping
    early_stopping_rounds: int
    classes: list[str]  # all of the study's class labels
    class_indices: list[int]  # for each code in the target, its index in `classes`
    categories: dict[int, int]  # the number of levels, by the index of a categorical column
    column_structure: ColumnStructure
    is_native: bool  # whether the encoding is `native`
    monotone_signs: list[int]  # each column's monotone constraint: -1, 0 or 1
    rounds: int | None = None  # a round count derived from early stopping in other fits


class Estimator(Protocol):
    """A fitted estimator, in a form that can be stored."""

    @property
    def output(self) -> Output: ...

    def predict_scores(self, matrix: np.ndarray) -> np.ndarray:
        """Return scores of shape (rows, classes), or values of shape (rows, 1)."""
        ...


@dataclass
class SklearnEstimator:
    """An `Estimator` that wraps a fitted object with scikit-learn's interface."""

    estimator: Any
    classifies: bool
    categories: dict[int, int] | None = None  # if set, the input is a frame with these categoricals

    @property
    def output(self) -> Output:
        if not self.classifies:
            return "value"
        return "probability" if hasattr(self.estimator, "predict_proba") else "margin"

    def prepare_input(self, matrix: np.ndarray) -> Any:
        return (
            matrix if self.categories is None else _build_categorical_frame(matrix, self.categories)
        )

    def predict_scores(self, matrix: np.ndarray) -> np.ndarray:
        estimator, rows = self.estimator, self.prepare_input(matrix)
        if self.output == "value":
            return np.reshape(estimator.predict(rows), (-1, 1))
        if self.output == "probability":
            return normalize_probabilities(np.asarray(estimator.predict_proba(rows)))
        if hasattr(estimator, "decision_function"):
            margins = estimator.decision_function(rows)
            return np.column_stack([-margins, margins]) if margins.ndim == 1 else margins
        return np.eye(len(estimator.classes_))[estimator.predict(rows)]


def _build_categorical_frame(matrix: np.ndarray, categories: dict[int, int]) -> pd.DataFrame:
    """Return a frame with generated names and integer levels, as boosters reject some labels."""
    columns: list[Any] = list(matrix.T)
    for index, level_count in categories.items():
        codes = np.nan_to_num(columns[index], nan=-1).astype(int)
        columns[index] = pd.Categorical.from_codes(codes, range(level_count))
    return pd.DataFrame({f"x{index}": column for index, column in enumerate(columns)}, copy=False)


@dataclass
class LibraryAdapter:
    """The adapter for an estimator library. Subclasses override what differs in their library.

    Attributes:
        get_adapter: Returns the adapter of a nested estimator's class.
        rounds_parameter: The hyperparameter that early stopping sets, or None if it is unsupported.
        monotone_parameter: The hyperparameter that takes monotone constraints.
        unsupported_params: Hyperparameters that are rejected, each with advice on what to use.
        objectives: The supported objectives, if the library has a choice of them.
        errors: The exceptions that a fit raises for bad input, besides ValueError and TypeError.
    """

    get_adapter: Callable[[Any], LibraryAdapter]
    rounds_parameter: ClassVar[str | None] = None
    monotone_parameter: ClassVar[str] = "monotonic_cst"
    unsupported_params: ClassVar[dict[str, str]] = {"monotonic_cst": USE_MONOTONE_ADVICE}
    objectives: ClassVar[Objectives | None] = None
    errors: ClassVar[tuple[type[Exception], ...]] = ()

    def get_param_names(self, estimator_type: Any) -> dict[str, str]:
        """Map each accepted hyperparameter name or alias to the name that takes effect."""
        return {
            name: name for name in inspect.signature(estimator_type).parameters if name != "kwargs"
        }

    def get_rules(self, estimator_type: Any) -> Rules:
        """Return the hyperparameters that act only under a condition."""
        return ()

    def get_defaults(self, estimator_type: Any) -> Params:
        """Return library defaults that the rules accept, since conf/model/ spells them out."""
        return {}

    def needs_raw_target(self, estimator_type: Any, params: Params) -> bool:
        """Return whether a regressor's objective forbids centring the target, as Poisson does."""
        if self.objectives is None:
            return False
        objective = self.objectives.resolve(
            self.normalize_params(estimator_type, params), class_count=0
        )
        return objective in self.objectives.raw_target

    def normalize_params(self, estimator_type: Any, params: Params) -> dict[str, Any]:
        """Return `params` under their effective names.

        Raises:
            ConfigError: A name is unknown or unsupported, or two are aliases of each other.
        """
        names, given_names = self.get_param_names(estimator_type), dict[str, str]()
        for name, value in params.items():
            outer, _, inner = name.partition("__")
            check_name("hyperparameter", outer, names)
            effective = name if inner else names[name]
            if effective in given_names:
                raise ConfigError(
                    f"{given_names[effective]} and {name} are one hyperparameter. Set only "
                    f"{given_names[effective]}."
                )
            given_names[effective] = name
            if value is not None and effective in self.unsupported_params:
                raise ConfigError(f"{name} is not supported. {self.unsupported_params[effective]}")
            if inner:
                self._check_nested_param(name, params.get(outer), value)
            for nested in find_nested_objects(value):
                if arguments := get_arguments(nested):
                    nested_type = import_object(nested[TARGET_KEY])
                    self.get_adapter(nested_type).normalize_params(nested_type, arguments)
        return {effective: params[name] for effective, name in given_names.items()}

    def _check_nested_param(self, name: str, nested: Any, value: Any) -> None:
        """Check a name of the form `outer__inner` against `nested`, the value of `outer`."""
        if not (isinstance(nested, Mapping) and TARGET_KEY in nested):
            raise ConfigError(describe_unknown_name("hyperparameter", name, []))
        estimator_type = import_object(nested[TARGET_KEY])
        self.get_adapter(estimator_type).normalize_params(
            estimator_type, {name.partition("__")[2]: value}
        )

    def build(self, estimator_type: Any, params: Params) -> Any:
        """Return a seeded, unfitted estimator. `params` must come from `normalize_params`."""

        def build_nested(nested: Any, arguments: Params) -> Any:
            adapter = self.get_adapter(nested)
            return adapter.build(
                nested, adapter.normalize_params(nested, arguments) if arguments else {}
            )

        return instantiate(estimator_type, params, build_nested)

    def supports_weights(self, estimator_type: Any, params: Params) -> bool:
        """Return whether `fit` accepts row weights, in this estimator and in those nested in it."""
        nested_settings = [
            nested for value in params.values() for nested in find_nested_objects(value)
        ]
        is_pipeline = issubclass(estimator_type, Pipeline)
        for nested in nested_settings[-1:] if is_pipeline else nested_settings:
            nested_type = import_object(nested[TARGET_KEY])
            adapter = self.get_adapter(nested_type)
            if hasattr(nested_type, "predict") and (
                not adapter.supports_weights(nested_type, get_arguments(nested))
            ):
                return False
        return is_pipeline or has_fit_parameter(estimator_type, "sample_weight")

    def supports_monotone(self, estimator_type: Any, params: Params) -> bool:
        """Return whether the estimator supports monotone constraints with these `params`."""
        return self.monotone_parameter in self.get_param_names(estimator_type)

    def format_constraints(self, signs: list[int]) -> Any:
        """Return the value of `monotone_parameter`, in the type that the library expects."""
        return signs

    def fit(
        self, estimator_type: Any, params: Params, training: TrainingData
    ) -> tuple[Estimator, int]:
        """Build and fit an estimator.

        Returns:
            The fitted estimator, and its number of rounds if it used early stopping.
        """
        params = _encode_class_weights(params, training)
        if self.objectives:
            self.objectives.resolve(params, len(training.classes))
            if (
                len(training.class_indices) == 2 < len(training.classes)
            ):  # this fold is a binary problem
                params.pop(self.objectives.parameter, None)
        if any(training.monotone_signs) and self.supports_monotone(estimator_type, params):
            params[self.monotone_parameter] = self.format_constraints(training.monotone_signs)
        if training.rounds and self.rounds_parameter:
            max_rounds = params.get(self.rounds_parameter) or training.rounds
            params[self.rounds_parameter] = min(training.rounds, max_rounds)
        fit_errors: tuple[type[Exception], ...] = (ValueError, TypeError, *self.errors)
        try:
            return self.fit_estimator(self.build(estimator_type, params), training)
        except fit_errors as error:
            cause = str(error).partition("Stack trace:")[0].strip()
            raise ConfigError(f"{estimator_type.__name__} fails: {cause}") from error

    def fit_estimator(self, estimator: Any, training: TrainingData) -> tuple[Estimator, int]:
        """Fit an estimator that `build` returned. The result is as for `fit`."""
        categories = training.categories if training.is_native else None
        fitted, rows = (
            SklearnEstimator(estimator, bool(training.class_indices), categories),
            training.rows,
        )
        weights = {}
        if rows.weights is not None:
            last_step = f"{estimator.steps[-1][0]}__" if isinstance(estimator, Pipeline) else ""
            weights = {f"{last_step}sample_weight": rows.weights}
        estimator.fit(fitted.prepare_input(rows.values), rows.target, **weights)
        return fitted, 0


def _encode_class_weights(value: Any, training: TrainingData, key: str = "") -> Any:
    """Return `value` with each `class_weight` mapping keyed by class codes instead of labels."""
    if isinstance(value, list):
        return [_encode_class_weights(item, training) for item in value]
    if not isinstance(value, Mapping):
        return value
    if key.rpartition("__")[2] not in ("class_weight", "class_weights"):
        return {name: _encode_class_weights(item, training, name) for name, item in value.items()}
    class_indices = {label.casefold(): index for index, label in enumerate(training.classes)}
    weights = {}
    for label, weight in value.items():
        # YAML reads an unquoted yes or no as a boolean.
        spellings = [str(label), "yes" if label else "no"] if isinstance(label, bool) else [label]
        matches = [
            class_indices[text]
            for spelling in spellings
            if (text := str(spelling).casefold()) in class_indices
        ]
        if not matches:
            raise ConfigError(
                f"{key}: {describe_unknown_name('class', str(label), training.classes)}"
            )
        weights[matches[0]] = weight
    return {code: weights.get(index, 1.0) for code, index in enumerate(training.class_indices)}


@dataclass
class Booster:
    """A fitted booster, which is stored as the bytes of its library's stable model format."""

    model: Any
    output: Output

    def to_bytes(self) -> bytes:
        """Serialize `model`."""
        raise NotImplementedError

    def from_bytes(self, content: bytes) -> Any:
        """Deserialize and return a value for `model`."""
        raise NotImplementedError

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"model": self.to_bytes()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.model = self.from_bytes(state["model"])
