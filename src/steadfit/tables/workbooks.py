"""From an xlsx workbook to cells."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from datetime import date, time
from itertools import islice
from typing import Any

from steadfit.errors import InputError, TableError
from steadfit.tables import limits
from steadfit.tables.grid import Grid, NumberedRow
from steadfit.tables.options import ReadOptions
from steadfit.wording import counted

_ROWS_TO_SEE_A_TABLE = 100
_MERGED_DOWN = re.compile(rb"mergeCell ref=.([A-Z]+)\d+:\1\d")


def split_workbook(content: bytes, options: ReadOptions, notes: list[str]) -> Grid:
    options.refuse("a workbook", "separator", "encoding")
    try:
        _check_archive(content)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # on styles and extensions, not values
            sheet = _choose_sheet(_open(content, values=True), options, notes)
            rows = _numbered_rows(sheet, content, options)
            merged = _merged_down(content, sheet.title)
            return Grid.from_rows(_filled_down(rows, merged, notes), ragged=True)
    except InputError:
        raise
    except Exception as error:  # openpyxl reports damage with whatever its parsers raise
        raise TableError(f"The workbook is damaged or cut short ({error}).") from error


def _check_archive(content: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        limits.check_bytes(sum(member.file_size for member in archive.infolist()))
        if "xl/workbook.xml" not in archive.namelist():
            raise TableError(
                "This is a zip archive, but not an xlsx workbook. Unpack it, or save the table "
                "as xlsx or CSV."
            )


def _open(content: bytes, *, values: bool) -> Any:
    from openpyxl import load_workbook  # slow to import, and most tables are text

    book = load_workbook(io.BytesIO(content), read_only=True, data_only=values, keep_links=False)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # many programs record a wrong size, which would cut rows off
    return book


def _choose_sheet(book: Any, options: ReadOptions, notes: list[str]) -> Any:
    if options.sheet is not None:
        for sheet in book.worksheets:
            if sheet.title.strip().casefold() == options.sheet.strip().casefold():
                return sheet
        raise TableError(f"There is no sheet {options.sheet!r}; the sheets are {book.sheetnames}.")
    visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    tables = [sheet for sheet in visible if _holds_table(sheet)] or visible[:1]
    if len(tables) > 1:
        raise TableError(
            f"The sheets {[sheet.title for sheet in tables]} each hold a table. Choose one, as in "
            f"{options.spell('sheet', tables[0].title)}."
        )
    if len(visible) > 1:
        notes.append(f"Read the sheet {tables[0].title!r}; no other holds a table.")
    return tables[0]


def _holds_table(sheet: Any) -> bool:
    rows = islice(sheet.iter_rows(values_only=True), _ROWS_TO_SEE_A_TABLE)
    return sum(len(row) - row.count(None) > 1 for row in rows) > 1


def _numbered_rows(sheet: Any, content: bytes, options: ReadOptions) -> Iterator[NumberedRow]:
    first = (options.skip_rows or 0) + 1
    blanks: set[tuple[int, int]] = set()
    for number, row in enumerate(sheet.iter_rows(min_row=first), first):
        # A formula that was worked out to empty text has the type "str".
        blanks.update(
            (cell.row, cell.column)
            for cell in row
            if cell.value is None and cell.data_type == "n" and hasattr(cell, "row")
        )
        texts = [_as_text(cell.value, options.decimal or ".") for cell in row]
        while texts and not texts[-1]:
            texts.pop()
        yield number, texts
    if blanks:
        _refuse_bare_formulas(_open(content, values=False)[sheet.title], blanks)


def _merged_down(content: bytes, title: str) -> dict[int, list[Any]]:
    """The ranges that are merged down one column, by their first row."""
    from openpyxl import load_workbook

    # Only the slow, editable mode reports merged cells, so first see if there are any.
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if not any(_MERGED_DOWN.search(archive.read(name)) for name in archive.namelist()):
            return {}
    ranges: dict[int, list[Any]] = {}
    for cells in load_workbook(io.BytesIO(content), keep_links=False)[title].merged_cells.ranges:
        if cells.min_col == cells.max_col:
            ranges.setdefault(cells.min_row, []).append(cells)
    return ranges


def _filled_down(
    rows: Iterator[NumberedRow], merged: dict[int, list[Any]], notes: list[str]
) -> Iterator[NumberedRow]:
    """A merged cell shows its value beside every row that it spans, but stores it in the first."""
    spans: dict[int, tuple[int, str]] = {}  # for a column, the last row to fill and the text
    n_filled, is_below_header = 0, False
    for number, texts in rows:
        for column, (last, text) in spans.items():
            if number <= last and texts:
                texts += [""] * (column - len(texts))
                texts[column - 1] = text
                n_filled += 1
        for cells in merged.get(number, []) if is_below_header else []:
            if cells.min_col <= len(texts):
                spans[cells.min_col] = cells.max_row, texts[cells.min_col - 1]
        is_below_header = is_below_header or sum(map(bool, texts)) > 1
        yield number, texts
    if n_filled:
        notes.append(f"Gave {counted(n_filled, 'merged cell')} the value of the cell above.")


def _refuse_bare_formulas(sheet: Any, blanks: set[tuple[int, int]]) -> None:
    for row in sheet.iter_rows():
        for cell in row:
            if cell.data_type == "f" and (cell.row, cell.column) in blanks:
                raise TableError(
                    f"Cell {cell.coordinate} holds a formula but not its result. Open the "
                    "workbook in a spreadsheet program and save it again."
                )


def _as_text(value: object, decimal: str) -> str:
    if isinstance(value, float):
        text = repr(value).removesuffix(".0")
        # A fourth decimal keeps a true number from being taken for thousands.
        return re.sub(r"^(-?[1-9]\d{0,2}\.\d{3})$", r"\g<1>0", text).replace(".", decimal)
    if isinstance(value, date | time):
        return value.isoformat().removesuffix("T00:00:00")
    return "" if value is None else str(value)
