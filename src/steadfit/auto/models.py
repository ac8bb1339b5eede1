"""Models that take a raw table and choose their own metric and radius."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from steadfit.auto.base import AutoModel
from steadfit.auto.distribution import check_distribution, choose_outcome
from steadfit.auto.fit_data import GivenRows, ReadRows
from steadfit.core.arrays import Array
from steadfit.core.checks import check_signs
from steadfit.core.errors import InputError
from steadfit.fitted.predictions import intervals
from steadfit.fitted.view import ModelView
from steadfit.models.classifier import WassersteinClassifier
from steadfit.models.of_outcome import WassersteinOutcomeModel
from steadfit.models.ordinal import WassersteinOrdinalClassifier
from steadfit.models.regressor import WassersteinRegressor
from steadfit.outcomes import Binary, Multiclass, Ordinal, Target
from steadfit.outcomes.count import Count
from steadfit.outcomes.decisions import check_decision
from steadfit.outcomes.exposure import Exposure
from steadfit.outcomes.labels import (
    OrderedAccuracyMixin,
    checked_measurements,
    encode_classes,
    encode_levels,
    stated_levels,
)
from steadfit.preparation.table import TablePreparation
from steadfit.tables.cells import as_table


class _AutoClasses(ClassifierMixin, AutoModel):
    def predict_proba(self, X: Any) -> Array:
        """The probability of each of `classes_`."""
        return self._asked("predict_proba", X)

    def predict_proba_interval(self, X: Any, confidence: float = 0.9) -> Array:
        """Each probability's lower and upper end, in shape (rows, classes, 2).

        It shows what the training rows leave unknown, and assumes that nothing has shifted.
        """
        return intervals(self, X, confidence)


@dataclass(kw_only=True, eq=False, repr=False)
class AutoClassifier(_AutoClasses):
    """A robust logistic model of two or more classes, from a raw table, with nothing to tune.

    It prepares the columns, learns a metric and a radius, and fits one `WassersteinClassifier`.

    Parameters
    ----------
    shape : {"linear", "curves", "flexible"}, default="curves"
        A line for each column; a curve for each; or curves plus a kernel term for interactions.
    max_columns : int, optional
        The most raw columns that the model may read. They are chosen to match a model of them all.
    keep : list of str, optional
        Columns that are among those, whatever the rows say.
    interactions : list of (str, str), or "auto", optional
        Pairs of columns that get a readable term together; "auto" adds those that the rows support.
    monotonic_cst : dict or list, optional
        1 for a column with which the chance of the positive class never falls, and −1 for one
        with which it never rises: by name, or a list with a 0 for each free column.
    tolerances : dict, optional
        How far each named column may be off, as in `certify`. The fit then minimises the worst
        loss that `certify` would find; for three or more unordered classes, its bound. These
        columns stay out of a kernel term and of pairs.
    tolerance_share : float, default=1.0
        The share of the rows that may be off.
    judgements : Judgements, optional
        Which rows are alike, by id.
    positive : label, optional
        Of two classes, the one to be found; by default the second in sorted order.
    threshold : float, optional
        The probability of that class above which it is predicted; by default one half.
    costs : (float, float), optional
        The costs of a false positive and of a false negative, which imply the threshold.
    random_state : int, generator or None, default=0
        Draws the rows that tuning takes from a large table, and any folds: those for groups, a
        teacher or a choice of columns.
    n_jobs : int, optional
        With groups, how many metrics joblib tries at once. It does not change the model.

    Attributes
    ----------
    notes_ : list of str
        What was done to the columns, and what the fit decided, in plain words.
    preparation_ : TablePreparation
        Its `get_feature_names_out()` names the prepared columns.
    interactions_, column_order_ : list
        The pairs that have a term; and for a short model, its columns in order of worth.
    basis_ : Basis or None
        The map from the prepared columns to the features; None for a linear model without pairs.
    model_ : WassersteinClassifier
        The fitted model, on the prepared columns or on those features.
    coef_, intercept_, radius_, classes_
        Those of `model_`. `effects` gives them in the columns' own units.
    hardening_ : Hardening or None
        The `tolerances` and `share` that were trained against, and the training rows' worst `loss`.
    positive_, threshold_
        For two classes, the decision rule that is in force.
    candidates_ : list
        The `name`, `held_out_loss` and `weight` of each metric that was tried on held-out groups.
    path_ : RadiusPath or None
        The coefficients and held-out loss at each radius, under the final metric. With three or
        more classes they are those of the ridge softmax, which stands in during tuning. A model
        has candidates and a path only if it has groups.
    feature_importances_ : ndarray
        For each column of X, the standard deviation of its whole part of the score.

    Examples
    --------
    >>> import pandas as pd
    >>> from steadfit import AutoClassifier
    >>> table = pd.DataFrame({"dose": [1, 2, None, 8, 9] * 6, "ward": ["a", "b", "c"] * 10})
    >>> model = AutoClassifier().fit(table, ["ill", "ill", "ill", "well", "well"] * 6)
    >>> model.predict(pd.DataFrame({"ward": ["b", "a"], "dose": [1.5, 10]})).tolist()
    ['ill', 'well']
    """

    positive: Any = None
    threshold: float | None = None
    costs: tuple[float, float] | None = None

    def decision_function(self, X: Any) -> Array:
        """The log-odds of the second class, or a score a class if there are more than two."""
        return self._asked("decision_function", X)

    def _start(self, given: GivenRows, read: ReadRows) -> tuple[Any, Target]:
        classes, codes = encode_classes(read.labels)
        self.decision_ = check_decision(classes, self.positive, self.threshold, self.costs)
        outcome = Binary(classes) if len(classes) == 2 else Multiclass(classes)
        self.fit_notes_ += outcome.notes_on_inputs(read.labels, read.typed)
        return WassersteinClassifier(), Target(outcome, codes, given.counts)


@dataclass(kw_only=True, eq=False, repr=False)
class AutoOrdinalClassifier(OrderedAccuracyMixin, _AutoClasses):
    """`AutoClassifier` for ordered classes. It predicts the median level.

    The median has the least expected error in ranks; `predict_proba` gives every level's chance.

    Parameters
    ----------
    levels : list, optional
        The labels from lowest to highest. Needed for text, unless y is an ordered Categorical.
    shape, max_columns, keep, interactions, monotonic_cst, tolerances, tolerance_share
        As in `AutoClassifier`. A monotone effect is on the level.
    judgements, random_state, n_jobs
        As in `AutoClassifier`.

    Attributes
    ----------
    model_ : WassersteinOrdinalClassifier
    levels_, thresholds_
        Those of `model_`.
    notes_, preparation_, basis_, coef_, intercept_, radius_, classes_, candidates_, path_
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

    levels: ArrayLike | None = None

    def __sklearn_tags__(self) -> Tags:
        tags: Tags = super().__sklearn_tags__()  # type: ignore[no-untyped-call]
        assert tags.classifier_tags is not None
        tags.classifier_tags.poor_score = True  # on classes that have no order
        return tags

    def _start(self, given: GivenRows, read: ReadRows) -> tuple[Any, Target]:
        stated = stated_levels(self.levels, given.y)
        ordered = encode_levels(read.labels, stated)
        levels = None if stated is None else ordered.levels.tolist()
        outcome = Ordinal(ordered.classes[np.argsort(ordered.class_ranks)])
        model = WassersteinOrdinalClassifier(levels=levels, prediction="median")
        return model, outcome.read(read.labels, given.counts)


