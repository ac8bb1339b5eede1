"""The differences within pairs of rows, and the few products that the solver takes of them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from steadfit.numerics.arrays import Array, squared_norms

_WIDE = 64


@dataclass(frozen=True, eq=False)
class Differences:
    """The matrix `incidence @ points`, with a row a pair; just `points` if there is no incidence.

    Many pairs share each point, so on a wide table it pays to multiply the points instead.
    """

    points: Array
    incidence: Any = None

    @classmethod
    def of(cls, points: Array, pairs: Array) -> "Differences":
        if points.shape[1] < _WIDE or len(pairs) < 2 * len(points):
            return cls(points[pairs[:, 0]] - points[pairs[:, 1]])
        return cls(points - points.mean(axis=0), incidence_of(pairs, len(points)))

    @cached_property
    def rows(self) -> Array:
        return self.points if self.incidence is None else np.asarray(self.incidence @ self.points)

    @cached_property
    def squared(self) -> Array:
        return squared_norms(self.rows)

    def times(self, matrix: Array) -> "Differences":
        return Differences(self.points @ matrix.astype(self.points.dtype), self.incidence)

    def take(self, pairs: Array) -> "Differences":
        if self.incidence is None:
            return Differences(self.points[pairs])
        incidence = self.incidence[pairs]
        used = np.unique(incidence.indices)
        return Differences(self.points[used], incidence[:, used])

    def rough(self) -> "Differences":
        """In single precision if wide: twice as quick, and enough for a search direction."""
        if self.incidence is None:
            return self
        return Differences(self.points.astype(np.float32), self.incidence)

    def dot(self, other: "Differences") -> Array:
        """Each pair's difference here, times the same pair's there."""
        return np.asarray(np.einsum("ij,ij->i", self.rows, other.rows), dtype=float)

    def gram(self, weights: Array) -> Array:
        """Σ weight·vvᵀ over the pairs' differences v."""
        if self.incidence is not None:
            signs, ends, starts = self.incidence.data, self.incidence.indices, self.incidence.indptr
            amounts = (signs * weights.repeat(2)).astype(self.points.dtype)
            weighted = sparse.csr_array((amounts, ends, starts), shape=self.incidence.shape)
            product = np.asarray(self.points.T @ (weighted.T @ self.rows), dtype=float)
            return np.asarray((product + product.T) / 2)
        rows, used = self.rows, np.flatnonzero(weights)
        if 2 * len(used) < len(weights):
            rows, weights = rows[used], weights[used]
        return np.asarray((rows.T * weights) @ rows)


def incidence_of(pairs: Array, n_points: int) -> Any:
    """The sparse matrix that takes each pair's second point from its first."""
    signs = np.tile(np.array([1, -1], dtype=np.float32), len(pairs))
    entries = signs, pairs.ravel(), 2 * np.arange(len(pairs) + 1)
    return sparse.csr_array(entries, shape=(len(pairs), n_points))
