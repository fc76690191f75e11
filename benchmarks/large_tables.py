"""Measure the time and peak memory of each stage on millions of generated rows."""

from benchmarks.generated_study import add_quick_study, write_generated_table
from benchmarks.publishing import format_table
from benchmarks.workspace import open_new_repository

_COLUMN_COUNT = 21
_MODEL_NAMES = ("baseline", "linear", "tree", "forest", "xgboost", "lightgbm")
_STAGES = (
    "fetch",
    "prepare",
    *(f"train {name}" for name in _MODEL_NAMES),
    *("evaluate", "finalize", "diagnose", "page"),
)
# A fit's memory is mostly its matrix, so these reach the same peak in a fraction of the time.
_SHORT_FIT_SETTINGS = """
models:
  tree: {params: {max_depth: 2}}
  forest: {params: {n_estimators: 10}}
  xgboost: {params: {n_estimators: 15}}
  lightgbm: {params: {n_estimators: 15}}
"""


def measure_big_table() -> str:
    return _measure_stages(2_000_000)


def measure_huge_table() -> str:
    return _measure_stages(10_000_000, _SHORT_FIT_SETTINGS)


def _measure_stages(row_count: int, study_settings: str = "") -> str:
    """Run each stage without DVC, since the fork server would hide its memory."""
    with open_new_repository() as workspace:
        table_path = write_generated_table(workspace, row_count, _COLUMN_COUNT)
        measurements = {"add": add_quick_study(workspace, "t", table_path)}
        if study_settings:
            with (workspace.root / "conf/study/t.yaml").open("a") as file:
                file.write(study_settings)
            workspace.run_command("tabstudy", "sync")
        workspace.run_command("python", "-m", "stages", "check")  # writes the fingerprints
        for stage in _STAGES:
            script, *model = stage.split()
            measurements[stage] = workspace.run_command(
                "python", "-m", "stages", script, "t", *model
            )
        measurements["predict"] = workspace.run_command(
            "tabstudy", "predict", "models/t", table_path, "-o", "scored.csv"
        )
        file_megabytes = table_path.stat().st_size / 1e6
    rows = [
        [
            name,
            f"{measurement.seconds:.0f} s",
            f"{measurement.peak_megabytes:,.0f} MB",
            f"{measurement.peak_megabytes / file_megabytes:.1f}x",
        ]
        for name, measurement in measurements.items()
    ]
    columns = ["work", "time", "peak memory", f"over the file's {file_megabytes:.0f} MB"]
    return format_table(columns, rows)
