"""From learned variances to a model's final features, and the metric on them."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag

from steadfit.core.arrays import Array
from steadfit.core.kernels import KernelMap
from steadfit.core.mahalanobis import Mahalanobis
from steadfit.priors.basis import Basis, Curve
from steadfit.priors.layout import Inputs, Layout
from steadfit.priors.sites import Sites

_SLIGHT = 0.03  # a direction whose standard deviation grows by less is left alone


@dataclass(frozen=True, eq=False)
class LearnedPrior:
    basis: Basis
    covariance: Mahalanobis  # of the coefficients on the basis
    signs: Array | None  # that those coefficients must have
    bends: Array  # which features are neither a line nor part of a monotone curve
    has_waves: bool
    noise: float | None  # of a measured target, as a variance
    group_variance: float  # of the intercepts that groups get in tuning
    freedom: float = 0.0  # the effective number of variances that were tuned to it
    held_out_loss: float = 0.0  # minus a left-out row's mean log-likelihood
    sites: Sites | None = None  # as tuning left them
    favoured_shares: tuple[float, ...] = ()  # of the scores' variance, for each set of directions


def assembled(
    layout: Layout, inputs: Inputs, by_group: Array, kernel: KernelMap | None, *, has_waves: bool
) -> LearnedPrior:
    """A monotone curve becomes a sum of steps, so that signs are all that it needs."""
    variances, sources = layout.variances * by_group[layout.groups], layout.basis.sources
    n_columns, lines = layout.basis.n_columns, np.arange(layout.basis.n_columns)
    diagonal, signs, bends = list(variances[:n_columns]), list(inputs.signs), [False] * n_columns
    curves, blocks = [], []
    for curve in layout.basis.curves:
        column, start = curve.column, len(diagonal)
        own = n_columns + np.flatnonzero(sources[n_columns:] == column)
        kept = ~layout.is_wave[own] | has_waves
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
    basis = Basis(n_columns, tuple(curves), pairs=tuple(inputs.pairs))
    for pair, groups in zip(inputs.pairs, layout.pair_groups, strict=True):
        diagonal += list(by_group[groups])
        signs, bends = signs + [0] * pair.n_features, bends + [True] * pair.n_features
    if kernel is not None:
        basis = replace(basis, kernel=kernel, kernel_inputs=lines[layout.kernel_columns])
        diagonal += [by_group[layout.kernel_group]] * kernel.n_features
        signs, bends = signs + [0] * kernel.n_features, bends + [True] * kernel.n_features
    blocks.append((lines, layout.axes * np.sqrt(by_group[layout.axis_groups])[:, None]))
    return LearnedPrior(
        basis,
        _diagonal_plus(np.array(diagonal), blocks),
        np.array(signs) if any(signs) else None,
        np.array(bends),
        has_waves,
        None if layout.noise_group is None else float(by_group[layout.noise_group]),
        float(by_group[layout.site_group]),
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
    kept = singular > _SLIGHT
    directions = np.zeros((kept.sum(), len(diagonal)))
    directions[:, places] = vectors[kept]
    return Mahalanobis(scale, directions, 1 + singular[kept] ** 2)
