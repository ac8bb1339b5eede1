"""How one column of a table becomes model inputs, and how that is learned from training rows."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from steadfit.core.arrays import Array
from steadfit.core.disclosure import round_range, round_values
from steadfit.core.errors import InputError
from steadfit.core.moments import column_moments
from steadfit.core.outliers import FEWEST_REPEATS, is_among, usual_codes, values_apart
from steadfit.tables.cells import Quantities, category_names, read_quantities, same_values
from steadfit.tables.columns import Kind
from steadfit.tables.notation import Notation
from steadfit.tables.words import MISSING, Spellings, category_key

MOST_CATEGORIES = 1_000

_YES_OR_NO = "1 if so, else 0"
_FEWEST_FLAGGED = 3
_TWO_CODES = (0, 1), (1, 2), (-1, 1)
_WIDTHS = np.array([2.0, 1.0, 0.5])  # in quartile ranges
_MOST_JUDGED = 2_000
# How far past the training range a new value may go, as a share of that range.
_MARGIN, _UNTAMED_MARGIN = 0.25, 1.0
_NOTABLE_CUT = 3.0  # in standard deviations
_SMOOTHING = 0.05  # the share of the rows on each side of a quantile that are averaged
_STEPS_TO_DOUBLE = 4
_NO_NOTATION = Notation()


@dataclass(frozen=True, eq=False)
class NumberEncoding:
    """Fill the gaps, tame the tails, cap far-out values and standardise."""

    name: str
    is_date: bool
    missing_codes: tuple[float, ...]
    median: float
    width: float | None  # of the arcsinh around the median; None leaves the tails alone
    two_valued: bool  # then the output is 0 or 1, not standardised
    flags_missing: bool
    limits: tuple[float, float] = (-np.inf, np.inf)  # this and the rest apply after taming
    offset: float = 0.0
    scale: float = 1.0
    notation: Notation = _NO_NOTATION
    # Round values at the lowest training value, the 5% and 95% points of those other than 0, and
    # the highest.
    landmarks: tuple[float, float, float, float] | None = None
    missing_share: float | None = None
    # Repeated values that stand apart. Each has an output of its own, and counts as no amount.
    codes: tuple[float, ...] = ()
    code_shares: tuple[float, ...] = ()  # of the training rows

    @classmethod
    def learn(cls, name: str, column: Quantities, *, tame: bool) -> Self:
        """`column` holds at least one value that is not NaN. No field is a lone row's cell."""
        _refuse_infinity(name, numbers := column.values)
        missing_codes, codes, wild = _sort_out(numbers)
        is_gap = np.isnan(numbers) | is_among(numbers, missing_codes)
        n_gaps = int(is_gap.sum())
        known = _veiled(np.sort(numbers[~(is_gap | is_among(numbers, [*codes, *wild]))]))
        low, high = float(known[0]), float(known[-1])
        flags = min(n_gaps, len(numbers) - n_gaps) >= _FEWEST_FLAGGED
        draft = cls(
            *(
                name,
                column.is_date,
                missing_codes,
                _smooth_quantile(known, 0.5),
                None,
                False,
                flags,
            ),
            notation=column.notation,
            landmarks=(low, low, high, high),
            missing_share=n_gaps / len(numbers),
            codes=codes,
            code_shares=tuple(float(np.mean(numbers == code)) for code in codes),
        )
        if not ((known > low) & (known < high)).any():
            mean, step = float(known.mean()), high - low
            # Grades 2 and 3 are amounts, and a grade 1 lies a step further; a third code does not.
            beyond = 0.0 if (low, high) in _TWO_CODES or column.is_date else step
            limits = (low - mean - beyond, high - mean + beyond)
            return replace(
                draft, median=mean, two_valued=True, limits=limits, offset=low - mean, scale=step
            )
        width = _width(known - draft.median) if tame else None
        draft = replace(draft, width=width, landmarks=_landmarks(known))
        return draft._scaled(known, len(numbers), _MARGIN if tame else _UNTAMED_MARGIN)

    def untamed(self, numbers: Array, *, far: bool) -> Self:
        """What `learn` gives without taming, from what `read` gave for the same column."""
        if self.two_valued or self.landmarks is None:
            return self
        amounts = self.amounts(numbers)
        known = amounts[(amounts >= self.landmarks[0]) & (amounts <= self.landmarks[-1])]
        plain = replace(self, width=None)
        return plain._scaled(
            _veiled(np.sort(known)), len(numbers), _UNTAMED_MARGIN if far else _MARGIN
        )

    def _scaled(self, known: Array, n_rows: int, margin: float) -> Self:
        filled = np.append(known, np.full(n_rows - len(known), self.median))
        reach = np.abs(tamed := self._tame(filled)).max()  # keeps the squares in range
        moments = column_moments(tamed[:, None] / reach)
        offset, scale = float(reach * moments.mean[0]), float(reach * moments.scale[0])
        margin *= np.ptp(tamed)
        below = _coarse(offset - tamed.min() + margin, scale)
        above = _coarse(tamed.max() - offset + margin, scale)
        return replace(self, limits=(offset - below, offset + above), offset=offset, scale=scale)

    @property
    def varies(self) -> bool:
        return self.scale > 0

    @property
    def is_switch(self) -> bool:
        """Whether its two values are all that it tells apart, unlike two grades of a scale."""
        return self.two_valued and self.limits[1] - self.limits[0] < 2 * self.scale

    @property
    def outputs(self) -> list[str]:
        gaps = [f"{self.name} is missing"] * self.flags_missing
        coded = [f"{self.name} = {self.code_text(code)}" for code in self.codes]
        return [self.name] * self.varies + gaps + coded

    @property
    def indicators(self) -> list[bool]:
        return [self.two_valued] * self.varies + [True] * (self.flags_missing + len(self.codes))

    @property
    def formulas(self) -> list[str]:
        """Each output in terms of the column's value x."""
        centred = _minus("x", self.median)
        if self.width is None:
            inner = _minus("x", self.median + self.offset)
        else:
            inner = _minus(f"arcsinh(({centred}) / {self.width:.6g})", self.offset)
        formula = f"({inner}) / {self.scale:.6g}" + ", x in days since 1970" * self.is_date
        return [formula] * self.varies + [_YES_OR_NO] * (self.flags_missing + len(self.codes))

    @property
    def kind(self) -> Kind:
        """What a file must hold in this column."""
        return "dates" if self.is_date else "binary" if self.two_valued else "numbers"

    def code_text(self, code: float) -> str:
        if self.is_date:
            return str(np.datetime64(round(code * 86_400), "s")).removesuffix("T00:00:00")
        return f"{code:.12g}"

    def amounts(self, numbers: Array) -> Array:
        """What `read` gave, with NaN for `codes` too."""
        return np.where(is_among(numbers, self.codes), np.nan, numbers) if self.codes else numbers

    def read(self, values: Array) -> Quantities:
        """The cells in the column's own units (days for dates), with NaN for the missing ones."""
        read = read_quantities(self.name, values, is_date=self.is_date, notation=self.notation)
        _refuse_infinity(self.name, read.values)
        is_code = is_among(read.values, self.missing_codes)
        return read._replace(values=np.where(is_code, np.nan, read.values))

    def encode(self, numbers: Array) -> Array:
        """The outputs for what `read` gave."""
        tamed = np.clip(self._tame(self.amounts(numbers)), *self.limits)
        outputs = [(tamed - self.offset) / self.scale] if self.varies else []
        outputs += [1.0 * np.isnan(numbers)] * self.flags_missing
        return np.column_stack(outputs + [1.0 * (numbers == code) for code in self.codes])

    def decode(self, output: Array) -> Array:
        """The numbers whose first output this is."""
        tamed = output * self.scale + self.offset
        return self.median + (tamed if self.width is None else self.width * np.sinh(tamed))

    def count_unusual(self, numbers: Array) -> dict[str, int]:
        """How many of what `read` gave are missing, capped, or unlike the training values."""
        masks = {"missing": np.isnan(numbers)}
        masks["values"] = ~np.isnan(numbers := self.amounts(numbers))
        if self.varies:
            free = self._tame(numbers)
            cuts = np.abs(free - np.clip(free, *self.limits))
            masks["capped"] = cuts > 0
            masks["capped far"] = cuts >= self.scale * (1 if self.two_valued else _NOTABLE_CUT)
            if self.two_valued and not self.is_date:  # a step or more past either of the two
                masks["third"] = np.abs((free - self.offset) / self.scale - 0.5) > 1.49
        # Later dates are to be expected, and one of two values is no surprise.
        if self.landmarks and not self.is_date and not self.two_valued:
            lowest, low, high, highest = self.landmarks
            masks["nonzero"] = nonzero = masks["values"] & (numbers != 0)
            masks["below"], masks["above"] = nonzero & (numbers < low), nonzero & (numbers > high)
            masks["outside"] = (numbers < lowest) | (numbers > highest)
            if lowest > self.median / 20 > 0:
                masks["far too small"] = numbers < lowest / 3
        return {name: int(np.count_nonzero(mask)) for name, mask in masks.items()}

    def _tame(self, numbers: Array) -> Array:
        with np.errstate(over="ignore"):  # the limits catch what overflows
            centred = np.where(np.isnan(numbers), 0.0, numbers - self.median)
            return centred if self.width is None else np.arcsinh(centred / self.width)


