"""The page of a batch check."""

from itertools import pairwise

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from steadfit.core.wording import change_text, class_name, counted, number_text, share_text
from steadfit.fitted.values import cell_text
from steadfit.report import drawing
from steadfit.report.blocks import Block, Chart, Section, Table, chart
from steadfit.report.drawing import BLUE, GREY, ORANGE
from steadfit.report.page import Page, Tile
from steadfit.report.stress_charts import paired_shares
from steadfit.shift.batch_check import BatchCheck
from steadfit.shift.check_tally import CategoryTally, ColumnTally, NumberTally

_MOST_CHARTS, _MOST_BARS, _MOST_LISTED, _FEW_VALUES = 6, 15, 200, 8
_MANY_ZEROS = 0.1
_CUTS = [0.2, 0.4, 0.6, 0.8]


def check_page(checked: BatchCheck) -> Page:
    lede = (
        f"The {counted(checked.n_rows, 'row')} of this batch, set against the model's summaries of "
        f"{counted(checked.n_training_rows, 'training row')}."
    )
    return Page(
        "Batch check:",
        "alarm" if checked.alarm else "no alarm",
        lede,
        _tiles(checked),
        checked.findings,
        [_columns_section(checked), *_score_sections(checked)],
        kind="batch check",
    )


def _tiles(checked: BatchCheck) -> list[Tile]:
    tiles = [Tile("Columns that moved", f"{len(checked.moved):,}", f"of {len(checked.columns):,}")]
    if (score := checked.score) is not None:
        trained = f"{number_text(score.training)} in training"
        tiles.append(Tile(f"Mean {score.name}", number_text(score.batch), trained))
    if (leading := checked.leading_prediction) is not None:
        before, after = map(share_text, leading)
        tiles.append(Tile(f"Predicted {class_name(leading.name)}", after, f"{before} in training"))
    return tiles


def _columns_section(checked: BatchCheck) -> Section:
    text = (
        "A column raises the alarm if it differs from training by more than chance explains, and "
        "by enough to matter. For batches drawn like the training rows, the alarm is set to sound "
        f"in at most {number_text(100 * checked.false_alarms)}% of checks."
    )
    blocks: list[Block] = []
    for name in checked.moved[:_MOST_CHARTS]:
        finding, tally = checked.columns["finding"][name], checked.tally.columns[name]
        shares = _shares(tally, is_date=checked.holds_dates[name])
        blocks.append(paired_shares(name, f"{finding[0].upper()}{finding[1:]}.", shares, "Rows"))
    table = checked.table()[:_MOST_LISTED]
    caption = (
        "The clearest move comes first. A number is given by its mean, and a category column by "
        "the share that changed most. A finding with no alarm could be chance."
    )
    title = "Every column" if len(table) == len(checked.columns) else f"The first {len(table)}"
    rows = [list(row) for row in table.itertuples()]
    blocks.append(Table(title, caption, ["Column", *table.columns], rows, folded=len(rows) > 30))
    return Section("columns", "Which columns have moved?", text, blocks)


def _score_sections(checked: BatchCheck) -> list[Section]:
    if (score := checked.score) is None:
        return []
    text = (
        f"The mean {score.name} has changed by {change_text(score.change)}. Each column's part of "
        "that is the change in the mean of its own term, so the parts add up. A column can move "
        "far and matter little, if the model gives it little weight."
    )
    tally = checked.tally.scores[checked.score_effects.columns.get_loc(score.name)]
    caption = f"The {score.name}, in bands that held equal parts of the training rows."
    spread = paired_shares("The score", caption, _shares(tally, is_date=False, ends=False), "Rows")
    blocks: list[Block] = [_effects_chart(checked, score.interaction_effect), spread]
    return [Section("score", "What does that do to the score?", text, blocks)]


