"""Read and edit DVC's lock files and .dvc files.

A long lock file takes a second to parse and write, so entries are selected and replaced as text.
"""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tabstudy.core import filesystem, paths
from tabstudy.core.yaml_files import parse_yaml, read_yaml
from tabstudy.vcs.dvc_adapter.cache import compute_directory_checksum

type Entry = Mapping[str, Any]  # one stage's `cmd`, `deps`, `params` and `outs`
type Entries = Mapping[str, Entry]  # by stage name


def split_entries(lock_text: str) -> dict[str, str]:
    """Return the text of each stage's entry, without the comments that 0.2.0 wrote."""
    stages_text = re.sub(r"(?m)^#.*\n", "", _split_sections(lock_text)[0])
    return {_get_key(entry): entry for entry in _split_at_keys(stages_text, indent=2)}


def replace_entries(lock_text: str, entries: Mapping[str, str]) -> str:
    """Return a lock file with exactly these entries, and the other sections of `lock_text`."""
    stages_text = "".join(entries.values())
    return _split_sections(lock_text)[1] + (
        f"stages:\n{stages_text}" if entries else "stages: {}\n"
    )


def parse_entries(lock_text: str, stage_names: Sequence[str] | None = None) -> Entries:
    """Parse the entries of `stage_names`, or all, as they were before any `version_aware` push.

    Such a push replaces each directory's `md5` by a list of its `files`. DVC's run cache is keyed
    by entries of the original form.
    """
    texts = split_entries(lock_text)
    selected = "".join(texts.get(name, "") for name in stage_names or texts)
    entries = parse_yaml(selected, paths.LOCK)
    outputs = [output for entry in entries.values() for output in entry.get("outs", [])]

    def normalize_item(item: Mapping[str, Any]) -> dict[str, Any]:
        checksum = _get_checksum(item) or _derive_checksum(Path(item["path"]), outputs)
        fields = {key: value for key, value in item.items() if key not in ("files", "cloud")}
        return fields | ({"md5": checksum} if checksum else {})

    def normalize_entry(entry: Entry) -> Entry:
        sections = [section for section in ("deps", "outs") if section in entry]
        return {**entry, **{key: list(map(normalize_item, entry[key])) for key in sections}}

    return {name: normalize_entry(entry) for name, entry in entries.items()}


def read_entries(lock_path: Path) -> Entries:
    return parse_entries(filesystem.read_text(lock_path))


def get_checksums(entry: Entry, section: str) -> dict[Path, str]:
    """Return the checksum of each path in an entry's `deps` or `outs`."""
    return {Path(item["path"]): _get_checksum(item) for item in entry.get(section, [])}


def get_params(entry: Entry) -> Mapping[str, Any]:
    """Return the values of params.yaml that an entry records, by dotted key."""
    return entry.get("params", {}).get(paths.PARAMS.name, {})


def find_stage(entries: Entries, output: Path) -> str | None:
    """Return the name of the stage that is recorded as having written `output`."""
    writers = (name for name, entry in entries.items() if output in get_checksums(entry, "outs"))
    return next(writers, None)


def find_output(lock_text: str, output: Path) -> tuple[str, list[str]]:
    """Return an output's checksum, and any file names that a `version_aware` push has listed."""
    for entry_text in split_entries(lock_text).values():
        if output.as_posix() in entry_text.partition(" outs:")[2]:
            (entry,) = parse_yaml(entry_text, paths.LOCK).values()
            for item in entry["outs"]:
                if Path(item["path"]) == output:
                    return _get_checksum(item), [file["relpath"] for file in item.get("files", [])]
    return "", []


def read_dvc_file_checksum(dvc_file: Path) -> str:
    return _get_checksum(read_yaml(dvc_file)["outs"][0])


def _get_checksum(item: Mapping[str, Any]) -> str:
    """Return the checksum of a dependency or output, or "" if none is recorded."""
    if "files" in item:
        return compute_directory_checksum({file["relpath"]: file["md5"] for file in item["files"]})
    return str(item.get("md5", ""))


def _derive_checksum(directory: Path, outputs: Sequence[Mapping[str, Any]]) -> str:
    """Return a directory's checksum from the `files` of the outputs that overlap it, or "".

    A `version_aware` push drops the checksum of a dependency that is a parent or a subdirectory of
    outputs.
    """
    file_checksums = {}
    for output in outputs:
        output_path = Path(output["path"])
        if output_path.is_relative_to(directory) or directory.is_relative_to(output_path):
            if "files" not in output:  # its stage has run since the push
                return ""
            for file in output["files"]:
                if (path := output_path / file["relpath"]).is_relative_to(directory):
                    file_checksums[path.relative_to(directory).as_posix()] = file["md5"]
    return compute_directory_checksum(file_checksums) if file_checksums else ""


def _split_sections(lock_text: str) -> tuple[str, str]:
    """Return the text under `stages`, and the rest of the lock file."""
    sections = {_get_key(section): section for section in _split_at_keys(lock_text, indent=0)}
    stages_text = sections.pop("stages", "").partition("\n")[2]
    return stages_text, "".join(sections.values()) or "schema: '2.0'\n"


def _split_at_keys(text: str, indent: int) -> list[str]:
    """Return each key at this indentation, with the lines that follow it."""
    return re.split(rf"(?m)^(?= {{{indent}}}[^\s#-])", text)[1:]


def _get_key(section: str) -> str:
    return re.split(r":\s", section, maxsplit=1)[0].strip(" '\"")
