"""The parts of the search, against independent calculations."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge

from steadfit import WassersteinClassifier, WassersteinOrdinalClassifier, WassersteinRegressor
from steadfit.auto.candidates import TuningRows, blend, candidate_names, learn_candidate
from steadfit.auto.responses import Amounts, Classes, Grades
from steadfit.auto.ridge import RidgePath
from steadfit.geometry.mahalanobis import Mahalanobis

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
        outcome, oracle = Amounts(target), Ridge(np.pi**2 / 3 / variance)
    else:
        outcome = Classes(np.digitize(target, cuts))
        oracle = LogisticRegression(C=variance / len(cuts), tol=1e-10, max_iter=5000)
    expected = oracle.fit(X / metric.scale, outcome.values).coef_ / metric.scale
    np.testing.assert_allclose(settled(X, outcome, metric)[0], np.atleast_2d(expected), atol=1e-5)


@shapes
@pytest.mark.parametrize(
    ("kind", "cuts", "model"),
    [
        (Amounts, None, WassersteinRegressor),
        (Classes, [0], WassersteinClassifier),
        (Grades, [-1, 0, 1], WassersteinOrdinalClassifier),
    ],
)
def test_a_fit_is_the_wasserstein_model_at_its_radius(shape, kind, cuts, model):
    X, target, metric = problem(*shape)
    y = 100 * target if cuts is None else np.digitize(target, cuts)
    coefficients, radius = settled(X, kind(y), metric)
    exact = model(metric=metric, radius=radius, tol=1e-10).fit(X, y).coef_
    np.testing.assert_allclose(coefficients.ravel(), exact.ravel(), atol=1e-4 * abs(exact).max())


@shapes
def test_candidates_are_alike_in_size_and_blend_to_their_weighted_sum(shape):
    X, target, _ = problem(*shape)
    sample = TuningRows(X, Classes((target > 0).astype(int)), target[:, None], seed=0)
    metrics = [learn_candidate(name, sample) for name in candidate_names(privileged=True)]
    matrices = np.array([metric.matrix() for metric in metrics])
    np.testing.assert_allclose(np.sum(matrices * np.cov(X.T, ddof=0), axis=(1, 2)), shape[1])
    weights = np.random.default_rng(0).dirichlet(np.ones(len(metrics)))
    blended = blend(metrics, weights)
    np.testing.assert_allclose(blended.matrix(), np.tensordot(weights, matrices, 1), atol=1e-10)
    assert len(blended.directions) <= 2 * min(shape)
