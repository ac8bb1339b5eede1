"""Which distribution a numeric target gets, and why.

The ordered model is for a target that is never negative and holds small whole numbers, is often 0,
has a long tail or lies near 0. Small means a mean of at most 10; often 0, at least 5% of rows; a
long tail, skewness above 1 with a standard deviation above a quarter of the mean; near 0, one above
half the mean. Least squares stays if a leave-one-out ridge fit, with or without hinges, leaves
under 0.1% of the variance, or under 10% with even noise.
"""

import numpy as np
from scipy import stats
from sklearn.linear_model import RidgeCV

from steadfit.auto.fit_data import ReadRows
from steadfit.core.arrays import Array
from steadfit.core.checks import check_choice
from steadfit.core.errors import InputError
from steadfit.core.wording import option, quoted
from steadfit.fitted.terms import take_rows
from steadfit.outcomes.amount import OrderedNumber
from steadfit.outcomes.count import Count
from steadfit.outcomes.exposure import Exposure
from steadfit.outcomes.measurement import Floored, Measurement, Numeric

DISTRIBUTIONS = ("auto", "normal", "ordered", "negative_binomial")

_FEWEST_ROWS, _MOST_ROWS, _MOST_BENT = 20, 500, 40
_ZEROS, _SMALL_COUNT, _SKEWNESS = 0.05, 10, 1.0
_WIDE, _SLIGHT = 0.5, 0.25  # standard deviations, over the mean
# Shares of the variance that a sum of the columns leaves: with noise of one size, and with any.
_NEARLY_EXACT, _EXACT = 0.1, 1e-3
_UNEVEN = 1.5  # the mean miss among the highest third of the fits, over that among the lowest


def check_distribution(distribution: str, exposure: object) -> None:
    check_choice(option("distribution"), distribution, DISTRIBUTIONS)
    if exposure is not None and distribution in ("normal", "ordered"):
        raise InputError(
            f"{option('exposure')} needs the negative binomial, whose mean is proportional to it, "
            f"and not {option('distribution', distribution)}."
        )


def choose_outcome(
    asked: str, exposure: Exposure | None, values: Array, weights: Array | None, read: ReadRows
) -> tuple[Numeric, list[str]]:
    """And a note on the choice, if it was left open."""
    if exposure is not None:
        return Count(exposure), [
            f"With the exposure {quoted(exposure.name)}, the distribution is negative binomial: "
            "the mean is proportional to that column, and effects are for one unit of it."
        ]
    outcome, notes = _without_exposure(asked, values, weights, read)
    return outcome, notes + outcome.notes_on_inputs(values, read.typed)


def _without_exposure(
    asked: str, values: Array, weights: Array | None, read: ReadRows
) -> tuple[Numeric, list[str]]:
    if asked in ("normal", "negative_binomial"):
        return Measurement() if asked == "normal" else Count(), []
    if asked == "ordered":
        if (ordered := OrderedNumber.learn(values, weights)) is None:
            raise InputError(
                "The ordered distribution needs at least three rows on each side of some value "
                f"of the target. Use {option('distribution', 'normal')}."
            )
        return ordered, []
    normal = "The distribution is normal (least squares), because"
    if values.min() < 0:
        return Measurement(), [f"{normal} the target can be negative."]
    if not (sign := _sign_of_an_amount(values)):
        reason = "the target is an ordinary measurement"
    elif len(values) < _FEWEST_ROWS or (ordered := OrderedNumber.learn(values, weights)) is None:
        reason = "too few rows show the target's shape"
    elif _is_plain_sum(values, read):
        reason = "the target is almost exactly a sum of the columns' effects"
    else:
        return ordered, [
            f"The distribution is ordered, because the target is never negative and {sign}. "
            f"Predictions stay within its training range; {option('distribution', 'normal')} "
            "gives least squares."
        ]
    return Floored(), [f"{normal} {reason}. It is never negative, so no prediction is."]


def _sign_of_an_amount(values: Array) -> str:
    """Empty for an ordinary measurement."""
    shares = values / values.mean()
    if values.mean() <= _SMALL_COUNT and (values == np.rint(values)).all():
        return "holds small whole numbers"
    if np.mean(values == 0) >= _ZEROS:
        return "is often 0"
    if shares.std() > _SLIGHT and stats.skew(shares) > _SKEWNESS:
        return "has a long upper tail"
    return "lies near 0 for its spread" if shares.std() > _WIDE else ""


def _is_plain_sum(values: Array, read: ReadRows) -> bool:
    """Bins would blur such a target, and could not follow its trend. A ridge fit judges this."""
    some = np.sort(np.random.default_rng(0).permutation(len(values))[:_MOST_ROWS])
    plain = read.preparation.untamed(read.typed, far=True)
    rows, y = plain.encode(take_rows(read.typed, some)), values[some] / values.mean()
    numbers = rows[:, ~plain.indicators_]
    designs = [rows]
    if 0 < numbers.shape[1] <= _MOST_BENT:
        knots = np.quantile(numbers, [0.25, 0.5, 0.75, 0.9], axis=0)
        designs.append(np.hstack([rows, *(np.maximum(numbers - each, 0.0) for each in knots)]))
    for design in designs:
        ridge = RidgeCV(np.logspace(-4, 2, 4)).fit(design, y)  # scored with each row left out
        if (left := -ridge.best_score_) < _NEARLY_EXACT * y.var():
            fits = ridge.predict(design)
            low, _, high = np.array_split(np.abs(y - fits)[np.argsort(fits)], 3)
            if left < _EXACT * y.var() or high.mean() < _UNEVEN * low.mean():
                return True
    return False
