"""Plain-language descriptions of scores, and of the columns that feature steps create."""

from collections.abc import Mapping, Sequence
from typing import Any

from tabstudy.report.parts.formatting import format_list, format_number, format_percent

_SCORE_TEMPLATES = {
    "accuracy": "It gets {share} of the rows right",
    "balanced_accuracy": "It finds {share} of a class's rows, averaged over the classes",
    "roc_auc": "Given a row that is {label} and one that is not, it ranks them rightly {share} of "
    "the time",
    "average_precision": "Down its ranking for {label}, on average {share} of the calls are right",
    "log_loss": "The penalty for giving the true class a low probability; 0 is perfect",
    "brier": "The mean squared error of its probabilities; 0 is perfect",
    "precision": "When it says {label}, it is right {share} of the time",
    "recall": "It finds {share} of the rows that are {label}",
    "specificity": "It clears {share} of the rows that are not {label}",
    "f1": "A balance of finding {label} and being right when it says so; 1 is perfect",
    "cost": "Its wrong calls cost {value} a row on average",
    "r2": "It explains {share} of the target's variance",
    "rmse": "It is off by about {value}, with large errors counting most",
    "mae": "It is off by {value} on average",
    "mape": "It is off by {share} of the true value on average",
    "rmsle": "Its error in the logarithm of the target; 0 is perfect",
}
_PER_CLASS_METRICS = ("precision", "recall", "specificity", "f1")
_STEP_TEMPLATES = {
    "flag": "1 where {column} is above that value, and otherwise 0",
    "log": "the logarithm of 1 + {column}",
    "ratio": "the sum of {summed}, divided by {last}",
    "buckets": "the band that {column} falls in",
    "polynomial": "a power or product of {columns}",
    "pca": "a principal component of {columns}",
    "kmeans": "from k-means on {columns}: a row's cluster, or how near it is to one",
    "target": "the mean target of other training rows with the same {column}",
    "crosses": "the mean target of other training rows with the same values in the columns named",
    "formula": "{formula}",
    "shape": "a measure of how the text in {column} is written",
    "tfidf": "a score or topic of the text in {column}, from its words and letters",
    "words": "whether {column} has that word",
}


def describe_score(metric: str, value: float, classes: Sequence[str], sign: int) -> str:
    """Describe the score `value` of `metric`. `sign` is positive if higher is better."""
    label, is_averaged = classes[1] if len(classes) == 2 else "a class", len(classes) > 2
    base_metric, _, suffix = metric.partition("_")
    if base_metric in _PER_CLASS_METRICS and suffix:
        metric, is_averaged = base_metric, suffix not in classes or suffix in ("macro", "weighted")
        label = "a class" if is_averaged else suffix
    if metric not in _SCORE_TEMPLATES:
        return f"The study's own metric; {'higher' if sign > 0 else 'lower'} is better"
    if metric == "r2" and value < 0:
        return "It does worse than always giving the test rows' mean would"
    description = _SCORE_TEMPLATES[metric].format(
        share=format_percent(value), value=format_number(value), label=label
    )
    if is_averaged and "{label}" in _SCORE_TEMPLATES[metric]:
        return f"{description} (a mean over the classes)"
    return description


def describe_step_column(
    output_column: str, step: Mapping[str, Any], input_columns: Sequence[str]
) -> str:
    """Describe `output_column`, which a step with settings `step` made from `input_columns`."""
    kind = step["kind"]
    source_column = max(
        (name for name in input_columns if name in output_column),
        key=len,
        default=format_list(input_columns, max_count=4),
    )
    return _STEP_TEMPLATES.get(kind, "made from {column} by the step {kind}").format(
        kind=kind,
        formula=step.get("formula"),
        column=source_column,
        columns=format_list(input_columns, max_count=5),
        summed=format_list(input_columns[:-1], max_count=4),
        last=input_columns[-1],
    )
