"""The one cell parser. It says what each cell could mean, and its callers choose."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from steadfit.numerics.arrays import Array
from steadfit.tables.dates import parse_dates
from steadfit.tables.grid import Cells, as_mask
from steadfit.tables.numbers import as_floats, parse_numbers, split_unit
from steadfit.tables.words import TRUTHS, tidied


@dataclass(frozen=True, eq=False)
class Parsed:
    # The values under each decimal mark or order of dates; NaN or NaT where a cell does not fit.
    readings: dict[str, Array]
    present: Array
    units: list[str | None] = field(default_factory=list)  # of each cell, if any has one

    def misfits(self, convention: str) -> Array:
        return np.asarray(self.present & pd.isna(self.readings[convention]))

    @property
    def best(self) -> str:
        return min(self.readings, key=lambda convention: int(self.misfits(convention).sum()))

    @property
    def possible(self) -> list[str]:
        return [convention for convention in self.readings if not self.misfits(convention).any()]

    @property
    def strays(self) -> Array:
        return np.asarray(np.all([self.misfits(each) for each in self.readings], axis=0))

    @property
    def ambiguous(self) -> Array:
        first, second = self.readings.values()
        return np.asarray((first != second) & pd.notna(first) & pd.notna(second))


def parse(cells: Cells, kind: str) -> Parsed:
    """Read text, in which null is a missing value, as "numbers", "dates" or "truth"."""
    present = as_mask(cells.is_valid())
    if kind == "truth":
        return Parsed({"": as_floats(pc.index_in(pc.utf8_lower(cells), pa.array(TRUTHS)))}, present)
    if kind == "numbers":
        bare = Parsed(parse_numbers(cells), present)
        if not bare.strays.any():
            return bare
    coded = cells.fill_null("").dictionary_encode()
    texts, rows = coded.dictionary.to_pylist(), coded.indices.to_numpy()
    if kind == "dates":
        return Parsed({order: each[rows] for order, each in parse_dates(texts).items()}, present)
    numbers, units = zip(*(split_unit(tidied(text)) or ("", None) for text in texts), strict=True)
    readings = {mark: each[rows] for mark, each in parse_numbers(pa.array(numbers)).items()}
    return Parsed(readings, present, np.array(units, dtype=object)[rows].tolist())
