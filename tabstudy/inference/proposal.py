"""Propose a data set and a study for a new table, with the reason for each choice."""

from dataclasses import dataclass
from pathlib import Path

from tabstudy.core.dataset import Column, Dataset
from tabstudy.core.errors import DataError
from tabstudy.core.memory import release_memory
from tabstudy.core.problem import Problem
from tabstudy.core.schema import Schema
from tabstudy.core.summary import Summary
from tabstudy.core.text_format import UNDECLARED, TextFormat
from tabstudy.inference import targets
from tabstudy.inference.column_types import infer_column
from tabstudy.inference.columns import (
    find_column,
    find_time_columns,
    require_header,
    select_named_columns,
)
from tabstudy.inference.splits import Reasons, choose_split
from tabstudy.io.cells import convert_to_text, filter_by_pattern, match_pattern
from tabstudy.io.header import Header
from tabstudy.io.reader import read_sheet
from tabstudy.io.sheets import Sheet
from tabstudy.parsing.conventions import TWO_DIGIT_YEAR_PATTERN
from tabstudy.parsing.datasets import CleanedDataset, clean_sheets

_IDENTIFIER_SAMPLE_ROWS = 100_000  # inspected to find the identifier with most distinct values
_YEAR_SAMPLE_ROWS = 1_000  # inspected to detect two-digit years


@dataclass(frozen=True)
class Hints:
    """The options of `add`. Each one that is given overrides what would be inferred."""

    target: str
    task: str | None = None
    group: str | None = None
    time: str | None = None
    decimal: str | None = None
    dayfirst: bool | None = None
    lineup: str = "standard"
    test: Path | None = None
    weight: str | None = None
    header: bool = True
    text_format: TextFormat = UNDECLARED


@dataclass(frozen=True)
class Proposal:
    """The inferred settings of a data set and a study, with their reasons."""

    summary: Summary  # of the study as proposed, with its data set and problem
    metrics: list[str]
    lineup: str
    task_reason: str
    reasons: Reasons
    undeclared: dict[str, str]  # the file's columns that the data set leaves out, and why
    encoding: str | None = None  # of the file, if it is text


def propose_study(name: str, path: Path, hints: Hints) -> Proposal:
    """Infer the column types, the task, the metrics and a split that passes the leak audit.

    Args:
        name: The name of the new data set.
        path: The table's file.
        hints: The target, and any settings that are not to be inferred.

    Raises:
        TabstudyError: The file cannot be read, or no study can be made from it.
    """
    sheet = read_sheet(
        path, Header({hints.target: ()}, is_numbered=not hints.header), hints.text_format
    )
    if hints.header:
        require_header(sheet, hints.target)
    sheet, undeclared = select_named_columns(sheet)
    problem = _build_problem_from_hints(name, sheet, hints)
    target = problem.target

    columns = _infer_columns(sheet, problem, hints.dayfirst)
    undeclared |= {key: "it is empty" for key in sheet.cells if key not in columns}
    columns[target], task_reason = targets.declare_target(
        sheet.cells[target], columns[target], hints.task
    )
    cleaned, dataset = _clean_files(name, path, sheet, columns, hints)
    # Free the raw text, which is twice the size of the cleaned table. Create no pydantic model in
    # this function before this line: on first use it takes a snapshot of the locals, which would
    # keep the text alive.
    encoding = sheet.encoding
    del sheet
    release_memory()

    problem = problem.model_copy(update={"classes": targets.infer_classes(cleaned.frame[target])})
    summary, reasons = choose_split(cleaned, dataset, problem)
    metrics = targets.choose_metrics(cleaned.frame[target])
    return Proposal(summary, metrics, hints.lineup, task_reason, reasons, undeclared, encoding)


def _build_problem_from_hints(name: str, sheet: Sheet, hints: Hints) -> Problem:
    """Return a problem with the column roles in `hints`, under the file's column names."""
    target = find_column(hints.target, sheet)
    time = [] if hints.time is None else find_time_columns(hints.time, sheet)
    return Problem(
        dataset=name,
        target=target,
        group=find_column(hints.group, sheet) if hints.group else None,
        time=time[0] if len(time) == 1 else time or None,
        weight=find_column(hints.weight, sheet) if hints.weight else None,
    )


