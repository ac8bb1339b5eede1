"""A named method with its column preparation, as one estimator on a raw table."""

import inspect
from collections.abc import Callable
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from steadfit.auto.methods import METHODS, Factory, check_method, uses_privileged
from steadfit.auto.prepared_estimator import PreparedEstimator
from steadfit.core.arrays import Array
from steadfit.core.checks import Seed, check_sample_weight, fixed_seed
from steadfit.core.errors import InputError, warn
from steadfit.core.fields import Fields
from steadfit.core.moments import column_moments
from steadfit.core.wording import option
from steadfit.fitted.predictions import intervals
from steadfit.fitted.prepared import PreparedModel, TrainingSummary
from steadfit.fitted.view import ModelView
from steadfit.metric_learning.judgements import (
    check_judgements,
    check_row_ids,
    warn_of_absent_ids,
)
from steadfit.outcomes import OUTCOMES, check_options
from steadfit.outcomes.labels import Task, name_of
from steadfit.preparation.tasks import Problem

# Every parameter of an Auto model, as a keyword whose default leaves the model's own in force.
SETTINGS = {
    name: parameter.replace(default=None)
    for factory in METHODS["auto"].models.values()
    for name, parameter in inspect.signature(factory).parameters.items()
    if name not in ("levels", "random_state", "n_jobs")
}
_WORDS = {"shape": "curves or a kernel term", "monotonic_cst": "monotone effects"}  # else its name
_MOST_SPREAD_ROWS = 10_000
_Function = TypeVar("_Function", bound=Callable[..., Any])


def taking_settings(function: _Function) -> _Function:
    """Spell out a function's `**settings` as `SETTINGS`, for `help` and for scikit-learn."""
    signature = inspect.signature(function)
    *own, _ = signature.parameters.values()
    vars(function)["__signature__"] = signature.replace(parameters=[*own, *SETTINGS.values()])
    return function


def check_settings(settings: dict[str, Any], taker: str) -> None:
    if unknown := [name for name in settings if name not in SETTINGS]:
        raise TypeError(f"{taker}() got an unexpected keyword argument {unknown[0]!r}")


def _is_shared(name: str) -> bool:
    is_fitted = name.endswith("_") and not name.startswith("_")
    return is_fitted or name.startswith(("predict_", "decision_function"))


def _as_in_auto(name: str) -> Any:
    return available_if(lambda model: hasattr(model._auto_class, name))


