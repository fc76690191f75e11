"""Compute lag features: a series' targets as known `horizon` periods before each row."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from tabstudy.core.derivation import Derivation, Feature, LagDefinition, TimeAxis
from tabstudy.io.cells import factorize_cells, format_cell
from tabstudy.io.names import normalize_label

# The windows of the rolling means. For monthly data they are a quarter and a year.
_SHORT_WINDOW_PERIODS, _LONG_WINDOW_PERIODS = 3, 12
# With more classes, a frequency feature for each would outnumber the table's columns.
_MAX_CLASS_FREQUENCIES = 10
_PERIOD_TOLERANCE = 1e-9  # fractional periods that differ by less are equal
LAG_DESCRIPTIONS = {
    "last": "the last known {}",
    "previous": "the known {} before the last",
    "change": "the last known change in {}",
    "season": "{} a whole day, week or year earlier",
    "recent": f"the mean of {{}} over its last {_SHORT_WINDOW_PERIODS} known periods",
    "longer": f"the mean of {{}} over its last {_LONG_WINDOW_PERIODS} known periods",
    "mean": "the mean of all the known {}",
    "age": "the periods since {} was last known",
    "last_class": "the class of the last known {}",
}


def plan_lag_features(memory: LagDefinition, clock: TimeAxis, is_cut: bool) -> list[Feature]:
    """Return the lag features that suit the target.

    `is_cut` is whether the classes are bins of a numeric target.
    """
    kinds = ["last", "previous", "age"]
    if clock.season:
        kinds.append("season")
    if is_cut:
        kinds.append("last_class")
    if is_cut or not memory.classes:
        kinds += ["change", "recent", "longer", "mean"]
    features = [Feature(source=memory.target, kind=kind) for kind in kinds]
    if not is_cut and len(memory.classes) <= _MAX_CLASS_FREQUENCIES:
        labels = memory.classes[1:] if len(memory.classes) == 2 else memory.classes
        features += [
            Feature(source=memory.target, kind=kind, label=label)
            for kind in ("recent", "mean")
            for label in labels
        ]
    return features


def hash_series_keys(columns: Mapping[str, Any], series: list[str], row_count: int) -> np.ndarray:
    """Return a uint64 hash of each row's `series` columns, or 0 if one is missing.

    Hashing keeps identifiers out of the saved target history.
    """
    keys = np.ones(row_count, dtype=np.uint64)
    for name in series:
        codes, unique_cells = factorize_cells(pd.Series(columns[name]))
        is_label = isinstance(columns[name].dtype, pd.CategoricalDtype)
        texts = [
            normalize_label(format_cell(cell)) if is_label else format_cell(cell)
            for cell in unique_cells
        ]
        # Strip leading zeros, since pandas and spreadsheets drop them.
        labels = np.array([re.sub(r"^0+(?=\d+$)", "", text) for text in texts], dtype=object)
        digests = np.where(labels == "", 0, pd.util.hash_array(labels, categorize=False))[codes]
        keys = np.where((keys == 0) | (digests == 0), 0, keys * np.uint64(1_000_003) ^ digests)
    return keys


class TargetHistory:
    """An index of known targets, built from a frame of `series` keys, `period` and `target`.

    Rows with the same series and period are aggregated into one entry: their mean, or their most
    frequent class. Entry keys sort by series and then by period, for binary search.

    Attributes:
        frame: The frame that the index was built from.
        max_expected_age: The largest age, in periods, that the last known target normally has.
    """

    frame: pd.DataFrame
    max_expected_age: float

    def __init__(self, targets: pd.DataFrame, derivation: Derivation) -> None:
        assert derivation.memory is not None
        assert derivation.clock is not None
        memory = derivation.memory
        self.frame, self._memory, self._season = targets, memory, derivation.clock.season
        self._has_labels = targets["target"].dtype.kind == "i"
        targets = targets[(targets["series"] != 0) & targets["period"].notna()]
        self._series, codes = np.unique(targets["series"], return_inverse=True)
        self._unique_periods, ranks = np.unique(targets["period"], return_inverse=True)
        self._keys, entry_indices = np.unique(self._encode_key(codes, ranks), return_inverse=True)
        series, rank = np.divmod(self._keys, len(self._unique_periods) + 1)
        self._periods = self._unique_periods[rank]

        target, row_counts = targets["target"].to_numpy(), np.bincount(entry_indices)
        entry_means: dict[str | None, np.ndarray] = {}
        if self._has_labels:
            label_counts = (
                pd.DataFrame({"entry": entry_indices, "label": target})
                .groupby(["entry", "label"])
                .size()
            )
            pairs_by_count = label_counts.sort_values(kind="stable").index
            self._values = np.empty(len(row_counts))
            self._values[pairs_by_count.get_level_values(0)] = pairs_by_count.get_level_values(1)
            for class_index, label in enumerate(memory.classes[:_MAX_CLASS_FREQUENCIES]):
                entry_means[label] = np.bincount(entry_indices, target == class_index) / row_counts
        else:
            self._values = entry_means[None] = np.bincount(entry_indices, target) / row_counts
        # One cumulative sum per series, so that no other series affects its rounding error.
        self._cumulative_sums = {
            label: pd.Series(values).groupby(series).cumsum().to_numpy()
            for label, values in entry_means.items()
        }
        steps = np.diff(self._periods)[np.diff(series) == 0]
        # The 95th percentile covers regular breaks, such as weekends, but not rare long ones.
        typical_step = float(np.quantile(steps, 0.95)) if len(steps) else 1.0
        self.max_expected_age = memory.horizon + max(typical_step - 1, 0) + _PERIOD_TOLERANCE

    def _encode_key(self, series: np.ndarray, rank: np.ndarray) -> np.ndarray:
        return series * (len(self._unique_periods) + 1) + rank

    def compute_features(
        self, features: Mapping[str, Feature], series: np.ndarray, periods: np.ndarray
    ) -> tuple[dict[str, Any], np.ndarray]:
        """Compute `features` for rows with the given series keys and periods.

        Args:
            features: The lag features, by name.
            series: Series keys, of shape (row_count,).
            periods: Periods, of shape (row_count,), NaN where the time is missing.

        Returns:
            Each feature's values, and each row's age: the periods since its last known target.
        """
        codes = np.searchsorted(self._series, series)
        has_series = np.isin(series, self._series) & ~np.isnan(periods)
        first_entries = np.searchsorted(self._keys, self._encode_key(codes, np.zeros_like(codes)))

        def find_last_entries(max_period: np.ndarray) -> np.ndarray:
            """Return the index of each row's last entry up to `max_period`.

            The index is below `first_entries` if the row's series has no such entry.
            """
            rank = np.searchsorted(
                self._unique_periods, max_period + _PERIOD_TOLERANCE, side="right"
            )
            return np.searchsorted(self._keys, self._encode_key(codes, rank)) - 1

        def gather_values(values: np.ndarray, entries: np.ndarray) -> np.ndarray:
            """Return `values[entries]`, with NaN where an entry is not in the row's series."""
            gathered = np.full(len(entries), np.nan)
            is_valid = has_series & (entries >= first_entries)
            gathered[is_valid] = values[entries[is_valid]]
            return gathered

        last_entries = find_last_entries(periods - self._memory.horizon)
        last_period = gather_values(self._periods, last_entries)
        window_starts = {
            "recent": find_last_entries(last_period - _SHORT_WINDOW_PERIODS),
            "longer": find_last_entries(last_period - _LONG_WINDOW_PERIODS),
            "mean": first_entries - 1,
        }
        point_lags = {
            "last": gather_values(self._values, last_entries),
            "previous": gather_values(self._values, last_entries - 1),
        }
        if self._season:
            season_period = periods - self._season * np.ceil(self._memory.horizon / self._season)
            season_entries = find_last_entries(season_period)
            is_in_season = np.abs(gather_values(self._periods, season_entries) - season_period) < 1
            season_values = gather_values(self._values, season_entries)
            point_lags["season"] = np.where(is_in_season, season_values, np.nan)
        numeric_lags = {
            "age": periods - last_period,
            "change": point_lags["last"] - point_lags["previous"],
        }

        lag_columns: dict[str, Any] = {}
        for name, feature in features.items():
            if feature.kind in window_starts:
                sums = self._cumulative_sums[feature.label]
                window_start = window_starts[feature.kind]
                sum_before = np.nan_to_num(gather_values(sums, window_start))
                total = gather_values(sums, last_entries) - sum_before
                lag_columns[name] = total / np.maximum(last_entries - window_start, 1)
            elif feature.kind == "last_class":
                class_indices = np.searchsorted(self._memory.edges, point_lags["last"])
                lag_columns[name] = self._decode_labels(
                    np.where(np.isnan(point_lags["last"]), np.nan, class_indices)
                )
            elif feature.kind in point_lags and self._has_labels:
                lag_columns[name] = self._decode_labels(point_lags[feature.kind])
            else:
                lag_columns[name] = (point_lags | numeric_lags)[feature.kind]
        return lag_columns, numeric_lags["age"]

    def _decode_labels(self, class_indices: np.ndarray) -> pd.Categorical:
        codes = np.nan_to_num(class_indices, nan=-1).astype(int)
        return pd.Categorical.from_codes(codes, pd.Index(self._memory.classes, dtype="str"))
