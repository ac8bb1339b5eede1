"""The columns, ranked by the harm that a modest error in each one alone can do."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from steadfit.core.arrays import Array
from steadfit.core.checks import check_number, check_sample_weight
from steadfit.core.wording import counted, number_text, option, share_text
from steadfit.fitted.profile import ColumnProfile, training_notes
from steadfit.fitted.ranges import column_range, usual_values
from steadfit.fitted.terms import Term
from steadfit.fitted.tolerances import Tolerance, share_budget
from steadfit.fitted.values import for_json
from steadfit.fitted.view import ModelView
from steadfit.outcomes import Outcome
from steadfit.preparation.encodings import NumberEncoding
from steadfit.shift.raw_rows import RawRows
from steadfit.shift.tolerance_adversary import ToleranceAdversary
from steadfit.shift.tolerance_certificate import remedy_for

_MOST_COLUMNS, _MOST_SCORES, _MOST_KERNEL_SCORES = 30, 20_000, 600  # rows times scores
_MOST_KERNEL_COLUMNS, _FEWEST_ROWS = 15, 100
_SPREADS = 0.5  # a modest error, in standard deviations
_NORMAL_QUARTILES = 1.349  # standard deviations apart


@dataclass(frozen=True, eq=False)
class ColumnHarms:
    """Without labels, the error is the share of predictions that change, or their mean move."""

    outcome: Outcome
    labelled: bool
    share: float
    n_rows: int
    error_before: float
    columns: pd.DataFrame  # `tolerance`, `error`, `stable` and any `cost`, the most harmful first
    is_bound: bool
    notes: list[str]
    remedy: str | None
    cost_name: str | None  # if the outcome has one, and the rows have labels
    cost_before: float | None

    @property
    def measure(self) -> str:
        return self.outcome.phrases.measures[self.labelled]

    @property
    def findings(self) -> list[str]:
        name, (tolerance, error, _, *cost) = self.columns.index[0], self.columns.iloc[0]
        worst, before = map(self.outcome.phrases.error_text, (error, self.error_before))
        harm = self.outcome.phrases.at_most[self.labelled].format(worst)
        if self.cost_before is not None:
            harm = f"the {self.cost_name} is at most {number_text(cost[0])} a row"
            before = number_text(self.cost_before)
        some = f"up to {share_text(self.share)}" if self.share < 1 else "any number"
        return [
            f"Errors in {name!r} can do the most harm. If it is {tolerance} in {some} of the "
            f"{counted(self.n_rows, 'row')}, {harm}"
            + (f", against {before} as they stand." if self.labelled else ".")
        ]

    def table(self) -> pd.DataFrame:
        """As text."""
        phrases = self.outcome.phrases
        table = pd.DataFrame({"If it is": self.columns["tolerance"]})
        if self.cost_name is not None:
            table[f"{self.cost_name.capitalize()}, at most"] = self.columns["cost"].map(number_text)
        table[f"{self.measure}, at most"] = self.columns["error"].map(phrases.error_text)
        if phrases.in_shares:
            table["Rows that cannot change"] = self.columns["stable"].map(share_text)
        return table

    def to_dict(self) -> dict[str, Any]:
        document = vars(self) | {"columns": self.columns.to_dict("index"), "rows": self.n_rows}
        del document["n_rows"], document["outcome"]
        document = {"task": self.outcome.task} | document | {"summary": " ".join(self.findings)}
        return dict(for_json(document))


def column_harms(
    model: Any, X: Any, y: Any = None, *, share: float = 1.0, sample_weight: Any = None
) -> ColumnHarms:
    """A number is off by about half a standard deviation, and anything else is miscoded."""
    rows = RawRows(model, X)
    notes = training_notes(model, rows.as_given(rows.frame))
    share = check_number(option("share"), share, at_least=0, at_most=1)
    view = ModelView.of_sum(model, "A ranking of the columns by harm")
    flexible, n_rows = view.kernel_term is not None, len(rows.frame)
    masses = check_sample_weight(sample_weight, n_rows)
    most = (_MOST_KERNEL_SCORES if flexible else _MOST_SCORES) // len(view.constants)
    drawn = np.random.default_rng(0).permutation(np.flatnonzero(masses))
    some = np.sort(drawn[: max(most, _FEWEST_ROWS)])
    if len(some) < len(drawn):
        notes.append(
            f"These figures are for {len(some):,} of the {n_rows:,} rows, drawn at random."
        )
    outcome, typed = view.outcome, view.read(drawn_rows := rows.as_given(rows.frame.iloc[some]))
    adversary, masses = ToleranceAdversary(view, typed, splits=0), masses[some]
    labels = None if y is None else outcome.checked_labels(y, n_rows)[some]
    targets = adversary.target(outcome, labels, outcome.offsets(drawn_rows), masses)
    names = _weightiest(adversary, _MOST_KERNEL_COLUMNS if flexible else _MOST_COLUMNS)
    if len(names) < len(typed):
        notes.append(f"Of the {len(typed):,} columns, the {len(names)} weightiest were tried.")
    found, budget, tried = {}, share_budget(masses, share), {}
    cost_name = None if y is None else outcome.cost_name(targets)
    for name in names:
        seen = usual_values(view, term := view.terms[name], typed[name])
        tolerance = _modest(term, seen or ColumnProfile.of(typed[name], masses / masses.sum()))
        tried[name] = tolerance
        cells, narrowing = column_range(term, typed[name], tolerance, seen)
        worst = adversary.worst([cells], targets, priced=cost_name is not None)
        found[name] = {
            "tolerance": tolerance.text(narrowing, term.encoding),
            "error": worst.error.mean_bound(masses, budget),
            "stable": np.average(adversary.stable([cells], worst, targets), weights=masses),
            "loss": worst.loss.mean_bound(masses, budget),
            "cost": worst.cost.mean_bound(masses, budget),
        }
    columns = pd.DataFrame.from_dict(found, "index").sort_values(["cost", "loss"], ascending=False)
    before, now = (each.mean_bound(masses, 0.0) for each in (worst.error, worst.cost))
    top = columns.index[0]
    remedy = remedy_for(view, {top: tried[top]}, share, now, found[top]["cost"])
    columns = columns.drop(columns=["loss", *["cost"] * (cost_name is None)])
    cost = cost_name, None if cost_name is None else now
    is_bound = flexible or bool(share < 1 and np.ptp(masses))  # whole rows may not fill the share
    return ColumnHarms(
        outcome, y is not None, share, len(some), before, columns, is_bound, notes, remedy, *cost
    )


def _weightiest(adversary: ToleranceAdversary, count: int) -> list[str]:
    """By the spread of a column's own term, and of its share of the kernel term."""
    terms, kernel, typed = adversary.view.terms, adversary.kernel, adversary.typed
    if len(typed) <= count:
        return list(typed)
    sizes: Array = np.array([x.scores(typed[name]).std(0).max() for name, x in terms.items()])
    for pair in adversary.view.pairs:
        sizes += np.isin(list(terms), pair.columns) * pair.scores(*pair.cells(typed)).std(0).max()
    if kernel is not None:
        spreads = (kernel.term.inputs(typed) * kernel.term.stretch).var(axis=0)
        own = [spreads[kernel.term.shared(term)[0]].sum() for term in terms.values()]
        sizes += kernel.spread * np.sqrt(np.array(own) / (spreads.sum() or 1.0))
    return [list(typed)[place] for place in np.argsort(-sizes, kind="stable")[:count]]


def _modest(term: Term, seen: ColumnProfile) -> Tolerance:
    encoding = term.encoding
    if not isinstance(encoding, NumberEncoding) or encoding.two_valued:
        return Tolerance(np.inf)
    if seen.quantiles is None or seen.spread == 0:
        return Tolerance(0.0)
    lower, upper = np.quantile(seen.quantiles, [0.25, 0.75])
    spread = min(seen.spread, (upper - lower) / _NORMAL_QUARTILES or np.inf)
    size = float(f"{_SPREADS * spread:.1g}")
    return Tolerance(max(size, 1.0) if seen.whole else size)
