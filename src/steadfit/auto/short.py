"""A short model's columns: those whose terms best reproduce the full model's scores.

The scores are far less noisy than the labels (Piironen, Paasiniemi and Vehtari, 2020).

Fit the full model. Add, one at a time, the column whose line and curve best reproduce its scores,
by penalised least squares weighted by the loss's curvature. The best single column is often a blend
of two better ones, so with up to ten, each is twice offered in exchange for any other. Then refit
on those columns, prior and all.

Each fold refits the full model under the same prior and chooses again. Its held-out working
responses are predicted twice: from the fold's own columns, and from those chosen on all rows. The
ratio of the two calibration slopes is the shrinkage, reached by tightening the prior. If the first
misses are 1 + e times the second, a measurement's misses grow by about that factor, and the
posterior covariance by 1 + ne/2k, for n rows and k columns. That last factor is a rule of thumb,
checked by simulation. From 4,000 rows the folds are skipped.
"""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from steadfit.auto.fit_data import FitData
from steadfit.auto.held_out import MOST_ROWS, usable_folds
from steadfit.auto.ridge import RidgeFit, RidgePath
from steadfit.auto.search import search
from steadfit.core.arrays import Array
from steadfit.preparation.table import TablePreparation
from steadfit.priors.posterior import Posterior

_MOST_EXCHANGED = 10  # among more, later columns make up for a poor early one
_LEAST_SIZE = 0.3  # a variance, in logits
_SHRINKAGE_DOUBT = 0.3
_TIGHTER = np.geomspace(1, 0.01, 25)


@dataclass(frozen=True)
class Selection:
    """The columns in order of worth, and how much the choice flatters a fit to the same rows."""

    columns: list[str]
    shrinkage: float = 1.0  # the share of the fitted scores that holds up on new rows
    freedom: float = 0.0  # that the choice used up

    def widened(self, posterior: Posterior) -> Posterior:
        widening = 1 + self.freedom / len(self.columns) / 2
        return replace(posterior, covariances=tuple(x * widening for x in posterior.covariances))

    def tempered(self, ridge: RidgePath, fit: RidgeFit, features: Array) -> RidgeFit:
        """The fit shrunk that far by a tighter prior."""
        if self.shrinkage > 0.98:
            return fit
        wanted = self.shrinkage**2 * fit.scores(features).var(axis=0).sum()
        for tighter in ridge.fits(fit.spread * _TIGHTER):
            if tighter.scores(features).var(axis=0).sum() <= wanted:
                break
        return ridge.fit(tighter.spread)


def select_columns(
    data: FitData, tamed: TablePreparation, shape: str, kept: list[str], count: int
) -> Selection:
    """The `kept` columns come first."""
    if len(kept) == count:
        return Selection(kept)
    plan, features, data = search(data, tamed, shape)
    target, names, basis = data.target, plan.preparation.columns_, plan.prior.basis
    ridge = RidgePath(features, target, plan.metric, plan.prior.signs)
    spread = ridge.mode_spread if plan.by_groups is None else plan.by_groups.settle(ridge)[0].spread
    scores = (fit := ridge.fit(spread)).scores(features)
    rows = ridge.loss.expand(scores, fit.extra, 0.0)
    curvature = rows.curvature if rows.coupling is None else rows.curvature - rows.coupling**2
    curvature = curvature.mean(axis=1) + 1e-12
    # A row that all the columns make sure of may be in doubt under a few.
    curvature = np.maximum(curvature, curvature.mean())
    weights, working = curvature * target.counts, scores - rows.slope / curvature[:, None]
    del ridge

    # Any one column is allowed the whole variance, shared among its features as in the full model.
    sources = plan.preparation.sources_[basis.sources]
    terms = features[:, : len(sources)] * np.sqrt(plan.metric.diagonal()[: len(sources)])
    sizes = np.bincount(sources, terms.var(axis=0))
    terms *= np.sqrt(max(scores.var(axis=0).mean(), _LEAST_SIZE) / np.maximum(sizes, 1e-300))[
        sources
    ]
    first = [names.index(name) for name in kept]

    def chosen_on(some: Array, wanted: Array) -> list[int]:
        return best_sources(terms[some], sources, wanted, weights[some], first, count)

    def held_out(columns: list[int], train: Array, test: Array) -> Array:
        own, shares = terms[:, np.isin(sources, columns)], weights[train] / weights[train].sum()
        own = own - shares @ own[train]
        weighted = own[train].T * weights[train]
        gram = weighted @ own[train] + np.eye(own.shape[1])
        return np.asarray(own[test] @ np.linalg.solve(gram, weighted @ working[train]))

    some = target.sample_rows(MOST_ROWS, data.seed)
    chosen, parts = chosen_on(some, scores[some]), []
    if len(target) >= MOST_ROWS:  # so many rows leave the choice little to flatter
        return Selection([names[at] for at in chosen])
    for train, test in usable_folds(data):
        own = RidgePath(features[train], target.take(train), plan.metric, plan.prior.signs)
        again = chosen_on(train, next(own.fits(np.array([spread]))).scores(features[train]))
        seen = working[test] - np.average(working[train], axis=0, weights=weights[train])
        found = [seen, held_out(chosen, train, test), held_out(again, train, test)]
        parts.append(np.array(found) * np.sqrt(weights[test])[:, None])
    shrinkage, inflation = _optimism(*np.concatenate(parts, axis=1).reshape(3, -1))
    return Selection([names[at] for at in chosen], shrinkage, inflation * target.n_effective)


