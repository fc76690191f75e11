"""Compose conf/ with Hydra."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import hydra
import yaml
from hydra.core.config_store import ConfigStore
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf, open_dict
from omegaconf.errors import OmegaConfBaseException

from tabstudy.config import derived, hydra_adapter
from tabstudy.config.digests import compute_conf_digest
from tabstudy.core import paths
from tabstudy.core.errors import ConfigError, describe_unknown_name
from tabstudy.core.yaml_files import parse_yaml

if TYPE_CHECKING:
    from tabstudy.core.settings import Settings

ENABLED_STUDIES = "enabled_studies"  # in the defaults of config.yaml: each file of conf/enabled/
_SECTIONS = ("datasets", "studies")
_VALUE_PREFIXES = tuple(f"{section}." for section in _SECTIONS)


@dataclass(frozen=True)
class Composition:
    """The text of a params.yaml, byte for byte as `dvc exp run` would write it."""

    text: str

    @cached_property
    def params(self) -> Any:
        return parse_yaml(self.text, paths.PARAMS)

    @cached_property
    def settings(self) -> Settings:
        from tabstudy.core.settings import parse_settings  # slow, and DVC's process never needs it

        return parse_settings(self.params)


def register_extensions(conf_directory: Path) -> None:
    """Register what config.yaml needs from Hydra: `enabled_studies` and `${derived:KEY}`."""
    hydra_adapter.restrict_keyword_matching()
    # A defaults list cannot name a directory, so a generated config lists its files.
    names = sorted(file.stem for file in (conf_directory / paths.ENABLED.name).glob("[!.]*.yaml"))
    node = {"defaults": [f"/{paths.ENABLED.name}/{name}" for name in names]}
    ConfigStore.instance().store(ENABLED_STUDIES, node, package="_global_")
    register_resolver()


def register_resolver(on_resolved: Callable[[derived.Params], None] | None = None) -> None:
    """Register `${derived:KEY}`. `on_resolved` gets the settings, when `runs` is derived."""

    def resolve_derived_key(key: str, _root_: DictConfig) -> DictConfig:
        if key not in derived.DERIVED_KEYS:
            raise ConfigError(f"Remove the line with ${{derived:{key}}} from conf/config.yaml.")
        # The settings precede the derived keys in config.yaml, so they are resolved by now.
        # Resolving them again would read a label's escaped `${` as an interpolation.
        with open_dict(_root_):
            derived.fill_study_defaults(_root_.studies)
        settings = _extract_settings(_root_, resolve=False)
        if on_resolved is not None and key == "runs":
            on_resolved(settings)
        return OmegaConf.create(derived.DERIVED_KEYS[key](settings))

    OmegaConf.register_new_resolver("derived", resolve_derived_key, replace=True)


def compose_params(conf_directory: Path, overrides: Sequence[str] = ()) -> Composition:
    """Compose `conf_directory` with Hydra `overrides`."""
    # Hydra applies overrides of values last, so a sweep's points share the rest of its work.
    value_overrides = [o for o in overrides if o.lstrip("+~").startswith(_VALUE_PREFIXES)]
    group_overrides = tuple(o for o in overrides if o not in value_overrides)
    with _convert_errors(conf_directory, overrides):
        digest = compute_conf_digest(conf_directory)
        config = deepcopy(_compose_config(conf_directory, digest, group_overrides))
        hydra_adapter.apply_overrides(config, value_overrides)
        OmegaConf.resolve(config)
    return Composition(OmegaConf.to_yaml(config))


def compose_plain_settings(conf_directory: Path) -> derived.Params:
    """Compose `conf_directory` with no override, and without calling the resolver."""
    with _convert_errors(conf_directory):
        config = _compose_config(conf_directory, compute_conf_digest(conf_directory), ())
        settings = _extract_settings(config, resolve=True)
    derived.fill_study_defaults(settings["studies"])
    return settings


def compose_lineup(conf_directory: Path, lineup_name: str) -> Any:
    """Return the `models` and `features` of one option of conf/lineup/."""
    with _convert_errors(conf_directory), _initialize_hydra(conf_directory):
        return OmegaConf.to_container(hydra.compose(f"lineup/{lineup_name}").lineup)


@lru_cache(maxsize=16)
def _compose_config(conf_directory: Path, digest: str, overrides: tuple[str, ...]) -> DictConfig:
    """Compose without resolving. The result is cached by `digest`: copy it to change it."""
    with _initialize_hydra(conf_directory):
        return hydra.compose("config", list(overrides))


def _initialize_hydra(conf_directory: Path) -> Any:
    register_extensions(conf_directory)
    return hydra.initialize_config_dir(str(conf_directory), version_base=None)


def _extract_settings(config: DictConfig, resolve: bool) -> dict[str, Any]:
    """Return `datasets` and `studies` as plain containers, and None for each unknown key."""
    settings = {key: OmegaConf.to_container(config[key], resolve=resolve) for key in _SECTIONS}
    unknown_keys = [str(key) for key in config if key not in (*_SECTIONS, *derived.DERIVED_KEYS)]
    return settings | dict.fromkeys(unknown_keys)


@contextmanager
def _convert_errors(conf_directory: Path, overrides: Sequence[str] = ()) -> Iterator[None]:
    try:
        yield
    except (HydraException, OmegaConfBaseException, yaml.YAMLError, UnicodeDecodeError) as error:
        cause = str(error).partition("Config search path")[0].strip() or str(error.__cause__)
        suggestion = _suggest_key(conf_directory, overrides)
        raise ConfigError(f"Cannot compose conf/: {cause}{suggestion}") from None


def _suggest_key(conf_directory: Path, overrides: Sequence[str]) -> str:
    """Return a line that names the nearest valid key to one that an override gets wrong, or ""."""
    for override in overrides:
        key = override.partition("=")[0].lstrip("~")
        node = compose_params(conf_directory).params if key.startswith(_VALUE_PREFIXES) else None
        for part in key.split("."):
            if isinstance(node, dict) and part not in node:
                return f"\n{key}: {describe_unknown_name('key', part, node)}"
            node = node[part] if isinstance(node, dict) else None
    return ""
