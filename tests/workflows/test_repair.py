import shutil

import pytest

from tabstudy.core.repository import Repository
from tabstudy.workflows.reproduce import reproduce_studies
from tests.cli_runner import run_cli
from tests.corruption import flip_bit, get_cache_entry


def read_outputs(repo):
    paths = (p for name in ("data", "models", "metrics") for p in (repo.root / name).rglob("*"))
    return {path: path.read_bytes() for path in paths if path.is_file()}


def test_intact_cache_is_unchanged(tiny):
    expected = read_outputs(tiny)
    assert run_cli(tiny, "repair") == "No cache entry is damaged, so nothing is removed.\n"
    assert read_outputs(tiny) == expected


def test_intact_copy_of_damaged_entry_is_kept(tiny):
    entry, expected = get_cache_entry(tiny, "models/t/model.skops"), read_outputs(tiny)
    flip_bit(entry)
    run_cli(tiny, "repair")
    assert not entry.exists()
    assert read_outputs(tiny) == expected


def test_damaged_import_is_kept_and_reported(tiny):
    imported_file = tiny.root / "data/local/t/data.csv"
    flip_bit(get_cache_entry(tiny, imported_file))
    flip_bit(imported_file)
    assert 'rebuild them: "data/local/t/data.csv"' in run_cli(tiny, "repair")
    assert imported_file.exists()


def test_damaged_output_becomes_visible_to_dvc(tiny):
    model_file = tiny.root / "models/t/model.skops"
    reproduce_studies(Repository(tiny.root))  # so that DVC stores the checksums of this copy
    expected = model_file.read_bytes()
    flip_bit(model_file)
    assert "models/t/model.skops" in run_cli(tiny, "repair")
    reproduce_studies(Repository(tiny.root))
    assert model_file.read_bytes() == expected


@pytest.mark.long
def test_killed_repair_can_be_rerun(repo):
    expected = repo.metrics()
    entry = get_cache_entry(repo, "data/raw/credit/train.csv")
    flip_bit(entry)
    shutil.rmtree(repo.root / "data/raw/credit")
    repo.run("dvc", "checkout", "fetch@credit")
    assert "tabstudy repair" in repo.fail("python", "-m", "stages", "prepare", "credit")
    repo.kill(entry.name, "tabstudy", "repair", at="os.remove")  # after the output is deleted
    assert "Removed 1 damaged" in run_cli(repo, "repair")
    assert repo.repro() == {"fetch@credit"}
    assert repo.metrics() == expected
