"""Fits under a Gaussian prior whose covariance is a multiple of the metric.

With one score, such a fit is exactly the Wasserstein model at some radius. Unlike a radius, the
prior means the same on a fold as on all rows, and the problem is smooth for any number of classes.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from steadfit.core.arrays import Array, squared_norms
from steadfit.core.folds import Fold
from steadfit.core.mahalanobis import Mahalanobis
from steadfit.outcomes import Target
from steadfit.priors.assembly import LearnedPrior
from steadfit.priors.posterior import Covariance, Posterior, laplace_covariance, smoothed_misses
from steadfit.robust.design import Design
from steadfit.robust.losses.base import Expansion
from steadfit.robust.losses.residual import LOGISTIC_VARIANCE
from steadfit.robust.objective import Solution
from steadfit.robust.solver import solve_ridge

_ROUGH = 2e-3 / 3  # the step that is then taken squares the error
_MOST_MISSES = 2_000
_CAUTION, _SEPARATING, _FEW_COLUMNS = 0.85, 10.0, 5
_SPREAD_DOUBT = 0.5  # the standard deviation of the log of the spread, around that of the fit
_TERM_DOUBT, _MOST_UNSURE = 0.45, 100  # likewise of one term's, as the hyperprior has it; how many
_SETTLING = 3.5  # how many times less a left-out row loses with the columns than without


@dataclass(frozen=True, eq=False)
class RidgeFit:
    coefficients: Array  # (scores, columns), in the units of the loss's scores
    intercepts: Array
    extra: Array
    radius: float
    spread: float

    def scores(self, X: Array) -> Array:
        return np.asarray(X @ self.coefficients.T + self.intercepts)


def ridge_metric(prior: LearnedPrior) -> Mahalanobis:
    """The prior's covariance for a ridge fit, whose noise has the logistic variance."""
    gain = 1.0 if prior.noise is None else np.sqrt(prior.noise / LOGISTIC_VARIANCE)
    return replace(prior.covariance, scale=prior.covariance.scale * gain)


