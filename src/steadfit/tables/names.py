"""Finding the column that a user means."""

from collections.abc import Sequence
from difflib import get_close_matches

from steadfit.errors import TableError
from steadfit.tables.words import Spellings, folded
from steadfit.wording import listed


def find_column(wanted: str, names: Sequence[str], option: str) -> str:
    """The column of that name, whatever its letter case; failing that, at that position."""
    if (name := Spellings(names).find(wanted)) is not None:
        return name
    if wanted.isdecimal() and len(wanted) < 10 and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    by_key = {folded(name): name for name in names}
    close = get_close_matches(folded(wanted), by_key, n=1)
    hint = f"Did you mean {by_key[close[0]]!r}? " if close else ""
    raise TableError(
        f"There is no column {wanted!r}, which {option} names. {hint}"
        f"The columns are {listed(names, 40)}."
    )


def find_columns(wanted: Sequence[str], names: Sequence[str], option: str) -> tuple[str, ...]:
    """Each of `wanted` is one column's name, even with commas in it, or a list such as A,B."""
    spellings = Spellings(names)
    parts = [
        part
        for text in wanted
        for part in ([text] if spellings.find(text) else filter(str.strip, text.split(",")))
    ]
    return tuple(dict.fromkeys(find_column(part.strip(), names, option) for part in parts))
