"""The prior over lines, curves and a kernel term, learned from the rows, as a metric."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import block_diag

from steadfit.constraints.likeness import Likeness
from steadfit.geometry.kernels import KernelMap
from steadfit.geometry.mahalanobis import Mahalanobis
from steadfit.numerics.arrays import Array
from steadfit.shapes.basis import Basis, Curve
from steadfit.shapes.layout import Inputs, Layout, P
from steadfit.shapes.marginal import Terms
from steadfit.shapes.sites import ClassSites, Sites
from steadfit.shapes.tuning import marginals_at, tune

# Tuning samples a large table, so that one step costs about this many multiplications.
_STEP_COST = 1.2e9
_MOST_TUNING_ROWS, _FEWEST_TUNING_ROWS = 10_000, 200
_MOST_CENTRES, _FEWEST_CENTRES = 1_000, 200
_KERNEL_CELLS = 30_000_000
_NEGLIGIBLE = 0.02  # a feature's prior variance, over what the rows can resolve


@dataclass(frozen=True, eq=False)
class Observations:
    rows: Array  # the prepared columns
    target: Array  # class codes, ranks without gaps, or a standardised measurement
    task: str
    weights: Array
    groups: Array | None

    @property
    def n_scores(self) -> int:
        return int(self.target.max()) + 1 if self.task == "multiclass" else 1

    def sample(self, limit: int, seed: int) -> Self:
        """About `limit` rows, with some of every class."""
        if len(self.rows) <= limit:
            return self
        measured = self.task == "regression"
        kinds = Likeness.of_continuous(self.target) if measured else Likeness(self.target)
        at = kinds.sample_rows(limit, np.random.default_rng(seed))
        groups = None if self.groups is None else self.groups[at]
        return type(self)(self.rows[at], self.target[at], self.task, self.weights[at], groups)

    def sites(self) -> Sites:
        if self.task == "regression":
            return Sites(self.target, self.weights)
        return ClassSites(self.target, self.weights, ordered=self.task != "multiclass")


@dataclass(frozen=True, eq=False)
class LearnedPrior:
    basis: Basis
    covariance: Mahalanobis  # of the coefficients on the basis
    signs: Array | None  # that those coefficients must have
    bends: Array  # which features are neither a line nor part of a monotone curve
    has_waves: bool
    noise: float | None  # of a measured target, as a variance


def learn_prior(
    data: Observations, inputs: Inputs, favoured: Sequence[Array], *, kernel: bool, seed: int
) -> LearnedPrior:
    """`favoured` holds sets of directions in the columns, over their units, that may matter."""
    measured, n_scores = data.task == "regression", data.n_scores
    size = P["vr"] if measured else P["v"]
    layout = Layout(
        data.sample(_MOST_TUNING_ROWS, seed).rows, inputs, size, favoured, kernel=kernel
    )
    noise_group = layout.group(P["noise"], {"noise": P["noise_sd"]}) if measured else None
    site_group = layout.group(size / 4, {"sites": 1.5}) if data.groups is not None else None
    hyperprior, cost = layout.hyperprior(), _STEP_COST / n_scores

    def terms_of(part: Observations) -> Terms:
        features = layout.basis.transform(part.rows) - layout.centre
        lines = features[:, layout.lines]
        blocks = [features * np.sqrt(layout.variances), lines @ layout.axes.T]
        groups = [layout.groups, layout.axis_groups]
        if part.groups is not None:  # what a group's rows share must not be put down to a column
            blocks.append(part.groups[:, None] == np.unique(part.groups))
            groups.append(np.full(blocks[-1].shape[1], site_group))
        terms = Terms(np.hstack(blocks), np.concatenate(groups), len(hyperprior.medians))
        if len(used := layout.kernel_columns):
            scaled = lines[:, used] / inputs.units[used]
            terms = replace(
                terms,
                kernel_inputs=scaled,
                input_groups=layout.input_groups,
                kernel_group=layout.kernel_group,
            )
        return replace(terms, noise_group=noise_group)

    square = int(max(cost ** (1 / 3), _FEWEST_TUNING_ROWS))
    n_terms = (
        len(layout.groups) + len(layout.axes) + (0 if data.groups is None else data.groups.max())
    )
    part = data.sample(
        square if len(layout.kernel_columns) else _affordable(cost, n_terms, square), seed
    )
    terms, sites = terms_of(part), part.sites()
    logs = tune(terms, sites, hyperprior)
    kernel_map = None
    if len(used := layout.kernel_columns):
        resolved = (
            sites.precisions.mean()
            * len(data.rows)
            / (np.exp(logs[noise_group]) if measured else 1)
        )
        n_centres = int(
            np.clip(_KERNEL_CELLS / len(data.rows) / n_scores, _FEWEST_CENTRES, _MOST_CENTRES)
        )
        centres = layout.basis.transform(data.sample(n_centres, seed).rows)[:, layout.lines[used]]
        metric = Mahalanobis.from_scale(inputs.units[used] * np.exp(-logs[layout.input_groups] / 2))
        least = _NEGLIGIBLE / (resolved * np.exp(logs[layout.kernel_group]))
        kernel_map = KernelMap.of("matern", metric, 1.0, np.unique(centres, axis=0), least)
        if len(
            more := data.sample(
                _affordable(4 * cost, n_terms + kernel_map.n_features, square), seed
            ).rows
        ) > 1.5 * len(part.rows):
            part = data.sample(len(more), seed)
            terms, sites = terms_of(part), part.sites()
            extra = kernel_map.transform(layout.basis.transform(part.rows)[:, layout.lines[used]])
            groups = np.append(terms.groups, np.full(extra.shape[1], layout.kernel_group))
            terms = replace(
                terms,
                features=np.hstack([terms.features, extra]),
                groups=groups,
                kernel_inputs=None,
            )
            logs = tune(terms, sites, hyperprior)
    keep_waves = True
    if P["prune"] > -1e8:

        def evidence(without):
            at = logs.copy()
            at[without] = -40
            return sum(m.log_likelihood for m in marginals_at(terms, sites, at))

        whole, gone = evidence([]), []
        if (
            kernel_map is not None
            and whole - (less := evidence([layout.kernel_group])) < P["prune"]
        ):
            kernel_map, whole, gone = None, less, [layout.kernel_group]
        if (
            kernel_map is None
            and whole - evidence([*gone, *layout.groups[layout.is_wave]]) < P["prune"]
        ):
            keep_waves = False
    variances = np.exp(logs) * P["shrink"]
    noise = None if noise_group is None else float(np.exp(logs[noise_group]))
    return _assembled(layout, inputs, variances, kernel_map, keep_waves, noise)


def _affordable(cost: float, n_features: int, square: int) -> int:
    return int(np.clip(cost / n_features**2, square, _MOST_TUNING_ROWS))


def _assembled(
    layout: Layout,
    inputs: Inputs,
    by_group: Array,
    kernel: KernelMap | None,
    keep_waves: bool,
    noise: float | None,
) -> LearnedPrior:
    """The final basis, in which a monotone curve is a sum of steps, and its covariance."""
    variances, sources = layout.variances * by_group[layout.groups], layout.basis.sources
    n_columns, lines = layout.basis.n_columns, np.arange(layout.basis.n_columns)
    diagonal, signs, bends = list(variances[:n_columns]), list(inputs.signs), [False] * n_columns
    curves, blocks = [], []
    for curve in layout.basis.curves:
        column, start = curve.column, len(diagonal)
        own = n_columns + np.flatnonzero(sources[n_columns:] == column)
        kept = ~layout.is_wave[own] | keep_waves
        if not kept.any():
            continue
        curve, own = replace(curve, heights=curve.heights[:, kept]), own[kept]
        if inputs.signs[column]:
            curve, rises = _as_steps(curve, inputs.curves[column].limits, variances[[column, *own]])
            blocks.append((start + np.arange(curve.n_features), rises))
            diagonal[column] *= 1e-6  # the steps hold the line
            diagonal += list(1e-3 * (rises**2).sum(axis=0))
            bends += [False] * curve.n_features
        else:
            diagonal += list(variances[own])
            bends += list(layout.is_wave[own])
            lines[column] = start if layout.lines[column] != column else column
        signs += [inputs.signs[column]] * curve.n_features
        curves.append(curve)
    basis = Basis(n_columns, tuple(curves))
    if kernel is not None:
        basis = replace(basis, kernel=kernel, kernel_inputs=lines[layout.kernel_columns])
        diagonal += [by_group[layout.kernel_group]] * kernel.n_features
        signs, bends = signs + [0] * kernel.n_features, bends + [True] * kernel.n_features
    blocks.append((lines, layout.axes * np.sqrt(by_group[layout.axis_groups])[:, None]))
    covariance = _diagonal_plus(np.array(diagonal), blocks)
    return LearnedPrior(
        basis,
        covariance,
        np.array(signs) if any(signs) else None,
        np.array(bends),
        keep_waves,
        noise,
    )


def _as_steps(curve: Curve, limits: tuple[float, float], variances: Array) -> tuple[Curve, Array]:
    """A feature for each rise between knots, and a root of the covariance of those rises."""
    knots = np.union1d(curve.knots, limits)
    rises = np.diff(np.column_stack([knots, curve.transform(knots)]), axis=0) * np.sqrt(variances)
    return Curve(curve.column, knots, np.tri(len(knots), len(knots) - 1, -1)), rises.T


def _diagonal_plus(diagonal: Array, blocks: list[tuple[Array, Array]]) -> Mahalanobis:
    """diag + Σ rootᵀ·root, where each root acts on the features that come with it."""
    scale, places = diagonal**-0.5, np.concatenate([at for at, _ in blocks])
    root = block_diag(*(root for _, root in blocks)) * scale[places]
    if not root.any():
        return Mahalanobis.from_scale(scale)
    _, singular, vectors = np.linalg.svd(root, full_matrices=False)
    kept = singular > 0.03
    directions = np.zeros((kept.sum(), len(diagonal)))
    directions[:, places] = vectors[kept]
    return Mahalanobis(scale, directions, 1 + singular[kept] ** 2)
