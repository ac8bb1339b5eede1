"""Information-theoretic metric learning, from labels, pairs or privileged columns: (5.5)."""

from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from steadfit.constraints.bounded import (
    automatic_width,
    capped,
    check_squared_bounds,
    label_pairs,
    ordinal_weights,
    privileged_pairs,
    squared_distance_percentiles,
)
from steadfit.constraints.likeness import Likeness
from steadfit.constraints.sets import Pairs
from steadfit.errors import InputError, warn
from steadfit.estimators.learner import OptimisingLearner, checked_pairs, is_auto
from steadfit.estimators.targets import encode_levels, stated_levels
from steadfit.estimators.validation import (
    Seed,
    check_choice,
    check_integer,
    check_number,
    make_rng,
)
from steadfit.geometry.mahalanobis import Mahalanobis
from steadfit.learning.frame import Frame
from steadfit.learning.losses import BoundLoss
from steadfit.learning.reference import bregman
from steadfit.learning.solver import solve_metric
from steadfit.numerics.arrays import Array
from steadfit.numerics.threads import blas_threads_for

_BOUND_PERCENTILES = (5.0, 95.0)
_LEAST_WEIGHT = 1e-8  # a bound must stay positive and finite
_RANKS_A_TOLERANCE = 7


class _BoundedPairs(OptimisingLearner):
    _reference_solver = "bregman"
    squared_bounds_: tuple[float, float] | None

    def __init__(
        self,
        *,
        nu: float = 0.1,
        squared_bounds: tuple[float, float] | None = None,
        max_pairs: int = 2000,
        prior: str | ArrayLike = "variance",
        target: str = "auto",
        solver: str = "auto",
        tol: float = 1e-4,
        max_iter: int | None = None,
        random_state: Seed = 0,
    ) -> None:
        self.nu = nu
        self.squared_bounds = squared_bounds
        self.max_pairs = max_pairs
        self.prior = prior
        self.target = target
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_integer("max_pairs", self.max_pairs, at_least=2)
        check_number("nu", self.nu, above=0)

    def _common_bounds(
        self, X: Array, prior: Mahalanobis, rng: np.random.Generator
    ) -> tuple[float, float]:
        if self.squared_bounds is None:
            low, high = squared_distance_percentiles(X, prior, _BOUND_PERCENTILES, rng)
        else:
            low, high = (bound[0] for bound in check_squared_bounds(self.squared_bounds, (1, 1)))
        self.squared_bounds_ = float(low), float(high)
        return self.squared_bounds_

    def _fit_candidates(
        self, X: Array, candidates: Pairs, likeness: Likeness, rng: np.random.Generator
    ) -> None:
        prior = self._make_prior(X)
        pairs = self._possible(X, capped(candidates, self.max_pairs, rng))[0]
        bounds = self._weighted(pairs, likeness, *self._common_bounds(X, prior, rng))
        self._fit_bounded(X, pairs, bounds, prior)

    def _weighted(
        self, pairs: Pairs, likeness: Likeness, low: float, high: float
    ) -> tuple[Array, Array]:
        return np.full(len(pairs.similar), low), np.full(len(pairs.dissimilar), high)

    def _fit_bounded(
        self, X: Array, pairs: Pairs, bounds: tuple[Array, Array], prior: Mahalanobis
    ) -> None:
        self.similar_, self.dissimilar_ = pairs.similar, pairs.dissimilar
        self.similar_squared_bounds_, self.dissimilar_squared_bounds_ = upper, lower = bounds
        n_pairs = len(upper) + len(lower)
        if n_pairs == 0:
            self._keep_prior(prior, "no pair of rows qualifies as similar or dissimilar")
            return
        if upper.max(initial=0) > lower.min(initial=np.inf):
            warn(
                f"The bounds cross: a similar pair may have a squared distance of {upper.max():.3g}"
                f", and a dissimilar pair of only {lower.min():.3g}."
            )
        signs = np.repeat([1.0, -1.0], [len(upper), len(lower)])
        loss = BoundLoss(np.concatenate(bounds), signs, float(self.nu))
        solve = bregman if self.solver == "bregman" else partial(solve_metric, rho=1.0)
        with blas_threads_for(n_pairs * X.shape[1]):
            frame = Frame.of(X, pairs.stacked(), prior)
            self._adopt(
                frame, solve(frame.differences, loss, tol=self.tol, max_iter=self._max_iter)
            )


