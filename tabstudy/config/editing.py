"""Edit the YAML files of conf/, keeping their comments and layout."""

import io
import re
from collections.abc import Mapping
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any, Self

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.representer import RoundTripRepresenter, SafeRepresenter
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from tabstudy.config.composition import ENABLED_STUDIES
from tabstudy.config.diff import ABSENT, Keys, diff_values, get_value
from tabstudy.core import filesystem, paths
from tabstudy.core.errors import ConfigError
from tabstudy.core.yaml_files import read_yaml

# Hydra's config group for each section of params.yaml, and for two keys of a study.
_SECTION_GROUPS = {"datasets": "dataset", "studies": "study"}
STUDY_KEY_GROUPS = {"models": "model", "features": "features"}
_HERE = "@_here_"


def dump_yaml(content: Any) -> str:
    stream = io.StringIO()
    _create_yaml().dump(content, stream)
    return stream.getvalue()


def convert_to_node(value: Any, inline: bool = False) -> Any:
    """Return `value` in the style of conf/, and safe from Hydra's reading of `no` and `${`."""
    node: CommentedMap | CommentedSeq
    if isinstance(value, Mapping):
        node = CommentedMap(
            {_quote_if_needed(key): convert_to_node(item, inline) for key, item in value.items()}
        )
    elif isinstance(value, list):
        node = CommentedSeq(convert_to_node(item, inline=True) for item in value)
    elif isinstance(value, str):
        return _quote_if_needed(re.sub(r"(\\*)\$\{", r"\1\1\\${", value))
    else:
        return value
    if inline or isinstance(value, list):
        node.fa.set_flow_style()
    return node


def enable_study(conf_directory: Path, name: str) -> None:
    """List a new data set and its study, in a file that conflicts with no other branch's."""
    option = dump_yaml([_quote_if_needed(name)]).strip().removeprefix("- ")  # quotes `no`, `null`
    lines = "".join(
        f"  - /{group}@{section}.{name}: {option}\n" for section, group in _SECTION_GROUPS.items()
    )
    path = conf_directory / paths.ENABLED.name / f"{name}.yaml"
    text = f"# @package _global_\ndefaults:\n{lines}"
    if path.exists() and path.read_text("utf-8") != text:
        raise ConfigError(f"{paths.ENABLED / path.name} exists. Choose another name.")
    filesystem.write_text(path, text)
    root_file = ConfFile(conf_directory / "config.yaml")
    defaults = root_file.content["defaults"]
    if ENABLED_STUDIES not in defaults:
        index = defaults.index("_self_") + 1 if "_self_" in defaults else 0
        defaults.insert(index, ENABLED_STUDIES)
        root_file.save()


def disable_entry(conf_directory: Path, section: str, name: str) -> None:
    """Remove a data set or a study from the defaults list that has it."""
    for path in _list_root_files(conf_directory):
        file = ConfFile(path)
        defaults = file.content.get("defaults", [])
        matches = [default for default in defaults if _selects_entry(default, section, name)]
        for default in matches:
            del defaults[defaults.index(default)]
        if matches and defaults:
            file.save()
        elif matches:
            path.unlink()


