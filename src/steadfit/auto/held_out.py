"""How well a metric predicts held-out rows, along a path of ever freer fits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from scipy.special import logsumexp, softmax

from steadfit.auto.candidates import TuningRows
from steadfit.auto.ridge import RidgePath
from steadfit.errors import InputError, warn
from steadfit.geometry.mahalanobis import Mahalanobis
from steadfit.numerics.arrays import Array
from steadfit.numerics.threads import blas_threads_for
from steadfit.validation.folds import Fold, make_folds

MOST_ROWS = 4_000  # on either side of a fold

_FOLDS = 5
_ROWS_PER_GROUP = 10  # a group's rows repeat each other, so they count as no more than this
_PATIENCE = 2.0  # in log posterior weight

# The log-normal prior on the spread of the scores, in logits. It keeps a few lucky held-out rows
# from making the model overconfident, and a few hundred rows outweigh it.
_USUAL_SPREAD = 2.0
_USUAL_SPREAD_ACROSS_GROUPS = 1.4
_SPREAD_DOUBT = 0.7


@dataclass(frozen=True, eq=False)
class Trial:
    """How one metric did at each spread that was worth trying."""

    spreads: Array
    fold_losses: Array  # (folds, spreads)
    losses: Array
    support: Array  # the log of each spread's posterior weight, up to a constant

    @property
    def evidence(self) -> float:
        return float(logsumexp(self.support))

    @property
    def spread(self) -> float:
        """The posterior geometric mean."""
        return float(np.exp(softmax(self.support) @ np.log(self.spreads)))


@dataclass(frozen=True, eq=False)
class CrossValidation:
    folds: list[Fold]
    n_counted: float  # how many independent rows the held-out ones are worth
    usual_spread: float
    spreads: Array

    @classmethod
    def of(cls, sample: TuningRows, labels: Array, groups: Array | None) -> Self:
        folds, response = _usable_folds(sample, labels, groups), sample.response
        n_counted, usual = sum(response.counts[test].sum() for _, test in folds), _USUAL_SPREAD
        if groups is not None:
            n_counted = min(n_counted, _ROWS_PER_GROUP * int(groups.max() + 1))
            usual = _USUAL_SPREAD_ACROSS_GROUPS
        # Telling more classes apart takes scores that range wider.
        usual *= np.sqrt(max(response.loss(response).n_scores / 2, 1))
        # More rows can resolve a weaker signal, and a sharper one.
        reach = max(round(np.log2(min(len(sample.X), MOST_ROWS)) / 2), 3)
        beyond = 1 if response.classify else 10  # a measured target may have almost no noise
        return cls(folds, n_counted, usual, usual * 2.0 ** np.arange(-reach, reach + beyond + 1))

    def with_fewer_folds(self, n_held_out: int) -> Self:
        count = max(-(-n_held_out // len(self.folds[0][1])), 2)
        share = min(count / len(self.folds), 1)
        return replace(self, folds=self.folds[:count], n_counted=self.n_counted * share)

    def trial(
        self, sample: TuningRows, metrics: Sequence[Mahalanobis], patience: float = _PATIENCE
    ) -> Trial:
        """Loosen each fold's fit, under its own metric, until the support has clearly fallen."""
        sizes = [sample.response.counts[test].sum() for _, test in self.folds]
        paths = map(partial(self._losses, sample), self.folds, metrics)
        by_fold, pooled, support = [], [], []
        with blas_threads_for(len(self.folds[0][0]) * sample.X.shape[1]):
            for spread, *losses in zip(self.spreads, *paths, strict=True):
                by_fold.append(losses)
                pooled.append(np.average(losses, weights=sizes))
                log_prior = -((np.log(spread / self.usual_spread) / _SPREAD_DOUBT) ** 2) / 2
                support.append(log_prior - self.n_counted * sample.response.surprise(pooled[-1]))
                if spread >= self.usual_spread and support[-1] < max(support) - patience:
                    break
        tried = self.spreads[: len(pooled)]
        return Trial(tried, np.transpose(by_fold), np.array(pooled), np.array(support))

    def mean_miss(self, sample: TuningRows, metric: Mahalanobis, spread: float) -> float:
        """The held-out absolute error of a measured target."""
        misses, counts = [], []
        for fold in self.folds:
            train, test = map(sample.take, fold)
            path = RidgePath(train.X, train.response, metric, sample.signs)
            said = path.loss.score_origin + path.loss.score_unit * path.fit(spread).scores(test.X)
            misses.append(np.abs(test.response.values - said[:, 0]))
            counts.append(test.response.counts)
        return float(np.average(np.concatenate(misses), weights=np.concatenate(counts)))

    def _losses(self, sample: TuningRows, fold: Fold, metric: Mahalanobis) -> Iterator[float]:
        train, test = map(sample.take, fold)
        path, loss = (
            RidgePath(train.X, train.response, metric, sample.signs),
            test.response.loss(train.response),
        )
        for fit in path.fits(self.spreads):
            yield test.response.held_out_loss(loss, fit.scores(test.X), fit.extra)


def _usable_folds(sample: TuningRows, labels: Array, groups: Array | None) -> list[Fold]:
    """Folds that can be fitted and scored. A large table is sampled, and needs fewer."""
    response, rng = sample.response, np.random.default_rng(sample.seed)
    splits = make_folds(
        _FOLDS, sample.X, labels, classify=response.classify, groups=groups, seed=sample.seed
    )
    splits = [(train, response.testable(train, test)) for train, test in splits]
    usable = [
        (train, test) for train, test in splits if len(test) and np.ptp(response.values[train])
    ]
    reason = "a fold must train on a target that varies, and test on classes it has seen"
    if not usable:
        unit = "rows" if groups is None else "groups"
        raise InputError(f"No {unit} can be held out for tuning: {reason}. More {unit} are needed.")
    if len(usable) < len(splits):
        warn(f"Tuning left out {len(splits) - len(usable)} of {len(splits)} folds: {reason}.")
    if groups is None:
        usable = usable[: -(-MOST_ROWS // len(usable[0][1]))]
    return [
        (sample.some_of(train, MOST_ROWS), rng.permutation(test)[:MOST_ROWS])
        for train, test in usable
    ]
