"""A count whose mean is exp(score) times an exposure: the negative binomial model.

The mean is exposure × exp(min(η, cap) + δ), and the variance is μ + μ²/θ. θ maximises the
leave-one-out likelihood. The loss is divided by its largest slope, max(y, θ), for the Wasserstein
fit. The cap is the highest training score plus 0.2, rounded up.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import stats

from steadfit.core.arrays import Array
from steadfit.core.likeness import Likeness
from steadfit.core.wording import option, quoted
from steadfit.outcomes.algebra import Algebra
from steadfit.outcomes.base import Posed, Target
from steadfit.outcomes.exposure import Exposure, refuse_rows
from steadfit.outcomes.means import CountAssessment, CurvedMean, Offers
from steadfit.outcomes.phrases import Directions, ScoreWords
from steadfit.priors.posterior import Doubt
from steadfit.priors.sites import CountSites, Sites
from steadfit.robust.losses.base import RowLoss
from steadfit.robust.losses.counts import NegativeBinomial

_HEADROOM = 0.2  # above the highest training score
_MOST_DOUBT = 2.0  # as the variance of a score


@dataclass(frozen=True, eq=False)
class Count(CurvedMean):
    exposure: Exposure | None = None
    shape: float = 1.0  # the variance is mean + mean² / shape
    cap: float = np.inf  # of the score, since a log link blows up on far-out rows
    shift: float = 0.0  # of the score, with which the means of the training rows add up

    distribution = "negative_binomial"
    assessment, is_never_negative = CountAssessment, True
    usual_variance = 0.3

    @classmethod
    def _posed(cls, labels: pd.Series, levels: Any) -> Posed:
        cls().read((posed := super()._posed(labels, levels)).target)
        return posed

    def read(self, y: Any, weights: Array | None = None) -> Target:
        counts = (target := super().read(y, weights)).values.ravel()
        rule = "A negative binomial model needs counts, which are whole numbers from 0"
        refuse_rows(counts < 0, counts, y, rule)
        advice = (
            " For an amount or a rate, make the target that of one unit of exposure, and give the "
            f"exposure as {option('sample_weight')}, not as {option('exposure')}."
        )
        refuse_rows(counts != np.rint(counts), counts, y, rule, advice)
        return target

    @property
    def exposures(self) -> list[Exposure]:
        return [] if self.exposure is None else [self.exposure]

    def likelihood(self, target: Target, trained_on: Target | None = None) -> RowLoss:
        return NegativeBinomial(target.values, target.masses, _offsets(target), self.shape)

    def sites(self, target: Target, *, heavy_tails: bool) -> Sites:
        return CountSites(target.values, target.counts, _offsets(target))

    def tuned(self, sites: Sites) -> Self:
        assert isinstance(sites, CountSites)
        return replace(self, shape=sites.shape)

    def strata(self, target: Target) -> Likeness:
        return Likeness.of_continuous(target.values * np.exp(-_offsets(target)))

    def as_columns(self, target: Target) -> Array:
        return self.strata(target).ranks[:, None].astype(float)

    def softened(
        self, target: Target, trained_on: Target, draws: Array, extra: Array, weight: float
    ) -> tuple[Array, Target]:
        """The loss is straight in the count, so a mean stands for a whole distribution."""
        believed = np.exp(draws[..., 0] + _offsets(target)).mean(axis=0)
        values = (1 - weight) * target.values + weight * believed
        return np.arange(len(target)), replace(target, values=values)

    def settled(self, scores: Array, target: Target) -> Self:
        """The likelihood makes the rates add up, where users add up the counts."""
        expected = target.masses @ np.exp(scores[:, 0] + _offsets(target))
        shift = float(np.log(target.masses @ target.values / expected))
        return replace(self, cap=_cap_for(scores), shift=shift)

    def adapted(self, before: Array, after: Array, target: Target) -> Self:
        rise = max(float(np.mean(after - before)), 0.0)
        return replace(self, cap=max(self.cap + rise, _cap_for(after)))

    def predict(self, scores: Array, offsets: Array | None = None) -> Array:
        rates = np.exp(np.minimum(scores[:, 0], self.cap) + self.shift)
        return np.asarray(rates if offsets is None else rates * np.exp(offsets))

    def interval(
        self, scores: Array, doubt: Doubt, confidence: float, offsets: Array | None = None
    ) -> Array:
        """Of the count. Doubt in the score spreads the mean, as the shape does."""
        means, variances = self.predict(scores, offsets), doubt.variances()[:, 0]
        shapes = 1 / ((1 + 1 / self.shape) * np.exp(np.minimum(variances, _MOST_DOUBT)) - 1)
        tails = (1 + confidence * np.array([[-1], [1]])) / 2
        low, high = stats.nbinom.ppf(tails, shapes, shapes / (shapes + means))
        return self._around(means, low, high, whole=True)

    def _offers(self, scores: Array, offsets: Array | None) -> Offers:
        """The mean is convex up to the cap, so a row rises to the cap or not at all."""
        top, known = np.maximum(scores, self.cap), 0.0 if offsets is None else offsets
        own, highest = (self.predict(each[:, None], offsets) for each in (scores, top))

        def offers(price: float) -> tuple[Array, Array]:
            bottom = np.minimum(np.log(price) - known - self.shift, scores)
            lowest = self.predict(bottom[:, None], offsets)
            steps, means = np.array([top, bottom]) - scores, np.array([highest, lowest])
            pays = np.abs(means - own) > price * np.abs(steps)
            return steps * pays, np.where(pays, means, own)

        return offers

    @property
    def words(self) -> ScoreWords:
        return replace(super().words, names=["log rate"], meanings=["log rate"])

    def directions(self, against: Any = None) -> Directions:
        along = super().directions(against)
        if self.exposure is None:
            return along
        title = f"{along.title} per unit of {quoted(self.exposure.name)}"
        return replace(along, title=title, axis="Change in the rate")

    def _ratios(self, start: Array, moves: Array) -> Array:
        return np.asarray(np.exp(moves))

    def expressions(self, algebra: Algebra, scores: list[str]) -> list[str]:
        cap, shift = algebra.number("highest score", self.cap), algebra.number("shift", self.shift)
        negated = [("minus the highest score", f"0 - {cap}"), ("minus score", f"0 - {scores[0]}")]
        held = f"{shift} - {algebra.largest(algebra.step('negated', negated))}"
        return [algebra.exp(*algebra.step("power", [("log of the rate", held)]))]

    def rules(self, number: Callable[[float], str]) -> list[str]:
        times = "" if self.exposure is None else f" × {quoted(self.exposure.name)}"
        return [
            f"The prediction is {number(np.exp(self.shift))} × exp(score){times}. A score above "
            f"{number(self.cap)} counts as that."
        ]


def _offsets(target: Target) -> Array:
    return np.zeros(len(target)) if target.offsets is None else target.offsets


def _cap_for(scores: Array) -> float:
    """Rounded, since the highest score is one row's."""
    return float(np.ceil(10 * (scores.max() + _HEADROOM)) / 10)