class ConfFile:
    """One YAML file, whose `content` can be edited and saved."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._original_text = path.read_text("utf-8")
        self.content = _create_yaml().load(self._original_text)
        self._round_trip_text = dump_yaml(self.content)

    @classmethod
    def find_definition(cls, conf_directory: Path, section: str, name: str) -> Self:
        """Return the file of a data set or a study. `section` is `datasets` or `studies`."""
        group = _SECTION_GROUPS[section]
        for path in _list_root_files(conf_directory):
            for default in read_yaml(path).get("defaults", []):
                if _selects_entry(default, section, name):
                    return cls(conf_directory / group / f"{next(iter(default.values()))}.yaml")
        raise ConfigError(
            f"conf/config.yaml has no line `- {group}@{section}.{name}: …`. Add it, and try again."
        )

    def set_value(self, keys: Keys, value: Any) -> None:
        """Give a key a value, or remove it from this file with ABSENT."""
        if value is ABSENT:
            if get_value(self.content, keys) is not ABSENT:
                parent = get_value(self.content, keys[:-1])
                del parent[keys[-1]]
                if keys[0] == "models" and len(keys) > 1 and not parent:
                    self.set_value(keys[:-1], ABSENT)
            return
        node = self.content
        for key in keys[:-1]:
            if not isinstance(node.get(key), Mapping):
                node[key] = CommentedMap()
            node = node[key]
        node[_quote_if_needed(keys[-1])] = convert_to_node(value)

    def get_options(self) -> dict[str, str]:
        """Return the option of each group that is included whole, as `/lineup@_here_: quick` is."""
        return {
            key.removesuffix(_HERE).lstrip("/"): option
            for default in self.content.get("defaults", [])
            if isinstance(default, Mapping)
            for key, option in default.items()
            if key.startswith("/") and key.endswith(_HERE)
        }

    def set_option(self, group: str, option: str | None) -> None:
        """Select another option of a group, or remove the group's line with None."""
        defaults, key = self.content["defaults"], f"/{group}{_HERE}"
        index = next(
            index
            for index, default in enumerate(defaults)
            if isinstance(default, Mapping) and key in default
        )
        if option is None:
            del defaults[index]
        else:
            defaults[index][key] = option

    def remove_default(self, keys: Keys) -> Keys | None:
        """Remove the line of `defaults` that supplies `keys`, and return its package."""
        for index, default in enumerate(self.content.get("defaults", [])):
            if not isinstance(default, Mapping):
                continue
            package = tuple(next(iter(default)).partition("@")[2].split("."))
            if keys[: len(package)] == package:
                del self.content["defaults"][index]
                return package
        return None

    def include_closest_option(self, conf_directory: Path, keys: Keys, value: Any) -> None:
        """Write a model or a feature set as the closest file of its group, and what differs."""
        group = STUDY_KEY_GROUPS[keys[0]]
        files = (conf_directory / group).glob("*.yaml") if "defaults" in self.content else []
        changes_by_option = {}
        for file in sorted(files):
            changes = list(diff_values(read_yaml(file), value, ("studies", "", *keys)))
            # A study can set keys within an included file, but not remove or reorder them.
            if all(change.after is not ABSENT and len(change.keys) > 4 for change in changes):
                changes_by_option[file.stem] = changes
        if not changes_by_option:
            self.set_value(keys, value)
            return
        self.set_value(keys, ABSENT)
        closest = min(changes_by_option, key=lambda option: len(changes_by_option[option]))
        defaults = self.content["defaults"]
        index = defaults.index("_self_") if "_self_" in defaults else len(defaults)
        defaults.insert(index, {f"/{group}@{'.'.join(keys)}": closest})
        for change in changes_by_option[closest]:
            self.set_value(change.keys[2:], change.after)

    def save(self) -> None:
        """Write only the changed lines. A plain round trip would also reformat others."""
        original, round_trip, edited = (
            text.splitlines(keepends=True)
            for text in (self._original_text, self._round_trip_text, dump_yaml(self.content))
        )
        if len(original) == len(round_trip):
            matcher = SequenceMatcher(None, round_trip, list(edited), autojunk=False)
            for old_start, new_start, size in matcher.get_matching_blocks():
                edited[new_start : new_start + size] = original[old_start : old_start + size]
        self.path.write_text("".join(edited), "utf-8")


class _NullRepresenter(RoundTripRepresenter):
    """Writes None as `null`. A subclass, since DVC writes its lock files with the base class."""


_NullRepresenter.add_representer(type(None), SafeRepresenter.represent_none)


def _create_yaml() -> YAML:
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 10_000
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.Representer = _NullRepresenter
    return yaml


def _quote_if_needed(text: Any) -> Any:
    is_plain = not isinstance(text, str) or (
        re.fullmatch(r"[^\W\d][\w.-]*( [\w.-]+)*", text)
        and text.lower() not in ("y", "n", "yes", "no", "on", "off")
    )
    return text if is_plain else DoubleQuotedScalarString(text)


def _list_root_files(conf_directory: Path) -> list[Path]:
    """Return the files whose defaults list data sets and studies."""
    enabled_files = sorted((conf_directory / paths.ENABLED.name).glob("*.yaml"))
    return [conf_directory / "config.yaml", *enabled_files]


def _selects_entry(default: Any, section: str, name: str) -> bool:
    expected_key = f"{_SECTION_GROUPS[section]}@{section}.{name}"
    return isinstance(default, Mapping) and next(iter(default)).lstrip("/") == expected_key
