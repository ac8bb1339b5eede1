"""The pages of a scenario, of a certificate for tolerances, and of a ranking by harm."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from steadfit.core.errors import InputError
from steadfit.core.wording import class_name, counted, joined, number_text, share_text
from steadfit.figures.catalogue import FIGURES
from steadfit.report import drawing
from steadfit.report.blocks import Block, LeftOut, Section, Table, chart
from steadfit.report.drawing import BLUE, GREY, ORANGE
from steadfit.report.page import Page, Tile
from steadfit.report.stress_charts import histogram, legend_above, paired_shares, share_axis
from steadfit.shift.column_harms import ColumnHarms, column_harms
from steadfit.shift.scenario import Scenario
from steadfit.shift.tolerance_certificate import ToleranceCertificate

_MOST_NAMED, _MOST_ROWS = 3, 10
_SHOWS_ROWS = (
    "This page shows cells of single rows of the table that it was given, so share it only as you "
    "would that table."
)
_MOST_DRAWN = 15


def stress_page(result: Scenario | ToleranceCertificate | ColumnHarms) -> Page:
    if isinstance(result, Scenario):
        page = _scenario_page(result)
    elif isinstance(result, ToleranceCertificate):
        page = _tolerance_page(result)
    else:
        lede = "Which columns must be measured with most care?"
        parts = [harm_section(result, with_findings=False)]
        page = Page("Errors in", "each column", lede, findings=result.findings, parts=parts)
    if remedy := getattr(result, "remedy", None):
        page = replace(page, findings=[*page.findings, remedy])
    return replace(page, kind="stress test")


def _subject(names: Sequence[str]) -> str:
    return joined(list(names)) if len(names) <= _MOST_NAMED else counted(len(names), "column")


def _scenario_page(found: Scenario) -> Page:
    phrases = found.outcome.phrases
    tiles = [Tile(*each) for each in phrases.change_tiles(found.leading_outcomes, found.changed)]
    blocks = (_share_blocks if phrases.in_shares else _move_blocks)(found)
    if found.figures is not None:
        rows = [
            [figure.title, *map(figure.format, ends), figure.format(change, signed=True)]
            for name, (*ends, change) in found.figures.dropna().iterrows()
            for figure in [FIGURES[name]]
        ]
        if found.cost_before is not None and found.cost_after is not None:
            costs, shown = (found.cost_before, found.cost_after), FIGURES["rmse"].format
            change = shown(costs[1] - costs[0], signed=True)
            rows.insert(0, [str(found.cost_name).capitalize(), *map(shown, costs), change])
        tiles += [Tile(title, after, f"{before} before") for title, before, after, _ in rows[:2]]
        caption = "The true outcomes are taken to stay as they are, as with a fault in recording."
        blocks.append(Table("The figures", caption, ["", "Before", "After", "Change"], rows))
    text = (
        "The model is asked twice: about the rows as they are, and about the changed rows. This "
        "shows how the model reacts, which need not be how the world would."
    )
    section = Section("scenario", "What changes?", text, blocks)
    lede = f"{found.premise}, what would the model say?"
    return Page("A change in", _subject([*found.changes]), lede, tiles, found.findings, [section])


def _move_blocks(found: Scenario) -> list[Block]:
    caption = "After the change, minus before it."
    return [histogram("How far predictions move", caption, found.after - found.before, "Change")]


def _share_blocks(found: Scenario) -> list[Block]:
    shares, caption = found.outcomes[["before", "after"]], "The share of rows given each class."
    blocks: list[Block] = [paired_shares("Predictions", caption, shares, "Rows")]
    if found.probabilities_before is not None and found.probabilities_after is not None:
        label = found.leading_outcomes.index[0]
        place = found.classes.index(label)
        moves = found.probabilities_after[:, place] - found.probabilities_before[:, place]
        caption = f"Each row's chance of {class_name(label)} after the change, minus before it."
        blocks.append(histogram("How far chances move", caption, moves, "Change", shares=True))
    return blocks


def _tolerance_page(found: ToleranceCertificate) -> Page:
    tiles, blocks = _error_tiles(found), list[Block]()
    if found.outcome.phrases.in_shares:
        counts = f"{found.stable.sum():,} of {counted(len(found.stable), 'prediction')}"
        tiles.append(Tile("Cannot change", share_text(found.stable.mean()), counts))
    if found.error_by_class is not None:
        shares = pd.DataFrame({"as they stand": found.error_by_class_before})
        shares["at most"] = pd.Series(found.error_by_class)
        caption = "The share of each true class that is predicted wrongly."
        caption += " Each is at its worst if all the errors fall on it." * (found.share < 1)
        blocks.append(paired_shares("The error by class", caption, shares, "Wrong"))
    if found.score_range is not None:
        caption = f"The width of the range of each row's {found.outcome.words.scale}."
        widths = np.diff(found.score_range)[:, 0]
        blocks.append(histogram("How far a row can move", caption, widths, "Width"))
    if examples := found.examples(_MOST_ROWS):
        caption = "The errors that raise the harm most. The tested rows are counted from 1."
        rows = [[f"{row + 1:,}", *cells.values()] for row, cells in examples.items()]
        header = ["Row", *next(iter(examples.values()))]
        blocks.append(Table("Some of the worst rows", caption, header, rows))
    text = (
        "Every error within the tolerances is allowed for, and each row gets its worst one. Other "
        "columns stay put, and a missing cell stays missing. Real errors seldom all point the "
        "worst way, so read this as a ceiling for these rows, not as a forecast for new ones."
    )
    section = Section("tolerances", "How bad can it get?", text, blocks)
    lede = f"{found.premise}, how bad can it get?"
    findings = found.findings + [_SHOWS_ROWS] * bool(examples)
    return Page("Errors in", _subject([*found.tolerances]), lede, tiles, findings, [section])


def _error_tiles(found: ToleranceCertificate) -> list[Tile]:
    def tile(title: str, text: Callable[[float], str], *figures: float | None) -> list[Tile]:
        texts = [text(each) for each in figures if each is not None]
        if not texts:
            return []
        bound = f"\na bound; {texts[2]} was found" * (texts[2] != texts[0])
        return [Tile(f"{title}, at most", texts[0], f"{texts[1]} as the rows stand{bound}")]

    phrases, loss = found.outcome.phrases, found.outcome.loss_title
    costs = found.cost, found.cost_before, found.cost_found
    return [
        *tile(str(found.cost_name).capitalize(), number_text, *costs),
        *tile(
            phrases.measures[True],
            phrases.error_text,
            found.error,
            found.error_before,
            found.error_found,
        ),
        *tile(loss, number_text, found.loss, found.loss_before, found.loss_found),
    ]


def stress_section(model: Any, X: Any, y: Any, weights: Any = None) -> Section | LeftOut:
    """For raw rows and their labels, which must be among the model's classes."""
    try:
        return harm_section(column_harms(model, X, y, sample_weight=weights), with_findings=True)
    except InputError as error:
        return LeftOut("The harm of errors in each column", str(error))


