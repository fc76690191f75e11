"""Digests of each study's settings, which show whether params.yaml follows from conf/.

Composing conf/ takes a second, so the digests of each version of it are kept in `.dvc/tmp/`.
"""

import hashlib
import json
from pathlib import Path

from tabstudy.config.derived import DERIVED_KEYS, Params, get_entries
from tabstudy.core import filesystem, paths
from tabstudy.core.library import compute_library_digest
from tabstudy.core.repository import Repository

type Digests = dict[str, str]  # by name: of the data set and the study that have that name


def compute_settings_digests(params: Params) -> Digests:
    """Return the digests of `params`. An unknown top-level key gets one too, so that it is seen."""
    datasets, studies = get_entries(params, "datasets"), get_entries(params, "studies")
    unknown_keys = [str(key) for key in params if key not in ("datasets", "studies", *DERIVED_KEYS)]
    return {
        name: _compute_digest([datasets.get(name), studies.get(name)])
        for name in [*(datasets | studies), *unknown_keys]
    }


def compute_conf_digest(conf_directory: Path) -> str:
    """Return a digest of everything that the composition of `conf_directory` depends on."""
    checksums = [
        (file.relative_to(conf_directory).as_posix(), filesystem.compute_checksum(file))
        for file in sorted(conf_directory.rglob("*.yaml"))
    ]
    return _compute_digest([compute_library_digest(), checksums])


def get_default_digests(repository: Repository) -> Digests:
    """Return the digests of what conf/ composes to with no override."""
    cache_path = repository / paths.COMPOSED_DIGESTS / compute_conf_digest(repository / paths.CONF)
    if not cache_path.exists():
        from tabstudy.config.composition import compose_plain_settings  # Hydra is slow to import

        params = compose_plain_settings(repository / paths.CONF)
        filesystem.write_json(cache_path, compute_settings_digests(params))
    return filesystem.read_json(cache_path)


def list_earlier_default_digests(repository: Repository) -> set[tuple[str, str]]:
    """Return (name, digest) for every version of conf/ that this clone has composed."""
    cache_paths = (repository / paths.COMPOSED_DIGESTS).glob("[!.]*")
    return {item for path in cache_paths for item in filesystem.read_json(path).items()}


def _compute_digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, default=str).encode()).hexdigest()[:16]
