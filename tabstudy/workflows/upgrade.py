"""Move a repository's pin to the running library, and replace the files that are tabstudy's.

A repository of 0.1.0 or 0.2.0 has a copy of the library instead of a pin, and loses that copy.
"""

import re
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import asdict, dataclass
from pathlib import Path

from tabstudy import __version__
from tabstudy.config.composition import Composition, compose_plain_settings
from tabstudy.config.derived import Params, fill_study_defaults
from tabstudy.config.diff import ABSENT, Change, diff_params, format_value
from tabstudy.core import filesystem, paths
from tabstudy.core.errors import ConfigError, TabstudyError
from tabstudy.core.library import PACKAGE_DIRECTORY
from tabstudy.core.pin import read_pin
from tabstudy.core.repository import Repository
from tabstudy.vcs import git
from tabstudy.workflows import sync, template
from tabstudy.workflows.pinning import build_pinned_files
from tabstudy.workflows.upgrade_plan import Contents, plan_upgrade, read_content

_JOURNAL = Path(".dvc/tmp/upgrade_journal.json")  # exists while an upgrade is unfinished
_RELEASES_DIRECTORY = Path(__file__).with_name("releases")  # records of versions that wrote none
_GENERATED_PATHS = (paths.PARAMS, paths.APPLIED_EXPERIMENT, paths.LOCK, paths.REPORTS_LOCK)
_MAX_LISTED_CHANGES = 10


@dataclass(frozen=True)
class UpgradeResult:
    previous_version: str
    changed_file_count: int
    kept_edits: list[str]  # edited files whose new version was not written
    changed_settings: list[Change]  # those that follow a new default


@dataclass
class _Journal:
    """What a later run needs to finish an upgrade that was killed."""

    previous_version: str
    include_examples: bool
    previous_checksums: dict[str, str]
    written_checksums: dict[str, str]
    params_checksum: str | None = None  # of a params.yaml that is known to hold no experiment


def upgrade_repository(repository: Repository, force: bool) -> UpgradeResult | None:
    """Upgrade the repository, or finish an upgrade that was killed. The caller holds the lock.

    Args:
        repository: The repository to upgrade.
        force: Whether to replace the files of tabstudy that have committed edits.

    Returns:
        What changed, or None if the repository was up to date.
    """
    git.check_no_conflicts(repository)
    is_resuming = (repository / _JOURNAL).exists()
    journal = _load_journal(repository) if is_resuming else _create_journal(repository)
    if _parse_version(journal.previous_version) > _parse_version(__version__):
        raise TabstudyError(
            f"The repository has tabstudy {journal.previous_version}, which is newer than "
            f"{__version__}. Run `make install` and `source .venv/bin/activate` to use that."
        )
    checksums = _get_unedited_checksums(repository, journal)
    pyproject = None
    if read_pin(repository.root):  # the file is the user's, and the new one has all their edits
        pyproject = (repository / paths.PYPROJECT).read_text("utf-8")
        checksums[paths.PYPROJECT.name] = _compute_file_checksum(repository / paths.PYPROJECT)
    files = build_pinned_files(journal.include_examples, pyproject)
    plan = plan_upgrade(repository, checksums, files)
    _check_edits(repository, plan.overwritten_edits, force)
    if not plan.contents and not is_resuming:
        return None

    previous_params = _read_filled_params(repository)
    params_checksum = _compute_file_checksum(repository / paths.PARAMS)
    if journal.params_checksum != params_checksum:
        _check_params_composed(repository, previous_params)
    composition = _compose_upgraded_conf(repository, plan.contents)

    journal.params_checksum = params_checksum
    journal.written_checksums |= {
        name: template.compute_checksum(content)
        for name, content in files.items()
        if plan.contents.get(Path(name)) == content
    }
    plan.contents[template.RECORD] = template.format_record(files, journal.include_examples)
    _apply_upgrade(repository, plan.contents, composition, journal)
    changed_settings = [
        change
        for change in diff_params(previous_params, composition.params)
        if change.before is not ABSENT or "params" in change.keys  # not a study's new keys
    ]
    return UpgradeResult(
        journal.previous_version, len(plan.contents), plan.kept_edits, changed_settings
    )


def _load_journal(repository: Repository) -> _Journal:
    return _Journal(**filesystem.read_json(repository / _JOURNAL))


def _create_journal(repository: Repository) -> _Journal:
    version = _read_version(repository)
    release_path = _RELEASES_DIRECTORY / f"{version}.json"
    if (repository / template.RECORD).exists():
        record = filesystem.read_json(repository / template.RECORD)
        return _Journal(version, record["examples"], record["files"], {})
    if release_path.exists():
        has_examples = (repository / paths.BUNDLED).is_dir()
        return _Journal(version, has_examples, filesystem.read_json(release_path), {})
    raise TabstudyError(
        f"{template.RECORD} is missing, so the files of tabstudy {version} cannot be told from "
        "yours. Restore it from git. A clone of tabstudy itself is upgraded by `git pull`."
    )


def _read_version(repository: Repository) -> str:
    """Return the version that the repository pins, or that of its copy of the library."""
    if pin := read_pin(repository.root):
        return pin.version
    if (repository / "tabstudy").resolve() == PACKAGE_DIRECTORY:
        raise TabstudyError("This is a clone of tabstudy itself. Upgrade it with `git pull`.")
    source = filesystem.read_text(repository / "tabstudy/__init__.py")
    if match := re.search(r'(?m)^__version__ = "(.*)"', source):
        return match[1]
    raise ConfigError(f"{paths.PYPROJECT} has no [tool.tabstudy]. Restore it from git.")


