import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from steadfit.evaluation.baselines import (
    CumulativeLogit,
    PenalisedLikelihood,
    Softmax,
    baseline_predictions,
)
from steadfit.preparation.tasks import Problem


def sample(n_classes, n_rows=120, n_columns=5, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    latent = 2 * X[:, 0] - X[:, 1] + rng.logistic(size=n_rows)
    return X, np.digitize(latent, np.linspace(-3, 3, n_classes + 1)[1:-1])


@pytest.mark.parametrize(("family", "n_classes"), [(CumulativeLogit, 2), (Softmax, 3)])
def test_ridge_reaches_scikit_learns_optimum(family, n_classes):
    X, y = sample(n_classes)
    model = PenalisedLikelihood(family(n_classes), "ridge", X, y)
    model.solve(0.02)
    oracle = LogisticRegression(C=1 / (0.02 * len(y)), tol=1e-10).fit(X, y)
    np.testing.assert_allclose(model.probabilities(X), oracle.predict_proba(X), atol=3e-4)


def test_l1_reaches_the_conic_optimum_with_exact_zeros():
    X, y = sample(2)
    model = PenalisedLikelihood(CumulativeLogit(2), "l1", X, y)
    model.solve(0.05)
    beta, intercept = cp.Variable(5), cp.Variable()
    loss = cp.mean(cp.logistic(cp.multiply(1 - 2 * y, X @ beta + intercept)))
    cp.Problem(cp.Minimize(loss + 0.05 * cp.norm1(beta))).solve(solver=cp.CLARABEL)
    np.testing.assert_allclose(model.coefficients[:, 0], beta.value, atol=1e-3)
    assert (model.coefficients[:, 0] == 0).tolist() == (np.abs(beta.value) < 1e-6).tolist()
    assert 0 in model.coefficients


def test_the_ordinal_loss_and_its_gradients():
    X, y = sample(4, n_rows=30)
    family, point = CumulativeLogit(4), np.concatenate([X[:, 0], [-1.0, 0.7, 1.2]])
    loss, by_score, by_offset = family.loss(point[:30, None], point[30:], y)
    edges = np.array([-np.inf, -1.0, -0.3, 0.9, np.inf])
    chances = expit(edges[y + 1] - X[:, 0]) - expit(edges[y] - X[:, 0])
    assert loss == pytest.approx(-np.log(chances).mean())
    numeric = approx_fprime(point, lambda p: family.loss(p[:30, None], p[30:], y)[0])
    np.testing.assert_allclose(np.concatenate([by_score[:, 0], by_offset]), numeric, atol=1e-6)


def predictions(penalty, X, y, task, levels=None):
    train = Problem(pd.DataFrame(X[:100]), pd.Series(y[:100]), task, levels)
    return baseline_predictions(penalty, train, X[:100], X[100:], y[100:], seed=0)


@pytest.mark.parametrize("penalty", ["ridge", "l1"])
def test_tuning_comes_close_to_the_best_strength_in_hindsight(penalty):
    X, y = sample(2, n_rows=2100, n_columns=30)
    model, losses = PenalisedLikelihood(CumulativeLogit(2), penalty, X[:100], y[:100]), []
    for strength in np.logspace(1, -4, 20):
        model.solve(strength)
        losses.append(model.total_loss(X[100:], y[100:]) / 2000)
    assert predictions(penalty, X, y, "binary").figures("binary", None)["log_loss"] < 1.07 * min(
        losses
    )


@pytest.mark.parametrize("penalty", ["ridge", "l1"])
def test_text_levels_give_the_same_model_as_their_ranks(penalty):
    X, ranks = sample(3, n_rows=200)
    levels = np.array(["low", "mid", "high"])
    by_text = predictions(penalty, X, levels[ranks], "ordinal", levels.tolist())
    by_rank = predictions(penalty, X, ranks, "ordinal", [0, 1, 2])
    np.testing.assert_array_equal(by_text.predicted, levels[by_rank.predicted])
    np.testing.assert_allclose(by_text.chance_of("high"), by_rank.chance_of(2), atol=1e-9)


@pytest.mark.parametrize("penalty", ["ridge", "l1"])
@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_regression_finds_the_signal_in_any_unit(penalty, unit):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 10))
    y = unit * (3 * X[:, 0] + rng.normal(size=400))
    assert (
        predictions(penalty, X, y, "regression").figures("regression", None)["rmse"] < 1.15 * unit
    )
