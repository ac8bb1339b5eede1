"""The trimming adversary: fit, drop the constraints that are met worst, and fit again."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from steadfit.learning.losses import PairLoss, TripletLoss
from steadfit.learning.solver import MetricSolution, objective_at
from steadfit.numerics.arrays import Array, squared_norms

Loss = TypeVar("Loss", PairLoss, TripletLoss)

_MAX_ROUNDS = 50
_WORTH_ANOTHER_ROUND = 1e-3


def solve_trimmed(
    solve: Callable[[Loss, Array | None], MetricSolution],
    differences: Array,
    loss: Loss,
    alpha: float,
    rho: float,
) -> MetricSolution:
    """Descend to a local optimum, from the fit to all constraints; the problem is not convex."""
    solution = solve(loss, None)
    n_iter, previous = solution.n_iter, np.inf
    for _ in range(_MAX_ROUNDS):
        kept = loss.trimmed(squared_norms(differences @ solution.factor), alpha)
        objective = objective_at(solution.factor, differences, kept, rho)
        best = replace(solution, objective=objective, n_iter=n_iter)
        if previous - objective <= _WORTH_ANOTHER_ROUND * abs(objective):
            return best
        solution, previous = solve(kept, solution.factor), objective
        n_iter += solution.n_iter
    return replace(best, converged=False)
