"""From bytes to text."""

import re

from charset_normalizer import from_bytes

from steadfit.errors import TableError
from steadfit.tables.options import ReadOptions
from steadfit.wording import option

_PREFERRED = ["utf_8", "utf_16", "utf_32", "cp1252", "utf_16_le", "utf_16_be"]
_SAMPLE = 1 << 16
_CONTROL = re.compile(r"[\x01-\x08\x0e-\x19\x1c-\x1e]|(?<=[^\0])\0[^\0]\0")
# What UTF-8, or another script's code page, looks like when it is read as Windows-1252.
_GARBLED = re.compile(rb"\xc3[\x80-\xbf]|\A\xef\xbb\xbf|[\x80-\xff]{4}")


def decode(content: bytes, options: ReadOptions, notes: list[str]) -> str:
    encoding = options.encoding or _best_encoding(content)
    try:
        text = content.decode(encoding or "utf-8")
    except UnicodeError as error:
        row = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise TableError(
            f"Row {row} is not {encoding or 'UTF-8'} text. Name the file's encoding, as in "
            f"{option('encoding', 'cp1251')}, or save it as UTF-8."
        ) from error
    if encoding == "cp1252" and not options.encoding:
        notes.append("The file is not UTF-8, so it was read as Windows-1252 (Western European).")
    return text.lstrip("\ufeff").rstrip("\x1a\x00")  # old exports end with these


def _best_encoding(content: bytes) -> str | None:
    # The library's measure of mess is made for prose, and would reject many a table.
    matches = from_bytes(content, cp_isolation=_PREFERRED, threshold=100)
    texts = {name: str(each)[:_SAMPLE] for each in matches for name in each.could_be_from_charset}
    for name in _PREFERRED:
        if name in texts and _is_text(texts[name]) and ("_16_" not in name or "\n" in texts[name]):
            return None if name == "cp1252" and _GARBLED.search(content) else name
    if not _is_text(content[:_SAMPLE].decode("latin-1")):
        raise TableError("This is not a text table, an xlsx workbook or a Parquet file.")
    return None


def _is_text(sample: str) -> bool:
    return 50 * len(_CONTROL.findall(sample)) <= len(sample)
