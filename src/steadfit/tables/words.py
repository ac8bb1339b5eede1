"""Cells as words: marks for "no value", and spellings that mean the same."""

import re
import unicodedata
from collections.abc import Iterable

_SPREADSHEET_ERRORS = {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}
MISSING = frozenset(
    {"", "?", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "\\N"}
    | _SPREADSHEET_ERRORS
)
# Among words these can be labels: a minus sign, "none", sodium.
MISSING_AMONG_NUMBERS = MISSING | {
    spelling
    for mark in ["-", "--", "–", "—", ".", "na", "n/a", "n.a.", "nan", "none", "null"]
    for spelling in (mark, mark.upper(), mark.title())
}

_INVISIBLE = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f\u200b\ufeff\ufffe\uffff]")
_GUARD = re.compile(r"^'(?='*[=+\-@])")


def tidied(text: str) -> str:
    """Without stray spaces, invisible marks, or the apostrophe that disarms a formula."""
    visible = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    return _GUARD.sub("", " ".join(visible.split()))


def folded(text: str) -> str:
    """What is left of a word when letter case, letter width and a final full stop are not."""
    key = unicodedata.normalize("NFKC", tidied(text)).casefold()
    return key.removesuffix(".") or key


class Spellings:
    """Known words, looked up exactly or, where only one fits, loosely."""

    def __init__(self, known: Iterable[str]) -> None:
        self._exact = set(known)
        self._loose: dict[str, list[str]] = {}
        for word in self._exact:
            self._loose.setdefault(folded(word), []).append(word)

    def find(self, word: str) -> str | None:
        if word in self._exact:
            return word
        fitting = self._loose.get(folded(word), [])
        return fitting[0] if len(fitting) == 1 else None
