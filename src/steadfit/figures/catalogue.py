"""Every figure's name, meaning and format."""

from collections.abc import Iterable
from dataclasses import asdict, astuple, dataclass
from typing import Any

import numpy as np

from steadfit.figures.jackknife import Estimate

SMALLEST_PROBABILITY = 1e-15
NIL = 1e-4  # of its interval's width: a smaller estimate is only rounding


@dataclass(frozen=True)
class Figure:
    title: str
    meaning: str
    higher_is_better: bool = False
    is_share: bool = False
    has_units: bool = False  # so it may be of any size
    ideal: int | None = None  # for a figure that can be too high as well as too low

    @property
    def in_a_sentence(self) -> str:
        is_name = self.title.isupper() or self.title.startswith(("Brier", "Harrell", "Uno"))
        return self.title if is_name else self.title.lower()

    @property
    def aim(self) -> str:
        if self.ideal is not None:
            return f"ideally {self.ideal}"
        return f"{'higher' if self.higher_is_better else 'lower'} is better"

    def interval(self, estimate: Estimate) -> str:
        if estimate.low is None:
            return ""
        return f"{self.format(estimate.low)} to {self.format(estimate.high)}"

    def moved(self, estimate: Estimate, value: float | None) -> Estimate:
        """The interval of a loss or a share, around another estimate of it."""
        if value is None or estimate.value is None or estimate.low is None or estimate.high is None:
            return Estimate(value)
        low, high = (end + value - estimate.value for end in (estimate.low, estimate.high))
        return Estimate(value, max(low, 0.0), min(high, 1.0 if self.higher_is_better else high))

    def value(self, estimate: Estimate) -> str:
        """What is nothing beside its own interval, such as a bias on training rows, reads as 0."""
        value, low, high = astuple(estimate)
        is_nil = low is not None and low < 0 and abs(value) < NIL * (high - low)
        return self.format(0.0 if is_nil else value)

    def with_interval(self, estimate: Estimate) -> str:
        return f"{self.value(estimate)} ({self.interval(estimate)})".removesuffix(" ()")

    def format(self, value: float | None, *, signed: bool = False) -> str:
        if value is None:
            return "n/a"
        sign = "+" if signed else ""
        if self.is_share:
            return format(value, f"{sign}z.1%")
        if value == 0 or (0.01 if self.has_units else 0) <= abs(value) < 100:
            return format(value, f"{sign}z.3f")
        return format(value, f"{sign},.0f" if 100 <= abs(value) < 1e12 else f"{sign}.3g")


FIGURES = {
    "log_loss": Figure(
        "Log-loss", "how surprised the model is by the true class; confident mistakes cost most"
    ),
    "accuracy": Figure("Accuracy", "the share of rows predicted exactly right", True, True),
    "auc": Figure("AUC", "the chance that a row with the outcome ranks above one without", True),
    "c_index": Figure(
        "Harrell's C", "the chance that, of two rows, the riskier has the event first", True
    ),
    "uno_c": Figure(
        "Uno's C", "like Harrell's, but up to the horizon and unswayed by censoring", True
    ),
    "rank_error": Figure("Rank error", "how many levels a prediction is off, on average"),
    "rmse": Figure(
        "RMSE",
        "the typical miss, in the target's units, with large misses stressed",
        has_units=True,
    ),
    "deviance": Figure(
        "Deviance",
        "the miss, weighed by the size of the prediction: Poisson's for small counts, and "
        "Tweedie's with power 1.5 for amounts",
        has_units=True,
    ),
    "mae": Figure("MAE", "the average miss, in the target's units", has_units=True),
    "r2": Figure("R²", "the share of the target's variance in these rows that is explained", True),
    "bias": Figure("Bias", "the prediction minus the truth, on average", has_units=True, ideal=0),
    "brier": Figure("Brier score", "the mean squared gap between a probability and the outcome"),
    "observed_over_expected": Figure(
        "Observed / expected", "the total that occurred over the total that was predicted", ideal=1
    ),
    "calibration_intercept": Figure(
        "Calibration intercept",
        "the shift in log-odds that would make it right on average",
        ideal=0,
    ),
    "calibration_slope": Figure(
        "Calibration slope",
        "below 1 if the predictions are too extreme, and above 1 if they are too timid",
        ideal=1,
    ),
    "average_precision": Figure(
        "Average precision", "the positive predictive value, averaged over all thresholds", True
    ),
    "sensitivity": Figure("Sensitivity", "the share of the cases that are flagged", True, True),
    "specificity": Figure(
        "Specificity", "the share of the other rows that are cleared", True, True
    ),
    "ppv": Figure(
        "Positive predictive value", "the share of the flagged rows that are cases", True, True
    ),
    "npv": Figure(
        "Negative predictive value", "the share of the cleared rows that are not cases", True, True
    ),
}
DECISIONS = ("sensitivity", "specificity", "ppv", "npv")
Figures = dict[str, float | None]
Estimates = dict[str, Estimate]
Intervals = dict[str, tuple[float, float] | None]


def figure_titles(names: Iterable[str]) -> list[str]:
    return [FIGURES[name].title for name in names]


def values_of(estimates: Estimates) -> Figures:
    return {name: each.value for name, each in estimates.items()}


def intervals_of(estimates: Estimates) -> Intervals:
    return {
        name: None if each.low is None or each.high is None else (each.low, each.high)
        for name, each in estimates.items()
    }


def as_json(estimates: Estimates) -> dict[str, Any]:
    return {"figures": values_of(estimates), "intervals": intervals_of(estimates)}


def as_row(estimates: Estimates) -> dict[str, float]:
    """One row, with `auc`, `auc_low`, `auc_high` and so on."""
    return {
        f"{name}_{end}".removesuffix("_value"): np.nan if number is None else number
        for name, each in estimates.items()
        for end, number in asdict(each).items()
    }
