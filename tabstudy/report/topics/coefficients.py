"""The largest standardized coefficients of the best linear model."""

from collections.abc import Iterator

import pandas as pd

from tabstudy.modeling import inspection
from tabstudy.report.document import Panel
from tabstudy.report.parts import bands, charts
from tabstudy.report.parts.formatting import format_number
from tabstudy.report.parts.inputs import ReportInputs

_MAX_COEFFICIENTS = 12


def build_panels(inputs: ReportInputs) -> Iterator[Panel]:
    for name, model in inputs.single_predictors.items():
        coefficients = inspection.compute_coefficients(model, inputs.inspected_rows)
        if coefficients is not None and len(
            table := select_largest_coefficients(inputs, name, coefficients)
        ):
            yield _build_panel(inputs, name, table)
            return


def select_largest_coefficients(
    inputs: ReportInputs, name: str, coefficients: pd.DataFrame
) -> pd.DataFrame:
    """Return the disclosable coefficients of largest magnitude, over all classes."""
    model_inputs = inspection.apply_feature_steps(
        inputs.single_predictors[name], inputs.inspected_rows
    )
    rows = []
    for row in coefficients.sort_values("coefficient", key=abs, ascending=False).itertuples():
        level = None if pd.isna(row.level) else row.level
        if row.coefficient and bands.is_disclosable(model_inputs[row.column], level):
            feature = row.column if level is None else f"{row.column} = {level}"
            towards = inputs.classes[row.towards] if inputs.classes else inputs.study.target
            rows.append((name, towards, row.column, feature, row.coefficient))
        if len(rows) == _MAX_COEFFICIENTS:
            break
    return pd.DataFrame(rows, columns=["model", "towards", "column", "feature", "coefficient"])


def _build_panel(inputs: ReportInputs, name: str, table: pd.DataFrame) -> Panel:
    largest = table.iloc[0]
    directions = ("towards", "away from") if inputs.classes else ("raising", "lowering")
    labels, axis = table["feature"], f"weight towards {largest['towards']}"
    if len(inputs.classes) > 2:
        labels, axis = labels + " → " + table["towards"], "weight towards the class after the arrow"
    tooltips = [
        charts.format_tooltip(
            row.feature, {f"towards {row.towards}": format_number(row.coefficient, sign=True)}
        )
        for row in table.itertuples()
    ]
    bars = charts.build_horizontal_bars(
        labels, table["coefficient"], tooltips, inputs.get_colour(name)
    )
    return Panel(
        name="coefficients",
        title=f"The weights of {name}",
        finding=f"{largest['feature']} has the largest weight, "
        f"{format_number(largest['coefficient'], sign=True)}, "
        f"{directions[0] if largest['coefficient'] > 0 else directions[1]} {largest['towards']}.",
        table=table,
        charts=[charts.build_chart([bars], axis)],
        terms=inputs.describe_derived_columns(table["column"], name),
        note="For one standard deviation; a curve counts by its spread and its overall direction. "
        "Correlated features can offset each other.",
        width="half",
    )
