"""Weigh the candidate metrics on held-out rows, and settle on one metric and one radius."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import softmax
from sklearn.utils.parallel import Parallel, delayed

from steadfit.auto.candidates import (
    EUCLIDEAN,
    Candidate,
    TuningRows,
    blend,
    learn_candidate,
    privileged_evidence,
)
from steadfit.auto.held_out import MOST_ROWS, CrossValidation, Trial
from steadfit.auto.ridge import RidgeFit, RidgePath
from steadfit.geometry.mahalanobis import Mahalanobis
from steadfit.models.radius_path import RadiusPath
from steadfit.numerics.threads import blas_threads_for
from steadfit.validation.folds import Fold

# Folds share their training rows, so their evidence for a metric is taken at a discount.
_TRUST = 0.5
# The log-odds that favour tamed tails beforehand: they also guard against rows not yet seen.
_TAMING_HEAD_START = 3.0
# In standard deviations. After one such value expect more, and each could cost a ruinous log-loss.
_WILDEST = 8.0
# The last path goes on for longer, so that its plot shows what too small a radius costs.
_PLOTTED_PATIENCE = 4.0


@dataclass(frozen=True, eq=False)
class Choice:
    metric: Mahalanobis
    candidates: list[Candidate] = field(default_factory=list)
    trial: Trial | None = None  # of that metric; without one, it is the prior's own covariance
    folds: list[tuple[Fold, Mahalanobis]] = field(default_factory=list)  # each with its own metric


def taming_hurts(validation: CrossValidation, tamed: TuningRows, untamed: TuningRows) -> bool:
    """Whether the target is clearly closer to linear in the columns as they came."""
    if untamed.response.classify and np.abs(untamed.X).max() > _WILDEST:
        return False
    metric, samples = learn_candidate(EUCLIDEAN, tamed), (tamed, untamed)
    trials = [validation.trial(each, [metric] * len(validation.folds)) for each in samples]
    gain = trials[1].evidence - trials[0].evidence
    if tamed.privileged is not None and tamed.response.classify:
        gain += privileged_evidence(untamed) - privileged_evidence(tamed)
    if gain <= _TAMING_HEAD_START and not tamed.response.classify:
        # One wild target can swamp the squared errors and hide that all the other rows lie on a
        # line, which taming would bend. Absolute errors still show it.
        bent, straight = (
            validation.mean_miss(sample, metric, trial.spread)
            for sample, trial in zip(samples, trials, strict=True)
        )
        return bool(bent > straight * np.exp(_TAMING_HEAD_START / validation.n_counted))
    return gain > _TAMING_HEAD_START


def search(
    validation: CrossValidation, sample: TuningRows, names: Sequence[str], n_jobs: int | None
) -> Choice:
    """Each fold learns its own metrics, so that none has seen the rows that score it."""
    parts = [
        *(sample.take(train) for train, _ in validation.folds),
        sample if sample.judgements else sample.thinned(MOST_ROWS),
    ]
    with Parallel(n_jobs=n_jobs) as parallel:
        metrics = parallel(delayed(_learn_all)(names, part) for part in parts)
        by_candidate = zip(*metrics[:-1], strict=True)
        trials = parallel(delayed(validation.trial)(sample, each) for each in by_candidate)
    return weighed(validation, sample, names, metrics, trials)


def weighed(
    validation: CrossValidation,
    sample: TuningRows,
    names: Sequence[str],
    metrics: Sequence[Sequence[Mahalanobis]],
    trials: Sequence[Trial],
) -> Choice:
    """`metrics` holds the candidates of each fold, and then those of all the rows."""
    weights = softmax([_TRUST * trial.evidence for trial in trials])
    candidates = [
        Candidate(name, float(trial.losses.min()), float(weight))
        for name, trial, weight in zip(names, trials, weights, strict=True)
    ]
    with blas_threads_for(sample.X.size):
        *fold_metrics, metric = (blend(each, weights) for each in metrics)
        trial = validation.trial(sample, fold_metrics, patience=_PLOTTED_PATIENCE)
    return Choice(metric, candidates, trial, list(zip(validation.folds, fold_metrics, strict=True)))


def _learn_all(names: Sequence[str], sample: TuningRows) -> list[Mahalanobis]:
    with blas_threads_for(sample.X.size):
        return [learn_candidate(name, sample) for name in names]


def settle(ridge: RidgePath, trial: Trial) -> tuple[RidgeFit, RadiusPath]:
    """The fit that the trial's spread amounts to on all the rows, and the path around it."""
    place = int(np.searchsorted(trial.spreads, trial.spread))
    fits = list(ridge.fits(np.insert(trial.spreads, place, trial.spread)))
    chosen = fits.pop(place)
    coefficients = ridge.loss.score_unit * np.array([fit.coefficients for fit in fits])
    radii = np.array([fit.radius for fit in fits])
    return chosen, RadiusPath(radii, coefficients, trial.losses, trial.fold_losses)
