"""Cutting the rows into parts by a column's values, to score each part."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from steadfit.evaluation.assessment import Assessment
from steadfit.numerics.arrays import Array
from steadfit.validation.scoring import Estimates
from steadfit.validation.targets import Task
from steadfit.wording import counted

MOST_PARTS = 30
_MOST_EXACT_VALUES = 10  # a number or date with more is cut at its quartiles
# Those that text and pages have room for.
PART_FIGURES: dict[Task, tuple[str, ...]] = {
    "binary": ("log_loss", "accuracy", "auc", "observed_over_expected"),
    "multiclass": ("log_loss", "accuracy", "brier"),
    "ordinal": ("rank_error", "accuracy", "bias"),
    "regression": ("rmse", "mae", "bias"),
}


@dataclass(frozen=True, eq=False)
class Part:
    value: str
    n_rows: int
    estimates: Estimates


def break_down(assessment: Assessment, column: pd.Series) -> list[Part]:
    return [
        Part(value, int(rows.sum()), assessment.subset(rows).estimates)
        for value, rows in cut(column)
    ]


def cut(column: pd.Series) -> list[tuple[str, Array]]:
    """A name and a mask of the rows for each part. Every row is in exactly one."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        column = column.infer_objects()
    measured = types.is_numeric_dtype(column) or types.is_datetime64_any_dtype(column)
    if not measured and not isinstance(column.dtype, pd.CategoricalDtype):
        column = column.map(str, na_action="ignore")
    codes, values = pd.factorize(column, sort=True)
    if measured and len(values) > _MOST_EXACT_VALUES:
        parts = _quarters(codes, values)
    else:
        parts = _commonest(codes, values)
    return [(name, rows) for name, rows in [*parts, ("(missing)", codes < 0)] if rows.any()]


def _quarters(codes: Array, values: Any) -> list[tuple[str, Array]]:
    tops = np.unique(np.quantile(codes[codes >= 0], [0.25, 0.5, 0.75, 1], method="lower"))
    return [
        (
            " to ".join(dict.fromkeys([_text(values[first]), _text(values[last])])),
            (first <= codes) & (codes <= last),
        )
        for first, last in zip([0, *(tops[:-1] + 1)], tops, strict=True)
    ]


def _commonest(codes: Array, values: Any) -> list[tuple[str, Array]]:
    counts = np.bincount(codes[codes >= 0], minlength=len(values))
    kept = np.sort(np.argsort(-counts, kind="stable")[:MOST_PARTS])
    rest = f"({counted(len(values) - len(kept), 'other value')})"
    parts = [(_text(values[code]), codes == code) for code in kept]
    return [*parts, (rest, (codes >= 0) & ~np.isin(codes, kept))]


def _text(value: object) -> str:
    if isinstance(value, float | np.floating):
        return f"{value:.0f}" if float(value).is_integer() else f"{value:.6g}"
    return str(value).removesuffix(" 00:00:00") if isinstance(value, pd.Timestamp) else str(value)
