"""Models that take a raw table and choose their own metric and radius."""

from abc import ABC, abstractmethod
from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Tags

from steadfit.auto.candidates import TuningRows, candidate_names
from steadfit.auto.held_out import CrossValidation
from steadfit.auto.responses import Amounts, Classes, Grades, Response
from steadfit.auto.search import search, taming_hurts
from steadfit.errors import InputError
from steadfit.models.classifier import WassersteinClassifier
from steadfit.models.ordinal import WassersteinOrdinalClassifier
from steadfit.models.regressor import WassersteinRegressor
from steadfit.numerics.arrays import Array
from steadfit.preparation.prepared import PreparedModel
from steadfit.preparation.privileged import prepare_privileged
from steadfit.preparation.table import TablePreparation
from steadfit.validation.checks import (
    Seed,
    as_input_error,
    check_groups,
    check_training_data,
    fixed_seed,
)
from steadfit.validation.targets import encode_classes, encode_levels, stated_levels

# Switching a 0/1 input counts as a move of 1/0.7 standard deviations of a number. Standardising
# it instead would hand a rare category the largest coefficients.
_INDICATOR_UNIT = 0.7


class _AutoModel(PreparedModel, ABC):
    __metadata_request__fit: ClassVar = {"X_privileged": True, "groups": True}

    def __init__(self, *, random_state: Seed = 0, n_jobs: int | None = None) -> None:
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(
        self, X: Any, y: ArrayLike, *, X_privileged: Any = None, groups: ArrayLike | None = None
    ) -> Self:
        """Prepare the table, weigh the metrics on held-out rows, and fit one model.

        Parameters
        ----------
        X : data frame or array
            Numbers, text, booleans and dates, with or without missing cells.
        y : array of shape (n_rows,)
        X_privileged : data frame or array, optional
            Columns known for training rows only, in the order of X. Leave a row empty where
            there is none. They shape the metric; prediction never needs them.
        groups : array of shape (n_rows,), optional
            A site, subject or year. Whole groups are then held out, to tune for a new one.
        """
        if self.n_jobs is not None and not (isinstance(self.n_jobs, Integral) and self.n_jobs):
            raise InputError(f"n_jobs must be None or a non-zero integer; got {self.n_jobs!r}.")
        seed, preparation = fixed_seed(self.random_state), TablePreparation().fit(X)
        rows, target = check_training_data(self, np.asarray(preparation.transform(X)), y)
        self._name_inputs(preparation)  # that recorded the prepared columns
        model, response = self._start(y, target)
        privileged = prepare_privileged(X_privileged, len(rows))
        units = np.where(preparation.indicators_, _INDICATOR_UNIT, 1.0)
        sample = TuningRows(rows / units, response, privileged, seed)
        validation = CrossValidation.of(sample, target, check_groups(groups, len(rows)))
        if preparation.has_tamed:
            plain = TablePreparation(tame_tails=False).fit(X)
            plain_rows = np.asarray(plain.transform(X))
            if taming_hurts(validation, sample, untamed := replace(sample, X=plain_rows / units)):
                preparation, rows, sample = plain, plain_rows, untamed
        names = self._candidate_names(privileged=privileged is not None)
        choice = search(validation, sample, names, self.n_jobs)
        metric = replace(choice.metric, scale=choice.metric.scale * units)
        self.model_ = model.set_params(metric=metric, radius=choice.radius).fit(rows, target)
        self.preparation_, self.candidates_ = preparation, choice.candidates
        self.path_ = replace(choice.path, coefficients=choice.path.coefficients / units)
        return self

    def _candidate_names(self, *, privileged: bool) -> list[str]:
        return candidate_names(privileged=privileged)

    @abstractmethod
    def _start(self, y: ArrayLike, target: Array) -> tuple[Any, Response]:
        """The model to fit and what to tune for, from the target as given and as checked."""


class _AutoClasses(ClassifierMixin, _AutoModel):
    def predict_proba(self, X: Any) -> Array:
        """The probability of each of `classes_`."""
        rows = self._design_matrix(X)
        return np.asarray(self.model_.predict_proba(rows))


