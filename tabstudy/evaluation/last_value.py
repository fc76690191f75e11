"""The naive forecast, which is the baseline of a study with lags: the series' last known target."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tabstudy.core import ranges
from tabstudy.core.columns import Columns
from tabstudy.core.predictions import Predictions
from tabstudy.core.table import Table
from tabstudy.core.task import Output

_MIN_LAST_LABEL_WEIGHT = 0.51  # so that the last label is always the likeliest


@dataclass
class LastValue:
    """A predictor that repeats the last target. A row with no earlier target gets `usual`."""

    column: str
    classes: list[str]
    usual: list[float]  # the training rows' mean target, or their class frequencies
    trust: float  # the share of the probability that goes to the last label alone
    target_range: tuple[float, float] | None = None  # None for classes, and in format 2

    @classmethod
    def fit(cls, table: Table) -> Self:
        """Fit it to `table`. For classes, `trust` is Cohen's kappa of the last label."""
        assert table.last_value is not None
        targets = np.eye(len(table.classes))[table.target] if table.classes else table.target
        mean_target = np.average(targets.reshape(len(table), -1), axis=0, weights=table.weights)
        predictor = cls(
            table.last_value, table.classes, mean_target.tolist(), _MIN_LAST_LABEL_WEIGHT
        )
        if table.classes:
            last_labels = predictor._encode_last_labels(table.features)
            repeat_rate = (last_labels == table.target).sum() / (1 + (last_labels >= 0).sum())
            chance_rate = mean_target @ mean_target
            predictor.trust = max(
                _MIN_LAST_LABEL_WEIGHT,
                float((repeat_rate - chance_rate) / max(1 - chance_rate, 1e-9)),
            )
        elif np.ptp(table.target) > 0:
            predictor.target_range = ranges.compute_range(table.target)
        return predictor

    @property
    def output(self) -> Output:
        return "probability" if self.classes else "value"

    @property
    def inputs(self) -> list[str]:
        return [self.column]

    def predict_scores(self, frame: Columns) -> np.ndarray:
        """Return values of shape (rows, 1), or probabilities of shape (rows, classes)."""
        if not self.classes:
            values = np.nan_to_num(frame[self.column].to_numpy(float), nan=self.usual[0])
            return self._reject_outliers(values)[:, None]
        last_labels = self._encode_last_labels(frame)[:, None]
        last_label_weight = np.where(last_labels >= 0, self.trust, 0)
        return np.asarray(
            last_label_weight * (last_labels == np.arange(len(self.classes)))
            + (1 - last_label_weight) * self.usual
        )

    def _reject_outliers(self, values: np.ndarray) -> np.ndarray:
        """Clip only values past the rejection point: any other is an observed level of a series."""
        if self.target_range is None:
            return values
        lower, upper = ranges.widen_range(*self.target_range, ranges.REJECTION_WIDTHS)
        is_rejected = (values < lower) | (values > upper)
        return np.where(is_rejected, values.clip(*self.target_range), values)

    def _encode_last_labels(self, frame: Columns) -> np.ndarray:
        return np.asarray(frame[self.column].cat.set_categories(self.classes).cat.codes)


def predict_last_value(table: Table) -> Predictions:
    """Return the baseline's out-of-fold and test predictions."""
    table = replace(table, features=table.features[[table.last_value]], dropped_frame=None)
    parts = [
        (
            scored_indices,
            LastValue.fit(table.select_rows(train_indices)).predict_scores(
                table.features.iloc[scored_indices]
            ),
        )
        for train_indices, scored_indices in [*table.build_outer_splits(), table.build_test_split()]
    ]
    return Predictions.from_parts(table, parts, "probability" if table.classes else "value")
