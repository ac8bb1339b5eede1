"""What the three Wasserstein models share: metric, radius, solve, report."""

import copy
from abc import ABC, abstractmethod
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, is_classifier
from sklearn.metrics import check_scoring
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from steadfit.errors import InputError, warn
from steadfit.geometry.mahalanobis import Mahalanobis
from steadfit.models.radius_path import FoldScorer, RadiusPath, cross_validate
from steadfit.models.training import LinearFit, PosedProblem, TrainingRows
from steadfit.numerics.arrays import Array, Rows
from steadfit.numerics.threads import blas_threads_for
from steadfit.robust.design import Design
from steadfit.robust.losses.base import RowLoss
from steadfit.robust.objective import Solution
from steadfit.robust.radius import profile_radius, radius_grid, solve_path
from steadfit.robust.solver import solve
from steadfit.validation import checks
from steadfit.validation.fields import Fields
from steadfit.validation.folds import make_folds
from steadfit.validation.metric_option import (
    check_metric_columns,
    check_metric_option,
    resolve_metric,
)
from steadfit.validation.monotonic import check_signs

CONFIDENCE = 0.95
_SEPARATED = 1e-6
_WIDEST_SIGNED_SPARSE = 2500


class WassersteinModel(BaseEstimator, ABC):
    _fields = Fields("coef_ intercept_ metric_ radius_ path_ objective_ gap_ converged_ n_iter_")
    __metadata_request__fit = {"X_privileged": True, "groups": True}  # noqa: RUF012

    metric: Any
    radius: float | str
    norm: float
    monotonic_cst: Any
    cv: Any
    scoring: Any
    confidence: float
    tol: float
    max_iter: int
    random_state: checks.Seed
    n_jobs: int | None

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        X_privileged: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Learn the metric, choose the radius, and minimise the worst-case loss.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_columns)
        y : array-like of shape (n_rows,)
        sample_weight : array-like of shape (n_rows,), optional
            The mass of each row in the ball's centre. A metric learner sees each row of positive
            weight once. `radius="profile"` takes whole numbers as counts of observations.
        X_privileged : array-like of shape (n_rows, n_privileged), optional
            Training-only columns for the metric learner; a row of NaN means none.
        groups : array-like of shape (n_rows,), optional
            Rows of one group stay together in the folds of `radius="cv"`.
        """
        self._check_parameters()
        rows, labels = checks.check_training_data(self, X, y, accept_sparse="csr")
        given = checks.check_sample_weight(sample_weight, len(labels))
        privileged = checks.check_privileged(X_privileged, len(labels))
        group_codes = checks.check_groups(groups, len(labels))
        check_metric_option(self.metric, privileged)
        check_metric_columns(self.metric, getattr(self, "feature_names_in_", None))
        if groups is not None and self.radius != "cv":
            warn("groups is not used: only radius='cv' cuts folds.")
        target, weights = self._encode(labels, y, given / given.max())
        repeats = given.max() < 2**53 and not (given % 1).any()
        counts = given if repeats else np.sign(given)
        data = TrainingRows(rows, labels, target, weights, counts, privileged, self._signs(rows))
        with blas_threads_for(rows.size):
            self._fit(data, group_codes)
        return self

    @property
    def metric_matrix_(self) -> Array:
        """Λ in the units of the X given. With `radius_`, it reproduces the fit."""
        check_is_fitted(self)
        return self.metric_.matrix()

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def __sklearn_tags__(self) -> Tags:
        tags: Tags = super().__sklearn_tags__()  # type: ignore[no-untyped-call]
        tags.input_tags.sparse = not isinstance(self.metric, BaseEstimator)
        return tags

    @abstractmethod
    def _encode(self, labels: Array, y_as_given: Any, weights: Array) -> tuple[Array, Array]:
        """The target as the loss needs it, and each row's weight."""

    @abstractmethod
    def _make_loss(self, target: Array, masses: Array, n_classes: int) -> RowLoss: ...

    @abstractmethod
    def _adopt(self, fit: LinearFit) -> None:
        """Set `coef_`, `intercept_` and whatever else prediction needs."""

    def _largest_useful_radius(self) -> float:
        return np.inf

    def _check_parameters(self) -> None:
        if not isinstance(self.radius, str):
            checks.check_number("radius", self.radius, at_least=0)
        elif self.radius not in {"cv", "profile"}:
            raise InputError(f"radius must be a number, 'cv' or 'profile'; got {self.radius!r}.")
        checks.check_norm(self.norm)
        checks.check_number("confidence", self.confidence, above=0, below=1)
        checks.check_number("tol", self.tol, above=0)
        checks.check_integer("max_iter", self.max_iter, at_least=1)
        if self.n_jobs is not None and not (isinstance(self.n_jobs, Integral) and self.n_jobs != 0):
            raise InputError(f"n_jobs must be None or a non-zero integer; got {self.n_jobs!r}.")
        if isinstance(self.cv, str | float):
            raise InputError(
                f"cv must be a number of folds, a splitter or splits; got {self.cv!r}."
            )
        if not (self.scoring is None or isinstance(self.scoring, str) or callable(self.scoring)):
            raise InputError(f"scoring must be one name or one scorer; got {self.scoring!r}.")
        # Not errors, so that a tuned model can be refitted with only its radius changed.
        if self.scoring is not None and self.radius != "cv":
            warn(f"scoring is not used: it applies to radius='cv', not {self.radius!r}.")
        if self.confidence != CONFIDENCE and self.radius != "profile":
            warn(f"confidence is not used: it applies to radius='profile', not {self.radius!r}.")

    def _signs(self, rows: Rows) -> Array | None:
        names = getattr(self, "feature_names_in_", None)
        signs = check_signs(self.monotonic_cst, rows.shape[1], names)
        if signs is not None and checks.check_norm(self.norm) != 2:
            raise InputError(f"monotonic_cst needs norm=2; norm is {self.norm!r}.")
        if signs is not None and sparse.issparse(rows) and rows.shape[1] > _WIDEST_SIGNED_SPARSE:
            raise InputError(
                f"monotonic_cst takes sparse X of at most {_WIDEST_SIGNED_SPARSE:,} columns, since "
                f"it needs a dense Hessian; X has {rows.shape[1]:,}."
            )
        return signs

    def _refuse_unused(self, name: str, default: float, owner: str) -> None:
        """Refuse a parameter that was changed although only the loss `owner` reads it."""
        loss = getattr(self, "loss", None)
        if loss != owner and getattr(self, name) != default:
            raise InputError(f"{name} applies to loss={owner!r} only; loss is {loss!r}.")

    def _fit(self, data: TrainingRows, groups: Array | None) -> None:
        weighted = data.take(np.arange(len(data.y)))
        problem, seed = self._pose(weighted), checks.fixed_seed(self.random_state)
        design, loss, start = problem.design, problem.loss, None
        self.path_: RadiusPath | None = None
        if self.radius == "cv":
            self.path_, start = self._follow_path(problem, data, groups, seed)
            radius = float(self.path_.radii[self.path_.best])
        elif self.radius == "profile":
            rng = np.random.default_rng(seed)
            radius = profile_radius(
                design, loss, weighted.counts, self.confidence, rng, self.max_iter
            )
        else:
            radius = float(self.radius)
        solution = solve(design, loss, radius, tol=self.tol, max_iter=self.max_iter, start=start)

        self._adopt(problem.restore(solution))
        self.metric_: Mahalanobis = problem.metric
        self.radius_ = radius
        self.objective_ = float(loss.in_user_units(solution.objective))
        self.gap_ = max(self.objective_ - float(loss.in_user_units(solution.lower_bound)), 0.0)
        self.converged_ = solution.within(self.tol)
        self.n_iter_ = max(solution.n_iter, 1)
        self._explain(solution)

    def _pose(self, data: TrainingRows) -> PosedProblem:
        masses, codes, target = data.masses, None, data.target
        if is_classifier(self):
            codes = np.flatnonzero(np.bincount(target))
            target = np.searchsorted(codes, target)
        metric = resolve_metric(
            self.metric,
            data.X,
            data.y,
            weights=masses,
            privileged=data.privileged,
            continuous=codes is None,
            levels=getattr(self, "levels_", None),
        )
        # At radius 0 the metric plays no part, and standardised columns solve best.
        frame = resolve_metric("variance", data.X, weights=masses) if self.radius == 0 else metric
        loss = self._make_loss(target, masses, 0 if codes is None else len(codes))
        if data.signs is not None and loss.n_scores > 1:
            raise InputError(
                f"monotonic_cst needs one score, and a multiclass model has one for each of its "
                f"{loss.n_scores} classes. If they are ordered, use WassersteinOrdinalClassifier."
            )
        design = Design.of(data.X, masses, frame, checks.check_norm(self.norm), data.signs)
        return PosedProblem(metric, design, loss, codes)

    def _follow_path(
        self, problem: PosedProblem, data: TrainingRows, groups: Array | None, seed: int
    ) -> tuple[RadiusPath, Solution]:
        classify = is_classifier(self)
        folds = make_folds(self.cv, data.X, data.y, classify=classify, groups=groups, seed=seed)
        design, loss = problem.design, problem.loss
        radii = radius_grid(design, loss, data.counts.sum(), self._largest_useful_radius())
        # Our own log-loss also copes with a fold that lacks a class.
        own = self.scoring == "neg_log_loss" and hasattr(self, "predict_proba")
        judge = self._losses if own or self.scoring is None else self._negated_scores
        scorer = FoldScorer(self._pose, judge, radii, self.max_iter, classify)
        pooled, per_fold = cross_validate(scorer, data, folds, self.n_jobs)
        solutions = solve_path(design, loss, radii, self.max_iter)
        coefficients = np.array([problem.restore(each).coefficients for each in solutions])
        path = RadiusPath(radii, coefficients, pooled, per_fold)
        return path, solutions[path.best]

    def _losses(self, fits: list[LinearFit], test: TrainingRows) -> Array:
        codes = fits[0].codes
        target = test.target if codes is None else np.searchsorted(codes, test.target)
        loss = self._make_loss(target, test.masses, 0 if codes is None else len(codes)).plain()
        origin, unit = loss.score_origin, loss.score_unit
        means = [loss.mean((fit.scores(test.X) - origin) / unit, fit.extra) for fit in fits]
        return np.array([loss.in_user_units(mean) for mean in means])

    def _negated_scores(self, fits: list[LinearFit], test: TrainingRows) -> Array:
        with checks.as_input_error("scoring: "):
            scorer = check_scoring(self, self.scoring)
            options = {} if np.ptp(test.weights) == 0 else {"sample_weight": test.weights}
            scores = []
            for fit in fits:
                model = copy.copy(self)
                vars(model).pop("feature_names_in_", None)
                model._adopt(fit)
                try:
                    scores.append(scorer(model, test.X, test.y, **options))
                except AttributeError as error:
                    raise InputError(f"scoring does not suit this model: {error}") from error
        return -np.array(scores, dtype=float)

    def _explain(self, solution: Solution) -> None:
        if not self.converged_:
            checks.warn_unconverged(self, self.n_iter_, f" (gap_ is {self.gap_:.2g})")
        if self.radius_ == 0 and is_classifier(self) and solution.objective < _SEPARATED:
            warn(
                "The classes are perfectly separable, and at radius 0 such separation leaves the "
                "size of the coefficients arbitrary. Use a positive radius."
            )
        if not solution.coefficients[:-1].any():
            warn(
                f"Every coefficient is 0: at radius {self.radius_:.3g} no use of the columns "
                "beats a constant prediction."
            )

    def _checked_rows(self, X: ArrayLike) -> Rows:
        return checks.check_new_rows(self, X, accept_sparse="csr")
