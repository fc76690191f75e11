"""The champion's scores on test rows whose features do, or do not, occur in training."""

from collections.abc import Iterator

import pandas as pd

from tabstudy.evaluation.bootstrap import estimate_scores
from tabstudy.report.document import Cell, Panel
from tabstudy.report.parts.formatting import format_count, format_list, format_number, format_range
from tabstudy.report.parts.frames import build_grid
from tabstudy.report.parts.inputs import ReportInputs


def score_seen_and_novel_rows(inputs: ReportInputs) -> pd.DataFrame:
    """Return the scores of both subsets, or an empty frame if either subset is empty."""
    ignored = [*inputs.table.history, *inputs.study.report.profile_ignores]
    profiles = inputs.table.features.drop(columns=ignored, errors="ignore")
    if profiles.columns.empty:
        return pd.DataFrame()
    hashes = pd.util.hash_pandas_object(profiles, index=False)
    train_hashes, test_hashes = (
        hashes.iloc[inputs.train_indices],
        hashes.iloc[inputs.test_indices],
    )
    is_seen = test_hashes.isin(train_hashes).to_numpy()
    if is_seen.all() or not is_seen.any():
        return pd.DataFrame()
    metrics, rows = {name: inputs.metrics[name] for name in inputs.study.metrics}, []
    for label, mask in (("seen", is_seen), ("novel", ~is_seen)):
        part = inputs.test_outcomes[inputs.champion].take(mask)
        estimates = estimate_scores({label: part}, metrics, inputs.test_design.take(mask))
        for (_, name), score in estimates.items():
            rows.append((label, mask.sum(), name, score.value, *score.interval))
    return pd.DataFrame(rows, columns=["profiles", "rows", "metric", "score", "low", "high"])


def build_panels(inputs: ReportInputs) -> Iterator[Panel]:
    table = score_seen_and_novel_rows(inputs)
    if table.empty:
        return
    seen, novel = table[table["metric"] == inputs.metric_name].itertuples()
    rows = [
        [metric]
        + [
            Cell(text=format_number(row.score), detail=format_range(row.low, row.high, row.score))
            for row in part.itertuples()
        ]
        for metric, part in table.groupby("metric", sort=False)
    ]
    ignored = format_list(inputs.study.report.profile_ignores)
    yield Panel(
        name="novelty",
        title="Seen and novel profiles",
        finding=f"{inputs.champion}'s {inputs.metric_name} is {format_number(seen.score)} on "
        f"{format_count(seen.rows, 'seen row')}, and {format_number(novel.score)} on "
        f"{format_count(novel.rows, 'novel one')}.",
        table=table,
        grids=[build_grid(["metric", "seen", "novel"], rows)],
        note="A test row is seen if a training row has the same predictors"
        f"{f', apart from {ignored}' if ignored else ''}.",
        width="half",
    )
