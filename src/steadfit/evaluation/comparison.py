"""A method against tuned baselines and controls, on the same repeated splits."""

import warnings
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from steadfit.auto.methods import METHODS, check_method, uses_privileged
from steadfit.auto.table_model import fit_method
from steadfit.errors import InputError, warn
from steadfit.evaluation.baselines import baseline_predictions
from steadfit.evaluation.evaluation import GUESS_TITLE
from steadfit.evaluation.verdicts import (
    CONFIDENCE,
    Difference,
    baseline_verdict,
    paired_difference,
    privileged_verdict,
)
from steadfit.numerics.arrays import Array
from steadfit.numerics.threads import blas_threads_for
from steadfit.preparation.table import CAPPED
from steadfit.preparation.tasks import Problem
from steadfit.validation.checks import Seed, check_groups, check_integer, fixed_seed
from steadfit.validation.folds import Fold, make_folds
from steadfit.validation.scoring import FIGURES, TASK_FIGURES, Figures, Predictions
from steadfit.wording import counted, listed

FOLDS = 5
_FEWEST_ROWS = 10
_MOST_WARNINGS = 3
_RIVALS = {
    "ridge": "Tuned ridge",
    "l1": "Tuned L1",
    "shuffled": "Privileged columns shuffled",
    "unprivileged": "Privileged columns left out",
    "guess": GUESS_TITLE,
}


@dataclass(frozen=True, eq=False)
class Comparison:
    """Contenders are keyed "model", "ridge", "l1", "guess", "shuffled" and "unprivileged"."""

    problem: Problem
    method: str
    design: str  # how the rows were split, in words
    split_figures: dict[str, list[Figures]]
    figures: dict[str, Figures]  # means over the splits
    differences: dict[str, dict[str, Difference]]  # [figure][rival]: the model minus the rival
    predictions: Predictions  # the model's, for each row once, while that row was held out
    rows: Array  # the problem's row that each of those predictions is for
    notes: tuple[str, ...]

    @property
    def main_figure(self) -> str:
        return TASK_FIGURES[self.problem.task][0]

    @property
    def titles(self) -> dict[str, str]:
        titles = {"model": METHODS[self.method].title, **_RIVALS}
        return {key: titles[key] for key in self.figures}

    @property
    def verdicts(self) -> list[str]:
        """On the baselines, and then on the privileged columns if any were used."""
        differences, name = self.differences[self.main_figure], FIGURES[self.main_figure].title
        figure = name if name.isupper() else name.lower()
        verdicts = [baseline_verdict(self.titles["model"], figure, differences)]
        groups = self.problem.groups
        if (
            groups is not None
            and groups.nunique() <= FOLDS
            and differences["ridge"].outcome == "unclear"
        ):
            verdicts[0] += f" With {groups.nunique()} groups, only a large difference could show."
        if "shuffled" in differences:
            verdicts.append(privileged_verdict(differences))
        return verdicts

    def to_dict(self) -> dict[str, Any]:
        return {
            "task": self.problem.task,
            "target": self.problem.target.name,
            "method": self.method,
            "rows": len(self.problem.target),
            "design": self.design,
            "main_figure": self.main_figure,
            "figures": self.figures,
            "confidence": CONFIDENCE,
            "differences": {
                figure: {rival: asdict(difference) for rival, difference in rivals.items()}
                for figure, rivals in self.differences.items()
            },
            "verdicts": self.verdicts,
            "split_figures": self.split_figures,
            "notes": [*self.problem.notes, *self.notes],
        }


