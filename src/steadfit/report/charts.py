"""Charts of held-out results."""

from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from steadfit.core.arrays import Array
from steadfit.evaluation.comparison import Comparison
from steadfit.figures.catalogue import FIGURES
from steadfit.figures.exhibits import Plot
from steadfit.report import drawing
from steadfit.report.drawing import BLUE, GREY, INK, ORANGE


def draw_differences(ax: Axes, comparison: Comparison) -> None:
    """The guess is left out, because its distance would squeeze the others into one point."""
    differences = comparison.differences[comparison.main_figure]
    rivals = [key for key in differences if key != "guess"]
    colours = {"better": BLUE, "worse": ORANGE, "unclear": GREY}
    for row, key in enumerate(rivals):
        difference = differences[key]
        colour = colours[difference.outcome]
        ax.hlines(row, difference.low, difference.high, color=colour, linewidth=2)
        ax.plot(difference.mean, row, "o", color=colour)
    reach = 1.15 * max(max(-differences[key].low, differences[key].high) for key in rivals) or 1.0
    ax.set_xlim(-reach, reach)
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.xaxis.set_major_locator(MaxNLocator(7, symmetric=True, steps=[1, 2, 5, 10]))
    drawing.name_rows(ax, [comparison.titles[key] for key in rivals])
    ax.set_title("← the model is better", loc="left", color=GREY, fontsize="medium")
    ax.set_title("the other is better →", loc="right", color=GREY, fontsize="medium")
    ax.set_xlabel(f"{FIGURES[comparison.main_figure].title}: the model's minus the other's")


def _pairs(ax: Axes, first: Array, second: Array) -> None:
    """Rows are counted on a coarse grid, since a dot for each would give their values away."""
    pairs = np.array([first, second], dtype=float)
    grid = drawing.round_edges(pairs, int(np.clip(np.sqrt(pairs.size), 5, 20)))
    across, up = pairs.clip(grid[0], grid[-1])
    half = (grid[1] - grid[0]) / 2  # each row goes to the nearest point, so a count of 0 stays 0
    counts = np.histogram2d(across, up, np.append(grid - half, grid[-1] + half))[0]
    sizes = 6 + 130 * counts[counts > 0] / counts.max()
    drawing.diagonal(ax, grid[0], grid[-1])
    across, up = grid[np.array(counts.nonzero())]
    ax.scatter(across, up, s=sizes, color=BLUE, alpha=0.7, lw=0)


def _histogram(ax: Axes, values: Array) -> None:
    drawing.draw_histogram(ax, values, "")
    ax.axvline(0, color=GREY, linewidth=0.8)


def _estimates(ax: Axes, x: Array, y: Array, low: Array, high: Array) -> None:
    ax.vlines(x, low, high, color=BLUE, alpha=0.45)
    ax.plot(x, y, "o", color=BLUE, markersize=5)


MARKS: dict[str, Callable[..., object]] = {
    "pairs": _pairs,
    "histogram": _histogram,
    "estimates": _estimates,
    "band": lambda ax, x, low, high: ax.fill_between(x, low, high, color=BLUE, alpha=0.2, lw=0),
    "dots": lambda ax, x, y: ax.plot(x, y, "o", color=INK, markersize=3.5),
    "diagonal": drawing.diagonal,
    "bubbles": lambda ax, x, y, mass: ax.scatter(
        x, y, s=12 + 240 * mass / mass.max(), color=BLUE, alpha=0.8, lw=0
    ),
    "point": lambda ax, x, y: ax.plot(x, y, "o", color=ORANGE, markersize=7),
    "curve": lambda ax, x, y, label="": ax.plot(x, y, color=BLUE, lw=1.8, label=label),
    "group": lambda ax, x, y, label, place: ax.plot(
        x, y, color=BLUE, alpha=0.4 + 0.2 * place, lw=1 + 0.4 * place, label=label
    ),
    "rival": lambda ax, x, y, label="": ax.plot(x, y, color=GREY, lw=1, label=label),
    "level": lambda ax, y, label="": ax.axhline(y, color=INK, lw=1, ls=(0, (1, 2)), label=label),
    "in use": lambda ax, x: ax.axvline(x, color=ORANGE, lw=1.2, ls=(0, (4, 2))),
}


def draw_plot(ax: Axes, plot: Plot) -> None:
    for name, *data in plot.marks:
        MARKS[name](ax, *data)
    ax.set(xlabel=plot.axes[0], ylabel=plot.axes[1], **plot.limits)
    for axis in plot.shares:
        getattr(ax, f"{axis}axis").set_major_formatter(drawing.percentages())
    if labels := ax.get_legend_handles_labels()[1]:
        ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=len(labels), borderaxespad=0)
