"""`tabstudy status`: whether a study is stale, and the setting, file or version that is why."""

import shutil

import pytest

from tabstudy.core.library import get_library_version
from tabstudy.pipeline import fingerprints
from tabstudy.workflows.status import get_status
from tests.pipeline.repositories import (
    STUDY_FILE,
    add_baseline_model,
    append_text,
    lock_repo,
    reproduce_repo,
    set_max_depth,
    sync_repo,
)

pytestmark = pytest.mark.long

DEPTH_CHANGE = "studies.t.models.tree.params.max_depth: 6 -> 3"
CUSTOM_MODEL = "from sklearn.tree import DecisionTreeClassifier as Tree\n"


def get_causes(repo):
    with lock_repo(repo) as repository:
        return get_status(repository).causes


def test_up_to_date_exits_0(tiny):
    assert tiny.attempt("tabstudy", "status") == (0, "t: up to date\n")
    assert tiny.changes() == ""


def test_unsynced_setting_exits_1(tiny):
    set_max_depth(tiny, 3)
    expected = (
        f"t: stale\n  conf/ changed {DEPTH_CHANGE}\nNext: tabstudy sync, and tabstudy repro\n"
    )
    assert tiny.attempt("tabstudy", "status") == (1, expected)


def test_names_synced_setting(tiny):
    set_max_depth(tiny, 3)
    sync_repo(tiny)
    assert get_causes(tiny) == {"t": [DEPTH_CHANGE]}


def test_names_setting_whose_type_changed(tiny):
    append_text(tiny, STUDY_FILE, "      ccp_alpha: 0\n")
    sync_repo(tiny)
    assert get_causes(tiny) == {"t": ["studies.t.models.tree.params.ccp_alpha: 0.0 -> 0"]}


def test_causes_are_in_pipeline_order(tiny):
    set_max_depth(tiny, 3)
    settings = "final_fit: false\ncalibrate: false\nmonotone: {a: increasing}\nallow: {a: known}\n"
    append_text(tiny, STUDY_FILE, settings)
    sync_repo(tiny)
    keys = [cause.split(".")[2].partition(":")[0] for cause in get_causes(tiny)["t"]]
    assert keys[0] == "allow"
    assert sorted(keys[1:3]) == ["models", "monotone"]
    assert keys[3:] == ["calibrate", "final_fit"]


def test_names_added_and_removed_model(tiny):
    add_baseline_model(tiny)
    sync_repo(tiny)
    assert get_causes(tiny) == {"t": ["train@t-baseline has never run"]}
    reproduce_repo(tiny)
    tiny.run("git", "restore", "conf")
    sync_repo(tiny)
    assert get_causes(tiny) == {"t": ["studies.t.models.baseline was removed"]}


def test_names_custom_file(tiny):
    (tiny.root / "custom/models.py").write_text(CUSTOM_MODEL)
    append_text(tiny, STUDY_FILE, "    classifier: custom.models.Tree\n")
    tiny.run("tabstudy", "sync")
    tiny.refresh()
    append_text(tiny, "custom/models.py", "# edited\n")
    assert get_causes(tiny) == {"t": ["custom/models.py changed"]}


def test_names_imported_data(tiny):
    append_text(tiny, "data/local/t/data.csv", "0.5,0.5,red,p\n")
    assert get_causes(tiny) == {"t": ["data/local/t changed"]}


def test_names_library_version(tiny, monkeypatch):
    def get_upgraded_version(package):
        return "99" if package == "skops" else get_library_version(package)

    monkeypatch.setattr(fingerprints, "get_library_version", get_upgraded_version)
    assert get_causes(tiny) == {"t": [f"version of skops: {get_library_version('skops')} -> 99"]}


def test_names_missing_output(tiny):
    shutil.rmtree(tiny.root / "models/t")
    (cause,) = get_causes(tiny)["t"]
    assert cause.startswith("models/t is missing")


def test_study_that_never_ran_has_one_cause(tiny):
    (tiny.root / "dvc.lock").unlink()
    assert get_causes(tiny) == {"t": ["fetch@t has never run"]}


def test_report_is_stale_only_once_built(tiny):
    append_text(tiny, STUDY_FILE, "question: Why?\n")
    sync_repo(tiny)
    assert get_causes(tiny) == {}
    reproduce_repo(tiny, with_reports=True)
    assert get_causes(tiny) == {}
    tiny.edit(STUDY_FILE, "Why?", "How?")
    sync_repo(tiny)
    assert get_causes(tiny) == {"t": ['studies.t.question: "Why?" -> "How?"']}