def harm_section(harms: ColumnHarms, *, with_findings: bool) -> Section:
    exactness = (
        "Each figure is a proved upper bound."
        if harms.is_bound
        else "Each figure is exact: some such errors reach it, and none pass it."
    )
    text = (
        "One column at a time is made wrong in the worst way for each row: a number by about half "
        f"its usual spread, and anything else by being miscoded. {exactness} Real errors seldom "
        "all point the worst way, so read this as a ceiling for these rows, not as a forecast."
    )
    table, n_drawn = harms.table(), min(len(harms.columns), _MOST_DRAWN)
    blocks: list[Block] = [
        chart(
            "The worst that an error in one column can do",
            " ".join(["Measure the columns at the top with most care.", *harms.notes]),
            lambda ax: _draw_harms(ax, harms),
            wide=True,
            rows=n_drawn + 1,
        ),
        Table(
            "The same as figures",
            "For tolerances of your own, or several at once, use steadfit stress or certify.",
            ["Column", *table.columns],
            [list(row) for row in table.itertuples()],
            folded=True,
        ),
    ]
    text = " ".join([*filter(None, [*harms.findings, harms.remedy] * with_findings), text])
    return Section("stress", "What if a column is wrong?", text, blocks)


def _draw_harms(ax: Axes, harms: ColumnHarms) -> None:
    shown, before = harms.columns[:_MOST_DRAWN], harms.error_before
    places, worst = np.arange(len(shown)), shown["error"]
    if harms.cost_before is not None:
        before, worst = harms.cost_before, shown["cost"]
    if harms.labelled:
        ax.barh(places, before, 0.62, color=BLUE, label="as the rows stand")
    added = worst - before
    bars = ax.barh(places, added, 0.62, left=before, color=ORANGE, label="added by the errors")
    ax.bar_label(bars, list(shown["tolerance"]), padding=5, color=GREY)
    ax.set_xlim(0, 1.3 * worst.max() or 1)
    drawing.name_rows(ax, list(shown.index))
    if harms.cost_name is not None:
        ax.set_xlabel(f"{harms.cost_name.capitalize()}, at most")
    elif harms.outcome.phrases.in_shares:
        share_axis(ax, f"{harms.measure} predictions, at most")
    else:
        ax.set_xlabel(f"{harms.measure}, at most")
    if harms.labelled:
        legend_above(ax)
