"""The certificate for errors in the columns' own units, as figures, rows and sentences."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from steadfit.core.arrays import Array
from steadfit.core.checks import check_number, check_sample_weight
from steadfit.core.errors import InputError
from steadfit.core.wording import (
    class_name,
    counted,
    joined,
    number_text,
    option,
    option_style,
    share_text,
)
from steadfit.fitted.predictions import read_with_warnings
from steadfit.fitted.profile import training_notes
from steadfit.fitted.ranges import ColumnRange, column_range, usual_values
from steadfit.fitted.terms import Typed
from steadfit.fitted.tolerances import Tolerance, hardening_of, share_budget
from steadfit.fitted.values import for_json, plain_value, value_text
from steadfit.fitted.view import ModelView
from steadfit.outcomes import Outcome
from steadfit.preparation.table import TablePreparation
from steadfit.shift.raw_rows import RawRows
from steadfit.shift.tolerance_adversary import Harm, ToleranceAdversary
from steadfit.tables.cells import target_in

_ROUNDING = 1e-9
_WEAK = 1.05  # errors that multiply the harm by more are worth training against
_ONLY_A_BOUND = "That is a proved bound; the worst case found gives {}."


@dataclass(frozen=True, eq=False)
class WorstCells:
    """Enough to write out the rows of a worst case."""

    rows: RawRows
    typed: Typed
    ranges: dict[Hashable, ColumnRange]
    harm: Harm
    changed: Array

    def frame(self) -> pd.DataFrame:
        frame = self.rows.frame.copy()
        for (label, cells), at in zip(self.ranges.items(), self.harm.positions.T, strict=True):
            if len(moved := np.flatnonzero(self.changed & (np.abs(at - cells.own) > 0))):
                frame[label] = self.rows.rewritten(label, moved, cells.values(at[moved]))
        return frame

    def in_words(self, row: int) -> dict[str, str]:
        words = {}
        for cells, at in zip(self.ranges.values(), self.harm.positions[row], strict=True):
            values = self.typed[cells.term.name][row], cells.values(np.array([at]))[0]
            old, new = (value_text(plain_value(cells.term.encoding, each)) for each in values)
            words[cells.term.name] = f"{old} → {new}" if abs(at - cells.own[row]) > 0 else old
        return words


@dataclass(frozen=True, eq=False, repr=False)
class ToleranceCertificate:
    """What `certify` found for tolerances. It speaks of the rows given, not of future ones.

    Attributes
    ----------
    error, loss : float or None
        The worst error rate (or mean absolute error, or Brier score) and the worst mean loss, which
        `loss_name` names. None without labels.
    error_before, loss_before : float or None
        The same for the rows as they stand.
    error_found, loss_found : float or None
        What `worst_rows` and `worst_rows_for_loss` give. Where one is below `error` or `loss`,
        that is an upper bound, `is_bound` or `loss_is_bound` is True, and the truth lies between.
    cost, cost_before, cost_found : float or None
        The same for the mean cost of the mistakes, if the model has `costs` or a threshold. With a
        threshold t, a false alarm costs 1 and a missed case (1 − t)/t. For counts and amounts it is
        the deviance, which `evaluate` leads with. `cost_name` says which.
    error_by_class : dict or None
        The worst error rate in each true class. The whole `share` may fall on that class.
    stable : ndarray of bool
        The rows whose prediction is proved not to change, whatever the share.
    score_range : ndarray of shape (rows, 2), or None for three or more unordered classes
        No row's score, or a regressor's prediction, can leave this range.
    prediction_range : ndarray of shape (rows, 2), or None for classes
        The same for the prediction, such as the risk by a horizon.
    worst_rows, worst_rows_for_loss, worst_rows_for_cost : DataFrame
        X with the worst errors made. Without labels, they change as many predictions as they can.
    remedy : str or None
        If the errors do real harm, the settings that would train a model against them.
    summary : str
        All this in plain words. Its first sentence states anything that narrows a tolerance.

    Examples
    --------
    >>> import pandas as pd
    >>> from steadfit import AutoClassifier, certify
    >>> X, y = pd.DataFrame({"dose": range(40)}), ["ill"] * 20 + ["well"] * 20
    >>> model = AutoClassifier().fit(X, y)
    >>> certificate = certify(model, X, y, tolerances={"dose": 2}, share=0.05)
    >>> certificate.error, int(certificate.stable.sum())
    (0.05, 36)
    >>> float((model.predict(certificate.worst_rows) != y).mean())
    0.05
    """

    outcome: Outcome  # with the loss that was certified
    tolerances: dict[str, str]  # in words
    share: float
    stable: Array
    score_range: Array | None
    notes: list[str]
    _for_error: WorstCells
    _for_loss: WorstCells
    _for_cost: WorstCells
    remedy: str | None
    error: float | None = None
    error_before: float | None = None
    error_found: float | None = None
    loss: float | None = None
    loss_before: float | None = None
    loss_found: float | None = None
    cost: float | None = None
    cost_before: float | None = None
    cost_found: float | None = None
    cost_name: str | None = None
    error_by_class: dict[Any, float] | None = None
    error_by_class_before: dict[Any, float] = field(default_factory=dict)

    @property
    def prediction_range(self) -> Array | None:
        return None if self.score_range is None else self.outcome.prediction_range(self.score_range)

    @property
    def task(self) -> str:
        return self.outcome.task

    @property
    def loss_name(self) -> str:
        return self.outcome.loss_name

    @property
    def is_bound(self) -> bool:
        return self.error != self.error_found

    @property
    def loss_is_bound(self) -> bool:
        return self.loss != self.loss_found

    @cached_property
    def worst_rows(self) -> pd.DataFrame:
        return self._for_error.frame()

    @cached_property
    def worst_rows_for_loss(self) -> pd.DataFrame:
        return self._for_loss.frame()

    @cached_property
    def worst_rows_for_cost(self) -> pd.DataFrame:
        return self._for_cost.frame()

    @property
    def premise(self) -> str:
        errors = joined([f"{name!r} is {words}" for name, words in self.tolerances.items()])
        some = f"up to {number_text(100 * self.share)}%" if self.share < 1 else "any number"
        return f"If {errors}, in {some} of the {counted(len(self.stable), 'row')}"

    @property
    def findings(self) -> list[str]:
        steady = self.outcome.phrases.stability(self.stable, self.prediction_range)
        if self.share < 1 and self.outcome.phrases.in_shares:
            steady = f"{steady.removesuffix('.')}, even if every row is off."
        first, *others = [*self._cost_findings(), *self._error_findings(), steady]
        return [f"{self.premise}, {first[0].lower()}{first[1:]}", *others]

    @property
    def summary(self) -> str:
        return " ".join(self.findings)

    def examples(self, count: int) -> dict[int, dict[str, str]]:
        """By position, worst rows that have changed, with each cell's change in words."""
        moves, loss = self._for_cost, self._for_loss.harm
        order = np.lexsort((loss.before - loss.found, moves.harm.before - moves.harm.found))
        return {int(row): moves.in_words(row) for row in order[moves.changed[order]][:count]}

    def to_dict(self) -> dict[str, Any]:
        harms = "error", "loss", "cost"
        figures = [name + end for name in harms for end in ("", "_before", "_found")]
        names = ["task", "tolerances", "share", *figures, "is_bound", "loss_is_bound", "loss_name"]
        names += ["cost_name", "error_by_class", "error_by_class_before"]
        names += ["summary", "remedy", "notes"]
        counts = {"rows": len(self.stable), "stable_rows": int(self.stable.sum())}
        return counts | {name: for_json(getattr(self, name)) for name in names}

    def __repr__(self) -> str:
        return self.summary

    def _cost_findings(self) -> list[str]:
        if self.cost is None or self.cost_before is None or self.cost_found is None:
            return []
        worst, now, found = map(number_text, (self.cost, self.cost_before, self.cost_found))
        said = f"The {self.cost_name} is at most {worst} a row, against {now} as they stand."
        return [said, *[_ONLY_A_BOUND.format(found)] * (found != worst)]

    def _error_findings(self) -> list[str]:
        if self.error is None or self.error_before is None or self.error_found is None:
            return []
        errors = self.error, self.error_before, self.error_found
        worst, now, found = map((phrases := self.outcome.phrases).error_text, errors)
        said = [f"{phrases.certified.format(worst)}, against {now} as they stand."]
        if self.is_bound:
            said.append(_ONLY_A_BOUND.format(found))
        if self.error_by_class is not None and len(self.error_by_class) <= 4:
            parts = [
                f"{share_text(error)} for {class_name(label)} "
                f"(now {share_text(self.error_by_class_before[label])})"
                for label, error in self.error_by_class.items()
            ]
            alone = ", if all the errors fall on that class" * (self.share < 1)
            said.append(f"By true class, the error is at most {joined(parts)}{alone}.")
        return said


