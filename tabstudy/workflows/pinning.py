"""Pin the running library, in a form that installs on any machine."""

import tomllib
from typing import Any
from urllib.parse import urlsplit

import tomlkit

from tabstudy import __version__
from tabstudy.core import filesystem, paths
from tabstudy.core.library import PACKAGE_DIRECTORY, compute_library_digest
from tabstudy.core.pin import Pin
from tabstudy.workflows import template, wheel

_WHEEL_PATH = f"vendor/{wheel.WHEEL_NAME}"
_LOCAL_HOSTS = (None, "localhost", "127.0.0.1", "::1")


def build_pinned_files(include_examples: bool, pyproject: str | None = None) -> template.Files:
    """Return the template with a pin in its pyproject.toml, and with the wheel if that is the pin.

    Args:
        include_examples: Whether to include the example studies.
        pyproject: A repository's pyproject.toml to use instead of the template's. Only its pin and
            its `requires-python` change.
    """
    files = template.read_template(include_examples)
    requirement = _find_git_requirement()
    if requirement is None:
        requirement = _WHEEL_PATH
        files[_WHEEL_PATH] = wheel.build_wheel()
    default = files[paths.PYPROJECT.name].decode()
    document: Any = tomlkit.parse(pyproject or default)  # preserves comments and order
    python_versions = tomllib.loads(default)["project"]["requires-python"]
    document.setdefault("project", {})["requires-python"] = python_versions
    pin = Pin(__version__, compute_library_digest(), requirement)
    document["tool"]["tabstudy"].update(pin._asdict())
    return files | {paths.PYPROJECT.name: tomlkit.dumps(document).encode()}


def format_git_requirement(direct_url: dict[str, Any]) -> str | None:
    """Return the requirement of a direct_url.json (PEP 610), without credentials.

    Returns:
        None unless it records a git URL on another host, since nobody else can reach a local one.
    """
    vcs_info, url = direct_url.get("vcs_info", {}), urlsplit(direct_url["url"])
    if vcs_info.get("vcs") != "git" or url.scheme == "file" or url.hostname in _LOCAL_HOSTS:
        return None
    # `git` is the SSH account that all users of a hosting service share. Any other is personal.
    account = "git@" if url.scheme == "ssh" and url.username == "git" else ""
    location = f"{url.scheme}://{account}{url.netloc.rpartition('@')[2]}{url.path}"
    subdirectory = direct_url.get("subdirectory")
    fragment = f"#subdirectory={subdirectory}" if subdirectory else ""
    return f"tabstudy @ git+{location}@{vcs_info['commit_id']}{fragment}"


def _find_git_requirement() -> str | None:
    # Not importlib.metadata, which may find another installation than the running one.
    path = PACKAGE_DIRECTORY.with_name(f"tabstudy-{__version__}.dist-info") / "direct_url.json"
    return format_git_requirement(filesystem.read_json(path)) if path.exists() else None
