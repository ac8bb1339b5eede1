"""A new site's coefficients: the old ones, plus deviations whose sizes the new rows weigh.

The deviations are a shift of the intercept, a common slope, and a small change in each feature.
Each setting of their sizes on a grid gives a Gaussian update, and those are averaged.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np
from scipy.linalg import block_diag, cho_solve, cholesky, solve_triangular
from scipy.optimize import minimize_scalar, nnls
from scipy.special import softmax

from steadfit.auto.hardening import Hardener
from steadfit.core.arrays import Array
from steadfit.core.descent import cholesky_solver
from steadfit.outcomes import Target
from steadfit.priors.posterior import Covariance, Posterior, joined
from steadfit.robust.boxes import Boxes, BoxProblem
from steadfit.robust.losses.base import RowLoss
from steadfit.robust.losses.residual import LOGISTIC_VARIANCE
from steadfit.robust.signs import SignCone

# Each setting, and its chance if the sites differ at all. Shifts are standard deviations in
# logits, or in those of the old target; a feature's change is a share of its prior variance.
_SHIFTS = {0.0: 0.1, 0.25: 0.3, 0.7: 0.35, 2.0: 0.2, 8.0: 0.05}
_SLOPES = {0.0: 0.4, 0.25: 0.4, 0.7: 0.2}
_CHANGES = {0.0: 0.3, 0.06: 0.25, 0.25: 0.3, 1.0: 0.12, 6.0: 0.03}
_NOISES = {
    1.0: 0.4,
    0.6: 0.15,
    1.7: 0.15,
    0.3: 0.08,
    3.0: 0.08,
    0.1: 0.04,
    8.0: 0.05,
    30.0: 0.03,
    300.0: 0.02,
}
_SAME_SITE = 0.5
_FROZEN = 1e9  # the precision of the gaps between thresholds, which no update moves
_MOST_STEPS, _SETTLED = 8, 0.05
_CERTAIN = 20.0  # a gain in log-likelihood that leaves no doubt of a shift


@dataclass(frozen=True, eq=False)
class SiteUpdate:
    moves: Array  # (scores, features + offsets)
    posterior: Posterior

    @property
    def changes(self) -> Array:
        """(scores, features + 1): to the coefficients, and to the intercept."""
        count = self.posterior.n_offsets
        return np.column_stack([self.moves[:, :-count], self.moves[:, -count:].mean(axis=1)])


@dataclass(frozen=True, eq=False)
class OldModel:
    coefficients: Array  # (scores, features)
    posterior: Posterior
    signs: Array | None
    unit: float  # of a shift in the score


def update_site(
    old: OldModel,
    features: Array,
    scores: Array,
    target: Target,
    near: SiteUpdate | None = None,
    hardener: Hardener | None = None,
) -> SiteUpdate:
    """`scores` are the old model's.

    Given an update `near` to the answer, it takes one Newton step from there, and finds no doubt.
    With a `hardener`, the rows weigh the deviations as they stand, and are fitted at their worst.
    """
    loss, extra, measured = target.outcome.likelihood(target), np.empty(0), target.has_noise
    given = scores
    if not measured:
        scores, extra = target.outcome.posed(loss, scores)
    count, centre = old.posterior.n_offsets, features.mean(axis=0)
    rows = np.hstack([features, np.full((len(features), count), 1 / count)])
    by_feature = Covariance(old.posterior.prior_variances, features[:0], np.empty(0))
    change = joined(by_feature, -np.tile(centre, (count, 1)), np.zeros((count, count)))
    shift = old.unit * np.append(0 * centre, np.ones(count))
    lines = [
        np.array([shift, np.append(own, np.full(count, -centre @ own))]) for own in old.coefficients
    ]
    changes = np.zeros((len(lines), rows.shape[1])) if near is None else near.moves.copy()
    if near is None and not measured and len(lines) == 1:
        changes[0, -count:] = _certain_shift(scores, target.counts, loss, extra)
    for _ in range(_MOST_STEPS if near is None else 1):
        moved = rows @ changes.T
        if old.posterior.noise is None:
            curvature, wanted = _working_rows(scores, moved, loss, extra)
        else:
            curvature = np.full(scores.shape, 1 / old.posterior.noise)
            wanted = target.values[:, None] - scores
        parts = [
            _Evidence(
                rows,
                target.counts * curvature[:, k],
                wanted[:, k],
                doubt,
                change,
                lines[k],
                measured,
            )
            for k, doubt in enumerate(old.posterior.covariances)
        ]
        if measured:
            # Rows that count for less than 1 each say as much less of the noise.
            spare = (len(target) - target.n_effective) / 2 * np.log(list(_NOISES))[:, None]
            support = parts[0].log_evidence + spare
        else:
            # The scores of several classes say the same thing once too often.
            tempering = 1 if len(parts) == 1 else 1 - 1 / len(parts)
            support = tempering * np.sum([x.log_evidence + x.misfit() for x in parts], axis=0)
            # Each setting is judged by the true likelihood at its own fit, not the quadratic one.
            fits = np.stack([part.fits() for part in parts], axis=-1)
            losses = [
                target.counts @ loss.values(scores + fit, extra)
                for fit in fits.reshape(-1, *scores.shape)
            ]
            support -= np.reshape(losses, fits.shape[:-2])
        chances = softmax(parts[0].log_prior + support)
        step = np.array([part.mean(chances) for part in parts]) - changes
        reach = np.abs(rows @ step.T).max()
        changes += step if measured else step / max(1.0, reach / 4)
        if reach < _SETTLED or measured:
            break
    covariances = old.posterior.covariances
    if near is None or old.signs is not None:
        covariances = tuple(part.covariance(chances) for part in parts)
    if old.signs is not None:
        changes[0] = _within_signs(old.coefficients[0], changes[0], covariances[0], old.signs)
    noise = old.posterior.noise and old.posterior.noise * parts[0].noise(chances)
    posterior = replace(old.posterior, covariances=covariances, noise=noise)
    if hardener is not None:
        priors = [part.prior(chances) for part in parts]
        changes = _at_their_worst(old, features, given, target, hardener, priors, noise)
    return SiteUpdate(changes, posterior)


def _certain_shift(scores: Array, counts: Array, loss: RowLoss, extra: Array) -> float:
    """Where to start. Far from its least a loss is nearly straight, so the settings that allow a
    large shift would overshoot, and lose to those that hardly move."""

    def cost(shift: float) -> float:
        prior = (shift / max(_SHIFTS)) ** 2 / 2
        return float(counts @ loss.values(scores + shift, extra)) + prior

    best = minimize_scalar(cost, bounds=(-40, 40), method="bounded", options={"xatol": _SETTLED})
    return float(best.x) if cost(0.0) - best.fun > _CERTAIN else 0.0


def _at_their_worst(
    old: OldModel,
    features: Array,
    scores: Array,
    target: Target,
    hardener: Hardener,
    priors: list[Covariance],
    noise: float | None,
) -> Array:
    """The moves with the least worst loss, under these priors around the old model."""
    loss, count, width = (
        target.outcome.likelihood(target),
        old.posterior.n_offsets,
        features.shape[1],
    )
    (first,), extra = target.outcome.posed(loss, scores[:1])
    slopes = old.coefficients.T / loss.score_unit
    start = np.vstack([slopes, first - features[0] @ slopes])
    merged = block_diag(np.eye(width), np.full(count, 1 / count))  # the offsets move as one
    precision = np.diag(np.append(np.zeros(start.size), np.full(len(extra), _FROZEN)))
    gain = (1.0 if noise is None else noise / LOGISTIC_VARIANCE) / target.n_effective
    for score, prior in enumerate(priors):
        own = slice(score, start.size, len(priors))
        precision[own, own] = cholesky_solver(prior.times(merged) @ merged.T)(
            gain * np.eye(width + 1)
        )
    boxes, rows = Boxes(hardener.edges, loss, hardener.share), np.c_[features, np.ones(len(scores))]
    cone = None if old.signs is None else SignCone.along_columns(old.signs)
    lift, centre = np.eye(width + 1)[boxes.places], np.append(start, extra)
    found = BoxProblem(boxes, rows, lift, precision, centre, cone).solve(start, extra).coefficients
    moves = loss.score_unit * (found - start).T
    if old.signs is not None:  # to the last digit
        reached = old.signs * (old.coefficients + moves[:, :-1])
        moves[:, :-1] = np.where(reached < 0, -old.coefficients, moves[:, :-1])
    return np.repeat(moves, [1] * width + [count], axis=1)


def _working_rows(scores: Array, moved: Array, loss: RowLoss, extra: Array) -> tuple[Array, Array]:
    """The likelihood to second order: each score's precision, and the move that it asks for."""
    local = loss.expand(scores + moved, extra, 0.0)
    curvature = local.curvature
    if local.coupling is not None:
        curvature = (curvature - local.coupling**2) * loss.n_scores / (loss.n_scores - 1)
    # A floor keeps a row that the old model found impossible from asking for a huge move.
    curvature = np.maximum(curvature, np.maximum(local.slope**2 / 16, 1e-9))
    return curvature, moved - local.slope / curvature


