"""The repeated splits of a comparison, and what to say of them."""

import numpy as np

from steadfit.errors import InputError
from steadfit.numerics.arrays import Array
from steadfit.preparation.tasks import Problem
from steadfit.validation.checks import check_groups
from steadfit.validation.folds import Fold, make_folds
from steadfit.wording import listed

FOLDS = 5
_FEWEST_ROWS = 10


def split_rounds(problem: Problem, repeats: int, seed: int) -> list[list[Fold]]:
    """Rounds of folds, stratified by class or keeping groups whole. No round occurs twice."""
    y = problem.target.to_numpy()
    groups = check_groups(problem.groups, len(y))
    if len(y) < _FEWEST_ROWS:
        raise InputError(f"A comparison needs at least {_FEWEST_ROWS} rows; there are {len(y)}.")
    if groups is not None and groups.max() < 2:
        raise InputError(
            "A comparison needs at least three groups: one to hold out, and two to tune on."
        )
    count = FOLDS if groups is None else min(FOLDS, int(groups.max()) + 1)
    classify, rounds = problem.task != "regression", {}
    for round_seed in np.random.default_rng(seed).integers(2**31, size=repeats).tolist():
        folds = make_folds(count, y, y, classify=classify, groups=groups, seed=round_seed)
        rounds[frozenset(test.tobytes() for _, test in folds)] = folds
    return list(rounds.values())


def design_text(problem: Problem, rounds: list[list[Fold]]) -> str:
    count = len(rounds[0])
    design = f"{count}-fold cross-validation"
    if len(rounds) > 1:
        design += f", repeated {len(rounds)} times"
    if problem.groups is None:
        return design
    if problem.groups.nunique() == count:
        return f"each of the {count} groups in {problem.groups.name!r} held out in turn"
    return f"{design}, with each group in {problem.groups.name!r} kept whole"


def split_notes(problem: Problem, held_out: Array) -> list[str]:
    return [*_untested_rows(problem, held_out), *_repeated_rows(problem)]


def _untested_rows(problem: Problem, held_out: Array) -> list[str]:
    lone = np.delete(problem.target.to_numpy(), held_out).tolist()
    if not lone:
        return []
    return [f"A class with one row cannot be held out, so no figure covers {listed(lone)}."]


def _repeated_rows(problem: Problem) -> list[str]:
    repeated = int(problem.features.duplicated().sum())
    if problem.groups is not None or repeated < 0.05 * len(problem.features):
        return []
    return [
        f"{repeated:,} rows repeat an earlier row's columns. If they are copies of one case, "
        "held-out figures flatter every model; name a group column to keep them together."
    ]
