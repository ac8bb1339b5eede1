"""A frame or an array as named NumPy columns, whose text is read as a file's would be."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse
from sklearn.utils import check_array

from steadfit.core.arrays import Array
from steadfit.core.checks import as_input_error
from steadfit.core.errors import InputError, TableError
from steadfit.core.wording import column_name
from steadfit.tables.columns import ColumnReader
from steadfit.tables.dates import as_days, time_key
from steadfit.tables.layout import MOST_SUMMED, find_totals
from steadfit.tables.names import require_column
from steadfit.tables.notation import FileMarks, Notation, without_missing
from steadfit.tables.numbers import is_plain_number
from steadfit.tables.options import ReadOptions
from steadfit.tables.parsing import FEW_NUMBERS, ColumnCells, cell_text
from steadfit.tables.raw import trimmed
from steadfit.tables.words import Spellings, category_key, label_text, truth_words

_NO_OPTIONS = ReadOptions()


@dataclass(frozen=True, eq=False)
class Columns:
    columns: dict[str, Array]  # floats, dates, or objects
    n_rows: int
    named: bool
    categorical: frozenset[str]  # declared so, even if the cells are numbers


class Quantities(NamedTuple):
    """A column of numbers, or of dates as days since 1970."""

    values: Array  # NaN where a cell is missing or a stray
    is_date: bool
    notation: Notation
    strays: Array | None = None  # the cells that held something else
    notes: Sequence[str] = ()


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
        columns = {f"x{j}": _plain(values) for j, values in enumerate(cells.T)}
        return Columns(columns, len(cells), False, frozenset())
    if 0 in X.shape:
        raise InputError(f"The table is empty: it has {len(X)} rows and {X.shape[1]} columns.")
    series = {column_name(label): column for label, column in X.items()}
    if len(series) < X.shape[1]:
        names = pd.Index(map(column_name, X))
        raise InputError(f"Two columns are called {names[names.duplicated()][0]!r}; rename one.")
    categorical = frozenset(
        k for k, x in series.items() if isinstance(x.dtype, pd.CategoricalDtype)
    )
    named = any(label != place for place, label in enumerate(X.columns))
    return Columns({k: _from_series(x) for k, x in series.items()}, len(X), named, categorical)


def target_in(X: Any, y: Any) -> Any:
    """`y` itself, or the column of X that it names, or the two: a time and an event."""
    if isinstance(y, list) and len(y) == 2 and all(isinstance(name, str) for name in y):
        return X[y] if {*y} <= {*getattr(X, "columns", ())} else y
    if not isinstance(y, str):
        return y
    require_column(y, list(getattr(X, "columns", [])), "y")
    return X[y]


def category_names(values: Array) -> tuple[Array, list[str]]:
    """Each cell's position in a list of names; a missing cell has the last, which is ''."""
    codes, distinct = _factorized(values)
    return codes, [*(label_text(value).strip() for value in distinct), ""]


def same_values(names: Sequence[str], common: Sequence[str], rare: Sequence[str]) -> dict[str, str]:
    """Categories for names that spell none: a boolean's yes or no, or the same date or duration."""
    found: dict[str, str] = {}
    if times := [word for word in [*common, *rare] if time_key(word)]:
        known = Spellings(times, _time_or_days)
        found |= {name: own for name in names if (own := known.find(name)) is not None}
    if truths := truth_words(common):
        found |= {name: truths[key] for name in names if (key := category_key(name)) in truths}
    return found


def _time_or_days(text: str) -> Hashable:
    days = text.removesuffix(" days")
    return ("days", round(float(days), 9)) if is_plain_number(days) else time_key(text)


