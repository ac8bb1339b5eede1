"""Values that stand apart from the rest of a column, as a code or a slip does. A long tail does
not: it reaches its far values by steps."""

import re
from collections.abc import Sequence

import numpy as np

from steadfit.core.arrays import Array

USUAL_CODES = (-999.0, -9999.0, -99999.0)
FEWEST_REPEATS = 2

_MOST_APART = 8  # different values at one end
_FEWEST_OTHERS = 10  # rows
_MANY_VALUES = 10
_MOST_WILD = 0.1  # of the rows
_NINES, _FAR_NINES = [10.0**digits - 1 for digits in range(3, 10)], 10
_MOST_LEAN = 3  # the longer tail over the shorter
_CODE = re.compile(r"-[1-9]0*|-?(99+[6-9]|99)(\.9+)?|-?(777+|888+)")
# The gap that sets a value apart, as a multiple of the others' range: as it is, and with the tails
# pulled in.
_CODE_GAP, _REPEAT_GAP, _WILD_GAP, _GAP_IN_A_TAIL = (2, 0.5), (2, 0.7), (20, 1.0), (200, 1.0)


def is_among(numbers: Array, codes: Sequence[float]) -> Array:
    """`np.isin`, without the fixed cost that would be most of the time on a short column."""
    found = np.zeros(numbers.shape, dtype=bool)
    for code in codes:
        found |= numbers == code
    return found


def usual_codes(numbers: Array) -> tuple[float, ...]:
    """The usual codes for 'not measured' that could not be values of this column."""
    others = numbers[~is_among(numbers, USUAL_CODES)]
    if len(others) == 0:
        return ()
    low, high = float(others.min()), float(others.max())
    floor = low - (high - low)
    if low >= 0 or np.quantile(others, 0.02) >= 0:  # a long upper tail says nothing of the lower
        floor = max(floor, 10 * min(low, 0.0))
    return tuple(code for code in USUAL_CODES if code < floor)


def values_apart(numbers: Array, *, repeats: bool) -> Array:
    """The different values that stand apart, rising. `numbers` are finite.

    One that looks like a code needs a smaller gap. With `repeats`, so does any that repeats.
    """
    values, counts = np.unique(numbers, return_counts=True)
    ends = [_jumps(values), _jumps(-values[::-1])]
    # Codes may lie at both ends, and each would hide the other. The narrowest rest comes first.
    rests = [slice(low, len(values) - high) for high in ends[0] for low in ends[1]]
    for rest in sorted(rests, key=lambda each: each.stop - each.start)[:-1]:
        if rest.stop - rest.start > 1 and _leaves_apart(values, counts, rest, repeats):
            return np.delete(values, rest)
    return values[:0]


def are_nines(numbers: Array, usual: float) -> Array:
    """999, 9999 and so on, of either sign, where they are far above the `usual` size."""
    return is_among(np.abs(numbers), _NINES) & (np.abs(numbers) > _FAR_NINES * usual)


def nines_among_few(numbers: Array) -> Array:
    """Where the other rows show no range to stand apart from, such a code is still plain."""
    others = numbers[~are_nines(numbers, 0.0)]
    is_few = len(others) and (len(others) < _FEWEST_OTHERS or np.ptp(others) == 0)
    return are_nines(numbers, float(np.abs(others).max()) if is_few else np.inf)


def _jumps(values: Array) -> list[int]:
    """Each count of top values, 0 included, with a gap below them that is worth a look."""
    most = min(_MOST_APART, len(values) - 2)
    if most < 1:
        return [0]
    halves = values / 2  # no difference overflows
    lower, upper = halves[[2 * len(values) // 5, 3 * len(values) // 5]]
    least = upper - lower if len(values) > 2 * _MOST_APART else 2 * np.diff(halves).min()
    return [
        0,
        *(count for count in range(1, most + 1) if halves[-count] - halves[-count - 1] > least),
    ]


def _leaves_apart(values: Array, counts: Array, rest: slice, repeats: bool) -> bool:
    others, outside = values[rest], [*range(rest.start), *range(rest.stop, len(values))]
    low, high = float(others[0]) / 8, float(others[-1]) / 8  # no sum overflows
    if any(abs(values[at] / 4 - low - high) < 4 * (high - low) for at in outside):
        return False  # as in most columns
    if counts[rest].sum() < _FEWEST_OTHERS:
        return False
    ends = others[[0, -1]]
    lower, middle, upper = np.quantile(others, [0.25, 0.5, 0.75])
    has_many = len(others) >= _MANY_VALUES
    reaches = np.abs(ends - np.median(np.repeat(others, counts[rest])))
    is_even = reaches.max() < _MOST_LEAN * reaches.min()
    n_wild = 0
    with np.errstate(all="ignore"):
        for value, count in zip(values[outside], counts[outside], strict=True):
            is_repeat = has_many and count >= FEWEST_REPEATS
            is_code = _CODE.fullmatch(f"{value:.12g}") and (value > 0 or ends[0] > value / 10)
            if value == 99 and count == 1 and has_many and not is_even:
                is_code = None  # a long tail of counts may well pass through it
            if is_code or (is_repeat and value < 0 <= ends[0]):
                needed: tuple[float, float] = _CODE_GAP
            elif repeats and is_repeat:
                needed = _REPEAT_GAP
            elif value != 0 and (n_wild := n_wild + count) <= _MOST_WILD * counts.sum():
                needed = _WILD_GAP if has_many and is_even else _GAP_IN_A_TAIL
            else:
                return False
            plain = np.append(ends, value)
            tamed = np.arcsinh((plain - middle) / (upper - lower))
            for (low, high, at), gap in zip((plain, tamed), needed, strict=True):
                if not max(low - at, at - high) > gap * (high - low):
                    return False
    return True
