"""The page on a model that was adapted to a new site."""

import numpy as np
from matplotlib.axes import Axes

from steadfit.core.wording import counted, target_title
from steadfit.figures.catalogue import FIGURES
from steadfit.report import drawing
from steadfit.report.blocks import Section, chart
from steadfit.report.page import Page, Tile
from steadfit.shift.adaptation import Adaptation

_MOST_BARS = 12


def adaptation_page(account: Adaptation, target: object) -> Page:
    number, loss = FIGURES["rmse"].format, account.loss_name.capitalize()
    low, high = (number(end, signed=True) for end in account.gain_interval)
    tiles = [
        Tile(f"{loss} before", number(account.loss_before), "the old model, on these rows"),
        Tile(f"{loss} after", number(account.loss_after), f"held out; a gain of {low} to {high}"),
        Tile("Shift", number(account.shift, signed=True), "of the score, on average"),
        Tile("Slope", f"{account.slope:.2f}", "1 keeps the old differences"),
    ]
    return Page(
        "A new site for",
        target_title(target),
        f"The model was adapted with {counted(account.n_rows, 'labelled row')}. The old rows were "
        "not needed, and the old model is unchanged.",
        tiles,
        account.notes,
        [_changes(account)],
        kind="adaptation",
    )


def _changes(account: Adaptation) -> Section:
    names, sizes = list(account.column_changes), np.array(list(account.column_changes.values()))
    shown = drawing.largest(sizes, _MOST_BARS)

    def draw(ax: Axes) -> None:
        ax.barh(range(len(shown)), sizes[shown], height=0.66, color=drawing.BLUE)
        ax.set_xlabel("Typical change in a row's score")
        drawing.name_rows(ax, [names[column] for column in shown])

    text = (
        "All scores may shift and stretch together, and each column's effect may then change a "
        "little. The new rows decide how much of each is called for."
    )
    caption = "Beyond the common shift and slope, over the new rows."
    block = chart("The change in each column's effect", caption, draw, wide=True, rows=len(shown))
    return Section("changes", "What changed?", text, [block])
