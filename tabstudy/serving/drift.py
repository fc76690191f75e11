"""Describe in Markdown how a file's columns and predictions have drifted from the reference."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from tabstudy.core.markdown import format_code, format_table
from tabstudy.evaluation.verdicts import apply_holm_correction
from tabstudy.serving.champion import Champion
from tabstudy.serving.dependence import NewSample
from tabstudy.serving.distributions import MIN_STABILITY_INDEX, Distribution, Shift, extract_numbers
from tabstudy.serving.reference import Profile, decode_target

# A drift must also be significant, since a small file has a high stability index by chance.
_SIGNIFICANCE_LEVEL = 0.01
_MAX_TABLE_ROWS = 40
MIN_DRIFT_ROWS = 20


def describe_column_drift(
    champion: Champion, profile: Profile, features: pd.DataFrame, sample: NewSample
) -> list[str]:
    """Return the Markdown lines on the input columns that drifted, most important first."""
    preparation = champion.manifest.preparation
    clock, schemas = preparation.derivation.clock, preparation.reading.columns
    time_columns = [name for name in profile.columns if clock and name in clock.parts]
    references = {
        name: distribution
        for name, distribution in profile.columns.items()
        if name not in time_columns
    }
    shifts = {name: references[name].measure_shift(features[name], sample) for name in references}
    p_values = apply_holm_correction({name: shift.p_value for name, shift in shifts.items()})
    drifted = [
        name for name in shifts if _has_drifted(shifts[name].stability_index, p_values[name])
    ]
    drifted.sort(key=lambda name: (-profile.importance.get(name, 0), -shifts[name].stability_index))

    rows = [
        [
            format_code(name),
            f"{profile.importance.get(name, 0):.0%}",
            f"{shifts[name].stability_index:.2f}",
            _describe_change(references[name], shifts[name], features[name], schemas[name].type),
        ]
        for name in drifted[:_MAX_TABLE_ROWS]
    ]
    if rows:
        lines = [
            f"{len(drifted):,} of {len(references):,} columns drifted, most important first.",
            "",
        ]
        lines += format_table(["column", "importance", "PSI", "training rows → this file"], rows)
    else:
        lines = [f"None of the {len(references):,} columns has drifted."]
    if len(drifted) > _MAX_TABLE_ROWS:
        lines += ["", f"And {len(drifted) - _MAX_TABLE_ROWS:,} less important ones."]
    if time_columns:
        lines += [
            "",
            f"Time always moves on, so is not tested: {', '.join(map(format_code, time_columns))}.",
        ]
    return lines


def describe_prediction_drift(
    champion: Champion, profile: Profile, scores: np.ndarray, target: pd.Series, sample: NewSample
) -> list[str]:
    """Tabulate the drift of predictions and target. `target` is indexed by the labelled rows."""
    classes = champion.manifest.classes
    tests = {}
    for index in [1] if len(classes) == 2 else range(min(scores.shape[1], _MAX_TABLE_ROWS)):
        label = (
            f"{champion.predictor.output} of {format_code(classes[index])}"
            if classes
            else "prediction"
        )
        # The held-out scores are from earlier fits. Those of a tree, say, take other values than
        # the saved model's, and a shift that its training rows show too is not drift.
        held_out = profile.scores[index]
        in_sample = profile.own_scores[index].model_copy(update={"dependence": held_out.dependence})
        tests[label] = _test_shift(pd.Series(scores[:, index]), sample, held_out, in_sample)
    score_labels = list(tests)
    if len(target) >= MIN_DRIFT_ROWS:
        tests[f"actual {format_code(champion.manifest.target)}"] = _test_shift(
            decode_target(target.to_numpy(), classes),
            sample.take(target.index.to_numpy()),
            profile.target,
        )
    p_values = apply_holm_correction({label: test.p_value for label, test in tests.items()})
    drifted = {
        label
        for label, test in tests.items()
        if _has_drifted(test.stability_index, p_values[label])
    }
    if classes:
        test = _test_shift(
            decode_target(champion.apply_decision(scores), classes), sample, profile.predicted
        )
        tests = {"prediction": test} | tests
        # Labels follow from the scores, so a shift of the labels alone is from the earlier fits.
        if drifted.intersection(score_labels) and _has_drifted(test.stability_index, test.p_value):
            drifted.add("prediction")
    rows = [
        [
            label,
            "**moved**" if label in drifted else "steady",
            f"{test.stability_index:.2f}",
            test.change,
        ]
        for label, test in tests.items()
    ]
    return format_table(["", "verdict", "PSI", "held-out rows → this file"], rows)


class _TestResult(NamedTuple):
    stability_index: float  # PSI
    p_value: float
    change: str


def _test_shift(column: pd.Series, sample: NewSample, *references: Distribution) -> _TestResult:
    """Test whether `column` differs from all `references`, and describe it against the first."""
    shifts = [reference.measure_shift(column, sample) for reference in references]
    return _TestResult(
        min(shift.stability_index for shift in shifts),
        max(shift.p_value for shift in shifts),
        _describe_change(references[0], shifts[0], column, "number"),
    )


def _has_drifted(stability_index: float, p_value: float) -> bool:
    return stability_index >= MIN_STABILITY_INDEX and p_value < _SIGNIFICANCE_LEVEL


def _describe_change(
    reference: Distribution, shift: Shift, column: pd.Series, column_type: str
) -> str:
    def format_shares(label: str, index: int) -> str:
        return f"{label} {shift.before[index]:.0%} → {shift.after[index]:.0%}"

    share_changes = np.abs(shift.after - shift.before)
    if reference.levels is None:
        parts = _describe_numeric_change(reference, extract_numbers(column), column_type)
    else:
        labels = [*map(format_code, reference.levels), "rare or new values"]
        largest = np.argsort(-share_changes[:-1].round(9), kind="stable")[:3]
        parts = [
            format_shares(labels[index], index)
            for index in largest
            if index == largest[0] or share_changes[index] >= 0.01
        ]
    if share_changes[-1] >= 0.02:
        parts.append(format_shares("empty", -1))
    return ", ".join(parts)


def _describe_numeric_change(
    reference: Distribution, values: np.ndarray, column_type: str
) -> list[str]:
    if reference.median is None or len(values) == 0:
        return []
    median = float(np.median(values))
    if column_type == "date":  # as a feature, a date is its days since 1970
        old_date, new_date = (np.datetime64(int(days), "D") for days in (reference.median, median))
        return [f"median {old_date} → {new_date}"]
    if column_type == "text":
        return [f"median length {reference.median:.0f} → {median:.0f}"]
    statistics = {
        "median": (reference.median, median),
        "mean": (reference.mean, values.mean()),
        "SD": (reference.deviation, values.std()),
    }
    return [
        f"{name} {_format_number(old)} → {_format_number(new)}"
        for name, (old, new) in statistics.items()
    ]


def _format_number(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e12 else f"{value:.3g}"
