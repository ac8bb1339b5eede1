"""The one search of the Auto models: features and a metric, by marginal likelihood.

The search works with a prior's spread: the standard deviation it expects of the scores, in logits.
Unlike a radius, a spread means the same on a fold as on all the rows. It is turned into a radius at
the end, and `model_` is solved there with a proved gap.

A linear model is tuned on tamed columns and on untamed ones, which must win by 3 in leave-one-out
log-likelihood. A measured target's misses count there by their size, since one wild row would swamp
their squares. For classes, the evidence from predicting any privileged columns counts too.

A classifier always tames them if some training value lies over 8 standard deviations out, because
one more such value could cost a ruinous log-loss.
"""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from steadfit.auto.fit_data import FitData, column_units
from steadfit.auto.held_out import GroupChoice, choose_by_groups
from steadfit.auto.ridge import ridge_metric
from steadfit.auto.side_information import Favoured, favoured_directions
from steadfit.core.arrays import Array
from steadfit.core.disclosure import round_values
from steadfit.core.mahalanobis import Mahalanobis
from steadfit.core.threads import blas_threads_for
from steadfit.fitted.terms import count_rows
from steadfit.preparation.encodings import NumberEncoding
from steadfit.preparation.table import TablePreparation
from steadfit.priors.assembly import LearnedPrior
from steadfit.priors.basis import Basis
from steadfit.priors.curves import CurveShapes, curve_shapes, wave_count
from steadfit.priors.layout import Inputs
from steadfit.priors.pairs import NAMED_SHARE, pair_of
from steadfit.priors.prior import learn_prior, with_found_pairs

SHAPES = ("linear", "curves", "flexible")

_MOST_SORTED = 20_000
# The log-odds that favour tamed tails beforehand: they also guard against rows not yet seen.
_TAMING_HEAD_START = 3.0
# In standard deviations. After one such value expect more, and each could cost a ruinous log-loss.
_WILDEST = 8.0
# What is left of the variance of curves and kernel, in the metrics that groups choose among.
_BENDING = {"Gentler shapes": 0.1, "Nearly straight": 0.003}


@dataclass(frozen=True, eq=False)
class Plan:
    """What the search settles on, for the final fit to carry out."""

    preparation: TablePreparation
    rows: Array  # the training rows, so prepared
    inputs: Inputs
    prior: LearnedPrior
    favoured: Favoured
    basis: Basis | None = None  # None for a linear model, whose features are `rows`
    by_groups: GroupChoice | None = None

    @property
    def metric(self) -> Mahalanobis:
        return ridge_metric(self.prior) if self.by_groups is None else self.by_groups.metric

    def notes(self, shape: str) -> list[str]:
        notes = self.favoured.notes(self.prior.favoured_shares)
        if shape == "flexible" and self.prior.basis.kernel is None:
            notes.append("The rows do not support interactions, so the model has no kernel term.")
        if self.inputs.curves and not self.prior.has_waves:
            notes.append(
                "The rows do not support curves, so each effect is a line, tamed if need be."
            )
        return notes


def search(data: FitData, tamed: TablePreparation, shape: str) -> tuple[Plan, Array, FitData]:
    """And the rows' features, and the data with its outcome tuned."""
    # One job, so that on a cluster the work leaves this machine.
    [plan] = Parallel(data.n_jobs)([delayed(_learn)(data, tamed, shape)])
    features = plan.prior.basis.transform(plan.rows)
    assert plan.prior.sites is not None
    target = replace(data.target, outcome=data.target.outcome.tuned(plan.prior.sites))
    data = replace(data, target=target)
    if data.groups is not None:
        # The marginal likelihood takes rows as independent, so held-out groups get the last word.
        choice = choose_by_groups(data, features, _candidates(plan), plan.prior)
        plan = replace(plan, by_groups=choice)
    return plan, features, data


