"""What counts and amounts share: a mean that bends with the score, and is judged by deviance.

Explanations scale each contribution by (mean(η) − mean(η₀)) / (η − η₀), where η₀ is the mean
training score.

The worst mean miss within a radius is found by bisecting on the price of a move. Each row's best
move is in closed form for the negative binomial, and on a grid of 40,000 scores for the ordered
model.
"""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from steadfit.baselines.glm import glm_forecast
from steadfit.baselines.rows import Baseline
from steadfit.core.arrays import Array
from steadfit.core.errors import InputError
from steadfit.core.transport import GroundCost
from steadfit.core.wording import option
from steadfit.figures.calibration import observed_over_expected
from steadfit.figures.catalogue import Estimates
from steadfit.figures.deviance import deviances
from steadfit.figures.jackknife import Jackknife
from steadfit.outcomes.base import Adversary, Gains, Target
from steadfit.outcomes.measurement import MeasurementAssessment, Numeric
from steadfit.outcomes.phrases import Directions, ScoreWords
from steadfit.robust.misses import MissAdversary

Offers = Callable[[float], tuple[Array, Array]]  # as `MissAdversary` takes them

_LEAST_SHARE = 0.02  # of the mean, for a least-squares prediction: one of 0 or less has no deviance


class AmountAssessment(MeasurementAssessment):
    power = 1.5  # of the mean, to which Tweedie's deviance takes the variance to be proportional
    leading = ("deviance", "rmse", "mae")
    further = ("observed_over_expected", "r2", "bias", "calibration_slope")
    headline = ("deviance", "observed_over_expected", "r2")
    in_parts = ("deviance", "mae", "observed_over_expected")
    in_calibration = ("observed_over_expected", "bias", "calibration_slope", "r2")
    baselines = {
        "glm": Baseline("Tweedie GLM", partial(glm_forecast, power))
    } | MeasurementAssessment.baselines

    def rows_needed(self, parameters: int) -> None:
        """Riley's criteria take the noise to be of one size."""

    def forecast(self, forecast: Array, labels: Array | None) -> Self:
        return replace(self, predicted=np.maximum(forecast, _LEAST_SHARE * forecast.mean()))

    def leading_estimates(self, jackknife: Jackknife) -> Estimates:
        least = _LEAST_SHARE * float(self.truth.mean()) or 1e-300
        means = np.where(self.predicted > 0, self.predicted, least)
        deviance = jackknife.means(deviances(self.truth, means, self.power))
        found = {"deviance": jackknife.estimate(deviance, "positive")}
        return found | super().leading_estimates(jackknife)

    def _further_estimates(self) -> Estimates:
        ratio = observed_over_expected(self.predicted, self.truth, self.jackknife)
        return {"observed_over_expected": ratio} | super()._further_estimates()


class CountAssessment(AmountAssessment):
    power = 1.0
    baselines = AmountAssessment.baselines | {
        "glm": Baseline("Poisson GLM", partial(glm_forecast, power))
    }


@dataclass(frozen=True, eq=False)
class CurvedMean(Numeric):
    @abstractmethod
    def _offers(self, scores: Array, offsets: Array | None) -> Offers: ...

    @staticmethod
    def _around(means: Array, low: Array, high: Array, *, whole: bool) -> Array:
        """Where nearly all outcomes are 0, the mean would lie outside its own interval."""
        least, most = (np.floor(means), np.ceil(means)) if whole else (means, means)
        return np.column_stack([np.minimum(low, least) + 0.0, np.maximum(high, most) + 0.0])

    def directions(self, against: Any = None) -> Directions:
        title = "Rate ratio" if self.exposures else "Ratio of mean counts"
        is_count = issubclass(self.assessment, CountAssessment)
        return replace(super().directions(against), ratio_title=title * is_count)

    def cost_name(self, target: Target) -> str | None:
        """Where most rows are 0, the least mean miss is that of always predicting 0."""
        has_deviance = issubclass(self.assessment, AmountAssessment) and target.values.min() >= 0
        return "deviance" if has_deviance else None

    def costs(self, predicted: Array, target: Target) -> Array:
        assert issubclass(self.assessment, AmountAssessment)
        return deviances(target.values, np.maximum(predicted, 1e-300), self.assessment.power)

    @property
    def words(self) -> ScoreWords:
        return replace(
            super().words, names=["score"], meanings=["score"], unit="units of the score"
        )

    @property
    def loss_name(self) -> str:
        return self.distribution

    def with_loss(self, loss: Any) -> Self:
        if loss not in (None, self.loss_name):
            raise InputError(
                f"{loss} loss cannot be certified for this model, whose own is "
                f"{self.loss_name!r}. For least squares, refit with "
                f"{option('distribution', 'normal')}."
            )
        return self

    def error_adversary(
        self, scores: Array, target: Target, gains: Gains, cost: GroundCost
    ) -> Adversary:
        offers, gain = self._offers(scores[:, 0], target.offsets), float(gains(np.ones((1, 1)))[0])
        return MissAdversary(offers, target.values, target.masses, gain)
