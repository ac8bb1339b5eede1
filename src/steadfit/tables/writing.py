"""Writing a table in which a user's text can never run as a formula."""

import csv
import gzip
import io
import re
from typing import Any, BinaryIO, TextIO

import pandas as pd

from steadfit.errors import InputError
from steadfit.tables.atomic import replacing
from steadfit.tables.numbers import is_plain_number
from steadfit.tables.sources import PathLike, as_path

_SHEET_ROWS = 1_048_576
_UNWRITTEN = {".xls", ".xlsm", ".ods", ".json", ".html", ".zip"}
_STARTS_FORMULA = re.compile(r"[\s']*[=+\-@＝＋－＠]")
_ONLY_SIGNS = re.compile(r"[+\-/]+")  # grades such as +, -- and +/-, which can call nothing
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def check_table_format(path: PathLike) -> None:
    if (suffix := as_path(path).suffix.lower()) in _UNWRITTEN:
        raise InputError(
            f"Cannot write {path} as {suffix}; use .csv, .tsv, .csv.gz, .xlsx or .parquet."
        )


def write_table(frame: pd.DataFrame, path: PathLike) -> None:
    """Write in the format that the name ends with; CSV unless it names another."""
    check_table_format(path)
    name = as_path(path).name.lower()
    with replacing(path) as file:
        if name.endswith(".xlsx"):
            _write_workbook(frame, file)
        elif name.endswith(".parquet"):
            frame.to_parquet(file, index=False)
        else:
            text = io.StringIO()
            write_csv(frame, text, "\t" if name.removesuffix(".gz").endswith(".tsv") else ",")
            # Without the mark, Excel reads UTF-8 as the local code page.
            content = text.getvalue().encode("utf-8" if text.getvalue().isascii() else "utf-8-sig")
            file.write(gzip.compress(content, mtime=0) if name.endswith(".gz") else content)


def write_csv(frame: pd.DataFrame, stream: TextIO, separator: str = ",") -> None:
    writer = csv.writer(stream, delimiter=separator, lineterminator="\n")
    writer.writerows([_disarmed(cell) for cell in row] for row in _rows(frame))


def _rows(frame: pd.DataFrame) -> list[list[Any]]:
    cells = frame.astype(object).where(frame.notna(), None)
    return [list(map(str, frame.columns)), *cells.to_numpy().tolist()]


def _disarmed(cell: object) -> object:
    """A spreadsheet shows a cell that starts with an apostrophe as text."""
    if not isinstance(cell, str):
        return cell
    cell = cell.replace("\r\n", "\n").replace("\r", "\n")  # the csv module quotes only "\n"
    is_harmless = is_plain_number(cell) or _ONLY_SIGNS.fullmatch(cell)
    return "'" + cell if _STARTS_FORMULA.match(cell) and not is_harmless else cell


def _write_workbook(frame: pd.DataFrame, file: BinaryIO) -> None:
    from openpyxl import Workbook  # slow to import, and most tables are text
    from openpyxl.cell import WriteOnlyCell

    if len(frame) >= _SHEET_ROWS:
        raise InputError(f"A sheet holds {_SHEET_ROWS - 1:,} rows, not {len(frame):,}; write CSV.")
    book = Workbook(write_only=True)
    sheet = book.create_sheet()

    def as_text(text: str) -> Any:
        cell = WriteOnlyCell(sheet, _NOT_IN_XML.sub("", text))
        cell.data_type = "s"  # openpyxl would store "=..." as a formula
        return cell

    for row in _rows(frame):
        sheet.append([as_text(cell) if isinstance(cell, str) else cell for cell in row])
    packed = io.BytesIO()  # openpyxl leaves its archive open when a write fails
    book.save(packed)
    file.write(packed.getvalue())
