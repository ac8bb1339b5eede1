"""The fit that the Auto models share."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from steadfit.auto.directions import direction_notes, prepared_signs, warn_if_contradicted
from steadfit.auto.fit_data import FitData, GivenRows, ReadRows, scarcity_notes
from steadfit.auto.hardening import Fears, Hardener
from steadfit.auto.importance import term_sizes
from steadfit.auto.ridge import RidgePath
from steadfit.auto.search import SHAPES, Plan, search
from steadfit.auto.short import Selection, select_columns
from steadfit.auto.teaching import teach
from steadfit.auto.wishes import Wishes
from steadfit.core.arrays import Array
from steadfit.core.checks import (
    Seed,
    check_choice,
    check_groups,
    check_training_data,
    fixed_seed,
    forget_fit,
    warn_of_unaligned,
)
from steadfit.core.errors import InputError, warn
from steadfit.core.fields import Fields
from steadfit.core.threads import blas_threads_for
from steadfit.core.wording import counted
from steadfit.fitted.prepared import PreparedModel, TrainingSummary
from steadfit.fitted.profile import Profile
from steadfit.metric_learning.judgements import (
    Judgements,
    check_judgements,
    check_row_ids,
    warn_of_absent_ids,
)
from steadfit.outcomes import Target
from steadfit.outcomes.labels import name_of
from steadfit.preparation.copies import copies_among
from steadfit.preparation.privileged import prepare_privileged
from steadfit.preparation.subjects import find_subjects
from steadfit.preparation.table import TablePreparation


@dataclass(kw_only=True, eq=False, repr=False)
class AutoModel(PreparedModel, ABC):
    """A field here or in a subclass is a parameter, which `compare` and `TableModel` take too."""

    __metadata_request__fit: ClassVar = {"X_privileged": True, "groups": True, "row_ids": True}

    _fields = Fields(sometimes="hardening_")  # absent before format 3

    shape: str = "curves"
    max_columns: int | None = None
    keep: Any = None
    interactions: Any = None
    monotonic_cst: Any = None
    tolerances: dict[Any, Any] | None = None
    tolerance_share: float = 1.0
    judgements: Judgements | None = None
    random_state: Seed = 0
    n_jobs: int | None = None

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
            A site, subject or year. Whole groups are then held out, to tune for a new one. By
            default, a subject or id column of X that repeats gives the groups.
        row_ids : array of shape (n_rows,), optional
            The ids that `judgements` use, if they are not the frame's index.
        """
        check_choice("shape", self.shape, SHAPES)
        if self.n_jobs is not None and not (isinstance(self.n_jobs, Integral) and self.n_jobs):
            raise InputError(f"n_jobs must be None or a non-zero integer; got {self.n_jobs!r}.")
        warn_of_unaligned(
            X, y=y, sample_weight=sample_weight, X_privileged=X_privileged, groups=groups
        )
        given = GivenRows(X, y, X_privileged, groups, self._checked_ids(X, row_ids))
        try:
            self._fit(given.weighted(sample_weight))
        except BaseException:
            forget_fit(self)
            raise
        return self

    def _fit(self, given: GivenRows) -> None:
        tamed, typed, labels = self._read(given)
        n_rows, is_weighted, judgements = len(labels), given.counts is not None, self.judgements
        copies = copies_among([*typed.values(), *labels.reshape(n_rows, -1).T])
        fears = Fears.read(self.tolerances, self.tolerance_share, given, tamed)
        if judgements is not None:
            judgements = judgements.by_position(given.ids, copies)
        if copies is not None:
            given = given.merged(copies)
            tamed, typed, labels = self._read(given)
        self._start_from(tamed)  # `_read` recorded the prepared columns
        if copies is not None:
            self.fit_notes_.append(
                f"Merged {counted(n_rows - len(labels), 'row')} into the rows that they copy. A "
                "copy gives its row more weight, but it is no further evidence."
            )
        model, target = self._start(given, ReadRows(tamed, typed, labels))
        self.fit_notes_ += scarcity_notes(target, tamed)
        data = FitData(
            typed,
            target,
            prepare_privileged(given.privileged, len(target)),
            prepare_privileged(given.privileged, len(target), keep_gaps=True),
            self._groups(given, len(target)),
            judgements,
            self._signs(tamed, target),
            fixed_seed(self.random_state),
            self.n_jobs,
        )
        wishes, selection = Wishes.of(self, tamed), Selection(tamed.columns_)
        fears.refuse_clashes(wishes.pairs, target.outcome)
        data = replace(data, pairs=wishes.pairs, feared=fears.columns)
        with blas_threads_for(len(target) * len(tamed.indicators_)):
            if wishes.count < len(tamed.columns_):
                selection = select_columns(data, tamed, self.shape, wishes.kept, wishes.count)
                self.column_order_ = selection.columns
                tamed = TablePreparation().fit_columns(given.X, selection.columns)
                typed = {name: typed[name] for name in tamed.columns_}
                data = replace(data, typed=typed, signs=self._signs(tamed, target))
            data = replace(data, find_pairs=wishes.find_pairs)
            plan, features, data = search(data, tamed, self.shape)
            hardener = fears.hardener(plan, data, given.X)
            self._carry_out(plan, features, data, model, selection, hardener)

        self.training_ = self._summary(target, name_of(given.y), n_rows)
        self.fit_notes_ += self.outcome_.notes(labels, target.weights)
        self.fit_notes_ += wishes.notes(self) + fears.notes(self) + direction_notes(self)
        self.profile_ = profile = Profile.of(self, given.X, target.weights, data.groups)
        if not is_weighted:  # new rows need no weights to match those that came from copies
            self.profile_ = replace(profile, n_rows=int(profile.effective_rows))

    def _summary(self, target: Target, name: Any, n_rows: int) -> TrainingSummary:
        levels = self.levels_.tolist() if hasattr(self, "levels_") else None
        name = name if isinstance(name, str | int | list) else None
        return TrainingSummary(target.outcome.task, levels, name, n_rows, target.guess(levels))

    def _read(self, given: GivenRows) -> ReadRows:
        preparation = self._prepare(given.X)
        typed = preparation.read(given.X)
        return ReadRows(preparation, typed, self._labels(preparation.encode(typed), given.y))

    def _prepare(self, X: Any) -> TablePreparation:
        return TablePreparation().fit(X)

    def _labels(self, rows: Array, y: Any) -> Array:
        """The target, checked against the rows; as a column each, if it has several parts."""
        return check_training_data(self, rows, y)[1]

    def _groups(self, given: GivenRows, n_rows: int) -> Array | None:
        groups = check_groups(given.groups, n_rows)
        if groups is None and (subjects := find_subjects(given.X)) is not None:
            self.fit_notes_.append(subjects.note)
            return subjects.codes
        return groups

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

    def _signs(self, preparation: TablePreparation, target: Target) -> Array | None:
        signs = prepared_signs(self.monotonic_cst, preparation)
        if signs is not None and target.n_scores > 1:
            raise InputError(
                "A monotone effect needs one score, but three or more unordered classes have a "
                "score each. If the classes have an order, fit an ordinal model."
            )
        towards_first = self.decision_ is not None and self.decision_.positive == 0
        return -signs if signs is not None and towards_first else signs

    def _unsure_terms(self, plan: Plan) -> Array | None:
        """The term of each feature, if intervals are to doubt each term's prior variance."""
        return None

    def _carry_out(
        self,
        plan: Plan,
        features: Array,
        data: FitData,
        model: Any,
        selection: Selection,
        hardener: Hardener | None,
    ) -> None:
        target, metric, signs, folds = data.target, plan.metric, plan.prior.signs, []
        self.preparation_, self.basis_ = plan.preparation, plan.basis
        self.fit_notes_ += plan.notes(self.shape)
        ridge = RidgePath(features, target, metric, signs)
        if (choice := plan.by_groups) is None:
            fit = ridge.fit(ridge.mode_spread * ridge.sharpening(plan.prior))
        else:
            fit, self.path_ = choice.settle(ridge)
            self.candidates_, folds = choice.candidates, choice.folds
        freedom = plan.prior.freedom + selection.freedom
        if data.signs is not None:
            warn_if_contradicted(plan.preparation, plan.rows, data, ridge.slopes(fit))
        untempered, fit = fit, selection.tempered(ridge, fit, features)
        hardened = None if hardener is None else hardener.solve(ridge, fit)
        # A hardened fit's intervals must allow for its own, larger misses.
        judged = untempered if hardened is None else hardened.fit
        terms = self._unsure_terms(plan)
        posterior = selection.widened(ridge.posterior(judged, freedom, data.groups, folds, terms))
        if hardened is not None:
            posterior = hardened.widened(posterior, fit, target)
        del ridge  # its copy of the features makes room for the model's own

        taught = features
        if data.privileged is not None:
            lesson = teach(data, plan, features, fit.spread)
            self.fit_notes_.append(lesson.note)
            if lesson.softened is not None:
                repeated, target = lesson.softened
                taught = features[repeated]
                # The student's share of the labels has no noise for a penalty to hold back. But a
                # new group differs as much whatever the labels, so the groups' choice stands.
                spread = fit.spread / np.sqrt(1 - lesson.weight) if choice is None else fit.spread
                fit = (ridge := RidgePath(taught, target, metric, signs)).fit(spread)
                hardened = None if hardener is None else hardener.take(repeated).solve(ridge, fit)
        model.set_params(metric=metric, radius=fit.radius, monotonic_cst=signs)
        self.model_ = (
            hardened.as_model(model, taught, target)
            if hardened
            else model.fit_target(taught, target)
        )
        self._settle(features, data.target)
        self.hardening_ = (
            None if hardener is None else hardener.record(model, features, data.target)
        )
        self.term_spreads_, gaps = term_sizes(plan, features, data, np.atleast_2d(model.coef_))
        self.posterior_ = replace(posterior, gap_variances=gaps)

    def _settle(self, features: Array, target: Target) -> None:
        """Let the outcome learn from the final scores, if it has anything to learn."""

    @abstractmethod
    def _start(self, given: GivenRows, read: ReadRows) -> tuple[Any, Target]:
        """The model to fit and what to tune for."""
