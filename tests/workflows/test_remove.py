import pytest

from tests.churn import copy_repo
from tests.cli_runner import capture_cli_error, run_cli


@pytest.fixture(scope="module")
def first_removal(built_tiny, tmp_path_factory):
    """A repository from which `t` was removed while `twin` extends it, and the command's output."""
    repo = copy_repo(built_tiny, tmp_path_factory.mktemp("first_removal") / "repo")
    (repo.root / "conf/study/twin.yaml").write_text("defaults: [t, _self_]\ndrop: [b]\n")
    repo.edit("conf/config.yaml", "  - _self_\n", "  - _self_\n  - study@studies.twin: twin\n")
    run_cli(repo, "sync")
    repo.commit()
    return repo, run_cli(repo, "remove", "t")


@pytest.fixture(scope="module")
def emptied(first_removal, tmp_path_factory):
    """That repository after the removal of `twin`, the last study of the data set."""
    repo = copy_repo(first_removal[0], tmp_path_factory.mktemp("emptied") / "repo")
    (repo.root / "reports/dvc.lock").write_text(
        "schema: '2.0'\nstages:\n  page@twin:\n    cmd: x\n"
    )
    run_cli(repo, "remove", "twin")
    return repo


def test_user_file_blocks_removal(tiny):
    notes = tiny.root / "models/t/notes.txt"
    notes.write_text("user content")
    assert "notes.txt" in capture_cli_error(tiny, "remove", "t")
    assert (tiny.changes(), notes.read_text()) == ("", "user content")


def test_included_study_file_is_kept(first_removal):
    assert "Kept conf/study/t.yaml, since conf/study/twin.yaml builds on it." in first_removal[1]


def test_shared_dataset_is_kept(first_removal):
    repo, output = first_removal
    assert "The data set t stays, for twin." in output
    assert (repo.root / "data/local/t/data.csv").exists()


def test_results_are_removed(first_removal):
    repo, _ = first_removal
    assert not (repo.root / "metrics/t").exists()
    assert "evaluate@t:" not in (repo.root / "dvc.lock").read_text()


def test_last_removal_deletes_dataset(emptied):
    remaining = [
        path
        for path in emptied.root.glob("[cdm]*/**/t*")
        if path.stem in ("t", "twin") and "fingerprints" not in path.parts
    ]
    assert remaining == [emptied.root / "conf/study/t.yaml"]


@pytest.mark.parametrize("name", ["params.yaml", "dvc.lock", "reports/dvc.lock"])
def test_last_removal_leaves_no_entry(emptied, name):
    text = (emptied.root / name).read_text()
    assert [fragment for fragment in ("@t", " t:", "twin") if fragment in text] == []


@pytest.mark.long
def test_removed_rows_stay_in_cache(emptied, tmp_path):
    repo = copy_repo(emptied, tmp_path / "repo")
    repo.run("git", "checkout", "HEAD", "--", ".")
    repo.run("dvc", "checkout", "data/local/t.dvc")
    assert (repo.root / "data/local/t/data.csv").read_bytes() == (repo.root / "t.csv").read_bytes()
