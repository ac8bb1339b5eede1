"""Judging a fitted model on another table."""

from collections.abc import Hashable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from steadfit.auto.methods import METHODS
from steadfit.auto.table_model import TableModel
from steadfit.errors import InputError
from steadfit.preparation.tasks import (
    Problem,
    numeric_target,
    plain_labels,
    respelled,
    rows_with_target,
)
from steadfit.validation.scoring import Figures, Predictions, positions
from steadfit.wording import counted, listed

GUESS_TITLE = "Guess from no columns"


@dataclass(frozen=True, eq=False)
class Evaluation:
    problem: Problem
    method: str
    predictions: Predictions
    figures: dict[str, Figures]  # of "model" and of "guess"

    @property
    def titles(self) -> dict[str, str]:
        return {"model": METHODS[self.method].title, "guess": GUESS_TITLE}

    def to_dict(self) -> dict[str, Any]:
        return {
            "task": self.problem.task,
            "target": self.problem.target.name,
            "method": self.method,
            "rows": len(self.problem.target),
            "figures": self.figures,
            "notes": list(self.problem.notes),
        }


def evaluate(model: TableModel, frame: pd.DataFrame, target: Hashable | None = None) -> Evaluation:
    """Score `model` on `frame`, whose target column has its training name unless one is given."""
    target = model.target_name_ if target is None else target
    frame, notes = rows_with_target(frame, target)
    labels, levels = plain_labels(frame[target]), None
    if model.task == "regression":
        labels = numeric_target(labels)
    else:
        classes = model.classes_.tolist()
        if model.task == "ordinal":
            levels = list(model.levels or classes)
        spelled = respelled(labels.tolist(), levels or classes)
        labels = pd.Series(spelled, index=labels.index, name=target, dtype=object).infer_objects()
        levels = levels and _extended(levels, set(spelled))
        notes += _label_notes(labels, classes, levels)
    problem = Problem(frame.drop(columns=[target]), labels, model.task, levels, notes=tuple(notes))
    truth = labels.to_numpy()
    predictions = Predictions.of(model, problem.features, truth)
    figures = {
        "model": predictions.figures(model.task, levels),
        "guess": model.guess_.predictions(truth).figures(model.task, levels),
    }
    return Evaluation(problem, model.method, predictions, figures)


def _extended(levels: list[Any], labels: set[Any]) -> list[Any]:
    """Levels that are rising numbers have a place for any other number."""
    if all(isinstance(level, Real) for level in levels) and levels == sorted(levels):
        return sorted({*levels, *(label for label in labels if isinstance(label, Real))})
    return levels


def _label_notes(labels: pd.Series, classes: list[Any], levels: list[Any] | None) -> list[str]:
    values = labels.to_numpy()
    unseen = values[positions(values, classes) < 0]
    names = sorted(set(unseen.tolist()), key=str)
    if len(unseen) == len(values):
        raise InputError(
            f"The target {labels.name!r} holds {listed(names)}, but the model was trained on "
            f"{listed(classes)}; no label is shared."
        )
    notes = []
    if names:
        unranked = levels is not None and bool(np.any(positions(unseen, levels) < 0))
        notes.append(
            f"Training never saw {listed(names)}, found here in {counted(len(unseen), 'row')}. "
            "Such rows count as mistakes in accuracy, and are left out of the figures that need "
            f"a probability{' or a place among the levels' if unranked else ''}."
        )
    present = set(values.tolist())
    if absent := [label for label in classes if label not in present]:
        notes.append(
            f"The model can predict {listed(absent)}, which no row here has. If this table codes "
            f"{labels.name!r} differently from the training table, the figures mislead."
        )
    return notes
