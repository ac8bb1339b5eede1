"""How sentences speak of an outcome's scores, predictions and errors."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from steadfit.core.arrays import Array
from steadfit.core.wording import change_text, class_name, counted, number_text, share_text

Tile = tuple[str, str, str]  # a title, a figure and a remark


@dataclass(frozen=True, eq=False)
class ScoreWords:
    """Each list has an entry a score."""

    towards: list[str]  # what a rise in it speaks for
    names: list[str]  # of the score times the outcome's `sign`
    meanings: list[str]  # the same, where that must be understood on its own
    subject: str  # what a monotone effect raises or lowers
    unit: str = "log-odds"
    scale: str = "score, in log-odds"  # what `on_scale` gives


@dataclass(frozen=True, eq=False)
class Directions:
    """The combinations of the scores that a reader is shown, and what a rise in each means."""

    weights: Array  # (directions, scores)
    words: list[str]
    title: str  # of an effect along them
    axis: str  # the same, in fewer words
    classes: list[Any]  # the class whose odds each raises, if they are set against one
    against: Any = None
    ratio_title: str = ""  # of the ratios of means, if readers expect them in place of changes


class Phrases:
    """For predictions that are numbers. A pair holds the words without labels, then with them."""

    in_shares = False  # whether errors, and tallies of the predictions, are shares of the rows
    most_error: float | None = None
    figure = "mae"  # the one that is written like an error
    measures = "Average move", "Average miss"
    at_most = "the average move is at most {}", "the average miss is at most {}"
    certified, state = "The average miss is at most {}", "the average miss is {}"
    heading, axis = "Average miss", "average miss"

    def error_text(self, error: float) -> str:
        return number_text(error)

    def failure(self, error: float) -> float:
        """The error at which a model that now has this one has plainly failed."""
        return 2 * error

    def levels(self, error: float) -> list[float]:
        """A few that are worse than this one."""
        return [factor * error for factor in (1.1, 1.25, 1.5, 2)]

    def stability(self, stable: Array, ranges: Array | None) -> str:
        assert ranges is not None
        widths = np.diff(ranges)
        return (
            f"A prediction stays within a range that is {number_text(widths.mean())} wide on "
            f"average, and {number_text(widths.max())} at most."
        )

    def change(self, tallies: pd.DataFrame, before: Array, after: Array) -> tuple[str, str]:
        """A clause on the leading tallies, and a sentence on the rows' own predictions."""
        old, new, change = tallies.iloc[0]
        return (
            f"the mean prediction goes from {number_text(old, 4)} to {number_text(new, 4)} "
            f"({change_text(change)})",
            f"No prediction moves by more than {number_text(np.abs(after - before).max())}.",
        )

    def change_tiles(self, tallies: pd.DataFrame, changed: Array) -> list[Tile]:
        before, after, _ = (number_text(each, 4) for each in tallies.iloc[0])
        return [("Mean prediction", after, f"{before} before")]


class ClassPhrases(Phrases):
    """For predictions that are right or wrong."""

    in_shares, most_error, figure = True, 1.0, "accuracy"
    measures = "Changed", "Wrong"
    at_most = "at most {} of the predictions change", "at most {} of the predictions are wrong"
    certified, state = "At most {} are predicted wrongly", "{} are wrong"
    heading, axis = "Rows wrong", "share of rows wrong"

    def error_text(self, error: float) -> str:
        return share_text(error)

    def failure(self, error: float) -> float:
        return (1 + error) / 2  # half of the right rows have gone wrong

    def levels(self, error: float) -> list[float]:
        rates = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)
        return [rate for rate in rates if rate > error + 0.02 or rate == 1][:5]

    def stability(self, stable: Array, ranges: Array | None) -> str:
        kept = f"{counted(int(stable.sum()), 'row')} ({share_text(stable.mean())})"
        return f"The prediction cannot change for {kept}."

    def change(self, tallies: pd.DataFrame, before: Array, after: Array) -> tuple[str, str]:
        changed = before != after
        shares = ", and ".join(
            f"{class_name(label)} goes from {share_text(old)} to {share_text(new)}"
            for label, (old, new, _) in tallies.iterrows()
        )
        return (
            f"the share of rows predicted {shares}",
            f"The prediction changes for {changed.sum():,} of the "
            f"{counted(len(changed), 'row')} ({share_text(changed.mean())}).",
        )

    def change_tiles(self, tallies: pd.DataFrame, changed: Array) -> list[Tile]:
        before, after, _ = map(share_text, tallies.iloc[0])
        counts = f"{changed.sum():,} of {counted(len(changed), 'row')}"
        return [
            (f"Predicted {class_name(tallies.index[0])}", after, f"{before} before"),
            ("Predictions that change", share_text(changed.mean()), counts),
        ]


class RiskPhrases(Phrases):
    """For risks by a horizon, whose error is the Brier score."""

    figure = "brier"
    measures = "Average move", "Brier score"
    at_most = "the average move is at most {}", "the Brier score is at most {}"
    certified, state = "The Brier score is at most {}", "the Brier score is {}"
    heading = axis = "Brier score"


NUMBERS, CLASSES, RISKS = Phrases(), ClassPhrases(), RiskPhrases()
