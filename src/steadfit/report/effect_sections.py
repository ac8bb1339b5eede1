"""The sections on what each raw column does: effects with intervals, and curves."""

from functools import partial
from typing import Any

import numpy as np

from steadfit.core.wording import counted, listed
from steadfit.fitted.curves import column_importances
from steadfit.fitted.effects import (
    CONFIDENCE,
    NO_INTERVALS,
    SHRUNKEN,
    effect_rows,
    effect_table,
)
from steadfit.fitted.main_effects import contributions
from steadfit.fitted.view import ModelView
from steadfit.report.blocks import Block, Fold, LeftOut, Section, Table, chart
from steadfit.report.curve_display import CurveDisplay
from steadfit.report.drawing import shown_of
from steadfit.report.effect_display import EffectDisplay

_MOST_FOREST_ROWS, _MOST_TABLE_ROWS, _MOST_CURVES, _MOST_SCORED_ROWS = 15, 500, 12, 5_000
_OPEN_CURVES = 4


def effect_sections(view: ModelView, X: Any) -> list[Section | LeftOut]:
    """For a model that has a profile of its training rows. `X` are the report's rows."""
    leading = [name for name, size in column_importances(view).items() if size > 0]
    if not leading:
        return [
            LeftOut("Effects", "No column has any effect, so all rows get the same prediction.")
        ]
    curved = view.basis is not None
    sections: list[Section | LeftOut] = [_effects(view, leading)]
    sections += [_curves(view, leading, X)] if curved else []
    return sections + ([_pairs(view)] if view.pairs else [])


def _effects(view: ModelView, leading: list[str]) -> Section:
    directions = view.outcome.directions()
    frame, scale = effect_table(view, directions), directions.title
    display = EffectDisplay.of_effects(frame, directions)
    intervals = f"Lines are {CONFIDENCE:.0%} intervals, grey where they allow for no effect."
    kept = np.sort(np.argsort(-frame["effect"].abs().to_numpy(), kind="stable")[:_MOST_TABLE_ROWS])
    header, *rows = effect_rows(frame.iloc[kept], CONFIDENCE)
    blocks: list[Block] = [
        chart(
            "The effect of each column",
            "A number goes between round values near its quartiles, and a category is set against "
            f"the commonest. {NO_INTERVALS if view.posterior is None else intervals}"
            + shown_of(_MOST_FOREST_ROWS, len(frame), "largest"),
            partial(display.plot, max_rows=_MOST_FOREST_ROWS),
            wide=True,
            rows=min(len(frame), _MOST_FOREST_ROWS),
        ),
        Table(
            "The effects as numbers",
            f"{scale}." + shown_of(_MOST_TABLE_ROWS, len(frame), "largest"),
            header,
            rows,
            folded=True,
        ),
    ]
    text = (
        f"It leans most on {listed(leading[:3])}. Each effect is that of changing one column "
        f"with the others held fixed, and columns that move together share theirs. {SHRUNKEN}"
    )
    if view.basis is not None:
        text += (
            " A curve that turns back can have a large effect yet a small one between quartiles."
        )
    return Section("effects", "What drives its predictions?", text, blocks)


def _pairs(view: ModelView) -> Section:
    blocks: list[Block] = []
    for pair in view.pairs:
        display = CurveDisplay.of_pair(view, pair, CONFIDENCE)
        blocks.append(
            chart(pair.name, "", partial(display.draw_curve, curve=display.curves[0]), rows=10)
        )
    if rest := blocks[_OPEN_CURVES:]:
        blocks[_OPEN_CURVES:] = [Fold(counted(len(rest), "more pair"), rest)]
    text = (
        "Each line follows one column with its partner held at a value, measured from that line's "
        "own average. Where the lines part, the effect depends on the partner. The effects above "
        "are averages over the partner."
    )
    return Section("pairs", "Which columns act together?", text, blocks)


def _curves(view: ModelView, leading: list[str], X: Any) -> Section:
    display = CurveDisplay.of_columns(view, leading[:_MOST_CURVES], CONFIDENCE)
    height = 8 + 2 * (len(display.line_names) > 1)
    blocks: list[Block] = []
    for curve in display.curves:
        n_categories = len(getattr(view.terms[curve.name].encoding, "categories", ()))
        caption = shown_of(len(curve.values), n_categories, "commonest categories").strip()
        draw = partial(display.draw_curve, curve=curve)
        blocks.append(chart(curve.name, caption, draw, rows=height))
    if rest := blocks[_OPEN_CURVES:]:
        blocks[_OPEN_CURVES:] = [Fold(counted(len(rest), "more column"), rest)]
    text = (
        "Each chart follows one column with the others held fixed, against an average training row "
        f"and on one scale. The band is a {CONFIDENCE:.0%} interval at each value, and the grey "
        "marks at the foot show where the training rows lie."
        + shown_of(_MOST_CURVES, len(leading), "strongest columns")
    )
    if view.kernel_term is not None:
        some = X[:: -(-len(X) // _MOST_SCORED_ROWS)]
        share = contributions(view, view.read(some)).interaction_share()
        text += (
            " The model is flexible, so a column's effect can depend on the others, and its curve "
            f"is an average. Over {counted(len(some), 'row')} of this table, such interactions "
            f"make up {f'{share:.0%}' if share >= 0.01 else 'under 1%'} of the score's variance."
        )
    elif view.shape == "flexible":
        text += " None of the score is interaction: the curves are the whole model."
    return Section("curves", "What shape does each effect have?", text, blocks)
