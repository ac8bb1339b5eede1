"""What every kind of outcome must say of itself, so that no other code asks which kind it has."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.utils import column_or_1d

from steadfit.core.arrays import Array, Rows
from steadfit.core.checks import (
    as_input_error,
    check_choice,
    check_sample_weight,
    refuse_missing_labels,
)
from steadfit.core.errors import InputError
from steadfit.core.likeness import Likeness
from steadfit.core.transport import GroundCost
from steadfit.core.trusted import holder_of, how_to_trust, trusted_names
from steadfit.core.wording import chance_text, counted, number_text, option
from steadfit.outcomes.algebra import Algebra
from steadfit.outcomes.assessment import Assessment, Guess
from steadfit.outcomes.exposure import Exposure
from steadfit.outcomes.labels import Task, plain_labels, refuse_wild_values
from steadfit.outcomes.phrases import NUMBERS, Directions, Phrases, ScoreWords
from steadfit.priors.posterior import Doubt
from steadfit.priors.sites import Sites
from steadfit.robust.adversary import LossAdversary
from steadfit.robust.losses.base import RowLoss, UnitSlope
from steadfit.robust.losses.convex import ConvexLoss
from steadfit.robust.misses import MissAdversary
from steadfit.robust.mistakes import ErrorAdversary
from steadfit.tables.cells import target_in

Adversary = LossAdversary | ErrorAdversary | MissAdversary
Gains = Callable[[Rows], Array]  # the most that a move of length 1 adds to each sum of scores


@dataclass(frozen=True, eq=False)
class Target:
    """What is known of some rows' outcomes."""

    outcome: "Outcome"
    values: Array  # numbers, or places among the outcome's classes
    weights: Array | None = None  # 1 is as much as an independent row
    upper: Array | None = None  # if given, each outcome is only known to lie from its value to this
    offsets: Array | None = None  # a known part of each score

    def __len__(self) -> int:
        return len(self.values)

    @property
    def counts(self) -> Array:
        return np.ones(len(self)) if self.weights is None else self.weights

    @property
    def masses(self) -> Array:
        return np.asarray(self.counts / self.n_effective)

    @property
    def n_effective(self) -> float:
        return float(self.counts.sum())

    @property
    def n_scores(self) -> int:
        """That a fit to these rows has."""
        if self.values.ndim > 1:
            return int(self.values.shape[1])
        return 1 if self.outcome.n_scores == 1 else len(np.unique(self.values))

    @property
    def has_noise(self) -> bool:
        return self.outcome.has_noise

    @property
    def usual_variance(self) -> float:
        return self.outcome.usual_variance

    def take(self, rows: Array | slice) -> Self:
        parts = {name: each for name, each in vars(self).items() if isinstance(each, np.ndarray)}
        taken: dict[str, Any] = {name: each[rows] for name, each in parts.items()}
        return replace(self, **taken)

    def joined(self, other: Self) -> Self:
        parts = {name: each for name, each in vars(self).items() if isinstance(each, np.ndarray)}
        both: dict[str, Any] = {x: np.append(each, getattr(other, x)) for x, each in parts.items()}
        return replace(self, **both)

    def sample_rows(self, limit: int, seed: int) -> Array:
        """About `limit` row numbers, with some of every class or range of the target."""
        if len(self) <= limit:
            return np.arange(len(self))
        return self.outcome.strata(self).sample_rows(limit, np.random.default_rng(seed))

    def guess(self, levels: list[Any] | None) -> Guess:
        assessment, labels = self.outcome.assessment, self.outcome.labels(self)
        return assessment.null_model(labels, levels, self.weights, self.offsets)

    def sites(self, *, heavy_tails: bool) -> Sites:
        return self.outcome.sites(self, heavy_tails=heavy_tails)