class TableModel(BaseEstimator):
    """A method from `METHODS` with its column preparation: what `steadfit fit` saves.

    It takes the parameters of the Auto models, and hands on those that are not None.

    Attributes
    ----------
    estimator_
        The Auto model, or the method's estimator behind its preparation. Its fitted attributes
        can be read here too.
    spreads_ : ndarray
        The prepared columns' standard deviations in training.
    guess_ : Guess
        The best prediction that uses no column.
    target_name_, privileged_names_, group_name_, n_rows_, notes_
        What it was trained on, and what was decided on the way.

    Examples
    --------
    >>> frame = pd.DataFrame({"dose": range(20), "arm": ["a", "b"] * 10})
    >>> model = TableModel("wasserstein", task="binary").fit(frame, ["ill"] * 10 + ["well"] * 10)
    >>> model.predict(frame.iloc[[0, 19]]).tolist()
    ['ill', 'well']
    """

    _fields = Fields(
        "estimator_ spreads_ guess_ target_name_ group_name_ privileged_names_ n_rows_ notes_"
    )

    @taking_settings
    def __init__(
        self,
        method: str = "auto",
        *,
        task: Task = "binary",
        levels: list[Any] | None = None,
        random_state: Seed = 0,
        n_jobs: int | None = None,
        **settings: Any,
    ) -> None:
        check_settings(settings, "TableModel")
        self.method = method
        self.task = task
        self.levels = levels
        self.random_state = random_state
        self.n_jobs = n_jobs
        vars(self).update(dict.fromkeys(SETTINGS) | settings)

    def __getattr__(self, name: str) -> Any:
        """Fitted attributes, and further ways to predict, are those of `estimator_`."""
        if _is_shared(name) and "estimator_" in vars(self):
            return getattr(self.estimator_, name)
        raise AttributeError(f"This TableModel has no {name!r}.")

    def __dir__(self) -> list[str]:
        shared = filter(_is_shared, dir(vars(self).get("estimator_")))
        return list({*super().__dir__(), *shared})  # type: ignore[no-untyped-call]

    def fit(
        self,
        X: pd.DataFrame,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        X_privileged: pd.DataFrame | None = None,
        groups: ArrayLike | None = None,
        row_ids: ArrayLike | None = None,
    ) -> Self:
        unused = check_method(
            self.method, self.task, privileged=X_privileged is not None, grouped=groups is not None
        )
        for note in unused:
            warn(note)
        privileged = X_privileged if uses_privileged(self.method) else None
        estimator = self._estimator(y, privileged=privileged is not None)
        extras: dict[str, Any] = {"groups": groups} if METHODS[self.method].tunes_on_groups else {}
        if sample_weight is not None:
            self._refuse_unless(METHODS[self.method].tunes_on_groups, "weights")
            extras["sample_weight"] = sample_weight = check_sample_weight(sample_weight, len(X))
        if self.judgements is not None:
            extras["row_ids"] = ids = check_row_ids(X, row_ids, len(X))
            if self.method != "auto":
                warn_of_absent_ids(check_judgements(self.judgements), ids)
        self.estimator_ = estimator.fit(X, y, X_privileged=privileged, **extras)
        vars(self).pop("_file_schema", None)  # that of a loaded model's old training file
        self.spreads_ = self._spreads(X)
        labels, offsets = self.outcome_.one_a_row(y, len(X)), self.outcome_.offsets(X)
        self.guess_ = OUTCOMES[self.task].assessment.null_model(
            labels, self.levels, extras.get("sample_weight"), offsets
        )
        self.target_name_ = name_of(y)
        self.group_name_ = getattr(groups, "name", None)
        self.privileged_names_ = list(getattr(privileged, "columns", []))
        self.n_rows_ = int(np.count_nonzero(extras.get("sample_weight", np.ones(len(X)))))
        self.notes_ = [*self.estimator_.notes_, *unused]
        return self

    def predict(self, X: pd.DataFrame) -> Array:
        check_is_fitted(self)
        return np.asarray(self.estimator_.predict(X))

    @_as_in_auto("predict_proba")  # type: ignore[untyped-decorator]
    def predict_proba(self, X: pd.DataFrame) -> Array:
        """One column for each of `classes_`."""
        check_is_fitted(self)
        return np.asarray(self.estimator_.predict_proba(X))

    @_as_in_auto("predict_proba_interval")  # type: ignore[untyped-decorator]
    def predict_proba_interval(self, X: pd.DataFrame, confidence: float = 0.9) -> Array:
        """As in `AutoClassifier`."""
        return intervals(self, X, confidence)

    @_as_in_auto("predict_interval")  # type: ignore[untyped-decorator]
    def predict_interval(self, X: pd.DataFrame, confidence: float = 0.9, **more: Any) -> Array:
        """As in `AutoRegressor` or `AutoSurvival`."""
        ModelView.of(self).with_posterior("An interval")
        return np.asarray(self.estimator_.predict_interval(X, confidence, **more))

    @property
    def training_(self) -> TrainingSummary:
        return TrainingSummary(self.task, self.levels, self.target_name_, self.n_rows_, self.guess_)

    @property
    def _auto_class(self) -> Any:
        return METHODS["auto"].models[self.task]

    def score(self, X: pd.DataFrame, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """As the task's Auto model scores: accuracy, R² or Harrell's C."""
        return float(self._auto_class.score(self, X, y, sample_weight))

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self._auto_class())

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "estimator_")

    def _estimator(self, y: ArrayLike, *, privileged: bool) -> Any:
        method = METHODS[self.method]
        learner = method.privileged_learner if privileged else method.learner
        model = self._configured(method.models[self.task])
        if self.levels is None and "levels" in model.get_params() and len(np.unique(y)) == 2:
            model.set_params(levels=np.unique(y).tolist())  # two classes are in order either way
        if learner is not None:
            model.set_params(metric=self._configured(learner))
        estimator: Any = model if isinstance(model, PreparedModel) else PreparedEstimator(model)
        given = {name: value for name in SETTINGS if (value := getattr(self, name)) is not None}
        check_options(self.task, given)
        if self.method != "auto" and self.shape == "linear":  # the only shape that they have
            del given["shape"]
        for name, value in given.items():
            if name not in self._auto_class().get_params():
                raise InputError(f"{option(name)} does not apply to a {self.task} task.")
            places = estimator.get_params().keys() & {name, f"estimator__metric__{name}"}
            words = _WORDS | OUTCOMES[self.task].options
            self._refuse_unless(bool(places), words.get(name, name))
            estimator.set_params(**dict.fromkeys(places, value))
        return estimator

    def _refuse_unless(self, takes: bool, words: str) -> None:
        if not takes:
            raise InputError(f"The method {self.method} cannot take {words}; the method auto can.")

    def _spreads(self, X: pd.DataFrame) -> Array:
        some = X if self.basis_ is None else X[:: -(-len(X) // _MOST_SPREAD_ROWS)]
        return column_moments(ModelView.of(self).design_matrix(some)).spread

    def _configured(self, factory: Factory) -> Any:
        estimator = factory()
        shared = {
            "levels": self.levels,
            "random_state": fixed_seed(self.random_state),
            "n_jobs": self.n_jobs,
        }
        accepted = estimator.get_params(deep=False)
        return estimator.set_params(**{key: shared[key] for key in shared if key in accepted})


def fit_method(problem: Problem, method: str = "auto", **settings: Any) -> TableModel:
    """`settings` are further parameters of `TableModel`."""
    model = TableModel(method, task=problem.task, levels=problem.levels, **settings)
    return model.fit(
        problem.features,
        problem.target,
        problem.weights,
        X_privileged=problem.privileged,
        groups=problem.groups,
        row_ids=problem.row_ids,
    )
