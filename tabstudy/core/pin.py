"""The tabstudy version that a repository pins, from `[tool.tabstudy]` in pyproject.toml."""

import tomllib
from pathlib import Path
from typing import NamedTuple

from tabstudy import __version__
from tabstudy.core import filesystem, paths
from tabstudy.core.errors import ConfigError, TabstudyError
from tabstudy.core.library import compute_library_digest


class Pin(NamedTuple):
    version: str
    digest: str  # of the library's files, since many commits have the same version
    requirement: str  # for pip: the path of a wheel in the repository, or a git URL with a commit


def read_pin(repository_root: Path) -> Pin | None:
    """Return the repository's pin, or None if it has none.

    The project's own repository has none, nor has one of 0.1.0 or 0.2.0. Each holds the library.
    """
    try:
        project = tomllib.loads(filesystem.read_text(repository_root / paths.PYPROJECT))
        table = project.get("tool", {}).get("tabstudy")
        return None if table is None else Pin(**table)
    except (tomllib.TOMLDecodeError, TypeError) as error:
        raise ConfigError(f"Cannot read [tool.tabstudy] in {paths.PYPROJECT}: {error}") from None


def check_pin(repository_root: Path) -> None:
    """Raise unless the running library is the one that the repository pins or holds."""
    running = f"tabstudy {__version__} ({compute_library_digest()})"
    package_directory = repository_root / "tabstudy"
    if pin := read_pin(repository_root):
        if pin.digest != compute_library_digest():
            raise TabstudyError(
                f"This is {running}, but the repository pins {pin.version} ({pin.digest}). Run "
                "`make install` and `source .venv/bin/activate`, or move the pin to this version "
                "with `tabstudy upgrade`."
            )
    elif (package_directory / "__main__.py").is_file() and (
        compute_library_digest(package_directory) != compute_library_digest()
    ):
        raise TabstudyError(
            f"This is {running}, but the repository holds another version in tabstudy/. Run "
            "`make install` and `source .venv/bin/activate`, or replace that copy by a pin on "
            "this version with `tabstudy upgrade`."
        )
