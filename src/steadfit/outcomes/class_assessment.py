"""What the assessments of all outcomes of a few classes share."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.metrics import confusion_matrix

from steadfit.core.arrays import Array
from steadfit.core.wording import class_name, counted, share_text
from steadfit.figures.calibration import FEWEST_SHOWN, observed_over_expected, pooled_runs
from steadfit.figures.catalogue import DECISIONS, SMALLEST_PROBABILITY, Estimates
from steadfit.figures.exhibits import (
    Confusion,
    Exhibit,
    Part,
    Plot,
    Table,
    calibration_caption,
    explained,
    parts_table,
    plot_of_shares,
)
from steadfit.figures.jackknife import CONFIDENCE, Estimate, Jackknife
from steadfit.figures.ranking import Ranking, decision_figures
from steadfit.outcomes.assessment import Assessment, Constant, Guess
from steadfit.outcomes.labels import positions

_UNSEEN = "(not in training)"
_LARGEST_GRID, _LARGEST_HALF_GRID, _MOST_LISTED = 14, 7, 10
_MOST_CLASSES_NAMED, _BINS = 2, 10


@dataclass(frozen=True, eq=False)
class ClassAssessment(Assessment):
    classes: Array  # sorted; `probabilities` has a column for each
    levels: list[Any] | None = None  # lowest first, if they have an order
    margins: Array | None = None  # what ranks the rows for a binary model with no probabilities

    by_row = (*Assessment.by_row, "margins")

    @classmethod
    def of(cls, model: Any, X: Any, truth: Array, **fields: Any) -> Self:
        if hasattr(model, "predict_proba"):
            fields["probabilities"] = np.asarray(model.predict_proba(X), dtype=float)
        elif len(model.classes_) == 2 and hasattr(model, "decision_function"):
            fields["margins"] = np.asarray(model.decision_function(X))
        return super().of(model, X, truth, classes=model.classes_, **fields)

    @classmethod
    def pooled(cls, parts: Sequence[Self]) -> Self:
        """A class that one of the models never met gets 0 from it."""
        classes = np.unique(np.concatenate([part.classes for part in parts]))
        chances = [np.column_stack([part.chance_of(c) for c in classes]) for part in parts]
        return replace(super().pooled(parts), classes=classes, probabilities=np.vstack(chances))

    @classmethod
    def _best(cls, masses: Array) -> Array:
        """The place of the best answer. The classes lie in their order along the last axis."""
        return np.asarray(masses.argmax(axis=-1))

    @classmethod
    def guess(cls, y: Array, levels: list[Any] | None, weights: Array | None = None) -> Guess:
        classes, codes = np.unique(y, return_inverse=True)
        counts, order = np.bincount(codes, weights), _order(classes, levels)
        best = order[cls._best(counts[order])]
        return Guess(classes.tolist()[best], classes, counts / counts.sum())

    def guessed(self, guess: Guess) -> Self:
        assert guess.classes is not None
        shares = np.tile(np.asarray(guess.shares), (len(self.truth), 1))
        return replace(super().guessed(guess), classes=guess.classes, probabilities=shares)

    def constant(self, guess: Guess) -> Constant:
        """Two constants of two classes often give one answer, and differ only in how surely."""
        found = super().constant(guess)
        if guess.classes is None or len(guess.classes) != 2:
            return found
        return replace(found, aside=f", with a chance of {share_text(guess.share(guess.value))}")

    @property
    def class_masses(self) -> Array:
        return np.bincount(self.known.codes, self.known.masses, len(self.classes))

    def best_constant(self) -> Constant:
        return self.constant(self.guess(self.classes, self.levels, self.class_masses))

    def for_baselines(self, y: Array) -> tuple[Array, Array]:
        labels = np.unique(y)
        labels = labels[_order(labels, self.levels)]
        return positions(y, labels.tolist()), labels

    def forecast(self, forecast: Array, labels: Array | None) -> Self:
        assert labels is not None
        order, chosen = np.argsort(labels), labels[self._best(forecast)]
        chances = forecast[:, order]
        return replace(self, predicted=chosen, classes=labels[order], probabilities=chances)

    @cached_property
    def codes(self) -> Array:
        """Each true label's place in `classes`, or −1 for one that training never met."""
        return positions(self.truth, self.classes.tolist())

    @cached_property
    def predicted_codes(self) -> Array:
        return positions(self.predicted, self.classes.tolist())

    @cached_property
    def known(self) -> Self:
        """The rows whose label training met, which alone have a probability."""
        return self if (self.codes >= 0).all() else self.subset(self.codes >= 0)

    def code(self, label: object) -> int:
        return int(self.classes.tolist().index(label))

    def chance_of(self, label: object) -> Array:
        assert self.probabilities is not None
        return np.asarray(self.probabilities[:, self.classes.astype(object) == label].sum(axis=1))

    def event(self, label: object) -> tuple[Array, Array]:
        """The stated chance of a class, and whether it came true, in the `known` rows."""
        return self.known.chance_of(label), self.known.codes == self.code(label)

    def ranking(self, code: int) -> Ranking | None:
        """The rows by how likely the model holds that class, if it can say."""
        if self.probabilities is not None:
            scores = self.probabilities[:, code]
        elif self.margins is not None:
            scores = self.margins if code else -self.margins
        else:
            return None
        return Ranking.of(scores, self.codes == code, (self.codes != code) & (self.codes >= 0))

    def _contents(self) -> list[Array]:
        scores = self.margins if self.probabilities is None else self.probabilities[:, 0]
        return [self.codes, self.predicted_codes, *([] if scores is None else [scores])]

    def leading_estimates(self, jackknife: Jackknife) -> Estimates:
        right = self.truth.astype(object) == self.predicted.astype(object)
        found = {"log_loss": Estimate(), "accuracy": jackknife.proportion(right)}
        if self.probabilities is not None:
            # A label never met in training has probability 0, which would make log-loss infinite.
            chances = self.probabilities[np.arange(len(right)), self.codes]
            losses = -np.log(np.maximum(chances, SMALLEST_PROBABILITY))
            means = jackknife.means(losses, self.codes >= 0)
            found["log_loss"] = jackknife.estimate(means, "positive")
        return found

    def _further_estimates(self) -> Estimates:
        return self.known._of_known_rows() if len(self.known.truth) else {}

    def _of_known_rows(self) -> Estimates:
        if self.probabilities is None:
            return {}
        outcomes = self.codes[:, None] == np.arange(len(self.classes))
        squares = np.sum((self.probabilities - outcomes) ** 2, axis=1)
        return {"brier": self.jackknife.estimate(self.jackknife.means(squares), "positive")}

    @cached_property
    def by_class(self) -> dict[Any, Estimates]:
        labels = self.classes[_order(self.classes, self.levels)].tolist()
        return {label: self.known._against_the_rest(self.code(label)) for label in labels}

    def _against_the_rest(self, code: int) -> Estimates:
        happened, jackknife = self.codes == code, self.jackknife
        found = decision_figures(self.predicted_codes == code, happened, jackknife)
        if self.probabilities is not None and (ranking := self.ranking(code)):
            found["auc"] = ranking.auc(jackknife)
            chances = self.probabilities[:, code]
            found["observed_over_expected"] = observed_over_expected(chances, happened, jackknife)
        return found

    def tally(self, levels: list[Any] | None = None) -> dict[Any, float]:
        counts = np.bincount(self.predicted_codes, self.masses, len(self.classes))
        order = _order(self.classes, levels or self.levels)
        return dict(zip(self.classes[order].tolist(), counts[order] / counts.sum(), strict=True))

    @property
    def aims(self) -> tuple[str, ...]:
        return "accuracy", self.leading[0]

    def miscounted(self, labels: list[Any]) -> list[str]:
        if self.probabilities is None:
            return []
        # Of many classes, one would stray by chance; so they share the risk of a false alarm.
        risk = (1 - CONFIDENCE) / len(labels)
        jackknife, gaps = replace(self.known.jackknife, confidence=1 - risk), []
        for label in labels:
            chances, happened = self.event(label)
            expected, observed = jackknife.means(chances)[0], jackknife.means(happened)[0]
            if 0 < observed < 1:
                strays = observed_over_expected(chances, happened, jackknife).excludes(1)
            else:  # with one outcome only, the ratio has no interval that can be trusted
                strays = jackknife.proportion(happened).excludes(expected)
            if strays:
                gaps.append((label, expected, observed))
        gaps.sort(key=lambda gap: -abs(gap[1] - gap[2]))
        return [
            f"The model runs too {'high' if expected > observed else 'low'}: it expects "
            f"{class_name(label)} in {expected:.1%} of these rows, and the true share is "
            f"{observed:.1%}."
            for label, expected, observed in gaps[:_MOST_CLASSES_NAMED]
        ]

    def calibration_plot(self) -> Plot | None:
        """Every class's chance in every row counts as one claim."""
        if self.probabilities is None:
            return None
        chances, happened = np.hstack([self.event(label) for label in self.classes.tolist()])
        masses = np.tile(self.known.masses, len(self.classes))
        bins = pooled_runs(np.minimum(chances * _BINS, _BINS - 1).astype(np.intp))
        mass, stated, observed = (np.bincount(bins, masses * x) for x in (1, chances, happened))
        gathered = "each class's chance; small dots hold few and stray more"
        caption = calibration_caption(gathered, with_intervals=False)
        return self._trust_plot(caption, [("bubbles", stated / mass, observed / mass, mass)])

    def _trust_plot(self, caption: str, marks: list[Any], top: float = 1.0) -> Plot:
        axes = "Chance that the model stated", "How often it came true"
        return plot_of_shares("Can its probabilities be trusted?", caption, axes, marks, top)

    def mistakes(self) -> tuple[str, list[Exhibit]]:
        if (self.truth.astype(object) == self.predicted).all():
            return f"It got no row wrong. {self.rule}".rstrip(), [self._decision_table()]
        return self.rule, [self._confusion(), self._decision_table()]

    def _decision_table(self) -> Table:
        counts = np.bincount(self.known.codes, minlength=len(self.classes))
        parts = [Part(str(x), counts[self.code(x)], found) for x, found in self.by_class.items()]
        caption = f"With {CONFIDENCE:.0%} intervals. {explained(DECISIONS)}"
        names = list(parts[0].estimates)
        table = parts_table("Each class against the rest", caption, "Class", parts, names)
        return replace(table, folded=True)

    def _confusion(self) -> Exhibit:
        # A rare label that training never saw may be one row's own cell.
        counts_of, known = Counter(self.truth.tolist()), set(self.classes.tolist())
        truth = [
            label if label in known or counts_of[label] >= FEWEST_SHOWN else _UNSEEN
            for label in self.truth.tolist()
        ]
        predicted = self.predicted.tolist()
        found = sorted({*truth, *predicted}, key=lambda label: (isinstance(label, str), label))
        ordered = [level for level in self.levels or [] if level in found]
        labels = [*ordered, *(label for label in found if label not in ordered)]
        if len(labels) > _LARGEST_GRID:
            mistakes = Counter(
                pair for pair in zip(truth, predicted, strict=True) if pair[0] != pair[1]
            )
            return Table(
                "The commonest mistakes",
                f"With {counted(len(labels), 'class')}, a list is easier to read than a grid.",
                ["Actual → predicted", "Rows"],
                [[f"{a} → {b}", f"{n:,}"] for (a, b), n in mistakes.most_common(_MOST_LISTED)],
            )
        counts = confusion_matrix(
            positions(np.array(truth, dtype=object), labels), positions(self.predicted, labels)
        )
        return Confusion(
            "What was predicted for each class",
            "Counts of rows. Blue cells are right and orange ones wrong; the deeper the colour, "
            "the larger the share of that actual class.",
            [str(label) for label in labels],
            counts.tolist(),
            wide=len(labels) > _LARGEST_HALF_GRID,
        )


def _order(classes: Array, levels: list[Any] | None) -> Array:
    """The places of sorted classes, from the lowest level if there are levels."""
    return np.argsort(positions(classes, list(levels or [])), kind="stable")
