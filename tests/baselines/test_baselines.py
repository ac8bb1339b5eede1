import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from steadfit.baselines.linear import CumulativeLogit, PenalisedLikelihood, Softmax
from steadfit.baselines.rows import BaselineRows
from steadfit.outcomes import OUTCOMES


def sample(n_classes, n_rows=120, n_columns=5, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    latent = 2 * X[:, 0] - X[:, 1] + rng.logistic(size=n_rows)
    return X, np.digitize(latent, np.linspace(-3, 3, n_classes + 1)[1:-1])


@pytest.mark.parametrize(("family", "n_classes"), [(CumulativeLogit, 2), (Softmax, 3)])
def test_ridge_reaches_scikit_learns_optimum(family, n_classes):
    X, y = sample(n_classes)
    weights = np.random.default_rng(0).uniform(0.2, 3, len(y))
    model = PenalisedLikelihood(family(n_classes), "ridge", X, y, weights[None])
    model.solve(0.02)
    oracle = LogisticRegression(C=1 / (0.02 * weights.sum()), tol=1e-10).fit(X, y, weights)
    np.testing.assert_allclose(model.probabilities(X), oracle.predict_proba(X), atol=3e-4)


def test_l1_reaches_the_conic_optimum_with_exact_zeros():
    X, y = sample(2)
    model = PenalisedLikelihood(CumulativeLogit(2), "l1", X, y, np.ones((1, len(y))))
    model.solve(0.05)
    beta, intercept = cp.Variable(5), cp.Variable()
    loss = cp.mean(cp.logistic(cp.multiply(1 - 2 * y, X @ beta + intercept)))
    cp.Problem(cp.Minimize(loss + 0.05 * cp.norm1(beta))).solve(solver=cp.CLARABEL)
    np.testing.assert_allclose(model.coefficients[0], beta.value, atol=1e-3)
    assert (model.coefficients[0] == 0).tolist() == (np.abs(beta.value) < 1e-6).tolist()
    assert 0 in model.coefficients


def test_the_ordinal_loss_and_its_gradients():
    X, y = sample(4, n_rows=30)
    family, point = CumulativeLogit(4), np.concatenate([X[:, 0], [-1.0, 0.7, 1.2]])
    shares = np.random.default_rng(0).dirichlet(np.ones(30))

    def at(point):
        return family.loss(point[None, None, :30], point[None, 30:], y, shares[None])

    loss, by_score, by_offset = at(point)
    edges = np.array([-np.inf, -1.0, -0.3, 0.9, np.inf])
    chances = expit(edges[y + 1] - X[:, 0]) - expit(edges[y] - X[:, 0])
    assert loss == pytest.approx(-shares @ np.log(chances))
    numeric = approx_fprime(point, lambda each: at(each)[0])
    np.testing.assert_allclose(np.append(by_score, by_offset), numeric, atol=1e-6)


@pytest.mark.parametrize("family", [CumulativeLogit(3), Softmax(3)])
def test_folds_that_are_solved_together_get_their_own_fits(family):
    X, y = sample(3)
    weights = 1.0 * (np.arange(len(y)) % 3 != np.arange(3)[:, None])
    (together := PenalisedLikelihood(family, "l1", X, y, weights)).solve(0.02)
    for own, found in zip(weights > 0, np.split(together.coefficients, 3), strict=True):
        alone = PenalisedLikelihood(family, "l1", X[own], y[own], np.ones((1, own.sum())))
        alone.solve(0.02)
        np.testing.assert_allclose(found, alone.coefficients, atol=2e-3)


def predictions(penalty, X, y, task, levels=None, weights=None):
    own = OUTCOMES[task].assessment(y[100:], y[100:], **fields(task, y, levels))
    (coded, labels), masses = (
        own.for_baselines(y[:100]),
        np.ones(100) if weights is None else weights,
    )
    rows = BaselineRows(X[:100], coded, labels, np.asarray(masses / masses.mean()), None, 0)
    return own.forecast(own.baselines[penalty].forecast(rows, X[100:]), labels)


def fields(task, y, levels):
    if task == "regression":
        return {}
    return {"classes": np.unique(y), "levels": levels} | (
        {"positive": 1} if task == "binary" else {}
    )


@pytest.mark.parametrize("penalty", ["ridge", "l1"])
def test_tuning_comes_close_to_the_best_strength_in_hindsight(penalty):
    X, y = sample(2, n_rows=2100, n_columns=30)
    model, losses = (
        PenalisedLikelihood(CumulativeLogit(2), penalty, X[:100], y[:100], np.ones((1, 100))),
        [],
    )
    for strength in np.logspace(1, -4, 20):
        model.solve(strength)
        losses.append(log_loss(y[100:], model.probabilities(X[100:])))
    assert predictions(penalty, X, y, "binary").figures["log_loss"] < 1.07 * min(losses)


@pytest.mark.parametrize("penalty", ["ridge", "l1", "trees"])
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
    assert predictions(penalty, X, y, "regression").figures["rmse"] < 1.15 * unit


def test_the_trees_beat_their_defaults_on_noise_and_ridge_on_an_interaction():
    X, y = sample(2, n_rows=1100, n_columns=10)
    default = HistGradientBoostingClassifier().fit(X[:100], y[:100]).predict_proba(X[100:])
    tuned = predictions("trees", X, y, "binary").figures["log_loss"]
    assert tuned < log_loss(y[100:], default)
    X = X[:, :2]
    trees, ridge = (
        predictions(name, X, np.sign(X).prod(axis=1), "regression").figures
        for name in ("trees", "ridge")
    )
    assert trees["rmse"] < 0.7 * ridge["rmse"]


@pytest.mark.parametrize("penalty", ["ridge", "l1", "trees"])
@pytest.mark.parametrize("task", ["binary", "regression"])
def test_every_baseline_heeds_the_weights(penalty, task):
    X, y = sample(2, n_rows=400, n_columns=2)
    misleading = np.arange(100) % 2 == 0
    y[:100][misleading] = 1 - y[:100][misleading]
    weights = pd.Series(np.where(misleading, 0.01, 1))
    main = OUTCOMES[task].assessment.leading[0]
    plain, weighed = (
        predictions(penalty, X, y, task, weights=each).figures[main] for each in (None, weights)
    )
    assert weighed < 0.9 * plain
