"""A number that the ordered model knows by its bin, as amounts, counts and times are known."""

import math
from abc import abstractmethod
from collections.abc import Set
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from steadfit.core.arrays import Array
from steadfit.core.likeness import Likeness
from steadfit.outcomes.base import Outcome, Target
from steadfit.priors.sites import ClassSites, Sites
from steadfit.robust.losses.base import RowLoss
from steadfit.robust.losses.cumulative import Ordered
from steadfit.robust.losses.links import Link

_NEGLIGIBLE = 2e-3  # a bin's share of a softened row


@dataclass(frozen=True, eq=False)
class Binned(Outcome):
    """P(rank > k) = G(score − thresholds[k]). A bin holds its upper edge."""

    edges: Array  # rising, in the target's units
    thresholds: Array = field(default_factory=lambda: np.empty(0), kw_only=True)  # none unfitted

    @property
    @abstractmethod
    def link(self) -> Link: ...

    @abstractmethod
    def ranks(self, target: Target) -> tuple[Array, Array]:
        """Each row's rank, and whether it may also have any lower one."""

    @abstractmethod
    def _of_ranks(self, ranks: Array, weights: Array | None) -> Target:
        """Rows that are known to have these ranks."""

    def fitted(self, intercept: float, extra: Array) -> tuple[Self, float]:
        return replace(self, thresholds=np.append(0.0, extra) - intercept), 0.0

    def likelihood(self, target: Target, trained_on: Target | None = None) -> Ordered:
        (ranks, censored), n_ranks = self.ranks(target), len(self.edges) + 1
        if trained_on is not None:  # a bin in which no training row is known to lie joins the next
            seen = self._seen(trained_on)
            ranks, n_ranks = np.maximum(np.searchsorted(seen, ranks, "right") - 1, 0), len(seen)
        return Ordered(ranks, target.masses, n_ranks, self.link, censored)

    def posed(self, loss: RowLoss, scores: Array) -> tuple[Array, Array]:
        return scores - self.thresholds[0], self.thresholds[1:] - self.thresholds[0]

    def sites(self, target: Target, *, heavy_tails: bool) -> Sites:
        return ClassSites(self.likelihood(target, target), target.counts)

    def strata(self, target: Target) -> Likeness:
        ranks, censored = self.ranks(target)
        return Likeness.of_continuous(np.where(censored, 0, ranks))

    def as_columns(self, target: Target) -> Array:
        return self.strata(target).ranks[:, None].astype(float)

    def softened(
        self, target: Target, trained_on: Target, draws: Array, extra: Array, weight: float
    ) -> tuple[Array, Target]:
        seen, rows = self._seen(trained_on), np.arange(len(target))
        above = np.mean([self.link.chance(each - np.append(0.0, extra)) for each in draws], axis=0)
        shares = -np.diff(above, prepend=1.0, append=0.0) * weight
        believed, places = np.nonzero(shares > _NEGLIGIBLE)
        added = self._of_ranks(seen[places], shares[believed, places] * target.counts[believed])
        own = replace(target, weights=(1 - weight) * target.counts)
        return np.append(rows, believed), own.joined(added)

    def named_constants(self, intercepts: Array) -> list[tuple[str, str, Array]]:
        cuts = zip(range(1, len(self.edges) + 1), self.thresholds[:, None], strict=True)
        thresholds = [(f"Threshold {place}", "taken from the sum", cut) for place, cut in cuts]
        return super().named_constants(intercepts) + thresholds

    def _seen(self, target: Target) -> Array:
        ranks, censored = self.ranks(target)
        return np.union1d(ranks[~censored], ranks.min())


def round_edges(
    values: Array, levels: Array, fewest: int, taken: Set[float] = frozenset()
) -> Array:
    """Edges near these quantiles that leave `fewest` of the values in every bin.

    A quantile is one row's value, so each edge is the roundest number near it that is not, and is
    not `taken`.
    """
    ordered, lone, edges, filled = np.sort(values), lone_values(values) | taken, [], 0
    slack = np.diff(levels, prepend=0.0) / 4
    for level, reach in zip(levels, slack, strict=True):
        if 0 < (level + reach) * len(values) < filled:  # tied values have passed this level
            continue
        first = max(int((level - reach) * len(values)), filled + fewest) - 1
        last = min(max(int((level + reach) * len(values)), first + 1), len(values) - fewest)
        if first >= last:
            break
        edge = roundest(float(ordered[first]), float(ordered[last]), lone)
        if filled < (count := int(np.searchsorted(ordered, edge, "right"))) <= len(values) - fewest:
            edges.append(edge)
            filled = count
    return np.array(edges)


def lone_values(values: Array) -> set[float]:
    distinct, counts = np.unique(values, return_counts=True)
    return set(distinct[counts == 1].tolist())


def roundest(low: float, high: float, taken: set[float]) -> float:
    """From `low` up to but not `high`, unless they are equal."""
    if low == high or (low == 0 and low not in taken):
        return low
    top = math.ceil(math.log10(max(abs(low), abs(high))))
    for power in range(top, top - 17, -1):
        first = math.ceil(round(low / 10.0**power, 9))
        for digits in range(first, first + 10):
            if low <= (number := float(f"{digits}e{power}")) < high and number not in taken:
                return number
    return low / 2 + high / 2