class RidgePath:
    """A `spread` is the standard deviation that the prior expects of the scores, in logits."""

    def __init__(
        self, X: Array, target: Target, metric: Mahalanobis, signs: Array | None = None
    ) -> None:
        self.features, self._design = X, Design.of(X, target.masses, metric, 2.0, signs)
        self._target, self.loss = target, target.outcome.likelihood(target, target)
        self.metric, self.signs = metric, signs
        # With several scores it is their differences that have the spread.
        self._variance = self._design.sizes[:-1].sum() * min(self.loss.n_scores, 2)
        self._stiffness = self._variance / target.n_effective or 1.0

    @property
    def mode_spread(self) -> float:
        """The spread for a metric that is itself the prior's covariance, as learned by evidence.

        The fit is the posterior's mode. That is overconfident where the rows say little, and far
        too timid where they all but separate the classes; the two factors correct for each.
        """
        spread = float(np.sqrt(self._variance) * self._design.unit) or 1.0
        boost = 1.0 if self._target.has_noise else np.hypot(1, spread / _SEPARATING)
        # Tuning takes K scores as independent, though the rows show only K − 1 differences.
        n_scores = self.loss.n_scores
        return float(_CAUTION * spread * boost * np.sqrt(n_scores / max(n_scores - 1, 1)))

    def spread_across(self, groups: Array, prior: LearnedPrior) -> float:
        """`mode_spread` for a fit that lacks the intercepts which the groups had in tuning.

        Those join its noise, and a group's rows say less than as many independent ones.
        """
        noise = LOGISTIC_VARIANCE if prior.noise is None else prior.noise
        fit = self.fit(self.mode_spread / np.sqrt(1 + prior.group_variance / noise))
        rows = self.loss.expand(fit.scores(self.features), fit.extra, 0.0)
        return float(fit.spread / np.sqrt(self._design_effect(rows, groups)))

    def sharpening(self, prior: LearnedPrior) -> float:
        """A further factor on that spread, where a few columns all but settle the outcome.

        The direction of the fit is then sure, and only the prior holds its length back.
        """
        if self._target.has_noise:
            return 1.0
        intercepts, extra = self.loss.start()
        unaided = self.loss.mean(np.tile(intercepts, (len(self.features), 1)), extra)
        settled = unaided / _SETTLING / max(prior.held_out_loss, 1e-9)
        return float(np.clip(settled ** min(2 * _FEW_COLUMNS / prior.basis.n_columns, 2), 1, 4))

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

    def penalty(self, spread: float) -> float:
        """The prior adds half of this, times the coefficients' squared norm, to the mean loss."""
        return float(self._stiffness * (self._design.unit / spread) ** 2)

    def slopes(self, fit: RidgeFit) -> Array:
        """(rows, scores): how each row's loss follows its scores."""
        return self.loss.expand(fit.scores(self.features), fit.extra, 0.0).slope

    def posterior(
        self,
        fit: RidgeFit,
        freedom: float = 0.0,
        groups: Array | None = None,
        folds: Sequence[Fold] = (),
        terms: Array | None = None,
    ) -> Posterior:
        """`freedom` was used up in tuning the metric. `folds` keep the `groups` whole.

        `terms` numbers the term of each feature, if each term's spread is unsure too.
        """
        design, n_rows = self._design, self._target.n_effective
        scores, precision = fit.scores(self.features), self._stiffness / fit.spread**2
        rows = self.loss.expand(scores, fit.extra, 0.0)
        repeats = 1.0 if groups is None else self._design_effect(rows, groups)
        covariances = tuple(
            laplace_covariance(design, rows, score, n_rows / repeats, precision * repeats)
            for score in range(self.loss.n_scores)
        )
        prior = design.metric.diagonal() / (design.unit**2 * n_rows * precision)
        posterior = Posterior(covariances, prior)
        if not self._target.has_noise:
            scored = zip(covariances, fit.coefficients, strict=True)
            wider = (self._with_unsure_spread(*each, fit.spread, terms) for each in scored)
            return replace(posterior, covariances=tuple(wider))
        # So far the noise has been given the logistic variance; the residuals say what it is.
        some = np.arange(len(scores))[:: -(-len(scores) // (5 * _MOST_MISSES))]
        masses, residuals = design.weights[some], rows.slope[some, 0] * LOGISTIC_VARIANCE
        own = posterior.score_variances(self.features[some])[:, 0] / LOGISTIC_VARIANCE
        left = np.maximum(1 - own * masses * n_rows / repeats, 1e-6)  # 1 − leverage
        noise = self.loss.score_unit**2 * max(masses @ residuals**2 / (masses @ left), 1e-24)
        misses = self.loss.score_unit * np.abs(residuals) / np.sqrt(left * (left + own))
        if folds:  # a row's own group would give it away
            some, misses = np.concatenate([test for _, test in folds]), self._misses(fit, folds)
            masses = design.weights[some]
            misses /= np.sqrt(
                1 + posterior.score_variances(self.features[some])[:, 0] / LOGISTIC_VARIANCE
            )
        count = int(np.clip(round(n_rows), 2, min(len(some), _MOST_MISSES)))
        levels = (np.arange(count) + 0.5) / count
        misses = np.quantile(misses, levels, weights=masses, method="inverted_cdf")
        misses *= (1 + freedom / n_rows) / np.sqrt(noise)  # no row was left out of the tuning
        factor = noise / LOGISTIC_VARIANCE
        explained = self.loss.score_unit**2 * float(design.weights @ scores[:, 0] ** 2)
        return Posterior(
            (covariances[0] * factor,), prior * factor, noise, smoothed_misses(misses), explained
        )

    def _with_unsure_spread(
        self, own: Covariance, coefficients: Array, spread: float, terms: Array | None
    ) -> Covariance:
        """Add the moves that a wider prior would make: the mode is shrunk by an unsure amount."""
        parts = _SPREAD_DOUBT * coefficients[None]
        if terms is not None:
            sizes = np.bincount(terms, coefficients**2 / self.metric.diagonal())
            largest = terms == np.argsort(-sizes)[:_MOST_UNSURE, None]
            parts = np.vstack([parts, _TERM_DOUBT * coefficients * largest])
        pulls = self.metric.inverse_transform(self.metric.whiten_coefficients(parts))
        pulls = pulls * self._target.n_effective * self.penalty(spread)
        moves = 2 * own.times(np.pad(pulls, [(0, 0), (0, len(own.diagonal) - len(coefficients))]))
        return own + Covariance(0 * own.diagonal, moves, np.ones(len(moves)))

    def _design_effect(self, rows: Expansion, groups: Array) -> float:
        """How many rows say as much of the coefficients as one independent row would."""
        some = np.argsort(groups, kind="stable")[: 5 * _MOST_MISSES]
        centred, masses = self.features[some] - self._design.origin, self._design.weights[some]
        whitened, between, within = self.metric.transform(centred), 0.0, 0.0
        for slopes in rows.slope[some].T:
            pulls = sparse.csr_array((masses * slopes, (groups[some], np.arange(len(some)))))
            between += squared_norms(pulls @ whitened).sum()
            within += (masses * slopes) ** 2 @ squared_norms(whitened)
        return max(between / within, 1.0) if within else 1.0

    def _misses(self, fit: RidgeFit, folds: Sequence[Fold]) -> Array:
        """A hardened fit is as far from each fold's plain one as from that of all the rows."""
        misses, moves = [], fit.scores(self.features) - self.fit(fit.spread).scores(self.features)
        for train, test in folds:
            seen, unseen = self._target.take(train), self._target.take(test)
            own = RidgePath(self.features[train], seen, self.metric, self.signs).fit(fit.spread)
            draws = (own.scores(self.features[test]) + moves[test])[None]
            misses.append(seen.outcome.fared(unseen, seen, draws, own.extra))
        return np.asarray(np.abs(np.concatenate(misses)))

    def _radius(self, coefficients: Array, spread: float) -> float:
        """The radius at which growing or shrinking these coefficients gains nothing."""
        gain = self._stiffness / spread**2 * np.sum(coefficients[:-1] ** 2)
        # The Wasserstein softmax evens out the pairs of classes, so their typical length counts.
        slopes, n_scores = coefficients[:-1].T, self.loss.n_scores
        if n_scores > 1:
            slopes = (slopes - slopes.mean(axis=0)) * np.sqrt(2 / (n_scores - 1))
        cost = np.sqrt(squared_norms(slopes).sum())
        cost *= self.loss.slope_unit(self._design.scores(coefficients))
        # The fit is null when no column leans either way, and is then so at every radius.
        return float(self._design.unit * (gain / cost if cost else 1 / spread))
