"""Serialize predictors deterministically, in a format that runs no code from the file on load."""

import hashlib
import inspect
import io
import json
import platform
import sys
import zipfile
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import skops.io
from skops.io._utils import SaveContext, get_state

from tabstudy.core import filesystem
from tabstudy.core.errors import (
    ModelFormatError,
    TabstudyError,
    build_serialization_error,
    format_names,
)
from tabstudy.modeling import stored_names

Node = dict[str, Any]  # skops's description of one object
Files = dict[str, bytes]  # the arrays that the nodes name
_SCHEMA_FILE = "schema.json"

_TRUSTED_THIRD_PARTY_TYPES = [
    "collections.OrderedDict",
    "collections.defaultdict",
    "numpy.dtype",
    "numpy.mean",
    "scipy.interpolate._bsplines.BSpline",
    "scipy.interpolate._bsplines._BSpline",
    "sklearn.utils._bunch.Bunch",
    # HistGradientBoosting holds these two where it reads categories.
    "functools.partial",
    "sklearn.utils.validation.check_array",
    # A booster that is nested in another estimator.
    "lightgbm.basic.Booster",
    "lightgbm.sklearn.LGBMClassifier",
    "lightgbm.sklearn.LGBMRegressor",
    "xgboost.core.Booster",
    "xgboost.sklearn.XGBClassifier",
    "xgboost.sklearn.XGBRegressor",
]
# scikit-learn's classes are trusted, except in these packages, which access files and processes.
_UNTRUSTED_SKLEARN_PACKAGES = (
    "callback",
    "conftest",
    "datasets",
    "externals",
    "tests",
    "utils",
    "_build_utils",
)
_PURE_FUNCTION_PACKAGES = ("feature_selection", "metrics")


def save_model(content: object, path: Path) -> list[str]:
    """Write `content` to `path`, and return the packages whose types the file holds.

    Equal objects give identical bytes.
    """
    # Equivalent to skops.io.dump without its indented JSON, which is slower than many fits.
    dumped = zipfile.ZipFile(io.BytesIO(), "w")
    context, files, node_ids = SaveContext(zip_file=dumped), {}, count(1)
    try:
        schema = get_state(content, context)
    except (skops.io.exceptions.UnsupportedTypeException, TypeError, RecursionError) as error:
        raise build_serialization_error(error) from None
    schema |= {"protocol": context.protocol, "_skops_version": skops.__version__}
    packages = sorted(
        {_get_required_package(str(node.get("__module__"))) for node in _iterate_nodes(schema)}
    )
    # skops uses memory addresses as identifiers, and writes timestamps. Replace both.
    for node in _iterate_nodes(schema):
        stored_names.convert_to_stored(node)
        if node["__loader__"] == "SetNode":
            node["content"].sort(key=lambda item: str(item.get("content")))
        if "__id__" in node:
            node["__id__"] = next(node_ids)
        if "file" in node:
            data = _clear_padding(dumped.read(node["file"]))
            node["file"] = hashlib.sha256(data).hexdigest()[:24] + Path(node["file"]).suffix
            files[node["file"]] = data
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in {_SCHEMA_FILE: json.dumps(schema).encode(), **files}.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, compresslevel=1)
    return packages


def _clear_padding(data: bytes) -> bytes:
    """Zero the padding of a structured .npy array, such as a tree's nodes.

    The padding is uninitialized memory, so it differs between runs.
    """
    if not data.startswith(b"\x93NUMPY") or b"'descr': [" not in data[:32]:
        return data
    records = np.load(io.BytesIO(data))
    cleared = np.zeros(records.shape, records.dtype)
    for field in records.dtype.names:
        cleared[field] = records[field]
    return data[: len(data) - cleared.nbytes] + cleared.tobytes()


def _iterate_nodes(value: Any) -> Iterator[Node]:
    """Yield every node of a skops schema, parents first."""
    if isinstance(value, dict) and isinstance(value.get("__loader__"), str):
        yield value
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            if isinstance(item, dict | list | tuple):
                yield from _iterate_nodes(item)


