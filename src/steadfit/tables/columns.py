"""What one column of text holds: numbers, dates, truth values or words."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from steadfit.errors import TableError
from steadfit.numerics.arrays import Array
from steadfit.tables.dates import LAST_SHORT_YEAR, ORDERS, has_short_year, read_date
from steadfit.tables.grid import Cells, as_mask
from steadfit.tables.numbers import Numerals, as_floats, is_currency, is_plain_number, undress
from steadfit.tables.options import ReadOptions
from steadfit.tables.words import MISSING, MISSING_AMONG_NUMBERS, Spellings, folded, tidied

_EXACT_INTEGERS = 2**53
_FEW_NUMBERS = 5


@cache
def _marks_among_numbers(stated: tuple[str, ...]) -> Cells:
    return pa.array([*MISSING_AMONG_NUMBERS, *stated], pa.large_string())


@dataclass(eq=False)
class Column:
    name: str
    cells: Cells
    row_numbers: Array
    options: ReadOptions
    notes: list[str]
    may_be_text: bool  # false once a model has fixed what the column holds
    unit: str = ""  # this and the next are found while reading
    date_order: str | None = None

    def refuse(self, index: int | np.integer, fault: str, *fixes: str) -> NoReturn:
        cell = str(self.cells[int(index)].as_py())
        shown = repr(cell if len(cell) <= 60 else cell[:60] + "…")
        raise TableError(
            f"Row {self.row_numbers[index]}, column {self.name!r}: {shown} {fault}. "
            f"{', or '.join(fixes)}."
        )

    def refuse_stray(self, index: int | np.integer, fault: str) -> NoReturn:
        cell, spell = str(self.cells[int(index)].as_py()), self.options.spell
        if re.match(r"[<>≤≥]=? ?[-+.,]?\d", cell):  # not missing: it is known to be low or high
            fixes = ["Replace it with a number, such as the limit itself"]
        else:
            fixes = ["Mend the cell", f"count it as missing with {spell('missing', cell[:60])}"]
        if self.may_be_text:
            fixes.append(f"read the column as categories with {spell('text', self.name)}")
        self.refuse(index, fault, *fixes)

    @cached_property
    def present(self) -> Cells:
        """The cells, with null for each mark that stands for a missing number or date."""
        is_missing = pc.is_in(self.cells, _marks_among_numbers(self.options.missing))
        return pc.if_else(is_missing, None, self.cells) if is_missing.true_count else self.cells

    def plain_numbers(self) -> Array | None:
        """The quick way, for numbers as programs write them."""
        try:
            values = as_floats(self.present)
        except pa.ArrowInvalid:
            return None
        return None if self._is_only_signs() else values

    def numerals(self) -> Numerals | None:
        """None for a column of words. A few words among numbers are refused."""
        if self._is_only_signs():
            return None
        numerals = Numerals.survey(self.present)
        odd = np.flatnonzero(numerals.misfits["."] & numerals.misfits[","])
        if len(odd) == 0:
            return numerals
        cells = self.present.to_pylist()
        parts = {cell: undress(tidied(cell)) for cell in set(cells) - {None}}
        is_word = np.array([cell is not None and parts[cell] is None for cell in cells])
        if is_word.any():
            n_words = sum(part is None for part in parts.values())
            if self._is_mostly_words(is_word, len(parts) - n_words, n_words):
                return None
            self.refuse_stray(is_word.argmax(), "stands in a column of numbers")
        pairs = [(None, None) if cell is None else parts[cell] or ("", "") for cell in cells]
        self.unit = self._one_unit([unit for _, unit in pairs])
        return Numerals.survey(pa.array([bare for bare, _ in pairs], pa.large_string()), self.unit)

    def numbers(self, values: Array) -> Array | pd.Series:
        for mark in filter(is_plain_number, self.options.missing):
            values = np.where(values == float(mark), np.nan, values)  # -999 also as -999.0
        if (infinite := np.isinf(values)).any():
            self.refuse_stray(infinite.argmax(), "is not a finite number")
        is_large = np.nanmax(np.abs(values), initial=0) >= _EXACT_INTEGERS
        is_text = self.may_be_text and self.cells.type == pa.large_string()
        if is_text and pc.all(pc.utf8_is_decimal(self.present)).as_py():
            if is_large:
                self.notes.append(
                    f"Kept {self.name!r} as text: a number would lose its last digits."
                )
                return self.words()
            self._note_leading_zeros()
        is_whole = not is_large and (values == np.round(values)).all()
        return values.astype(np.int64) if is_whole else values

    def dates(self) -> pd.Series | None:
        if self.may_be_text and not pc.any(pc.match_substring_regex(self.cells, r"\d")).as_py():
            return None
        cells = self.present.to_pylist()
        distinct = set(cells) - {None}
        orders = [self.options.dates] if self.options.dates else ORDERS
        readings = [{cell: read_date(cell, order) for cell in distinct} for order in orders]
        best = max(readings, key=lambda reading: sum(map(bool, reading.values())))
        is_word = np.array([cell is not None and best[cell] is None for cell in cells])
        if self._is_mostly_words(is_word, 0, 0) or (self.may_be_text and not distinct):
            return None
        if is_word.any():
            self.refuse_stray(is_word.argmax(), "does not fit the dates in this column")
        if readings[0] != readings[-1] and all(all(each.values()) for each in readings):
            differs = [readings[0].get(cell) != readings[-1].get(cell) for cell in cells]
            day_first, month_first = (self.options.spell("dates", order) for order in ORDERS)
            self.refuse(
                differs.index(True),
                "could start with the day or with the month",
                f"Settle it with {day_first}",
                f"with {month_first}",
            )
        if readings[0] != readings[-1]:
            self.date_order = orders[readings.index(best)]
        if any(map(has_short_year, distinct)):
            self.notes.append(
                f"In {self.name!r}, read two-digit years as {1901 + LAST_SHORT_YEAR} to "
                f"{2000 + LAST_SHORT_YEAR}. Write earlier ones in full."
            )
        return pd.Series([best.get(cell) for cell in cells], dtype="datetime64[us]")

    def truth_values(self) -> pd.Series | None:
        meanings = {"true": True, "false": False}
        if self.present.null_count == len(self.cells) and self.may_be_text:
            return None
        is_known = pc.is_in(pc.utf8_lower(self.present), pa.array([*meanings, None]))
        if not (known := as_mask(is_known)).all():
            if self.may_be_text:
                return None
            self.refuse_stray(known.argmin(), "is neither true nor false")
        values = [cell and meanings[cell.lower()] for cell in self.present.to_pylist()]
        return pd.Series(values, dtype="boolean" if None in values else bool)

    def words(self) -> pd.Series:
        """Spellings of one word, such as Red and red, become the commonest of them."""
        counts: Counter[str] = Counter()
        tidy = {}
        for entry in pc.value_counts(self.cells).to_pylist():
            word = tidied(entry["values"])
            if word not in MISSING and word not in self.options.missing:
                tidy[entry["values"]] = word
                counts[word] += entry["counts"]
        usual: dict[str, str] = {}
        merged = {word: usual.setdefault(folded(word), word) for word, _ in counts.most_common()}
        if changed := [word for word in merged if merged[word] != word]:
            others = f" and {len(changed) - 1} more like it" if len(changed) > 1 else ""
            self.notes.append(
                f"In {self.name!r}, read {changed[0]!r} as {merged[changed[0]]!r}{others}. If they "
                f"differ, keep them apart with {self.options.spell('text', self.name)}."
            )
        return self._respelled({cell: merged[word] for cell, word in tidy.items()})

    def as_written(self) -> pd.Series:
        distinct = set(pc.unique(self.cells).to_pylist()) - {"", *self.options.missing}
        # The dtype tells the models that codes such as 1, 2 and 3 are not amounts.
        return self._respelled({cell: tidied(cell) for cell in distinct}).astype("category")

    def known_words(self, known: list[str]) -> pd.Series:
        """Words as a model's training table spelled them."""
        spellings, chosen = Spellings(known), {}
        for cell in set(pc.unique(self.cells).to_pylist()) - {"", *self.options.missing}:
            word = tidied(cell)
            if word in known or word not in MISSING:
                chosen[cell] = spellings.find(word) or word
        return self._respelled(chosen)

    def _respelled(self, spellings: dict[str, str]) -> pd.Series:
        coded = self.cells.dictionary_encode()
        words = [spellings.get(cell) or np.nan for cell in coded.dictionary.to_pylist()]
        return pd.Series(np.array(words, dtype=object)[coded.indices.to_numpy()])

    def _note_leading_zeros(self) -> None:
        if (padded := as_mask(pc.match_substring_regex(self.present, r"^0\d"))).any():
            self.notes.append(
                f"In {self.name!r}, read {self.cells[int(padded.argmax())].as_py()!r} as a number. "
                f"If it is a code, use {self.options.spell('text', self.name)}."
            )

    def _is_only_signs(self) -> bool:
        """Whether the column has no number, and marks such as "-" or "none" are its labels."""
        if not self.may_be_text or self.present.null_count < len(self.cells):
            return False
        return not set(pc.unique(self.cells).to_pylist()) <= {*MISSING, *self.options.missing}

    def _is_mostly_words(self, is_word: Array, n_numbers: int, n_words: int) -> bool:
        # Many different numbers beside one frequent word are still measurements.
        outnumbered = 2 * is_word.sum() > len(self.cells) - self.present.null_count
        return bool(self.may_be_text and outnumbered and n_numbers <= max(n_words, _FEW_NUMBERS))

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
