"""Class labels as integer codes, and ordered classes as ranks."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.api import types
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.multiclass import type_of_target

from steadfit.core.arrays import Array
from steadfit.core.checks import as_input_error
from steadfit.core.errors import InputError, warn
from steadfit.core.outliers import nines_among_few, usual_codes, values_apart
from steadfit.core.trusted import holder_of, how_to_trust, trusted_names
from steadfit.core.wording import counted, joined, option, option_style
from steadfit.tables.numbers import is_plain_number
from steadfit.tables.words import TRUTHS, Spellings, folded

Task: TypeAlias = str  # a key of `OUTCOMES`


@dataclass(frozen=True, eq=False)
class OrderedClasses:
    classes: Array  # the labels that occur, sorted as scikit-learn expects
    levels: Array  # every stated level, lowest first, whether or not it occurs
    codes: Array  # each row's position in `classes`
    class_ranks: Array  # each class's position in `levels`

    @property
    def ranks(self) -> Array:
        """Each row's position in `levels`."""
        return np.asarray(self.class_ranks[self.codes])


class OrderedAccuracyMixin(ClassifierMixin):
    def score(self: Any, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of rows that are predicted exactly. Labels may be `pd.cut` intervals."""
        truth, guess = np.asarray(y), self.predict(X)
        if _are_intervals(truth):
            truth, guess = np.split(pd.factorize(np.append(truth, guess))[0], [len(truth)])
        return float(accuracy_score(truth, guess, sample_weight=sample_weight))


def name_of(y: Any) -> Any:
    """A target's name, or a list of them if it has several columns."""
    if len(names := list(getattr(y, "columns", ()))) > 1:
        return names if all(isinstance(name, str) for name in names) else None
    return getattr(y, "name", None)


def checked_measurements(values: ArrayLike, name: Hashable = None) -> Array:
    """A regression target as floats that are finite, vary, and hold no code or wild value.

    Pass the target as the user gave it: a Series can say that its far values are real.
    """
    with as_input_error("A regression target must be numeric: "):
        numbers = np.asarray(values).astype(float).ravel()
    if not np.isfinite(numbers).all():
        raise InputError("The target holds NaN or infinity.")
    if np.ptp(numbers) == 0:
        raise InputError(f"The target has one value only ({numbers[0]:g}); it must vary.")
    if (own_name := getattr(values, "name", None)) not in trusted_names(values):
        refuse_wild_values(numbers, name, how_to_trust(own_name, holder_of(values)))
    return numbers


def refuse_wild_values(numbers: Array, name: Hashable, keeping: str) -> None:
    """A few such values would decide every prediction. `keeping` says how to declare them real."""
    is_wild = np.isin(numbers, usual_codes(numbers))
    is_wild |= np.isin(numbers, values_apart(numbers[~is_wild], repeats=False))
    is_wild |= nines_among_few(numbers)
    if not is_wild.any():
        return
    wild, others = np.unique(numbers[is_wild]).tolist(), numbers[~is_wild]
    texts = [f"{value:.12g}" for value in wild]
    leave = how_to_leave_out(name, texts)
    raise InputError(
        f"The target{'' if name is None else f' {name!r}'} is {joined(texts)} in "
        f"{counted(int(is_wild.sum()), 'row')}, far from its other values, which lie from "
        f"{others.min():g} to {others.max():g}. If that is a code or a slip, {leave}. If it is "
        f"real, say so with {keeping}."
    )


def how_to_leave_out(name: Hashable, codes: list[Any]) -> str:
    if not option_style.get(None):
        return "leave out those rows"
    return "add " + " ".join(option("missing", [f"{name}={code}"]) for code in codes)


def encode_classes(y: Array, *, allow_fractions: bool = False) -> tuple[Array, Array]:
    """The sorted classes, of which there are at least two, and each row's position among them."""
    try:
        classes, codes = np.unique(y, return_inverse=True)
    except TypeError as error:
        raise InputError("The target mixes text and numbers; use one or the other.") from error
    with as_input_error():
        plain = classes.dtype.kind in "biuU" or _are_intervals(classes)
        # Repeating the classes keeps scikit-learn from warning that they are all different.
        kind = "multiclass" if plain else type_of_target(np.tile(classes, 3))
    if kind not in {"binary", "multiclass"} and not (allow_fractions and kind == "continuous"):
        raise InputError(
            f"Unknown label type: {kind}. Classes must be whole numbers, booleans or text; a "
            "continuous target needs a regressor."
        )
    if len(classes) < 2:
        raise InputError(
            f"The target has one class only ({classes.tolist()[0]!r}); at least two are needed."
        )
    return classes, codes


def stated_levels(levels: ArrayLike | None, y: Any) -> ArrayLike | None:
    """`levels` if given, else the order of an ordered Categorical or Enum.

    Call this on the target as the user gave it; validation turns that into a plain array.
    """
    if levels is not None:
        return levels
    dtype = getattr(y, "dtype", None)
    if dtype is not None and (getattr(dtype, "ordered", False) or type(dtype).__name__ == "Enum"):
        return list(dtype.categories)
    return None


def encode_levels(y: Array, levels: ArrayLike | None) -> OrderedClasses:
    """Rank the classes by `levels`, or by value if they are numbers."""
    classes, codes = encode_classes(y, allow_fractions=levels is not None)
    if levels is None:
        if classes.dtype.kind not in "biuf" and not _are_intervals(classes):
            raise InputError(
                f"The order of the labels {classes.tolist()} is not known. Pass levels=[lowest, "
                "..., highest], or an ordered Categorical."
            )
        return OrderedClasses(classes, classes, codes, np.arange(len(classes)))
    ordered = _as_coded(np.asarray(levels), classes)
    return OrderedClasses(classes, ordered, codes, positions_in(ordered, classes, "levels"))


def _as_coded(levels: Array, classes: Array) -> Array:
    """The levels as 0, 1, 2 in their sorted order, if that is how the target has reached us.

    `cross_val_predict` recodes the target so, before it asks for probabilities.
    """
    are_codes = classes.dtype.kind in "iu" and classes[0] >= 0 and classes[-1] < levels.size
    if not are_codes or levels.ndim != 1 or set(classes.tolist()) <= set(levels.tolist()):
        return levels
    labels, codes = encode_classes(levels, allow_fractions=True)
    if classes[-1] != len(levels) - 1 or len(labels) < len(levels):
        raise InputError(
            f"The target holds {classes.tolist()}, which are not among levels: {levels.tolist()}. "
            "If cross_val_predict has recoded it, there is no telling which level is absent; list "
            "only the levels that occur."
        )
    mapping = ", ".join(f"{code} is {label!r}" for code, label in enumerate(labels.tolist()))
    warn(
        "The target holds codes in place of the levels, as cross_val_predict makes them. They "
        f"are read in the levels' sorted order: {mapping}."
    )
    return codes


def _are_intervals(labels: Array) -> bool:
    return labels.dtype == object and all(isinstance(label, pd.Interval) for label in labels.flat)


def positions_in(known: Array, labels: Array, name: str) -> Array:
    """Where each label stands in `known`; `name` says what `known` is, for the error."""
    if known.ndim != 1:
        raise InputError(f"{name} must be a list of labels; got {known.tolist()!r}.")
    position = {label: index for index, label in enumerate(known.tolist())}
    if len(position) < len(known):
        raise InputError(f"{name} names a label twice: {known.tolist()}.")
    try:
        return np.array([position[label] for label in labels.tolist()], dtype=np.intp)
    except KeyError as error:
        raise InputError(
            f"The label {error.args[0]!r} is not among {name}: {known.tolist()}."
        ) from error


def positions(labels: Array, known: list[Any]) -> Array:
    """Where each label stands in `known`, or −1."""
    position = {label: index for index, label in enumerate(known)}
    return np.array([position.get(label, -1) for label in labels.tolist()], dtype=np.intp)


def plain_labels(column: pd.Series) -> pd.Series:
    """A column without gaps as booleans, integers (if all are whole), floats or text."""
    values = column.astype(object).infer_objects()
    if types.is_datetime64_any_dtype(values) or types.is_timedelta64_dtype(values):
        raise InputError(f"The target {column.name!r} holds dates or times; give it as numbers.")
    if values.dtype.kind == "f":
        if not np.isfinite(values).all():
            raise InputError(f"The target {column.name!r} holds an infinite value.")
        whole = (values == values.round()).all() and values.abs().max() < 2**53
        return values.astype(np.int64) if whole else values
    return values if values.dtype.kind in "biu" else values.map(str).astype(object)


def numeric_target(labels: pd.Series) -> pd.Series:
    numbers = pd.to_numeric(labels, errors="coerce").astype(float)
    if not (finite := np.isfinite(numbers)).all():
        raise InputError(
            f"Regression needs numbers, but the target {labels.name!r} holds "
            f"{labels[~finite].iloc[0]!r}."
        )
    return numbers


def respelled(labels: Sequence[Any], known: Sequence[Any]) -> list[Any]:
    """Each label as `known` spells it, if it differs only in case, spaces or number form."""
    spellings = Spellings(known, label_meaning)
    return [spellings.find(label, label) for label in labels]


def label_meaning(text: str) -> float | str:
    if not is_plain_number(word := folded(text)):
        return TRUTHS.get(word, word)
    return int(float(word)) if float(word).is_integer() else float(word)
