"""Fits under a Gaussian prior whose covariance is a multiple of the metric.

With one score, such a fit is exactly the Wasserstein model at some radius. Unlike a radius, the
prior means the same on a fold as on all rows, and the problem is smooth for any number of classes.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from steadfit.auto.outcomes import Outcome
from steadfit.geometry.columns import uniform_weights
from steadfit.geometry.mahalanobis import Mahalanobis
from steadfit.numerics.arrays import Array, squared_norms
from steadfit.numerics.descent import line_search
from steadfit.robust.design import Design
from steadfit.robust.losses.base import Expansion
from steadfit.robust.newton import NewtonSystem
from steadfit.robust.penalty import PenaltyExpansion

_MOST_STEPS = 50
_LAST_DECREMENT = 2e-3  # of the objective; the step that is then taken squares the error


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

    def __init__(self, X: Array, outcome: Outcome, metric: Mahalanobis) -> None:
        self._design = Design.of(X, uniform_weights(len(X)), metric, 2.0)
        self._outcome, self.loss = outcome, outcome.loss(outcome)
        self._head = (self._design.n_columns + 1) * self.loss.n_scores
        # With several scores it is their differences that have the spread.
        self._stiffness = self._design.sizes[:-1].sum() * min(self.loss.n_scores, 2) / len(X) or 1.0

    def fits(self, spreads: Array) -> Iterator[RidgeFit]:
        for spread, variables in zip(spreads, self._follow(spreads), strict=True):
            coefficients, extra = self._split(variables)
            radius = self._radius(coefficients, spread)
            yield RidgeFit(*self._design.restore(coefficients), extra, radius)

    def _radius(self, coefficients: Array, spread: float) -> float:
        """The radius at which growing or shrinking these coefficients gains nothing."""
        gain = self._stiffness / spread**2 * np.sum(coefficients[:-1] ** 2)
        # The Wasserstein softmax evens out the pairs of classes, so their typical length counts.
        cost = np.sqrt(squared_norms(self.loss.contrasts() @ coefficients[:-1].T).mean())
        cost *= self._outcome.slope_unit(self.loss, self._design.scores(coefficients))
        # The fit is null when no column leans either way, and is then so at every radius.
        return float(self._design.unit * (gain / cost if cost else 1 / spread))

    def _follow(self, spreads: Array) -> Iterator[Array]:
        intercepts, extra = self.loss.start()
        earlier = later = np.concatenate(
            [np.zeros(self._head - len(intercepts)), intercepts, extra]
        )
        for spread in spreads:
            guess = 2 * later - earlier
            ordered = (np.diff(guess[self._head :], prepend=0.0) > 0).all()
            earlier, later = later, self._solve(guess if ordered else later, spread)
            yield later

    def _solve(self, variables: Array, spread: float) -> Array:
        precision = self._stiffness / spread**2
        identity = np.eye(self.loss.n_scores)
        penalty = PenaltyExpansion.ridge(precision, (len(identity), self._design.n_columns))
        value, _, (gradient, rows) = self._along(variables, 0 * variables, precision, 0.0)
        for _ in range(_MOST_STEPS):
            direction = NewtonSystem(self._design, identity, rows, penalty).solve(-gradient)
            slope = float(gradient @ direction)
            if -slope <= _LAST_DECREMENT * value:
                return np.asarray(variables + direction)
            evaluate = partial(self._along, variables, direction, precision)
            step, reached = line_search(evaluate, value, slope, longest=4.0)
            if reached is None:
                break
            variables, (gradient, rows) = variables + step * direction, reached
            value = rows.value + precision / 2 * np.sum(self._split(variables)[0][:-1] ** 2)
        return variables

    def _along(
        self, start: Array, direction: Array, precision: float, step: float
    ) -> tuple[float, float, tuple[Array, Expansion]]:
        """The objective, its slope along the line, and its gradient and the rows' expansion."""
        coefficients, extra = self._split(start + step * direction)
        rows = self.loss.expand(self._design.scores(coefficients), extra, 0.0)
        head = self._design.pull(rows.slope)
        head[:-1] += precision * coefficients[:-1]
        tail = 0 * extra if rows.extra_slope is None else self._design.weights @ rows.extra_slope
        gradient = np.concatenate([head.ravel(), tail])
        value = rows.value + precision / 2 * float(np.sum(coefficients[:-1] ** 2))
        return value, float(gradient @ direction), (gradient, rows)

    def _split(self, variables: Array) -> tuple[Array, Array]:
        return variables[: self._head].reshape(-1, self.loss.n_scores), variables[self._head :]
