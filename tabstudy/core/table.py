"""The prepared table, and the Parquet files that stages exchange."""

import json
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from tabstudy.core import folds, memory
from tabstudy.core.errors import TabstudyError

REPAIR_ADVICE = "Run `tabstudy repair`, then `dvc repro`."
PAST_FILE_NAME = "past.parquet"
_MAX_CELLS_PER_READ = 4_000_000
_ROWS_PREFIX = "tabstudy:"
_METADATA_KEY = b"tabstudy"
_INT32_COLUMNS = ("row", "group", "fold_group", "fold")  # of `rows`


def write_parquet(
    path: Path,
    frame: pd.DataFrame,
    metadata: dict[str, Any],
    high_cardinality_columns: Collection[str] = (),
) -> None:
    """Write `frame` with page checksums, and `metadata` as JSON in the schema.

    `high_cardinality_columns` are not dictionary-encoded, which would only cost time.
    """
    table = pa.Table.from_pandas(frame, preserve_index=False)
    table = table.replace_schema_metadata({_METADATA_KEY: json.dumps(metadata)})
    dictionary_columns = [
        name for name in table.column_names if name not in high_cardinality_columns
    ]
    pq.write_table(table, path, write_page_checksum=True, use_dictionary=dictionary_columns)


def read_parquet(
    path: Path, column_filter: Callable[[str], bool] = lambda name: True
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Return the columns that pass `column_filter`, and the metadata given to `write_parquet`."""
    try:
        file_metadata = pq.read_metadata(path)
        is_large = file_metadata.num_rows * file_metadata.num_columns > memory.LARGE_CELLS
        if is_large:
            memory.lower_malloc_thresholds()  # first, since a file binds its allocator when opened
        with pq.ParquetFile(
            path, metadata=file_metadata, page_checksum_verification=True, pre_buffer=False
        ) as file:
            metadata = json.loads(file.schema_arrow.metadata[_METADATA_KEY])
            names = list(filter(column_filter, file.schema_arrow.names))
            # Read batches of columns, so that Arrow's copy is never as large as the table.
            batch_size = max(1, _MAX_CELLS_PER_READ // max(file_metadata.num_rows, 1))
            parts, use_threads = [], not is_large  # each thread would keep buffers of its own
            for start in range(0, len(names), batch_size):
                part = file.read(names[start : start + batch_size], use_threads=use_threads)
                parts.append(part.to_pandas(use_threads=use_threads))
                del part
                memory.release_memory()
            return (pd.concat(parts, axis=1) if parts else pd.DataFrame()), metadata
    except (OSError, pa.ArrowException) as error:
        raise TabstudyError(f"{path} is missing or damaged ({error}). {REPAIR_ADVICE}") from None


@dataclass(frozen=True)
class Table:
    """A study's prepared rows.

    Attributes:
        features: The columns that models may read.
        rows: Metadata for each row of `features`, in these columns:
            row: The row number in the raw files.
            target: A float, or an index into `classes`.
            group: The cluster that the bootstrap resamples as a unit.
            fold_group: The cluster that is never split between folds.
            fold: A fold number, or one of the constants in `folds`.
            key: A digest of the row's identifiers, group and time.
            period: The time in periods, if the study has a time.
            weight: The row weight, if the study has one.
        classes: The class labels. Empty in regression.
    """

    features: pd.DataFrame
    rows: pd.DataFrame
    classes: list[str]
    history: list[str]  # the columns of `features` that hold a group's history
    dropped: list[str]  # columns that the study drops, which feature steps may still name
    forward: bool  # whether folds train on the past only
    last_value: str | None = None  # with lags: the column of `features` with the last known target
    gap: int = 0  # the number of periods excluded between training and validation rows
    past: pd.DataFrame | None = None  # the lags' source rows. Saved separately, and not loaded
    dropped_frame: pd.DataFrame | None = None  # the dropped columns, which a custom metric may read

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def is_large(self) -> bool:
        return bool(self.features.size > memory.LARGE_CELLS)

    @property
    def target(self) -> np.ndarray:
        return self.rows["target"].to_numpy()

    @property
    def fold_groups(self) -> np.ndarray:
        return self.rows["fold_group"].to_numpy()

    @property
    def weights(self) -> np.ndarray | None:
        return self.rows["weight"].to_numpy() if "weight" in self.rows else None

    @property
    def columns(self) -> pd.DataFrame:
        """The features, and the columns that the study drops."""
        return (
            self.features
            if self.dropped_frame is None
            else pd.concat([self.features, self.dropped_frame], axis=1)
        )

    @property
    def train(self) -> Self:
        return self.select_rows(self.build_test_split()[0])

    @property
    def test(self) -> Self:
        return self.select_rows(self.build_test_split()[1])

    def drop_scoring_columns(self) -> Self:
        """Return a copy without the columns that only scoring and the report read."""
        return replace(self, rows=self.rows.drop(columns="key"), dropped_frame=None)

    def select_labels(self, indices: np.ndarray) -> Self:
        """Return the rows at `indices`, with only the columns needed to split and weight them."""
        names = ["target", "fold_group", "weight", *(["period"] if self.forward else [])]
        rows = pd.DataFrame(
            {name: self.rows[name].to_numpy()[indices] for name in names if name in self.rows},
            copy=False,
        )
        return replace(self, features=rows[[]], rows=rows, dropped_frame=None)

    def select_rows(self, indices: np.ndarray) -> Self:
        """Return the rows at `indices`."""
        dropped_frame = None if self.dropped_frame is None else self.dropped_frame.iloc[indices]
        features, rows = self.features.iloc[indices], self.rows.iloc[indices]
        return replace(self, features=features, rows=rows, dropped_frame=dropped_frame)

    @property
    def periods(self) -> np.ndarray:
        return self.rows["period"].to_numpy()

    def build_inner_splits(self, fold_count: int, seed: int) -> folds.IndexPairs:
        """Return the training and validation indices of new inner folds, in time order if any.

        An early outer fold may have very few periods. If they span no more than `gap`, the inner
        folds use no gap, and within a single period they are random. Random folds need `fold_count`
        rows or groups: with fewer, the result is empty.
        """
        if not self.forward or np.ptp(self.periods) == 0:
            if len(pd.unique(self.fold_groups)) < fold_count:
                return []
            return folds.build_fold_pairs(
                folds.assign_folds(self.fold_groups, self.target, fold_count, seed)
            )
        gap = self.gap if np.ptp(self.periods) > self.gap else 0
        return folds.build_forward_pairs(
            folds.assign_forward_folds(self.periods, fold_count, gap), self.periods, gap
        )

    def build_search_splits(self, fold_count: int, seed: int) -> folds.IndexPairs:
        """Return inner folds that differ from the study's, to limit a search's optimistic bias.

        Folds by time do not depend on the seed. Instead the latest 1 / (2 * fold_count + 2) of the
        periods are excluded, which shifts the fold boundaries, and each fit gets a random two
        thirds of its training rows.
        """
        if not self.forward:
            return self.build_inner_splits(fold_count, seed)
        distinct, random = np.unique(self.periods), np.random.RandomState(seed)
        early_indices = np.flatnonzero(
            self.periods <= distinct[-1 - len(distinct) // (2 * fold_count + 2)]
        )
        return [
            (
                np.sort(random.permutation(early_indices[train])[: len(train) - len(train) // 3]),
                early_indices[validation],
            )
            for train, validation in self.select_labels(early_indices).build_inner_splits(
                fold_count, seed
            )
        ]

    def build_outer_splits(self) -> folds.IndexPairs:
        """Return the training and validation indices of the study's folds, from fold 1."""
        training = self.build_test_split()[0]
        fold = self.rows["fold"].to_numpy()[training]
        if self.forward:
            pairs = folds.build_forward_pairs(fold, self.periods[training], self.gap)
        else:
            pairs = folds.build_fold_pairs(fold)
        return [(training[train], training[validation]) for train, validation in pairs]

    def build_test_split(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the indices of the training rows and of the test rows."""
        fold = self.rows["fold"].to_numpy()
        return folds.find_indices(fold >= folds.WARM_UP), folds.find_indices(fold == folds.TEST)

    def save(self, path: Path) -> None:
        """Write the table to `path`, and any `past` to a file in the same directory."""
        rows = self.rows.astype({name: np.int32 for name in _INT32_COLUMNS if name in self.rows})
        frame = pd.concat([rows.add_prefix(_ROWS_PREFIX), self.columns], axis=1)
        keys = ("classes", "history", "dropped", "forward", "last_value", "gap")
        write_parquet(path, frame, {key: getattr(self, key) for key in keys})
        if self.past is not None:
            write_parquet(path.with_name(PAST_FILE_NAME), self.past, {})

    @classmethod
    def load(cls, path: Path, column_names: Collection[str] | None = None) -> Self:
        """Read a saved table. `column_names` restricts it to those columns and `last_value`."""
        if column_names is not None:
            column_names = [*column_names, read_parquet(path, lambda name: False)[1]["last_value"]]
        frame, metadata = read_parquet(
            path,
            lambda name: (
                column_names is None or name in column_names or name.startswith(_ROWS_PREFIX)
            ),
        )
        row_columns = {
            name: name.removeprefix(_ROWS_PREFIX) for name in frame if name.startswith(_ROWS_PREFIX)
        }
        dropped_names = [name for name in metadata["dropped"] if name in frame]
        features = frame.drop(columns=[*row_columns, *dropped_names])
        rows = frame[list(row_columns)].rename(columns=row_columns)
        return cls(
            features,
            rows,
            dropped_frame=frame[dropped_names] if dropped_names else None,
            **metadata,
        )
