"""What a page is made of. Every string here is plain text, which the template escapes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from markupsafe import Markup
from matplotlib.axes import Axes

from steadfit.report.svg import FULL_WIDTH, HALF_WIDTH, inline_svg


@dataclass(frozen=True)
class Chart:
    kind: ClassVar[str] = "chart"
    title: str
    caption: str
    svg: Markup
    wide: bool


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


@dataclass(frozen=True)
class Confusion:
    kind: ClassVar[str] = "confusion"
    title: str
    caption: str
    labels: list[str]
    counts: list[list[int]]  # [actual][predicted]
    wide: bool


@dataclass(frozen=True)
class Notes:
    kind: ClassVar[str] = "notes"
    title: str
    lines: list[str]
    wide: bool = True


Block = Chart | Table | Confusion | Notes


@dataclass(frozen=True)
class Section:
    key: str
    title: str
    text: str
    blocks: list[Block] = field(default_factory=list)


@dataclass(frozen=True)
class LeftOut:
    title: str
    reason: str


def chart(
    title: str,
    caption: str,
    draw: Callable[[Axes], object],
    *,
    wide: bool = False,
    rows: int | None = None,
) -> Chart:
    """A chart of the standard height, or as tall as its named `rows` need."""
    height = 3.1 if rows is None else 0.85 + 0.22 * max(rows, 3)
    svg = inline_svg(draw, title, width=FULL_WIDTH if wide else HALF_WIDTH, height=height)
    return Chart(title, caption, svg, wide)
