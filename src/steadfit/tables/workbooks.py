"""From an xlsx workbook to cells."""

import io
import re
from datetime import date, time
from typing import Any
from zipfile import ZipFile

from steadfit.errors import InputError, TableError
from steadfit.tables import limits
from steadfit.tables.grid import Grid
from steadfit.tables.options import ReadOptions
from steadfit.tables.words import Spellings, label_text
from steadfit.wording import counted, option

# A formula that was worked out to empty text has the type "str".
_BARE_FORMULA = re.compile(rb'<c r="(\w+)"(?![^>]*"str")[^>]*><f[^<]*(</f>)?(<v ?/>|<v></v>)?</c>')


def split_workbook(content: bytes, options: ReadOptions, notes: list[str]) -> Grid:
    from python_calamine import load_workbook

    options.refuse("a workbook", "separator", "encoding")
    try:
        archive = ZipFile(io.BytesIO(content))
        limits.check_bytes(sum(member.file_size for member in archive.infolist()))
        if "xl/workbook.xml" not in archive.namelist():
            raise TableError(
                "This is a zip archive, but not an xlsx workbook. Unpack it, or save the table "
                "as xlsx or CSV."
            )
        book = load_workbook(io.BytesIO(content))
        sheet = _choose_sheet(book, options, notes)
        part = f"xl/worksheets/sheet{book.sheet_names.index(sheet.name) + 1}.xml"
        if part in archive.namelist() and (bare := _BARE_FORMULA.search(archive.read(part))):
            raise TableError(
                f"Cell {bare[1].decode()} holds a formula but not its result. Open the workbook "
                "in a spreadsheet program and save it again."
            )
        rows = [[_as_text(cell, options.decimal) for cell in row] for row in sheet.to_python(False)]
    except InputError:
        raise
    except Exception as error:  # zip, zlib and the XML parser each have their own
        raise TableError(f"The workbook is damaged or cut short ({error}).") from error
    skipped = options.skip_rows or 0
    _fill_merged(rows, skipped, sheet.merged_cell_ranges, notes)
    return Grid.from_rows(enumerate(rows[skipped:], skipped + 1))


def _choose_sheet(book: Any, options: ReadOptions, notes: list[str]) -> Any:
    if options.sheet is not None:
        if name := Spellings(book.sheet_names).find(options.sheet):
            return book.get_sheet_by_name(name)
        raise TableError(f"There is no sheet {options.sheet!r}; the sheets are {book.sheet_names}.")
    shown = [each.name for each in book.sheets_metadata if str(each.visible).endswith(".Visible")]
    visible = list(map(book.get_sheet_by_name, shown))
    tables = [sheet for sheet in visible if len(_full_rows(sheet.to_python(nrows=100))) > 1]
    if len(tables) > 1:
        raise TableError(
            f"The sheets {[sheet.name for sheet in tables]} each hold a table. Choose one, as in "
            f"{option('sheet', tables[0].name)}."
        )
    chosen = (tables or visible)[0]
    if len(visible) > 1:
        notes.append(f"Read the sheet {chosen.name!r}; no other holds a table.")
    return chosen


def _full_rows(rows: list[list[Any]]) -> list[int]:
    return [index for index, row in enumerate(rows) if len(row) - row.count("") > 1]


def _fill_merged(rows: list[list[str]], skipped: int, merged: Any, notes: list[str]) -> None:
    """A merged cell shows its value beside every row that it spans, but stores it in the first."""
    header, n_filled = skipped + min(_full_rows(rows[skipped:]), default=len(rows)), 0
    for (top, left), (bottom, right) in merged:
        if left == right and top > header:
            for row in filter(any, rows[top + 1 : bottom + 1]):
                row[left], n_filled = rows[top][left], n_filled + 1
    if n_filled:
        notes.append(f"Gave {counted(n_filled, 'merged cell')} the value of the cell above.")


def _as_text(value: object, decimal: str | None) -> str:
    if isinstance(value, float):
        # A fourth decimal keeps a true number from being taken for thousands.
        text = re.sub(r"^(-?[1-9]\d{0,2}\.\d{3})$", r"\g<1>0", label_text(value))
        return text.replace(".", decimal or ".")
    if isinstance(value, date | time):
        return value.isoformat().removesuffix("T00:00:00")
    return str(value)
