"""The base class of feature steps, and the selection of their columns."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import count
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd
from joblib import Memory

from tabstudy.core.columns import Columns, LazyColumns
from tabstudy.core.errors import ConfigError, check_name
from tabstudy.core.table import Table

Signs = dict[str, int]  # by constrained column: 1 for increasing, -1 for decreasing


def get_column_type(column: pd.Series) -> str:
    """Return "category", "number" or "text", by the dtype of `column`."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "category"
    return "number" if column.dtype.kind in "fiub" else "text"


def match_columns(
    frame: Columns, patterns: Sequence[str] | None, types: Sequence[str]
) -> list[str]:
    """Return the columns of `types` that match `patterns`, or all of them if it is None.

    Raises:
        TabstudyError: If a name or glob pattern matches no column of these types.
    """
    eligible = [name for name in frame if get_column_type(frame[name]) in types]
    if patterns is None:
        return eligible
    selected: list[str] = []
    for pattern in patterns:
        matches = (
            [pattern]
            if pattern in frame
            else [name for name in eligible if fnmatchcase(name, pattern)]
        )
        if not matches:
            check_name("column", pattern, list(frame))
        if matches[0] not in eligible:
            raise ConfigError(
                f'"{pattern}" must be a {" or ".join(types)} column; '
                f"got a {get_column_type(frame[pattern])} column."
            )
        selected += matches
    return list(dict.fromkeys(selected))


@dataclass(kw_only=True, eq=False, repr=False)
class Step:
    """One step of a feature set. Its fields are its options in YAML.

    A subclass implements `make`, and `learn` if it has fitted state. The step reads `columns` and
    adds its outputs to the frame. The inputs stay in the frame if `keep` is set.
    """

    reads: ClassVar[tuple[str, ...]] = ("number",)
    # Whether each output is non-decreasing in its input column. The step must then return one
    # output for each input, in order, or return them under the inputs' names.
    is_monotone: ClassVar[bool] = False
    # Whether to skip constrained columns instead of raising an error, if `columns` is not set.
    skips_constrained: ClassVar[bool] = False
    # Which existing columns an output of the same name overwrites. Otherwise it is renamed.
    replaces: ClassVar[Literal["nothing", "read", "any"]] = "read"
    # Whether `learn` can take longer than a model's fit, so that a study's models share its result.
    is_cached: ClassVar[bool] = False
    columns: list[str] | None = None
    keep: bool = True
    last: bool = False  # run after the other steps, whatever order Hydra's merge gives

    def learn(self, frame: pd.DataFrame, table: Table, seed: int) -> Columns | None:
        """Fit the step on the training rows.

        Args:
            frame: The selected columns.
            table: The same rows' `target`, `weights` and `splits`. It has no features.
            seed: The seed for any random draw.

        Returns:
            The outputs for these rows if they differ from those of `make`, as out-of-fold estimates
                do. Otherwise None.
        """
        return None

    def make(self, frame: pd.DataFrame) -> Columns:
        """Return the output columns by name, from the selected columns in `frame`."""
        raise NotImplementedError

    def select_columns(self, frame: Columns) -> list[str]:
        """Return the names of the columns that the step reads."""
        return match_columns(frame, self.columns, self.reads)

    def fit_transform(
        self,
        frame: Columns,
        table: Table,
        seed: int = 0,
        constrained: Collection[str] = (),
        cache: Memory | None = None,
    ) -> Columns:
        """Fit the step, and return `frame` with its outputs.

        Args:
            frame: The rows of `table`, after the earlier steps.
            table: The rows' target, weights and splits.
            seed: The seed for any random draw.
            constrained: The columns that have a monotone constraint.
            cache: Stores the fit, if the class sets `is_cached`.
        """
        skipped = constrained if self.skips_constrained and self.columns is None else ()
        self.columns_ = [name for name in self.select_columns(frame) if name not in skipped]
        self.output_names_: list[str] = []
        if not self.columns_:
            return frame
        inputs = self._build_input_frame(frame)
        fit_step = cache.cache(_fit_step) if cache and self.is_cached else _fit_step
        state, outputs = fit_step(self, inputs, table, seed)
        vars(self).update(state)
        self.renamed_ = self._resolve_name_collisions(frame, outputs)
        self.output_names_ = [self.renamed_.get(name, name) for name in outputs]
        return self._merge_outputs(frame, outputs, inputs.index)

    def transform(self, frame: Columns) -> Columns:
        """Return `frame` with the outputs of the fitted step."""
        if not self.columns_:
            return frame
        inputs = self._build_input_frame(frame)
        with np.errstate(all="ignore"):
            return dict(self._merge_outputs(frame, self.make(inputs), inputs.index))

    def propagate_constraints(self, signs: Signs) -> Signs:
        """Return the monotone constraints after this step, given those before it."""
        constrained = [name for name in self.columns_ if name in signs]
        if constrained and self.output_names_ and not self.is_monotone:
            raise ConfigError(
                f'it is not monotone in "{constrained[0]}", which the study constrains. Name the '
                "step's columns without it."
            )
        output_signs = {
            name: sign for name, sign in signs.items() if name not in self.output_names_
        }
        is_in_place = set(self.output_names_) <= set(self.columns_)
        for source, name in zip(
            self.output_names_ if is_in_place else self.columns_, self.output_names_, strict=False
        ):
            if source in signs:
                output_signs[name] = signs[source]
        return output_signs

    def _build_input_frame(self, frame: Columns) -> pd.DataFrame:
        return pd.DataFrame({name: frame[name] for name in self.columns_}, copy=False)

    def _resolve_name_collisions(self, frame: Columns, outputs: Columns) -> dict[str, str]:
        """Return a unique name, such as `city_target (2)`, for each output that collides."""
        replaced = {"nothing": (), "read": self.columns_, "any": frame}[self.replaces]
        used_names = set(frame) | set(outputs)
        return {
            name: next(
                candidate
                for number in count(2)
                if (candidate := f"{name} ({number})") not in used_names
            )
            for name in sorted(set(outputs) & set(frame) - set(replaced))
        }

    def _merge_outputs(self, frame: Columns, outputs: Columns, row_index: pd.Index) -> Columns:
        outputs = {self.renamed_.get(name, name): values for name, values in outputs.items()}
        dropped = set() if self.keep else set(self.columns_) - set(outputs)
        added = {
            name: values
            if isinstance(values, pd.Series)
            else pd.Series(values, row_index, copy=False)
            for name, values in outputs.items()
        }
        names = [name for name in [*frame, *added] if name not in dropped]
        return LazyColumns(names, lambda name: added[name] if name in added else frame[name])


def _fit_step(
    step: Step, frame: pd.DataFrame, table: Table, seed: int
) -> tuple[dict[str, Any], Columns]:
    """Fit `step`, and return its attributes and its outputs for the training rows."""
    with np.errstate(all="ignore"):
        outputs = step.learn(frame, table, seed) or step.make(frame)
    return vars(step), outputs