def _learn(data: FitData, tamed: TablePreparation, shape: str) -> Plan:
    # A trend in a measurement may go on, but one far-out cell could cost a ruinous log-loss.
    plain = tamed.untamed(data.typed, far=data.target.has_noise)
    rows, units = plain.encode(data.typed), column_units(plain)
    signs = np.zeros(len(units)) if data.signs is None else data.signs
    apart = tuple(at for at, name in enumerate(plain.columns_) if name in data.feared)
    lines = Inputs(plain.sources_, units, {}, signs, apart=apart)

    def planned(preparation: TablePreparation, own: Array, inputs: Inputs, tame: Array) -> Plan:
        favoured = favoured_directions(data, tame / units)
        seen, kernel = data.observations(own), shape == "flexible"
        named = [pair_of(own, inputs, *map(plain.columns_.index, each)) for each in data.pairs]
        inputs = replace(inputs, pairs=dict.fromkeys(named, NAMED_SHARE))
        if data.find_pairs:
            inputs = with_found_pairs(seen, inputs, favoured.directions, seed=data.seed)
        prior = learn_prior(seen, inputs, favoured.directions, kernel=kernel, seed=data.seed)
        basis = prior.basis if shape != "linear" or inputs.pairs else None
        return Plan(preparation, own, inputs, prior, favoured, basis)

    with blas_threads_for(rows.size):
        tamed_rows = tamed.encode(data.typed) if tamed.has_tamed else rows
        if shape != "linear":  # a curve holds its tamed column as a feature
            inputs = replace(lines, curves=_curves(plain, tamed, data.typed))
            return planned(plain, rows, inputs, tamed_rows)
        plan, has_noise = planned(tamed, tamed_rows, lines, tamed_rows), data.target.has_noise
        if not tamed.has_tamed or (not has_noise and np.abs(rows).max() > _WILDEST):
            return plan
        untamed = planned(plain, rows, lines, rows)
    gain = (plan.prior.held_out_loss - untamed.prior.held_out_loss) * data.target.n_effective
    gain += 0.0 if has_noise else untamed.favoured.evidence - plan.favoured.evidence
    return untamed if gain > _TAMING_HEAD_START else plan


def _candidates(plan: Plan) -> dict[str, Mahalanobis]:
    """The learned metric, and plainer ones that may travel better to a new group."""
    metric, bends = plan.prior.covariance, plan.prior.bends
    if plan.basis is None:
        return {"As learned": metric, "Euclidean": Mahalanobis.from_scale(plan.inputs.units)}
    return {"Shapes as learned": metric} | {
        name: replace(metric, scale=metric.scale * np.where(bends, share**-0.5, 1.0))
        for name, share in _BENDING.items()
    }


def _curves(
    plain: TablePreparation, tamed: TablePreparation, typed: dict[str, Array]
) -> dict[int, CurveShapes]:
    firsts, curves = np.searchsorted(plain.sources_, np.arange(len(plain.columns_))), {}
    n_waves = wave_count(count_rows(typed), int(np.sum(~plain.indicators_)))
    for first, own, other in zip(firsts.tolist(), plain.encodings_, tamed.encodings_, strict=True):
        if isinstance(own, NumberEncoding) and isinstance(other, NumberEncoding):
            numbers = typed[own.name]
            curves[first] = None if own.two_valued else _shapes(own, other, numbers, n_waves)
    return {column: shapes for column, shapes in curves.items() if shapes is not None}


def _shapes(
    plain: NumberEncoding, tamed: NumberEncoding, numbers: Array, n_waves: int
) -> CurveShapes | None:
    def tame(prepared: Array) -> Array:
        return tamed.encode(plain.decode(prepared))[:, 0]

    def rounded(prepared: Array) -> Array:
        return plain.encode(round_values(plain.decode(prepared), numbers))[:, 0]

    values = plain.encode(numbers)[:, 0]
    if len(values) > _MOST_SORTED:
        values = np.append(values[:: -(-len(values) // _MOST_SORTED)], [values.min(), values.max()])
    low, high = ((limit - plain.offset) / plain.scale for limit in plain.limits)
    return curve_shapes(
        values, (low, high), None if tamed.width is None else tame, rounded, n_waves
    )
