"""A metric that makes the directions which predict the privileged columns dear."""

import numpy as np

from steadfit.geometry.columns import Moments, column_moments
from steadfit.geometry.mahalanobis import Mahalanobis
from steadfit.numerics.arrays import Array, row_space

_RIDGES = np.logspace(-5, 1.5, 27)  # multiplied by the number of rows


def privileged_subspace(
    X: Array, moments: Moments, privileged: Array, shrinkage: float
) -> Mahalanobis:
    """Λ = shrinkage·I + (1 − shrinkage)·dim·BᵀB/tr(BᵀB), in standardised units."""
    inputs = moments.standardise(X)
    inputs -= inputs.mean(axis=0)
    targets = column_moments(privileged).standardise(privileged)
    singular, directions = row_space(ridge_map(inputs, targets))
    if len(singular) == 0:
        return Mahalanobis.from_scale(moments.scale)
    shares = singular**2 / np.sum(singular**2)
    eigenvalues = shrinkage + (1 - shrinkage) * X.shape[1] * shares
    return Mahalanobis(moments.scale, directions, eigenvalues, shrinkage)


def ridge_map(inputs: Array, targets: Array) -> Array:
    """B with targets ≈ inputs·Bᵀ, for centred arrays.

    Each target gets the ridge with the best marginal likelihood, so one that the inputs cannot
    predict is shrunk to almost nothing.
    """
    n_rows = len(inputs)
    singular, directions = row_space(inputs)
    loadings = directions @ (inputs.T @ targets) / singular[:, None]
    ridges = n_rows * _RIDGES[:, None]
    kept = singular**2 / (singular**2 + ridges)
    unexplained = np.maximum(np.sum(targets**2, axis=0) - kept @ loadings**2, 1e-300)
    surprise = (n_rows - 1) * np.log(unexplained) - np.log1p(-kept).sum(axis=1, keepdims=True)
    return np.asarray((kept[surprise.argmin(axis=0)] * loadings.T / singular) @ directions)
