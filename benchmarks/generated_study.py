"""A study of generated rows, for the benchmarks that need no real data."""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.workspace import Measurement, Workspace


def write_generated_table(workspace: Workspace, row_count: int, column_count: int) -> Path:
    """Write a CSV of numbers, two categories and a binary target `y` beside the workspace."""
    random = np.random.default_rng(row_count + column_count)
    frame = pd.DataFrame(random.normal(size=(row_count, column_count - 3)).round(3)).add_prefix("x")
    for name in ("c1", "c2"):
        frame[name] = pd.Categorical.from_codes(random.integers(4, size=row_count), list("abcd"))
    signal = frame["x0"] * frame["x1"] + frame["x2"] + (frame["c1"] == "a")
    frame["y"] = np.where(signal + random.normal(size=row_count) > 0, "yes", "no")
    path = workspace.root.parent / "generated.csv"
    frame.to_csv(path, index=False)
    return path


def add_quick_study(workspace: Workspace, study_name: str, table_path: Path) -> Measurement:
    options = ["--target", "y", "--lineup", "quick"]
    return workspace.run_command("tabstudy", "add", study_name, table_path, *options)
