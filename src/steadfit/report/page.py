"""One HTML page that needs no other file, no script and no network."""

from collections.abc import Sequence
from dataclasses import dataclass

from jinja2 import Environment, PackageLoader, StrictUndefined

from steadfit import __version__
from steadfit.report.blocks import LeftOut, Section
from steadfit.tables.sources import PathLike
from steadfit.tables.writing import replacing

_TEMPLATES = Environment(
    loader=PackageLoader("steadfit.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


@dataclass(frozen=True)
class Tile:
    title: str
    value: str
    beside: str = ""
    margin: str = ""  # an interval, set just under the value


@dataclass(frozen=True)
class Page:
    """Every string is plain text, which the template escapes."""

    title: str  # such as "Predicting"
    subject: str = ""  # ends the title, in colour: the target's name, say
    lede: str = ""
    tiles: Sequence[Tile] = ()
    findings: Sequence[str] = ()
    parts: Sequence[Section | LeftOut] = ()
    kind: str = "model report"  # the running head
    source: str = ""  # the table that it is about
    method: str = ""

    def html(self) -> str:
        return _TEMPLATES.get_template("page.html").render(
            page=self,
            sections=[part for part in self.parts if isinstance(part, Section)],
            left_out=[part for part in self.parts if isinstance(part, LeftOut)],
            version=__version__,
        )

    def write(self, path: PathLike) -> None:
        text = self.html()
        with replacing(path) as file:
            file.write(text.encode(errors="replace"))
