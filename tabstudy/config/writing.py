"""Edit conf/ as little as possible, so that it composes to given values."""

from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import Any

from tabstudy.config.composition import compose_params
from tabstudy.config.diff import ABSENT, Change, Keys, diff_params, get_value
from tabstudy.config.editing import STUDY_KEY_GROUPS, ConfFile
from tabstudy.core.errors import ConfigError, TabstudyError

# The keys of a study that an option of each group may set. A group of the user's may set any.
_GROUP_KEYS = {
    "lineup": ("models", "features"),
    "split": ("split", "allow", "lags", "reasons"),
}


def write_settings(conf_directory: Path, changed_keys: Sequence[Keys], source: Any) -> None:
    """Edit `conf_directory` until it composes to the values of `source` at `changed_keys`."""
    expected = deepcopy(compose_params(conf_directory).params)
    for keys in changed_keys:
        _set_nested_value(expected, keys, get_value(source, keys))

    def list_pending_keys() -> list[Keys]:
        return [change.keys for change in _list_changes(conf_directory, expected)]

    def list_pending_studies() -> list[str]:
        names = (keys[1] for keys in list_pending_keys() if keys[0] == "studies" and keys[2:])
        return list(dict.fromkeys(names))

    for study_name in list_pending_studies():
        _select_options(conf_directory, study_name, expected)
    for keys in list_pending_keys():
        _write_value(conf_directory, keys, expected, inline=False)
    # Hydra cannot remove a key of an included file. So that file's line is removed, and the rest
    # of its content is written into the study.
    for keys in list_pending_keys():
        _write_value(conf_directory, keys, expected, inline=True)
    for study_name in list_pending_studies():
        _inline_options(conf_directory, study_name, expected)
    if pending := list_pending_keys():
        raise ConfigError(f"Cannot write {'.'.join(pending[0])} into conf/. Edit it by hand.")


def _set_nested_value(params: Any, keys: Keys, value: Any) -> None:
    for key in keys[:-1]:
        if not isinstance(params.get(key), dict):
            params[key] = {}
        params = params[key]
    if value is ABSENT:
        params.pop(keys[-1], None)
    else:
        params[keys[-1]] = value


def _list_changes(conf_directory: Path, expected: Any, prefix: Keys = ()) -> list[Change]:
    """Return the changes under `prefix` that `conf_directory` still needs."""
    changes = diff_params(compose_params(conf_directory).params, expected)
    return [change for change in changes if change.keys[: len(prefix)] == prefix]


def _can_group_set(group: str, changes: Sequence[Change]) -> bool:
    return any(group not in _GROUP_KEYS or c.keys[2] in _GROUP_KEYS[group] for c in changes)


def _select_options(conf_directory: Path, study_name: str, expected: Any) -> None:
    """Give the study another line-up or split, if that leaves fewer keys to write.

    An experiment records its settings and not its overrides, so each option is tried.
    """
    prefix = ("studies", study_name)
    for group, current in ConfFile.find_definition(conf_directory, *prefix).get_options().items():
        changes = _list_changes(conf_directory, expected, prefix)
        if len(changes) < 2 or not _can_group_set(group, changes):
            continue
        change_counts = {current: len(changes)}
        for option in sorted(file.stem for file in (conf_directory / group).glob("*.yaml")):
            _set_option(conf_directory, study_name, group, option)
            with suppress(TabstudyError):  # an option that does not compose with this study
                change_counts[option] = len(_list_changes(conf_directory, expected, prefix))
        best_option = min(change_counts, key=change_counts.__getitem__)
        _set_option(conf_directory, study_name, group, best_option)


def _inline_options(conf_directory: Path, study_name: str, expected: Any) -> None:
    """Remove the line-up or split that has a key to delete, and write out the rest of it."""
    prefix = ("studies", study_name)
    for group in ConfFile.find_definition(conf_directory, *prefix).get_options():
        if _can_group_set(group, _list_changes(conf_directory, expected, prefix)):
            _set_option(conf_directory, study_name, group, None)
            for change in _list_changes(conf_directory, expected, prefix):
                keys = change.keys[:4] if change.keys[2] == "models" else change.keys
                _write_value(conf_directory, keys, expected, inline=False)


def _set_option(conf_directory: Path, study_name: str, group: str, option: str | None) -> None:
    file = ConfFile.find_definition(conf_directory, "studies", study_name)
    file.set_option(group, option)
    file.save()


def _write_value(conf_directory: Path, keys: Keys, expected: Any, inline: bool) -> None:
    """Write one key's expected value. With `inline`, it replaces the included file that sets it."""
    (section, name), inner_keys = keys[:2], keys[2:]
    if not inner_keys:
        raise ConfigError(f"The experiment adds or removes {name}. Edit conf/config.yaml for that.")
    file = ConfFile.find_definition(conf_directory, section, name)
    if inline or _is_group_entry(inner_keys):
        inner_keys = file.remove_default(inner_keys) or inner_keys
    value = get_value(expected[section][name], inner_keys)
    if inline and value is ABSENT and len(inner_keys) == 2 and inner_keys[0] == "models":
        value = None  # the model comes with a line-up, and `null` leaves it out
    if isinstance(value, dict) and _is_group_entry(inner_keys):
        file.include_closest_option(conf_directory, inner_keys, value)
    else:
        file.set_value(inner_keys, value)
    file.save()


def _is_group_entry(inner_keys: Keys) -> bool:
    """Return whether a study's `inner_keys` name a whole model or feature set."""
    return len(inner_keys) == 2 and inner_keys[0] in STUDY_KEY_GROUPS
