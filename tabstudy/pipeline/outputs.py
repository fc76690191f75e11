"""Distinguish the files that stages wrote from those that a user keeps among them.

DVC deletes a stage's output directories before it runs the stage, with whatever is in them. A file
is ours only if a record says so: our manifest or, for an output that git or DVC restored, the lock
files and DVC's cache. All paths are relative to the repository's root.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from fnmatch import fnmatch
from pathlib import Path

from tabstudy.config.derived import Params, derive_runs, get_entries
from tabstudy.core import filesystem, paths
from tabstudy.core.errors import TabstudyError, format_names
from tabstudy.core.repository import Repository
from tabstudy.pipeline import output_manifest
from tabstudy.vcs.dvc_adapter import lockfile
from tabstudy.vcs.dvc_adapter.cache import Cache, hash_directory

# Each has a directory for each study.
STUDY_OUTPUT_PARENTS = (
    *(paths.PREPARED, paths.RUNS, paths.EVALUATED, paths.PLOTS, paths.METRICS, paths.MODELS),
    *(paths.DIAGNOSTICS, paths.TABLES),
)
# What a file manager, Python or a killed stage leaves behind, as in .dvcignore.
_IGNORED_NAMES = (".DS_Store", "._*", "Thumbs.db", "desktop.ini", ".*.partial", "__pycache__")
_UNTRACKED_OUTPUT = "data/diagnostics/*/timings.json"  # as in .dvcignore
_MAX_ALWAYS_HASHED_BYTES = 20_000_000


def list_files(repository: Repository, directory: Path) -> list[Path]:
    """Return the files in `directory` at any depth, without the ignored ones."""
    return [
        path
        for path in repository.find_paths(directory, "**/*")
        if not (repository / path).is_dir()
        and not any(
            fnmatch(part, pattern)
            for part in path.relative_to(directory).parts
            for pattern in _IGNORED_NAMES
        )
    ]


def list_study_outputs(study_name: str) -> list[Path]:
    """Return a study's output directories and its page."""
    directories = [parent / study_name for parent in STUDY_OUTPUT_PARENTS]
    return [*directories, paths.REPORTS / f"{study_name}.html"]


def list_pipeline_outputs(params: Params) -> Iterator[Path]:
    """Yield every path that the stages of `params` may delete."""
    yield paths.INDEX_PAGE
    for dataset_name in get_entries(params, "datasets"):
        yield paths.RAW / dataset_name
    for study_name in get_entries(params, "studies"):
        yield from list_study_outputs(study_name)


def group_files_by_output(repository: Repository, path: Path) -> dict[Path, list[Path]]:
    """Return the files at one of `list_pipeline_outputs`, by the DVC output that they are in."""
    if path.parent == paths.REPORTS:
        return {path: [path]} if (repository / path).is_file() else {}
    groups = defaultdict(list)
    for file in list_files(repository, path):
        # A link into the cache may dangle.
        if (repository / file).exists() and not file.match(_UNTRACKED_OUTPUT):
            is_run = path.parent == paths.RUNS and file.parent != path
            groups[path / file.relative_to(path).parts[0] if is_run else path].append(file)
    return groups


def list_user_files(repository: Repository, path: Path) -> list[Path]:
    """Return the files at one of `list_pipeline_outputs` that no record shows to be a stage's."""
    return [
        file
        for output, files in group_files_by_output(repository, path).items()
        for file in _find_unrecorded_files(repository, output, files)
    ]


def check_no_user_files(repository: Repository, output_paths: Iterable[Path]) -> None:
    """Raise if `output_paths` hold a user's file. Otherwise, add their files to the manifests.

    The next check of what git or DVC restored is then quick, and holds after the lock files change.
    """
    groups = {
        output: files
        for path in output_paths
        for output, files in group_files_by_output(repository, path).items()
    }
    user_files = [
        file
        for output, files in groups.items()
        for file in _find_unrecorded_files(repository, output, files)
    ]
    if user_files:
        raise TabstudyError(
            f"No stage wrote {format_names(user_files)}, and DVC empties an output directory "
            "before its stage runs. Move or delete what is yours, and try again. To use a file as "
            "data, give it to `tabstudy add` or `tabstudy import` from another directory."
        )
    for output, files in groups.items():
        entries = (output_manifest.compute_entry(repository, file, output) for file in files)
        output_manifest.add_entries(repository, output, entries)


def remove_obsolete_runs(repository: Repository, params: Params) -> None:
    """Remove the runs that experiments have left, since `evaluate` depends on the whole parent."""
    for study_name in params["studies"]:
        for directory in repository.find_paths(paths.RUNS / study_name, "[!.]*/"):
            if f"{study_name}-{directory.name}" not in params["runs"]:
                filesystem.remove_path(repository / directory)


