"""A model on a card: whole points for bands of each column, and a table from their sum.

A band's candidate edge is the roundest number in a window of the stored quantiles. Dynamic
programming gives each column's best cuts for each number of bands, and bands are added where they
remove most squared error in the score. That error is budgeted against the score's spread with its
noise, half for banding and half for rounding. The card is made finer, up to 26 bands a column,
until its estimated distance is 2.5% of the predictions' span. The estimate draws the columns
independently.

For the bound: a term is monotone between knots, so its extremes in a band lie at knots and edges. A
max-plus convolution gives the largest error in the score for each sum, and the prediction is
monotone in the score. A column that was whole in training is taken to stay so.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import product
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd

from steadfit.core.arrays import Array
from steadfit.core.errors import InputError
from steadfit.core.wording import class_name, listed, number_text
from steadfit.fitted.bands import Bands, best_cuts
from steadfit.fitted.main_effects import main_effect, mean_scores
from steadfit.fitted.predictions import read_with_warnings
from steadfit.fitted.profile import LEVELS
from steadfit.fitted.terms import PairTerm, Term, Typed
from steadfit.fitted.values import for_json
from steadfit.fitted.view import ModelView
from steadfit.outcomes.assessment import Assessment

_TOLERANCE = 0.025  # of the predictions' span, so never more than this of a probability
_SPAN = 1.3  # standard deviations, on each side, of the score with its noise
# Ever finer cards: the error allowed in those deviations, the window for an edge, the most bands.
_DETAILS = [(0.08, 4, 8), (0.065, 3, 12), (0.05, 2, 18), (0.04, 1, 26)]
_STEPS = np.array([1, 1.5, 2, 2.5, 3, 4, 5, 6, 8])
_PHASES = np.arange(16) / 16
_DRAWS, _MOST_PRINTED = 2_000, 48
_NEVER_MET = 1e-6  # a band's share of the training rows
_PURPOSE = "A card of points"


@dataclass(frozen=True, eq=False)
class Part:
    """The points of one term, with an axis for each of its columns."""

    term: Term
    bands: tuple[Bands, ...]
    points: Array
    origin: float  # the term's height at 0 points
    draws: Array  # at values drawn like training's: its height, and what the points leave out

    def places(self, *values: Array) -> tuple[Array, ...]:
        return tuple(each.places(x) for each, x in zip(self.bands, values, strict=True))

    def lines(self) -> list[tuple[str, int]]:
        """Each band in words, or each pair of bands, with its points."""
        labels = map(" × ".join, product(*(each.labels for each in self.bands)))
        return list(zip(labels, self.points.ravel().tolist(), strict=True))


@dataclass(frozen=True, eq=False, repr=False)
class Card:
    """What `points` made. Print it, or pass it to `write_report` for a page.

    Attributes
    ----------
    table : data frame
        `column`, `band` and `points`. A pair of columns has a row for each pair of bands.
    totals : data frame
        What each sum of points stands for. `predict` gives its first column.
    cut_off : int or None
        Of two classes, the least sum that passes the model's threshold; None if no sum does.
    usual_distance : float
        From the model, on average, as estimated from its summaries of the training columns.
    bound : float or None
        On that distance, for any row within the training ranges. A flexible model has none.

    Examples
    --------
    >>> import pandas as pd
    >>> from steadfit import AutoClassifier
    >>> loans = pd.DataFrame({"debt": range(60)})
    >>> card = points(AutoClassifier().fit(loans, loans["debt"] > 30))
    >>> (card.total(pd.DataFrame({"debt": [5, 55]})) >= card.cut_off).tolist()
    [False, True]
    """

    view: ModelView
    parts: list[Part]  # some may give no points
    unit: float  # what a point adds to the score

    @property
    def scoring_parts(self) -> list[Part]:
        """The widest first."""
        return sorted((x for x in self.parts if x.points.any()), key=lambda x: -x.points.max())

    @cached_property
    def table(self) -> pd.DataFrame:
        rows = [(part.term.name, *line) for part in self.scoring_parts for line in part.lines()]
        return pd.DataFrame(rows, columns=["column", "band", "points"])

    @cached_property
    def totals(self) -> pd.DataFrame:
        return pd.DataFrame(self.view.outcome.readings(self._scores[:, None])).rename_axis("points")

    @cached_property
    def cut_off(self) -> int | None:
        if (outcome := self.view.outcome).positive is None:
            return None
        passing = np.flatnonzero(outcome.predict(self._scores[:, None]) == outcome.positive)
        return int(passing[0]) if len(passing) else None

    def total(self, X: Any) -> Array:
        """Each row's sum of points."""
        return self._total(self._read(X))

    def scores(self, X: Any) -> Array:
        """What each row's sum stands for, on the scale of the model's score."""
        return np.asarray(self._scores[self.total(X)])

    def predict(self, X: Any) -> Array:
        """From the two tables alone: a probability, a level, a mean or a risk."""
        found, offsets = self.totals.iloc[self.total(X), 0].to_numpy(), self.view.outcome.offsets(X)
        return np.asarray(found if offsets is None else found * np.exp(offsets))

    def assess(self, X: Any, own: Assessment) -> Assessment:
        """The model's `own` assessment of these rows, with the card's predictions in its place."""
        return self.view.outcome.reassessed(own, self.scores(X)[:, None], self.predict(X))

    def distance(self, X: Any) -> Array:
        """For each row, from the model. It is in mean levels, or for one unit of an exposure."""
        typed = self._read(X)
        own = self._expected(self._scores[self._total(typed)])
        return np.asarray(np.abs(own - self._expected(self.view.scores(typed)[:, 0])))

    @cached_property
    def usual_distance(self) -> float:
        """Columns are drawn apart, so their sum is put back on the training scores by its rank."""
        rng = np.random.default_rng(0)
        heights, misses = np.sum([rng.permutation(part.draws) for part in self.parts], axis=0).T
        ranks = (np.argsort(np.argsort(heights)) + 0.5) / _DRAWS
        scores = np.interp(ranks, LEVELS, self.view.profile.scores[0].quantiles)
        return float(np.abs(self._expected(scores - misses) - self._expected(scores)).mean())

    @cached_property
    def bound(self) -> float | None:
        """For each sum, the furthest score on either side that any choice of bands can hide."""
        if self.view.kernel_term is not None:
            return None
        misses, own, furthest = [*map(self._misses, self.parts)], self._expected(self._scores), 0.0
        for side in (-1, 1):
            reach = np.zeros(1)
            for points, miss in misses:
                longer = np.full(len(reach) + points.max(), -np.inf)
                for count in np.unique(points):
                    span = longer[count : count + len(reach)]
                    np.maximum(span, reach + (side * miss[points == count]).max(), out=span)
                reach = longer
            met = np.flatnonzero(np.isfinite(reach))
            gaps = self._expected(self._scores[met] + side * reach[met]) - own[met]
            furthest = max(furthest, float(np.abs(gaps).max()))
        return furthest

    def notes(self, X: Any = None) -> list[str]:
        """How far it can be from the model; with rows, how far it is on those."""
        outcome, idle = self.view.outcome, [x.term.name for x in self.parts if not x.points.any()]
        size = f"about {number_text(self.usual_distance, 2)} from the model's on average"
        if X is not None:
            gaps = self.distance(X)
            size = f"{number_text(gaps.mean(), 2)} from the model's on average over these rows"
            size += f", and within {number_text(np.quantile(gaps, 0.95), 2)} for 19 rows in 20"
        notes = [f"The card's {outcome.expected_name} is {size}."]
        if self.bound is None:
            notes.append(
                "The model is flexible. The card holds each column's average effect and leaves out "
                "what columns do together, so it has no bound"
                + (", and its true distance is larger than that." if X is None else ".")
            )
        else:
            digit = 10 ** math.floor(math.log10(self.bound or 1) - 1)
            notes.append(
                "For a row within the training ranges it is never further than "
                f"{number_text(math.ceil(self.bound / digit) * digit, 2)}."
            )
        notes += [
            f"The table and these distances are for one unit of {each.name!r}; multiply by it."
            for each in outcome.exposures
        ]
        return notes + [f"Too weak to earn a point: {listed(idle)}."] * bool(idle)

    def printed_totals(self) -> tuple[list[list[str]], str]:
        """A header and rows in words, and how to read them. Sums that read alike share a row."""
        totals, outcome = self.totals, self.view.outcome
        words = totals.apply(lambda column: outcome.reading_texts(column.name, column.to_numpy()))
        starts = np.flatnonzero((words != words.shift()).any(axis="columns"))
        ends, advice = np.append(starts[1:], len(words)) - 1, "Add one entry from each table."
        if len(starts) > _MOST_PRINTED:
            inner = np.arange(ends[0], starts[-1])
            step = next(
                x for x in (2, 5, 10, 20, 50, len(words)) if len(inner) <= x * _MOST_PRINTED
            )
            starts = ends = np.unique(np.r_[ends[0], starts[-1], inner[inner % step == 0]])
            advice += " For a sum that is not listed, read between its neighbours."
        if self.cut_off is not None:
            threshold = self._expected(outcome.cuts)[0]
            advice += (
                f" A sum of {self.cut_off} or more passes the threshold of {threshold:.3g}, and "
                f"predicts {class_name(outcome.positive)}."
            )
        rows = [
            [f"{start}" if start == end else f"{start} to {end}", *words.iloc[start]]
            for start, end in zip(starts, ends, strict=True)
        ]
        return [["Sum", *(name[0].upper() + name[1:] for name in totals)], *rows], advice

    def to_frame(self) -> pd.DataFrame:
        """Both tables in one, as the command line writes them."""
        totals = self.totals.reset_index().assign(column="(sum)")
        return pd.concat([self.table, totals], ignore_index=True)

    def to_dict(self) -> Any:
        found = {
            "points": self.table.to_dict("records"),
            "totals": self.totals.reset_index().to_dict("records"),
            "cut_off": self.cut_off,
            "usual_distance": self.usual_distance,
            "bound": self.bound,
        }
        return for_json(found | {"notes": self.notes()})

    def __repr__(self) -> str:
        (header, *rows), advice = self.printed_totals()
        table = self.table.rename(columns=str.capitalize)
        table["Column"] = table["Column"].mask(table["Column"].duplicated(), "")
        runs = np.array_split(rows, 3 if len(header) == 2 and len(rows) > 12 else 1)
        totals = pd.concat([pd.DataFrame(run, columns=header) for run in runs], axis=1).fillna("")
        frames = [table] * bool(len(table)) + [totals]
        words = fill(" ".join([advice, *self.notes()]), 100)
        return "\n\n".join([*(frame.to_string(index=False) for frame in frames), words])

    @cached_property
    def _scores(self) -> Array:
        """Of each sum, from 0."""
        start = mean_scores(self.view)[0] + sum(part.origin for part in self.parts)
        return np.asarray(
            start + self.unit * np.arange(1 + sum(x.points.max() for x in self.parts))
        )

    def _expected(self, scores: Array) -> Array:
        return self.view.outcome.expected(scores[:, None])

    def _read(self, X: Any) -> Typed:
        return read_with_warnings(self.view.first, X)

    def _total(self, typed: Typed) -> Array:
        return np.asarray(sum(x.points[x.places(*x.term.cells(typed))] for x in self.parts))

    def _misses(self, part: Part) -> tuple[Array, Array]:
        """At each corner of a band: its points, and what they leave out of the term."""
        corners = [x.corners(_knots(self.view, x)) for x in part.bands]
        points = part.points[np.ix_(*part.places(*corners))]
        left = _heights(self.view, part.term, corners) - part.origin - self.unit * points
        return points.ravel(), left.ravel()


