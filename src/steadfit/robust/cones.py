"""Projections onto the cones ‖y‖ ≤ r and onto a parabola, with their derivatives."""

from dataclasses import dataclass

import numpy as np

from steadfit.numerics.arrays import Array


@dataclass(frozen=True, eq=False)
class ConeProjection:
    """Projected points (y, r), one a row. Each Jacobian is a diagonal plus Σ gain·axis·axisᵀ."""

    points: Array  # (cones, columns + 1)
    diagonal: Array  # (cones, columns + 1)
    axes: Array  # (terms, cones, columns + 1)
    gains: Array  # (terms, cones)


def project_onto_cones(points: Array, norm: float) -> ConeProjection:
    project = {1.0: _onto_sum_cone, 2.0: _onto_round_cone, np.inf: _onto_box_cone}[norm]
    return project(points[:, :-1], points[:, -1:])


def _onto_round_cone(y: Array, r: Array) -> ConeProjection:
    length = np.linalg.norm(y, axis=1, keepdims=True)
    inside, edge = length <= r, length > np.abs(r)
    unit = y / np.where(length > 0, length, 1.0)
    height = np.where(inside, r, np.maximum(length + r, 0.0) / 2)
    shrink = np.where(edge, height / np.where(edge, length, 1.0), inside)
    return ConeProjection(
        np.hstack([shrink * y, height]),
        np.hstack([shrink * np.ones_like(y), inside]),
        np.array([np.hstack([unit, np.ones_like(r)]), np.hstack([unit, np.zeros_like(r)])]),
        np.array([edge / 2, -(edge * shrink)])[:, :, 0],
    )


def _onto_box_cone(y: Array, r: Array) -> ConeProjection:
    level = _water_level(y, r)
    clipped = np.abs(y) > level
    return ConeProjection(
        np.hstack([np.clip(y, -level, level), level]),
        np.hstack([~clipped & (level > 0), np.zeros_like(r)]),
        np.hstack([np.sign(y) * clipped, np.ones_like(r)])[None],
        ((level[:, 0] > 0) / (1 + clipped.sum(axis=1)))[None],
    )


def _onto_sum_cone(y: Array, r: Array) -> ConeProjection:
    level = _water_level(y, -r)
    kept = (np.abs(y) > level) | (level == 0)
    return ConeProjection(
        np.hstack([y - np.clip(y, -level, level), r + level]),
        np.hstack([kept, np.ones_like(r)]),
        np.hstack([np.sign(y) * kept, -np.ones_like(r)])[None],
        ((level[:, 0] > 0) / (-1 - kept.sum(axis=1)))[None],
    )


def _water_level(y: Array, start: Array) -> Array:
    """The level ≥ 0 that equals `start` plus whatever of |y| sticks out above it."""
    totals = np.cumsum(np.hstack([start, -np.sort(-np.abs(y), axis=1)]), axis=1)
    levels = totals / np.arange(1, totals.shape[1] + 1)
    return np.asarray(np.maximum(levels.max(axis=1, keepdims=True), 0.0))


def project_onto_parabola(point: Array) -> tuple[Array, Array]:
    """The nearest (a, c) with c ≥ a², and the Jacobian."""
    x, y = float(point[0]), float(point[1])
    if y >= x * x:
        return point, np.eye(2)
    a = abs(x)
    for _ in range(200):  # Newton's method falls monotonically to the cubic's largest root
        lower = a - (2 * a**3 + (1 - 2 * y) * a - abs(x)) / (6 * a * a + 1 - 2 * y)
        if lower >= a:
            break
        a = lower
    a = float(np.copysign(a, x))
    tangent = np.array([1.0, 2 * a])
    return np.array([a, a * a]), np.outer(tangent, tangent) / (6 * a * a + 1 - 2 * y)