def _parse_version(version: str) -> list[int]:
    return [int(part) for part in version.split(".") if part.isdigit()]


def _compute_file_checksum(path: Path) -> str:
    return template.compute_checksum(read_content(path) or b"")


def _get_unedited_checksums(repository: Repository, journal: _Journal) -> dict[str, str]:
    """Return each file's checksum as the previous version or an unfinished upgrade wrote it."""
    return journal.previous_checksums | {
        name: checksum
        for name, checksum in journal.written_checksums.items()
        if checksum == _compute_file_checksum(repository / name)
    }


def _format_lines(lines: Iterable[str]) -> str:
    return "".join(f"\n  {line}" for line in lines)


def _check_edits(repository: Repository, edited_names: list[str], force: bool) -> None:
    """Raise if replacing or deleting `edited_names` is not allowed, or would lose an edit."""
    if edited_names and not force:
        raise TabstudyError(
            "Nothing is upgraded, since you have edited files that are tabstudy's:"
            f"{_format_lines(edited_names)}\nYour own steps, metrics and estimators belong in "
            "custom/. To replace these files anyway, commit them and run `tabstudy upgrade "
            "--force`. `git diff` then shows your edits, to carry over."
        )
    status_command = ("status", "--porcelain", "--ignored", "--")
    if uncommitted := [n for n in edited_names if git.run_git(repository, *status_command, n)]:
        raise TabstudyError(
            f"Commit these first, so that git keeps your edits:{_format_lines(uncommitted)}"
        )


def _read_filled_params(repository: Repository) -> Params:
    """Return params.yaml with the defaults that composition fills in, or {} if it is absent."""
    if not (repository / paths.PARAMS).exists():
        return {}
    params = deepcopy(repository.read_params())
    if not isinstance(params, dict):
        raise ConfigError(f"{paths.PARAMS} must be a mapping. Restore it from git, or delete it.")
    fill_study_defaults(params.get("studies"))
    return params


def _check_params_composed(repository: Repository, params: Params) -> None:
    """Raise if `params` has a value that conf/ lacks, since the upgrade composes conf/ again."""
    changes = diff_params(compose_plain_settings(repository / paths.CONF), params)
    if params and changes:
        lines = [f"{change.dotted_key}: {format_value(change.after)}" for change in changes]
        raise ConfigError(
            "Nothing is upgraded, since params.yaml differs from conf/, as after an applied "
            f"experiment or an edit:{_format_lines(lines[:_MAX_LISTED_CHANGES])}\nTo keep these "
            "values, write them in conf/, or run the repository's current `tabstudy promote "
            "NAME`. To discard them, delete params.yaml. Then upgrade again."
        )


def _compose_upgraded_conf(repository: Repository, contents: Contents) -> Composition:
    """Validate a scratch copy of conf/ with `contents` applied, before any file changes."""
    conf_directory = sync.copy_conf(repository)
    conf_contents = {p: content for p, content in contents.items() if p.is_relative_to(paths.CONF)}
    _write_contents(conf_directory.parent, conf_contents)
    try:
        return sync.compose_and_validate(repository, conf_directory)
    except TabstudyError as error:
        raise ConfigError(
            f"Nothing is upgraded, since {__version__} refuses the settings: {error}"
        ) from None


def _apply_upgrade(
    repository: Repository, contents: Contents, composition: Composition, journal: _Journal
) -> None:
    """Write `contents` and the generated files. At any exception, restore what was there."""
    backup = {p: read_content(repository / p) for p in [*contents, *_GENERATED_PATHS, _JOURNAL]}
    try:
        filesystem.write_json(repository / _JOURNAL, asdict(journal))
        _write_contents(repository.root, contents)
        sync.write_params(repository, composition)
    except BaseException:
        _write_contents(repository.root, backup)
        raise
    # So that `git diff` shows the new files, and `git commit --all` includes them.
    written_paths = {*contents, *_GENERATED_PATHS, *map(Path, journal.written_checksums)}
    existing_paths = [path for path in written_paths if (repository / path).exists()]
    git.run_git(repository, "add", "--intent-to-add", "--force", "--", *existing_paths)
    # Last, since a run that was killed may have left directories that `contents` does not name.
    _remove_empty_directories(repository, map(Path, journal.previous_checksums))
    (repository / _JOURNAL).unlink()


def _write_contents(root: Path, contents: Contents) -> None:
    for path, content in contents.items():
        if content is None:
            (root / path).unlink(missing_ok=True)
        else:
            with filesystem.write_atomically(root / path) as temporary_path:
                temporary_path.write_bytes(content)


def _remove_empty_directories(repository: Repository, file_paths: Iterable[Path]) -> None:
    """Remove the ancestors of `file_paths` that hold only bytecode, the deepest first."""
    directories = {repository / parent for path in file_paths for parent in path.parents[:-1]}
    for directory in sorted(filter(Path.is_dir, directories), reverse=True):
        if all(child.name in ("__pycache__", ".DS_Store") for child in directory.iterdir()):
            filesystem.remove_path(directory)
