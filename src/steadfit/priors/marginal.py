"""The marginal likelihood of Gaussian observations, as a function of its log variances.

The prior is a sum of terms: groups of features with one variance each, and perhaps a Matérn
kernel with a scale for each of its inputs. The curvature is the average information of Gilmour,
Thompson and Cullis (1995), which costs no more than the gradient.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg.blas import dtrmm
from scipy.linalg.lapack import dlauum, dpotrf, dtrtri

from steadfit.core.arrays import Array, squared_norms
from steadfit.core.kernels import squared_distances_between

_OFFSET_VARIANCE = 100.0  # the intercept's prior: wide, beside scores of a few units


@dataclass(frozen=True, eq=False)
class Terms:
    """Log variances are numbered 0 to `n_groups` − 1; the arrays here hold those numbers."""

    features: Array  # scaled so that each coefficient has its group's variance
    groups: Array
    n_groups: int
    noise_group: int | None = None  # a factor on every observation's variance
    kernel_inputs: Array | None = None  # (rows, inputs), likewise scaled
    input_groups: Array | None = None
    kernel_group: int = -1  # of the kernel's height
    # (levels, rows): one column's indicators, scaled likewise. No row has two, so they cost little.
    levels: sparse.csr_array | None = None
    level_group: int = -1

    @cached_property
    def members(self) -> sparse.csr_array:
        return _membership(self.groups, self.n_groups)


class PriorCovariance:
    """The covariance of the rows' scores. It is a matrix only if the features are no shorter."""

    def __init__(self, terms: Terms, log_variances: Array) -> None:
        self.terms, variances = terms, np.exp(log_variances)
        self.noise = 1.0 if terms.noise_group is None else float(variances[terms.noise_group])
        n_rows, n_features = terms.features.shape
        self.scaled = np.empty((n_rows, n_features + 1))
        np.multiply(terms.features, np.sqrt(variances[terms.groups]), out=self.scaled[:, :-1])
        self.scaled[:, -1] = np.sqrt(_OFFSET_VARIANCE)
        self.levels = None
        if terms.levels is not None:
            self.levels = terms.levels * np.sqrt(variances[terms.level_group])
        self.matrix: Array | None = None
        if terms.kernel_inputs is not None or n_features >= 0.7 * n_rows:
            self.matrix = self.scaled @ self.scaled.T
            if self.levels is not None:
                self.matrix += (self.levels.T @ self.levels).toarray()
        if terms.kernel_inputs is not None:
            self.points = terms.kernel_inputs * np.sqrt(variances[terms.input_groups])
            root = np.sqrt(3 * squared_distances_between(self.points, self.points))
            self.decay = variances[terms.kernel_group] * np.exp(-root)
            self.kernel = (1 + root) * self.decay
            self.matrix += self.kernel


