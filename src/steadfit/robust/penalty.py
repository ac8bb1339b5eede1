"""The part of the worst case that depends on the radius and on s, the coefficients' norm."""

from dataclasses import dataclass, replace

import numpy as np

from steadfit.core.arrays import Array
from steadfit.robust.losses.base import Budget
from steadfit.robust.smoothing import Rounded, Rounding, rounded_abs, rounded_max, rounded_ramp


@dataclass(frozen=True, eq=False)
class RoundedNorm:
    """s to second order, in the contrasts of the coefficients (contrasts × columns).

    The Hessian is `diagonal`, plus gainᶜ·axisᶜ·axisᶜᵀ within each contrast, less `shared`·sharedᵀ.
    """

    value: float
    slope: Array
    diagonal: Array
    axes: Array
    gains: Array
    shared: Array
    peak: Rounded | None = None  # how the largest of several contrasts' norms is rounded

    def lagged(self, duals: Array) -> "RoundedNorm":
        """With the primal-dual curvature: a contrast whose dual is still large stays stiff."""
        assert self.peak is not None
        bends = self.peak.curvature * np.maximum(duals / self.peak.slope, 1.0)
        return replace(
            self,
            gains=self.gains + bends - self.peak.curvature,
            shared=self.axes * (bends / np.sqrt(bends.sum()))[:, None],
            peak=replace(self.peak, curvature=bends),
        )

    def duals_after(self, contrasts: Array) -> Array | None:
        """Each contrast's share of the largest norm, as a step in the `contrasts` predicts it."""
        if self.peak is None:
            return None
        rises, bends = np.einsum("cj,cj->c", self.axes, contrasts), self.peak.curvature
        return np.asarray(self.peak.slope + bends * (rises - bends @ rises / bends.sum()))


@dataclass(frozen=True, eq=False)
class PenaltyExpansion:
    """A function f(s, a) of s and of the loss's extra variable a, if the budget gives it one.

    Its Hessian is `bend`·ddᵀ, with d = (1, `extra_gain`).
    """

    norm: RoundedNorm
    value: float
    s_slope: float
    extra_slope: float = 0.0
    bend: float = 0.0
    extra_gain: float = 0.0

    @property
    def slope(self) -> Array:
        return self.s_slope * self.norm.slope

    def slope_change(self, contrasts: Array, extra: Array) -> tuple[Array, float]:
        """How the slopes in the contrasts and in a follow a small move."""
        norm = self.norm
        along = norm.gains * np.einsum("cj,cj->c", norm.axes, contrasts)
        bent = norm.diagonal * contrasts + along[:, None] * norm.axes
        bent -= np.vdot(norm.shared, contrasts) * norm.shared
        outer = self.bend * float(np.vdot(norm.slope, contrasts) + self.extra_gain * extra.sum())
        return self.s_slope * bent + outer * norm.slope, self.extra_gain * outer


@dataclass(frozen=True)
class Penalty:
    radius: float
    budget: Budget
    norm: float

    def expand(self, contrasts: Array, extra: Array, rounding: Rounding) -> PenaltyExpansion:
        radius = self.radius
        if radius == 0:
            return PenaltyExpansion(_euclidean(contrasts, 1.0), 0.0, 0.0)
        norm = _NORMS[self.norm](contrasts, rounding.of_norm)
        s = norm.value
        if self.budget is Budget.LINEAR:
            return PenaltyExpansion(norm, radius * s, radius)
        a = float(extra[0])
        if self.budget is Budget.SQUARED:
            if a <= 0:
                return PenaltyExpansion(norm, np.inf, 0.0)
            bend = radius**2 / (2 * a)
            value = bend * s * s / 2
            return PenaltyExpansion(norm, value, bend * s, -value / a, bend, -s / a)
        # The multiplier of λ ≥ s never exceeds ε, so charging 2ε for a breach is exact.
        breach = rounded_ramp(np.array(s + rounding.shortfall - a), rounding.width / radius)
        rate = 2 * radius * float(breach.slope)
        value = radius * (a + 2 * float(breach.value))
        bend = 2 * radius * float(breach.curvature)
        return PenaltyExpansion(norm, value, rate, radius - rate, bend, -1.0)


@dataclass(frozen=True)
class RidgePenalty:
    """precision·‖β‖²/2 over all the scores: a Gaussian prior in place of the ball."""

    precision: float

    def expand(self, contrasts: Array, extra: Array, rounding: Rounding) -> PenaltyExpansion:
        half, zeros = float(np.vdot(contrasts, contrasts)) / 2, np.zeros_like(contrasts)
        norm = RoundedNorm(half, contrasts, zeros + 1, zeros, zeros[:, 0], zeros)
        return PenaltyExpansion(norm, self.precision * half, self.precision)


def _euclidean(contrasts: Array, width: float) -> RoundedNorm:
    """The largest 2-norm. A `width` of 0 is allowed for one contrast that is not 0."""
    lengths = np.sqrt(np.einsum("cj,cj->c", contrasts, contrasts))
    each = width / len(contrasts)
    root = np.sqrt(lengths**2 + each**2)
    outer = each + root
    values = outer - each * np.log(outer / (2 * each)) if each else lengths
    slopes = contrasts / outer[:, None]
    diagonal = (1 / outer[:, None]).repeat(slopes.shape[1], axis=1)
    return _largest(values, slopes, diagonal, -1 / root, width)


def _summed(contrasts: Array, width: float) -> RoundedNorm:
    """The largest 1-norm, which is dual to ground norm ∞."""
    sizes = rounded_abs(contrasts, width / contrasts.size)
    gains = np.zeros(len(contrasts))
    return _largest(sizes.value.sum(axis=1), sizes.slope, sizes.curvature, gains, width)


def _peak(contrasts: Array, width: float) -> RoundedNorm:
    """The largest entry in size, which is dual to ground norm 1."""
    peak = rounded_max(np.stack([contrasts, -contrasts]).ravel(), width)
    value = float(peak.value)
    shares, bends = (part.reshape(2, *contrasts.shape) for part in (peak.slope, peak.curvature))
    slope, shared = shares[0] - shares[1], (bends[0] - bends[1]) / np.sqrt(bends.sum())
    return RoundedNorm(value, slope, bends.sum(axis=0), slope, np.zeros(len(contrasts)), shared)


def _largest(
    values: Array, slopes: Array, diagonal: Array, gains: Array, width: float
) -> RoundedNorm:
    """The largest of several norms, each with the Hessian `diagonal` + gain·slope·slopeᵀ."""
    if len(values) == 1:
        return RoundedNorm(float(values[0]), slopes, diagonal, slopes, gains, 0 * slopes)
    peak = rounded_max(values, width)
    value, shares, bends = float(peak.value), peak.slope, peak.curvature
    return RoundedNorm(
        value,
        shares[:, None] * slopes,
        shares[:, None] * diagonal,
        slopes,
        shares * gains + bends,
        slopes * (bends / np.sqrt(bends.sum()))[:, None],
        peak,
    )


_NORMS = {2.0: _euclidean, np.inf: _summed, 1.0: _peak}
