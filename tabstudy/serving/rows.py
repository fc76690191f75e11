"""Convert raw rows to a saved model's features, by the same parsing and derivation as training."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tabstudy.core.errors import ConfigError
from tabstudy.core.schema import Schema
from tabstudy.core.table import PAST_FILE_NAME, read_parquet
from tabstudy.core.text_format import UNDECLARED, TextFormat
from tabstudy.core.threads import map_in_threads
from tabstudy.io.cells import Cells, convert_to_text, extract_columns
from tabstudy.io.header import Header
from tabstudy.io.reader import read_chunks, read_every_row
from tabstudy.io.sheets import Sheet, describe_skipped, find_columns
from tabstudy.parsing import categories, cleaning, conventions
from tabstudy.parsing.conventions import TRAINING_NOTATION, Notation
from tabstudy.preparation import derived_features, lags, periods
from tabstudy.preparation.targets import encode_labels
from tabstudy.serving.notes import FaultCounter
from tabstudy.serving.preparation import Preparation

type RowSource = Path | pd.DataFrame

_MIN_ROWS_FOR_THREADS = 20_000  # with fewer, starting threads takes longer than they save


@dataclass(frozen=True)
class Rows:
    """The features of some raw rows, with the warnings from parsing them."""

    features: pd.DataFrame  # a row for each raw row
    notes: list[str]
    _columns: dict[str, Any]  # those that the features needed, cleaned
    _raw: dict[str, Cells]
    _schema: Schema
    _resolve_schema: Callable[[dict[str, Cells]], Schema]  # of the other columns, on demand

    @cached_property
    def cleaned(self) -> pd.DataFrame:
        """Every column of the data set that was given, typed as in training."""
        rest = {name: cells for name, cells in self._raw.items() if name not in self._columns}
        schema = self._resolve_schema(rest)
        typed = {n: cleaning.clean_column(cells, schema.columns[n])[0] for n, cells in rest.items()}
        return pd.DataFrame(self._columns | typed, copy=False)

    @cached_property
    def identifiers(self) -> pd.DataFrame:
        """The identifier column as written, or no column."""
        raw_columns = {n: cells for n, cells in self._raw.items() if n == self._schema.identifier}
        texts = {
            name: pd.array(convert_to_text(cells), dtype="str")
            for name, cells in raw_columns.items()
        }
        return pd.DataFrame(texts, index=self.features.index)


@dataclass(frozen=True)
class _History:
    """The data from before the scored rows, where the model reads it."""

    rows: pd.DataFrame | None  # of their groups, for history
    targets: lags.TargetHistory | None  # of their series, for lags


class RowReader:
    """Reads files and frames into a saved model's features.

    In each method, `history` holds the earlier rows of the same groups and series, and `notation`
    overrides the decimal mark and date order of training.

    Args:
        preparation: How the training table was prepared.
        inputs: The features that the predictor reads.
        directory: The saved model's directory.
    """

    def __init__(self, preparation: Preparation, inputs: Sequence[str], directory: Path) -> None:
        self._preparation, self._directory = preparation, directory
        derivation, input_names = preparation.derivation, set(inputs)
        # History features are slow and make rows interdependent, so unused ones are skipped.
        features = {
            n: f for n, f in derivation.features.items() if f.kind != "history" or n in input_names
        }
        self._derivation = derivation.model_copy(update={"features": features})

        time_columns = list(derivation.clock.parts) if derivation.clock else []
        history_sources = [
            feature.source for feature in features.values() if feature.kind == "history"
        ]
        self._history_columns = (
            [str(derivation.group), *time_columns, *history_sources] if history_sources else []
        )
        self._lag_columns = [*derivation.memory.series, *time_columns] if derivation.memory else []
        sources = [
            f.source for f in derivation.features.values() if f.kind not in lags.LAG_DESCRIPTIONS
        ]
        self._required_columns = list(
            dict.fromkeys([*sources, *self._history_columns, *self._lag_columns])
        )
        self._header = Header.from_dataset(preparation.reading, preparation.target)
        self._levels = {
            name: categories.Levels(labels) for name, labels in preparation.levels.items()
        }

    def read(
        self,
        rows: RowSource,
        history: RowSource | None = None,
        notation: Notation = TRAINING_NOTATION,
    ) -> Rows:
        """Read all of `rows` at once."""
        sheet = self._read_sheet(rows)
        return self._build_rows(
            sheet, self._read_history(history, notation), notation, self._create_fault_counter()
        )

    def read_labelled(
        self,
        rows: RowSource,
        history: RowSource | None = None,
        notation: Notation = TRAINING_NOTATION,
        text_format: TextFormat = UNDECLARED,
    ) -> Rows:
        """Read `rows`, with lags that also use the rows' own earlier targets, as test rows' do."""
        sheet = self._read_sheet(rows, text_format=text_format)
        earlier = self._read_history(history, notation, text_format)
        column_indices = find_columns(sheet, self._header)
        if earlier.targets is not None and self._preparation.target in column_indices:
            targets = _merge_targets(earlier.targets.frame, self._read_targets(sheet, notation))
            earlier = _History(earlier.rows, lags.TargetHistory(targets, self._derivation))
        return self._build_rows(sheet, earlier, notation, self._create_fault_counter())

    def read_pieces(
        self,
        path: Path,
        history: RowSource | None = None,
        notation: Notation = TRAINING_NOTATION,
        text_format: TextFormat = UNDECLARED,
    ) -> Iterator[Rows]:
        """Yield a file in chunks, or whole if history features make its rows interdependent.

        The last chunk's notes cover all rows.
        """
        earlier, fault_counter = (
            self._read_history(history, notation, text_format),
            self._create_fault_counter(),
        )
        arguments = path, self._header, self._complete_text_format(text_format)
        skipped: Counter[str] = Counter()
        for sheet in (
            [read_every_row(*arguments)] if self._history_columns else read_chunks(*arguments)
        ):
            skipped += sheet.skipped
            yield self._build_rows(
                replace(sheet, skipped=skipped), earlier, notation, fault_counter
            )

    def _complete_text_format(self, options: TextFormat) -> TextFormat:
        """Add the training file's encoding and delimiter, for detection to consider."""
        schema = self._preparation.reading
        return replace(
            options,
            training_encoding=options.training_encoding or schema.encoding,
            training_delimiter=options.training_delimiter or schema.delimiter,
        )

    def _build_rows(
        self, sheet: Sheet, earlier: _History, notation: Notation, fault_counter: FaultCounter
    ) -> Rows:
        raw, schema = self._select_columns(sheet, self._required_columns, notation)
        columns, is_empty = {}, np.ones(len(sheet.cells), dtype=bool)
        map_columns = map_in_threads if len(is_empty) >= _MIN_ROWS_FOR_THREADS else map
        cleaned = map_columns(
            lambda name: self._clean_column(name, raw[name], schema), self._required_columns
        )
        for name, (values, causes) in zip(self._required_columns, cleaned, strict=True):
            columns[name] = values
            if np.count_nonzero(is_empty):
                is_empty &= cleaning.is_missing(causes)
            level_count = len(self._preparation.levels.get(name, ()))
            fault_counter.add_column(name, columns[name], causes, level_count)
        fault_counter.add_rows(is_empty)

        features = derived_features.compute_row_features(columns, self._derivation)
        features |= self._derive_history_features(columns, earlier.rows)
        if earlier.targets is not None:
            lagged, ages = derived_features.compute_lag_features(
                earlier.targets, columns, self._derivation
            )
            features |= lagged
            fault_counter.add_ages(ages, earlier.targets.max_expected_age)
        resolve_schema = partial(
            conventions.resolve_file_schema, sheet, schema=schema, notation=notation
        )
        frame = pd.DataFrame(features, pd.RangeIndex(len(sheet.cells)))
        notes = fault_counter.build_notes()
        if sheet.skipped:
            notes.append(
                f"Rows that are not data have no prediction: {describe_skipped(sheet.skipped)}."
            )
        return Rows(frame, notes, columns, raw, schema, resolve_schema)

    def _create_fault_counter(self) -> FaultCounter:
        return FaultCounter(self._preparation.faults, self._preparation.ranges)

    def _read_sheet(
        self, source: RowSource, name: str = "The frame", text_format: TextFormat = UNDECLARED
    ) -> Sheet:
        if isinstance(source, Path):
            return read_every_row(source, self._header, self._complete_text_format(text_format))
        width = source.shape[1]
        if self._header.column_orders and source.columns.equals(pd.RangeIndex(width)):
            names = self._header.assign_names_by_position(["cell"] * width)  # read with header=None
            source = source.set_axis(names or [""] * width, axis=1)
        return Sheet(name, source)

    def _select_columns(
        self, sheet: Sheet, required: Sequence[str], notation: Notation
    ) -> tuple[dict[str, Cells], Schema]:
        """Return a sheet's columns under the model's names, and the schema to parse them by."""
        advice = "Add or rename what the model needs."
        indices = find_columns(sheet, self._header, required, advice)
        cells = extract_columns(sheet.cells)
        raw = {name: cells[index] for name, index in indices.items()}
        checked = {name: raw[name] for name in required}
        return raw, conventions.resolve_file_schema(
            sheet, checked, self._preparation.reading, notation
        )

    def _clean_column(self, name: str, cells: Cells, schema: Schema) -> cleaning.TypedColumn:
        column = schema.columns[name]
        values, causes = cleaning.clean_column(cells, column, self._levels.get(name))
        if column.gap_label:  # a missing value is then a label, not a fault
            causes[causes == cleaning.BLANK] = cleaning.CONVERTED
        return categories.restore_missing_label(values, column), causes

    def _read_history(
        self, history: RowSource | None, notation: Notation, options: TextFormat = UNDECLARED
    ) -> _History:
        has_lags = self._derivation.memory is not None
        if history is None:
            return _History(None, self._saved_past if has_lags else None)
        if not has_lags and not derived_features.select_features_by_kind(
            self._preparation.derivation, ["history"]
        ):
            raise ConfigError("This study has no history and no lags. Leave the history out.")
        # The options describe the scored file. The history may be in another format.
        text_format = TextFormat(
            training_encoding=options.encoding, training_delimiter=options.delimiter
        )
        sheet, rows, targets = self._read_sheet(history, "The history", text_format), None, None
        if required := self._history_columns:
            raw, schema = self._select_columns(sheet, required, notation)
            rows = pd.DataFrame(
                {name: self._clean_column(name, raw[name], schema)[0] for name in required}
            )
        if has_lags:
            targets = lags.TargetHistory(self._read_targets(sheet, notation), self._derivation)
        return _History(rows, targets)

    @cached_property
    def _saved_past(self) -> lags.TargetHistory:
        return lags.TargetHistory(
            read_parquet(self._directory / PAST_FILE_NAME)[0], self._derivation
        )

    def _read_targets(self, sheet: Sheet, notation: Notation) -> pd.DataFrame:
        """Return a sheet's non-missing targets, by series and period."""
        assert self._derivation.memory is not None
        target = self._preparation.target
        raw, schema = self._select_columns(sheet, [*self._lag_columns, target], notation)
        columns = {
            name: self._clean_column(name, raw[name], schema)[0] for name in self._lag_columns
        }
        values = cleaning.clean_column(raw[target], schema.columns[target])[0]
        targets = pd.Series(values, name=target).dropna()
        if targets.dtype.kind != "f":
            targets = encode_labels(targets, self._derivation.memory.classes)
        return derived_features.build_target_history(columns, targets, self._derivation)

    def _derive_history_features(
        self, columns: dict[str, Any], earlier: pd.DataFrame | None
    ) -> dict[str, Any]:
        clock, group = self._derivation.clock, str(self._derivation.group)
        if earlier is None or clock is None:
            return derived_features.compute_history_features(columns, self._derivation)
        scored = pd.DataFrame({name: columns[name] for name in earlier})
        combined = pd.concat([earlier, scored], ignore_index=True)
        for name in earlier.select_dtypes("category"):
            labels = self._preparation.levels.get(name, [])
            combined[name] = categories.respell_labels(combined[name], labels)
        # By their keys, groups match between the two even if one has lost its leading zeros.
        groups = lags.hash_series_keys(
            derived_features.extract_column_arrays(combined), [group], len(combined)
        )
        keys = pd.MultiIndex.from_arrays([groups, periods.compute_periods(combined, clock)])
        combined[group] = pd.arrays.IntegerArray(groups, mask=groups == 0)
        # Where both have a row for one group and time, the scored one is used.
        is_earlier = np.arange(len(combined)) < len(earlier)
        combined = combined[~(is_earlier & keys.isin(keys[~is_earlier]))]
        history = derived_features.compute_history_features(
            derived_features.extract_column_arrays(combined), self._derivation
        )
        return {name: values[len(combined) - len(scored) :] for name, values in history.items()}


def _merge_targets(old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """Concatenate two tables of targets. For a series and period in both, `new` is used."""
    old_keys, new_keys = (pd.MultiIndex.from_frame(f[["series", "period"]]) for f in (old, new))
    return pd.concat([old[~old_keys.isin(new_keys)], new], ignore_index=True)
