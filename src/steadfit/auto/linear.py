"""Choosing the preparation and the metric of a linear Auto model."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from steadfit.auto.candidates import DENSE_CANDIDATES, side_information_notes
from steadfit.auto.fit_data import FitData, column_units
from steadfit.auto.held_out import CrossValidation
from steadfit.auto.plan import Plan
from steadfit.auto.search import search, taming_hurts
from steadfit.geometry.mahalanobis import Mahalanobis
from steadfit.numerics.arrays import Array
from steadfit.preparation.table import TablePreparation
from steadfit.shapes.layout import Inputs

_HEAVY_ROWS, _HEAVY_CATEGORIES, _HEAVY_CLASSES, _HEAVY_HELD_OUT = 1_000, 50, 30, 1_000


def plan_linear(
    data: FitData, preparation: TablePreparation, rows: Array, names_for: Callable[..., list[str]]
) -> Plan:
    """`rows` are those of the tamed `preparation`, which the plan may swap for an untamed one."""
    units = column_units(preparation)
    sample = data.tuning_rows(rows / units, data.signs)
    validation = CrossValidation.of(sample, data.labels, data.groups)
    if frugal := _is_heavy(data, preparation):
        validation = (
            validation.with_fewer_folds(_HEAVY_HELD_OUT) if data.groups is None else validation
        )
    if preparation.has_tamed:
        plain = TablePreparation(tame_tails=False).fit(data.X)
        plain_rows = np.asarray(plain.transform(data.X))
        if taming_hurts(validation, sample, untamed := replace(sample, X=plain_rows / units)):
            preparation, rows, sample = plain, plain_rows, untamed

    def in_units(metric: Mahalanobis) -> Mahalanobis:
        return replace(metric, scale=metric.scale * units)

    sample, notes = sample.judged()
    names = names_for(privileged=data.privileged is not None, judged=sample.judgements is not None)
    names = [name for name in names if not (frugal and name in DENSE_CANDIDATES)]
    choice = search(validation, sample, names, data.n_jobs)
    notes += side_information_notes(choice.candidates)
    folds = [(fold, in_units(metric)) for fold, metric in choice.folds]
    choice = replace(choice, metric=in_units(choice.metric), folds=folds)
    inputs = Inputs(preparation.sources_, units, {}, np.zeros(len(units)))
    return Plan(preparation, rows, inputs, None, rows, data.signs, choice, notes)


def _is_heavy(data: FitData, preparation: TablePreparation) -> bool:
    """Many rows of many categories or classes, where a dense metric costs much and gains little."""
    widths = np.bincount(preparation.sources_)
    categories = widths[widths >= _HEAVY_CATEGORIES].sum()
    classes = data.response.values.max() + 1 if data.response.task == "multiclass" else 1
    crowded = 2 * categories > widths.sum() or classes > _HEAVY_CLASSES
    return bool(crowded and len(data.labels) >= _HEAVY_ROWS)
