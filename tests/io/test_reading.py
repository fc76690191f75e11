"""Each variant of a file parses to the same table as the clean file, or raises a specific error."""

import csv
import gzip
import io
import json
from itertools import chain

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, reject
from hypothesis import strategies as st

from tabstudy.core import limits
from tabstudy.core.dataset import Dataset
from tabstudy.core.errors import DataError
from tabstudy.core.yaml_files import read_yaml
from tabstudy.io import delimited, encodings, workbooks
from tabstudy.io.header import Header
from tabstudy.io.reader import read_sheet
from tabstudy.parsing.datasets import read_dataset
from tests.support import ROOT

COLUMNS = {"city": "category", "net income": "number", "day": "date"}
DATASET = Dataset.model_validate({"source": "local", "files": {"train": "t"}, "columns": COLUMNS})
CLEAN_CSV = (
    "city,net income,day\nZürich,1234.5,2024-01-31\nKöln,-7.25,2024-02-01\nZürich,,2024-03-15\n"
)
FRAME = pd.read_csv(io.StringIO(CLEAN_CSV), parse_dates=["day"])


def write_to_bytes(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def replace_dates(*spellings):
    text = CLEAN_CSV
    for day, spelling in zip(FRAME["day"], spellings, strict=True):
        text = text.replace(f"{day:%F}", spelling)
    return text


VARIANTS = {
    "semicolons and decimal commas": CLEAN_CSV.replace(",", ";")
    .replace(".", ",")
    .replace("1234", "1.234"),
    "tabs": CLEAN_CSV.replace(",", "\t"),
    "a BOM": CLEAN_CSV.encode("utf-8-sig"),
    "UTF-16": CLEAN_CSV.encode("utf-16"),
    "Windows-1252": CLEAN_CSV.encode("cp1252"),
    "CRLF": CLEAN_CSV.replace("\n", "\r\n"),
    "blank rows": CLEAN_CSV.replace("\nK", "\n\n,,\n  \nK") + "\n\n",
    "a row of no-break spaces": CLEAN_CSV + "\xa0,\u202f,\n",
    "separator rows": CLEAN_CSV.replace("\nK", "\n----,===,- -\nK"),
    "a title": "Income by city, 2024\n\n" + CLEAN_CSV,
    "a total": CLEAN_CSV + "Total,1227.25,\n",
    "spaces and case": CLEAN_CSV.replace("city,net income", " CITY ,Net_Income").replace(
        "Zürich,,", " zürich ,,"
    ),
    "thousands and currency": CLEAN_CSV.replace("1234.5", '"$1,234.50"').replace("-7.25", "(7.25)"),
    "day first": replace_dates("31/01/2024", "01/02/2024", "15/03/2024"),
    "month first": replace_dates("1/31/2024", "2/1/2024", "3/15/2024"),
    "month names": replace_dates("31 Jan 2024", '"February 1, 2024"', "15-Mar-24"),
    "serial dates": replace_dates("45322", "45323", "45366"),
    "a saved index": FRAME.to_csv(),
    "another order": FRAME.iloc[:, ::-1].assign(extra=1).to_csv(index=False),
    "spaces before quotes": CLEAN_CSV.replace(",", ", ").replace("1234.5", '"1,234.5"'),
    "gzip": gzip.compress(CLEAN_CSV.encode("cp1252")),
    "JSON Lines": FRAME.to_json(orient="records", lines=True, date_format="iso"),
    "Parquet": write_to_bytes(FRAME.to_parquet),
    "Excel": write_to_bytes(lambda file: FRAME.to_excel(file, startrow=2)),
}


def read_frame(directory, content, dataset=DATASET):
    for file in dataset.files.values():
        (directory / file).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_dataset("t", dataset, directory).frame


def build_workbook(incomes):
    return write_to_bytes(FRAME.assign(**{"net income": incomes}).to_excel)


def test_numeric_workbook_cell_is_unambiguous(tmp_path):
    assert read_frame(tmp_path, build_workbook([1.234, 7, 12]))["net income"][0] == 1.234


def test_ambiguous_workbook_text_is_rejected(tmp_path):
    with pytest.raises(DataError, match="a decimal or a thousands separator"):
        read_frame(tmp_path, build_workbook(["1.234", 7, 12]))


@pytest.mark.parametrize("variant", VARIANTS)
def test_variant_equals_clean_file(tmp_path, variant):
    frame = read_frame(tmp_path, VARIANTS[variant])
    assert list(frame["city"]) == ["Zürich", "Köln", "Zürich"]
    np.testing.assert_array_equal(frame["net income"], [1234.5, -7.25, np.nan])
    assert list(frame["day"]) == list(FRAME["day"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            replace_dates("01/02/2024", "03/04/2024", "05/06/2024"),
            '"01/02/2024" may have the day or the month',
        ),
        (replace_dates("31/01/2024", "02/28/2024", "05/06/2024"), "Use one order"),
        ("city;net income;day\nKöln;1.234;2024-01-01\n", '"1.234", and nothing shows'),
        (CLEAN_CSV + "Bonn,12", "has 2 cells, where 3 are expected"),
        (
            CLEAN_CSV.replace("net income", "Einkommen"),
            'no column "net income". Found "city", "Einkommen"',
        ),
        (FRAME.assign(x=1).rename(columns={"x": "city"}).to_csv(), 'more than one column "city"'),
        (CLEAN_CSV.replace("1234.5", "many"), 'not a number, such as "many"'),
        ("", "empty"),
        (CLEAN_CSV.replace("ö", "\0").encode(), "NUL byte"),
        ("city,net income,day\n", "no rows"),
        (write_to_bytes(FRAME.to_parquet)[:-20], "Cannot read t"),
        (VARIANTS["gzip"][:-12], "Cannot read t"),
        (VARIANTS["JSON Lines"][:-5], "line 3 is not valid JSON"),
        ("\n\n" + VARIANTS["JSON Lines"][:-5], "line 5 is not valid JSON"),
        (
            write_to_bytes(FRAME.assign(day="=TODAY()").to_excel),
            "formula in cell D2 has no stored value",
        ),
        (VARIANTS["Excel"][:500], "Cannot read t"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_invalid_file_error_names_cause(tmp_path, content, message):
    with pytest.raises(DataError) as error:
        read_frame(tmp_path, content)
    assert message in str(error.value)


def test_adult_header_is_optional(tmp_path):
    adult = Dataset.model_validate(read_yaml(ROOT / "conf/dataset/adult.yaml"))
    row = (
        "25, ?, 226802, 11th, 7, Never-married, Sales, Own-child, Black, Male, 0, 0, 40, Peru, "
        "<=50K.\n"
    )
    headerless = read_frame(tmp_path, "|1x3 Cross validator\n" + row * 3, adult)
    header = ",".join(adult.columns).replace("-", ".").replace("sex", "gender")
    pd.testing.assert_frame_equal(read_frame(tmp_path, f"{header}\n{row * 3}", adult), headerless)
    assert (len(headerless), headerless["education-num"][0], headerless["income"][0]) == (
        6,
        7,
        "<=50K",
    )


CELLS = st.text(st.sampled_from('ab é,;"\t\n1.'), max_size=6).map(lambda text: f"x{text}x")


@given(
    st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=8),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_csv_round_trip(tmp_path, rows, delimiter, encoding):
    with (tmp_path / "t.csv").open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([("one", "two"), *rows])
    try:
        cells = read_sheet(tmp_path / "t.csv", Header({"one": (), "two": ()})).cells
    except DataError as error:
        # A multiline cell whose lines are valid records cannot be told from a stray quote.
        is_record_like = "each of these lines has the 2 fields" in str(error)
        if is_record_like and any("\n" in cell and delimiter in cell for cell in chain(*rows)):
            reject()
        raise
    assert list(cells.itertuples(index=False, name=None)) == rows


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("plain_rows", [0, 3_000])
def test_non_ascii_is_decoded_in_any_block(tmp_path, monkeypatch, encoding, plain_rows):
    monkeypatch.setattr(delimited, "_CHUNK_BYTES", 8_000)
    monkeypatch.setattr(encodings, "_BLOCK_BYTES", 1_000)
    text = "grade,y\n" + 'A,"two\nlines"\n' * plain_rows + "Ü,1\n" * 30
    (tmp_path / "t.csv").write_text(text, encoding)
    cells = read_sheet(tmp_path / "t.csv", Header({"y": ()})).cells
    assert list(cells["grade"]) == ["A"] * plain_rows + ["Ü"] * 30


@pytest.fixture
def workbook():
    content = write_to_bytes(lambda file: FRAME.to_excel(file, index=False))
    return openpyxl.load_workbook(io.BytesIO(content))


def test_merged_cells_share_their_value(tmp_path, workbook):
    workbook.active.merge_cells("A3:A4")
    frame = read_frame(tmp_path, write_to_bytes(workbook.save))
    assert list(frame["city"]) == ["Zürich", "Köln", "Köln"]


def test_hidden_sheet_is_ignored(tmp_path, workbook):
    hidden_sheet = workbook.copy_worksheet(workbook.active)
    hidden_sheet.sheet_state, hidden_sheet["A2"] = "hidden", "Bonn"
    frame = read_frame(tmp_path, write_to_bytes(workbook.save))
    assert list(frame["city"]) == ["Zürich", "Köln", "Zürich"]


WIDE_FRAME = pd.DataFrame(np.ones((2, limits.MAX_COLUMNS + 1), dtype=int)).add_prefix("c")
COLUMN_LIMIT_MESSAGE = "its columns: 5,001 is over the limit of 5,000"


def read_cells(directory, content):
    (directory / "t").write_bytes(content)
    return read_sheet(directory / "t", Header({"c0": ()})).cells


@pytest.mark.parametrize(
    "text",
    [
        WIDE_FRAME.to_csv(index=False),
        WIDE_FRAME.to_json(orient="records", lines=True),
        WIDE_FRAME.to_json(orient="records"),
    ],
    ids=["CSV", "JSON Lines", "a JSON list"],
)
def test_wide_text_fails_early(tmp_path, text):
    with pytest.raises(DataError, match=COLUMN_LIMIT_MESSAGE):
        read_cells(tmp_path, text.encode() + b"\nmalformed")


def test_json_lines_fail_at_column_limit(tmp_path):
    lines = [json.dumps({name: 1}) for name in WIDE_FRAME]
    with pytest.raises(DataError, match=COLUMN_LIMIT_MESSAGE):
        read_cells(tmp_path, "\n".join([*lines, "not JSON"]).encode())


def test_wide_parquet_fails_on_footer(tmp_path):
    content = write_to_bytes(WIDE_FRAME.to_parquet)
    with pytest.raises(DataError, match=COLUMN_LIMIT_MESSAGE):
        read_cells(tmp_path, content[:4] + bytes(1_000) + content[1_004:])  # with damaged cells


def test_wide_workbook_fails_before_loading(tmp_path, monkeypatch):
    content = write_to_bytes(lambda file: WIDE_FRAME.to_excel(file, index=False))
    monkeypatch.delattr(workbooks.CalamineWorkbook, "get_sheet_by_name")
    with pytest.raises(DataError, match=COLUMN_LIMIT_MESSAGE):
        read_cells(tmp_path, content)


def test_unused_wide_sheet_is_ignored(tmp_path):
    workbook = openpyxl.load_workbook(io.BytesIO(VARIANTS["Excel"]))
    workbook.create_sheet("wide").append(list(WIDE_FRAME))
    assert list(read_frame(tmp_path, write_to_bytes(workbook.save))["city"]) == [
        "Zürich",
        "Köln",
        "Zürich",
    ]