class _Evidence:
    """One score's Gaussian update at every setting, in the order (changes, noises, lines)."""

    def __init__(
        self,
        rows: Array,
        precisions: Array,
        wanted: Array,
        doubt: Covariance,
        change: Covariance,
        lines: Array,
        measured: bool,
    ) -> None:
        roots, self._parts, self._given = np.sqrt(precisions), (doubt, change, lines), rows
        rows, wanted, outside = rows * roots[:, None], wanted * roots, 0.0
        if n_spare := max(len(rows) - rows.shape[1], 0):  # only the rows' span matters
            gram = rows.T @ rows
            lower = _root(gram, 1e-12 * gram.diagonal() + 1e-300)
            inside = solve_triangular(lower, wanted @ rows, lower=True)
            rows, wanted, outside = lower.T, inside, max(wanted @ wanted - inside @ inside, 0.0)
        self._rows, noises = rows, _NOISES if measured else {1.0: 1.0}
        self._noises = np.array(list(noises))
        self._sizes = np.array(list(product(_SHIFTS, _SLOPES)))
        by_line = np.outer(list(_SHIFTS.values()), list(_SLOPES.values())).ravel()
        prior = np.einsum("c,n,l->cnl", list(_CHANGES.values()), list(noises.values()), by_line)
        prior *= 1 - _SAME_SITE
        prior[0, 0, 0] += _SAME_SITE
        self.log_prior = np.log(prior)

        grams = [part.times(rows) @ rows.T for part in (doubt, change)]
        given, plain, sizes = np.vstack([wanted, lines @ rows.T]), [], []
        for share, noise in product(_CHANGES, noises):
            gram = grams[0] + share * grams[1]
            lower = _root(gram, noise + 1e-13 * np.trace(gram))
            plain.append(cho_solve((lower, True), given.T, check_finite=False).T)
            size = 2 * np.log(lower.diagonal()).sum()
            sizes.append(size + n_spare * np.log(noise) + outside / noise)
        # Woodbury's identity adds the two lines, at every setting at once.
        direct = np.reshape(plain, (*prior.shape[:2], 1, *given.shape))
        products, scales = direct[..., 1:, :] @ given.T, self._sizes[:, :, None]
        inner = np.eye(2) + scales * products[..., 1:] * self._sizes[:, None]
        along = scales * np.linalg.solve(inner, scales * products[..., :1])
        self._duals = direct[..., 0, :] - along[..., 0] @ direct[:, :, 0, 1:]
        size = np.reshape(sizes, (*prior.shape[:2], 1)) + np.linalg.slogdet(inner)[1]
        self.log_evidence = -(self._duals @ wanted + size) / 2

    def misfit(self) -> Array:
        """What the quadratic likelihood charges each setting's fit, at a noise of 1."""
        return np.asarray((self._duals**2).sum(axis=-1) / 2)

    def fits(self) -> Array:
        """Each setting's moves of the rows' scores, at a noise of 1."""
        return np.asarray(self._moves @ self._given.T)

    def mean(self, chances: Array) -> Array:
        return np.tensordot(chances, self._moves, 3)

    @cached_property
    def _moves(self) -> Array:
        """Of the coefficients, at each setting."""
        (doubt, change, lines), shape = self._parts, (*self._duals.shape[:-1], -1)
        pulls = self._duals.reshape(-1, len(self._rows)) @ self._rows
        by_change = np.reshape(list(_CHANGES), (-1, 1, 1, 1)) * change.times(pulls).reshape(shape)
        by_line = self._sizes**2 * (pulls @ lines.T).reshape(shape) @ lines
        return np.asarray(doubt.times(pulls).reshape(shape) + by_change + by_line)

    def noise(self, chances: Array) -> float:
        return float(chances.sum(axis=(0, 2)) @ self._noises)

    def prior(self, chances: Array) -> Covariance:
        """With each deviation at its expected size."""
        doubt, change, lines = self._parts
        prior = doubt + change * float(chances.sum(axis=(1, 2)) @ list(_CHANGES))
        sizes = chances.sum(axis=(0, 1)) @ self._sizes**2
        return prior + Covariance(0 * doubt.diagonal, lines, sizes)

    def covariance(self, chances: Array) -> Covariance:
        """What is left unknown."""
        doubt, prior = self._parts[0], self.prior(chances)
        cross = prior.times(self._rows)
        gram = cross @ self._rows.T
        lower = _root(gram, self.noise(chances) + 1e-13 * np.trace(gram))
        axes = solve_triangular(lower, cross, lower=True)
        return (prior + Covariance(0 * doubt.diagonal, axes, -np.ones(len(axes)))).compressed()


