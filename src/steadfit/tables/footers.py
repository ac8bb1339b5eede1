"""Totals and notes below a table. A row that could be data stays."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from steadfit.numerics.arrays import Array
from steadfit.tables.column_cells import ColumnCells
from steadfit.tables.grid import Cells, Grid, as_mask
from steadfit.tables.numbers import CENSORED, is_number, split_unit
from steadfit.tables.parsing import parse_as_numbers
from steadfit.tables.sample import Sample

_SUMMARY = re.compile(
    r"(grand |sub-?)?(totals?|sum|average|mean|summe|gesamt|totale|totaal|somme):?", re.IGNORECASE
)
# These can also be a name or a state, so they count only below a total or a mean.
_STATISTIC = re.compile(
    r"(n|count|median|min(imum)?|max(imum)?|variance|sem?|s\.?d|std?[. ]*(dev)?|standard \w+)[.:]?",
    re.IGNORECASE,
)
_NOTE = re.compile(r"# |\*|[†‡©]|\(\d+ rows?|\w+( \w+)?:( |$)|(sources?|notes?)$", re.IGNORECASE)
_MOST_FOOTERS = 10
_SENTENCE = 5  # words; a name seldom has as many


@dataclass(frozen=True)
class Footers:
    sample: Sample
    notes: list[str]
    is_new_data: bool  # whether each row is owed a prediction

    def removed_from(self, body: Grid, earlier_parts: Iterable[Grid]) -> Grid:
        body = self._without_notes(body)
        if (start := self._summary_start(body)) is None:
            return body
        rows = body.select(slice(start))
        if not self._sums_up(body.row(start), chain([rows], earlier_parts)):
            self.notes.append(
                f"Kept {body.quoted(start)}, as its numbers are not the sums or means of the "
                "other rows. Remove it if it is a summary."
            )
            return body
        for index in reversed(range(start, len(body))):
            self.notes.append(f"Skipped {body.quoted(index)}, which sums up the table.")
        return self._without_notes(rows)

    def _without_notes(self, body: Grid) -> Grid:
        numbers, end = body.row_numbers, len(body)
        for start in range(max(end - _MOST_FOOTERS, 1), end):
            after_gap = np.maximum.accumulate(np.isin(numbers[start:] - 1, body.blank_rows))
            if all(map(self._is_note, map(body.row, range(start, end)), after_gap)):
                for index in reversed(range(start, end)):
                    self.notes.append(f"Skipped {body.quoted(index)}, a note below the table.")
                return body.select(slice(start))
        return body

    def _is_note(self, written: list[str], after_gap: bool) -> bool:
        sample, row = self.sample, self.sample.padded(written)
        filled = [cell for cell in written if cell]
        first = filled[0]
        if len(sample.used) < 2 or is_number(first) or first in sample.marks:
            return False
        words = sample.words_among_numbers(row)
        if any(CENSORED.match(cell) for cell in filled):
            return False
        is_marked = bool(_NOTE.match(first))
        is_cut_short = len(written) <= max(sample.used)
        if len(filled) > 1:
            if sample.has_values(row):
                return len(filled) == 2 and after_gap and (first.endswith(":") or is_cut_short)
            is_prose = any(len(cell.split()) >= _SENTENCE for cell in filled)
            is_brief = len(filled) <= max(2, len(sample.used) // 2) or len(words) > 1
            return is_marked or (after_gap and (is_prose or (is_brief and bool(words))))
        if is_marked or len(first.split()) >= _SENTENCE:
            return after_gap or first == row[sample.used[0]] or bool(words)
        # A name with nothing beside it is still someone's row, and a lone word may be a cut row.
        cannot_be_data = bool(words) or is_cut_short or (after_gap and not self.is_new_data)
        return cannot_be_data and (after_gap or len(first.split()) > 2 or first[0] in "#(")

    def _summary_start(self, body: Grid) -> int | None:
        start = None
        for index in range(len(body) - 1, max(len(body) - 1 - _MOST_FOOTERS, 0), -1):
            if self._is_labelled(body, index, _SUMMARY):
                start = index
            elif not self._is_labelled(body, index, _STATISTIC):
                break
        return start

    def _is_labelled(self, body: Grid, position: int, labels: re.Pattern[str]) -> bool:
        """Whether a row has one of the labels, and holds nothing else but numbers."""
        row = body.row(position)
        words = [
            index
            for index, cell in enumerate(row)
            if cell not in self.sample.marks and not re.search(r"\d", cell)
        ]
        if len(words) != 1 or not labels.fullmatch(label := row[words[0]]):
            return False
        is_first = not any(row[: words[0]])
        is_alone = as_mask(pc.equal(body.column(words[0]), label)).sum() == 1
        return bool(is_alone and (is_first or words[0] in self.sample.numeric))

    def _sums_up(self, written: list[str], parts: Iterable[Grid]) -> bool:
        row = self.sample.padded(written)
        if self.sample.words_among_numbers(row):
            return True  # the label stands among numbers, so the row cannot be data
        columns = [column for column in self.sample.numeric if split_unit(row[column])]
        if not columns:
            return True
        # For each decimal mark and column, the sum, the count and the largest size.
        totals = np.zeros((3, 2, len(columns)))
        for part in parts:
            for at, column in enumerate(columns):
                values = _readings(part.column(column))
                totals[0, :, at] += np.nansum(values, axis=1)
                totals[1, :, at] += np.isfinite(values).sum(axis=1)
                totals[2, :, at] = np.fmax(totals[2, :, at], np.nanmax(abs(values), 1, initial=0))
        sums, counts, largest = totals
        means = sums / np.maximum(counts, 1)
        given = _readings(pa.array([row[column] for column in columns], pa.large_string()))
        rounding = 0.5 / 10.0 ** np.array([_decimals(row[column]) for column in columns])
        agrees = abs(given) > 2 * largest  # no row comes near, so it is a sum of some of them
        for figure in (sums, means):
            agrees |= abs(given - figure) <= np.maximum(rounding, 0.005 * abs(figure))
        agrees &= counts == counts.max(axis=0)
        return bool(2 * agrees.any(axis=0).sum() > len(columns))


def _readings(cells: Cells) -> Array:
    present = ColumnCells("", cells, np.empty(0), ()).present
    return np.array(list(parse_as_numbers(present).readings.values()))


def _decimals(cell: str) -> int:
    return len(found[1]) if (found := re.search(r"[.,](\d+)\D*$", cell)) else 0
