"""The one solver for every Wasserstein model: Newton's method, stopped by a duality gap.

A smooth problem is solved as it stands. Otherwise every kink is rounded, and Newton's method
follows the solution as the rounding narrows. `docs/maths.md` has the derivation.
"""

from dataclasses import replace

import numpy as np

from steadfit.robust.bounds import DualPoint, sensitivity, upper_bound
from steadfit.robust.design import Design
from steadfit.robust.losses.base import Budget, RowLoss
from steadfit.robust.objective import NEGLIGIBLE, Objective, Point, Solution
from steadfit.robust.smoothing import Rounding

_COLD_WIDTH, _WARM_WIDTH = 0.3, 0.01  # as shares of the objective
_NARROW = 0.1
_SMOOTH_PATIENCE = 60


def null_model(design: Design, loss: RowLoss) -> tuple[Solution, DualPoint]:
    """The best model that ignores the columns, and the dual point that says when it is optimal."""
    intercepts, extra = loss.start()
    if not loss.is_smooth:
        loss = loss.plain()
        bare = solve(design.keeping(np.empty(0, np.intp)), loss, 0.0, tol=1e-6, max_iter=200)
        intercepts, extra = bare.coefficients[-1], bare.extra
    coefficients = np.vstack([np.zeros((design.n_columns, loss.n_scores)), intercepts])
    scores = np.tile(intercepts, (len(design.weights), 1))
    objective = loss.mean(scores, extra)
    local = loss.expand(scores, extra, 0.0 if loss.is_smooth else 1e-4 * objective + NEGLIGIBLE)
    dual = DualPoint.of(design, loss, scores, extra, local)
    return Solution(coefficients, extra, local.slope, objective, 0.0), dual


def solve(
    design: Design,
    loss: RowLoss,
    radius: float,
    *,
    tol: float,
    max_iter: int,
    start: Solution | None = None,
    prove: bool = True,
) -> Solution:
    """Minimise the worst-case loss over the ball of `radius`, in the units of the X given.

    Without `prove` it stops on Newton's own estimate of the error, and reports no true bound.
    """
    radius /= design.unit
    loss = loss.with_distances_over(design.unit) if radius > 0 else loss.plain()
    objective = Objective(design, loss, radius)
    smooth = design.norm == 2 and loss.n_scores == 1  # of the penalty, away from β = 0
    if start is not None and not start.coefficients[:-1].any():
        start = None
    guess, spent = start, 0
    if loss.is_smooth and start is None:
        null, dual = null_model(design, loss)
        guess = replace(null, lower_bound=dual.lower_bound(radius, 0.0))
        if dual.needed <= radius or guess.within(tol):
            return guess
        if smooth and radius > 0:
            guess = _first_step(objective, guess, dual)
    if guess is not None and loss.is_smooth and (smooth or radius == 0):
        found = _descend(objective, guess, tol, min(max_iter, _SMOOTH_PATIENCE), prove)
        spent = found.n_iter
        if found.within(tol) or spent == max_iter:
            return found
    found = _follow_rounding(objective, start, tol, max_iter - spent, prove)
    return replace(found, n_iter=spent + found.n_iter)


def _first_step(objective: Objective, null: Solution, dual: DualPoint) -> Solution:
    """Get below the null model's objective, so that no descent can return to the kink at β = 0."""
    design, loss, radius = objective.design, objective.loss, objective.radius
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


def _descend(
    objective: Objective, start: Solution, tol: float, max_iter: int, prove: bool
) -> Solution:
    """Plain Newton steps. They give up where the objective turns out to have a kink."""
    point = objective.point(start.coefficients, start.extra, Rounding())
    for n_iter in range(1, max_iter + 1):
        direction, slope = objective.newton_direction(point, stale=not prove)
        close = -slope <= 3 * tol * point.value + NEGLIGIBLE
        if close and not prove:
            coefficients, extra = objective.split(point.variables + direction)
            if np.allclose(extra, objective.split(point.variables)[1], rtol=0.1, atol=0):
                return Solution(coefficients, extra, point.rows.slope, point.value, point.value)
        step = objective.step_along(direction)
        length, reached = objective.search(point, step)
        last, point = point, reached or point
        stuck = length < 1e-3 or objective.loss.has_kink(objective.split(point.variables)[1])
        if close or stuck or n_iter == max_iter:
            found = objective.solution(point, objective.lower_bound(point, last, step))
            if stuck or found.within(tol):
                break
    return replace(found, n_iter=n_iter)


