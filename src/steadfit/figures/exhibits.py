"""Tables and charts as plain data, which the report sets. Every string is plain text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import pandas as pd

from steadfit.core.arrays import Array
from steadfit.figures.catalogue import FIGURES, Estimates, figure_titles
from steadfit.figures.jackknife import CONFIDENCE


@dataclass(frozen=True)
class Ranged:
    """A table's cell whose interval is set small under its value."""

    value: str
    interval: str


@dataclass(frozen=True)
class Table:
    """The first cell of a row is its heading."""

    kind: ClassVar[str] = "table"
    title: str
    caption: str
    header: list[str]
    rows: Sequence[Sequence[str | Ranged]]
    wide: bool = True
    stressed_row: int | None = None
    folded: bool = False  # long, so closed on screen until asked for
    dense: bool = False


@dataclass(frozen=True)
class Confusion:
    kind: ClassVar[str] = "confusion"
    title: str
    caption: str
    labels: list[str]
    counts: list[list[int]]  # [actual][predicted]
    wide: bool


@dataclass(frozen=True)
class LeftOut:
    title: str
    reason: str


@dataclass(frozen=True, eq=False)
class Plot:
    title: str
    caption: str
    axes: tuple[str, str]  # their labels
    marks: Sequence[tuple[Any, ...]]  # the name of one of the report's `MARKS`, then its data
    shares: str = ""  # the axes that show percentages: "x", "y" or "xy"
    limits: dict[str, tuple[float, float]] = field(default_factory=dict)  # "xlim" and "ylim"


Exhibit = Plot | Table | Confusion


@dataclass(frozen=True, eq=False)
class Topic:
    key: str
    title: str
    text: str
    exhibits: Sequence[Exhibit]


@dataclass(frozen=True, eq=False)
class Part:
    """Some of the rows, scored alone."""

    value: str
    n_rows: int
    estimates: Estimates


def explained(names: Iterable[str]) -> str:
    figures = [FIGURES[name] for name in names]
    if len(figures) > 1 and len({each.aim for each in figures}) == 1:
        meanings = " ".join(f"{each.title} is {each.meaning}." for each in figures)
        return f"{meanings} In each, {figures[0].aim}."
    return " ".join(f"{each.title} is {each.meaning} ({each.aim})." for each in figures)


def ranged(estimates: Estimates, names: Iterable[str]) -> list[Ranged]:
    return [
        Ranged(FIGURES[name].value(estimates[name]), FIGURES[name].interval(estimates[name]))
        for name in names
    ]


def figure_table(title: str, estimates: Estimates, names: Sequence[str]) -> Table:
    """A row a figure, half a page wide."""
    rows = [
        [figure_title, cell.value, cell.interval]
        for figure_title, cell in zip(figure_titles(names), ranged(estimates, names), strict=True)
    ]
    header = ["", "Value", f"{CONFIDENCE:.0%} interval"]
    return Table(title, explained(names), header, rows, wide=False)


def parts_table(
    title: str, caption: str, column: str, parts: Iterable[Part], names: Sequence[str]
) -> Table:
    rows: list[list[str | Ranged]] = [
        [part.value, f"{part.n_rows:,}", *ranged(part.estimates, names)] for part in parts
    ]
    return Table(title, caption, [column, "Rows", *figure_titles(names)], rows)


def calibration_caption(gathered: str, *, with_intervals: bool = True) -> str:
    gathered += f", each with its {CONFIDENCE:.0%} interval" * with_intervals
    return f"Rows are gathered by {gathered}. Below the dashed line the model runs too high."


def calibration_marks(gathered: str, bins: pd.DataFrame, smooth: Array) -> tuple[str, list[Any]]:
    """A caption and marks: the smooth curve with the bins as dots; or the bins, if it has none."""
    if not smooth.size:
        return calibration_caption(gathered), [("estimates", *bins.to_numpy().T)]
    caption = f"The curve is a spline, with its {CONFIDENCE:.0%} band. "
    caption += calibration_caption(f"{gathered} into dots", with_intervals=False)
    dots = ("dots", bins["predicted"], bins["observed"])
    return caption, [("band", *smooth[[0, 2, 3]]), ("curve", *smooth[:2]), dots]


def plot_of_shares(
    title: str, caption: str, axes: tuple[str, str], marks: list[Any], top: float = 1.0
) -> Plot:
    """Both axes run from 0 to `top`, with a diagonal."""
    limits = {"xlim": (-0.05 * top, 1.05 * top), "ylim": (-0.06 * top, 1.06 * top)}
    return Plot(title, caption, axes, [("diagonal", 0, top), *marks], "xy", limits)


def benefit_plot(curve: pd.DataFrame, threshold: float | None) -> Plot:
    last = max([*curve.index[curve["flagged"] > 0.005], threshold or 0, 0.02])
    shown = curve.loc[: 1.1 * last, ["net_benefit", "net_benefit_of_all"]]
    top, in_use = max(float(shown.max(axis=None)), 1e-3), threshold is not None
    return Plot(
        "Net benefit",
        "Cases found for each row, less false alarms weighed at the threshold's odds. The model "
        "is worth using where its line is highest."
        + " The threshold in use is in orange."
        * in_use,
        ("Threshold", "Net benefit"),
        [
            ("curve", shown.index, shown["net_benefit"], "The model"),
            ("rival", shown.index, shown["net_benefit_of_all"], "Flag all"),
            ("level", 0, "Flag none"),
            *[("in use", threshold)] * in_use,
        ],
        "x",
        {"xlim": (0, shown.index[-1]), "ylim": (-0.2 * top, 1.08 * top)},
    )
