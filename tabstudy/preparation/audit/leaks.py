"""The significance threshold, findings and target distances that the leak checks share."""

from typing import Literal

import numpy as np
import pandas as pd

from tabstudy.core.problem import Problem
from tabstudy.core.summary import Finding

# The critical z-score. Its one-sided p-value is about 1 / 4,000, so that false positives are rare
# even with many columns.
CRITICAL_Z_SCORE = 3.5


def create_leak_finding(
    kind: Literal["target", "group", "time"],
    columns: list[str],
    culprit: str,
    evidence: str,
    problem: Problem,
) -> Finding:
    """Return a leak finding, with the study's reason for allowing it, if there is one."""
    allowed = problem.allow.get(culprit)
    if kind != "target" and culprit in (problem.group, *problem.time_columns):
        allowed = allowed or problem.split.allow or None
    return Finding(kind=kind, columns=columns, culprit=culprit, evidence=evidence, allowed=allowed)


class TargetDistances:
    """Distances between the targets of pairs of rows.

    The distance is 0 or 1 for classes, and the squared difference in rank for numbers.

    Attributes:
        expected_distance: The mean for a random pair: 1 - sum(p ** 2) for class frequencies p, or
            twice the variance of the ranks.
        class_count: The number of classes present, or 0 for a numeric target.
    """

    def __init__(self, target: pd.Series) -> None:
        self.is_class = target.dtype.kind == "i"
        self.values = target.to_numpy() if self.is_class else target.rank().to_numpy()
        if self.is_class:
            frequencies = np.bincount(self.values) / len(target)
            self.expected_distance, self.class_count = (
                float(1 - frequencies @ frequencies),
                int((frequencies > 0).sum()),
            )
        else:
            self.expected_distance, self.class_count = float(2 * self.values.var()), 0

    def compute_distances(self, left_indices: np.ndarray, right_indices: np.ndarray) -> np.ndarray:
        """Return the distance between rows `left_indices[i]` and `right_indices[i]`."""
        differences = self.values[left_indices] - self.values[right_indices]
        return (differences != 0).astype(float) if self.is_class else differences**2
