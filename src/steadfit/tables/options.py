"""What a user may say about a file when its contents leave room for doubt."""

import shlex
from dataclasses import dataclass

from steadfit.errors import InputError

SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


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
    as_flags: bool = False  # messages then spell options as the command line does

    def __post_init__(self) -> None:
        mark, skip = self.separator_mark, self.skip_rows
        rules = {
            "separator": (
                "one character other than a quote, 'tab' or 'space'",
                isinstance(mark, str) and len(mark) == 1 and mark not in '"\r\n',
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
                raise InputError(f"{self.spell(name)} must be {rule}; got {value!r}.")

    @property
    def separator_mark(self) -> str | None:
        if not isinstance(self.separator, str):
            return self.separator
        return SEPARATOR_NAMES.get(self.separator, self.separator)

    def spell(self, name: str, value: object = None) -> str:
        """An option as this user would type it."""
        if not self.as_flags:
            shown = [value] if name in ("missing", "text") else value
            return name if value is None else f"{name}={shown!r}"
        flag = f"--{'no-' if value is False else ''}{name.replace('_', '-')}"
        if value is None or isinstance(value, bool):
            return flag
        quoted = f"'{value}'" if value in (".", ",") else shlex.quote(str(value))
        return f"{flag} {quoted}"

    def refuse(self, kind: str, *names: str) -> None:
        for name in names:
            if getattr(self, name) is not None:
                raise InputError(f"{self.spell(name)} does not apply to {kind}.")


def _is_encoding(name: str | None) -> bool:
    try:
        "a".encode(name or "")
    except (LookupError, TypeError, ValueError):
        return False
    return True
