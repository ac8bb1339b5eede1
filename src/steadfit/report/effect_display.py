"""A forest plot of the raw columns' effects, and the axis that effects are drawn on."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from steadfit.core.arrays import Array
from steadfit.core.checks import check_integer
from steadfit.core.wording import number_text
from steadfit.fitted.effects import CONFIDENCE, effects, figure_title, ratio_name, shown_figures
from steadfit.fitted.values import figure_text, value_text
from steadfit.fitted.view import ModelView
from steadfit.outcomes.phrases import Directions
from steadfit.report import drawing
from steadfit.report.drawing import BLUE, GREY, ORANGE, short_name

_MOST_LOG_ODDS = 60.0  # a log axis cannot reach much further


class EffectDisplay:
    """A forest plot of what `effects` gives, with each row's figures beside it.

    Parameters
    ----------
    effects : data frame
    ordinal : bool
        Whether its odds are those of a higher level.
    scale : str, optional
        Another title for the axis.
    ratios : bool
        Whether to draw a regressor's `ratio` in place of its `effect`, as is usual for counts.

    Attributes
    ----------
    ax_, figure_
        Where it was drawn.

    Examples
    --------
    >>> import pandas as pd
    >>> from steadfit import AutoRegressor
    >>> flats = pd.DataFrame({"area": range(30, 60), "lift": ["no", "yes"] * 15})
    >>> model = AutoRegressor().fit(flats, 10 * flats["area"] + 50 * (flats["lift"] == "yes"))
    >>> EffectDisplay.from_estimator(model).ax_.get_yticklabels()[1].get_text()
    'lift: no → yes'
    """

    def __init__(
        self,
        *,
        effects: pd.DataFrame,
        ordinal: bool = False,
        scale: str | None = None,
        ratios: bool = False,
    ) -> None:
        self.effects = effects
        self.ratio = "ratio" if ratios else ratio_name(effects)
        self.scale = scale or figure_title(self.ratio) + " for a higher level" * ordinal

    @classmethod
    def of_effects(cls, frame: pd.DataFrame, along: Directions) -> Self:
        title = along.ratio_title
        return cls(effects=frame, scale=title or along.title, ratios=bool(title))

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        contrasts: Mapping[str, Any] | None = None,
        *,
        confidence: float = CONFIDENCE,
        max_rows: int = 20,
        ax: Axes | None = None,
    ) -> Self:
        """Plot an Auto model or a loaded model file; the contrasts are as in `effects`."""
        frame = effects(estimator, contrasts, confidence=confidence)
        display = cls.of_effects(frame, ModelView.of(estimator).outcome.directions())
        return display.plot(ax, max_rows=max_rows)

    def plot(self, ax: Axes | None = None, *, max_rows: int = 20) -> Self:
        """Draw the `max_rows` largest effects, a column's together; grey if they might be nil."""
        count = check_integer("max_rows", max_rows, at_least=1)
        self.ax_ = ax = drawing.axes_or_new(ax)
        self.figure_ = ax.figure
        odds, sizes = self.ratio is not None, shown_figures(self.effects, None)
        if self.ratio == "ratio":  # the other ratios are already exp(effect)
            sizes = np.log(shown_figures(self.effects, self.ratio))
        kept = drawing.largest(np.abs(sizes[:, 0]), count)
        kept = kept[np.argsort(pd.factorize(self.effects["column"].iloc[kept])[0], kind="stable")]
        shown, rows = self.effects.iloc[kept], np.arange(len(kept))
        estimates, lows, highs = on_effect_axis(sizes[kept].T, odds=odds)
        colours = np.where(shown["effect"] > 0, BLUE, ORANGE)
        colours = np.where((shown["low"] <= 0) & (shown["high"] >= 0), GREY, colours).tolist()
        ax.axvline(int(odds), color=GREY, linewidth=0.8)
        ax.hlines(rows, lows, highs, colors=colours, linewidth=2, alpha=0.6)
        ax.scatter(estimates, rows, c=colours, s=26, zorder=3)
        if odds:
            ax.set_xscale("log")
        tick_effects(ax.xaxis, odds=odds)
        ax.set_xlabel(short_name(self.scale, 70), parse_math=False)
        drawing.name_rows(ax, rows.tolist())
        ax.set_yticks(rows, self._row_names(shown), parse_math=False)
        beside = ax.secondary_yaxis("right")
        beside.set_yticks(rows, [_figures_text(*row) for row in shown_figures(shown, self.ratio)])
        beside.tick_params(length=0)
        beside.spines["right"].set_visible(False)
        return self

    def _row_names(self, shown: pd.DataFrame) -> list[str]:
        names = [
            f"{short_name(column, 22)}: "
            + " → ".join(short_name(value_text(value), 13) for value in values)
            for column, *values in shown[["column", "from", "to"]].to_numpy()
        ]
        if "class" in shown and self.effects["class"].nunique() > 1:
            labels = (short_name(label, 13) for label in shown["class"])
            return [f"{name} ({label})" for name, label in zip(names, labels, strict=True)]
        return names


def on_effect_axis(scores: Array, *, odds: bool) -> Array:
    return np.exp(np.clip(scores, -_MOST_LOG_ODDS, _MOST_LOG_ODDS)) if odds else scores


def tick_effects(axis: Axis, *, odds: bool) -> None:
    low, high = axis.get_view_interval()
    if not odds or high < 4 * low:
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    else:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 200 * low else (1,), numticks=7))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(lambda value, _: number_text(value, 6))


def _figures_text(estimate: float, low: float, high: float) -> str:
    interval = "" if np.isnan(low) else f" ({figure_text(low)} to {figure_text(high)})"
    return figure_text(estimate) + interval
