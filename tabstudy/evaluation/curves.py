"""The tables behind the plots of a model's predictions. They hold aggregates, never rows."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tabstudy.evaluation.outcome import Outcome

_POINT_COUNT = 150


def build_plot_tables(outcome: Outcome, classes: Sequence[str]) -> dict[str, pd.DataFrame]:
    """Return the table of each plot that applies to the task and the model's output, by name."""
    if outcome.output == "value":
        return {"residuals": tabulate_residuals(outcome)}
    class_rates = [
        compute_threshold_rates(outcome.truth == label, outcome.scores[:, label], outcome.weights)
        for label in _get_ranked_classes(outcome)
    ]
    tables = {
        "roc": _average_curves(class_rates, "false_positive_rate", "recall"),
        "precision_recall": _average_curves(class_rates, "recall", "precision"),
        "confusion": tabulate_confusion(outcome, classes),
    }
    if outcome.output == "probability":
        tables["calibration"] = tabulate_calibration(outcome)
    return tables


def _get_ranked_classes(outcome: Outcome) -> list[int]:
    """Return the index of the positive class of two, or else of every class."""
    class_count = outcome.scores.shape[1]
    return [1] if class_count == 2 else list(range(class_count))


def _resolve_weights(weights: np.ndarray | None, row_count: int) -> np.ndarray:
    return np.ones(row_count) if weights is None else weights


def _tabulate_rates(
    true_positives: np.ndarray, false_positives: np.ndarray, positives: float, negatives: float
) -> pd.DataFrame:
    with np.errstate(all="ignore"):
        return pd.DataFrame(
            {
                "false_positive_rate": false_positives / negatives,
                "recall": true_positives / positives,
                "precision": true_positives / (true_positives + false_positives),
            }
        )


def compute_threshold_rates(
    is_positive: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None
) -> pd.DataFrame:
    """Return the false positive rate, recall and precision at descending thresholds.

    The thresholds, at most _POINT_COUNT, are evenly spaced along the ROC curve.
    """
    weights, rank = (
        _resolve_weights(weights, len(scores)),
        np.unique(-scores, return_inverse=True)[1],
    )
    true_positives, false_positives = (
        np.append(0, np.bincount(rank, weights * mask).cumsum())
        for mask in (is_positive, ~is_positive)
    )
    rates = _tabulate_rates(
        true_positives, false_positives, true_positives[-1], false_positives[-1]
    )
    arc_length = (rates["false_positive_rate"].fillna(0) + rates["recall"].fillna(0)).to_numpy()
    indices = np.unique(np.searchsorted(arc_length, np.linspace(0, arc_length[-1], _POINT_COUNT)))
    return rates.iloc[indices].reset_index(drop=True)


def compute_decision_rates(
    is_positive: np.ndarray, is_predicted_positive: np.ndarray, weights: np.ndarray | None = None
) -> pd.DataFrame:
    """Return the false positive rate, recall and precision of one decision, as one row."""
    weights = _resolve_weights(weights, len(is_predicted_positive))
    true_positives, false_positives = (
        np.array([weights @ (is_predicted_positive & mask)]) for mask in (is_positive, ~is_positive)
    )
    return _tabulate_rates(
        true_positives, false_positives, weights @ is_positive, weights @ ~is_positive
    )


def _average_curves(class_rates: list[pd.DataFrame], x: str, y: str) -> pd.DataFrame:
    """Average the classes' curves vertically, so that the area equals the macro-averaged metric."""
    curves = [rates[[x, y]].dropna() for rates in class_rates]
    defined = [curve for curve in curves if len(curve)]
    if len(defined) < 2:
        return (defined or curves)[0]
    grid = np.linspace(0, 1, _POINT_COUNT)
    heights = [np.interp(grid, curve[x], curve[y]) for curve in defined]
    return pd.DataFrame({x: grid, y: np.mean(heights, axis=0)})


def tabulate_probabilities(outcome: Outcome) -> pd.DataFrame:
    """Return the predicted probability and the observed outcome for each row and ranked class."""
    labels, row_count = _get_ranked_classes(outcome), len(outcome.truth)
    row, predicted = np.repeat(np.arange(row_count), len(labels)), outcome.scores[:, labels].ravel()
    frame = pd.DataFrame(
        {
            "row": row,
            "predicted": predicted,
            "observed": (outcome.truth[:, None] == labels).ravel(),
            "weight": _resolve_weights(outcome.weights, row_count)[row],
            "tenth": np.minimum(predicted * 10, 9).astype(int),
        }
    )
    return frame[frame["weight"] > 0]


def tabulate_calibration(outcome: Outcome) -> pd.DataFrame:
    """Return the mean predicted and observed probability in each of ten equal-width bins."""
    rows = tabulate_probabilities(outcome)
    weights = rows.groupby("tenth")["weight"]
    sums = rows[["predicted", "observed"]].mul(rows["weight"], axis=0).groupby(rows["tenth"]).sum()
    return sums.div(weights.sum(), axis=0).assign(rows=weights.size()).reset_index(drop=True)


def tabulate_confusion(outcome: Outcome, classes: Sequence[str]) -> pd.DataFrame:
    """Return the confusion matrix in long form, as unweighted row counts."""
    counts = np.bincount(
        outcome.truth * len(classes) + outcome.decided, minlength=len(classes) ** 2
    )
    cells = pd.MultiIndex.from_product([classes, classes], names=["actual", "predicted"])
    return pd.DataFrame({"rows": counts}, index=cells).reset_index()


def tabulate_residuals(outcome: Outcome) -> pd.DataFrame:
    """Return the residuals' mean and 5% and 95% quantiles in up to 30 quantile bins."""
    frame = pd.DataFrame(
        {"predicted": outcome.decided, "residual": outcome.truth - outcome.decided}
    )
    bin_count = int(np.clip(len(frame) // 40, 1, 30))
    bins = frame.groupby((frame["predicted"].rank(method="min") - 1) * bin_count // len(frame))
    compute_quantile = bins["residual"].quantile
    return (
        bins.mean()
        .assign(low=compute_quantile(0.05), high=compute_quantile(0.95), rows=bins.size())
        .reset_index(drop=True)
    )
