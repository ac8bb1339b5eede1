"""The report: one HTML page that needs no other file, no script and no network."""

from collections.abc import Sequence
from dataclasses import dataclass

from jinja2 import Environment, PackageLoader, StrictUndefined

from steadfit import __version__
from steadfit.auto.methods import METHODS
from steadfit.auto.table_model import TableModel
from steadfit.evaluation.comparison import Comparison
from steadfit.report.blocks import Block, LeftOut, Notes, Section
from steadfit.report.model_sections import model_sections
from steadfit.report.result_sections import Results, mistakes_section, results_section
from steadfit.tables.atomic import replacing
from steadfit.tables.sources import PathLike
from steadfit.validation.scoring import FIGURES
from steadfit.wording import counted, listed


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
        environment = Environment(
            loader=PackageLoader("steadfit.report"),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        return environment.get_template("page.html").render(
            page=self,
            sections=[part for part in self.parts if isinstance(part, Section)],
            left_out=[part for part in self.parts if isinstance(part, LeftOut)],
            version=__version__,
        )

    def write(self, path: PathLike) -> None:
        text = self.html()
        with replacing(path) as file:
            file.write(text.encode(errors="replace"))


def render_page(
    model: TableModel, results: Results, *, source: str = "", notes: Sequence[str] = ()
) -> str:
    """The page for a model and its comparison with baselines, or its evaluation on a table.

    `source` names the table, and `notes` say how it was read.
    """
    parts: list[Section | LeftOut] = [
        results_section(results),
        mistakes_section(results),
        *model_sections(model, results),
        _data_section(model, results, notes),
    ]
    if not isinstance(results, Comparison):
        reason = "They need the training rows, which a model file does not hold."
        parts.insert(0, LeftOut("Ridge and L1 baselines", reason))
    return Page(
        "Predicting",
        str(results.problem.target.name),
        _lede(model),
        _tiles(results),
        results.verdicts if isinstance(results, Comparison) else results.problem.notes,
        parts,
        source=source,
        method=model.method,
    ).html()


def _lede(model: TableModel) -> str:
    columns = counted(len(model.preparation_.columns_), "column")
    return (
        f"{METHODS[model.method].summary}. It was trained on {counted(model.n_rows_, 'row')} and "
        f"reads {columns}."
    )


def _tiles(results: Results) -> list[Tile]:
    rivals = {"ridge": "ridge", "l1": "L1"} if "ridge" in results.figures else {"guess": "guessing"}
    return [
        Tile(
            FIGURES[name].title,
            FIGURES[name].format(value),
            " · ".join(
                f"{title} {FIGURES[name].format(results.figures[key][name])}"
                for key, title in rivals.items()
            ),
        )
        for name, value in results.figures["model"].items()
    ]


def _data_section(model: TableModel, results: Results, reading: Sequence[str]) -> Section:
    table = list(reading)
    if isinstance(results, Comparison):  # an evaluation's notes already lead the page
        table += results.problem.notes
        table += [note for note in results.notes if note not in model.notes_]
    training = list(model.notes_)
    if model.privileged_names_:
        training.append(
            f"The privileged columns ({listed(model.privileged_names_)}) were used in training "
            "only. Prediction does not need them."
        )
    if model.group_name_ is not None:
        training.append(f"{model.group_name_!r} names the groups; it is not used to predict.")
    blocks: list[Block] = [
        Notes(title, lines)
        for title, lines in {"This table": table, "The model's columns": training}.items()
        if lines
    ]
    text = (
        "Columns are put on a common scale before the model sees them. Every step is learned "
        "from the training rows alone, and repeated unchanged on new rows."
    )
    return Section("data", "What was done to the data?", text, blocks)
