"""Reading a time and the event that may have ended it, however a user has coded them."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.recfunctions import unstructured_to_structured

from steadfit.core.arrays import Array
from steadfit.core.errors import InputError, warn
from steadfit.core.wording import counted, listed, option, option_style, quoted
from steadfit.figures.censored import FollowUp
from steadfit.outcomes.labels import how_to_leave_out, label_meaning, plain_labels

_RECORD = np.dtype([("event", bool), ("time", float)])  # as in scikit-survival
_TRUTHS = dict.fromkeys(["yes", "y", "t"], 1) | dict.fromkeys(["no", "n", "f"], 0)
_WORDS = ("censored", "event")
_OPPOSITES = ("cens", "alive", "living", "surviv", "free")  # in a name, 1 may then be no event


@dataclass(frozen=True)
class EventCoding:
    values: list[str]  # that mark an event
    is_stated: bool


def as_records(rows: FollowUp) -> Array:
    """The form that needs no coding."""
    return np.asarray(unstructured_to_structured(np.c_[rows.events, rows.times], _RECORD))


def time_and_event(y: Any) -> pd.DataFrame:
    """A target as two named columns. A structured array's events are spelled out in words."""
    if names := _fields(y):
        flags = [name for name in names if y.dtype[name].kind == "b"]
        if len(names) != 2 or len(flags) != 1:
            raise InputError(
                f"A structured y needs a boolean event and a time; its fields are {y.dtype}."
            )
        time = names[1 - names.index(flags[0])]
        return pd.DataFrame({time: y[time], flags[0]: np.take(_WORDS, y[flags[0]])})
    if len(shape := np.shape(y)) != 2 or shape[1] != 2:
        raise InputError(
            "A time to an event is two columns, the time and then the event, or scikit-survival's "
            f"structured array; got {'None' if y is None else f'shape {shape}'}."
        )
    frame = y.to_pandas() if hasattr(y, "to_pandas") else y
    return frame if hasattr(frame, "iloc") else pd.DataFrame(frame, columns=["time", "event"])


def read_follow_up(y: Any, coding: EventCoding | None) -> tuple[FollowUp, EventCoding]:
    """Under a coding that was stated, or that training found."""
    times, endings = (cells for _, cells in time_and_event(y).items())
    for cells in (times, endings):
        if (gaps := cells.isna()).any():
            raise InputError(f"{cells.name!r} has a missing value at row {np.argmax(gaps)}.")
    if times.nunique() <= 2 < endings.nunique() - 3:
        raise InputError(
            f"{times.name!r} looks like the event, and {endings.name!r} like the time. Give the "
            "time first."
        )
    codes, values = pd.factorize(endings)
    meanings = [_meaning(value) for value in values]
    coding = _coding(endings.name, values.tolist(), meanings, None if _fields(y) else coding)
    wanted = [_meaning(value) for value in coding.values]
    return FollowUp(checked_times(times), np.array([x in wanted for x in meanings])[codes]), coding


def stated_coding(event: Any) -> EventCoding | None:
    return None if event is None else EventCoding([*map(str, np.ravel(event))], is_stated=True)


def in_words(endings: pd.Series, event: list[str]) -> tuple[pd.Series, list[str]]:
    """A column of events that then needs no coding, with its gaps; and a note."""
    given = endings.dropna()
    y = pd.concat([pd.Series(range(len(given)), given.index, name=0), given], axis="columns")
    rows, coding = read_follow_up(y, stated_coding(event))
    words = pd.Series(np.take(_WORDS, rows.events), given.index, name=given.name)
    return words.reindex(endings.index), coding_note(y, rows, coding)


def checked_times(cells: pd.Series) -> Array:
    times = pd.to_numeric(plain_labels(cells), errors="coerce").to_numpy(dtype=float)
    if not (is_number := np.isfinite(times)).all():
        raise InputError(f"The time {cells.name!r} holds {cells[~is_number].iloc[0]!r}.")
    if n_negative := int(np.sum(times < 0)):
        raise InputError(
            f"The time {cells.name!r} is negative in {counted(n_negative, 'row')}, such as "
            f"{times.min():g}. A time runs from the start of follow-up, so it is 0 or more. If "
            f"that is a code, {how_to_leave_out(cells.name, [f'{times.min():g}'])}."
        )
    return np.asarray(times)


def coding_note(y: Any, rows: FollowUp, coding: EventCoding) -> list[str]:
    """It quotes no value that marks censoring, since one row alone might hold it."""
    endings = time_and_event(y).iloc[:, 1]
    if not coding.is_stated and coding.values != ["2"]:
        return []
    present = {*map(_meaning, endings.unique())}
    if absent := [value for value in coding.values if _meaning(value) not in present]:
        warn(f"{endings.name!r} is never {listed(absent)} in these rows.")
    note = f"An event is where {endings.name!r} is {' or '.join(map(quoted, coding.values))}"
    if (n_others := len({*map(_meaning, endings[~rows.events].unique())})) < 2:
        return [f"{note}; the other rows are censored."]
    return [
        f"{note}. Its {n_others} other values are all taken as censoring. If one is an outcome "
        "that rules the event out, such as death from another cause, the risk is overstated where "
        "they compete."
    ]


def _fields(y: Any) -> tuple[str, ...] | None:
    return getattr(getattr(y, "dtype", None), "names", None)


def _meaning(value: Any) -> float | str:
    return _TRUTHS.get(str(meaning := label_meaning(str(value))), meaning)


def _coding(
    name: Any, values: list[Any], meanings: list[Any], known: EventCoding | None
) -> EventCoding:
    present = set(meanings)
    if known is not None and known.is_stated:
        absent = [value for value in known.values if _meaning(value) not in present]
        # Some rows may well have no event; but several kinds, and none of them it, is a new coding.
        if len(absent) < len(known.values) or (len(present) == 1 and not present <= {*_WORDS}):
            return known
        if not present <= {*_WORDS}:
            raise InputError(f"{name!r} is never {listed(absent)}; it holds {listed(values)}.")
    if present <= {*_WORDS}:
        return EventCoding(["event"], is_stated=False)
    is_misnamed = any(part in str(name).lower() for part in _OPPOSITES)
    if not is_misnamed and (present <= {0, 1} or present <= {1, 2}):
        is_two = 2 in present or (present == {1} and known is not None and known.values == ["2"])
        return EventCoding(["2" if is_two else "1"], is_stated=False)
    doubt = ", and its name leaves open which is the event" * is_misnamed
    example = option("event", f"{name}=VALUE") if option_style.get(None) else "event=VALUE"
    codes = [f"{x:g}" for x in values if isinstance(x, Real) and (x < 0 or x in (9, 99, 999, 9999))]
    unknown = f" For an unknown ending, {how_to_leave_out(name, codes)}." * bool(codes)
    raise InputError(
        f"{name!r} holds {listed(sorted(values, key=str))}{doubt}.{unknown} Say which value marks "
        f"an event, with {example}; all others are then taken as censoring."
    )
