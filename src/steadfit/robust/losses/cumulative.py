"""The cumulative-logit likelihood of ordered classes: P(rank ≤ k) = σ(θₖ − score)."""

import numpy as np
from scipy.special import logit

from steadfit.numerics.arrays import Array
from steadfit.robust.losses.base import Expansion, RowLoss
from steadfit.robust.smoothing import softplus_and_sigmoid


class CumulativeLogit(RowLoss):
    """The first threshold is held at 0, since the intercept shifts them all; the rest are extra."""

    is_smooth = True

    def __init__(self, ranks: Array, weights: Array, n_classes: int) -> None:
        super().__init__(weights)
        self.ranks, self.n_extra = ranks, n_classes - 2
        # Which extra variable, if any, is the threshold above and below each row.
        selector = np.eye(n_classes + 1)[:, 2:-1]
        self._above, self._below = selector[ranks + 1], selector[ranks]

    def values(self, scores: Array, extra: Array) -> Array:
        return np.asarray(-log_probabilities(scores[:, 0], self._thresholds(extra), self.ranks))

    def expand(self, scores: Array, extra: Array, width: float) -> Expansion:
        edges = _with_open_ends(self._thresholds(extra))
        widths = np.diff(edges)
        if widths.min() <= 0:
            return Expansion(np.inf, scores[:, 0], np.zeros_like(scores), np.zeros_like(scores))
        over, down, over_bend = softplus_and_sigmoid(scores[:, 0] - edges[self.ranks + 1])
        under, up, under_bend = softplus_and_sigmoid(edges[self.ranks] - scores[:, 0])
        mass = -np.expm1(-widths)
        losses = over + under - np.log(mass)[self.ranks]
        widen = (np.exp(-widths) / mass)[self.ranks]
        above, below, weights = self._above, self._below, self.weights
        apart = above - below
        return Expansion(
            float(weights @ losses),
            losses,
            (down - up)[:, None],
            (over_bend + under_bend)[:, None],
            extra_slope=below * (up + widen)[:, None] - above * (down + widen)[:, None],
            cross=-(above * over_bend[:, None] + below * under_bend[:, None]),
            extra_curvature=np.diag((weights * over_bend) @ above + (weights * under_bend) @ below)
            + (apart.T * (weights * widen * (1 + widen))) @ apart,
        )

    def steepest(self, scores: Array, extra: Array, gains: Array) -> tuple[Array, Array]:
        edges = _with_open_ends(self._thresholds(extra))
        over, under = scores[:, 0] - edges[self.ranks + 1], edges[self.ranks] - scores[:, 0]
        excess = np.logaddexp(0, -np.maximum(over, under)) + np.logaddexp(
            0, np.minimum(over, under)
        )
        return np.where(over > under, 1.0, -1.0)[:, None], excess

    def start(self) -> tuple[Array, Array]:
        thresholds = logit(np.cumsum(np.bincount(self.ranks, self.weights))[:-1])
        return -thresholds[:1], thresholds[1:] - thresholds[0]

    def balance_groups(self, local: Expansion) -> Array:
        return self.ranks

    @staticmethod
    def _thresholds(extra: Array) -> Array:
        return np.concatenate([[0.0], extra])


def log_probabilities(scores: Array, thresholds: Array, ranks: Array) -> Array:
    """log P(rank | score), accurate far into the tails; `scores` and `ranks` broadcast."""
    edges = _with_open_ends(thresholds)
    mass = np.log(-np.expm1(-np.diff(edges)))
    over, under = scores - edges[ranks + 1], edges[ranks] - scores
    return np.asarray(mass[ranks] - np.logaddexp(0, over) - np.logaddexp(0, under))


def mode_boundaries(thresholds: Array) -> Array:
    """The scores at which the likeliest rank rises; a rank that is never likeliest gets no room."""
    ranks = np.arange(len(thresholds) + 1)
    low, high = np.full(len(thresholds), thresholds[0] - 50), thresholds[-1] + 50 + 0 * thresholds
    for _ in range(80):
        middle = (low + high) / 2
        risen = log_probabilities(middle[:, None], thresholds, ranks).argmax(axis=1) > ranks[:-1]
        low, high = np.where(risen, low, middle), np.where(risen, middle, high)
    return np.asarray(low)


def _with_open_ends(thresholds: Array) -> Array:
    return np.concatenate([[-np.inf], thresholds, [np.inf]])
