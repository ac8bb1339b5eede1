"""Two classes. The score is the log-odds of the second."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy.special import expit

from steadfit.core.arrays import Array
from steadfit.core.errors import InputError
from steadfit.core.transport import GroundCost
from steadfit.core.wording import class_name, listed, option
from steadfit.outcomes.algebra import Algebra
from steadfit.outcomes.base import Posed, Target, check_loss
from steadfit.outcomes.binary_assessment import RARE, BinaryAssessment
from steadfit.outcomes.classes import Classes
from steadfit.outcomes.decisions import Decision
from steadfit.outcomes.exposure import unnamed_exposures
from steadfit.outcomes.phrases import Directions, ScoreWords
from steadfit.priors.posterior import Doubt
from steadfit.robust.losses.base import RowLoss
from steadfit.robust.losses.margin import MARGIN_LOSSES, margin_loss


@dataclass(frozen=True, eq=False)
class Binary(Classes):
    decision: Decision = field(default_factory=Decision)
    loss_option: Any = "logistic"

    task = "binary"
    assessment = BinaryAssessment
    options: ClassVar = {
        "positive": "a positive class",
        "threshold": "a threshold",
        "costs": "costs",
    }

    @classmethod
    def describes(cls, model: Any, final: Any) -> bool:
        return not hasattr(final, "levels_") and len(getattr(model, "classes_", ())) == 2

    @classmethod
    def _posed(cls, labels: pd.Series, levels: Any) -> Posed:
        if (n_values := labels.nunique()) > 2:
            raise InputError(
                f"A binary task needs two classes, but {labels.name!r} has {n_values:,}: "
                f"{listed(sorted(set(labels.tolist())))}."
            )
        return super()._posed(labels, levels)

    @classmethod
    def notes_on_inputs(cls, y: Array, columns: Mapping[str, Array]) -> list[str]:
        """Claims that are all 0 or 1 pass for two classes."""
        return unnamed_exposures(y.astype(float), columns) if set(y.tolist()) == {0, 1} else []

    def notes(self, labels: Array, weights: Array | None) -> list[str]:
        """What the threshold does; or, if it is one half, a warning of a class too rare for it."""
        classes, decision = self.classes.tolist(), self.decision
        if decision.threshold != 0.5:
            return [
                f"The positive class is {class_name(classes[decision.positive])}, and it is "
                f"predicted above a probability of {decision.threshold:.3g}."
            ]
        masses = np.bincount(np.unique(labels, return_inverse=True)[1], weights)
        share, rare = masses.min() / masses.sum(), classes[masses.argmin()]
        return [
            f"Only {share:.1%} of the rows are {class_name(rare)}, so one half is a poor "
            f"threshold: few rows will reach it. Set {option('positive', rare)} with "
            f"{option('threshold')} or {option('costs')}."
        ] * bool(share < RARE)

    @property
    def cuts(self) -> Array:
        return np.array([self.decision.cut])

    def cost_name(self, target: Target) -> str | None:
        if self.decision.costs is not None:
            return "mean cost"
        return None if self.decision.threshold == 0.5 else "mean cost in false alarms"

    def costs(self, predicted: Array, target: Target) -> Array:
        """A threshold says how many false alarms a missed case is worth."""
        threshold = self.decision.threshold
        alarm, miss = self.decision.costs or (1.0, (1 - threshold) / threshold)
        prices = np.where(target.values == self.decision.positive, miss, alarm)
        return np.asarray(prices * (predicted != self.labels(target)))

    def loss(self, target: Target) -> RowLoss:
        return margin_loss(self.loss_option, 2.0 * target.values - 1, target.masses)

    def probabilities(self, scores: Array) -> Array:
        return np.asarray(expit(np.hstack([-scores, scores])))

    @property
    def expected_name(self) -> str:
        return f"chance of {class_name(self.positive)}"

    def _worth(self, predicted: Array) -> Array:
        return np.eye(2)[[self.decision.positive]]

    def _log_odds_variances(self, scores: Array, chances: Array, doubt: Doubt) -> Array:
        return doubt.variances()

    @property
    def has_chances(self) -> bool:
        return self.loss_name == "logistic"

    @property
    def loss_title(self) -> str:
        return "Log-loss" if self.has_chances else f"Mean {self.loss_name} loss"

    def with_loss(self, loss: Any) -> Self:
        return self if loss is None else replace(self, loss_option=check_loss(loss, MARGIN_LOSSES))

    def check_ball(self, cost: GroundCost, target: Target) -> None:
        """Every ball has an exact worst case."""

    @property
    def positive(self) -> Any:
        return self.class_labels[self.decision.positive]

    @property
    def sign(self) -> int:
        return 1 if self.decision.positive else -1

    @property
    def words(self) -> ScoreWords:
        second, positive = class_name(self.class_labels[1]), class_name(self.positive)
        names = [f"log-odds of {positive}"]
        return ScoreWords([second], names, names, f"The chance of {positive}")

    def directions(self, against: Any = None) -> Directions:
        return self._against(against, 1 - self.decision.positive, np.array([[0.0], [1.0]]))

    def explained(self, scores: Array, label: Any) -> Array:
        place = self.decision.positive if label is None else self._place(label, "label")
        return np.full(scores.shape, 2.0 * place - 1)

    def expressions(self, algebra: Algebra, scores: list[str]) -> list[str]:
        return self._by_thresholds(algebra, scores[0], np.zeros(1))

    def rules(self, number: Callable[[float], str]) -> list[str]:
        first, second = map(class_name, self.class_labels)
        chances = (
            f"The probability of {second} is 1 / (1 + exp(−score)), and that of {first} is "
            "1 / (1 + exp(score)). The prediction turns where the first of these is "
            f"{expit(self.decision.cut):.3g}."
        )
        return super().rules(number) + [chances] * self.has_chances
