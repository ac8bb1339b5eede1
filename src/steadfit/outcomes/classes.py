"""What all outcomes share whose value is one of a few classes."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtri

from steadfit.core.arrays import Array
from steadfit.core.errors import InputError
from steadfit.core.likeness import Likeness
from steadfit.core.transport import GroundCost
from steadfit.core.wording import class_name, counted, joined, listed, number_text, option
from steadfit.outcomes.algebra import Algebra
from steadfit.outcomes.assessment import Assessment
from steadfit.outcomes.base import Adversary, Gains, Outcome, Posed, Target
from steadfit.outcomes.labels import plain_labels, positions, positions_in, respelled
from steadfit.outcomes.phrases import CLASSES, Directions
from steadfit.priors.posterior import Doubt
from steadfit.priors.sites import ClassSites, Sites
from steadfit.robust.losses.base import RowLoss
from steadfit.robust.losses.cumulative import Ordered
from steadfit.robust.losses.margin import Logistic
from steadfit.robust.mistakes import Boundaries, ErrorAdversary
from steadfit.tables.words import label_text

MOST_CLASSES = 200
_NEGLIGIBLE = 1e-4  # a class's share of a softened row

UNSEEN = "Training never saw"


@dataclass(frozen=True, eq=False)
class Classes(Outcome):
    classes: Array  # in the order of the scores, or of one score's intervals

    phrases = CLASSES

    @abstractmethod
    def probabilities(self, scores: Array) -> Array:
        """A column for each of `classes`."""

    @abstractmethod
    def _log_odds_variances(self, scores: Array, chances: Array, doubt: Doubt) -> Array: ...

    @classmethod
    def _posed(cls, labels: pd.Series, levels: Any) -> Posed:
        if (n_values := labels.nunique()) > MOST_CLASSES or n_values == len(labels):
            raise InputError(
                f"The target {labels.name!r} has {n_values:,} different values in {len(labels):,} "
                f"rows. Classes must repeat, and there may be at most {MOST_CLASSES}; a quantity "
                "needs regression."
            )
        if labels.dtype.kind == "f":  # scikit-learn reads fractions as quantities, never as classes
            labels = labels.map(label_text)
        return Posed(labels, f"{n_values} classes, {listed(sorted(set(labels.tolist())))}")

    @classmethod
    def as_trained(cls, columns: pd.DataFrame, model: Any, levels: Any) -> Posed:
        given, classes = plain_labels(columns.iloc[:, 0]), model.classes_.tolist()
        codes, distinct = pd.factorize(given)
        values = np.array(respelled(distinct.tolist(), levels or classes), dtype=object)[codes]
        labels = pd.Series(values, given.index, object, given.name).infer_objects()
        return Posed(labels, levels=levels, notes=tuple(_label_notes(labels, classes, levels)))

    @classmethod
    def is_given_away(cls, target: Any, column: pd.Series) -> bool:
        return np.array_equal(column.factorize()[0], target.factorize()[0])

    @classmethod
    def fold_classes(cls, y: Array) -> Array:
        return y

    def read(self, y: Any, weights: Array | None = None) -> Target:
        rows, labels = pd.factorize(np.asarray(y), use_na_sentinel=False)
        return Target(
            self, positions_in(self.classes, labels, "the model's classes")[rows], weights
        )

    def labels(self, target: Target) -> Array:
        return np.asarray(self.classes[target.values])

    def likelihood(self, target: Target, trained_on: Target | None = None) -> RowLoss:
        seen = np.arange(len(self.classes)) if trained_on is None else np.unique(trained_on.values)
        codes = np.searchsorted(seen, target.values)
        if len(seen) == 2:
            return Logistic(2.0 * codes - 1, target.masses)
        return replace(self, classes=self.classes[seen]).loss(replace(target, values=codes))

    def sites(self, target: Target, *, heavy_tails: bool) -> Sites:
        codes = np.unique(target.values, return_inverse=True)[1]
        rows = codes if self.n_scores > 1 else Ordered(codes, target.masses, codes.max() + 1)
        return ClassSites(rows, target.counts)

    def strata(self, target: Target) -> Likeness:
        return Likeness(target.values)

    def can_score(self, target: Target, trained_on: Target) -> Array:
        return np.isin(target.values, trained_on.values)

    def softened(
        self, target: Target, trained_on: Target, draws: Array, extra: Array, weight: float
    ) -> tuple[Array, Target]:
        codes = np.unique(target.values)
        as_each = (replace(target, values=np.full(len(target), code)) for code in codes)
        believed = np.column_stack([self.fared(each, target, draws, extra) for each in as_each])
        shares = (1 - weight) * (target.values[:, None] == codes) + weight * believed
        rows, places = np.nonzero(shares > _NEGLIGIBLE)
        return rows, Target(self, codes[places], shares[rows, places] * target.counts[rows])

    def chosen(self, scores: Array) -> Array:
        """The place in `classes` of each row's prediction."""
        return np.searchsorted(self.cuts, scores[:, 0])

    def predict(self, scores: Array, offsets: Array | None = None) -> Array:
        return np.asarray(self.classes[self.chosen(scores)])

    def expected(self, scores: Array) -> Array:
        return np.asarray(np.sum(self.probabilities(scores) * self._worth(self.predict(scores)), 1))

    @property
    def expected_name(self) -> str:
        return "chance of its predicted class"

    def stated(self, model: Any, X: Any, predicted: Array) -> Array:
        places = positions(model.classes_, self.class_labels)
        return np.asarray(np.sum(model.predict_proba(X) * self._worth(predicted)[:, places], 1))

    def _worth(self, predicted: Array) -> Array:
        """(rows or 1, classes): what each class's chance counts for in `expected`."""
        return np.asarray(np.eye(len(self.classes))[positions(predicted, self.class_labels)])

    def events(self, target: Target) -> tuple[int, str]:
        counts = np.bincount(target.values)
        commonest = class_name(self.class_labels[counts.argmax()])
        return int(counts.sum() - counts.max()), f"events (rows that are not {commonest})"

    def errors(self, scores: Array, target: Target) -> Array:
        return np.asarray(self.chosen(scores) != target.values, dtype=float)

    def interval(
        self, scores: Array, doubt: Doubt, confidence: float, offsets: Array | None = None
    ) -> Array:
        """Of each class's probability, in sorted order: normal on its log-odds."""
        chances = self.probabilities(scores)
        half = ndtri((1 + confidence) / 2) * np.sqrt(
            self._log_odds_variances(scores, chances, doubt)
        )
        centres = logit(np.clip(chances, 1e-300, 1 - 1e-16))
        ends = (
            np.minimum(expit(centres - half), chances),
            np.maximum(expit(centres + half), chances),
        )
        return np.stack(ends, axis=2)[:, np.argsort(self.classes, kind="stable")]

    def _spelled(self, labels: Array, name: Any) -> Array:
        codes, distinct = pd.factorize(plain_labels(pd.Series(labels, name=name)))
        spelled = respelled(distinct.tolist(), self.class_labels)
        return np.asarray(np.array(spelled, dtype=object)[codes])

    def unseen(self, labels: Array) -> Array:
        return positions(labels, self.class_labels) < 0

    @property
    def class_labels(self) -> list[Any]:
        return list(self.classes.tolist())

    def class_counts(self, scores: Array, masses: Array) -> Array:
        return np.bincount(self.chosen(scores), masses, len(self.classes))

    def predicted(self, scores: Array, offsets: Array | None = None) -> Target:
        return Target(self, self.chosen(scores))

    def reassessed(self, own: Assessment, scores: Array, predicted: Array) -> Assessment:
        if not self.has_chances:
            raise InputError("A card is scored by its probabilities, and this model gives none.")
        return own.forecast(self.probabilities(scores), self.classes)

    @property
    def has_chances(self) -> bool:
        return True

    @property
    def chance_columns(self) -> dict[str, int]:
        return {f"probability_{x}": at for x, at in self._sorted_places() if self.has_chances}

    def interval_columns(self, ends: Array) -> dict[str, Array]:
        return {
            f"{end}_{label}": ends[:, at, side]
            for label, at in self._sorted_places()
            for side, end in enumerate(["low", "high"])
        }

    def _sorted_places(self) -> list[tuple[Any, int]]:
        places = np.argsort(np.argsort(self.classes, kind="stable")).tolist()
        return list(zip(self.class_labels, places, strict=True))

    def error_adversary(
        self, scores: Array, target: Target, gains: Gains, cost: GroundCost
    ) -> Adversary:
        boundaries, wrong = self._boundaries(scores, target, gains), self.errors(scores, target) > 0
        return ErrorAdversary(boundaries, wrong, target.masses, cost.order, cost.label_cost)

    def _boundaries(self, scores: Array, target: Target, gains: Gains) -> Boundaries:
        steepness = float(gains(np.ones((1, 1)))[0])
        return Boundaries.of_intervals(scores, self.cuts, target.values, steepness)

    @property
    def ratio_name(self) -> str | None:
        return "odds_ratio" if self.has_chances else None

    def consequence(self, size: float, towards: str) -> str:
        verb = "raises" if size > 0 else "lowers"
        if not self.has_chances:
            return f"{verb} the score of {towards} by {number_text(abs(size))}"
        return f"{verb} the odds of {towards} (x{number_text(np.exp(min(size, 700.0)))})"

    def _place(self, label: Any, parameter: str) -> int:
        if np.ndim(label) or label not in self.class_labels:
            known = listed(self.class_labels)
            raise InputError(f"{parameter} must be one of the classes {known}; got {label!r}.")
        return self.class_labels.index(label)

    def _against(self, label: Any, usual: int, by_class: Array) -> Directions:
        """Each other class against one. `by_class` gives each class's score from the model's."""
        place = usual if label is None else self._place(label, option("against"))
        reference = (others := self.class_labels).pop(place)
        words, against = [*map(class_name, others)], f"against {class_name(reference)}"
        title, axis = ("Odds ratio",) * 2 if self.has_chances else ("Change in the score", "Score")
        title += f" for {words[0] if len(words) == 1 else 'each class'} {against}"
        axis += f" for {words[0]}" if len(words) == 1 else f" {against}"
        weights = np.delete(by_class - by_class[place], place, axis=0)
        return Directions(weights, words, title, axis, others, reference)

    def _by_thresholds(self, algebra: Algebra, score: str, thresholds: Array) -> list[str]:
        """A class's probability is factor·σ(score − below)·σ(above − score)."""
        outputs = [algebra.label_between(score, self.cuts, self.class_labels)]
        if not self.has_chances:
            return outputs
        edges = [
            algebra.number(f"even odds of passing {label}", threshold)
            for label, threshold in zip(self.class_labels, thresholds, strict=False)
        ]
        factors = -np.expm1(-np.diff([-np.inf, *thresholds, np.inf]))
        for label, factor, (below, above) in zip(
            self.class_labels, factors, pairwise(["", *edges, ""]), strict=True
        ):
            powers = [f"({below} - {score})"] * bool(below) + [f"({score} - {above})"] * bool(above)
            divisors = [f"(1 + {algebra.exp(power)})" for power in powers]
            outputs.append(" / ".join([algebra.number(f"factor of {label}", factor), *divisors]))
        return outputs

    def rules(self, number: Callable[[float], str]) -> list[str]:
        *lower, last = map(class_name, self.class_labels)
        steps = [
            f"{x} for a score up to {number(cut)}" for x, cut in zip(lower, self.cuts, strict=True)
        ]
        return [f"The prediction is {joined([*steps, f'{last} for a higher one'])}."]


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
        notes.append(
            f"{UNSEEN} {listed([*map(str, names)])}, found here in "  # a page hides text
            f"{counted(len(unseen), 'row')}. "
            "Such rows count as mistakes in accuracy, and are left out of the other figures"
            f"{', unless they have a place among the levels' * (levels is not None)}."
        )
    present = set(values.tolist())
    if absent := [label for label in classes if label not in present]:
        notes.append(
            f"The model can predict {listed(absent)}, which no row here has. If this table codes "
            f"{labels.name!r} differently from the training table, the figures mislead."
        )
    return notes
