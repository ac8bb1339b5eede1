"""From a Stata, SAS or SPSS file to named columns, with their value labels in order."""

import re
import shutil
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from steadfit.errors import InputError, TableError
from steadfit.tables import limits
from steadfit.tables.grid import Cells
from steadfit.tables.parquet import plain_cells
from steadfit.tables.raw import Expected, RawTable
from steadfit.tables.words import label_text
from steadfit.wording import listed, option

# The codes, each column's labels by code, and the columns whose labels have no order.
Contents: TypeAlias = tuple[pd.DataFrame, dict[str, dict[Any, str]], set[str]]

_MOST_UNLABELLED = 10  # as on a scale that labels only its ends


def statistical_format(start: bytes) -> str | None:
    return next((name for name, (mark, _) in _FORMATS.items() if re.match(mark, start)), None)


def statistical_table(
    file: BinaryIO, name: str, notes: list[str], expected: Expected | None
) -> RawTable:
    try:
        frame, labels, unordered = _FORMATS[name][1](file)
    except InputError:
        raise
    except Exception as error:  # the readers report damage with whatever their parsers raise
        raise TableError(f"The {name} file is damaged or cut short ({error}).") from error
    limits.check_shape(len(frame), frame.shape[1], frame.size)
    if frame.empty:
        raise TableError("The table has no rows.")
    columns = []
    for column, codes in frame.items():
        known = {} if expected and column in expected.numbers else labels.get(column, {})
        is_words = bool(expected and column in expected.names)
        columns.append(_labelled(codes, known, column not in unordered, is_words, notes))
    return RawTable(list(map(str, frame)), columns, np.arange(1, len(frame) + 1), notes)


def _labelled(
    codes: pd.Series, labels: dict[Any, str], is_ordered: bool, is_words: bool, notes: list[str]
) -> Cells:
    present = set(codes.dropna().unique()) - {""}
    used, unlabelled = present & labels.keys(), present - labels.keys()
    if labels and (is_words or (used and len(unlabelled) <= _MOST_UNLABELLED)):
        words = {code: labels.get(code, label_text(code)) for code in sorted({*present, *labels})}
        levels = list(dict.fromkeys(words.values()))
        # Two classes are in order either way, and make a binary task.
        is_ordered = is_ordered and codes.dtype.kind in "iuf" and len(levels) > 2
        return plain_cells(pa.array(pd.Categorical(codes.map(words), levels, is_ordered)))
    if used:
        code = min(used)
        notes.append(
            f"Read {codes.name!r} as it is coded, since only {listed(labels[x] for x in used)} "
            f"have labels. If one means no value, add "
            f"{option('missing', [f'{codes.name}={label_text(code)}'])}."
        )
    cells = pa.array(codes, from_pandas=True)
    if pa.types.is_time(cells.type):
        cells = cells.cast(pa.string())
    if cells.type == pa.float32():  # 5.1, as it was typed, rather than 5.0999999
        cells = cells.cast(pa.string()).cast(pa.float64())
    return plain_cells(cells)


def _read_stata(file: BinaryIO) -> Contents:
    with pd.read_stata(file, iterator=True, convert_categoricals=False) as reader:
        codes, label_sets = reader.read(), reader.value_labels()

    def labels_of(names: list[str]) -> dict[str, dict[Any, str]]:
        """pandas tells which column has which labels only by applying them."""
        file.seek(0)
        try:
            worded = pd.read_stata(file, columns=names).select_dtypes("category")
        except ValueError:  # it will not if two codes share a label, so find that column
            if half := len(names) // 2:
                return labels_of(names[:half]) | labels_of(names[half:])
            return {names[0]: label_sets.get(names[0], {})}
        pairs = {name: dict(zip(codes[name], worded[name], strict=True)) for name in worded}
        return {
            name: {code: word for code, word in each.items() if isinstance(word, str)}
            for name, each in pairs.items()
        }

    return codes, labels_of(list(codes)) if label_sets else {}, set()


def _read_sas(file: BinaryIO) -> Contents:
    return pd.read_sas(file, format="sas7bdat", encoding="infer"), {}, set()


def _with_readstat(function: str) -> Callable[[BinaryIO], Contents]:
    def read(file: BinaryIO) -> Contents:
        try:
            import pyreadstat
        except ImportError as error:
            raise TableError(
                "SPSS and SAS transport files need pyreadstat: pip install 'steadfit[spss]'."
            ) from error
        with TemporaryDirectory() as folder:
            with (path := Path(folder, "table")).open("wb") as copy:
                shutil.copyfileobj(file, copy)
            frame, about = getattr(pyreadstat, function)(str(path), dates_as_pandas_datetime=True)
        nominal = {name for name, measure in about.variable_measure.items() if measure == "nominal"}
        return frame, about.variable_value_labels, nominal

    return read


_FORMATS = {
    "Stata": (rb"<stata_dta>|[\x69-\x73][\x01\x02]\x01\x00", _read_stata),
    "SAS": (rb"\x00{12}\xc2\xea\x81\x60", _read_sas),
    "SAS transport": (rb"HEADER RECORD\*{7}LIB", _with_readstat("read_xport")),
    "SPSS": (rb"\$FL[23]@\(#\)", _with_readstat("read_sav")),
}
