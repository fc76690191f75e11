"""Read YAML as DVC does: by version 1.2, in which `1e-5` is a number and `No` is text."""

from functools import lru_cache
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from tabstudy.core.errors import ConfigError


@lru_cache(maxsize=4)
def parse_yaml(text: str, path: Path) -> Any:
    """Parse `text`, read from `path`. The result is cached: copy it before mutating it."""
    try:
        return YAML(typ="safe").load(text) or {}
    except YAMLError as error:
        raise ConfigError(f"{path} is not valid YAML: {error}") from None


def read_yaml(path: Path) -> Any:
    """Parse a file with `parse_yaml`. A missing or empty file gives an empty dict."""
    return parse_yaml(path.read_text("utf-8"), path) if path.exists() else {}
