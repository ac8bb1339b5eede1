"""A method against tuned baselines, other shapes and controls, on the same repeated splits."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import BaseEstimator

from steadfit.auto.methods import check_method, implied_task
from steadfit.auto.table_model import check_settings, taking_settings
from steadfit.core.arrays import Array
from steadfit.core.checks import Seed, check_groups, check_integer, fixed_seed, warn_of_unaligned
from steadfit.core.errors import InputError, warn
from steadfit.core.wording import counted
from steadfit.evaluation import arguments
from steadfit.evaluation.comparison import Comparison
from steadfit.evaluation.contenders import Contest, row_ids
from steadfit.evaluation.price import Price
from steadfit.evaluation.results import noting_warnings
from steadfit.evaluation.splits import Units, design_text, split_notes, split_rounds
from steadfit.evaluation.verdicts import (
    Difference,
    ShapeChoice,
    paired_difference,
)
from steadfit.figures.catalogue import FIGURES, Figures
from steadfit.metric_learning.judgements import absence_note, check_judgements
from steadfit.preparation.tasks import Problem

_MOST_WARNINGS = 3


@taking_settings
def compare(
    X: Any,
    y: Any,
    *,
    method: str = "auto",
    task: str | None = None,
    levels: Sequence[Any] | None = None,
    X_privileged: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
    row_ids: Any = None,
    ignore: Sequence[Hashable] = (),
    shapes: bool | None = None,
    repeats: int = 3,
    random_state: Seed = 0,
    n_jobs: int | None = None,
    **settings: Any,
) -> Comparison:
    """Cross-validate a method beside tuned baselines, the other shapes and shuffled controls.

    Parameters
    ----------
    X : data frame or array
        A raw table. A column that an argument names is not used to predict.
    y : array or column name
        For a time to an event, as in `AutoSurvival`, or a list of the two names.
    method : str, default="auto"
        Any of the methods that `steadfit fit` takes.
    task, levels : optional
        "binary", "multiclass", "ordinal", "regression" or "survival", and an ordinal target's
        values from the lowest. By default they are inferred, and the first note says how.
    X_privileged : data frame, array or list of column names, optional
    groups, sample_weight, row_ids : array or column name, optional
        These four are as in `AutoClassifier.fit`. Groups are held out whole, and weights count
        in every fit and every figure.
    ignore : list of column names
    shape, monotonic_cst, judgements, positive, threshold, costs
        These, and any other parameter of an Auto model. The baselines decide at the same threshold.
    shapes : bool, optional
        Whether to fit all three shapes and boosted trees too. By default the method auto does.
    repeats : int, default=3
        Rounds of five-fold cross-validation.
    random_state, n_jobs
        The seed, and how many splits joblib runs at once, which changes no result.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from steadfit import compare
    >>> dose, noise = np.random.default_rng(0).normal(size=(2, 60))
    >>> compare(pd.DataFrame({"dose": dose}), dose**2 + noise / 2, repeats=1).best_shape
    'curves'
    """
    if isinstance(X, BaseEstimator):
        raise InputError(
            "compare takes a table and its target, and fits the models itself: compare(X, y). To "
            "score a fitted model, use evaluate(model, X, y)."
        )
    check_settings(settings, "compare")
    extras = {"groups": groups, "sample_weight": sample_weight, "row_ids": row_ids}
    warn_of_unaligned(X, y=y, X_privileged=X_privileged, **extras)
    implied = implied_task(method, settings)
    problem = arguments.training_problem(X, y, task, levels, X_privileged, ignore, extras, implied)
    return compare_method(
        problem,
        method,
        repeats=repeats,
        shapes=shapes,
        random_state=random_state,
        n_jobs=n_jobs,
        **settings,
    )


def compare_method(
    problem: Problem,
    method: str = "auto",
    *,
    repeats: int = 3,
    shapes: bool | None = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
    progress: Callable[[int, int], None] | None = None,
    **settings: Any,
) -> Comparison:
    """Repeat five-fold cross-validation, calling `progress(done, total)` as splits finish.

    `settings` go to `fit_method`. By default, only the method auto meets the other shapes.
    """
    privileged, grouped = problem.privileged is not None, problem.groups is not None
    notes = check_method(method, problem.task, privileged=privileged, grouped=grouped)
    if settings.get("exposure") is None:
        inputs = {str(name): cells.to_numpy() for name, cells in problem.features.items()}
        notes += problem.kind.notes_on_inputs(problem.target.to_numpy(), inputs)
    if (judgements := settings.get("judgements")) is not None:
        notes += filter(None, [absence_note(check_judgements(judgements), row_ids(problem))])
    seed, weighed = fixed_seed(random_state), _weighed_rows(problem)
    with_shapes = method == "auto" if shapes is None else shapes
    units = Units.of(used := problem.rows(weighed))
    if units.doubts:
        raise InputError(units.doubts[0])
    settings = used.kind.for_splits(used.target, settings)
    contest = Contest(used, units.kept_whole(used), method, settings, with_shapes, seed).settled()
    with noting_warnings() as warnings:
        rounds = split_rounds(
            used, contest.whole, check_integer("repeats", repeats, at_least=1), seed
        )
    splits = [split for folds in rounds for split in folds]
    report = progress or (lambda done, total: None)
    report(0, len(splits))
    results = []
    for result in Parallel(n_jobs, return_as="generator")(map(delayed(contest.run), splits)):
        results.append(result)
        report(len(results), len(splits))
    split_figures = {key: [found[key].figures for found, *_ in results] for key in results[0][0]}
    test_to_train = sum(len(test) for _, test in splits) / sum(len(train) for train, _ in splits)
    differences = _differences(split_figures, test_to_train)
    held_out = np.concatenate([test for _, test in rounds[0]])
    parts = [found["model"] for found, *_ in results[: len(rounds[0])]]
    assessment = replace(
        parts[0].pooled(parts),
        groups=check_groups(used.rows(held_out).groups, len(held_out)),
        units=None if units.codes is None else units.codes[held_out],
    )
    choice = None
    if with_shapes:
        main = assessment.leading[0]
        losses = {key: _defined(figures, main) for key, figures in split_figures.items()}
        choice = ShapeChoice.of(losses, contest.shape, test_to_train)
    raised = dict.fromkeys(text for _, texts, _ in results for text in texts if text not in notes)
    return Comparison(
        problem,
        method,
        assessment,
        (*notes, *split_notes(used, units, rounds[0])),
        (*warnings, *_passed_on(list(raised))),
        contest.shape,
        design_text(used, units, rounds),
        split_figures,
        {key: _means(figures) for key, figures in split_figures.items()},
        differences,
        choice,
        weighed[held_out],
        Price.of([price for *_, price in results], test_to_train),
        settings,
    )


def _weighed_rows(problem: Problem) -> Array:
    """A row of weight 0 is in no split, since a fold of them would define no figure."""
    if problem.weights is None:
        return np.arange(len(problem.target))
    return np.flatnonzero(problem.weights)


def _passed_on(messages: list[str]) -> tuple[str, ...]:
    said = [f"In a split: {message}" for message in messages[:_MOST_WARNINGS]]
    if len(messages) > _MOST_WARNINGS:
        said.append(f"The splits gave {counted(len(messages) - _MOST_WARNINGS, 'more warning')}.")
    for message in said:
        warn(message)
    return tuple(said)


def _defined(figures: list[Figures], name: str) -> Array:
    return np.array([value for split in figures if (value := split[name]) is not None])


def _means(figures: list[Figures]) -> Figures:
    values = {name: _defined(figures, name) for name in figures[0]}
    return {name: float(found.mean()) if len(found) else None for name, found in values.items()}


def _differences(
    split_figures: dict[str, list[Figures]], test_to_train: float
) -> dict[str, dict[str, Difference]]:
    differences = {}
    for name in split_figures["model"][0]:
        # Whether a figure is defined depends on the split alone, so the values stay paired.
        values = {key: _defined(figures, name) for key, figures in split_figures.items()}
        own, higher = values.pop("model"), FIGURES[name].higher_is_better
        if len(own) > 1:
            differences[name] = {
                key: paired_difference(own - rival, test_to_train, higher_is_better=higher)
                for key, rival in values.items()
            }
        elif not differences:
            raise InputError("The held-out groups share no class with the other groups.")
    return differences
