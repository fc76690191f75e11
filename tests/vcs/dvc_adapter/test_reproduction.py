"""Contract tests for the parts of `dvc repro` and `dvc status` that are replaced or called."""

import shutil
from pathlib import Path
from unittest.mock import Mock

import pytest
from dvc.dependency import param

from tabstudy.core.errors import TabstudyError
from tabstudy.core.repository import Repository
from tabstudy.vcs.dvc_adapter import reproduction
from tabstudy.vcs.dvc_adapter.engine import open_dvc


def reproduce_pipeline(repository, run_command=lambda *_: False, check=lambda: None, **options):
    return reproduction.reproduce(repository, ["dvc.yaml"], run_command, check, **options)


def find_changes(repository, allow_missing=False):
    return reproduction.find_changed_stages(repository, ["dvc.yaml"], allow_missing)


def edit_file(repository, name, old, new):
    (repository / name).write_text((repository / name).read_text().replace(old, new))


def list_commands(repository):
    return (repository / "commands.log").read_text().split()


def test_unchanged_pipeline_runs_nothing(repository):
    assert reproduce_pipeline(repository) == []
    assert list_commands(repository) == []


def test_runner_replaces_command(repository):
    def run_command(name, command):
        (repository / "listing").write_text(f"{name}: {command}")
        (repository / "duplicate").mkdir()
        return True

    edit_file(repository, "dvc.yaml", "ls copied/a", "ls copied")
    assert reproduce_pipeline(repository, run_command) == ["list"]
    assert (repository / "listing").read_text().startswith("list: echo list")
    assert list_commands(repository) == []


@pytest.mark.parametrize(
    "edit", [("params.yaml", "depth: 3", "depth: 4"), ("data/local/t/a/b", "1", "edited")]
)
def test_records_equal_those_of_dvc(repository, tmp_path, edit):
    edit_file(repository, *edit)
    reference = Repository(shutil.copytree(repository.root, tmp_path / "reference"))
    with open_dvc(reference) as dvc:
        expected = [stage.addressing for stage in dvc.reproduce("dvc.yaml")]
    assert reproduce_pipeline(repository) == expected
    assert list_commands(repository) == list_commands(reference)
    for name in ("dvc.lock", "data/local/t.dvc"):
        assert (repository / name).read_text() == (reference / name).read_text()


def test_run_cache_is_used(repository, dvc_template):
    (repository / "dvc.lock").unlink()
    assert reproduce_pipeline(repository) == ["copy@t", "list"]
    assert list_commands(repository) == []
    assert (repository / "dvc.lock").read_text() == (dvc_template / "dvc.lock").read_text()


def test_forced_stage_bypasses_run_cache(repository):
    assert reproduce_pipeline(repository, forced_stage="copy@t") == ["copy@t"]
    assert list_commands(repository) == ["copy"]


def test_finished_stage_is_recorded_after_failure(repository):
    edit_file(repository, "params.yaml", "depth: 3", "depth: 4")
    edit_file(repository, "dvc.yaml", "ls copied/a", "exit 1")
    with pytest.raises(TabstudyError, match="failed to reproduce 'list'"):
        reproduce_pipeline(repository)
    with open_dvc(repository) as dvc:
        assert list(dvc.status()) == ["list"]


def test_data_source_is_checked_before_it_is_recorded(repository, dvc_template):
    edit_file(repository, "data/local/t/Z", "3", "edited")
    with pytest.raises(TabstudyError, match="refused"):
        reproduce_pipeline(repository, check=Mock(side_effect=TabstudyError("refused")))
    dvc_file = "data/local/t.dvc"
    assert (repository / dvc_file).read_text() == (dvc_template / dvc_file).read_text()


def test_stage_lock_depends_on_params(repository, tmp_path, monkeypatch):
    file_lock = Mock(wraps=reproduction.FileLock)
    monkeypatch.setattr(reproduction, "FileLock", file_lock)
    for old, new in [("3", "4"), ("4", "5"), ("5", "4")]:
        edit_file(repository, "params.yaml", f"depth: {old}", f"depth: {new}")
        reproduce_pipeline(repository, lock_directory=tmp_path)
    first, second, third = file_lock.call_args_list
    assert first == third != second


def test_params_reader_is_replaced(repository, monkeypatch):
    read_uncached = Mock(wraps=param.read_param_file)
    monkeypatch.setattr(param, "read_param_file", read_uncached)
    assert find_changes(repository) == {}
    read_uncached.assert_not_called()
    with open_dvc(repository) as dvc:
        dvc.status()
    read_uncached.assert_called()


@pytest.mark.parametrize(
    ("edit", "stage", "field", "expected"),
    [
        (("params.yaml", "depth: 3", "depth: 4"), "copy@t", "param_keys", ["tree.depth"]),
        (("params.yaml", "  depth: 3\n", ""), "copy@t", "param_keys", ["tree.depth"]),
        (("dvc.yaml", "ls copied/a", "ls copied"), "list", "has_new_command", True),
        (("listing", "b", "edited"), "list", "outputs", [Path("listing")]),
        (("copied/a/b", "1", "edited"), "list", "dependencies", [Path("copied/a")]),
    ],
)
def test_changes_match_dvc_status(repository, edit, stage, field, expected):
    edit_file(repository, *edit)
    changes = find_changes(repository)
    with open_dvc(repository) as dvc:
        assert set(changes) == set(dvc.status())
    assert getattr(changes[stage], field) == expected


@pytest.mark.parametrize(("allow_missing", "expected"), [(False, ["list"]), (True, [])])
def test_missing_output(repository, allow_missing, expected):
    (repository / "listing").unlink()
    assert list(find_changes(repository, allow_missing)) == expected


def test_version_aware_lock_is_unchanged(repository, version_aware_lock):
    (repository / "dvc.lock").write_text(version_aware_lock)
    assert find_changes(repository) == {}