def _follow_rounding(
    objective: Objective, start: Solution | None, tol: float, max_iter: int, prove: bool
) -> Solution:
    point = _starting_point(objective, start, _WARM_WIDTH if prove else 2 * tol)
    weights = objective.design.weights
    previous: Point | None = None
    best: Solution | None = None
    duals, steps_at_width = None, 0
    # Each row and coefficient holds one part of the rounding, and any one can be off centre.
    closeness = 1 / (len(point.scores) + len(point.variables))
    for n_iter in range(1, max_iter + 1):
        allowance = tol * abs(point.value) + NEGLIGIBLE
        worth_bounding, final = point.width <= 3 * allowance, point.width <= 0.02 * allowance
        last = point
        if duals is not None and n_iter < max_iter:
            last = replace(point, rows=point.rows.lagged(weights, duals))
        direction, slope = objective.newton_direction(last, factorise=tol < 1e-4)
        step = objective.step_along(direction)
        reached, duals = objective.search(point, step)[1], objective.duals_after(last, step)
        exact, point, steps_at_width = last is point, reached or point, steps_at_width + 1

        if worth_bounding and not prove and -slope <= 0.03 * point.width:
            rough = objective.solution(point, 0.0, snap=objective.design.norm == np.inf)
            return replace(rough, n_iter=n_iter)
        enough = closeness if exact else max(closeness, 0.01)
        centred = -slope <= enough * point.width or (point.value < 0 and not final)
        if not (centred or reached is None or n_iter == max_iter):
            too_sharp = 0 < 10 * point.penalty.s_slope * point.rounding.of_norm < point.width
            if too_sharp and steps_at_width > 6:
                point = _rerounded(objective, point, point.width)
            continue
        if exact:
            bound = objective.lower_bound(point, last, step)
            best = _combined(best, objective.solution(point, bound, snap=True))
            if final and not best.within(tol):
                best = _combined(best, objective.solution(point, bound))
            if best.within(tol) or (final and (reached is None or steps_at_width > 30)):
                break
        elif worth_bounding:
            duals = None  # a bound needs Newton's own curvature
            continue
        if not final:
            narrower = _rerounded(objective, point, point.width * _NARROW)
            if previous is not None and duals is None:
                # With no duals to lead the way, assume that the solution moves with the width.
                onward = objective.step_along(_NARROW * (point.variables - previous.variables))
                narrower = objective.search(narrower, onward)[1] or narrower
            previous, point, steps_at_width = point, narrower, 0
    assert best is not None
    return replace(best, n_iter=n_iter)


def _starting_point(objective: Objective, start: Solution | None, warm_width: float) -> Point:
    design, loss = objective.design, objective.loss
    if start is None:
        intercepts, extra = loss.start()
        coefficients = np.vstack([np.zeros((design.n_columns, loss.n_scores)), intercepts])
        width = _COLD_WIDTH * loss.plain().mean(design.scores(coefficients), extra) + NEGLIGIBLE
    else:
        coefficients, extra = start.coefficients, start.extra
        width = warm_width * start.objective + NEGLIGIBLE
    if loss.budget is Budget.SQUARED:
        s = sensitivity(loss, coefficients, design.norm)
        extra = np.maximum(extra, width + objective.radius * s / 2)
    return objective.point(coefficients, extra, Rounding(width, width / (objective.radius or 1.0)))


def _rerounded(objective: Objective, point: Point, width: float) -> Point:
    """Round the norm so that, at the price now put on it, as much is at stake as in the rows."""
    of_norm = width / (point.penalty.s_slope or 1.0)
    if objective.loss.budget is not Budget.LINEAR:
        # That price is an estimate which lags, so do not widen by much on its word.
        of_norm = min(of_norm, 3 * point.rounding.of_norm)
    shortfall = of_norm * float(np.log1p(point.penalty.norm.value / of_norm))
    return objective.at(point.variables, point.scores, Rounding(width, of_norm, shortfall))


def _combined(old: Solution | None, new: Solution) -> Solution:
    if old is None:
        return new
    better = new if new.objective <= old.objective else old
    return replace(better, lower_bound=max(old.lower_bound, new.lower_bound))
