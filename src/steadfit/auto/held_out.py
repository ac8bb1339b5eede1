"""Held-out groups weigh a few metrics, and choose how freely the model may fit.

Groups each get an intercept of their own in tuning. Five folds of whole groups then have the last
word, because only they show what travels to a new group. They weigh the learned metric against two
straighter ones (for a linear model, the Euclidean one), each fitted at doubling spreads. A spread's
support is its held-out likelihood, with a group worth at most ten rows, times a log-normal prior
around the spread that tuning expects, which keeps a few lucky held-out rows from deciding it. A
metric's weight is the square root of its total support, which discounts for folds that share rows.
The final spread is its posterior geometric mean.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, softmax
from sklearn.utils.parallel import Parallel, delayed

from steadfit.auto.fit_data import FitData
from steadfit.auto.ridge import RidgeFit, RidgePath, ridge_metric
from steadfit.core.arrays import Array, row_space
from steadfit.core.errors import InputError, warn
from steadfit.core.folds import Fold, make_folds
from steadfit.core.mahalanobis import Mahalanobis
from steadfit.core.threads import blas_threads_for
from steadfit.models.radius_path import RadiusPath
from steadfit.outcomes import Target
from steadfit.priors.assembly import LearnedPrior

MOST_ROWS = 4_000  # on either side of a fold

_FOLDS = 5
_ROWS_PER_GROUP = 10  # a group's rows repeat each other, so they count as no more than this
_TRUST = 0.5  # folds share their training rows, so their evidence for a metric is discounted
# In log posterior weight. The last path goes on for longer, so that its plot shows what too small
# a radius costs.
_PATIENCE, _PLOTTED_PATIENCE = 2.0, 4.0
_SPREAD_DOUBT = 0.35  # the standard deviation of the log of the spread, around the expected one
# Tuning may find no effect within the groups, and so miss one between them. And classes that a few
# groups separate may overlap in the next, where a sure mistake costs a ruinous log-loss.
_LEAST_EXPECTED, _MOST_EXPECTED = 0.7, 2.0
_FEW_GROUPS = 10


@dataclass(frozen=True)
class Candidate:
    """A metric that an Auto model tried."""

    name: str
    held_out_loss: float  # at its best radius: log-loss, or mean squared error
    weight: float  # its share of the final metric


@dataclass(frozen=True, eq=False)
class _Trial:
    """How one metric did at each spread that was worth trying."""

    spreads: Array
    fold_losses: Array  # (folds, spreads)
    losses: Array
    support: Array  # the log of each spread's posterior weight, up to a constant


@dataclass(frozen=True, eq=False)
class GroupChoice:
    metric: Mahalanobis
    candidates: list[Candidate]
    folds: list[Fold]
    trial: _Trial

    def settle(self, ridge: RidgePath) -> tuple[RidgeFit, RadiusPath]:
        """The fit of all the rows at the spread's posterior geometric mean, and the path."""
        trial = self.trial
        spread = np.exp(softmax(trial.support) @ np.log(trial.spreads))
        place = int(np.searchsorted(trial.spreads, spread))
        fits = list(ridge.fits(np.insert(trial.spreads, place, spread)))
        chosen = fits.pop(place)
        coefficients = ridge.loss.score_unit * np.array([fit.coefficients for fit in fits])
        radii = np.array([fit.radius for fit in fits])
        return chosen, RadiusPath(radii, coefficients, trial.losses, trial.fold_losses)


def choose_by_groups(
    data: FitData, X: Array, metrics: dict[str, Mahalanobis], prior: LearnedPrior
) -> GroupChoice:
    assert data.groups is not None
    folds, alike = usable_folds(data), [each.normalised(X) for each in metrics.values()]
    expected = _expected_spread(data, X, prior, n_groups := len(np.unique(data.groups)))
    validation = _Validation(X, data.target, prior.signs, folds, n_groups, expected)
    trials = Parallel(data.n_jobs)(delayed(validation.trial)(each, _PATIENCE) for each in alike)
    weights = softmax([_TRUST * logsumexp(trial.support) for trial in trials])
    candidates = [
        Candidate(name, float(trial.losses.min()), float(weight))
        for name, trial, weight in zip(metrics, trials, weights, strict=True)
    ]
    metric = blend(alike, weights)
    return GroupChoice(metric, candidates, folds, validation.trial(metric, _PLOTTED_PATIENCE))


def _expected_spread(data: FitData, X: Array, prior: LearnedPrior, n_groups: int) -> float:
    assert data.groups is not None
    ridge = RidgePath(X, target := data.target, ridge_metric(prior), prior.signs)
    # Telling more classes apart takes scores that range wider; and many groups speak for the next.
    most = _MOST_EXPECTED * np.sqrt(max(target.n_scores / 2, 1)) * max(n_groups / _FEW_GROUPS, 1)
    most = np.inf if target.has_noise else most
    return float(np.clip(ridge.spread_across(data.groups, prior), _LEAST_EXPECTED, most))


