"""The Newton system of a loss plus a penalty: factorised when small, matrix-free when large."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import LinAlgError, cho_factor, cho_solve

from steadfit.numerics.arrays import Array, row_blocks
from steadfit.numerics.descent import conjugate_gradients
from steadfit.robust.design import Design
from steadfit.robust.losses.base import Expansion
from steadfit.robust.penalties import PenaltyExpansion

_ALWAYS_FACTORISE = 320
_NEVER_FACTORISE = 2500
_JITTER = 1e-13


@dataclass(frozen=True, eq=False)
class NewtonSystem:
    """The variables are the (columns + 1) × scores coefficients, row by row, and then the tail."""

    design: Design
    contrasts: Array
    rows: Expansion
    penalty: PenaltyExpansion

    def solve(self, target: Array, damping: float) -> Array:
        """Solve (H + damping·D)x = target, with D the columns' mean squares."""
        n_rows, width = self.design.rows.shape
        n_scores = self.contrasts.shape[1]
        sizes = np.where(self.design.sizes > 0, self.design.sizes, 1.0)
        ridge = np.full(len(target), damping)
        ridge[: width * n_scores] *= np.repeat(sizes, n_scores)
        tall = n_scores == 1 and width <= min(n_rows + 1, _NEVER_FACTORISE)
        if tall or len(target) <= _ALWAYS_FACTORISE:
            return _solve_dense(self._matrix(), ridge, target)
        diagonal = self._diagonal()
        ridge += _JITTER * diagonal + (diagonal == 0)
        return conjugate_gradients(
            lambda change: self._multiply(change) + ridge * change,
            lambda residual: residual / (diagonal + ridge),
            target,
            rtol=0.02,
            max_iter=500,
        )

    def _matrix(self) -> Array:
        design, rows, penalty, contrasts = self.design, self.rows, self.penalty, self.contrasts
        n_scores, n_columns = contrasts.shape[1], design.n_columns
        head = (n_columns + 1) * n_scores
        axes = np.einsum("tcj,ck->tcjk", penalty.axes, contrasts)
        count = penalty.gains.size
        axes = np.hstack(
            [
                axes.reshape(count, head - n_scores),
                np.zeros((count, n_scores)),
                penalty.tail_axes.reshape(count, len(penalty.tail_slope)),
            ]
        )
        matrix = (axes.T * penalty.gains.ravel()) @ axes
        matrix[head:, head:] += penalty.tail_curvature
        at = np.arange(head - n_scores).reshape(n_columns, n_scores)
        outer = contrasts[:, :, None] * contrasts[:, None, :]
        matrix[at[:, :, None], at[:, None, :]] += np.einsum("cj,ckl->jkl", penalty.diagonal, outer)

        for score in range(n_scores):
            own = slice(score, head, n_scores)
            matrix[own, own] += design.gram(rows.curvature[:, score])
        if rows.coupling is not None:
            for block in row_blocks(len(design.weights), head):
                part = design.rows[block]
                part = part.toarray() if sparse.issparse(part) else part
                scaled = rows.coupling[block] * np.sqrt(design.weights[block, None])
                spread = (part[:, :, None] * scaled[:, None, :]).reshape(len(part), head)
                matrix[:head, :head] -= spread.T @ spread
        if rows.deflation is not None:
            along = design.rows.T @ rows.deflation
            matrix[:head, :head] -= np.outer(along, along)
        if rows.cross is not None:
            extra, mixed = slice(head, head + rows.cross.shape[1]), design.pull(rows.cross)
            matrix[:head, extra] += mixed
            matrix[extra, :head] += mixed.T
            matrix[extra, extra] += rows.extra_curvature
        return np.asarray(matrix)

    def _multiply(self, change: Array) -> Array:
        design, rows, penalty, contrasts = self.design, self.rows, self.penalty, self.contrasts
        head = len(change) - len(penalty.tail_slope)
        coefficients, tail = change[:head].reshape(-1, contrasts.shape[1]), change[head:]
        combined = contrasts @ coefficients[:-1].T
        along = np.einsum("tcj,cj->tc", penalty.axes, combined) + penalty.tail_axes @ tail
        along *= penalty.gains
        tail_product = penalty.tail_curvature @ tail
        tail_product += np.einsum("tc,tce->e", along, penalty.tail_axes)

        scores = design.scores(coefficients)
        slopes = rows.curvature * scores
        if rows.coupling is not None:
            slopes -= rows.coupling * np.einsum("ik,ik->i", rows.coupling, scores)[:, None]
        if rows.deflation is not None:
            slopes -= (rows.deflation / design.weights)[:, None] * (rows.deflation @ scores)
        if rows.cross is not None:
            extra = tail[: rows.cross.shape[1]]
            slopes[:, 0] += rows.cross @ extra
            tail_product[: len(extra)] += (design.weights * scores[:, 0]) @ rows.cross
            tail_product[: len(extra)] += rows.extra_curvature @ extra
        product = design.pull(slopes)
        bent = penalty.diagonal * combined + np.einsum("tc,tcj->cj", along, penalty.axes)
        product[:-1] += bent.T @ contrasts
        return np.concatenate([product.ravel(), tail_product])

    def _diagonal(self) -> Array:
        design, rows, penalty = self.design, self.rows, self.penalty
        own = rows.curvature if rows.coupling is None else rows.curvature - rows.coupling**2
        head = design.squared_rows.T @ (design.weights[:, None] * own)
        head[:-1] += penalty.diagonal.T @ self.contrasts**2
        tail = np.diag(penalty.tail_curvature).copy()
        tail += np.einsum("tc,tce->e", penalty.gains, penalty.tail_axes**2)
        if rows.extra_curvature is not None:
            tail[: len(rows.extra_curvature)] += np.diag(rows.extra_curvature)
        return np.maximum(np.concatenate([head.ravel(), tail]), 0.0)


def _solve_dense(matrix: Array, ridge: Array, target: Array) -> Array:
    """Cholesky, with just enough jitter to get past collinear columns."""
    diagonal = np.abs(matrix.diagonal()) + ridge
    diagonal[diagonal == 0] = 1.0
    for jitter in _JITTER * 100.0 ** np.arange(8):
        np.fill_diagonal(matrix, diagonal * (1 + jitter))
        try:
            factor = cho_factor(matrix, check_finite=False)
        except LinAlgError:
            continue
        return np.asarray(cho_solve(factor, target, check_finite=False))
    return np.asarray(target / diagonal)
