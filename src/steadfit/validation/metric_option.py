"""What a model's `metric` parameter means, and turning it into a metric on given rows."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator

from steadfit.errors import InputError, warn
from steadfit.geometry.columns import column_moments
from steadfit.geometry.mahalanobis import Mahalanobis
from steadfit.numerics.arrays import Array, Rows


def is_learner(metric: object) -> bool:
    """Whether `metric` is refitted on each set of training rows, and so sees their labels."""
    return isinstance(metric, BaseEstimator) and not isinstance(metric, FrozenEstimator)


def check_metric_option(metric: Any, privileged: Array | None, *, as_cost: bool = True) -> None:
    """Refuse a `metric` that cannot be honoured. A transport cost must also be invertible."""
    if isinstance(metric, str) and metric != "variance":
        raise InputError(
            f"metric must be 'variance', None, a matrix, a diagonal or a learner; got {metric!r}."
        )
    learner = _unwrapped(metric)
    if isinstance(learner, BaseEstimator):
        name = type(learner).__name__
        if not hasattr(learner, "uses_privileged"):
            raise InputError(
                f"metric={name} is not one of steadfit's learners; fit it and pass its matrix."
            )
        if is_learner(metric) and getattr(metric, "from_own_constraints", False):
            raise InputError(
                f"This {name} was fitted on your own pairs or triplets, and refitting it from "
                "labels would lose them. Pass metric=FrozenEstimator(learner), from sklearn.frozen."
            )
        if as_cost and getattr(learner, "regularization", None) == 0:
            raise InputError(
                f"{name}(regularization=0) learns a singular metric, which cannot be a transport "
                "cost. Use a positive regularization."
            )
    if privileged is not None and not (is_learner(metric) and metric.uses_privileged):
        warn(
            "X_privileged is not used, because this metric cannot learn from it. Use "
            "PrivilegedSubspace, PrivilegedITML or OrdinalITML as the metric."
        )


def check_metric_columns(metric: object, names: Array | None) -> None:
    """Refuse a frozen learner or a labelled matrix whose columns are not those of X, in order."""
    if is_learner(metric) or names is None:
        return
    fitted_on = getattr(_unwrapped(metric), "feature_names_in_", [])
    for labels in [fitted_on, *getattr(metric, "axes", [])]:
        if any(isinstance(label, str) for label in labels) and list(labels) != list(names):
            raise InputError(
                f"The metric is for the columns {list(labels)}, but X has {list(names)}. They "
                "must be the same, in the same order."
            )


def resolve_metric(
    metric: Any,
    X: Rows,
    y: Array | None = None,
    *,
    weights: Array | None = None,
    privileged: Array | None = None,
    continuous: bool = False,
    levels: Array | None = None,
) -> Mahalanobis:
    """The metric for these training rows; a learned one is scaled to tr(Λ·Cov X) = columns.

    `y` holds the user's own labels, and `weights` sum to 1.
    """
    if metric is None:
        return Mahalanobis.from_scale(np.ones(X.shape[1]))
    if isinstance(metric, str):
        return Mahalanobis.from_scale(column_moments(X, weights).scale)
    learner = _unwrapped(metric)
    if is_learner(metric):
        _require(not sparse.issparse(X))
        learner = _refitted(metric, X, y, privileged, continuous, levels)
    if isinstance(learner, BaseEstimator):
        fixed = getattr(learner, "metric_", None)
        if fixed is None:
            raise InputError("metric is a FrozenEstimator around a learner that is not fitted.")
    elif isinstance(metric, Mahalanobis):
        fixed = metric
    else:
        fixed = Mahalanobis.from_matrix(metric, X.shape[1])
    assert isinstance(fixed, Mahalanobis)
    if fixed.n_columns != X.shape[1]:
        raise InputError(f"metric is for {fixed.n_columns} columns, but X has {X.shape[1]}.")
    _require(fixed.is_diagonal or not sparse.issparse(X))
    return fixed.normalised(X, weights) if isinstance(learner, BaseEstimator) else fixed


def _refitted(
    metric: Any,
    X: Array,
    y: Array | None,
    privileged: Array | None,
    continuous: bool,
    levels: Array | None,
) -> Any:
    learner = clone(metric)
    parameters = learner.get_params(deep=False)
    if parameters.get("target") == "auto":
        learner.set_params(target="continuous" if continuous else "classes")
    if levels is not None and parameters.get("levels", ()) is None:
        learner.set_params(levels=levels)
    if learner.uses_privileged:
        return learner.fit(X, y, X_privileged=privileged)
    return learner.fit(X, y)


def _unwrapped(metric: Any) -> Any:
    return metric.estimator if isinstance(metric, FrozenEstimator) else metric


def _require(keeps_sparsity: bool) -> None:
    if not keeps_sparsity:
        raise InputError(
            "Sparse X needs a Euclidean or diagonal metric, because any other would make it "
            "dense. Pass X.toarray() if that is what you want."
        )
