"""Signs of a mistake in a table that only its owner can confirm."""

import numpy as np
import pandas as pd

from steadfit.preparation.encodings import missing_codes_of
from steadfit.wording import counted, listed, option

_FEWEST_ROWS = 20  # with fewer, a column can match the target by chance
_COPY_CORRELATION = 0.99999


def coded_targets(target: pd.Series) -> list[str]:
    if target.dtype.kind not in "if":
        return []
    values = target.to_numpy(dtype=float)
    return [
        f"The target is {code:g} in {counted(count, 'row')}. If that means no value, add "
        f"{option('missing', [int(code)])}."
        for code in missing_codes_of(values)
        if (count := int(np.count_nonzero(values == code)))
    ]


def copies_of_target(features: pd.DataFrame, target: pd.Series, *, is_amount: bool) -> list[str]:
    """Inputs that are the target in other units, or under other labels."""
    if len(target) < _FEWEST_ROWS:
        return []
    matches = _is_rescaled if is_amount else _is_relabelled
    copies = [name for name, column in features.items() if matches(column, target)]
    if not copies:
        return []
    return [
        f"The target can be read straight off {listed(copies)}. Leave out any column that will not "
        f"be known when you predict, with {option('ignore')}."
    ]


def _is_relabelled(column: pd.Series, target: pd.Series) -> bool:
    return np.array_equal(column.factorize()[0], target.factorize()[0])


def _is_rescaled(column: pd.Series, target: pd.Series) -> bool:
    if column.dtype.kind not in "iuf":
        return False
    with np.errstate(all="ignore"):  # a constant column or a gap gives NaN, which is no match
        correlation = np.corrcoef(column.to_numpy(dtype=float, na_value=np.nan), target)[0, 1]
    return bool(abs(correlation) > _COPY_CORRELATION)
