"""Intervals from leaving out each row, or each group, in turn.

The jackknife with Student's t keeps its coverage down to a handful of groups, where a
bootstrap's percentiles do not, and it needs no seed.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Self, TypeAlias

import numpy as np
from scipy.special import ndtri, stdtrit

from steadfit.numerics.arrays import Array

CONFIDENCE = 0.95
MOST_BLOCKS = 250  # enough to know a standard error within about 5%
_ROUNDING = 1e-12
Scale: TypeAlias = Literal["plain", "positive", "share"]


@dataclass(frozen=True)
class Estimate:
    """A figure and its interval; None where the rows do not define one."""

    value: float | None = None
    low: float | None = None
    high: float | None = None

    def excludes(self, value: float) -> bool:
        return self.low is not None and self.high is not None and not self.low <= value <= self.high


@dataclass(frozen=True, eq=False)
class Jackknife:
    """Its replicates are arrays: a statistic of all rows, and then without each block of rows."""

    weights: Array
    blocks: Array | None = None  # each row's, counted from 0; with None there are no intervals
    grouped: bool = False
    confidence: float = CONFIDENCE

    @classmethod
    def over(cls, weights: Array, units: Array, *, grouped: bool) -> Self:
        """`units` numbers the rows or their groups from 0. Many are dealt into fewer blocks."""
        dealt = np.random.default_rng(0).permutation(units.max() + 1) % MOST_BLOCKS
        return cls(weights, dealt[units], grouped)

    def sums(self, values: Array) -> Array:
        if self.blocks is None:
            return np.array([self.weights @ values])
        by_block = np.bincount(self.blocks, self.weights * values)
        return np.asarray(by_block.sum() - np.append(0.0, by_block))

    def means(self, values: Array, among: Array | None = None) -> Array:
        among = np.ones(len(values)) if among is None else among
        return ratio(self.sums(values * among), self.sums(among))

    def each(self, statistic: Callable[[Array], float]) -> Array:
        """The replicates of any function of the rows' weights."""
        count = 0 if self.blocks is None else self.blocks.max() + 1
        return np.array(
            [statistic(self.weights * (self.blocks != block)) for block in range(-1, count)]
        )

    def estimate(
        self, replicates: Array, scale: Scale = "plain", *, among: Array | None = None
    ) -> Estimate:
        """`among` marks the rows that limit the figure's precision, if only some do."""
        value = float(replicates[0])
        if not np.isfinite(value):
            return Estimate()
        count = self._count(among)
        if count < 2 or not np.isfinite(replicates).all():
            return Estimate(value)
        error = float(np.sqrt(np.var(replicates[1:]) * (len(replicates) - 2)))
        reach = float(stdtrit(count - 1, (1 + self.confidence) / 2))
        if scale == "share":
            spread = value * (1 - value)
            if spread < _ROUNDING:  # the replicates all agree, and only their number tells
                return _wilson(value, count, reach)
            return _wilson(value, spread / max(error**2, _ROUNDING**2), reach)
        if scale == "plain":
            return Estimate(value, value - reach * error, value + reach * error)
        if value <= 0:
            return Estimate(value)
        factor = float(np.exp(min(reach * error / value, 50.0)))
        return Estimate(value, value / factor, value * factor)

    def proportion(self, hits: Array, among: Array | None = None) -> Estimate:
        """Wilson's interval, which groups can only widen."""
        resampled = self.estimate(self.means(hits, among), "share", among=among)
        if resampled.value is None or self.blocks is None:
            return resampled
        weights = self.weights if among is None else self.weights[among]
        trials = float(weights.sum() ** 2 / (weights @ weights))
        plain = _wilson(resampled.value, trials, float(ndtri((1 + self.confidence) / 2)))
        if not self.grouped:
            return plain
        if resampled.low is None or resampled.high is None:
            return resampled
        assert plain.low is not None
        assert plain.high is not None
        return Estimate(plain.value, min(plain.low, resampled.low), max(plain.high, resampled.high))

    def _count(self, among: Array | None) -> int:
        """How many blocks hold any of these rows."""
        if self.blocks is None:
            return 0
        weights = self.weights if among is None else self.weights * among
        return int(np.count_nonzero(np.bincount(self.blocks, weights)))


def ratio(top: Array, bottom: Array) -> Array:
    """NaN where there is nothing to divide by."""
    return np.asarray(top / np.where(bottom > 0, bottom, np.nan))


def _wilson(share: float, trials: float, reach: float) -> Estimate:
    share, pull = min(max(share, 0.0), 1.0), reach**2 / trials
    centre = (share + pull / 2) / (1 + pull)
    margin = float(np.sqrt(pull * (share * (1 - share) + pull / 4))) / (1 + pull)
    return Estimate(
        share, min(max(centre - margin, 0.0), share), max(min(centre + margin, 1.0), share)
    )