@dataclass(frozen=True, eq=False)
class CategoryEncoding:
    """One 0/1 output a category. A rare or new category gets the training shares of the others."""

    name: str
    categories: tuple[str, ...]  # those with two rows or more; '' stands for a missing cell
    shares: Array
    rare: tuple[str, ...]  # those with one row, which only files of formats 1 and 2 name
    notation: Notation = _NO_NOTATION
    lone_share: float = 0.0  # of the training rows: those whose category no other row has
    codes: ClassVar[tuple[float, ...]] = ()

    @classmethod
    def learn(cls, name: str, values: Array, notation: Notation = _NO_NOTATION) -> Self:
        codes, names = category_names(values)
        distinct, places = np.unique(np.array(names, dtype=object), return_inverse=True)
        counts = np.bincount(places[codes], minlength=len(distinct))
        common, n_lone = counts > 1, int(np.sum((counts == 1) & (distinct != "")))
        shares = counts[common] / max(counts[common].sum(), 1)
        return cls(name, tuple(distinct[common]), shares, (), notation, n_lone / len(values))

    def untamed(self, names: Array, *, far: bool) -> Self:
        return self

    @property
    def kind(self) -> Kind:
        return [*self.categories, *self.rare]

    @property
    def missing_share(self) -> float:
        return float(self.shares[self.categories.index("")]) if "" in self.categories else 0.0

    @property
    def outputs(self) -> list[str]:
        return [
            f"{self.name} = {category}" if category else f"{self.name} is missing"
            for category in self.categories[self._first_output :]
        ]

    @property
    def indicators(self) -> list[bool]:
        return [True] * len(self.outputs)

    @property
    def formulas(self) -> list[str]:
        return [_YES_OR_NO] * len(self.outputs)

    @property
    def _first_output(self) -> int:
        """Of two categories, the second says it all."""
        return int(len(self.categories) <= 2)

    def read(self, values: Array) -> tuple[Array, list[str]]:
        """Each cell under its training spelling ('' if missing), and the new categories."""
        codes, names = category_names(values)
        spellings = Spellings(["", *self.rare, *self.categories], category_key)
        absent = {*MISSING, *self.notation.missing}
        known = {name: spellings.find(name, "" if name in absent else None) for name in names}
        if unknown := [name for name in known if known[name] is None]:
            known |= same_values(unknown, self.categories, self.rare)
        new = [name for name in names if known[name] is None]
        spelled = [name if known[name] is None else known[name] for name in names]
        return np.array(spelled, dtype=object)[codes], new

    def amounts(self, names: Array) -> Array:
        """No category is set aside, as a number's codes are."""
        return names

    def encode(self, names: Array) -> Array:
        """The outputs for what `read` gave."""
        places, (codes, distinct) = (
            {x: at for at, x in enumerate(self.categories)},
            pd.factorize(names),
        )
        rows = np.array([*(places.get(x, -1) for x in distinct), -1])[codes]  # −1 is the average
        return np.vstack([np.eye(len(self.categories)), self.shares])[rows, self._first_output :]


