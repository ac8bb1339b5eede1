"""Every method that can be asked for by name, as one estimator on a raw table."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import ClassifierTags, RegressorTags, Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from steadfit.auto.models import AutoClassifier, AutoOrdinalClassifier, AutoRegressor
from steadfit.auto.preparation import TablePreparation
from steadfit.auto.privileged import prepare_privileged
from steadfit.auto.scoring import Guess
from steadfit.auto.tasks import TASKS, Problem, Task
from steadfit.auto.wording import joined
from steadfit.errors import InputError, warn
from steadfit.estimators.classifier import WassersteinClassifier
from steadfit.estimators.gmlvq import GMLVQ, OrdinalGMLVQ
from steadfit.estimators.itml import ITML
from steadfit.estimators.neighbors import OrdinalKNeighbors
from steadfit.estimators.ordinal import WassersteinOrdinalClassifier
from steadfit.estimators.privileged_itml import OrdinalITML, PrivilegedITML
from steadfit.estimators.regressor import WassersteinRegressor
from steadfit.estimators.robust_metrics import PairMetric, TripletMetric
from steadfit.estimators.subspace import PrivilegedSubspace
from steadfit.estimators.validation import Seed, check_choice, fixed_seed
from steadfit.geometry.columns import column_moments
from steadfit.numerics.arrays import Array

Factory = Callable[..., Any]


@dataclass(frozen=True)
class Method:
    title: str
    summary: str
    models: dict[Task, Factory]  # the tasks that it suits
    learner: Factory | None = None
    privileged_learner: Factory | None = None  # takes over when privileged columns are given
    # Set for a method that needs privileged columns: its nearest relative that does not.
    without_privileged: str | None = None
    tunes_on_groups: bool = True


_AUTO: dict[Task, Factory] = {
    "binary": AutoClassifier,
    "multiclass": AutoClassifier,
    "ordinal": AutoOrdinalClassifier,
    "regression": AutoRegressor,
}
_ROBUST: dict[Task, Factory] = {
    "binary": WassersteinClassifier,
    "multiclass": WassersteinClassifier,
    "ordinal": partial(WassersteinOrdinalClassifier, prediction="median"),
    "regression": WassersteinRegressor,
}
_PAPER_ALPHA = 0.9

METHODS: dict[str, Method] = {
    "auto": Method(
        "steadfit auto",
        "A robust linear model that weighs several metrics by how well each predicts held-out rows",
        _AUTO,
    ),
    "wasserstein": Method(
        "Wasserstein", "A robust linear model that treats all standardised columns alike", _ROBUST
    ),
    "dd-dro-pairs": Method(
        "DD-DRO (pairs)",
        "A robust linear model whose metric is learned from pairs of neighbouring rows",
        _ROBUST,
        partial(PairMetric, alpha=1.0),
    ),
    "dd-dro-triplets": Method(
        "DD-DRO (triplets)",
        "A robust linear model whose metric is learned from triplets of neighbouring rows",
        _ROBUST,
        partial(TripletMetric, alpha=1.0),
    ),
    "dd-r-dro-pairs": Method(
        "DD-R-DRO (pairs)",
        "A robust linear model whose metric is learned from the hardest 90% of neighbouring pairs",
        _ROBUST,
        partial(PairMetric, alpha=_PAPER_ALPHA, adversary="worst"),
    ),
    "dd-r-dro-triplets": Method(
        "DD-R-DRO (triplets)",
        "A robust linear model whose metric is learned from the hardest 90% of neighbouring "
        "triplets",
        _ROBUST,
        partial(TripletMetric, alpha=_PAPER_ALPHA, adversary="worst"),
    ),
    "itml": Method(
        "ITML",
        "A robust linear model whose metric keeps rows with like targets close and others apart",
        _ROBUST,
        ITML,
    ),
    "privileged-itml": Method(
        "Privileged ITML",
        "A robust linear model whose metric keeps rows close when their privileged columns agree",
        _ROBUST,
        privileged_learner=PrivilegedITML,
        without_privileged="itml",
    ),
    "ordinal-itml": Method(
        "Ordinal ITML",
        "A robust ordinal model whose metric follows the privileged columns and the levels' order",
        {"ordinal": _ROBUST["ordinal"]},
        privileged_learner=OrdinalITML,
        without_privileged="itml",
    ),
    "privileged-subspace": Method(
        "Privileged subspace",
        "A robust linear model that favours the directions which predict the privileged columns",
        _ROBUST,
        privileged_learner=PrivilegedSubspace,
        without_privileged="wasserstein",
    ),
    "gmlvq": Method(
        "GMLVQ",
        "A model that learns a typical row for each class and predicts by the nearest one",
        {"binary": GMLVQ, "multiclass": GMLVQ, "ordinal": GMLVQ},
        privileged_learner=PrivilegedITML,
        tunes_on_groups=False,
    ),
    "ordinal-gmlvq": Method(
        "Ordinal GMLVQ",
        "A model that learns typical rows for ordered levels and predicts by the nearest one",
        {"ordinal": OrdinalGMLVQ},
        privileged_learner=OrdinalITML,
        tunes_on_groups=False,
    ),
    "neighbors": Method(
        "Neighbours",
        "A model that predicts from the levels of the nearest training rows",
        {"binary": OrdinalKNeighbors, "ordinal": partial(OrdinalKNeighbors, prediction="median")},
        privileged_learner=OrdinalITML,
        tunes_on_groups=False,
    ),
}


def uses_privileged(name: str) -> bool:
    return name == "auto" or METHODS[name].privileged_learner is not None


def check_method(name: str, task: Task, *, privileged: bool, grouped: bool) -> list[str]:
    """Refuse a method that cannot do the job; return notes on what it will leave unused."""
    check_choice("method", name, list(METHODS))
    check_choice("task", task, TASKS)
    method, unused = METHODS[name], []
    if task not in method.models:
        suited = [other for other in METHODS if task in METHODS[other].models]
        raise InputError(
            f"The method {name} suits {joined(list(method.models))} tasks, but this task is "
            f"{task}. Choose from {', '.join(suited)}."
        )
    if method.without_privileged and not privileged:
        raise InputError(
            f"The method {name} learns from privileged columns. Name them (--privileged A,B), or "
            f"use {method.without_privileged}."
        )
    if privileged and not uses_privileged(name):
        able = [o for o in METHODS if uses_privileged(o) and task in METHODS[o].models]
        unused.append(
            f"The method {name} cannot learn from privileged columns, so they are not used; "
            f"{joined(able)} can."
        )
    if grouped and not method.tunes_on_groups:
        unused.append(
            f"The method {name} tunes nothing on held-out rows, so groups do not change its fit."
        )
    return unused


def _classifies(model: "TableModel") -> bool:
    return model.task != "regression"


class TableModel(BaseEstimator):
    """A method from `METHODS` with its column preparation: what `steadfit fit` saves.

    Attributes
    ----------
    preparation_, model_
        The fitted preparation, and the fitted estimator on the prepared columns.
    path_, candidates_
        The radii and the metrics that were tried, or None and [] where none were.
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

    def __init__(
        self,
        method: str = "auto",
        *,
        task: Task = "binary",
        levels: list[Any] | None = None,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.method = method
        self.task = task
        self.levels = levels
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(
        self,
        X: pd.DataFrame,
        y: ArrayLike,
        *,
        X_privileged: pd.DataFrame | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        unused = check_method(
            self.method, self.task, privileged=X_privileged is not None, grouped=groups is not None
        )
        for note in unused:
            warn(note)
        privileged = X_privileged if uses_privileged(self.method) else None
        if self.method == "auto":
            auto = self._configured(_AUTO[self.task])
            auto.fit(X, y, X_privileged=privileged, groups=groups)
            self.preparation_, self.model_ = auto.preparation_, auto.model_
            self.path_, self.candidates_ = auto.path_, auto.candidates_
        else:
            self.preparation_ = TablePreparation().fit(X)
            self.model_ = self._fit_prepared(self.preparation_.transform(X), y, privileged, groups)
            self.path_, self.candidates_ = getattr(self.model_, "path_", None), []
        self.spreads_ = column_moments(self.preparation_.transform(X)).spread
        if _classifies(self):
            self.classes_ = self.model_.classes_
        self.guess_ = Guess.from_target(np.asarray(y), self.task, self.levels)
        self.target_name_ = getattr(y, "name", None)
        self.group_name_ = getattr(groups, "name", None)
        self.privileged_names_ = list(getattr(privileged, "columns", []))
        self.n_rows_ = len(X)
        self.notes_ = [*self.preparation_.notes_, *unused]
        return self

    def predict(self, X: pd.DataFrame) -> Array:
        check_is_fitted(self)
        return np.asarray(self.model_.predict(self.preparation_.transform(X)))

    @available_if(_classifies)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: pd.DataFrame) -> Array:
        """One column for each of `classes_`."""
        check_is_fitted(self)
        return np.asarray(self.model_.predict_proba(self.preparation_.transform(X)))

    def score(self, X: pd.DataFrame, y: ArrayLike) -> float:
        """Accuracy, or R² for regression."""
        return float((accuracy_score if _classifies(self) else r2_score)(y, self.predict(X)))

    def __sklearn_tags__(self) -> Tags:
        tags: Tags = super().__sklearn_tags__()  # type: ignore[no-untyped-call]
        if _classifies(self):
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        else:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags

    def _fit_prepared(
        self, rows: Array, y: ArrayLike, privileged: pd.DataFrame | None, groups: ArrayLike | None
    ) -> Any:
        method = METHODS[self.method]
        learner = method.learner if privileged is None else method.privileged_learner
        model = self._configured(method.models[self.task])
        if self.task == "binary" and "levels" in model.get_params():
            model.set_params(levels=np.unique(y).tolist())  # two classes are in order either way
        if learner is not None:
            model.set_params(metric=self._configured(learner))
        extras: dict[str, Any] = {"groups": groups} if method.tunes_on_groups else {}
        if privileged is not None:
            extras["X_privileged"] = prepare_privileged(privileged, len(rows))
        return model.fit(rows, y, **extras)

    def _configured(self, factory: Factory) -> Any:
        estimator = factory()
        shared = {
            "levels": self.levels,
            "random_state": fixed_seed(self.random_state),
            "n_jobs": self.n_jobs,
        }
        accepted = estimator.get_params(deep=False)
        return estimator.set_params(**{key: shared[key] for key in shared if key in accepted})


def fit_method(
    problem: Problem, method: str = "auto", *, random_state: Seed = 0, n_jobs: int | None = None
) -> TableModel:
    model = TableModel(
        method, task=problem.task, levels=problem.levels, random_state=random_state, n_jobs=n_jobs
    )
    return model.fit(
        problem.features, problem.target, X_privileged=problem.privileged, groups=problem.groups
    )
