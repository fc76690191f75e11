"""Find the differences between two sets of settings."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tabstudy.core.settings import Settings

ABSENT: Any = object()  # the value of a key that does not exist
type Keys = tuple[str, ...]  # a path into nested maps

# The keys of a study that do not affect the scores of all its models.
_NON_SHARED_KEYS = (
    *("models", "features", "champion", "final_fit", "question", "report", "reasons"),
)
_MAX_VALUE_CHARACTERS = 60


@dataclass(frozen=True)
class Change:
    keys: Keys
    before: Any
    after: Any

    @property
    def dotted_key(self) -> str:
        return ".".join(map(str, self.keys))

    def __str__(self) -> str:
        values = (
            format_value(value)[:_MAX_VALUE_CHARACTERS] for value in (self.before, self.after)
        )
        return f"{self.dotted_key}: {' -> '.join(values)}"


def format_value(value: Any) -> str:
    return "(none)" if value is ABSENT else json.dumps(value, ensure_ascii=False)


def get_value(params: Any, keys: Keys) -> Any:
    """Return the value at `keys`, or ABSENT."""
    for key in keys:
        params = params.get(key, ABSENT) if isinstance(params, Mapping) else ABSENT
    return params


def diff_params(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[Change]:
    """Return the settings that differ between two params.yaml, without the derived keys."""
    return [
        change
        for section in ("datasets", "studies")
        for change in diff_values(before.get(section, {}), after.get(section, {}), (section,))
    ]


def diff_values(before: Any, after: Any, keys: Keys = ()) -> Iterator[Change]:
    """Yield the changes between two values at `keys`, each at the deepest key that holds it."""
    if _is_study_entry(keys, "models"):  # `null` leaves a model out, as its absence does
        before, after = (ABSENT if model is None else model for model in (before, after))
    if not (isinstance(before, Mapping) and isinstance(after, Mapping)):
        if before != after or type(before) is not type(after):  # max_features: 1 is not 1.0
            yield Change(keys, before, after)
        return
    # The steps of a feature set run in order, so a new order changes the set as a whole.
    common_keys = [key for key in before if key in after]
    if _is_study_entry(keys, "features") and common_keys != list(after)[: len(common_keys)]:
        yield Change(keys, before, after)
        return
    for key in {**before, **after}:
        yield from diff_values(before.get(key, ABSENT), after.get(key, ABSENT), (*keys, key))


def _is_study_entry(keys: Keys, section: str) -> bool:
    """Return whether `keys` are `studies.STUDY.SECTION.NAME`."""
    return len(keys) == 4 and keys[2] == section


def list_changed_models(before: Settings, after: Settings, study_name: str) -> list[str]:
    """Return the study's models in `after` whose scores the changed settings can affect."""

    def get_shared_settings(settings: Settings) -> object:
        study = settings.studies[study_name]
        keys = [key for key in type(study).model_fields if key not in _NON_SHARED_KEYS]
        return settings.datasets[study.dataset], [getattr(study, key) for key in keys]

    def get_model_settings(settings: Settings, model_name: str) -> object:
        study = settings.studies[study_name]
        if model_name not in study.models:
            return None
        model = study.models[model_name]
        return model, list(study.get_steps(model).items())

    model_names = list(after.studies[study_name].models)
    if study_name not in before.studies or (
        get_shared_settings(before) != get_shared_settings(after)
    ):
        return model_names
    return [
        name
        for name in model_names
        if get_model_settings(before, name) != get_model_settings(after, name)
    ]
