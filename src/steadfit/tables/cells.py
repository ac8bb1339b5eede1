"""Any table as named NumPy columns, and their cells as numbers, days or category names."""

import re
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array

from steadfit.errors import InputError
from steadfit.numerics.arrays import Array
from steadfit.validation.checks import as_input_error

_BLANKS = frozenset({"", "?", "-", ".", "na", "n/a", "nan", "null", "none"})
_TRUTHS = {"true": 1.0, "false": 0.0}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:.*)?")


@dataclass(frozen=True, eq=False)
class Columns:
    columns: dict[str, Array]  # floats, dates, or objects
    n_rows: int
    named: bool
    categorical: frozenset[str] = frozenset()  # declared so, even if the cells are numbers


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
        return Columns(
            {f"x{j}": _plain(values) for j, values in enumerate(cells.T)}, len(cells), False
        )
    if 0 in X.shape:
        raise InputError(f"The table is empty: it has {len(X)} rows and {X.shape[1]} columns.")
    names = pd.Index([f"x{name}" if isinstance(name, Integral) else str(name) for name in X])
    if names.has_duplicates:
        raise InputError(f"Two columns are called {names[names.duplicated()][0]!r}; rename one.")
    series = dict(zip(names, (column for _, column in X.items()), strict=True))
    return Columns(
        {name: _from_series(column) for name, column in series.items()},
        len(X),
        named=list(X.columns) != list(range(X.shape[1])),
        categorical=frozenset(name for name in names if series[name].dtype.name == "category"),
    )


def category_names(values: Array) -> tuple[Array, list[str]]:
    """Each cell's position in a list of names; a missing cell is named ''.

    The cells 1, 1.0 and '1' get one name, because another file may hold any of them.
    """
    try:
        codes, distinct = pd.factorize(values)
    except TypeError:  # lists and the like cannot be hashed
        codes, distinct = pd.factorize(np.array([str(value) for value in values], dtype=object))
    return np.where(codes < 0, len(distinct), codes), [*map(_name, distinct), ""]


def read_numbers(values: Array) -> tuple[Array, Array]:
    """The cells as floats, NaN where there is none, and which cells held something else."""
    if values.dtype.kind == "f":
        return values, np.zeros(len(values), dtype=bool)
    codes, names = category_names(values)
    words = [name.casefold() for name in names]
    numbers = np.array([_number(word) for word in words])
    return numbers[codes], (np.isnan(numbers) & ~_are_blank(words))[codes]


def read_days(values: Array) -> tuple[Array, Array]:
    """Like `read_numbers`, for days since 1970. Text must put the year first: 03/04 is unclear."""
    if values.dtype.kind == "M":
        days = (values - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")
        return days, np.zeros(len(values), dtype=bool)
    codes, names = category_names(values)
    written = [name if _ISO_DATE.fullmatch(name) else None for name in names]
    dates = pd.to_datetime(written, format="ISO8601", errors="coerce", utc=True)
    days = read_days(dates.tz_localize(None).to_numpy())[0]
    return days[codes], (np.isnan(days) & ~_are_blank(names))[codes]


def _from_series(column: pd.Series) -> Array:
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        column = column.dt.tz_convert(None)
    if isinstance(column.dtype, np.dtype):
        return _plain(column.to_numpy())
    if column.dtype.kind in "biuf":
        return np.asarray(column.to_numpy(dtype=float, na_value=np.nan))
    return np.asarray(column.to_numpy(dtype=object))


def _plain(values: Array) -> Array:
    kind = values.dtype.kind
    if kind == "c":
        raise InputError("Complex data not supported.")
    if kind == "m":
        return np.asarray(values / np.timedelta64(1, "D"))
    return values if kind == "M" else values.astype(float if kind in "biuf" else object, copy=False)


def _name(value: object) -> str:
    if isinstance(value, Real) and not isinstance(value, bool | Integral):
        return str(float(value)).removesuffix(".0")
    return str(value).strip()


def _number(word: str) -> float:
    try:
        # Python would read the code 1_2 as twelve.
        return np.nan if "_" in word else float(word)
    except ValueError:
        return _TRUTHS.get(word, np.nan)


def _are_blank(words: list[str]) -> Array:
    return np.array([word.casefold() in _BLANKS for word in words])
