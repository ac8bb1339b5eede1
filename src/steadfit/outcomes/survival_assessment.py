"""Risks by a horizon, judged against times that may still be running."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from steadfit.baselines.cox import RIDGE_COX
from steadfit.core.arrays import Array
from steadfit.core.disclosure import round_range, round_steps, round_values
from steadfit.core.errors import InputError
from steadfit.core.wording import counted, option
from steadfit.figures.calibration import (
    FEWEST_SHOWN,
    event_calibration,
    risk_bins,
    smooth_calibration,
)
from steadfit.figures.catalogue import FIGURES, SMALLEST_PROBABILITY, Estimates
from steadfit.figures.censored import (
    FollowUp,
    concordance,
    horizon_figures,
    net_benefits,
    risk_calibration,
)
from steadfit.figures.cox import PartialLikelihood, cox_slope, hazard_trends
from steadfit.figures.exhibits import (
    Exhibit,
    LeftOut,
    Plot,
    Table,
    Topic,
    benefit_plot,
    calibration_marks,
    figure_table,
    plot_of_shares,
)
from steadfit.figures.jackknife import CONFIDENCE, Estimate, Jackknife
from steadfit.figures.sample_size import SampleSize, rows_for_times
from steadfit.outcomes.assessment import Assessment, Constant, Guess
from steadfit.outcomes.follow_up import as_records

if TYPE_CHECKING:
    from steadfit.outcomes.survival import Survival

_GROUPS = {1: ["All"], 2: ["Lower", "Higher"], 3: ["Low", "Middle", "High"]}
_GROUPS[4] = ["Lowest", "Low", "High", "Highest"]
_GUESS_POINTS, _DRAWN_POINTS, _COUNTED_POINTS = 60, 30, 6


@dataclass(frozen=True, eq=False, kw_only=True)
class SurvivalAssessment(Assessment):
    """`truth` is records of event and time, and `predicted` the risk by the horizon."""

    outcome: "Survival"  # it reads the truth, and turns scores into risks
    horizon: float
    link: str
    scores: Array | None = None  # from which the risk by another horizon follows

    by_row = (*Assessment.by_row, "scores")
    leading = ("brier", "c_index", "auc")
    headline = ("c_index", "brier", "observed_over_expected", "calibration_slope")
    further = ("uno_c", "observed_over_expected", "calibration_slope")
    in_parts = (*leading, "observed_over_expected")
    in_calibration = ("observed_over_expected", "calibration_slope", "brier")
    baselines = {"ridge": RIDGE_COX}  # noqa: RUF012
    guess_title = "Kaplan–Meier (no columns)"

    @classmethod
    def settings_of(cls, model: Any, inner: Any, levels: list[Any] | None) -> dict[str, Any]:
        outcome = inner.outcome_
        return {"outcome": outcome, "horizon": outcome.horizon, "link": outcome.link_name}

    @classmethod
    def of(cls, model: Any, X: Any, truth: Array, **fields: Any) -> Self:
        outcome, scores = fields["outcome"], model.decision_function(X)[:, None]
        truth = as_records(outcome.follow_up(truth)) if len(truth) else truth
        return cls(truth, outcome.predict(scores), scores=scores, **fields)

    @classmethod
    def pooled(cls, parts: Sequence[Self]) -> Self:
        return replace(super().pooled(parts), scores=None)

    def as_asked(self, **options: Any) -> tuple[Self, list[str]]:
        assert self.scores is not None
        outcome = self.outcome.at(options.get("horizon"))
        if not self.rows.settles(outcome.horizon):
            raise beyond_follow_up(outcome.horizon, self.rows.times.max(), "these rows")
        return replace(self, horizon=outcome.horizon, predicted=outcome.predict(self.scores)), []

    @cached_property
    def rows(self) -> FollowUp:
        return FollowUp(self.truth["time"], self.truth["event"])

    # Its rivals

    @classmethod
    def guess(cls, y: Array, levels: list[Any] | None, weights: Array | None = None) -> Guess:
        """Kaplan–Meier's risks, as `shares`, by the round times that are its `classes`."""
        rows, masses = FollowUp(y["time"], y["event"]), np.ones(len(y))
        some = np.quantile(rows.times, np.linspace(0, 1, _GUESS_POINTS), method="inverted_cdf")
        times = np.unique([0.0, *round_values(some, rows.times, "up")])
        risks = rows.risk(masses if weights is None else weights, times)
        return Guess(float(risks[-1]), times, risks)

    def _level(self, guess: Guess) -> float:
        if guess.classes is None or guess.shares is None:
            return float(guess.value)
        return float(np.interp(self.horizon, guess.classes, guess.shares))

    def guessed(self, guess: Guess) -> Self:
        return super().guessed(Guess(self._level(guess)))

    def constant(self, guess: Guess) -> Constant:
        level = self._level(guess)
        answers = dict.fromkeys(self.leading, float(f"{level:.3g}"))
        aside = f", as the risk by time {self.horizon:g}"
        return replace(super().constant(Guess(level)), answers=answers, aside=aside)

    def best_constant(self) -> Constant:
        return self.constant(Guess(self.rows.risk(self.masses, self.horizon)))

    def for_baselines(self, y: Array) -> tuple[Array, Array | None]:
        rows = self.outcome.follow_up(y)
        return np.c_[rows.times, rows.events], np.array([self.horizon])

    # Figures and curves

    def _contents(self) -> list[Array]:
        return [self.rows.times, self.rows.events, self.predicted]

    def leading_estimates(self, jackknife: Jackknife) -> Estimates:
        found = horizon_figures(self.rows, self.predicted, self.horizon, jackknife)
        found["c_index"] = concordance(self.rows, self.predicted, jackknife)
        return {name: found.get(name, Estimate()) for name in self.leading}

    def _further_estimates(self) -> Estimates:
        rows, risks, horizon, jackknife = self.rows, self.predicted, self.horizon, self.jackknife
        if self.link == "hazards":
            slope = cox_slope(rows.until(horizon), self._log_hazards, jackknife)
        else:  # Cox's slope is not 1 even for true proportional odds
            known = replace(jackknife, weights=self.masses * rows.stand_ins(self.masses, horizon))
            slope = event_calibration(risks, rows.cases(horizon), known)["calibration_slope"]
        return horizon_figures(rows, risks, horizon, jackknife) | {
            "uno_c": concordance(rows, risks, jackknife, horizon),
            "calibration_slope": slope,
        }

    @property
    def _log_hazards(self) -> Array:
        risks = np.clip(self.predicted, SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY)
        return np.asarray(np.log(-np.log1p(-risks)))

    @cached_property
    def curves(self) -> dict[str, pd.DataFrame]:
        given = self.rows, self.predicted, self.horizon
        return {
            "calibration": risk_calibration(*given, self.jackknife),
            "decision": net_benefits(*given, self.masses),
        }

    # Words and exhibits

    @property
    def rule(self) -> str:
        return (
            f"{describe_follow_up(self.rows, self.masses)} Every figure but Harrell's C is of the "
            f"risk by time {self.horizon:g}, and allows for censoring."
        )

    def rows_needed(self, parameters: int) -> SampleSize | None:
        rows, masses = self.rows, self.masses
        if not rows.events.any():
            return None
        own, null = (PartialLikelihood(rows, masses, x * self._log_hazards).value for x in (1, 0))
        r2 = -np.expm1(2 * (null - own) / masses.sum())
        return rows_for_times(parameters, np.average(rows.events, weights=masses), r2)

    def level_findings(self, unit: str = "") -> list[str]:
        ratio = self.estimates["observed_over_expected"]
        if ratio.value is None or not ratio.excludes(1):
            return []
        stated = self.tally()["mean"]
        return [
            f"The model runs too {'low' if ratio.value > 1 else 'high'}: by time {self.horizon:g} "
            f"it expects the event in {stated:.1%} of these rows, against "
            f"{stated * ratio.value:.1%} by Kaplan–Meier."
        ]

    def mistakes(self) -> tuple[str, list[Exhibit]]:
        """The curves join round times, since each step would be one row's."""
        bins, rows, masses = risk_bins(self.predicted, len(_GROUPS)), self.rows, self.masses
        groups = [bins == each for each in np.unique(bins)]
        drawn, shown = (round_steps(rows.times, x) for x in (_DRAWN_POINTS, _COUNTED_POINTS))
        marks, counts = [], []
        for place, (name, inside) in enumerate(zip(_GROUPS[len(groups)], groups, strict=True)):
            some = rows.take(inside)
            times = drawn[drawn <= some.times.max()]
            marks.append(("group", times, 1 - some.risk(masses[inside], times), name, place))
            stated = np.average(self.predicted[inside], weights=masses[inside])
            left = [int(np.sum(some.times >= time)) for time in shown]
            cells = [f"under {FEWEST_SHOWN}" if 0 < x < FEWEST_SHOWN else f"{x:,}" for x in left]
            counts.append([name, f"{stated:.1%}", *cells])
        c_index = FIGURES["c_index"].with_interval(self.estimates["c_index"])
        return f"Harrell's C is {c_index}. {describe_follow_up(rows, masses)}{self._trend}", [
            Plot(
                "Kaplan–Meier by risk group",
                "Rows are grouped by predicted risk. The further apart the curves, the better the "
                "model tells rows apart. The horizon is in orange.",
                ("Time", "Free of the event"),
                [*marks, ("in use", self.horizon)],
                "y",
                {"ylim": (-0.03, 1.03)},
            ),
            Table(
                "Numbers at risk",
                "Each group's mean predicted risk, and its rows that are still followed and free "
                "of the event at each time.",
                ["Group", "Risk", *(f"{time:g}" for time in shown)],
                counts,
            ),
        ]

    @property
    def _trend(self) -> str:
        if self.link != "hazards":
            return ""
        masses = self.masses * self.masses.sum() / (self.masses @ self.masses)
        [z], [p] = hazard_trends(self.rows, masses, self._log_hazards[:, None])
        if not p < 1 - CONFIDENCE:
            return " These rows show no clear departure from proportional hazards." * bool(p >= 0)
        return (
            f" The hazards are not proportional here (p = {p:.2g}): the gap between high and low "
            f"risks {'narrows' if z < 0 else 'widens'} with time."
        )

    def calibration_plot(self) -> Plot:
        """In the smooth curve, rows whose state is known stand in for the censored ones."""
        curve, weights = self.curves["calibration"], self.rows.stand_ins(self.masses, self.horizon)
        known = replace(self.jackknife, weights=self.masses * weights)
        smooth = smooth_calibration(self.predicted, self.rows.cases(self.horizon), known)
        caption, marks = calibration_marks(f"the risk by time {self.horizon:g}", curve, smooth)
        return plot_of_shares(
            "Can its risks be trusted?",
            caption,
            ("Predicted risk", "Observed risk (Kaplan–Meier)"),
            marks,
            min(1.0, 1.1 * float(np.nanmax(curve)) + 1e-4),
        )

    def topics(self, findings: Sequence[str]) -> Iterator[Topic | LeftOut]:
        yield from super().topics(findings)
        text = (
            f"Suppose that you act on each row whose risk by time {self.horizon:g} is above a "
            "threshold. If a missed case costs nine false alarms, that threshold is one in ten."
        )
        ranking = figure_table("Its ranking", self.estimates, ["c_index", "uno_c", "auc"])
        exhibits: list[Exhibit] = [benefit_plot(self.curves["decision"], None), ranking]
        yield Topic("decisions", "Is it worth acting on?", text, exhibits)


def describe_follow_up(rows: FollowUp, weights: Array) -> str:
    events = f"{counted(len(weights), 'row')} had {counted(int(rows.events.sum()), 'event')}"
    if (median := rows.median(weights)) is None:
        return f"The {events}, and were followed for up to about {round_range(rows.times)[1]:g}."
    about = round_values(median, rows.times).item()
    return f"The {events}, with a median follow-up of about {about:g}."


def beyond_follow_up(time: float, longest: float, rows: str) -> InputError:
    return InputError(
        f"Time {time:g} lies beyond the follow-up of {rows}, which ends by {longest:g}. Times "
        f"must be in the units of training. If they are, choose an earlier {option('horizon')}."
    )
