"""Learning the prior over lines, curves and a kernel term from the rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from steadfit.geometry.kernels import KernelMap
from steadfit.geometry.mahalanobis import Mahalanobis
from steadfit.numerics.arrays import Array
from steadfit.shapes.assembly import LearnedPrior, assembled
from steadfit.shapes.layout import Inputs, Layout
from steadfit.shapes.marginal import Terms
from steadfit.shapes.observations import Observations
from steadfit.shapes.sites import Sites
from steadfit.shapes.tuning import log_evidence, tune, tuned_freedom

# Tuning samples a large table, so that one step costs about this many multiplications.
_STEP_COST = 1.2e9
_MOST_ROWS, _FEWEST_ROWS = 10_000, 200
_MOST_CENTRES, _FEWEST_CENTRES = 1_000, 200
_KERNEL_CELLS = 30_000_000
_MOST_GROUPS = 1_000
_NEGLIGIBLE = 0.02  # a feature's prior variance, over the least that the rows can resolve
_ABSENT = -40.0  # a log variance


def learn_prior(
    data: Observations, inputs: Inputs, favoured: Sequence[Array], *, kernel: bool, seed: int
) -> LearnedPrior:
    """`favoured` holds sets of directions in the columns, over their units, that may matter."""
    rows = data.sample(_MOST_ROWS, seed).rows
    layout = Layout(rows, inputs, favoured, measured=data.measured, kernel=kernel)
    hyperprior, cost = layout.hyperprior(), _STEP_COST / data.n_scores
    square = int(max(cost ** (1 / 3), _FEWEST_ROWS))  # the rows of an affordable n × n matrix
    width = len(layout.groups) + len(layout.axes)
    width += 0 if data.groups is None else min(int(data.groups.max()), _MOST_GROUPS)

    def affordable(n_features: int, steps: float = 1.0) -> Observations:
        return data.sample(int(np.clip(steps * cost / n_features**2, square, _MOST_ROWS)), seed)

    has_kernel = len(layout.kernel_columns) > 0
    part = data.sample(square, seed) if has_kernel else affordable(width, 2)
    terms = _terms(layout, inputs, part, len(hyperprior.medians))
    sites = part.sites(kernel=has_kernel)
    logs, kernel_map = tune(terms, sites, hyperprior), None
    if has_kernel:
        kernel_map = _kernel_map(layout, inputs, data, sites, logs, seed)
        more = affordable(width + kernel_map.n_features, 4)
        if len(more.rows) > 1.5 * len(part.rows):  # with its scales fixed, more rows can weigh it
            terms = _terms(layout, inputs, more, len(logs), kernel_map)
            sites = more.sites(kernel=True)
            logs = tune(terms, sites, hyperprior)

    evidence, simpler = log_evidence(terms, sites, logs), logs.copy()
    simpler[layout.kernel_group] = _ABSENT
    if has_kernel and (without := log_evidence(terms, sites, simpler)) >= evidence:
        kernel_map, evidence = None, without
    simpler[layout.groups[layout.is_wave]] = _ABSENT
    has_waves = kernel_map is not None or log_evidence(terms, sites, simpler) < evidence
    freedom = 0.0
    if layout.noise_group is not None:
        freedom = tuned_freedom(terms, sites, hyperprior, logs)
        # The final least squares meets the wild rows in full.
        logs[layout.noise_group] += np.log(max(sites.overdispersion, 1.0))
    prior = assembled(layout, inputs, np.exp(logs), kernel_map, has_waves=has_waves)
    return replace(prior, freedom=freedom)


def _terms(
    layout: Layout,
    inputs: Inputs,
    part: Observations,
    n_groups: int,
    kernel: KernelMap | None = None,
) -> Terms:
    """The kernel is exact, unless its Nyström features are given."""
    features, used = layout.basis.transform(part.rows), layout.kernel_columns
    blocks = (
        []
        if kernel is None
        else [(kernel.transform(features[:, layout.lines[used]]), layout.kernel_group)]
    )
    features -= layout.centre
    lines = features[:, layout.lines]
    if part.groups is not None:  # what a group's rows share must not be put down to a column
        sizes = np.bincount(part.groups)
        largest = np.argsort(-sizes, kind="stable")[: min(np.sum(sizes > 1), _MOST_GROUPS)]
        blocks.append((part.groups[:, None] == largest, layout.site_group))
    columns = [features * np.sqrt(layout.variances), lines @ layout.axes.T]
    groups = [layout.groups, layout.axis_groups]
    for block, group in blocks:
        columns.append(block)
        groups.append(np.full(block.shape[1], group))
    terms = Terms(np.hstack(columns), np.concatenate(groups), n_groups, layout.noise_group)
    if kernel is not None or not len(used):
        return terms
    points = lines[:, used] / inputs.units[used]
    return replace(
        terms,
        kernel_inputs=points,
        input_groups=layout.input_groups,
        kernel_group=layout.kernel_group,
    )


def _kernel_map(
    layout: Layout, inputs: Inputs, data: Observations, sites: Sites, logs: Array, seed: int
) -> KernelMap:
    used, cells = layout.kernel_columns, _KERNEL_CELLS / data.n_scores
    count = int(np.clip(cells / len(data.rows), _FEWEST_CENTRES, _MOST_CENTRES))
    centres = layout.basis.transform(data.sample(count, seed).rows)[:, layout.lines[used]]
    metric = Mahalanobis.from_scale(inputs.units[used] * np.exp(-logs[layout.input_groups] / 2))
    height = logs[layout.kernel_group] - (logs[layout.noise_group] if data.measured else 0.0)
    least = _NEGLIGIBLE / (sites.precisions.mean() * len(data.rows) * np.exp(height))
    return KernelMap.of("matern", metric, 1.0, np.unique(centres, axis=0), least)
