"""Whether a new, unlabelled batch looks like the rows that a model was trained on."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from steadfit.core.checks import check_number
from steadfit.core.errors import InputError
from steadfit.core.wording import (
    number_text,
    option,
    quoted,
    share_text,
)
from steadfit.fitted.profile import Profile
from steadfit.fitted.values import cell_text, holds_dates
from steadfit.fitted.view import ModelView
from steadfit.preparation.findings import Findings
from steadfit.shift import check_signs
from steadfit.shift.batch_check import BatchCheck, ScoreMove
from steadfit.shift.check_signs import Constant, Sign
from steadfit.shift.check_tally import BatchTally, CategoryTally, ColumnTally

FALSE_ALARMS = 0.05
# The parts of that allowance: for columns that move, for those stuck at a value, for the score.
_MOVED, _STUCK, _SCORE = 0.35, 0.55, 0.1
_ROUNDING = 1e-12  # of the score's spread
_FAR_OUT = 20  # in widths of the training range
_UNLIKELY = 0.05  # a sign that is likelier than this by chance gets no mention


def check(model: Any, X: Any, *, false_alarms: float = FALSE_ALARMS) -> BatchCheck:
    """Compare a batch with the model's summaries of its training rows. It needs no labels.

    A column raises the alarm if it has moved by more than chance explains, and by enough to matter.
    A change in how the outcome depends on the columns cannot be seen without labels.

    Parameters
    ----------
    model : estimator
        An Auto model, or a model that `steadfit fit` saved.
    X : data frame or array
    false_alarms : float, default=0.05
        The most that the alarm may sound, over all columns, for batches drawn like the training
        rows.

    Examples
    --------
    >>> import pandas as pd
    >>> from steadfit import AutoClassifier, check
    >>> X = pd.DataFrame({"dose": range(1, 41), "ward": ["east", "west"] * 20})
    >>> model = AutoClassifier().fit(X, ["ill"] * 20 + ["well"] * 20)
    >>> check(model, X[::3]).alarm
    False
    >>> check(model, X.assign(dose=X["dose"] * 1000)).columns.loc["dose", "finding"]
    'values are about 1000 times larger; check the units'
    """
    checker = BatchChecker(model, false_alarms)
    checker.add(X)
    return checker.result()


class BatchChecker:
    """Takes a batch in any number of chunks, which do not change the result."""

    def __init__(self, model: Any, false_alarms: float = FALSE_ALARMS) -> None:
        self._level = check_number(option("false_alarms"), false_alarms, above=0, below=1)
        check_is_fitted(model)
        view = ModelView.of(model)
        if view.prepared is None:
            raise InputError(
                "A batch check needs the summaries of its training rows that an Auto model, or one "
                f"saved by `steadfit fit`, keeps. A {type(view.final).__name__} has none."
            )
        self._profile: Profile = view.prepared.required("profile_", "A batch check")
        preparation = view.prepared.preparation_
        self._view = view
        self._dates = {
            each.name: holds_dates(each) for each in [*preparation.encodings_, *view.exposures]
        }
        self._findings = Findings(preparation)
        self._tally = BatchTally(ModelView.of(view.prepared))

    def add(self, X: Any) -> None:
        typed = self._findings.read(rows := self._view.raw_table(X), judge_ranges=False)
        exposures = {x.name: x.read(rows, checked=False) for x in self._view.outcome.exposures}
        self._tally.add(typed | exposures)

    def result(self) -> BatchCheck:
        tally, profile = self._tally, self._profile
        effects, move = self._score_effects()
        columns = self._columns()
        columns.insert(1, "score_effect", effects[move.name] if move else np.nan)
        columns = columns.sort_values(["alarm", "p_value", "_size"], ascending=[False, True, False])
        predicted = None
        if tally.predicted.any():
            shares = {"training": profile.predicted, "batch": tally.predicted / tally.n_rows}
            predicted = pd.DataFrame(shares, index=tally.view.outcome.class_labels)
        notes = self._findings.notes(new_categories=False, shifts=False)
        if move is None:
            notes.append("This model's score is no sum over columns, so they have no score effect.")
        if profile.had_weights:
            notes.append("The training rows had weights, and the batch is compared with that mix.")
        level = self._level * _MOVED / len(columns)
        fewest = min(map(self._worth, tally.columns.values()))
        return BatchCheck(
            columns.drop(columns="_size"),
            move,
            effects.loc[columns.index],
            predicted,
            tally.n_rows,
            profile.n_rows,
            check_signs.noticeable_shift(tally.n_rows, fewest, level),
            self._level,
            notes,
            tally,
            self._dates,
            self._view.positive,
        )

    def _worth(self, tally: ColumnTally) -> float:
        """The independent training rows that would leave as much to chance as subjects do, in
        training and in a batch like it."""
        effect, n_trained = tally.trained.design_effect, self._profile.effective_rows
        return n_trained / (effect + (effect - 1) * n_trained / tally.n_rows)

    def _columns(self) -> pd.DataFrame:
        tallies = self._tally.columns
        constants = {
            name: check_signs.constant_chances(tally, self._worth(tally), is_date=self._dates[name])
            for name, tally in tallies.items()
        }
        rows = []
        for name, tally in tallies.items():
            signs = check_signs.column_signs(tally, self._worth(tally), is_date=self._dates[name])
            mentioned = [sign for sign in signs if sign.size >= 1 and sign.chance <= _UNLIKELY]
            signs = [replace(sign, chance=sign.chance * len(tallies) / _MOVED) for sign in signs]
            if (stuck := constants[name].found) is not None:
                signs.insert(0, _among_constants(stuck, list(constants.values())))
                mentioned.insert(0, stuck)
            raised = [sign for sign in signs if sign.size >= 1 and sign.chance <= self._level]
            words = next((sign.words for sign in raised or mentioned), "")
            is_explained = self._dates[name] or words.endswith(check_signs.CHECK_UNITS)
            far = "" if is_explained or stuck is not None else _far_out(tally)
            rows.append(
                {
                    "alarm": bool(raised),
                    "finding": "; ".join(filter(None, [words or _novelty(tally), far])),
                    "p_value": min([1.0, *(sign.chance for sign in signs)]),
                    "_size": max([0.0, *(sign.size for sign in signs)]),
                    **_facts(tally, is_date=self._dates[name]),
                }
            )
        return pd.DataFrame(rows, index=pd.Index(list(tallies), name="column"))

    def _score_effects(self) -> tuple[pd.DataFrame, ScoreMove | None]:
        """Of several scores, the one whose mean has moved most is singled out."""
        tally, profile, index = self._tally, self._profile, list(self._tally.columns)
        if not tally.scores:
            return pd.DataFrame(index=index), None
        names = tally.view.outcome.words.names
        trained = np.array([column.term_means for column in profile.columns.values()])
        moves = tally.sign * (tally.term_sums / tally.n_rows - trained)
        noise = _ROUNDING * np.array([each.trained.spread for each in tally.scores])
        moves = np.where(np.abs(moves) > noise, moves, 0.0)
        effects = pd.DataFrame(np.pad(moves, [(0, len(profile.exposures)), (0, 0)]), index, names)
        place = int(np.argmax([abs(each.mean - each.trained.mean) for each in tally.scores]))
        moved = tally.scores[place]
        chance, size = check_signs.score_sign(moved, self._worth(moved))
        assert profile.interaction_means is not None
        interactions = tally.interaction_sums / tally.n_rows - profile.interaction_means
        interactions = np.where(np.abs(interactions) > noise, interactions, 0.0)
        has_moved = abs(moved.mean - moved.trained.mean) > noise[place]
        return effects, ScoreMove(
            names[place],
            moved.trained.mean,
            moved.mean if has_moved else moved.trained.mean,
            float(tally.sign * interactions[place]) + 0.0,
            bool(size >= 1 and chance * len(names) <= _SCORE * self._level),
        )


def _among_constants(stuck: Sign, constants: list[Constant]) -> Sign:
    """Only columns that could be stuck by as small a chance add to the odds of a false alarm."""
    chances = [
        each.commonest if each.commonest <= stuck.chance else min(each.other, stuck.chance)
        for each in constants
    ]
    return replace(stuck, chance=max(sum(chances), stuck.chance) / _STUCK)


def _novelty(tally: ColumnTally) -> str:
    """What training never had is worth a word, however rare."""
    if isinstance(tally, CategoryTally) and tally.n_new:
        share = share_text(tally.n_new / tally.n_rows)
        return f"{share} of cells are new categories{tally.examples}"
    if tally.n_missing and not tally.trained.missing:
        return f"{share_text(tally.n_missing / tally.n_rows)} of cells are missing, which is new"
    return ""


def _far_out(tally: ColumnTally) -> str:
    """Such as a code for a missing value, which a few rows can hold without raising the alarm."""
    if isinstance(tally, CategoryTally) or not tally.n_known or tally.trained.quantiles is None:
        return ""
    low, high = tally.trained.quantiles[[0, -1]]
    if max(low - tally.least, tally.most - high) <= _FAR_OUT * (high - low):
        return ""
    value, end = (tally.most, high) if tally.most - high > low - tally.least else (tally.least, low)
    reached, seen = (cell_text(x, is_date=False, digits=8) for x in (value, end))
    if reached.strip("-9"):  # no code, so perhaps one row's own value
        reached = f"about {number_text(float(f'{value:.1g}'))}"
    return f"values reach {reached}, where training stopped at about {seen}"


def _facts(tally: ColumnTally, *, is_date: bool) -> dict[str, Any]:
    trained, means, shift, new = tally.trained, [np.nan, np.nan], np.nan, []
    usual = ["", ""]
    if isinstance(tally, CategoryTally):
        new = list(tally.new_names)
        if tally.shares:
            shares = np.array([list(tally.shares.values()), tally.counts / tally.n_rows])
            place = np.abs(shares[1] - shares[0]).argmax()
            usual = [
                f"{share_text(x)} {quoted(list(tally.shares)[place])}" for x in shares[:, place]
            ]
    else:
        means = [trained.mean if trained.bins else np.nan, tally.mean]
        usual = ["" if np.isnan(x) else cell_text(x, is_date=is_date) for x in means]
        shift = (means[1] - means[0]) / trained.spread if trained.spread else np.nan
    return {
        "training": usual[0],
        "batch": usual[1],
        "training_mean": means[0],
        "batch_mean": means[1],
        "shift": shift,
        "training_missing": trained.missing,
        "batch_missing": tally.n_missing / tally.n_rows,
        "new_categories": new,
    }
