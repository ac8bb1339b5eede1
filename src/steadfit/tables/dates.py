"""The ways in which people write dates."""

import re
from datetime import UTC, datetime

ORDERS = ("day-first", "month-first")

_MONTHS = [
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
]
_TIME = (
    r"(?:[T, ]+(?P<hour>\d{1,2})(?P<rest>:\d\d(?::\d\d(?:\.\d+)?)?) ?(?P<half>[AP]M)?"
    r" ?(?P<zone>Z|UTC|[-+]\d\d:?\d\d)?)?"
)
_SHAPES = [
    re.compile(shape + _TIME, re.IGNORECASE | re.ASCII)
    for shape in (
        r"(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)",
        r"(?P<first>\d\d?)([-/.])(?P<second>\d\d?)\2(?P<year>\d{4})",
        r"(?P<first>\d\d?)/(?P<second>\d\d?)/(?P<year>\d\d)",
        r"(?P<day>\d\d?)[- ](?P<name>[a-z]{3,9})\.?[- ](?P<year>\d{4}|\d\d)",
        r"(?P<name>[a-z]{3,9})\.? (?P<day>\d\d?),? (?P<year>\d{4})",
    )
]
LAST_SHORT_YEAR = 68  # as in POSIX: 68 is 2068, and 69 is 1969


def is_date(text: str) -> bool:
    return any(read_date(text, order) for order in ORDERS)


def has_short_year(text: str) -> bool:
    return (match := _match(text)) is not None and len(match["year"]) == 2


def _match(text: str) -> re.Match[str] | None:
    return next(filter(None, (shape.fullmatch(text) for shape in _SHAPES)), None)


def read_date(text: str, order: str) -> datetime | None:
    """The moment that `text` names, in UTC if it has a zone, or None."""
    if (match := _match(text)) is None:
        return None
    parts = match.groupdict("")
    day, month, year = parts.get("day", ""), parts.get("month", ""), int(parts["year"])
    if "first" in parts:
        day, month = parts["first"], parts["second"]
        if order == "month-first":
            day, month = month, day
    elif "name" in parts:
        fits = [name.startswith(parts["name"].lower()) for name in _MONTHS]
        month = str(fits.index(True) + 1 if any(fits) else 0)
    if len(parts["year"]) == 2:
        year += 2000 if year <= LAST_SHORT_YEAR else 1900
    hour = int(parts["hour"] or 0)
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"].upper() == "PM")
    zone = parts["zone"].upper().replace("UTC", "Z")
    try:
        moment = datetime.fromisoformat(
            f"{year:04}-{month:0>2}-{day:0>2}T{hour:02}{parts['rest']}{zone}"
        )
        return moment.astimezone(UTC).replace(tzinfo=None) if zone else moment
    except (ValueError, OverflowError):
        return None
