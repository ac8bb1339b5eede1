import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.datasets import load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import steadfit
from steadfit import GMLVQ, InputError, OrdinalGMLVQ, OrdinalKNeighbors, SteadfitWarning

PROTOTYPE_MODELS = [GMLVQ, OrdinalGMLVQ]
MODELS = [*PROTOTYPE_MODELS, OrdinalKNeighbors]


def graded(n_rows=160, n_columns=6, seed=0):
    """Four classes along one oblique direction, and the exact score behind them."""
    X = np.random.default_rng(seed).normal(size=(n_rows, n_columns))
    score = X[:, :2].sum(axis=1)
    return X, np.searchsorted([-1, 0, 1], score), score


def expected_failures(estimator):
    reason = "it fits text labels with no stated order, which an ordinal model must refuse"
    return {"check_classifiers_classes": reason} if hasattr(estimator, "levels") else {}


@parametrize_with_checks([make() for make in MODELS], expected_failed_checks=expected_failures)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_accuracy_on_wine():
    assert cross_val_score(GMLVQ(), *load_wine(return_X_y=True)).mean() > 0.97


@pytest.mark.parametrize("make", PROTOTYPE_MODELS)
def test_finds_the_direction_that_matters(make):
    X, y, _ = graded()
    direction = make(n_components=1).fit(X, y).components_[0]
    assert abs(direction[:2].sum()) / np.sqrt(2) / np.linalg.norm(direction) > 0.98


@pytest.mark.parametrize("make", PROTOTYPE_MODELS)
@pytest.mark.parametrize("options", [{}, {"n_components": 2}, {"freeze_metric": True}])
def test_attributes_reproduce_the_predictions(make, options):
    X, y, _ = graded()
    X = X * np.arange(1, 7) + 5
    model = make(prototypes_per_class=2, **options).fit(X, y)
    differences = X[:, None] - model.prototypes_
    nearest = np.square(differences @ model.components_.T).sum(axis=2).argmin(axis=1)
    np.testing.assert_array_equal(model.predict(X), model.prototype_labels_[nearest])
    np.testing.assert_array_equal(model.predict(X), model.predict_proba(X).argmax(axis=1))
    matrix = model.components_.T @ model.components_
    np.testing.assert_allclose(model.metric_.matrix(), matrix, atol=1e-10)


def test_objective_is_the_published_cost():
    X, y, _ = graded()
    model = GMLVQ(regularization=0).fit(X, y)
    squared = np.square((X[:, None] - model.prototypes_) @ model.components_.T).sum(axis=2)
    right = squared[np.arange(len(y)), y]
    wrong = np.where(y[:, None] == np.arange(4), np.inf, squared).min(axis=1)
    assert model.objective_ == pytest.approx(np.mean((right - wrong) / (right + wrong)))


def test_a_frozen_metric_is_kept_up_to_scale():
    X, y, _ = graded()
    given = np.eye(6) + 0.5
    kept = GMLVQ(metric=given, freeze_metric=True).fit(X, y).metric_.matrix()
    np.testing.assert_allclose(kept / kept[0, 0], given / given[0, 0])


def test_several_prototypes_solve_exclusive_or():
    rng = np.random.default_rng(0)
    corners = rng.choice([-1, 1], size=(200, 2))
    X, y = corners + 0.3 * rng.normal(size=(200, 2)), corners.prod(axis=1)
    assert GMLVQ(prototypes_per_class=2).fit(X, y).score(X, y) > 0.98


def test_order_lowers_the_rank_error_of_noisy_grades():
    X, _, score = graded(1100)
    y = np.searchsorted(np.arange(-2, 3), score + np.random.default_rng(1).normal(size=1100))
    nominal, ordinal = (
        np.abs(make().fit(X[:100], y[:100]).predict(X[100:]) - y[100:]).mean()
        for make in PROTOTYPE_MODELS
    )
    assert ordinal < nominal


@pytest.mark.parametrize("make", MODELS)
@pytest.mark.parametrize("change", [(1e-8, 0), (1e8, 0), (10.0 ** np.arange(-3, 3), 0), (1, 1e9)])
def test_units_do_not_matter(make, change):
    X, y, _ = graded()
    moved = X * change[0] + change[1]
    expected = make().fit(X[:100], y[:100]).predict(X[100:])
    np.testing.assert_array_equal(make().fit(moved[:100], y[:100]).predict(moved[100:]), expected)


