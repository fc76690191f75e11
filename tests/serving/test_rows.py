"""A row is read as in training: alone or among others, and from any kind of file."""

import gzip
import json
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from tabstudy.core.errors import TabstudyError
from tabstudy.inference.proposal import Hints, propose_study
from tabstudy.io import delimited
from tabstudy.parsing.conventions import Notation
from tabstudy.serving.preparation import Preparation
from tabstudy.serving.rows import RowReader

ROW_COUNT = 120
RANDOM = np.random.RandomState(0)
TIMESTAMPS = pd.Timestamp("2024-01-01") + pd.to_timedelta(RANDOM.randint(0, 9**6, ROW_COUNT), "min")
MEMBERS = pd.DataFrame(
    {
        "customer_id": [f"{n:06}" for n in range(ROW_COUNT)],
        "zip": RANDOM.choice(["02134", "07030", "94110"], ROW_COUNT),
        "when": TIMESTAMPS.strftime("%Y-%m-%dT%H:%M:00-05:00"),
        "member": RANDOM.choice(["TRUE", "FALSE"], ROW_COUNT),
        "rate": [f"{n}%" for n in RANDOM.randint(0, 41, ROW_COUNT)],
        "plan": RANDOM.choice(["None", "Gold", "Silver"], ROW_COUNT),
        "region": RANDOM.choice(["NA", "EU", "APAC"], ROW_COUNT),
        "at": TIMESTAMPS.strftime("%H:%M"),
        "y": RANDOM.randn(ROW_COUNT).round(2),
    }
)
TYPED = MEMBERS.assign(
    zip=MEMBERS["zip"].astype(int),
    when=TIMESTAMPS + pd.Timedelta(hours=5),
    member=MEMBERS["member"] == "TRUE",
    rate=MEMBERS["rate"].str.rstrip("%").astype(float) / 100,
    at=TIMESTAMPS.time,
)


def build_reader(directory, frame, **options):
    """Build the reader of a model of `frame`, by a round trip through the manifest's JSON."""
    frame.to_csv(directory / "train.csv", index=False, **options)
    summary = propose_study("t", directory / "train.csv", Hints("y")).summary
    saved = Preparation.model_validate_json(Preparation.from_summary(summary).model_dump_json())
    return RowReader(saved, list(saved.derivation.features), directory)


def make_frame(cells):
    cells = np.resize(cells, ROW_COUNT)
    return pd.DataFrame({"x": cells, "z": np.arange(ROW_COUNT) % 7, "y": MEMBERS["y"]})


def read_text(reader, directory, text, **notation_options):
    (directory / "new.csv").write_text(text)
    return reader.read(directory / "new.csv", notation=Notation(**notation_options))


def write_workbook(path, frame):
    frame.to_excel(path, index=False)
    book = openpyxl.load_workbook(path)
    for cell in book.active["E"][1:]:
        cell.number_format = "0.0%"
    book.save(path)
    return path


def write_zip(path, frame):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("export/members.csv", frame.to_csv(index=False))
        archive.writestr("README.txt", "Members")
    return path


def write_bytes(path, content):
    path.write_bytes(content)
    return path


FORMATS = {
    "pd.read_csv": lambda directory: pd.read_csv(directory / "train.csv"),
    "dicts": lambda directory: pd.DataFrame(MEMBERS.to_dict("records"), dtype=object),
    "Excel": lambda directory: write_workbook(directory / "t.xlsx", TYPED),
    "Parquet": lambda directory: write_bytes(
        directory / "t.parquet", TYPED.assign(rate=100 * TYPED["rate"]).to_parquet()
    ),
    "zip": lambda directory: write_zip(directory / "t.zip", MEMBERS),
    "gzip": lambda directory: write_bytes(
        directory / "t.gz", gzip.compress(MEMBERS.to_csv().encode())
    ),
    "JSON Lines": lambda directory: write_bytes(
        directory / "t.jsonl", "\n".join(map(json.dumps, MEMBERS.to_dict("records"))).encode()
    ),
}


@pytest.fixture(scope="module")
def members(tmp_path_factory):
    directory = tmp_path_factory.mktemp("members")
    return build_reader(directory, MEMBERS), directory


def test_training_csv_is_parsed(members):
    reader, directory = members
    features = reader.read(directory / "train.csv").features
    for name in ("zip", "plan", "region"):
        assert list(features[name]) == list(MEMBERS[name])
    assert list(features["when_hour"]) == list(TYPED["when"].dt.hour)
    np.testing.assert_allclose(features["rate"], 100 * TYPED["rate"])
    np.testing.assert_allclose(features["at"], TIMESTAMPS.hour + TIMESTAMPS.minute / 60)


@pytest.mark.parametrize("file_format", FORMATS)
def test_format_matches_csv(members, file_format):
    reader, directory = members
    expected = reader.read(directory / "train.csv").features
    rows = reader.read(FORMATS[file_format](directory))
    pd.testing.assert_frame_equal(rows.features, expected)
    assert rows.notes == []


def test_single_row_matches_batch(members):
    reader, directory = members
    frame = pd.read_csv(directory / "train.csv")
    alone = [reader.read(frame[index : index + 1]).features for index in range(30)]
    together = reader.read(frame).features[:30]
    pd.testing.assert_frame_equal(pd.concat(alone, ignore_index=True), together)


