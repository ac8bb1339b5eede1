"""The values that a tolerance lets each cell of one column take."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from steadfit.certificates.profile import ColumnProfile
from steadfit.certificates.terms import Term
from steadfit.errors import InputError
from steadfit.numerics.arrays import Array
from steadfit.preparation.encodings import CategoryEncoding, NumberEncoding

_WIDEST_COUNT = 10  # whole numbers no further apart than this are counts or codes
_ZERO_FLOOR = 0.025  # with this share at 0, and nothing lower, a column stops at 0
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Tolerance:
    size: float  # infinite for any value
    relative: bool = False  # then a share of the cell's own size

    def reach(self, values: Array) -> Array:
        return np.abs(values) * self.size if self.relative else np.full(len(values), self.size)


@dataclass(frozen=True, eq=False)
class Range:
    """A cell may be anywhere from `low` to `high`. The arrays have an entry a row."""

    term: Term
    own: Array
    low: Array
    high: Array

    def take(self, rows: Array | slice) -> Self:
        return replace(self, own=self.own[rows], low=self.low[rows], high=self.high[rows])

    @property
    def moves(self) -> bool:
        return bool((self.high > self.low).any())

    def rounded(self, positions: Array, rows: Array) -> Array:
        return positions

    def writable(self, positions: Array, rows: Array) -> Array:
        return positions


@dataclass(frozen=True, eq=False)
class Interval(Range):
    """Positions are the numbers themselves, and NaN for a gap."""

    whole: bool  # whether the column's values are

    @cached_property
    def _knots(self) -> Array:
        return np.concatenate([[-np.inf], _tidied(self.term.knots), [np.inf]])

    @property
    def n_corners(self) -> int:
        return len(self._knots)

    def corners(self, low: Array, high: Array) -> Array:
        """(rows, corners), rising: the two ends, and the knots between them."""
        knots = self._knots
        first = np.searchsorted(knots, low, "right") - 1
        inside = int((np.searchsorted(knots, high) - first).max())
        places = np.minimum(first[:, None] + np.arange(max(inside, 1) + 1), len(knots) - 1)
        return np.asarray(np.clip(knots[places], low[:, None], high[:, None]))

    def halves(self, low: Array, high: Array) -> tuple[Array, Array]:
        """Where the lower half ends, and where the upper one starts."""
        return (middle := low / 2 + high / 2), middle

    def rounded(self, positions: Array, rows: Array) -> Array:
        """Whole, where the column, the cell and its two ends are."""
        given = np.array([self.own[rows], self.low[rows], self.high[rows]])
        whole = self.whole & (given == np.rint(given)).all(axis=0)
        return np.where(whole, np.rint(positions), positions)

    def writable(self, positions: Array, rows: Array) -> Array:
        """Never a code that would be read as a gap."""
        assert isinstance(self.term.encoding, NumberEncoding)
        coded = np.isin(positions, self.term.encoding.missing_codes)
        return np.where(coded, np.nextafter(positions, self.own[rows]), positions)

    def scores(self, positions: Array) -> Array:
        return self.term.scores(positions.ravel()).reshape(*positions.shape, -1)

    def values(self, positions: Array) -> Array:
        return positions


@dataclass(frozen=True, eq=False)
class Choice(Range):
    """Positions are places in `options`."""

    options: Array

    @cached_property
    def _scores(self) -> Array:
        return self.term.scores(self.options)

    @property
    def n_corners(self) -> int:
        return len(self.options)

    def corners(self, low: Array, high: Array) -> Array:
        steps = np.arange((high - low).max() + 1)
        return np.asarray(np.minimum(low[:, None] + steps, high[:, None]), dtype=np.intp)

    def halves(self, low: Array, high: Array) -> tuple[Array, Array]:
        return (middle := (low + high) // 2), middle + 1

    def scores(self, positions: Array) -> Array:
        return np.asarray(self._scores[positions.astype(np.intp)])

    def values(self, positions: Array) -> Array:
        return np.asarray(self.options[positions.astype(np.intp)])


ColumnRange = Interval | Choice


def column_range(
    term: Term, values: Array, tolerance: Tolerance, seen: ColumnProfile | None
) -> tuple[ColumnRange, list[str]]:
    """With notes. `seen` describes the column's usual values; without it a number is a number."""
    encoding, name = term.encoding, term.name
    if isinstance(encoding, CategoryEncoding):
        return _categories(term, encoding, values), []
    if (options := _few_values(encoding, values, tolerance, seen)) is not None:
        choice = _among(term, values, tolerance, options)
        if not choice.moves and tolerance.size > 0:
            return choice, [f"{name!r} has no other value within its tolerance, so it stays put."]
        ends = f"from {options[0]:g} to {options[-1]:g}"
        counts = len(options) > 2 and tolerance.size < np.inf
        return choice, [f"{name!r} holds counts or codes, so it stays whole, {ends}."] * counts
    return _interval(term, encoding, values, tolerance, seen)


