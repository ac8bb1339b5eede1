"""From named columns of text to a data frame."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from steadfit.errors import TableError
from steadfit.numerics.arrays import Array
from steadfit.tables.columns import Column
from steadfit.tables.grid import Cells
from steadfit.tables.layout import RawTable
from steadfit.tables.numbers import OTHER_MARK, Numerals
from steadfit.tables.options import ReadOptions

# "numbers", "dates", "truth", "words", "as written", or the words that a column is known to hold.
Kind: TypeAlias = str | list[str]


@dataclass(frozen=True, eq=False)
class Reading:
    frame: pd.DataFrame
    notes: list[str]
    units: dict[str, str]  # of the columns that had one
    date_order: str | None  # if the dates showed one, and only one


def interpret(table: RawTable, options: ReadOptions, kinds: Mapping[str, Kind | None]) -> Reading:
    """A column that is not in `kinds` speaks for itself."""
    for name, count in Counter(table.names).items():
        if count > 1:
            raise TableError(f"{count} columns are named {name!r}. Give each a name of its own.")
    notes = list(table.notes)
    points_are_decimal = options.decimal == "." or not (
        options.decimal == "," or table.doubts_points or any(map(_has_comma, table.columns))
    )
    series: dict[str, Array | pd.Series] = {}
    undecided: list[tuple[Column, Numerals]] = []
    columns = []
    for name, cells in zip(table.names, table.columns, strict=True):
        kind = kinds.get(name)
        column = Column(name, cells, table.row_numbers, options, notes, may_be_text=kind is None)
        columns.append(column)
        is_text = cells.type == pa.large_string()
        read = _read(column, kind, points_are_decimal) if is_text else _typed(column, kind)
        if isinstance(read, Numerals):
            undecided.append((column, read))
        else:
            series[name] = read
    evident = {marks[0] for _, each in undecided if len(marks := each.possible_marks) == 1}
    for column, numerals in undecided:
        decimal = _decimal_mark(column, numerals, evident, table.doubts_points)
        series[column.name] = column.numbers(numerals.values(decimal))
    orders = {column.date_order for column in columns} - {None}
    return Reading(
        pd.DataFrame({name: series[name] for name in table.names}),
        notes,
        {column.name: column.unit for column in columns if column.unit},
        orders.pop() if len(orders) == 1 else None,
    )


def kind_of(series: pd.Series) -> Kind:
    """What later tables must hold in this column."""
    simple = {"b": "truth", "M": "dates", "i": "numbers", "u": "numbers", "f": "numbers"}
    return simple.get(series.dtype.kind) or sorted(map(str, series.dropna().unique()))


def _read(
    column: Column, kind: Kind | None, points_are_decimal: bool
) -> Array | pd.Series | Numerals:
    if isinstance(kind, list):
        return column.known_words(kind)
    if kind == "as written":
        return column.as_written()
    if kind == "words":
        return column.words()
    if kind in (None, "numbers"):
        if points_are_decimal and (values := column.plain_numbers()) is not None:
            return column.numbers(values)
        if (numerals := column.numerals()) is not None:
            return numerals
    if kind in (None, "truth") and (truths := column.truth_values()) is not None:
        return truths
    dates = column.dates()
    return column.words() if dates is None else dates


def _decimal_mark(
    column: Column, numerals: Numerals, evident: set[str], doubts_points: bool
) -> str:
    """The stated mark; else the one that the column shows; else the one that the others show."""
    spell, possible = column.options.spell, numerals.possible_marks
    stated = column.options.decimal
    if not possible or (stated and stated not in possible):
        mark = stated or min(OTHER_MARK, key=lambda mark: int(numerals.misfits[mark].sum()))
        column.refuse(
            numerals.misfits[mark].argmax(),
            f"is not a number if the decimal mark is {mark!r}, as "
            + (f"{spell('decimal')} says" if stated else "it is in other rows"),
            "Mend the cell",
            f"read the column as categories with {spell('text', column.name)}",
        )
    if stated or len(possible) == 1:
        return stated or possible[0]
    points, commas = numerals.holding("."), numerals.holding(",")
    if not commas.any() and (not points.any() or not (doubts_points or "," in evident)):
        return "."
    if len(evident) != 1 or (points.any() and commas.any()):
        column.refuse(
            (points | commas).argmax(),
            "could have decimals or thousands",
            f"Name the decimal mark with {spell('decimal', '.')}",
            f"with {spell('decimal', ',')}",
        )
    (decimal,) = evident
    if (thousands := numerals.holding(OTHER_MARK[decimal])).any():
        example = column.cells[int(thousands.argmax())].as_py()
        column.notes.append(
            f"In {column.name!r}, read {example!r} as thousands, since other columns have "
            f"{decimal!r} as their decimal mark."
        )
    return decimal


def _has_comma(cells: Cells) -> bool:
    return cells.type == pa.large_string() and bool(pc.any(pc.match_substring(cells, ",")).as_py())


def _typed(column: Column, kind: Kind | None) -> Array | pd.Series:
    """A Parquet column that is not text."""
    name, cells, kinds = column.name, column.cells, pa.types
    plain = (kinds.is_integer, kinds.is_floating, kinds.is_boolean, kinds.is_dictionary)
    try:
        if kinds.is_timestamp(cells.type) or kinds.is_date(cells.type):
            series = cells.cast(pa.timestamp("us"), safe=False).to_pandas()
        elif any(is_kind(cells.type) for is_kind in plain):
            series = cells.to_pandas()
        else:
            raise pa.ArrowTypeError
    except (pa.ArrowException, ValueError) as error:
        raise TableError(
            f"Column {name!r} holds {cells.type}, which is not numbers, text or dates."
        ) from error
    if kinds.is_boolean(cells.type) and cells.null_count:
        series = series.astype("boolean")
    if isinstance(kind, list) or kind == "as written":
        return series.astype(object).map(_as_word, na_action="ignore").astype("category")
    if series.dtype.kind == "f" or (series.dtype.kind in "iu" and column.options.missing):
        return column.numbers(series.to_numpy(np.float64))
    return series


def _as_word(value: object) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
