"""The features of a curved or flexible model, as a function of the prepared columns."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from steadfit.core.arrays import Array
from steadfit.core.kernels import KernelMap


@dataclass(frozen=True, eq=False)
class Curve:
    """Features of one prepared column that are straight between knots, and flat beyond them."""

    column: int
    knots: Array
    heights: Array  # (knots, features)

    @property
    def n_features(self) -> int:
        return int(self.heights.shape[1])

    def transform(self, values: Array) -> Array:
        place = np.interp(values, self.knots, np.arange(len(self.knots)))
        below = np.minimum(place.astype(np.intp), len(self.knots) - 2)
        rises = np.diff(self.heights, axis=0)[below]
        return np.asarray(self.heights[below] + (place - below)[:, None] * rises)


@dataclass(frozen=True, eq=False)
class Side:
    """What one raw column brings to a pair: centred features with a total variance of 1."""

    columns: Array  # prepared; they are the features, unless there is a curve of the only one
    curve: Curve | None
    centre: Array
    scale: float

    @property
    def is_wave(self) -> Array:
        """A curve's first feature is its line."""
        return (np.arange(len(self.centre)) > 0) & (self.curve is not None)

    def transform(self, rows: Array) -> Array:
        own = rows[:, self.columns]
        own = own if self.curve is None else self.curve.transform(own[:, 0])
        return np.asarray((own - self.centre) / self.scale)


@dataclass(frozen=True, eq=False)
class Pair:
    """The product of each feature of one side with each of the other."""

    first: Side
    second: Side

    @property
    def columns(self) -> tuple[int, int]:
        """A prepared column of each side."""
        return int(self.first.columns[0]), int(self.second.columns[0])

    @property
    def n_features(self) -> int:
        return len(self.first.centre) * len(self.second.centre)

    @property
    def n_waves(self) -> Array:
        """How many of each feature's two factors are waves."""
        return np.ravel(np.add.outer(1 * self.first.is_wave, 1 * self.second.is_wave))

    def transform(self, rows: Array) -> Array:
        products = self.first.transform(rows)[:, :, None] * self.second.transform(rows)[:, None]
        return np.asarray(products.reshape(len(rows), self.n_features))


@dataclass(frozen=True, eq=False)
class Basis:
    """The prepared columns themselves, then the curves' features, then the pairs' or a kernel's."""

    n_columns: int
    curves: tuple[Curve, ...]
    kernel: KernelMap | None = None
    # The earlier features that the kernel reads. Each is monotone in one prepared column.
    kernel_inputs: Array | None = None
    pairs: tuple[Pair, ...] = ()

    @property
    def sources(self) -> Array:
        """The prepared column behind each feature, up to those of pairs or a kernel."""
        bent = [np.full(curve.n_features, curve.column) for curve in self.curves]
        return np.concatenate([np.arange(self.n_columns), *bent])

    @property
    def pair_places(self) -> list[Array]:
        ends = len(self.sources) + np.cumsum([pair.n_features for pair in self.pairs], dtype=int)
        return [np.arange(end - x.n_features, end) for x, end in zip(self.pairs, ends, strict=True)]

    def transform(self, prepared: Any) -> Array:
        rows, start = np.asarray(prepared), self.n_columns
        n_features = len(self.sources) + (self.kernel.n_features if self.kernel else 0)
        n_features += sum(pair.n_features for pair in self.pairs)
        features = np.empty((len(rows), n_features))
        features[:, :start] = rows
        for curve in self.curves:
            features[:, start : start + curve.n_features] = curve.transform(rows[:, curve.column])
            start += curve.n_features
        for pair in self.pairs:
            features[:, start : start + pair.n_features] = pair.transform(rows)
            start += pair.n_features
        if self.kernel is not None:
            self.kernel.transform(features[:, self.kernel_inputs], out=features[:, start:])
        return features

    def get_feature_names_out(self, input_features: Any) -> Array:
        names = list(input_features)
        for curve in self.curves:
            names += [f"{names[curve.column]}: curve {k + 1}" for k in range(curve.n_features)]
        for pair in self.pairs:
            both = " × ".join(names[column] for column in pair.columns)
            names += [f"{both}: pair {k + 1}" for k in range(pair.n_features)]
        names += [f"kernel {k + 1}" for k in range(self.kernel.n_features if self.kernel else 0)]
        return np.array(names, dtype=object)