class AutoClassifier(_AutoClasses):
    """A robust logistic model of two or more classes, from a raw table, with nothing to tune.

    It prepares the columns, weighs several metrics by how well each predicts held-out rows, and
    fits one `WassersteinClassifier` with their weighted sum. `certify` takes it with a raw table.

    Parameters
    ----------
    random_state : int, generator or None, default=0
        Draws the folds, and the rows that tuning takes from a large table.
    n_jobs : int, optional
        How many folds joblib runs at once. It does not change the model.

    Attributes
    ----------
    preparation_ : TablePreparation
        Its `notes_` say what was done to the columns, and `get_feature_names_out()` names the
        prepared ones.
    model_ : WassersteinClassifier
        The fitted model, on the prepared columns.
    coef_, intercept_, radius_, classes_
        Those of `model_`.
    candidates_ : list
        The `name`, `held_out_loss` and `weight` of each metric that was tried.
    path_ : RadiusPath
        The coefficients and held-out loss at each radius, under the final metric. With three or
        more classes they are those of the ridge softmax, which stands in during tuning.

    Examples
    --------
    >>> import pandas as pd
    >>> from steadfit import AutoClassifier
    >>> table = pd.DataFrame({"dose": [1, 2, None, 8, 9] * 6, "ward": ["a", "b", "c"] * 10})
    >>> model = AutoClassifier().fit(table, ["ill", "ill", "ill", "well", "well"] * 6)
    >>> model.predict(pd.DataFrame({"ward": ["b", "a"], "dose": [1.5, 10]})).tolist()
    ['ill', 'well']
    """

    def decision_function(self, X: Any) -> Array:
        """The log-odds of the second class, or a score a class if there are more than two."""
        rows = self._design_matrix(X)
        return np.asarray(self.model_.decision_function(rows))

    def _start(self, y: ArrayLike, target: Array) -> tuple[Any, Response]:
        return WassersteinClassifier(), Classes(encode_classes(target)[1])


class AutoOrdinalClassifier(_AutoClasses):
    """`AutoClassifier` for ordered classes. It predicts the median level.

    The median has the least expected error in ranks; `predict_proba` gives every level's chance.

    Parameters
    ----------
    levels : list, optional
        The labels from lowest to highest. Needed for text, unless y is an ordered Categorical.
    random_state, n_jobs
        As in `AutoClassifier`.

    Attributes
    ----------
    model_ : WassersteinOrdinalClassifier
    levels_, thresholds_
        Those of `model_`.
    preparation_, coef_, intercept_, radius_, classes_, candidates_, path_
        As in `AutoClassifier`.

    Examples
    --------
    >>> import pandas as pd
    >>> from steadfit import AutoOrdinalClassifier
    >>> table = pd.DataFrame({"hours": range(2, 32)})
    >>> grades = ["fail"] * 10 + ["pass"] * 10 + ["merit"] * 10
    >>> model = AutoOrdinalClassifier(levels=["fail", "pass", "merit"]).fit(table, grades)
    >>> model.predict(pd.DataFrame({"hours": [3, 16, 30]})).tolist()
    ['fail', 'pass', 'merit']
    """

    def __init__(
        self, *, levels: ArrayLike | None = None, random_state: Seed = 0, n_jobs: int | None = None
    ) -> None:
        super().__init__(random_state=random_state, n_jobs=n_jobs)
        self.levels = levels

    def __sklearn_tags__(self) -> Tags:
        tags: Tags = super().__sklearn_tags__()  # type: ignore[no-untyped-call]
        assert tags.classifier_tags is not None
        tags.classifier_tags.poor_score = True  # on classes that have no order
        return tags

    def _start(self, y: ArrayLike, target: Array) -> tuple[Any, Response]:
        levels = stated_levels(self.levels, y)
        model = WassersteinOrdinalClassifier(levels=levels, prediction="median")
        return model, Grades(encode_levels(target, levels).ranks)


class AutoRegressor(RegressorMixin, _AutoModel):
    """`AutoClassifier` for a measured target, with squared error.

    Parameters
    ----------
    random_state, n_jobs
        As in `AutoClassifier`.

    Attributes
    ----------
    model_ : WassersteinRegressor
    preparation_, coef_, intercept_, radius_, candidates_, path_
        As in `AutoClassifier`.

    Examples
    --------
    >>> import pandas as pd
    >>> from steadfit import AutoRegressor
    >>> flats = pd.DataFrame({"area": range(30, 60), "lift": ["no", "yes"] * 15})
    >>> rent = 10 * flats["area"] + 50 * (flats["lift"] == "yes")
    >>> model = AutoRegressor().fit(flats, rent)
    >>> model.predict(pd.DataFrame({"area": [40], "lift": ["yes"]})).round().tolist()
    [450.0]
    """

    def _start(self, y: ArrayLike, target: Array) -> tuple[Any, Response]:
        with as_input_error("A regression target must be numeric: "):
            values = target.astype(float)
        if not np.isfinite(values).all():
            raise InputError("The target holds NaN or infinity.")
        if np.ptp(values) == 0:
            raise InputError(f"The target has one value only ({values[0]:g}); it must vary.")
        return WassersteinRegressor(), Amounts(values)
