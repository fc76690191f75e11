"""User-defined metrics, which are functions in custom/metrics.py."""

import importlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from tabstudy.core import custom
from tabstudy.core.errors import ConfigError
from tabstudy.evaluation.metric import Metric
from tabstudy.evaluation.outcome import Outcome

MetricFunction = Callable[[pd.DataFrame], float]
_MODULE = f"{custom.PACKAGE}.metrics"


@dataclass(frozen=True)
class MetricDeclaration:
    """A user's function with the arguments of its `metric` decorator."""

    function: MetricFunction
    columns: tuple[str, ...] = ()
    lower_is_better: bool = False

    def __call__(self, rows: pd.DataFrame) -> float:
        return self.function(rows)


def metric(
    columns: Sequence[str] = (), lower_is_better: bool = False
) -> Callable[[MetricFunction], MetricDeclaration]:
    """Declare a function in custom/metrics.py as a metric that a study can list by name.

    The function takes a frame with one row for each scored row, and returns a number. The frame has
    `truth`, `prediction`, `weight`, the `columns`, and `probability_<class>` for each class if the
    model gives probabilities.

    Args:
        columns: The names of further columns of the table that the function reads.
        lower_is_better: Whether the metric is a loss.

    Returns:
        The decorator. The decorated function can still be called with a frame.

    Example:
        >>> @metric(columns=["amount"], lower_is_better=True)
        ... def missed_amount(rows):
        ...     is_missed = (rows["truth"] == "bad") & (rows["prediction"] == "good")
        ...     return rows["amount"][is_missed].sum()
    """
    return partial(MetricDeclaration, columns=tuple(columns), lower_is_better=lower_is_better)


def load_custom_metric(name: str, classes: Sequence[str]) -> Metric | None:
    """Import the metric `name` from custom/metrics.py. Return None if it is not defined there."""
    try:
        declaration = getattr(importlib.import_module(_MODULE), name, None)
    except (ImportError, SyntaxError) as error:
        if isinstance(error, ModuleNotFoundError) and error.name in (custom.PACKAGE, _MODULE):
            return None
        raise ConfigError(f"custom/metrics.py cannot be imported: {error}") from None
    if declaration is None:
        return None
    if not isinstance(declaration, MetricDeclaration):
        raise ConfigError(f"{name} in custom/metrics.py needs @metric(...) above it.")
    sign = -1 if declaration.lower_is_better else 1
    compute = partial(_compute_custom_metric, declaration, classes)
    return Metric(compute, sign, depends_on_decision=len(classes) > 0, columns=declaration.columns)


def _compute_custom_metric(
    declaration: MetricDeclaration, classes: Sequence[str], outcome: Outcome, weights: np.ndarray
) -> np.ndarray:
    """Evaluate the user's function for each column of `weights`.

    A bootstrap draw repeats rows, so a function that ignores `weight` is still resampled.
    """
    columns = pd.DataFrame() if outcome.columns is None else outcome.columns
    if not set(declaration.columns) <= set(
        columns
    ):  # predictions from before the metric was listed
        return np.full(weights.shape[1], np.nan)
    row_weights = np.ones(len(outcome.truth)) if outcome.weights is None else outcome.weights
    rows = pd.DataFrame(
        {name: columns[name].array for name in declaration.columns}, range(len(row_weights))
    )
    for name, values in (("truth", outcome.truth), ("prediction", outcome.decided)):
        rows[name] = pd.Categorical.from_codes(values, classes) if classes else values
    rows["weight"] = row_weights
    if outcome.output == "probability":
        rows[[f"probability_{label}" for label in classes]] = outcome.scores
    repeat_counts = np.nan_to_num(weights / row_weights[:, None]).round().astype(int)
    samples = (
        rows.take(rows.index.repeat(counts)).reset_index(drop=True) for counts in repeat_counts.T
    )
    return np.array([float(declaration(frame)) for frame in samples])