class Marginal:
    """One score's observations, with R the inverse of their covariance, prior plus noise."""

    def __init__(self, prior: PriorCovariance, observed: Array, precisions: Array) -> None:
        self._prior, self.precisions = prior, precisions / prior.noise
        if prior.matrix is None:
            self.diagonal, log_determinant = self.precisions.copy(), 0.0
            rooted = prior.scaled * np.sqrt(self.precisions)[:, None]
            gram = rooted.T @ rooted
            if prior.levels is not None:  # these join the noise, by Woodbury's identity
                sizes = 1 + prior.levels.power(2) @ self.precisions
                self._by_level = sparse.csr_array(
                    prior.levels * self.precisions * sizes[:, None] ** -0.5
                )
                self.diagonal -= self._by_level.power(2).sum(axis=0)
                log_determinant, shared = float(np.log(sizes).sum()), self._by_level @ prior.scaled
                gram -= shared.T @ shared
            self._root, own = _inverse_root_of_identity_plus(gram)
            # R is the noise's inverse, less cutᵀ·cut.
            self._cut = dtrmm(1.0, self._root, self._solve_noise(prior.scaled).T, lower=True)
            self.diagonal -= squared_norms(self._cut.T)
            log_determinant += own
        else:
            roots = np.sqrt(self.precisions)
            scaled = prior.matrix * roots
            scaled *= roots[:, None]
            self._root, log_determinant = _inverse_root_of_identity_plus(scaled)
            self._root *= roots  # R is rootᵀ·root
            self.diagonal = squared_norms(self._root.T)
        self.dual = self.solve(observed[:, None])[:, 0]
        log_determinant -= np.log(self.precisions).sum()
        self.log_likelihood = -float(observed @ self.dual + log_determinant) / 2

    def solve(self, columns: Array) -> Array:
        """R·columns."""
        if self._prior.matrix is not None:
            return np.asarray(dtrmm(1.0, self._root, self._whitened(columns), side=1, lower=True).T)
        return np.asarray(self._solve_noise(columns) - self._cut.T @ (self._cut @ columns))

    def gram(self, columns: Array) -> Array:
        """columnsᵀ·R·columns, in half the work of `solve`."""
        if self._prior.matrix is not None:
            return np.asarray((whitened := self._whitened(columns)) @ whitened.T)
        cut = self._cut @ columns
        return np.asarray(columns.T @ self._solve_noise(columns) - cut.T @ cut)

    def _whitened(self, columns: Array) -> Array:
        """(root·columns)ᵀ."""
        return np.asarray(dtrmm(1.0, self._root, columns.T, side=1, lower=True, trans_a=True))

    def _solve_noise(self, columns: Array) -> Array:
        solved = self.precisions[:, None] * columns
        if self._prior.levels is not None:
            solved -= self._by_level.T @ (self._by_level @ columns)
        return solved

    def derivatives(self) -> tuple[Array, Array]:
        """The gradient in the log variances, and J such that the curvature is JᵀRJ/2."""
        prior, terms = self._prior, self._prior.terms
        features = prior.scaled[:, :-1]
        if prior.matrix is None:
            freedoms = 1 - squared_norms(self._root.T)[:-1]
        else:
            freedoms = squared_norms(self._whitened(prior.scaled))[:-1]
        traces = terms.members @ freedoms
        moves = (terms.members @ (features * (self.dual @ features)).T).T
        if prior.levels is not None:
            traces[terms.level_group] += self._trace_of_levels(prior.levels)
            moves[:, terms.level_group] += prior.levels.T @ (prior.levels @ self.dual)
        if terms.kernel_inputs is not None:
            self._add_kernel(traces, moves)
        if terms.noise_group is not None:
            traces[terms.noise_group] = self.diagonal @ (1 / self.precisions)
            moves[:, terms.noise_group] = self.dual / self.precisions
        return (self.dual @ moves - traces) / 2, moves

    def _trace_of_levels(self, levels: sparse.csr_array) -> float:
        if self._prior.matrix is not None:
            return float(np.sum((levels @ self._root.T) ** 2))
        sizes = levels.power(2) @ self.precisions
        return float(np.sum(sizes / (1 + sizes)) - np.sum((levels @ self._cut.T) ** 2))

    def _add_kernel(self, traces: Array, moves: Array) -> None:
        prior, terms, dual = self._prior, self._prior.terms, self.dual[:, None]
        inverse = (lower := dlauum(self._root, lower=True)[0]) + lower.T
        np.fill_diagonal(inverse, self.diagonal)
        traces[terms.kernel_group] += np.vdot(inverse, prior.kernel)
        moves[:, terms.kernel_group] += prior.kernel @ self.dual
        # The kernel's slope in a squared distance is −1.5·decay, and (x − z)² is x² − 2xz + z².
        points, squares, decay = prior.points, prior.points**2, prior.decay
        by_input = squares * (decay @ dual) - 2 * points * (decay @ (points * dual))
        by_input += decay @ (squares * dual)
        product = inverse * decay
        spread = product.sum(axis=0) @ squares - np.einsum("ij,ij->j", points, product @ points)
        assert terms.input_groups is not None
        members = _membership(terms.input_groups, terms.n_groups)
        traces -= 3 * (members @ spread)
        moves -= 1.5 * (members @ by_input.T).T


def _membership(groups: Array, n_groups: int) -> sparse.csr_array:
    places = (groups, np.arange(len(groups)))
    return sparse.csr_array((np.ones(len(groups)), places), shape=(n_groups, len(groups)))


def _inverse_root_of_identity_plus(matrix: Array) -> tuple[Array, float]:
    """The inverse of its lower Cholesky factor, and its log determinant. It is overwritten."""
    diagonal = np.einsum("ii->i", matrix)
    diagonal += 1 + 1e-13 * diagonal  # rounding must not make a huge matrix indefinite
    factor = dpotrf(matrix.T, lower=True, overwrite_a=True)[0]
    log_determinant = 2 * float(np.log(factor.diagonal()).sum())
    return dtrtri(factor, lower=True, overwrite_c=True)[0], log_determinant
