"""What a model would predict if some columns changed."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from steadfit.core.arrays import Array
from steadfit.core.checks import as_input_error, check_sample_weight, warn_of_unaligned
from steadfit.core.errors import InputError
from steadfit.core.wording import joined, listed, number_text, quoted
from steadfit.figures.catalogue import FIGURES
from steadfit.fitted.profile import training_notes
from steadfit.fitted.tolerances import read_amount
from steadfit.fitted.values import for_json, holds_dates
from steadfit.outcomes import Outcome
from steadfit.preparation.encodings import CategoryEncoding
from steadfit.shift.raw_rows import RawRows, with_cells
from steadfit.tables.cells import target_in
from steadfit.tables.words import MISSING, TRUTHS, Spellings

_MOST_CLASSES_SAID = 3


@dataclass(frozen=True, eq=False, repr=False)
class Scenario:
    """What `scenario` found.

    Attributes
    ----------
    before, after : ndarray
        The model's predictions for the rows as given, and as changed.
    probabilities_before, probabilities_after : ndarray or None
        Those of `predict_proba`, if the model has it.
    rows : DataFrame
        The changed rows.
    outcomes : DataFrame
        `before`, `after` and `change` of the share of rows given each class, or of a regressor's
        mean prediction.
    figures : DataFrame or None
        The same for each figure of the task, if labels were given.
    cost_before, cost_after : float or None
        The mean cost of the mistakes, as in `certify`, if the model has `costs` or a threshold too.
    summary : str
        All this in plain words.

    Examples
    --------
    >>> import pandas as pd
    >>> from steadfit import AutoClassifier, scenario
    >>> X, y = pd.DataFrame({"dose": range(40)}), ["ill"] * 20 + ["well"] * 20
    >>> scenario(AutoClassifier().fit(X, y), X, {"dose": "+4"}).outcomes
          before  after  change
    ill      0.5    0.4    -0.1
    well     0.5    0.6     0.1
    """

    outcome: Outcome
    task: str
    changes: dict[str, str]  # in words
    before: Array
    after: Array
    probabilities_before: Array | None
    probabilities_after: Array | None
    rows: pd.DataFrame
    outcomes: pd.DataFrame
    figures: pd.DataFrame | None
    classes: list[Any]  # in the order of the probabilities
    positive: Any  # of two classes, the one that the summary speaks of
    notes: list[str]
    cost_name: str | None = None
    cost_before: float | None = None
    cost_after: float | None = None

    @property
    def changed(self) -> Array:
        """The rows whose prediction changes."""
        return np.asarray(self.before != self.after)

    @property
    def leading_outcomes(self) -> pd.DataFrame:
        """That of the positive class, or the few that change most."""
        if self.positive is not None:
            return self.outcomes[self.outcomes.index == self.positive]
        order = np.argsort(-self.outcomes["change"].abs().to_numpy(), kind="stable")
        return self.outcomes.iloc[order[:_MOST_CLASSES_SAID]]

    @property
    def premise(self) -> str:
        return "If " + joined([f"{name!r} {words}" for name, words in self.changes.items()])

    @property
    def findings(self) -> list[str]:
        leading, rows = self.outcome.phrases.change(self.leading_outcomes, self.before, self.after)
        said = [f"{self.premise}, {leading}.", rows]
        if self.figures is not None:
            parts = [
                f"{figure.in_a_sentence} from {figure.format(before)} to {figure.format(after)}"
                for name, (before, after, _) in self.figures.dropna().iterrows()
                for figure in [FIGURES[name]]
            ]
            if self.cost_before is not None and self.cost_after is not None:
                old, new = number_text(self.cost_before), number_text(self.cost_after)
                parts.insert(0, f"the {self.cost_name} from {old} to {new} a row")
            said.append(f"If the true outcomes stay as they are, that takes {joined(parts)}.")
        return said

    @property
    def summary(self) -> str:
        return " ".join(self.findings)

    def to_dict(self) -> dict[str, Any]:
        document = {
            "task": self.task,
            "rows": len(self.before),
            "changes": self.changes,
            "changed_rows": self.changed.sum(),
            "before": self.outcomes["before"].to_dict(),
            "after": self.outcomes["after"].to_dict(),
            "figures": None if self.figures is None else self.figures.to_dict("index"),
            "cost_before": self.cost_before,
            "cost_after": self.cost_after,
            "summary": self.summary,
            "notes": self.notes,
        }
        return dict(for_json(document))

    def __repr__(self) -> str:
        return self.summary


def scenario(
    model: Any, X: Any, changes: dict[Any, Any], y: Any = None, *, sample_weight: Any = None
) -> Scenario:
    """What a fitted model would predict for these rows if some columns changed.

    It says how the model reacts, which need not be how the world would.

    Parameters
    ----------
    model : estimator
        Any fitted scikit-learn classifier or regressor.
    X : data frame or array
    changes : dict
        For each column, "+5" or "-5" (days for a date), "+20%" or "-20%", "*1000", "=north",
        "=NA", or a function from the whole column to a new one. Arithmetic leaves gaps alone.
    y : array-like or column name, optional
        The true outcomes, to see the change in each figure if they stay as they are.
    sample_weight : array-like, optional
        How much each row counts in `outcomes` and `figures`.

    Examples
    --------
    >>> import pandas as pd
    >>> from steadfit import AutoClassifier, scenario
    >>> X, y = pd.DataFrame({"dose": range(40)}), ["ill"] * 20 + ["well"] * 20
    >>> scenario(AutoClassifier().fit(X, y), X, {"dose": "-20%"}).findings[0]
    "If 'dose' falls by 20%, the share of rows predicted 'well' goes from 50.0% to 37.5%."
    """
    warn_of_unaligned(X, y=y, sample_weight=sample_weight)
    (rows := RawRows(model, X)).view.refuse_wild(X, y, sample_weight)
    y = target_in(X, y)
    given, notes = rows.columns(changes, "changes")
    frame, words = rows.frame.copy(), {}
    for label, change in given.items():
        frame[label], words[rows.name(label)] = _changed_column(rows, label, change)
    view, outcome = rows.view, rows.view.outcome
    truth = np.empty(0) if y is None else outcome.checked_labels(y, len(frame))
    masses = check_sample_weight(sample_weight, len(frame))
    tables = [rows.as_given(each) for each in (rows.frame, frame)]
    made = [view.assess(each, truth, weights=masses / masses.max()) for each in tables]
    notes += training_notes(model, tables[0])
    if made[0].predicted.ndim != 1:
        raise InputError("A scenario needs a model that predicts one value for each row.")
    figures, costs = None, {}
    if y is not None:
        notes += _label_notes(outcome, truth)
        figures = _side_by_side(*(each.figures for each in made))
        costs = _costs(outcome, truth, [each.predicted for each in made], masses)
    return Scenario(
        outcome,
        view.kind.task,
        words,
        made[0].predicted,
        made[1].predicted,
        made[0].probabilities,
        made[1].probabilities,
        frame,
        _side_by_side(*(each.tally() for each in made)),
        figures,
        np.asarray(getattr(model, "classes_", [])).tolist(),
        view.positive,
        notes,
        **costs,
    )


def _costs(outcome: Outcome, truth: Array, predicted: list[Array], masses: Array) -> dict[str, Any]:
    """With unequal costs, a change that lets more cases through can still raise the accuracy."""
    known = ~outcome.unseen(truth)
    if outcome.positive is None or not masses[known].any():
        return {}
    if (name := outcome.cost_name(target := outcome.read(truth[known]))) is None:
        return {}
    before, after = (
        float(np.average(outcome.costs(each[known], target), weights=masses[known]))
        for each in predicted
    )
    return {"cost_name": name, "cost_before": before, "cost_after": after}


def _side_by_side(before: dict[Any, Any], after: dict[Any, Any]) -> pd.DataFrame:
    frame = pd.DataFrame({"before": before, "after": after}, dtype=float)
    return frame.assign(change=frame["after"] - frame["before"])


def _label_notes(outcome: Outcome, truth: Array) -> list[str]:
    unseen, classes = outcome.unseen(truth), outcome.class_labels
    names = listed(pd.unique(truth[unseen]))
    if unseen.all():
        raise InputError(
            f"The target holds {names}, but the model's classes are {listed(classes)}."
        )
    return [f"The model never saw {names}; such rows count as mistakes."] * bool(unseen.any())


def _changed_column(rows: RawRows, label: Hashable, change: Any) -> tuple[pd.Series, str]:
    """The new column, and the change in words that follow the column's name."""
    if callable(change):
        return _applied(rows.frame[label], change), "changes as given"
    text = change.strip().replace("−", "-") if isinstance(change, str) else ""
    if text.startswith("="):
        return _set(rows, label, change.strip()[1:].strip())
    if not text.startswith(("+", "-", "*")) or (text[0] == "*" and text.endswith("%")):
        raise InputError(
            f"Cannot read {change!r} as a change to {label!r}. Write '+5', '-20%', '*1000' or "
            "'=value', or give a function of the column."
        )
    return _moved(rows, label, text[0], text[1:].strip())


