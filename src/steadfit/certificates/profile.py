"""Summaries of the training rows, which a model keeps in their place."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from steadfit.certificates.terms import AdditiveScore
from steadfit.certificates.view import ModelView
from steadfit.errors import InputError
from steadfit.numerics.arrays import Array

LEVELS = np.linspace(0, 1, 41)  # at which quantiles are kept
_MOST_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class ColumnProfile:
    missing: float  # the share of empty cells
    quantiles: Array | None  # of a number, in its own units, at `LEVELS`
    shares: dict[str, float] | None  # of each category; '' is a missing cell
    term_means: Array | None  # of its part of each score, if the score is a sum


@dataclass(frozen=True, eq=False)
class Profile:
    n_rows: int
    columns: dict[str, ColumnProfile]
    interaction_means: Array | None  # of the kernel term, for each score

    @classmethod
    def of(cls, model: Any, X: Any, weights: Array | None = None) -> Self:
        """For a model behind a `TablePreparation`, and the raw rows that it was fitted to."""
        typed = ModelView.of(model).first.read(X)
        n_rows = len(next(iter(typed.values())))
        some = np.sort(np.random.default_rng(0).permutation(n_rows)[:_MOST_ROWS])
        typed = {name: values[some] for name, values in typed.items()}
        masses = np.ones(len(some)) if weights is None else weights[some]
        masses = masses / masses.sum()
        try:
            score = AdditiveScore.of(model, "A profile")
        except InputError:
            score = None
        columns = {}
        for name, values in typed.items():
            means = None if score is None else masses @ score.terms[name].scores(values)
            columns[name] = _column_profile(values, masses, means)
        return cls(
            len(some), columns, None if score is None else masses @ score.interactions(typed)
        )


def _column_profile(values: Array, masses: Array, term_means: Array | None) -> ColumnProfile:
    if values.dtype == object:
        shares = pd.Series(masses).groupby(values).sum().to_dict()
        return ColumnProfile(shares.get("", 0.0), None, shares, term_means)
    known = ~np.isnan(values)
    quantiles = None
    if known.any():
        quantiles = np.quantile(values[known], LEVELS, weights=masses[known], method="inverted_cdf")
    return ColumnProfile(float(masses @ ~known), quantiles, None, term_means)
