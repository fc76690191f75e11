"""Time DVC's commands, and a sweep beside DVC's queue, on a table whose fits are short."""

import math
from statistics import mean, median

from benchmarks.generated_study import add_quick_study, write_generated_table
from benchmarks.publishing import format_table
from benchmarks.workspace import Workspace, open_new_repository

_ROW_COUNT = 1_000
_COLUMN_COUNT = 12
_REPEAT_COUNT = 3
_IDLE_STUDY_COUNT = 12
_QUEUE_JOB_COUNT = 2
_PARAMS_KEY = "studies.t.models.lightgbm.params"
_GRID = {"colsample_bytree": (0.5, 0.6, 0.7, 0.9), "num_leaves": (8, 16, 32)}
_GRID_OVERRIDES = [f"{_PARAMS_KEY}.{k}={','.join(map(str, v))}" for k, v in _GRID.items()]
_POINT_COUNT = math.prod(map(len, _GRID.values()))


def measure_dvc_commands() -> str:
    """Return a table of the median times of cold, one-model and idle `dvc` commands."""
    with open_new_repository() as workspace:
        table_path = write_generated_table(workspace, _ROW_COUNT, _COLUMN_COUNT)
        add_quick_study(workspace, "t", table_path)
        seconds = {"cold `dvc repro`": _time_in_copies(workspace, "dvc", "repro")}

        _reproduce_and_commit(workspace)
        experiment = ["dvc", "exp", "run", "-S", f"{_PARAMS_KEY}.num_leaves=9"]
        seconds["`dvc exp run` that changes one model"] = _time_in_copies(workspace, *experiment)
        seconds["idle `dvc repro`, 1 study"] = _time_idle_repro(workspace)

        for index in range(1, _IDLE_STUDY_COUNT):
            add_quick_study(workspace, f"t{index}", table_path)
        _reproduce_and_commit(workspace)
        seconds[f"idle `dvc repro`, {_IDLE_STUDY_COUNT} studies"] = _time_idle_repro(workspace)
    return format_table(["work", "time"], [[name, f"{s:.1f} s"] for name, s in seconds.items()])


def measure_sweeps() -> str:
    """Return a table of the times of one grid in DVC's queue and in `tabstudy sweep`."""
    with open_new_repository() as workspace:
        add_quick_study(workspace, "t", write_generated_table(workspace, _ROW_COUNT, _COLUMN_COUNT))
        _reproduce_and_commit(workspace)
        # A sweep on each side of the queue offsets the drift in the machine's speed.
        first_sweep_seconds = _time_sweep(workspace)
        queue_seconds = _time_queue(workspace)
        sweep_seconds = mean([first_sweep_seconds, _time_sweep(workspace)])
    speed_up = f"**{queue_seconds / sweep_seconds:.1f}x**"
    return format_table(
        ["points", "DVC's queue", "`tabstudy sweep`", "speed-up"],
        [[_POINT_COUNT, f"{queue_seconds:.1f} s", f"{sweep_seconds:.1f} s", speed_up]],
    )


def _reproduce_and_commit(workspace: Workspace) -> None:
    workspace.run_command("tabstudy", "repro", "--no-report")
    workspace.commit_changes()


def _time_in_copies(workspace: Workspace, *command: str) -> float:
    """Return the median seconds of `command`, with each run in a new copy of `workspace`."""
    seconds = []
    for _ in range(_REPEAT_COUNT):
        with workspace.open_copy() as copy:
            seconds.append(copy.run_command(*command).seconds)
    return median(seconds)


def _time_idle_repro(workspace: Workspace) -> float:
    return median(workspace.run_command("dvc", "repro").seconds for _ in range(_REPEAT_COUNT))


def _time_sweep(workspace: Workspace) -> float:
    with workspace.open_copy() as copy:
        seconds = copy.run_command("tabstudy", "sweep", *_GRID_OVERRIDES).seconds
        _check_experiment_count(copy)
    return seconds


def _time_queue(workspace: Workspace) -> float:
    """Return the seconds to queue and run the grid up to `evaluate`, where a sweep stops too."""
    command = ["dvc", "exp", "run"]
    overrides = [f"--set-param={override}" for override in _GRID_OVERRIDES]
    with workspace.open_copy() as copy:
        seconds = copy.run_command(*command, "evaluate@t", "--queue", *overrides).seconds
        seconds += copy.run_command(*command, "--run-all", f"--jobs={_QUEUE_JOB_COUNT}").seconds
        _check_experiment_count(copy)
    return seconds


def _check_experiment_count(workspace: Workspace) -> None:
    """Exit unless every point was recorded. `--run-all` exits with 0 after failures."""
    refs = workspace.run_command("git", "for-each-ref", "refs/exps/??/*/*").output.splitlines()
    if len(refs) != _POINT_COUNT:
        raise SystemExit(f"Expected {_POINT_COUNT} experiments; got {len(refs)}.")
