"""Write the tables of docs/performance.md, except the suite's. Keep the machine otherwise idle."""

from argparse import ArgumentParser
from pathlib import Path

from benchmarks import dvc_overhead, large_tables, overheads
from benchmarks.publishing import publish_section
from benchmarks.workspace import open_examples_clone

_PAGE = "docs/performance.md"
_GENERATED_DATA_SECTIONS = {
    "dvc_commands": dvc_overhead.measure_dvc_commands,
    "sweeps": dvc_overhead.measure_sweeps,
    "big_table": large_tables.measure_big_table,
    "huge_table": large_tables.measure_huge_table,
}
_REAL_DATA_SECTIONS = {
    "prediction": overheads.measure_prediction,
    "bootstrap": overheads.measure_bootstrap,
    "commands": overheads.measure_commands,
}


def main() -> None:
    all_sections = [*_GENERATED_DATA_SECTIONS, *_REAL_DATA_SECTIONS]
    parser = ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("sections", nargs="*", choices=all_sections, help="default: all")
    parser.add_argument("--data", type=Path, help="the directory of the examples' real files")
    arguments = parser.parse_args()
    sections = arguments.sections or all_sections
    real_data_sections = [name for name in sections if name in _REAL_DATA_SECTIONS]
    if real_data_sections and arguments.data is None:
        parser.error(f"--data is required for: {', '.join(real_data_sections)}")

    for name in sections:
        if name in _GENERATED_DATA_SECTIONS:
            publish_section(_PAGE, name, _GENERATED_DATA_SECTIONS[name]())
    if real_data_sections:
        _publish_real_data_sections(real_data_sections, arguments.data.resolve())


def _publish_real_data_sections(sections: list[str], data_directory: Path) -> None:
    with open_examples_clone(data_directory) as clone:
        clone.run_command("tabstudy", "repro", "--no-report")
        clone.commit_changes()
        for name in sections:
            publish_section(_PAGE, name, _REAL_DATA_SECTIONS[name](clone, data_directory))


if __name__ == "__main__":
    main()
