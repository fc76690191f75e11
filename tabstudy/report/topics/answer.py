"""The top of a study's page: the champion, its test score, and its margin over the runner-up."""

import math

from tabstudy.core import paths
from tabstudy.evaluation.verdicts import compare_on_metric
from tabstudy.report.document import Answer, Card, Cell, Grid
from tabstudy.report.parts import meanings
from tabstudy.report.parts.formatting import (
    format_count,
    format_list,
    format_number,
    format_range,
    join_sentences,
)
from tabstudy.report.parts.frames import build_grid
from tabstudy.report.parts.inputs import ReportInputs
from tabstudy.report.topics import setup

_SOURCE_LABELS = {
    "bundled": "Bundled data",
    "sample": "Sample data",
    "download": "Downloaded",
    "local": "Imported data",
}
_VERDICT_PHRASES = {
    "better": ("Beats", "Its lead is more than chance would give"),
    "noise": ("Ties with", "The two are too close to tell apart"),
    "unchanged": ("Ties with", "The two score the same"),
    "not comparable": ("No verdict against", "There are too few groups to tell the two apart"),
    "worse": ("Trails", "It is behind by more than chance would give"),
}


def build_answer(inputs: ReportInputs) -> Answer:
    study = inputs.study
    # Built before the test outcomes are cached, to lower the peak memory.
    comparison_card = _build_comparison_card(inputs)
    return Answer(
        study=inputs.name,
        question=study.question or f"What predicts {study.target}?",
        is_sample=inputs.summary.dataset.source == "sample",
        cards=[
            _build_champion_card(inputs),
            _build_score_card(inputs),
            comparison_card,
            _build_source_card(inputs),
        ],
        scores=_build_score_grid(inputs),
        reasons=setup.build_reasons(inputs),
    )


def _build_champion_card(inputs: ReportInputs) -> Card:
    champion = inputs.champion
    selection_text = "The study pins it. It has been cross-validated"
    if inputs.study.champion is None:
        eligible_count = sum(entry.eligible for entry in inputs.entries.values())
        selection_text = (
            f"In cross-validation it is the best of {format_count(eligible_count, 'model')}"
        )
        if eligible_count < len(inputs.entries):
            selection_text += " that obey the constraints"
    members = inputs.blend_weights if champion == paths.BLEND else {}
    return Card(
        label="Champion",
        headline=champion,
        text=join_sentences(
            f"{selection_text}, with {inputs.metric_name} "
            f"{format_number(inputs.get_cv_score(champion))}",
            f"It is a mix of {format_list(members, max_count=6)}" if len(members) > 1 else "",
            "It repeats the last known value" if champion == inputs.last_value_model else "",
        ),
    )


def _describe_champion_score(inputs: ReportInputs, metric: str) -> str:
    value = inputs.estimates[inputs.champion, metric].value
    return meanings.describe_score(metric, value, inputs.classes, inputs.metrics[metric].sign)


def _build_score_card(inputs: ReportInputs) -> Card:
    metric = inputs.metric_name
    estimate, baseline = (
        inputs.estimates[name, metric] for name in (inputs.champion, inputs.baseline)
    )
    verdict = (estimate - baseline).classify_difference(inputs.metric)
    caveat = {"tie": ", which is a tie", "worse": ", which is better"}.get(verdict, "")
    return Card(
        label=f"On {format_count(len(inputs.test_indices), 'test row')}",
        headline=f"{metric} {format_number(estimate.value)}",
        text=join_sentences(
            _describe_champion_score(inputs, metric),
            f"A baseline that reads no column gets {format_number(baseline.value)}{caveat}",
        ),
        caution=bool(caveat),
    )


def _build_comparison_card(inputs: ReportInputs) -> Card:
    """Compare the champion with the runner-up, by the test that `tabstudy review` uses."""
    champion, label = inputs.champion, "In cross-validation"
    competitors = [
        name
        for name in inputs.ranking[1:]
        if name in (*inputs.plotted_models, inputs.baseline)
        and not math.isnan(inputs.get_cv_score(name))
    ]
    if not competitors or math.isnan(inputs.get_cv_score(champion)):
        text = f"No other model can be compared with it by {inputs.metric_name}."
        return Card(label=label, headline="No rival", text=text)
    comparison = compare_on_metric(
        inputs.scored[competitors[0]], inputs.scored[champion], inputs.metric
    )
    (verb, explanation), reference = (
        _VERDICT_PHRASES[comparison.verdict],
        inputs.get_cv_score(champion),
    )
    difference_text = format_number(comparison.difference, reference, sign=True)
    if comparison.verdict in ("noise", "unchanged") and difference_text == format_number(
        0.0, reference
    ):
        explanation = "The two score the same"
    elif comparison.verdict == "noise" and (comparison.low > 0 or comparison.high < 0):
        explanation = "The folds vary too much to tell the two apart"
    elif not math.isnan(comparison.low):
        difference_text += (
            f" ({format_range(comparison.low, comparison.high, reference, sign=True)})"
        )
    return Card(
        label=label,
        headline=f"{verb} {competitors[0]}",
        text=f"{explanation}: the difference in {inputs.metric_name} is {difference_text}.",
    )


def _build_source_card(inputs: ReportInputs) -> Card:
    dataset = inputs.summary.dataset
    is_sample = dataset.source == "sample"
    text = dataset.credit or f"{format_count(inputs.summary.rows['read'], 'row')} were read."
    return Card(
        label="Source",
        headline=_SOURCE_LABELS[dataset.source],
        text="Generated rows: these figures say nothing of the real data." if is_sample else text,
        caution=is_sample,
    )


def _build_score_grid(inputs: ReportInputs) -> Grid:
    models = [inputs.champion, inputs.last_value_model, inputs.baseline]
    names = [name for name in dict.fromkeys(models) if name]
    rows = []
    for metric in inputs.study.metrics:
        estimate, *others = (inputs.estimates[name, metric] for name in names)
        rows.append(
            [
                Cell(text=metric, detail=f"{_describe_champion_score(inputs, metric)}."),
                Cell(
                    text=format_number(estimate.value),
                    detail=format_range(*estimate.interval, estimate.value),
                ),
                *(Cell(text=format_number(other.value)) for other in others),
            ]
        )
    return build_grid(["test score, with its 95% interval", *names], rows)
