"""Numeric outcomes; and the measurement with noise of one size, whose score is its mean."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import is_regressor

from steadfit.baselines.linear import least_squares_forecast, ridge_and_l1
from steadfit.baselines.trees import TREES
from steadfit.core.arrays import Array
from steadfit.core.checks import as_input_error
from steadfit.core.disclosure import round_range, round_values
from steadfit.core.errors import InputError
from steadfit.core.likeness import Likeness
from steadfit.core.moments import column_moments
from steadfit.core.transport import GroundCost
from steadfit.core.wording import option
from steadfit.figures.calibration import amount_calibration, calibration_curve, smooth_calibration
from steadfit.figures.catalogue import FIGURES, Estimates
from steadfit.figures.exhibits import Exhibit, Plot, calibration_marks
from steadfit.figures.jackknife import Jackknife, ratio
from steadfit.figures.sample_size import SampleSize, rows_for_measurements
from steadfit.outcomes.algebra import Algebra
from steadfit.outcomes.assessment import Assessment, Constant, Guess
from steadfit.outcomes.base import Adversary, Gains, Outcome, Posed, Target, check_loss
from steadfit.outcomes.exposure import unnamed_exposures
from steadfit.outcomes.labels import numeric_target
from steadfit.priors.posterior import Doubt
from steadfit.priors.sites import HeavyTailedSites, Sites
from steadfit.robust.losses.base import RowLoss
from steadfit.robust.losses.residual import HUBER_THRESHOLD, QUANTILE, Gaussian, residual_loss

_COPY_CORRELATION = 0.99999
LOSSES = ("squared", "absolute", "huber", "quantile")


class MeasurementAssessment(Assessment):
    leading: ClassVar[tuple[str, ...]] = ("rmse", "mae")
    further: ClassVar[tuple[str, ...]] = ("r2", "bias", "calibration_slope")
    headline = ("rmse", "r2", "calibration_slope")
    in_parts = ("rmse", "mae", "bias")
    in_calibration: ClassVar[tuple[str, ...]] = ("bias", "calibration_slope", "r2")
    baselines = ridge_and_l1(least_squares_forecast) | {"trees": TREES}

    @classmethod
    def guess(cls, y: Array, levels: list[Any] | None, weights: Array | None = None) -> Guess:
        return Guess(float(np.average(y, weights=weights)))

    def best_constant(self) -> Constant:
        rates, masses = self.truth / self.exposures, self.masses * self.exposures
        squares = self.guess(rates, None, masses * self.exposures)
        best = self._but_for(super().best_constant(), "rmse", squares, squares.value)
        median = float(np.quantile(rates, 0.5, method="inverted_cdf", weights=masses))
        # The median is one row's value, so it is scored as it is but named in round figures.
        return self._but_for(best, "mae", Guess(median), round_values(median, rates).item())

    def guessed(self, guess: Guess) -> Self:
        return replace(self, predicted=guess.value * self.exposures)

    @property
    def exposures(self) -> Array:
        return np.ones(len(self.truth)) if self.offsets is None else np.exp(self.offsets)

    def leading_estimates(self, jackknife: Jackknife) -> Estimates:
        misses = self.predicted - self.truth
        return {
            "rmse": jackknife.estimate(np.sqrt(jackknife.means(misses**2)), "positive"),
            "mae": jackknife.estimate(jackknife.means(np.abs(misses)), "positive"),
        }

    def _further_estimates(self) -> Estimates:
        return amount_calibration(self.predicted, self.truth, self.jackknife)

    @cached_property
    def curves(self) -> dict[str, pd.DataFrame]:
        return {"calibration": calibration_curve(self.predicted, self.truth, self.jackknife)}

    def calibration_plot(self) -> Plot:
        curve = self.curves["calibration"]
        smooth = smooth_calibration(self.predicted, self.truth, self.jackknife)
        caption, marks = calibration_marks("the prediction", curve, smooth)
        ends = np.r_[curve["predicted"], curve["observed"], smooth[0]]
        axes = "Mean prediction", "Mean of the actual values"
        return Plot(
            "Is it right on average?", caption, axes, [*marks, ("diagonal", ends.min(), ends.max())]
        )

    def rows_needed(self, parameters: int) -> SampleSize | None:
        return rows_for_measurements(parameters, self.estimates["r2"].value)

    def mistakes(self) -> tuple[str, list[Exhibit]]:
        misses = self.predicted - self.truth
        half, most = map(FIGURES["mae"].format, np.quantile(np.abs(misses), [0.5, 0.9]))
        text = f"Half of the predictions are within {half} of the truth, and nine in ten within"
        return f"{text} {most}.", [
            Plot(
                "Predicted and actual values",
                "A perfect prediction lies on the dashed line. Rows are gathered on a grid, and a "
                "larger dot holds more of them.",
                ("Predicted", "Actual"),
                [("pairs", self.predicted, self.truth)],
            ),
            Plot(
                "The size of the misses",
                "Rows to the right of zero were predicted too high.",
                ("Predicted minus actual", "Rows"),
                [("histogram", misses)],
            ),
        ]


@dataclass(frozen=True, eq=False)
class Numeric(Outcome):
    """Any outcome that is one number, and is predicted by its mean."""

    task, is_chosen_by_fit = "regression", True
    assessment: ClassVar[type[Assessment]] = MeasurementAssessment
    options: ClassVar = {"distribution": "a distribution", "exposure": "an exposure"}
    distribution: ClassVar[str]
    is_never_negative: ClassVar[bool] = False

    @classmethod
    def describes(cls, model: Any, final: Any) -> bool:
        return bool(is_regressor(model))

    @classmethod
    def _posed(cls, labels: pd.Series, levels: Any) -> Posed:
        numbers = numeric_target(labels)
        return Posed(numbers, "numbers between {:g} and {:g}".format(*round_range(numbers)))

    @classmethod
    def is_given_away(cls, target: Any, column: pd.Series) -> bool:
        if column.dtype.kind not in "iuf":
            return False
        with np.errstate(all="ignore"):  # a constant column or a gap gives NaN, which is no match
            correlation = np.corrcoef(column.to_numpy(dtype=float, na_value=np.nan), target)[0, 1]
        return bool(abs(correlation) > _COPY_CORRELATION)

    def read(self, y: Any, weights: Array | None = None) -> Target:
        with as_input_error("A regression target must be numeric: "):
            values = np.asarray(y).astype(float)
        if not np.isfinite(values).all():
            raise InputError("The target holds NaN or infinity.")
        return Target(self, values, weights)

    def labels(self, target: Target) -> Array:
        return target.values

    def _spelled(self, labels: Array, name: Any) -> Array:
        return np.asarray(numeric_target(pd.Series(labels, name=name)))

    def magnitudes(self, y: Any) -> pd.Series:
        cells = pd.Series(np.asarray(y, dtype=object).ravel(), dtype=object)
        name = next(iter(getattr(y, "columns", ())), getattr(y, "name", None))
        return pd.to_numeric(cells, errors="coerce").astype(float).rename(name)

    @classmethod
    def notes_on_inputs(cls, y: Array, columns: Mapping[str, Array]) -> list[str]:
        return unnamed_exposures(y.astype(float), columns)

    def on_scale(self, scores: Array, offsets: Array | None = None) -> Array:
        columns = scores.reshape(len(scores), -1).T
        found = [self.predict(column[:, None], offsets) for column in columns]
        return np.column_stack(found).reshape(scores.shape)

    def errors(self, scores: Array, target: Target) -> Array:
        return np.asarray(np.abs(self.predict(scores, target.offsets) - target.values))

    def effects(self, start: Array, moves: Array) -> dict[str, Array]:
        columns = super().effects(start, moves)
        if self.is_never_negative:
            ratios = self._ratios(start, moves)
            columns |= zip(["ratio", "ratio_low", "ratio_high"], ratios, strict=True)
        return columns

    def _ratios(self, start: Array, moves: Array) -> Array:
        return ratio(self.on_scale((start + moves).T).T, self.predict(start[:, None]))


@dataclass(frozen=True, eq=False)
class Measurement(Numeric):
    loss_option: Any = "squared"
    quantile: float = QUANTILE
    huber_threshold: float = HUBER_THRESHOLD

    distribution = "normal"
    has_noise = True
    usual_variance = 0.15  # of the target's own
    error_name = "squared error"

    def loss(self, target: Target) -> RowLoss:
        options = {"quantile": self.quantile, "huber_threshold": self.huber_threshold}
        return residual_loss(self.loss_option, target.values, target.masses, **options)

    def likelihood(self, target: Target, trained_on: Target | None = None) -> RowLoss:
        trained_on = trained_on or target
        loss = Gaussian(trained_on.values, trained_on.masses)
        loss.target = (target.values - loss.score_origin) / loss.score_unit
        loss.weights = target.masses
        return loss

    def sites(self, target: Target, *, heavy_tails: bool) -> Sites:
        """A kernel or a pair can chase a wild target. Otherwise a large miss is often a pair's."""
        columns = target.values.reshape(len(target), -1)
        moments = column_moments(columns, target.masses)
        standard = (columns - moments.mean) / np.sqrt(np.mean(moments.scale**2))
        return (HeavyTailedSites if heavy_tails else Sites)(standard.T, target.counts)

    def strata(self, target: Target) -> Likeness:
        return Likeness.of_continuous(target.values.reshape(len(target), -1)[:, 0])

    def fared(self, target: Target, trained_on: Target, draws: Array, extra: Array) -> Array:
        """Each row's miss."""
        loss = self.likelihood(target, trained_on)
        said = loss.score_origin + loss.score_unit * draws.mean(axis=0)[:, 0]
        return np.asarray(target.values - said)

    def log_likelihood(self, fared: Array, counts: Array) -> float:
        return float(-counts.sum() * np.log(counts @ fared**2 + 1e-300) / 2)

    def softened(
        self, target: Target, trained_on: Target, draws: Array, extra: Array, weight: float
    ) -> tuple[Array, Target]:
        values = target.values - weight * self.fared(target, trained_on, draws, extra)
        return np.arange(len(target)), replace(target, values=values)

    def predict(self, scores: Array, offsets: Array | None = None) -> Array:
        return scores[:, 0]

    def interval(
        self, scores: Array, doubt: Doubt, confidence: float, offsets: Array | None = None
    ) -> Array:
        """Of the outcome: conformal, and wider the further a row is from the training rows."""
        misses, noise = doubt.posterior.misses, doubt.posterior.noise
        assert misses is not None
        assert noise is not None
        rank = int(np.ceil(confidence * (len(misses) + 1) - 1e-9))
        if rank > len(misses):
            raise InputError(
                f"The model's {len(misses):,} held-out misses support a confidence of at most "
                f"{np.floor(1e4 * len(misses) / (len(misses) + 1)) / 1e4:g}; got {confidence:g}."
            )
        half = misses[rank - 1] * np.sqrt(noise + doubt.variances())
        return np.hstack([scores - half, scores + half])

    @property
    def loss_title(self) -> str:
        return f"Mean {self.loss_name} loss"

    def with_loss(self, loss: Any) -> Self:
        return self if loss is None else replace(self, loss_option=check_loss(loss, LOSSES))

    @property
    def usual_order(self) -> int:
        return 2 if self.loss_name == "squared" else 1

    def check_ball(self, cost: GroundCost, target: Target) -> None:
        super().check_ball(cost, target)
        if cost.order < self.usual_order:
            raise InputError("Squared loss is unbounded over an order=1 ball; use order=2.")

    @property
    def _takes_order_two(self) -> bool:
        return self.loss_name in ("squared", "absolute")

    def error_adversary(
        self, scores: Array, target: Target, gains: Gains, cost: GroundCost
    ) -> Adversary:
        return self.with_loss("absolute").loss_adversary(scores, target, gains, cost)

    def expressions(self, algebra: Algebra, scores: list[str]) -> list[str]:
        return scores

    def rules(self, number: Callable[[float], str]) -> list[str]:
        return ["The prediction is the score."]


