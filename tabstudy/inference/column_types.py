"""Infer a column's type from its name and cells."""

import re
from collections import Counter
from collections.abc import Callable
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tabstudy.core import limits
from tabstudy.core.dataset import Column
from tabstudy.core.schema import ColumnSchema
from tabstudy.inference.units import infer_units
from tabstudy.io.cells import MISSING_TOKENS, build_text_array, convert_to_text, filter_by_pattern
from tabstudy.parsing import dates, numbers
from tabstudy.preparation import naming

# The sample in which values are counted, and the smaller one on which each parser is tried.
_COUNT_SAMPLE_ROWS, _PARSE_SAMPLE_ROWS = 50_000, 1_000
_MIN_MATCH_FRACTION = 0.9  # allows for malformed cells
# The distinct values that a column needs to be an identifier by name, or numeric despite words.
_HIGH_CARDINALITY = 20
_MAX_PLACEHOLDERS = 5  # with more distinct placeholders, they are the column's real values
_MAX_ROWS_PER_IDENTIFIER = 50  # a more frequent value can be learned from, as a category
_MAX_CATEGORY_UNIQUE_FRACTION = 0.8  # distinct values per row, above which a category is useless
_MIN_UNIQUE_TEXTS = 50  # fewer distinct phrases work as well as a category
_STRAY_CHARACTERS = "_*~#"  # left beside numbers by exports and footnotes
# Missing-value placeholders: underscores alone or around a cell, a run of symbols, or \N.
_PLACEHOLDER_PATTERN = r"^(_+|_+[^_]+_+|(\w*[!@#$%^&*]){3,}\w*|\\N)$"
# One or two words, three with no digit, or a surname and a comma. A product's name is longer.
_PERSONAL_NAME_PATTERN = re.compile(r"\S+( \S+)?|[^\d ]+( [^\d ]+){2}|[^\d,]+, \D+")
_EMAIL_PATTERN = re.compile(r"\S+@\S+\.\w+")
_DATE_NAME_PATTERN = re.compile(r"\b(date|datum|timestamp|datetime)\b")
_PERIOD_NAME_PATTERN = re.compile(r"month|period|\bday\b|\bdt\b|yyyy")


