"""Cross-entropy over several classes."""

import numpy as np

from steadfit.numerics.arrays import Array
from steadfit.robust.losses.base import Expansion, RowLoss


class Softmax(RowLoss):
    is_smooth = True

    def __init__(self, codes: Array, weights: Array, n_classes: int) -> None:
        super().__init__(weights)
        self.codes, self.n_scores = codes, n_classes
        self._own = np.arange(len(codes)), codes
        self._shares = np.bincount(codes, weights, n_classes)
        # A pair of classes matters only if some row belongs to one of them.
        pairs = np.column_stack(np.triu_indices(n_classes, 1))
        self._pairs = pairs[(self._shares[pairs] > 0).any(axis=1)]

    def values(self, scores: Array, extra: Array) -> Array:
        return self._losses_and_probabilities(scores)[0]

    def expand(self, scores: Array, extra: Array, width: float) -> Expansion:
        losses, probabilities = self._losses_and_probabilities(scores)
        slope = probabilities.copy()
        slope[self._own] = np.expm1(-losses)
        return Expansion(
            float(self.weights @ losses), losses, slope, probabilities, coupling=probabilities
        )

    def steepest(self, scores: Array, extra: Array, gains: Array) -> tuple[Array, Array]:
        pair = self._pairs[gains.argmax()]
        rival = np.where(self.codes == pair[0], pair[1], pair[0])
        asymptote = scores[self._own[0], rival] - scores[self._own]
        excess = np.where(np.isin(self.codes, pair), self.values(scores, extra) - asymptote, np.inf)
        identity = np.eye(self.n_scores)
        return identity[rival] - identity[self.codes], excess

    def start(self) -> tuple[Array, Array]:
        return np.log(self._shares), np.empty(0)

    def contrasts(self) -> Array:
        identity = np.eye(self.n_scores)
        return np.asarray(identity[self._pairs[:, 0]] - identity[self._pairs[:, 1]])

    def balance_groups(self, local: Expansion) -> Array:
        return self.codes

    def _losses_and_probabilities(self, scores: Array) -> tuple[Array, Array]:
        best = self._own[0], scores.argmax(axis=1)
        shifted = scores - scores[best][:, None]
        odds = np.exp(shifted)
        odds[best] = 0.0
        others = odds.sum(axis=1)  # kept apart from the 1, so that tiny losses stay exact
        odds[best] = 1.0
        return np.log1p(others) - shifted[self._own], odds / (1 + others)[:, None]
