"""The metric in which the directions that predict the privileged columns matter most."""

from typing import ClassVar, Self

from numpy.typing import ArrayLike

from steadfit.estimators.learner import MetricLearner
from steadfit.estimators.validation import check_number
from steadfit.learning.subspace import privileged_subspace


class PrivilegedSubspace(MetricLearner):
    """Stretch the directions of X that predict the privileged columns.

    With B the ridge regression of standardised `X_privileged` on standardised X, the metric is
    `shrinkage·I + (1 − shrinkage)·n_columns·BᵀB/tr(BᵀB)`. As a transport cost it makes moves
    along those directions dear, and so coefficients along them cheap. Labels are not used.

    Parameters
    ----------
    shrinkage : float in (0, 1], default=0.1
        The weight of the Euclidean metric on standardised columns.

    Attributes
    ----------
    components_, offset_
        As in `PairMetric`.

    Examples
    --------
    >>> import numpy as np
    >>> from steadfit import PrivilegedSubspace
    >>> X = np.random.default_rng(0).normal(size=(50, 4))
    >>> learner = PrivilegedSubspace().fit(X, X_privileged=X[:, 2])
    >>> int(learner.get_mahalanobis_matrix().diagonal().argmax())
    2
    """

    uses_privileged = True
    __metadata_request__fit: ClassVar = {"X_privileged": True}

    def __init__(self, *, shrinkage: float = 0.1) -> None:
        self.shrinkage = shrinkage

    def fit(
        self, X: ArrayLike, y: ArrayLike | None = None, *, X_privileged: ArrayLike | None = None
    ) -> Self:
        """Learn from `X_privileged`: one row for each row of X, all NaN where there is none."""
        shrinkage = check_number("shrinkage", self.shrinkage, above=0, at_most=1)
        rows = self._check_rows(X)
        privileged = self._check_privileged(X_privileged, len(rows))
        self.metric_ = privileged_subspace(
            rows[privileged.rows], self._measure_columns(rows), privileged.columns, shrinkage
        )
        if self.metric_.is_diagonal:
            self._warn_nothing_learned("the privileged columns do not vary with X")
        return self
