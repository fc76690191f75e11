"""After any fault: a clear error or a clean recovery, and the right metrics from the next run."""

import zipfile

import openpyxl
import pytest
from filelock import FileLock

from tabstudy.core import filesystem, limits
from tabstudy.core.errors import TabstudyError
from tabstudy.core.repository import Repository
from tabstudy.pipeline.stage import StageContext, run_stage
from tabstudy.workflows.reproduce import reproduce_studies
from tests.cli_runner import capture_cli_error, run_cli
from tests.corruption import flip_bit

USER_FILES = [
    *("data/raw/t/notes.txt", "data/raw/t/t.csv", "data/prepared/t/user.parquet"),
    *("data/runs/t/old/notes.txt", "models/t/README.md", "metrics/t/goals.json", "reports/t.html"),
]


@pytest.mark.long
def test_killed_stage_leaves_no_output(tiny):
    expected = tiny.metrics()
    for output, command in [
        ("metrics/t", "evaluate t"),
        ("data/runs/t/tree", "train t tree"),
        ("data/prepared/t", "prepare t"),
        ("data/raw/t", "fetch t"),
        ("data/checked", "check"),
    ]:
        filesystem.remove_path(tiny.root / output)  # as DVC does before it runs a stage
        tiny.kill(output, "stages", *command.split())
        assert not (tiny.root / output).exists()
    tiny.repro()
    assert tiny.metrics() == expected
    assert tiny.changes() == ""


def write_oversized_file(path):
    with path.open("wb") as file:
        file.truncate(limits.MAX_FILE_BYTES + 1)


def write_wide_csv(path):
    path.write_text(",".join(f"c{index}" for index in range(limits.MAX_COLUMNS + 1)) + "\n")


def write_oversized_zip(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("sheet", "")
        archive.getinfo("sheet").file_size = limits.MAX_UNPACKED_BYTES + 1


def write_sparse_workbook(path):
    workbook = openpyxl.Workbook()
    workbook.active["A1"], workbook.active["XFD1048576"] = "c0", "last cell"
    workbook.save(path)


@pytest.mark.long
@pytest.mark.parametrize(
    ("write_input", "expected"),
    [
        (write_oversized_file, "over the limit"),
        (write_wide_csv, "over the limit"),
        (write_oversized_zip, "over the limit"),
        (write_sparse_workbook, "Cell limit exceeded"),
    ],
)
def test_oversized_input_is_refused_within_memory_limit(tiny, tmp_path, write_input, expected):
    write_input(tmp_path / "input")
    script = 'ulimit -d 1500000; tabstudy add u "$0" --target c0'
    assert expected in tiny.fail("sh", "-c", script, tmp_path / "input")
    assert tiny.changes() == ""


@pytest.mark.long
def test_full_disk_leaves_no_partial_output(tiny):
    expected = tiny.metrics()
    filesystem.remove_path(tiny.root / "data/prepared/t")
    # Past this limit a write fails as it does on a full disk, and it needs no privilege to set.
    assert "File too large" in tiny.fail("sh", "-c", "ulimit -f 4; python -B -m stages prepare t")
    assert list((tiny.root / "data/prepared").iterdir()) == []
    reproduce_studies(Repository(tiny.root))
    assert tiny.metrics() == expected


@pytest.mark.parametrize(
    ("file", "script", "expected"),
    [
        ("data/raw/adult/adult.data", "prepare", "is damaged"),
        ("data/bundled/adult/adult.test.gz", "fetch", "is damaged"),
        ("data/runs/adult/tree/predictions.parquet", "evaluate", "missing or damaged"),
    ],
)
def test_damaged_input_fails_stage(repo, file, script, expected):
    flip_bit(repo.root / file)
    with pytest.raises(TabstudyError, match=expected):
        run_stage(StageContext(Repository(repo.root)), script, ["adult"])


def test_concurrent_command_is_refused(tiny):
    with FileLock(tiny.root / ".dvc/tmp/tabstudy.lock"):
        assert "Another tabstudy command" in capture_cli_error(tiny, "sync")


def test_file_manager_metadata_reruns_nothing(tiny):
    (tiny.root / "models/t/.DS_Store").write_text("metadata")
    assert reproduce_studies(Repository(tiny.root)) == []


@pytest.mark.long
@pytest.mark.parametrize("command", ["repro --force", "exp run"])
def test_dvc_keeps_user_files_in_outputs(tiny, command):
    for name in USER_FILES:
        filesystem.write_text(tiny.root / name, "{}")
    output = tiny.fail("dvc", *command.split())
    assert [name for name in USER_FILES if name not in output] == []
    assert {(tiny.root / name).read_text() for name in USER_FILES} == {"{}"}


def test_repair_keeps_user_files_in_outputs(tiny):
    for name in USER_FILES:
        filesystem.write_text(tiny.root / name, "{}")
    run_cli(tiny, "repair")
    assert {(tiny.root / name).read_text() for name in USER_FILES} == {"{}"}
