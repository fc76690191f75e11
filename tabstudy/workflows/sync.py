"""Write params.yaml from conf/, and change conf/ without losing anything of the user's."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tabstudy.config import synchronization
from tabstudy.config.composition import Composition, compose_params
from tabstudy.config.digests import get_default_digests
from tabstudy.config.validation import validate_settings
from tabstudy.core import filesystem, paths
from tabstudy.core.repository import Repository
from tabstudy.pipeline import fingerprints, records
from tabstudy.vcs import git


def sync_params(repository: Repository, force: bool = False) -> None:
    """Compose conf/ into params.yaml. With `force`, an applied experiment or edit is discarded."""
    composition = compose_and_validate(repository, repository / paths.CONF)
    if not force:
        synchronization.check_params_replaceable(repository, composition.params)
    write_params(repository, composition)


def compose_and_validate(repository: Repository, conf_directory: Path) -> Composition:
    composition = compose_params(conf_directory)
    validate_settings(repository, composition.settings)
    return composition


def write_params(repository: Repository, composition: Composition) -> None:
    """Write the validated composition of conf/, and the files that follow from it."""
    get_default_digests(repository)  # records that these settings came from conf/
    filesystem.write_text(repository / paths.PARAMS, composition.text)
    synchronization.write_overrides(repository, {})
    expected = fingerprints.compute_fingerprints(repository, composition.params)
    fingerprints.write_fingerprints(repository, expected)
    records.arrange_lock_files(repository, composition.params)


def copy_conf(repository: Repository) -> Path:
    """Return a scratch copy of conf/ to edit. Nothing changes until `replace_conf` applies it."""
    destination = repository.create_scratch_directory() / paths.CONF
    return Path(shutil.copytree(repository / paths.CONF, destination))


@contextmanager
def replace_conf(repository: Repository, edited_directory: Path) -> Iterator[list[Path]]:
    """Validate an edited copy of conf/ and, after the block, write it to conf/ and params.yaml.

    Yields:
        The files of conf/ that will be written.
    """
    composition = compose_and_validate(repository, edited_directory)
    texts = {
        paths.CONF / file.relative_to(edited_directory): file.read_text("utf-8")
        for file in edited_directory.rglob("*.yaml")
    }
    existing = repository.find_paths(paths.CONF, "**/*.yaml")
    added = [path for path in texts if path not in existing]
    changed = [p for p in texts if p in added or (repository / p).read_text("utf-8") != texts[p]]
    removed = [path for path in existing if path not in texts]
    yield sorted(changed)
    # In an order that leaves conf/ valid if this is killed: no file names one that is absent.
    for path in sorted(changed, key=lambda path: (path.parent == paths.ENABLED, path not in added)):
        filesystem.write_text(repository / path, texts[path])
    for path in sorted(removed, key=lambda path: path.parent != paths.ENABLED):
        (repository / path).unlink()
    if added:
        git.run_git(repository, "add", "--", *added)  # a queued experiment sees only tracked files
    write_params(repository, composition)
