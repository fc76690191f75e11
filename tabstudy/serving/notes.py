"""Warn about scored rows whose values are faulty more often than the training rows' were."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from tabstudy.core.ranges import FAR_WIDTHS, convert_to_numbers
from tabstudy.parsing import cleaning

FAULTS = {
    "unreadable": "unreadable",
    "out_of_range": "out of range",
    "blank": "empty",
    "unseen": "unseen categories",
    "pooled": "unseen or rare categories",
}
_MIN_ROWS_FOR_MISSING = 20  # in fewer rows, missing values or rare labels are no evidence


class FaultCounter:
    """Counts faults over the chunks of a file.

    Args:
        training_shares: For each column, the fraction of training cells with each fault.
        ranges: The minimum and maximum of each number and date column in training.
    """

    def __init__(
        self,
        training_shares: Mapping[str, Mapping[str, float]],
        ranges: Mapping[str, tuple[float, float]],
    ) -> None:
        self._training_shares, self._ranges = training_shares, ranges
        self._row_count = self._empty_row_count = 0
        self._first_empty_row = 0  # counted from 1, and 0 until there is one
        self._no_past_count = self._stale_count = 0
        self._fault_counts: Counter[tuple[str, str]] = Counter()  # by column and cause
        self._outlier_examples: dict[str, np.float64 | np.datetime64] = {}

    def add_column(self, name: str, values: Any, causes: np.ndarray, level_count: int) -> None:
        """Count a parsed column's faults. `level_count` is its number of training labels."""
        if np.count_nonzero(causes):
            for cause, count in cleaning.count_causes(causes).items():
                self._fault_counts[name, cause] += count
        if level_count and len(values.categories) > level_count:
            self._fault_counts[name, "unseen"] += int((values.codes >= level_count).sum())
        if name in self._ranges:
            low, high = self._ranges[name]
            # A constant number has its magnitude for a width, and a constant date a year.
            width = high - low or (365 if values.dtype.kind == "M" else abs(high) or 1)
            is_outlier = (
                np.abs(convert_to_numbers(values) - (low + high) / 2) > (FAR_WIDTHS + 0.5) * width
            )
            if outlier_count := np.count_nonzero(is_outlier):
                self._fault_counts[name, "far"] += int(outlier_count)
                self._outlier_examples.setdefault(name, values[is_outlier][0])

    def add_rows(self, is_empty: np.ndarray) -> None:
        """Count a chunk's rows. `is_empty` marks those with no readable value."""
        if is_empty.any():
            self._first_empty_row = (
                self._first_empty_row or self._row_count + int(is_empty.argmax()) + 1
            )
            self._empty_row_count += int(is_empty.sum())
        self._row_count += len(is_empty)

    def add_ages(self, ages: np.ndarray, max_age: float) -> None:
        """Count the missing and stale `ages`: the periods since each row's last known target."""
        self._no_past_count += int(np.isnan(ages).sum())
        self._stale_count += int((ages > max_age).sum())

    def build_notes(self) -> list[str]:
        """Return the warnings for all rows counted so far."""
        notes = []
        if self._empty_row_count:
            notes.append(
                f"{self._empty_row_count:,} of the rows, from data row "
                f"{self._first_empty_row:,}, have no readable value. "
                "Their predictions mean nothing."
            )
        notes += filter(
            None, (self._describe_fault(*key, count) for key, count in self._fault_counts.items())
        )
        if self._no_past_count or self._stale_count:
            notes.append(
                f"Of {self._row_count:,} rows, the last known target is missing for "
                f"{self._no_past_count:,}, and older than in training for {self._stale_count:,}. "
                "Give the latest labelled rows as the history, or expect scores below the test's."
            )
        return notes

    def _describe_fault(self, name: str, cause: str, count: int) -> str | None:
        if cause == "far":
            example, (low, high) = self._outlier_examples[name], self._ranges[name]
            if isinstance(example, np.datetime64):
                noun, example_text = (
                    "dates",
                    _format_date(float(convert_to_numbers(np.asarray(example)))),
                )
                range_text = f"{_format_date(low)} to {_format_date(high)}"
            else:
                noun, example_text = "numbers", f"{example:.10g}"
                range_text = f"{low:.6g} to {high:.6g}"
            return (
                f'{count:,} of the {noun} in "{name}", such as {example_text}, lie far outside the '
                f"training range, {range_text}."
            )
        if cause == "unseen" and "pooled" in self._training_shares[name]:
            cause = "pooled"  # the model cannot tell a rare training label from an unseen one
        if cause not in FAULTS or (
            cause in ("blank", "pooled") and self._row_count < _MIN_ROWS_FOR_MISSING
        ):
            return None
        share, training_share = count / self._row_count, self._training_shares[name].get(cause, 0)
        if share <= 2 * training_share + (0.25 if cause == "blank" else 0.05):
            return None
        return (
            f'{share:.0%} of the cells in "{name}" are {FAULTS[cause]}, far more than in training.'
        )


def _format_date(days: float) -> str:
    """Format days since 1970 as an ISO date, with the time unless it is midnight."""
    return str(np.datetime64(round(days * 86_400), "s")).removesuffix("T00:00:00")
