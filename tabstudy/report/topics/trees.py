"""Tree diagnostics: split gain, the top of a single tree, pruning, and out-of-bag scores."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from tabstudy.core.levels import POOLED_LEVEL
from tabstudy.modeling import inspection
from tabstudy.modeling.inspection import Node, Split
from tabstudy.report.document import Panel, TreeNode
from tabstudy.report.parts import bands, charts
from tabstudy.report.parts.formatting import (
    format_count,
    format_date,
    format_list,
    format_number,
    format_percent,
)
from tabstudy.report.parts.frames import build_grid, stack_frames
from tabstudy.report.parts.inputs import ReportInputs
from tabstudy.report.parts.sampling import subsample_rows

_MAX_DEPTH = 3
_MAX_MODELS = 3
_MAX_COLUMNS = 8
_MAX_LEVELS = 8  # the categories that one condition lists
_MAX_PRUNING_ROWS = 30_000


def build_panels(inputs: ReportInputs) -> Iterator[Panel]:
    yield from _build_gain_panels(inputs)
    for name, model in inputs.single_predictors.items():
        if (root := inspection.extract_tree(model, _MAX_DEPTH)) and root.split:
            yield _build_tree_panel(inputs, name, root)
            yield from _build_pruning_panels(inputs, name)
            break
    yield from _build_out_of_bag_panels(inputs)


def _build_gain_panels(inputs: ReportInputs) -> Iterator[Panel]:
    parts: dict[str, pd.DataFrame] = {}
    for name, model in inputs.single_predictors.items():
        if (
            len(parts) < _MAX_MODELS
            and (gains := inspection.compute_split_gains(model)) is not None
        ):
            model_inputs = inspection.apply_feature_steps(model, inputs.inspected_rows)
            gains = gains[gains > 0].nlargest(_MAX_COLUMNS)
            if disclosable_columns := [
                column for column in gains.index if bands.is_disclosable(model_inputs[column])
            ]:
                parts[name] = (
                    gains[disclosable_columns].rename_axis("feature").reset_index(name="share")
                )
    if not parts:
        return
    figures, terms = [], dict[str, str]()
    for name, part in parts.items():
        tooltips = [
            charts.format_tooltip(column, {"share of gain": format_percent(share)})
            for column, share in part.to_numpy()
        ]
        bars = charts.build_horizontal_bars(
            part["feature"], part["share"], tooltips, inputs.get_colour(name)
        )
        figures.append(charts.build_chart([bars], caption=name, xaxis=charts.PERCENT_AXIS))
        terms |= inputs.describe_derived_columns(part["feature"], name)
    name, part = next(iter(parts.items()))
    yield Panel(
        name="impurity",
        title="What the trees split on",
        finding=f"{part['feature'].iloc[0]} accounts for {format_percent(part['share'].iloc[0])} "
        f"of the gain in {name}'s splits.",
        table=stack_frames(parts, "model"),
        charts=figures,
        terms=terms,
        note="Gain is measured on the training rows, and favours columns with many values.",
        width="full" if len(parts) > 1 else "half",
    )


def describe_conditions(split: Split, column: pd.Series, is_date: bool = False) -> tuple[str, str]:
    """Return the conditions of the left and the right child of `split`.

    A categorical split is described by the side with fewer levels, which can be listed in full.
    """
    name = split.column if bands.is_disclosable(column) else "a rare feature"
    if split.threshold is not None:
        threshold_text = np.format_float_positional(split.threshold, 7, fractional=False, trim="-")
        threshold_text = format_date(split.threshold) if is_date else threshold_text
        left, right = f"{name} ≤ {threshold_text}", f"{name} > {threshold_text}"
        if split.missing_goes_left is None:
            return left, right
        if split.missing_goes_left:
            return f"{left}, or missing", right
        return left, f"{right}, or missing"
    # None is the level of missing values. It is omitted if the column has none.
    left_levels, right_levels = (
        [level for level in side if level is not None or column.hasnans or len(side) == 1]
        for side in (split.left, split.right)
    )
    if left_levels and len(left_levels) < len(right_levels):
        return _describe_membership(name, left_levels, column)
    inside, outside = _describe_membership(name, right_levels, column)
    return outside, inside


def _describe_membership(
    name: str, levels: Sequence[str | None], column: pd.Series
) -> tuple[str, str]:
    """Return the conditions that `column` is, and is not, in `levels`. Rare ones stay unnamed."""
    frequent_levels = [label for label in bands.get_frequent_labels(column) if label in levels][
        :_MAX_LEVELS
    ]
    listed = [*frequent_levels, "missing"] if None in levels else frequent_levels
    listed = [*listed, "a rare value"] if POOLED_LEVEL in levels else listed
    if unnamed_count := len(levels) - len(listed):
        listed = [
            *listed,
            "one unnamed value" if unnamed_count == 1 else f"{unnamed_count:,} unnamed values",
        ]
    levels_text = format_list(listed, "or", max_count=len(listed))
    return (
        f"{name} is {levels_text}",
        f"{name} is {'not' if len(listed) == 1 else 'none of'} {levels_text}",
    )


def _build_tree_panel(inputs: ReportInputs, name: str, root: Node) -> Panel:
    model_inputs = inspection.apply_feature_steps(
        inputs.single_predictors[name], inputs.inspected_rows
    )
    rows, columns = [], []

    def convert_node(node: Node, condition: str, heap_index: int) -> TreeNode:
        prediction_text = format_number(node.scores[0])
        if inputs.classes:
            prediction_text = f"{inputs.classes[node.scores.argmax()]} ({node.scores.max():.0%})"
        rows.append((name, heap_index, condition, node.row_count, prediction_text))
        branches = []
        if split := node.split:
            columns.append(split.column)
            sides = describe_conditions(
                split, model_inputs[split.column], inputs.is_date(split.column)
            )
            branches = [
                convert_node(node.children[index], sides[index], 2 * heap_index + index)
                for index in (0, 1)
            ]
        outcome = f"{format_count(node.row_count, 'row')} → {prediction_text}"
        return TreeNode(condition=condition, outcome=outcome, branches=branches)

    tree = convert_node(root, "All rows", 1)
    return Panel(
        name="tree",
        title=f"The top of {name}",
        finding="It first asks whether "
        f"{min((child.condition for child in tree.branches), key=len)}.",
        table=pd.DataFrame(rows, columns=["model", "place", "condition", "rows", "predicts"]),
        tree=tree,
        terms=inputs.describe_derived_columns(
            [column for column in columns if bands.is_disclosable(model_inputs[column])], name
        ),
        note="After the arrow is what the tree would predict if it stopped there.",
        width="half",
    )


def _build_pruning_panels(inputs: ReportInputs, name: str) -> Iterator[Panel]:
    rows = subsample_rows(inputs.train_sample, _MAX_PRUNING_ROWS)
    path = inspection.compute_pruning_path(inputs.single_predictors[name], rows)
    if path is None or len(path := path[path["alpha"] > 1e-12]) < 5:
        return
    # Subsample the path geometrically, keeping most of its last steps, which matter most.
    table = path.iloc[np.unique(-np.geomspace(1, len(path), 60).astype(int))]
    tooltips = [
        charts.format_tooltip(
            f"ccp_alpha: {format_number(alpha)}", {"impurity": format_number(impurity)}
        )
        for alpha, impurity in table.to_numpy()
    ]
    line = charts.build_line(
        table["alpha"], table["impurity"], tooltips, inputs.get_colour(name), shape="hv"
    )
    axis = {"type": "log", "exponentformat": "power", "minorloglabels": "none"}
    yield Panel(
        name="pruning",
        title=f"How far to prune {name}",
        finding=f"A ccp_alpha below {format_number(path['alpha'].min())} prunes nothing, and "
        f"{format_number(path['alpha'].max())} leaves only the root. Search between them.",
        table=table,
        charts=[charts.build_chart([line], "ccp_alpha", "impurity of the leaves", xaxis=axis)],
        note=f"Of the tree as grown on {format_count(len(rows), 'training row')}.",
        width="half",
    )


def _build_out_of_bag_panels(inputs: ReportInputs) -> Iterator[Panel]:
    metric = "accuracy" if inputs.classes else "r2"
    rows = [
        (
            name,
            metric,
            score,
            inputs.scored[name].compute_cv_score(inputs.available_metrics[metric]),
        )
        for name, model in inputs.single_predictors.items()
        if (score := inspection.get_out_of_bag_score(model)) is not None
    ]
    if not rows:
        return
    shown = [
        (name, format_number(score), format_number(cv_score)) for name, _, score, cv_score in rows
    ]
    yield Panel(
        name="out_of_bag",
        title="Out-of-bag score",
        finding=f"{shown[0][0]}'s out-of-bag {metric} is {shown[0][1]}, against {shown[0][2]} in "
        "cross-validation.",
        table=pd.DataFrame(rows, columns=["model", "metric", "out_of_bag", "cross_validation"]),
        grids=[build_grid(["model", "out of bag", "cross-validation"], shown)],
        note="It leaves out single rows, so it is too hopeful where rows come in groups or in "
        "order of time.",
        width="half",
    )
