"""Charts of held-out results."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from steadfit.evaluation.comparison import Comparison
from steadfit.report import drawing
from steadfit.report.drawing import BLUE, GREY, ORANGE
from steadfit.validation.scoring import FIGURES, Predictions

MOST_POINTS = 1000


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


def draw_predicted(ax: Axes, predictions: Predictions) -> None:
    shown = np.random.default_rng(0).permutation(len(predictions.truth))[:MOST_POINTS]
    predicted, truth = predictions.predicted[shown], predictions.truth[shown]
    drawing.diagonal(ax, min(predicted.min(), truth.min()), max(predicted.max(), truth.max()))
    ax.plot(predicted, truth, "o", color=BLUE, alpha=0.35, markersize=4, markeredgewidth=0)
    ax.set(xlabel="Predicted", ylabel="Actual")


def draw_misses(ax: Axes, predictions: Predictions) -> None:
    misses = predictions.predicted - predictions.truth
    # NumPy cannot cut a range that is only rounding error wide, so it always includes 0.
    span = (min(misses.min(), 0.0), max(misses.max(), 0.0))
    ax.hist(misses, bins=24, range=span, color=BLUE, edgecolor="white", linewidth=0.6)
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.yaxis.set_major_locator(MaxNLocator(6, integer=True))
    ax.set(xlabel="Predicted minus actual", ylabel="Rows")
