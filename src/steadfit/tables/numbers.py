"""The ways in which people write numbers."""

import re
import unicodedata
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from steadfit.numerics.arrays import Array
from steadfit.tables.grid import Cells

OTHER_MARK = {".": ",", ",": "."}


def _pattern(decimal: str) -> str:
    point, group = re.escape(decimal), re.escape(OTHER_MARK[decimal])
    grouped = [rf"[1-9][0-9]{{0,2}}(?:{mark}[0-9]{{3}})+" for mark in (group, " ", "'")]
    lakhs = rf"[1-9][0-9]?(?:{group}[0-9]{{2}})+{group}[0-9]{{3}}"
    whole = "|".join(["[0-9]+", *grouped, *[lakhs] * (decimal == ".")])
    return rf"[-+]?(?:(?:{whole})(?:{point}[0-9]*)?|{point}[0-9]+)(?:[eE][-+]?[0-9]+)?"


_PATTERNS = {decimal: _pattern(decimal) for decimal in OTHER_MARK}
_BARE = re.compile("|".join(_PATTERNS.values()))
_CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽])"
# A letter that touches a number, as in 1a or 2b, is more often part of a code than a unit.
_UNIT = rf" ?(?:%|{_CURRENCY}|°[CF]?|[kmμ]g|[kcm]m|m[lLs])| [^\W\d_][\w/]{{0,7}}"
_QUANTITY = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+]?)(?P<before>{_CURRENCY} ?|(?:USD|EUR|GBP|CHF) )?"
    rf"(?P<bare>{_BARE.pattern})(?P<minus>-?)(?P<after>{_UNIT})?(?(open)\))"
)
_SIGNS = str.maketrans({"−": "-", "–": "-", "’": "'"})


def is_number(text: str) -> bool:
    return _BARE.fullmatch(text) is not None


def is_plain_number(text: str) -> bool:
    """Whether Python and a spreadsheet both read `text` as a number, and as the same one."""
    return re.fullmatch(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?", text) is not None


def split_unit(text: str) -> tuple[str, str] | None:
    """Split a cell such as ($1,200) into a bare number and its unit: -1,200 and $."""
    plain = unicodedata.normalize("NFKC", text).translate(_SIGNS).removeprefix("'")
    parts = _QUANTITY.fullmatch(plain) if len(plain) < 100 else None
    if parts is None or (parts["before"] and parts["after"]):
        return None
    signs = "-" * bool(parts["open"]) + parts["sign"] + parts["minus"]
    if not is_number(bare := signs + parts["bare"]):
        return None
    return bare, (parts["before"] or parts["after"] or "").strip()


def is_currency(unit: str) -> bool:
    return re.fullmatch(_CURRENCY, unit) is not None


def parse_numbers(cells: Cells) -> dict[str, Array]:
    """Numbers without a unit, under each decimal mark; NaN where a cell does not fit."""
    readings = {}
    for decimal, pattern in _PATTERNS.items():
        if decimal == ".":
            with suppress(pa.ArrowInvalid):  # the quick way, for numbers as programs write them
                readings[decimal] = as_floats(cells)
                continue
        fitting = pc.if_else(pc.match_substring_regex(cells, f"^(?:{pattern})$"), cells, None)
        for mark in (OTHER_MARK[decimal], " ", "'", "+"):
            fitting = pc.replace_substring(fitting, mark, "")
        readings[decimal] = as_floats(pc.replace_substring(fitting, decimal, "."))
    return readings


def as_floats(cells: Cells) -> Array:
    return np.asarray(cells.cast(pa.float64()).to_numpy(zero_copy_only=False))