def _infer_columns(sheet: Sheet, problem: Problem, dayfirst: bool | None) -> dict[str, Column]:
    """Return a declaration for each non-empty column. A role overrides the inferred type."""
    columns, group, time = {}, problem.group, problem.time_columns
    for name, cells in sheet.cells.items():
        # The types of the target and the weight are inferred from their values alone.
        ignores_name = name in (problem.target, problem.weight)
        if column := infer_column("" if ignores_name else name, cells, dayfirst):
            columns[name] = column
        elif ignores_name or name in (group, *time):
            raise DataError(f'{sheet.name}: column "{name}" has no values.')
    for name in (*time, problem.weight):
        # It is a row number, or has a name such as `period_id`.
        if name and columns[name].type == "id":
            columns[name] = Column(type="number")
    # With a time, a categorical group identifies the series and remains a predictor.
    if group and not (time and columns[group].type == "category"):
        columns[group] = Column(type="id", missing=columns[group].missing)
    predictor_names = [
        name for name in columns if name not in (problem.target, problem.weight, group)
    ]
    if all(columns[name].type == "id" for name in predictor_names):
        # With no other predictor, use multi-word identifiers, such as addresses, as text.
        for name in predictor_names:
            if match_pattern(convert_to_text(sheet.cells[name]), r"\pL \pL").mean() > 0.5:
                columns[name] = Column(type="text", missing=columns[name].missing)
    return columns


def _clean_files(
    name: str, path: Path, sheet: Sheet, columns: dict[str, Column], hints: Hints
) -> tuple[CleanedDataset, Dataset]:
    """Return the cleaned rows of `sheet` and of any test file, and their data set's settings."""
    files = {"train": _build_file_name("data", path)}
    if hints.test is not None:
        files["test"] = _build_file_name("test", hints.test)
    dataset = Dataset.model_validate(
        {
            "source": "local",
            "files": files,
            "header": hints.header,
            "encoding": hints.text_format.encoding or {},
            "delimiter": hints.text_format.delimiter or {},
            "decimal": hints.decimal,
            "columns": columns,
        }
    )
    sheets = {"train": sheet}
    if hints.test is not None:
        sheets["test"] = read_sheet(hints.test, Header.from_dataset(dataset), hints.text_format)
    cleaned = clean_sheets(name, dataset, sheets)
    identifier = max(
        (key for key, column in columns.items() if column.type == "id"),
        key=lambda key: cleaned.frame[key][:_IDENTIFIER_SAMPLE_ROWS].nunique(),
        default=None,
    )
    dataset = _store_conventions(dataset, cleaned.schema, sheet)
    return cleaned, dataset.model_copy(update={"identifier": identifier})


def _build_file_name(stem: str, path: Path) -> str:
    """Return `stem` with the extension of `path`, such as `data.csv.gz`."""
    suffixes = path.suffixes[-2:] if path.suffix.lower() == ".gz" else path.suffixes[-1:]
    return stem + "".join(suffix.lower() for suffix in suffixes if suffix[1:].isalnum())


def _store_conventions(dataset: Dataset, schema: Schema, sheet: Sheet) -> Dataset:
    """Store the detected date order, century and decimal mark, for later ambiguous files."""
    columns = dict(dataset.columns)
    for name, learned in schema.columns.items():
        if learned.type == "date":
            has_short_years = (
                len(
                    filter_by_pattern(
                        convert_to_text(sheet.cells[name].iloc[:_YEAR_SAMPLE_ROWS]),
                        TWO_DIGIT_YEAR_PATTERN,
                    )
                )
                > 0
            )
            latest_year = learned.latest_year if has_short_years else columns[name].latest_year
            update = {"dayfirst": learned.dayfirst, "latest_year": latest_year}
            columns[name] = columns[name].model_copy(update=update)
    decimal_marks = {
        column.decimal for column in schema.columns.values() if column.type == "number"
    }
    # A decimal point is implied in comma-separated files and in typed formats.
    is_informative = decimal_marks == {","} or (
        decimal_marks == {"."} and sheet.delimiter not in (",", None)
    )
    decimal = decimal_marks.pop() if is_informative else dataset.decimal
    return dataset.model_copy(update={"columns": columns, "decimal": decimal})
