"""From an xlsx, xlsb, xls or ods workbook to cells."""

import posixpath
import re
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from itertools import product
from typing import Any, BinaryIO
from xml.etree.ElementTree import fromstring
from zipfile import ZipFile

from steadfit.core.errors import InputError, TableError
from steadfit.core.wording import counted, option
from steadfit.tables import limits
from steadfit.tables.layout import RowSource
from steadfit.tables.options import Reading
from steadfit.tables.parsing import cell_text
from steadfit.tables.raw import UNCALCULATED, NumberedRow
from steadfit.tables.words import Spellings

_ROWS_TO_SEE_A_TABLE = 100
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_DIMENSION = re.compile(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]+)(\d+)"')
_FILLED = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)><(?!/)')
_NEGATIVE = re.compile(
    rb'\br="([A-Z]+)(\d+)"[^>]*>(?:<(?:\w+:)?f\b[^<]*</[\w:]+>)?<(?:\w+:)?v>(-[^<]+)'
)
_FORMULA = re.compile(
    rb"<(?:\w+:)?c( [^>]*)><(?:\w+:)?f\b[^>]*?(?:/>|>[^<]*</[\w:]+>)(?:<(?:\w+:)?v>([^<]*))?"
)


class _Percentage(float):
    """A number that the sheet shows with a percent sign."""


def workbook_rows(file: BinaryIO, reading: Reading, *, is_zip: bool) -> RowSource:
    from python_calamine import load_workbook  # most tables are text

    options, notes = reading.options, reading.notes
    options.refuse("a workbook", "separator", "encoding")
    try:
        package = Package(file) if is_zip else None
        file.seek(0)
        sheet = _choose_sheet(load_workbook(file), package, options.sheet, notes)
        limits.check_shape(sheet.height, sheet.width, sheet.height * sheet.width)
        values = sheet.to_python(skip_empty_area=False)
        uncalculated = package.uncalculated(sheet.name) if package else {}
        merged = _restore(package, sheet, values)
    except InputError:
        raise
    except Exception as error:  # zip, zlib and the XML parsers each have their own
        if is_zip:
            raise TableError(f"The workbook is damaged or cut short ({error}).") from error
        raise TableError(
            "This is a password-protected workbook, or an old .xls that is damaged. Save it as "
            "xlsx or CSV, without a password."
        ) from error
    for (row, column), address in uncalculated.items():
        values += [[] for _ in range(row + 1 - len(values))]
        values[row] += [""] * (column + 1 - len(values[row]))
        values[row][column] = UNCALCULATED + address
    skipped, width = options.skip_rows or 0, max(map(len, values), default=0)
    _fill_merged(values, skipped, merged, notes)

    def rows() -> Iterator[NumberedRow]:
        for number, row in enumerate(values[skipped:], skipped + 1):
            texts = [cell if type(cell) is str else _as_text(cell, options.decimal) for cell in row]
            yield number, texts + [""] * (width - len(row))

    return RowSource(rows(), has_formulas=bool(uncalculated))


def _restore(package: "Package | None", sheet: Any, values: list[list[Any]]) -> Any:
    """Put back early dates and percent signs, and give the merged ranges."""
    if package is None:
        for cells in zip(*values, strict=True):
            if {cell for cell in cells if type(cell) is time} == {time(0)}:
                raise TableError("Dates before 1900 cannot be read from xls. Save it as xlsx.")
        return sheet.merged_cell_ranges
    package.restore_early_dates(sheet.name, values)
    shares: Any
    if package.is_ods:
        merged, shares = package.ods_layout(sheet.name, len(values))
    else:
        merged, shares = sheet.merged_cell_ranges, package.percentages(sheet.name)
    for row, column in shares:
        cell = values[row][column] if row < len(values) and column < len(values[row]) else ""
        if type(cell) in (int, float):
            values[row][column] = _Percentage(f"{100 * cell:.15g}")
    return merged


