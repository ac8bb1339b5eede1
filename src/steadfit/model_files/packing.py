"""Turning an estimator into JSON and plain arrays. `unpacking` is the reverse.

JSON's own values stand for themselves. Any other value is an object whose "type" says what it is.

- `instance` (`class`, `arguments`; for an estimator also `fitted`, `state`, `attached`,
  `requests`): An allowed class, built from `arguments`. An estimator then gets the fields that its
  class declares, any attributes that a user attached, and its metadata requests.
- `array` (`index`): The member `arrays/<index>.npy`.
- `scalar` (`of`): A NumPy scalar, as an array with no dimensions.
- `objects` (`shape`, `items`): An array of other values.
- `tuple`, `dict` (`items`; `keys`, `values`): The same in Python.
- `float` (`text`): `inf`, `-inf` or `nan`.
- `date`, `timestamp` (`text`): ISO 8601.
- `duration` (`text`): As `pandas.Timedelta` writes it.
- `interval` (`ends`, `closed`): A label from `pandas.cut`.
- `RandomState`, `Generator` (`state`): A NumPy random generator.
"""

import dataclasses
import inspect
import math
from datetime import date, timedelta
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from steadfit.core.arrays import Array
from steadfit.core.errors import ModelFileError
from steadfit.core.fields import fields_of
from steadfit.metric_learning.judgements import Judgements, WithheldJudgements
from steadfit.metric_learning.option import is_foreign
from steadfit.model_files.classes import is_allowed
from steadfit.robust.losses.convex import ConvexLoss

PLAIN_KINDS = "biufUSMm"  # dtypes whose bytes are their values
ROUTED_METHODS = ("fit", "predict", "predict_proba", "decision_function", "transform", "score")


class Packer:
    def __init__(self) -> None:
        self.arrays: list[Array] = []
        self.instances: list[Any] = []
        self._positions: dict[int, int] = {}

    def pack(self, value: Any, where: str) -> Any:
        """`where` names the value for a message, as in "model.metric.prior"."""
        if isinstance(value, np.generic) and value.dtype.kind not in "US":
            return {"type": "scalar", "of": self._array(np.asarray(value), where)}
        if value is None or isinstance(value, bool | int | str):
            return value
        if isinstance(value, float):
            return value if math.isfinite(value) else {"type": "float", "text": repr(value)}
        if isinstance(value, list):
            return self._items(value, where)
        if isinstance(value, tuple | range):
            return {"type": "tuple", "items": self._items(value, where)}
        if isinstance(value, dict):
            keys, values = self._items(value, where), self._items(value.values(), where)
            return {"type": "dict", "keys": keys, "values": values}
        if isinstance(value, np.ndarray):
            return self._array(value, where)
        if isinstance(value, pd.Index | pd.Series | pd.DataFrame | pd.Categorical):
            return self._array(value.to_numpy(), where)
        if isinstance(value, pd.Interval):
            ends = self._items([value.left, value.right], where)
            return {"type": "interval", "ends": ends, "closed": value.closed}
        if isinstance(value, date):
            kind = "date" if type(value) is date else "timestamp"
            return {"type": kind, "text": value.isoformat()}
        if isinstance(value, timedelta):
            return {"type": "duration", "text": str(pd.Timedelta(value))}
        if isinstance(value, np.random.RandomState):
            return {"type": "RandomState", "state": self.pack(value.get_state(False), where)}
        if isinstance(value, np.random.Generator):
            return {"type": "Generator", "state": self.pack(value.bit_generator.state, where)}
        return self._instance(value, where)

    def _items(self, values: Any, where: str) -> list[Any]:
        return [self.pack(item, where) for item in values]

    def pack_named(self, values: dict[str, Any], where: str) -> dict[str, Any]:
        return {name: self.pack(value, f"{where}.{name}") for name, value in values.items()}

    def _array(self, array: Array, where: str) -> dict[str, Any]:
        if array.dtype.kind not in PLAIN_KINDS:
            items = self._items(array.ravel().tolist(), where)
            return {"type": "objects", "shape": list(array.shape), "items": items}
        if id(array) not in self._positions:
            self._positions[id(array)] = len(self.arrays)
            self.arrays.append(array)
        return {"type": "array", "index": self._positions[id(array)]}

    def _instance(self, value: Any, where: str) -> dict[str, Any]:
        if isinstance(value, Judgements):
            value = WithheldJudgements(value.summary())
        self.instances.append(value)
        kind = type(value)
        if isinstance(value, ConvexLoss):
            raise ModelFileError(
                f"{where} is {value!r}, which is code, and a model file holds none. Predictions "
                "do not need it: save after set_params(loss='hinge') on a classifier, or "
                "loss='absolute' on a regressor. Set your loss again before you certify or refit."
            )
        if not is_allowed(kind):
            raise ModelFileError(
                f"{where} is a {kind.__name__}, which a model file cannot hold: it stores data "
                "and steadfit's own classes, never code. A setting that only fitting needs can be "
                "reset with set_params before saving."
            )
        arguments = _arguments(value)
        packed: dict[str, Any] = {
            "type": "instance",
            "class": kind.__name__,
            "arguments": self.pack_named(arguments, where),
        }
        if isinstance(value, BaseEstimator) and kind.__module__.startswith("steadfit."):
            state = {name: held for name, held in vars(value).items() if name not in arguments}
            if state.pop("_metadata_request", None) is not None:
                packed["requests"] = self.pack_named(_requests(value), where)
            declared = fields_of(kind).declared
            attached = {name: state.pop(name) for name in list(state) if name not in declared}
            packed["fitted"] = bool(value.__sklearn_is_fitted__())  # type: ignore[attr-defined]
            packed["state"] = self.pack_named(state, where)
            packed["attached"] = self.pack_named(attached, where)
        return packed


def _arguments(value: Any) -> dict[str, Any]:
    """What the constructor needs to make `value` again."""
    if isinstance(value, BaseEstimator):
        # A pipeline predicts from its steps alone; its other settings vary between releases.
        given = dict(value.get_params(deep=False))
        if is_foreign(given.get("metric")) and hasattr(value, "metric_"):
            given["metric"] = value.metric_  # another library's learner is code; its result is not
        return {"steps": given["steps"]} if "steps" in given else given
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    names = inspect.signature(type(value)).parameters
    if "n_repeats" in names:  # the repeated splitters do not keep n_splits under that name
        folds = value.get_n_splits() // value.n_repeats
        return {"n_splits": folds, "n_repeats": value.n_repeats, "random_state": value.random_state}
    return {name: getattr(value, name) for name in names}


def _requests(estimator: Any) -> dict[str, Any]:
    """What `set_fit_request` and its kin were told."""
    routing = estimator.get_metadata_routing()
    methods = [name for name in ROUTED_METHODS if hasattr(estimator, f"set_{name}_request")]
    return {name: dict(getattr(routing, name).requests) for name in methods}
