"""A raw column's effect over all its values, with a band."""

from dataclasses import dataclass, replace

import numpy as np

from steadfit.core.arrays import Array
from steadfit.fitted.effects import score_moves
from steadfit.fitted.main_effects import (
    held_effect,
    main_features,
    mean_scores,
    score_changes,
    training_quantiles,
    training_values,
)
from steadfit.fitted.terms import PairTerm, Term, Typed
from steadfit.fitted.values import holds_dates, plain_value, value_text
from steadfit.fitted.view import ModelView
from steadfit.outcomes.phrases import Directions
from steadfit.preparation.encodings import CategoryEncoding

_POINTS = 40
_MOST_CATEGORIES, _MOST_LINES = 12, 4
_HELD = (0.1, 0.5, 0.9)  # the quantiles at which a chart holds a column's partner


@dataclass(frozen=True, eq=False)
class ColumnCurve:
    """Effects are measured from their mean in training, in shape (values, directions)."""

    name: str
    values: Array  # rising numbers (days since 1970, for dates), or the names of all the values
    effect: Array
    low: Array  # NaN if the model has no posterior
    high: Array
    shares: Array | None  # of the training rows at each value, if the values are all there are
    quantiles: Array | None  # of the training rows, at even steps, for any other column
    is_date: bool = False


def column_importances(view: ModelView) -> dict[str, float]:
    """The spread of each column's main effect over the training rows, largest first."""
    found = {}
    for name, term in view.terms.items():
        values, shares = training_values(view, term)
        features = main_features(view, term, values)
        squares = shares @ score_changes(view, term, features - shares @ features) ** 2
        found[name] = float(np.sqrt(squares.sum()))
    return dict(sorted(found.items(), key=lambda item: -item[1]))


def column_curve(
    view: ModelView, along: Directions, name: str, confidence: float, at: Typed | None = None
) -> ColumnCurve:
    term, column = view.terms[name], view.profile.columns[name]
    encoding, (usual, masses) = term.encoding, training_values(view, term)
    shares = quantiles = None
    if isinstance(encoding, CategoryEncoding):
        shown = np.argsort(-encoding.shares, kind="stable")[:_MOST_CATEGORIES]
        values = np.array(encoding.categories, dtype=object)[shown]
        shares = np.array([column.shares.get(value, 0.0) for value in values])
    elif encoding.two_valued:
        ends = encoding.decode(np.arange(2.0)) if encoding.varies else np.array([encoding.median])
        upper = (encoding.median - ends[0]) / (np.ptp(ends) or 1)  # it fills gaps with the mean
        values, shares = ends, np.array([1 - upper, upper])[: len(ends)] * (1 - column.missing)
        apart = slice(len(usual) - len(encoding.codes) - encoding.flags_missing, None)
        values, shares = np.append(values, usual[apart]), np.append(shares, masses[apart])
    else:
        quantiles = training_quantiles(view, term)
        lowest, highest = _range_without_strays(quantiles)
        bends = np.clip([*term.knots, *quantiles], lowest, highest)
        values = np.union1d(bends, np.linspace(lowest, highest, _POINTS))
    mean = masses @ main_features(view, term, usual, at)
    differences = [(term, row) for row in main_features(view, term, values, at) - mean]
    moves = score_moves(view, along, differences, confidence)
    start = along.weights @ mean_scores(view)
    start = start + (along.weights @ held_effect(view, at)[0] if at else 0.0)
    effect, low, high = moves * view.outcome.rate(start, start + moves)
    if quantiles is None:
        values = np.array([value_text(plain_value(encoding, value)) for value in values])
    return ColumnCurve(name, values, effect, low, high, shares, quantiles, holds_dates(encoding))


def pair_curve(
    view: ModelView, along: Directions, pair: PairTerm, confidence: float
) -> tuple[ColumnCurve, list[str], int]:
    """One column's effect, with a line for each of a few values of the other, and their names.

    Of several directions, it follows the one in which the lines differ most, and gives its place.
    """
    first, second = (view.terms[name] for name in pair.columns)
    if _has_few_values(first) and not _has_few_values(second):
        first, second = second, first
    if isinstance(encoding := second.encoding, CategoryEncoding):
        commonest = np.argsort(-encoding.shares, kind="stable")[:_MOST_LINES]
        values = np.array(encoding.categories, dtype=object)[commonest]
    elif encoding.two_valued:
        values = encoding.decode(np.array([0.0, 1.0 if encoding.varies else np.nan]))
    else:
        values = np.unique(np.quantile(training_quantiles(view, second), _HELD, method="nearest"))
    curves = [
        column_curve(view, along, first.name, confidence, {second.name: x}) for x in values[:, None]
    ]
    parts = {
        x: np.stack([getattr(each, x) for each in curves], 1) for x in ("effect", "low", "high")
    }
    place = int(np.ptp(parts["effect"], axis=1).max(axis=0).argmax())
    names = [f"{second.name} = {value_text(plain_value(encoding, value))}" for value in values]
    effect, low, high = (part[..., place] for part in parts.values())
    return replace(curves[0], effect=effect, low=low, high=high), names, place


def _has_few_values(term: Term) -> bool:
    return getattr(term.encoding, "two_valued", True)


def _range_without_strays(quantiles: Array) -> tuple[float, float]:
    """One far-out row would squeeze all the others into a corner of the chart."""
    low, high = quantiles[[1, -2]]
    margin = (high - low) / 2 or np.inf
    return max(quantiles[0], low - margin), min(quantiles[-1], high + margin)
