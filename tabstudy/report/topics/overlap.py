"""Collinearity of the numeric columns: rank correlations and variance inflation factors."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.spatial.distance import squareform

from tabstudy.report.document import Cell, Panel
from tabstudy.report.parts import charts
from tabstudy.report.parts.formatting import UNDEFINED, format_list, format_percent
from tabstudy.report.parts.frames import build_heatmap, get_top_row
from tabstudy.report.parts.inputs import ReportInputs
from tabstudy.report.parts.sampling import subsample_rows

_MAX_ROWS = 100_000
_MAX_CORRELATION_COLUMNS = 16
_MAX_REGRESSION_COLUMNS = 100
_REDUNDANCY_R2_THRESHOLD = 0.9  # a variance inflation factor of 10, the usual threshold


def build_panels(inputs: ReportInputs) -> Iterator[Panel]:
    numeric_features = subsample_rows(inputs.train_sample, _MAX_ROWS).features[
        inputs.columns_by_association
    ]
    numeric_features = numeric_features.select_dtypes("float")
    numeric_features = numeric_features.loc[:, numeric_features.nunique() > 1]
    if numeric_features.shape[1] < 2:
        return
    # Require 10 rows per column: with fewer, overfitting inflates every R².
    regressed = numeric_features.iloc[
        :, : min(_MAX_REGRESSION_COLUMNS, len(numeric_features) // 10)
    ]
    if regressed.shape[1] > 2:
        yield _build_inflation_panel(compute_variance_inflation(regressed))
    table = compute_correlations(numeric_features.iloc[:, :_MAX_CORRELATION_COLUMNS])
    if table["spearman"][table["column"] != table["other"]].notna().any():
        yield _build_correlation_panel(table)


def compute_correlations(numeric_features: pd.DataFrame) -> pd.DataFrame:
    """Return Spearman's rho for each pair, in hierarchical clustering order on 1 - abs(rho)."""
    matrix = numeric_features.corr("spearman")
    distances = squareform(1 - matrix.abs().fillna(0).to_numpy(), checks=False).clip(0)
    order = leaves_list(linkage(distances, "average", optimal_ordering=True))
    cells = matrix.iloc[order, order].stack().rename_axis(["column", "other"])
    return cells.reset_index(name="spearman")


def _build_correlation_panel(table: pd.DataFrame) -> Panel:
    def build_cell(row: Any) -> Cell:
        if np.isnan(row.spearman):
            return Cell(text="–", tip=f"{row.column} and {row.other}: {UNDEFINED}")
        text = f"{round(row.spearman, 2) + 0.0:.2f}"
        tooltip = f"{row.column} and {row.other}: rank correlation {text}"
        return Cell(text=text, tip=tooltip, shade=row.spearman)

    off_diagonal, column_count = table[table["column"] != table["other"]], table["column"].nunique()
    strongest_pair = get_top_row(off_diagonal, off_diagonal["spearman"].abs())
    return Panel(
        name="correlation",
        title="Correlations",
        finding=f"Of the {column_count} numbers most related to the target, "
        f"{strongest_pair['column']} and {strongest_pair['other']} are the closest pair, at a "
        f"rank correlation of {build_cell(strongest_pair).text}.",
        table=table,
        grids=[build_heatmap(table, "column", "other", build_cell, ("", ""))],
    )


def compute_variance_inflation(numeric_features: pd.DataFrame) -> pd.DataFrame:
    """Return each column's R² on the others, and its variance inflation factor 1 / (1 - R²).

    The factors are the diagonal of the inverse correlation matrix, after median imputation.
    Eigenvalues are floored at 1e-12, so that exact collinearity gives a finite factor.
    """
    eigenvalues, eigenvectors = np.linalg.eigh(
        numeric_features.fillna(numeric_features.median()).corr().to_numpy()
    )
    factors = (eigenvectors**2 / np.maximum(eigenvalues, 1e-12)).sum(axis=1).clip(1)
    table = pd.DataFrame(
        {"column": numeric_features.columns, "explained": 1 - 1 / factors, "vif": factors}
    )
    return table.sort_values("vif", ascending=False, kind="stable")


def _build_inflation_panel(table: pd.DataFrame) -> Panel:
    redundant, shown = (
        table["column"][table["explained"] > _REDUNDANCY_R2_THRESHOLD],
        table.head(15),
    )
    finding = f"None of {len(table)} numbers is more than 90% explained by the others."
    if len(redundant):
        finding = f"The other numbers explain over 90% of {format_list(redundant, max_count=5)}."
    tooltips = [
        charts.format_tooltip(
            row.column,
            {
                "explained": format_percent(row.explained),
                "variance inflation": f"{row.vif:,.1f}" if row.vif < 1e4 else "over 10,000",
            },
        )
        for row in shown.itertuples()
    ]
    trace = charts.build_horizontal_bars(shown["column"], shown["explained"], tooltips)
    axis = charts.PERCENT_AXIS | {"range": [0, 1]}
    return Panel(
        name="inflation",
        title="Redundant numbers",
        finding=finding,
        table=shown,
        charts=[charts.build_chart([trace], "variance that the other numbers explain", xaxis=axis)],
        note="By linear regression. Redundant columns do little harm to predictions, but they "
        "share their importance, and their coefficients are unsteady.",
        width="half",
    )