def test_chunks_match_whole_file(members, monkeypatch):
    reader, directory = members
    whole = reader.read(directory / "train.csv")
    monkeypatch.setattr(delimited, "_CHUNK_BYTES", 2_000)
    pieces = list(reader.read_pieces(directory / "train.csv"))
    assert len(pieces) > 3
    joined = pd.concat([piece.features for piece in pieces], ignore_index=True)
    pd.testing.assert_frame_equal(joined, whole.features)


def test_training_decimal_mark_is_applied(tmp_path):
    reader = build_reader(tmp_path, make_frame(["1,34", "1,947", "4,2"]))
    assert list(read_text(reader, tmp_path, 'x,z\n"1,417",0\n').features["x"]) == [1.417]
    assert list(reader.read(pd.DataFrame({"x": [1.417], "z": [0]})).features["x"]) == [1.417]


def test_unambiguous_decimal_comma_is_detected(tmp_path):
    reader = build_reader(tmp_path, make_frame(["1.34", "1.947", "4.2"]))
    assert list(read_text(reader, tmp_path, "x;z\n1,417;0\n2,5;1\n").features["x"]) == [1.417, 2.5]


@pytest.mark.parametrize("text", ["x;z\n1,417;0\n", 'x,z\n"1,417",0\n"2,5",1\n'])
def test_ambiguous_decimal_comma_needs_option(tmp_path, text):
    reader = build_reader(tmp_path, make_frame(["1.34", "1.947", "4.2"]))
    with pytest.raises(TabstudyError, match="--decimal"):
        read_text(reader, tmp_path, text)
    assert read_text(reader, tmp_path, text, decimal=",").features["x"][0] == 1.417


@pytest.fixture
def day_first_reader(tmp_path):
    return build_reader(tmp_path, make_frame([f"{13 + n % 15}/03/{40 + n}" for n in range(60)]))


def test_training_date_order_and_century_are_applied(day_first_reader, tmp_path):
    rows = read_text(day_first_reader, tmp_path, "x,z\n01/02/45,0\n01/02/03,0\n")
    assert list(rows.cleaned["x"]) == [pd.Timestamp("1945-02-01"), pd.Timestamp("2003-02-01")]


def test_other_date_order_needs_option(day_first_reader, tmp_path):
    month_first = "x,z\n01/02/45,0\n02/28/45,0\n"
    with pytest.raises(TabstudyError, match="training had the day first"):
        read_text(day_first_reader, tmp_path, month_first)
    rows = read_text(day_first_reader, tmp_path, month_first, dayfirst=False)
    assert list(rows.cleaned["x"].dt.month) == [1, 2]


@pytest.mark.parametrize(("cells", "expected"), [([0.1, 0.25, 0.4], 0.24), ([10.5, 25, 40], 24)])
def test_percentage_uses_training_scale(tmp_path, cells, expected):
    reader = build_reader(tmp_path, make_frame(cells))
    assert list(read_text(reader, tmp_path, "x,z\n24%,0\n").features["x"]) == [expected]


def test_utc_offset_is_ignored_if_training_had_none(tmp_path):
    reader = build_reader(tmp_path, make_frame(TIMESTAMPS.astype(str)))
    rows = read_text(reader, tmp_path, "x,z\n2024-05-01T10:30:00+02:00,0\n")
    assert list(rows.features["x_hour"]) == [10]


def test_empty_rows_and_outliers_get_notes(tmp_path):
    reader = build_reader(tmp_path, make_frame([1.5, 2.5, 4.0]))
    rows = read_text(reader, tmp_path, "name,x,z\na,2,1\n,,\nb,5,1\nTotal,700,2\n,,\n")
    np.testing.assert_array_equal(rows.features["x"], [2, np.nan, 5, 700])
    assert rows.notes == [
        "1 of the rows, from data row 2, have no readable value. Their predictions mean nothing.",
        '1 of the numbers in "x", such as 700, lie far outside the training range, 1.5 to 4.',
        "Rows that are not data have no prediction: 1 blank.",
    ]


def test_outlier_date_gets_note(tmp_path):
    reader = build_reader(tmp_path, make_frame(["2024-01-01", "2024-06-15", "2024-12-31"]))
    rows = read_text(reader, tmp_path, "x,z\n2025-06-01,1\n9999-12-31,1\n,1\n")
    assert rows.notes == [
        '1 of the dates in "x", such as 9999-12-31, lie far outside the training range, '
        "2024-01-01 to 2024-12-31."
    ]


def test_date_part_does_not_overwrite_column(tmp_path):
    frame = make_frame(TIMESTAMPS.strftime("%Y-%m-%d")).assign(
        x_month=np.arange(ROW_COUNT) % 9 + 100
    )
    features = build_reader(tmp_path, frame).read(frame).features
    assert list(features["x_month"]) == list(frame["x_month"])
    assert list(features["x_month_"]) == list(TIMESTAMPS.month)


def test_headerless_file_is_read_by_position(tmp_path):
    frame = make_frame([1, 2, 3, 4.5])[["y", "x", "z"]]
    frame.to_csv(tmp_path / "t.csv", index=False, header=False)
    summary = propose_study("t", tmp_path / "t.csv", Hints("1", header=False)).summary
    reader = RowReader(Preparation.from_summary(summary), ["2", "3"], tmp_path)
    assert read_text(reader, tmp_path, "2,3\n1,5\n").features.to_numpy().tolist() == [
        [2, 3],
        [1, 5],
    ]
    features = reader.read(pd.read_csv(tmp_path / "t.csv", header=None)).features
    np.testing.assert_array_equal(features, frame[["x", "z"]])
