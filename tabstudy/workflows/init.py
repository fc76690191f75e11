"""Write a new study repository: the template, a pin on the running library, and a first commit."""

import shutil
from pathlib import Path

from tabstudy.core import filesystem, paths
from tabstudy.core.errors import TabstudyError
from tabstudy.core.repository import Repository
from tabstudy.vcs import git
from tabstudy.workflows import template
from tabstudy.workflows.pinning import build_pinned_files
from tabstudy.workflows.sync import sync_params

# The only formats that DVC reads. These variables override git's config, and an older git, which
# would refuse the corresponding options, ignores them.
_GIT_FORMATS = {"GIT_DEFAULT_HASH": "sha1", "GIT_DEFAULT_REF_FORMAT": "files"}


def create_repository(directory: Path, include_examples: bool) -> Repository:
    """Write a repository into `directory`, an absolute path that is absent or empty."""
    if directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
        raise TabstudyError(f"{directory} exists, and is not an empty directory.")
    staging_directory = directory.with_name(f".{directory.name}.new")
    with filesystem.write_directory_atomically(staging_directory) as temporary_path:
        _populate_repository(Repository(temporary_path), include_examples)
    # `directory` is filled rather than replaced, since it may be a shell's working directory.
    directory.mkdir(exist_ok=True)
    for path in list(staging_directory.iterdir()):
        shutil.move(path, directory)
    staging_directory.rmdir()
    return Repository(directory)


def _populate_repository(repository: Repository, include_examples: bool) -> None:
    files = build_pinned_files(include_examples)
    files[template.RECORD.name] = template.format_record(files, include_examples)
    for name, content in files.items():
        (repository / name).parent.mkdir(parents=True, exist_ok=True)
        (repository / name).write_bytes(content)
    git.run_git(repository, "init", "--quiet", "--initial-branch=main", **_GIT_FORMATS)
    git.run_git(repository, "config", "core.splitIndex", "false")  # DVC cannot read one either
    sync_params(repository, force=True)
    # With --force, since the user's global ignore file may match vendor/ or *.whl.
    git.run_git(repository, "add", "--force", "--", *files, paths.PARAMS, paths.APPLIED_EXPERIMENT)
    options = ("--quiet", "--no-verify", "--message", "Start a tabstudy repository")
    git.run_git(repository, "commit", *options, **git.get_commit_environment(repository))
