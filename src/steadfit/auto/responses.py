"""What the search for a metric needs to know about each kind of target."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from steadfit.numerics.arrays import Array
from steadfit.robust.losses.base import Expansion, RowLoss
from steadfit.robust.losses.cumulative import CumulativeLogit
from steadfit.robust.losses.margin import Logistic
from steadfit.robust.losses.residual import RootMeanSquare
from steadfit.robust.losses.softmax import Softmax
from steadfit.validation.targets import Task

LOGISTIC_VARIANCE = np.pi**2 / 3
_LEAST_NOISE = 1e-6  # as a share of the target's standard deviation


@dataclass(frozen=True, eq=False)
class Response(ABC):
    values: Array
    weights: Array | None = None  # 1 is as much as an independent row

    classify: ClassVar[bool] = True
    likeness: ClassVar[str] = "classes"  # a metric learner's `target`

    @property
    def counts(self) -> Array:
        return np.ones(len(self.values)) if self.weights is None else self.weights

    @property
    def masses(self) -> Array:
        return np.asarray(self.counts / self.n_effective)

    @property
    def n_effective(self) -> float:
        return float(self.counts.sum())

    @property
    @abstractmethod
    def task(self) -> Task: ...

    def take(self, rows: Array) -> Self:
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, values=self.values[rows], weights=weights)

    def testable(self, train: Array, test: Array) -> Array:
        """Those of the `test` rows to which a fit on `train` gives any chance."""
        return np.asarray(test[np.isin(self.values[test], self.values[train])])

    def as_columns(self) -> Array:
        """The target as numbers, for least squares."""
        return self.values[:, None].astype(float)

    def loss(self, trained_on: "Response") -> RowLoss:
        """The mean loss of these rows, for models fitted to the rows of `trained_on`."""
        classes = np.unique(trained_on.values)
        codes, weights = np.searchsorted(classes, self.values), self.masses
        if len(classes) == 2:
            return Logistic(2.0 * codes - 1, weights)
        return self._loss_of_several(codes, len(classes))

    def held_out_loss(self, loss: RowLoss, scores: Array, extra: Array) -> float:
        return loss.mean(scores, extra)

    def surprise(self, held_out_loss: Array) -> Array:
        """Minus the log-likelihood of a row, up to a constant."""
        return held_out_loss

    def slope_unit(self, loss: RowLoss, scores: Array) -> float:
        """What to divide the slopes of `loss` by, to get those of the Wasserstein objective."""
        return 1.0

    @abstractmethod
    def _loss_of_several(self, codes: Array, n_classes: int) -> RowLoss: ...


class Classes(Response):
    """`values` are class codes."""

    @property
    def task(self) -> Task:
        return "multiclass" if self.values.max() > 1 else "binary"

    def as_columns(self) -> Array:
        return np.asarray(self.values[:, None] == np.unique(self.values), dtype=float)

    def _loss_of_several(self, codes: Array, n_classes: int) -> RowLoss:
        return Softmax(codes, self.masses, n_classes)


class Grades(Response):
    """`values` are ranks."""

    likeness = "continuous"

    @property
    def task(self) -> Task:
        return "ordinal" if self.classify else "regression"

    def _loss_of_several(self, codes: Array, n_classes: int) -> RowLoss:
        return CumulativeLogit(codes, self.masses, n_classes)


class Amounts(Grades):
    """`values` are measurements."""

    classify = False

    def testable(self, train: Array, test: Array) -> Array:
        return test

    def loss(self, trained_on: Response) -> RowLoss:
        loss = _Gaussian(trained_on.values, trained_on.masses)
        loss.target = (self.values - loss.score_origin) / loss.score_unit
        loss.weights = self.masses
        return loss

    def held_out_loss(self, loss: RowLoss, scores: Array, extra: Array) -> float:
        return (loss.score_unit * loss.mean(scores, extra)) ** 2

    def surprise(self, held_out_loss: Array) -> Array:
        return np.asarray(np.log(np.maximum(held_out_loss, np.finfo(float).tiny)) / 2)

    def slope_unit(self, loss: RowLoss, scores: Array) -> float:
        # A perfect fit is optimal up to some radius; the floor keeps us well short of that edge.
        return max(loss.mean(scores, np.empty(0)), _LEAST_NOISE) / LOGISTIC_VARIANCE


class _Gaussian(RootMeanSquare):
    """Squared error with the variance of logistic noise, so one prior suits every target."""

    def expand(self, scores: Array, extra: Array, width: float) -> Expansion:
        residuals = self.residuals(scores)
        losses = residuals**2 / (2 * LOGISTIC_VARIANCE)
        curvature = np.full_like(scores, 1 / LOGISTIC_VARIANCE)
        return Expansion(
            float(self.weights @ losses), losses, -residuals[:, None] * curvature, curvature
        )
