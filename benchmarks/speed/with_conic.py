"""dro, and CVXPY with Clarabel. Runs in the rivals' environment."""

import sys
from importlib import import_module, util
from pathlib import Path
from types import ModuleType

import cvxpy as cp
import numpy as np


def dro(X, y, loss, metric, radius, label_cost="inf"):
    # The package's own __init__ files import torch, so stand in for them.
    root = Path(util.find_spec("dro").origin).parent
    for name, folder in [("dro", root), ("dro.linear_model", root / "linear_model")]:
        sys.modules[name] = ModuleType(name)
        sys.modules[name].__path__ = [str(folder)]
    kind = {"logistic": "logistic", "hinge": "svm", "squared": "ols"}[loss]
    model = import_module("dro.linear_model.wasserstein_dro").WassersteinDRO(X.shape[1], kind)
    size = radius**2 if loss == "squared" else radius
    model.update({"cost_matrix": metric, "p": 2, "eps": size, "kappa": label_cost})

    def fit():
        model.fit(X, y)
        return model.theta, model.b

    return fit


def logistic(X, y, loss, metric, radius):
    def fit():
        beta, intercept = cp.Variable(X.shape[1]), cp.Variable()
        s = cp.norm(np.linalg.solve(np.linalg.cholesky(metric), np.eye(len(metric))) @ beta)
        _minimum(cp.mean(cp.logistic(-cp.multiply(y, X @ beta + intercept))) + radius * s)
        return beta.value, intercept.value

    return fit


def learn_metric(near, far, rho, triplets):
    """The pair or triplet problem at α = 1, from standardised differences."""

    def fit():
        size = near.shape[1]
        matrix = cp.Variable((size, size), PSD=True)
        if triplets:
            outer = np.einsum("ij,ik->ijk", near, near) - np.einsum("ij,ik->ijk", far, far)
            loss = cp.mean(cp.pos(outer.reshape(len(near), -1) @ cp.vec(matrix, "F") + 1))
        else:
            pull, push = (cp.trace(v.T @ v / len(v) @ matrix) for v in (near, far))
            loss = pull - cp.log(push)
        return _minimum(loss + rho * (cp.trace(matrix) - cp.log_det(matrix) - size))

    return fit


def _minimum(objective):
    return float(cp.Problem(cp.Minimize(objective)).solve(solver=cp.CLARABEL))
