"""How bad a fitted linear model's loss and error can get within a Wasserstein ball."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.validation import check_is_fitted

from steadfit.core import checks
from steadfit.core.arrays import Array, Rows
from steadfit.core.errors import InputError
from steadfit.core.transport import GroundCost, dual_norm, steepest_moves
from steadfit.fitted.view import ModelView
from steadfit.metric_learning.option import (
    check_metric_columns,
    check_metric_option,
    judged_row_ids,
    resolve_metric,
)
from steadfit.models.kernel_option import feature_metric
from steadfit.models.linear import WassersteinModel
from steadfit.models.outcome import predicts_linearly
from steadfit.outcomes import Outcome, Target
from steadfit.outcomes.base import Adversary
from steadfit.robust.adversary import LossAdversary
from steadfit.robust.bounds import lengths

TOL = 1e-6


@dataclass(frozen=True, eq=False)
class ShiftedSample:
    """A weighted sample in which part k is the given row `rows[k]`, moved by `shift[k]`."""

    X: Array
    y: Array
    weights: Array
    rows: Array
    shift: Array
    columns: Array | None


@dataclass(frozen=True, eq=False)
class Certificate:
    """What `certify` found. With many radii, each result is an array or a list, one a radius.

    It covers the distributions within the radius of the rows given. It is not a confidence bound
    on future error.

    Attributes
    ----------
    radius : float or ndarray
    loss : float or ndarray
        The worst-case mean loss; `loss_name` says which.
    error : float or ndarray
        The worst-case error rate, or for a regressor the worst-case mean absolute error.
    is_bound : bool
        False when the figures are exact. For a kernel model it is True: `loss` and `error` are
        upper bounds, `radius_at_error` is a lower bound, and there are no distributions. It is
        also True for least squares with a floor at 0; its distributions are the worst without it.
    loss_distribution, error_distribution
        A distribution inside the ball that attains each to the tolerance asked for. It has `X`,
        `y` and `weights`; `rows` says which given row each part came from, `shift` how it moved,
        and `columns` names the columns if they have names.

    Examples
    --------
    >>> from steadfit import WassersteinClassifier, certify
    >>> X, y = [[-2.0], [-1.0], [1.0], [2.0]], [0, 0, 1, 1]
    >>> model = WassersteinClassifier(metric=None, radius=0.1).fit(X, y)
    >>> certificate = certify(model, X, y, 0.25)
    >>> round(certificate.error, 6), round(certificate.radius_at_error(0.5), 6)
    (0.25, 0.5)
    """

    radius: Any
    _view: ModelView
    _X: Rows  # the rows that have weight, in the model's own feature space
    _rows: Array  # their places among those given
    _target: Target
    _cost: GroundCost
    _tol: float

    @property
    def outcome(self) -> Outcome:
        """With the loss that is certified."""
        return self._target.outcome

    @property
    def loss_name(self) -> str:
        return self.outcome.loss_name

    @property
    def is_bound(self) -> bool:
        return self._view.kernel_map is not None or not self.outcome.is_exact_in_ball

    @cached_property
    def loss(self) -> Any:
        return self._numbers(self._for_loss)

    @cached_property
    def error(self) -> Any:
        return self._numbers(self._for_error)

    @cached_property
    def loss_distribution(self) -> Any:
        return self._samples(self._for_loss)

    @cached_property
    def error_distribution(self) -> Any:
        return self._samples(self._for_error)

    def radius_at_error(self, level: float) -> float:
        """The smallest radius whose worst-case error reaches `level`; infinite if none does."""
        most, adversary = self.outcome.phrases.most_error, self._for_error
        level = checks.check_number("level", level, at_least=0, at_most=most)
        if not isinstance(adversary, LossAdversary):
            return adversary.radius_at(level)
        room, s = level - self._worst(adversary, 0.0), float(self._gains(np.ones((1, 1)))[0])
        return 0.0 if room <= 0 else room / s if s > 0 else np.inf

    def __repr__(self) -> str:
        try:
            figure = f"error={self.error!r}"
        except InputError:  # only its loss has an exact worst case
            figure = f"loss={self.loss!r}"
        fields = f"radius={self.radius!r}, {figure}, loss_name={self.loss_name!r}"
        return f"Certificate({fields}{', is_bound=True' if self.is_bound else ''})"

    @cached_property
    def _whitened(self) -> Array:
        metric = self._cost.metric.for_norm(self._cost.norm)
        return metric.whiten_coefficients(self._view.coefficients)

    @cached_property
    def _scores(self) -> Array:
        return np.asarray(self._X @ self._view.coefficients.T + self._view.intercepts)

    @cached_property
    def _for_loss(self) -> LossAdversary:
        return self.outcome.loss_adversary(self._scores, self._target, self._gains, self._cost)

    @cached_property
    def _for_error(self) -> Adversary:
        return self.outcome.error_adversary(self._scores, self._target, self._gains, self._cost)

    def _gains(self, contrasts: Rows) -> Array:
        return lengths(contrasts @ self._whitened, dual_norm(self._cost.norm))

    def _worst(self, adversary: Adversary, radius: float) -> float:
        if not isinstance(adversary, LossAdversary):
            return float(adversary.errors(np.array(radius)))
        return float(adversary.loss.in_user_units(adversary.attack(radius, self._tol)[0]))

    def _numbers(self, adversary: Adversary) -> float | Array:
        found = [self._worst(adversary, radius) for radius in np.ravel(self.radius).tolist()]
        return np.array(found) if np.ndim(self.radius) else found[0]

    def _samples(self, adversary: Adversary) -> ShiftedSample | list[ShiftedSample]:
        if self._view.kernel_map:
            raise InputError(
                "A kernel model has no loss_distribution or error_distribution: its certificate "
                "is an upper bound, which no distribution need attain."
            )
        if sparse.issparse(self._X):
            raise InputError("Moved rows are dense; certify X.toarray() to get the distribution.")
        found = [self._sample(adversary, radius) for radius in np.ravel(self.radius).tolist()]
        return found if np.ndim(self.radius) else found[0]

    def _sample(self, adversary: Adversary, radius: float) -> ShiftedSample:
        view, norm = self._view, self._cost.norm
        if not isinstance(adversary, LossAdversary):
            sizes = np.abs(self._X) @ np.abs(view.coefficients).T + np.abs(view.intercepts)
            moves = adversary.moves(radius, 1e-13 * (1 + sizes.sum(axis=1)))
        else:
            moves = adversary.attack(radius, self._tol)[1]
        steps = steepest_moves(moves.towards @ self._whitened, norm) * moves.distances[:, None]
        shift = self._cost.metric.for_norm(norm).inverse_transform(steps)
        target = self._target.take(moves.rows)
        if moves.flipped.any():  # which a label_cost allows, and only between two classes
            target = replace(target, values=target.values ^ moves.flipped)
        X, y = self._X[moves.rows] + shift, self.outcome.labels(target)
        return ShiftedSample(X, y, moves.masses, self._rows[moves.rows], shift, _columns(view))


def certify_radius(
    model: Any,
    X: Any,
    y: Any,
    ball: dict[str, Any],
    loss: Any,
    sample_weight: Any,
    tol: float = TOL,
) -> Certificate:
    """`ball` holds those of radius, metric, order, norm and label_cost that the user gave."""
    view, features = _linear_features(model, X)
    outcome, final = view.outcome.with_loss(loss), view.final
    labels = outcome.one_a_row(y, features.shape[0])
    weights = checks.check_sample_weight(sample_weight, len(labels))
    weights /= weights.sum()
    rows, offsets = np.flatnonzero(weights), outcome.offsets(view.raw_table(X))
    target = outcome.read(labels[rows], weights[rows])
    target = replace(target, offsets=None if offsets is None else offsets[rows])
    if view.kernel_map and ("metric" in ball or checks.check_norm(ball.get("norm", 2)) != 2):
        raise InputError("A kernel model's bound holds in its own metric and norm=2 only.")
    own = dict[str, Any](metric="variance", order=outcome.usual_order, norm=2, label_cost=np.inf)
    if isinstance(final, WassersteinModel):
        own = {name: getattr(final, name, value) for name, value in own.items()}
        own["metric"] = feature_metric(view.kernel_map) if view.kernel_map else final.metric_
        own["radius"] = final.radius_
    ball = own | ball
    check_metric_option(metric := ball["metric"], None)
    check_metric_columns(metric, _columns(view))
    checks.check_choice("order", ball["order"], (1, 2))
    ids, numeric = judged_row_ids(metric, X, None, len(labels)), target.values.dtype.kind == "f"
    cost = GroundCost(
        resolve_metric(metric, features, labels, weights=weights, row_ids=ids, continuous=numeric),
        checks.check_norm(ball["norm"]),
        ball["order"],
        checks.check_number("label_cost", ball["label_cost"], above=0, infinite=True),
    )
    tol, radii = (
        checks.check_number("tol", tol, above=0, below=1),
        _checked_radii(ball.get("radius")),
    )
    outcome.check_ball(cost, target)
    return Certificate(radii, view, features[rows], rows, target, cost, tol)


def _linear_features(model: Any, X: Any) -> tuple[ModelView, Rows]:
    """The rows in the space where the model's scores are linear."""
    if not isinstance(model, BaseEstimator):
        raise InputError(f"certify needs a fitted linear model; got {type(model).__name__}.")
    check_is_fitted(model)
    view = ModelView.of(model)
    final, X, name = view.final, view.design_matrix(X), type(view.final).__name__
    if not (view.kernel_map or hasattr(final, "coef_")) or not hasattr(final, "predict"):
        raise InputError(f"certify needs a fitted linear model, but {name} has no coef_.")
    with checks.as_input_error():
        predictions = np.asarray(final.predict(X))
        rows = check_array(X, accept_sparse="csr", dtype=np.float64)
    if isinstance(final, WassersteinModel):
        return view, view.kernel_map.transform(rows) if view.kernel_map else rows
    if not predicts_linearly(final, rows @ view.coefficients.T + view.intercepts, predictions):
        raise InputError(
            f"certify cannot cover {name}: its predictions are not one linear score, or the "
            "largest of one score a class."
        )
    return view, rows


def _columns(view: ModelView) -> Array | None:
    names = None if view.kernel_map else view.feature_names()
    return None if names is None else np.array(names, dtype=object)


def _checked_radii(radius: Any) -> float | Array:
    if radius is None:
        raise InputError("This model has no radius of its own; pass one to certify.")
    if np.ndim(radius) == 0:
        return checks.check_number("radius", radius, at_least=0)
    with checks.as_input_error("radius: "):
        radii: Array = column_or_1d(check_array(radius, ensure_2d=False, dtype=np.float64))
    checks.check_number("radius", radii.min(), at_least=0)
    return radii
