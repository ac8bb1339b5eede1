"""Predictions of two classes, judged as chances, as a ranking and as decisions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from steadfit.baselines.linear import CumulativeLogit, class_forecast, ridge_and_l1
from steadfit.baselines.trees import TREES
from steadfit.core.arrays import Array
from steadfit.core.errors import InputError
from steadfit.core.wording import class_name, counted, option
from steadfit.figures.calibration import calibration_curve, event_calibration, smooth_calibration
from steadfit.figures.catalogue import DECISIONS, FIGURES, Estimates, figure_titles
from steadfit.figures.exhibits import (
    LeftOut,
    Plot,
    Table,
    Topic,
    benefit_plot,
    calibration_marks,
    figure_table,
    plot_of_shares,
)
from steadfit.figures.jackknife import Estimate, Jackknife
from steadfit.figures.ranking import decision_curve, decision_figures, roc_curve
from steadfit.figures.sample_size import SampleSize, rows_for_events
from steadfit.outcomes.assessment import Guess
from steadfit.outcomes.class_assessment import ClassAssessment
from steadfit.outcomes.decisions import check_decision
from steadfit.outcomes.labels import respelled

RARE = 0.15  # a class's share of the rows
_CALIBRATION = ("observed_over_expected", "calibration_intercept", "calibration_slope")
_THRESHOLDS = [0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
_MOST_CORNERS = 400  # of a drawn curve, however many rows there are


@dataclass(frozen=True, eq=False)
class BinaryAssessment(ClassAssessment):
    positive: Any = None  # the class that counts as a case
    threshold: float | None = None  # the probability that flags a row, if one does

    leading = ("log_loss", "accuracy", "auc")
    further = ("brier", *_CALIBRATION, "average_precision", *DECISIONS)
    headline = ("auc", "calibration_slope", "log_loss")
    in_parts = (*leading, "observed_over_expected")
    in_calibration = (*_CALIBRATION, "brier")
    baselines = ridge_and_l1(class_forecast, CumulativeLogit) | {"trees": TREES}

    @classmethod
    def settings_of(cls, model: Any, inner: Any, levels: list[Any] | None) -> dict[str, Any]:
        positive = getattr(inner, "positive_", model.classes_.tolist()[1])
        return {"positive": positive, "threshold": getattr(inner, "threshold_", 0.5)}

    def decided(self, positive: Any, threshold: float) -> Self:
        place = self.code(positive)
        chosen = np.where(self.chance_of(positive) > threshold, place, 1 - place)
        return replace(self, predicted=self.classes[chosen], positive=positive, threshold=threshold)

    def forecast(self, forecast: Array, labels: Array | None) -> Self:
        """A baseline decides at the model's threshold."""
        return super().forecast(forecast, labels).decided(self.positive, self.threshold or 0.5)

    def under_rule(self, guess: Guess) -> Guess:
        if self.threshold in (None, 0.5):
            return guess
        place, is_flagged = self.code(self.positive), guess.share(self.positive) > self.threshold
        return replace(guess, value=self.classes.tolist()[place if is_flagged else 1 - place])

    def as_asked(self, **options: Any) -> tuple[Self, list[str]]:
        positive, threshold, costs = map(options.get, ("positive", "threshold", "costs"))
        own = self._threshold_in_use()
        wanted = self.positive if positive is None else positive
        (label,) = respelled([wanted], self.classes.tolist())
        decision = check_decision(self.classes, label, threshold, costs)
        assert decision is not None
        if threshold is None and costs is None:  # the same decisions, perhaps from the other class
            mirrored = own and (own if label == self.positive else 1 - own)
            return replace(self, positive=label, threshold=mirrored), []
        if self.probabilities is None:
            raise InputError("A threshold needs probabilities, which this model does not give.")
        note = (
            f"These figures flag a row above a {decision.threshold:.3g} probability of "
            f"{class_name(label)}. The model's own predictions, and its worst case, keep the "
            "threshold that it was fitted with."
        )
        is_new = (label, decision.threshold) != (self.positive, own)
        return self.decided(label, decision.threshold), [note] * is_new

    def _threshold_in_use(self) -> float | None:
        """None for a model that decides in another way, such as by a vote or a cut of its own."""
        if self.threshold is None or self.probabilities is None:
            return None
        differs = self.decided(self.positive, self.threshold).predicted != self.predicted
        on_the_line = np.isclose(self.chance_of(self.positive), self.threshold)
        return None if (differs & ~on_the_line).any() else self.threshold

    @property
    def _flags(self) -> tuple[Array, Array]:
        """Of the `known` rows: those that are flagged, and those that are cases."""
        code = self.code(self.positive)
        return self.known.predicted_codes == code, self.known.codes == code

    def leading_estimates(self, jackknife: Jackknife) -> Estimates:
        auc = ranking.auc(jackknife) if (ranking := self.ranking(1)) else Estimate()
        return super().leading_estimates(jackknife) | {"auc": auc}

    def _of_known_rows(self) -> Estimates:
        jackknife, (flagged, happened) = self.jackknife, self._flags
        found = decision_figures(flagged, happened, jackknife)
        if ranking := self.ranking(self.code(self.positive)):
            found["average_precision"] = ranking.average_precision(jackknife)
        if self.probabilities is not None:
            chances = self.chance_of(self.positive)
            found |= event_calibration(chances, happened, jackknife)
            found["brier"] = jackknife.estimate(jackknife.means((chances - happened) ** 2), "share")
        return found

    @cached_property
    def by_class(self) -> dict[Any, Estimates]:
        return {}

    @cached_property
    def curves(self) -> dict[str, pd.DataFrame]:
        found, ranking = {}, self.ranking(self.code(self.positive))
        if ranking and self.estimates["auc"].value is not None:
            found["roc"] = roc_curve(ranking, self.masses)
        if ranking and self.probabilities is not None:
            found["decision"] = decision_curve(ranking, self.masses)
            found["calibration"] = calibration_curve(
                *self.event(self.positive), self.known.jackknife
            )
        return found

    @property
    def n_cases(self) -> int:
        return int(self._flags[1].sum())

    @property
    def rule(self) -> str:
        rows = counted(len(self.truth), "row")
        rule = f"The cases are {class_name(self.positive)}: {self.n_cases:,} of the {rows}."
        if self.threshold is None:
            return rule
        return f"{rule} A row is flagged above a probability of {self.threshold:.3g}."

    @property
    def aims(self) -> tuple[str, ...]:
        """Another threshold than one half gives up accuracy on purpose."""
        return super().aims if self.threshold in (None, 0.5) else self.leading[:1]

    def rows_needed(self, parameters: int) -> SampleSize | None:
        share = self.class_masses[0] / self.class_masses.sum()
        own, null = self.figures["log_loss"], self.best_constant().estimates["log_loss"].value
        r2 = None if own is None or null is None else -np.expm1(2 * (own - null))
        return rows_for_events(parameters, share, r2) if 0 < share < 1 else None

    def level_findings(self, unit: str = "") -> list[str]:
        return self.miscounted([self.positive])

    def threshold_findings(self) -> list[str]:
        if self.threshold != 0.5:
            return [] if self.threshold is None else [self._costs(self.threshold)]
        shares = self.class_masses / self.known.masses.sum()
        rare = self.known.codes == (code := int(shares.argmin()))
        found = int(np.sum(self.known.predicted_codes[rare] == code))
        if not 0 < shares[code] < RARE or found >= 0.8 * rare.sum():
            return []
        label = self.classes.tolist()[code]
        options = option("threshold", float(f"{shares[code]:.1g}"))
        if label != self.positive:
            options = f"{option('positive', label)} with {options}"
        return [
            f"Only {shares[code]:.1%} of these rows are {class_name(label)}, so one half is a poor "
            f"threshold: it finds {found:,} of the {int(rare.sum()):,}. Try {options}, and give "
            "the one that suits your costs when you fit."
        ]

    def _costs(self, threshold: float) -> str:
        """Accuracy counts both mistakes alike, which such a threshold does not."""
        (flagged, is_case), miss = self._flags, (1 - threshold) / threshold
        own, everyone, no_one = (
            100 * np.average((x != is_case) * np.where(is_case, miss, 1), weights=self.known.masses)
            for x in (flagged, True, False)
        )
        return (
            f"A threshold of {threshold:.3g} counts a missed case as {miss:.3g} false alarms, so "
            f"accuracy is a poor guide. In false alarms for 100 rows, the model's mistakes cost "
            f"{own:.1f}; flagging every row costs {everyone:.1f}, and flagging none {no_one:.1f}."
        )

    def benefit_findings(self) -> list[str]:
        """A sentence if, at its own threshold, flagging every row or none beats the model."""
        if self.threshold is None:
            return []
        flagged, is_case = self._flags
        worth = np.where(is_case, 1, -self.threshold / (1 - self.threshold))
        own, everyone = (np.average(worth * x, weights=self.known.masses) for x in (flagged, True))
        rival = f"every row ({everyone:.3f})" if everyone > 0 else "no row (0)"
        return [
            f"At the threshold in use, the model's net benefit on these rows ({own:.3f}) is below "
            f"that of flagging {rival}."
        ] * bool(own < max(everyone, 0))

    def _decision_table(self) -> Table:
        return figure_table("Its decisions", self.estimates, DECISIONS)

    def calibration_plot(self) -> Plot | None:
        if (curve := self.curves.get("calibration")) is None:
            return None
        smooth = smooth_calibration(*self.event(self.positive), self.known.jackknife)
        # With a rare class, all that there is to see lies near zero.
        top = min(1.0, 1.1 * max(curve.max(axis=None), smooth[0].max(initial=0.0)) + 1e-4)
        caption, marks = calibration_marks(
            f"the chance of {class_name(self.positive)}", curve, smooth
        )
        return self._trust_plot(caption, marks, top)

    def topics(self, findings: Sequence[str]) -> Iterator[Topic | LeftOut]:
        yield from super().topics(findings)
        if "roc" not in self.curves:
            yield LeftOut("ROC and net benefit", "They need a score, and rows of both classes.")
            return
        text = (
            "A lower threshold finds more cases and raises more false alarms. The one that costs "
            "least is a false alarm's cost over the sum of that and a missed case's."
        )
        text = " ".join([text, *self.benefit_findings()])
        exhibits = [self._roc_plot(), *(self._benefits() if "decision" in self.curves else ())]
        yield Topic("decisions", "Where should the threshold be?", text, exhibits)

    def _roc_plot(self) -> Plot:
        curve, found = self.curves["roc"], self.estimates
        points = np.array([1 - curve["specificity"], curve["sensitivity"]])
        if len(curve) > _MOST_CORNERS:  # evenly spaced along it, so that no steep part is lost
            kept = np.searchsorted(points.sum(axis=0), np.linspace(0, 2, _MOST_CORNERS))
            points = points.take(kept, axis=1, mode="clip")
        mean = FIGURES["average_precision"].with_interval(found["average_precision"])
        in_use = 1 - (found["specificity"].value or 0.0), found["sensitivity"].value or 0.0
        return plot_of_shares(
            "The ROC curve",
            f"The dot is the threshold in use. The average precision is {mean}.",
            ("Other rows flagged (1 − specificity)", "Cases flagged (sensitivity)"),
            [("curve", *points), ("point", *in_use)],
        )

    def _benefits(self) -> Iterator[Plot | Table]:
        curve = self.curves["decision"]
        yield benefit_plot(curve, self.threshold)
        rows = [
            [
                f"{threshold:.0%}",
                f"{row['flagged']:.1%}",
                *(FIGURES[x].format(None if np.isnan(row[x]) else row[x]) for x in DECISIONS),
                f"{row['net_benefit']:z.3f}",
            ]
            for threshold, row in curve.loc[_THRESHOLDS].iterrows()
        ]
        header = ["Threshold", "Flagged", *figure_titles(DECISIONS), "Net benefit"]
        caption = "A threshold that is picked from this table will do a little worse on new rows."
        yield Table("Other thresholds", caption, header, rows, folded=True)