class ITML(_BoundedPairs):
    """Learn the metric nearest the prior with similar pairs within l and dissimilar beyond u.

    Minimises `D_Burg(Λ, prior) + ν·Σ(r − log r − 1)` over the pairs that miss their bound, where
    r is the squared distance divided by the bound.

    Parameters
    ----------
    nu : float, default=0.1
        ν, the price of missing a bound.
    squared_bounds : (l, u), optional
        By default the 5th and 95th percentiles of squared distances under the prior.
    max_pairs : int, default=2000
        The most pairs that `fit` draws, half of each kind. `fit_pairs` uses all it is given.
    solver : {"auto", "bregman"}, default="auto"
        Newton's method, or cyclic Bregman projections.
    prior, target, tol, max_iter, random_state
        As in `PairMetric`.

    Attributes
    ----------
    similar_, dissimilar_ : ndarray of shape (m, 2)
        The pairs of rows that were used.
    similar_squared_bounds_, dissimilar_squared_bounds_ : ndarray of shape (m,)
        The bound of each of those pairs.
    squared_bounds_ : (float, float) or None
        The l and u that were used; None if `fit_pairs` was given bounds of its own.
    components_, offset_, n_dropped_, objective_, converged_, n_iter_
        As in `PairMetric`.

    Examples
    --------
    >>> from steadfit import ITML
    >>> X = [[0, 0], [0, 1], [1, 0]]
    >>> learner = ITML(nu=1e4, squared_bounds=(1, 9)).fit_pairs(X, [[0, 1]], [[0, 2]])
    >>> learner.pair_distance([[X[0], X[1]], [X[0], X[2]]]).round(1)
    array([1., 3.])
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from random pairs of rows, which are similar if their targets are alike."""
        rows, target = self._start_from_labels(X, y)
        likeness, rng = self._likeness(target), make_rng(self.random_state)
        self._fit_candidates(rows, label_pairs(likeness, rng), likeness, rng)
        return self

    def fit_pairs(
        self,
        X: ArrayLike,
        similar: ArrayLike,
        dissimilar: ArrayLike,
        *,
        squared_bounds: tuple[ArrayLike, ArrayLike] | None = None,
    ) -> Self:
        """Learn from your own pairs, each an (m, 2) array of row numbers.

        `squared_bounds=(l, u)` takes the place of the parameter of that name. Here l may hold
        a bound for each similar pair, and u one for each dissimilar pair.
        """
        rows = self._start_from_constraints(X)
        given, prior = checked_pairs(similar, dissimilar, len(rows)), self._make_prior(rows)
        if squared_bounds is None:
            squared_bounds = self._common_bounds(rows, prior, make_rng(self.random_state))
        else:
            self.squared_bounds_ = None
        sizes = len(given.similar), len(given.dissimilar)
        upper, lower = check_squared_bounds(squared_bounds, sizes)
        pairs, kept = self._possible(rows, given)
        self._fit_bounded(rows, pairs, (upper, lower[kept]), prior)
        return self


