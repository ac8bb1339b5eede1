"""Fits under a Gaussian prior whose covariance is a multiple of the metric.

With one score, such a fit is exactly the Wasserstein model at some radius. Unlike a radius, the
prior means the same on a fold as on all rows, and the problem is smooth for any number of classes.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from steadfit.auto.responses import LOGISTIC_VARIANCE, Response
from steadfit.geometry.mahalanobis import Mahalanobis
from steadfit.numerics.arrays import Array, squared_norms
from steadfit.robust.design import Design
from steadfit.robust.objective import Solution
from steadfit.robust.solver import solve_ridge
from steadfit.shapes.posterior import Posterior, laplace_covariance

_ROUGH = 2e-3 / 3  # the step that is then taken squares the error
_MOST_MISSES = 2_000
_CAUTION, _SEPARATING = 0.85, 10.0


@dataclass(frozen=True, eq=False)
class RidgeFit:
    coefficients: Array  # (scores, columns), in the units of the loss's scores
    intercepts: Array
    extra: Array
    radius: float
    spread: float

    def scores(self, X: Array) -> Array:
        return np.asarray(X @ self.coefficients.T + self.intercepts)


class RidgePath:
    """A `spread` is the standard deviation that the prior expects of the scores, in logits."""

    def __init__(
        self, X: Array, response: Response, metric: Mahalanobis, signs: Array | None = None
    ) -> None:
        self._X, self._design = X, Design.of(X, response.masses, metric, 2.0, signs)
        self._response, self.loss = response, response.loss(response)
        # With several scores it is their differences that have the spread.
        self._variance = self._design.sizes[:-1].sum() * min(self.loss.n_scores, 2)
        self._stiffness = self._variance / response.n_effective or 1.0

    @property
    def mode_spread(self) -> float:
        """The spread for a metric that is itself the prior's covariance, as learned by evidence.

        The fit is the posterior's mode. That is overconfident where the rows say little, and far
        too timid where they all but separate the classes; the two factors correct for each.
        """
        spread = float(np.sqrt(self._variance) * self._design.unit) or 1.0
        boost = np.hypot(1, spread / _SEPARATING) if self._response.classify else 1.0
        # Tuning takes K scores as independent, though the rows show only K − 1 differences.
        n_scores = self.loss.n_scores
        return float(_CAUTION * spread * boost * np.sqrt(n_scores / max(n_scores - 1, 1)))

    def fits(self, spreads: Array, tol: float = _ROUGH) -> Iterator[RidgeFit]:
        intercepts, extra = self.loss.start()
        null = np.vstack([np.zeros((self._design.n_columns, len(intercepts))), intercepts])
        earlier = later = Solution(null, extra, np.empty(0), np.inf, 0.0)
        for spread in spreads:
            start, extra = later, 2 * later.extra - earlier.extra
            if (np.diff(extra, prepend=0.0) > 0).all():
                onward = 2 * later.coefficients - earlier.coefficients
                start = replace(later, coefficients=onward, extra=extra)
            precision = self._stiffness / spread**2
            earlier, later = later, solve_ridge(self._design, self.loss, precision, start, tol=tol)
            radius = self._radius(later.coefficients, spread)
            yield RidgeFit(*self._design.restore(later.coefficients), later.extra, radius, spread)

    def fit(self, spread: float) -> RidgeFit:
        return next(self.fits(np.array([spread]), tol=1e-5))

    def posterior(self, fit: RidgeFit, rng: np.random.Generator, freedom: float = 0.0) -> Posterior:
        design, n_rows = self._design, self._response.n_effective
        scores, precision = fit.scores(self._X), self._stiffness / fit.spread**2
        rows = self.loss.expand(scores, fit.extra, 0.0)
        covariances = tuple(
            laplace_covariance(design, rows, score, n_rows, precision)
            for score in range(self.loss.n_scores)
        )
        prior = design.metric.diagonal() / (design.unit**2 * n_rows * precision)
        if self._response.classify:
            return Posterior(covariances, prior)
        # So far the noise has been given the logistic variance; the residuals say what it is.
        some = rng.permutation(len(scores))[: 5 * _MOST_MISSES]
        masses, residuals = design.weights[some], rows.slope[some, 0] * LOGISTIC_VARIANCE
        own = Posterior(covariances, prior).score_variances(self._X[some])[:, 0]
        left = np.maximum(1 - own * masses * n_rows / LOGISTIC_VARIANCE, 1e-6)  # 1 − leverage
        noise = self.loss.score_unit**2 * max(masses @ residuals**2 / (masses @ left), 1e-24)
        misses = np.sort((self.loss.score_unit * np.abs(residuals) / np.sqrt(left))[:_MOST_MISSES])
        misses *= 1 + freedom / n_rows  # no row was left out when the metric was tuned
        factor = noise / LOGISTIC_VARIANCE
        explained = self.loss.score_unit**2 * float(design.weights @ scores[:, 0] ** 2)
        return Posterior(
            (covariances[0] * factor,), prior * factor, noise, misses / np.sqrt(noise), explained
        )

    def _radius(self, coefficients: Array, spread: float) -> float:
        """The radius at which growing or shrinking these coefficients gains nothing."""
        gain = self._stiffness / spread**2 * np.sum(coefficients[:-1] ** 2)
        # The Wasserstein softmax evens out the pairs of classes, so their typical length counts.
        slopes, n_scores = coefficients[:-1].T, self.loss.n_scores
        if n_scores > 1:
            slopes = (slopes - slopes.mean(axis=0)) * np.sqrt(2 / (n_scores - 1))
        cost = np.sqrt(squared_norms(slopes).sum())
        cost *= self._response.slope_unit(self.loss, self._design.scores(coefficients))
        # The fit is null when no column leans either way, and is then so at every radius.
        return float(self._design.unit * (gain / cost if cost else 1 / spread))
