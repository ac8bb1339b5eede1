"""Merging rows far from a kink changes no answer."""

import numpy as np
import pytest
from scipy import sparse

from steadfit import WassersteinClassifier, WassersteinRegressor
from steadfit.robust import merging
from tests.robust import oracles

TABLE = oracles.make_table(3300, 3)
ORACLE_ERROR = 2e-8

pytestmark = pytest.mark.filterwarnings("ignore:Solution may be inaccurate")


@pytest.fixture
def merges(monkeypatch):
    """How many rows each merge kept."""
    counts, merge = [], merging._merge

    def counted(design, planes, kept):
        counts.append(kept.sum())
        return merge(design, planes, kept)

    monkeypatch.setattr(merging, "_merge", counted)
    return counts


def check(model, optimum):
    assert model.converged_
    assert model.objective_ == pytest.approx(optimum, rel=1e-6)
    assert model.gap_ >= model.objective_ - optimum - ORACLE_ERROR


@pytest.mark.parametrize("options", [{}, {"order": 2}, {"label_cost": 0.7}], ids=str)
def test_hinge(options, merges):
    model = WassersteinClassifier("hinge", metric=TABLE.matrix, radius=0.02, **options)
    model.fit(TABLE.X, TABLE.classes(2), TABLE.weights)
    assert merges
    check(model, oracles.binary(TABLE, "hinge", 0.02, 2, **options))


def test_quantile(merges):
    model = WassersteinRegressor("quantile", quantile=0.8, metric=TABLE.matrix, radius=0.02, norm=1)
    model.fit(TABLE.X, TABLE.signal, TABLE.weights)
    assert merges
    check(model, oracles.regression(TABLE, "quantile", 0.02, 1, quantile=0.8))


def test_sparse_rows_that_tie_at_the_kink(merges):
    rng = np.random.default_rng(0)
    X = rng.integers(3, size=(4000, 3)).astype(float)
    y = X @ [1, 2, -1] + rng.integers(3, size=len(X))
    model = WassersteinRegressor("absolute", metric=None, radius=0.01)
    model.fit(sparse.csr_array(X), y)
    table = oracles.Table(X, y, np.ones(4000), np.eye(3))
    assert merges
    check(model, oracles.regression(table, "absolute", 0.01, 2))


def test_too_few_kept_rows_cost_only_time(merges, monkeypatch):
    monkeypatch.setattr(merging, "_n_kept", lambda design: 1)
    model = WassersteinClassifier("hinge", metric=TABLE.matrix, radius=0.02)
    model.fit(TABLE.X, TABLE.classes(2), TABLE.weights)
    assert len(merges) > 1
    check(model, oracles.binary(TABLE, "hinge", 0.02, 2))
