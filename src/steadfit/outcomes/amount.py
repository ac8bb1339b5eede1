"""An amount or a count under the ordered model, which cannot leave the training range.

The target is cut at up to 29 equal-count quantiles, and at 98%, 99%, 99.7% and 99.9%. Zeros are a
bin of their own. Each bin holds at least three rows, and no edge or bin mean is one row's value.
With score η, P(above edge k) = σ(η − θₖ). The loss has slope at most 1, so the order-1 Wasserstein
fit is exact. With bin means mₖ, the prediction is m₀ + Σ (mₖ₊₁ − mₖ) σ(η + δ − θₖ). One δ makes the
weighted training total right.

An interval takes the logistic quantiles around η, widened by the posterior variance. They are
mapped to the target by lines between the edges, with exponential tails.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from steadfit.core.arrays import Array, row_blocks
from steadfit.core.errors import InputError
from steadfit.core.wording import counted
from steadfit.outcomes.algebra import Algebra
from steadfit.outcomes.base import Target
from steadfit.outcomes.binned import Binned, round_edges
from steadfit.outcomes.means import AmountAssessment, CountAssessment, CurvedMean, Offers
from steadfit.priors.posterior import Doubt
from steadfit.robust.losses.links import LOGIT, Link
from steadfit.robust.losses.residual import LOGISTIC_VARIANCE

_MOST_STEPS, _FEWEST_STEPS = 30, 8  # of equal counts, among the rows that are not 0
_TAIL = np.array([0.98, 0.99, 0.997, 0.999])
_FEWEST_IN_A_BIN = 3  # so that its mean is no row's own value
_PILE = 0.05  # with this share of the rows at the highest or lowest value, none lies beyond
_LARGEST_SMALL_COUNT = 30  # as a mean
_FLAT_BEYOND, _GRID_POINTS = 25.0, 40_001  # in logits from the outer thresholds
_OUT_OF_REACH, _MOST_STEEPENING = 1.5, 4.0


@dataclass(frozen=True, eq=False)
class OrderedNumber(Binned, CurvedMean):
    """The mean is the sum of each bin's chance times the mean of its training rows."""

    means: Array  # of each bin
    limits: tuple[float, float]  # which no interval passes
    whole: bool
    shift: float = 0.0  # of the score, with which the means of the training rows add up

    distribution = "ordered"

    @staticmethod
    def learn(values: Array, weights: Array | None) -> "OrderedNumber | None":
        """The narrowest kind that fits the values; None if they cannot fill two bins."""
        low, high, whole = values.min(), values.max(), bool((values == np.rint(values)).all())
        has_zeros = low == 0 and np.sum(values == 0) >= _FEWEST_IN_A_BIN
        others = values[values > 0] if has_zeros else values
        n_steps = max(round(_MOST_STEPS * len(others) / len(values)), _FEWEST_STEPS)
        edges = round_edges(
            others, np.append(np.arange(1, n_steps) / n_steps, _TAIL), _FEWEST_IN_A_BIN
        )
        if has_zeros and len(others) >= _FEWEST_IN_A_BIN:
            edges = np.append(0.0, edges)
        if len(edges) == 0:
            return None
        least, most = (np.sum(values == x) >= max(_PILE * len(values), 3) for x in (low, high))
        floor = low if least else 0.0 if low >= 0 else -np.inf
        is_small = whole and values.mean() <= _LARGEST_SMALL_COUNT
        kind = OrderedNumber if low < 0 else OrderedCount if is_small else Amount
        means = _bin_means(values, np.searchsorted(edges, values), weights)
        return kind(edges, means, (float(floor), float(high if most else np.inf)), whole)

    @property
    def link(self) -> Link:
        return LOGIT

    def ranks(self, target: Target) -> tuple[Array, Array]:
        return np.searchsorted(self.edges, target.values), np.zeros(len(target), dtype=bool)

    def _of_ranks(self, ranks: Array, weights: Array | None) -> Target:
        return Target(self, self.means[ranks], weights)

    def settled(self, scores: Array, target: Target) -> Self:
        """A shrunken fit spreads its scores too little, and so misses some of a long tail."""
        plain, wanted = replace(self, shift=0.0), target.masses @ target.values

        def excess(shift: float) -> float:
            return float(target.masses @ plain.predict(scores + shift) - wanted)

        if excess(-_FLAT_BEYOND) >= 0 or excess(_FLAT_BEYOND) <= 0:
            return plain
        return replace(self, shift=brentq(excess, -_FLAT_BEYOND, _FLAT_BEYOND))

    def adapted(self, before: Array, after: Array, target: Target) -> Self:
        if self.is_never_negative and (count := int(np.sum(target.values < 0))):
            raise InputError(
                f"The target is negative in {counted(count, 'row')}, and this model never predicts "
                "below 0. Correct those rows or leave them out; if they are real, fit a new model."
            )
        sizes, own = (np.abs(each[each != 0]) for each in (target.values, self.means))
        middle = float(np.median(sizes)) if len(sizes) else own.min()
        if middle > _OUT_OF_REACH * own.max() or middle < own.min() / _OUT_OF_REACH**3:
            raise InputError(
                f"The target is typically {middle:.3g}, and this model can only predict from "
                f"{self.means[0]:.3g} to {self.means[-1]:.3g}. If it is in other units, convert it "
                "first; otherwise fit a new model."
            )
        return self

    def predict(self, scores: Array, offsets: Array | None = None) -> Array:
        cuts, rises = self.thresholds - self.shift, np.diff(self.means)
        parts = [expit(scores[rows] - cuts) @ rises for rows in row_blocks(len(scores), len(cuts))]
        return np.asarray(self.means[0] + np.concatenate(parts))

    def interval(
        self, scores: Array, doubt: Doubt, confidence: float, offsets: Array | None = None
    ) -> Array:
        """Equal-tailed, from each row's own distribution, widened by the doubt in its score."""
        nearest = np.abs(scores - self.thresholds).argmin(axis=1)
        variances = doubt.of_sum(np.eye(len(self.thresholds))[nearest])
        reach = logit((1 + confidence) / 2) * np.sqrt(1 + variances / LOGISTIC_VARIANCE)
        low, high = self._quantile(scores[:, 0] - reach), self._quantile(scores[:, 0] + reach)
        if self.whole:  # a count is the first whole number that the latent amount does not pass
            low, high = np.ceil(low - 1e-9), np.ceil(high - 1e-9)
        return self._around(self.predict(scores), low, high, whole=self.whole).clip(*self.limits)

    def _quantile(self, latent: Array) -> Array:
        """Straight between the edges, and exponential with the outer bins' own means beyond."""
        edges, thresholds, means = self.edges, self.thresholds, self.means
        lengths = np.array([edges[0] - means[0], means[-1] - edges[-1]])
        if len(edges) > 2:  # with little noise, the scores make an outer bin's tail and not chance
            slopes = (edges[2:] - edges[:-2]) / (thresholds[2:] - thresholds[:-2])
            lengths = np.minimum(lengths, _MOST_STEEPENING * slopes[[0, -1]])
        under = np.maximum(thresholds[0] - latent, 0.0) * lengths[0]
        over = np.maximum(latent - thresholds[-1], 0.0) * lengths[1]
        if 0 < (room := edges[0] - self.limits[0]) < np.inf:
            under = -room * np.expm1(-under / room)
        return np.asarray(np.interp(latent, thresholds, edges) + over - under)

    def _offers(self, scores: Array, offsets: Array | None) -> Offers:
        ends = self.thresholds[[0, -1]] + np.array([-_FLAT_BEYOND, _FLAT_BEYOND])
        points = np.union1d(np.linspace(ends[0], ends[1], _GRID_POINTS), scores)
        means, places = self.predict(points[:, None]), np.arange(len(points))
        own = np.searchsorted(points, scores)

        def offers(price: float) -> tuple[Array, Array]:
            # A row rises to the best point above it, and falls to the worst below it.
            worth = means - price * points
            is_best = worth == np.maximum.accumulate(worth[::-1])[::-1]
            is_worst = worth == np.minimum.accumulate(worth)
            up = np.minimum.accumulate(np.where(is_best, places, len(places))[::-1])[::-1]
            reached = np.array([up[own], np.maximum.accumulate(places * is_worst)[own]])
            return points[reached] - scores, means[reached]

        return offers

    def expressions(self, algebra: Algebra, scores: list[str]) -> list[str]:
        steps = []
        for place, (rise, cut) in enumerate(self._steps(), start=1):
            power = f"({algebra.number(f'middle of step {place}', cut)} - {scores[0]})"
            height = algebra.number(f"height of step {place}", rise)
            steps.append((f"step {place} adds", f"{height} / (1 + {algebra.exp(power)})"))
        least = algebra.number("least prediction", self.means[0])
        return [f"{least} + {algebra.sum(algebra.step('step', steps))}"]

    def rules(self, number: Callable[[float], str]) -> list[str]:
        steps = [f"{number(x)} / (1 + exp({number(cut)} − score))" for x, cut in self._steps()]
        return [f"The prediction is {' + '.join([number(self.means[0]), *steps])}."]

    def _steps(self) -> list[tuple[float, float]]:
        return list(zip(np.diff(self.means), self.thresholds - self.shift, strict=True))


class Amount(OrderedNumber):
    assessment, is_never_negative = AmountAssessment, True


class OrderedCount(Amount):
    assessment = CountAssessment


def _bin_means(values: Array, bins: Array, weights: Array | None) -> Array:
    """Chance, or one heavy row, can bring a mean to a lone row's value. It is then moved off."""
    means = np.empty(bins.max() + 1)
    for place in range(len(means)):
        held, counts = np.unique(values[inside := bins == place], return_counts=True)
        masses, step = None if weights is None else weights[inside], np.ptp(held) / 100
        mean = held[0] + np.average(values[inside] - held[0], weights=masses)
        if (np.abs(held[counts == 1] - mean) < step / len(held)).any():
            mean += step * np.pi / len(held) * (1 if mean < held[[0, -1]].mean() else -1)
        means[place] = mean
    return means