def _choose_sheet(
    book: Any, package: "Package | None", wanted: str | None, notes: list[str]
) -> Any:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    def opened(name: str) -> Any:
        if package:
            package.check_size(name)
        return book.get_sheet_by_name(name, load_merged_cells=not (package and package.is_ods))

    if wanted is not None:
        if name := Spellings(book.sheet_names).find(wanted):
            return opened(name)
        raise TableError(f"There is no sheet {wanted!r}; the sheets are {book.sheet_names}.")
    visible = [
        opened(each.name)
        for each in book.sheets_metadata
        if each.visible == SheetVisibleEnum.Visible and each.typ == SheetTypeEnum.WorkSheet
    ]
    tops = [sheet.to_python(nrows=_ROWS_TO_SEE_A_TABLE) for sheet in visible]
    tables = [sheet for sheet, top in zip(visible, tops, strict=True) if len(_full_rows(top)) > 1]
    if len(tables) > 1:
        raise TableError(
            f"The sheets {[sheet.name for sheet in tables]} each hold a table. Choose one, as in "
            f"{option('sheet', tables[0].name)}."
        )
    chosen = tables[0] if tables else max(visible, key=lambda sheet: sheet.height)
    if len(visible) > 1:
        notes.append(f"Read the sheet {chosen.name!r}; no other holds a table.")
    return chosen


def _full_rows(rows: list[list[Any]]) -> list[int]:
    return [index for index, row in enumerate(rows) if len(row) - row.count("") > 1]


def _fill_merged(rows: list[list[Any]], skipped: int, merged: Any, notes: list[str]) -> None:
    """A merged cell shows its value beside every row that it spans, but stores it in the first."""
    top_rows = rows[skipped : skipped + _ROWS_TO_SEE_A_TABLE]
    header, n_filled = skipped + min(_full_rows(top_rows), default=len(rows)), 0
    for (top, left), (bottom, right) in merged:
        if left == right and header < top < len(rows) and left < len(rows[top]):
            for row in rows[top + 1 : bottom + 1]:
                if len(row) > max(left, row.count("")):
                    row[left], n_filled = rows[top][left], n_filled + 1
    if n_filled:
        notes.append(f"Gave {counted(n_filled, 'merged cell')} the value of the cell above.")


def _as_text(value: object, decimal: str | None) -> str:
    text = cell_text(value) + "%" * isinstance(value, _Percentage)
    return text.replace(".", ",") if decimal == "," and ":" not in text else text


