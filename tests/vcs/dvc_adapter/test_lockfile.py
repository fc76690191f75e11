"""Contract tests for the format of dvc.lock and .dvc files."""

from pathlib import Path

import pytest
from dvc.utils.serialize import dumps_yaml, load_yaml, parse_yaml

from tabstudy.vcs.dvc_adapter import lockfile


@pytest.fixture
def lock_text(dvc_template):
    return (dvc_template / "dvc.lock").read_text()


@pytest.fixture
def dvc_entries(dvc_template):
    return load_yaml(dvc_template / "dvc.lock")["stages"]


def test_parse_entries(lock_text, dvc_entries):
    assert lockfile.parse_entries(lock_text) == dvc_entries


def test_parse_selected_entries(lock_text, dvc_entries):
    assert lockfile.parse_entries(lock_text, ["list", "absent"]) == {"list": dvc_entries["list"]}


def test_split_and_replace_preserve_text(lock_text):
    assert lockfile.replace_entries(lock_text, lockfile.split_entries(lock_text)) == lock_text


@pytest.mark.parametrize("name", ["train@a-b", "true", "train@" + "long_name" * 10])
def test_split_finds_stage_name(dvc_entries, name):
    text = dumps_yaml({"schema": "2.0", "stages": {name: dvc_entries["list"]}})
    assert list(lockfile.split_entries(text)) == [name]


def test_new_lock_file_has_schema(lock_text):
    assert lockfile.replace_entries("", lockfile.split_entries(lock_text)) == lock_text


def test_lock_file_without_entries(lock_text):
    expected = parse_yaml(lock_text, "dvc.lock") | {"stages": {}}
    assert parse_yaml(lockfile.replace_entries(lock_text, {}), "dvc.lock") == expected


@pytest.mark.parametrize(
    ("section", "path", "output"), [("deps", "data/local/t", "t"), ("outs", "copied", "copied")]
)
def test_get_checksums(dvc_entries, dvc_outputs, section, path, output):
    expected = {Path(path): dvc_outputs[output].hash_info.value}
    assert lockfile.get_checksums(dvc_entries["copy@t"], section) == expected


def test_params_have_dotted_keys(dvc_entries):
    expected = {"tree.depth": 3, "tree.options": {"rate": 1e-5, "names": ["x", "y"]}}
    assert lockfile.get_params(dvc_entries["copy@t"]) == expected


@pytest.mark.parametrize(("path", "expected"), [("copied", "copy@t"), ("data/local/t", None)])
def test_find_stage(dvc_entries, path, expected):
    assert lockfile.find_stage(dvc_entries, Path(path)) == expected


def test_find_output(lock_text, dvc_outputs):
    expected = dvc_outputs["copied"].hash_info.value, []
    assert lockfile.find_output(lock_text, Path("copied")) == expected


def test_dvc_file_checksum(dvc_template, dvc_outputs):
    actual = lockfile.read_dvc_file_checksum(dvc_template / "data/local/t.dvc")
    assert actual == dvc_outputs["t"].hash_info.value


def test_version_aware_output(version_aware_lock, dvc_outputs):
    checksum, names = lockfile.find_output(version_aware_lock, Path("copied"))
    assert checksum == dvc_outputs["copied"].hash_info.value
    assert sorted(names) == ["Z", "a.b", "a/b", "é"]


@pytest.mark.parametrize(("name", "section"), [("copy@t", "outs"), ("list", "deps")])
def test_version_aware_checksums(version_aware_lock, dvc_entries, name, section):
    (actual,) = lockfile.parse_entries(version_aware_lock)[name][section]
    assert actual["md5"] == dvc_entries[name][section][0]["md5"]
    assert "files" not in actual
