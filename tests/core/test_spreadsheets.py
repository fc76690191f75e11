import csv
import io

import pandas as pd
import pytest

from tabstudy.core.spreadsheets import write_csv


def write_cell(text):
    file = io.BytesIO()
    write_csv(pd.DataFrame({"label": [text]}), file, header=False)
    return next(csv.reader(io.StringIO(file.getvalue().decode(), newline="")))[0]


@pytest.mark.parametrize("text", ["+ve", "-N0001x", "-3", "-1e-5", "+/-", "@alice", "-5 to 0"])
def test_literal_is_unchanged(text):
    assert write_cell(text) == text


@pytest.mark.parametrize(
    "text", ["=x", "+SUM(1)", "-2-3", "-A1", "+x-B22", "@SUM(1)", "-cmd|x!y", "\tx", "=\n1"]
)
def test_formula_is_escaped(text):
    assert write_cell(text) == f"'{text}"
