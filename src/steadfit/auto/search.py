"""Weigh the candidate metrics on held-out rows, and settle on one metric and one radius."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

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
_ROWS_PER_GROUP = 10  # a group's rows repeat each other, so they count as no more than this

# The log-normal prior on the spread of the scores, in logits. It keeps a few lucky held-out rows
# from making the model overconfident, and a few hundred rows outweigh it.
_USUAL_SPREAD = 2.0
_SPREAD_DOUBT = 0.7
# Folds share their training rows, so their evidence for a metric is taken at a discount.
_TRUST = 0.5
_PATIENCE = 2.0  # in log posterior weight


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


@dataclass(frozen=True, eq=False)
class _Trial:
    """How one metric did at the first few spreads."""

    spreads: Array
    fold_losses: Array  # (folds, spreads)
    losses: Array
    support: Array  # the log of each spread's posterior weight


@dataclass(frozen=True, eq=False)
class _Judge:
    folds: list[_Fold]
    spreads: Array
    usual_spread: float
    most_counted: float

    def trial(self, metrics: Sequence[Mahalanobis], *, final: bool = False) -> _Trial:
        """Loosen each fold's fit, under its own metric, until the support has clearly fallen."""
        sizes = [len(fold.test.X) for fold in self.folds]
        n_counted, outcome = min(sum(sizes), self.most_counted), self.folds[0].test.outcome
        paths = map(partial(self._held_out_losses, final=final), self.folds, metrics)
        # The final path is followed further, to show what too small a radius costs.
        patience, usual = _PATIENCE * (2 if final else 1), self.usual_spread
        by_fold, pooled, support = [], [], []
        with blas_threads_for(self.folds[0].train.X.size):
            for spread, *losses in zip(self.spreads, *paths, strict=True):
                by_fold.append(losses)
                pooled.append(np.average(losses, weights=sizes))
                log_prior = -((np.log(spread / usual) / _SPREAD_DOUBT) ** 2) / 2
                support.append(log_prior - n_counted * outcome.surprise(pooled[-1]))
                if spread >= usual and support[-1] < max(support) - patience:
                    break
        tried = self.spreads[: len(pooled)]
        return _Trial(tried, np.transpose(by_fold), np.array(pooled), np.array(support))

    def _held_out_losses(self, fold: _Fold, metric: Mahalanobis, final: bool) -> Iterator[float]:
        train, test = fold.train, fold.test
        loss = test.outcome.loss(train.outcome)
        path = RidgePath(train.X, train.outcome, metric)
        for fit in (path.wasserstein_fits if final else path.fits)(self.spreads):
            yield test.outcome.held_out_loss(loss, fit.scores(test.X), fit.extra)


def search(
    sample: Sample, names: Sequence[str], groups: Array | None, n_jobs: int | None
) -> Choice:
    most_counted = np.inf if groups is None else _ROWS_PER_GROUP * (groups.max() + 1)
    # Telling more classes apart takes scores that range wider.
    usual = _USUAL_SPREAD * np.sqrt(max(sample.outcome.loss(sample.outcome).n_scores / 2, 1))
    judge = _Judge(_folds(sample, groups), usual * _doublings(sample), usual, most_counted)
    parts = [*(fold.train for fold in judge.folds), sample.thinned(_MOST_ROWS)]
    with Parallel(n_jobs=n_jobs) as parallel:
        metrics = parallel(delayed(_learn_all)(names, part) for part in parts)
        by_candidate = zip(*metrics[:-1], strict=True)
        trials = parallel(delayed(judge.trial)(each) for each in by_candidate)
    weights = softmax([_TRUST * logsumexp(trial.support) for trial in trials])
    candidates = [
        Candidate(name, float(trial.losses.min()), float(weight))
        for name, trial, weight in zip(names, trials, weights, strict=True)
    ]
    with blas_threads_for(sample.X.size):
        *fold_metrics, metric = (blend(each, weights) for each in metrics)
        radius, path = _settle(sample, metric, judge.trial(fold_metrics, final=True))
    return Choice(metric, radius, candidates, path)


def _learn_all(names: Sequence[str], sample: Sample) -> list[Mahalanobis]:
    with blas_threads_for(sample.X.size):
        return [learn_candidate(name, sample) for name in names]


def _settle(sample: Sample, metric: Mahalanobis, trial: _Trial) -> tuple[float, RadiusPath]:
    """The radius that gives the posterior mean of the log spread on all rows, and the path."""
    spread = np.exp(softmax(trial.support) @ np.log(trial.spreads))
    place = int(np.searchsorted(trial.spreads, spread))
    ridge = RidgePath(sample.X, sample.outcome, metric)
    fits = list(ridge.wasserstein_fits(np.insert(trial.spreads, place, spread)))
    radius = fits.pop(place).radius
    coefficients = ridge.loss.score_unit * np.array([fit.coefficients for fit in fits])
    radii = np.array([fit.radius for fit in fits])
    return radius, RadiusPath(radii, coefficients, trial.losses, trial.fold_losses)


def _doublings(sample: Sample) -> Array:
    """Factors on the spread, from a nearly null model to a nearly free one; more rows reach further."""
    reach = max(int(np.log2(min(len(sample.X), _MOST_ROWS)) / 2 + 0.5), 3)
    beyond = 0 if sample.outcome.classify else 8  # a measured target may have almost no noise
    return np.asarray(2.0 ** np.arange(-reach, reach + beyond + 1))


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
