"""Fits under a Gaussian prior whose covariance is a multiple of the metric.

With one score, such a fit is exactly the Wasserstein model at some radius. Unlike a radius, the
prior means the same on a fold as on all rows, and the problem is smooth for any number of classes.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from steadfit.auto.responses import Response
from steadfit.geometry.columns import uniform_weights
from steadfit.geometry.mahalanobis import Mahalanobis
from steadfit.numerics.arrays import Array, squared_norms
from steadfit.robust.design import Design
from steadfit.robust.objective import Solution
from steadfit.robust.solver import solve_ridge

_TOL = 2e-3 / 3  # the step that is then taken squares the error


@dataclass(frozen=True, eq=False)
class RidgeFit:
    coefficients: Array  # (scores, columns), in the units of the loss's scores
    intercepts: Array
    extra: Array
    radius: float

    def scores(self, X: Array) -> Array:
        return np.asarray(X @ self.coefficients.T + self.intercepts)


class RidgePath:
    """A `spread` is the standard deviation that the prior expects of the scores, in logits."""

    def __init__(self, X: Array, response: Response, metric: Mahalanobis) -> None:
        self._design = Design.of(X, uniform_weights(len(X)), metric, 2.0)
        self._outcome, self.loss = response, response.loss(response)
        # With several scores it is their differences that have the spread.
        self._stiffness = self._design.sizes[:-1].sum() * min(self.loss.n_scores, 2) / len(X) or 1.0

    def fits(self, spreads: Array) -> Iterator[RidgeFit]:
        intercepts, extra = self.loss.start()
        null = np.vstack([np.zeros((self._design.n_columns, len(intercepts))), intercepts])
        earlier = later = Solution(null, extra, np.empty(0), np.inf, 0.0)
        for spread in spreads:
            start, extra = later, 2 * later.extra - earlier.extra
            if (np.diff(extra, prepend=0.0) > 0).all():
                onward = 2 * later.coefficients - earlier.coefficients
                start = replace(later, coefficients=onward, extra=extra)
            precision = self._stiffness / spread**2
            earlier, later = later, solve_ridge(self._design, self.loss, precision, start, tol=_TOL)
            radius = self._radius(later.coefficients, spread)
            yield RidgeFit(*self._design.restore(later.coefficients), later.extra, radius)

    def _radius(self, coefficients: Array, spread: float) -> float:
        """The radius at which growing or shrinking these coefficients gains nothing."""
        gain = self._stiffness / spread**2 * np.sum(coefficients[:-1] ** 2)
        # The Wasserstein softmax evens out the pairs of classes, so their typical length counts.
        cost = np.sqrt(squared_norms(self.loss.contrasts() @ coefficients[:-1].T).mean())
        cost *= self._outcome.slope_unit(self.loss, self._design.scores(coefficients))
        # The fit is null when no column leans either way, and is then so at every radius.
        return float(self._design.unit * (gain / cost if cost else 1 / spread))
