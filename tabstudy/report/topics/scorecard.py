"""Each model's test scores, compared with the champion's and the baseline's."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tabstudy.evaluation.outcome import Outcome
from tabstudy.report.document import Cell, Chart, Grid, Panel
from tabstudy.report.parts import charts
from tabstudy.report.parts.formatting import (
    format_list,
    format_number,
    format_percent,
    format_range,
    join_sentences,
)
from tabstudy.report.parts.frames import build_grid
from tabstudy.report.parts.inputs import ReportInputs

_SCORE_COLUMNS = ["score", "low", "high"]
_DIFFERENCE_COLUMNS = ["difference", "difference_low", "difference_high"]


def build_panels(inputs: ReportInputs) -> Iterator[Panel]:
    yield _build_scorecard_panel(inputs, compute_scorecard(inputs))
    # With misclassification costs, the error rate is not the objective: see the costs panel.
    if len(inputs.test_outcomes) > 1 and not inputs.study.decision.costs:
        yield _build_gain_panel(inputs, compute_baseline_gain(inputs))


def compute_scorecard(inputs: ReportInputs) -> pd.DataFrame:
    """Return each test score, its paired difference from the champion's, and the verdict."""
    rows = []
    for (model, metric), score in inputs.estimates.items():
        difference = score - inputs.estimates[inputs.champion, metric]
        verdict = (
            "champion"
            if model == inputs.champion
            else difference.classify_difference(inputs.metrics[metric])
        )
        rows.append(
            (
                model,
                metric,
                score.value,
                *score.interval,
                difference.value,
                *difference.interval,
                verdict,
            )
        )
    return pd.DataFrame(
        rows, columns=["model", "metric", *_SCORE_COLUMNS, *_DIFFERENCE_COLUMNS, "verdict"]
    )


def describe_scorecard(champion: str, primary_scores: pd.DataFrame) -> str:
    """Compare the champion with the other models, given the rows of the primary metric."""
    champion_row = primary_scores[primary_scores["model"] == champion].iloc[0]
    better, tied, worse = (
        format_list(primary_scores["model"][primary_scores["verdict"] == verdict], max_count=12)
        for verdict in ("better", "tie", "worse")
    )
    return join_sentences(
        f"On the test rows, {champion}'s {champion_row['metric']} is "
        f"{format_number(champion_row['score'])}",
        f"It trails {better} here, but test rows do not choose the champion" if better else "",
        f"It ties with {tied}" if tied else "",
        f"It beats {worse}" if worse else "",
    )


def _build_interval_chart(
    inputs: ReportInputs, shown: pd.DataFrame, columns: list[str], label: str
) -> Chart:
    """Plot values with intervals. `columns` is `_SCORE_COLUMNS` or `_DIFFERENCE_COLUMNS`."""
    values, low, high = (shown[name] for name in columns)
    show_sign = columns == _DIFFERENCE_COLUMNS
    tooltips = [
        charts.format_tooltip(
            model,
            {
                label: format_number(value, reference, show_sign),
                "95% interval": format_range(start, end, reference, show_sign),
            },
        )
        for model, reference, value, start, end in zip(
            shown["model"], shown["score"], values, low, high, strict=True
        )
    ]
    scatter = charts.build_scatter(
        values, shown["model"], tooltips, inputs.get_colours(shown["model"]), size=11
    )
    return charts.build_chart([charts.add_error_bars(scatter, "x", low, high)], label)


def _build_score_grid(table: pd.DataFrame, **options: object) -> Grid:
    rows = [
        [model]
        + [
            Cell(
                text=format_number(row.score),
                detail="" if np.isnan(row.low) else format_range(row.low, row.high, row.score),
            )
            for row in part.itertuples()
        ]
        for model, part in table.groupby("model", sort=False)
    ]
    return build_grid(["model", *table["metric"].unique()], rows, **options)


def _build_scorecard_panel(inputs: ReportInputs, table: pd.DataFrame) -> Panel:
    primary_scores = table[table["metric"] == inputs.metric_name]
    shown = primary_scores[primary_scores["model"].isin(inputs.plotted_models)].dropna(
        subset="score"
    )
    figures = [
        _build_interval_chart(inputs, shown, _SCORE_COLUMNS, f"test {inputs.metric_name}"),
        _build_interval_chart(
            inputs, shown, _DIFFERENCE_COLUMNS, f"difference from {inputs.champion}"
        ),
    ]
    is_study_metric = table["metric"].isin(inputs.study.metrics)
    grids = [_build_score_grid(table[is_study_metric])]
    if not is_study_metric.all():
        grids.append(
            _build_score_grid(table[~is_study_metric], caption="More metrics", folded=True)
        )
    return Panel(
        name="scorecard",
        title="Scorecard",
        finding=describe_scorecard(inputs.champion, primary_scores),
        table=table,
        charts=figures if len(shown) else [],
        grids=grids,
        note="95% intervals from 1,000 paired bootstrap draws of the test rows, with any group "
        "drawn whole. They are widened where the groups are few, or nearby periods are alike. Two "
        "models tie where the interval of their difference includes zero. After the champion, "
        "models are in order of cross-validation.",
    )


def compute_baseline_gain(inputs: ReportInputs) -> pd.DataFrame:
    """Compare each model's error rate, or mean absolute error, with the baseline's."""

    def compute_error(outcome: Outcome) -> float:
        absolute_errors = np.abs(outcome.decided - outcome.truth)
        return float(
            np.average(
                absolute_errors > 0 if inputs.classes else absolute_errors,
                weights=outcome.weights,
            )
        )

    baseline_score = inputs.get_test_score(inputs.baseline)
    baseline_errors = compute_error(inputs.test_outcomes[inputs.baseline])
    rows = [
        (name, inputs.get_test_score(name) - baseline_score, compute_error(test), baseline_errors)
        for name, test in inputs.test_outcomes.items()
        if name != inputs.baseline or name == inputs.champion
    ]
    table = pd.DataFrame(rows, columns=["model", "gain", "errors", "baseline_errors"])
    return table.assign(avoided=1 - table["errors"] / table["baseline_errors"].replace(0, np.nan))


def _build_gain_panel(inputs: ReportInputs, table: pd.DataFrame) -> Panel:
    champion_row, formatter = table.iloc[0], inputs.format_mean
    reference = inputs.get_test_score(inputs.champion)
    error_text = f"gets {formatter(champion_row['errors'])} of the test rows wrong"
    if not inputs.classes:
        error_text = f"is off by {formatter(champion_row['errors'])} on average"
    change_text = ""
    if abs(champion_row["avoided"]) > 1e-9:
        direction = "less" if champion_row["avoided"] > 0 else "more"
        change_text = f"That is {format_percent(abs(champion_row['avoided']))} {direction} error"
    tooltips = [
        charts.format_tooltip(
            row.model,
            {
                "error avoided": format_percent(row.avoided),
                f"change in {inputs.metric_name}": format_number(row.gain, reference, sign=True),
            },
        )
        for row in table.itertuples()
    ]
    bars = charts.build_horizontal_bars(
        table["model"], table["avoided"], tooltips, inputs.get_colours(table["model"])
    )
    return Panel(
        name="gain",
        title="Gain over the baseline",
        finding=join_sentences(
            f"{inputs.champion} {error_text}, against the baseline's "
            f"{formatter(champion_row['baseline_errors'])}",
            change_text,
        ),
        table=table,
        charts=[
            charts.build_chart(
                [bars], "the baseline's error that is avoided", xaxis=charts.PERCENT_AXIS
            )
        ],
        note="The baseline reads no column, and gives every row the same answer.",
        width="half",
    )
