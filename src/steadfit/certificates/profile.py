"""Summaries of the training rows, which a model keeps in their place."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from steadfit.certificates.terms import AdditiveScore, Typed
from steadfit.certificates.view import ModelView
from steadfit.errors import InputError
from steadfit.numerics.arrays import Array
from steadfit.preparation.findings import Findings

LEVELS = np.linspace(0, 1, 41)  # at which quantiles are kept
_MOST_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class ColumnProfile:
    missing: float  # the share of empty cells
    quantiles: Array | None  # of a number, in its own units, at `LEVELS`
    shares: dict[str, float] | None  # of each category; '' is a missing cell
    term_means: Array | None  # of its part of each score, if the score is a sum
    singles: float = 0.0  # the share of rows whose category no other row has
    # The rest describes the cells that hold a number.
    edges: tuple[float, ...] = ()  # rising; 0 is one of them
    bins: tuple[float, ...] = ()  # the share in each of the bins that `bin_numbers` counts
    whole: bool = False
    mean: float = 0.0
    spread: float = 0.0
    log_mean: float = 0.0  # of the size of those that are not 0
    log_spread: float = 0.0

    @classmethod
    def of(cls, values: Array, masses: Array) -> Self:
        """For a typed column, and masses that sum to 1."""
        if values.dtype == object:
            groups = pd.Series(masses).groupby(values).agg(["sum", "size"])
            shares = groups["sum"].to_dict()
            singles = groups["sum"][(groups["size"] == 1) & (groups.index != "")].sum()
            return cls(shares.get("", 0.0), None, shares, None, float(singles))
        known = ~np.isnan(values)
        if not known.any():
            return cls(1.0, None, None, None)
        order = np.flatnonzero(known)[np.argsort(values[known])]
        numbers, within = values[order], masses[order] / masses[order].sum()
        quantiles = numbers[np.searchsorted(np.cumsum(within)[:-1], LEVELS - 1e-12)]
        quantiles[-1] = numbers[-1]
        edges = numbers[np.append(True, numbers[1:] > numbers[:-1])]
        if len(edges) > len(LEVELS):
            # The values next to 0 show a change of units in a column that is mostly 0.
            edges = np.concatenate([quantiles, edges[edges < 0][-1:], edges[edges > 0][:1]])
        edges, sized = np.union1d(edges, 0.0), numbers != 0
        return cls(
            float(masses @ ~known),
            quantiles,
            None,
            None,
            0.0,
            tuple(edges.tolist()),
            tuple(bin_numbers(numbers, edges, within).tolist()),
            bool((numbers == np.rint(numbers)).all()),
            *_moments(numbers, within),
            *_moments(np.log(np.abs(numbers[sized])), within[sized]),
        )

    @property
    def distinct(self) -> Array | None:
        """The values of a number that has few."""
        if not self.bins or any(self.bins[::2]):
            return None
        return np.asarray(np.array(self.edges)[np.array(self.bins[1::2]) > 0])

    def negated(self) -> Self:
        """That of minus these numbers."""
        assert self.quantiles is not None
        edges, quantiles = tuple(-edge for edge in self.edges[::-1]), -self.quantiles[::-1]
        return replace(
            self, quantiles=quantiles, edges=edges, bins=self.bins[::-1], mean=-self.mean
        )

    def share_at(self, number: float) -> float:
        """Of the cells that hold a number; an upper bound unless it is one of `edges`."""
        return float(bin_numbers(np.array([number]), np.array(self.edges)) @ self.bins)


@dataclass(frozen=True, eq=False)
class Profile:
    """What speaks of scores is empty, or None, if the model's score is no sum over its columns."""

    n_rows: int
    columns: dict[str, ColumnProfile]
    interaction_means: Array | None  # of the kernel term, for each score
    effective_rows: float = 0.0  # fewer than `n_rows` if the weights differ
    scores: list[ColumnProfile] = field(default_factory=list)
    predicted: Array | None = None  # the share of rows given each of the score's classes

    @classmethod
    def of(cls, model: Any, X: Any, weights: Array | None = None) -> Self:
        """For a model behind a `TablePreparation`, and the raw rows that it was fitted to."""
        typed = Findings(ModelView.of(model).first).read(X, judge_ranges=False)
        n_rows = len(next(iter(typed.values())))
        weights = np.ones(n_rows) if weights is None else np.asarray(weights)
        some = np.sort(np.random.default_rng(0).permutation(np.flatnonzero(weights))[:_MOST_ROWS])
        if len(some) < n_rows:
            typed = {name: values[some] for name, values in typed.items()}
        masses = weights[some] / weights[some].max()
        masses /= masses.sum()
        columns = {name: ColumnProfile.of(values, masses) for name, values in typed.items()}
        profile = cls(len(some), columns, None, round(1 / float(masses @ masses), 6))
        score = additive_score(model)
        return profile if score is None else profile._with_scores(score, typed, masses)

    @property
    def had_weights(self) -> bool:
        return self.effective_rows < self.n_rows

    def _with_scores(self, score: AdditiveScore, typed: Typed, masses: Array) -> Self:
        scores, term_sums, interaction_sums = summed_scores(score, typed, masses)
        predicted = None
        if score.classes is not None:
            predicted = np.bincount(score.chosen(scores), masses, len(score.classes))
        return replace(
            self,
            columns={
                name: replace(column, term_means=sums)
                for (name, column), sums in zip(self.columns.items(), term_sums, strict=True)
            },
            interaction_means=interaction_sums,
            scores=[ColumnProfile.of(each, masses) for each in scores.T],
            predicted=predicted,
        )


def additive_score(model: Any) -> AdditiveScore | None:
    try:
        return AdditiveScore.of(model, "A profile")
    except InputError:
        return None


def summed_scores(score: AdditiveScore, typed: Typed, masses: Array) -> tuple[Array, Array, Array]:
    """Each row's scores; and the weighted sums of each column's term, and of the kernel term."""
    interactions = score.interactions(typed)
    scores, sums = score.intercepts + interactions, []
    for name, term in score.terms.items():
        part = term.scores(typed[name])
        scores += part
        sums.append(masses @ part)
    return scores, np.array(sums), masses @ interactions


def bin_numbers(numbers: Array, edges: Array, masses: Array | None = None) -> Array:
    """How much lies below the first edge, at it, between it and the next, at that, and so on."""
    places = np.searchsorted(edges, numbers)
    at_edge = edges[np.minimum(places, len(edges) - 1)] == numbers
    return np.bincount(2 * places + at_edge, masses, 2 * len(edges) + 1)


def _moments(numbers: Array, masses: Array) -> tuple[float, float]:
    if not numbers.any():
        return 0.0, 0.0
    reach = np.abs(numbers).max()  # dividing by it first keeps the squares in range
    mean = np.average(numbers / reach, weights=masses)
    variance = np.average((numbers / reach - mean) ** 2, weights=masses)
    return float(reach * mean), float(reach * np.sqrt(variance))
