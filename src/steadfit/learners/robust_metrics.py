"""The DRO paper's metric learners: from pairs, (9) and (12), and from triplets, (10) and (11)."""

from abc import ABC, abstractmethod
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from steadfit.constraints.neighbors import Neighborhoods, find_neighborhoods
from steadfit.constraints.sets import Pairs, check_indices, distinct_pairs, rows_differ
from steadfit.errors import InputError, warn
from steadfit.geometry.mahalanobis import Mahalanobis
from steadfit.learners.base import OptimisingLearner, checked_pairs
from steadfit.metric.frame import Frame
from steadfit.metric.losses import PairLoss, TripletLoss
from steadfit.metric.printed import check_bounded, solve_printed
from steadfit.metric.reference import alternating, subgradient
from steadfit.metric.shares import Share
from steadfit.metric.solver import MetricSolution, solve_metric
from steadfit.metric.trimming import Loss, solve_trimmed
from steadfit.numerics.arrays import Array
from steadfit.numerics.threads import blas_threads_for
from steadfit.validation.checks import (
    Seed,
    check_choice,
    check_integer,
    check_number,
    is_auto,
    make_rng,
)
from steadfit.validation.fields import Fields

MAX_ROWS = 2000
_NO_CONSTRAINTS = "no row has both an alike neighbour and a different, unlike one"


class _RobustMetric(OptimisingLearner, ABC):
    def __init__(
        self,
        *,
        alpha: float = 1.0,
        adversary: str = "worst",
        regularization: float | str = "auto",
        n_neighbors: int = 5,
        prior: str | ArrayLike = "variance",
        target: str = "auto",
        solver: str = "auto",
        tol: float = 1e-4,
        max_iter: int | None = None,
        random_state: Seed = 0,
    ) -> None:
        self.alpha = alpha
        self.adversary = adversary
        self.regularization = regularization
        self.n_neighbors = n_neighbors
        self.prior = prior
        self.target = target
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from each row's nearest alike and nearest unlike rows under the prior."""
        rows, target = self._start_from_labels(X, y)
        likeness, prior = self._likeness(target), self._make_prior(rows)
        sample = likeness.sample_rows(MAX_ROWS, make_rng(self.random_state))
        with blas_threads_for(len(sample) * rows.shape[1]):
            found = find_neighborhoods(rows, sample, prior, likeness, self.n_neighbors)
        if found.n_short:
            warn(
                f"{found.n_short} of {len(sample)} rows have fewer than {self.n_neighbors} alike "
                "or unlike rows, and use fewer neighbours."
            )
        self._fit_neighborhoods(rows, found, prior)
        self.n_dropped_ += found.n_impossible
        return self

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("alpha", self.alpha, above=0, at_most=1)
        check_choice("adversary", self.adversary, ("worst", "trim"))
        check_integer("n_neighbors", self.n_neighbors, at_least=1)
        if not is_auto(self.regularization):
            check_number("regularization, unless 'auto',", self.regularization, at_least=0)

    def _set_regularization(self, least: float, evidence: int, n_columns: int) -> None:
        """The less evidence there is for each column, the more the prior is trusted."""
        automatic = least + 0.5 * n_columns / max(evidence, n_columns)
        chosen = automatic if is_auto(self.regularization) else self.regularization
        self.regularization_ = float(chosen)

    def _share(self, size: int) -> Share:
        return Share.of(size, self.alpha if self.adversary == "worst" else 1.0)

    def _optimise(self, X: Array, pairs: Array, prior: Mahalanobis, loss: Loss) -> None:
        with blas_threads_for(len(pairs) * X.shape[1]):
            frame = Frame.of(X, pairs, prior)
            solve = partial(self._solve, frame.differences)
            if self.adversary == "trim" and self.alpha < 1:
                solution = solve_trimmed(
                    solve, frame.differences, loss, self.alpha, self.regularization_, self.tol
                )
            else:
                solution = solve(loss, None, self.tol)
            self._adopt(frame, solution)

    def _solve(
        self, differences: Array, loss: Any, start: Array | None, tol: float
    ) -> MetricSolution:
        rho, max_iter = self.regularization_, self._max_iter
        if rho == 0 and isinstance(loss, PairLoss):
            check_bounded(differences, loss)
        if self.solver != "auto":
            return self._solve_as_paper(differences, loss, tol)
        if rho == 0:
            return solve_printed(differences, loss, tol=tol, max_iter=max_iter)
        return solve_metric(differences, loss, rho, tol=tol, max_iter=max_iter, start=start)

    @abstractmethod
    def _fit_neighborhoods(self, X: Array, found: Neighborhoods, prior: Mahalanobis) -> None: ...

    @abstractmethod
    def _solve_as_paper(self, differences: Array, loss: Any, tol: float) -> MetricSolution: ...


