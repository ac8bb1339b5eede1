import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

from steadfit import OrdinalKNeighbors, SteadfitWarning


def votes(model, queries, y):
    return model.predict_proba(queries) * (model.n_neighbors_ + 1) - np.bincount(y) / len(y)


def test_votes_match_scikit_learn_when_nothing_ties():
    rng = np.random.default_rng(0)
    X, y, queries = rng.normal(size=(90, 3)), rng.integers(4, size=90), rng.normal(size=(40, 3))
    matrix = np.eye(3) + 0.4
    theirs = KNeighborsClassifier(7, metric="mahalanobis", metric_params={"VI": matrix}).fit(X, y)
    ours = OrdinalKNeighbors(metric=matrix).fit(X, y)
    np.testing.assert_allclose(
        votes(ours, queries, y), 7 * theirs.predict_proba(queries), atol=1e-9
    )


@pytest.mark.parametrize("n_neighbors", [1, 4, 9])
def test_tied_rows_share_the_last_place(n_neighbors):
    rng = np.random.default_rng(1)
    X, y = rng.integers(2, size=(120, 7)), rng.integers(3, size=120)
    queries = rng.integers(2, size=(30, 7))
    squared = np.square(queries[:, None] - X).sum(axis=2)
    reach = np.sort(squared)[:, [n_neighbors - 1]]
    inside, tied = squared < reach, squared == reach
    left = n_neighbors - inside.sum(axis=1, keepdims=True)
    expected = (inside + tied * left / tied.sum(axis=1, keepdims=True)) @ np.eye(3)[y]
    model = OrdinalKNeighbors(n_neighbors, metric=None).fit(X, y)
    np.testing.assert_allclose(votes(model, queries, y), expected, atol=1e-9)


def test_a_repeated_row_ties_with_itself_among_many_columns():
    X = np.random.default_rng(2).normal(size=(20, 30))
    y = np.repeat([0, 1], 20)
    model = OrdinalKNeighbors(1).fit(np.vstack([X, X]), y)
    np.testing.assert_allclose(model.predict_proba(X), 0.5)


@pytest.mark.filterwarnings("ignore:The classes")
def test_median_and_mode_differ():
    X, y = np.arange(7.0)[:, None], [1, 1, 1, 2, 2, 5, 5]
    assert OrdinalKNeighbors(prediction="median").fit(X, y).predict([[0]]) == [2]
    assert OrdinalKNeighbors(prediction="mode").fit(X, y).predict([[0]]) == [1]


def test_too_few_rows_are_reported():
    X = np.arange(9.0)[:, None]
    with pytest.warns(SteadfitWarning, match="using 4 neighbours"):
        OrdinalKNeighbors().fit(X[:4], [0, 0, 1, 1])
    with pytest.warns(SteadfitWarning, match=r"\[1\] have too few rows"):
        OrdinalKNeighbors().fit(X, [0] * 8 + [1])
