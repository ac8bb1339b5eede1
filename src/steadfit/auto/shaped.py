"""Choosing the features and the metric of a curved or flexible Auto model."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from steadfit.auto.candidates import favoured_directions
from steadfit.auto.fit_data import FitData, column_units
from steadfit.auto.held_out import CrossValidation
from steadfit.auto.plan import Plan
from steadfit.auto.responses import LOGISTIC_VARIANCE
from steadfit.auto.search import Choice, weighed
from steadfit.geometry.columns import column_moments
from steadfit.geometry.mahalanobis import Mahalanobis
from steadfit.numerics.arrays import Array
from steadfit.numerics.threads import blas_threads_for
from steadfit.preparation.encodings import NumberEncoding
from steadfit.preparation.table import TablePreparation
from steadfit.shapes.assembly import LearnedPrior
from steadfit.shapes.curves import CurveShapes, curve_shapes
from steadfit.shapes.layout import Inputs
from steadfit.shapes.observations import Observations
from steadfit.shapes.prior import learn_prior

_MOST_SORTED = 20_000
# What is left of the variance of curves and kernel, in the metrics that groups choose among.
_BENDING = {"Shapes as learned": 1.0, "Gentler shapes": 0.1, "Nearly straight": 0.003}


def plan_shaped(data: FitData, tamed: TablePreparation, tamed_rows: Array, *, kernel: bool) -> Plan:
    plain = TablePreparation(tame_tails=False).fit(data.X)
    rows = np.asarray(plain.transform(data.X))
    inputs = _inputs(plain, tamed, rows, data.signs)
    # One job, so that on a cluster the work leaves this machine.
    [(prior, notes)] = Parallel(data.n_jobs)(
        [delayed(_learn)(data, rows, tamed_rows, inputs, kernel)]
    )
    features = prior.basis.transform(rows)
    choice = (
        Choice(ridge_metric(prior)) if data.groups is None else _by_groups(data, prior, features)
    )
    return Plan(
        plain, rows, inputs, prior.basis, features, prior.signs, choice, notes, prior.freedom
    )


def ridge_metric(prior: LearnedPrior) -> Mahalanobis:
    """The prior's covariance for a ridge fit, whose noise has the logistic variance."""
    gain = 1.0 if prior.noise is None else np.sqrt(prior.noise / LOGISTIC_VARIANCE)
    return replace(prior.covariance, scale=prior.covariance.scale * gain)


def _inputs(
    plain: TablePreparation, tamed: TablePreparation, rows: Array, signs: Array | None
) -> Inputs:
    """`rows` are those of the `plain` preparation. A curve holds the tamed column as a feature."""
    firsts, curves = np.searchsorted(plain.sources_, np.arange(len(plain.columns_))), {}
    sample = rows[:: -(-len(rows) // _MOST_SORTED)]
    for first, own, other in zip(firsts.tolist(), plain.encodings_, tamed.encodings_, strict=True):
        if isinstance(own, NumberEncoding) and isinstance(other, NumberEncoding):
            curves[first] = _shapes(own, other, rows[:, first], sample[:, first])
    found = {column: shapes for column, shapes in curves.items() if shapes is not None}
    signs = np.zeros(rows.shape[1]) if signs is None else signs
    return Inputs(plain.sources_, column_units(plain), found, signs)


def observations(data: FitData, rows: Array) -> Observations:
    response = data.response
    if response.classify:
        target = np.unique(response.values, return_inverse=True)[1]
    else:
        target = response.as_columns()
        target = column_moments(target, response.masses).standardise(target)
    return Observations(rows, target, response.task, response.counts, data.groups)


def _learn(
    data: FitData, rows: Array, tamed_rows: Array, inputs: Inputs, kernel: bool
) -> tuple[LearnedPrior, list[str]]:
    """The prior, and notes on what the rows did not support."""
    with blas_threads_for(rows.size):
        sample, notes = data.tuning_rows(tamed_rows / inputs.units, None).judged()
        seen, favoured = observations(data, rows), favoured_directions(sample)
        prior = learn_prior(seen, inputs, favoured, kernel=kernel, seed=data.seed)
    if kernel and prior.basis.kernel is None:
        notes.append("The rows do not support interactions, so the model has no kernel term.")
    if inputs.curves and not prior.has_waves:
        notes.append("The rows do not support curves, so each effect is a line, tamed if need be.")
    return prior, notes


def _by_groups(data: FitData, prior: LearnedPrior, features: Array) -> Choice:
    """The marginal likelihood takes rows as independent, so held-out groups get the last word."""
    metric = prior.covariance
    sample = data.tuning_rows(features, prior.signs)
    validation = CrossValidation.of(sample, data.labels, data.groups)
    metrics = [
        _straighter(metric, prior.bends, share).normalised(features) for share in _BENDING.values()
    ]
    n_folds = len(validation.folds)
    trials = Parallel(data.n_jobs)(
        delayed(validation.trial)(sample, [each] * n_folds) for each in metrics
    )
    return weighed(validation, sample, list(_BENDING), [metrics] * (n_folds + 1), trials)


def _straighter(metric: Mahalanobis, bends: Array, share: float) -> Mahalanobis:
    return replace(metric, scale=metric.scale * np.where(bends, share**-0.5, 1.0))


def _shapes(
    plain: NumberEncoding, tamed: NumberEncoding, column: Array, sample: Array
) -> CurveShapes | None:
    if plain.two_valued:
        return None
    values = (
        sample if len(sample) == len(column) else np.append(sample, [column.min(), column.max()])
    )
    if len(np.unique(values)) < 3:
        return None
    low, high = ((limit - plain.offset) / plain.scale for limit in plain.limits)
    return curve_shapes(values, (low, high), _taming(plain, tamed))


def _taming(plain: NumberEncoding, tamed: NumberEncoding) -> Callable[[Array], Array] | None:
    return None if tamed.width is None else lambda z: tamed.encode(plain.decode(z))[:, 0]