@dataclass(frozen=True, eq=False)
class _Validation:
    X: Array
    target: Target
    signs: Array | None
    folds: list[Fold]
    n_groups: int
    expected: float  # the spread, before any group is held out

    def trial(self, metric: Mahalanobis, patience: float) -> _Trial:
        """Loosen each fold's fit until the support has clearly fallen."""
        target, sizes = self.target, [self.target.counts[test].sum() for _, test in self.folds]
        n_counted = min(sum(sizes), _ROWS_PER_GROUP * self.n_groups)
        # More rows can resolve a weaker signal, and a sharper one; there may be almost no noise.
        reach = max(round(np.log2(min(len(target), MOST_ROWS)) / 2), 3)
        halvings = reach + round(np.log2(self.expected))  # down to a fit that is all but null
        spreads = self.expected * 2.0 ** np.arange(
            -halvings, reach + (11 if target.has_noise else 2)
        )
        paths = [self._losses(fold, metric, spreads) for fold in self.folds]
        by_fold, pooled, support = [], [], []
        with blas_threads_for(self.X.size):
            for spread, *losses in zip(spreads, *paths, strict=True):
                by_fold.append(losses)
                pooled.append(surprise := np.average(losses, weights=sizes))
                surprise = np.log(surprise + 1e-300) / 2 if target.has_noise else surprise
                log_prior = -((np.log(spread / self.expected) / _SPREAD_DOUBT) ** 2) / 2
                support.append(log_prior - n_counted * surprise)
                if spread >= self.expected and support[-1] < max(support) - patience:
                    break
        tried = spreads[: len(pooled)]
        return _Trial(tried, np.transpose(by_fold), np.array(pooled), np.array(support))

    def _losses(self, fold: Fold, metric: Mahalanobis, spreads: Array) -> Iterator[float]:
        train, test = map(self.target.take, fold)
        loss = self.target.outcome.likelihood(test, train)
        for fit in RidgePath(self.X[fold[0]], train, metric, self.signs).fits(spreads):
            yield loss.in_user_units(loss.mean(fit.scores(self.X[fold[1]]), fit.extra))


def usable_folds(data: FitData) -> list[Fold]:
    """Folds that can be fitted and scored. A large table is sampled, and needs fewer."""
    target, groups, rng = data.target, data.groups, np.random.default_rng(data.seed)
    outcome, strata = target.outcome, target.outcome.strata(target).ranks
    # A rare class is worth a warning, but a rare stratum of counts or times is not.
    by_strata = not target.has_noise and np.bincount(strata).min() >= _FOLDS
    classify = bool(outcome.class_labels or by_strata)
    splits = make_folds(_FOLDS, strata, strata, classify=classify, groups=groups, seed=data.seed)
    splits = [
        (train, test[outcome.can_score(target.take(test), target.take(train))])
        for train, test in splits
    ]
    usable = [(train, test) for train, test in splits if len(test) and np.ptp(strata[train])]
    reason = "a fold must train on a target that varies, and test on classes it has seen"
    if not usable:
        unit = "rows" if groups is None else "groups"
        raise InputError(f"No {unit} can be held out for tuning: {reason}. More {unit} are needed.")
    if len(usable) < len(splits):
        warn(f"Tuning left out {len(splits) - len(usable)} of {len(splits)} folds: {reason}.")
    if groups is None:
        usable = usable[: -(-MOST_ROWS // len(usable[0][1]))]
    return [
        (
            train[target.take(train).sample_rows(MOST_ROWS, data.seed)],
            rng.permutation(test)[:MOST_ROWS],
        )
        for train, test in usable
    ]


def blend(metrics: Sequence[Mahalanobis], weights: Array) -> Mahalanobis:
    """Σ weight·Λ, kept as a diagonal plus low rank."""
    parts = list(zip(metrics, weights, strict=True))
    scale = sum(weight * metric.floor / metric.scale**2 for metric, weight in parts) ** -0.5
    axes = np.vstack([metric.directions * (scale / metric.scale) for metric, _ in parts])
    gains = np.concatenate(
        [weight * (metric.eigenvalues - metric.floor) for metric, weight in parts]
    )
    if len(axes) == 0:
        return Mahalanobis.from_scale(scale)
    basis = row_space(axes)[1]
    axes = axes @ basis.T
    eigenvalues, vectors = np.linalg.eigh(np.eye(len(basis)) + (axes.T * gains) @ axes)
    return Mahalanobis(scale, vectors.T @ basis, eigenvalues)
