"""The Wasserstein problems written from their definitions, sharing no code with the solver."""

from dataclasses import dataclass

import cvxpy as cp
import numpy as np
from scipy.linalg import sqrtm
from scipy.optimize import minimize, minimize_scalar
from scipy.special import entr, expit, logit

DUAL = {1: np.inf, 2: 2, np.inf: 1}


@dataclass
class Table:
    X: np.ndarray
    signal: np.ndarray
    weights: np.ndarray
    matrix: np.ndarray
    signs: np.ndarray | None = None

    def classes(self, count):
        return np.argsort(np.argsort(self.signal)) * count // len(self.signal)

    @property
    def masses(self):
        return self.weights / self.weights.sum()


def make_table(n_rows, n_columns, seed=0, noise=0.6):
    rng = np.random.default_rng(seed)
    units = rng.uniform(0.3, 4, n_columns)
    X = rng.normal(size=(n_rows, n_columns)) + rng.normal(size=(n_rows, 1))
    signal = X @ rng.normal(size=n_columns)
    signal = signal / signal.std() + noise * rng.normal(size=n_rows)
    root = rng.normal(size=(n_columns, 2 * n_columns)) / units[:, None]
    matrix = root @ root.T / (2 * n_columns)
    return Table((X + 1) * units, signal, rng.uniform(0.5, 2, n_rows), matrix)


def coefficient_map(matrix):
    """A⁻ᵀ, for the factor A that ground norms are defined on."""
    scale = np.sqrt(np.diag(matrix))
    return np.linalg.inv(sqrtm(matrix / np.outer(scale, scale)).real * scale).T


def optimum(objective, constraints=()):
    problem = cp.Problem(cp.Minimize(objective), list(constraints))
    problem.solve(solver=cp.CLARABEL, tol_gap_abs=1e-9, tol_gap_rel=1e-9, tol_feas=1e-9)
    assert problem.status.startswith("optimal")
    return problem.value


def _coefficients(table):
    if table.signs is None:
        return cp.Variable(table.X.shape[1])
    low, high = np.where(table.signs > 0, 0, -np.inf), np.where(table.signs < 0, 0, np.inf)
    return cp.Variable(table.X.shape[1], bounds=[low, high])


def _linear(table, norm):
    beta = _coefficients(table)
    return table.X @ beta + cp.Variable(), cp.norm(coefficient_map(table.matrix) @ beta, DUAL[norm])


def binary(table, loss, radius, norm, order=1, label_cost=np.inf):
    scores, s = _linear(table, norm)
    margins, p = cp.multiply(2 * table.classes(2) - 1, scores), table.masses
    of = (lambda m: cp.logistic(-m)) if loss == "logistic" else (lambda m: cp.pos(1 - m))
    price = cp.Variable(nonneg=True)
    if order == 2:
        assert loss == "hinge"
        return optimum(price * radius**2 + p @ of(margins - cp.quad_over_lin(cp.pos(s), 4 * price)))
    if np.isinf(label_cost):
        return optimum(p @ of(margins) + radius * s)
    rows = cp.maximum(of(margins), of(-margins) - price * label_cost)
    return optimum(price * radius + p @ rows, [s <= price])


def softmax(table, n_classes, radius, norm):
    codes, to_dual = table.classes(n_classes), coefficient_map(table.matrix)
    beta, intercepts = cp.Variable((table.X.shape[1], n_classes)), cp.Variable((1, n_classes))
    scores = table.X @ beta + np.ones((len(codes), 1)) @ intercepts
    rows = cp.log_sum_exp(scores, axis=1) - scores[np.arange(len(codes)), codes]
    pairs = [
        cp.norm(to_dual @ (beta[:, j] - beta[:, k]), DUAL[norm])
        for j in range(n_classes)
        for k in range(j)
    ]
    return optimum(table.masses @ rows + radius * cp.maximum(*pairs))


