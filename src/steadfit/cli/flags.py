"""The arguments and flags that several commands share."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Annotated, Any

from typer import Argument, BadParameter, Option
from typer.core import TyperCommand

from steadfit.cli.faults import ending_cleanly
from steadfit.core.errors import InputError

TablePath = Annotated[
    str,
    Argument(
        metavar="TABLE", help="A CSV, workbook, Parquet, Stata, SAS or SPSS file, or - for stdin."
    ),
]
ModelPath = Annotated[str, Argument(metavar="MODEL", help="A file that `steadfit fit` wrote.")]
Json = Annotated[bool, Option("--json", help="Print the results as JSON.")]
Report = Annotated[
    str | None, Option(metavar="FILE.html", help="Also write a page that explains the results.")
]
Weight = Annotated[str | None, Option(metavar="COL", help="How much each row counts.")]
Horizon = Annotated[
    float | None, Option(metavar="T", help="For times: the risk is of the event by this time.")
]
_Overwrite = Annotated[
    bool, Option("--overwrite", help="Replace a file even if it is not an earlier output.")
]
may_overwrite: ContextVar[bool] = ContextVar("may_overwrite", default=False)


def share_option(text: str) -> Any:
    """A flag that takes 0.2 or 20%."""
    return Option(metavar="P", parser=_share, help=text)


def _share(given: str | float) -> float:
    text = str(given).strip()
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        raise BadParameter(f"write a number such as 0.1 or 10%, not {text!r}.") from None


@dataclass(frozen=True)
class TargetFlags:
    target: Annotated[
        str | None, Option(metavar="COL", help="The true values. [default: as in training]")
    ] = None
    time: Annotated[
        str | None, Option(metavar="COL", help="For a time to an event: the follow-up time.")
    ] = None
    event: Annotated[
        str | None,
        Option(metavar="COL[=VALUE]", help="Whether it ended in the event, as in status=dead."),
    ] = None
    trust: Annotated[
        list[str] | None, Option(metavar="COL", help="The target, if its far-out values are real.")
    ] = None


@dataclass(frozen=True)
class ProblemFlags(TargetFlags):
    target: Annotated[
        str | None,
        Option(metavar="COL", help="The column to predict, by name or by position from 1."),
    ] = None
    task: Annotated[
        str | None,
        Option(
            metavar="KIND", help="binary, multiclass, ordinal or regression. [default: inferred]"
        ),
    ] = None
    levels: Annotated[
        str | None, Option(metavar="LOW,MID,HIGH", help="The target's values, lowest first.")
    ] = None
    privileged: Annotated[
        list[str] | None, Option(metavar="A,B", help="Columns that only the training table has.")
    ] = None
    group: Annotated[
        str | None, Option(metavar="COL", help="A site, subject or year: tune for an unseen one.")
    ] = None
    ignore: Annotated[list[str] | None, Option(metavar="A,B", help="Columns to leave out.")] = None
    id_column: Annotated[
        str | None,
        Option("--id", metavar="COL", help="A column that names rows; predictions will carry it."),
    ] = None
    weight: Annotated[str | None, Option(metavar="COL", help="Each row's mass.")] = None
    trust: Annotated[
        list[str] | None,
        Option(metavar="A,B", help="Columns that look like a mistake, and are not."),
    ] = None


@dataclass(frozen=True)
class MethodFlags:
    method: Annotated[
        str,
        Option(
            metavar="NAME",
            help="\b\nauto, wasserstein, dd-dro-pairs, dd-dro-triplets,\n"  # \b: no rewrapping
            "dd-r-dro-pairs, dd-r-dro-triplets, itml,\n"
            "privileged-itml, ordinal-itml, privileged-subspace,\n"
            "gmlvq, ordinal-gmlvq or neighbors.",
        ),
    ] = "auto"
    shape: Annotated[
        str | None,
        Option(
            metavar="KIND",
            help="linear, curves (one a column) or flexible (interactions too). [default: curves]",
        ),
    ] = None
    max_columns: Annotated[
        int | None, Option(metavar="N", help="Choose at most this many columns for the model.")
    ] = None
    keep: Annotated[
        list[str] | None, Option(metavar="A,B", help="Columns that must be among those.")
    ] = None
    interaction: Annotated[
        list[str] | None,
        Option(
            metavar="A,B",
            help="Two columns that act together, or auto to find such pairs. Repeat for more.",
        ),
    ] = None
    distribution: Annotated[
        str | None,
        Option(
            metavar="KIND",
            help="For numbers: auto, normal, ordered or negative_binomial. [default: auto]",
        ),
    ] = None
    exposure: Annotated[
        str | None,
        Option(metavar="COL", help="Such as years at risk: a count's mean is proportional to it."),
    ] = None
    increasing: Annotated[
        list[str] | None, Option(metavar="A,B", help="Columns with which the score never falls.")
    ] = None
    decreasing: Annotated[
        list[str] | None, Option(metavar="A,B", help="Columns with which the score never rises.")
    ] = None
    tolerance: Annotated[
        list[str] | None,
        Option(
            metavar="COL=SIZE",
            help="Train against errors such as chol=20, income=+10% or job=any. Repeat for more.",
        ),
    ] = None
    share: Annotated[
        float | None,
        share_option("The share of rows that may be off: 0.1 or 10%. [default: all]"),
    ] = None
    positive: Annotated[
        str | None,
        Option(
            metavar="LABEL",
            help="Of two classes, the one to be found. [default: the second, sorted]",
        ),
    ] = None
    threshold: Annotated[
        float | None,
        share_option("Predict that class above this probability. [default: 0.5]"),
    ] = None
    costs: Annotated[
        str | None,
        Option(metavar="FP,FN", help="Set the threshold by the costs of the two mistakes."),
    ] = None
    horizon: Horizon = None
    link: Annotated[
        str | None,
        Option(metavar="KIND", help="For times: proportional hazards, or odds. [default: hazards]"),
    ] = None
    pairs: Annotated[
        list[str] | None, Option(metavar="FILE", help="Pairs of ids, each said to be alike or not.")
    ] = None
    triplets: Annotated[
        list[str] | None,
        Option(metavar="FILE", help="Triplets of ids: an anchor, a near row, a far row."),
    ] = None
    shapes: Annotated[
        bool | None,
        Option(
            "--shapes/--no-shapes",
            help="Compare all three shapes, and boosted trees. [default: with the method auto]",
        ),
    ] = None
    repeats: Annotated[
        int | None,
        Option(
            metavar="N", help="Rounds of five-fold cross-validation in a comparison. [default: 3]"
        ),
    ] = None
    resamples: Annotated[
        int | None,
        Option(
            metavar="N",
            help="Refits for a report's chart of stability, or 0. [default: up to 100, with auto]",
        ),
    ] = None
    random_state: Annotated[int, Option(metavar="N", help="The seed for every random choice.")] = 0
    jobs: Annotated[
        int | None, Option(metavar="N", help="Processes to use; -1 is one a core. [default: 1]")
    ] = None
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster instead.")
    ] = None


class SingleValueCommand(TyperCommand):
    """Refuses a second value for a flag that takes one; the parser would drop the first."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for flag in given:
            if given.count(flag) > 1 and not (flag.multiple or getattr(flag, "is_flag", False)):
                with ending_cleanly():
                    raise InputError(f"{flag.opts[0]} is given more than once; it takes one value.")
        return super().parse_args(ctx, args)


