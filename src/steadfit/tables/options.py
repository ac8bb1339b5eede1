"""What a user may say about a file when its contents leave room for doubt."""

import re
from dataclasses import InitVar, dataclass

from steadfit.errors import InputError
from steadfit.wording import option


@dataclass(frozen=True)
class ReadOptions:
    """The arguments of `read_table`, which documents them. None means "work it out"."""

    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    sheet: str | None = None
    dates: str | None = None
    missing: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    as_flags: InitVar[bool] = False  # unused, but format-1 files hold it

    def __post_init__(self, _: bool) -> None:
        mark, skip = self.separator, self.skip_rows
        rules = {
            "separator": (
                "one character other than a quote, 'tab' or 'space'",
                isinstance(mark, str) and re.fullmatch(r'[^"\r\n]|tab|\\t|space', mark),
            ),
            "decimal": ("'.' or ','", self.decimal in (".", ",")),
            "encoding": ("the name of a text encoding", _is_encoding(self.encoding)),
            "header": ("True or False", isinstance(self.header, bool)),
            "skip_rows": ("a whole number, 0 or more", isinstance(skip, int) and skip >= 0),
            "sheet": ("the name of a sheet", isinstance(self.sheet, str)),
            "dates": ("'day-first' or 'month-first'", self.dates in ("day-first", "month-first")),
        }
        for name, (rule, obeyed) in rules.items():
            if (value := getattr(self, name)) is not None and not obeyed:
                raise InputError(f"{option(name)} must be {rule}; got {value!r}.")

    def refuse(self, kind: str, *names: str) -> None:
        for name in names:
            if getattr(self, name) is not None:
                raise InputError(f"{option(name)} does not apply to {kind}.")


def _is_encoding(name: str | None) -> bool:
    try:
        "a".encode(name or "")
    except (LookupError, TypeError, ValueError):
        return False
    return True