def _applied(column: pd.Series, change: Any) -> pd.Series:
    made = change(column.copy())
    if made is None or np.shape(made) not in [(), column.shape]:
        raise InputError(
            f"The function for {column.name!r} is given the whole column, and must return one "
            f"value or {len(column):,}."
        )
    if isinstance(made, pd.Series):
        return made.set_axis(column.index)
    return pd.Series(made, index=column.index)


def _moved(rows: RawRows, label: Hashable, sign: str, text: str) -> tuple[pd.Series, str]:
    column, encoding = rows.frame[label], rows.encoding(label)
    if isinstance(encoding, CategoryEncoding) or not (encoding or column.dtype.kind in "biufMm"):
        raise InputError(f"{label!r} holds categories, so it can only be set, as in '=north'.")
    size, relative = read_amount(text, *rows.described(label))
    dates = holds_dates(encoding) or column.dtype.kind == "M"
    if dates and sign == "*":
        raise InputError(f"{label!r} holds dates, which cannot be multiplied.")
    step = -size if sign == "-" else size
    factor, step = (size, 0.0) if sign == "*" else (1 + step, 0.0) if relative else (1.0, step)
    amount = f"{number_text(size * (100 if relative else 1), digits=6)}{'%' * relative}"
    verb = {"+": "rises", "-": "falls", "*": "is multiplied"}[sign]
    words = f"is {amount} day(s) {'later' if step > 0 else 'earlier'}" if dates else ""
    if encoding is None and dates:
        return column + pd.Timedelta(days=step), words
    numbers = rows.numbers(label)
    amounts = numbers if encoding is None else encoding.amounts(numbers)
    known = np.flatnonzero(~np.isnan(amounts))  # so a code such as -999 stays what it is
    moved = rows.rewritten(label, known, numbers[known] * factor + step)
    return moved, words or f"{verb} by {amount}"


