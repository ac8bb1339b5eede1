"""Everything that a comparison fits on one split: the model, its rivals and its controls."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from steadfit.auto.methods import METHODS, uses_privileged
from steadfit.auto.models import AutoClassifier
from steadfit.auto.search import SHAPES
from steadfit.auto.table_model import TableModel, fit_method
from steadfit.auto.wishes import Wishes
from steadfit.baselines.rows import BaselineRows
from steadfit.core.arrays import Array
from steadfit.core.checks import check_sample_weight
from steadfit.core.errors import InputError
from steadfit.core.folds import Fold
from steadfit.core.threads import blas_threads_for
from steadfit.evaluation.labelled import row_weights
from steadfit.evaluation.price import stressed
from steadfit.fitted.view import ModelView
from steadfit.outcomes import Outcome
from steadfit.outcomes.assessment import Assessment
from steadfit.preparation.findings import ABOUT_SHIFTS
from steadfit.preparation.tasks import Problem

RIVAL_TITLES = {
    "linear": "Shape: linear",
    "curves": "Shape: curves",
    "flexible": "Shape: flexible",
    "shuffled": "Privileged columns shuffled",
    "unprivileged": "Privileged columns left out",
    "shuffled_judgements": "Judgements shuffled",
    "unjudged": "Judgements left out",
    "plain": "Not hardened",
    "unpaired": "Interactions left out",
    "all_columns": "With all the columns",
    "hazards": "Proportional hazards",
    "odds": "Proportional odds",
}
FEWER = "columns_"  # and a number: the key of the model with only that many of its columns
_MOST_SIZES = 8


@dataclass(frozen=True, eq=False)
class Contest:
    problem: Problem
    whole: Array | None  # a code for the rows that no split may part
    method: str
    settings: dict[str, Any]  # for `fit_method`
    with_shapes: bool
    seed: int
    kind: type[Outcome] | None = None  # that all splits are scored as, if they might differ

    def settled(self) -> Self:
        """Each split chooses from its own rows, so the whole table says how all are scored."""
        if self.method != "auto" or not self.problem.kind.is_chosen_by_fit:
            return self
        with warnings.catch_warnings(action="ignore"):
            model = fit_method(self.problem, "auto", random_state=self.seed, **self.settings)
        return replace(self, kind=ModelView.of(model).kind)

    @property
    def shape(self) -> str | None:
        """The model's own, if it is one of the three that are compared."""
        shape: str = self.settings.get("shape") or AutoClassifier().shape
        return shape if self.method == "auto" else None

    @property
    def _is_short(self) -> bool:
        count = self.settings.get("max_columns")
        return count is not None and count < self.problem.features.shape[1]

    def run(self, split: Fold) -> tuple[dict[str, Assessment], list[str], dict[str, Any]]:
        """Every contender's held-out predictions, the warnings, and a part of the `Price`."""
        train, test = self.problem.rows(split[0]), self.problem.rows(split[1])
        weights = row_weights(self.problem)
        weights = None if weights is None else weights[split[1]]

        def assessed(model: TableModel) -> Assessment:
            X, truth = test.features, test.target.to_numpy()
            if self.kind is not None:
                offsets = model.outcome_.offsets(X)
                return self.kind.assessment.of(model, X, truth, weights=weights, offsets=offsets)
            return ModelView.of(model).assess(X, truth, test.levels, weights=weights)

        with warnings.catch_warnings(record=True) as raised, blas_threads_for(train.features.size):
            warnings.simplefilter("always")
            warnings.filterwarnings("ignore", ABOUT_SHIFTS)  # the figures show what they cost
            model = self._fitted(train, self.method)
            shapes = [shape for shape in SHAPES if self.with_shapes and shape != self.shape]
            others = {shape: self._fitted(train, "auto", shape=shape) for shape in shapes}
            linear = model
            if self._is_short:  # the baselines get every column
                linear = self._fitted(
                    train, "auto", shape="linear", max_columns=None, interactions=None
                )
            elif self.shape not in (None, "linear"):  # curves leave the columns' tails untamed
                linear = others.get("linear") or self._fitted(train, "auto", shape="linear")
            X, X_new = (
                np.asarray(linear.preparation_.transform(p.features)) for p in (train, test)
            )
            found = {"model": (own := assessed(model))}
            y, labels = own.for_baselines(train.target.to_numpy())
            masses = check_sample_weight(train.weights, len(y))
            new_exposures: Any = 1
            for exposure in ModelView.of(model).outcome.exposures:  # baselines learn the rate
                exposures, new_exposures = (exposure.read(p.features) for p in (train, test))
                y, masses = y / exposures, masses * exposures
            whole = None if self.whole is None else self.whole[split[0]]
            rows = BaselineRows(X, y, labels, masses / masses.mean(), whole, self.seed)
            for key, baseline in own.baselines.items():
                if key != "trees" or self.with_shapes:
                    found[key] = own.forecast(
                        new_exposures * baseline.forecast(rows, X_new), labels
                    )
            warnings.simplefilter("ignore")  # a shuffled control is meant to learn nothing
            others |= self._relatives(train, model)
            others |= self._controls(train, [self.seed, *split[1][:8]])
            found |= {key: assessed(other) for key, other in others.items()}
            is_priced = "plain" in others and own.figures[own.leading[0]] is not None
            # A split that chose another distribution has its loss in other units.
            is_priced &= self.kind is None or ModelView.of(model).kind is self.kind
            both = {"plain": others["plain"], "model": model} if is_priced else {}
            price = {key: stressed(x, test, weights, self.settings) for key, x in both.items()}
        found["guess"] = own.guessed(own.under_rule(model.guess_))
        return found, [str(x.message) for x in raised], price

    def _fitted(self, train: Problem, method: str, **changes: Any) -> TableModel:
        settings = self.settings | changes
        if changes.get("shape") == "flexible":  # whose kernel term takes their place
            settings["interactions"] = None
        if settings.get("judgements") is not None:
            settings["judgements"] = settings["judgements"].among(row_ids(train))
        try:
            return fit_method(train, method, random_state=self.seed, **settings)
        except InputError as error:
            # A fault that the whole table has too is no fault of the split.
            fit_method(self.problem, self.method, random_state=self.seed, **self.settings)
            raise InputError(
                f"With some rows held out, the rest cannot be fitted. {error}"
            ) from None

    def _relatives(self, train: Problem, model: TableModel) -> Iterator[tuple[str, TableModel]]:
        """With fewer columns, in the order that this split chose; with all; and without pairs."""
        if self.method != "auto":
            return
        wishes = Wishes.of(model, model.preparation_)
        if self._is_short:
            order = getattr(
                model, "column_order_", [*dict.fromkeys(wishes.kept + model.preparation_.columns_)]
            )
            fewest, most = max(len(wishes.kept), 1), self.settings["max_columns"]
            sizes = np.arange(fewest, most)
            if len(sizes) > _MOST_SIZES:
                sizes = np.unique(np.geomspace(fewest, most - 1, _MOST_SIZES).round().astype(int))
            for size in sizes.tolist():
                fewer = self._fitted(train, "auto", max_columns=size, keep=order[:size])
                yield f"{FEWER}{size}", fewer
            yield "all_columns", self._fitted(train, "auto", max_columns=None)
        if wishes.pairs or wishes.find_pairs:
            yield "unpaired", self._fitted(train, "auto", interactions=None, keep=wishes.kept)

    def _controls(self, train: Problem, seeds: list[int]) -> Iterator[tuple[str, TableModel]]:
        rng, method = np.random.default_rng(seeds), self.method
        for key, changes in train.kind.variants(self.settings).items():
            yield key, self._fitted(train, method, **changes)
        if self.settings.get("tolerances") is not None:
            yield "plain", self._fitted(train, method, tolerances=None, tolerance_share=None)
        if train.privileged is not None and uses_privileged(method):
            order = rng.permutation(len(train.privileged))
            shuffled = train.privileged.iloc[order].set_axis(train.privileged.index)
            yield "shuffled", self._fitted(replace(train, privileged=shuffled), method)
            relative = METHODS[method].without_privileged or method
            yield "unprivileged", self._fitted(replace(train, privileged=None), relative)
        if (judgements := self.settings.get("judgements")) is not None:
            # Shuffled among the training rows, so that the control has just as many.
            wrong = judgements.among(row_ids(train)).shuffled(rng)
            yield "shuffled_judgements", self._fitted(train, method, judgements=wrong)
            yield "unjudged", self._fitted(train, method, judgements=None)


def row_ids(problem: Problem) -> Any:
    return problem.features.index if problem.row_ids is None else problem.row_ids
