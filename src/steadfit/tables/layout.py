"""From a grid of cells to named columns, leaving out what surrounds the table."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from steadfit.errors import TableError
from steadfit.numerics.arrays import Array
from steadfit.tables.grid import Cells, Grid, as_mask
from steadfit.tables.header import Top
from steadfit.tables.numbers import is_number
from steadfit.tables.options import ReadOptions
from steadfit.tables.words import MISSING_AMONG_NUMBERS, tidied
from steadfit.wording import counted, option

_SUMMARY = re.compile(
    r"(grand |sub-?)?(totals?|sum|average|mean|summe|gesamt|totale|totaal|somme):?", re.IGNORECASE
)
# These can also be a name or a state, so they count only below a total or a mean.
_STATISTIC = re.compile(
    r"(n|count|median|min(imum)?|max(imum)?|variance|sem?|s\.?d|std?[. ]*(dev)?|standard \w+)[.:]?",
    re.IGNORECASE,
)
_SAVED_INDEX = re.compile(r"Unnamed: 0(\.\d+)?|__index_level_\d+__")
_MOST_FOOTERS = 10


@dataclass(frozen=True, eq=False)
class RawTable:
    """Named columns whose text has not been interpreted yet."""

    names: list[str]
    columns: list[Cells]
    row_numbers: Array
    notes: list[str]
    has_header: bool = True
    separator: str | None = None
    margin: int = 0  # empty columns dropped from the end of a table with no header

    def select(self, new_names: Mapping[str, str]) -> "RawTable":
        """Some columns, renamed. A name that occurs twice stays so, for `interpret` to refuse."""
        kept = [index for index, name in enumerate(self.names) if name in new_names]
        names = [new_names[self.names[index]] for index in kept]
        return replace(self, names=names, columns=[self.columns[index] for index in kept])


def lay_out(
    grid: Grid, options: ReadOptions, notes: list[str], separator: str | None = None
) -> RawTable:
    top = Top(grid, options)
    if start := top.count_titles():
        notes.append(
            f"Skipped {counted(start, 'row')} above the table, from {_quoted(grid, 0)} on."
        )
    header = grid.row(start) if (has_header := top.is_header(start)) else []
    start += has_header
    if has_header and top.is_units(start):
        notes.append(f"Skipped {_quoted(grid, start)}, which gives units.")
        start += 1
    body = _without_footers(grid.select(slice(start, None)), top, notes)
    _note_subtotals(body, notes)
    if has_header:
        body = _without_repeats(body, header, notes)
        header = [""] * _has_row_names(body, header) + header
    else:
        notes.append("No row names the columns, so they are called column_1, column_2 and so on.")
    if not len(body):
        raise TableError("The table has column names, but no rows.")
    width = _checked_width(body, header)
    names = [*header, *[""] * width][:width]
    columns = [body.column(index) for index in range(width)]
    return named(RawTable(names, columns, body.row_numbers, notes, has_header, separator))


def named(table: RawTable) -> RawTable:
    """Drop a saved index and empty margins, and name the columns that have no name."""
    if len(table.row_numbers) == 0:
        raise TableError("The table has no rows.")
    names, columns = [], []
    for index, (given, cells) in enumerate(zip(table.names, table.columns, strict=True)):
        name = tidied(given)
        unnamed_first = table.has_header and index == 0 and not name
        if (unnamed_first or _SAVED_INDEX.fullmatch(name)) and _counts_rows(cells):
            table.notes.append(f"Left out column {index + 1}, which is a saved row index.")
        # Without a header only position tells columns apart, so an empty one keeps its place.
        elif name or not table.has_header or not _is_empty(cells):
            names.append(name or f"column_{index + 1}")
            columns.append(cells)
    width = len(columns)
    while not table.has_header and len(columns) > 1 and _is_empty(columns[-1]):
        del names[-1], columns[-1]
    if not names:
        raise TableError("The table has no columns.")
    return replace(table, names=names, columns=columns, margin=width - len(columns))


def _without_footers(body: Grid, top: Top, notes: list[str]) -> Grid:
    for _ in range(min(_MOST_FOOTERS, len(body) - 1)):
        if _ends_in_summary(body, top):
            notes.append(f"Skipped {_quoted(body, -1)}, which sums up the table.")
        elif _is_footnote(body, top):
            notes.append(f"Skipped {_quoted(body, -1)}, a note below the table.")
        else:
            break
        body = body.select(slice(-1))
    return body


def _ends_in_summary(body: Grid, top: Top) -> bool:
    for position in range(len(body) - 1, max(len(body) - 1 - _MOST_FOOTERS, 0), -1):
        if _is_labelled(body, position, top, _SUMMARY):
            return True
        if not _is_labelled(body, position, top, _STATISTIC):
            break
    return False


def _is_labelled(body: Grid, position: int, top: Top, labels: re.Pattern[str]) -> bool:
    """Whether a row has one of the labels, and holds nothing else but numbers."""
    row = body.row(position)
    words = [
        index
        for index, cell in enumerate(row)
        if cell not in MISSING_AMONG_NUMBERS and not re.search(r"\d", cell)
    ]
    if len(words) != 1 or not labels.fullmatch(label := row[words[0]]):
        return False
    is_first = not any(row[: words[0]])
    is_alone = as_mask(pc.equal(body.column(words[0]), label)).sum() == 1
    return bool(is_alone and (is_first or words[0] in top.numeric))


def _note_subtotals(body: Grid, notes: list[str]) -> None:
    """They stay, because the word can also be a category, such as a kind of operation."""
    labelled = pc.match_substring_regex(body.column(0), r"^sub-?totals?\b", ignore_case=True)
    if len(rows := np.flatnonzero(as_mask(labelled))):
        notes.append(
            f"Kept {counted(len(rows), 'row')} like {_quoted(body, int(rows[0]))}. Remove any "
            "that only sums up other rows."
        )


def _is_footnote(body: Grid, top: Top) -> bool:
    first, *others = body.row(-1)
    if any(others) or len(top.used) < 2 or is_number(first) or first in top.marks:
        return False
    # A lone word without these signs may be a row that was cut short.
    after_gap = body.row_numbers[-1] > body.row_numbers[-2] + 1
    return bool(after_gap or first.count(" ") > 1 or re.match(r"[#*(]|\w+: ", first))


def _without_repeats(body: Grid, header: list[str], notes: list[str]) -> Grid:
    """Files that were joined end to end repeat their header."""
    if len(header) < 2 or all(is_number(name) for name in header):
        return body
    alike = pc.and_(pc.equal(body.column(0), header[0]), pc.equal(body.column(1), header[1]))
    repeats = [index for index in np.flatnonzero(as_mask(alike)) if body.row(index) == header]
    if repeats:
        notes.append(f"Skipped {counted(len(repeats), 'row')} that only repeated the header.")
    return body.select(np.delete(np.arange(len(body)), repeats))


def _has_row_names(body: Grid, header: list[str]) -> bool:
    """R numbers its rows in a first column that the header does not count."""
    if (body.lengths != len(header) + 1).any():
        return False
    numbers = [str(number + 1) for number in range(len(body))]
    return body.column(0).to_pylist() == numbers and not _is_empty(body.column(len(header)))


def _checked_width(body: Grid, header: list[str]) -> int:
    width = len(header) or int(np.bincount(body.lengths).argmax())
    needed = max((index + 1 for index, name in enumerate(header) if name), default=width)
    for index in np.flatnonzero(body.lengths != width):
        row = body.row(index)
        if len(row) < needed or any(row[width:]):
            fault = "too many, so a separator inside a value may lack its quotes"
            raise TableError(
                f"Row {body.row_numbers[index]} has {counted(len(row), 'cell')} where the table "
                f"has {width}: {fault if len(row) > width else 'too few'}. Mend the row, or set "
                f"{option('separator')} or {option('skip_rows')}."
            )
    return width


def _counts_rows(cells: Cells) -> bool:
    return all(str(cell).isdecimal() for cell in cells.to_pylist())


def _is_empty(cells: Cells) -> bool:
    return set(cells.to_pylist()) == {""}


def _quoted(grid: Grid, index: int) -> str:
    first = next(cell for cell in grid.row(index) if cell)
    return f"row {grid.row_numbers[index]} ({first[:40]!r})"