def _root(gram: Array, added: Array | float) -> Array:
    """The Cholesky factor, with this much added to the diagonal."""
    matrix = gram.copy()
    np.einsum("ii->i", matrix)[:] += added
    return np.asarray(cholesky(matrix.T, lower=True, overwrite_a=True, check_finite=False))


def _within_signs(coefficients: Array, change: Array, doubt: Covariance, signs: Array) -> Array:
    """The likeliest change that leaves each coefficient with its sign."""
    bound = np.flatnonzero(signs)
    room = signs[bound] * (coefficients + change[: len(signs)])[bound]
    if room.min() >= 0:
        return change
    normals = np.zeros((len(bound), len(change)))
    normals[np.arange(len(bound)), bound] = signs[bound]
    moves = doubt.times(normals)
    sizes = np.sqrt(np.maximum(np.einsum("ij,ij->i", moves, normals), 1e-300))
    values, vectors = np.linalg.eigh(moves @ normals.T / np.outer(sizes, sizes))
    roots = np.sqrt(np.maximum(values, 1e-10))
    pulls = nnls((vectors * roots).T, -(room / sizes) @ vectors / roots, maxiter=100 * len(bound))[
        0
    ]
    change = change + (pulls / sizes) @ moves
    reached = signs[bound] * np.maximum(signs[bound] * (coefficients[bound] + change[bound]), 0.0)
    change[bound] = reached - coefficients[bound]
    return change
