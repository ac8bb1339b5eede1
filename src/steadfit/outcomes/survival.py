"""The time to an event, which for some rows is still running. A higher score is a sooner event.

Time is cut into about 40 bins, at round numbers near the quantiles of the event times, and more
finely where few rows are left. The chance of the event by the k-th edge is G(score − θₖ), which is
the ordered model. An event lies in its bin. A censored row has outlasted each bin whose mean event
time it reached. The Brier score hardly depends on the bins, but agreement with Cox's hazard ratios
does.

Between edges, exp(−θ) is straight in time: for hazards, the hazard is level within a bin. After the
last edge it goes on at the last bin's rate, times the ratio of the crude event rates after and
within that bin. An interval for a risk comes from the posterior of the score and the thresholds
together.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy.special import ndtri

from steadfit.core.arrays import Array
from steadfit.core.checks import check_number
from steadfit.core.disclosure import round_range
from steadfit.core.errors import InputError
from steadfit.core.wording import chance_text, number_text, option
from steadfit.figures.censored import FollowUp
from steadfit.outcomes.algebra import Algebra
from steadfit.outcomes.assessment import Assessment
from steadfit.outcomes.base import Posed, Target
from steadfit.outcomes.binned import Binned
from steadfit.outcomes.follow_up import (
    EventCoding,
    as_records,
    checked_times,
    coding_note,
    read_follow_up,
    stated_coding,
    time_and_event,
)
from steadfit.outcomes.measurement import Measurement
from steadfit.outcomes.phrases import RISKS, Directions, ScoreWords
from steadfit.outcomes.survival_assessment import SurvivalAssessment, beyond_follow_up
from steadfit.outcomes.time_bins import bin_edges, bin_middles, usual_horizon
from steadfit.priors.posterior import Doubt
from steadfit.robust.losses.links import CAPPED_HAZARD, LOGIT, Link

LINKS: dict[str, Link] = {"hazards": CAPPED_HAZARD, "odds": LOGIT}
USUAL_VARIANCES = {"hazards": 0.45, "odds": 1.0}


@dataclass(frozen=True, eq=False)
class Times(Target):
    """`values` are times, and `upper` is infinite where they are censored."""

    stand_ins: Array | None = None  # how many rows each stands for at the horizon; NaN if unknown


@dataclass(frozen=True, eq=False)
class Survival(Binned):
    """Rank 0 outlasts every edge."""

    middles: Array  # of the bins
    link_name: str
    horizon: float
    longest: float  # the follow-up, rounded up
    late_rate: float  # of events after the last edge, over that in the bin before it
    coding: EventCoding

    task = "survival"
    assessment = SurvivalAssessment
    n_columns = 2
    options: ClassVar = {"horizon": "a horizon", "link": "a link", "event": "an event"}
    phrases = RISKS
    farthest_site = np.log(20)  # days for months make the hazard 30 times as high

    @classmethod
    def learn(cls, y: Any, weights: Array | None, link: str, horizon: Any, event: Any) -> Self:
        rows, coding = read_follow_up(y, stated_coding(event))
        if not rows.events.any():
            raise InputError("No row has the event, so there is nothing to learn its risk from.")
        if horizon is None:
            horizon = usual_horizon(rows)
        elif check_number(option("horizon"), horizon, above=0) > rows.times.max():
            raise beyond_follow_up(horizon, rows.times.max(), "the training rows")
        edges, masses = bin_edges(rows), np.ones(len(rows.times)) if weights is None else weights
        bounds, rates = np.append(0.0, edges)[-2:], []
        for start, end in zip(bounds, [edges[-1], np.inf], strict=True):
            exposure = masses @ (np.clip(rows.times, start, end) - start)
            rates.append(masses @ (rows.cases(end) & (rows.times > start)) / (exposure or np.inf))
        longest = max(round_range(rows.times)[1], edges[-1])
        late_rate = rates[1] / rates[0] if rates[0] else rates[1]
        middles = bin_middles(edges, rows)
        return cls(edges, middles, link, float(horizon), float(longest), float(late_rate), coding)

    @property
    def link(self) -> Link:
        return LINKS[self.link_name]

    @property
    def usual_variance(self) -> float:  # type: ignore[override]
        return USUAL_VARIANCES[self.link_name]

    @classmethod
    def describes(cls, model: Any, final: Any) -> bool:
        return isinstance(getattr(final, "outcome_", None), cls)

    # Reading the target

    @classmethod
    def _posed(cls, times: pd.Series, endings: pd.Series, levels: Any) -> Posed:
        """The coding of the events is left to the model, which may have been told it."""
        longest = round_range(checked_times(times))[1]
        holds = f"times up to {longest:g}, and {endings.name!r} the event"
        return Posed(pd.concat([times, endings], axis="columns"), holds)

    @classmethod
    def as_trained(cls, columns: pd.DataFrame, model: Any, levels: Any) -> Posed:
        posed, outcome = cls.posed_by(columns, levels), model.outcome_
        notes = coding_note(posed.target, *read_follow_up(posed.target, outcome.coding))
        return replace(posed, notes=tuple(notes))

    @classmethod
    def is_given_away(cls, target: Any, column: pd.Series) -> bool:
        times, endings = (cells for _, cells in target.items())
        pairs = set(zip(column, endings, strict=True)) if column.nunique() <= 3 else ()
        is_event = len(pairs) == column.nunique(dropna=False) == endings.nunique() > 1
        return is_event or Measurement.is_given_away(times, column)

    @classmethod
    def fold_classes(cls, y: Array) -> Array:
        return y[:, 1].astype(str)

    @classmethod
    def for_splits(cls, target: Any, settings: dict[str, Any]) -> dict[str, Any]:
        given = settings.get("horizon"), settings.get("event")
        return settings | {"horizon": cls.learn(target, None, "hazards", *given).horizon}

    @classmethod
    def variants(cls, settings: dict[str, Any]) -> dict[str, dict[str, Any]]:
        return {
            link: {"link": link} for link in LINKS if link != (settings.get("link") or "hazards")
        }

    def follow_up(self, y: Any) -> FollowUp:
        return read_follow_up(y, self.coding)[0]

    def read(self, y: Any, weights: Array | None = None) -> Target:
        return self._target(self.follow_up(y), weights)

    def _target(self, rows: FollowUp, weights: Array | None) -> Target:
        masses = np.ones(len(rows.times)) if weights is None else weights
        stand_ins = np.full(len(masses), np.nan)
        if len(masses) and rows.settles(self.horizon):
            stand_ins = rows.stand_ins(masses, self.horizon)
        upper = np.where(rows.events, rows.times, np.inf)
        return Times(self, rows.times, weights, upper, stand_ins=stand_ins)

    def labels(self, target: Target) -> Array:
        return as_records(_rows(target))

    def one_a_row(self, y: Any, n_rows: int) -> Array:
        if len(records := as_records(self.follow_up(y))) != n_rows:
            raise InputError(f"y has {len(records):,} rows but X has {n_rows:,}.")
        return records

    def _spelled(self, labels: Array, name: Any) -> Array:
        return labels

    def magnitudes(self, y: Any) -> pd.Series:
        times = time_and_event(y).iloc[:, 0]
        return pd.to_numeric(times, errors="coerce").astype(float).reset_index(drop=True)

    # Fitting

    def ranks(self, target: Target) -> tuple[Array, Array]:
        """A censored row is taken to have outlasted each bin whose middle it reached."""
        rows, edges = _rows(target), self.edges
        passed = np.where(
            rows.events,
            np.searchsorted(edges, rows.times),
            np.searchsorted(self.middles, rows.times, "right"),
        )
        return len(edges) - passed, ~rows.events & (passed < len(edges))

    def events(self, target: Target) -> tuple[int, str]:
        return int(_rows(target).events.sum()), "events"

    def _of_ranks(self, ranks: Array, weights: Array | None) -> Target:
        times = np.append(self.edges, self.edges[-1])[len(self.edges) - ranks]
        return self._target(FollowUp(times, ranks > 0), weights)

    # Predicting

    def _baseline(self, times: Array) -> tuple[Array, Array]:
        """What is added to the score for the risk by each time, and each threshold's share in it.

        The cumulative hazard, or the odds, is exp(−threshold) at an edge, and straight between.
        """
        if len(times) and times.max() > self.longest:
            raise beyond_follow_up(times.max(), self.longest, "the training rows")
        edges, lowest = self.edges, self.thresholds.min()
        widths = np.diff(edges, prepend=0.0)
        passed = 1 - (edges - times[:, None]) / np.where(widths > 0, widths, 1.0)
        late = self.late_rate * np.maximum(times - edges[-1], 0.0) / (widths[-1] or 1.0)
        passed = np.clip(passed, 0.0, 1.0) + np.outer(late, edges == edges[-1])
        parts = -np.diff(passed, append=0.0)[:, ::-1] * np.exp(lowest - self.thresholds)
        with np.errstate(divide="ignore"):  # no risk by time 0
            totals = parts.sum(axis=1)
            return np.log(totals) - lowest, parts / np.where(totals > 0, totals, 1.0)[:, None]

    def at(self, horizon: float | None) -> Self:
        """With another horizon, if one is given."""
        if horizon is None:
            return self
        return replace(self, horizon=check_number(option("horizon"), horizon, above=0))

    def risks(self, scores: Array, times: Array) -> Array:
        """(rows, times)."""
        return self.link.chance(scores + self._baseline(times)[0])

    def predict(self, scores: Array, offsets: Array | None = None) -> Array:
        return self.risks(scores, np.array([self.horizon]))[:, 0]

    def interval(
        self, scores: Array, doubt: Doubt, confidence: float, offsets: Array | None = None
    ) -> Array:
        """Of the risk by the horizon, from the doubt in both the score and the baseline."""
        baseline, shares = self._baseline(np.array([self.horizon]))
        spreads = np.sqrt(doubt.of_sum(np.repeat(shares, len(scores), axis=0)))
        halves = np.outer(ndtri((1 + confidence) / 2) * spreads, [-1, 1])
        return self.link.chance(scores + baseline + halves)

    @property
    def expected_name(self) -> str:
        return f"risk by time {self.horizon:g}"

    def stated(self, model: Any, X: Any, predicted: Array) -> Array:
        """Left to itself, a fit to other rows might choose another horizon."""
        return np.asarray(model.predict_risk(X, [self.horizon])[:, 0])

    def reassessed(self, own: Assessment, scores: Array, predicted: Array) -> Assessment:
        assert isinstance(own, SurvivalAssessment)
        if own.horizon != self.horizon:
            raise InputError("A card gives the risk by the model's own horizon only.")
        return super().reassessed(own, scores, predicted)

    @property
    def scope(self) -> str:
        return (
            f"It gives the risk of the event by time {self.horizon:g}, unless another is asked for."
        )

    def reading_texts(self, name: str, values: Array) -> list[str]:
        return [*map(chance_text, values)]

    def predicted(self, scores: Array, offsets: Array | None = None) -> Target:
        """It holds risks in place of times."""
        return Target(self, self.predict(scores), upper=np.full(len(scores), np.inf))

    def errors(self, scores: Array, target: Target) -> Array:
        """Each row's part of the Brier score; or how far its risk is from a `predicted` one."""
        if not isinstance(target, Times):
            return np.asarray(np.abs(self.predict(scores) - target.values))
        if target.stand_ins is None or np.isnan(target.stand_ins).any():
            raise InputError(
                f"No row is followed to time {self.horizon:g}, so these rows give no Brier score "
                "for the risk by then. If the times are in other units than in training, convert "
                "them. Otherwise leave them out, or use a model with an earlier horizon."
            )
        misses = self.predict(scores) - _rows(target).cases(self.horizon)
        return np.asarray(target.stand_ins * misses**2)

    # In words and formulas

    @property
    def _rate(self) -> str:
        return "hazard" if self.link_name == "hazards" else "odds"

    @property
    def ratio_name(self) -> str:
        return f"{self._rate}_ratio"

    @property
    def words(self) -> ScoreWords:
        unit = "log hazard" if self._rate == "hazard" else "log-odds"
        meanings = [f"{unit} of the event"]
        return ScoreWords(["the event"], ["score"], meanings, "The risk", unit, f"score, in {unit}")

    def directions(self, against: Any = None) -> Directions:
        title = f"{self._rate.capitalize()} ratio"
        return replace(super().directions(against), title=title, axis=title)

    def prediction_range(self, ends: Array) -> Array:
        return self.link.chance(ends + self._at_horizon)

    def consequence(self, size: float, towards: str) -> str:
        factor = number_text(np.exp(min(size, 700.0)))
        return f"{'raises' if size > 0 else 'lowers'} the {self._rate} of {towards} (x{factor})"

    @property
    def _at_horizon(self) -> float:
        return float(self._baseline(np.array([self.horizon]))[0][0])

    def expressions(self, algebra: Algebra, scores: list[str]) -> list[str]:
        z = f"{scores[0]} + {algebra.number(f'baseline at {self.horizon:g}', self._at_horizon)}"
        if self.link is LOGIT:
            return [f"1 / (1 + {algebra.exp(f'(0 - ({z}))')})"]
        cap = algebra.number("log of the hazard's cap", np.log(self.link.steepness))
        sides = algebra.step("capping", [("Past the cap", f"{z} - {cap}"), ("Within it", "0")])
        over = algebra.largest(sides)
        hazard = f"{algebra.exp(f'({z} - {over})')} + {self.link.steepness:g} * {over}"
        [negated] = algebra.step("hazard", [("Log survival", f"0 - ({hazard})")])
        return [f"1 - {algebra.exp(negated)}"]

    def rules(self, number: Callable[[float], str]) -> list[str]:
        start = (
            f"Let z be the score plus {number(self._at_horizon)}. The risk by time {self.horizon:g}"
        )
        if self.link is LOGIT:
            return [f"{start} is 1 / (1 + exp(−z))."]
        return [f"{start} is 1 − exp(−H), where H is exp(z) up to 8, and then 8 × (1 + z − log 8)."]


def _rows(target: Target) -> FollowUp:
    return FollowUp(target.values, np.asarray(target.upper == target.values))