def remove_outputs(repository: Repository, output_paths: list[Path]) -> None:
    """Delete `output_paths` and their manifests, unless they hold a user's file."""
    check_no_user_files(repository, output_paths)
    for path in output_paths:
        filesystem.remove_path(repository / path)
    for path in output_paths:
        output_manifest.remove_manifests(repository, path)


def _find_unrecorded_files(repository: Repository, output: Path, files: list[Path]) -> list[Path]:
    """Consult the records of one output, the cheapest first, until they account for `files`."""
    entries = {file: output_manifest.compute_entry(repository, file, output) for file in files}

    def exclude_entries(candidates: list[Path], recorded: set[str]) -> list[Path]:
        return [file for file in candidates if entries[file] not in recorded]

    if output.parent == paths.RAW:  # by content, since users put their own data under our names
        unrecorded = [f for f in files if not _is_as_fetched(repository / f, repository / output)]
    elif unrecorded := exclude_entries(files, output_manifest.read_entries(repository, output)):
        checksum, locked_names = _find_locked_output(repository, output)
        recorded = {checksum, *locked_names, *_list_metric_files(repository, output)}
        unrecorded = exclude_entries(
            unrecorded, recorded | _read_legacy_entries(repository, output)
        )
        absolute_files = [repository / file for file in files]
        is_directory = unrecorded and checksum and files != [output]
        if is_directory and hash_directory(repository / output, absolute_files) == checksum:
            return []
    if not unrecorded:
        return []
    # The outputs of another branch or an earlier release are in the cache.
    cached_files = Cache.from_config(repository).list_directory_files()
    cached = {(Path(relative_path).name, md5) for relative_path, md5 in cached_files}
    return [
        file
        for file in unrecorded
        if (file.name, filesystem.compute_checksum(repository / file, "md5")) not in cached
    ]


def _find_locked_output(repository: Repository, output: Path) -> tuple[str, list[str]]:
    """Return an output's checksum in the lock files, and its file names if those are at hand."""
    for lock_path in (paths.LOCK, paths.REPORTS_LOCK):
        checksum, names = lockfile.find_output(filesystem.read_text(repository / lock_path), output)
        if checksum:
            cache = Cache.from_default_location(repository)
            return checksum, names or list(cache.read_listing(checksum))
    return "", []


def _list_metric_files(repository: Repository, output: Path) -> set[str]:
    """Return the metric files that params.yaml implies. Git restores these without a listing."""
    if output.parent != paths.METRICS:
        return set()
    runs = derive_runs(repository.read_params()).values()
    model_names = [run["model"] for run in runs if run["study"] == output.name]
    derived_names = [paths.BLEND, paths.LAST_VALUE, paths.CHAMPION] if model_names else []
    return {f"{name}.json" for name in model_names + derived_names}


def _read_legacy_entries(repository: Repository, output: Path) -> set[str]:
    """Return the entries of a report output of 0.2.0, which had no manifest and is not cached.

    That release listed a study's tables in one file, which it wrote just after the study's page.
    """
    if output == paths.INDEX_PAGE:  # always written after the pages, and in no lock file
        is_legacy = any(
            output_manifest.compute_entry(repository, page, page)
            not in output_manifest.read_entries(repository, page)
            and not list_user_files(repository, page)
            for page in repository.find_paths(paths.REPORTS, "*.html")
            if page != output
        )
        return {output_manifest.compute_entry(repository, output, output)} if is_legacy else set()
    record = repository / paths.MANIFESTS / "tables" / f"{output.stem}.json"
    if not record.exists():
        return set()
    is_page = output.parent == paths.REPORTS
    if is_page and (repository / output).stat().st_ctime <= record.stat().st_ctime:
        return {output_manifest.compute_entry(repository, output, output)}
    if output.parent == paths.DIAGNOSTICS:
        return {"report.json", *(f"tables/{table}" for table in filesystem.read_json(record))}
    return set(filesystem.read_json(record)) if output.parent == paths.TABLES else set()


def _is_as_fetched(file: Path, directory: Path) -> bool:
    """Return whether a raw file has the checksum that `fetch` wrote beside it."""
    checksums_path = directory / paths.RAW_SUMS
    if file == checksums_path:
        return True
    try:
        expected = filesystem.read_json(checksums_path).get(file.name)
    except FileNotFoundError, ValueError:
        return False
    if expected is None or file.parent != directory:
        return False
    # A large file is slow to hash, so it is compared only if it has been modified since.
    is_unmodified = file.stat().st_ctime <= checksums_path.stat().st_ctime + 1
    if is_unmodified and file.stat().st_size > _MAX_ALWAYS_HASHED_BYTES:
        return True
    return filesystem.compute_checksum(file) == expected
