"""Judging a fitted model on another table."""

from collections.abc import Hashable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any
from warnings import catch_warnings

import pandas as pd

from steadfit.auto.methods import METHODS
from steadfit.core.checks import check_groups, warn_of_unaligned
from steadfit.core.wording import counted, listed, option
from steadfit.evaluation.breakdown import break_down
from steadfit.evaluation.labelled import labelled_rows, row_weights
from steadfit.evaluation.results import Results, aligned, noting_warnings, paragraphs
from steadfit.figures.catalogue import (
    FIGURES,
    Estimates,
    Figures,
    Intervals,
    as_json,
    as_row,
    figure_titles,
    intervals_of,
    values_of,
)
from steadfit.figures.exhibits import Part, ranged
from steadfit.figures.jackknife import CONFIDENCE
from steadfit.fitted import card
from steadfit.fitted.profile import TRAINING_ROWS, training_notes
from steadfit.fitted.view import ModelView
from steadfit.outcomes import check_options
from steadfit.outcomes.assessment import Constant
from steadfit.preparation.tasks import Problem

_FEW_GROUPS = 10


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Results):
    """What `evaluate` found. Print it, or take it as frames or as a dict.

    Attributes
    ----------
    figures, intervals : dict
        `[contender][figure]` is a number, or its 95% interval as `(low, high)`; None if the rows
        do not define it. The contenders are "model"; "guess", the constant answer that training
        suggested, if the model records it; and "constant", the best one for these rows. With
        `points=True`, "card" has all the figures that "model" has.
    findings, notes : list of str
        What the figures mean, and what was noticed about the rows.
    breakdown, by_class : data frame
        Figures and intervals for each value of `by`, and for each class against the rest.
    calibration_curve, roc_curve, decision_curve : data frame or None
        The points of the report's curves, where the task and the model have them.

    Examples
    --------
    >>> import pandas as pd
    >>> from steadfit import AutoRegressor, evaluate
    >>> flats = pd.DataFrame({"area": range(30, 60)})
    >>> model = AutoRegressor().fit(flats, 10 * flats["area"])
    >>> result = evaluate(model, flats, 10 * flats["area"] + 25)
    >>> result.to_frame().loc["bias"].round().to_dict()
    {'value': -25.0, 'low': -25.0, 'high': -25.0}
    """

    title: str  # the model's
    constants: dict[str, Constant]  # "guess", if known, and "constant"
    parts: dict[Hashable, list[Part]]  # by the column that cuts them
    card: Estimates | None

    @property
    def calibration_findings(self) -> list[str]:
        return self.assessment.calibration_findings()

    @property
    def findings(self) -> list[str]:
        own = self.assessment
        against_constant = own.constant_findings(self.constants["constant"])
        return [*self.calibration_findings, *against_constant, *own.threshold_findings()]

    @property
    def on_training_rows(self) -> bool:
        return TRAINING_ROWS in self.remarks

    @property
    def titles(self) -> dict[str, str]:
        titles = {
            "model": self.title,
            "card": "Its card of points",
            "guess": self.assessment.guess_title,
            "constant": "Best constant for these rows",
        }
        return {key: titles[key] for key in self.estimates}

    @property
    def legend(self) -> str:
        """Which constant is which."""
        words = {key: constant.words for key, constant in self.constants.items()}
        best = f"The best constant is chosen from these rows' answers: {words['constant']}."
        if "guess" not in self.constants:
            return best
        return f"The guess comes from the training rows: {words['guess']}. {best}"

    @property
    def estimates(self) -> dict[str, Estimates]:
        constants = {key: constant.estimates for key, constant in self.constants.items()}
        card = {} if self.card is None else {"card": self.card}
        return {"model": self.assessment.estimates, **card, **constants}

    @property
    def figures(self) -> dict[str, Figures]:
        return {key: values_of(estimates) for key, estimates in self.estimates.items()}

    @property
    def intervals(self) -> dict[str, Intervals]:
        return {key: intervals_of(estimates) for key, estimates in self.estimates.items()}

    @cached_property
    def breakdown(self) -> pd.DataFrame:
        rows = {
            (column, part.value): {"rows": part.n_rows, **as_row(part.estimates)}
            for column, parts in self.parts.items()
            for part in parts
        }
        index = pd.MultiIndex.from_tuples(list(rows), names=["column", "value"])
        return pd.DataFrame(list(rows.values()), index=index)

    @cached_property
    def by_class(self) -> pd.DataFrame:
        found = self.assessment.by_class
        return pd.DataFrame(map(as_row, found.values()), index=pd.Index(list(found), name="class"))

    @property
    def calibration_curve(self) -> pd.DataFrame | None:
        return self.assessment.curves.get("calibration")

    @property
    def roc_curve(self) -> pd.DataFrame | None:
        return self.assessment.curves.get("roc")

    @property
    def decision_curve(self) -> pd.DataFrame | None:
        return self.assessment.curves.get("decision")

    def to_frame(self) -> pd.DataFrame:
        """The model's figures, a row each, with the columns `value`, `low` and `high`."""
        found = self.assessment.estimates
        index = pd.Index(list(found), name="figure")
        return pd.DataFrame(map(asdict, found.values()), index=index, dtype=float)

    def text(self) -> str:
        """The leading figures and what they mean come first, and fit on one screen."""
        problem, assessment = self.problem, self.assessment
        count = counted(len(problem.target), "training row" if self.on_training_rows else "row")
        target = listed(problem.target_names)
        heading = f"Predicting {target} in {count}, with {CONFIDENCE:.0%} intervals"
        if problem.groups is not None:
            heading += f" over the {problem.groups.nunique():,} groups in {problem.groups.name!r}"
        names = assessment.leading
        leading = [["", *figure_titles(names)]]
        leading += [[self.titles[k], *_cells(e, names)] for k, e in self.estimates.items()]
        further = [[title] for title in figure_titles(assessment.further)]
        for estimates in filter(None, [assessment.estimates, self.card]):
            for row, cell in zip(further, ranged(estimates, assessment.further), strict=True):
                row += [cell.value, cell.interval and f"({cell.interval})"]
        if self.card is not None:
            further.insert(0, ["", "Model", "", "Card", ""])
        blocks = [
            f"{heading}:",
            "\n".join([aligned(leading), *paragraphs([self.legend])]),
            *paragraphs(self.findings),
            "\n".join([aligned(further), *paragraphs([assessment.rule])]),
        ]
        names = assessment.in_parts
        for column, parts in self.parts.items():
            rows = [
                [part.value, f"{part.n_rows:,}", *_cells(part.estimates, names)] for part in parts
            ]
            blocks.append(aligned([[str(column), "Rows", *figure_titles(names)], *rows]))
        return "\n\n".join(blocks)

    def to_dict(self) -> dict[str, Any]:
        """What `steadfit evaluate` prints as JSON."""
        groups = self.problem.groups
        return {
            **super().to_dict(),
            "on_training_rows": self.on_training_rows,
            "groups": None if groups is None else int(groups.nunique()),
            "cases": getattr(self.assessment, "n_cases", None),
            "titles": self.titles,
            "answers": {key: constant.answer for key, constant in self.constants.items()},
            "figures": self.figures,
            "intervals": self.intervals,
            "by_class": [
                {"class": label, **as_json(estimates)}
                for label, estimates in self.assessment.by_class.items()
            ],
            "breakdown": [
                {"column": column, "value": part.value, "rows": part.n_rows}
                | as_json(part.estimates)
                for column, parts in self.parts.items()
                for part in parts
            ],
            "findings": self.findings,
            "notes": self.notes,
        }


