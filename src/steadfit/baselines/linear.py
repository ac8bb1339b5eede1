"""Tuned ridge and L1 models for classes and for measurements.

The losses are written again here, so that a fault in ours cannot also lower the bar.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, TypeAlias

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.special import expit, log_softmax, logit, softmax

from steadfit.baselines.rows import Baseline, BaselineRows
from steadfit.core.arrays import Array

Regulariser: TypeAlias = Literal["ridge", "l1"]

# Strongest first, for standardised columns and a mean loss. Both start where nothing is learned.
_STRENGTHS = {"ridge": np.logspace(3, -7, 31), "l1": np.logspace(0, -5, 26)}
_FOLDS = 5
_HOPELESS = 1.2  # times the best held-out loss
_PATIENCE = 5  # steps without a gain
_TUNING_TOL = 1e-7  # ample for ranking strengths; the final fit is tighter
_SMALLEST_STEP = 1e-6
_FEW_CELLS, _JOINT_CELLS = 5_000, 30_000


class Softmax:
    """Multinomial logistic regression; the offsets are the intercepts."""

    def __init__(self, n_classes: int) -> None:
        self.n_classes = self.n_scores = n_classes
        self.lowest_offsets = np.full(n_classes, -np.inf)

    def start(self, shares: Array) -> Array:
        return np.asarray(np.log(shares))

    def probabilities(self, scores: Array, offsets: Array) -> Array:
        return np.asarray(softmax(scores + offsets[:, None], axis=0).T)

    def loss(
        self, scores: Array, offsets: Array, codes: Array, weights: Array
    ) -> tuple[float, Array, Array]:
        """The weighted sum of the losses, and its gradients in the scores and in the offsets."""
        logs, rows = log_softmax(scores + offsets[..., None], axis=1), np.arange(len(codes))
        slopes = np.exp(logs)
        slopes[:, codes, rows] -= 1
        slopes *= weights[:, None]
        return -float(np.vdot(weights, logs[:, codes, rows])), slopes, slopes.sum(axis=2)


class CumulativeLogit:
    """Proportional odds, which with two classes is logistic regression.

    The offsets are the first threshold and the positive steps to the later ones.
    """

    n_scores = 1

    def __init__(self, n_classes: int) -> None:
        self.n_classes = n_classes
        self.lowest_offsets = np.array([-np.inf, *[_SMALLEST_STEP] * (n_classes - 2)])

    def start(self, shares: Array) -> Array:
        return np.asarray(np.diff(logit(np.cumsum(shares)[:-1]), prepend=0.0))

    def probabilities(self, scores: Array, offsets: Array) -> Array:
        at_most: Array = expit(np.cumsum(offsets) - scores.T)
        return np.diff(at_most, axis=1, prepend=0.0, append=1.0)

    def loss(
        self, scores: Array, offsets: Array, codes: Array, weights: Array
    ) -> tuple[float, Array, Array]:
        edges = np.full((len(offsets), self.n_classes + 1), np.inf)
        edges[:, 0], edges[:, 1:-1] = -np.inf, offsets.cumsum(axis=1)
        # σ(u) − σ(l) = σ(u)·σ(−l)·(1 − exp(l − u)), which loses no digits in the tails.
        below = expit(edges[:, codes + 1] - scores[:, 0])
        above = expit(scores[:, 0] - edges[:, codes])
        inside = -np.expm1(edges[:, :-1] - edges[:, 1:])[:, codes]
        logs = np.log(np.maximum(below * above * inside, 1e-300))
        by_upper, by_lower = weights * (below - 1 / inside), weights * (1 / inside - above)
        places = (codes + edges.shape[1] * np.arange(len(edges))[:, None]).ravel()
        by_edge = np.bincount(places + 1, by_upper.ravel(), edges.size)
        by_edge += np.bincount(places, by_lower.ravel(), edges.size)
        by_offset = by_edge.reshape(edges.shape)[:, -2:0:-1].cumsum(axis=1)[:, ::-1]
        return -float(np.vdot(weights, logs)), -(by_upper + by_lower)[:, None], by_offset


@dataclass
class PenalisedLikelihood:
    """Mean loss + strength·(‖β‖²/2 or ‖β‖₁), for each row of `weights`: a fold, or all the rows.

    The fits share no variable. They are one problem only so that they share the optimiser's calls,
    which on a small table cost more than the arithmetic. Each solve starts from the last.
    """

    family: Softmax | CumulativeLogit
    penalty: Regulariser
    X: Array
    codes: Array
    weights: Array  # (fits, rows)

    def __post_init__(self) -> None:
        family, self.shares = self.family, self.weights / self.weights.sum(axis=1, keepdims=True)
        counts = [
            np.bincount(self.codes, each, family.n_classes) + 0.5 / np.count_nonzero(each)
            for each in self.shares
        ]
        self.offsets = np.array([family.start(each / each.sum()) for each in counts])
        self.coefficients = np.zeros((len(counts) * family.n_scores, self.X.shape[1]))

    def solve(self, strength: float, tol: float = 1e-10) -> None:
        # L1 writes β as a difference of two non-negative parts, which makes it smooth.
        signs = np.array([1.0, -1.0] if self.penalty == "l1" else [1.0])[:, None, None]
        lowest = 0.0 if self.penalty == "l1" else -np.inf
        start = np.maximum(signs * self.coefficients, lowest)

        def read(point: Array) -> Array:
            parts = point[: start.size].reshape(start.shape)
            self.coefficients = (signs * parts).sum(axis=0)
            self.offsets = point[start.size :].reshape(self.offsets.shape)
            return parts

        def objective(point: Array) -> tuple[float, Array]:
            parts = read(point)
            loss, by_score, by_offset = self.loss(self.X, self.codes, self.shares)
            size, slope = (parts.sum(), 1.0) if lowest == 0 else ((parts**2).sum() / 2, parts)
            by_part = signs * (by_score.reshape(-1, len(self.X)) @ self.X) + strength * slope
            return loss + strength * size, np.append(by_part, by_offset)

        floors = np.tile(self.family.lowest_offsets, len(self.offsets))
        floors = np.append(np.full(start.size, lowest), floors)
        found = minimize(
            objective,
            np.append(start, self.offsets),
            jac=True,
            method="L-BFGS-B",
            bounds=Bounds(floors) if np.isfinite(floors).any() else None,
            options={"gtol": 1e-5, "ftol": tol / len(self.offsets), "maxiter": 1000},
        )
        read(found.x)

    def loss(self, X: Array, codes: Array, weights: Array) -> tuple[float, Array, Array]:
        """The family's, for scores of shape (fits, scores, rows)."""
        scores = (self.coefficients @ X.T).reshape(len(weights), -1, len(X))
        return self.family.loss(scores, self.offsets, codes, weights)

    def probabilities(self, X: Array) -> Array:
        """Of a lone fit."""
        return self.family.probabilities(self.coefficients @ X.T, *self.offsets)


