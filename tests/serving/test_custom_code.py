"""A loaded model runs its own copy of `custom/`, however late it imports or reads from it."""

import importlib
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir

import numpy as np
import pandas as pd
import pytest

import tabstudy
from tabstudy.config.custom_paths import check_data_paths
from tabstudy.core import custom
from tabstudy.core.errors import TabstudyError
from tabstudy.core.repository import Repository
from tests.support import evaluate_frame, make_model_config

STEP = b"""
import importlib, time
from pathlib import Path

class Shifted:
    def fit(self, frame, target): return self
    def transform(self, frame):
        import custom.helpers
        time.sleep(0.002)  # lets another thread run between the imports
        plugin = importlib.import_module("custom." + "plugin")
        offset = float((Path(__file__).parent / "tables/offset.txt").read_text())
        return frame + custom.helpers.OFFSET + plugin.OFFSET + offset
"""
FRAME = pd.DataFrame({"a": np.random.RandomState(0).rand(100)})
FRAME["y"] = 2 * FRAME["a"] + np.random.RandomState(1).randn(100) / 10
EXPECTED = np.polyval(np.polyfit(FRAME["a"], FRAME["y"], 1), FRAME["a"])


def write_package(root, offset):
    files = {
        "steps.py": STEP,
        "helpers.py": f"OFFSET = {offset}".encode(),
        "plugin.py": f"OFFSET = {offset}".encode(),
        "tables/offset.txt": str(offset).encode(),
        ".env": b"",
    }
    custom.write_files({f"custom/{name}": content for name, content in files.items()}, root)


@pytest.fixture(scope="module")
def directories(tmp_path_factory):
    """Two models that predict alike, each only with its own offsets."""
    saved = []
    for offset in (0.1, 0.2):
        root = tmp_path_factory.mktemp("repository")
        write_package(root, offset)
        with chdir(root), custom.activate_package(root):
            steps = {"raw": {"own": {"kind": "custom.steps.Shifted"}}}
            result = evaluate_frame(
                FRAME, models={"own": make_model_config("linear_regression")}, features=steps
            )
            saved.append(result.saved("own"))
    return saved


def load_model(directory):
    return tabstudy.load(directory, trust=["custom"])


def test_model_carries_visible_files(directories):
    names = {file.name for file in (directories[0] / "custom").rglob("*") if file.is_file()}
    assert names == {"steps.py", "helpers.py", "plugin.py", "offset.txt"}


def test_host_package_is_neither_used_nor_replaced(directories, tmp_path):
    write_package(tmp_path, 9)
    with custom.activate_package(tmp_path):
        helpers = importlib.import_module("custom.helpers")
        np.testing.assert_allclose(load_model(directories[0]).predict(FRAME), EXPECTED, atol=1e-5)
        assert sys.modules["custom.helpers"] is helpers


def test_two_models_predict_concurrently(directories):
    models = [load_model(directory) for directory in directories]
    with ThreadPoolExecutor(4) as pool:
        predictions = list(pool.map(lambda loaded: loaded.predict(FRAME), models * 8))
    np.testing.assert_allclose(predictions, [EXPECTED] * 16, atol=1e-5)
    assert "custom.helpers" not in sys.modules


def test_chunks_in_threads_use_own_copy(directories, monkeypatch):
    monkeypatch.setattr("tabstudy.serving.champion._CHUNK_ROWS", 10)
    np.testing.assert_allclose(load_model(directories[0]).predict(FRAME), EXPECTED, atol=1e-5)


def test_loaded_model_survives_replaced_directory(directories, tmp_path):
    loaded = load_model(shutil.copytree(directories[0], tmp_path / "model"))
    write_package(tmp_path / "model", 9)
    np.testing.assert_allclose(loaded.predict(FRAME), EXPECTED, atol=1e-5)


@pytest.mark.parametrize(
    "expression",
    [
        'open("custom/tables/offset.txt")',
        'Path("custom") / "tables"',
        'f"./custom/tables/{name}"',
        'os.path.join("custom", name)',
    ],
)
def test_working_directory_path_is_refused(tmp_path, expression):
    write_package(tmp_path, 1)
    module = tmp_path / "custom/rates.py"
    module.write_text('Path(__file__).parents[1] / "custom/tables/offset.txt"; files("custom")')
    check_data_paths(Repository(tmp_path))
    module.write_text(f"\n{expression}")
    with pytest.raises(TabstudyError, match="custom/rates.py, line 2"):
        check_data_paths(Repository(tmp_path))
