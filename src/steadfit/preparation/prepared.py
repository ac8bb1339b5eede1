"""A fitted model behind its column preparation, as one estimator on a raw table."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from steadfit.numerics.arrays import Array
from steadfit.preparation.table import TablePreparation, accept_raw_tables
from steadfit.validation.fields import Fields


def borrowed(part: str, name: str) -> property:
    """An attribute that is read from another, and is absent where that one lacks it."""
    return property(lambda model: getattr(getattr(model, part), name))


class PreparedModel(BaseEstimator):
    _fields = Fields("preparation_ model_ path_ candidates_")
    preparation_: TablePreparation
    model_: Any
    path_: Any
    candidates_: list[Any]

    coef_ = borrowed("model_", "coef_")
    intercept_ = borrowed("model_", "intercept_")
    radius_ = borrowed("model_", "radius_")
    classes_ = borrowed("model_", "classes_")
    levels_ = borrowed("model_", "levels_")
    thresholds_ = borrowed("model_", "thresholds_")

    def predict(self, X: Any) -> Array:
        """Predict from a raw table. Columns are found by name, and others are ignored."""
        rows = self._design_matrix(X)
        return np.asarray(self.model_.predict(rows))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Tags:
        return accept_raw_tables(super().__sklearn_tags__())  # type: ignore[no-untyped-call]

    def _design_matrix(self, X: Any) -> Array:
        check_is_fitted(self)
        # scikit-learn's `transform_output` setting could make this a frame.
        return np.asarray(self.preparation_.transform(X))

    def _name_inputs(self, preparation: TablePreparation) -> None:
        self.n_features_in_ = preparation.n_features_in_
        if hasattr(preparation, "feature_names_in_"):
            self.feature_names_in_ = preparation.feature_names_in_
