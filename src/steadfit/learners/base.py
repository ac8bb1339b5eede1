"""What every metric learner shares: the fitted metric, and the ways to use and judge it."""

from dataclasses import replace
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import rankdata
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from steadfit.constraints.bounded import squared_distances
from steadfit.constraints.likeness import Likeness
from steadfit.constraints.privileged import Privileged
from steadfit.constraints.sets import Pairs, check_indices, fixed_sample, rows_differ
from steadfit.errors import InputError, warn
from steadfit.geometry.columns import Moments, column_moments
from steadfit.geometry.mahalanobis import Mahalanobis
from steadfit.geometry.priors import make_prior
from steadfit.metric.frame import Frame
from steadfit.metric.solver import MetricSolution
from steadfit.numerics.arrays import Array
from steadfit.validation.checks import (
    Seed,
    as_input_error,
    check_choice,
    check_integer,
    check_new_rows,
    check_number,
    check_privileged,
    check_training_data,
    checking_rows,
    forget_fit,
    warn_unconverged,
)
from steadfit.validation.fields import Fields
from steadfit.validation.metric_option import check_metric_columns
from steadfit.validation.targets import encode_classes

_DWARFS = 1e4
_COVARIANCE_ROWS = 50_000
_MOST_CLASSES = 20
_MAX_ITER = {"auto": 1000, "alternating": 1000, "bregman": 10_000, "subgradient": 50_000}


