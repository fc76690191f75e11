"""Build a feature set from its settings, and fit it on training rows."""

import inspect
from collections.abc import Mapping
from dataclasses import MISSING, fields
from functools import cache
from typing import Any, get_type_hints

import numpy as np
from joblib import Memory
from pydantic import TypeAdapter, ValidationError

from tabstudy.core.columns import Columns, select_frame_rows
from tabstudy.core.errors import ConfigError, check_name
from tabstudy.core.instantiation import import_object, instantiate
from tabstudy.core.settings import Direction, Encoding, FeatureSet
from tabstudy.core.table import Table
from tabstudy.features import categorical, general, numeric, supervised, text
from tabstudy.features.arithmetic import Arithmetic
from tabstudy.features.crosses import Crosses
from tabstudy.features.encoding import Encoder
from tabstudy.features.formula import Formula
from tabstudy.features.step import Signs, Step
from tabstudy.features.transformer import Transformer

STEPS: dict[str, type[Step]] = {
    "flag": numeric.Flag,
    "log": numeric.Log,
    "ratio": numeric.Ratio,
    "formula": Formula,
    "buckets": numeric.Buckets,
    "clip": numeric.Clip,
    "polynomial": numeric.Polynomial,
    "pca": numeric.Components,
    "kmeans": numeric.Clusters,
    "rare": categorical.Rare,
    "ordinal": categorical.Ordinal,
    "target": supervised.Target,
    "crosses": Crosses,
    "arithmetic": Arithmetic,
    "words": text.Words,
    "shape": text.Shape,
    "tfidf": text.Tfidf,
    "drop": general.Drop,
    "select": general.Select,
    "impute": general.Impute,
    "history": general.History,
}


def build_step(settings: Mapping[str, Any]) -> Step:
    """Build an unfitted step from its YAML settings.

    `kind` is a key of STEPS, or the dotted path of a Step or a scikit-learn transformer. The other
    keys are its options.
    """
    options = dict(settings)
    name = str(options.pop("kind", ""))
    if "." not in name:
        check_name("kind of step", name, STEPS)
    step_class = STEPS.get(name) or import_object(name)
    if inspect.isclass(step_class) and issubclass(step_class, Step):
        return _instantiate_step(step_class, options)
    if not hasattr(step_class, "transform"):
        raise ConfigError(f"kind must be a Step or have a transform method; got {name}.")
    step_options = {key: options.pop(key) for key in ("columns", "keep", "last") if key in options}
    for option in options:
        check_name("option", option, inspect.signature(step_class).parameters)
    return _instantiate_step(
        Transformer, step_options | {"transformer": instantiate(step_class, options)}
    )


@cache
def _build_option_validators(step_class: Any) -> dict[str, TypeAdapter[Any]]:
    hints = get_type_hints(step_class)
    return {field.name: TypeAdapter(hints[field.name]) for field in fields(step_class)}


def _instantiate_step(step_class: Any, options: dict[str, Any]) -> Step:
    """Validate `options` against the fields of `step_class`, and instantiate it."""
    for name, value in options.items():
        check_name("option", name, _build_option_validators(step_class))
        try:
            options[name] = _build_option_validators(step_class)[name].validate_python(value)
        except ValidationError as error:
            raise ConfigError(f"{name}: {error.errors()[0]['msg']}, but found {value!r}.") from None
    for field in fields(step_class):
        if field.default is field.default_factory is MISSING and field.name not in options:
            raise ConfigError(f"the option {field.name} is required.")
    return step_class(**options)


class Features:
    """A feature set: its steps in order, followed by the encoder."""

    def __init__(self, settings: FeatureSet, encoding: Encoding) -> None:
        self.settings = settings
        self.encoder = Encoder(encoding)

    def fit_transform(
        self,
        table: Table,
        seed: int,
        monotone: Mapping[str, Direction] | None = None,
        positions: np.ndarray | None = None,
        cache: Memory | None = None,
    ) -> np.ndarray:
        """Fit the steps and the encoder, and return the matrix of the training rows.

        Args:
            table: The study's table.
            seed: The seed of every step.
            monotone: The direction of each constrained column.
            positions: The indices of the training rows. The default is all rows.
            cache: Stores the fits of slow steps, so that other models can reuse them.
        """
        uses_history = any(step.get("kind") == "history" for step in self.settings.values())
        self.inputs = [n for n in table.features if uses_history or n not in table.history]
        self.steps: dict[str, Step] = {}
        positions = np.arange(len(table)) if positions is None else positions
        frame = select_frame_rows(table.features[self.inputs], positions)
        table = table.select_labels(positions)
        signs = _build_signs(monotone or {}, table)
        ordered_settings = sorted(
            self.settings.items(), key=lambda item: item[1].get("last") is True
        )
        for name, settings in ordered_settings:
            try:
                step = build_step(settings)
                if _prune_step(step, table):
                    self.steps[name] = step
                    frame = step.fit_transform(frame, table, seed, signs, cache)
                    signs = {
                        n: sign
                        for n, sign in step.propagate_constraints(signs).items()
                        if n in frame
                    }
            except (TypeError, ValueError) as error:
                raise ConfigError(f"step {name}: {error}") from error
        self.encoder.fit(frame, table.weights)
        # The monotone constraint of each matrix column: 1 increasing, -1 decreasing, 0 none.
        self.signs = [0 if level else signs.get(name, 0) for name, level in self.encoder.origins]
        return self.encoder.transform(frame)

    def apply_steps(self, frame: Columns) -> Columns:
        """Return the columns after the fitted steps, before encoding."""
        frame = {name: frame[name] for name in self.inputs}
        for step in self.steps.values():
            frame = step.transform(frame)
        return frame

    def transform(self, frame: Columns) -> np.ndarray:
        """Return the matrix of new rows."""
        return self.encoder.transform(self.apply_steps(frame))


def _build_signs(monotone: Mapping[str, Direction], table: Table) -> Signs:
    """Convert directions to signs.

    A column's running median is monotone in the row's value, so it gets the same constraint.
    """
    signs = {name: 1 if direction == "increasing" else -1 for name, direction in monotone.items()}
    history_signs = {f"{name}_history": sign for name, sign in signs.items()}
    return signs | {name: sign for name, sign in history_signs.items() if name in table.history}


def _prune_step(step: Step, table: Table) -> bool:
    """Remove the study's dropped columns from `step`, and return whether it still applies."""
    if isinstance(step, Formula):
        return not set(step.referenced_columns) & set(table.dropped)
    if not step.columns:
        return True
    step.columns = [
        column for column in step.columns if column.removesuffix("_history") not in table.dropped
    ]
    return bool(step.columns) or isinstance(step, general.Select)
