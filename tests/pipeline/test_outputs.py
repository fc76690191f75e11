"""Which files among the outputs are ours, by each kind of record."""

import shutil
from pathlib import Path

import pytest

from tabstudy.core import filesystem, paths
from tabstudy.core.errors import TabstudyError
from tabstudy.core.repository import Repository
from tabstudy.pipeline import output_manifest, outputs

PAGE = paths.REPORTS / "t.html"


@pytest.fixture(autouse=True)
def empty_directory(tmp_path, monkeypatch):
    (tmp_path / "empty/.dvc").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "empty")


@pytest.fixture
def restored(tiny, monkeypatch):
    """A repository whose outputs have no manifest, as after `dvc pull` or under 0.2.0."""
    monkeypatch.chdir(tiny.root)
    shutil.rmtree(paths.MANIFESTS)
    return tiny


def find_user_files():
    repository = Repository(Path.cwd())
    output_paths = [paths.INDEX_PAGE, paths.RAW / "t", *outputs.list_study_outputs("t")]
    return [f.as_posix() for p in output_paths for f in outputs.list_user_files(repository, p)]


def write_legacy_report():
    for name in ("report.json", "timings.json", "tables/scores.csv"):
        filesystem.write_text(paths.DIAGNOSTICS / "t" / name, "old")
    for path in (paths.TABLES / "t/scores.csv", PAGE):
        filesystem.write_text(path, "old")
    filesystem.write_json(paths.MANIFESTS / "tables/t.json", ["scores.csv"])
    filesystem.write_text(paths.INDEX_PAGE, "old")


@pytest.mark.parametrize("record", ["dvc.lock", ".dvc/cache"])
def test_either_dvc_record_suffices(restored, record):
    filesystem.remove_path(restored.root / record)
    assert find_user_files() == []


def test_cache_in_another_directory(restored, tmp_path):
    shutil.move(".dvc/cache", tmp_path / "shared")
    filesystem.write_text(
        restored.root / ".dvc/config.local", f"[cache]\ndir = {tmp_path}/shared\n"
    )
    paths.LOCK.unlink()
    assert find_user_files() == []


def test_manifest_suffices(tiny, monkeypatch):
    monkeypatch.chdir(tiny.root)
    paths.LOCK.unlink()
    shutil.rmtree(".dvc/cache")
    assert find_user_files() == []


def test_check_records_restored_outputs(restored):
    repository = Repository(restored.root)
    outputs.check_no_user_files(repository, outputs.list_pipeline_outputs(repository.read_params()))
    paths.LOCK.unlink()
    shutil.rmtree(".dvc/cache")
    assert find_user_files() == []


def test_version_aware_lock():
    filesystem.write_text(paths.MODELS / "t/model.skops", "ours")
    filesystem.write_text(paths.MODELS / "t/notes.txt", "mine")
    paths.LOCK.write_text(
        "schema: '2.0'\nstages:\n  finalize@t:\n    cmd: x\n    outs:\n    - path: models/t\n"
        "      files:\n      - {relpath: model.skops, md5: abc}\n"
    )
    assert find_user_files() == ["models/t/notes.txt"]


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("metrics/t/tree.json", "metrics/t/tree_before.json"),
        ("models/t/model.skops", "models/t/backup.skops"),
        ("models/t/metadata.json", "models/t/reference.txt"),
        ("data/raw/t/data.csv", "data/raw/t/copy.csv"),
        ("README.md", "data/raw/t/data.csv"),
        ("README.md", "data/runs/t/tree/notes.md"),
    ],
)
def test_copy_among_outputs_is_the_users(restored, source, target):
    shutil.copyfile(source, target)
    assert find_user_files() == [target]


def test_edited_metric_in_a_clone_is_ours(restored):
    shutil.rmtree(".dvc/cache")
    filesystem.write_text(paths.METRICS / "t/tree.json", "{}")
    assert find_user_files() == []


def test_our_file_name_is_no_record():
    filesystem.write_text(paths.MODELS / "t/metadata.json", "mine")
    with pytest.raises(TabstudyError, match=r"models/t/metadata\.json"):
        outputs.check_no_user_files(Repository(Path.cwd()), outputs.list_study_outputs("t"))


@pytest.mark.parametrize("page", [PAGE, paths.INDEX_PAGE])
def test_edited_page_is_the_users(page):
    for path in (PAGE, paths.INDEX_PAGE):
        with output_manifest.write_file(Repository(Path.cwd()), path) as file:
            file.write_text('<link rel="icon" href="data:,">')
    assert find_user_files() == []
    page.write_text(page.read_text() + "<p>My remark</p>")
    assert find_user_files() == [page.as_posix()]


def test_legacy_report_is_ours():
    write_legacy_report()
    assert find_user_files() == []


def test_users_table_in_a_legacy_report():
    write_legacy_report()
    filesystem.write_text(paths.TABLES / "t/mine.csv", "mine")
    assert find_user_files() == ["reports/tables/t/mine.csv"]


@pytest.mark.long
def test_experiment_keeps_other_directories(tiny):
    filesystem.write_text(tiny.root / "models/released/model.skops", "mine")
    tiny.run("dvc", "exp", "run")
    assert (tiny.root / "models/released/model.skops").read_text() == "mine"