def ordinal(table, n_classes, radius, norm):
    """σ(a) − σ(b) = σ(a)·σ(−b)·(1 − exp(b − a)) makes the likelihood a conic program."""
    ranks, p = table.classes(n_classes), table.masses
    beta, cuts = _coefficients(table), cp.Variable(n_classes - 1)
    total = radius * cp.norm(coefficient_map(table.matrix) @ beta, DUAL[norm])
    for rank in range(n_classes):
        scores, masses = table.X[ranks == rank] @ beta, p[ranks == rank]
        if rank < n_classes - 1:
            total += masses @ cp.logistic(scores - cuts[rank])
        if rank > 0:
            total += masses @ cp.logistic(cuts[rank - 1] - scores)
        if 0 < rank < n_classes - 1:
            total -= masses.sum() * cp.log(1 - cp.exp(cuts[rank - 1] - cuts[rank]))
    return optimum(total)


def proportional_odds(X, ranks):
    """Plain maximum likelihood: the mean loss, the coefficients and the thresholds."""

    def unpack(variables):
        steps = variables[X.shape[1] :]
        return variables[: X.shape[1]], np.cumsum(np.append(steps[0], np.exp(steps[1:])))

    def loss(variables):
        beta, cuts = unpack(variables)
        below = expit(np.concatenate([[-np.inf], cuts, [np.inf]]) - (X @ beta)[:, None])
        return -np.log(np.diff(below)[np.arange(len(X)), ranks]).mean()

    found = minimize(loss, np.zeros(X.shape[1] + ranks.max()), jac="3-point", tol=1e-9)
    return found.fun, *unpack(found.x)


def regression(table, loss, radius, norm, quantile=0.5, huber_threshold=1.35):
    scores, s = _linear(table, norm)
    residuals, p = table.signal - scores, table.masses
    if loss == "squared":
        return optimum(cp.norm(cp.multiply(np.sqrt(p), residuals)) + radius * s) ** 2
    rows, slope = {
        "absolute": (cp.abs(residuals), 1),
        "huber": (cp.huber(residuals, huber_threshold) / 2, huber_threshold),
        "quantile": (
            cp.maximum(quantile * residuals, (quantile - 1) * residuals),
            max(quantile, 1 - quantile),
        ),
    }[loss]
    return optimum(p @ rows + radius * slope * s)


def order_two_by_brute_force(margins, masses, s, radius):
    """min over λ of λε² + mean max over t of ℓ(m − s·t) − λt², on a grid; and the slopes."""

    def dual(log_price):
        price = np.exp(log_price)
        steps = np.append(0, np.geomspace(1e-7, 1, 8001)) * s / (2 * price)
        worth = np.logaddexp(0, s * steps - margins[:, None]) - price * steps**2
        drops = s * steps[worth.argmax(axis=1)]
        return price * radius**2 + masses @ worth.max(axis=1), expit(drops - margins)

    top = np.log(s / radius)
    found = minimize_scalar(lambda x: dual(x)[0], bounds=(top - 9, top), options={"xatol": 1e-9})
    return found.fun, dual(found.x)[1], s**2 / (4 * np.exp(found.x))


def order_two_lower_bound(table, radius, norm, hints):
    """A relaxation that lets each row choose among a few q in max of H(q) − q·m + u·q².

    Any choice of q gives a true lower bound, so `hints` can make it tight but not wrong.
    """
    scores, s = _linear(table, norm)
    margins = cp.multiply(2 * table.classes(2) - 1, scores)
    rows, u = cp.Variable(len(hints)), cp.Variable(nonneg=True)
    choices = [expit(logit(hints) + step) for step in (0, 2e-3, -2e-3, 0.02, -0.02, 0.2, -0.2)]
    choices += [1 - hints, 0 * hints, 0 * hints + 1]
    cuts = [
        rows >= entr(q) + entr(1 - q) - cp.multiply(q, margins) + u * q**2
        for q in np.clip(choices, 0, 1)
    ]
    return optimum(table.masses @ rows + cp.quad_over_lin(cp.pos(s), 4 * u) * radius**2, cuts)
