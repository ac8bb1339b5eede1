"""Notes that are fit to be stored and sent, although they quote a table."""

import re
from ast import literal_eval
from collections.abc import Callable, Iterable
from contextlib import suppress

from steadfit.tables.words import MISSING

_QUOTED = r"""(?<!\w)(?:'(?:[^'\\]|\\.|(?<=\w)'(?=\w))*'|"(?:[^"\\]|\\.)*")(?!\w)"""
_MARKS = {*MISSING, "none", "None", "NONE", ".", ","}


def without_lone_cells(notes: Iterable[str], is_public: Callable[[str], bool]) -> list[str]:
    """Whatever a note quotes becomes '…', unless it is a usual mark or is public."""

    def shown(match: re.Match[str]) -> str:
        text = match[0][1:-1]
        with suppress(SyntaxError, ValueError):  # not every quotation is a repr
            text = literal_eval(match[0]) if "\\" in text else text
        return match[0] if text in _MARKS or is_public(text) else "'…'"

    return [re.sub(_QUOTED, shown, note) for note in notes]
