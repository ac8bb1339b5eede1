"""The Newton system of a loss plus a penalty: factorised when small, matrix-free when large."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from steadfit.numerics.arrays import Array, row_blocks
from steadfit.numerics.descent import cholesky_solver, conjugate_gradients
from steadfit.robust.design import Design
from steadfit.robust.losses.base import Expansion
from steadfit.robust.penalty import PenaltyExpansion

_SMALL = 320  # a system this size is always factorised
_LARGEST_FACTOR = 2500


@dataclass(frozen=True, eq=False)
class NewtonSystem:
    """The variables are the (columns + 1) × scores coefficients, row by row, then the extras."""

    design: Design
    contrasts: Array
    rows: Expansion
    penalty: PenaltyExpansion
    stale: bool = False  # whether a Hessian computed nearby will do

    def solve(self, target: Array, *, factorise: bool = False) -> Array:
        """With `factorise`, prefer an exact solve whenever the matrix is affordable."""
        n_rows, width = self.design.rows.shape
        n_scores = self.contrasts.shape[1]
        tall = width <= n_rows + 1 and (factorise or n_scores == 1)
        if len(target) <= (_LARGEST_FACTOR if tall else _SMALL):
            return cholesky_solver(self.matrix())(target)
        return conjugate_gradients(
            self._multiply, self._preconditioner(), target, rtol=1e-4, max_iter=1000
        )

    def matrix(self) -> Array:
        design, rows = self.design, self.rows
        n_scores = self.contrasts.shape[1]
        head = (design.n_columns + 1) * n_scores
        matrix = self._penalty_matrix(head)
        for score in range(n_scores):
            own = slice(score, head, n_scores)
            matrix[own, own] += design.gram(self._felt(rows.curvature[:, score]), self.stale)
        if rows.coupling is not None:
            for block in row_blocks(len(design.weights), head):
                part = _dense(design.rows[block])
                scaled = rows.coupling[block] * np.sqrt(design.weights[block, None])
                spread = (part[:, :, None] * scaled[:, None, :]).reshape(len(part), head)
                matrix[:head, :head] -= spread.T @ spread
            # Adding one vector to every class changes nothing; pin that direction down.
            at = np.arange(head).reshape(-1, n_scores)
            pins = matrix.diagonal()[at].min(axis=1) / n_scores
            matrix[at[:, :, None], at[:, None, :]] += np.abs(pins)[:, None, None]
        if rows.deflation is not None:
            along = design.rows.T @ rows.deflation
            matrix[:head, :head] -= np.outer(along, along)
        if rows.cross is not None:
            mixed = design.pull(rows.cross)
            matrix[:head, head:] += mixed
            matrix[head:, :head] += mixed.T
            matrix[head:, head:] += rows.extra_curvature
        return matrix

    def _felt(self, curvature: Array) -> Array:
        """Leave out rows so far from their kink that the penalty's curvature drowns theirs."""
        if self.rows.lag is None or self.design.norm != 2 or self.penalty.s_slope == 0:
            return curvature
        ridge = self.penalty.s_slope * self.penalty.norm.diagonal[0, 0]
        floor = min(0.1 * ridge / self.design.sizes.max(), 1e-4 * curvature.max())
        return np.asarray(curvature * (curvature >= floor))

    def _penalty_matrix(self, head: int) -> Array:
        penalty, norm, contrasts = self.penalty, self.penalty.norm, self.contrasts
        n_contrasts, n_scores = contrasts.shape
        penalised = head - n_scores
        axes = np.zeros((n_contrasts + 2, head + self._n_extra))
        axes[:-2, :penalised] = (norm.axes[:, :, None] * contrasts[:, None]).reshape(
            n_contrasts, -1
        )
        axes[-2, :penalised] = (norm.shared.T @ contrasts).ravel()
        axes[-1, :penalised] = (norm.slope.T @ contrasts).ravel()
        axes[-1, head:] = penalty.extra_gain
        gains = np.concatenate([penalty.s_slope * norm.gains, [-penalty.s_slope, penalty.bend]])
        matrix = (axes.T * gains) @ axes
        if n_scores == 1:
            np.einsum("ii->i", matrix)[:penalised] += penalty.s_slope * norm.diagonal[0]
            return np.asarray(matrix)
        at = np.arange(penalised).reshape(-1, n_scores)
        blocks = (norm.diagonal.T[:, None, :] * contrasts.T) @ contrasts
        matrix[at[:, :, None], at[:, None, :]] += penalty.s_slope * blocks
        return np.asarray(matrix)

    @property
    def _n_extra(self) -> int:
        return 0 if self.rows.cross is None else int(self.rows.cross.shape[1])

    def _split(self, variables: Array) -> tuple[Array, Array]:
        head = len(variables) - self._n_extra
        return variables[:head].reshape(-1, self.contrasts.shape[1]), variables[head:]

    def _multiply(self, change: Array) -> Array:
        design, (coefficients, extra) = self.design, self._split(change)
        slopes, in_extra = self.rows.slope_change(
            design.weights, design.scores(coefficients), extra
        )
        bent, leaned = self.penalty.slope_change(self.contrasts @ coefficients[:-1].T, extra)
        product = design.pull(slopes)
        product[:-1] += bent.T @ self.contrasts
        return np.concatenate([product.ravel(), in_extra + leaned])

    def _preconditioner(self) -> Callable[[Array], Array]:
        """Invert each score's own block: the rows' part, plus the penalty's diagonal."""
        rows, penalty = self.rows, self.penalty
        curvature = rows.curvature if rows.coupling is None else rows.curvature - rows.coupling**2
        ridges = penalty.s_slope * penalty.norm.diagonal.T @ self.contrasts**2
        blocks = [
            _block_solver(self.design, np.maximum(own, 0.0), ridge)
            for own, ridge in zip(curvature.T, ridges.T, strict=True)
        ]
        extra_diagonal = np.full(self._n_extra, penalty.bend * penalty.extra_gain**2 + 1e-300)
        if rows.extra_curvature is not None:
            extra_diagonal += rows.extra_curvature.diagonal()

        def precondition(residual: Array) -> Array:
            head, extra = self._split(residual)
            solved = [block(part) for block, part in zip(blocks, head.T, strict=True)]
            return np.concatenate([np.column_stack(solved).ravel(), extra / extra_diagonal])

        return precondition


def _block_solver(design: Design, curvature: Array, ridge: Array) -> Callable[[Array], Array]:
    """Invert ZᵀHZ + diag(ridge) through the shorter side of Z, or failing that its diagonal."""
    (n_rows, width), masses = design.rows.shape, design.weights * curvature
    if width <= min(n_rows + 1, _LARGEST_FACTOR):
        return cholesky_solver(design.gram(curvature) + np.diag(np.append(ridge, 0.0)))
    own = design.squared_rows.T @ masses
    ridge = np.maximum(np.append(ridge, own[-1]), 1e-11 * own + 1e-100)
    if n_rows > _LARGEST_FACTOR:
        return lambda residual: np.asarray(residual / (own + ridge))
    scaled = design.rows * np.sqrt(masses)[:, None] * ridge**-0.5
    inner = cholesky_solver(_dense(scaled @ scaled.T) + np.eye(n_rows))

    def by_woodbury(residual: Array) -> Array:
        whitened = residual * ridge**-0.5
        return np.asarray((whitened - scaled.T @ inner(scaled @ whitened)) * ridge**-0.5)

    return by_woodbury


def _dense(matrix: Array) -> Array:
    return np.asarray(sparse.csr_array(matrix).toarray() if sparse.issparse(matrix) else matrix)
