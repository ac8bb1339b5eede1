"""From a file of any supported format to named columns of text."""

import gzip
import io
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from steadfit.errors import InputError, TableError
from steadfit.tables import limits
from steadfit.tables.decoding import decode
from steadfit.tables.delimited import split_text
from steadfit.tables.layout import RawTable, lay_out, named
from steadfit.tables.options import ReadOptions
from steadfit.tables.parquet import read_parquet
from steadfit.tables.workbooks import split_workbook

PathLike: TypeAlias = str | os.PathLike[str]

_BLOCK = 1 << 24
_FOREIGN = {
    b"\xd0\xcf\x11\xe0": "an old .xls or a password-protected workbook; save it as xlsx or CSV",
    b"\xfd7zXZ": "packed with xz; unpack it first",
    b"BZh91AY": "packed with bzip2; unpack it first",
    b"\x28\xb5\x2f\xfd": "packed with Zstandard; unpack it first",
}


def as_path(path: PathLike) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"path must be the name of a file; got a {type(path).__name__}.")
    return Path(path).expanduser()


@contextmanager
def naming_file(path: PathLike, error_type: type[InputError] = TableError) -> Iterator[None]:
    """Start the message of any fault in reading with the file's name."""
    try:
        yield
    except OSError as error:
        raise error_type(f"{path}: {error.strerror or error}.") from error
    except error_type as error:
        raise error_type(f"{path}: {error}") from error.__cause__


def read_bytes(path: PathLike) -> bytes:
    """The file's contents, unpacked if it is gzipped."""
    with as_path(path).open("rb") as file:
        limits.check_bytes(os.fstat(file.fileno()).st_size)
        content = _bounded(file)
    if not content.startswith(b"\x1f\x8b"):
        return content
    try:
        return _bounded(gzip.GzipFile(fileobj=io.BytesIO(content)))
    except (OSError, EOFError, zlib.error) as error:
        raise TableError("The gzip file is damaged or cut short.") from error


def split_bytes(content: bytes, options: ReadOptions) -> RawTable:
    """The contents decide the format, since file names often mislead."""
    notes: list[str] = []
    for start, description in _FOREIGN.items():
        if content.startswith(start):
            raise TableError(f"This file is {description}.")
    if content.startswith(b"PK\x03\x04"):
        return lay_out(split_workbook(content, options, notes), options, notes)
    if content.startswith(b"PAR1\x15"):
        return named(read_parquet(content, options))
    options.refuse("a text file", "sheet")
    grid, separator = split_text(decode(content, options, notes), options)
    return lay_out(grid, options, notes, separator)


def _bounded(stream: io.BufferedIOBase) -> bytes:
    content = io.BytesIO()
    while block := stream.read(_BLOCK):
        limits.check_bytes(content.tell() + len(block))
        content.write(block)
    return content.getvalue()
