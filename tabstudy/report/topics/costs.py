"""The champion's misclassification cost by true class, for a study that sets costs."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tabstudy.evaluation.outcome import Outcome
from tabstudy.report.document import Panel
from tabstudy.report.parts.formatting import (
    format_number,
    format_percent,
    format_value,
    join_sentences,
)
from tabstudy.report.parts.frames import build_grid, get_top_row
from tabstudy.report.parts.inputs import ReportInputs


def compute_class_costs(test: Outcome, classes: list[str], costs: dict[str, float]) -> pd.DataFrame:
    """Return the misclassification costs by true class.

    Returns:
        One row per class: price (the cost of one false negative), missed (their count), cost (their
            contribution to the mean cost per row), and always (the mean cost per row of always
            predicting that class).
    """
    class_costs = np.array([costs.get(label, 1.0) for label in classes])
    weights = np.ones(len(test.truth)) if test.weights is None else test.weights
    row_costs, is_error = (
        class_costs[test.truth] * weights / weights.sum(),
        test.truth != test.decided,
    )
    return pd.DataFrame(
        {
            "class": classes,
            "price": class_costs,
            "missed": np.bincount(test.truth[is_error], minlength=len(classes)),
            "cost": np.bincount(test.truth, row_costs * is_error, len(classes)),
            "always": row_costs.sum() - np.bincount(test.truth, row_costs, len(classes)),
        }
    )


def build_panels(inputs: ReportInputs) -> Iterator[Panel]:
    costs, champion = inputs.study.decision.costs, inputs.champion
    if not costs:
        return
    table = compute_class_costs(inputs.test_outcomes[champion], inputs.classes, costs)
    total, costliest_class = table["cost"].sum(), get_top_row(table, "cost")
    best_constant = get_top_row(table, "always", ascending=True)
    rows = [
        (
            label,
            format_value(class_cost),
            f"{missed:,}",
            format_number(cost),
            format_number(constant_cost),
        )
        for label, class_cost, missed, cost, constant_cost in table.itertuples(index=False)
    ]
    header = ["true class", "price of a miss", "rows missed", "cost a row", "if always called"]
    yield Panel(
        name="costs",
        title="What the errors cost",
        finding=join_sentences(
            f"{champion}'s wrong calls cost {format_number(total)} for the average test row, "
            f"against {format_number(best_constant['always'])} for calling every row "
            f"{best_constant['class']}",
            f"{format_percent(costliest_class['cost'] / total)} of that is for missed rows of "
            f"{costliest_class['class']}"
            if total
            else "",
        ),
        table=table,
        grids=[build_grid(header, rows)],
        width="half",
    )