@pytest.mark.parametrize("make", MODELS)
@pytest.mark.parametrize(
    "spoil",
    [
        lambda X: np.c_[X, np.full(len(X), 7.0)],
        lambda X: np.c_[X, X[:, 0] + X[:, 1]],
        lambda X: np.c_[X, np.random.default_rng(0).normal(size=(len(X), 80))],
        lambda X: X[:, :1],
        lambda X: np.resize(X[:3], X.shape),
        lambda X: (X * 20 + 128).astype(np.uint8),
    ],
    ids=["constant", "collinear", "wide", "one column", "repeated rows", "uint8"],
)
def test_awkward_columns_give_a_positive_definite_metric(make, spoil):
    X, y, _ = graded(40)
    model = make().fit(spoil(X), y)
    assert np.linalg.eigvalsh(model.metric_.matrix())[0] > 0
    np.testing.assert_allclose(model.predict_proba(spoil(X)).sum(axis=1), 1)


@pytest.mark.parametrize("make", [OrdinalGMLVQ, OrdinalKNeighbors])
def test_levels_give_the_order_of_text_labels(make):
    X, y, _ = graded()
    levels = np.array(["poor", "fair", "good", "best"])
    expected = levels[make().fit(X, y).predict(X)]
    stated = make(levels=levels).fit(X, levels[y])
    assert stated.classes_.tolist() == sorted(levels)
    np.testing.assert_array_equal(stated.predict(X), expected)
    categorical = pd.Series(pd.Categorical(levels[y], levels, ordered=True))
    np.testing.assert_array_equal(make().fit(X, categorical).predict(X), expected)
    with pytest.raises(InputError, match="levels"):
        make().fit(X, levels[y])


@pytest.mark.parametrize(
    "model", [GMLVQ(freeze_metric=True), OrdinalGMLVQ(freeze_metric=True), OrdinalKNeighbors()]
)
def test_privileged_columns_reach_the_metric_with_routing_on_or_off(model):
    X, y, score = graded(120, 20)
    plain = cross_val_score(model, X, y, cv=3)
    model.set_params(metric=steadfit.PrivilegedSubspace())
    unrouted = cross_val_score(model, X, y, cv=3, params={"X_privileged": score})
    with config_context(enable_metadata_routing=True):
        routed = cross_val_score(model, X, y, cv=3, params={"X_privileged": score})
    np.testing.assert_array_equal(routed, unrouted)
    assert routed.mean() > plain.mean() + 0.1


@pytest.mark.parametrize("make", MODELS)
def test_unused_privileged_columns_warn(make):
    X, y, score = graded(60)
    with pytest.warns(SteadfitWarning, match="X_privileged is not used"):
        make().fit(X, y, X_privileged=score)


def test_a_class_of_one_row_gets_fewer_prototypes():
    X, y, _ = graded(60)
    y[0] = 9
    with pytest.warns(SteadfitWarning, match=r"\[9\] have fewer than 2"):
        model = GMLVQ(prototypes_per_class=2).fit(X, y)
    assert np.bincount(model.prototype_labels_)[[0, 9]].tolist() == [2, 1]


def test_separable_classes_keep_some_doubt():
    X, y = np.array([[0.0], [0.1], [9.0], [9.1]]), [0, 0, 1, 1]
    assert GMLVQ().fit(X, y).predict_proba(X).max(axis=1) == pytest.approx(5 / 6, abs=0.01)


@pytest.mark.parametrize("make", PROTOTYPE_MODELS)
def test_stopping_early_is_reported(make):
    with pytest.warns(ConvergenceWarning):
        assert not make(max_iter=1).fit(*graded()[:2]).converged_


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_components": 7}, "n_components"),
        ({"n_components": 1, "freeze_metric": True}, "freeze_metric"),
        ({"freeze_metric": "no"}, "True or False"),
        ({"prototypes_per_class": 0}, "prototypes_per_class"),
        ({"class_tolerance": 3}, "tolerates every mistake"),
        ({"sigma_similar": 0}, "sigma_similar"),
        ({"metric": np.ones((6, 6))}, "singular"),
    ],
)
def test_bad_parameters_are_named(options, message):
    with pytest.raises(InputError, match=message):
        OrdinalGMLVQ(**options).fit(*graded()[:2])
