"""Round stand-ins for a column's quantiles and ends, which would be single rows' values."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from steadfit.core.arrays import Array

Direction: TypeAlias = Literal["nearest", "down", "up"]

_STEPS_IN_SPREAD = 10
_COMMON_SHARE = 0.05  # of the rows; fewer could all be one subject's


def round_values(points: ArrayLike, column: ArrayLike, direction: Direction = "nearest") -> Array:
    """Each point as a round number that no lone row of `column` holds. The order is kept.

    The grid's step is 1, 2 or 5 times a power of ten: about a tenth of the quartile range, or of
    the point's distance from the median if that is more. A value that many rows share stays.

    >>> ages = [23.4, 31.9, 38.2, 44.7, 50.0, 58.3, 61.5, 77.1, 90.6]
    >>> round_values([38.2, 50.0], ages).tolist(), round_range(ages)
    ([38.0, 52.0], (20.0, 95.0))
    """
    given, values = np.asarray(points, dtype=float), np.asarray(column, dtype=float)
    grid = _Grid(values[np.isfinite(values)])
    order = np.argsort(given, axis=None)[:: -1 if direction == "down" else 1]
    ordered = given.ravel()[order].tolist()
    places = {point: grid.place(point, direction) for point in {*ordered}}
    moved = [places[point] for point in ordered]
    # Neighbours on grids of different steps could cross.
    placed = np.empty(given.size)
    placed[order] = (np.fmin if direction == "down" else np.fmax).accumulate(moved)
    return np.where(np.isfinite(given), placed.reshape(given.shape), given)


def round_range(column: ArrayLike) -> tuple[float, float]:
    """`round_values` of the lowest and highest value, outwards."""
    given = np.asarray(column, dtype=float)
    grid = _Grid(values := given[np.isfinite(given)])
    return grid.place(float(values.min()), "down"), grid.place(float(values.max()), "up")


def round_steps(times: Array, count: int) -> Array:
    """About `count` round times in even steps, from 0 up to the longest."""
    digit, power = _step(float(times.max()) / count or 1.0)
    steps = np.array([float(f"{digit * place}e{power}") for place in range(2 * count + 1)])
    return np.asarray(steps[steps <= times.max()])


class _Grid:
    def __init__(self, column: Array) -> None:
        ordered = np.sort(column)
        self._ordered: Sequence[float] = ordered.data  # which gives plain floats, with no copy
        steps = ordered[1:] - ordered[:-1]
        lower, self._middle, upper = map(self._quantile, (0.25, 0.5, 0.75))
        self._spread = upper - lower
        if not self._spread:  # as in a column that is mostly 0
            others = np.abs(ordered[ordered != self._middle] - self._middle)
            self._spread = float(np.median(others)) if len(others) else abs(self._middle) or 1.0
        self._gap = float(steps.min()) if len(steps := steps[steps > 0]) else 0.0
        self._many = max(2, _COMMON_SHARE * len(column))

    def place(self, point: float, direction: Direction) -> float:
        if not math.isfinite(point):
            return point
        size = max(self._spread, abs(point - self._middle)) / _STEPS_IN_SPREAD
        size = max(size, 64 * math.ulp(point))
        if self._holders(point) >= (2 if size <= self._gap else self._many):
            return point
        # Just past the last of some whole numbers, a finer step would point straight at it.
        digit, power = _step(size if direction == "nearest" else max(size, 2 * self._gap))
        steps = round(point / _decimal(digit, power), 9)
        if direction == "nearest":
            first = math.floor(steps + 0.5)
            onward = -1 if first > steps else 1
        else:
            first, onward = (
                (math.floor(steps), -1) if direction == "down" else (math.ceil(steps), 1)
            )
        for part in (0, 1, 1 / 2, 1 / 4, 1 / 8, 1 / 16, 1 / 64):
            if self._holders(near := _decimal((first + onward * part) * digit, power)) != 1:
                return near
        return _decimal((first + onward / 3) * digit, power)

    def _quantile(self, level: float) -> float:
        place = level * (len(self._ordered) - 1)
        below, above = self._ordered[math.floor(place)], self._ordered[math.ceil(place)]
        return float(below + (above - below) * (place % 1))

    def _holders(self, point: float) -> int:
        slack = 1e-9 * self._spread  # for a column that has been through some arithmetic
        return bisect_right(self._ordered, point + slack) - bisect_left(
            self._ordered, point - slack
        )


@lru_cache(maxsize=64)  # most of a column's points share one size
def _step(size: float) -> tuple[int, int]:
    """The digit and power of ten of the round step that is nearest to `size`."""
    power = math.floor(math.log10(size))
    return min((1, 2, 5, 10), key=lambda digit: abs(math.log10(size / digit) - power)), power


@lru_cache(maxsize=1024)
def _decimal(digits: float, power: int) -> float:
    """The float that is nearest to digits·10^power, which a product can miss."""
    return float(f"{digits:f}e{power}")