def _optimism(seen: Array, flattered: Array, honest: Array) -> tuple[float, float]:
    """From held-out predictions by columns that were chosen with those rows, and without them:
    the ratio of their calibration slopes, and how much larger the honest misses are."""
    noise = np.mean((seen - flattered) ** 2) + 1e-300
    pull = noise / _SHRINKAGE_DOUBT**2  # of each slope towards 1
    slopes = [(each @ seen + pull) / (each @ each + pull) for each in (flattered, honest)]
    shrinkage = float(np.clip(slopes[1] / np.clip(slopes[0], 1e-3, 1.0), 0.1, 1.0))
    return shrinkage, max(float(np.mean((seen - shrinkage * honest) ** 2) / noise) ** 0.5 - 1, 0.0)


def best_sources(
    features: Array, sources: Array, wanted: Array, weights: Array, first: list[int], count: int
) -> list[int]:
    """`count` sources with a low Σ weight·miss² + ‖coefficients‖², in order of worth."""
    shares, roots = weights / weights.sum(), np.sqrt(weights)[:, None]
    features, wanted = ((each - shares @ each) * roots for each in (features, wanted))
    widths, order = np.bincount(sources), np.argsort(sources, kind="stable")
    # Sources of one width are solved together: (sources, width) places, and their Gram matrices.
    batches = [order[widths[sources[order]] == w].reshape(-1, w) for w in np.unique(widths)]
    whole_grams = [_grams(features, places) + np.eye(places.shape[1]) for places in batches]
    whole_pulls = features.T @ wanted

    @cache
    def products(source: int) -> Array:
        return np.asarray(features[:, sources == source].T @ features)

    def completed(chosen: list[int], allowed: Array) -> list[int]:
        """With the best of the `allowed` sources added, one at a time."""
        chosen, explained = list(chosen), np.empty((0, len(sources)))
        grams, pulls, n_used = whole_grams, whole_pulls, 0
        while len(chosen) < count:
            if fresh := chosen[n_used:]:
                new = np.concatenate([np.flatnonzero(sources == source) for source in fresh])
                cross = np.vstack([*map(products, fresh)]) - explained[:, new].T @ explained
                root = np.linalg.cholesky(cross[:, new] + np.eye(len(new)))
                cross = np.linalg.solve(root, cross)
                pulls = pulls - cross.T @ np.linalg.solve(root, pulls[new])
                explained, n_used = np.vstack([explained, cross]), len(chosen)
                grams = [
                    x - _grams(cross, places) for places, x in zip(batches, grams, strict=True)
                ]
            gains = np.empty(len(widths))
            for places, gram in zip(batches, grams, strict=True):
                own = pulls[places]
                gains[sources[places[:, 0]]] = (own * np.linalg.solve(gram, own)).sum(axis=(1, 2))
            gains[chosen] = -np.inf
            chosen.append(int(allowed[gains[allowed].argmax()]))
        return chosen

    chosen = completed(first, everything := np.arange(len(widths)))
    if count > _MOST_EXCHANGED:
        return chosen
    for _ in range(2 * (count - len(first))):
        chosen = completed(first + chosen[len(first) + 1 :], everything)
    return completed(first, np.sort(chosen))


def _grams(columns: Array, places: Array) -> Array:
    blocks = columns.T[places]
    return np.asarray(blocks @ blocks.transpose(0, 2, 1))