class PairMetric(_RobustMetric):
    """Learn a metric that draws similar pairs together and keeps dissimilar pairs apart.

    Minimises `top(d² of similar) − log bottom(d² of dissimilar) + ρ·D_Burg(Λ, prior)`, where
    `top` and `bottom` are the means of the largest and the smallest share `alpha`.

    Parameters
    ----------
    alpha : float in (0, 1], default=1.0
        The share of the constraints that counts; 1 is the non-robust problem.
    adversary : {"worst", "trim"}, default="worst"
        "worst" counts the constraints that are met worst, as the paper does. "trim" counts
        those met best, which guards against wrong ones but is not convex.
    regularization : float or "auto", default="auto"
        ρ, the pull towards the prior. 0 is the paper's printed problem, whose metric is singular.
        "auto" is 0.05 + 0.5·min(columns/rows, 1), with 0.2 for 0.05 in `fit_pairs`.
    n_neighbors : int, default=5
        How many alike and how many unlike neighbours `fit` takes for each row.
    prior : {"variance", "identity", "covariance"} or array, default="variance"
        Euclidean on standardised columns, on X as given or on decorrelated columns; or a matrix.
    target : {"auto", "classes", "continuous"}, default="auto"
        Whether alike means of the same class, or close in `y`.
    solver : {"auto", "alternating"}, default="auto"
        Newton's method, or the paper's Algorithm 2.
    tol : float, default=1e-4
        The relative distance from the optimal objective at which to stop.
    max_iter : int, optional
        The default suits the solver.
    random_state : int, generator or None, default=0
        Draws the 2,000 rows that `fit` takes from a larger table.

    Attributes
    ----------
    components_ : ndarray of shape (n_columns, n_columns)
        `transform` is `(X - offset_) @ components_.T`.
    offset_ : ndarray of shape (n_columns,)
        The mean of each column whose mean dwarfs its spread, and 0 for the others.
    similar_, dissimilar_ : ndarray of shape (m, 2)
        The pairs of rows that were used.
    n_dropped_ : int
        How many constraints asked to separate identical rows.
    regularization_, objective_, converged_, n_iter_
        The ρ that was used, and the solver's result.

    Examples
    --------
    >>> from steadfit import PairMetric
    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> learner = PairMetric().fit_pairs(X, similar=[[0, 1], [2, 3]], dissimilar=[[0, 2], [1, 3]])
    >>> across, along = learner.get_mahalanobis_matrix().diagonal()
    >>> bool(across > along)
    True
    """

    _fields = Fields("similar_ dissimilar_ regularization_")
    _reference_solver = "alternating"

    def fit_pairs(self, X: ArrayLike, similar: ArrayLike, dissimilar: ArrayLike) -> Self:
        """Learn from your own pairs, each an (m, 2) array of row numbers."""
        rows = self._start_from_constraints(X)
        self._fit_pairs(rows, checked_pairs(similar, dissimilar, len(rows)), self._make_prior(rows))
        return self

    def _fit_neighborhoods(self, X: Array, found: Neighborhoods, prior: Mahalanobis) -> None:
        self._fit_pairs(X, found.pairs(), prior)

    def _fit_pairs(self, X: Array, given: Pairs, prior: Mahalanobis) -> None:
        pairs = self._possible(X, given)[0]
        self.similar_, self.dissimilar_ = pairs.similar, pairs.dissimilar
        # The user's pairs are seldom neighbours; being longer, they pull harder on the prior.
        least = 0.2 if self._own_constraints else 0.05
        evidence = min(len(np.unique(pairs.stacked())), len(pairs.stacked()))
        self._set_regularization(least, evidence, X.shape[1])
        if len(pairs.similar) and len(pairs.dissimilar):
            loss = PairLoss(self._share(len(pairs.similar)), self._share(len(pairs.dissimilar)))
            self._optimise(X, pairs.stacked(), prior, loss)
        else:
            self._keep_prior(prior, _NO_CONSTRAINTS)

    def _solve_as_paper(self, differences: Array, loss: PairLoss, tol: float) -> MetricSolution:
        return alternating(
            differences, loss, self.regularization_, tol=tol, max_iter=self._max_iter
        )