def evaluate(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    by: Any = None,
    sample_weight: Any = None,
    positive: Any = None,
    threshold: float | None = None,
    costs: tuple[float, float] | None = None,
    horizon: float | None = None,
    points: bool = False,
) -> Evaluation:
    """Score a fitted model on rows whose answers are known, with an interval on every figure.

    Parameters
    ----------
    model : estimator
        A fitted Auto model, a loaded model file, or any scikit-learn classifier or regressor.
    X : data frame or array
        Raw rows, as `predict` takes them. Further columns may serve the arguments below.
    y : array or column name, optional
        The true values. By default, the column of X that is named as the target was in training.
    groups : array or column name, optional
        A site, subject or year. Intervals then resample whole groups. Copies, and the rows of
        a subject that a column of X names, count as one without it.
    by : array, column name or list of names, optional
        Also score each value of these columns; a measurement is cut near its quartiles.
        Parts of under five rows are pooled.
    sample_weight : array or column name, optional
        How much each row counts in the figures.
    positive, threshold, costs : optional
        For two classes, as in `AutoClassifier`: score this decision in place of the model's own.
    horizon : float, optional
        For a time to an event: score the risk by this time, in place of the model's `horizon_`.
    points : bool, default=False
        Also score the model's card of points, as the contender "card".

    Examples
    --------
    >>> import pandas as pd
    >>> from steadfit import AutoClassifier, evaluate
    >>> table = pd.DataFrame({"dose": range(40), "ill": [0] * 17 + [1, 0] * 3 + [1] * 17})
    >>> model = AutoClassifier().fit(table[["dose"]][::2], table["ill"][::2])
    >>> result = evaluate(model, table[1::2], "ill")
    >>> result.figures["constant"]["accuracy"], round(result.figures["model"]["auc"], 2)
    (0.6, 1.0)
    """
    view = ModelView.of_predictor(model)
    problem, units, cuts = labelled_rows(view, X, y, groups=groups, weights=sample_weight, by=by)
    options = {"positive": positive, "threshold": threshold, "costs": costs, "horizon": horizon}
    check_options(problem.task, options)
    codes = check_groups(problem.groups, len(problem.target))
    by_row = {"weights": row_weights(problem), "groups": codes}
    with noting_warnings() as warnings:
        warn_of_unaligned(X, y=y, groups=groups, by=by, sample_weight=sample_weight)
        own = view.assess(problem.features, problem.target.to_numpy(), problem.levels, **by_row)
    assessment, notes = replace(own, units=units.codes).as_asked(**options)
    had_weights, guess = view.had_weights, getattr(view.training, "guess", None)
    if problem.weights is None and had_weights:
        notes.append("The training rows had weights, but these figures count every row alike.")
    seen = training_notes(model, problem.features)
    # A planned experiment can be run again with the same columns; its outcomes then differ.
    if seen and view.outcome.unseen(own.truth).any():
        seen = []
    if seen and guess and not had_weights:
        seen *= own.null_model(own.truth, problem.levels, None, own.offsets).resembles(
            guess, own.truth
        )
    constants = {"guess": assessment.constant(assessment.under_rule(guess))} if guess else {}
    with catch_warnings(action="ignore"):  # the model has given them
        by_hand = card.points(model).assess(problem.features, assessment) if points else None
    return Evaluation(
        problem,
        view.method,
        assessment,
        (*seen, *problem.notes, *notes, *units.notes, *_few_groups(problem)),
        tuple(warnings),
        METHODS[view.method].title if view.method in METHODS else view.method,
        constants | {"constant": assessment.best_constant()},
        {each.name: break_down(assessment, each) for each in cuts},
        None if by_hand is None else by_hand.estimates,
    )


def _cells(estimates: Estimates, names: Sequence[str]) -> list[str]:
    return [FIGURES[name].with_interval(estimates[name]) for name in names]


def _few_groups(problem: Problem) -> list[str]:
    if problem.groups is None or (count := problem.groups.nunique()) >= _FEW_GROUPS:
        return []
    return [
        f"With {counted(count, 'group')}, the intervals are rough: they allow for another draw of "
        f"groups. To score each of these, use {option('by', problem.groups.name)}."
    ]
