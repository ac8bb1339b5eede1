"""The one solver for every Wasserstein model: Newton's method, with multipliers for the kinks.

A smooth problem needs Newton steps alone. Otherwise each kink is rounded, the rounded problem is
solved, and the rounding is re-centred and narrowed (the method of multipliers). Either way the
solver stops only on a duality gap. `docs/maths.md` has the derivation.
"""

from dataclasses import dataclass, replace

import numpy as np

from steadfit.numerics.arrays import Array
from steadfit.numerics.descent import line_search
from steadfit.robust.bounds import DualPoint, sensitivity, upper_bound
from steadfit.robust.design import Design
from steadfit.robust.losses.base import Budget, Expansion, RowLoss
from steadfit.robust.newton import NewtonSystem
from steadfit.robust.penalties import ConePenalty, Penalty, PenaltyExpansion, SmoothPenalty

_NARROW = 0.3
_NARROWEST = 1e-6
_WARM_WIDTH = 0.1
_NEGLIGIBLE = 1e-12  # an absolute gap for optima at 0; the losses start near 1
_SMOOTH_PATIENCE = 100


@dataclass(frozen=True, eq=False)
class Solution:
    """A model on a `Design`, in the loss's own units."""

    coefficients: Array  # (columns + 1, scores); the last row holds the intercepts
    extra: Array
    objective: float
    lower_bound: float
    n_iter: int = 0
    row_multipliers: Array | None = None
    penalty_multipliers: tuple[Array, ...] = ()

    def within(self, tol: float) -> bool:
        return bool(self.objective - self.lower_bound <= tol * self.objective + _NEGLIGIBLE)


@dataclass(frozen=True, eq=False)
class _Point:
    variables: Array
    scores: Array
    rows: Expansion
    penalty: PenaltyExpansion

    @property
    def value(self) -> float:
        return self.rows.value + self.penalty.value


def null_model(design: Design, loss: RowLoss) -> tuple[Solution, DualPoint]:
    """The best model that ignores the columns, and the dual point that says when it is optimal."""
    intercepts, extra = loss.start()
    multipliers, width = loss.first_multipliers(), loss.kink_width
    if not loss.start_is_exact:
        loss = loss.plain()
        bare = solve(design.keeping(np.empty(0, np.intp)), loss, 0.0, tol=1e-9, max_iter=200)
        intercepts, extra, width = bare.coefficients[-1], bare.extra, 1.0
        multipliers = (
            loss.first_multipliers() if bare.row_multipliers is None else bare.row_multipliers
        )
    coefficients = np.vstack([np.zeros((design.n_columns, loss.n_scores)), intercepts])
    scores = np.tile(intercepts, (len(design.weights), 1))
    dual = DualPoint.of(design, loss, scores, extra, loss.expand(scores, extra, multipliers, width))
    return Solution(coefficients, extra, loss.mean(scores, extra), max(dual.height, 0.0)), dual


def solve(
    design: Design,
    loss: RowLoss,
    radius: float,
    *,
    tol: float,
    max_iter: int,
    start: Solution | None = None,
) -> Solution:
    """Minimise the worst-case loss over the ball of `radius`, in the units of the X given."""
    radius /= design.unit
    if radius == 0:
        loss = loss.plain()
        return _Descent(design, loss, SmoothPenalty(0.0, loss.budget), 0.0).run(None, tol, max_iter)

    if start is not None and not start.coefficients[:-1].any():
        start = None
    spent = 0
    if loss.start_is_exact:
        smooth = design.norm == 2 and loss.n_scores == 1
        if start is None:
            null, dual = null_model(design, loss)
            null = replace(null, lower_bound=dual.lower_bound(radius, 0.0))
            if dual.needed <= radius or null.within(tol):
                return null
            start = _first_step(design, loss, radius, null, dual) if smooth else None
        if smooth:
            descent = _Descent(design, loss, SmoothPenalty(radius, loss.budget), radius)
            start = descent.run(start, tol, min(max_iter, _SMOOTH_PATIENCE))
            spent = start.n_iter
            if start.within(tol) or spent == max_iter:
                return start
    descent = _Descent(design, loss, ConePenalty(radius, loss.budget, design.norm), radius)
    solution = descent.run(start, tol, max_iter - spent)
    return replace(solution, n_iter=spent + solution.n_iter)


def _first_step(
    design: Design, loss: RowLoss, radius: float, null: Solution, dual: DualPoint
) -> Solution:
    """Get below the null model's objective, so that no descent can return to the kink at β = 0."""
    steepness = float(np.linalg.norm(dual.tilt))
    direction = np.vstack([-dual.tilt / steepness, 0.0])
    change = design.scores(direction)
    step = 4 * steepness * (1 - radius / dual.needed) / float(design.weights @ change[:, 0] ** 2)
    for _ in range(60):
        extra = null.extra
        if loss.budget is Budget.SQUARED:
            extra = np.array([radius * step * dual.needed / (2 * steepness)])
        scores = null.coefficients[-1] + step * change
        if upper_bound(loss, scores, extra, step, radius) < null.objective:
            break
        step /= 2
    return replace(null, coefficients=null.coefficients + step * direction, extra=extra)


