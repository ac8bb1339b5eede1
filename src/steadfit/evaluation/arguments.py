"""A caller's table, and the arguments that either name one of its columns or give one."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types
from scipy.sparse import issparse

from steadfit.core.checks import as_input_error
from steadfit.core.errors import InputError
from steadfit.core.trusted import TRUST, trusted_names
from steadfit.outcomes import OUTCOMES
from steadfit.outcomes.follow_up import time_and_event
from steadfit.preparation.tasks import Problem, checked_groups, checked_weights, make_problem
from steadfit.tables.names import require_column


def as_frame(X: Any) -> pd.DataFrame:
    """A pandas, Polars or Arrow table, or an array, whose columns are then numbered."""
    if issparse(X) or not (types.is_list_like(X) or hasattr(X, "to_pandas")):
        raise InputError(f"X must be a data frame or a dense array; got a {type(X).__name__}.")
    if isinstance(X, pd.DataFrame):
        return X  # the constructor would drop its `attrs`
    with as_input_error("X: "):
        return X.to_pandas() if hasattr(X, "to_pandas") else pd.DataFrame(X)


def is_name(given: Any) -> bool:
    return given is not None and not types.is_list_like(given)


def column(frame: pd.DataFrame, given: Any, argument: str) -> pd.Series:
    """The column that `given` names; or `given` itself, matched to the rows by position."""
    if is_name(given):
        require_column(given, frame.columns, argument)
        return frame[given]
    if getattr(given, "ndim", 1) != 1:
        if np.shape(given)[1:] != (1,):
            raise InputError(f"{argument} must be one column; got shape {np.shape(given)}.")
        given = as_frame(given).iloc[:, 0]
    values = pd.Series(given.to_pandas() if hasattr(given, "to_pandas") else given)
    if len(values) != len(frame):
        raise InputError(f"{argument} has {len(values):,} values, but X has {len(frame):,} rows.")
    name: Hashable = argument if values.name in (None, "") else values.name
    return values.set_axis(frame.index).rename(name)


def columns(frame: pd.DataFrame, given: Any, argument: str) -> list[pd.Series]:
    """Like `column`, but a list of names, or a frame, gives several."""
    if given is None:
        return []
    if getattr(given, "ndim", 1) == 2:
        return [column(frame, values, argument) for _, values in as_frame(given).items()]
    if isinstance(given, list | tuple) and (
        len(given) != len(frame) or isinstance(next(iter(given), None), pd.Series)
    ):
        return [column(frame, each, argument) for each in given]
    return [column(frame, given, argument)]


def target(frame: pd.DataFrame, given: Any, argument: str, n_columns: int) -> list[pd.Series]:
    if n_columns == 1:
        return [column(frame, given, argument)]
    if are_names(given):
        return [column(frame, name, argument) for name in given]
    return columns(frame, time_and_event(given), argument)


def are_names(given: Any) -> bool:
    return isinstance(given, list | tuple) and len(given) == 2 and all(map(is_name, given))


def _n_columns(y: Any) -> int:
    has_fields = getattr(getattr(y, "dtype", None), "names", None)
    return 2 if has_fields or are_names(y) or getattr(y, "shape", ())[1:] == (2,) else 1


def training_problem(
    X: Any,
    y: Any,
    task: str | None,
    levels: Any,
    privileged: Any,
    ignore: Any,
    extras: Any,
    implied: str | None,
) -> Problem:
    """From the arguments of `compare`. `extras` are its groups, weights and row ids, by name."""
    frame = as_frame(X)
    targets = target(frame, y, "y", OUTCOMES[task].n_columns if task in OUTCOMES else _n_columns(y))
    known = np.all([each.notna() for each in targets], axis=0)
    given = {name: column(frame, x, name)[known] for name, x in extras.items() if x is not None}
    teachers = columns(frame, privileged, "X_privileged")
    named = [value for value in extras.values() if is_name(value)]
    # The target or a privileged column that is also in X must not be used to predict.
    named += [x.name for x in [*targets, *teachers] if x.equals(frame.get(x.name))]
    table, names = frame.drop(columns=named), []
    for each in targets:
        name = each.name
        while name in table.columns:
            name = f"{name} (target)"
        table.insert(table.shape[1], name, each.array)
        names.append(name)
    if targets[0].name in trusted_names(y) or getattr(y, "name", None) in trusted_names(y):
        table.attrs[TRUST] = [*trusted_names(frame), *names]
    ignored = [ignore] if is_name(ignore) else list(ignore)
    problem = make_problem(table, names, task=task, levels=levels, ignore=ignored, implied=implied)
    groups, weights = given.get("groups"), given.get("sample_weight")
    return replace(
        problem,
        privileged=pd.concat(teachers, axis="columns")[known] if teachers else None,
        groups=None if groups is None else checked_groups(groups),
        weights=None if weights is None else checked_weights(weights),
        row_ids=given.get("row_ids"),
    )
