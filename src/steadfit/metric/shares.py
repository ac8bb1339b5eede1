"""The adversary's weights: the mean of the largest share of a vector, exact and smoothed."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from steadfit.numerics.arrays import Array, fill_in_order


@dataclass(frozen=True, eq=False)
class Response:
    """The weights that an adversary held near its last choice picks, and what they earn."""

    weights: Array
    value: float
    free: Array  # the weights strictly between their limits
    gain: float  # how fast a free weight follows its value
    sum_is_fixed: bool

    def derivative(self, change: Array) -> Array:
        """How the free weights respond to a change in their values."""
        if self.sum_is_fixed and len(change):
            change = change - change.mean()
        return self.gain * change


@dataclass(frozen=True, eq=False)
class Share:
    """The weights 0 ≤ q ≤ `caps` that sum to 1.

    The caps are either all equal, or sum to 1 themselves and leave the adversary no choice.
    """

    caps: Array

    @classmethod
    def of(cls, size: int, alpha: float) -> Self:
        return cls(np.full(size, min(1.0, 1 / (alpha * size))))

    def heaviest(self, values: Array) -> Array:
        """The weights that give the largest weighted mean."""
        if self._is_rigid:
            return self.caps
        return fill_in_order(np.argsort(-values), self.caps, 1.0)

    def top(self, values: Array) -> float:
        return float(self.heaviest(values) @ values)

    def respond(
        self, values: Array, previous: Array, softness: float, *, may_abstain: bool = False
    ) -> Response:
        """Maximise q·values less a quadratic charge for leaving `previous`.

        With `may_abstain` the weights may sum to less than 1, which puts a hinge on each value.
        """
        gain = float(self.caps.max()) / softness
        if self._is_rigid and not may_abstain:
            return Response(self.caps, float(self.caps @ values), np.empty(0, np.intp), gain, True)
        wanted = previous + gain * values
        weights = np.minimum(np.maximum(wanted, 0.0), self.caps)
        sum_is_fixed = not self._is_rigid and (not may_abstain or bool(weights.sum() > 1))
        if sum_is_fixed:
            weights = self._project(wanted)
        moved = weights - previous
        value = float(weights @ values - moved @ moved / (2 * gain))
        free = np.flatnonzero((weights > 0) & (weights < self.caps))
        return Response(weights, value, free, gain, sum_is_fixed)

    @cached_property
    def _is_rigid(self) -> bool:
        return bool(self.caps.sum() <= 1 + 1e-9)

    def _project(self, wanted: Array) -> Array:
        """Shift and clip to a sum of 1. The shift is within one cap of the last entry needed."""
        cap = float(self.caps[0])
        position = max(len(wanted) - int(np.ceil(1 / cap)), 0)
        relative = (wanted - np.partition(wanted, position)[position]) / cap
        nearby = relative[np.abs(relative) < 2]
        needed = 1 / cap - np.count_nonzero(relative >= 2)
        # The clipped sum is piecewise linear in the shift: each entry starts rising, then stops.
        knots = np.concatenate([-nearby, 1 - nearby])
        order = np.argsort(knots)
        knots, slopes = knots[order], np.cumsum(np.where(order < len(nearby), 1, -1))
        sums = np.concatenate([[0.0], np.cumsum(slopes[:-1] * (knots[1:] - knots[:-1]))])
        shift = np.interp(needed, sums, knots)
        return np.asarray(cap * np.minimum(np.maximum(relative + shift, 0.0), 1.0))