def _get_required_package(module: str) -> str:
    """Return the package that `module` needs. A booster's adapter is named after its library."""
    library = module.removeprefix("tabstudy.modeling.adapters.")
    return library if library in ("lightgbm", "xgboost", "catboost") else module.partition(".")[0]


def collect_versions(packages: Collection[str]) -> dict[str, str]:
    """Return the versions of Python, the core libraries and `packages`.

    The user's own code has no version.
    """
    names = {"tabstudy", "numpy", "pandas", "sklearn", "skops", *packages}
    package_versions = {
        name: str(getattr(sys.modules[name], "__version__", "unknown"))
        for name in sorted(names - sys.stdlib_module_names)
        if name in sys.modules
    }
    return {"python": ".".join(platform.python_version_tuple()[:2]), **package_versions}


def load_model_file(
    path: Path,
    sha256: str,
    trust: Sequence[str] = (),
    migrate: Callable[[Node, Files], None] | None = None,
) -> Any:
    """Load the object that `save_model` wrote to `path`.

    Args:
        path: The model file.
        sha256: Its expected checksum.
        trust: Further types, or whole packages, that the file may hold.
        migrate: Edits each node in place, while it still has its stored names.

    Raises:
        ModelFormatError: If the file is missing, damaged, unreadable or holds an untrusted type.
    """
    if not path.is_file() or filesystem.compute_checksum(path) != sha256:
        raise ModelFormatError(
            f"{path} is missing or damaged. Copy it again, or run `tabstudy repair` and `dvc "
            "repro`."
        )
    try:
        content = _read_migrated_archive(path, migrate)
        required_types = skops.io.get_untrusted_types(data=content)
        if untrusted := [name for name in required_types if not _is_trusted(name, trust)]:
            raise ModelFormatError(
                f"{path} holds types that tabstudy does not know: {format_names(untrusted)}. "
                "If you trust them, name each, or its package, with --trust or in "
                "load(trust=[...])."
            )
        return skops.io.loads(content, trusted=required_types)
    except TabstudyError:
        raise
    except ImportError as error:
        raise ModelFormatError(f"{path} needs a library that cannot be imported: {error}") from None
    except (zipfile.BadZipFile, KeyError, TypeError, ValueError, AttributeError) as error:
        raise ModelFormatError(
            f"{path} is not a model that this version can read: {error}"
        ) from None


def _read_migrated_archive(path: Path, migrate: Callable[[Node, Files], None] | None) -> bytes:
    """Return the archive at `path`, migrated and with the current names of our classes."""
    with zipfile.ZipFile(path) as source:
        files = {name: source.read(name) for name in source.namelist()}
    schema = json.loads(files[_SCHEMA_FILE])
    for node in _iterate_nodes(schema):
        if migrate is not None:
            migrate(node, files)
        stored_names.convert_to_current(node)
    files[_SCHEMA_FILE] = json.dumps(schema).encode()
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as destination:
        for name, data in files.items():
            destination.writestr(name, data)
    return buffer.getvalue()


def _is_trusted(name: str, trust: Sequence[str]) -> bool:
    if (
        stored_names.is_known_class(name)
        or name in _TRUSTED_THIRD_PARTY_TYPES
        or any(f"{name}.".startswith(f"{prefix}.") for prefix in trust)
    ):
        return True
    module, _, attribute = name.rpartition(".")
    package, _, inner = module.partition(".")
    if package != "sklearn" or set(inner.split(".")) & set(_UNTRUSTED_SKLEARN_PACKAGES):
        return False
    member = getattr(sys.modules.get(module), attribute, None)
    if getattr(member, "__module__", None) != module:  # re-exported from another module
        return False
    return inspect.isclass(member) or inner.partition(".")[0] in _PURE_FUNCTION_PACKAGES
