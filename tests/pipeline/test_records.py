"""The arrangement of the lock files."""

import pytest

from tabstudy.core.repository import Repository
from tabstudy.pipeline.records import arrange_lock_files

PARAMS = {"inputs": {"a": {}}, "studies": {"a": {}}, "runs": {"a-tree": {}, "a-new": {}}}


def format_lock(stage_names):
    return "schema: '2.0'\nstages:\n" + "".join(f"  {n}:\n    cmd: echo\n" for n in stage_names)


@pytest.mark.parametrize(
    ("stage_names", "expected"),
    [
        pytest.param(["train@a-old", "fetch@a", "end@a"], ["fetch@a"], id="obsolete stages"),
        pytest.param(["mine", "fetch@a"], ["mine", "fetch@a"], id="user's stage"),
        pytest.param(
            ["train@a-tree", "evaluate@a", "mine", "train@a-new"],
            ["train@a-tree", "train@a-new", "evaluate@a", "mine"],
            id="new model",
        ),
    ],
)
def test_arranged_entries(tmp_path, stage_names, expected):
    lock_path = tmp_path / "dvc.lock"
    lock_path.write_text(format_lock(stage_names))
    for _ in range(2):  # the second call changes nothing
        arrange_lock_files(Repository(tmp_path), PARAMS)
        assert lock_path.read_text() == format_lock(expected)
