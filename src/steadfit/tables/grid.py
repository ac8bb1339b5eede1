"""The cells of a file as text, before anything is known about headers or types."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any, Self, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from steadfit.errors import TableError
from steadfit.numerics.arrays import Array
from steadfit.tables import limits

Cells: TypeAlias = Any  # an Arrow array
NumberedRow: TypeAlias = tuple[int, list[str]]

_BATCH_ROWS = 512
_PADDING = " \t\r\n\x00\u00a0\u2007\u2009\u200b\u202f\u3000\ufeff"


@dataclass(frozen=True, eq=False)
class Grid:
    """Rows that are not blank, laid end to end in `cells`; they may differ in length."""

    cells: Cells
    starts: Array
    lengths: Array
    row_numbers: Array  # as an editor or a spreadsheet shows them

    @classmethod
    def from_rows(cls, rows: Iterable[NumberedRow]) -> Self:
        chunks = [pa.array([], pa.large_string())]
        numbers: list[int] = []
        sizes: list[int] = []
        n_cells, remaining = 0, iter(rows)
        while batch := list(islice(remaining, _BATCH_ROWS)):
            numbers += [number for number, _ in batch]
            sizes += (widths := [len(row) for _, row in batch])
            n_cells += sum(widths)
            limits.check_shape(len(sizes), max(widths), n_cells)
            listed = pa.array([row for _, row in batch], pa.list_(pa.large_string()))
            chunks.append(trimmed(listed.flatten()))
        cells, lengths = pa.concat_arrays(chunks), np.array(sizes, dtype=int)
        starts = np.cumsum(lengths) - lengths
        filled = np.append(as_mask(pc.not_equal(cells, "")), False)
        kept = np.logical_or.reduceat(filled, starts) & (lengths > 0)
        if not kept.any():
            raise TableError("The file is empty.")
        limits.check_shape(0, 0, int(kept.sum()) * int(lengths[kept].max()))
        return cls(cells, starts[kept], lengths[kept], np.array(numbers)[kept])

    def __len__(self) -> int:
        return len(self.starts)

    def row(self, index: int | np.integer) -> list[str]:
        return list(self.cells.slice(self.starts[index], self.lengths[index]).to_pylist())

    def column(self, index: int) -> Cells:
        absent = self.lengths <= index
        return self.cells.take(pa.array(self.starts + index, mask=absent)).fill_null("")

    def select(self, rows: slice | Array) -> Self:
        return type(self)(self.cells, self.starts[rows], self.lengths[rows], self.row_numbers[rows])


def trimmed(cells: Cells) -> Cells:
    return pc.utf8_trim(cells, _PADDING)


def as_mask(flags: Cells) -> Array:
    return np.asarray(flags.fill_null(False).to_numpy(zero_copy_only=False))
