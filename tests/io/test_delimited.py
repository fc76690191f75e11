"""No record of delimited text is lost, merged or garbled without an error or a count."""

import gzip

import pytest

from tabstudy.core import limits
from tabstudy.core.errors import DataError, TabstudyError
from tabstudy.core.text_format import TextFormat, parse_text_format
from tabstudy.io import delimited, encodings
from tabstudy.io.header import Header
from tabstudy.io.reader import read_chunks, read_sheet

ROW_COUNT = 400


@pytest.fixture
def read_content(tmp_path, monkeypatch):
    """Read content in blocks small enough that the file has several."""
    monkeypatch.setattr(delimited, "_CHUNK_BYTES", 4_000)
    monkeypatch.setattr(encodings, "_BLOCK_BYTES", 500)

    def write_and_read(content, numbered=False, **options):
        path = tmp_path / "t"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_sheet(path, Header({"y": ()}, is_numbered=numbered), TextFormat(**options))

    return write_and_read


def build_text(notes, delimiter=",", column=2):
    """Return a table whose note is `notes[line_number]`, or else "ok"."""
    rows = [["x", "y"]] + [[str(number), str(number % 2)] for number in range(2, ROW_COUNT + 2)]
    for line_number, row in enumerate(rows, start=1):
        row.insert(column, notes.get(line_number, "note" if line_number == 1 else "ok"))
    return "".join(delimiter.join(row) + "\n" for row in rows)


@pytest.mark.parametrize("delimiter", [",", "\t", ", ", " "])
@pytest.mark.parametrize("column", [0, 1, 2])
@pytest.mark.parametrize(
    "notes",
    [
        {101: '"urgent'},
        {101: '"', 301: '"'},
        {101: '"', 102: '"'},
        {101: '"urgent', 301: '27"'},
        {101: '"urgent', 301: '"late"'},
    ],
    ids=["unclosed", "dittos", "adjacent dittos", "inch mark", "later quoted cell"],
)
def test_stray_quote_names_its_line(read_content, notes, column, delimiter):
    with pytest.raises(DataError, match="line 101"):
        read_content(build_text(notes, delimiter, column))


def test_quoted_rows_are_refused(read_content):
    with pytest.raises(DataError, match="line 101 .* ends in line 102"):
        read_content(build_text({101: '"1,0,ok\n2,1,ok"'}))


def test_stray_quote_in_header_names_its_line(read_content):
    with pytest.raises(DataError, match="line 1 "):
        read_content(build_text({1: '"note', 30: '27"'}))


