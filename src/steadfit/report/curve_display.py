"""Each raw column's effect as a curve over its own values."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import MaxNLocator

from steadfit.core.arrays import Array
from steadfit.core.checks import check_integer
from steadfit.core.errors import InputError
from steadfit.core.wording import number_text
from steadfit.fitted.curves import (
    ColumnCurve,
    column_curve,
    column_importances,
    pair_curve,
)
from steadfit.fitted.effects import CONFIDENCE
from steadfit.fitted.terms import PairTerm
from steadfit.fitted.view import ModelView
from steadfit.report import drawing
from steadfit.report.drawing import GREY, LINE_COLOURS, name_columns, name_lines, short_name
from steadfit.report.effect_display import on_effect_axis, tick_effects
from steadfit.tables.names import require_column


class CurveDisplay:
    """Each column's effect over its own values, with a band, and where the training rows lie.

    An effect is measured from its mean in training, and all the panels share one scale. A flexible
    model's curves take in its kernel term, averaged over its centres.

    Parameters
    ----------
    curves : list
        For each column: its `name`, its `values`, and their `effect`, `low` and `high`, each of
        shape (n_values, n_lines), in the target's units or in log-odds.
    line_names : list of str
        What a rise in each line speaks for: one line, or one a class against a reference class.
    scale : str
        The title of the vertical axis.
    odds : bool
        Whether the effects are log-odds, to be drawn as odds ratios.

    Attributes
    ----------
    axes_, figure_
        Where it was drawn: a list with a panel for each column.

    Examples
    --------
    >>> import pandas as pd
    >>> from steadfit import AutoRegressor
    >>> days = pd.DataFrame({"temperature": range(41)})
    >>> model = AutoRegressor(shape="curves").fit(days, (days["temperature"] - 20) ** 2)
    >>> curve = CurveDisplay.from_estimator(model).curves[0]
    >>> bool(curve.effect[0, 0] > 0 > curve.effect[abs(curve.values - 20).argmin(), 0])
    True
    """

    def __init__(
        self, *, curves: Sequence[ColumnCurve], line_names: Sequence[str], scale: str, odds: bool
    ) -> None:
        self.curves = list(curves)
        self.line_names = list(line_names)
        self.scale = scale
        self.odds = odds

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        *,
        columns: Sequence[str] | None = None,
        interaction: Sequence[str] | None = None,
        max_columns: int = 6,
        confidence: float = CONFIDENCE,
        ax: Axes | Sequence[Axes] | None = None,
    ) -> Self:
        """Plot these `columns` of an Auto model or a loaded file, or those that matter most.

        For an `interaction`, one of `interactions_`, plot one column at a few values of the other.
        """
        view = ModelView.of_sum(estimator, "A chart of curves")
        if view.prepared is None:
            raise InputError("A chart of curves needs the training ranges, as an Auto model has.")
        view.prepared.required("profile_", "A chart of curves")
        if interaction is not None:
            pairs = [pair for pair in view.pairs if {*pair.columns} == {*interaction}]
            if columns is not None or not pairs:
                raise InputError(
                    "interaction takes the place of columns, and is one of the model's "
                    f"{[pair.columns for pair in view.pairs]}; got {interaction!r}."
                )
            return cls.of_pair(view, pairs[0], confidence).plot(ax)
        if columns is None:
            count = check_integer("max_columns", max_columns, at_least=1)
            columns = list(column_importances(view))[:count]
        names = [columns] if isinstance(columns, str) else list(columns)
        if not names:
            raise InputError("columns must name at least one column.")
        for name in names:
            require_column(name, list(view.terms), "a column of the model")
        return cls.of_columns(view, names, confidence).plot(ax)

    @classmethod
    def of_columns(cls, view: ModelView, names: Sequence[str], confidence: float) -> Self:
        along, odds = view.outcome.directions(), view.outcome.ratio_name is not None
        curves = [column_curve(view, along, name, confidence) for name in names]
        return cls(curves=curves, line_names=along.words, scale=along.axis, odds=odds)

    @classmethod
    def of_pair(cls, view: ModelView, pair: PairTerm, confidence: float) -> Self:
        along, odds = view.outcome.directions(), view.outcome.ratio_name is not None
        curve, names, place = pair_curve(view, along, pair, confidence)
        scale = along.axis if len(along.words) == 1 else f"{along.words[place]}: {along.axis}"
        return cls(curves=[curve], line_names=names, scale=scale, odds=odds)

    def plot(self, ax: Axes | Sequence[Axes] | None = None) -> Self:
        """Draw on a new figure, or on as many axes as there are curves."""
        self.axes_ = self._new_axes() if ax is None else list(np.ravel(np.array(ax, dtype=object)))
        if len(self.axes_) != len(self.curves):
            raise InputError(f"ax must hold {len(self.curves)} axes; got {len(self.axes_)}.")
        self.figure_ = self.axes_[0].figure
        for panel, curve in zip(self.axes_, self.curves, strict=True):
            self.draw_curve(panel, curve)
        return self

    def draw_curve(self, ax: Axes, curve: ColumnCurve) -> None:
        """One panel, on the scale that all share. Of many classes, it has the five most moved."""
        lines = np.sort(drawing.largest(self._reaches(), len(LINE_COLOURS)))
        effect, low, high = (
            on_effect_axis(part[:, lines].T, odds=self.odds)
            for part in (curve.effect, curve.low, curve.high)
        )
        ax.axhline(int(self.odds), color=GREY, linewidth=0.8)
        x, drawn = _along(curve), []
        for place, colour in enumerate(LINE_COLOURS[: len(lines)]):
            if curve.quantiles is None:
                at = x + 0.5 * ((place + 0.5) / len(lines) - 0.5)
                ax.vlines(at, low[place], high[place], color=colour, alpha=0.35, linewidth=4)
                drawn += ax.plot(at, effect[place], "o", color=colour, markersize=5)
            else:
                ax.fill_between(x, low[place], high[place], color=colour, alpha=0.15, linewidth=0)
                drawn += ax.plot(x, effect[place], color=colour, linewidth=1.8)
        if self.odds:
            ax.set_yscale("log")
        ax.set_ylim(*on_effect_axis(self._limits(lines), odds=self.odds))
        tick_effects(ax.yaxis, odds=self.odds)
        ax.set_ylabel(short_name(self.scale, 30), parse_math=False)
        ax.set_xlabel(short_name(curve.name, 44), parse_math=False)
        (_mark_categories if curve.quantiles is None else _mark_numbers)(ax, curve)
        if len(lines) > 1:
            name_lines(ax, drawn, [self.line_names[line] for line in lines])

    def _reaches(self) -> Array:
        return np.asarray(np.abs(np.vstack([curve.effect for curve in self.curves])).max(axis=0))

    def _limits(self, lines: Array) -> Array:
        """A band may leave the panel where rows are few; the lowest strip is for the rows."""
        effect, low, high = (
            np.vstack([getattr(curve, part)[:, lines] for curve in self.curves])
            for part in ("effect", "low", "high")
        )
        span = np.ptp(effect) or 1.0
        bottom = max(np.fmin(low, effect).min(), effect.min() - span / 2)
        top = min(np.fmax(high, effect).max(), effect.max() + span / 2)
        return np.array([bottom - 0.16 * span, top + 0.05 * span])

    def _new_axes(self) -> list[Axes]:
        import matplotlib.pyplot as plt  # only now, so that a report never opens a window

        across = min(len(self.curves), 3)
        down = -(-len(self.curves) // across)
        figure = plt.figure(figsize=(4 * across, 3 * down), layout="constrained")
        return [figure.add_subplot(down, across, place + 1) for place in range(len(self.curves))]


def _along(curve: ColumnCurve) -> Array:
    if curve.quantiles is None:
        return np.arange(len(curve.values))
    return _moments(curve.values) if curve.is_date else curve.values


def _moments(days: Array) -> Array:
    return np.asarray((days * 86_400).astype("datetime64[s]"))


def _mark_numbers(ax: Axes, curve: ColumnCurve) -> None:
    """A tick for each quantile, so that the ticks crowd where the rows do."""
    assert curve.quantiles is not None
    shown = curve.quantiles[
        (curve.quantiles >= curve.values[0]) & (curve.quantiles <= curve.values[-1])
    ]
    at = _moments(shown) if curve.is_date else shown
    ax.vlines(at, 0, 0.06, transform=ax.get_xaxis_transform(), color=GREY, alpha=0.6, linewidth=1)
    ax.margins(x=0.02)
    if curve.is_date:
        dates = AutoDateLocator(minticks=3, maxticks=6)  # type: ignore[no-untyped-call]
        ax.xaxis.set_major_locator(dates)
        ax.xaxis.set_major_formatter(ConciseDateFormatter(dates))  # type: ignore[no-untyped-call]
    else:
        ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        ax.xaxis.set_major_formatter(lambda value, _: number_text(value, 9))


def _mark_categories(ax: Axes, curve: ColumnCurve) -> None:
    """A bar for each category's share of the rows."""
    assert curve.shares is not None
    places, heights = np.arange(len(curve.values)), 0.1 * curve.shares / curve.shares.max()
    ax.bar(places, heights, 0.5, transform=ax.get_xaxis_transform(), color=GREY, alpha=0.35)
    name_columns(ax, [short_name(name, 14) for name in curve.values], room=40)
    ax.set_xlim(-0.6, len(places) - 0.4)
    ax.grid(visible=False, axis="x")