class PrivilegedITML(_BoundedPairs):
    """ITML on the pairs whose labels and privileged columns agree about them.

    A pair is similar if its targets are alike and its squared distance in the standardised
    privileged columns is at most l*; dissimilar if they are unlike and it is at least u*.

    Parameters
    ----------
    privileged_percentiles : (float, float), default=(50, 50)
        The percentiles of the privileged squared distances that give l* and u*.
    nu, squared_bounds, max_pairs, prior, target, solver, tol, max_iter, random_state
        As in `ITML`.

    Attributes
    ----------
    privileged_squared_bounds_ : (float, float)
        l* and u*. The other attributes are those of `ITML`.

    Examples
    --------
    >>> import numpy as np
    >>> from steadfit import PrivilegedITML
    >>> X = np.random.default_rng(0).normal(size=(60, 4))
    >>> learner = PrivilegedITML().fit(X, X[:, 2] > 0, X_privileged=X[:, 2])
    >>> int(learner.get_mahalanobis_matrix().diagonal().argmax())
    2
    """

    uses_privileged = True
    __metadata_request__fit: ClassVar = {"X_privileged": True}

    def __init__(
        self,
        *,
        privileged_percentiles: tuple[float, float] = (50, 50),
        nu: float = 0.1,
        squared_bounds: tuple[float, float] | None = None,
        max_pairs: int = 2000,
        prior: str | ArrayLike = "variance",
        target: str = "auto",
        solver: str = "auto",
        tol: float = 1e-4,
        max_iter: int | None = None,
        random_state: Seed = 0,
    ) -> None:
        super().__init__(
            nu=nu,
            squared_bounds=squared_bounds,
            max_pairs=max_pairs,
            prior=prior,
            target=target,
            solver=solver,
            tol=tol,
            max_iter=max_iter,
            random_state=random_state,
        )
        self.privileged_percentiles = privileged_percentiles

    def fit(self, X: ArrayLike, y: ArrayLike, *, X_privileged: ArrayLike | None = None) -> Self:
        """Learn from `X_privileged`: one row for each row of X, all NaN where there is none."""
        rows, target = self._start_from_labels(X, y)
        likeness, rng = self._read_target(target, y), make_rng(self.random_state)
        privileged = self._check_privileged(X_privileged, len(rows))
        if privileged.is_constant:
            warn("The privileged columns do not vary, so only the labels choose the pairs.")
        candidates, self.privileged_squared_bounds_ = privileged_pairs(
            likeness, privileged, self._percentiles(), rng
        )
        self._fit_candidates(rows, candidates, likeness, rng)
        return self

    def _read_target(self, target: Array, as_given: Any) -> Likeness:
        return self._likeness(target)

    def _percentiles(self) -> tuple[float, float]:
        given = self.privileged_percentiles
        if not isinstance(given, tuple | list | np.ndarray) or len(given) != 2:
            raise InputError(f"privileged_percentiles must be (low, high); got {given!r}.")
        low, high = (
            check_number("privileged_percentiles", value, at_least=0, at_most=100)
            for value in given
        )
        return low, high