class TripletMetric(_RobustMetric):
    """Learn a metric in which each anchor is closer to its near row than to its far row.

    Minimises the mean of the largest share `alpha` of `(d²(anchor, near) − d²(anchor, far) + 1)₊`,
    plus `ρ·D_Burg(Λ, prior)`.

    Parameters
    ----------
    alpha, adversary, prior, target, tol, max_iter, random_state
        As in `PairMetric`.
    regularization : float or "auto", default="auto"
        As in `PairMetric`, but "auto" is 0.02 + 0.5·min(columns/rows, 1) in `fit`, and
        0.001 + 0.5·min(columns/triplets, 1) in `fit_triplets`.
    n_neighbors : int, default=3
        `fit` joins each of this many alike neighbours of a row with each of as many unlike ones.
    solver : {"auto", "subgradient"}, default="auto"
        Newton's method, or the paper's Algorithm 1.
    step_size : float, optional
        The first step of Algorithm 1. Only for `solver="subgradient"`.

    Attributes
    ----------
    triplets_ : ndarray of shape (m, 3)
        The triplets of rows that were used: anchor, near, far.
    components_, offset_, n_dropped_, regularization_, objective_, converged_, n_iter_
        As in `PairMetric`.

    Examples
    --------
    >>> from steadfit import TripletMetric
    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> learner = TripletMetric().fit_triplets(X, [[0, 1, 2], [3, 2, 1]])
    >>> learner.score_triplets(X, [[1, 0, 3], [2, 3, 0]])
    1.0
    """

    _fields = Fields("triplets_ regularization_")
    _reference_solver = "subgradient"

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        adversary: str = "worst",
        regularization: float | str = "auto",
        n_neighbors: int = 3,
        prior: str | ArrayLike = "variance",
        target: str = "auto",
        solver: str = "auto",
        step_size: float | None = None,
        tol: float = 1e-4,
        max_iter: int | None = None,
        random_state: Seed = 0,
    ) -> None:
        super().__init__(
            alpha=alpha,
            adversary=adversary,
            regularization=regularization,
            n_neighbors=n_neighbors,
            prior=prior,
            target=target,
            solver=solver,
            tol=tol,
            max_iter=max_iter,
            random_state=random_state,
        )
        self.step_size = step_size

    def fit_triplets(self, X: ArrayLike, triplets: ArrayLike) -> Self:
        """Learn from your own triplets, an (m, 3) array of row numbers: anchor, near, far."""
        rows = self._start_from_constraints(X)
        checked = check_indices(triplets, 3, len(rows), "triplets")
        self._fit_triplets(rows, checked, self._make_prior(rows))
        return self

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.step_size is not None:
            check_number("step_size", self.step_size, above=0)
            if self.solver != "subgradient":
                raise InputError("step_size applies only to solver='subgradient'.")

    def _fit_neighborhoods(self, X: Array, found: Neighborhoods, prior: Mahalanobis) -> None:
        self._fit_triplets(X, found.triplets(), prior)

    def _fit_triplets(self, X: Array, given: Array, prior: Mahalanobis) -> None:
        possible = rows_differ(X, given[:, [0, 2]]) & rows_differ(X, given[:, 1:])
        self._count_dropped(possible, "triplets")
        self.triplets_ = triplets = given[possible]
        if self._own_constraints:
            self._set_regularization(0.001, len(triplets), X.shape[1])
        else:  # triplets drawn from one row's label are one piece of evidence
            self._set_regularization(0.02, len(np.unique(triplets)), X.shape[1])
        if len(triplets):
            pairs, positions = distinct_pairs(np.vstack([triplets[:, :2], triplets[:, [0, 2]]]))
            near, far = np.split(positions, 2)
            self._optimise(X, pairs, prior, TripletLoss(near, far, self._share(len(triplets))))
        else:
            self._keep_prior(prior, _NO_CONSTRAINTS)

    def _solve_as_paper(self, differences: Array, loss: TripletLoss, tol: float) -> MetricSolution:
        step_size = self.step_size or 0.5
        return subgradient(
            differences,
            loss,
            self.regularization_,
            step_size=step_size,
            tol=tol,
            max_iter=self._max_iter,
        )
