"""What a saved model keeps of how its table was prepared."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from tabstudy.core.derivation import Derivation
from tabstudy.core.schema import Schema, StoredRecord
from tabstudy.core.summary import Summary
from tabstudy.core.table import PAST_FILE_NAME
from tabstudy.serving.notes import FAULTS


class Preparation(StoredRecord):
    """All that a saved model keeps of how its table was read and derived."""

    reading: Schema
    derivation: Derivation
    target: str
    weight: str | None = None
    edges: list[float] = []  # where a cut target's classes meet
    levels: dict[str, list[str]]  # each category's labels. From format 3, none that is rare
    ranges: dict[str, tuple[float, float]] = {}  # each number's minimum and maximum
    faults: dict[str, dict[str, float]]  # the share of each column's cells with each fault
    group_sketch: list[float] = []  # see `sketch_groups`. Format 2 has none

    @classmethod
    def from_summary(cls, summary: Summary) -> Self:
        """Extract it from the summary of a prepared table."""
        assert summary.reading is not None
        assert summary.derivation is not None
        changes = {name: dict(counts) for name, counts in summary.changes.items()}
        faults = compute_fault_shares(changes, summary.rows["read"], summary.unseen)
        for name, share in summary.pooled.items():
            faults[name]["pooled"] = max(share, summary.unseen[name])
        return cls(
            reading=summary.reading,
            derivation=summary.derivation,
            target=summary.problem.target,
            weight=summary.problem.weight,
            edges=summary.edges,
            levels=summary.levels,
            ranges=summary.ranges,
            faults=faults,
            group_sketch=summary.group_sketch,
        )

    def map_feature_sources(self, features: Sequence[str]) -> dict[str, str]:
        """Return the input column that each of `features` is, or is derived from."""
        return {name: self.derivation.features[name].source for name in features}


def compute_fault_shares(
    changes: dict[str, dict[str, int]], row_count: int, unseen: dict[str, float]
) -> dict[str, dict[str, float]]:
    """Return the fraction of each column's cells that have each of the FAULTS."""
    return {
        name: {
            cause: count / row_count for cause, count in counts.items() if count and cause in FAULTS
        }
        | ({"unseen": unseen[name]} if name in unseen else {})
        for name, counts in changes.items()
    }


def save_past(directory: Path, summary: Summary, prepared_directory: Path) -> None:
    """Copy the earlier targets that lags need from `prepared_directory` to a model's."""
    if summary.problem.lags is not None:
        shutil.copyfile(prepared_directory / PAST_FILE_NAME, directory / PAST_FILE_NAME)
