"""The interface of everything that scores rows, and the scaling of a numeric target."""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from tabstudy.core import ranges
from tabstudy.core.columns import Columns
from tabstudy.core.errors import DataError
from tabstudy.core.task import Output

_MAX_LOG_VALUE = 88  # exp(88) is near the largest value that a table may hold
# The extrapolation limit under `transform: log`, in widths of the log target's range.
_LOG_MARGIN_WIDTHS = 0.5
# Outside these standard deviations, boosters' gains fall below a fixed epsilon or overflow float32.
_MIN_SPREAD, _MAX_SPREAD = 1e-4, 1e12


class Predictor(Protocol):
    """Maps typed columns to scores. Callers depend only on these three members."""

    @property
    def output(self) -> Output: ...

    @property
    def inputs(self) -> list[str]:
        """The names of the feature columns that it reads."""
        ...

    def predict_scores(self, frame: Columns) -> np.ndarray:
        """Return scores of shape (rows, classes), or (rows, 1) for regression."""
        ...


@dataclass
class Wrapper:
    """A predictor that changes the scores of another."""

    inner: Predictor

    @property
    def inputs(self) -> list[str]:
        return self.inner.inputs


@dataclass
class TargetScale:
    """The units in which a model learns a numeric target, and the limits of its predictions."""

    log: bool
    centre: float = 0.0
    spread: float = 1.0
    lower: float = -np.inf  # a model of format 1 or 2 has no limits
    upper: float = np.inf

    @classmethod
    def fit(cls, target: np.ndarray, log: bool, standardize: bool) -> Self:
        """Learn from the training target.

        Without `standardize`, it is shifted or scaled only if float32 could not resolve it.
        """
        low, high = ranges.compute_rounded_range(target)
        lower, upper = ranges.widen_range(low, high)
        if low >= 0:
            lower = max(lower, 0.0)
        if log:
            if low < 0:
                raise DataError(
                    "transform: log needs a target of 0 or more, but it goes down to "
                    f"{target.min():g}."
                )
            target = np.log1p(target)
            low, high = ranges.compute_rounded_range(target)
            upper = max(
                upper, float(np.expm1(ranges.widen_range(low, high, _LOG_MARGIN_WIDTHS)[1]))
            )
        spread = float(target.std()) if high > low else 1.0
        if standardize:
            return cls(log, float(target.mean()), spread, lower, upper)
        spread = 1.0 if _MIN_SPREAD <= spread <= _MAX_SPREAD else spread
        return cls(log, ranges.compute_offset(low, high), spread, lower, upper)

    def transform(self, target: np.ndarray) -> np.ndarray:
        """Return (target - centre) / spread, after log1p if `log` is set."""
        return ((np.log1p(target) if self.log else target) - self.centre) / self.spread

    def inverse_transform(self, scores: np.ndarray) -> np.ndarray:
        """Convert `scores` to the target's units, and clip them to [lower, upper]."""
        values = scores * self.spread + self.centre
        values = np.expm1(values.clip(0, _MAX_LOG_VALUE)) if self.log else values
        return values.clip(self.lower, self.upper)


@dataclass
class Transformed(Wrapper):
    """Converts the scores of a predictor that was fitted on a scaled target to original units."""

    scale: TargetScale
    output: Output = "value"

    def predict_scores(self, frame: Columns) -> np.ndarray:
        return self.scale.inverse_transform(self.inner.predict_scores(frame))