def points(model: Any) -> Card:
    """Whole points for round bands of each column, and a table from their sum to the prediction.

    The card follows the fitted model, and needs no rows. It is short if the model is: see
    `max_columns`. More points always mean a higher chance, level, amount or risk.

    Examples
    --------
    >>> import pandas as pd
    >>> from steadfit import AutoRegressor
    >>> flats = pd.DataFrame({"area": range(30, 90), "lift": ["no", "yes"] * 30})
    >>> model = AutoRegressor().fit(flats, 10 * flats["area"] + 50 * (flats["lift"] == "yes"))
    >>> card = points(model)
    >>> list(card.table), bool(card.distance(flats).max() <= card.bound)
    (['column', 'band', 'points'], True)
    """
    view = ModelView.of_sum(model, _PURPOSE)
    if view.outcome.n_scores > 1:
        raise InputError(
            f"{_PURPOSE} needs one score, but three or more unordered classes have a score each. "
            "If the classes have an order, fit an ordinal model."
        )
    if view.prepared is None:
        raise InputError(f"{_PURPOSE} needs an Auto model, or one that `steadfit fit` saved.")
    score = view.prepared.required("profile_", _PURPOSE).scores[0]
    noise = 0.0 if view.outcome.has_noise else math.pi**2 / 3 * view.outcome.usual_variance
    if view.outcome.has_noise and view.posterior is not None:
        noise = view.posterior.noise or 0.0
    spread = math.sqrt(score.spread**2 + noise) or 1.0
    low, high = view.outcome.expected(score.mean + _SPAN * np.array([[-spread], [spread]]))
    terms = [*view.terms.values(), *view.pairs]
    for share, window, most in _DETAILS:
        # Half of the squared error is spent on the bands, and half on making the points whole.
        allowed = (share * spread) ** 2 / 2
        unit = math.sqrt(12 * allowed / len(terms))
        steps = _STEPS * 10.0 ** math.floor(math.log10(unit))
        unit = math.copysign(steps[np.searchsorted(steps[1:], unit)], high - low)
        banded = zip(terms, _banded(view, terms, allowed, window, most), strict=True)
        card = Card(view, [_scored(view, term, bands, unit) for term, bands in banded], unit)
        if card.usual_distance <= _TOLERANCE * abs(high - low):
            break
    return card


