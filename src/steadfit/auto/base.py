"""The fit that the three Auto models share."""

from abc import ABC, abstractmethod
from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from steadfit.auto.candidates import candidate_names
from steadfit.auto.directions import direction_notes, prepared_signs
from steadfit.auto.fit_data import FitData, weighted_rows
from steadfit.auto.linear import plan_linear
from steadfit.auto.plan import Plan
from steadfit.auto.responses import Response
from steadfit.auto.ridge import RidgePath
from steadfit.auto.search import settle
from steadfit.auto.shaped import plan_shaped
from steadfit.auto.teaching import teach
from steadfit.certificates.profile import Profile
from steadfit.errors import InputError, warn
from steadfit.numerics.arrays import Array
from steadfit.numerics.threads import blas_threads_for
from steadfit.preparation.prepared import PreparedModel, TrainingSummary
from steadfit.preparation.privileged import prepare_privileged
from steadfit.preparation.table import TablePreparation
from steadfit.validation.checks import (
    Seed,
    check_choice,
    check_groups,
    check_training_data,
    fixed_seed,
    forget_fit,
)
from steadfit.validation.decisions import threshold_notes
from steadfit.validation.judgements import (
    Judgements,
    check_judgements,
    check_row_ids,
    warn_of_absent_ids,
)
from steadfit.validation.scoring import Guess

SHAPES = ("linear", "curves", "flexible")


class AutoModel(PreparedModel, ABC):
    __metadata_request__fit: ClassVar = {"X_privileged": True, "groups": True, "row_ids": True}

    def __init__(
        self,
        *,
        shape: str = "linear",
        monotonic_cst: Any = None,
        judgements: Judgements | None = None,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.shape = shape
        self.monotonic_cst = monotonic_cst
        self.judgements = judgements
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        X_privileged: Any = None,
        groups: ArrayLike | None = None,
        row_ids: ArrayLike | None = None,
    ) -> Self:
        """Prepare the table, learn a metric and a radius, and fit one model.

        Parameters
        ----------
        X : data frame or array
            Numbers, text, booleans and dates, with or without missing cells.
        y : array of shape (n_rows,)
        sample_weight : array of shape (n_rows,), optional
            Each row's mass. Only the ratios count, and a row of weight 0 is left out.
        X_privileged : data frame or array, optional
            Columns known for training rows only, in the order of X; cells and rows may be empty.
            Prediction never needs them.
        groups : array of shape (n_rows,), optional
            A site, subject or year. Whole groups are then held out, to tune for a new one.
        row_ids : array of shape (n_rows,), optional
            The ids that `judgements` use, if they are not the frame's index.
        """
        check_choice("shape", self.shape, SHAPES)
        if self.n_jobs is not None and not (isinstance(self.n_jobs, Integral) and self.n_jobs):
            raise InputError(f"n_jobs must be None or a non-zero integer; got {self.n_jobs!r}.")
        ids = self._checked_ids(X, row_ids)
        weights, (X, y, X_privileged, groups, ids) = weighted_rows(
            sample_weight, X, y, X_privileged, groups, ids
        )
        seed, preparation = fixed_seed(self.random_state), TablePreparation().fit(X)
        rows, labels = check_training_data(self, np.asarray(preparation.transform(X)), y)
        self._start_from(preparation)  # that recorded the prepared columns
        try:
            model, response = self._start(y, labels)
            data = FitData(
                X,
                labels,
                replace(response, weights=weights),
                prepare_privileged(X_privileged, len(rows)),
                prepare_privileged(X_privileged, len(rows), keep_gaps=True),
                check_groups(groups, len(rows)),
                None if self.judgements is None else self.judgements.by_position(ids),
                self._signs(preparation, response),
                seed,
                self.n_jobs,
            )
            with blas_threads_for(rows.size):
                if self.shape == "linear":
                    plan = plan_linear(data, preparation, rows, self._candidate_names)
                else:
                    plan = plan_shaped(data, preparation, rows, kernel=self.shape == "flexible")
                self._carry_out(plan, model, data)
        except BaseException:
            forget_fit(self)
            raise
        levels = self.levels_.tolist() if response.task == "ordinal" else None
        guess = Guess.from_target(
            labels if response.classify else response.values, response.task, levels, weights
        )
        name = getattr(y, "name", None)
        name = name if isinstance(name, str | int) else None
        self.training_ = TrainingSummary(response.task, levels, name, len(rows), guess)
        if response.task == "binary":
            self.fit_notes_ += threshold_notes(labels, weights, self.decision_)
        self.fit_notes_ += direction_notes(self)
        self.profile_ = Profile.of(self, X, weights)
        return self

    def _checked_ids(self, X: Any, row_ids: ArrayLike | None) -> Array | None:
        if self.judgements is None:
            if row_ids is not None:
                warn("row_ids is not used: there are no judgements.")
            return None
        ids = check_row_ids(X, row_ids, len(X))
        warn_of_absent_ids(check_judgements(self.judgements), ids)
        if len(self.judgements) and not len(self.judgements.among(ids)):
            warn("None of the judgements is among these rows. Check that their ids are the rows'.")
        return ids

    def _signs(self, preparation: TablePreparation, response: Response) -> Array | None:
        signs = prepared_signs(self.monotonic_cst, preparation)
        if signs is not None and response.task == "multiclass":
            raise InputError(
                "A monotone effect needs one score, but three or more unordered classes have a "
                "score each. If the classes have an order, fit an ordinal model."
            )
        towards_first = self.decision_ is not None and self.decision_.positive == 0
        return -signs if signs is not None and towards_first else signs

    def _carry_out(self, plan: Plan, model: Any, data: FitData) -> None:
        features, metric = plan.features, plan.choice.metric
        self.preparation_, self.basis_ = plan.preparation, plan.basis
        self.candidates_, self.fit_notes_ = plan.choice.candidates, list(plan.notes)
        ridge = RidgePath(features, data.response, metric, plan.signs)
        if plan.choice.trial is None:
            fit = ridge.fit(ridge.mode_spread)
        else:
            fit, self.path_ = settle(ridge, plan.choice.trial)
        self.posterior_ = ridge.posterior(fit, np.random.default_rng(data.seed), plan.freedom)
        del ridge  # its copy of the features makes room for the model's own

        labels, response = data.labels, data.response
        if data.privileged is not None:
            lesson = teach(data, plan, fit.spread)
            self.fit_notes_.append(lesson.note)
            if lesson.weight:
                repeated, response = lesson.softened(response)
                features, labels = features[repeated], data.labels_of(response)
                # The student's share of the labels has no noise for a penalty to hold back.
                spread = fit.spread / np.sqrt(1 - lesson.weight)
                fit = RidgePath(features, response, metric, plan.signs).fit(spread)
        model.set_params(metric=metric, radius=fit.radius, monotonic_cst=plan.signs)
        self.model_ = model.fit(features, labels, response.weights)

    def _candidate_names(self, **available: bool) -> list[str]:
        return candidate_names(**available)

    @abstractmethod
    def _start(self, y: ArrayLike, target: Array) -> tuple[Any, Response]:
        """The model to fit and what to tune for, from the target as given and as checked."""
