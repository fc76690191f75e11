"""Parquet, Excel, ARFF and Stata files give their values as written, or an error."""

import re
import zipfile
from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tabstudy.core import limits
from tabstudy.core.errors import TabstudyError
from tabstudy.core.text_format import TextFormat
from tabstudy.inference.proposal import Hints, propose_study
from tabstudy.io import parquet
from tabstudy.io.header import Header
from tabstudy.io.reader import read_chunks, read_sheet
from tests.support import generate_frame

HEADER = Header({"y": ()})
ARFF = """% comment
@RELATION t
@attribute 'net income' numeric
@attribute note string
@attribute y{good,bad}
@data
1.5, 'it\\'s, fine',good
% comment
?,"a, b",bad
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "t"


def test_int96_keeps_far_date(path):
    table = pa.table({"y": [datetime(9999, 12, 31)]})
    pq.write_table(table, path, use_deprecated_int96_timestamps=True)
    assert read_sheet(path, HEADER).cells["y"][0] == datetime(9999, 12, 31)


def test_add_accepts_far_date(path):
    frame = generate_frame(0).assign(
        until=np.resize(np.array(["9999-12-31", "2025-02-03"], "M8[us]"), 400)
    )
    frame.to_parquet(path, use_deprecated_int96_timestamps=True)
    assert propose_study("t", path, Hints("y")).summary.dataset.columns["until"].type == "date"


def test_dictionary_of_seven_gigabytes_is_refused(path):
    column = pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int32), ["a" * 70_000])
    pq.write_table(pa.table({"y": column}), path, store_schema=False)
    with pytest.raises(TabstudyError, match="unpacked size"):
        read_sheet(path, HEADER)


@pytest.mark.parametrize(
    ("column", "options"),
    [
        (pa.array(["a" * 1_000] * 2_000), {"row_group_size": 500}),
        (pa.array([b"a" * 1_000] * 2_000, pa.binary(1_000)), {}),
        (
            pa.array(["a" * 1_000] * 2_000),
            {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"},
        ),
        (pa.array(["a" * 1_000] * 2_000), {"use_dictionary": False}),
        (pa.array([True] * 200_000), {"use_dictionary": False, "column_encoding": "RLE"}),
    ],
    ids=["dictionary", "fixed length", "delta", "plain", "run-length"],
)
def test_limit_applies_to_decoded_size(path, monkeypatch, column, options):
    pq.write_table(pa.table({"y": column}), path, **options)
    assert len(read_sheet(path, HEADER).cells) == len(column)
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 1_000_000)
    with pytest.raises(TabstudyError, match="unpacked size"):
        read_sheet(path, HEADER)


def test_parquet_chunks_are_bounded_in_bytes(path, monkeypatch):
    monkeypatch.setattr(parquet, "_BATCH_BYTES", 100_000)
    pq.write_table(pa.table({"y": ["a" * 1_000] * 2_000}), path)
    row_counts = [len(chunk.cells) for chunk in read_chunks(path, HEADER)]
    assert sum(row_counts) == 2_000
    assert max(row_counts) <= 100


def test_nested_parquet_column_is_excluded(path):
    pq.write_table(pa.table({"tags": [["a"], []], "y": ["p", None]}), path)
    sheet = read_sheet(path, HEADER)
    assert (sheet.nested_columns, list(sheet.cells)) == (["tags"], ["y"])


def write_formula_workbook(path, full_calc_on_load):
    """Write a workbook whose formulas have the stored value 0."""
    source = path.with_suffix(".xlsx")
    pd.DataFrame({"x": [1, 2], "y": ["=A2*0", "=A3*0"]}).to_excel(source, index=False)
    with zipfile.ZipFile(source) as original, zipfile.ZipFile(path, "w") as archive:
        for name in original.namelist():
            content = re.sub(rb"<v ?/>|<v></v>", b"<v>0</v>", original.read(name))
            flag = b'fullCalcOnLoad="%d"' % full_calc_on_load
            archive.writestr(name, content.replace(b'fullCalcOnLoad="1"', flag))


def test_placeholder_formula_value_is_refused(path):
    write_formula_workbook(path, full_calc_on_load=True)
    with pytest.raises(TabstudyError, match="formula in cell B2 has no stored value"):
        read_sheet(path, HEADER)


def test_calculated_zero_is_read(path):
    write_formula_workbook(path, full_calc_on_load=False)
    assert list(read_sheet(path, HEADER).cells["y"]) == [0, 0]


def test_arff_is_read(path):
    path.write_text(ARFF)
    assert read_sheet(path, HEADER).cells.to_dict("list") == {
        "net income": ["1.5", "?"],
        "note": ["it's, fine", "a, b"],
        "y": ["good", "bad"],
    }


@pytest.mark.parametrize("row", ["1,good", "{0 1, 1 a, 2 good}"])
def test_unreadable_arff_row_names_its_line(path, row):
    path.write_text(ARFF + row)
    with pytest.raises(TabstudyError, match="line 10 "):
        read_sheet(path, HEADER)


@pytest.mark.parametrize("version", [114, 118])
def test_stata_is_read(path, version):
    frame = pd.DataFrame({"x": [1.5, 2.5], "y": pd.Categorical(["good", "bad"])})
    frame.to_stata(path, write_index=False, version=version)
    assert read_sheet(path, HEADER).cells.to_dict("list") == frame.to_dict("list")


@pytest.mark.parametrize("size", [20, -20])
def test_truncated_stata_is_refused(path, size):
    pd.DataFrame({"y": np.arange(50.0)}).to_stata(path, write_index=False)
    path.write_bytes(path.read_bytes()[:size])
    with pytest.raises(TabstudyError, match="not a valid Stata file"):
        read_sheet(path, HEADER)


def test_unsupported_format_is_named(path):
    pd.DataFrame({"y": [1]}).to_feather(path)
    with pytest.raises(TabstudyError, match="Feather is not supported"):
        read_sheet(path, HEADER)


def test_text_option_is_refused_for_binary_format(path):
    pd.DataFrame({"y": [1]}).to_parquet(path)
    with pytest.raises(TabstudyError, match="takes no encoding"):
        read_sheet(path, HEADER, TextFormat(encoding="cp1250"))