@dataclass(kw_only=True, eq=False, repr=False)
class AutoRegressor(RegressorMixin, AutoModel):
    """`AutoClassifier` for a measurement, a count or an amount. It predicts the mean.

    Parameters
    ----------
    distribution : {"auto", "normal", "ordered", "negative_binomial"}, default="auto"
        Least squares; the ordered model on bins of the target, for counts and skewed amounts; or
        counts with a log link. "auto" chooses from the rows, and predicts nothing negative for a
        target that never is.
    exposure : str or int, optional
        The column of X, such as years at risk, to which the mean of a count is proportional. It
        is needed in fitting and in predicting, and implies the negative binomial.
    shape, max_columns, keep, interactions, monotonic_cst, tolerances, tolerance_share
        As in `AutoClassifier`. A monotone effect is on the prediction.
    judgements, random_state, n_jobs
        As in `AutoClassifier`.

    Attributes
    ----------
    distribution_ : str
        The one that is used. `notes_` says why.
    model_ : estimator
        The fitted Wasserstein model; with the normal distribution, a `WassersteinRegressor`.
    notes_, preparation_, basis_, coef_, intercept_, radius_, candidates_, path_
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

    distribution: str = "auto"
    exposure: str | int | None = None

    @property
    def distribution_(self) -> str:
        return str(self.outcome_.distribution)  # type: ignore[attr-defined]

    def predict(self, X: Any) -> Array:
        """Each row's mean. Columns are found by name, and others are ignored."""
        check_is_fitted(self)
        scores = self._asked("_scores", X)[:, None]
        return self.outcome_.predict(scores, ModelView.of(self).checked_offsets(X))

    def predict_interval(self, X: Any, confidence: float = 0.9) -> Array:
        """An (n, 2) array that covers this share of the outcomes, if nothing has shifted."""
        return intervals(self, X, confidence)

    def _settle(self, features: Array, target: Target) -> None:
        scores = features @ self.model_.coef_ + self.model_.intercept_
        self.model_.outcome_ = self.outcome_.settled(scores[:, None], target)

    def _exposure_in(self, X: Any) -> Exposure | None:
        return None if self.exposure is None else Exposure.among(X, self.exposure)

    def _prepare(self, X: Any) -> TablePreparation:
        check_distribution(self.distribution, self.exposure)
        if (exposure := self._exposure_in(X)) is None:
            return super()._prepare(X)
        others = [name for name in as_table(X).columns if name != exposure.name]
        return TablePreparation().fit_columns(X, others)

    def _read(self, given: GivenRows) -> ReadRows:
        """Rows are refused before any are merged, so that a message names the right one."""
        read, exposure = super()._read(given), self._exposure_in(given.X)
        if exposure is not None:
            signs = check_signs(
                self.monotonic_cst,
                exposure.n_columns,
                getattr(read.preparation, "feature_names_in_", None),
            )
            if signs is not None and signs[exposure.place] < 0:
                raise InputError(
                    f"The mean cannot be made to fall with the exposure, {exposure.name!r}."
                )
            read.typed[exposure.name] = exposure.read(given.X)  # copies share it too
        if exposure is not None or self.distribution == "negative_binomial":
            Count().read(given.y)
        return read

    def _start(self, given: GivenRows, read: ReadRows) -> tuple[Any, Target]:
        values = checked_measurements(given.y, getattr(given.y, "name", None))
        exposure, weights = self._exposure_in(given.X), given.counts
        outcome, notes = choose_outcome(self.distribution, exposure, values, weights, read)
        self.fit_notes_ += notes
        model = WassersteinRegressor() if outcome.has_noise else WassersteinOutcomeModel()
        return model, Target(outcome, values, weights, offsets=outcome.offsets(given.X))
