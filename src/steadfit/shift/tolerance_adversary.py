"""The worst that errors within tolerances can do to each row, and to a share of the rows."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from steadfit.core.arrays import Array, fill_in_order
from steadfit.fitted.pair_ranges import push_pairs
from steadfit.fitted.ranges import ColumnRange, Push
from steadfit.fitted.terms import PairTerm, Typed, take_rows
from steadfit.fitted.view import ModelView
from steadfit.outcomes import Outcome, Target
from steadfit.shift.kernel_bounds import KernelBounds
from steadfit.shift.kernel_search import KernelSearch

_BLOCK_CELLS = 1 << 20
_ASCENTS, _STARTS = 2, 2
_ROUNDING = 1e-9
SPLITS = 6_000  # that a flexible model's rows share to tighten their bounds

Pusher = Callable[[Array, Array | None], Push]  # takes directions and barriers
Measure = Callable[[Array, Target], Array]  # of each row, from its scores


@dataclass(frozen=True, eq=False)
class Harm:
    """Each row's error, loss or cost."""

    before: Array
    bound: Array
    found: Array
    positions: Array  # (rows, columns): where `found` is reached

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def mean_bound(self, masses: Array, budget: float, among: Array | None = None) -> float:
        """No mean is higher, over the rows `among`, if those that change weigh at most `budget`."""
        counted = masses if among is None else masses * among
        rises = self.bound - self.before
        moved = fill_in_order(np.argsort(-rises), counted, budget)
        return float((counted @ self.before + moved @ rises) / counted.sum())

    def worst_rows(self, masses: Array, budget: float, tie_break: "Harm") -> Array:
        """Which whole rows to change."""
        rises, others = self.found - self.before, tie_break.found - tie_break.before
        order = np.lexsort((-others, -rises))
        changed = np.zeros(len(masses), dtype=bool)
        changed[order] = np.cumsum(masses[order]) <= budget * (1 + _ROUNDING)
        return np.asarray(changed & ((rises > 0) | (others > 0)))

    def mean_found(self, masses: Array, changed: Array) -> float:
        return float(np.average(np.where(changed, self.found, self.before), weights=masses))


@dataclass(frozen=True, eq=False)
class WorstRows:
    error: Harm
    loss: Harm
    cost: Harm  # the error again, unless the rows were priced
    score_range: Array | None  # (rows, 2), if there is one score; a bound for a flexible model