def _effects_chart(checked: BatchCheck, interactions: float) -> Chart:
    effects = checked.columns["score_effect"]
    shown = checked.columns.iloc[drawing.largest(effects.abs().to_numpy(), _MOST_BARS)]
    bars = [(name, row["score_effect"], row["alarm"]) for name, row in shown.iterrows()]
    if len(shown) < len(effects):
        bars.append(("(all the others)", effects.drop(shown.index).sum(), False))
    if interactions:
        bars.append(("(interactions)", interactions, False))

    def draw(ax: Axes) -> None:
        names, sizes, alarms = zip(*bars, strict=True)
        ax.barh(range(len(bars)), sizes, 0.62, color=[ORANGE if x else BLUE for x in alarms])
        ax.axvline(0, color=GREY, linewidth=0.8)
        ax.xaxis.set_major_locator(MaxNLocator(4))
        drawing.name_rows(ax, [drawing.short_name(name, 24) for name in names])
        ax.set_xlabel("Change in the mean score")

    caption = "Orange marks a column that raised the alarm."
    return chart("Each column's part", caption, draw, rows=len(bars))


def _shares(tally: ColumnTally, *, is_date: bool, ends: bool = True) -> pd.DataFrame:
    """Of all the rows, in training and in the batch."""
    trained = tally.trained
    if isinstance(tally, CategoryTally):
        pairs = zip(tally.shares.items(), tally.counts, strict=True)
        rows = [(name, share, count) for (name, share), count in pairs]
        rare = round(max(1 - trained.missing - sum(tally.shares.values()), 0.0), 12)
        rows.append(("(new or rare)", rare, tally.n_known - tally.counts.sum()))
    else:
        bins = np.array(trained.bins or [0.0] * len(tally.counts)) * (1 - trained.missing)
        bands = _bands(tally, is_date=is_date, ends=ends)
        rows = [(name, bins[band].sum(), tally.counts[band].sum()) for name, band in bands]
    rows.append(("(missing)", trained.missing, tally.n_missing))
    shares = pd.DataFrame(rows, columns=["name", "training", "batch"]).set_index("name")
    shares["batch"] /= tally.n_rows
    return shares[shares.any(axis=1)]


def _bands(tally: NumberTally, *, is_date: bool, ends: bool) -> list[tuple[str, list[int]]]:
    """Named runs of bins. With `ends`, what lies outside the training range has its own."""
    trained, edges = tally.trained, np.array(tally.trained.edges)
    if trained.quantiles is None:
        return [("(any value)", list(range(len(tally.counts))))]

    def text(place: int) -> str:
        return cell_text(edges[place // 2], is_date=is_date, digits=4 if ends else 2)

    values, bins = trained.distinct, np.arange(len(tally.counts))
    if values is not None and len(values) <= _FEW_VALUES:
        places = 2 * np.searchsorted(edges, values) + 1
        others = np.setdiff1d(bins, places).tolist()
        return [*((text(place), [place]) for place in places), ("(other values)", others)]
    inner = np.quantile(trained.quantiles, _CUTS, method="nearest")
    cuts = np.union1d(inner, trained.quantiles[[0, -1]] if ends else inner)
    places = 2 * np.searchsorted(edges, cuts) + 1
    under, over = ("before", "after") if is_date else ("under", "over")
    starts = [0, *places[:-1], places[-1] + (len(places) > 1)]
    names = [f"{text(low)} to {under} {text(high)}" for low, high in pairwise(places)]
    if names:
        names[-1] = f"{text(places[-2])} to {text(places[-1])}"
    last = f"{over} {text(places[-1])}" if names else f"{text(places[-1])} on"
    bands = zip(
        [f"{under} {text(places[0])}", *names, last], np.split(bins, starts[1:]), strict=True
    )
    zero, apart = 2 * int(np.searchsorted(edges, 0.0)) + 1, []
    if max(trained.bins[zero], tally.counts[zero] / max(tally.n_known, 1)) >= _MANY_ZEROS:
        apart = [zero]
    return [
        ("exactly 0", apart),
        *(
            (f"{name}, not 0", np.setdiff1d(band, apart).tolist())
            if np.isin(apart, band).any()
            else (name, band.tolist())
            for name, band in bands
        ),
    ]
