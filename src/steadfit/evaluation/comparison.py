"""A method against tuned baselines, other shapes and controls, on the same repeated splits."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import BaseEstimator

from steadfit.auto.methods import METHODS, check_method, implied_task
from steadfit.auto.table_model import check_settings, taking_settings
from steadfit.core.arrays import Array
from steadfit.core.checks import Seed, check_groups, check_integer, fixed_seed, warn_of_unaligned
from steadfit.core.errors import InputError, warn
from steadfit.core.wording import counted, joined
from steadfit.evaluation import arguments
from steadfit.evaluation.contenders import FEWER, RIVAL_TITLES, Contest, row_ids
from steadfit.evaluation.price import Price
from steadfit.evaluation.results import Results, aligned, noting_warnings, paragraphs
from steadfit.evaluation.splits import FOLDS, Units, design_text, split_notes, split_rounds
from steadfit.evaluation.verdicts import (
    Difference,
    ShapeChoice,
    baseline_verdict,
    control_verdict,
    paired_difference,
)
from steadfit.figures.catalogue import FIGURES, Figures, as_json, figure_titles
from steadfit.figures.jackknife import CONFIDENCE
from steadfit.metric_learning.judgements import absence_note, check_judgements
from steadfit.outcomes.assessment import Assessment
from steadfit.preparation.tasks import Problem

_MOST_WARNINGS = 3
_WORTH = {
    "better": "The {} beats the {}.",
    "worse": "The {} does worse than the {}.",
    "unclear": "These rows cannot tell the {} from the {}.",
}
_CONTROLS = {
    "privileged columns": ("shuffled", "unprivileged"),
    "judgements": ("shuffled_judgements", "unjudged"),
}


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Results):
    """What `compare` found. Print it, or take it as a frame or as a dict.

    The contenders are keyed "model", "ridge", "l1" and "guess"; "trees" and the other shapes'
    names, where those are compared; "shuffled" and "unprivileged" for privileged columns; "plain"
    for tolerances; and "shuffled_judgements" and "unjudged" for judgements. Times to an event have
    no "l1" or "trees", but the other link, by its name. Interactions add "unpaired", and a short
    model "all_columns", "columns_1" and so on.

    Attributes
    ----------
    figures, split_figures : dict
        `[contender][figure]` is the mean over the splits; `[contender][split][figure]` is one.
    differences : dict
        `[figure][rival]` is the model's minus the rival's, with `mean`, `low`, `high`, `outcome`.
    verdicts, notes : list of str
    hardening : Price or None
        With tolerances, `figures["plain"]` and `figures["model"]` each have the `loss`, the
        `worst_loss`, and the share of `stable` decisions or the `width` of a prediction's range.
    best_shape : str or None
        The simplest shape that is as good as the best, if the shapes were compared.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from steadfit import compare
    >>> table = pd.DataFrame({"dose": range(40), "effect": np.arange(40) + np.cos(range(40))})
    >>> result = compare(table, "effect", repeats=1, shapes=False)
    >>> result.to_frame()["rmse"].round().to_dict()
    {'model': 1.0, 'ridge': 1.0, 'l1': 1.0, 'guess': 12.0}
    """

    shape: str | None  # the model's, for the method auto
    design: str  # how the rows were split, in words
    split_figures: dict[str, list[Figures]]
    figures: dict[str, Figures]
    differences: dict[str, dict[str, Difference]]
    shape_choice: ShapeChoice | None
    rows: Array  # the problem's row for each of `assessment`, predicted once while held out
    hardening: Price | None
    settings: dict[str, Any]  # the Auto models' parameters, as they were given

    @property
    def notes(self) -> list[str]:
        return [*self.problem.notes, *super().notes]

    @property
    def main_figure(self) -> str:
        return self.assessment.leading[0]

    @property
    def best_shape(self) -> str | None:
        return None if self.shape_choice is None else self.shape_choice.simplest

    @property
    def titles(self) -> dict[str, str]:
        own = METHODS[self.method].title
        if self.shape is not None:
            own += f" ({self.shape})"
        tuned = {key: x.title or f"Tuned {x.name}" for key, x in self.assessment.baselines.items()}
        tuned["guess"] = self.assessment.guess_title
        fewer = {key: f"With {counted(size, 'column')}" for key, size in self._sizes.items()}
        return {key: (RIVAL_TITLES | tuned | fewer).get(key, own) for key in self.figures}

    @property
    def _sizes(self) -> dict[str, int]:
        return {key: int(key.removeprefix(FEWER)) for key in self.figures if key.startswith(FEWER)}

    def _column_verdicts(self) -> Iterator[str]:
        """What each further column buys, and what the interactions do."""
        main, figure = self.main_figure, FIGURES[self.main_figure]
        if gap := self.differences[main].get("all_columns"):
            steps = {key: f"with {counted(size, 'column')}" for key, size in self._sizes.items()}
            steps |= {"model": "with the model's", "all_columns": "with all"}
            path = [f"{figure.format(self.figures[key][main])} {x}" for key, x in steps.items()]
            yield (
                f"With the columns chosen afresh in each split, the {figure.in_a_sentence} is "
                f"{joined(path)}. {_WORTH[gap.outcome].format('short model', 'full one')}"
            )
        if gap := self.differences[main].get("unpaired"):
            yield _WORTH[gap.outcome].format("model with interactions", "one without")

    @property
    def verdicts(self) -> list[str]:
        """On the baselines, then on any privileged columns and judgements, then on the shapes."""
        differences = self.differences[self.main_figure]
        figure = FIGURES[self.main_figure].in_a_sentence
        names = {key: x.name for key, x in self.assessment.baselines.items() if key != "trees"}
        verdicts = [baseline_verdict(self.titles["model"], figure, differences, names)]
        groups = self.problem.groups
        if (
            groups is not None
            and groups.nunique() <= FOLDS
            and differences[next(iter(names))].outcome == "unclear"
        ):
            verdicts[0] += f" With {groups.nunique()} groups, only a large difference could show."
        verdicts += [
            control_verdict(what, differences[shuffled], differences[without])
            for what, (shuffled, without) in _CONTROLS.items()
            if shuffled in differences
        ]
        verdicts += self._column_verdicts()
        if self.hardening is not None:
            verdicts.append(self.hardening.verdict)
        if self.shape_choice is not None:
            verdicts.append(self.shape_choice.verdict(figure, self.shape))
        return verdicts

    @property
    def calibration_findings(self) -> list[str]:
        """None for a model that learned nothing, whose folds only lean against their own rows."""
        learned = self.differences[self.main_figure]["guess"].outcome == "better"
        return self.assessment.calibration_findings() if learned else []

    @property
    def findings(self) -> list[str]:
        """The verdicts, and then any fault that the held-out predictions show."""
        return [*self.verdicts, *self.calibration_findings, *self.assessment.threshold_findings()]

    @cached_property
    def reported(self) -> Assessment:
        return replace(self.assessment, means=self.figures["model"])

    def text(self) -> str:
        main, figure = self.main_figure, FIGURES[self.main_figure]
        gap_title = f"{figure.title}: model minus this ({CONFIDENCE:.0%} interval)"
        rows = [["", *figure_titles(self.figures["model"]), gap_title]]
        for key, figures in self.figures.items():
            cells = [FIGURES[name].format(value) for name, value in figures.items()]
            rows.append([self.titles[key], *cells, ""])
            if (gap := self.differences[main].get(key)) is not None:
                mean, low, high = (
                    figure.format(x, signed=True) for x in (gap.mean, gap.low, gap.high)
                )
                rows[-1][-1] = f"{mean} ({low} to {high})"
        heading = f"Held-out results from {self.design}:"
        price = [] if self.hardening is None else [aligned(self.hardening.table())]
        return "\n\n".join([heading, aligned(rows), *price, *paragraphs(self.findings)])

    def to_frame(self) -> pd.DataFrame:
        """A row a contender: its figures, and the model's main figure minus its own."""
        gaps = {key: asdict(gap) for key, gap in self.differences[self.main_figure].items()}
        figures = pd.DataFrame.from_dict(self.figures, orient="index", dtype=float)
        differences = pd.DataFrame.from_dict(gaps, orient="index")
        return figures.join(differences.rename(columns={"mean": "difference"}))

    def to_dict(self) -> dict[str, Any]:
        """What `steadfit compare` prints as JSON."""
        return {
            **super().to_dict(),
            "shape": self.shape,
            "design": self.design,
            "main_figure": self.main_figure,
            "titles": self.titles,
            "figures": self.figures,
            "differences": {
                figure: {rival: asdict(difference) for rival, difference in rivals.items()}
                for figure, rivals in self.differences.items()
            },
            "best_shape": self.best_shape,
            "hardening": self.hardening and self.hardening.to_dict(),
            "held_out": as_json(self.assessment.estimates),
            "verdicts": self.verdicts,
            "findings": self.findings,
            "split_figures": self.split_figures,
            "notes": self.notes,
        }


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
    notes += arguments.exposure_notes(problem)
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
