"""Learning the prior over lines, curves and a kernel term from the rows.

Classes enter through expectation propagation, with the scores of unordered classes taken as
independent. Beside a kernel, a measured target's noise is Student's t with 8 degrees of freedom, so
that the kernel does not chase a few wild rows; the final fit is least squares, and takes the whole
mean squared miss as its noise. Newton steps on the average information alternate with updates of
the rows' terms, at most 25 times.

- The kernel is dropped if the evidence is no lower without it; then the curves, likewise.
- The final fit is the posterior's mode, which is overconfident when the rows say little and timid
  when they nearly separate the classes. So the spread s is multiplied by 0.85, and for classes also
  by √(1 + s²/100). Where left-out rows lose under 1/3.5 of what they would with no columns, it
  grows by the ratio of those two, to the power min(2, 10/columns) and at most fourfold. These three
  factors are empirical. With K ≥ 3 unordered classes it is also multiplied by √(K/(K − 1)): tuning
  shares the variance among K scores, and the rows show only K − 1 differences.
- A monotone curve is a sum of steps between knots, each with a sign, and its column stays out of
  the kernel.
- Tuning sees at most 10,000 rows, the exact kernel about 1,000, and a softmax its 30 largest
  classes. The final model is fitted to every row.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from steadfit.core.arrays import Array
from steadfit.core.kernels import KernelMap
from steadfit.core.mahalanobis import Mahalanobis
from steadfit.priors.assembly import LearnedPrior, assembled
from steadfit.priors.centres import FEWEST_IN_A_CELL, private_centres
from steadfit.priors.layout import Inputs, Layout
from steadfit.priors.marginal import Terms
from steadfit.priors.observations import Observations
from steadfit.priors.pairs import (
    FOUND_SHARE,
    MOST_SEARCHED,
    candidate_pairs,
    pair_of,
    supported_pairs,
)
from steadfit.priors.sites import Sites
from steadfit.priors.tuning import ABSENT, log_evidence, marginals_at, tune, tuned_freedom

# Tuning samples a large table, so that one step costs about this many multiplications.
_STEP_COST = 1.2e9
_MOST_ROWS, _FEWEST_ROWS = 10_000, 200
_MOST_CENTRES, _FEWEST_CENTRES = 1_000, 200
_KERNEL_CELLS = 30_000_000
_MANY_LEVELS = 20  # of a column, or groups
_CENTRES_A_ROW = 1.5  # twice as many gain nothing
_NEGLIGIBLE = 0.02  # a feature's prior variance, over the least that the rows can resolve


def with_found_pairs(
    data: Observations, inputs: Inputs, favoured: Sequence[Array], *, seed: int
) -> Inputs:
    """With the pairs that the rows support, beyond lines, curves and the pairs already there."""
    rows, target = data.sample(_MOST_ROWS, seed).rows, data.target

    def tuned(inputs: Inputs) -> tuple[Layout, Array, Terms, Sites, Array]:
        layout = Layout(
            rows, inputs, favoured, size=target.usual_variance, measured=target.has_noise
        )
        part = _affordable(data, _width(layout, inputs, data), 4, seed)
        hyperprior, sites = layout.hyperprior(), part.target.sites(heavy_tails=True)
        terms = _terms(layout, inputs, part, len(hyperprior.medians))
        return layout, part.rows, terms, sites, tune(terms, sites, hyperprior)

    free = np.flatnonzero(np.bincount(inputs.sources, ~inputs.may_interact) == 0)
    if len(free) > MOST_SEARCHED:
        layout, some, *_, logs = tuned(inputs)
        prior = assembled(layout, inputs, np.exp(logs), None, has_waves=True)
        variances = prior.covariance.diagonal() * prior.basis.transform(some).var(axis=0)
        sources = inputs.sources[prior.basis.sources]
        strengths = np.bincount(sources, variances[: len(sources)])
        free = free[np.argsort(-strengths[free], kind="stable")[:MOST_SEARCHED]]
    if not (candidates := candidate_pairs(rows, inputs, free)):
        return inputs
    layout, some, terms, sites, logs = tuned(replace(inputs, pairs=inputs.pairs | candidates))
    groups = dict(zip(candidates, layout.pair_groups[len(inputs.pairs) :], strict=True))
    kept = supported_pairs(groups, some, terms, sites, logs)
    found = {pair_of(rows, inputs, *inputs.sources[[*x.columns]]): FOUND_SHARE for x in kept}
    return replace(inputs, pairs=inputs.pairs | found)


def learn_prior(
    data: Observations, inputs: Inputs, favoured: Sequence[Array], *, kernel: bool, seed: int
) -> LearnedPrior:
    """`favoured` holds sets of directions in the columns, over their units, that may matter."""
    rows = data.sample(_MOST_ROWS, seed).rows
    kernel &= len(rows) >= 2 * FEWEST_IN_A_CELL
    layout = Layout(
        rows,
        inputs,
        favoured,
        size=data.target.usual_variance,
        measured=data.target.has_noise,
        kernel=kernel,
    )
    hyperprior, width = layout.hyperprior(), _width(layout, inputs, data)
    has_kernel = len(layout.kernel_columns) > 0
    part = _affordable(data, np.inf if has_kernel else width, 2, seed)
    if has_kernel and len(rows) > 3 * len(part.rows):  # these rows will set only its scales
        part = part.sample(int(0.8 * len(part.rows)), seed)
    terms = _terms(layout, inputs, part, len(hyperprior.medians))
    sites = part.target.sites(heavy_tails=has_kernel or bool(inputs.pairs))
    logs, kernel_map = tune(terms, sites, hyperprior), None
    if has_kernel:
        kernel_map = _kernel_map(layout, inputs, data, sites, logs, seed)
        more = _affordable(data, width + kernel_map.n_features, 1.5, seed)
        if len(more.rows) > 1.5 * len(part.rows):  # with its scales fixed, more rows can weigh it
            terms = _terms(layout, inputs, more, len(logs), kernel_map)
            sites = more.target.sites(heavy_tails=True)
            logs = tune(terms, sites, hyperprior)

    marginals, simpler = marginals_at(terms, sites, logs), logs.copy()
    evidence = sum(each.log_likelihood for each in marginals)
    simpler[layout.kernel_group] = ABSENT
    if has_kernel and (without := log_evidence(terms, sites, simpler)) >= evidence:
        kernel_map, evidence = None, without
    simpler[layout.groups[layout.is_wave]] = ABSENT
    has_waves = bool(layout.is_wave.any()) and (
        kernel_map is not None or log_evidence(terms, sites, simpler) < evidence
    )
    freedom, loss = 0.0, -sites.held_out(marginals) / sites.weights.sum()
    if layout.noise_group is not None:
        freedom = tuned_freedom(terms, sites, hyperprior, logs)
        # The final least squares meets the wild rows in full.
        logs[layout.noise_group] += np.log(max(sites.overdispersion, 1.0))
    prior = assembled(layout, inputs, np.exp(logs), kernel_map, has_waves=has_waves)
    shares = _shares(terms, logs, layout.favoured_groups)
    return replace(prior, freedom=freedom, held_out_loss=loss, sites=sites, favoured_shares=shares)


def _width(layout: Layout, inputs: Inputs, data: Observations) -> int:
    """How many dense features tuning has."""
    paired = sum(pair.n_features for pair in inputs.pairs)
    return len(layout.groups) + len(layout.axes) + paired - len(_levels_of(inputs, data))


def _affordable(data: Observations, n_features: float, steps: float, seed: int) -> Observations:
    cost = _STEP_COST / data.target.n_scores
    cost /= max(data.target.n_scores / 5, 1)  # many classes also take more steps
    square = int(max(cost ** (1 / 3), _FEWEST_ROWS))  # the rows of an affordable n × n matrix
    return data.sample(int(np.clip(steps * cost / n_features**2, square, _MOST_ROWS)), seed)


def _shares(terms: Terms, logs: Array, groups: list[int | None]) -> tuple[float, ...]:
    if not groups:
        return ()
    variances = terms.members @ terms.features.var(axis=0) * np.exp(logs)
    return tuple(0.0 if at is None else float(variances[at] / variances.sum()) for at in groups)


def _levels_of(inputs: Inputs, data: Observations) -> Array:
    """The indicators of the column with the most categories, unless groups take their place."""
    widths = np.bincount(inputs.sources)
    is_worth_it = widths.max() >= _MANY_LEVELS and data.groups is None
    return np.flatnonzero((inputs.sources == widths.argmax()) & is_worth_it)


def _terms(
    layout: Layout,
    inputs: Inputs,
    part: Observations,
    n_groups: int,
    kernel: KernelMap | None = None,
) -> Terms:
    """The kernel is exact, unless its Nyström features are given."""
    features, used = layout.basis.transform(part.rows), layout.kernel_columns
    blocks: list[tuple[Array, Array | int]] = (
        []
        if kernel is None
        else [(kernel.transform(features[:, layout.lines[used]]), layout.kernel_group)]
    )
    for pair, own in zip(inputs.pairs, layout.pair_groups, strict=True):
        blocks.append((pair.transform(part.rows), own))
    features -= layout.centre
    lines = features[:, layout.lines]
    apart, levels, level_group = _levels_of(inputs, part), None, -1
    if part.groups is not None:  # what a group's rows share must not be put down to a column
        shared = np.bincount(part.groups)[part.groups] > 1
        levels = sparse.csr_array((1.0 * shared, (part.groups, np.arange(len(shared)))))
        level_group = layout.site_group
    elif len(apart):
        levels = sparse.csr_array(part.rows[:, apart].T == 1) * np.sqrt(layout.variances[apart[0]])
        level_group = layout.groups[apart[0]]
    dense = np.delete(np.arange(len(layout.groups)), apart)
    columns = [features[:, dense] * np.sqrt(layout.variances[dense]), lines @ layout.axes.T]
    groups = [layout.groups[dense], layout.axis_groups]
    for block, group in blocks:
        columns.append(block)
        groups.append(np.full(block.shape[1], group))
    terms = Terms(np.hstack(columns), np.concatenate(groups), n_groups, layout.noise_group)
    terms = replace(terms, levels=levels, level_group=level_group)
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
    used, cells = layout.kernel_columns, _KERNEL_CELLS / data.target.n_scores
    n_rows, scale = len(data.rows), inputs.units[used] * np.exp(-logs[layout.input_groups] / 2)
    count = np.clip(cells / n_rows, _FEWEST_CENTRES, _MOST_CENTRES)
    count = int(min(count, _CENTRES_A_ROW * n_rows))
    some = data.sample(4 * count, seed)
    rows = some.rows
    if some.groups is not None and len(np.unique(some.groups)) >= _MANY_LEVELS:
        rows = rows[np.unique(some.groups, return_index=True)[1]]  # a subject fills no cell alone
    points = layout.basis.transform(rows)[:, layout.lines[used]] / scale
    centres = np.unique(private_centres(points, count, seed) * scale, axis=0)
    height = logs[layout.kernel_group]
    height -= 0.0 if layout.noise_group is None else logs[layout.noise_group]
    least = _NEGLIGIBLE / (sites.precisions.mean() * n_rows * np.exp(height))
    kernel = KernelMap.of("matern", Mahalanobis.from_scale(scale), 1.0, centres, least)
    # The final fit costs rows × features², and the features come largest first.
    most = int(max(np.sqrt(_STEP_COST / n_rows), _FEWEST_CENTRES))
    return replace(kernel, projection=kernel.projection[:, :most].copy(), centres_are_rows=False)
