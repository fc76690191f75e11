"""A cell is read the same alone and in a batch, or refused with the reason."""

import pandas as pd
import pytest

from tabstudy.core.errors import DataError
from tabstudy.core.schema import ColumnSchema, Schema
from tabstudy.io.sheets import Sheet
from tabstudy.parsing import conventions
from tabstudy.parsing.cleaning import clean_column

PERCENTAGES = [f"{value}%" for value in range(1, 31)]


def build_sheet(cells, delimiter):
    return Sheet("t.csv", pd.DataFrame({"x": cells}), delimiter=delimiter)


def learn_schema(column_type, cells, delimiter=","):
    sheet = build_sheet(cells, delimiter)
    declared = Schema(columns={"x": ColumnSchema(type=column_type)})
    return conventions.learn_schema(sheet, dict(sheet.cells.items()), declared)


def read_cells(schema, cells, delimiter=","):
    sheet = build_sheet(cells, delimiter)
    schema = conventions.resolve_file_schema(sheet, dict(sheet.cells.items()), schema)
    return list(pd.Series(clean_column(sheet.cells["x"], schema.columns["x"])[0]))


@pytest.mark.parametrize("cells", [["0.4"], [0.4], ["0.4", "0.12"]])
def test_possible_fraction_asks_for_scale(cells):
    with pytest.raises(DataError, match=r'column "x".*scale of 0.4.*40% or 0.4%'):
        read_cells(learn_schema("number", PERCENTAGES), cells)


@pytest.mark.parametrize("cells", [["0.4", "12", "14"], ["0.4%"], ["0.4", "0.2%"]])
def test_percentages_are_read_in_points(cells):
    assert read_cells(learn_schema("number", PERCENTAGES), cells)[0] == 0.4


@pytest.mark.parametrize("cells", [["1.234"], ["1.234", "1,5", "2,5", "3.5"]])
def test_ambiguous_mark_under_other_delimiter_is_refused(cells):
    with pytest.raises(DataError, match="--decimal"):
        read_cells(learn_schema("number", ["1.5", "2.5"]), cells, delimiter=";")


def test_other_rows_do_not_choose_decimal_mark():
    schema = learn_schema("number", ["1", "2"], delimiter=";")
    assert read_cells(schema, ["1,234"]) == [1234]
    with pytest.raises(DataError, match="--decimal"):
        read_cells(schema, ["1,234", "1,5"])


@pytest.mark.parametrize(
    "cell",
    [
        "2024-03-01 10:00 GMT+0100",
        "2024-03-01 10:00 UTC+1",
        "01/03/2024 04:00 GMT-05:00",
        "1 Mar 2024 2:30 PM +05:30",
        "Fri Mar 01 2024 10:00:00 GMT+0100 (Central European Standard Time)",
    ],
)
def test_offset_is_converted_to_utc(cell):
    cells = [cell, "13/03/2024"]
    assert read_cells(learn_schema("date", cells), cells)[0] == pd.Timestamp("2024-03-01 09:00")


@pytest.mark.parametrize(("zone", "expected"), [("CET", "2024-03-01 09:00:00"), ("IST", "NaT")])
def test_zone_name_is_converted_or_unreadable(zone, expected):
    schema = learn_schema("date", ["2024-03-01T10:00Z"])
    assert str(read_cells(schema, [f"2024-03-01 10:00 {zone}"])[0]) == expected


@pytest.mark.parametrize(
    "years", [(2025, 2035, 2045), (1940, 1950, 1960), (1995, 1999, 2003), range(1920, 1996, 5)]
)
def test_two_digit_years_get_their_century(years):
    cells = [f"16/09/{year % 100:02}" for year in years]
    assert [date.year for date in read_cells(learn_schema("date", cells), cells)] == list(years)
