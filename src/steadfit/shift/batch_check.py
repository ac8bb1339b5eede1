"""What the check of a batch found, in figures and in words."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from steadfit.core.wording import (
    change_text,
    class_name,
    counted,
    joined,
    listed,
    number_text,
    share_text,
)
from steadfit.fitted.values import for_json
from steadfit.shift.check_tally import BatchTally

_MOST_SAID = 5
_WEAK = 1.0  # standard deviations


@dataclass(frozen=True)
class ScoreMove:
    name: str
    training: float  # the mean score
    batch: float
    interaction_effect: float  # the part of the change that a flexible model's kernel term makes
    alarm: bool

    @property
    def change(self) -> float:
        return self.batch - self.training


@dataclass(frozen=True, eq=False, repr=False)
class BatchCheck:
    """What `check` found.

    Attributes
    ----------
    alarm : bool
        Whether any column, or the mean score, has moved.
    columns : DataFrame
        A row for each column that the model reads, the clearest move first. It has the column's
        own `alarm`; its `score_effect`; a `finding` in words; a `p_value` that allows for all the
        tests made; `training` and `batch` in words; `training_mean`, `batch_mean` and their
        `shift` in standard deviations; `training_missing`, `batch_missing`; and `new_categories`.
    score : ScoreMove or None
        The score's `name`, its mean in `training` and in the `batch`, the `change`, and its own
        `alarm`. The columns' score effects and its `interaction_effect` sum to the change. Of
        several classes' scores it is the one that moved most; `score_effects` has them all.
    predicted : DataFrame or None
        The share of rows given each class, in `training` and in the `batch`.
    noticeable_shift : float
        Roughly the least move of one column, in standard deviations, that these rows would show.
    summary : str
        All this in plain words.

    Examples
    --------
    >>> import pandas as pd
    >>> from steadfit import AutoRegressor, check
    >>> X = pd.DataFrame({"area": range(30, 90)})
    >>> checked = check(AutoRegressor().fit(X, 10 * X["area"]), X + 14)
    >>> checked.alarm, round(checked.score.change)
    (True, 140)
    """

    columns: pd.DataFrame
    score: ScoreMove | None
    score_effects: pd.DataFrame
    predicted: pd.DataFrame | None
    n_rows: int
    n_training_rows: int
    noticeable_shift: float
    false_alarms: float
    notes: list[str]
    tally: BatchTally
    holds_dates: dict[str, bool]
    positive: Any  # of two classes

    @property
    def alarm(self) -> bool:
        return bool(self.moved or (self.score is not None and self.score.alarm))

    @property
    def moved(self) -> list[str]:
        """The columns that raise the alarm."""
        return list(self.columns.index[self.columns["alarm"]])

    @property
    def verdict(self) -> str:
        if self.moved:
            verb = "has" if len(self.moved) == 1 else "have"
            return f"Alarm: {listed(self.moved, _MOST_SAID)} {verb} moved since training."
        if self.alarm:
            return "Alarm: no column stands out, but together they have moved the score."
        if self.noticeable_shift > _WEAK:
            return "No alarm, but there are too few rows to tell much."
        return "No alarm: nothing has moved by enough to matter and by more than chance explains."

    @property
    def findings(self) -> list[str]:
        said = [self.verdict]
        said += [f"In {x!r}, {self.columns['finding'][x]}." for x in self.moved[:_MOST_SAID]]
        return said + self.consequences

    @property
    def consequences(self) -> list[str]:
        """What the batch does to the model's answers, and what the check could not see."""
        said = [*self._score_words(), *self._prediction_words()]
        if not self.alarm or self.noticeable_shift > _WEAK:
            said.append(
                f"With {counted(self.n_rows, 'row')} here and {self.n_training_rows:,} from "
                f"training, a move of less than about {self.noticeable_shift:.1f} standard "
                "deviations in a column can go unnoticed."
            )
        return [*said, "Only labels can show whether the model is still right."]

    @property
    def summary(self) -> str:
        return " ".join(self.findings)

    @property
    def leading_prediction(self) -> "pd.Series | None":
        """The row of `predicted` for the positive class, or for the class that changed most."""
        if (shares := self.predicted) is None:
            return None
        if self.positive is not None:
            return shares[shares.index == self.positive].iloc[0]
        return shares.iloc[(shares["batch"] - shares["training"]).abs().argmax()]

    def table(self) -> pd.DataFrame:
        """`columns` as text."""
        columns = self.columns
        table = pd.DataFrame({"Alarm": columns["alarm"].map({True: "yes", False: ""})})
        table["Training"], table["This batch"] = columns["training"], columns["batch"]
        if self.score is not None:
            largest = columns["score_effect"].abs().max() or 1.0
            decimals = int(np.clip(2 - np.floor(np.log10(largest)), 0, 8))
            table["Score effect"] = [f"{x:+z.{decimals}f}" for x in columns["score_effect"]]
        return table.assign(Finding=columns["finding"])

    def to_dict(self) -> dict[str, Any]:
        document = {
            "alarm": self.alarm,
            "rows": self.n_rows,
            "training_rows": self.n_training_rows,
            "columns": self.columns.to_dict("index"),
            "score": self.score and asdict(self.score) | {"change": self.score.change},
            "predicted": None if self.predicted is None else self.predicted.to_dict(),
            "noticeable_shift": self.noticeable_shift,
            "false_alarms": self.false_alarms,
            "summary": self.summary,
            "notes": self.notes,
        }
        return dict(for_json(document))

    def __repr__(self) -> str:
        return self.summary

    def _score_words(self) -> list[str]:
        if (score := self.score) is None:
            return []
        said = (
            f"The mean {score.name} went from {number_text(score.training)} to "
            f"{number_text(score.batch)}"
        )
        effects = self.columns["score_effect"]
        largest = effects[effects.abs().nlargest(2).index]
        largest = largest[largest.abs() > largest.abs().max() / 4]
        parts = [f"{name!r} ({change_text(x, 2)})" for name, x in largest.items()]
        return [f"{said}, moved most by {joined(parts)}." if self.alarm and parts else f"{said}."]

    def _prediction_words(self) -> list[str]:
        if (shares := self.leading_prediction) is None:
            return []
        before, after = map(share_text, shares)
        return [
            f"The share of rows predicted {class_name(shares.name)} went from {before} to {after}."
        ]
