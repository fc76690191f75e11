"""The definition of a metric, which is evaluated under many weightings of the rows at once."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tabstudy.evaluation.outcome import Outcome

type MetricComputation = Callable[[Outcome, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Metric:
    """A metric. `compute` maps an outcome and (rows, weightings) weights to one value for each."""

    compute: MetricComputation
    sign: int = 1  # 1 if higher is better, -1 if lower is better
    needs_probabilities: bool = False
    depends_on_decision: bool = False  # whether it depends on the decision, such as a threshold
    columns: tuple[str, ...] = ()  # of the table, which it reads
    bounds: tuple[float, float] = (-np.inf, np.inf)  # of its possible values

    def evaluate_draws(self, outcome: Outcome, draws: np.ndarray) -> np.ndarray:
        """Return the metric, or NaN, for each column of the row counts `draws`, (rows, draws)."""
        if self.needs_probabilities and outcome.output != "probability":
            return np.full(draws.shape[1], np.nan)
        weights = draws if outcome.weights is None else draws * outcome.weights[:, None]
        with np.errstate(all="ignore"):
            values = self.compute(outcome, weights)
        return np.where(np.isfinite(values), values, np.nan)

    def __call__(self, outcome: Outcome) -> float:
        return float(self.evaluate_draws(outcome, np.ones((len(outcome.truth), 1)))[0])
