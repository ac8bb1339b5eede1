"""Raw privileged columns as floats, with a row of NaN wherever a row has none."""

from typing import Any

import numpy as np
import pandas as pd

from steadfit.errors import InputError
from steadfit.numerics.arrays import Array
from steadfit.preparation.table import TablePreparation
from steadfit.tables.cells import as_table
from steadfit.validation.checks import check_privileged


def prepare_privileged(X_privileged: Any, n_rows: int) -> Array | None:
    if X_privileged is None:
        return None
    if hasattr(X_privileged, "to_frame"):
        X_privileged = X_privileged.to_frame()
    elif np.ndim(X_privileged) == 1:
        X_privileged = np.asarray(X_privileged, dtype=object)[:, None]
    try:
        table = as_table(X_privileged)
        frame = pd.DataFrame(table.columns).astype(dict.fromkeys(table.categorical, "category"))
        covered = frame.notna().any(axis=1).to_numpy()
        if not covered.any():
            raise InputError("every cell is empty, so there is nothing to learn from.")
        known = np.asarray(TablePreparation().fit(frame[covered]).transform(frame[covered]))
    except InputError as error:
        raise InputError(f"X_privileged: {error}") from error
    prepared = np.full((len(frame), known.shape[1]), np.nan)
    prepared[covered] = known
    return check_privileged(prepared, n_rows)
