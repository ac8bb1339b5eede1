"""Choosing the preparation and the metric of a linear Auto model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from steadfit.auto.fit_data import FitData, column_units
from steadfit.auto.held_out import CrossValidation
from steadfit.auto.search import Choice, search, taming_hurts
from steadfit.geometry.mahalanobis import Mahalanobis
from steadfit.numerics.arrays import Array
from steadfit.preparation.table import TablePreparation


def choose_linear(
    data: FitData,
    preparation: TablePreparation,
    rows: Array,
    names: Sequence[str],
    n_jobs: int | None,
) -> tuple[TablePreparation, Array, Choice]:
    """`rows` are those of the tamed `preparation`; both are returned, or their untamed forms."""
    units = column_units(preparation)
    sample = data.tuning_rows(rows / units, data.signs)
    validation = CrossValidation.of(sample, data.labels, data.groups)
    if preparation.has_tamed:
        plain = TablePreparation(tame_tails=False).fit(data.X)
        plain_rows = np.asarray(plain.transform(data.X))
        if taming_hurts(validation, sample, untamed := replace(sample, X=plain_rows / units)):
            preparation, rows, sample = plain, plain_rows, untamed

    def in_units(metric: Mahalanobis) -> Mahalanobis:
        return replace(metric, scale=metric.scale * units)

    choice = search(validation, sample, names, n_jobs)
    folds = [(fold, in_units(metric)) for fold, metric in choice.folds]
    return preparation, rows, replace(choice, metric=in_units(choice.metric), folds=folds)
