"""Contract tests for DVC's Python API and its run cache."""

import shutil
import stat
from pathlib import Path

import pytest
from dvc.utils.serialize import load_yaml

from tabstudy.core.errors import TabstudyError
from tabstudy.core.repository import Repository
from tabstudy.vcs import git
from tabstudy.vcs.dvc_adapter import engine
from tabstudy.vcs.dvc_adapter.cache import Cache

DVC_FILE = Path("data/local/t.dvc")


def list_run_records(repository):
    directory = repository / ".dvc/cache/runs"
    return {path.relative_to(directory): load_yaml(path) for path in directory.glob("*/*/*")}


def test_dvc_error_is_converted(dvc_template):
    with pytest.raises(TabstudyError, match="absent"), engine.open_dvc(dvc_template) as dvc:
        dvc.reproduce("absent")


def test_working_directory_is_restored(dvc_template):
    expected = Path.cwd()
    with engine.open_dvc(dvc_template) as dvc:
        assert Path(dvc.root_dir) == dvc_template.root
    assert Path.cwd() == expected


def test_scm_context_has_quiet_option(dvc_outputs):
    repo = dvc_outputs["copied"].repo
    assert type(repo.scm_context)(repo.scm).quiet is False


def test_add_directory(repository):
    shutil.copytree(repository / "data/local/t", repository / "data/local/u")
    engine.add_directory(repository, Path("data/local/u"))
    (expected,) = load_yaml(repository / DVC_FILE)["outs"]
    assert load_yaml(repository / "data/local/u.dvc")["outs"] == [expected | {"path": "u"}]


def test_unchanged_input_is_not_listed(dvc_template):
    assert engine.list_changed_inputs(dvc_template) == []


def test_edited_input_is_listed(repository):
    (repository / "data/local/t/Z").write_text("edited")
    assert engine.list_changed_inputs(repository) == [DVC_FILE]


def test_checkout_restores_input(repository):
    shutil.rmtree(repository / "data/local/t")
    engine.check_out_file(repository, DVC_FILE)
    assert (repository / "data/local/t/Z").read_text() == "3"


def test_checkout_keeps_uncached_edit(repository):
    (repository / "data/local/t/Z").write_text("edited")
    with pytest.raises(TabstudyError):
        engine.check_out_file(repository, DVC_FILE)
    assert (repository / "data/local/t/Z").read_text() == "edited"


@pytest.mark.parametrize("commit", [None, "HEAD"])
def test_fetch_includes_target_and_upstream(repository, dvc_outputs, tmp_path, commit):
    config = f"[core]\nremote = r\n['remote \"r\"']\nurl = {tmp_path / 'remote'}\n"
    (repository / ".dvc/config.local").write_text(config)
    (repository / ".dvc/cache").rename(tmp_path / "remote")
    assert engine.fetch_targets(repository, ["list"], commit) == ""
    cache = Cache.from_config(repository)
    assert all(cache.has_object(output.hash_info.value) for output in dvc_outputs.values())


@pytest.mark.parametrize("name", ["copy@t", "list"])
def test_equivalent_run_is_found(dvc_template, name):
    entry = load_yaml(dvc_template / "dvc.lock")["stages"][name]
    other_result = entry | {"outs": [output | {"md5": "0" * 32} for output in entry["outs"]]}
    runs = engine.list_equivalent_runs(Cache.from_config(dvc_template), other_result)
    assert list(runs) == [entry]


def test_populated_run_cache_equals_original(repository, dvc_template):
    shutil.rmtree(repository / ".dvc/cache/runs")
    engine.populate_run_cache(repository, "HEAD")
    assert len(list_run_records(repository)) == 2
    assert list_run_records(repository) == list_run_records(dvc_template)


def test_dvc_restores_from_populated_run_cache(repository):
    shutil.rmtree(repository / ".dvc/cache/runs")
    (repository / "dvc.lock").unlink()
    engine.populate_run_cache(repository, "HEAD")
    with engine.open_dvc(repository) as dvc:
        assert len(dvc.reproduce()) == 2
    assert (repository / "commands.log").read_text() == ""


def test_shared_run_cache_is_group_writable(repository):
    (repository / ".dvc/config.local").write_text("[cache]\nshared = group\n")
    shutil.rmtree(repository / ".dvc/cache/runs")
    engine.populate_run_cache(repository, "HEAD")
    modes = [path.stat().st_mode for path in (repository / ".dvc/cache/runs").glob("*/*")]
    assert [mode & stat.S_IWGRP for mode in modes] == [stat.S_IWGRP] * 2


def test_export_links_outputs_from_cache(repository, dvc_outputs, tmp_path):
    export = Repository(tmp_path / "export")
    git.run_git(repository, "checkout-index", "--all", f"--prefix={export.root}/")
    engine.initialize_export(repository, export)
    expected = Cache.from_config(repository).get_path(dvc_outputs["listing"].hash_info.value)
    assert (export / "listing").resolve() == expected