def test_unclosed_quote_stops_at_cell_limit(read_content, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELL_CHARACTERS", 1_000)
    with pytest.raises(DataError, match="line 101 is over the limit of 1,000"):
        read_content(build_text({101: '"urgent'}))


@pytest.mark.parametrize("line_number", [5, 300])
@pytest.mark.parametrize(
    ("raw_cell", "expected"),
    [
        ('27" screen', '27" screen'),
        ('""""', '"'),
        ("a" * 150_000, "a" * 150_000),
        ('"one\ntwo"', "one\ntwo"),
        ('"Dear Sir,\nyes, no, maybe"', "Dear Sir,\nyes, no, maybe"),
        ('"Hello\nyes, no, maybe"', "Hello\nyes, no, maybe"),
        ('"1,2,3,4\n\n5"', "1,2,3,4\n\n5"),
        ('  "a, b"', "a, b"),
    ],
    ids=lambda text: text[:12],
)
def test_unusual_cell_is_read_in_any_line(read_content, line_number, raw_cell, expected):
    cells = read_content(build_text({line_number: raw_cell})).cells
    assert list(cells["x"]) == [str(number) for number in range(2, ROW_COUNT + 2)]
    assert cells["note"][line_number - 2] == expected


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_multiline_header_is_read(read_content, newline):
    cells = read_content('Title\n\n"net\nincome",y\n1,2\n3,4\n'.replace("\n", newline)).cells
    assert cells.to_numpy().tolist() == [["1", "2"], ["3", "4"]]


@pytest.mark.parametrize("row", ["#1200,1,ok,extra", "#1200,1", "#1200", "#N/A,1"])
def test_ragged_row_with_hash_is_not_a_comment(read_content, row):
    with pytest.raises(DataError, match=f"line {ROW_COUNT + 2},"):
        read_content(build_text({}) + row)


def test_line_number_counts_blank_and_continued_lines(read_content):
    with pytest.raises(DataError, match="line 7,"):
        read_content('Title\nx,y\n"a\nb",1\n\nc,2\nd,3,4\n')


@pytest.mark.parametrize("notes", [{}, {300: ' "padded"'}], ids=["Arrow", "csv"])
def test_skipped_rows_are_counted_by_reason(read_content, notes):
    header, rows = build_text(notes).split("\n", 1)
    sheet = read_content(
        f"Sales\n{header}\ncount,paid late,remark\n{rows},,\n-----\n--,--,--\n# page 2\n"
        f"{header}\n{rows}Total,400,\n"
    )
    assert len(sheet.cells) == 2 * ROW_COUNT
    assert sheet.skipped == {
        "title": 1,
        "second_header": 1,
        "blank": 1,
        "ruled": 2,
        "comment": 1,
        "repeated_header": 1,
        "total": 1,
    }


@pytest.mark.parametrize("first_row", ["unknown,1,rare", "unknown,unknown,ok", "<1,?,rare"])
def test_irregular_first_row_is_not_a_second_header(read_content, first_row):
    text = build_text({}).replace("\n", f"\n{first_row}\n", 1)
    assert len(read_content(text).cells) == ROW_COUNT + 1


def test_chunks_are_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_CHUNK_BYTES", 2_000)
    (tmp_path / "t").write_text(build_text({5: '27"'}))
    row_counts = [len(chunk.cells) for chunk in read_chunks(tmp_path / "t", Header({"y": ()}))]
    assert sum(row_counts) == ROW_COUNT
    assert max(row_counts) < ROW_COUNT / 2


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a;y\n1 Road, Flat 0, Town;0\n2 Road, Flat 1, Town;1\n", "2 Road, Flat 1, Town"),
        ('"a","y",\n1,0\n2,1\n', "2"),
        ("a,y\n1,0,\n2,1,\n", "2"),
        ("     a    y\n  9.10    0 \n 16.51    1\n", "16.51"),
        ('"a" "y"\n"1" "p, q" 0\n"2" "r s" 1\n', "r s"),
        ("a,y\nx|y|z,0\nz|y|x,1\n", "z|y|x"),
    ],
    ids=["semicolon", "header comma", "row comma", "spaces", "R row names", "pipes in cells"],
)
def test_layout_is_detected(read_content, text, expected):
    cells = read_content(text).cells
    assert (list(cells["y"]), cells["a"][1]) == (["0", "1"], expected)


@pytest.mark.parametrize("delimiter", [",", ";", "\t", "  "])
def test_delimiter_is_detected_without_header(read_content, delimiter):
    text = build_text({}, delimiter).split("\n", 1)[1]
    assert read_content(text, numbered=True).cells.shape == (ROW_COUNT, 3)


def test_declared_delimiter_is_used(read_content):
    assert list(read_content("a:y\n1,5:0\n", delimiter=":").cells["a"]) == ["1,5"]


@pytest.mark.parametrize(("utf8_line", "cp1252_line"), [(5, 7), (7, 5), (5, 300), (300, 5)])
def test_mixed_encoding_names_its_line(read_content, utf8_line, cp1252_line):
    content = build_text({utf8_line: "Zürich", cp1252_line: "K@ln"}).encode().replace(b"@", b"\xf6")
    with pytest.raises(DataError, match=f"0xf6 in line {cp1252_line} .*--encoding"):
        read_content(content)


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
@pytest.mark.parametrize("suffix", ["", '# "end"'], ids=["Arrow", "csv"])
@pytest.mark.parametrize(
    ("encoding", "label", "is_declared"),
    [
        ("cp1252", "„Fuß“", False),
        ("utf-16", "東京", False),
        ("utf-16-be", "東京", True),
        ("shift_jis", "東京", True),
        ("cp1250", "Łódź", True),
    ],
)
def test_encoding_is_applied(read_content, encoding, label, is_declared, suffix, compress):
    content = compress((build_text({300: label}) + suffix).encode(encoding))
    assert (
        read_content(content, encoding=encoding if is_declared else None).cells["note"][298]
        == label
    )


def test_declared_encoding_is_strict(read_content):
    with pytest.raises(DataError, match="line 300 is not valid utf-8"):
        read_content(build_text({300: "Köln"}).encode("cp1252"), encoding="utf-8")


@pytest.mark.parametrize(
    ("encoding", "delimiter"), [("klingon", None), ("base64", None), (None, ";;"), (None, '"')]
)
def test_invalid_option_is_refused(encoding, delimiter):
    with pytest.raises(TabstudyError, match="encoding must" if encoding else "delimiter must"):
        parse_text_format(encoding, delimiter)
