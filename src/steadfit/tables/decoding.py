"""From bytes to text."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, TextIO

from charset_normalizer import from_bytes

from steadfit.errors import TableError
from steadfit.wording import option

_PREFERRED = ["utf_8", "utf_16", "utf_32", "cp1252", "utf_16_le", "utf_16_be"]
_SAMPLE = 1 << 16
_CONTROL = re.compile(r"[\x01-\x08\x0e-\x19\x1c-\x1e]|(?<=[^\0])\0[^\0]\0")
# What UTF-8, or another script's code page, looks like when it is read as Windows-1252.
_GARBLED = re.compile(rb"\xc3[\x80-\xbf]|\A\xef\xbb\xbf|[\x80-\xff]{4}")


def find_encoding(file: BinaryIO, trained: str | None, notes: list[str]) -> str:
    """`trained` is the code page that was stated for a model's training file."""
    encoding = _best_match(_telling_bytes(file))
    if encoding in (None, "cp1252") and trained and not trained.lower().startswith("utf"):
        notes.append(f"Read it like the training file, with {option('encoding', trained)}.")
        return trained
    if encoding == "cp1252":
        notes.append("The file is not UTF-8, so it was read as Windows-1252 (Western European).")
    return encoding or "UTF-8"


@contextmanager
def as_text(file: BinaryIO, encoding: str, errors: str = "strict") -> Iterator[TextIO]:
    """The file from its start. It stays open afterwards."""
    file.seek(0)
    text = io.TextIOWrapper(file, encoding, errors)
    try:
        yield text
    except UnicodeError as error:
        if errors != "strict":
            raise TableError(f"The file is not {encoding} text.") from error
        with as_text(file, encoding, "replace") as lines:
            row = next((number for number, line in enumerate(lines, 1) if "\ufffd" in line), 1)
        raise TableError(
            f"Row {row} is not {encoding} text. Name the file's encoding, as in "
            f"{option('encoding', 'cp1251')}, or save it as UTF-8."
        ) from error
    finally:
        if not file.closed:
            text.detach()


def _telling_bytes(file: BinaryIO) -> bytes:
    """The first stretch that is more than plain ASCII."""
    file.seek(0)
    first = block = file.read(_SAMPLE)
    if b"\0" in first:
        return first
    while block and block.isascii():
        block = file.read(_SAMPLE)
    return (block or first) + file.readline(_SAMPLE)


def _best_match(sample: bytes) -> str | None:
    # The library's measure of mess is made for prose, and would reject many a table.
    matches = from_bytes(sample, cp_isolation=_PREFERRED, threshold=100)
    texts = {name: str(each) for each in matches for name in each.could_be_from_charset}
    for name in _PREFERRED:
        if name in texts and _is_text(texts[name]) and ("_16_" not in name or "\n" in texts[name]):
            if name == "cp1252" and _GARBLED.search(sample):
                return None
            return "UTF-8" if name == "utf_8" else name
    if not _is_text(sample.decode("latin-1")):
        raise TableError("This is not a text table, a workbook or any other file that is read.")
    return None


def _is_text(sample: str) -> bool:
    return 50 * len(_CONTROL.findall(sample)) <= len(sample)
