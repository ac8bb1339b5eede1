"""The parts of the search, against independent calculations."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge

from steadfit import (
    AutoClassifier,
    AutoRegressor,
    WassersteinClassifier,
    WassersteinOrdinalClassifier,
    WassersteinRegressor,
)
from steadfit.auto.held_out import blend
from steadfit.auto.ridge import RidgePath
from steadfit.core.mahalanobis import Mahalanobis
from tests.auto.tables import target_of

SPREAD = 3.0


def problem(n_rows, n_columns):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns)) + rng.normal(size=(n_rows, 1))
    metric = Mahalanobis.from_scale(rng.uniform(0.5, 2, n_columns))
    return X, X[:, 0] - X[:, 1] + rng.normal(size=n_rows), metric


def settled(X, outcome, metric):
    """Repeating a spread takes more Newton steps there, which removes the rough stop."""
    path = RidgePath(X, outcome, metric)
    fit = list(path.fits(np.full(5, SPREAD)))[-1]
    return path.loss.score_unit * fit.coefficients, fit.radius


shapes = pytest.mark.parametrize("shape", [(60, 5), (20, 120)])


@shapes
@pytest.mark.parametrize("cuts", [None, [0], [-1, 1]])
def test_fits_match_scikit_learns_ridge(shape, cuts):
    X, target, metric = problem(*shape)
    variance = SPREAD**2 / (X / metric.scale).var(axis=0).sum()
    if cuts is None:
        outcome, oracle = target_of("regression", target), Ridge(np.pi**2 / 3 / variance)
    else:
        outcome = target_of(["binary", "multiclass"][len(cuts) - 1], np.digitize(target, cuts))
        oracle = LogisticRegression(C=variance / len(cuts), tol=1e-10, max_iter=5000)
    expected = oracle.fit(X / metric.scale, outcome.values).coef_ / metric.scale
    np.testing.assert_allclose(settled(X, outcome, metric)[0], np.atleast_2d(expected), atol=1e-5)


@shapes
@pytest.mark.parametrize(
    ("kind", "cuts", "model"),
    [
        ("regression", None, WassersteinRegressor),
        ("binary", [0], WassersteinClassifier),
        ("ordinal", [-1, 0, 1], WassersteinOrdinalClassifier),
    ],
)
def test_a_fit_is_the_wasserstein_model_at_its_radius(shape, kind, cuts, model):
    X, target, metric = problem(*shape)
    y = 100 * target if cuts is None else np.digitize(target, cuts)
    coefficients, radius = settled(X, target_of(kind, y), metric)
    exact = model(metric=metric, radius=radius, tol=1e-10).fit(X, y).coef_
    np.testing.assert_allclose(coefficients.ravel(), exact.ravel(), atol=1e-4 * abs(exact).max())


@shapes
def test_metrics_blend_to_their_weighted_sum(shape):
    rng, width = np.random.default_rng(0), shape[1]
    plain = Mahalanobis.from_scale(rng.uniform(0.5, 2, width))
    axes = np.linalg.qr(rng.normal(size=(width, 3)))[0].T
    metrics = [plain, Mahalanobis(plain.scale[::-1], axes, np.array([0.2, 3, 9]), 0.5)]
    expected = 0.3 * metrics[0].matrix() + 0.7 * metrics[1].matrix()
    np.testing.assert_allclose(blend(metrics, [0.3, 0.7]).matrix(), expected, atol=1e-10)


def test_two_sites_that_are_alike_cost_a_precise_measurement_little():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(540, 12))
    y = X.sum(axis=1) + 0.1 * rng.normal(size=540)
    alone, by_site = (
        AutoRegressor(shape="linear").fit(X[:40], y[:40], groups=groups).predict(X[40:]) - y[40:]
        for groups in (None, np.arange(40) % 2)
    )
    assert np.mean(by_site**2) < 1.05 * np.mean(alone**2)


def test_classes_that_a_few_sites_separate_are_not_taken_as_sure_at_the_next():
    X = np.random.default_rng(0).normal(size=(120, 2))
    alone, by_site = (
        AutoClassifier(shape="linear").fit(X, X[:, 0] > 0, groups=groups).decision_function(X).std()
        for groups in (None, np.arange(120) % 3)
    )
    assert 2 < by_site < alone / 3
