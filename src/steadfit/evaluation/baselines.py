"""Tuned ridge and L1 models for every task, sharing no solver with the models they judge."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.special import expit, log_softmax, logit
from sklearn.linear_model import LassoCV, Ridge

from steadfit.numerics.arrays import Array
from steadfit.preparation.tasks import Problem
from steadfit.validation.checks import check_groups
from steadfit.validation.folds import Fold, make_folds
from steadfit.validation.scoring import Predictions
from steadfit.validation.targets import encode_levels

Regulariser: TypeAlias = Literal["ridge", "l1"]

# Strongest first, for standardised columns and a mean loss. Both start where nothing is learned.
_STRENGTHS = {"ridge": np.logspace(3, -7, 31), "l1": np.logspace(0, -5, 26)}
_HOPELESS = 1.2  # times the best held-out loss
_PATIENCE = 5  # steps without a gain
_TUNING_TOL = 1e-7  # ample for ranking strengths; the final fit is tighter
_SMALLEST_STEP = 1e-6


class Softmax:
    """Multinomial logistic regression; the offsets are the intercepts."""

    def __init__(self, n_classes: int) -> None:
        self.n_classes = self.n_scores = n_classes
        self.lowest_offsets = np.full(n_classes, -np.inf)

    def start(self, shares: Array) -> Array:
        return np.asarray(np.log(shares))

    def probabilities(self, scores: Array, offsets: Array) -> Array:
        return np.asarray(np.exp(log_softmax(scores + offsets, axis=1)))

    def loss(self, scores: Array, offsets: Array, codes: Array) -> tuple[float, Array, Array]:
        """The mean loss, and its gradients in the scores and in the offsets."""
        logs, rows = log_softmax(scores + offsets, axis=1), np.arange(len(codes))
        slopes = np.exp(logs)
        slopes[rows, codes] -= 1
        return -float(logs[rows, codes].mean()), slopes / len(codes), slopes.mean(axis=0)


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
        at_most: Array = expit(np.cumsum(offsets) - scores)
        return np.diff(at_most, axis=1, prepend=0.0, append=1.0)

    def loss(self, scores: Array, offsets: Array, codes: Array) -> tuple[float, Array, Array]:
        edges = np.concatenate([[-np.inf], np.cumsum(offsets), [np.inf]])
        lower, upper = edges[codes] - scores[:, 0], edges[codes + 1] - scores[:, 0]
        # σ(u) − σ(l) = σ(u)·σ(−l)·(1 − exp(l − u)), which loses no digits in the tails.
        below, above, inside = expit(upper), expit(-lower), -np.expm1(edges[:-1] - edges[1:])[codes]
        logs = np.log(np.maximum(below * above * inside, 1e-300))
        by_upper, by_lower = below - 1 / inside, 1 / inside - above
        by_edge = np.bincount(codes + 1, by_upper, len(edges))
        by_edge += np.bincount(codes, by_lower, len(edges))
        by_offset = np.cumsum(by_edge[-2:0:-1])[::-1] / len(codes)
        return (
            -float(logs.sum()) / len(codes),
            -(by_upper + by_lower)[:, None] / len(codes),
            by_offset,
        )


@dataclass
class PenalisedLikelihood:
    """Mean loss + strength·(‖β‖²/2 or ‖β‖₁) on given rows; each solve starts from the last."""

    family: Softmax | CumulativeLogit
    penalty: Regulariser
    X: Array
    codes: Array

    def __post_init__(self) -> None:
        counts = np.bincount(self.codes, minlength=self.family.n_classes) + 0.5
        self.offsets = self.family.start(counts / counts.sum())
        self.coefficients = np.zeros((self.X.shape[1], self.family.n_scores))

    def solve(self, strength: float, tol: float = 1e-10) -> None:
        # L1 writes β as a difference of two non-negative parts, which makes it smooth.
        signs = np.array([1.0, -1.0] if self.penalty == "l1" else [1.0])[:, None, None]
        lowest = 0.0 if self.penalty == "l1" else -np.inf
        start = np.maximum(signs * self.coefficients, lowest)

        def objective(point: Array) -> tuple[float, Array]:
            parts, offsets = point[: start.size].reshape(start.shape), point[start.size :]
            scores = self.X @ (signs * parts).sum(axis=0)
            loss, by_score, by_offset = self.family.loss(scores, offsets, self.codes)
            size, slope = (parts.sum(), 1.0) if lowest == 0 else ((parts**2).sum() / 2, parts)
            by_part = signs * (self.X.T @ by_score) + strength * slope
            return loss + strength * size, np.concatenate([by_part.ravel(), by_offset])

        best = minimize(
            objective,
            np.concatenate([start.ravel(), self.offsets]),
            jac=True,
            method="L-BFGS-B",
            bounds=Bounds(
                np.concatenate([np.full(start.size, lowest), self.family.lowest_offsets])
            ),
            options={"gtol": 1e-5, "ftol": tol, "maxiter": 1000},
        ).x
        self.coefficients = (signs * best[: start.size].reshape(start.shape)).sum(axis=0)
        self.offsets = best[start.size :]

    def probabilities(self, X: Array) -> Array:
        return self.family.probabilities(X @ self.coefficients, self.offsets)

    def total_loss(self, X: Array, codes: Array) -> float:
        return self.family.loss(X @ self.coefficients, self.offsets, codes)[0] * len(codes)


def baseline_predictions(
    penalty: Regulariser, train: Problem, X: Array, X_new: Array, truth: Array, seed: int
) -> Predictions:
    """Tune on folds of `train`, whose prepared columns are `X`, and predict `X_new`."""
    y = train.target.to_numpy()
    groups = check_groups(train.groups, len(y))
    folds = make_folds(5, X, y, classify=train.task != "regression", groups=groups, seed=seed)
    if train.task == "regression":
        return Predictions(truth, _tuned_regressor(penalty, X, y, folds).predict(X_new))
    classes, codes = np.unique(y, return_inverse=True)
    order = np.arange(len(classes))
    if train.task == "ordinal":
        order = np.argsort(encode_levels(y, train.levels).class_ranks)
    family = (Softmax if train.task == "multiclass" else CumulativeLogit)(len(classes))
    model = _tuned_classifier(family, penalty, X, np.argsort(order)[codes], folds)
    chances = model.probabilities(X_new)
    if train.task == "ordinal":  # the median level has the least expected rank error
        chosen = (np.cumsum(chances, axis=1) < 0.5).sum(axis=1)
    else:
        chosen = chances.argmax(axis=1)
    return Predictions(truth, classes[order[chosen]], classes, chances[:, np.argsort(order)])


def _tuned_classifier(
    family: Softmax | CumulativeLogit,
    penalty: Regulariser,
    X: Array,
    codes: Array,
    folds: list[Fold],
) -> PenalisedLikelihood:
    fits = [PenalisedLikelihood(family, penalty, X[train], codes[train]) for train, _ in folds]

    def held_out_loss(strength: float) -> float:
        total = 0.0
        for fit, (train, test) in zip(fits, folds, strict=True):
            fit.solve(strength, _TUNING_TOL)
            # A class that the fold never met says nothing about the penalty.
            judged = test[np.isin(codes[test], codes[train])]
            total += fit.total_loss(X[judged], codes[judged]) if len(judged) else 0.0
        return total

    model = PenalisedLikelihood(family, penalty, X, codes)
    model.solve(_best_strength(_STRENGTHS[penalty], held_out_loss))
    return model


def _tuned_regressor(penalty: Regulariser, X: Array, y: Array, folds: list[Fold]) -> Any:
    if penalty == "l1":
        return LassoCV(eps=1e-4, cv=folds, max_iter=5000).fit(X, y)
    strengths, losses = _STRENGTHS[penalty], 0.0
    for train, test in folds:  # one copy of the target for each strength shares one SVD
        path = Ridge(alpha=strengths * len(train), solver="svd")
        path.fit(X[train], np.tile(y[train, None], len(strengths)))
        losses += np.sum((path.predict(X[test]) - y[test, None]) ** 2, axis=0)
    return Ridge(alpha=strengths[np.argmin(losses)] * len(y)).fit(X, y)


def _best_strength(strengths: Array, held_out_loss: Callable[[float], float]) -> float:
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