def _knots(view: ModelView, bands: Bands) -> Array:
    return view.terms[bands.encoding.name].knots if bands.profile.edges else np.empty(0)


def _heights(view: ModelView, term: Term, values: list[Array]) -> Array:
    """From its mean in training, with an axis for each column's values."""
    if not isinstance(term, PairTerm):
        return main_effect(view, term, values[0])[:, 0]
    mean = view.profile.pair_means[view.pairs.index(term)]
    return np.asarray(term.grid_scores(values[0][None], values[1][None]) - mean)[0, ..., 0]


def _banded(
    view: ModelView, terms: list[Term], allowed: float, window: int, most: int
) -> Iterator[list[Bands]]:
    """Add one band at a time, wherever it removes most error, until little enough is left."""
    choices = []
    for term in terms:
        finest = [Bands.finest(x, view.profile.columns[x.name], window) for x in term.encodings]
        values, shares = zip(*(each.sample for each in finest), strict=True)
        heights = _heights(view, term, list(values))
        for axis, bands in enumerate(finest):
            across = shares[1 - axis] if len(finest) == 2 else 1.0
            rows = np.moveaxis(heights, axis, 0).reshape(len(values[axis]), -1) * np.sqrt(across)
            within = np.arange(len(bands.edges) + 1)[:, None] == bands.places(values[axis])
            held = within.any(axis=1)
            masses, starts = within[held] * shares[axis], np.r_[-np.inf, bands.edges][held]
            cuts = best_cuts(masses @ rows, masses.sum(axis=1), most // len(finest))
            choices.append([(error, replace(bands, edges=starts[at])) for error, at in cuts])
    while sum(each[0][0] for each in choices) > allowed and max(map(len, choices)) > 1:
        # Two cuts may gain much where one gains little, as around a bump.
        max(
            (each for each in choices if len(each) > 1),
            key=lambda each: max((each[0][0] - x) / n for n, (x, _) in enumerate(each[1:], 1)),
        ).pop(0)
    chosen = (each[0][1] for each in choices)
    return ([next(chosen) for _ in term.encodings] for term in terms)


def _scored(view: ModelView, term: Term, bands: list[Bands], unit: float) -> Part:
    values, shares = zip(*(each.sample for each in bands), strict=True)
    heights, masses = _heights(view, term, list(values)) / unit, reduce(np.multiply.outer, shares)
    cells = np.ix_(*(each.places(x) for each, x in zip(bands, values, strict=True)))
    sums, weights = np.zeros((2, *(len(each.labels) for each in bands)))
    np.add.at(sums, cells, masses * heights)
    np.add.at(weights, cells, masses)

    usual = weights > _NEVER_MET

    def rounded(phase: float) -> tuple[float, float, Array]:
        whole = np.rint(sums / np.maximum(weights, 1e-300) + phase).astype(np.intp)
        if not np.ptp(whole[usual]) and np.ptp(whole) == 1:  # no table for a gap's one point
            whole *= 0
        left = heights - (whole := whole - whole.min())[cells]
        origin = np.sum(masses * left)
        return float(np.sum(masses * (left - origin) ** 2)), float(origin), whole

    _, origin, whole = min(map(rounded, _PHASES), key=lambda found: found[0])
    drawn = np.searchsorted(masses.cumsum(), (np.arange(_DRAWS) + 0.5) / _DRAWS)
    draws = np.stack([heights, heights - origin - whole[cells]], axis=-1).reshape(-1, 2)[drawn]
    for axis, each in enumerate(bands):  # neighbours with the same points are one band
        same = ~np.diff(whole, axis=axis).swapaxes(0, axis)[: len(each.edges)].astype(bool)
        spare = np.flatnonzero(same.all(axis=tuple(range(1, whole.ndim))))
        whole, bands[axis] = (
            np.delete(whole, spare, axis),
            replace(each, edges=np.delete(each.edges, spare)),
        )
    return Part(term, tuple(bands), whole, origin * unit, draws * unit)