class _Descent:
    def __init__(self, design: Design, loss: RowLoss, penalty: Penalty, radius: float) -> None:
        self._design, self._loss, self._penalty, self._radius = design, loss, penalty, radius
        self._contrasts = loss.contrasts()
        self._head = (design.n_columns + 1) * loss.n_scores
        self._row_multipliers = loss.first_multipliers()
        self._penalty_multipliers = penalty.first_multipliers(
            (len(self._contrasts), design.n_columns)
        )
        self._has_kinks = loss.kink_width > 0 or bool(self._penalty_multipliers)
        self._width = 1.0

    def run(self, start: Solution | None, tol: float, max_iter: int) -> Solution:
        point = self._first_point(start)
        best = self._assess(point) if max_iter == 0 else None
        caution = 0.1 if self._has_kinks else 0.0
        n_iter = 0
        while n_iter < max_iter and not (best and best.within(tol)):
            n_iter += 1
            gradient = self._gradient(point)
            system = NewtonSystem(self._design, self._contrasts, point.rows, point.penalty)
            direction = system.solve(-gradient, caution * float(np.linalg.norm(gradient)))
            decrement = -float(gradient @ direction)
            step, reached = self._search(point, direction, -decrement)
            point = reached or point
            if self._has_kinks:
                # Damp harder while steps keep running into kinks that the Hessian did not see.
                caution = min(caution * 4, 1e3) if step < 0.3 else max(caution / 3, 1e-8)
                ripe = decrement <= 0.1 * self._movement(point)
            else:
                ripe = decrement <= 30 * tol * point.value
            if ripe or reached is None or n_iter == max_iter or decrement <= 1e-3 * _NEGLIGIBLE:
                best = _combined(best, self._assess(point))
                if self._has_kinks:
                    point = self._recentred(point)
                elif reached is None:
                    break
        assert best is not None
        return replace(best, n_iter=n_iter)

    def _first_point(self, start: Solution | None) -> _Point:
        loss = self._loss
        if start is None:
            intercepts, extra = loss.start()
            zeros = np.zeros((self._design.n_columns, loss.n_scores))
            coefficients = np.vstack([zeros, intercepts])
        else:
            coefficients, extra = start.coefficients, start.extra
            if start.row_multipliers is not None:
                self._row_multipliers, self._width = start.row_multipliers, _WARM_WIDTH
            if start.penalty_multipliers and self._penalty_multipliers:
                self._penalty_multipliers, self._width = start.penalty_multipliers, _WARM_WIDTH
        bound = [sensitivity(loss, coefficients, self._design.norm)] if self._penalty.n_own else []
        variables = np.concatenate([coefficients.ravel(), extra, bound])
        return self._at(variables, self._design.scores(coefficients))

    def _split(self, variables: Array) -> tuple[Array, Array]:
        return variables[: self._head].reshape(-1, self._loss.n_scores), variables[self._head :]

    def _at(self, variables: Array, scores: Array) -> _Point:
        coefficients, tail = self._split(variables)
        loss, combined = self._loss, self._contrasts @ coefficients[:-1].T
        width = self._width * loss.kink_width
        rows = loss.expand(scores, tail[: loss.n_extra], self._row_multipliers, width)
        penalty = self._penalty.expand(combined, tail, self._penalty_multipliers, self._width)
        return _Point(variables, scores, rows, penalty)

    def _tail_gradient(self, point: _Point) -> Array:
        tail = point.penalty.tail_slope.copy()
        if point.rows.extra_slope is not None:
            tail[: self._loss.n_extra] += self._design.weights @ point.rows.extra_slope
        return tail

    def _gradient(self, point: _Point) -> Array:
        head = self._design.pull(point.rows.slope)
        head[:-1] += point.penalty.slope.T @ self._contrasts
        return np.concatenate([head.ravel(), self._tail_gradient(point)])

    def _search(self, point: _Point, direction: Array, slope: float) -> tuple[float, _Point | None]:
        if not slope < 0:
            return 0.0, None
        coefficients, tail = self._split(direction)
        change, combined = self._design.scores(coefficients), self._contrasts @ coefficients[:-1].T
        weighted_change = self._design.weights[:, None] * change

        def evaluate(step: float) -> tuple[float, float, _Point]:
            trial = self._at(point.variables + step * direction, point.scores + step * change)
            rate = np.vdot(trial.rows.slope, weighted_change) + np.vdot(
                trial.penalty.slope, combined
            )
            return trial.value, float(rate + self._tail_gradient(trial) @ tail), trial

        return line_search(evaluate, point.value, slope, longest=64.0)

    def _movement(self, point: _Point) -> float:
        """What re-centring is worth, and so how exactly the rounded problem deserves solving."""
        rows = float(self._design.weights @ point.rows.support) - point.rows.value
        return max(rows, 0.0) + point.penalty.movement

    def _recentred(self, point: _Point) -> _Point:
        if point.rows.multipliers is not None:
            self._row_multipliers = point.rows.multipliers
        self._penalty_multipliers = point.penalty.multipliers
        self._width = max(self._width * _NARROW, _NARROWEST)
        return self._at(point.variables, point.scores)

    def _assess(self, point: _Point) -> Solution:
        design, loss = self._design, self._loss
        coefficients, tail = self._split(point.variables)
        extra, scores, vanishes = tail[: loss.n_extra], point.scores, point.penalty.vanishes
        dual = DualPoint.of(design, loss, scores, extra, point.rows, point.penalty.slope)
        if vanishes is not None and vanishes.any():
            coefficients = coefficients * np.append(~vanishes, True)[:, None]
            scores = design.scores(coefficients)
        s = sensitivity(loss, coefficients, design.norm)
        return Solution(
            coefficients,
            extra,
            upper_bound(loss, scores, extra, s, self._radius),
            dual.lower_bound(self._radius, s),
            row_multipliers=point.rows.multipliers,
            penalty_multipliers=point.penalty.multipliers,
        )


def _combined(old: Solution | None, new: Solution) -> Solution:
    if old is None:
        return new
    better = new if new.objective <= old.objective else old
    return replace(better, lower_bound=max(old.lower_bound, new.lower_bound))
