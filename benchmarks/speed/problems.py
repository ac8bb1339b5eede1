"""The tables that are timed, and objectives computed apart from every solver."""

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.metrics import log_loss
from sklearn.preprocessing import scale


def synthetic(n_rows, n_columns):
    """Columns that share five factors, a noisy linear signal, and its sign."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns))
    X += rng.normal(size=(n_rows, 5)) @ rng.normal(size=(5, n_columns)) / 2
    signal = X @ rng.normal(size=n_columns)
    signal = signal / signal.std() + 0.5 * rng.normal(size=n_rows)
    return X, signal, np.where(signal > 0, 1, -1)


def labelled(n_rows, n_columns):
    X, _, y = synthetic(n_rows, n_columns)
    return X, y


def uncorrelated(n_rows, n_columns, n_classes=2, n_categories=0, signal=1.5):
    """Independent columns, perhaps one more of categories, and classes drawn from a softmax."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns))
    scores = X @ rng.normal(size=(n_columns, n_classes)) * signal / np.sqrt(n_columns)
    if n_categories:
        codes = rng.integers(n_categories, size=n_rows)
        scores += 0.7 * rng.normal(size=(n_categories, n_classes))[codes]
        X = pd.DataFrame(X).add_prefix("x").assign(kind=[f"kind {code}" for code in codes])
    return X, (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)


def held_out_loss(model, X, y):
    return log_loss(y, model.predict_proba(X), labels=model.classes_)


def dense_metric(n_columns):
    root = np.random.default_rng(1).normal(size=(n_columns, 2 * n_columns))
    return root @ root.T / (2 * n_columns)


def bundled(name):
    X, y = {"breast cancer": load_breast_cancer, "digits": load_digits}[name](return_X_y=True)
    return scale(X), y


def worst_case_loss(model, X, y, loss, metric, radius, label_cost=None):
    beta, intercept = model
    scores, s = X @ beta + intercept, np.sqrt(beta @ np.linalg.solve(metric, beta))
    if loss == "squared":
        return (np.sqrt(np.mean((y - scores) ** 2)) + radius * s) ** 2
    both = np.outer([1, -1], y * scores)
    kept, flipped = np.logaddexp(0, -both) if loss == "logistic" else np.maximum(1 - both, 0)
    if label_cost is None:
        return kept.mean() + radius * s

    def at(price):
        return radius * price + np.maximum(kept, flipped - price * label_cost).mean()

    return min(at(s), minimize_scalar(at, bounds=(s, s + 100), options={"xatol": 1e-10}).fun)


def itml_objective(matrix, X, similar, dissimilar, bounds):
    total = np.trace(matrix) - np.linalg.slogdet(matrix)[1] - len(matrix)
    for pairs, bound, clip in zip(
        (similar, dissimilar), bounds, (np.maximum, np.minimum), strict=True
    ):
        differences = X[pairs[:, 0]] - X[pairs[:, 1]]
        ratios = clip(np.sum(differences @ matrix * differences, axis=1) / bound, 1)
        total += np.sum(ratios - np.log(ratios) - 1)
    return total


def bent(n_rows, n_columns):
    """Curves in two columns, and an interaction of two more."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns)) + rng.normal(size=(n_rows, 1)) / 2
    score = X[:, 0] ** 2 - 1 + np.sin(2 * X[:, 1]) + X[:, 2] * X[:, 3] + 2 * X.mean(axis=1)
    return X, (score + rng.logistic(size=n_rows) > 0).astype(int)


def with_outcome(kind, n_rows, n_columns):
    """`bent` columns as a frame, and a target of that kind."""
    rng = np.random.default_rng(1)
    X, classes = bent(n_rows, n_columns)
    X, score = pd.DataFrame(X).add_prefix("x"), classes + X[:, 1] / 2
    if kind == "counts":
        years = rng.uniform(0.5, 3, n_rows)
        return X.assign(years=years), rng.poisson(years * np.exp(score) * rng.gamma(2, 0.5, n_rows))
    drawn, ends = rng.exponential(np.exp(score)), rng.exponential(4, n_rows)
    targets = {"amounts": drawn, "times": np.column_stack([np.minimum(drawn, ends), drawn < ends])}
    return X, targets.get(kind, classes)
