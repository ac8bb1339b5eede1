"""The part of the worst case that depends on the coefficients' norm and the radius.

The solver's variables are the coefficients and a short `tail`: the loss's extra variables, then
any that the penalty adds.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from steadfit.numerics.arrays import Array
from steadfit.robust.cones import project_onto_cones, project_onto_parabola
from steadfit.robust.losses.base import Budget


@dataclass(frozen=True, eq=False)
class PenaltyExpansion:
    """A penalty to second order, in each contrast of the coefficients and in the tail.

    The Hessian is `diagonal` and `tail_curvature`, plus Σ gain·a·aᵀ with a = (axis, tail_axis).
    """

    value: float
    slope: Array  # (contrasts, columns)
    tail_slope: Array
    diagonal: Array  # (contrasts, columns)
    tail_curvature: Array
    axes: Array  # (terms, contrasts, columns)
    tail_axes: Array  # (terms, contrasts, tail)
    gains: Array  # (terms, contrasts)
    multipliers: tuple[Array, ...] = ()
    movement: float = 0.0  # what the multipliers' step is worth in objective
    vanishes: Array | None = None  # the columns whose coefficients should be exactly 0


class Penalty(Protocol):
    @property
    def n_own(self) -> int: ...

    def first_multipliers(self, shape: tuple[int, int]) -> tuple[Array, ...]: ...

    def expand(
        self, contrasts: Array, tail: Array, multipliers: tuple[Array, ...], width: float
    ) -> PenaltyExpansion: ...


@dataclass(frozen=True)
class SmoothPenalty:
    """ε‖β‖₂, or ε²‖β‖₂²/4u at order 2. Both are smooth away from β = 0. Also covers ε = 0."""

    radius: float
    budget: Budget
    n_own: int = 0

    def first_multipliers(self, shape: tuple[int, int]) -> tuple[Array, ...]:
        return ()

    def expand(
        self, contrasts: Array, tail: Array, multipliers: tuple[Array, ...], width: float
    ) -> PenaltyExpansion:
        length = float(np.linalg.norm(contrasts)) or 1.0
        tail_slope, tail_axes = np.zeros(len(tail)), np.zeros((2, len(contrasts), len(tail)))
        gains = np.zeros((2, len(contrasts)))
        if self.budget is Budget.SQUARED:
            u = float(tail[0]) if tail[0] > 0 else np.nan
            bend = self.radius**2 / (2 * u)
            value = bend * length**2 / 2
            tail_slope[0], tail_axes[1], gains[1] = -value / u, -length / u, bend
        else:
            bend, value = self.radius / length, self.radius * length
        gains[0] = -bend
        return PenaltyExpansion(
            value,
            bend * contrasts,
            tail_slope,
            np.full(contrasts.shape, bend),
            np.zeros((len(tail), len(tail))),
            np.array([contrasts, contrasts]) / length,
            tail_axes,
            gains,
        )


@dataclass(frozen=True)
class ConePenalty:
    """Any norm and any budget, through a variable t that bounds every contrast's dual norm.

    t is last in the tail. With a label cost it is the loss's own λ. Multipliers are kept in units
    of the radius, so they carry over from one radius to the next.
    """

    radius: float
    budget: Budget
    norm: float

    @property
    def n_own(self) -> int:
        return 0 if self.budget is Budget.PRICED else 1

    def first_multipliers(self, shape: tuple[int, int]) -> tuple[Array, ...]:
        cones = np.zeros((shape[0], shape[1] + 1))
        cones[:, -1] = 1 / shape[0]
        return cones, np.array([1.0, 1.0])

    def expand(
        self, contrasts: Array, tail: Array, multipliers: tuple[Array, ...], width: float
    ) -> PenaltyExpansion:
        cones, parabola = multipliers
        radius, n_cones = self.radius, len(contrasts)
        point = np.column_stack([contrasts, np.full(n_cones, -tail[-1])])
        width = width * np.sqrt(n_cones)
        found = project_onto_cones(cones + point / width, self.norm)
        movement = radius * width / 2 * float(np.sum((found.points - cones) ** 2))
        value = radius * float(np.vdot(found.points, point)) - movement
        tail_slope, tail_curvature = np.zeros(len(tail)), np.zeros((len(tail), len(tail)))
        tail_slope[-1] = -radius * found.points[:, -1].sum()
        tail_curvature[-1, -1] = radius / width * found.diagonal[:, -1].sum()
        tail_axes = np.zeros((*found.gains.shape, len(tail)))
        tail_axes[..., -1] = -found.axes[..., -1]

        if self.budget is Budget.SQUARED:
            # ε²t²/4u is the largest a·εt − c·u with c ≥ a², which stays finite at u = 0.
            mix = np.array([[0.0, radius], [-1.0, 0.0]])
            previous, stride = parabola, width * radius
            parabola, jacobian = project_onto_parabola(previous + mix @ tail / stride)
            charge = stride / 2 * float(np.sum((parabola - previous) ** 2))
            value, movement = value + parabola @ mix @ tail - charge, movement + charge
            tail_slope += parabola @ mix
            tail_curvature += mix.T @ jacobian @ mix / stride
        else:
            value += radius * tail[-1]
            tail_slope[-1] += radius
        return PenaltyExpansion(
            float(value),
            radius * found.points[:, :-1],
            tail_slope,
            radius / width * found.diagonal[:, :-1],
            tail_curvature,
            found.axes[..., :-1],
            tail_axes,
            radius / width * found.gains,
            (found.points, parabola),
            movement,
            (found.points == cones + point / width)[:, :-1].all(axis=0),
        )
