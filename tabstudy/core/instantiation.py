"""Instantiate what settings name by a dotted path, such as estimators and transformers."""

import importlib
import inspect
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from tabstudy.core.errors import ConfigError, check_name

TARGET_KEY = "_target_"
Factory = Callable[[Any, Mapping[str, Any]], Any]


def import_object(path: str) -> Any:
    """Import and return the object at a dotted path, such as "sklearn.svm.SVC"."""
    module_name, _, name = path.rpartition(".")
    try:
        module = importlib.import_module(module_name)
    except (ImportError, SyntaxError, ValueError) as error:
        raise ConfigError(f'cannot import "{path}": {error}.') from None
    check_name("name", name, dir(module), module_name)
    return getattr(module, name)


def get_arguments(nested: Mapping[str, Any]) -> dict[str, Any]:
    """Return the entries of a mapping other than `_target_`."""
    return {name: value for name, value in nested.items() if name != TARGET_KEY}


def find_nested_objects(value: Any) -> Iterator[Mapping[str, Any]]:
    """Yield the outermost mappings with a `_target_`: `value` itself, or items of its lists."""
    if isinstance(value, Mapping) and TARGET_KEY in value:
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from find_nested_objects(item)


def instantiate(
    factory: Any, params: Mapping[str, Any], build_nested: Factory | None = None
) -> Any:
    """Call `factory` with `params`, and with `random_state=0` if it takes one and has none.

    Args:
        factory: A class or function. A function without `params` is returned, not called.
        params: Keyword arguments. A mapping with a `_target_` is instantiated first, and a name
            of the form `outer__inner` is applied through `set_params`.
        build_nested: Instantiates such a mapping. The default is this function.
    """
    if not inspect.isclass(factory) and not params:  # a function, for an option such as score_func
        return factory
    signature_parameters = inspect.signature(factory).parameters
    arguments = {
        name: _instantiate_nested(value, build_nested or instantiate)
        for name, value in params.items()
    }
    for name, parameter in signature_parameters.items():  # YAML has no tuples
        if isinstance(parameter.default, tuple) and isinstance(arguments.get(name), list):
            arguments[name] = tuple(arguments[name])
    if "random_state" in signature_parameters and arguments.get("random_state") is None:
        arguments["random_state"] = 0
    nested_params = {name: arguments.pop(name) for name in params if "__" in name}
    instance = factory(**arguments)
    return instance.set_params(**nested_params) if nested_params else instance


def _instantiate_nested(value: Any, build: Factory) -> Any:
    if isinstance(value, Mapping) and TARGET_KEY in value:
        return build(import_object(value[TARGET_KEY]), get_arguments(value))
    if isinstance(value, list) and any(find_nested_objects(value)):
        items = [_instantiate_nested(item, build) for item in value]
        is_named = isinstance(value[0], str)  # scikit-learn expects (name, estimator) as a tuple
        return tuple(items) if is_named else items
    return value