class Package:
    """What calamine does not tell about an xlsx or ods file. An xlsb has no XML to look into."""

    def __init__(self, file: BinaryIO) -> None:
        self._archive = ZipFile(file)
        limits.check_bytes(sum(member.file_size for member in self._archive.infolist()))
        self._sheets: dict[str, str] = {}
        self._is_stale, self._epoch = False, datetime(1899, 12, 30)
        names = self._archive.namelist()
        self.is_ods, self._styles = "content.xml" in names, ""
        if self.is_ods:
            return
        main = self._relations("") if "_rels/.rels" in names else {}
        path = next((path for path, kind in main.values() if kind == "officeDocument"), "")
        if path.endswith(".bin"):
            return
        if not path or not (book := fromstring(self._archive.read(path))).tag.endswith("workbook"):
            raise TableError(
                "This is a zip archive, but not an xlsx workbook. Unpack it, or save the table "
                "as xlsx or CSV."
            )
        parts = self._relations(path)
        for sheet in book.iterfind("{*}sheets/{*}sheet"):
            link = next(value for key, value in sheet.items() if key.endswith("}id"))
            self._sheets[sheet.attrib["name"]] = parts[link][0]
        self._styles = next((path for path, kind in parts.values() if kind == "styles"), "")
        settings = book.iterfind("{*}calcPr")
        self._is_stale = any(each.get("fullCalcOnLoad") in ("1", "true") for each in settings)
        if any(each.get("date1904") in ("1", "true") for each in book.iterfind("{*}workbookPr")):
            self._epoch = datetime(1904, 1, 1)

    def check_size(self, sheet: str) -> None:
        """Calamine holds every cell up to the furthest one, and aborts if memory runs out."""
        xml = self._xml(sheet)
        stated = _DIMENSION.search(xml)
        if stated and _column_number(stated[1]) * int(stated[2]) <= limits.MOST_SHEET_CELLS:
            return
        rows, columns = 0, set()
        for cell in _FILLED.finditer(xml):
            rows = max(rows, int(cell[2]))
            columns.add(cell[1])
        if rows * max(map(_column_number, columns), default=0) > limits.MOST_SHEET_CELLS:
            raise TableError(
                f"The sheet {sheet!r} spans more than the limit of {limits.MOST_SHEET_CELLS:,} "
                "cells. Clear any stray cell far from the table, or save it as CSV."
            )

    def uncalculated(self, sheet: str) -> dict[tuple[int, int], str]:
        """The address of each formula with no result, by its row and column from 0."""
        xml = self._xml(sheet)
        results: dict[bytes, dict[int, bytes]] = {}
        for attributes, value in _FORMULA.findall(xml) if re.search(rb"[<:]f\b", xml) else []:
            address = re.search(rb'\br="([A-Z]+)(\d+)"', attributes)
            # A formula that was worked out to empty text has the type "str".
            if address and (value or b'"str"' not in attributes):
                results.setdefault(address[1], {})[int(address[2])] = value
        found = {}
        for letters, values in results.items():
            # XlsxWriter stores 0 for each formula, and asks the spreadsheet to work them all out.
            are_placeholders = self._is_stale and set(values.values()) == {b"0"}
            for row, value in values.items():
                if are_placeholders or not value:
                    found[row - 1, _column_number(letters) - 1] = f"{letters.decode()}{row}"
        return found

    def restore_early_dates(self, sheet: str, values: list[list[Any]]) -> None:
        """Of a date before the workbook's first day, calamine keeps only the time."""
        if not any(type(cell) is time for row in values for cell in row):
            return
        for letters, number, days in _NEGATIVE.findall(self._xml(sheet)):
            row, column = values[int(number) - 1], _column_number(letters) - 1
            if type(row[column]) is time:
                row[column] = self._epoch + timedelta(seconds=round(float(days) * 86_400, 3))

    def percentages(self, sheet: str) -> Iterator[tuple[int, int]]:
        """The row and column of each cell of an xlsx sheet that is shown as a percentage."""
        styles = fromstring(self._archive.read(self._styles) if self._styles else "<none/>")
        forms = {"9": "%", "10": "%"}
        for each in styles.iterfind("{*}numFmts/{*}numFmt"):  # a quoted sign scales nothing
            forms[each.attrib["numFmtId"]] = re.sub(r'".*?"|[\\_].', "", each.get("formatCode", ""))
        used = [forms.get(each.get("numFmtId", ""), "") for each in styles.iterfind("{*}cellXfs/*")]
        if shown := b"|".join(b"%d" % index for index, form in enumerate(used) if "%" in form):
            cell = rb'<(?:\w+:)?c(?=[^>]* s="(?:%s)")[^>]* r="([A-Z]+)(\d+)"' % shown
            for letters, number in re.findall(cell, self._xml(sheet)):
                yield int(number) - 1, _column_number(letters) - 1

    def ods_layout(self, sheet: str, height: int) -> tuple[list[Any], list[tuple[int, int]]]:
        """The corners of each merged range, and the places of the percentages."""
        xml, merged, row = self._archive.read("content.xml"), [], 0
        shares: list[tuple[int, int]] = []
        is_plain = b"rows-spanned" not in xml and b'"percentage"' not in xml
        tables = [] if is_plain else fromstring(xml).iter(_ODS + "table")
        own = (table for table in tables if table.get(_ODS + "name") == sheet)
        for line in (line for table in own for line in table.iter(_ODS + "table-row")):
            top, row, column = row, row + _ods_count(line, "rows-repeated"), 0
            for cell in line:
                columns = range(column, column := column + _ods_count(cell, "columns-repeated"))
                if (depth := _ods_count(cell, "rows-spanned")) > 1:
                    right = columns[0] + _ods_count(cell, "columns-spanned") - 1
                    merged.append(((top, columns[0]), (top + depth - 1, right)))
                if "percentage" in cell.attrib.values():
                    shares += product(range(top, min(row, height)), columns)
        return merged, shares

    def _xml(self, sheet: str) -> bytes:
        return self._archive.read(self._sheets[sheet]) if sheet in self._sheets else b""

    def _relations(self, part: str) -> dict[str, tuple[str, str]]:
        """The path and the kind of each part that `part` links to."""
        folder, name = posixpath.split(part)
        links = fromstring(self._archive.read(posixpath.join(folder, "_rels", name + ".rels")))
        return {
            link.attrib["Id"]: (
                posixpath.normpath(posixpath.join(folder, link.attrib["Target"])).lstrip("/"),
                posixpath.basename(link.attrib["Type"]),
            )
            for link in links
        }


def _ods_count(element: Any, name: str) -> int:
    return int(element.get(f"{_ODS}number-{name}", 1))


def _column_number(letters: bytes) -> int:
    return sum(26**place * (letter - 64) for place, letter in enumerate(reversed(letters)))