def compare(
    problem: Problem,
    method: str = "auto",
    *,
    repeats: int = 3,
    random_state: Seed = 0,
    n_jobs: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Comparison:
    """Repeat five-fold cross-validation, calling `progress(done, total)` as splits finish."""
    privileged, grouped = problem.privileged is not None, problem.groups is not None
    notes = check_method(method, problem.task, privileged=privileged, grouped=grouped)
    seed = fixed_seed(random_state)
    rounds = split_rounds(problem, check_integer("repeats", repeats, at_least=1), seed)
    splits = [split for folds in rounds for split in folds]
    jobs = (delayed(_run_split)(problem, method, split, seed) for split in splits)
    report = progress or (lambda done, total: None)
    report(0, len(splits))
    results, messages = [], {}
    for predictions, raised in Parallel(n_jobs, return_as="generator")(jobs):
        results.append(predictions)
        messages.update(dict.fromkeys(message for message in raised if message not in notes))
        report(len(results), len(splits))
    _pass_on(list(messages))
    split_figures = {
        key: [result[key].figures(problem.task, problem.levels) for result in results]
        for key in results[0]
    }
    held_out = np.concatenate([test for _, test in rounds[0]])
    return Comparison(
        problem,
        method,
        _design(problem, rounds),
        split_figures,
        {key: _means(figures) for key, figures in split_figures.items()},
        _differences(problem, split_figures, splits),
        Predictions.pooled([result["model"] for result in results[: len(rounds[0])]]),
        held_out,
        (*notes, *_untested_rows(problem, held_out), *_repeated_rows(problem)),
    )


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


def _run_split(
    problem: Problem, method: str, split: Fold, seed: int
) -> tuple[dict[str, Predictions], list[str]]:
    """Every contender's predictions for the held-out rows, and the warnings on the way."""
    train, test = problem.rows(split[0]), problem.rows(split[1])
    truth = test.target.to_numpy()
    with warnings.catch_warnings(record=True) as raised, blas_threads_for(train.features.size):
        warnings.simplefilter("always")
        warnings.filterwarnings("ignore", CAPPED)  # the held-out figures show what that costs
        try:
            model = fit_method(train, method, random_state=seed)
        except InputError as error:
            raise InputError(
                f"With some rows held out, the rest cannot be fitted. {error}"
            ) from None
        results = {"model": Predictions.of(model, test.features, truth)}
        rows, new_rows = (model.preparation_.transform(part.features) for part in (train, test))
        for penalty in ("ridge", "l1"):
            results[penalty] = baseline_predictions(penalty, train, rows, new_rows, truth, seed)
        warnings.simplefilter("ignore")  # a shuffled control is meant to learn nothing
        for key, (altered, name) in _controls(train, method, [seed, *split[1][:8]]).items():
            control = fit_method(altered, name, random_state=seed)
            results[key] = Predictions.of(control, test.features, truth)
        results["guess"] = model.guess_.predictions(truth)
    return results, [str(warning.message) for warning in raised]


def _controls(train: Problem, method: str, seeds: list[int]) -> dict[str, tuple[Problem, str]]:
    if train.privileged is None or not uses_privileged(method):
        return {}
    order = np.random.default_rng(seeds).permutation(len(train.privileged))
    shuffled = train.privileged.iloc[order].set_axis(train.privileged.index)
    relative = METHODS[method].without_privileged or method
    return {
        "shuffled": (replace(train, privileged=shuffled), method),
        "unprivileged": (replace(train, privileged=None), relative),
    }


def _pass_on(messages: list[str]) -> None:
    for message in messages[:_MOST_WARNINGS]:
        warn(f"In a split: {message}")
    if len(messages) > _MOST_WARNINGS:
        warn(f"The splits gave {counted(len(messages) - _MOST_WARNINGS, 'more warning')}.")


def _defined(figures: list[Figures], name: str) -> list[float]:
    return [value for split in figures if (value := split[name]) is not None]


def _means(figures: list[Figures]) -> Figures:
    values = {name: _defined(figures, name) for name in figures[0]}
    return {name: float(np.mean(found)) if found else None for name, found in values.items()}


def _differences(
    problem: Problem, split_figures: dict[str, list[Figures]], splits: list[Fold]
) -> dict[str, dict[str, Difference]]:
    test_to_train = sum(len(test) for _, test in splits) / sum(len(train) for train, _ in splits)
    differences = {}
    for name in TASK_FIGURES[problem.task]:
        # Whether a figure is defined depends on the split alone, so the values stay paired.
        values = {key: np.array(_defined(figures, name)) for key, figures in split_figures.items()}
        own, higher = values.pop("model"), FIGURES[name].higher_is_better
        if len(own) > 1:
            differences[name] = {
                key: paired_difference(own - rival, test_to_train, higher_is_better=higher)
                for key, rival in values.items()
            }
        elif not differences:
            raise InputError("The held-out groups share no class with the other groups.")
    return differences


def _design(problem: Problem, rounds: list[list[Fold]]) -> str:
    count = len(rounds[0])
    design = f"{count}-fold cross-validation"
    if len(rounds) > 1:
        design += f", repeated {len(rounds)} times"
    if problem.groups is None:
        return design
    if problem.groups.nunique() == count:
        return f"each of the {count} groups in {problem.groups.name!r} held out in turn"
    return f"{design}, with each group in {problem.groups.name!r} kept whole"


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
