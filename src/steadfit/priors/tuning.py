"""The most probable log variances of a prior, given the rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from steadfit.core.arrays import Array
from steadfit.priors.marginal import Marginal, PriorCovariance, Terms
from steadfit.priors.sites import Sites

ABSENT = -40.0  # a log variance

_MOST_STEPS = 25
# With normal factors, the few columns that matter among many would be shrunk with the rest.
_DEGREES = 12
_LONGEST_STEP = 1.5  # in any log variance
_SETTLED = 0.02  # in log evidence, and in how far the sites move
_LOWEST = -21.0  # a noise variance this small is an exact fit


@dataclass(frozen=True, eq=False)
class Hyperprior:
    """The log variances are `medians` plus `loadings` times independent Student's t factors."""

    medians: Array
    loadings: sparse.csr_array  # (groups, factors)


def marginals_at(terms: Terms, sites: Sites, log_variances: Array) -> list[Marginal]:
    prior = PriorCovariance(terms, log_variances)
    return [Marginal(prior, *each) for each in zip(sites.observed, sites.precisions, strict=True)]


def log_evidence(terms: Terms, sites: Sites, log_variances: Array) -> float:
    """Up to a constant that depends on the sites alone."""
    return sum(each.log_likelihood for each in marginals_at(terms, sites, log_variances))


def tune(terms: Terms, sites: Sites, hyperprior: Hyperprior) -> Array:
    """Alternate Newton steps on the variances with updates of the `sites`."""
    loadings = hyperprior.loadings
    factors, last, damping = np.zeros(loadings.shape[1]), np.zeros(loadings.shape[1]), 1.0
    for _ in range(_MOST_STEPS):
        log_variances = np.maximum(hyperprior.medians + loadings @ factors, _LOWEST)
        marginals = marginals_at(terms, sites, log_variances)
        gradient, step = _newton_step(marginals, loadings, factors, log_variances > _LOWEST)
        moved = sites.update(marginals)
        # The curvature is only an average, so a step that turns back has overshot.
        damping = (
            damping * 0.6 if gradient @ last < -0.5 * gradient @ step else min(1.2 * damping, 1)
        )
        last = step * damping / max(1.0, np.abs(loadings @ step).max() / _LONGEST_STEP)
        factors += last
        if gradient @ step < 2 * _SETTLED and moved < _SETTLED:
            break
    return np.asarray(np.maximum(hyperprior.medians + loadings @ factors, _LOWEST))


def tuned_freedom(
    terms: Terms, sites: Sites, hyperprior: Hyperprior, log_variances: Array
) -> float:
    """How many of the variances the rows have settled, rather than the hyperprior."""
    marginals = marginals_at(terms, sites, log_variances)
    moves = [each.derivatives()[1] for each in marginals]
    left, right = _information(marginals, moves, hyperprior.loadings)
    smaller = left.T @ right if left.shape[1] <= len(left) else right @ left.T
    return float(np.trace(np.linalg.solve(smaller + np.eye(len(smaller)), smaller)))


def _information(
    marginals: list[Marginal], moves: Sequence[Array], loadings: sparse.csr_array
) -> tuple[Array, Array]:
    """The average information in the factors, as leftᵀ·right, with few rows in each."""
    if loadings.shape[0] <= sum(map(len, moves)):
        grams = (marginal.gram(each) for marginal, each in zip(marginals, moves, strict=True))
        return loadings.toarray(), sum(grams) @ loadings / 2
    left = np.vstack([(loadings.T @ each.T).T for each in moves])
    solved = [marginal.solve(each) for marginal, each in zip(marginals, moves, strict=True)]
    return left, np.vstack([(loadings.T @ each.T).T for each in solved]) / 2


def _newton_step(
    marginals: list[Marginal], loadings: sparse.csr_array, factors: Array, free: Array
) -> tuple[Array, Array]:
    slopes, moves = zip(*(each.derivatives() for each in marginals), strict=True)
    slope = np.sum(slopes, axis=0)
    slope = np.where(free, slope, np.maximum(slope, 0.0))
    pulls = (_DEGREES + 1) / (_DEGREES + factors**2)
    gradient = loadings.T @ slope - pulls * factors
    # On the log scale a variance that the rows want smaller is stiffer by its own slope.
    diagonal = pulls + loadings.power(2).T @ np.maximum(-slope, 0.0) / 2
    left, right = _information(marginals, moves, loadings)
    if len(factors) <= len(left):
        return gradient, np.linalg.solve(left.T @ right + np.diag(diagonal), gradient)
    scaled = right / diagonal
    inner = np.linalg.solve(np.eye(len(left)) + scaled @ left.T, scaled @ gradient)
    return gradient, (gradient - left.T @ inner) / diagonal