class ToleranceAdversary:
    """A model and some rows, to be tried under any tolerances.

    With one score, every error and loss is worst at an end of the score's range.
    """

    def __init__(self, view: ModelView, typed: Typed, splits: int = SPLITS) -> None:
        self.view, self.typed, self._splits = view, typed, splits
        self.scores = view.scores(typed)
        self.kernel = None if view.kernel_term is None else KernelBounds(view.kernel_term)

    def target(
        self, outcome: Outcome, labels: Array | None, offsets: Array | None, masses: Array
    ) -> Target:
        """Without labels, any change of prediction is harm. The masses weigh any censoring."""
        if labels is None:
            return outcome.predicted(self.scores, offsets)
        return replace(outcome.read(labels, masses), weights=None, offsets=offsets)

    def worst(self, ranges: list[ColumnRange], target: Target, *, priced: bool) -> WorstRows:
        outcome, harms, reaches = target.outcome, [], []
        measures: list[Measure] = [outcome.errors, outcome.losses, *[_costs] * priced]
        for block, push in self._pushes(ranges):
            scores, some = self.scores[block], target.take(block)
            if scores.shape[1] > 1:
                harms.append(_harms(measures, scores, *_among_rivals(push, scores, some), some))
            else:
                found = push(*self._up_and_down(scores))
                reaches.append((found.bounds * [1, -1])[:, ::-1])
                harms.append(_harms(measures, scores, reaches[-1][..., None], found, some))
        errors, losses, *costs = map(Harm.joined, zip(*harms, strict=True))
        ends = np.concatenate(reaches) if reaches else None
        return WorstRows(errors, losses, costs[0] if priced else errors, ends)

    def stable(self, ranges: list[ColumnRange], worst: WorstRows, target: Target) -> Array:
        """The rows whose prediction is proved not to change."""
        own = target.outcome.predicted(self.scores, target.offsets)
        if worst.score_range is not None:
            changes = _at_points(own.outcome.errors, worst.score_range[..., None], own)
            return np.asarray(~changes.any(axis=1))
        stable = worst.error.bound == 0
        if len(wrong := np.flatnonzero(worst.error.before)):
            others = ToleranceAdversary(self.view, take_rows(self.typed, wrong), splits=0)
            again = others.worst(
                [each.take(wrong) for each in ranges], own.take(wrong), priced=False
            )
            stable[wrong] = again.error.bound == 0
        return np.asarray(stable)

    def _pushes(self, ranges: list[ColumnRange]) -> Iterator[tuple[slice, Pusher]]:
        n_rows, n_scores = self.scores.shape
        width = max([len(ranges), n_scores, *(each.n_corners for each in ranges)]) * (n_scores + 1)
        size = max(_BLOCK_CELLS // max(width, len(self.kernel.centres) if self.kernel else 0), 1)
        effort = self._splits / (n_rows * max(n_scores, 2))
        for start in range(0, n_rows, size):
            block = slice(start, start + size)
            some, scores = [each.take(block) for each in ranges], self.scores[block]
            typed = take_rows(self.typed, block)
            if not self.kernel or not any(self.kernel.term.shared(x.term)[0].size for x in ranges):
                yield block, partial(_push_terms, self.view.pairs, typed, some, scores)
            else:
                distances = self.kernel.distances(typed)
                yield block, KernelSearch(self.kernel, some, scores, distances, effort).push

    def _up_and_down(self, scores: Array) -> tuple[Array, Array]:
        """The two directions, and how far each must go to change the prediction."""
        cuts = self.view.outcome.cuts
        edges, place = np.r_[-np.inf, cuts, np.inf], np.searchsorted(cuts, scores[:, 0])
        directions = np.tile([[1.0], [-1.0]], (len(scores), 1, 1))
        return directions, np.column_stack([edges[place + 1], -edges[place]])


def _among_rivals(push: Pusher, scores: Array, target: Target) -> tuple[Array, Push]:
    """Each rival's lead over the target is pushed alone; all at once, they bound the loss."""
    units, loss = np.eye(scores.shape[1]), target.outcome.loss(target)
    barriers = np.where(target.outcome.errors(scores, target), np.inf, 0.0)[:, None]
    found = push(units - units[target.values, None], np.repeat(barriers, len(units), axis=1))
    leads, points, positions = found.bounds, found.scores, found.positions
    step, rows = found, np.arange(len(scores))
    for _ in range(_ASCENTS):  # the loss is convex, so the best point of its tangent is better
        starts = np.argsort(-_at_points(target.outcome.losses, step.scores, target), axis=1)
        tangents = [loss.expand(step.scores[rows, x], np.empty(0), 0.0) for x in starts.T[:_STARTS]]
        step = push(np.stack([each.slope for each in tangents], axis=1), None)
        points = np.concatenate([points, step.scores], axis=1)
        positions = np.concatenate([positions, step.positions], axis=1)
    return leads[:, None], Push(leads, points, positions)


def _costs(scores: Array, target: Target) -> Array:
    return target.outcome.costs(target.outcome.predict(scores, target.offsets), target)


def _harms(
    measures: list[Measure], scores: Array, ends: Array, found: Push, target: Target
) -> list[Harm]:
    """No point is worse than the worst of `ends`. The second measure, the loss, breaks ties."""
    at_points = [_at_points(measure, found.scores, target) for measure in measures]
    rows, harms = np.arange(len(scores)), []
    for measure, values in zip(measures, at_points, strict=True):
        is_worst = values == values.max(axis=1, keepdims=True)
        pick = np.where(is_worst, at_points[1], -np.inf).argmax(axis=1)
        reached = values[rows, pick]
        bound = np.maximum(_at_points(measure, ends, target).max(axis=1), reached)
        harms.append(Harm(measure(scores, target), bound, reached, found.positions[rows, pick]))
    return harms


def _at_points(measure: Measure, points: Array, target: Target) -> Array:
    """(rows, points), for scores of shape (rows, points, scores)."""
    return np.column_stack([measure(scores, target) for scores in points.swapaxes(0, 1)])


def _push_terms(
    pairs: list[PairTerm],
    typed: Typed,
    ranges: list[ColumnRange],
    scores: Array,
    directions: Array,
    _: object,
) -> Push:
    return push_pairs(pairs, typed, ranges, scores, directions)
