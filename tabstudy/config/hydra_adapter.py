"""The only code that uses Hydra's private names. pyproject.toml bounds Hydra's version."""

from collections.abc import Sequence

from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.default_element import InputDefault
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from omegaconf import DictConfig


def parse_overrides(overrides: Sequence[str]) -> list[Override]:
    return OverridesParser.create().parse_overrides(list(overrides))


def apply_overrides(config: DictConfig, overrides: Sequence[str]) -> None:
    """Apply overrides of values to a composed `config`, as the last step of composition does."""
    ConfigLoaderImpl._apply_overrides_to_config(parse_overrides(overrides), config)


def split_sweep(overrides: list[Override]) -> list[list[str]]:
    """Return the overrides of each point in the Cartesian product of a sweep."""
    return BasicSweeper.split_arguments(overrides, None)[0]


def restrict_keyword_matching() -> None:
    """Let a name contain one of Hydra's package keywords, as `age_group_2024` does.

    Hydra 1.3 finds `_group_` and `_global_` anywhere in a package such as `studies.age_group_2024`,
    and has no escape for them. The two replacements match whole components only. Hydra already
    matches `_here_` and `_self_` whole, and ignores `_name_` from version_base 1.2.
    """
    InputDefault.update_parent = _update_parent  # type: ignore[method-assign]
    InputDefault._get_final_package = _get_final_package  # type: ignore[method-assign]


def _update_parent(
    self: InputDefault, parent_base_dir: str | None, parent_package: str | None
) -> None:
    """Set the parent of a default, and expand `_group_` in its package."""
    self.parent_base_dir, self.parent_package = parent_base_dir, parent_package
    components = (self.package or "").split(".")
    if "_group_" in components:
        expanded = [self.get_default_package() if c == "_group_" else c for c in components]
        self.package = ".".join(["_global_", *expanded])


def _get_final_package(
    self: InputDefault, parent_package: str | None, package: str | None, name: str | None
) -> str:
    """Join `parent_package` and `package`, and drop everything up to the last `_global_`."""
    if package is None:
        package = self._relative_group_path().replace("/", ".")
    joined = ".".join(filter(None, [parent_package, package]))
    return f".{joined}.".rpartition("._global_.")[2].strip(".")
