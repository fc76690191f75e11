"""Hyperparameters that depend on the table, so that one line-up suits any size and task."""

from collections.abc import Mapping
from typing import Any

from tabstudy.core.errors import ConfigError, check_name
from tabstudy.core.runs import Recipe
from tabstudy.core.table import Table

# The minimum row count of each size class.
SIZE_THRESHOLDS = {"tiny": 0, "small": 1_500, "medium": 5_000, "large": 25_000, "huge": 250_000}
_SELECTOR_THRESHOLDS = {
    "by_rows": SIZE_THRESHOLDS,
    "by_work": SIZE_THRESHOLDS,
    "by_classes": {"few": 0, "many": 8},
    "by_task": {"classifier": 0, "regressor": 0},
}
_OMITTED = object()


def resolve_params(recipe: Recipe, train: Table) -> Recipe:
    """Return `recipe` with each conditional hyperparameter resolved for the rows of `train`."""
    params = resolve_selectors(recipe.model.params, len(train), len(train.classes))
    return recipe.model_copy(update={"model": recipe.model.model_copy(update={"params": params})})


def resolve_selectors(value: Any, row_count: int, class_count: int) -> Any:
    """Replace each `by_rows`, `by_work`, `by_classes` or `by_task` map in `value` by one option.

    The option with the highest threshold that the table reaches applies. If there is none, the
    enclosing key is omitted. The count of classes is 0 for regression.
    """
    if isinstance(value, list):
        return [resolve_selectors(item, row_count, class_count) for item in value]
    if not isinstance(value, Mapping):
        return value
    # Hydra merges maps, so the keys of an override appear beside a selector. They take precedence.
    plain_items = {key: item for key, item in value.items() if key not in _SELECTOR_THRESHOLDS}
    if plain_items or not value:
        resolved_items = {
            key: resolve_selectors(item, row_count, class_count)
            for key, item in plain_items.items()
        }
        return {key: item for key, item in resolved_items.items() if item is not _OMITTED}
    selector, options = list(value.items())[-1]
    if not isinstance(options, Mapping):
        raise ConfigError(
            f"{selector} must be a map from {', '.join(_SELECTOR_THRESHOLDS[selector])} "
            f"to values; got {options!r}."
        )
    for option in options:
        check_name("option", str(option), _SELECTOR_THRESHOLDS[selector], selector)
    if selector == "by_task":
        reached = ["classifier" if class_count else "regressor"]
    else:
        work = (
            row_count * class_count if class_count > 2 else row_count
        )  # a booster then grows a tree for each class
        size = {"by_rows": row_count, "by_work": work, "by_classes": class_count}[selector]
        reached = [
            name for name, threshold in _SELECTOR_THRESHOLDS[selector].items() if size >= threshold
        ]
    applicable = [name for name in reached if name in options]
    return (
        resolve_selectors(options[applicable[-1]], row_count, class_count)
        if applicable
        else _OMITTED
    )
