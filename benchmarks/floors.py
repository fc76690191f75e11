"""Fail unless the default champions' metrics on the real files are within their bounds.

python -m benchmarks.floors DATA
"""

import sys
from pathlib import Path

from benchmarks.workspace import open_examples_clone
from tabstudy.config.diff import get_value

# By a study's name and the keys in its champion.json: the minimum and the maximum.
_BOUNDS = {
    "adult rows train": (32_537, 32_537),
    "adult rows test": (16_255, 16_255),
    "adult test roc_auc": (0.9305, 1),
    "adult test log_loss": (0, 0.270),
    "savings test r2": (0.8345, 1),
    "saver cv f1_macro": (0.64, 1),
    "saver test f1_macro": (0.63, 1),
    "credit test accuracy": (0.712, 1),
    "credit test f1_macro": (0.693, 1),
}


def main(data_directory: Path) -> None:
    failed_names = []
    with open_examples_clone(data_directory) as clone:
        print(f"dvc repro took {clone.run_command('dvc', 'repro').seconds:.0f} s")
        for name, (minimum, maximum) in _BOUNDS.items():
            study_name, *keys = name.split()
            actual = get_value(clone.read_metrics(study_name), tuple(keys))
            print(f"{name}: {actual}, expected in [{minimum}, {maximum}]")
            if not minimum <= actual <= maximum:
                failed_names.append(name)
    if failed_names:
        sys.exit(f"Out of bounds: {', '.join(failed_names)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
