"""New rows with known answers, spelled as the model that is to be scored knows them."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from steadfit.core.arrays import Array
from steadfit.core.errors import InputError
from steadfit.core.trusted import TRUST
from steadfit.core.wording import counted
from steadfit.evaluation import arguments
from steadfit.evaluation.splits import Units
from steadfit.fitted.view import ModelView
from steadfit.preparation.tasks import Problem, checked_groups, checked_weights, rows_with_target


def labelled_rows(
    view: ModelView, X: Any, y: Any, *, groups: Any, weights: Any, by: Any
) -> tuple[Problem, Units, list[pd.Series]]:
    """The rows that count, which of them belong together, and the columns to cut them by."""
    frame = arguments.as_frame(X).reset_index(drop=True)
    recorded = getattr(view.training, "target_name", None)
    if y is None and (y := recorded) is None:
        raise InputError("The model does not record the name of its target, so y is needed.")
    argument = "the target" if y is recorded else "y"
    target = pd.concat(arguments.target(frame, y, argument, view.kind.n_columns), axis="columns")
    kept, notes = rows_with_target(target, *target.columns)
    rows, masses, grouping = kept.index, None, None
    if weights is not None:
        masses = checked_weights(arguments.column(frame, weights, "sample_weight")[rows])
        if weightless := int((masses == 0).sum()):
            notes.append(f"Left out {counted(weightless, 'row')} of weight 0.")
        masses = masses[masses > 0]
        rows = masses.index
    is_placed = not isinstance(y, str | list) and (arguments.is_name(y) or arguments.are_names(y))
    view.refuse_wild(frame, target.squeeze("columns") if is_placed else y, frame.index.isin(rows))
    if (groups := view.subjects_in(frame.loc[rows]) if groups is None else groups) is not None:
        grouping = checked_groups(arguments.column(frame, groups, "groups")[rows])
    cuts = arguments.columns(frame, by, "by")
    posed = view.kind.as_trained(target.loc[rows], view.model, view.settings.get("levels"))
    posed.target.attrs[TRUST] = list(target.columns)  # in a resample, a long tail may stand alone
    named = [given for given in (y, groups, weights) if arguments.is_name(given)]
    named += list(y) if view.kind.n_columns > 1 and arguments.are_names(y) else []
    features = _inputs(view, frame, named, [each.name for each in cuts]).loc[rows]
    problem = Problem(features, posed.target, view.kind.task, posed.levels, None, grouping)
    problem = replace(problem, weights=masses, notes=(*notes, *posed.notes))
    units = Units.of(problem, frame.drop(columns=named).loc[rows])
    return problem, units, [each[rows] for each in cuts]


def row_weights(problem: Problem) -> Array | None:
    """Scaled to at most 1, so that no square of them can overflow."""
    if problem.weights is None:
        return None
    weights = np.asarray(problem.weights, dtype=float)
    return np.asarray(weights / weights.max())


def _inputs(view: ModelView, frame: pd.DataFrame, roles: list[Any], by: list[Any]) -> pd.DataFrame:
    """Without the columns that are only there for the scoring."""
    names = list(getattr(view.first, "feature_names_in_", []))
    if names and set(names) <= set(frame.columns):
        return frame[names]
    if names:
        return frame.drop(columns=[name for name in roles if name not in names])
    for spare in (roles, by):
        if frame.shape[1] > getattr(view.first, "n_features_in_", 0):
            frame = frame.drop(columns=spare, errors="ignore")
    return frame.set_axis(range(frame.shape[1]), axis="columns")
