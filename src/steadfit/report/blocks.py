"""What a page is made of. Every string here is plain text, which the template escapes."""

import io
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar
from xml.etree import ElementTree

import matplotlib.style
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from steadfit.figures.exhibits import Confusion, LeftOut, Ranged, Table
from steadfit.report.drawing import FAINT, GREY, INK

__all__ = [
    "Block",
    "Chart",
    "Fold",
    "LeftOut",
    "Notes",
    "Ranged",
    "Section",
    "Strips",
    "Table",
    "chart",
]

HALF_WIDTH, FULL_WIDTH = 4.3, 8.9  # inches; the same scale on the page, so the same type size
_STYLE = {
    "svg.fonttype": "none",  # the browser draws the text, in any script that it has a font for
    "text.parse_math": False,
    "font.size": 9,
    "text.color": INK,
    "axes.edgecolor": "#aab3bb",
    "axes.labelcolor": GREY,
    "axes.labelpad": 6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": FAINT,
    "grid.linewidth": 0.6,
    "xtick.color": "#aab3bb",
    "ytick.color": "#aab3bb",
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
}


@dataclass(frozen=True)
class Chart:
    kind: ClassVar[str] = "chart"
    title: str
    caption: str
    svg: Markup
    wide: bool


@dataclass(frozen=True)
class Notes:
    kind: ClassVar[str] = "notes"
    title: str
    lines: list[str]
    wide: bool = True


@dataclass(frozen=True)
class Strips:
    """Named rows of cells, each a label over a value. A row wraps to fit the page."""

    kind: ClassVar[str] = "strips"
    title: str
    rows: list[tuple[str, list[tuple[str, str]]]]
    caption: str = ""
    wide: bool = True


@dataclass(frozen=True)
class Fold:
    """Blocks that are closed on screen until asked for."""

    kind: ClassVar[str] = "fold"
    title: str
    blocks: list["Block"]


Block = Chart | Table | Confusion | Notes | Strips | Fold


@dataclass(frozen=True)
class Section:
    key: str
    title: str
    text: str
    blocks: list[Block] = field(default_factory=list)
    folded: bool = False  # only its title shows, until it is asked for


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
    svg = _inline_svg(draw, title, width=FULL_WIDTH if wide else HALF_WIDTH, height=height)
    return Chart(title, caption, svg, wide)


def _inline_svg(
    draw: Callable[[Axes], object], description: str, *, width: float, height: float
) -> Markup:
    """The same bytes for the same chart, whatever the user's matplotlib settings."""
    buffer = io.BytesIO()
    style: list[Any] = ["default", {**_STYLE, "svg.hashsalt": description}]
    with matplotlib.style.context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        layout = ConstrainedLayoutEngine()
        figure = FigureCanvasSVG(Figure((width, height), dpi=72, layout=layout)).figure
        draw(figure.subplots())
        layout.execute(figure)
        figure.set_layout_engine(None)  # or `savefig` would draw everything twice
        figure.savefig(buffer, format="svg", transparent=True)
    root = ElementTree.fromstring(buffer.getvalue())
    _as_html(root)
    root.attrib = {"viewBox": root.attrib["viewBox"], "role": "img", "aria-label": description}
    return Markup(ElementTree.tostring(root, encoding="unicode"))


def _as_html(root: ElementTree.Element) -> None:
    """Drop namespaces, metadata, and the group ids that would repeat from chart to chart."""
    for metadata in root.findall("{*}metadata"):
        root.remove(metadata)
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
        element.attrib = {key.rpartition("}")[2]: value for key, value in element.attrib.items()}
        if element.tag == "g":
            element.attrib.pop("id", None)
