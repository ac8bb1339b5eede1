"""Predictions for rows that a model has not seen, and the figures that judge them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.metrics import roc_auc_score

from steadfit.numerics.arrays import Array
from steadfit.validation.targets import Task, encode_levels

_SMALLEST_PROBABILITY = 1e-15


@dataclass(frozen=True)
class Figure:
    title: str
    meaning: str
    higher_is_better: bool = False
    is_share: bool = False
    has_units: bool = False  # so it may be of any size

    def format(self, value: float | None, *, signed: bool = False) -> str:
        if value is None:
            return "n/a"
        sign = "+" if signed else ""
        if self.is_share:
            return format(value, f"{sign}z.1%")
        if not self.has_units or value == 0 or 0.01 <= abs(value) < 100:
            return format(value, f"{sign}z.3f")
        return format(value, f"{sign},.0f" if 100 <= abs(value) < 1e12 else f"{sign}.3g")


FIGURES = {
    "log_loss": Figure(
        "Log-loss", "how surprised the model is by the true class; confident mistakes cost most"
    ),
    "accuracy": Figure("Accuracy", "the share of rows predicted exactly right", True, True),
    "auc": Figure("AUC", "the chance that two rows of different classes are ranked rightly", True),
    "rank_error": Figure("Rank error", "how many levels a prediction is off, on average"),
    "rmse": Figure(
        "RMSE",
        "the typical miss, in the target's units, with large misses stressed",
        has_units=True,
    ),
    "mae": Figure("MAE", "the average miss, in the target's units", has_units=True),
}
# The first of each task's figures decides the verdict.
TASK_FIGURES: dict[Task, tuple[str, ...]] = {
    "binary": ("log_loss", "accuracy", "auc"),
    "multiclass": ("log_loss", "accuracy"),
    "ordinal": ("rank_error", "log_loss", "accuracy"),
    "regression": ("rmse", "mae"),
}
Figures = dict[str, float | None]


@dataclass(frozen=True, eq=False)
class Predictions:
    truth: Array
    predicted: Array
    classes: Array | None = None
    probabilities: Array | None = None  # one column for each of `classes`

    @classmethod
    def of(cls, model: Any, X: Any, truth: Array) -> Self:
        if not hasattr(model, "predict_proba"):
            return cls(truth, model.predict(X))
        return cls(truth, model.predict(X), model.classes_, model.predict_proba(X))

    @classmethod
    def pooled(cls, parts: list[Self]) -> Self:
        """Several models' predictions as one set; a class that a model never met gets 0."""
        truth = np.concatenate([part.truth for part in parts])
        predicted = np.concatenate([part.predicted for part in parts])
        if parts[0].classes is None:
            return cls(truth, predicted)
        classes = np.unique(np.concatenate([p.classes for p in parts if p.classes is not None]))
        return cls(
            truth,
            predicted,
            classes,
            np.vstack([np.column_stack([part.chance_of(c) for c in classes]) for part in parts]),
        )

    def subset(self, rows: Array) -> Self:
        chances = None if self.probabilities is None else self.probabilities[rows]
        return type(self)(self.truth[rows], self.predicted[rows], self.classes, chances)

    def chance_of(self, label: object) -> Array:
        assert self.classes is not None
        assert self.probabilities is not None
        return np.asarray(self.probabilities[:, self.classes.astype(object) == label].sum(axis=1))

    def figures(self, task: Task, levels: list[Any] | None) -> Figures:
        """The task's figures; None where these rows do not define one."""
        if task == "regression":
            misses = self.predicted - self.truth
            return {"rmse": float(np.sqrt(np.mean(misses**2))), "mae": _mean(np.abs(misses))}
        assert self.classes is not None
        assert self.probabilities is not None
        # A label never met in training has probability 0, which would make log-loss infinite.
        codes = positions(self.truth, self.classes.tolist())
        known = codes >= 0
        chances = self.probabilities[known, codes[known]]
        figures = {
            "log_loss": _mean(-np.log(np.maximum(chances, _SMALLEST_PROBABILITY))),
            "accuracy": _mean(self.truth.astype(object) == self.predicted.astype(object)),
            "auc": None,
        }
        if task == "binary" and len(set(codes[known])) == 2:
            figures["auc"] = float(roc_auc_score(codes[known], self.probabilities[known, 1]))
        if levels is not None:
            ranks = positions(self.truth, levels)
            steps = np.abs(ranks - positions(self.predicted, levels))
            figures["rank_error"] = _mean(steps[ranks >= 0])
        return {name: figures[name] for name in TASK_FIGURES[task]}


@dataclass(frozen=True, eq=False)
class Guess:
    """The best prediction from no column: the mean, the median level or the commonest class."""

    value: Any
    classes: Array | None = None
    shares: Array | None = None

    @classmethod
    def from_target(cls, y: Array, task: Task, levels: list[Any] | None) -> Self:
        if task == "regression":
            return cls(float(np.mean(y)))
        classes, counts = np.unique(y, return_counts=True)
        best = counts.argmax()
        if task == "ordinal":
            order = np.argsort(encode_levels(y, levels).class_ranks)
            best = order[np.searchsorted(np.cumsum(counts[order]), len(y) / 2)]
        return cls(classes.tolist()[best], classes, counts / len(y))

    def predictions(self, truth: Array) -> Predictions:
        shares = None if self.shares is None else np.tile(self.shares, (len(truth), 1))
        return Predictions(truth, np.full(len(truth), self.value), self.classes, shares)


def positions(labels: Array, known: list[Any]) -> Array:
    """Where each label stands in `known`, or −1."""
    position = {label: index for index, label in enumerate(known)}
    return np.array([position.get(label, -1) for label in labels.tolist()], dtype=np.intp)


def _mean(values: Array) -> float | None:
    return float(np.mean(values)) if len(values) else None
