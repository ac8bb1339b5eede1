"""Any table as named NumPy columns, and their cells as numbers, days or category names."""

import re
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse
from sklearn.utils import check_array

from steadfit.errors import InputError
from steadfit.numerics.arrays import Array
from steadfit.tables.parsing import parse
from steadfit.tables.words import label_text
from steadfit.validation.checks import as_input_error

_BLANKS = frozenset({"", "?", "-", ".", "na", "n/a", "nan", "null", "none"})
# A frame comes from a program, so its text is read only in the forms that programs write.
_PLAIN = re.compile(r"(?i)[-+]?([\d.]+(e[-+]?\d+)?|inf)|true|false|\d{4}-\d\d-\d\d([T ]\d\d:.*)?")


@dataclass(frozen=True, eq=False)
class Columns:
    columns: dict[str, Array]  # floats, dates, or objects
    n_rows: int
    named: bool
    categorical: frozenset[str]  # declared so, even if the cells are numbers


def as_table(X: Any) -> Columns:
    """Read a pandas or polars frame, or an array. Unnamed columns are called x0, x1, ..."""
    if sparse.issparse(X):
        raise InputError(
            "Sparse data is not supported here, because preparing it would make it dense. Pass "
            "X.toarray(), or use a Wasserstein model."
        )
    if not isinstance(X, pd.DataFrame) and hasattr(X, "columns") and hasattr(X, "to_pandas"):
        X = X.to_pandas()
    if not isinstance(X, pd.DataFrame):
        # NumPy would turn the numbers of a mixed list into text.
        rows = np.array(X, dtype=object) if isinstance(X, list | tuple) else X
        with as_input_error():
            cells = check_array(rows, dtype=None, ensure_all_finite=False)
        X = pd.DataFrame(cells)
    if 0 in X.shape:
        raise InputError(f"The table is empty: it has {len(X)} rows and {X.shape[1]} columns.")
    names = pd.Index([f"x{name}" if isinstance(name, Integral) else str(name) for name in X])
    if names.has_duplicates:
        raise InputError(f"Two columns are called {names[names.duplicated()][0]!r}; rename one.")
    return Columns(
        {name: _plain(column) for name, (_, column) in zip(names, X.items(), strict=True)},
        len(X),
        named=list(X.columns) != list(range(X.shape[1])),
        categorical=frozenset(names[X.dtypes == "category"]),
    )


def category_names(values: Array) -> tuple[Array, list[str]]:
    """Each cell's position in a list of names; a missing cell has the last, which is ''."""
    try:
        codes, distinct = pd.factorize(values)
    except TypeError:  # lists and the like cannot be hashed
        codes, distinct = pd.factorize(np.array([str(value) for value in values], dtype=object))
    return codes, [*(label_text(value).strip() for value in distinct), ""]


def read_numbers(values: Array, *, dates: bool) -> tuple[Array, Array]:
    """The cells as floats or days since 1970, NaN for none, and which held something else."""
    if values.dtype.kind == ("M" if dates else "f"):
        days = (values - np.datetime64("1970-01-01")) / np.timedelta64(1, "D") if dates else values
        return days, np.zeros(len(values), dtype=bool)
    codes, names = category_names(values)
    cells = pa.array([name if _PLAIN.fullmatch(name) else None for name in names], pa.string())
    if dates:
        numbers = read_numbers(parse(cells, "dates").readings["day-first"], dates=True)[0]
    else:
        numbers = np.fmax(parse(cells, "numbers").readings["."], parse(cells, "truth").readings[""])
    is_blank = np.array([name.casefold() in _BLANKS for name in names])
    return numbers[codes], (np.isnan(numbers) & ~is_blank)[codes]


def _plain(column: pd.Series) -> Array:
    kind = column.dtype.kind
    if kind == "c":
        raise InputError("Complex data not supported.")
    if kind == "M":
        return np.asarray(pd.to_datetime(column, utc=True).dt.tz_convert(None))
    if kind == "m":
        column = column / pd.Timedelta(days=1)
    return np.asarray(column.to_numpy(float if kind in "biufm" else object, na_value=np.nan))
