"""The conditions under which a hyperparameter has an effect."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from tabstudy.core.errors import ConfigError

type Settings = Mapping[str, Any]  # hyperparameters that are not null, and the two keys below
EARLY_STOPPING = "model.early_stopping"
MONOTONE = "study.monotone"


class Condition(NamedTuple):
    description: str  # completes "... acts only with"
    is_met: Callable[[Settings], bool]


# Each rule has hyperparameter names, separated by whitespace, and a condition that they all need.
type Rules = Sequence[tuple[str, Condition]]

HAS_EARLY_STOPPING = Condition(
    "the model's `early_stopping`", lambda settings: bool(settings[EARLY_STOPPING])
)
HAS_MONOTONE = Condition("the study's `monotone`", lambda settings: bool(settings[MONOTONE]))


def is_one_of(name: str, *values: str, default: str = "") -> Condition:
    """Require one of `values`, in any case. `default` is the library's value for `name`."""
    accepted = {value.lower() for value in values}
    return Condition(
        f"{name}: {' or '.join(values)}",
        lambda settings: str(settings.get(name, default)).lower() in accepted,
    )


def is_not(name: str, value: str) -> Condition:
    """Require any value but `value`, which must not be the library's default."""
    return Condition(
        f"{name} other than {value}", lambda settings: str(settings.get(name)).lower() != value
    )


def is_enabled(*names: str) -> Condition:
    """Require that one of `names` is set, and is neither false nor 0."""
    return Condition(" or ".join(names), lambda settings: any(map(settings.get, names)))


def is_below_one(*names: str) -> Condition:
    """Require that one of the fractions `names`, which default to 1, is less than 1."""
    return Condition(
        f"{' or '.join(names)} below 1",
        lambda settings: any(settings.get(name, 1) != 1 for name in names),
    )


def is_either(*conditions: Condition) -> Condition:
    return Condition(
        ", or ".join(condition.description for condition in conditions),
        lambda settings: any(condition.is_met(settings) for condition in conditions),
    )


def check_rules(rules: Rules, candidates: Sequence[Settings], defaults: Settings) -> None:
    """Refuse the hyperparameters that have no effect in any of a model's `candidates`.

    A value that is false, or equal to its entry in `defaults`, requests nothing and is accepted.
    """
    requested = {
        name
        for candidate in candidates
        for name, value in candidate.items()
        if value is not False and value != defaults.get(name)
    }
    for names, condition in rules:
        ignored = [name for name in names.split() if name in requested]
        if ignored and not any(map(condition.is_met, candidates)):
            verb, pronoun = ("acts", "it") if len(ignored) == 1 else ("act", "them")
            raise ConfigError(
                f"{', '.join(ignored)} {verb} only with {condition.description}. Otherwise remove "
                f"{pronoun}, or set {pronoun} to null."
            )
