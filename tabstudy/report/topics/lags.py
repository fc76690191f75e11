"""The lag features of the target, and the champion against the last-value forecast."""

from collections.abc import Iterator

import pandas as pd

from tabstudy.preparation.periods import format_period
from tabstudy.report.document import Panel
from tabstudy.report.parts.formatting import (
    format_count,
    format_number,
    format_range,
    join_sentences,
)
from tabstudy.report.parts.frames import build_grid
from tabstudy.report.parts.inputs import ReportInputs

_VERBS = {"better": "beats", "tie": "ties with", "worse": "trails"}


def describe_horizon(inputs: ReportInputs) -> str:
    """Explain which past targets a row may use. Return "" for a study without lags."""
    lags, derivation = inputs.study.lags, inputs.summary.derivation
    if not (lags and derivation and derivation.clock):
        return ""
    horizon_text = format_count(lags.horizon, "period")
    return (
        f"Each row uses the target as it was known {horizon_text} earlier. Test rows may use "
        f"earlier test labels that are at least {horizon_text} old, so the scores are for "
        f"predicting {horizon_text} ahead. A period is {format_period(derivation.clock)}."
    )


def _describe_comparison(inputs: ReportInputs) -> str:
    champion, last_value_model, metric = (
        inputs.champion,
        inputs.last_value_model,
        inputs.metric_name,
    )
    if champion == last_value_model:
        return "The champion repeats the last known value."
    if last_value_model is None:
        return "These columns hold the target's past."
    estimate, last_value_estimate = (
        inputs.estimates[champion, metric],
        inputs.estimates[last_value_model, metric],
    )
    difference = estimate - last_value_estimate
    verb = _VERBS.get(difference.classify_difference(inputs.metric), "cannot be compared with")
    return join_sentences(
        f"On the test rows, {champion} {verb} repeating the last known value: its {metric} is "
        f"{format_number(estimate.value)} against {format_number(last_value_estimate.value)}",
        "The difference's 95% interval is "
        f"{format_range(*difference.interval, estimate.value, sign=True)}",
    )


def build_panels(inputs: ReportInputs) -> Iterator[Panel]:
    study = inputs.study
    if study.lags is None:
        return
    derived = inputs.summary.derived
    rows = [
        (name, column.meaning) for name, column in derived.items() if column.origin == study.target
    ]
    yield Panel(
        name="lags",
        title="The target's own past",
        finding=_describe_comparison(inputs),
        table=pd.DataFrame(rows, columns=["column", "meaning"]),
        grids=[build_grid(["column", "meaning"], rows, kind="words")],
        note=describe_horizon(inputs),
        width="half",
    )
