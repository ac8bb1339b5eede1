"""All that an Auto model is given, checked, and the rows that it tunes on."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_consistent_length

from steadfit.auto.candidates import TuningRows
from steadfit.auto.responses import Response
from steadfit.numerics.arrays import Array
from steadfit.preparation.table import TablePreparation
from steadfit.validation.checks import as_input_error, check_sample_weight
from steadfit.validation.judgements import Judgements

# Switching a 0/1 input counts as a move of 1/0.7 standard deviations of a number. Standardising
# it instead would hand a rare category the largest coefficients.
_INDICATOR_UNIT = 0.7


@dataclass(frozen=True, eq=False)
class FitData:
    X: Any  # as the user gave it
    labels: Array
    response: Response
    privileged: Array | None  # prepared; a row of NaN where there is none
    privileged_cells: Array | None  # the same, with NaN for each number that is missing
    groups: Array | None
    judgements: Judgements | None  # by row number
    signs: Array | None  # of each prepared column
    seed: int
    n_jobs: int | None

    def labels_of(self, response: Response) -> Array:
        """Another response on the same scale, in the user's own labels."""
        if not response.classify:
            return response.values
        codes, firsts = np.unique(self.response.values, return_index=True)
        return np.asarray(self.labels[firsts[np.searchsorted(codes, response.values)]])

    def tuning_rows(self, X: Array, signs: Array | None) -> TuningRows:
        return TuningRows(
            X, self.response, self.privileged, self.seed, signs, self.judgements, np.arange(len(X))
        )


def column_units(preparation: TablePreparation) -> Array:
    return np.where(preparation.indicators_, _INDICATOR_UNIT, 1.0)


def weighted_rows(sample_weight: ArrayLike | None, *parts: Any) -> tuple[Array | None, list[Any]]:
    """The weights that are not 0, and those rows of each part. X comes first.

    Only the weights' ratios count: they are scaled to sum to Kish's effective number of rows.
    """
    if sample_weight is None:
        return None, list(parts)
    parts = tuple(
        part
        if part is None or hasattr(part, "shape")
        else np.array(part, dtype=object if at == 0 else None)
        for at, part in enumerate(parts)
    )
    with as_input_error():
        check_consistent_length(*parts)
    weights = check_sample_weight(sample_weight, parts[0].shape[0])
    kept = np.flatnonzero(weights)
    if len(kept) < len(weights):
        parts = tuple(None if part is None else _rows_at(part, kept) for part in parts)
    weights = weights[kept] / weights.max()
    masses = None if np.ptp(weights) == 0 else weights * weights.sum() / (weights @ weights)
    return masses, list(parts)


def _rows_at(part: Any, positions: Array) -> Any:
    """Pandas and Arrow select rows by `take`, which in NumPy would flatten them."""
    has_take = hasattr(part, "take") and not isinstance(part, np.ndarray)
    return part.take(positions) if has_take else part[positions]