def _categories(term: Term, encoding: CategoryEncoding, values: Array) -> Choice:
    """A gap stays a gap. Rare and new categories all score alike, so one stands for each kind."""
    known = [*filter(None, encoding.categories), *[name for name in encoding.rare if name][:1]]
    places = pd.Index(known, dtype=object).get_indexer(values)
    gap, other = values == "", (places < 0) & (values != "")
    options = np.array(["", values[other.argmax()], *known], dtype=object)
    own = np.where(gap, 0, places + 2)
    return Choice(term, own, np.minimum(own, 2), np.where(gap, 0, len(options) - 1), options)


def _few_values(
    encoding: NumberEncoding, values: Array, tolerance: Tolerance, seen: ColumnProfile | None
) -> Array | None:
    """The values of a two-valued column, or of counts or codes, with those that the rows hold."""
    given = np.unique(values[~np.isnan(values)])
    usual = None if seen is None else seen.distinct
    if encoding.two_valued and encoding.varies:
        if usual is None or len(usual) != 2:
            usual = _tidied(encoding.decode(np.array([0.0, 1.0])))
        return np.union1d(usual, given) if len(given) <= _WIDEST_COUNT else None
    if usual is None or encoding.is_date:
        return None
    options = np.union1d(usual, given)
    if (options != np.rint(options)).any() or len(options) > _WIDEST_COUNT + 1:
        return None
    if np.isinf(tolerance.size):
        return options
    return np.arange(options[0], options[-1] + 1) if np.ptp(options) <= _WIDEST_COUNT else None


def _among(term: Term, values: Array, tolerance: Tolerance, options: Array) -> Choice:
    reach = tolerance.reach(values) * (1 + _ROUNDING)
    own, low = np.searchsorted(options, [values, values - reach])  # a gap sorts last
    high = np.maximum(np.searchsorted(options, values + reach, "right") - 1, own)
    return Choice(term, own, low, high, np.append(options, np.nan))


def _interval(
    term: Term,
    encoding: NumberEncoding,
    values: Array,
    tolerance: Tolerance,
    seen: ColumnProfile | None,
) -> tuple[Interval, list[str]]:
    name, reach, notes = term.name, tolerance.reach(values), list[str]()
    if seen is None or seen.quantiles is None:
        if np.isinf(tolerance.size):
            raise InputError(
                f"{name!r} is a number whose range the model does not know, so its tolerance "
                "cannot be 'any'. Give a size or a percentage."
            )
        return Interval(term, values, values - reach, values + reach, False), notes
    if encoding.is_date and seen.whole:
        reach = np.floor(reach)
    low, high = values - reach, values + reach
    least, most = seen.quantiles[[0, -1]]
    if np.isinf(tolerance.size):
        low, high = np.minimum(values, least), np.maximum(values, most)
    elif (crossing := low < 0).any() and not (least < 0 or encoding.is_date or (values < 0).any()):
        if least == 0 and (seen.whole or seen.share_at(0.0) >= _ZERO_FLOOR):
            low = np.where(crossing, 0.0, low)
            notes.append(f"{name!r} stops at 0, as it did in training.")
        else:
            notes.append(
                f"Its tolerance lets {name!r} fall below 0 in {crossing.sum():,} of the rows. If "
                "that cannot happen, give a percentage, of at most 100%."
            )
    return Interval(term, values, low, high, seen.whole), notes


def _tidied(decoded: Array) -> Array:
    """Without the rounding error that a number gathers on its way through an encoding."""
    size = np.abs(decoded).max(initial=0.0) or 1.0
    return np.round(decoded, 13 - int(np.floor(np.log10(size)))) + 0.0
