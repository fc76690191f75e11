"""DVC loads this file in `dvc exp run`, before it composes conf/."""

import sys
from pathlib import Path

try:
    from tabstudy.pipeline.experiment_hook import install_hook
except ImportError as error:
    sys.exit(f"error: {error}. Run `source .venv/bin/activate`, to use the dvc beside tabstudy.")

install_hook(Path(__file__).resolve().parents[2], sys.argv[1:])
