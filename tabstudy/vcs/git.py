"""Run git in a repository: revisions, conflicts, and exports of its trees."""

import os
import re
import subprocess
from pathlib import Path

from tabstudy.core import filesystem
from tabstudy.core.errors import TabstudyError, format_names
from tabstudy.core.repository import Repository

# The untracked files that a snapshot includes: code, settings and results. Any other untracked
# file may hold someone's rows.
_SNAPSHOT_PATTERNS = [
    *("conf/*.yaml", "conf/*.py", "stages/*.py", "tabstudy/*.py", "custom/*.py"),
    *("data/local/*.dvc", "data/experiment.json", "metrics/*.json", "params.yaml"),
    *("dvc.lock", "stages/dvc.*", "stages/*.json"),
]
_UNSUPPORTED_FORMATS = {  # (key, value) in git's config: the remedy
    ("extensions.refStorage", "reftable"): "Run `git refs migrate --ref-format=files`.",
    ("core.splitIndex", "true"): (
        "Run `git config core.splitIndex false`, and then `git update-index --no-split-index`."
    ),
    ("extensions.objectFormat", "sha256"): (
        "Make a repository with `git init --object-format=sha1 NEW`, and copy the history into it "
        "with `git fast-export --all | git -C NEW fast-import`."
    ),
}
_DEFAULT_IDENTITY = {
    "GIT_AUTHOR_NAME": "tabstudy",
    "GIT_AUTHOR_EMAIL": "tabstudy@localhost",
    "GIT_COMMITTER_NAME": "tabstudy",
    "GIT_COMMITTER_EMAIL": "tabstudy@localhost",
}


def run_git(repository: Repository, *arguments: str | Path, **environment: str) -> str:
    """Run git in the repository's root with further `environment`, and return its output."""
    process = subprocess.run(
        ["git", *arguments],
        cwd=repository.root,
        env=os.environ | environment,
        capture_output=True,
        encoding="utf-8",
    )
    if process.returncode:
        message = process.stderr.strip() or process.stdout.strip()
        raise TabstudyError(f"git {arguments[0]} failed: {message}")
    return process.stdout.rstrip("\n")


def get_commit_environment(repository: Repository) -> dict[str, str]:
    """Return the environment that a commit needs if the user has configured no identity."""
    try:
        run_git(repository, "var", "GIT_COMMITTER_IDENT")
    except TabstudyError:
        return _DEFAULT_IDENTITY
    return {}


def check_format(repository: Repository) -> None:
    """Raise if the git repository has a ref, index or object format that DVC cannot read."""
    for (key, value), remedy in _UNSUPPORTED_FORMATS.items():
        if run_git(repository, "config", "--default", "", "--get", key) == value:
            raise TabstudyError(f"DVC cannot read a git repository with {key} = {value}. {remedy}")


def resolve_commit(repository: Repository, *revisions: str) -> str | None:
    """Return the commit of the first of `revisions` that exists."""
    for candidate in revisions:
        try:
            options = ("--verify", "--end-of-options")
            return run_git(repository, "rev-parse", *options, f"{candidate}^{{commit}}")
        except TabstudyError:
            continue
    return None


def read_file(repository: Repository, revision: str, path: Path) -> str:
    """Return a file's text at `revision`, or "" if it is absent. The revision "" is the index."""
    try:
        return run_git(repository, "show", f"{revision}:./{path.as_posix()}") + "\n"
    except TabstudyError:
        return ""


def list_conflicts(repository: Repository, *paths: Path) -> list[Path]:
    """Return the files that a merge or a rebase has left in conflict, among `paths` or all."""
    options = ("-z", "--name-only", "--relative", "--diff-filter=U")
    names = run_git(repository, "diff", *options, "--", *paths).split("\0")[:-1]
    return [Path(name) for name in dict.fromkeys(names)]


def check_no_conflicts(repository: Repository, *paths: Path) -> None:
    if conflicts := list_conflicts(repository, *paths):
        raise TabstudyError(
            f"A merge has left conflicts in {format_names(conflicts)}. Run `tabstudy resolve` and "
            "commit, or abort the merge."
        )


def get_merge_commit(repository: Repository) -> str | None:
    """Return the commit that is being merged or replayed, if git has stopped at its conflicts."""
    for name in ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"):
        if _get_git_path(repository, name).exists():
            return run_git(repository, "rev-parse", name)
    is_rebasing = _get_git_path(repository, "rebase-merge/stopped-sha").exists()
    return run_git(repository, "rev-parse", "REBASE_HEAD") if is_rebasing else None


def check_no_merge(repository: Repository) -> None:
    check_no_conflicts(repository)
    if get_merge_commit(repository):
        raise TabstudyError("A merge or rebase is in progress. Finish or abort it first.")


def exclude_directory(repository: Repository, directory: Path) -> None:
    """Make git ignore `directory` on every branch, also one whose .gitignore does not name it."""
    exclude_file = _get_git_path(repository, "info/exclude")
    prefix = re.sub(r"([][*?\\])", r"\\\1", run_git(repository, "rev-parse", "--show-prefix"))
    pattern = f"/{prefix}{directory.as_posix()}/"
    patterns = filesystem.read_text(exclude_file).splitlines()
    if pattern not in patterns:
        filesystem.write_text(exclude_file, "\n".join([*patterns, pattern, ""]))


def snapshot_workspace(repository: Repository) -> str:
    """Return a git tree of the workspace with its uncommitted edits. The index is not changed."""
    check_no_conflicts(repository)
    index = _create_index(repository, run_git(repository, "write-tree"))
    run_git(repository, "add", "--update", **index)
    options = ("-z", "--others", "--exclude-standard")
    if untracked := run_git(repository, "ls-files", *options, "--", *_SNAPSHOT_PATTERNS, **index):
        names = untracked.split("\0")[:-1]
        run_git(repository, "add", "--", *names, GIT_LITERAL_PATHSPECS="1", **index)
    return run_git(repository, "write-tree", **index)


def export_tree(repository: Repository, tree: str) -> Repository:
    """Write a tree or a commit to a scratch directory, and return the repository in it."""
    directory, index = repository.create_scratch_directory(), _create_index(repository, tree)
    run_git(repository, "checkout-index", "--all", f"--prefix={directory}/", **index)
    return Repository(directory / run_git(repository, "rev-parse", "--show-prefix"))


def update_tree(repository: Repository, tree: str, export: Repository, paths: list[Path]) -> str:
    """Return `tree` with `paths` replaced by their current content in `export`, its export."""
    depth = len(Path(run_git(repository, "rev-parse", "--show-prefix")).parts)
    environment = _create_index(repository, tree) | {
        "GIT_DIR": run_git(repository, "rev-parse", "--absolute-git-dir"),
        "GIT_WORK_TREE": str([export.root, *export.root.parents][depth]),
    }
    run_git(export, "add", "--all", "--", *paths, **environment)
    return run_git(repository, "write-tree", **environment)


def _get_git_path(repository: Repository, name: str) -> Path:
    return repository / run_git(repository, "rev-parse", "--git-path", name)


def _create_index(repository: Repository, tree: str) -> dict[str, str]:
    """Read `tree` into a temporary index, and return the environment that selects it."""
    environment = {"GIT_INDEX_FILE": str(repository.create_scratch_directory() / "index")}
    run_git(repository, "read-tree", tree, **environment)
    return environment
