"""Intervals around predictions. They assume that new rows are like the training rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import expit, logit, ndtri

from steadfit.certificates.terms import AdditiveScore
from steadfit.certificates.view import ModelView
from steadfit.errors import InputError
from steadfit.numerics.arrays import Array, row_blocks, squared_norms
from steadfit.shapes.posterior import Posterior
from steadfit.validation.checks import check_number


def posterior_of(model: Any, purpose: str) -> Posterior:
    """Refuses a model that has none, and says what would give it one."""
    prepared = ModelView.of(model).prepared
    if prepared is None or not hasattr(prepared, "shape"):
        raise InputError(
            f"{purpose} needs to know how sure the coefficients are, which only an Auto model "
            "records; refit to use this, with the method auto."
        )
    posterior: Posterior = prepared.required("posterior_", purpose)
    return posterior


def outcome_intervals(model: Any, X: Any, confidence: float) -> Array:
    """Jackknife conformal intervals, which widen with a row's distance from the training rows."""
    level = check_number("confidence", confidence, above=0, below=1)
    posterior = posterior_of(model, "A prediction interval")
    misses, noise = posterior.misses, posterior.noise
    assert misses is not None
    assert noise is not None
    rank = int(np.ceil(level * (len(misses) + 1) - 1e-9))
    if rank > len(misses):
        raise InputError(
            f"The model's {len(misses):,} held-out misses support a confidence of at most "
            f"{np.floor(1e4 * len(misses) / (len(misses) + 1)) / 1e4:g}; got {level:g}."
        )
    parts = []
    for features, scores, unseen in _blocks(model, posterior, X):
        half = misses[rank - 1] * np.sqrt(noise + posterior.score_variances(features) + unseen)
        parts.append(np.hstack([scores - half, scores + half]))
    return np.vstack(parts)


def probability_intervals(model: Any, X: Any, confidence: float) -> Array:
    """Normal intervals on each class's log-odds, by the delta method; exact for two classes."""
    reach = ndtri((1 + check_number("confidence", confidence, above=0, below=1)) / 2)
    posterior = posterior_of(model, "An interval on a probability")
    score, parts = AdditiveScore.of(model, "An interval on a probability"), []
    for features, scores, unseen in _blocks(model, posterior, X):
        chances = score.probabilities(scores)
        if score.task == "ordinal":
            above = scores - score.thresholds
            variances = _ordinal_variances(posterior, features, unseen, above, chances)
        else:
            variances = _nominal_variances(posterior.score_variances(features) + unseen, chances)
        centres, half = logit(np.clip(chances, 1e-300, 1 - 1e-16)), reach * np.sqrt(variances)
        low, high = expit(centres - half), expit(centres + half)
        parts.append(np.stack([np.minimum(low, chances), np.maximum(high, chances)], axis=2))
    assert score.classes is not None
    return np.vstack(parts)[:, np.argsort(score.classes, kind="stable")]


def _blocks(model: Any, posterior: Posterior, X: Any) -> Iterator[tuple[Array, Array, Array]]:
    """Features, scores, and the variance of the score that the features cannot express.

    A kernel's features span its centres only. What lies outside that span is 0 for a centre, so no
    training row speaks of it, and for a new row it keeps its prior variance.
    """
    view = ModelView.of(model)
    assert view.prepared is not None
    basis, final = view.prepared.basis_, view.final
    rows = np.asarray(view.prepared.preparation_.transform(X))
    for block in row_blocks(len(rows), 32):
        features = rows[block] if basis is None else basis.transform(rows[block])
        unseen = np.zeros(len(features))
        if basis is not None and basis.kernel is not None:
            spanned = squared_norms(features[:, len(basis.sources) :])
            unseen = np.maximum(1 - spanned, 0.0) * posterior.prior_variances[-1]
        yield features, features @ np.atleast_2d(final.coef_).T + final.intercept_, unseen[:, None]


def _nominal_variances(variances: Array, chances: Array) -> Array:
    """Of each class's score less the log of the sum of the others' exponentials."""
    if variances.shape[1] == 1:
        return variances
    parts = chances**2 * variances
    rivals = (parts.sum(axis=1, keepdims=True) - parts) / np.maximum(1 - chances, 1e-8) ** 2
    return np.asarray(variances + np.clip(rivals, 0.0, variances.max(axis=1, keepdims=True)))


def _ordinal_variances(
    posterior: Posterior, features: Array, unseen: Array, above: Array, chances: Array
) -> Array:
    """A class's chance is the difference of the chances of lying above its two thresholds."""
    densities, variances = expit(above) * expit(-above), []
    for rank, chance in enumerate(chances.T):
        signs = (np.arange(above.shape[1]) == rank - 1) * 1.0 - (np.arange(above.shape[1]) == rank)
        by_offset = densities * signs / np.maximum(chance * (1 - chance), 1e-300)[:, None]
        by_offset = np.clip(by_offset, -1e6, 1e6)
        by_score = by_offset.sum(axis=1, keepdims=True)
        gradient = np.hstack([features * by_score, by_offset])
        variances.append(
            posterior.covariances[0].variances(gradient) + (by_score**2 * unseen)[:, 0]
        )
    return np.column_stack(variances)
