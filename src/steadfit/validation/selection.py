"""Serving scikit-learn's feature selectors from a model whose coefficients are not one a column."""

import inspect

import numpy as np

from steadfit.numerics.arrays import Array


def hide_from_selectors(name: str) -> None:
    """Raise AttributeError if RFE, SelectFromModel or their like is asking for this attribute.

    They take any `coef_` to have one entry a column of X, and offer no tag that says otherwise.
    Without it they turn to `feature_importances_`.
    """
    frame = inspect.currentframe()
    while frame is not None and frame.f_globals.get("__name__", "").startswith("steadfit."):
        frame = frame.f_back
    asker = "" if frame is None else frame.f_globals.get("__name__", "")
    if asker.startswith("sklearn.feature_selection"):
        raise AttributeError(
            f"{name} is on the prepared columns, not those of X; select by feature_importances_."
        )


def column_importances(coefficients: Array, sources: Array, n_columns: int) -> Array:
    """The length of each column's coefficients; `sources` gives each one's column of X."""
    squares = (np.atleast_2d(coefficients) ** 2).sum(axis=0)
    return np.sqrt(np.bincount(sources, squares, minlength=n_columns))
