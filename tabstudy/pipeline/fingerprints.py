"""A stage's fingerprint: what its result depends on and DVC cannot see, as one small file.

That is the version of tabstudy and of the libraries, all of custom/ where the settings name it, and
the order and number types of the settings, which DVC ignores when it compares `params`.
"""

import hashlib
import json
import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from tabstudy import __version__
from tabstudy.config.derived import Params
from tabstudy.core import custom, filesystem, paths
from tabstudy.core.library import compute_library_digest, get_library_version
from tabstudy.core.repository import Repository
from tabstudy.pipeline import stage_settings

_TABLE_LIBRARIES = ("numpy", "pandas", "pyarrow")
_MODEL_LIBRARIES = (*_TABLE_LIBRARIES, "scipy", "sklearn", "skops")
# By kind of stage, the libraries that can change its result. Those that the settings or custom/
# name are added.
_LIBRARIES = {
    "fetch": _TABLE_LIBRARIES,
    "prepare": (
        *_TABLE_LIBRARIES,
        "chardet",
        "clevercsv",
        "dateutil",
        "python_calamine",
        "scipy",
        "sklearn",
    ),
    "train": _MODEL_LIBRARIES,
    "evaluate": (*_TABLE_LIBRARIES, "scipy"),
    "finalize": _MODEL_LIBRARIES,
    "diagnose": _MODEL_LIBRARIES,
    "page": ("jinja2", "plotly"),
}
_ORDERED_MAPS = ("columns", "features", "steps", "space")  # whose order has a meaning
_IMPORTED_PACKAGE = re.compile(rb"(?m)^[ \t]*(?:from|import) +(\w+)")


def get_fingerprint_path(stage_name: str) -> Path:
    """Return the path of the fingerprint of a stage such as `train@adult-tree`."""
    return paths.FINGERPRINTS / f"{stage_name.replace('@', '/')}.json"


def compute_fingerprint(repository: Repository, params: Params, stage_name: str) -> str:
    """Return the text of a stage's fingerprint."""
    packages = stage_settings.list_named_packages(params, stage_name)
    custom_digests = {}
    if custom.PACKAGE in packages:
        custom_digests = custom.compute_file_digests(repository.root)
        packages |= _list_custom_imports(repository)
    packages |= set(_LIBRARIES[stage_name.partition("@")[0]])
    packages -= {"tabstudy", custom.PACKAGE, *sys.stdlib_module_names}
    versions = {name: get_library_version(name) for name in sorted(packages)}
    structure = list(_describe_structure(stage_settings.select_settings(params, stage_name)))
    return _format_json(
        {
            "versions": {"tabstudy": f"{__version__} ({compute_library_digest()})"}
            | {name: version for name, version in versions.items() if version},
            "custom": custom_digests,
            "order_and_types": compute_md5(json.dumps(structure)),
        }
    )


def format_result_settings(params: Params, study_name: str) -> str:
    """Return every setting that a study's metrics depend on, as text.

    `evaluate` depends on a file of this text. Its checksum in dvc.lock shows which settings the
    metrics are of even when only some of the stages before `evaluate` have run.
    """
    return _format_json(stage_settings.select_result_settings(params, study_name))


def compute_fingerprints(repository: Repository, params: Params) -> dict[Path, str]:
    """Return the expected text of each file in data/fingerprints/."""
    return {
        get_fingerprint_path(name): compute_fingerprint(repository, params, name)
        for name in stage_settings.list_stage_names(params)
    } | {
        get_fingerprint_path(f"settings@{name}"): format_result_settings(params, name)
        for name in params["studies"]
    }


def write_fingerprints(repository: Repository, fingerprints: Mapping[Path, str]) -> None:
    """Write the fingerprints that have changed, and remove those of stages that are gone."""
    for path, text in fingerprints.items():
        if filesystem.read_text(repository / path) != text:
            filesystem.write_text(repository / path, text)
            history_path = repository / paths.FINGERPRINT_HISTORY / compute_md5(text)
            if path.parent.name != "settings" and not history_path.exists():
                filesystem.write_text(history_path, text)
    for path in repository.find_paths(paths.FINGERPRINTS, "*/*.json"):
        if path not in fingerprints:
            (repository / path).unlink()


def read_earlier_fingerprint(repository: Repository, md5: str) -> Any:
    """Return the fingerprint with this checksum, or None if this clone has never written it."""
    path = repository / paths.FINGERPRINT_HISTORY / md5
    return filesystem.read_json(path) if path.is_file() else None


def compute_md5(text: str) -> str:
    """Return the checksum that dvc.lock records for a file with `text`."""
    return hashlib.md5(text.encode(), usedforsecurity=False).hexdigest()


def _list_custom_imports(repository: Repository) -> set[str]:
    modules = (file for file in custom.list_files(repository.root) if file.suffix == ".py")
    return {name.decode() for f in modules for name in _IMPORTED_PACKAGE.findall(f.read_bytes())}


def _describe_structure(value: Any, key: str = "", is_ordered: bool = False) -> Iterator[Any]:
    """Yield what `==` ignores: the order of ordered maps, and whether a 1 is 1, 1.0 or true."""
    if isinstance(value, Mapping):
        if is_ordered and len(value) > 1:
            yield list(map(str, value))
        for name in sorted(value, key=str):
            yield from _describe_structure(
                value[name], f"{key}.{name}", is_ordered or name in _ORDERED_MAPS
            )
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _describe_structure(item, f"{key}.{index}", is_ordered)
    elif isinstance(value, bool) or (isinstance(value, float) and value.is_integer()):
        yield [key, type(value).__name__]


def _format_json(content: Any) -> str:
    return json.dumps(_sort_keys(content), default=str) + "\n"


def _sort_keys(value: Any, is_ordered: bool = False) -> Any:
    """Sort the maps whose order has no meaning, so that moving a line of conf/ reruns nothing."""
    if isinstance(value, list):
        return [_sort_keys(item, is_ordered) for item in value]
    if not isinstance(value, Mapping):
        return value
    keys = list(value) if is_ordered else sorted(value, key=str)
    return {str(key): _sort_keys(value[key], is_ordered or key in _ORDERED_MAPS) for key in keys}
