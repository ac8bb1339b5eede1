"""Regression losses, as functions of the residual of a standardised target."""

import numpy as np

from steadfit.geometry.columns import column_moments
from steadfit.numerics.arrays import Array
from steadfit.robust.losses.base import Expansion, RowLoss, ramp


class ResidualLoss(RowLoss):
    def __init__(self, target: Array, weights: Array) -> None:
        super().__init__(weights)
        moments = column_moments(target[:, None], weights)
        self.score_origin, self.score_unit = float(moments.mean[0]), float(moments.scale[0])
        self.target = (target - self.score_origin) / self.score_unit

    def residuals(self, scores: Array) -> Array:
        return np.asarray(self.target - scores[:, 0])


class RootMeanSquare(ResidualLoss):
    """The order-2 worst case of squared error is (RMSE + ε·s)², so the solver is given the root."""

    kink_width = 0.01  # the only kink is at a perfect fit
    start_is_exact = True

    def values(self, scores: Array, extra: Array) -> Array:
        return self.residuals(scores) ** 2

    def mean(self, scores: Array, extra: Array) -> float:
        return float(np.sqrt(super().mean(scores, extra)))

    def first_multipliers(self) -> Array:
        return self.target

    def expand(self, scores: Array, extra: Array, multipliers: Array, width: float) -> Expansion:
        residuals, weights = self.residuals(scores), self.weights
        wanted = multipliers + residuals / width
        length = max(float(np.sqrt(weights @ wanted**2)), 1.0)
        pull, gain = wanted / length, 1 / (width * length)
        support = pull * residuals
        return Expansion(
            float(weights @ (support - width / 2 * (pull - multipliers) ** 2)),
            support,
            -pull[:, None],
            np.full((len(pull), 1), gain),
            pull,
            deflation=np.sqrt(gain) * weights * pull if length > 1 else None,
        )

    def steepest(self, scores: Array, extra: Array, gains: Array) -> tuple[Array, Array]:
        """The root rises at slope 1 when every residual grows in proportion."""
        residuals = self.residuals(scores)
        if not residuals.any():
            residuals = np.ones(len(residuals))
        return -residuals[:, None], np.zeros(len(residuals))

    def in_user_units(self, objective: float) -> float:
        return (self.score_unit * objective) ** 2


class BoundedSlope(ResidualLoss):
    """A loss whose slope in the residual lies between `low` and `high`.

    With a `threshold`, the slope passes from 0 to `high` over that distance, as Huber's does.
    """

    def __init__(
        self, target: Array, weights: Array, low: float, high: float, threshold: float = 0.0
    ) -> None:
        super().__init__(target, weights)
        self._steepness = max(-low, high)
        self._low, self._high = low / self._steepness, high / self._steepness
        self._bend = threshold / self.score_unit

    def values(self, scores: Array, extra: Array) -> Array:
        residuals = self.residuals(scores)
        if self._bend:
            return ramp(residuals, residuals, 0.0, self._low, self._high, self._bend).support
        return np.asarray(np.maximum(self._low * residuals, self._high * residuals))

    def expand(self, scores: Array, extra: Array, multipliers: Array, width: float) -> Expansion:
        kink = ramp(self.residuals(scores), multipliers, width, self._low, self._high, self._bend)
        value = float(self.weights @ kink.smoothed)
        return Expansion(
            value, kink.support, -kink.slope[:, None], kink.curvature[:, None], kink.slope
        )

    def steepest(self, scores: Array, extra: Array, gains: Array) -> tuple[Array, Array]:
        residuals, tilt = self.residuals(scores), self._high + self._low
        side = np.where((residuals if tilt == 0 else np.full(len(residuals), tilt)) < 0, -1.0, 1.0)
        return -side[:, None], self.values(scores, extra) - (side * residuals - self._bend / 2)

    def in_user_units(self, objective: float) -> float:
        return self._steepness * self.score_unit * objective


def residual_loss(
    name: str, target: Array, weights: Array, *, quantile: float, huber_threshold: float
) -> ResidualLoss:
    if name == "squared":
        return RootMeanSquare(target, weights)
    slopes = {
        "absolute": (-1.0, 1.0),
        "quantile": (quantile - 1, quantile),
        "huber": (-huber_threshold, huber_threshold, huber_threshold),
    }
    return BoundedSlope(target, weights, *slopes[name])
