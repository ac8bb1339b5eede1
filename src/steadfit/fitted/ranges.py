"""The values that a tolerance lets each cell take, and how far they can push a score."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from steadfit.core.arrays import Array
from steadfit.core.errors import InputError
from steadfit.fitted.profile import ColumnProfile
from steadfit.fitted.terms import Term
from steadfit.fitted.tolerances import Tolerance
from steadfit.fitted.view import ModelView
from steadfit.preparation.encodings import CategoryEncoding, NumberEncoding
from steadfit.preparation.table import TablePreparation

_MOST_CODES = 11  # whole numbers with no more values than this are miscoded as one another
_ZERO_FLOOR = 0.025  # with this share at 0, and nothing lower, a column stops at 0
_ROUNDING = 1e-9
_TIE = 1e-13


@dataclass(frozen=True, eq=False)
class Range:
    """A cell may be anywhere from `low` to `high`. The arrays have an entry a row."""

    term: Term
    own: Array
    low: Array
    high: Array

    def take(self, rows: Array | slice) -> Self:
        return replace(self, own=self.own[rows], low=self.low[rows], high=self.high[rows])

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
        return (middle := self._off_codes(low / 2 + high / 2, low)), middle

    def rounded(self, positions: Array, rows: Array) -> Array:
        """Whole, where the column, the cell and its two ends are."""
        given = np.array([self.own[rows], self.low[rows], self.high[rows]])
        whole = self.whole & (given == np.rint(given)).all(axis=0)
        return np.where(whole, np.rint(positions), positions)

    def writable(self, positions: Array, rows: Array) -> Array:
        return self._off_codes(positions, self.own[rows])

    def with_codes(self, values: Array) -> Self:
        """The cells that hold a code, which were gaps so far, stay at it."""
        is_amount = ~np.isnan(self.own)
        low, high = (
            np.where(is_amount, self._off_codes(end, values), values)
            for end in (self.low, self.high)
        )
        return replace(self, own=values, low=low, high=high)

    def _off_codes(self, positions: Array, towards: Array) -> Array:
        """A code would not be read as an amount."""
        encoding = self.term.encoding
        assert isinstance(encoding, NumberEncoding)
        coded = np.isin(positions, [*encoding.missing_codes, *encoding.codes])
        return np.where(coded, np.nextafter(positions, towards), positions)

    def scores(self, positions: Array) -> Array:
        return self.term.scores(positions.ravel()).reshape(*positions.shape, -1)

    def values(self, positions: Array) -> Array:
        return positions


@dataclass(frozen=True, eq=False)
class Alternatives(Range):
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

    def with_codes(self, values: Array) -> Self:
        """As in `Interval`."""
        codes = self.term.encoding.codes
        places = len(self.options) + np.searchsorted(codes, values)
        own, low, high = (
            np.where(np.isin(values, codes), places, each)
            for each in (self.own, self.low, self.high)
        )
        return replace(self, own=own, low=low, high=high, options=np.append(self.options, codes))

    def scores(self, positions: Array) -> Array:
        return np.asarray(self._scores[positions.astype(np.intp)])

    def values(self, positions: Array) -> Array:
        return np.asarray(self.options[positions.astype(np.intp)])


ColumnRange = Interval | Alternatives


def usual_values(view: ModelView, term: Term, values: Array) -> ColumnProfile | None:
    """Those of training. The given values help out if the model has no full record of them."""
    if view.profile is not None and getattr(view.prepared, "adaptation_", None) is None:
        seen: ColumnProfile = view.profile.columns[term.name]
        return seen
    encoding = term.encoding
    if not isinstance(view.first, TablePreparation) or isinstance(encoding, CategoryEncoding):
        return None
    if (marks := encoding.landmarks) is not None:  # an adapted model's profile is of a few rows
        values = np.append(encoding.amounts(values), [marks[0], marks[-1]])
    return ColumnProfile.of(values, np.full(len(values), 1 / len(values)))


def column_range(
    term: Term, values: Array, tolerance: Tolerance, seen: ColumnProfile | None
) -> tuple[ColumnRange, str]:
    """With words for whatever narrows the tolerance, which a certificate must then state.

    `seen` describes the column's usual values; without it a number is a number.
    """
    encoding = term.encoding
    if isinstance(encoding, CategoryEncoding):
        return _categories(term, encoding, values), ""
    found, narrowing = _numbers(term, encoding, encoding.amounts(values), tolerance, seen)
    if not encoding.codes:
        return found, narrowing
    codes = " or ".join(map(encoding.code_text, encoding.codes))
    narrowing = f"{narrowing} and" if narrowing else "but"
    return found.with_codes(values), f"{narrowing} never to or from {codes}"


def _numbers(
    term: Term,
    encoding: NumberEncoding,
    values: Array,
    tolerance: Tolerance,
    seen: ColumnProfile | None,
) -> tuple[ColumnRange, str]:
    options = _few_values(encoding, values, seen)
    if options is not None and np.isinf(tolerance.size):
        narrowing = "as another of its values" * (not encoding.two_valued)
        return _among(term, values, tolerance, options), narrowing
    if options is not None and options.tolist() == [0, 1]:  # yes or no, which is no amount
        return _among(term, values, tolerance, options), "but stays 0 or 1"
    return _interval(term, encoding, values, tolerance, seen)


def _categories(term: Term, encoding: CategoryEncoding, values: Array) -> Alternatives:
    """A gap stays a gap. Rare and new categories all score alike, so one stands for each kind."""
    known = [*filter(None, encoding.categories), *[name for name in encoding.rare if name][:1]]
    places = pd.Index(known, dtype=object).get_indexer(values)
    gap, other = values == "", (places < 0) & (values != "")
    options = np.array(["", values[other.argmax()], *known], dtype=object)
    own = np.where(gap, 0, places + 2)
    return Alternatives(term, own, np.minimum(own, 2), np.where(gap, 0, len(options) - 1), options)


def _few_values(
    encoding: NumberEncoding, values: Array, seen: ColumnProfile | None
) -> Array | None:
    """The values of a two-valued column, or of counts or codes, with those that the rows hold."""
    given = np.unique(values[~np.isnan(values)])
    usual = None if seen is None else seen.distinct
    if encoding.two_valued and encoding.varies:
        if usual is None or len(usual) != 2:
            usual = _tidied(encoding.decode(np.array([0.0, 1.0])))
        return np.union1d(usual, given) if len(given) <= _MOST_CODES else None
    if usual is None or encoding.is_date:
        return None
    options = np.union1d(usual, given)
    return options if len(options) <= _MOST_CODES and (options == np.rint(options)).all() else None


def _among(term: Term, values: Array, tolerance: Tolerance, options: Array) -> Alternatives:
    fall, rise = tolerance.reach(values) * (1 + _ROUNDING)
    own, low = np.searchsorted(options, [values, values - fall])  # a gap sorts last
    high = np.maximum(np.searchsorted(options, values + rise, "right") - 1, own)
    return Alternatives(term, own, low, high, np.append(options, np.nan))


def _interval(
    term: Term,
    encoding: NumberEncoding,
    values: Array,
    tolerance: Tolerance,
    seen: ColumnProfile | None,
) -> tuple[Interval, str]:
    name, (fall, rise), narrowing = term.name, tolerance.reach(values), ""
    if seen is None or seen.quantiles is None:
        if np.isinf(tolerance.size):
            raise InputError(
                f"{name!r} is a number whose range the model does not know, so its tolerance "
                "cannot be 'any'. Give a size or a percentage."
            )
        return Interval(term, values, values - fall, values + rise, False), narrowing
    low, high = values - fall, values + rise
    least, most = seen.quantiles[[0, -1]]
    stops_at_zero = least == 0 and seen.share_at(0.0) >= _ZERO_FLOOR and not (values < 0).any()
    if np.isinf(tolerance.size):
        low, high = np.minimum(values, least), np.maximum(values, most)
        narrowing = "within its training range"
    elif encoding.is_date:
        if seen.whole and tolerance.size % 1:
            low, high, narrowing = values - fall // 1, values + rise // 1, "in whole days"
    elif stops_at_zero and (low < 0).any():
        low, narrowing = np.maximum(low, 0.0), "but not below 0"
    return Interval(term, values, low, high, seen.whole), narrowing


def _tidied(decoded: Array) -> Array:
    """Without the rounding error that a number gathers on its way through an encoding."""
    size = np.abs(decoded).max(initial=0.0) or 1.0
    return np.round(decoded, 13 - int(np.floor(np.log10(size)))) + 0.0


@dataclass(frozen=True, eq=False)
class Push:
    """The most of direction·scores, for each row and each of its directions."""

    bounds: Array  # (rows, directions): proved
    scores: Array  # (rows, directions, scores): at the best point found
    positions: Array  # (rows, directions, columns): of that point


def push_sum(ranges: list[ColumnRange], scores: Array, directions: Array) -> Push:
    """Exact. `directions` has shape (rows, directions, scores)."""
    pushed = np.repeat(scores[:, None], directions.shape[1], axis=1)
    positions, rows = np.empty((*pushed.shape[:2], len(ranges))), np.arange(len(scores))
    for column, each in enumerate(ranges):
        # Of equally bad values the cell's own comes first, and then an end rather than a cap.
        points = np.column_stack([each.own, each.high, each.corners(each.low, each.high)])
        parts = each.scores(points)
        gains = directions @ parts.transpose(0, 2, 1)
        slack = _TIE * np.abs(gains).max(axis=2, keepdims=True)
        best = (gains >= gains.max(axis=2, keepdims=True) - slack).argmax(axis=2)
        positions[:, :, column] = each.writable(points[rows[:, None], best], rows[:, None])
        pushed += each.scores(positions[:, :, column]) - parts[:, :1]
    return Push(np.einsum("rds,rds->rd", pushed, directions), pushed, positions)
