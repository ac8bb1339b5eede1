"""The one way to look inside a model: a pipeline, a search, an Auto model or a loaded file."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from steadfit.core.arrays import Array
from steadfit.core.checks import check_new_rows
from steadfit.core.errors import InputError
from steadfit.core.moments import column_moments
from steadfit.fitted.prepared import PreparedModel, TrainingSummary, numbered_names
from steadfit.fitted.terms import (
    KernelTerm,
    PairTerm,
    Term,
    Typed,
    count_rows,
    pair_terms_of,
    terms_of,
)
from steadfit.metric_learning.learners.base import MetricLearner
from steadfit.models.linear import WassersteinModel
from steadfit.models.outcome import outcome_of
from steadfit.outcomes import OUTCOMES, Outcome, kind_of
from steadfit.outcomes.assessment import Assessment
from steadfit.preparation.encodings import Encoding, NumberEncoding
from steadfit.preparation.table import TablePreparation
from steadfit.priors.basis import Basis
from steadfit.priors.posterior import Posterior


@dataclass(frozen=True, eq=False)
class ModelView:
    """Scores have shape (rows, scores). `outcome` says what they mean."""

    model: Any  # as it was given
    final: Any  # the estimator that does the predicting
    steps: tuple[Any, ...]  # the transformers in front of it
    prepared: PreparedModel | None  # the Auto model or its like, which holds `final`
    holder: Any  # the same, or the named method around it, which says how it was trained

    @classmethod
    def of(cls, model: Any) -> Self:
        steps: list[Any] = []
        given, prepared, holder = model, None, None
        while True:
            if isinstance(model, FrozenEstimator):
                model = model.estimator
            elif isinstance(model, Pipeline):
                steps += [step for _, step in model.steps[:-1] if step not in (None, "passthrough")]
                model = model[-1]
            elif hasattr(model, "best_estimator_"):
                model = model.best_estimator_
            elif isinstance(getattr(model, "estimator_", None), PreparedModel):
                holder, model = model, model.estimator_
            elif isinstance(model, PreparedModel):
                check_is_fitted(model)
                steps += [model.preparation_, *filter(None, [model.basis_])]
                prepared, model = model, model.model_
            else:
                return cls(given, model, tuple(steps), prepared, holder or prepared)

    @classmethod
    def of_predictor(cls, model: Any) -> Self:
        if not (hasattr(model, "predict") and hasattr(model, "fit")):
            advice = " Give its model; evaluate takes points=True." * hasattr(model, "totals")
            raise InputError(
                f"The model must be a fitted estimator that predicts; got a {type(model).__name__}."
                + advice
            )
        check_is_fitted(model)
        return cls.of(model)

    @classmethod
    def of_sum(cls, model: Any, purpose: str) -> Self:
        """For a caller that needs `terms`. `purpose` names it in the refusal of other models."""
        view = cls.of(model)
        if reason := view.why_no_sum:
            raise InputError(f"{purpose} {reason}")
        check_is_fitted(view.final)
        return view

    @cached_property
    def outcome(self) -> Outcome:
        return outcome_of(self.final, getattr(self.prepared, "decision_", None))

    @property
    def training(self) -> TrainingSummary | None:
        """A bare estimator, and an Auto model in a format-1 file, have none."""
        return getattr(self.holder, "training_", None)

    @property
    def kind(self) -> type[Outcome]:
        """That of its task, which an ordinal method that was given two classes does not share."""
        if self.training is None:
            return kind_of(self.model, self.final)
        is_own = self.outcome.task == self.training.task
        return type(self.outcome) if is_own else OUTCOMES[self.training.task]

    @property
    def method(self) -> str:
        """The name of one of our methods, or else of the estimator's class."""
        return getattr(self.holder, "method", "auto") if self.holder else type(self.final).__name__

    @property
    def shape(self) -> str | None:
        """That an Auto model was asked for."""
        return getattr(self.prepared, "shape", None)

    @property
    def settings(self) -> dict[str, Any]:
        """That the model fixes for an assessment, such as its levels or its threshold."""
        own = np.asarray(getattr(self.final, "levels_", [])).tolist()
        levels = self.training.levels if self.training else own
        return self.kind.assessment.settings_of(self.model, self.holder, levels)

    def assess(self, X: Any, truth: Array, levels: Any = None, **fields: Any) -> Assessment:
        """`levels` are those of these rows, where they may be more than the model's."""
        fields = self.settings | ({"levels": levels} if levels else {}) | fields
        if self.prepared is not None and self.outcome.exposures:
            fields["offsets"] = self.outcome.offsets(self.raw_table(X))
        return self.kind.assessment.of(self.model, X, truth, **fields)

    @property
    def positive(self) -> Any:
        """Of two classes, the one that sentences speak of; otherwise None."""
        return getattr(self.prepared, "positive_", self.outcome.positive)

    @property
    def profile(self) -> Any:
        return getattr(self.prepared, "profile_", None)

    @property
    def posterior(self) -> Posterior | None:
        return getattr(self.prepared, "posterior_", None)

    @property
    def basis(self) -> Basis | None:
        return getattr(self.prepared, "basis_", None)

    @property
    def first(self) -> Any:
        """The estimator that meets the user's table."""
        return self.steps[0] if self.steps else self.final

    @property
    def had_weights(self) -> bool:
        return self.profile is not None and bool(self.profile.had_weights)

    @property
    def subjects_column(self) -> Hashable | None:
        """That of training's groups, if those were many and their rows alike."""
        columns = () if self.profile is None else self.profile.columns.values()
        were_subjects = any(each.design_effect > 1 for each in columns)
        return getattr(self.model, "group_name_", None) if were_subjects else None

    def subjects_in(self, X: Any) -> Hashable | None:
        """That column's name, if X has it, whole and with several subjects."""
        if (name := self.subjects_column) is None or name not in getattr(X, "columns", ()):
            return None
        codes = pd.factorize(np.asarray(X[name]))[0]
        return name if codes.min() == 0 < codes.max() else None

    def refuse_wild(self, X: Any, y: Any, weights: Any = None) -> None:
        """A code among new rows' answers would decide every figure. A bare estimator takes any."""
        if y is not None and self.prepared is not None:
            self.outcome.refuse_wild(X, y, weights)

    def checked_offsets(self, X: Any) -> Array | None:
        """The outcome's `offsets`, once any exposure has been compared with those of training."""
        if (exposure := next(iter(self.outcome.exposures), None)) is None:
            return None
        values = exposure.read(X)
        if self.profile is not None:
            exposure.check_range(values, X, self.profile.exposures[exposure.name].quantiles)
        return np.asarray(np.log(values))

    def part(self, attribute: str, meaning: str) -> Any:
        """An attribute of `final` that only some models have."""
        if (value := getattr(self.final, attribute, None)) is None:
            raise InputError(
                f"This {type(self.prepared or self.final).__name__} has no {meaning} to show."
            )
        return value

    def with_posterior(self, purpose: str) -> tuple[PreparedModel, Posterior]:
        """Refuses a model that has none, and says what would give it one."""
        if self.prepared is None or self.shape is None:
            raise InputError(
                f"{purpose} needs to know how sure the coefficients are, which only an Auto model "
                "records; refit to use this, with the method auto."
            )
        return self.prepared, self.prepared.required("posterior_", purpose)

    def raw_table(self, X: Any) -> Any:
        """The rows as `prepared` gets them, after any steps in front of it."""
        if self.prepared is None:
            return X
        for step in self.steps[: self.steps.index(self.prepared.preparation_)]:
            X = step.transform(X)
        return X

    # The features that `final` sees

    def design_matrix(self, X: Any) -> Any:
        """The rows as `final` sees them."""
        for step in self.steps:
            X = step.transform(X)
        return X

    def feature_names(self) -> list[str] | None:
        """Those of the design matrix, if its columns have any."""
        if hasattr(self.final, "feature_names_in_"):
            return list(self.final.feature_names_in_)
        names = None
        for step in self.steps:
            if not hasattr(step, "get_feature_names_out"):
                return None
            names = step.get_feature_names_out(names)
        return None if names is None else [str(name) for name in names]

    def feature_spreads(self, X: Any) -> Array:
        rows = check_new_rows(self.final, self.design_matrix(X), accept_sparse="csr")
        return column_moments(rows).spread

    @property
    def kernel_map(self) -> Any:
        """Of a Wasserstein model with a kernel, whose `coefficients` are on this map's features."""
        return getattr(self.final, "kernel_map_", None)

    @property
    def coefficients(self) -> Array:
        """(scores, features)."""
        own = self.final.kernel_coef_ if self.kernel_map else self.part("coef_", "coefficients")
        return np.atleast_2d(np.asarray(own.toarray() if sparse.issparse(own) else own, float))

    @property
    def intercepts(self) -> Array:
        return np.asarray(np.zeros(len(self.coefficients)) + np.ravel(self.final.intercept_))

    # The score as a sum over the raw columns

    @property
    def why_no_sum(self) -> str:
        """Empty if the score is such a sum. Only then may what follows be used."""
        is_ours = isinstance(self.final, WassersteinModel)
        if not is_ours or self.kernel_map:
            return (
                "needs a model whose score adds up over its columns: an Auto model or a linear "
                f"Wasserstein model. This is a {type(self.final).__name__}"
                f"{' with a kernel' * is_ours}."
            )
        steps = list(self.steps)
        while steps and isinstance(steps[-1], MetricLearner | Basis):
            steps.pop()
        if len(steps) > 1 or (steps and not isinstance(steps[0], TablePreparation)):
            return f"cannot see through a {type(steps[0]).__name__} step."
        return ""

    @cached_property
    def encodings(self) -> list[Encoding]:
        if isinstance(first := self.first, TablePreparation):
            return first.encodings_
        names = getattr(first, "feature_names_in_", numbered_names(first))
        return [NumberEncoding(name, False, (), 0.0, None, False, False) for name in names]

    @property
    def exposures(self) -> list[NumberEncoding]:
        """Of any column that is read as well, but is no input of the score."""
        return [
            NumberEncoding(x.name, False, (), 0.0, None, False, False, notation=x.notation)
            for x in self.outcome.exposures
        ]

    @property
    def columns(self) -> list[str]:
        """The raw columns that a prediction needs."""
        return [each.name for each in (*self.encodings, *self.exposures)]

    @cached_property
    def terms(self) -> dict[str, Term]:
        """Those in one column, by its name."""
        return {each.name: each for each in terms_of(self.encodings, self.basis, self._sum[0])}

    @cached_property
    def pairs(self) -> list[PairTerm]:
        """The terms in two columns. A model that has a kernel term has none."""
        if self.basis is None:
            return []
        return pair_terms_of([*self.terms.values()], self.basis, self._sum[0])

    @cached_property
    def kernel_term(self) -> KernelTerm | None:
        if (basis := self.basis) is None or basis.kernel is None:
            return None
        assert basis.kernel_inputs is not None
        coefficients = self._sum[0][:, len(basis.sources) :]
        return KernelTerm(basis.kernel, basis.kernel_inputs, coefficients, [*self.terms.values()])

    @property
    def constants(self) -> Array:
        """What the terms are added to."""
        return self._sum[1]

    def read(self, X: Any) -> Typed:
        """The columns that the score needs, in their own units."""
        if isinstance(first := self.first, TablePreparation):
            return first.read(X)
        names = [each.name for each in self.encodings]
        named = hasattr(first, "feature_names_in_") and {*names} <= {*getattr(X, "columns", ())}
        return dict(zip(names, check_new_rows(first, X[names] if named else X).T, strict=True))

    def features(self, typed: Typed) -> Array:
        """The design matrix, which a posterior speaks of."""
        prepared = np.hstack([each.encode(typed[each.name]) for each in self.encodings])
        return prepared if self.basis is None else self.basis.transform(prepared)

    def interactions(self, typed: Typed) -> Array:
        """The kernel term, or the sum of the pairs."""
        if self.kernel_term is not None:
            return self.kernel_term.scores(typed)
        none = np.zeros((count_rows(typed), len(self.constants)))
        return sum((pair.scores(*pair.cells(typed)) for pair in self.pairs), none)

    def scores(self, typed: Typed) -> Array:
        return self.summed_scores(typed, np.ones(count_rows(typed)))[0]

    def summed_scores(self, typed: Typed, masses: Array) -> tuple[Array, Array, Array]:
        """Each row's scores; and the weighted sums of each term, and of the interactions."""
        interactions = self.interactions(typed)
        scores, sums = self.constants + interactions, []
        for term in self.terms.values():
            scores += (part := term.scores(*term.cells(typed)))
            sums.append(masses @ part)
        return scores, np.array(sums), masses @ interactions

    @cached_property
    def _sum(self) -> tuple[Array, Array]:
        """The coefficients and intercepts, with any metric learners in front folded in."""
        coefficients, intercepts = self.coefficients, self.intercepts
        for learner in reversed([x for x in self.steps if isinstance(x, MetricLearner)]):
            coefficients = coefficients @ learner.components_
            intercepts = intercepts - coefficients @ learner.offset_
        return coefficients, intercepts
