"""What tuning settles on, for the final fit to carry out."""

from dataclasses import dataclass

from steadfit.auto.search import Choice
from steadfit.numerics.arrays import Array
from steadfit.preparation.table import TablePreparation
from steadfit.shapes.basis import Basis
from steadfit.shapes.layout import Inputs


@dataclass(frozen=True, eq=False)
class Plan:
    preparation: TablePreparation
    rows: Array  # the training rows, so prepared
    inputs: Inputs
    basis: Basis | None  # None for a linear model, whose features are `rows`
    features: Array
    signs: Array | None  # that the features' coefficients must have
    choice: Choice
    notes: list[str]
    freedom: float = 0.0  # used up in tuning the metric to a measured target
