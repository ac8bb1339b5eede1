"""The Wasserstein-robust linear regressor."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils import check_array

from steadfit.core import checks
from steadfit.core.arrays import Array
from steadfit.core.fields import Fields
from steadfit.models.linear import WassersteinModel
from steadfit.models.training import LinearFit
from steadfit.outcomes import Target
from steadfit.outcomes.base import check_loss
from steadfit.outcomes.measurement import LOSSES
from steadfit.robust.losses.base import RowLoss
from steadfit.robust.losses.convex import ConvexLoss
from steadfit.robust.losses.residual import HUBER_THRESHOLD, QUANTILE, residual_loss


@dataclass(kw_only=True, eq=False, repr=False)
class WassersteinRegressor(RegressorMixin, WassersteinModel):
    """A linear regressor trained against the worst distribution near its training rows.

    Rows move and targets stay. Squared loss uses the order-2 ball, and with `norm=inf` is the
    square-root lasso; the other losses use the order-1 ball.

    Parameters
    ----------
    loss : {"squared", "absolute", "huber", "quantile"} or ConvexLoss
    quantile : float
        The quantile that `loss="quantile"` predicts.
    huber_threshold : float
        The residual, in the target's units, at which `loss="huber"` turns from r²/2 to linear.
    metric, radius, norm, monotonic_cst, kernel, kernel_width, n_centers
        As in `WassersteinClassifier`.
    cv, scoring, confidence, tol, max_iter, random_state, n_jobs
        As in `WassersteinClassifier`. To a metric learner, alike means close in target.

    Attributes
    ----------
    coef_ : ndarray of shape (n_columns,)
    intercept_ : float
    radius_, metric_matrix_, objective_, gap_, converged_, n_iter_, path_, kernel_map_, kernel_coef_
        As in `WassersteinClassifier`.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from steadfit import WassersteinRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = WassersteinRegressor(norm=float("inf"), radius="profile").fit(X, y)
    >>> int((model.coef_ != 0).sum())
    4
    """

    _fields = Fields(sometimes="outcome_")  # that of an Auto model

    loss: str | ConvexLoss = field(default="squared", kw_only=False)
    quantile: float = QUANTILE
    huber_threshold: float = HUBER_THRESHOLD

    def fit_target(self, X: ArrayLike, target: Target) -> Self:
        super().fit_target(X, target)
        self.outcome_ = target.outcome
        return self

    def predict(self, X: ArrayLike) -> Array:
        """The fitted function of each row."""
        return self._scores(X)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_loss(self.loss, LOSSES)
        checks.check_number("quantile", self.quantile, above=0, below=1)
        checks.check_number("huber_threshold", self.huber_threshold, above=0)
        self._refuse_unused("quantile", QUANTILE, "quantile")
        self._refuse_unused("huber_threshold", HUBER_THRESHOLD, "huber")

    def _encode(self, labels: Array, y_as_given: Any, weights: Array) -> tuple[Array, Array]:
        with checks.as_input_error("A regressor needs a numeric target: "):
            return check_array(labels, ensure_2d=False, dtype=np.float64, input_name="y"), weights

    def _make_loss(self, target: Array, masses: Array, n_classes: int) -> RowLoss:
        return residual_loss(
            self.loss, target, masses, quantile=self.quantile, huber_threshold=self.huber_threshold
        )

    def _shaped(self, fit: LinearFit) -> Array:
        self.intercept_ = float(fit.intercepts[0])
        return np.asarray(fit.coefficients[0])
