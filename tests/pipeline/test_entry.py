"""The `stages` package as a command and as an import."""

import pytest

from tests.support import ROOT, Repo

IMPORT_STAGES = """
import importlib, pkgutil, sys

def report_process(event, arguments):
    if event in ("os.fork", "os.posix_spawn", "os.exec", "subprocess.Popen", "socket.bind"):
        print(event, arguments)

for name in ("numpy", "pandas", "sklearn", "skops.io"):  # whose own imports are not the subject
    importlib.import_module(name)
sys.addaudithook(report_process)
import stages
for module in pkgutil.iter_modules(stages.__path__):
    importlib.import_module(f"stages.{module.name}")
print("still running")
"""


@pytest.mark.long
def test_import_starts_and_ends_no_process():
    output = Repo(ROOT).run("python", "-c", IMPORT_STAGES, DVC_STAGE="train@t-tree")
    assert output == "still running\n"


def test_no_script_prints_usage():
    assert "usage: python -m stages" in Repo(ROOT).fail("python", "-m", "stages")
