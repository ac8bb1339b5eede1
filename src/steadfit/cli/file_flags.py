"""The flags that say how to read a file."""

from dataclasses import dataclass
from typing import Annotated

from typer import Option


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
