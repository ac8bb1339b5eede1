"""The one metric solver: minimise loss(d²) + ρ·D_Burg(Λ, I) over positive definite Λ.

Each Newton step is taken in the frame where the current Λ is the identity, so it cannot leave
the cone unnoticed and costs a few matrix products. Kinks are handled by the method of
multipliers, and a small ρ is approached from above. The solver stops on a duality gap.
`docs/maths-metrics.md` has the derivation.
"""

from dataclasses import dataclass

import numpy as np

from steadfit.learning.losses import Curvature, DistanceLoss, Expansion
from steadfit.numerics.arrays import Array, squared_norms
from steadfit.numerics.descent import conjugate_gradients, line_search

_FADE = 0.3
_SHARPEST = 1e-5
_OBJECTIVE_FLOOR = 1e-3  # the pair objective can cross 0, where a relative gap means nothing


@dataclass(frozen=True, eq=False)
class MetricSolution:
    factor: Array  # Λ = factor @ factor.T
    objective: float
    converged: bool
    n_iter: int


def burg_divergence(factor: Array) -> float:
    return float(np.sum(factor**2) - 2 * np.linalg.slogdet(factor)[1] - len(factor))


def objective_at(factor: Array, differences: Array, loss: DistanceLoss, rho: float) -> float:
    penalty = rho * burg_divergence(factor) if rho > 0 else 0.0
    return loss.value(squared_norms(differences @ factor)) + penalty


def solve_metric(
    differences: Array,
    loss: DistanceLoss,
    rho: float,
    *,
    tol: float,
    max_iter: int,
    start: Array | None = None,
) -> MetricSolution:
    """Solve for `rho` > 0, given one row of `differences` a pair, whitened by the prior."""
    factor = _first_factor(differences) if start is None else start
    identity = np.eye(len(factor))
    multipliers, softness, last_error, weight = loss.first_multipliers(), 1.0, np.inf, rho
    best_factor, best, lower_bound = factor, np.inf, -np.inf
    for n_iter in range(1, max_iter + 1):
        moved = differences @ factor
        squared = squared_norms(moved)
        penalty, exact = rho * burg_divergence(factor), loss.value(squared)
        if exact + penalty < best:
            best_factor, best = factor, exact + penalty

        local = loss.expand(squared, multipliers, softness)
        force, prior = _weighted_gram(moved, local.slope), factor.T @ factor
        if n_iter == 1 and start is None:
            weight = max(rho, _FADE * float(np.linalg.norm(force)) / np.sqrt(len(factor)))
        stresses, axes = np.linalg.eigh(force + weight * prior)
        imbalance = _imbalance(stresses, weight)
        if weight == rho:
            lower_bound = max(lower_bound, local.support + penalty - imbalance)
        if best - lower_bound <= tol * max(abs(best), _OBJECTIVE_FLOOR):
            return MetricSolution(best_factor, best, True, n_iter)

        gradient = force + weight * (prior - identity)
        scaling = axes * np.maximum(stresses, weight) ** -0.25
        direction = _newton_direction(moved, local.curvature(), scaling, gradient)
        descent = float(np.vdot(gradient, direction))
        line = _Line(loss, multipliers, softness, weight, factor, moved, squared, direction)
        step, reached = line_search(line.evaluate, local.value, descent, longest=line.longest)
        if reached is not None:
            factor = line.factor_at(step)
        smoothing_error = exact - local.support
        if weight > rho and (reached is None or imbalance <= weight * len(factor)):
            multipliers, weight = (reached or local).multipliers, max(rho, weight * _FADE)
        elif reached is None or imbalance <= smoothing_error:
            multipliers = (reached or local).multipliers
            if smoothing_error > last_error / 2:
                softness = max(softness / 2, _SHARPEST)
            last_error = smoothing_error
    return MetricSolution(best_factor, best, False, max_iter)


def _first_factor(differences: Array) -> Array:
    """The prior, shortened along columns whose units dwarf the losses' margin of 1."""
    lengths = np.sqrt(np.mean(differences**2, axis=0))
    return np.diag(1 / np.maximum(lengths / 3, 1.0))


def _weighted_gram(rows: Array, weights: Array) -> Array:
    used = np.flatnonzero(weights)
    if 2 * len(used) < len(weights):
        rows, weights = rows[used], weights[used]
    return np.asarray((rows.T * weights) @ rows)


def _imbalance(stresses: Array, rho: float) -> float:
    """How far the objective could fall if the loss were its supporting plane."""
    if stresses[0] <= 0:
        return np.inf
    return float(np.sum(stresses - rho - rho * np.log(stresses / rho)))


def _newton_direction(moved: Array, curvature: Curvature, scaling: Array, gradient: Array) -> Array:
    """Solve the Newton system by conjugate gradients, in axes that make it nearly diagonal."""
    bent = moved[curvature.pairs] @ scaling
    axes = np.linalg.eigh(_weighted_gram(bent, curvature.diagonal * squared_norms(bent)))[1]
    bent, axes = bent @ axes, scaling @ axes
    dense = np.zeros_like(gradient)
    if curvature.rank_one is not None:
        dense = axes.T @ _weighted_gram(moved, curvature.rank_one) @ axes

    def multiply(change: Array) -> Array:
        response = curvature.multiply(np.einsum("ij,ij->i", bent @ change, bent))
        return np.asarray(change + (bent.T * response) @ bent + np.vdot(dense, change) * dense)

    diagonal = 1 + _weighted_gram(bent**2, curvature.diagonal) * (2 - np.eye(len(axes)))
    solution = conjugate_gradients(
        multiply, lambda r: r / diagonal, -axes.T @ gradient @ axes, rtol=0.1, max_iter=200
    )
    direction = axes @ solution @ axes.T
    return np.asarray((direction + direction.T) / 2)


class _Line:
    """The objective along Λ = L(I + step·direction)Lᵀ, on which distances change linearly."""

    def __init__(
        self,
        loss: DistanceLoss,
        multipliers: Array,
        softness: float,
        rho: float,
        factor: Array,
        moved: Array,
        squared: Array,
        direction: Array,
    ) -> None:
        self._loss, self._multipliers, self._softness, self._rho = loss, multipliers, softness, rho
        self._rates, axes = np.linalg.eigh(direction)
        self._turned = factor @ axes
        self._trace_rate = float(np.sum(self._turned**2, axis=0) @ self._rates)
        self._squared = squared
        self._change = np.einsum("ij,ij->i", moved @ direction, moved)
        self.longest = 0.99 / max(-float(self._rates[0]), 0.25)

    def evaluate(self, step: float) -> tuple[float, float, Expansion]:
        squared = self._squared + step * self._change
        local = self._loss.expand(squared, self._multipliers, self._softness)
        burg = step * self._trace_rate - np.log1p(step * self._rates).sum()
        burg_slope = self._trace_rate - np.sum(self._rates / (1 + step * self._rates))
        slope = local.slope @ self._change + self._rho * burg_slope
        return local.value + self._rho * float(burg), float(slope), local

    def factor_at(self, step: float) -> Array:
        return np.asarray(self._turned * np.sqrt(1 + step * self._rates))