def ridge_and_l1(forecast: Callable[..., Array], *family: Any) -> dict[str, Baseline]:
    return {x.lower(): Baseline(x, partial(forecast, *family, x.lower())) for x in ("ridge", "L1")}


def class_forecast(kind: Any, penalty: Regulariser, rows: BaselineRows, X_new: Array) -> Array:
    """Each class's probability, under `Softmax` or `CumulativeLogit`."""
    X, codes, weights, folds = rows.X, rows.y, rows.weights, rows.folds(_FOLDS)
    family = kind(codes.max() + 1)

    def rows_of(sides: Sequence[Array]) -> tuple[Array, Array, Array]:
        some = np.unique(np.concatenate(sides))
        return X[some], codes[some], np.array([weights[some] * np.isin(some, x) for x in sides])

    folds = [fold for fold in folds if len(fold[1])]
    batches = [folds] if X.size * family.n_scores <= _JOINT_CELLS else [[fold] for fold in folds]
    sides = [[*map(rows_of, zip(*batch, strict=True))] for batch in batches if batch]
    fits = [(PenalisedLikelihood(family, penalty, *train), test) for train, test in sides]

    def held_out_loss(strength: float) -> float:
        for fit, _ in fits:
            fit.solve(strength, _TUNING_TOL)
        return sum(fit.loss(*test)[0] for fit, test in fits)

    model = PenalisedLikelihood(family, penalty, X, codes, weights[None])
    model.solve(best_strength(_STRENGTHS[penalty], held_out_loss))
    return model.probabilities(X_new)


def least_squares_forecast(penalty: Regulariser, rows: BaselineRows, X_new: Array) -> Any:
    from sklearn.linear_model import LassoCV, Ridge  # slow to import, and seldom needed

    X, y, weights, folds = rows.X, rows.y, rows.weights, rows.folds(_FOLDS)
    if penalty == "l1":
        gram = "auto" if X.size > _FEW_CELLS else False  # which is checked again at each strength
        lasso = LassoCV(eps=1e-4, cv=folds, max_iter=5000, precompute=gram)
        return lasso.fit(X, y, weights).predict(X_new)
    strengths, losses = _STRENGTHS[penalty], 0.0
    for train, test in folds:  # one copy of the target for each strength shares one SVD
        path = Ridge(alpha=strengths * weights[train].sum(), solver="svd")
        path.fit(X[train], np.tile(y[train, None], len(strengths)), weights[train])
        losses += weights[test] @ (path.predict(X[test]) - y[test, None]) ** 2
    return (
        Ridge(alpha=strengths[np.argmin(losses)] * weights.sum()).fit(X, y, weights).predict(X_new)
    )


def best_strength(strengths: Array, held_out_loss: Callable[[float], float]) -> float:
    """Walk down the path until it is plainly past its best; the weakest fits cost the most."""
    losses: list[float] = []
    for strength in strengths:
        losses.append(held_out_loss(strength))
        lowest = min(losses)
        has_learned = lowest < 0.98 * losses[0]
        stalled = min(losses[:-_PATIENCE], default=np.inf) < 1.0001 * lowest
        if losses[-1] > _HOPELESS * lowest or (has_learned and stalled):
            break
    return float(strengths[np.argmin(losses)])
