"""Topics on the rows and columns of the data."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LinearRegression

from tabstudy.core.dataset import Column
from tabstudy.core.summary import Changes
from tabstudy.report.parts.formatting import format_value
from tabstudy.report.topics import cleaning, columns, overlap, rows, strength, target
from tests.report.cases import (
    build_evidence,
    build_panels_by_name,
    get_default_evidence,
    override_study,
)
from tests.support import generate_frame


def test_dropped_rows_are_counted():
    frame = generate_frame()
    frame.loc[:6, "y"] = None
    result = build_panels_by_name(rows, build_evidence(frame))["rows"]
    assert result.finding == "Of 400 rows read, 393 are kept and 7 dropped."
    assert result.table.set_index("rows")["count"]["dropped: no target"] == 7


def test_all_rows_kept_is_reported():
    assert (
        build_panels_by_name(rows, get_default_evidence())["rows"].finding
        == "All 2,000 rows that were read are kept."
    )


def test_cleaning_lists_rules_and_missing_counts():
    declared = {
        "age": Column(type="number", min=14, max=100),
        "span": Column(type="number", units={"year": 12, "month": 1}),
    }
    summary = get_default_evidence().summary.model_copy(
        update={
            "dataset": get_default_evidence().summary.dataset.model_copy(
                update={"columns": declared}
            ),
            "changes": {
                "age": Changes(blank=10, out_of_range=30, repaired=5),
                "span": Changes(blank=20, converted=1_980),
            },
            "examples": {"age": {"out_of_range": "-500"}},
        }
    )
    result = build_panels_by_name(cleaning, replace(get_default_evidence(), summary=summary))[
        "cleaning"
    ]
    assert result.finding == (
        "Cleaning made 30 cells missing and repaired 5 cells. The file had 30 blank cells. "
        "The most gaps, 40, are in age."
    )
    assert [[cell.text for cell in row] for row in result.grids[0].rows[:2]] == [
        ["span", "units are converted: year = 12 and month = 1", "", "1,980 (99.0%) valid"],
        ["age", "below 14 or above 100", "-500", "30 (1.5%) made missing"],
    ]


def test_statistics_match_worked_example():
    column = pd.Series([1, 2, 3, 4, 5, 6, 7, 8, 100, np.nan])
    assert columns.compute_statistics(column.rename("a")) == pytest.approx(
        {"column": "a", "missing": 1, "distinct": 9, "min": 1, "25%": 3, "median": 5, "75%": 7}
        | {"max": 100, "mean": 136 / 9, "outliers": 1}
    )


def test_distribution_matches_worked_example():
    column = pd.Series([1, 2, 3, 4, 5, 6, 7, 8, 100, np.nan])
    assert columns.compute_distribution(column, format_value)[
        ["bin", "rows"]
    ].to_numpy().tolist() == [
        ["1 to 4", 4],
        ["5 to 8", 4],
        ["100", 1],
    ]


def test_no_dominant_value_is_reported():
    assert (
        "No column has one value"
        in build_panels_by_name(columns, get_default_evidence())["distributions"].finding
    )


def test_column_findings_use_training_rows():
    frame = generate_frame().assign(
        b=lambda rows: np.where(rows.index % 10, 0.0, rows["a"]), kind="red"
    )
    frame["kind"] = frame["kind"].mask(frame.index % 2 == 0)
    inputs = build_evidence(frame)
    result, train = build_panels_by_name(columns, inputs), inputs.table.train.features
    assert (
        f"b varies least: one value fills {(train['b'] == 0).mean():.1%}"
        in result["distributions"].finding
    )
    missing_fraction = train["kind"].isna().mean()
    assert result["statistics"].finding == (
        f"There are gaps in 1 of 3 columns, up to {missing_fraction:.1%} of the rows in kind."
    )


@pytest.mark.parametrize("class_count", [0, 2])
def test_associations_match_scipy(class_count):
    train = get_default_evidence(class_count).table.train
    table = build_panels_by_name(strength, get_default_evidence(class_count))[
        "tests"
    ].table.set_index("column")
    a, kind = train.features["a"], train.features["kind"].cat.codes
    if class_count:
        counts, by_class = (
            pd.crosstab(kind, train.target),
            stats.kruskal(*(a[train.target == index] for index in (0, 1))),
        )
        expected = [
            np.sqrt(by_class.statistic / (len(a) - 1)),
            stats.contingency.association(counts),
        ]
        expected_p_value = stats.chi2_contingency(counts).pvalue
    else:
        by_kind = stats.kruskal(*(train.target[kind == index] for index in set(kind)))
        expected = [
            stats.spearmanr(a, train.target).statistic,
            np.sqrt(by_kind.statistic / (len(a) - 1)),
        ]
        expected_p_value = by_kind.pvalue
    assert list(table["strength"][["a", "kind"]]) == pytest.approx(expected)
    assert table["p"]["kind"] == pytest.approx(expected_p_value, rel=1e-6, abs=0)
    assert table["related"].to_dict() == {"a": True, "kind": True, "b": False}


def test_sampling_is_noted_and_spares_statistics(monkeypatch):
    monkeypatch.setattr("tabstudy.report.parts.inputs._MAX_SAMPLED_ROWS", 500)
    inputs = replace(get_default_evidence())  # without what it has cached
    result, train = (
        build_panels_by_name(columns, inputs) | build_panels_by_name(target, inputs),
        inputs.table.train,
    )
    statistics = result["statistics"].table.set_index("column").loc["b"]
    assert statistics["max"] == train.features["b"].max()
    assert statistics["missing"] == train.features["b"].isna().sum()
    assert result["target"].table["rows"].sum() == len(train)
    assert result["target_by_category"].table["rows"].sum() == 500
    for name in ("distributions", "target_by_number", "target_by_category", "target_by_pair"):
        assert "a sample of 500 training rows" in result[name].note


def test_noise_has_no_association():
    inputs = build_evidence(generate_frame(0).assign(y=np.random.RandomState(5).randn(400)))
    assert "no column is clearly related" in build_panels_by_name(strength, inputs)["tests"].finding
    chart = build_panels_by_name(target, inputs)["target_by_category"].charts[0]
    assert chart.finding.endswith("finds no clear link.")


def test_real_association_has_no_caveat():
    assert (
        "no clear link"
        not in build_panels_by_name(target, get_default_evidence())["target_by_category"]
        .charts[0]
        .finding
    )


@pytest.fixture(scope="module")
def collinear_evidence():
    frame = generate_frame(0).assign(
        c=lambda rows: -rows["a"] + 0.1 * np.sin(rows.index), b=lambda rows: rows["b"].fillna(1)
    )
    return build_evidence(frame)


def test_inflation_matches_regression(collinear_evidence):
    result, train = (
        build_panels_by_name(overlap, collinear_evidence),
        collinear_evidence.table.train.features,
    )
    explained = (
        LinearRegression().fit(train[["b", "c"]], train["a"]).score(train[["b", "c"]], train["a"])
    )
    inflation_row = result["inflation"].table.set_index("column").loc["a"]
    assert list(inflation_row) == pytest.approx([explained, 1 / (1 - explained)])
    assert result["inflation"].finding.endswith(("of a and c.", "of c and a."))


def test_correlations_match_scipy(collinear_evidence):
    result, train = (
        build_panels_by_name(overlap, collinear_evidence),
        collinear_evidence.table.train.features,
    )
    cells = result["correlation"].table.set_index(["column", "other"])["spearman"]
    assert cells["a", "b"] == pytest.approx(stats.spearmanr(train["a"], train["b"]).statistic)
    assert result["correlation"].finding.endswith("rank correlation of -1.00.")


def test_class_shares_match_crosstab():
    inputs = override_study(get_default_evidence(3), report={"pairs": [["kind", "b"]]})
    result, train = build_panels_by_name(target, inputs), inputs.table.train
    kind = train.features["kind"].astype("str").fillna("(missing)")
    expected = pd.crosstab(kind, train.target, normalize="index")
    panel = result["target_by_category"]
    table = panel.table.set_index("value").filter(like="share of")
    assert table.to_numpy() == pytest.approx(expected.loc[table.index].to_numpy())
    assert [trace["x"] for trace in panel.charts[0].traces] == pytest.approx(table.to_numpy().T)
    assert list(result["target"].table["rows"]) == list(np.bincount(train.target))


def test_pair_cell_matches_crosstab():
    inputs = override_study(get_default_evidence(3), report={"pairs": [["kind", "b"]]})
    result, train = build_panels_by_name(target, inputs), inputs.table.train
    kind = train.features["kind"].astype("str").fillna("(missing)")
    expected = pd.crosstab(kind, train.target, normalize="index")
    cell = result["target_by_pair"].table.set_index(["x", "y"]).loc["(missing)", "(missing)"]
    assert list(cell[["mean", "rows"]]) == [expected[2]["(missing)"], (kind == "(missing)").sum()]


@pytest.fixture(scope="module")
def peaked_evidence():
    """A target whose mean peaks at interior values of `a`, 20 and 21."""
    rng = np.random.RandomState(0)
    a = np.arange(2_000.0) % 40
    frame = pd.DataFrame({"a": a, "y": 5 * np.isin(a, [20, 21]) + a / 10 + rng.randn(2_000) * 0.1})
    return build_evidence(frame, allow={"a": "planted"})


def test_extreme_bins_are_named(peaked_evidence):
    inputs = peaked_evidence
    result = build_panels_by_name(target, inputs)
    assert "where a is 0 to 1, to" in result["target_by_number"].finding
    assert result["target_by_number"].finding.endswith("where it is 20 to 21.")


def test_bin_statistics_match_numpy(peaked_evidence):
    inputs = peaked_evidence
    result = build_panels_by_name(target, inputs)
    lowest = inputs.table.train.target[inputs.table.train.features["a"] <= 1]
    assert list(
        result["target_by_number"].table.iloc[0][["rows", "mean", "10%", "90%"]]
    ) == pytest.approx([len(lowest), lowest.mean(), *np.quantile(lowest, [0.1, 0.9])])


def test_target_quartiles_match_numpy(peaked_evidence):
    inputs = peaked_evidence
    result = build_panels_by_name(target, inputs)
    quartiles = [float(word) for word in result["target"].finding[:-1].split()[-3::2]]
    assert quartiles == pytest.approx(
        np.quantile(inputs.table.train.target, [0.25, 0.75]), abs=0.001
    )
