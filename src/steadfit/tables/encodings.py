"""From bytes to text."""

import codecs
import re

from steadfit.errors import TableError
from steadfit.tables.options import ReadOptions

# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_SAMPLE = 1 << 16
_CONTROL = re.compile(r"[\x01-\x08\x0e-\x19\x1c-\x1e]")


def decode(content: bytes, options: ReadOptions, notes: list[str]) -> str:
    stated = options.encoding or _evident_encoding(content)
    try:
        text = content.decode(stated or "utf-8")
    except UnicodeError as error:
        start = getattr(error, "start", 0)
        _refuse_binary(content[:_SAMPLE].decode("latin-1") if stated is None else "")
        if stated is not None or not _looks_western(content, start):
            row = content.count(b"\n", 0, start) + 1
            raise TableError(
                f"Row {row} is not {stated or 'UTF-8'} text. Name the file's encoding, as in "
                f"{options.spell('encoding', 'cp1251')}, or save it as UTF-8."
            ) from error
        text = content.decode("cp1252")
        notes.append("The file is not UTF-8, so it was read as Windows-1252 (Western European).")
    _refuse_binary(text[:_SAMPLE])
    return text.lstrip("\ufeff").rstrip("\x1a\x00")  # old exports end with these


def _evident_encoding(content: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if content.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows as a zero in every other byte.
    even, odd = content[0:_SAMPLE:2], content[1:_SAMPLE:2]
    for high, low, encoding in [(odd, even, "utf-16-le"), (even, odd, "utf-16-be")]:
        if 2 * high.count(0) > len(high) and 10 * low.count(0) < len(low):
            return encoding
    return None


def _looks_western(content: bytes, first_fault: int) -> bool:
    """Western accents stand among plain letters; other scripts make runs of high bytes."""
    if re.search(rb"[\x81\x8d\x8f\x90\x9d]", content) or not content[:first_fault].isascii():
        return False
    sample = content[first_fault : first_fault + _SAMPLE]
    has_utf8 = re.search(rb"\xc3[\x80-\xbf]", sample)
    return not has_utf8 and not re.search(rb"[\x80-\xff]{4}", sample)


def _refuse_binary(sample: str) -> None:
    if 50 * len(_CONTROL.findall(sample)) > len(sample):
        raise TableError("This is not a text table, an xlsx workbook or a Parquet file.")
