"""The recipe for adding a loss, in docs/architecture.md, is all that it takes."""

import cvxpy as cp
import numpy as np
import pytest

from steadfit import InputError, WassersteinClassifier, certify
from steadfit.robust.losses import margin
from tests.robust import oracles


class DemandingLogistic(margin.MarginLoss):
    """Logistic loss that asks for a margin of 1."""

    def of_margins(self, margins):
        return np.logaddexp(0, 1 - margins)

    def worst_drop(self, margins, u):
        return margin.Logistic(self.signs, self.weights).worst_drop(margins - 1, u)

    def _derivatives(self, m, extra, width):
        return margin.Logistic(self.signs, self.weights)._derivatives(m - 1, extra, width)


def test_one_class_and_one_entry_give_a_fit_and_a_certificate(monkeypatch, coarse_path):
    monkeypatch.setitem(margin.MARGIN_LOSSES, "demanding", [DemandingLogistic])
    table = oracles.make_table(40, 3)
    X, y = table.X, table.classes(2)
    for radius in ("cv", "profile"):
        model = WassersteinClassifier("demanding", metric=None, radius=radius, cv=2).fit(X, y)
        beta = cp.Variable(3)
        losses = cp.logistic(1 - cp.multiply(2 * y - 1, X @ beta + cp.Variable()))
        optimum = oracles.optimum(cp.mean(losses) + model.radius_ * cp.norm(beta))
        assert model.converged_
        assert model.objective_ == pytest.approx(optimum)
        assert certify(model, X, y).loss == pytest.approx(optimum)
    for order in (1, 2):
        certificate = certify(model, X, y, order=order)
        worst = certificate.loss_distribution
        margins = (2 * worst.y - 1) * model.decision_function(worst.X)
        attained = worst.weights @ np.logaddexp(0, 1 - margins)
        assert attained == pytest.approx(certificate.loss, rel=1e-5)
    with pytest.raises(InputError, match="'demanding' has no exact solver"):
        model.fit(X, table.classes(3))
    with pytest.raises(InputError, match="no exact solver with order=2"):
        model.set_params(order=2).fit(X, y)
