"""From named columns of text to numbers, dates, truth values or words."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from steadfit.errors import TableError
from steadfit.numerics.arrays import Array
from steadfit.tables.dates import ORDERS, date_fields
from steadfit.tables.grid import Cells, as_mask
from steadfit.tables.layout import RawTable
from steadfit.tables.numbers import is_currency, is_plain_number
from steadfit.tables.options import ReadOptions
from steadfit.tables.parsing import Parsed, parse
from steadfit.tables.words import MISSING, MISSING_AMONG_NUMBERS, folded, label_text, tidied
from steadfit.wording import option

_EXACT_INTEGERS = 2**53
_FEW_NUMBERS = 5
_STRAY = {
    "numbers": "stands in a column of numbers",
    "truth": "is neither true nor false",
    "dates": "does not fit the dates in this column",
}

# "numbers", "dates", "truth", "words", "as written", or the words that a column is known to hold.
Kind: TypeAlias = str | list[str]


@dataclass(frozen=True, eq=False)
class Reading:
    frame: pd.DataFrame
    units: dict[str, str]  # of the columns that had one
    date_order: str | None  # if the dates showed one, and only one


def interpret(table: RawTable, options: ReadOptions, kinds: Mapping[str, Kind | None]) -> Reading:
    """A column that is not in `kinds` speaks for itself."""
    for name, count in Counter(table.names).items():
        if count > 1:
            raise TableError(f"{count} columns are named {name!r}. Give each a name of its own.")
    columns = [
        Column(name, cells, table.row_numbers, options, table.notes, kinds.get(name))
        for name, cells in zip(table.names, table.columns, strict=True)
    ]
    read = {column.name: column.read() for column in columns}
    # Numbers come last, because one column may show the decimal mark of another.
    marks = [each.possible for each in read.values() if isinstance(each, Parsed)]
    evident = {possible[0] for possible in marks if len(possible) == 1}
    for column in columns:
        if isinstance(parsed := read[column.name], Parsed):
            read[column.name] = column.with_decimal_mark(parsed, evident, table.separator == ";")
    orders = {column.date_order for column in columns} - {None}
    units = {column.name: column.unit for column in columns if column.unit}
    return Reading(pd.DataFrame(read), units, orders.pop() if len(orders) == 1 else None)


def as_written(table: RawTable, name: str) -> pd.Series:
    """A column of ids, in which no option changes a cell."""
    return interpret(table.select({name: name}), ReadOptions(), {name: "as written"}).frame[name]


def kind_of(series: pd.Series) -> Kind:
    """What later tables must hold in this column."""
    simple = {"b": "truth", "M": "dates", "i": "numbers", "u": "numbers", "f": "numbers"}
    return simple.get(series.dtype.kind) or sorted(map(str, series.dropna().unique()))


@dataclass(eq=False)
class Column:
    name: str
    cells: Cells
    row_numbers: Array
    options: ReadOptions
    notes: list[str]
    kind: Kind | None  # None until a model or the user fixes what the column holds
    unit: str = ""  # this and the next are found while reading
    date_order: str | None = None

    def read(self) -> Array | pd.Series | Parsed:
        """Numbers come back with their decimal mark still open."""
        if self.cells.type != pa.large_string():
            return self._typed()
        if isinstance(self.kind, list):
            return self._tidied(MISSING - set(self.kind))  # the model matches their spellings
        if self.kind == "as written":
            # The dtype tells the models that codes such as 1, 2 and 3 are not amounts.
            return self._tidied(()).astype("category")
        if self.kind == "words" or self._is_only_signs():
            return self.words()
        for kind in [self.kind] if self.kind else _STRAY:
            parsed = parse(self.present, kind)
            order = (self.options.dates or parsed.best) if kind == "dates" else None
            strays = parsed.misfits(order) if order else parsed.strays
            if strays.any() and not self.kind and self._is_words(kind, strays):
                continue
            if strays.any():
                self.refuse_stray(strays.argmax(), _STRAY[kind])
            if kind == "truth":
                truths = pd.Series(parsed.readings[""], dtype="boolean")
                return truths if truths.hasnans else truths.astype(bool)
            if order:
                return self.dates(parsed, order)
            self.unit = self._one_unit(parsed.units) if parsed.units else ""
            return parsed
        return self.words()

    def refuse(self, index: int | np.integer, fault: str, *fixes: str) -> NoReturn:
        cell = self._text(index)
        shown = repr(cell if len(cell) <= 60 else cell[:60] + "…")
        raise TableError(
            f"Row {self.row_numbers[index]}, column {self.name!r}: {shown} {fault}. "
            f"{', or '.join(fixes)}."
        )

    def refuse_stray(self, index: int | np.integer, fault: str) -> NoReturn:
        cell = self._text(index)
        if re.match(r"[<>≤≥]=? ?[-+.,]?\d", cell):  # not missing: it is known to be low or high
            fixes = ["Replace it with a number, such as the limit itself"]
        else:
            fixes = ["Mend the cell", f"count it as missing with {option('missing', [cell[:60]])}"]
        if self.kind is None:
            fixes.append(f"read the column as categories with {option('text', [self.name])}")
        self.refuse(index, fault, *fixes)

    @cached_property
    def present(self) -> Cells:
        """The cells, with null for each mark that stands for a missing number or date."""
        marks = pa.array([*MISSING_AMONG_NUMBERS, *self.options.missing], pa.large_string())
        return pc.if_else(pc.is_in(self.cells, marks), None, self.cells)

    def with_decimal_mark(self, parsed: Parsed, evident: set[str], doubts_points: bool) -> Any:
        """The stated mark; else the one that the column shows; else the one that others show."""
        mark = (stated := self.options.decimal) or parsed.best
        if (misfits := parsed.misfits(mark)).any():
            self.refuse(
                misfits.argmax(),
                f"is not a number if the decimal mark is {mark!r}, as "
                + (f"{option('decimal')} says" if stated else "it is in other rows"),
                "Mend the cell",
                f"read the column as categories with {option('text', [self.name])}",
            )
        unsure = parsed.ambiguous & (not stated and len(parsed.possible) > 1)
        held = {"." if "." in cell else "," for cell in self.cells.filter(unsure).to_pylist()}
        if "," in held or (held and (doubts_points or "," in evident)):
            if len(evident) != 1 or len(held) > 1:
                self.refuse(
                    unsure.argmax(),
                    "could have decimals or thousands",
                    f"Name the decimal mark with {option('decimal', '.')}",
                    f"with {option('decimal', ',')}",
                )
            (mark,) = evident
            if mark not in held:
                self.notes.append(
                    f"In {self.name!r}, read {self._text(unsure.argmax())!r} as thousands, since "
                    f"other columns have {mark!r} as their decimal mark."
                )
        return self.numbers(parsed.readings[mark] / (100 if self.unit == "%" else 1))

    def numbers(self, values: Array) -> Array | pd.Series:
        for mark in filter(is_plain_number, self.options.missing):
            values = np.where(values == float(mark), np.nan, values)  # -999 also as -999.0
        if (infinite := np.isinf(values)).any():
            self.refuse_stray(infinite.argmax(), "is not a finite number")
        is_large = np.nanmax(np.abs(values), initial=0) >= _EXACT_INTEGERS
        is_text = self.kind is None and self.cells.type == pa.large_string()
        if is_text and pc.all(pc.utf8_is_decimal(self.present)).as_py():
            if is_large:
                self.notes.append(
                    f"Kept {self.name!r} as text: a number would lose its last digits."
                )
                return self.words()
            if (padded := as_mask(pc.match_substring_regex(self.present, r"^0\d"))).any():
                self.notes.append(
                    f"In {self.name!r}, read {self._text(padded.argmax())!r} as a number. "
                    f"If it is a code, use {option('text', [self.name])}."
                )
        is_whole = not is_large and (values == np.round(values)).all()
        return values.astype(np.int64) if is_whole else values

    def dates(self, parsed: Parsed, order: str) -> pd.Series:
        if len(parsed.possible) == 1:
            self.date_order = order
        elif not self.options.dates and parsed.ambiguous.any():
            self.refuse(
                parsed.ambiguous.argmax(),
                "could start with the day or with the month",
                f"Settle it with {option('dates', ORDERS[0])}",
                f"with {option('dates', ORDERS[1])}",
            )
        if any("y" in date_fields(cell) for cell in self.cells.unique().to_pylist()):
            self.notes.append(
                f"In {self.name!r}, read two-digit years as 1969 to 2068. Write earlier ones in "
                "full."
            )
        return pd.Series(parsed.readings[order])

    def words(self) -> pd.Series:
        """Spellings of one word, such as Red and red, become the commonest of them."""
        words = self._tidied(MISSING)
        usual: dict[str, str] = {}
        counts = Counter(words.dropna())
        merged = {word: usual.setdefault(folded(word), word) for word, _ in counts.most_common()}
        if changed := [word for word in merged if merged[word] != word]:
            others = f" and {len(changed) - 1} more like it" if len(changed) > 1 else ""
            self.notes.append(
                f"In {self.name!r}, read {changed[0]!r} as {merged[changed[0]]!r}{others}. If they "
                f"differ, keep them apart with {option('text', [self.name])}."
            )
        return words.map(merged)

    def _typed(self) -> Array | pd.Series:
        """A Parquet column that is not text."""
        series = self.cells.to_pandas()
        if isinstance(self.kind, list) or self.kind == "as written":
            return series.astype(object).map(label_text, na_action="ignore").astype("category")
        if series.dtype.kind == "f" or (series.dtype.kind in "iu" and self.options.missing):
            return self.numbers(series.to_numpy(np.float64))
        if series.dtype != object and series.dtype.kind != "m":
            return series
        if self.cells.type == pa.bool_():
            return series.astype("boolean")
        raise TableError(
            f"Column {self.name!r} holds {self.cells.type}, which is not numbers, text or dates."
        )

    def _text(self, index: int | np.integer) -> str:
        return str(self.cells[int(index)].as_py())

    def _tidied(self, marks: Iterable[str]) -> pd.Series:
        coded, absent = self.cells.dictionary_encode(), {"", *marks, *self.options.missing}
        words = [np.nan if x in absent else x for x in map(tidied, coded.dictionary.to_pylist())]
        return pd.Series(np.array(words, dtype=object)[coded.indices.to_numpy()])

    def _is_only_signs(self) -> bool:
        """Whether the column has no number, and marks such as "-" or "none" are its labels."""
        if self.kind or self.present.null_count < len(self.cells):
            return False
        return not set(pc.unique(self.cells).to_pylist()) <= {*MISSING, *self.options.missing}

    def _is_words(self, kind: str, strays: Array) -> bool:
        outnumbered = 2 * strays.sum() > len(self.cells) - self.present.null_count
        if kind != "numbers" or not outnumbered:
            return kind == "truth" or bool(outnumbered)
        # Many different numbers beside one frequent word are still measurements.
        numbers, words = (self.present.filter(m).drop_null().unique() for m in (~strays, strays))
        return len(numbers) <= max(len(words), _FEW_NUMBERS)

    def _one_unit(self, units: list[str | None]) -> str:
        counts = Counter(unit for unit in units if unit is not None)
        if any(map(is_currency, counts)):
            del counts[""]  # people often leave a currency sign out
        (unit, _), *others = counts.most_common()
        if others:
            usual = f"are in {unit!r}" if unit else "have none"
            self.refuse_stray(
                units.index(others[0][0]), f"differs in its unit from the others, which {usual}"
            )
        if unit == "%":
            self.notes.append(f"Read the percentages in {self.name!r} as fractions: 50% is 0.5.")
        elif unit:
            self.notes.append(f"Read {self.name!r} as numbers in {unit!r}.")
        return unit
