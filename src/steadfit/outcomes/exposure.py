"""The column that says how long, or how widely, each row's events were counted."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from steadfit.core.arrays import Array
from steadfit.core.errors import InputError, warn
from steadfit.core.outliers import are_nines
from steadfit.core.wording import column_name, counted, option, option_style, quoted
from steadfit.tables.cells import as_table, find_quantities, read_quantities
from steadfit.tables.names import require_column
from steadfit.tables.notation import Notation
from steadfit.tables.reading import attached_notations

_FOR_RATES = "To predict a rate, set it to 1."
_FAR, _FAR_FOR_ONE = 3.0, 10.0  # times beyond the training range: for the median, and for any row
_LIKE_AN_EXPOSURE = re.compile(
    r"expos|^expo$|at.?risk|(person|policy|patient|car|vehicle).?(year|month|day)s", re.IGNORECASE
)


@dataclass(frozen=True)
class Exposure:
    name: str
    place: int  # among the `n_columns` of the training table, for rows that have no names
    n_columns: int
    notation: Notation

    @classmethod
    def among(cls, X: Any, label: Any) -> Self:
        """`label` is a column's name, or its place if the columns have none."""
        if pd.api.types.is_list_like(label):
            raise InputError("exposure names a column of X; put the values in that column.")
        names = list((table := as_table(X)).columns)
        require_column(name := column_name(label), names, "the exposure")
        if len(names) == 1:
            raise InputError(f"Besides the exposure {quoted(name)}, no column is left to use.")
        alone = replace(table, columns={name: table.columns[name]})
        found = find_quantities(alone, attached_notations(X))[0].get(name)
        if found is None or found.is_date:
            raise InputError(f"The exposure {quoted(name)} must hold numbers or durations.")
        return cls(name, names.index(name), len(names), found.notation)

    def read(self, X: Any, *, checked: bool = True) -> Array:
        columns = as_table(X).columns
        by_place = not hasattr(X, "columns") or self.name == f"x{self.place}"
        if self.name in columns:
            cells = columns[self.name]
        elif len(columns) == self.n_columns and (by_place or f"x{self.place}" in columns):
            cells = list(columns.values())[self.place]
        else:
            raise InputError(f"The table lacks the exposure, {quoted(self.name)}. {_FOR_RATES}")
        values = read_quantities(self.name, cells, is_date=False, notation=self.notation).values
        rule = f"The exposure {quoted(self.name)} must be a number above 0"
        advice = f" Correct it, or leave out rows that were never at risk. {_FOR_RATES}"
        refuse_rows(checked & ~(np.isfinite(values) & (values > 0)), cells, X, rule, advice)
        return values

    def check_range(self, values: Array, X: Any, quantiles: Array) -> None:
        """`quantiles` are those of training. An exposure of 1 in every row asks for rates."""
        lowest, highest = quantiles[[0, -1]]
        rule = f"The exposure {quoted(self.name)} was at most about {highest:g} in training"
        advice = " That looks like a code. Give the true exposure, or leave out such rows."
        refuse_rows(are_nines(values, highest), values, X, rule, advice)
        is_usual = lowest / _FAR <= np.median(values) <= highest * _FAR
        if (values == 1).all() or (is_usual and values.max() <= highest * _FAR_FOR_ONE):
            return
        warn(
            f"The exposure {quoted(self.name)} lies far outside its training range, about "
            f"{lowest:g} to {highest:g}. Predictions are proportional to it, so check its units."
        )


def unnamed_exposures(values: Array, columns: Mapping[str, Array]) -> list[str]:
    """For a target that could be a count. A note, and no more, since an exposure may be a dose."""
    if values.min() < 0 or (values != np.rint(values)).any():
        return []
    estimator = "" if option_style.get(None) else " in AutoRegressor"
    return [
        f"{quoted(name)} is an ordinary input, so the prediction is not proportional to it. If "
        f"the target was counted over it, use {option('exposure', name)}{estimator}."
        for name, cells in columns.items()
        if _LIKE_AN_EXPOSURE.search(name) and cells.dtype.kind in "iuf"
        if not (cells < 0).any() and len(np.unique(cells[cells > 0])) > 1
    ]


def refuse_rows(faulty: Array, cells: Array, given: Any, rule: str, advice: str = "") -> None:
    """Name the first such row as its user knows it: by its label in `given`, or by its place."""
    if not faulty.any():
        return
    place = int(faulty.argmax())
    label = given.index.tolist()[place] if isinstance(given, pd.Series | pd.DataFrame) else place
    row = f"data row {label + 1}" if option_style.get(None) else f"row {quoted(label)}"
    cell = cells[place]
    held = f"holds {cell:.12g}" if isinstance(cell, float) else f"holds {quoted(cell)}"
    count = f" ({counted(int(faulty.sum()), 'such row')})" * (int(faulty.sum()) > 1)
    raise InputError(f"{rule}, but {row} {'has none' if pd.isna(cell) else held}{count}.{advice}")
