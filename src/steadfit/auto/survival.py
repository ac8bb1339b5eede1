"""The Auto model of the time to an event."""

from copy import copy
from dataclasses import dataclass
from typing import Any, Self, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from steadfit.auto.base import AutoModel
from steadfit.auto.fit_data import GivenRows, ReadRows
from steadfit.auto.search import Plan
from steadfit.core.arrays import Array
from steadfit.core.checks import check_choice, check_number, check_sample_weight
from steadfit.core.disclosure import round_steps
from steadfit.core.errors import InputError
from steadfit.core.fields import Fields
from steadfit.core.wording import joined, listed, option
from steadfit.figures.censored import FollowUp, concordance
from steadfit.figures.cox import hazard_trends
from steadfit.figures.jackknife import CONFIDENCE, Jackknife
from steadfit.fitted.main_effects import mean_scores
from steadfit.fitted.predictions import intervals
from steadfit.fitted.view import ModelView
from steadfit.models.of_outcome import WassersteinOutcomeModel
from steadfit.outcomes import Target
from steadfit.outcomes.follow_up import coding_note, time_and_event
from steadfit.outcomes.survival import LINKS, Survival
from steadfit.outcomes.survival_assessment import describe_follow_up

_MOST_CHECKED_ROWS, _MOST_CHECKED_TERMS, _EVENTS_A_TERM = 20_000, 30, 5


