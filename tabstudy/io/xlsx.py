"""Read from the XML of an .xlsx file the properties of a sheet that Calamine does not report."""

import re
import zipfile
from typing import IO
from xml.etree import ElementTree

from tabstudy.core.errors import DataError

_HEAD_BYTES = 2**21  # covers a row of 16,384 cells, the maximum for a sheet
_BUILT_IN_PERCENT_FORMATS = {"9", "10"}
_UNCOMPUTED_FORMULA_PATTERN = re.compile(
    rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)
_FORMULA_VALUE_PATTERN = re.compile(
    rb'<c r="([A-Z]+)(\d+)"[^>]*><f[^>]*(?:/>|>[^<]*</f>)<v>([^<]*)</v>'
)


def estimate_min_column_count(stream: IO[bytes], sheet_name: str) -> int:
    """Return the maximum value count of a sheet's first rows, or 0 if the file is not .xlsx."""
    if (archive := _open_xlsx(stream)) is None:
        return 0
    try:
        with archive.open(_find_sheet_path(archive, sheet_name)) as member:
            rows = member.read(_HEAD_BYTES).split(b"</row>")
    except KeyError:  # the sheet's member is absent, which Calamine will report
        return 0
    return max(row.count(b"</v>") + row.count(b"</is>") for row in rows)


def find_percent_cells(stream: IO[bytes], sheet_name: str) -> list[tuple[int, int]]:
    """Return the 0-based (row, column) indices of the cells that are formatted as percentages.

    Raises:
        DataError: If a formula has no stored value.
    """
    if (archive := _open_xlsx(stream)) is None:
        return []
    content = archive.read(_find_sheet_path(archive, sheet_name))
    if b"<f" in content and (address := _find_uncomputed_formula(archive, content)):
        raise DataError(
            f"the formula in cell {address.decode()} has no stored value. Open the workbook "
            "in a spreadsheet program, recalculate it, and save it."
        )
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    percent_format_ids = _BUILT_IN_PERCENT_FORMATS | {
        custom_format.get("numFmtId")
        for custom_format in styles.iterfind("{*}numFmts/*")
        if "%"
        in re.sub(r'"[^"]*"|\\.', "", custom_format.get("formatCode", ""))  # not a literal sign
    }
    cell_styles = enumerate(styles.iterfind("{*}cellXfs/*"))
    style_indices = "|".join(
        str(index) for index, style in cell_styles if style.get("numFmtId") in percent_format_ids
    )
    if not style_indices:
        return []
    cell_pattern = (
        rf'<c r="([A-Z]+)(\d+)"[^>]* s="(?:{style_indices})"[^>/]*>(?:<f.*?)?<v>[^<]'.encode()
    )
    return [
        (int(row) - 1, _parse_column_index(letters))
        for letters, row in re.findall(cell_pattern, content)
    ]


def _find_uncomputed_formula(archive: zipfile.ZipFile, content: bytes) -> bytes | None:
    """Return the address of a formula cell whose value is absent or a placeholder.

    XlsxWriter stores 0 for each formula and sets fullCalcOnLoad, which spreadsheet programs clear.
    """
    if formula := _UNCOMPUTED_FORMULA_PATTERN.search(content):
        return formula[1]
    if not re.search(rb'fullCalcOnLoad="(1|true)"', archive.read("xl/workbook.xml")):
        return None
    formulas = _FORMULA_VALUE_PATTERN.findall(content)
    computed_columns = {column for column, _, value in formulas if value != b"0"}
    return next(
        (column + row for column, row, _ in formulas if column not in computed_columns), None
    )


def _open_xlsx(stream: IO[bytes]) -> zipfile.ZipFile | None:
    """Open `stream` as a zip archive, or return None if it is not an .xlsx file."""
    if not zipfile.is_zipfile(stream):
        return None
    archive = zipfile.ZipFile(stream)
    return archive if {"xl/workbook.xml", "xl/styles.xml"} <= set(archive.namelist()) else None


def _find_sheet_path(archive: zipfile.ZipFile, name: str) -> str:
    workbook = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    sheet = next(
        element for element in workbook.iterfind("{*}sheets/*") if element.get("name") == name
    )
    relationship_id = next(value for key, value in sheet.items() if key.endswith("}id"))
    relationships = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(
        relationship.attrib["Target"]
        for relationship in relationships
        if relationship.get("Id") == relationship_id
    )
    return target[1:] if target.startswith("/") else f"xl/{target}"


def _parse_column_index(letters: bytes) -> int:
    """Convert column letters to a 0-based index: A is 0, and AA is 26."""
    return (
        sum((letter - 64) * 26**exponent for exponent, letter in enumerate(reversed(letters))) - 1
    )
