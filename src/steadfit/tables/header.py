"""Telling titles, column names and units from data, by how they differ from the rows below."""

from itertools import pairwise

from steadfit.errors import TableError
from steadfit.tables.dates import date_fields
from steadfit.tables.grid import Grid
from steadfit.tables.numbers import is_number, split_unit
from steadfit.tables.options import ReadOptions
from steadfit.tables.words import MISSING_AMONG_NUMBERS, folded
from steadfit.wording import option

_SAMPLE_ROWS = 200
_SAMPLE_CELLS = 50_000
_MOST_TITLES = 30
_LONGEST_UNIT = 16
_LONG_SEQUENCE = 4


class Top:
    """The first rows of a grid, and what the later ones among them show about each column."""

    def __init__(self, grid: Grid, options: ReadOptions) -> None:
        width = int(grid.lengths[:_SAMPLE_ROWS].max())
        count = min(len(grid), _SAMPLE_ROWS, max(12, _SAMPLE_CELLS // width))
        self.rows = [(grid.row(index) + [""] * width)[:width] for index in range(count)]
        self.row_numbers, self.options = grid.row_numbers, options
        self.marks = MISSING_AMONG_NUMBERS | set(options.missing)
        later = list(zip(*self.rows[count // 2 :], strict=True))
        self.used = [index for index, cells in enumerate(later) if any(cells)]
        self.numeric = [index for index in self.used if self._mostly_values(later[index])]
        self.worded = sorted(set(self.used) - set(self.numeric))

    def count_titles(self) -> int:
        if self.options.skip_rows is not None:
            return 0
        leading = range(min(len(self.rows) - 1, _MOST_TITLES))
        # Details such as "Exported by, Lab 3" fill a narrow table, but a blank row ends them.
        for index in reversed(leading[1:]):
            after_gap = self.row_numbers[index] > self.row_numbers[index - 1] + 1
            brief = all(len(_filled(row)) <= 2 for row in self.rows[:index])
            is_new = self.rows[index] not in self.rows[:index]
            if after_gap and brief and is_new and self._names_every_number(index):
                return index
        full = next((index for index in leading if self._is_full(index)), 0)
        if full and self._names_every_number(full):
            return full
        lone = next((index for index in leading if not self._is_lone_word(index)), 0)
        return full if full and not self.numeric and self._is_new(full) else lone

    def is_header(self, index: int) -> bool:
        if self.options.header is not None:
            return self.options.header
        verdict = self._judge_by_numbers(index) if self.numeric else self._judge_by_words(index)
        if verdict is None:
            row = self.rows[index]
            column = (self._words_among_numbers(row) or self.worded)[0]
            raise TableError(
                f"Row {self.row_numbers[index]} could hold names or data, such as {row[column]!r} "
                f"in column {column + 1}. Settle it with {option('header', True)} or "
                f"{option('header', False)}."
            )
        return verdict

    def is_units(self, index: int) -> bool:
        if index >= len(self.rows) - 1:
            return False
        row = self.rows[index]
        if any(_is_value(cell) or len(cell) > _LONGEST_UNIT for cell in row):
            return False
        words = self._words_among_numbers(row)
        beside_blanks = all(row[column] in self.marks for column in self.worded)
        if beside_blanks and self.numeric and set(row) <= {"", "-"}:
            return True
        return bool(words) and (beside_blanks or (len(words) > 1 and self._is_new(index)))

    def _judge_by_numbers(self, index: int) -> bool | None:
        """A header has words above the numbers. None means that the signs conflict."""
        row = self.rows[index]
        words = self._words_among_numbers(row)
        numbers = [row[column] for column in self.numeric if is_number(row[column])]
        if words and not numbers and 2 * len(words) >= len(self.numeric):
            is_one_stray = len(words) == 1 and self._judge_by_words(index) is False
            return None if is_one_stray and len(self.worded) > 1 else True
        # Columns may be named by year, wavelength or position.
        if _rise_evenly(numbers) and self._is_new(index):
            is_long = len(numbers) >= _LONG_SEQUENCE and bool(self.worded)
            if words or is_long or not row[0] or _counts_from_zero(row):
                return True
            return None if self.worded else False
        if not words:
            return False
        return True if len(words) > len(numbers) and self._is_new(index) else None

    def _judge_by_words(self, index: int) -> bool | None:
        """A category occurs again further down; a column's name seldom does."""
        below = self.rows[index + 1 :]
        categorical = [
            column
            for column in self.worded
            if 0 < 2 * len({row[column] for row in below}) <= len(below)
        ]
        if not categorical:
            return self._is_new(index)
        lead = len(categorical) - 2 * sum(self._recurs(index, column) for column in categorical)
        return None if lead == 0 else lead > 0

    def _mostly_values(self, cells: tuple[str, ...]) -> bool:
        present = [cell for cell in cells if cell not in self.marks]
        return 2 * sum(map(_is_value, present)) > len(present)

    def _words_among_numbers(self, row: list[str]) -> list[int]:
        return [
            column
            for column in self.numeric
            if row[column] not in self.marks and not _is_value(row[column])
        ]

    def _names_every_number(self, index: int) -> bool:
        row = self.rows[index]
        has_values = any(_is_value(row[column]) for column in self.numeric)
        return self._is_full(index) and not has_values and bool(self._words_among_numbers(row))

    def _is_full(self, index: int) -> bool:
        # A saved index has no name, and a stray note may stand beside the table.
        row, later = self.rows[index], self.rows[len(self.rows) // 2 :]
        gaps = [column for column in self.used[1:] if not row[column]]
        return not any(2 * sum(bool(cells[gap]) for cells in later) > len(later) for gap in gaps)

    def _is_lone_word(self, index: int) -> bool:
        filled = _filled(self.rows[index])
        is_short = len(filled) == 1 and not self._is_full(index)
        return is_short and not is_number(filled[0]) and self._is_new(index)

    def _is_new(self, index: int) -> bool:
        return not any(self._recurs(index, column) for column in self.worded)

    def _recurs(self, index: int, column: int) -> bool:
        """Whether this cell occurs further down, other than in a repeat of a header."""
        row = self.rows[index]
        others = {other[column] for other in self.rows[index + 1 :] if other != row}
        return bool(row[column]) and folded(row[column]) in set(map(folded, others))


def _is_value(cell: str) -> bool:
    return bool(split_unit(cell) or date_fields(cell))


def _counts_from_zero(row: list[str]) -> bool:
    return len(row) > 3 and row[:-1] == [str(number) for number in range(len(row) - 1)]


def _filled(row: list[str]) -> list[str]:
    return [cell for cell in row if cell]


def _rise_evenly(numbers: list[str]) -> bool:
    try:
        steps = [float(after) - float(before) for before, after in pairwise(numbers)]
    except ValueError:
        return False
    return steps == [1] or (len(steps) > 1 and max(steps) < 1.01 * min(steps))
