"""Turning a chart into markup that can stand inside the page."""

import io
import warnings
from collections.abc import Callable
from typing import Any
from xml.etree import ElementTree

import matplotlib.style
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from steadfit.report.drawing import FAINT, GREY, INK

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


def inline_svg(
    draw: Callable[[Axes], object], description: str, *, width: float, height: float
) -> Markup:
    """The same bytes for the same chart, whatever the user's matplotlib settings."""
    buffer = io.BytesIO()
    style: list[Any] = ["default", {**_STYLE, "svg.hashsalt": description}]
    with matplotlib.style.context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(figsize=(width, height), layout="constrained")
        draw(figure.subplots())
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