class TrainingCommand(SingleValueCommand):
    """Its help has dozens of flags, so it sets the few that most people need before the rest."""

    _FIRST = ("target", "time", "event", "output", "report", "id_column", "ignore", "positive")

    def format_options(self, ctx: Any, formatter: Any) -> None:
        lines = {each.name: each.get_help_record(ctx) for each in self.get_params(ctx)}
        sections = {
            "Arguments": [lines.pop("table")],
            "Common options": [lines.pop(name, None) for name in self._FIRST],
            "More options": list(lines.values()),
        }
        for title, own in sections.items():
            with formatter.section(title):
                formatter.write_dl([line for line in own if line])


def with_flag_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer each dataclass parameter as its fields, and hand the command the dataclass.

    Every command can write a file, so each also gets --overwrite.
    """
    groups: dict[str, Any] = {}
    flat: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command).parameters.items():
        if dataclasses.is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            flat += inspect.signature(groups[name]).parameters.values()
        else:
            flat.append(parameter)

    @functools.wraps(command)
    def run(*, overwrite: bool, **given: Any) -> None:
        for name, group in groups.items():
            fields = dataclasses.fields(group)
            given[name] = group(**{field.name: given.pop(field.name) for field in fields})
        token = may_overwrite.set(overwrite)
        try:
            command(**given)
        finally:
            may_overwrite.reset(token)

    kind = inspect.Parameter.KEYWORD_ONLY
    flat.append(inspect.Parameter("overwrite", kind, default=False, annotation=_Overwrite))
    named = [parameter.replace(kind=kind) for parameter in flat]
    vars(run)["__signature__"] = inspect.Signature(named)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in named}
    return run


@dataclass(frozen=True)
class FileFlags:
    separator: Annotated[
        str | None, Option(metavar="MARK", help="One character, tab or space.")
    ] = None
    decimal: Annotated[str | None, Option(metavar="MARK", help="The decimal mark: . or ,")] = None
    encoding: Annotated[str | None, Option(metavar="NAME", help="Such as cp1251.")] = None
    header: Annotated[
        bool | None, Option("--header/--no-header", help="Whether a row names the columns.")
    ] = None
    header_rows: Annotated[
        int | None, Option(metavar="N", help="Rows in the header; the first gives the names.")
    ] = None
    skip_rows: Annotated[int | None, Option(metavar="N", help="Rows above the table.")] = None
    sheet: Annotated[str | None, Option(metavar="NAME", help="The workbook's sheet.")] = None
    dates: Annotated[
        str | None, Option(metavar="ORDER", help="day-first, month-first or year-first.")
    ] = None
    missing: Annotated[
        list[str] | None,
        Option(
            metavar="MARK",
            help="A cell that means no value, or COL=MARK for one column. Repeat for more.",
        ),
    ] = None


@dataclass(frozen=True)
class TrainingFileFlags(FileFlags):
    text: Annotated[
        list[str] | None, Option(metavar="A,B", help="Columns of categories, never of numbers.")
    ] = None
