"""Labels in the user's own words, which are never read as mathematics."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from steadfit.report.drawing import BLUE, ORANGE, short_name

LINE_COLOURS = (BLUE, ORANGE, "#3f8f5f", "#8a5fb0", "#b8474d")


def name_columns(ax: Axes, names: Sequence[str], *, room: int) -> None:
    """Label the places 0, 1, ... along the foot; slanted if they need over `room` characters."""
    slanted = len(names) * max(map(len, names)) > room
    ax.set_xticks(
        range(len(names)),
        names,
        parse_math=False,
        rotation=40 if slanted else 0,
        rotation_mode="anchor",
        ha="right" if slanted else "center",
    )


def name_lines(ax: Axes, lines: Sequence[Line2D], names: Sequence[str]) -> None:
    """A legend above the chart, with room under it for the mark of a radius."""
    short = [short_name(name, 24) for name in names]
    legend = ax.legend(
        lines,
        ["name"] * len(short),  # before 3.10, Matplotlib drops a label that starts with "_"
        loc="lower left",
        bbox_to_anchor=(0, 1.07),
        ncols=3 if max(map(len, short)) <= 14 else 2,
        handlelength=1,
        columnspacing=1,
        borderaxespad=0,
        fontsize="small",
    )
    for text, name in zip(legend.get_texts(), short, strict=True):
        text.set(text=name, parse_math=False)


def shown_of(limit: int, total: int, which: str) -> str:
    """A caption's last sentence, if some were left out."""
    return f" The {limit} {which} of {total:,} are shown." if total > limit else ""
