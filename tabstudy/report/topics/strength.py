"""The univariate association of each column with the target."""

from collections.abc import Iterator

import pandas as pd

from tabstudy.report.document import Panel
from tabstudy.report.parts import charts
from tabstudy.report.parts.colours import ACCENT, PALE
from tabstudy.report.parts.formatting import format_count
from tabstudy.report.parts.inputs import ReportInputs


def build_panels(inputs: ReportInputs) -> Iterator[Panel]:
    shown = inputs.associations.dropna(subset="strength").head(20)
    if shown.empty:
        return
    tooltips = [
        charts.format_tooltip(
            row.column,
            {
                "strength": f"{row.strength:.2f}",
                f"p by {row.test}": "under 0.001" if row.p < 0.001 else f"{row.p:.3f}",
            },
        )
        for row in shown.itertuples()
    ]
    colours = [ACCENT if related else PALE for related in shown["related"]]
    trace = charts.build_horizontal_bars(shown["column"], shown["strength"], tooltips, colours)
    yield Panel(
        name="tests",
        title="Each column against the target",
        finding=describe_associations(inputs.associations),
        table=shown,
        charts=[charts.build_chart([trace], "strength, from 0 to 1")],
        terms=inputs.describe_derived_columns(shown["column"]),
        note="Spearman's rho, Cramér's V or Kruskal-Wallis's epsilon, on one row a group where "
        "there are 100 groups or more. Pale: chance could give it, at 5% after Bonferroni's "
        "correction, allowing for groups and for nearby periods that are alike.",
        width="half",
    )


def describe_associations(table: pd.DataFrame) -> str:
    related = table[table["related"]]
    if related.empty:
        return "Taken alone, no column is clearly related to the target."
    return (
        f"Taken alone, {len(related)} of {format_count(len(table), 'column')} "
        f"{'is' if len(related) == 1 else 'are'} clearly related to the target, "
        f"{related['column'].iloc[0]} most strongly."
    )
