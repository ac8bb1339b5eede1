"""Tolerances as users state them, and what a model was trained against."""

import re
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Self

import numpy as np
import pandas as pd

from steadfit.core.arrays import Array
from steadfit.core.checks import check_number
from steadfit.core.errors import InputError
from steadfit.core.wording import joined, number_text
from steadfit.fitted.values import holds_dates
from steadfit.fitted.view import ModelView
from steadfit.preparation.encodings import CategoryEncoding, Encoding, NumberEncoding
from steadfit.preparation.table import TablePreparation

_ROUNDING = 1e-9
_DAYS = re.compile(r"(?i)\s*d(ays?)?$")
_SIGNS = {"+": 1, "-": -1, "−": -1}


def read_amount(text: str, name: str, preparation: Any, kind: str = "f") -> tuple[float, bool]:
    """A size such as '20', '30 days' or '10%', and whether it is a share of each value.

    Where the model has no `TablePreparation`, the `kind` of the column's dtype says what it holds.
    """
    encoding, relative = encoding_of(preparation, name), text.endswith("%")
    dates = holds_dates(encoding) or kind in "Mm"
    if dates and relative and kind != "m":
        raise InputError(f"{name!r} holds dates, so give a number of days, not {text!r}.")
    bare = _DAYS.sub("", text) if dates else text.removesuffix("%")
    try:
        as_column = isinstance(encoding, NumberEncoding) and not (dates or relative)
        size = float(preparation.read_value(name, bare) if as_column else bare)
    except ValueError:
        size = np.nan
    if not 0 <= size < np.inf:
        example = "'30' (days)" if dates else "'20' or '10%'"
        raise InputError(f"Cannot read {text!r} as an amount of {name!r}, such as {example}.")
    return (size / 100 if relative else size), relative


def encoding_of(preparation: Any, name: str) -> Encoding | None:
    return next((x for x in getattr(preparation, "encodings_", []) if x.name == name), None)


@dataclass(frozen=True)
class Tolerance:
    size: float  # infinite for any value
    relative: bool = False  # then a share of the cell's own size
    direction: int = 0  # 1 if a value may only rise, −1 if it may only fall

    @classmethod
    def read(cls, value: Any, name: str, preparation: Any, kind: str = "f") -> Self:
        """A number, a duration, 'any', or a text for `read_amount` with a sign or none."""
        if isinstance(value, cls):
            return value
        if isinstance(value, timedelta | np.timedelta64):
            value = f"{pd.Timedelta(value) / pd.Timedelta(days=1)} days"
        text = value.strip().removeprefix("±").strip() if isinstance(value, str) else None
        if text is not None and text.casefold() == "any":
            return cls(np.inf)
        if isinstance(encoding_of(preparation, name), CategoryEncoding):
            if value in (0, "0"):
                return cls(0.0)
            raise InputError(
                f"{name!r} holds categories, so its tolerance is 'any', not {value!r}."
            )
        if text is None:
            return cls(check_number(f"The tolerance of {name!r}", value, at_least=0))
        direction = _SIGNS.get(text[:1], 0)
        return cls(*read_amount(text[abs(direction) :].strip(), name, preparation, kind), direction)

    def spelled(self) -> str:
        """As a user would type it."""
        size = np.format_float_positional(self.size * 100**self.relative, 12, trim="-")
        sign = ("", "+", "-")[self.direction]
        return "any" if np.isinf(self.size) else f"{sign}{size}{'%' * self.relative}"

    def text(self, narrowing: str, encoding: Encoding | None) -> str:
        size = number_text(self.size * (100 if self.relative else 1), digits=6)
        unit = "%" if self.relative else (" day" + "s" * (size != "1")) * holds_dates(encoding)
        ways = ("later", "earlier") if holds_dates(encoding) else ("higher", "lower")
        way = ("off", *ways)[self.direction]
        stated = "miscoded" if np.isinf(self.size) else f"{way} by up to {size}{unit}"
        return f"{stated} {narrowing}".rstrip()

    def reach(self, values: Array) -> Array:
        """(2, values): how far each may fall, and rise."""
        size = np.abs(values) * self.size if self.relative else np.full(len(values), self.size)
        return np.where([[self.direction <= 0], [self.direction >= 0]], size, 0.0)


@dataclass(frozen=True)
class Hardening:
    """What a model was trained against."""

    tolerances: dict[str, Tolerance]  # by the model's names for its columns
    share: float
    loss: float | None = None  # the worst mean loss of the rows that it was fitted to

    def text(self, preparation: TablePreparation) -> str:
        errors = [
            f"{name!r} is {tolerance.text('', encoding_of(preparation, name))}"
            for name, tolerance in self.tolerances.items()
        ]
        some = f"up to {number_text(100 * self.share)}%" if self.share < 1 else "any number"
        return (
            f"The model is hardened: it was trained for the worst case if {joined(errors)}, in "
            f"{some} of the rows. It leans less on what may be wrong, and more on the rest. So its "
            "effects, and their intervals, describe this cautious model and not the true relation."
        )


def hardening_of(view: ModelView) -> Hardening | None:
    return getattr(view.prepared, "hardening_", None)


def share_budget(masses: Array, share: float) -> float:
    """The mass that may change; with equal masses, that of a whole number of rows."""
    if np.ptp(masses) == 0:
        return float(masses[0] * np.floor(share * len(masses) + _ROUNDING))
    return float(share * masses.sum())