class MetricLearner(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A transformer to the coordinates in which its learned `metric_` is Euclidean."""

    _fields = Fields("metric_ offset_", "_own_constraints")
    uses_privileged: ClassVar[bool] = False
    metric_: Mahalanobis
    _own_constraints = False

    @property
    def from_own_constraints(self) -> bool:
        """Whether this learner, or the one it was cloned from, was given its pairs or triplets."""
        return self._own_constraints

    @property
    def components_(self) -> Array:
        """The square matrix A with Λ = AᵀA, built on each request."""
        check_is_fitted(self)
        return self.metric_.factor()

    def transform(self, X: ArrayLike) -> Array:
        """Return `(X - offset_) @ components_.T`."""
        rows = check_new_rows(self, X)
        return self.metric_.transform(rows - self.offset_ if self.offset_.any() else rows)

    def get_mahalanobis_matrix(self) -> Array:
        """Return Λ in the units of X, so that d²(x, z) = (x − z)ᵀΛ(x − z)."""
        check_is_fitted(self)
        return self.metric_.matrix()

    def pair_distance(self, pairs: ArrayLike) -> Array:
        """Return the distance within each pair of points, given as (n_pairs, 2, n_columns)."""
        check_is_fitted(self)
        with as_input_error("pairs: "):
            points = check_array(pairs, dtype=np.float64, allow_nd=True, ensure_2d=False)
        if points.shape[1:] != (2, self.metric_.n_columns):
            raise InputError(
                f"pairs must hold points, in shape (m, 2, {self.metric_.n_columns}); got "
                f"{points.shape}. For row indices, pass X[indices]."
            )
        return np.asarray(np.sqrt(self.metric_.squared_lengths(points[:, 0] - points[:, 1])))

    def score_pairs(self, X: ArrayLike, similar: ArrayLike, dissimilar: ArrayLike) -> float:
        """Return the chance that a similar pair is closer than a dissimilar one: the ROC AUC."""
        rows = check_new_rows(self, X)
        pairs = checked_pairs(similar, dissimilar, len(rows))
        ranks = rankdata(squared_distances(rows, self.metric_, pairs.stacked()))
        n_similar, n_dissimilar = len(pairs.similar), len(pairs.dissimilar)
        return float((ranks[n_similar:].mean() - (n_dissimilar + 1) / 2) / n_similar)

    def score_triplets(self, X: ArrayLike, triplets: ArrayLike) -> float:
        """Return the share of (anchor, near, far) triplets that are met; a tie counts as half."""
        rows = check_new_rows(self, X)
        checked = check_indices(triplets, 3, len(rows), "triplets")
        near, far = (squared_distances(rows, self.metric_, checked[:, [0, end]]) for end in (1, 2))
        return float(np.mean(np.sign(far - near) + 1) / 2)

    def __sklearn_clone__(self) -> Self:
        copy: Self = BaseEstimator.__sklearn_clone__(self)
        if self._own_constraints:
            copy._own_constraints = True
        return copy

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "metric_")

    @property
    def _n_features_out(self) -> int:
        return self.metric_.n_columns

    def _check_rows(self, X: ArrayLike) -> Array:
        forget_fit(self)
        with checking_rows(X):
            return np.asarray(validate_data(self, X, "no_validation", dtype=np.float64))

    def _check_privileged(self, X_privileged: ArrayLike | None, n_rows: int) -> Privileged:
        columns = check_privileged(X_privileged, n_rows)
        if columns is None:
            raise InputError(
                f"{type(self).__name__} learns from privileged columns, but X_privileged was not "
                "passed to fit."
            )
        return Privileged.of(columns)

    def _measure_columns(self, X: Array) -> Moments:
        """Also sets `offset_`, without which a column like 1e9 ± 1 would drown the others."""
        moments = column_moments(X)
        self.offset_ = np.where(np.abs(moments.mean) > _DWARFS * moments.scale, moments.mean, 0.0)
        return moments

    def _warn_nothing_learned(self, reason: str) -> None:
        warn(f"{type(self).__name__} learned nothing and keeps its starting metric: {reason}.")


class OptimisingLearner(MetricLearner):
    """A learner that minimises a loss on constraints plus a divergence from its `prior`."""

    _fields = Fields("n_dropped_ objective_ n_iter_ converged_", "target_")
    _reference_solver: ClassVar[str]
    prior: str | ArrayLike
    solver: str
    target: str
    tol: float
    max_iter: int | None
    random_state: Seed

    def __sklearn_tags__(self) -> Tags:
        tags: Tags = super().__sklearn_tags__()  # type: ignore[no-untyped-call]
        tags.target_tags.required = True
        return tags

    def _check_parameters(self) -> None:
        check_choice("solver", self.solver, ("auto", self._reference_solver))
        check_choice("target", self.target, ("auto", "classes", "continuous"))
        check_number("tol", self.tol, above=0)
        if self.max_iter is not None:
            check_integer("max_iter", self.max_iter, at_least=1)

    @property
    def _max_iter(self) -> int:
        return self.max_iter or _MAX_ITER[self.solver]

    def _start_from_labels(self, X: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
        self._check_parameters()
        rows, target = check_training_data(self, X, y)
        self._own_constraints = False
        return rows, target

    def _start_from_constraints(self, X: ArrayLike) -> Array:
        self._check_parameters()
        with checking_rows(X):
            rows = check_array(X, dtype=np.float64)
        forget_fit(self)
        validate_data(self, X, y="no_validation", skip_check_array=True)
        self._own_constraints = True
        return np.asarray(rows)

    def _likeness(self, y: Array) -> Likeness:
        self.target_ = _kind_of_target(y) if self.target == "auto" else self.target
        if self.target_ == "classes":
            return Likeness(encode_classes(y, allow_fractions=True)[1])
        with as_input_error("A continuous target must be numeric: "):
            values = check_array(y, dtype=np.float64, ensure_2d=False)
        if np.ptp(values) == 0:
            raise InputError(f"The target has one value only, in {len(y)} sample(s); it must vary.")
        return Likeness.of_continuous(values)

    def _make_prior(self, X: Array) -> Mahalanobis:
        moments = self._measure_columns(X)
        check_metric_columns(self.prior, getattr(self, "feature_names_in_", None))
        if not isinstance(self.prior, str) or self.prior not in {"variance", "covariance"}:
            return make_prior(self.prior, X)
        if self.prior == "variance":
            return Mahalanobis.from_scale(moments.scale)
        sample = X[fixed_sample(np.arange(len(X)), _COVARIANCE_ROWS)]
        # Only the correlations come from the sample, which may miss a rare value.
        return replace(make_prior("covariance", sample), scale=moments.scale)

    def _possible(self, X: Array, pairs: Pairs) -> tuple[Pairs, Array]:
        """The pairs without the dissimilar ones of identical rows, and which of those are kept."""
        kept = rows_differ(X, pairs.dissimilar)
        self._count_dropped(kept, "dissimilar pairs")
        return Pairs(pairs.similar, pairs.dissimilar[kept]), kept

    def _count_dropped(self, kept: Array, name: str) -> None:
        self.n_dropped_ = int((~kept).sum())
        if not self._own_constraints or kept.all():
            return
        if not kept.any():
            raise InputError(f"All the {name} ask to separate identical rows, which is impossible.")
        warn(f"Dropped {self.n_dropped_} of the {name}: no metric can separate identical rows.")

    def _adopt(self, frame: Frame, solution: MetricSolution) -> None:
        self.metric_ = frame.metric(solution.factor)
        self.objective_, self.n_iter_ = solution.objective, solution.n_iter
        self.converged_ = solution.converged
        if not solution.converged:
            warn_unconverged(self, solution.n_iter)
        elif np.allclose(solution.factor @ solution.factor.T, np.eye(len(frame.basis)), 0, 1e-9):
            self._warn_nothing_learned("the prior already suits the constraints")

    def _keep_prior(self, prior: Mahalanobis, reason: str) -> None:
        self.metric_, self.objective_, self.n_iter_, self.converged_ = prior, 0.0, 0, True
        self._warn_nothing_learned(reason)


def checked_pairs(similar: ArrayLike, dissimilar: ArrayLike, n_rows: int) -> Pairs:
    return Pairs(
        check_indices(similar, 2, n_rows, "similar"),
        check_indices(dissimilar, 2, n_rows, "dissimilar"),
    )


def _kind_of_target(y: Array) -> str:
    """Numbers are continuous if some are fractions, or if they are many and seldom repeat."""
    if y.dtype.kind not in "iuf":
        return "classes"
    values = np.unique(y)
    is_measured = (values % 1).any() or len(values) > max(_MOST_CLASSES, len(y) / 3)
    return "continuous" if is_measured else "classes"
