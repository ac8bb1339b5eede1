"""Safe writing: text never runs as a formula, and only an earlier output is replaced, whole."""

import codecs
import csv
import gzip
import io
import os
import re
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, BinaryIO, TextIO
from zipfile import ZipFile

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from steadfit.core.errors import InputError
from steadfit.core.wording import option
from steadfit.tables.numbers import is_plain_number
from steadfit.tables.sources import PathLike, as_path

_SHEET_ROWS = 1_048_576
_UNWRITTEN = re.compile(
    r"\.(xls[mb]?|ods|json|jsonl|xml|html?|pdf|zip|zst|zstd|bz2|xz|lz4|7z|tar|tgz|gz|dta|z?sav|"
    r"sas7bdat|xpt|rds|feather|arrow|pq|orc|avro|h5|pkl|np[yz]|sql|sqlite|db|steadfit)$"
)
_STARTS_FORMULA = re.compile(r"[\s']*[=+\-@＝＋－＠]")
_ONLY_SIGNS = re.compile(r"[+\-/]+")  # grades such as +, -- and +/-, which can call nothing
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
WORKBOOK_CREATOR = "steadfit export"
_MOST_READ = 1 << 20
# Whole headers, with a line break after each name: a column that a user added is their data.
_HEADERS = {
    "predictions": (
        r"(.*\n)?prediction\n((probability_.*|expected_level|(low|high)(_.*)?|reason_\d+|filled_in)\n)*"
    ),
    "the effects": (
        r"column\nfrom\nto\neffect\nlow\nhigh\n(((\w+_)?ratio(_low|_high)?|class|against)\n)*"
    ),
    "the card": r"column\nband\npoints\n((prediction|level|(chance of|risk by|mean) .*)\n)+",
    "the worst rows": r"(.*\n)+prediction_before_*\nprediction_*\n(stable_*\n)?",
}


def check_table_format(path: PathLike) -> None:
    if ending := _UNWRITTEN.search(as_path(path).name.lower().removesuffix(".gz")):
        raise InputError(
            f"Cannot write {path} as {ending[0]}; use .csv, .tsv, .xlsx or .parquet, with or "
            "without .gz."
        )


def write_table(frames: pd.DataFrame | Iterable[pd.DataFrame], path: PathLike) -> None:
    """Write a frame, or its parts, in the format that the name ends with; by default CSV."""
    check_table_format(path)
    parts = iter([frames] if isinstance(frames, pd.DataFrame) else frames)
    name = as_path(path).name.lower()
    format_name, is_packed = name.removesuffix(".gz"), name.endswith(".gz")
    with (
        replacing(path) as raw,
        gzip.GzipFile("", "wb", 6, raw, mtime=0) if is_packed else nullcontext(raw) as file,
    ):
        if format_name.endswith(".xlsx"):
            _write_workbook(parts, file)
        elif format_name.endswith(".parquet"):
            _write_parquet(parts, file)
        else:
            with _as_csv(parts, "\t" if format_name.endswith(".tsv") else ",") as (text, is_ascii):
                # Without the mark, Excel reads UTF-8 as the local code page.
                file.write(b"" if is_ascii else codecs.BOM_UTF8)
                shutil.copyfileobj(text.buffer, file)


def write_csv(frames: pd.DataFrame | Iterable[pd.DataFrame], stream: TextIO) -> None:
    """Nothing is written until the last part has come."""
    with _as_csv([frames] if isinstance(frames, pd.DataFrame) else frames, ",") as (text, _):
        shutil.copyfileobj(text, stream)


@contextmanager
def _as_csv(parts: Iterable[pd.DataFrame], separator: str) -> Iterator[tuple[TextIO, bool]]:
    """A scratch file with all the parts, and whether it is plain ASCII."""
    with TemporaryFile("w+", encoding="utf-8", errors="replace", newline="") as scratch:
        is_ascii = True
        for index, frame in enumerate(parts):
            writer = csv.writer(text := io.StringIO(), delimiter=separator, lineterminator="\n")
            if index == 0:
                writer.writerow(_disarmed(str(name)) for name in frame.columns)
            writer.writerows(_rows(frame, _disarmed))
            is_ascii &= text.getvalue().isascii()
            scratch.write(text.getvalue())
        scratch.seek(0)
        yield scratch, is_ascii


def _rows(frame: pd.DataFrame, safe: Any) -> Iterator[tuple[Any, ...]]:
    """With None for a missing value, and `safe(text)` for text."""
    columns = []
    for _, column in frame.items():
        cells = column.astype(object).where(column.notna(), None) if column.hasnans else column
        values = cells.tolist()
        if column.dtype.kind not in "biuf":
            values = [safe(cell) if isinstance(cell, str) else cell for cell in values]
        columns.append(values)
    return zip(*columns, strict=True)


def _disarmed(cell: str) -> str:
    """A spreadsheet shows a cell that starts with an apostrophe as text."""
    if "\r" in cell:  # the csv module quotes only "\n"
        cell = cell.replace("\r\n", "\n").replace("\r", "\n")
    if not _STARTS_FORMULA.match(cell) or is_plain_number(cell) or _ONLY_SIGNS.fullmatch(cell):
        return cell
    return "'" + cell