class OrdinalITML(PrivilegedITML):
    """Privileged ITML for ordered classes, with bounds that follow the difference H in rank.

    Targets are alike when H ≤ `class_tolerance`. A dissimilar pair's bound is u·ϑ⁻, with
    `ϑ⁻ = exp(−(largest H − H)²/2σ₋²)`. A similar pair's comes from `ϑ⁺ = exp(−H²/2σ₊²)`.

    Parameters
    ----------
    class_tolerance : int or "auto", default="auto"
        κ. "auto" is 0 for up to 7 levels, 1 for up to 14, and so on.
    sigma_similar, sigma_dissimilar : float or "auto", default="auto"
        σ₊ and σ₋, in ranks; infinity gives flat weights. "auto" is half the span of the ranks,
        widened where needed to keep the two kinds of bound well apart.
    weighting : {"order", "printed"}, default="order"
        A similar pair's bound is l/ϑ⁺, which lets rows further apart in rank stay further
        apart, or l·ϑ⁺ as the thesis prints it.
    levels : list, optional
        The classes from lowest to highest. Numbers and ordered Categoricals need none.
    privileged_percentiles, nu, squared_bounds, max_pairs, prior, target, solver, tol, max_iter, \
random_state
        As in `PrivilegedITML`. A continuous target is ranked by its deciles.

    Attributes
    ----------
    similar_weights_, dissimilar_weights_ : ndarray of shape (m,)
        ϑ⁺ and ϑ⁻ for each pair in `similar_` and `dissimilar_`.
    classes_, levels_ : ndarray or None
        The labels, sorted and in order; None for a continuous target.
    class_tolerance_, sigma_similar_, sigma_dissimilar_
        The values that were used. The other attributes are those of `PrivilegedITML`.

    Examples
    --------
    >>> import numpy as np
    >>> from steadfit import OrdinalITML
    >>> X = np.random.default_rng(0).normal(size=(60, 4))
    >>> levels = ["low", "mid", "high"]
    >>> grades = np.array(levels)[np.digitize(X[:, 2], [-0.5, 0.5])]
    >>> learner = OrdinalITML(levels=levels).fit(X, grades, X_privileged=X[:, 2])
    >>> int(learner.get_mahalanobis_matrix().diagonal().argmax())
    2
    """

    def __init__(
        self,
        *,
        class_tolerance: int | str = "auto",
        sigma_similar: float | str = "auto",
        sigma_dissimilar: float | str = "auto",
        weighting: str = "order",
        levels: ArrayLike | None = None,
        privileged_percentiles: tuple[float, float] = (50, 50),
        nu: float = 0.1,
        squared_bounds: tuple[float, float] | None = None,
        max_pairs: int = 2000,
        prior: str | ArrayLike = "variance",
        target: str = "auto",
        solver: str = "auto",
        tol: float = 1e-4,
        max_iter: int | None = None,
        random_state: Seed = 0,
    ) -> None:
        super().__init__(
            privileged_percentiles=privileged_percentiles,
            nu=nu,
            squared_bounds=squared_bounds,
            max_pairs=max_pairs,
            prior=prior,
            target=target,
            solver=solver,
            tol=tol,
            max_iter=max_iter,
            random_state=random_state,
        )
        self.class_tolerance = class_tolerance
        self.sigma_similar = sigma_similar
        self.sigma_dissimilar = sigma_dissimilar
        self.weighting = weighting
        self.levels = levels

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice("weighting", self.weighting, ("order", "printed"))
        if not is_auto(self.class_tolerance):
            check_integer("class_tolerance, unless 'auto',", self.class_tolerance, at_least=0)
        for name in ("sigma_similar", "sigma_dissimilar"):
            if not is_auto(sigma := getattr(self, name)):
                check_number(f"{name}, unless 'auto',", sigma, above=0, infinite=True)

    def _read_target(self, target: Array, as_given: Any) -> Likeness:
        levels = stated_levels(self.levels, as_given)
        if levels is not None and self.target == "continuous":
            raise InputError("levels orders classes, so it cannot go with target='continuous'.")
        self.classes_ = self.levels_ = None
        if levels is None:
            ranks = self._likeness(target).ranks
        if levels is not None or self.target_ == "classes":
            ordered = encode_levels(target, levels)
            self.classes_, self.levels_, ranks = ordered.classes, ordered.levels, ordered.ranks
            self.target_ = "classes"
        span = int(np.ptp(ranks))
        automatic = span // _RANKS_A_TOLERANCE
        self.class_tolerance_ = int(
            automatic if is_auto(self.class_tolerance) else self.class_tolerance
        )
        if self.class_tolerance_ >= span:
            warn(
                f"class_tolerance={self.class_tolerance_} makes all rows alike, as their ranks "
                f"differ by at most {span}; there are no dissimilar pairs."
            )
        return Likeness(ranks, self.class_tolerance_)

    def _weighted(
        self, pairs: Pairs, likeness: Likeness, low: float, high: float
    ) -> tuple[Array, Array]:
        automatic = automatic_width(likeness, low, high)
        self.sigma_similar_, self.sigma_dissimilar_ = (
            float(automatic if is_auto(sigma) else sigma)
            for sigma in (self.sigma_similar, self.sigma_dissimilar)
        )
        weights = ordinal_weights(pairs, likeness, self.sigma_similar_, self.sigma_dissimilar_)
        self.similar_weights_, self.dissimilar_weights_ = weights
        near, far = (np.maximum(weight, _LEAST_WEIGHT) for weight in weights)
        return low / near if self.weighting == "order" else low * near, high * far
