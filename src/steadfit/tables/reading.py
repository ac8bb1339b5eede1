"""Reading a user's table."""

from collections.abc import Iterable

import pandas as pd

from steadfit.errors import InputError, warn
from steadfit.tables.columns import interpret
from steadfit.tables.names import find_column
from steadfit.tables.options import ReadOptions
from steadfit.tables.sources import PathLike, naming_file, read_bytes, split_bytes


def read_table(
    path: PathLike,
    *,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    skip_rows: int | None = None,
    sheet: str | None = None,
    dates: str | None = None,
    missing: str | Iterable[str | float] = (),
    text: str | Iterable[str] = (),
) -> pd.DataFrame:
    """Read a CSV, TSV, space-separated, xlsx or Parquet file, gzipped or not.

    An ordinary file needs no options. Whatever is skipped or reinterpreted is reported as a
    `SteadfitWarning`, and a file that could be read in two ways is refused.

    Parameters
    ----------
    path : str or path
        The file. Its contents decide the format, not its name.
    separator : str, optional
        One character, "tab", or "space" for any run of spaces and tabs.
    decimal : {".", ","}, optional
        The decimal mark; the other one then marks thousands.
    encoding : str, optional
        Needed for text that is not UTF-8, UTF-16, UTF-32 or Windows-1252.
    header : bool, optional
        Whether a row names the columns. If none does, they are column_1, column_2 and so on.
    skip_rows : int, optional
        How many rows above the table to skip, blank ones included.
    sheet : str, optional
        The name of a workbook's sheet.
    dates : {"day-first", "month-first"}, optional
        How to read a date such as 01/02/2024.
    missing : list of str, optional
        Further cells that mean "no value", such as "-999".
    text : list of str, optional
        Columns to keep as written, as categories: never as numbers, dates or missing marks.

    Returns
    -------
    pandas.DataFrame
        Columns of integers, floats, booleans, dates or words, with the file's rows in order.

    Raises
    ------
    TableError
        The message names the row, the column and the option that settles the doubt.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from steadfit import read_table
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "doses.csv")
    ...     _ = path.write_text("dose;ward\\n1.250,5;north\\n?;south\\n")
    ...     read_table(path)
         dose   ward
    0  1250.5  north
    1     NaN  south
    """
    layout = (separator, decimal, encoding, header, skip_rows, sheet, dates)
    options = ReadOptions(*layout, _strings("missing", missing), _strings("text", text))
    with naming_file(path):
        table = split_bytes(read_bytes(path), options)
        as_written = [find_column(name, table.names, "text") for name in options.text]
        reading = interpret(table, options, dict.fromkeys(as_written, "as written"))
    for note in table.notes:
        warn(f"{path}: {note}")
    return reading.frame


def _strings(name: str, given: str | Iterable[object]) -> tuple[str, ...]:
    if not isinstance(given, Iterable):
        raise InputError(f"{name} must be a list of strings; got {given!r}.")
    return (given,) if isinstance(given, str) else tuple(map(str, given))