class Floored(Measurement):
    """A measurement that is never negative. Its radius certificate is of the score, unfloored."""

    is_never_negative, is_exact_in_ball = True, False

    def check_ball(self, cost: GroundCost, target: Target) -> None:
        """The floor only brings a prediction nearer to a target that is not negative."""
        super().check_ball(cost, target)
        if target.values.min() < 0:
            raise InputError(
                "The target is negative in some rows, and this model never predicts below 0, so a "
                f"radius gives no bound. Refit with {option('distribution', 'normal')}."
            )

    def adapted(self, before: Array, after: Array, target: Target) -> Outcome:
        return self if target.values.min() >= 0 else Measurement()

    def predict(self, scores: Array, offsets: Array | None = None) -> Array:
        return np.maximum(scores[:, 0], 0.0)

    def interval(
        self, scores: Array, doubt: Doubt, confidence: float, offsets: Array | None = None
    ) -> Array:
        return np.maximum(super().interval(scores, doubt, confidence), 0.0)

    def losses(self, scores: Array, target: Target) -> Array:
        return super().losses(np.maximum(scores, 0.0), target)

    def rate(self, start: Array, end: Array, offsets: Array | None = None) -> Array:
        return np.where(np.minimum(start, end) >= 0, 1.0, super().rate(start, end))

    def expressions(self, algebra: Algebra, scores: list[str]) -> list[str]:
        return [algebra.largest(algebra.step("floor", [("floor", "0"), ("unfloored", scores[0])]))]

    def rules(self, number: Callable[[float], str]) -> list[str]:
        return ["The prediction is the score, or 0 if that is negative."]