Encoding = NumberEncoding | CategoryEncoding


def _minus(term: str, number: float) -> str:
    return f"{term} {'−' if number >= 0 else '+'} {abs(number):.6g}"


def _refuse_infinity(name: str, numbers: Array) -> None:
    if (infinite := np.isinf(numbers)).any():
        raise InputError(
            f"Column {name!r} holds infinity at row {np.argmax(infinite)}; leave the cell empty "
            "or give a number."
        )


def _sort_out(numbers: Array) -> tuple[tuple[float, ...], tuple[float, ...], Array]:
    """The codes that mean a gap, those with an effect of their own, and lone wild values."""
    present = numbers[~np.isnan(numbers)]
    usual = usual_codes(present)
    apart = values_apart(present[~is_among(present, usual)], repeats=True)
    repeated = [x for x in [*usual, *apart.tolist()] if np.sum(present == x) >= FEWEST_REPEATS]
    # If one usual code is the column's only way to leave a gap, a new empty cell means the same.
    kinds_of_gap = len({*usual} & {*repeated}) + (len(numbers) - len(present) >= _FEWEST_FLAGGED)
    codes = sorted(code for code in repeated if kinds_of_gap > 1 or code not in usual)
    return (
        tuple(code for code in usual if code not in codes),
        tuple(codes),
        apart[~is_among(apart, codes)],
    )


