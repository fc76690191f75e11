"""Expand the overrides of a Hydra sweep into those of each point."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from hydra.errors import HydraException

from tabstudy.config import hydra_adapter
from tabstudy.config.diff import Keys, get_value
from tabstudy.core import limits
from tabstudy.core.errors import ConfigError


def expand_grid(overrides: Sequence[str]) -> list[list[str]]:
    """Return the overrides of each point in the Cartesian product of the listed values."""
    try:
        parsed = hydra_adapter.parse_overrides(overrides)
        for override in parsed:
            if override.is_interval_sweep() or "GLOB" in str(override.value_type):
                raise ConfigError(f"{override.input_line}: list the values, or use range().")
        point_count = math.prod(
            len(list(islice(override.sweep_string_iterator(), limits.MAX_POINTS + 1)))
            for override in parsed
            if override.is_sweep_override()
        )
        limits.check_limit(limits.MAX_POINTS, point_count, "The sweep's points")
        if point_count == 0:
            raise ConfigError("The sweep has no point.")
        return hydra_adapter.split_sweep(parsed)
    except HydraException as error:
        raise ConfigError(f"Cannot read {' '.join(overrides)}: {error}") from None


def check_overrides_effective(overrides: Sequence[str], params: Mapping[str, Any]) -> None:
    """Raise if an override gives `{}` for a map that has keys, since Hydra merges maps."""
    for override in hydra_adapter.parse_overrides(overrides):
        for keys in _find_empty_maps(override.value(), tuple(override.key_or_group.split("."))):
            if isinstance(value := get_value(params, keys), Mapping) and value:
                key = ".".join(keys)
                removals = " ".join(f"'~{key}.{name}'" for name in value)
                raise ConfigError(
                    f"{key}={{}} changes nothing, because Hydra merges it into the existing map. "
                    f"To remove the map's keys, use {removals}."
                )


def _find_empty_maps(value: Any, keys: Keys) -> Iterator[Keys]:
    if value == {}:
        yield keys
    elif isinstance(value, Mapping):
        for key, child in value.items():
            yield from _find_empty_maps(child, (*keys, str(key)))
