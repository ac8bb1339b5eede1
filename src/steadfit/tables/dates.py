"""The ways in which people write dates."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from steadfit.numerics.arrays import Array

ORDERS = ("day-first", "month-first")

# Groups are named after strptime's directives. The order says what `first` and `second` are.
_MONTH = r"(?P<b>[a-z]{3})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_TIME = (
    r"(?:[T, ]+(?:(?P<I>0?[1-9]|1[0-2])(?=:[\d:.]+ ?[AP]M)|(?P<H>\d\d?)):(?P<M>\d\d)"
    r"(?::(?P<S>\d\d)(?:\.(?P<f>\d{1,6})\d*)?)? ?(?P<p>[AP]M)? ?(?:Z|UTC|(?P<z>[-+]\d\d:?\d\d))?)?"
)
_SHAPES = [
    re.compile(shape + _TIME, re.IGNORECASE | re.ASCII)
    for shape in (
        r"(?P<Y>\d{4})([-/.])(?P<m>\d\d?)\2(?P<d>\d\d?)",
        r"(?P<first>\d\d?)([-/.])(?P<second>\d\d?)\2(?P<Y>\d{4})",
        r"(?P<first>\d\d?)/(?P<second>\d\d?)/(?P<y>\d\d)",
        rf"(?P<d>\d\d?)[- ]{_MONTH}[- ](?:(?P<Y>\d{{4}})|(?P<y>\d\d))",
        rf"{_MONTH} (?P<d>\d\d?),? (?P<Y>\d{{4}})",
    )
]
_DAYS_IN_400_YEARS = np.timedelta64(146_097, "D")


def date_fields(text: str) -> dict[str, str]:
    """Empty if `text` does not look like a date."""
    match = next(filter(None, (shape.fullmatch(text) for shape in _SHAPES)), None)
    return {name: part for name, part in match.groupdict().items() if part} if match else {}


def parse_dates(texts: Sequence[str]) -> dict[str, Array]:
    """Under each order, the moments that `texts` name, in UTC if they have a zone, or NaT."""
    layouts: dict[str, dict[int, str]] = {}
    cycles = np.zeros(len(texts), dtype=int)
    for index, fields in enumerate(map(date_fields, texts)):
        if "Y" in fields:  # pandas 2 knows only 1677 to 2262, but the calendar repeats
            cycles[index], year = divmod(int(fields["Y"]) - 1800, 400)
            fields["Y"] = str(1800 + year)
        if fields:
            layouts.setdefault("%" + " %".join(fields), {})[index] = " ".join(fields.values())
    moments = {order: np.full(len(texts), "NaT", "datetime64[us]") for order in ORDERS}
    for layout, cells in layouts.items():
        for order, start in zip(ORDERS, ["%d %m", "%m %d"], strict=True):
            form = layout.replace("%first %second", start)
            parsed = pd.to_datetime(list(cells.values()), format=form, errors="coerce", utc=True)
            moments[order][list(cells)] = parsed.tz_localize(None).to_numpy()
    return {order: each + cycles * _DAYS_IN_400_YEARS for order, each in moments.items()}
