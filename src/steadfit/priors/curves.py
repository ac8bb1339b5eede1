"""The knots of a column, and the functions of it that a curve is a sum of."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from steadfit.core.arrays import Array

_QUANTILES = np.linspace(0.01, 0.99, 13)
_MOST_WAVES, _WIDE_WAVES = 8, 4
_MANY_NUMBERS, _ROWS_A_NUMBER = 25, 100
_TAIL_KNOTS = 9


@dataclass(frozen=True, eq=False)
class CurveShapes:
    """Heights at the knots."""

    knots: Array
    tamed: Array | None  # the column with its long tails pulled in, standardised
    waves: Array  # (knots, waves): cosines, the slowest first, with a total variance of 1
    limits: tuple[float, float]  # which no value passes


def wave_count(n_rows: int, n_numbers: int) -> int:
    """In a wide, short table the quicker waves gain nothing, and would be half of the work."""
    is_wide = n_numbers > max(_MANY_NUMBERS, n_rows / _ROWS_A_NUMBER)
    return _WIDE_WAVES if is_wide else _MOST_WAVES


def curve_shapes(
    values: Array,
    limits: tuple[float, float],
    tame: Callable[[Array], Array] | None,
    rounded: Callable[[Array], Array],
    n_waves: int,
) -> CurveShapes | None:
    """For a column whose new values keep within `limits`; None if it has too few to bend.

    Quantiles are single rows' values, so the knots are those `rounded`.
    """
    ordered, scale = np.sort(values), tame or np.asarray
    inner, tails = _at_quantiles(ordered), np.empty(0)
    if len(inner) < 3:
        inner = _at_quantiles(np.unique(ordered))
    if tame is not None:
        # Quantiles are too sparse in a long tail to follow the bend there.
        tamed = tame(ordered)
        even = np.searchsorted(tamed, np.linspace(tamed[0], tamed[-1], _TAIL_KNOTS)[1:-1])
        tails = ordered[[0, *even, -1]]
    inner, tails = np.split(rounded(np.append(inner, tails)), [len(inner)])
    if len(inner := np.unique(inner)) < (3 if tame is None else 2):
        return None
    knots = inner if tame is None else np.unique(np.concatenate([inner, tails, limits]))
    positions = scale(inner)
    ranks = np.searchsorted(ordered, inner, "left") + np.searchsorted(ordered, inner, "right")
    blend = (_unit_range(positions) + _unit_range(ranks)) / 2
    orders = np.arange(1, min(n_waves, len(inner) - 1) + 1)
    waves = np.cos(np.pi * np.outer(np.interp(scale(knots), positions, blend), orders)) / orders
    # How much of the column lies at each knot, to centre and scale the heights by.
    nearest = np.rint(np.interp(ordered, knots, np.arange(len(knots)))).astype(np.intp)
    shares = np.bincount(nearest, minlength=len(knots)) / len(ordered)
    waves -= shares @ waves
    waves /= np.sqrt((shares @ waves**2).sum())
    return CurveShapes(knots, None if tame is None else tame(knots), waves, limits)


def _at_quantiles(ordered: Array) -> Array:
    return np.unique(ordered[np.rint(_QUANTILES * (len(ordered) - 1)).astype(np.intp)])


def _unit_range(values: Array) -> Array:
    return np.asarray((values - values[0]) / ((values[-1] - values[0]) or 1))