@dataclass(kw_only=True, eq=False, repr=False)
class AutoSurvival(AutoModel):
    """`AutoClassifier` for the time to an event, which for some rows is still running.

    `y` is two columns, the time and then the event, or scikit-survival's structured array.

    Parameters
    ----------
    horizon : float, optional
        `predict` gives the risk by this time. By default it is a round time that about half of
        the rows reach.
    link : {"hazards", "odds"}, default="hazards"
        Proportional hazards, or proportional odds, under which effects fade with time.
    event : value or list, optional
        What marks an event; all else is censoring. It is not needed for 0 and 1, false and true,
        no and yes, or R's 1 and 2.
    shape, max_columns, keep, interactions, monotonic_cst, tolerances, tolerance_share
        As in `AutoClassifier`. A monotone effect is on the risk.
    judgements, random_state, n_jobs
        As in `AutoClassifier`.

    Attributes
    ----------
    horizon_ : float
    baseline_survival_ : series
        The chance of no event by each of some round times, at the mean score.
    proportionality_ : dict
        For each leading column, the p-value of a test that its hazard ratio is the same at all
        times. It is empty under proportional odds.
    notes_, preparation_, basis_, model_, coef_, intercept_, radius_, candidates_, path_
        As in `AutoClassifier`. The notes give the events and the median follow-up.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from steadfit import AutoSurvival
    >>> rng = np.random.default_rng(0)
    >>> X = pd.DataFrame({"smokes": [0, 1] * 500})
    >>> years = rng.exponential(10 / 2 ** X["smokes"])
    >>> y = pd.DataFrame({"years": np.minimum(years, 8), "died": years < 8})
    >>> AutoSurvival(horizon=5).fit(X, y).predict(X[:2]).round(1).tolist()
    [0.4, 0.6]
    """

    _fields = Fields("proportionality_")

    horizon: float | None = None
    link: str = "hazards"
    event: Any = None

    @property
    def horizon_(self) -> float:
        return self._survival.horizon

    @property
    def baseline_survival_(self) -> pd.Series:
        times = round_steps(np.array([self._survival.longest]), 10)[1:]
        risks = self._survival.risks(mean_scores(ModelView.of(self))[None], times)[0]
        return pd.Series(1 - risks, pd.Index(times, name="time"), name="survival")

    @property
    def _survival(self) -> Survival:
        check_is_fitted(self)
        return cast(Survival, self.outcome_)

    def decision_function(self, X: Any) -> Array:
        """The scores: a difference between two is the log of a hazard ratio, or an odds ratio."""
        return self._asked("decision_function", X)

    def predict_risk(self, X: Any, times: ArrayLike) -> Array:
        """The chance of the event by each time, in shape (rows, times)."""
        checked = [check_number("times", time, at_least=0) for time in np.ravel(times).tolist()]
        return self._survival.risks(self.decision_function(X)[:, None], np.array(checked))

    def predict_interval(self, X: Any, confidence: float = 0.9, time: float | None = None) -> Array:
        """(rows, 2): the ends of the risk by `time`, which is by default `horizon_`.

        It shows what the training rows leave unknown, and assumes that nothing has shifted.
        """
        return intervals(self.predicting_at(time), X, confidence)

    def predicting_at(self, horizon: float | None) -> Self:
        """A copy whose `predict` gives the risk by another time."""
        outcome, other = self._survival.at(horizon), copy(self)
        other.model_ = copy(self.model_)
        other.model_.outcome_ = outcome
        return other

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """Harrell's C."""
        scores = self.decision_function(X)
        records = self.outcome_.one_a_row(y, len(scores))
        weights = Jackknife(check_sample_weight(sample_weight, len(scores)))
        found = concordance(FollowUp(records["time"], records["event"]), scores, weights).value
        if found is None:
            raise InputError("Harrell's C needs an event that another row outlasts.")
        return found

    def __sklearn_tags__(self) -> Tags:
        tags: Tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _labels(self, rows: Array, y: Any) -> Array:
        frame = time_and_event(y)
        super()._labels(rows, np.zeros(len(frame)))
        return np.column_stack([pd.factorize(cells)[0] for _, cells in frame.items()])

    def _start(self, given: GivenRows, read: ReadRows) -> tuple[Any, Target]:
        y, weights = given.y, given.counts
        check_choice("link", self.link, list(LINKS))
        outcome = Survival.learn(y, weights, self.link, self.horizon, self.event)
        if self.event is not None and not outcome.coding.is_stated:
            raise InputError(f"This y marks its own events, so {option('event')} does not apply.")
        outcome.refuse_wild(None, y)
        return WassersteinOutcomeModel(), outcome.read(y, weights)

    def _unsure_terms(self, plan: Plan) -> Array:
        """A column's own, so that its interval reaches a large hazard ratio that was shrunk."""
        columns = plan.preparation.sources_[plan.prior.basis.sources]
        return np.pad(columns + 1, (0, plan.metric.n_columns - len(columns)))  # interactions are 0

    def _fit(self, given: GivenRows) -> None:
        super()._fit(given)
        outcome, counts = self._survival, given.counts
        rows = outcome.follow_up(given.y)
        weights = np.ones(len(rows.times)) if counts is None else counts
        self.proportionality_ = self._proportionality(given, rows, weights)
        baseline = 1 - outcome.predict(mean_scores(ModelView.of(self))[None])[0]
        self.fit_notes_[:0] = [
            *coding_note(given.y, rows, outcome.coding),
            describe_follow_up(rows, weights),
            f"The prediction is the risk of the event by time {outcome.horizon:g}"
            + f"; the option {option('horizon')} sets another" * (self.horizon is None)
            + f". The baseline survival by then, at the mean score, is {baseline:.1%}.",
            *_proportionality_notes(self.proportionality_),
        ]

    def _proportionality(
        self, given: GivenRows, rows: FollowUp, weights: Array
    ) -> dict[str, float]:
        """Each term's part of the score is a column of one Cox model, as in R's `cox.zph`."""
        some = np.arange(len(weights))[:: -(-len(weights) // _MOST_CHECKED_ROWS)]
        count = min(int(rows.events[some].sum()) // _EVENTS_A_TERM, _MOST_CHECKED_TERMS)
        if self.link != "hazards" or not count:
            return {}
        view, X = ModelView.of(self), given.take(some).X
        typed = view.read(X)
        parts = {name: term.scores(*term.cells(typed))[:, 0] for name, term in view.terms.items()}
        names = sorted(parts, key=lambda name: -parts[name].std())[:count]
        p_values = hazard_trends(
            rows.take(some), weights[some], np.column_stack([parts[name] for name in names])
        )[1]
        return {name: float(p) for name, p in zip(names, p_values, strict=True) if p >= 0}


def _proportionality_notes(p_values: dict[str, float]) -> list[str]:
    """With many columns one p-value is small by chance, so each must pass Bonferroni's bar."""
    changing = [name for name, p in p_values.items() if p * len(p_values) < 1 - CONFIDENCE]
    if not changing:
        return ["A check of proportional hazards found no clear departure."] * bool(p_values)
    return [
        f"The hazards are not proportional in {listed(changing)} (p = "
        f"{joined([f'{p_values[name]:.2g}' for name in changing[:8]])}), so there a hazard ratio "
        f"is an average over time. If effects fade, try {option('link', 'odds')}."
    ]
