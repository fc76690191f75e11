"""Reject, before any fit, the settings that an estimator would ignore or does not support."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from tabstudy.core.errors import ConfigError
from tabstudy.core.instantiation import (
    TARGET_KEY,
    find_nested_objects,
    get_arguments,
    import_object,
)
from tabstudy.core.settings import Model, Range
from tabstudy.modeling.adapters import conditions, get_adapter, import_estimator_class
from tabstudy.modeling.adapters.base import Params
from tabstudy.modeling.sizing import SIZE_THRESHOLDS, resolve_selectors


def validate_model(
    model: Model, class_count: int, is_weighted: bool = False, is_monotone: bool = False
) -> None:
    """Check a model's hyperparameters at every table size and over its whole search space."""
    estimator_type = import_estimator_class(model, class_count > 0)
    adapter, candidates = get_adapter(estimator_type), _list_candidates(model, class_count)
    context = {conditions.EARLY_STOPPING: model.early_stopping, conditions.MONOTONE: is_monotone}
    _validate_estimator(estimator_type, candidates, class_count, context)
    if model.early_stopping and adapter.rounds_parameter is None:
        raise ConfigError("early_stopping is for XGBoost, LightGBM, CatBoost and the model mlp.")
    for params in candidates:
        if is_weighted and not adapter.supports_weights(estimator_type, params):
            raise ConfigError(
                f"{estimator_type.__name__} cannot take the study's row weights. Remove the model, "
                "or set it to null if it comes with a line-up."
            )
        if (
            model.scale_target
            and not class_count
            and adapter.needs_raw_target(estimator_type, params)
        ):
            raise ConfigError(
                "scale_target centres the target, but this objective needs it as it is. Set "
                "scale_target to false."
            )


def _list_candidates(model: Model, class_count: int) -> list[Params]:
    """List the params for each table size, with each search axis varied on its own."""
    space = model.search.space if model.search else {}
    axes = {
        name: [axis.low, axis.high] if isinstance(axis, Range) else axis
        for name, axis in space.items()
    }
    first = {name: values[0] for name, values in axes.items()}
    points = [
        first,
        *(first | {name: value} for name, values in axes.items() for value in values[1:]),
    ]
    sized = [
        resolve_selectors(model.params, row_count, class_count)
        for row_count in SIZE_THRESHOLDS.values()
    ]
    distinct = {repr(params): params for params in sized}.values()
    return [params | point for params in distinct for point in points]


def _validate_estimator(
    estimator_type: Any, candidates: Sequence[Params], class_count: int, context: Params
) -> None:
    """Check one estimator's candidates, and then those of each estimator nested in it."""
    adapter, all_settings = get_adapter(estimator_type), []
    nested_candidates = defaultdict[tuple[str, int, str], list[Params]](list)
    for params in candidates:
        checked = adapter.normalize_params(estimator_type, params)
        settings = {name: value for name, value in checked.items() if value is not None}
        if objectives := adapter.objectives:
            settings[objectives.parameter] = objectives.resolve(settings, class_count)
        all_settings.append({**settings, **context})
        for key, arguments in _list_nested(params):
            nested_candidates[key].append(arguments)
    conditions.check_rules(
        adapter.get_rules(estimator_type), all_settings, adapter.get_defaults(estimator_type)
    )

    for (_, _, path), nested in nested_candidates.items():
        nested_type = import_object(path)
        if not any(nested):  # it has no arguments, and may be a function
            continue
        if nested_type.__name__.endswith("Regressor"):
            nested_class_count = 0
        else:  # sklearn.multiclass gives its estimators binary problems
            nested_class_count = (
                2 if estimator_type.__module__ == "sklearn.multiclass" else class_count
            )
        _validate_estimator(nested_type, nested, nested_class_count, dict.fromkeys(context))


def _list_nested(params: Params) -> Iterator[tuple[tuple[str, int, str], Params]]:
    """Yield each nested object's (parameter, index, class path), and its arguments."""
    for name, value in params.items():
        prefix = f"{name}__"
        overrides = {
            key.removeprefix(prefix): override
            for key, override in params.items()
            if key.startswith(prefix)
        }
        for index, nested in enumerate(find_nested_objects(value)):
            yield (name, index, nested[TARGET_KEY]), get_arguments(nested) | overrides
