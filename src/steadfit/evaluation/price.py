"""What hardening gains and costs: the plain and the hardened model on the same held-out rows."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from steadfit.core.arrays import Array
from steadfit.core.wording import share_text
from steadfit.evaluation.verdicts import Difference, paired_difference
from steadfit.figures.catalogue import FIGURES
from steadfit.fitted.view import ModelView
from steadfit.preparation.tasks import Problem
from steadfit.shift.tolerance_certificate import certify_tolerances

TITLES = {"plain": "Plain", "model": "Hardened"}
_FIGURES = {
    "loss": "Loss as the rows stand",
    "worst_loss": "Worst-case loss",
    "cost": "Cost as the rows stand",
    "worst_cost": "Worst-case cost",
    "deviance": "Deviance as the rows stand",
    "worst_deviance": "Worst-case deviance",
    "stable": "Decisions that cannot flip",
    "width": "Mean range of a prediction",
}


def stressed(
    model: Any, rows: Problem, weights: Array | None, settings: dict[str, Any]
) -> dict[str, float] | None:
    """One split's figures; None if the model knows none of these rows' classes."""
    outcome, y = ModelView.of(model).outcome, rows.target.to_numpy()
    if not (known := ~outcome.unseen(outcome.checked_labels(y, len(y)))).any():
        return None
    weights, share = None if weights is None else weights[known], settings.get("tolerance_share")
    X, y = rows.features[known], y[known]
    found = certify_tolerances(model, X, y, settings["tolerances"], share, weights)
    figures = {"loss": found.loss_before, "worst_loss": found.loss}
    cost = found.cost_name if found.cost_name in _FIGURES else "cost"
    figures |= {cost: found.cost_before, f"worst_{cost}": found.cost}
    if outcome.phrases.in_shares or found.score_range is None:
        figures["stable"] = float(np.average(found.stable, weights=weights))
    else:
        figures["width"] = float(np.average(np.diff(found.score_range)[:, 0], weights=weights))
    return {name: value for name, value in figures.items() if value is not None}


@dataclass(frozen=True, eq=False)
class Price:
    figures: dict[str, dict[str, float]]  # of "plain" and of "model": the means over the splits
    differences: dict[str, Difference]  # of the two losses: the hardened minus the plain

    @classmethod
    def of(cls, splits: list[dict[str, Any]], test_to_train: float) -> Self | None:
        """From each split's `stressed` figures of both models, where there are any."""
        if len(splits := [each for each in splits if each and all(each.values())]) < 2:
            return None
        plain, own = (
            {name: np.array([each[key][name] for each in splits]) for name in splits[0][key]}
            for key in TITLES
        )
        means = ({name: float(x.mean()) for name, x in each.items()} for each in (plain, own))
        differences = {
            name: paired_difference(own[name] - plain[name], test_to_train, higher_is_better=False)
            for name in ("loss", "worst_loss")
        }
        return cls(dict(zip(TITLES, means, strict=True)), differences)

    @property
    def verdict(self) -> str:
        def change(name: str) -> str:
            gap, plain = self.differences[name], self.figures["plain"][name]
            doubt = " (which could be chance)" * (gap.outcome not in ("better", "worse"))
            way = "raises" if gap.mean > 0 else "lowers"
            return f"{way} {{}} by {share_text(abs(gap.mean) / (plain or 1.0))}{doubt}"

        worst, clean = change("worst_loss"), change("loss")
        return (
            f"Hardening {worst.format('the worst-case loss')}, and "
            f"{clean.format('the loss on the rows as they stand')}."
        )

    def table(self) -> list[list[str]]:
        """As text, with its header."""
        rows = [["", *TITLES.values()]]
        for name in self.figures["model"]:
            text = share_text if name == "stable" else FIGURES["rmse"].format
            rows.append([_FIGURES[name], *(text(self.figures[key][name]) for key in TITLES)])
        return rows

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)
