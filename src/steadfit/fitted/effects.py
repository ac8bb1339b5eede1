"""What a change in one raw column does, with an interval."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from steadfit.core.arrays import Array
from steadfit.core.checks import check_number
from steadfit.core.errors import InputError, warn
from steadfit.core.wording import column_name, listed, option, quoted
from steadfit.figures.catalogue import NIL
from steadfit.fitted.main_effects import (
    change_variances,
    held_effect,
    main_features,
    mean_scores,
    score_changes,
    training_quantiles,
)
from steadfit.fitted.terms import Term, Typed
from steadfit.fitted.values import figure_text, plain_value, value_text
from steadfit.fitted.view import ModelView
from steadfit.outcomes.phrases import Directions
from steadfit.preparation.encodings import CategoryEncoding, NumberEncoding
from steadfit.preparation.table import TablePreparation
from steadfit.tables.names import require_column

CONFIDENCE = 0.95
SHRUNKEN = (
    "The effects come from a shrunken model, so they lie nearer to no effect than those of an "
    "ordinary regression. They are associations, not causes."
)
NO_INTERVALS = (
    "Only an Auto model records how sure its coefficients are, so there are no intervals."
)
_TAILS = (0.25, 0.1, 0.025, 0.0)  # the quartiles; further out if they are equal


def effects(
    model: Any,
    contrasts: Mapping[str, Any] | None = None,
    *,
    confidence: float = CONFIDENCE,
    against: Any = None,
    at: Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """Each raw column's effect in its own units, with the other columns held fixed.

    The model is shrunken, so effects lie nearer to 0 than those of an ordinary regression. The
    intervals are those of its posterior. A flexible model's effects are averaged over its
    kernel's centres, because each depends on the other columns.

    Parameters
    ----------
    model
        A fitted Auto model or a loaded model file.
    contrasts : dict, optional
        For each column that is wanted: a pair (from, to), a list of pairs, or one category to
        compare the others with. None stands for a missing cell. By default every column is given:
        a number between its rounded quartiles, and categories against the commonest.
    confidence : float, default=0.95
    against : label, optional
        The class that the others are compared with: by default the negative one, or the first.
    at : dict, optional
        Values at which to hold other columns, such as {"age": 60}. By default the effect of a
        column in one of `interactions_` is averaged over its partner's training values.

    Returns
    -------
    data frame
        A row a contrast: `column`, `from`, `to`, and `effect`, `low` and `high` in the target's
        units or in log-odds. Log-odds come with `odds_ratio`, `odds_ratio_low` and
        `odds_ratio_high`. They are the odds of a higher level if the classes are ordered, and
        otherwise those of `class` against the class `against`, with a row for each such class.

    Examples
    --------
    >>> import pandas as pd
    >>> from steadfit import AutoRegressor
    >>> flats = pd.DataFrame({"area": range(30, 60), "lift": ["no", "yes"] * 15})
    >>> model = AutoRegressor().fit(flats, 10 * flats["area"] + 50 * (flats["lift"] == "yes"))
    >>> effects(model, {"area": (40, 50), "lift": "no"}).iloc[:, :4].round()
      column  from    to  effect
    0   area  40.0  50.0   100.0
    1   lift    no   yes    50.0
    """
    view = ModelView.of_sum(model, "A table of effects")
    frame = effect_table(view, view.outcome.directions(against), contrasts, confidence, at)
    if view.posterior is None:
        warn(NO_INTERVALS)
    return frame


def effect_table(
    view: ModelView,
    directions: Directions,
    contrasts: Mapping[str, Any] | None = None,
    confidence: float = CONFIDENCE,
    at: Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    if view.prepared is not None:
        view.prepared.required("profile_", "A table of effects")
    rows, differences, starts, held = [], [], [], _held(view, at)
    for term, pairs in _contrasts(view, contrasts):
        ends = main_features(view, term, pairs.ravel(), held)
        differences += [(term, difference) for difference in ends[1::2] - ends[::2]]
        rows += [[term.name, *(plain_value(term.encoding, x) for x in pair)] for pair in pairs]
        starts.append(held_effect(view, held | {term.name: pairs[:, 0]}))
    moves = score_moves(view, directions, differences, confidence)
    ways = np.outer([_forced_way(view, *each) for each in differences], directions.weights[:, 0])
    # An interval stops at no effect, where the other sign was ruled out.
    moves[1] = np.where(ways > 0, np.maximum(moves[1], np.minimum(moves[0], 0)), moves[1])
    moves[2] = np.where(ways < 0, np.minimum(moves[2], np.maximum(moves[0], 0)), moves[2])
    moves = moves.reshape(3, -1)
    start = ((mean_scores(view) + np.vstack(starts)) @ directions.weights.T).ravel()
    cells = np.repeat(np.array(rows, dtype=object), len(directions.weights), axis=0)
    frame = pd.DataFrame(cells, columns=["column", "from", "to"], dtype=object)
    frame = frame.assign(**view.outcome.effects(start, moves))
    if directions.classes:
        frame["class"], frame["against"] = directions.classes * len(rows), directions.against
    return frame


def pair_notes(view: ModelView, at: Mapping[str, Any]) -> list[str]:
    """On the pairs that a table of effects averages over."""
    free = [pair.name for pair in view.pairs if at.keys().isdisjoint(pair.columns)]
    return [
        f"In {listed(free)}, each column's effect depends on the other, and is averaged over it; "
        f"{option('at')} holds it at one value."
    ] * bool(free)


def _held(view: ModelView, at: Mapping[str, Any] | None) -> Typed:
    if at is None:
        return {}
    if not isinstance(at, Mapping) or any(np.ndim(value) for value in at.values()):
        raise InputError(
            f"{option('at')} gives a column one value, as in {{'age': 60}}; got {at!r}."
        )
    if at and view.kernel_term is not None:
        raise InputError(
            f"{option('at')} needs readable {option('interactions')}, but this model is flexible."
        )
    held = {}
    for label, value in at.items():
        require_column(name := column_name(label), list(view.terms), "a column of the model")
        held[name] = _stated_pairs(view, view.terms[name], (value, value))[0, :1]
    return held


def score_moves(
    view: ModelView, along: Directions, differences: list[tuple[Term, Array]], confidence: float
) -> Array:
    """(3, differences, directions): each change in the score, and the ends of its interval."""
    reach = ndtri((1 + check_number(option("confidence"), confidence, above=0, below=1)) / 2)
    changes = np.array([score_changes(view, *each) for each in differences]) @ along.weights.T
    half = reach * np.sqrt(change_variances(view, differences) @ along.weights.T**2)
    return np.array([changes, changes - half, changes + half])


def _forced_way(view: ModelView, term: Term, difference: Array) -> int:
    """1 or -1 if a monotone constraint lets this change move the score that way only; else 0."""
    if view.posterior is None or (signs := view.final.monotonic_cst) is None:
        return 0
    own = np.pad(np.asarray(signs)[term.places], (0, len(difference) - len(term.places)))
    ways = np.unique(np.sign(own * difference)[difference != 0])
    return int(ways[0]) if len(ways) == 1 else 0


def ratio_name(frame: pd.DataFrame) -> str | None:
    """The column, such as odds_ratio, that a reader is shown in place of `effect`."""
    return next((name for name in frame if name.endswith("_ratio")), None)


def shown_figures(frame: pd.DataFrame, ratio: str | None) -> Array:
    """(contrasts, 3): each estimate and its two ends, of that ratio or else of the effect."""
    names = [ratio, f"{ratio}_low", f"{ratio}_high"] if ratio else ["effect", "low", "high"]
    figures = np.array(frame[names], dtype=float)
    if ratio is None:  # a solver leaves a column that it drops a little off 0
        figures[np.abs(figures[:, 0]) < NIL * (figures[:, 2] - figures[:, 1]), 0] = 0.0
    return figures


def figure_title(ratio: str | None) -> str:
    return (ratio or "effect").replace("_", " ").capitalize()


def effect_rows(frame: pd.DataFrame, confidence: float) -> list[list[str]]:
    """The table in words, under its header."""
    columns = {
        "Column": frame["column"].tolist(),
        "From": [value_text(value) for value in frame["from"]],
        "To": [value_text(value) for value in frame["to"]],
    }
    if "class" in frame and frame["class"].nunique() > 1:
        columns["Class"] = [str(label) for label in frame["class"]]
    figures = shown_figures(frame, ratio := ratio_name(frame))
    estimates, lows, highs = ([*map(figure_text, each)] for each in figures.T)
    columns[figure_title(ratio)] = estimates
    if frame["low"].notna().all():
        ends = zip(lows, highs, strict=True)
        columns[f"{100 * confidence:g}% interval"] = [f"{low} to {high}" for low, high in ends]
    if "ratio" in frame:
        columns["Ratio"] = [
            "{} ({} to {})".format(*map(figure_text, each)) if np.isfinite(each).all() else "n/a"
            for each in shown_figures(frame, "ratio")
        ]
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]


def _contrasts(view: ModelView, given: Mapping[str, Any] | None) -> Iterator[tuple[Term, Array]]:
    """Each term with its (from, to) pairs, as `read` would give them."""
    terms = view.terms
    if given is None:
        if view.profile is None:
            raise InputError(
                "This model keeps no quartiles of its columns. State the contrasts, or refit to "
                "use this with an Auto model."
            )
        yield from ((term, _usual_pairs(view, term)) for term in terms.values())
        return
    if not isinstance(given, Mapping) or not given:
        raise InputError(f"contrasts must be like {{'age': (50, 60)}}; got {given!r}.")
    for label, wanted in given.items():
        require_column(name := column_name(label), list(terms), "a column of the model")
        yield terms[name], _stated_pairs(view, terms[name], wanted)


def _usual_pairs(view: ModelView, term: Term) -> Array:
    encoding = term.encoding
    if isinstance(encoding, CategoryEncoding):
        named = np.array(encoding.categories, dtype=object) != ""
        return _against(encoding, encoding.categories[np.argmax(encoding.shares * named)])
    quantiles, pairs = training_quantiles(view, term), []
    if encoding.varies:
        ends = [np.quantile(quantiles, [tail, 1 - tail], method="nearest") for tail in _TAILS]
        pairs.append(next((pair for pair in ends if pair[0] < pair[1]), term.knots[[0, -1]]))
    if encoding.flags_missing:
        pairs.append(np.array([np.median(quantiles), np.nan]))
    return np.array(pairs + [np.array([np.median(quantiles), code]) for code in encoding.codes])


def _against(encoding: CategoryEncoding, reference: str) -> Array:
    pairs = [(reference, other) for other in encoding.categories if other != reference]
    return np.array(pairs, dtype=object)


def _stated_pairs(view: ModelView, term: Term, wanted: Any) -> Array:
    encoding, cells = term.encoding, np.array(wanted, dtype=object)
    is_reference = cells.ndim == 0 and isinstance(encoding, CategoryEncoding)
    if not is_reference and (cells.ndim not in (1, 2) or cells.shape[-1] != 2 or not cells.size):
        raise InputError(
            f"The contrast of {quoted(term.name)} needs two values, from and to; got {wanted!r}."
        )
    values = _read(view, term, cells.ravel())
    if isinstance(encoding, CategoryEncoding):
        known = {"", *encoding.categories, *encoding.rare}
        if new := [value for value in values if value not in known]:
            raise InputError(
                f"Column {quoted(term.name)} has no category {quoted(new[0])}; it has "
                f"{listed(filter(None, encoding.categories))}."
            )
        return _against(encoding, values[0]) if is_reference else values.reshape(-1, 2)
    amounts = encoding.amounts(values)
    if len(knots := term.knots) and ((amounts < knots[0]) | (amounts > knots[-1])).any():
        low, high = (value_text(plain_value(encoding, cap)) for cap in knots[[0, -1]])
        warn(f"The model holds {quoted(term.name)} between {low} and {high}; it is flat beyond.")
    return values.reshape(-1, 2)


def _read(view: ModelView, term: Term, cells: Array) -> Array:
    first = view.first
    if not isinstance(first, TablePreparation):
        assert isinstance(term.encoding, NumberEncoding)
        numbers = term.encoding.read(cells).values
        if np.isnan(numbers).any():
            raise InputError(f"The contrast of {quoted(term.name)} must be two numbers.")
        return numbers
    kind = object if isinstance(term.encoding, CategoryEncoding) else float
    return np.array([first.read_value(term.name, cell) for cell in cells], dtype=kind)