def _veiled(ordered: Array) -> Array:
    """A mean and a spread could be solved for one or two lone values, so those are rounded."""
    values, counts = np.unique(ordered, return_counts=True)
    lone = values[counts == 1]
    if len(values) == 2 and len(lone) == 1:  # as with a category, one row makes no effect
        return np.asarray(ordered[ordered != lone[0]])
    if len(values) == 2 == len(lone):
        return np.array(round_range(ordered))
    if 0 < len(lone) <= 2:
        ordered = ordered.copy()
        ordered[np.searchsorted(ordered, lone)] = round_values(lone, ordered)
        ordered.sort()
    return ordered


def _smooth_quantile(ordered: Array, level: float) -> float:
    """The mean of the values around that level, unless many rows share the value at it."""
    place, reach = level * (len(ordered) - 1), max(_SMOOTHING * len(ordered), 2)
    near = ordered[max(math.ceil(place - reach), 0) : math.floor(place + reach) + 1]
    below, above = ordered[math.floor(place)], ordered[math.ceil(place)]
    if below == above and np.count_nonzero(near == below) >= reach:
        return float(below)
    return float(below + np.mean(near - below))


def _coarse(length: float, unit: float) -> float:
    """Too roughly to give a cell away, yet alike in whatever units the column is."""
    steps = np.rint(_STEPS_TO_DOUBLE * np.log2(length / unit))
    return float(unit * 2 ** (steps / _STEPS_TO_DOUBLE))


def _landmarks(ordered: Array) -> tuple[float, float, float, float]:
    nonzero = ordered[ordered != 0]
    tail = len(nonzero) // 20
    lowest, low = round_values([ordered[0], nonzero[tail]], ordered, "down").tolist()
    high, highest = round_values([nonzero[-1 - tail], ordered[-1]], ordered, "up").tolist()
    return lowest, low, high, highest


def _width(centred: Array) -> float | None:
    """The arcsinh width that makes sorted values most nearly normal, if any is needed."""
    sample = centred[:: -(-len(centred) // _MOST_JUDGED)]
    unit = _smooth_quantile(centred, 0.75) - _smooth_quantile(centred, 0.25)
    if (
        unit <= 0 or np.count_nonzero(centred) < len(centred) / 2
    ):  # the quartiles may then rest on one row
        unit = _smooth_quantile(np.sort(np.abs(centred[centred != 0])), 0.5)
    if np.ptp(sample) == 0:
        return float(unit)
    with np.errstate(over="ignore", invalid="ignore"):
        sample = sample / unit
        stretched = sample / _WIDTHS[:, None]
        # Minus the normal log-likelihood of a row, with the Jacobian of the change of variable.
        misfit = np.log(np.arcsinh(stretched).std(axis=1) * _WIDTHS)
        misfit += np.log(np.hypot(1, stretched)).mean(axis=1)
        if np.log(sample.std()) <= misfit.min():
            return None
    return float(unit * _WIDTHS[misfit.argmin()])