def remedy_for(
    view: ModelView, tolerances: dict[str, Tolerance], share: float, before: float, worst: float
) -> str | None:
    """None if the harm is slight, or the model cannot be trained against it, or already was."""
    own, feared = hardening_of(view), {x: each for x, each in tolerances.items() if each.size}
    is_met = own is not None and feared.items() <= own.tolerances.items() and share <= own.share
    if is_met or worst <= _WEAK * before or not hasattr(view.prepared, "tolerances"):
        return None
    if own is not None:
        feared, share = own.tolerances | feared, max(share, own.share)
    settings = option("tolerances", {name: each.spelled() for name, each in feared.items()})
    if share < 1:  # joined as they are typed, so that they can be pasted
        settings += (" " if option_style.get(None) else ", ") + option("tolerance_share", share)
    return f"To train against such errors, fit with {settings}."


def certify_tolerances(
    model: Any,
    X: Any,
    y: Any,
    tolerances: Any,
    share: float | None,
    sample_weight: Any,
    loss: Any = None,
) -> ToleranceCertificate:
    """Without `tolerances`, those that the model was trained against, and by default its share."""
    rows, y = RawRows(model, X), target_in(X, y)
    if tolerances is None and (own := hardening_of(rows.view)) is not None:
        tolerances, share = own.tolerances, own.share if share is None else share
    share = check_number(option("share"), 1.0 if share is None else share, at_least=0, at_most=1)
    view, X = ModelView.of_sum(model, "A certificate for tolerances"), rows.as_given(rows.frame)
    outcome, first = view.outcome.with_loss(loss), view.first
    typed = read_with_warnings(first, X) if isinstance(first, TablePreparation) else view.read(X)
    adversary, masses = ToleranceAdversary(view, typed), check_sample_weight(sample_weight, len(X))
    given, notes = rows.columns(tolerances, "tolerances")
    ranges, words, stated = {}, {}, {}
    for label, value in given.items():
        name, narrowing = rows.name(label), ""
        stated[name] = tolerance = Tolerance.read(value, *rows.described(label))
        if rows.is_read(label) and tolerance.size > 0:
            if name in [each.name for each in view.exposures]:
                raise InputError(
                    f"{name!r} is the exposure, which takes no tolerance: every prediction is "
                    "simply proportional to it. A scenario shows what a change in it does."
                )
            seen = usual_values(view, term := view.terms[name], typed[name])
            ranges[label], narrowing = column_range(term, typed[name], tolerance, seen)
        words[name] = tolerance.text(narrowing, rows.encoding(label))
    notes += training_notes(model, X)
    labels = None if y is None else outcome.checked_labels(y, len(X))
    target = adversary.target(outcome, labels, outcome.offsets(X), masses)
    moving = list(ranges.values())
    cost_name = None if y is None else outcome.cost_name(target)
    budget = share_budget(masses, share)
    worst = adversary.worst(moving, target, priced=cost_name is not None)
    if share > 0 and budget == 0:
        notes.append(f"A share of {share:g} is less than one of these rows, so none may change.")
    moves, figures = {}, dict[str, Any]()
    harms, leading = {"error": worst.error, "loss": worst.loss}, "error"
    if cost_name is not None:
        harms["cost"], figures["cost_name"], leading = worst.cost, cost_name, "cost"
    for name, harm in harms.items():
        changed = harm.worst_rows(masses, budget, worst.error if name == "loss" else worst.loss)
        moves[name] = WorstCells(rows, typed, ranges, harm, changed)
        bound, found = harm.mean_bound(masses, budget), harm.mean_found(masses, changed)
        figures[name] = found if bound - found <= _ROUNDING * bound else bound
        figures |= {f"{name}_before": harm.mean_bound(masses, 0.0), f"{name}_found": found}
    for place, label in enumerate(outcome.class_labels):
        if masses[among := target.values == place].any():
            for key, allowed in ("error_by_class", budget), ("error_by_class_before", 0.0):
                figures.setdefault(key, {})[label] = worst.error.mean_bound(masses, allowed, among)
    stable, ends = adversary.stable(moving, worst, target), worst.score_range
    ends = None if ends is None else outcome.on_scale(ends, target.offsets)
    known = {} if y is None else figures
    remedy = remedy_for(view, stated, share, figures[f"{leading}_before"], figures[leading])
    cells = moves["error"], moves["loss"], moves[leading]
    return ToleranceCertificate(outcome, words, share, stable, ends, notes, *cells, remedy, **known)