def _set(rows: RawRows, label: Hashable, text: str) -> tuple[pd.Series, str]:
    column, everywhere = rows.frame[label], np.arange(len(rows.frame))
    if not text:
        raise InputError(f"No value follows = for {label!r}. To empty the column, set it to NA.")
    own = Spellings(column.dropna().unique()).find(text)
    if own is None and text in MISSING:
        return with_cells(column, everywhere, [np.nan]), "is missing in every row"
    words = f"is {quoted(text) if column.dtype.kind == 'O' else text} in every row"
    if (encoding := rows.encoding(label)) is not None:
        value = rows.value(label, text)
        if isinstance(encoding, CategoryEncoding) and value not in ("", *encoding.kind):
            raise InputError(
                f"The model knows no category {quoted(text)} of {quoted(label)}; it knows "
                f"{listed(filter(None, encoding.categories), 20)}."
            )
        return rows.rewritten(label, everywhere, np.array([value])), words
    if own is None:
        with as_input_error(f"{label!r} cannot be {text!r}: "):
            own = _like(column, text)
    return with_cells(column, everywhere, [own]), words


def _like(column: pd.Series, text: str) -> Any:
    kind = getattr(column.dtype, "categories", column).dtype.kind
    if kind == "M":
        return pd.Timestamp(text, tz=getattr(column.dtype, "tz", None))
    if kind in "biuf":
        return float(TRUTHS.get(text.casefold(), text))
    return text
