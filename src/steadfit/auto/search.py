"""Weigh the candidate metrics on held-out rows, and settle on one metric and one radius."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, softmax
from sklearn.utils.parallel import Parallel, delayed

from steadfit.auto.candidates import Candidate, Sample, blend, learn_candidate
from steadfit.auto.ridge import RidgePath
from steadfit.errors import InputError
from steadfit.estimators.folds import make_folds
from steadfit.estimators.radius_path import RadiusPath
from steadfit.geometry.mahalanobis import Mahalanobis
from steadfit.numerics.arrays import Array
from steadfit.numerics.threads import blas_threads_for

_FOLDS = 5
_MOST_ROWS = 4_000  # on either side of a fold
_ROWS_PER_GROUP = 20  # a group's rows repeat each other, so they count as no more than this

# The log-normal prior on the spread of the scores, in logits. It keeps a few lucky held-out rows
# from making the model overconfident, and a few hundred rows outweigh it.
_USUAL_SPREAD = 2.0
_SPREAD_DOUBT = 0.7
# Folds share their training rows, so their evidence for a metric is taken at a discount.
_TRUST = 0.5
_LEAST_WEIGHT = 1e-4


@dataclass(frozen=True, eq=False)
class Choice:
    metric: Mahalanobis
    radius: float
    candidates: list[Candidate]
    path: RadiusPath


@dataclass(frozen=True, eq=False)
class _Fold:
    train: Sample
    test: Sample


def search(
    sample: Sample, names: Sequence[str], groups: Array | None, n_jobs: int | None
) -> Choice:
    folds, spreads = _folds(sample, groups), _spreads(sample)
    sizes = np.array([len(fold.test.X) for fold in folds])
    n_counted = (
        sizes.sum() if groups is None else min(sizes.sum(), _ROWS_PER_GROUP * (groups.max() + 1))
    )
    log_prior = -((np.log(spreads / _USUAL_SPREAD) / _SPREAD_DOUBT) ** 2) / 2

    def judge(fold_losses: Sequence[Array]) -> tuple[Array, Array]:
        """The pooled held-out loss at each spread, and the log of its posterior weight."""
        losses = np.average(fold_losses, axis=0, weights=sizes)
        return losses, log_prior - n_counted * sample.outcome.surprise(losses)

    with Parallel(n_jobs=n_jobs) as parallel:
        trials = parallel(delayed(_try_candidates)(fold, names, spreads) for fold in folds)
        losses, support = judge([losses for _, losses in trials])
        weights = softmax(_TRUST * logsumexp(support, axis=1))
        weights[weights < _LEAST_WEIGHT] = 0.0
        weights /= weights.sum()
        used = np.flatnonzero(weights)
        fold_losses = parallel(
            delayed(_try_blend)(fold, [metrics[index] for index in used], weights[used], spreads)
            for fold, (metrics, _) in zip(folds, trials, strict=True)
        )
    blend_losses, support = judge(fold_losses)
    spread = np.exp(softmax(support) @ np.log(spreads))

    with blas_threads_for(sample.X.size):
        teaching = sample.thinned(_MOST_ROWS)
        metrics = [learn_candidate(names[index], teaching) for index in used]
        metric = blend(metrics, weights[used])
        ridge, place = RidgePath(sample.X, sample.outcome, metric), np.searchsorted(spreads, spread)
        fits = list(ridge.fits_with_radii(np.insert(spreads, place, spread)))
    radius = fits.pop(place)[1]
    coefficients = ridge.loss.score_unit * np.array([fit.coefficients for fit, _ in fits])
    radii = np.array([radius for _, radius in fits])
    candidates = [
        Candidate(name, float(loss), float(weight))
        for name, loss, weight in zip(names, losses.min(axis=1), weights, strict=True)
    ]
    path = RadiusPath(radii, coefficients, blend_losses, np.array(fold_losses))
    return Choice(metric, radius, candidates, path)


def _spreads(sample: Sample) -> Array:
    """Doubling from a nearly null model to a nearly free one; more rows can resolve more."""
    reach = max(int(np.log2(min(len(sample.X), _MOST_ROWS)) / 2 + 0.5), 3)
    beyond = 0 if sample.outcome.classify else 8  # a measured target may have almost no noise
    return np.asarray(_USUAL_SPREAD * 2.0 ** np.arange(-reach, reach + beyond + 1))


def _folds(sample: Sample, groups: Array | None) -> list[_Fold]:
    """Folds that can be fitted and scored. A large table is sampled, and needs fewer."""
    outcome, rng = sample.outcome, np.random.default_rng(sample.seed)
    splits = make_folds(
        _FOLDS, sample.X, outcome.values, classify=outcome.classify, groups=groups, seed=sample.seed
    )
    folds, n_tested = [], 0
    for train, test in splits:
        test = outcome.testable(train, test)
        if np.ptp(outcome.values[train]) == 0 or len(test) == 0:
            continue
        if len(test) > _MOST_ROWS:
            test = rng.choice(test, _MOST_ROWS, replace=False)
        folds.append(_Fold(sample.take(train).thinned(_MOST_ROWS), sample.take(test)))
        n_tested += len(test)
        if groups is None and n_tested >= _MOST_ROWS:
            break
    if not folds:
        unit = "rows" if groups is None else "groups"
        raise InputError(
            f"No {unit} can be held out for tuning: the others would not show how the target "
            f"varies. More {unit} are needed."
        )
    return folds


def _try_candidates(
    fold: _Fold, names: Sequence[str], spreads: Array
) -> tuple[list[Mahalanobis], Array]:
    with blas_threads_for(fold.train.X.size):
        metrics = [learn_candidate(name, fold.train) for name in names]
        return metrics, np.array([_held_out_losses(fold, metric, spreads) for metric in metrics])


def _try_blend(fold: _Fold, metrics: list[Mahalanobis], weights: Array, spreads: Array) -> Array:
    with blas_threads_for(fold.train.X.size):
        return _held_out_losses(fold, blend(metrics, weights), spreads)


def _held_out_losses(fold: _Fold, metric: Mahalanobis, spreads: Array) -> Array:
    train, test = fold.train, fold.test
    loss = test.outcome.loss(train.outcome)
    fits = RidgePath(train.X, train.outcome, metric).fits(spreads)
    return np.array(
        [test.outcome.held_out_loss(loss, fit.scores(test.X), fit.extra) for fit in fits]
    )