class _Sample:
    """A sample of a column's cells as text, without missing values and placeholders."""

    def __init__(self, cells: pd.Series) -> None:
        text = pc.utf8_trim_whitespace(
            convert_to_text(_sample_cells(cells, _COUNT_SAMPLE_ROWS)).drop_null()
        )
        is_blank = pc.is_in(pc.utf8_lower(text), build_text_array(MISSING_TOKENS))
        self.na_count = int(pc.sum(pc.equal(text, "NA")).as_py() or 0)
        self.text = text.filter(pc.invert(is_blank))
        self.missing = _find_frequent_values(filter_by_pattern(self.text, _PLACEHOLDER_PATTERN))
        if len(self.missing) > _MAX_PLACEHOLDERS or len(self.missing) == len(self.text.unique()):
            self.missing = []
        self.text = self.text.filter(pc.invert(pc.is_in(self.text, build_text_array(self.missing))))
        self.unique_count = len(self.text.unique())
        self.counts = Counter(self.text[:: len(self.text) // _PARSE_SAMPLE_ROWS + 1].to_pylist())
        # Frequent non-numeric tokens, such as `unknown`, which mark missing values among numbers or
        # dates. A rare token is reported as unreadable instead.
        self.words = _find_frequent_values(filter_by_pattern(self.text, r"^\D*$"))[
            :_MAX_PLACEHOLDERS
        ]

    def compute_match_fraction(
        self, predicate: Callable[[str], object], skip_words: bool = False
    ) -> float:
        """Return the fraction of cells that satisfy `predicate`.

        With `skip_words`, the cells in `self.words` are not counted.
        """
        counts = {
            cell: count
            for cell, count in self.counts.items()
            if not (skip_words and cell in self.words)
        }
        return sum(count for cell, count in counts.items() if predicate(cell)) / max(
            sum(counts.values()), 1
        )

    def is_mostly_matched(self, predicate: Callable[[str], object]) -> bool:
        """Return whether at least `_MIN_MATCH_FRACTION` of the cells satisfy `predicate`.

        In a high-cardinality column, the cells in `self.words` are not counted.
        """
        most_frequent = [
            cell for cell, _ in self.counts.most_common(_HIGH_CARDINALITY) if cell not in self.words
        ]
        # Return early, to avoid parsing the other cells.
        if not any(map(predicate, most_frequent or self.words)):
            return False
        has_high_cardinality = self.unique_count - len(self.words) >= _HIGH_CARDINALITY
        # If words fill nearly the whole column, they are its values and the other cells are errors.
        skip_words = (
            has_high_cardinality
            and self.compute_match_fraction(lambda cell: cell in self.words) < 0.99
        )
        return self.compute_match_fraction(predicate, skip_words) >= _MIN_MATCH_FRACTION


def _sample_cells(cells: pd.Series, max_rows: int) -> pd.Series:
    if len(cells) <= max_rows:
        return cells
    return cells.iloc[np.sort(np.random.default_rng(0).choice(len(cells), max_rows, replace=False))]


def _find_frequent_values(text: pa.Array) -> list[str]:
    """Return the values frequent enough to be written to the settings, most frequent first."""
    counts = text.value_counts()
    counts = counts.filter(pc.greater_equal(counts.field("counts"), limits.MIN_ROWS_TO_STORE))
    return [
        entry["values"] for entry in sorted(counts.to_pylist(), key=lambda entry: -entry["counts"])
    ]


def infer_column(name: str, cells: pd.Series, dayfirst: bool | None) -> Column | None:
    """Infer the declaration that parses a column best.

    Args:
        name: The column's name, or "" to infer the type from the cells alone.
        cells: The column as it was read.
        dayfirst: Whether dates have the day before the month, or None if that is not declared.

    Returns:
        The declaration, or None if every value is missing.
    """
    if _is_plain_float(name, cells):
        return Column(type="number")
    if cells.dtype.kind in "Mm" and cells.notna().any():
        return Column(type="date" if cells.dtype.kind == "M" else "time")
    sample = _Sample(cells)
    if not sample.counts:
        # The sample may have missed the values of a sparse column: retry without the blanks.
        present = cells[
            ~convert_to_text(cells).fill_null("").to_pandas().str.lower().isin(MISSING_TOKENS).array
        ]
        return infer_column(name, present, dayfirst) if 0 < len(present) < len(cells) else None
    if _is_row_number(name, cells) or _is_identifier_column(name, sample):
        return Column(type="id", missing=sample.missing)
    return (
        _infer_date_column(name, sample, dayfirst)
        or _infer_number_column(name, sample)
        or _infer_time_column(sample)
        or _infer_string_column(name, sample)
    )


def _is_plain_float(name: str, cells: pd.Series) -> bool:
    """Return whether the first cells are plain numbers, not all integers (a fast path)."""
    first_cells = cells.iloc[:_COUNT_SAMPLE_ROWS]
    if cells.dtype.kind == "f":
        values = first_cells.to_numpy(dtype=float, na_value=np.nan)
    elif isinstance(cells.dtype, pd.StringDtype):
        try:
            values = np.array(convert_to_text(first_cells).cast(pa.float64()))
        except pa.ArrowInvalid:
            return False
    else:
        return False
    has_fractions = (values > np.floor(values)).any()
    return bool(has_fractions) and not _DATE_NAME_PATTERN.search(naming.normalize_name(name))


def _is_row_number(name: str, cells: pd.Series) -> bool:
    """Return whether a column is a row number: 0, 1, 2, … or 1, 2, 3, …."""
    if len(cells) < 2 or str(cells.iloc[0]).strip() not in ("0", "1", "0.0", "1.0"):
        return False
    is_time_counter = naming.normalize_name(name) in (
        "t",
        "time",
        "day",
        "week",
        "month",
        "period",
        "year",
    )
    steps = np.diff(pd.to_numeric(cells.iloc[:_PARSE_SAMPLE_ROWS], errors="coerce").astype(float))
    return not is_time_counter and bool((steps == 1).all())


def _is_identifier_column(name: str, sample: _Sample) -> bool:
    """Return whether a column identifies a row or a person."""
    if sample.unique_count < min(_HIGH_CARDINALITY, len(sample.text)) or sample.unique_count < 3:
        return False
    rows_per_value = len(sample.text) / sample.unique_count
    if naming.is_person(name):
        is_code = (
            sample.compute_match_fraction(lambda cell: re.search(r"\d", cell))
            >= _MIN_MATCH_FRACTION
        )
        # A `subject` or `policy` without digits may be a topic.
        return is_code or naming.normalize_name(name) not in ("subject", "policy")
    if naming.is_identifier(name):
        # `product_id` identifies the row only in a table of products.
        if naming.is_shared_entity(name):
            return rows_per_value < 1.25
        return rows_per_value <= _MAX_ROWS_PER_IDENTIFIER or naming.normalize_name(name) == "id"
    # A column named `mobile` may also count phones, or measure their use.
    is_measure = (
        sample.compute_match_fraction(lambda cell: re.fullmatch(r"-?\d{1,6}|\d*\.\d+", cell)) > 0.5
    )
    if naming.is_contact(name) and not is_measure:
        return True
    # The threshold is lower because some personal names are longer than the pattern allows.
    if (
        naming.normalize_name(name) == "name"
        and sample.compute_match_fraction(_PERSONAL_NAME_PATTERN.fullmatch) >= 0.8
    ):
        return True
    if sample.compute_match_fraction(_EMAIL_PATTERN.fullmatch) >= _MIN_MATCH_FRACTION:
        return True
    # A float cannot hold 16 digits exactly, so such values are not measurements.
    is_long = (
        sample.compute_match_fraction(lambda cell: re.fullmatch(r"-?\d{16,}", cell))
        >= _MIN_MATCH_FRACTION
    )
    return is_long and rows_per_value <= _MAX_ROWS_PER_IDENTIFIER


def _infer_date_column(name: str, sample: _Sample, dayfirst: bool | None) -> Column | None:
    if sample.unique_count > 1 and sample.is_mostly_matched(
        lambda cell: cell[0].isalpha() and dates.read_month(cell) > 0
    ):
        return Column(type="month", missing=sample.missing)
    schema, normalized_name = ColumnSchema(type="date"), naming.normalize_name(name)
    has_date_name = _DATE_NAME_PATTERN.search(normalized_name) or naming.is_birth_date(name)
    reaches_month_end = any(re.match(r"(2[89]|3[01])\.", cell) for cell in sample.counts)

    def is_date(cell: str) -> bool:
        is_compact = _PERIOD_NAME_PATTERN.search(normalized_name) and re.fullmatch(
            r"(19|20)\d{4}(\d\d)?", cell
        )
        has_short_year = re.fullmatch(r"(\d\d?)\.\d\d?\.\d\d", cell)
        if has_short_year and not has_date_name and len(cell) < 8 and not reaches_month_end:
            return False  # 1.2.10 is a version
        is_candidate = (
            dates.is_date_like(cell) or _DATE_NAME_PATTERN.search(normalized_name) or is_compact
        )
        return bool(is_candidate) and dates.read_date(cell, schema) is not None

    if not sample.is_mostly_matched(is_date):
        return None
    # A birth date is never in the future. The current year is stored, so that two-digit years are
    # parsed the same way later.
    latest_year = date.today().year if naming.is_birth_date(name) else None
    missing = sample.missing + sample.words
    return Column(type="date", missing=missing, dayfirst=dayfirst, latest_year=latest_year)


def _infer_number_column(name: str, sample: _Sample) -> Column | None:
    cells = [cell for cell in sample.counts if cell not in sample.words]
    stray_characters = "".join(
        mark for mark in _STRAY_CHARACTERS if any(mark in (cell[0], cell[-1]) for cell in cells)
    )
    is_integer = all(cell.isdecimal() for cell in cells)
    has_leading_zeros = any(re.fullmatch(r"0\d{3,}", cell) for cell in cells)
    is_label = naming.is_code(name) or naming.is_identifier(name) or naming.is_person(name)
    if (has_leading_zeros and "time" not in naming.normalize_name(name)) or (
        is_integer and is_label
    ):
        return None

    bounds = [cell for cell in cells if re.match(r"[<>≤≥]|[\d.,]+ ?\+", cell)]
    # With fewer than three plain numbers beside them, `<18` and `65+` are the labels of bins.
    has_limits = bool(bounds) and len(cells) - len(bounds) >= 3
    units = {} if is_integer else infer_units({cell: sample.counts[cell] for cell in cells})
    schema = ColumnSchema(type="number", units=units, limits=has_limits)
    if not sample.is_mostly_matched(
        lambda cell: np.isfinite(numbers.read_number(cell.strip(stray_characters + ' "'), schema))
    ):
        return None
    missing = sample.missing + sample.words
    return Column(
        type="number", missing=missing, strip=stray_characters, units=units, limits=has_limits
    )


def _infer_time_column(sample: _Sample) -> Column | None:
    schema = ColumnSchema(type="time")

    def is_time(cell: str) -> bool:
        has_time_format = re.match(r"-?\d+ ?[:a-zA-Z]|\d+[.,]\d+ ?[a-zA-Z]|PT?\d", cell)
        return bool(has_time_format and np.isfinite(dates.read_hours(cell, schema)))

    is_clock = any(":" in cell for cell in sample.counts)
    # A few values such as `3m` and `6m` work as well as a category.
    if (is_clock or sample.unique_count > 10) and sample.is_mostly_matched(is_time):
        return Column(type="time", missing=sample.missing + sample.words)
    return None


def _infer_string_column(name: str, sample: _Sample) -> Column:
    """Declare a column that is no date, number or time as text, identifier or category."""
    row_count, unique_count = len(sample.text), sample.unique_count
    mean_spaces = sum(cell.count(" ") for cell in sample.counts) / len(sample.counts)
    has_words = sample.compute_match_fraction(lambda cell: re.search(r"[^\W\d_]{3}", cell)) > 0.5
    # Phrases of four or more words are free text. Shorter ones are if they seldom repeat, or if the
    # name suggests it.
    is_varied = naming.is_free_text(name) or (
        unique_count > 0.25 * row_count and not naming.is_shared_entity(name)
    )
    is_free_text = mean_spaces >= 3 or (mean_spaces >= 0.5 and is_varied)
    if (
        unique_count > min(_MIN_UNIQUE_TEXTS, _MAX_CATEGORY_UNIQUE_FRACTION * row_count)
        and has_words
        and is_free_text
    ):
        return Column(type="text", missing=sample.missing)
    # In a smaller sample, even a category's values may all differ.
    if unique_count > _MAX_CATEGORY_UNIQUE_FRACTION * row_count > 10:
        return Column(type="id", missing=sample.missing)
    return Column(
        type="category", missing=sample.missing, keep=["NA"] if _is_na_a_code(sample) else []
    )


def _is_na_a_code(sample: _Sample) -> bool:
    """Return whether NA is a code (North America, Namibia) among other upper-case codes."""
    answers = {"YES", "NO", "TRUE", "FALSE", "LOW", "MID", "HIGH", "GOOD", "BAD", "MALE", "PASS"}
    values = set(sample.counts)
    are_codes = all(re.fullmatch(r"[A-Z]{2,5}", cell) for cell in values) and not values & answers
    return sample.na_count >= limits.MIN_ROWS_TO_STORE and are_codes