def _write_parquet(parts: Iterator[pd.DataFrame], file: Any) -> None:
    tables = (pa.Table.from_pandas(frame, preserve_index=False) for frame in parts)
    first = next(tables)
    # A later part may have more categories, or text where the first has none.
    schema = pa.schema(
        (field.name, pa.string())
        if pa.types.is_dictionary(field.type) or pa.types.is_null(field.type)
        else field
        for field in first.schema
    )
    with pq.ParquetWriter(file, schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(schema))


def _write_workbook(parts: Iterator[pd.DataFrame], file: Any) -> None:
    from openpyxl import Workbook  # slow to import, and most tables are text
    from openpyxl.cell import WriteOnlyCell

    frames, n_rows = [], 0
    for frame in parts:
        frames.append(frame)
        if (n_rows := n_rows + len(frame)) >= _SHEET_ROWS:
            raise InputError(f"A sheet holds only {_SHEET_ROWS - 1:,} rows; write CSV or Parquet.")
    book = Workbook(write_only=True)
    sheet = book.create_sheet()

    def as_text(text: str) -> Any:
        cell = WriteOnlyCell(sheet, _NOT_IN_XML.sub("", text))
        cell.data_type = "s"  # openpyxl would store "=..." as a formula
        return cell

    sheet.append([as_text(str(name)) for name in frames[0].columns])
    for frame in frames:
        for start in range(0, len(frame), 1000):
            for row in _rows(frame.iloc[start : start + 1000], as_text):
                sheet.append(row)
    packed = io.BytesIO()  # openpyxl leaves its archive open when a write fails
    book.save(packed)
    file.write(packed.getvalue())


def check_replaceable(path: PathLike, role: str, *, overwrite: bool) -> None:
    """`role` is "the model", "the report", "the export", or a kind of table in `_HEADERS`."""
    check_writable(path)
    target = as_path(path)
    if overwrite or not target.is_file() or target.stat().st_size == 0:
        return
    try:
        is_earlier = _is_earlier(target, role)
    except Exception:  # each format has errors of its own, and what cannot be read is kept
        is_earlier = False
    if not is_earlier:
        raise refusal(path, "is not an earlier output of this kind", role)


def refusal(path: PathLike, what: str, role: str) -> InputError:
    return InputError(
        f"{path} {what}, and writing {role} would replace it. Choose another name, or give "
        f"{option('overwrite', True)}."
    )


def _is_earlier(path: Path, role: str) -> bool:
    if role in _HEADERS:
        header = "".join(name.replace("\n", " ") + "\n" for name in _column_names(path))
        return re.fullmatch(_HEADERS[role], header) is not None
    with path.open("rb") as file:
        if role == "the model":
            with ZipFile(file) as archive:
                return "steadfit.json" in archive.namelist()
        if role == "the report":
            file.seek(max(0, path.stat().st_size - _MOST_READ))
            return b"<p>Written by steadfit " in file.read()
        if path.suffix.lower() == ".xlsx":
            return _is_unused_export(file)
        return file.readline(_MOST_READ).startswith(b"WITH -- Written by steadfit ")


def _column_names(path: Path) -> list[str]:
    name = path.name.lower().removesuffix(".gz")
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        if name.endswith(".parquet"):
            return list(pq.read_schema(file).names)
        if name.endswith(".xlsx"):
            with closing(_workbook(file)) as book:
                return list(next(book.active.values)) if len(book.sheetnames) == 1 else []
        lines = file.read(_MOST_READ).decode("utf-8-sig", "replace").splitlines(keepends=True)
        return next(csv.reader(lines, delimiter="\t" if name.endswith(".tsv") else ","))


def _is_unused_export(file: Any) -> bool:
    """Rows that were typed into an exported workbook, and added sheets, are data."""
    with closing(_workbook(file)) as book:
        if book.properties.creator != WORKBOOK_CREATOR or len(book.sheetnames) != 4:
            return False
        rows = book["Predict"].iter_rows(min_row=2)
        return all(cell.value is None or cell.data_type == "f" for row in rows for cell in row)


def _workbook(file: Any) -> Any:
    from openpyxl import load_workbook  # slow to import

    return load_workbook(file, read_only=True)


def check_writable(path: PathLike) -> None:
    """Find out now, by trying, what would otherwise stop a write after the work is done."""
    target = as_path(path)
    try:
        if target.is_dir() or os.fspath(path).endswith(os.sep):
            raise InputError(f"Cannot write {path}: it names a folder.")
        if target.exists() and not os.access(target, os.W_OK):
            raise InputError(f"Cannot write {path}: the file is read-only.")
        if not _is_stream(target):
            draft = _draft_beside(Path(os.path.realpath(target)))
            try:
                draft.touch(exist_ok=False)
            finally:
                draft.unlink(missing_ok=True)
    except FileNotFoundError as error:
        raise InputError(f"Cannot write {path}: there is no folder {target.parent}.") from error
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` if the block ends well, and vanishes if not."""
    check_writable(path)
    try:
        if _is_stream(target := as_path(path)):
            with target.open("wb") as stream:
                yield stream
            return
        draft = _draft_beside(target := Path(os.path.realpath(target)))
        try:
            with draft.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        error.filename, error.filename2 = os.fspath(path), None  # not the draft's name
        raise


def _draft_beside(target: Path) -> Path:
    return target.with_name(f".steadfit-{secrets.token_hex(6)}.part")


def _is_stream(target: Path) -> bool:
    """A pipe or a device is written to, never replaced."""
    return target.exists() and not target.is_file()
