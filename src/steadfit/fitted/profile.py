"""Summaries of the training rows, which a model keeps in their place. None is one row's cell."""

import zlib
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from steadfit.core.arrays import Array
from steadfit.core.disclosure import round_range, round_values
from steadfit.fitted.terms import Typed, count_rows, take_rows
from steadfit.fitted.view import ModelView
from steadfit.preparation.findings import Findings

LEVELS = np.linspace(0, 1, 41)  # at which quantiles are kept
TRAINING_ROWS = (
    "These are the training rows, so the figures flatter the model. Judge it on other rows, or "
    "by cross-validation with compare."
)
_MOST_ROWS = 20_000
_FEWEST_SUBJECTS = 20  # fewer groups are sites or years, and a new one is worth an alarm
_MOMENTS = 4  # that a profile keeps of a number; they could be solved for as many cells
_SINGLE_PRECISION = float(np.finfo(np.float32).eps)


@dataclass(frozen=True, eq=False)
class ColumnProfile:
    missing: float  # the share of empty cells, and of codes
    quantiles: Array | None  # of a number, in its own units: round values near `LEVELS`
    shares: dict[str, float] | None  # of each category in several rows; '' is a missing cell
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
    design_effect: float = 1.0  # by which the likeness of a subject's rows multiplies a variance

    @classmethod
    def of(cls, values: Array, masses: Array, subjects: Array | None = None) -> Self:
        """For a typed column, and masses that sum to 1."""
        if subjects is not None:
            ranks = pd.Series(values).rank(na_option="top").to_numpy()
            parts = masses * np.round(ranks - masses @ ranks, 6)
            effect = np.sum(np.bincount(subjects, parts) ** 2) / (parts @ parts or 1.0)
            return replace(cls.of(values, masses), design_effect=max(float(effect), 1.0))
        if values.dtype == object:
            codes, names = pd.factorize(values, sort=True)
            sums, lone = np.bincount(codes, masses), (np.bincount(codes) == 1) & (names != "")
            shares = dict(zip(names[~lone].tolist(), sums[~lone].tolist(), strict=True))
            return cls(shares.get("", 0.0), None, shares, None, float(sums[lone].sum()))
        known = ~np.isnan(values)
        if not known.any():
            return cls(1.0, None, None, None)
        order = np.flatnonzero(known)[np.argsort(values[known])]
        numbers, within = values[order], masses[order] / masses[order].sum()
        quantiles = numbers[np.searchsorted(np.cumsum(within)[:-1], LEVELS - 1e-12)]
        ends = round_range(numbers)
        quantiles = round_values(quantiles, numbers).clip(*ends)
        quantiles[[0, -1]] = ends
        if len(distinct := np.unique(numbers)) <= len(LEVELS):
            further = round_values(distinct, numbers).clip(*ends)
        else:  # powers of ten next to 0 show a change of units in a column that is mostly 0
            least = np.append(distinct[distinct < 0][-1:], distinct[distinct > 0][:1])
            further = np.sign(least) * 10 ** (np.ceil(np.log10(np.abs(least))) - 1)
        edges = np.unique(np.concatenate([quantiles, further, [0.0]]))
        veiled = _veiled(numbers, edges)
        sized = veiled != 0
        return cls(
            float(masses @ ~known),
            quantiles,
            None,
            None,
            0.0,
            tuple(edges.tolist()),
            tuple(bin_numbers(numbers, edges, within).tolist()),
            bool((numbers == np.rint(numbers)).all()),
            *_moments(veiled, within),
            *_moments(np.log(np.abs(veiled[sized])), within[sized]),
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
    interaction_means: Array | None  # of the kernel term or of all the pairs, for each score
    effective_rows: float = 0.0  # fewer than `n_rows` if the weights differ
    scores: list[ColumnProfile] = field(default_factory=list)
    predicted: Array | None = None  # the share of rows given each of the outcome's classes
    # A count of the rows, and a checksum of their counts in the columns' bins, to know them again.
    signature: tuple[int, int] | None = None
    pair_means: tuple[Array, ...] = ()
    exposures: dict[str, ColumnProfile] = field(default_factory=dict)

    @classmethod
    def of(
        cls, model: Any, X: Any, weights: Array | None = None, groups: Array | None = None
    ) -> Self:
        """For a model behind a `TablePreparation`, and the raw rows that it was fitted to."""
        first = (view := ModelView.of(model)).first
        typed = whole = Findings(first).read(X, judge_ranges=False)
        n_rows = count_rows(typed)
        weights = np.ones(n_rows) if weights is None else np.asarray(weights)
        some = np.sort(np.random.default_rng(0).permutation(np.flatnonzero(weights))[:_MOST_ROWS])
        if len(some) < n_rows:
            typed = take_rows(typed, some)
        masses = weights[some] / weights[some].max()
        masses /= masses.sum()
        subjects = None if groups is None or groups.max() + 1 < _FEWEST_SUBJECTS else groups[some]
        columns = {
            each.name: ColumnProfile.of(each.amounts(typed[each.name]), masses, subjects)
            for each in first.encodings_
        }
        profile = cls(len(some), columns, None, round(1 / float(masses @ masses), 6))
        # Copies may have been merged, so they do not count, unless ties are most of the table.
        distinct = _distinct_rows(whole)
        known = distinct if 2 * count_rows(distinct) >= n_rows else whole
        exposures = {
            each.name: ColumnProfile.of(each.read(X)[some], masses, subjects)
            for each in view.outcome.exposures
        }
        signature = count_rows(known), profile.checksum(known)
        profile = replace(profile, signature=signature, exposures=exposures)
        return profile if view.why_no_sum else profile._with_scores(view, typed, masses, subjects)

    @property
    def had_weights(self) -> bool:
        return self.effective_rows < self.n_rows

    def checksum(self, typed: Typed) -> int:
        counts = []
        for name, column in self.columns.items():
            if column.shares is None:
                numbers = typed[name][~np.isnan(typed[name])]
                counts += bin_numbers(numbers, np.array(column.edges or [0.0])).tolist()
            else:
                seen = Counter(typed[name].tolist())
                counts += [seen[category] for category in column.shares]
        return zlib.crc32(str(counts).encode())

    def _with_scores(
        self, view: ModelView, typed: Typed, masses: Array, subjects: Array | None
    ) -> Self:
        typed = {
            name: _veiled(typed[name], np.r_[column.edges, view.terms[name].encoding.codes])
            if column.edges
            else typed[name]
            for name, column in self.columns.items()
        }
        scores, term_sums, interaction_sums = view.summed_scores(typed, masses)
        return replace(
            self,
            columns={
                name: replace(column, term_means=sums)
                for (name, column), sums in zip(self.columns.items(), term_sums, strict=True)
            },
            interaction_means=interaction_sums,
            pair_means=tuple(masses @ pair.scores(*pair.cells(typed)) for pair in view.pairs),
            scores=[ColumnProfile.of(each, masses, subjects) for each in scores.T],
            predicted=view.outcome.class_counts(scores, masses),
        )


def training_notes(model: Any, X: Any) -> list[str]:
    """A sentence if X is the model's training table, in any order."""
    view = ModelView.of(model)
    profile: Profile | None = view.profile
    if profile is None or profile.signature is None or profile.signature[0] > len(X):
        return []
    assert view.prepared is not None
    typed = Findings(view.prepared.preparation_).read(view.raw_table(X), judge_ranges=False)
    found = [(count_rows(rows), profile.checksum(rows)) for rows in (typed, _distinct_rows(typed))]
    return [TRAINING_ROWS] * (tuple(profile.signature) in found)


def _distinct_rows(typed: Typed) -> Typed:
    patterns = np.zeros(count_rows(typed), np.intp)
    for values in typed.values():
        patterns = pd.factorize(patterns * (len(values) + 1) + pd.factorize(values)[0] + 1)[0]
        if patterns.max(initial=-1) + 1 == len(patterns):
            return typed
    return take_rows(typed, np.unique(patterns, return_index=True)[1])


def bin_numbers(numbers: Array, edges: Array, masses: Array | None = None) -> Array:
    """How much lies below the first edge, at it, between it and the next, at that, and so on.

    A number is at an edge if only single precision parts them, unless the edges are as close.
    """
    gaps = np.concatenate([[np.inf], edges[1:] - edges[:-1], [np.inf]])
    slack = np.minimum(_SINGLE_PRECISION * np.abs(edges), np.minimum(gaps[:-1], gaps[1:]) / 100)
    places = np.searchsorted(edges + slack, numbers)
    at_edge = np.append(edges - slack, np.inf)[places] <= numbers
    return np.bincount(2 * places + at_edge, masses, 2 * len(edges) + 1)


def _veiled(values: Array, edges: Array) -> Array:
    """If only a few cells lie off the edges, a mean would give them away; so they are rounded."""
    edges = np.sort(edges)
    unknown = ~np.isnan(values) & (values != edges[np.searchsorted(edges[:-1], values)])
    if not 0 < unknown.sum() <= _MOMENTS:
        return values
    veiled = values.copy()
    veiled[unknown] = round_values(values[unknown], values)
    return veiled


def _moments(numbers: Array, masses: Array) -> tuple[float, float]:
    if not numbers.any():
        return 0.0, 0.0
    reach = np.abs(numbers).max()  # dividing by it first keeps the squares in range
    scaled, shares = numbers / reach, masses / masses.sum()
    mean = shares @ scaled
    variance = shares @ (scaled - mean) ** 2
    return float(reach * mean), float(reach * np.sqrt(variance))
