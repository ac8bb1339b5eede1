"""The inner maximum of order-2 logistic loss, for all rows at once.

With H the binary entropy, max over δ of ℓ(m − δ) − δ²/4u equals max over 0 ≤ q ≤ 1 of
H(q) − q·m + u·q², reached at δ = 2uq. For u > 2 there are two local maxima, which trade places
at m = u. Taking the concave hull in q bridges them with a flat stretch and keeps the maximum.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import brentq

from steadfit.numerics.arrays import Array


@dataclass(frozen=True, eq=False)
class ShiftedLogistic:
    pull: Array  # the best q, which is minus the slope in m
    support: Array
    curvature: Array
    u_slope: Array
    cross: Array
    u_curvature: Array

    @classmethod
    def solve(cls, margins: Array, u: float, previous: Array, width: float) -> Self:
        """Maximise over q, charging width·(q − previous)²/2."""
        edge = _hull_edge(u)
        edge_pull = 1 / (1 + np.exp(-edge))
        # The problem is symmetric under q → 1 − q, so solve on the half where q ≤ ½.
        tilt = u - margins + width * (previous - 0.5)
        upper = tilt > 0
        offset = -np.abs(tilt) - u + width / 2
        flat = np.abs(tilt) < width * (0.5 - edge_pull)
        offset[flat] = edge - (2 * u - width) * edge_pull
        logit = _lower_root(offset, 2 * u - width, edge)

        odds = np.exp(logit)
        lower_pull = odds / (1 + odds)
        variance = lower_pull * (1 - lower_pull)
        pull = np.where(upper, 1 - lower_pull, lower_pull)
        gain = variance / np.maximum(1 - (2 * u - width) * variance, 1e-12)
        u_slope, cross, u_curvature = pull**2, -2 * pull * gain, 4 * pull**2 * gain
        if flat.any():
            pull[flat] = 0.5 + tilt[flat] / width
            u_slope[flat] = pull[flat] - variance[flat]
            hull_bend = (1 - 2 * edge_pull) ** 2 / np.maximum(1 / variance[flat] - 2 * u, 1e-12)
            gain[flat], cross[flat] = 1 / width, -1 / width
            u_curvature[flat] = 1 / width + hull_bend
        entropy = np.log1p(odds) - lower_pull * logit
        support = entropy - pull * margins + u * u_slope
        return cls(pull, support, gain, u_slope, cross, u_curvature)


def _hull_edge(u: float) -> float:
    """The logit of the q at which the flat stretch begins."""
    if u <= 2 + 1e-9:
        return 0.0
    return float(brentq(lambda x: u * np.tanh(x / 2) / x - 1, -u - 1, -1e-12, xtol=1e-15))


def _lower_root(offset: Array, rate: float, edge: float) -> Array:
    """Solve x − rate·σ(x) = offset below `edge`, where Newton's method is monotone."""
    logit = np.minimum(offset, edge)
    for _ in range(100):
        odds = np.exp(logit)
        pull = odds / (1 + odds)
        scaled = rate * pull
        step = (offset + scaled - logit) / np.maximum(1 - scaled * (1 - pull), 1e-12)
        logit = np.minimum(logit + step, edge)
        if np.abs(step).max() < 1e-7:  # convergence is quadratic, so this is 14 digits
            break
    return np.asarray(logit)
