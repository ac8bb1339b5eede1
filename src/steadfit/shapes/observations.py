"""The rows that a prior is learned from."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from steadfit.constraints.likeness import Likeness
from steadfit.numerics.arrays import Array
from steadfit.shapes.sites import ClassSites, HeavyTailedSites, Sites


@dataclass(frozen=True, eq=False)
class Observations:
    rows: Array  # the prepared columns
    target: Array  # class codes without gaps, or standardised measurements (rows, targets)
    task: str
    weights: Array
    groups: Array | None

    @property
    def measured(self) -> bool:
        return self.task == "regression"

    @property
    def n_scores(self) -> int:
        if self.measured:
            return int(self.target.shape[1])
        return int(self.target.max()) + 1 if self.task == "multiclass" else 1

    def sample(self, limit: int, seed: int) -> Self:
        """About `limit` rows, with some of every class or range of the target."""
        if len(self.rows) <= limit:
            return self
        kinds = (
            Likeness.of_continuous(self.target[:, 0]) if self.measured else Likeness(self.target)
        )
        at = kinds.sample_rows(limit, np.random.default_rng(seed))
        groups = None if self.groups is None else self.groups[at]
        return type(self)(self.rows[at], self.target[at], self.task, self.weights[at], groups)

    def sites(self, *, kernel: bool) -> Sites:
        """A kernel can chase a wild target. Without one, a large miss is often an interaction."""
        if self.measured:
            return (HeavyTailedSites if kernel else Sites)(self.target.T, self.weights)
        return ClassSites(self.target, self.weights, ordered=self.task != "multiclass")