def find_quantities(
    table: Columns, notations: dict[str, Notation]
) -> tuple[dict[str, Quantities], dict[str, str]]:
    """The columns of numbers or dates; and, for those that only might be, why they are not."""
    found, doubts, readers, marks = {}, {}, {}, FileMarks()

    @contextmanager
    def doubting(name: str) -> Iterator[None]:
        try:
            yield
        except TableError as doubt:
            if len(_factorized(table.columns[name])[1]) > FEW_NUMBERS:
                raise  # as categories, so many values would lose their order or be left out
            doubts[name] = str(doubt)

    for name, values in table.columns.items():
        if name in table.categorical:
            continue
        if values.dtype.kind != "O":
            found[name] = _already_typed(values, notations.get(name, Notation()))
            continue
        reader = ColumnReader(name, None, None, _NO_OPTIONS, marks, [], is_frame=True)
        with doubting(name):
            reader.survey(_text_cells(name, values, ()))
            readers[name] = reader
    # Whatever made numbers of the other columns would have done so here, had 1,234 decimals.
    numbers = (each.values for each in found.values() if not each.is_date)
    if readers and not marks.proved and any((each > np.floor(each)).any() for each in numbers):
        marks.proved["."] = {""}
    for name, reader in readers.items():
        with doubting(name):
            if reader.holds != "words":
                found[name] = _quantities(reader)
    _refuse_totals([each.values for each in found.values() if not each.is_date][-MOST_SUMMED:])
    return found, doubts


def _refuse_totals(columns: list[Array]) -> None:
    """A file's totals are skipped, but a frame's rows are already paired with their targets."""
    if len(columns) > 1:
        found = find_totals(np.array(columns).T, np.zeros(len(columns[0]), dtype=bool))
        if found.any():
            raise TableError(f"Row {found.argmax()} is the sum of other rows. Remove the totals.")


def read_quantities(name: str, values: Array, *, is_date: bool, notation: Notation) -> Quantities:
    """New cells of a column, as its training cells were read."""
    if values.dtype.kind == "M" and is_date:
        return Quantities(as_days(values), True, notation)
    if values.dtype.kind == "f" and not is_date:
        return Quantities(without_missing(values, notation.missing), False, notation)
    kind = "dates" if is_date else "numbers"
    reader = ColumnReader(name, kind, notation, _NO_OPTIONS, FileMarks(), [], is_frame=True)
    try:
        reader.survey(_text_cells(name, values, notation.missing))
        return _quantities(reader)
    except TableError as doubt:
        raise InputError(f"Column {name!r} should hold {kind} as in training. {doubt}") from None


def _already_typed(values: Array, notation: Notation) -> Quantities:
    if values.dtype.kind == "M":
        return Quantities(as_days(values), True, notation)
    # A mark that is among the values was put there after reading, and is a value now.
    marks = [x for x in notation.missing if not (is_plain_number(x) and float(x) in values)]
    return Quantities(values, False, replace(notation, missing=tuple(marks)))


def _quantities(reader: ColumnReader) -> Quantities:
    values, is_date = reader.values(), reader.holds == "dates"
    floats = as_days(values) if is_date else pd.Series(values).to_numpy(float, na_value=np.nan)
    return Quantities(floats, is_date, reader.notation, reader.strays, reader.notes)


def _text_cells(name: str, values: Array, missing: tuple[str, ...]) -> ColumnCells:
    codes, distinct = _factorized(values)
    if distinct.dtype.kind == "M":
        distinct = pd.Index(distinct)
    texts = trimmed(pa.array([*map(cell_text, distinct), ""], pa.large_string()))
    cells = texts.take(codes % len(texts))
    return ColumnCells(name, cells, np.arange(len(values)), missing, False, is_text=True)


def _factorized(values: Array) -> Any:
    try:
        return pd.factorize(values)
    except TypeError:  # lists and the like cannot be hashed
        return pd.factorize(np.array([str(value) for value in values], dtype=object))


def _from_series(column: pd.Series) -> Array:
    if isinstance(column.dtype, np.dtype):
        return _plain(column.to_numpy())
    if isinstance(column.dtype, pd.PeriodDtype):
        return _plain(column.dt.start_time.to_numpy())
    if column.dtype.kind in "Mm":  # through Arrow, since pandas 2 would overflow its nanoseconds
        unit = pa.timestamp("us") if column.dtype.kind == "M" else pa.duration("us")
        return _plain(np.asarray(pa.array(column).cast(unit, safe=False)))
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