@dataclass(frozen=True, eq=False)
class Posed:
    """A table's target, checked and spelled as models take it."""

    target: Any  # a series, or a frame if it takes several columns
    holds: str = ""  # in words, such as "2 classes, 'no', 'yes'"
    levels: list[Any] | None = None  # lowest first, if it has an order of classes
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Outcome(ABC):
    """A kind of outcome, with what a model has learned of it: its classes, cuts or scale.

    Scores have shape (rows, scores) and are in the model's own units, unless a `RowLoss` comes
    with them. Unless a kind says otherwise, it predicts a number that rises with its one score.
    """

    task: ClassVar[Task]
    assessment: ClassVar[type[Assessment]]
    n_columns: ClassVar[int] = 1  # of a table, that its target takes
    options: ClassVar[dict[str, str]] = {}  # settings that only this task takes, and their words
    phrases: ClassVar[Phrases] = NUMBERS
    is_chosen_by_fit: ClassVar[bool] = False  # from among several that share its task
    has_noise: ClassVar[bool] = False  # whether its variance around the score has to be learned
    usual_variance: ClassVar[float] = 1.0  # of the lines' part of the score, before any row is seen
    error_name: ClassVar[str] = "log-loss"  # of the `losses` that an Auto model is tuned for
    farthest_site: ClassVar[float] = np.inf  # a larger move in the score means other units
    is_exact_in_ball: ClassVar[bool] = True  # or else its radius certificate is only a bound

    @property
    def n_scores(self) -> int:
        return 1

    @classmethod
    @abstractmethod
    def describes(cls, model: Any, final: Any) -> bool:
        """Whether an estimator that records no task has this one. `final` is its last step."""

    # Reading the target

    @classmethod
    def posed_by(cls, columns: pd.DataFrame, levels: Any) -> "Posed":
        """A training table's target, from its columns. They have no gaps."""
        if columns.shape[1] != cls.n_columns:
            wanted = counted(cls.n_columns, "column")
            raise InputError(f"A {cls.task} target is {wanted}; got {columns.shape[1]}.")
        return cls._posed(*(plain_labels(cells) for _, cells in columns.items()), levels=levels)

    @classmethod
    @abstractmethod
    def _posed(cls, *columns: Any, **stated: Any) -> "Posed":
        """Takes a series for each column, and `levels`."""

    @classmethod
    def as_trained(cls, columns: pd.DataFrame, model: Any, levels: Any) -> "Posed":
        """The target of new rows, as a fitted model knows it."""
        return cls.posed_by(columns, levels)

    @classmethod
    def is_given_away(cls, target: Any, column: pd.Series) -> bool:
        """Whether the target can be read straight off that column."""
        return False

    @classmethod
    def fold_classes(cls, y: Array) -> Array | None:
        """What each fold of a comparison should hold some of, if anything."""
        return None

    @classmethod
    def for_splits(cls, target: Any, settings: dict[str, Any]) -> dict[str, Any]:
        """A comparison's settings, with any that its splits must not each choose for themselves."""
        return settings

    @classmethod
    def variants(cls, settings: dict[str, Any]) -> dict[str, dict[str, Any]]:
        """Changes to the settings that a comparison also tries, by the contender's key."""
        return {}

    @abstractmethod
    def read(self, y: Any, weights: Array | None = None) -> Target:
        """A target as a user gives it. What the outcome cannot be is refused."""

    @abstractmethod
    def labels(self, target: Target) -> Array:
        """The reverse."""

    def one_a_row(self, y: Any, n_rows: int) -> Array:
        """A user's target as an array."""
        with as_input_error():
            labels: Array = column_or_1d(y)
        if len(labels) != n_rows:
            raise InputError(f"y has {len(labels):,} rows but X has {n_rows:,}.")
        return labels

    def checked_labels(self, y: Any, n_rows: int) -> Array:
        """The same with no gaps, spelled as the model spells it. Some may be `unseen`."""
        refuse_missing_labels(y)
        return self._spelled(self.one_a_row(y, n_rows), getattr(y, "name", None) or "y")

    def _spelled(self, labels: Array, name: Any) -> Array:
        return self.labels(self.read(labels))

    def unseen(self, labels: Array) -> Array:
        """The rows whose label the model could never predict."""
        return np.zeros(len(labels), dtype=bool)

    def magnitudes(self, y: Any) -> pd.Series | None:
        """The part of a target in which one wild value would decide every figure, if it has one."""
        return None

    def refuse_wild(self, X: Any, y: Any, weights: Any = None) -> None:
        """Unless X or y says to trust them. `y` may name columns of X."""
        answers = target_in(X, y)
        if (sizes := self.magnitudes(answers)) is None:
            return
        if sizes.name not in [*trusted_names(X), *trusted_names(answers)]:
            counts = np.isfinite(sizes) & (check_sample_weight(weights, len(sizes)) > 0)
            keeping = how_to_trust(sizes.name, "X" if answers is not y else holder_of(y))
            refuse_wild_values(sizes[counts].to_numpy(), sizes.name, keeping)

    @property
    def exposures(self) -> list[Exposure]:
        """The column of X, if there is one, to which the prediction is proportional."""
        return []

    def offsets(self, X: Any) -> Array | None:
        """The part of each score that these raw rows state outright, if any."""
        return next((np.log(each.read(X)) for each in self.exposures), None)

    # Fitting

    def loss(self, target: Target) -> RowLoss:
        """What the Wasserstein model minimises, and what both certificates bound."""
        return UnitSlope(self.likelihood(target))

    @abstractmethod
    def likelihood(self, target: Target, trained_on: Target | None = None) -> RowLoss:
        """Minus the log-likelihood of these rows, perhaps for a fit to the rows `trained_on`."""

    @abstractmethod
    def sites(self, target: Target, *, heavy_tails: bool) -> Sites:
        """The same, as the marginal likelihood needs it."""

    def tuned(self, sites: Sites) -> Self:
        """With what its `sites` have learned."""
        return self

    def fitted(self, intercept: float, extra: Array) -> tuple[Self, float]:
        """With what a fit found for its loss's extra variables; and the intercept that is left."""
        return self, intercept

    def settled(self, scores: Array, target: Target) -> Self:
        """With what the final scores of its training rows show."""
        return self

    def adapted(self, before: Array, after: Array, target: Target) -> "Outcome":
        """For a new site, whose rows' scores have so moved. It may refuse a target out of reach."""
        return self

    @abstractmethod
    def strata(self, target: Target) -> Likeness:
        """The kinds of row that a sample or a fold should hold some of."""

    def as_columns(self, target: Target) -> Array:
        """The target as numbers, for least squares."""
        return target.values[:, None].astype(float)

    def can_score(self, target: Target, trained_on: Target) -> Array:
        """The rows to which a fit on the rows `trained_on` gives any chance."""
        return np.ones(len(target), dtype=bool)

    def fared(self, target: Target, trained_on: Target, draws: Array, extra: Array) -> Array:
        """How a ridge fit did on each row, over draws of its scores. Mixing two fits mixes this."""
        loss = self.likelihood(target, trained_on)
        return np.asarray(np.mean([np.exp(-loss.values(each, extra)) for each in draws], axis=0))

    def log_likelihood(self, fared: Array, counts: Array) -> float:
        return float(counts @ np.log(np.maximum(fared, 1e-4)))

    @abstractmethod
    def softened(
        self, target: Target, trained_on: Target, draws: Array, extra: Array, weight: float
    ) -> tuple[Array, Target]:
        """Row numbers, and a target for those rows that gives this weight to a fit's beliefs."""

    def events(self, target: Target) -> tuple[int, str]:
        """How many rows limit what a fit can learn, and what to call them."""
        return len(target), "rows"

    def notes(self, labels: Array, weights: Array | None) -> list[str]:
        """What a fit to this target should tell its user."""
        return []

    @classmethod
    def notes_on_inputs(cls, y: Array, columns: Mapping[str, Array]) -> list[str]:
        """On any column that may have been meant for another role."""
        return []

    # Predicting, and judging a prediction

    @abstractmethod
    def predict(self, scores: Array, offsets: Array | None = None) -> Array: ...

    def expected(self, scores: Array) -> Array:
        """The prediction as one number, which is monotone in a lone score; without offsets."""
        return self.predict(scores)

    @property
    def expected_name(self) -> str:
        return "prediction"

    def stated(self, model: Any, X: Any, predicted: Array) -> Array:
        """That number from any like model. `predicted` is this outcome's own model's answer."""
        return np.asarray(model.predict(X))

    def readings(self, scores: Array) -> dict[str, Array]:
        """What a card gives for each score, by name. The first is its prediction."""
        return {self.expected_name: self.expected(scores)}

    def reassessed(self, own: Assessment, scores: Array, predicted: Array) -> Assessment:
        """A model's `own` assessment, with a card's scores and predictions in place of its own."""
        return replace(own, predicted=predicted)

    @property
    def scope(self) -> str:
        """A sentence on what is predicted, if the target's name does not say it."""
        return ""

    def reading_texts(self, name: str, values: Array) -> list[str]:
        if self.phrases.in_shares:
            return [*map(chance_text, values)]
        spare = np.log10(np.abs(values).max() / np.ptp(values)) if np.ptp(values) else 0
        return [number_text(value, 3 + max(round(spare), 0)) for value in values]

    @abstractmethod
    def interval(
        self, scores: Array, doubt: Doubt, confidence: float, offsets: Array | None = None
    ) -> Array:
        """The lower and upper ends, along the last axis."""

    @abstractmethod
    def errors(self, scores: Array, target: Target) -> Array:
        """How wrong each prediction is. With one score, this is worst at an end of its range."""

    def cost_name(self, target: Target) -> str | None:
        """Of the mean of `costs`, if that must lead because the plain error would mislead."""
        return None

    def costs(self, predicted: Array, target: Target) -> Array:
        """Only if they have a name. Like an error, each is worst at an end of its score's range."""
        raise NotImplementedError

    def posed(self, loss: RowLoss, scores: Array) -> tuple[Array, Array]:
        """The scores in the units of one of this outcome's losses, and its extra variables."""
        return (scores - loss.score_origin) / loss.score_unit, np.empty(0)

    def losses(self, scores: Array, target: Target) -> Array:
        loss = self.loss(target)
        return loss.row_losses(*self.posed(loss, scores))

    @property
    def class_labels(self) -> list[Any]:
        """The values that a prediction is one of, if they are few."""
        return []

    @property
    def cuts(self) -> Array:
        """The values of the one score at which the prediction jumps."""
        return np.empty(0)

    def class_counts(self, scores: Array, masses: Array) -> Array:
        """The mass of the rows that are given each of `class_labels`."""
        return np.empty(0)

    def predicted(self, scores: Array, offsets: Array | None = None) -> Target:
        """The target for which these scores make no error."""
        return Target(self, self.predict(scores, offsets), offsets=offsets)

    @property
    def chance_columns(self) -> dict[str, int]:
        """The name of each probability that is printed, and its place in `predict_proba`."""
        return {}

    @property
    def mean_columns(self) -> dict[str, Array]:
        """The name of each further column, and what it multiplies `predict_proba` by."""
        return {}

    def interval_columns(self, ends: Array) -> dict[str, Array]:
        return {"low": ends[:, 0], "high": ends[:, 1]}

    # Certificates

    @property
    def loss_name(self) -> str:
        """That of its `loss_option`, if the kind has a choice of losses."""
        return str(getattr(self, "loss_option", self.task))

    @property
    def loss_title(self) -> str:
        return "Log-loss"

    def with_loss(self, loss: Any) -> Self:
        """With the loss that a user asks to have certified; None keeps its own."""
        if loss not in (None, self.loss_name):
            raise InputError(
                f"{loss} loss cannot be certified for this model; use loss={self.loss_name!r}."
            )
        return self

    @property
    def usual_order(self) -> int:
        """Of a Wasserstein ball for its loss."""
        return 1

    def check_ball(self, cost: GroundCost, target: Target) -> None:
        """Refuse, by name, a ball over which it has no exact worst case."""
        if np.isfinite(cost.label_cost):
            raise InputError("A finite label_cost can be certified for binary classifiers only.")
        if cost.order == 2 and not self._takes_order_two:
            raise InputError(
                f"order=2 has no exact worst case for this model's {self.loss_name} loss."
            )

    @property
    def _takes_order_two(self) -> bool:
        return False

    def loss_adversary(
        self, scores: Array, target: Target, gains: Gains, cost: GroundCost
    ) -> LossAdversary:
        loss = self.loss(target)
        steepness = gains(loss.contrasts()) / loss.score_unit
        return LossAdversary(
            loss, *self.posed(loss, scores), steepness, cost.order, cost.label_cost
        )

    def error_adversary(
        self, scores: Array, target: Target, gains: Gains, cost: GroundCost
    ) -> Adversary:
        raise InputError(
            "This model's error has no exact worst case within a radius. Its loss has one, and so "
            "has its error within tolerances."
        )

    # Effects and explanations

    @property
    def positive(self) -> Any:
        """The class that sentences speak of, if there is one such."""
        return None

    @property
    def sign(self) -> int:
        """−1 if a higher score speaks against that class."""
        return 1

    @property
    def ratio_name(self) -> str | None:
        """What exp(an effect) is, if it has a name. That must end in _ratio."""
        return None

    @property
    def words(self) -> ScoreWords:
        names, unit = ["prediction"], "the target's units"
        return ScoreWords(["a higher value"], names, names, "The prediction", unit, "prediction")

    def directions(self, against: Any = None) -> Directions:
        """`against` is the class that the others are compared with."""
        self._refuse_class(against, option("against"))
        title = "Change in the prediction"
        return Directions(np.ones((1, 1)), self.words.towards, title, title, [])

    def on_scale(self, scores: Array, offsets: Array | None = None) -> Array:
        """Scores of any shape in the units of effects and explanations. Rows come first."""
        return scores

    def prediction_range(self, ends: Array) -> Array | None:
        """From the ends of each row's range `on_scale`; None if predictions are not numbers."""
        return None if self.class_labels else ends

    def rate(self, start: Array, end: Array, offsets: Array | None = None) -> Array:
        """What a unit of score is worth on that scale, on the way from `start` to `end`."""
        start, least = np.broadcast_to(start, end.shape), 1e-6 * (1 + np.abs(start))
        end = np.where(np.abs(end - start) > least, end, start + least)
        rise = self.on_scale(end, offsets) - self.on_scale(start, offsets)
        return np.asarray(rise / (end - start))

    def effects(self, start: Array, moves: Array) -> dict[str, Array]:
        """A table's columns, for three moves from each score: an estimate and its two ends."""
        changes = moves * self.rate(start[:, None], (start + moves).T).T
        columns = dict(zip(["effect", "low", "high"], changes, strict=True))
        if (ratio := self.ratio_name) is not None:
            with np.errstate(over="ignore"):
                columns |= zip([ratio, f"{ratio}_low", f"{ratio}_high"], np.exp(moves), strict=True)
        return columns

    def explained(self, scores: Array, label: Any) -> Array:
        """(rows, scores): the sum of scores that each row's explanation is of."""
        self._refuse_class(label, "label")
        return np.ones(scores.shape)

    def favoured(self, scores: Array) -> tuple[Array, list[str]]:
        """The same for its reasons in words, and what a rise in that sum speaks for."""
        along = self.directions()
        return along.weights, along.words * len(scores)

    def consequence(self, size: float, towards: str) -> str:
        """What a contribution of this size does."""
        return f"{'raises' if size > 0 else 'lowers'} the prediction by {number_text(abs(size))}"

    def _refuse_class(self, label: Any, parameter: str) -> None:
        if label is not None:
            raise InputError(
                f"{parameter} applies to unordered classes; this model is {self.task}."
            )

    # From the scores to the prediction, without steadfit

    @abstractmethod
    def expressions(self, algebra: Algebra, scores: list[str]) -> list[str]:
        """The prediction, then each of `chance_columns` and of `mean_columns`."""

    @abstractmethod
    def rules(self, number: Callable[[float], str]) -> list[str]:
        """The same in sentences."""

    def named_constants(self, intercepts: Array) -> list[tuple[str, str, Array]]:
        """For a table of coefficients: a name, what it stands for, and its value in each score."""
        return [("Intercept", "1", intercepts)]


def check_loss(loss: Any, names: Iterable[str]) -> Any:
    """One of these names, or a user's own."""
    if callable(loss):
        raise InputError("To use a function as the loss, pass loss=ConvexLoss(function).")
    if not isinstance(loss, ConvexLoss):
        check_choice("loss", loss, list(names))
    return loss
