"""Auto models that are trained against tolerances."""

from functools import cache

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest

import steadfit
from steadfit import (
    AutoClassifier,
    AutoOrdinalClassifier,
    AutoRegressor,
    InputError,
    adapt,
    certify,
    compare,
)
from steadfit.fitted.view import ModelView

FEARS = {"income": "+30%", "debt": 0.4}

pytestmark = pytest.mark.usefixtures("coarse_path")


@cache
def book(n=120, seed=0):
    rng = np.random.default_rng(seed)
    income, debt, age = np.exp(rng.normal(3, 0.5, n)), rng.normal(size=n), rng.normal(size=n)
    job = rng.choice(["fixed", "casual", "none"], n)
    signal = 3 * np.log(income) - 9 - 2 * np.tanh(2 * debt) + age + (job == "fixed")
    income[::17] = np.nan
    X = pd.DataFrame({"income": income, "debt": debt, "age": age, "job": job})
    return X, signal + 0.5 * rng.normal(size=n), signal + rng.logistic(size=n)


def posed(kind, **rows):
    X, measured, noisy = book(**rows)
    grades = np.digitize(noisy, [-1, 1.5])
    return X, *{
        "binary": (1 * (noisy > 0), AutoClassifier),
        "ordinal": (grades, AutoOrdinalClassifier),
        "multiclass": (grades, AutoClassifier),
        "regression": (measured, AutoRegressor),
    }[kind]


def assert_proved(model, X, y, **options):
    found = certify(model, X, y, **options)
    assert model.hardening_.loss == pytest.approx(found.loss, rel=1e-9)
    assert 0 <= model.model_.gap_ < 1e-5 * model.model_.objective_
    return found


@pytest.mark.parametrize("share", [1, 0.2])
@pytest.mark.parametrize("shape", ["linear", "curves"])
@pytest.mark.parametrize("kind", ["binary", "regression"])
@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
def test_the_objective_is_the_conic_solvers_over_a_grid_of_raw_rows(kind, shape, share):
    X, y, auto = posed(kind, n=50)
    model = auto(shape=shape, tolerances={"debt": 0.4}, tolerance_share=share).fit(X, y)
    assert_proved(model, X, y)
    view = ModelView.of(model)
    points = [-9, *view.terms["debt"].knots, 9]
    tables = [X.assign(debt=np.clip(x, X["debt"] - 0.4, X["debt"] + 0.4)) for x in points]
    root = model.model_.metric_.factor().T  # from whitened coefficients
    w, b, high, low = cp.Variable(len(root)), cp.Variable(), cp.Variable(50), cp.Variable(50)
    own, *moved = (view.design_matrix(each) @ root @ w + b for each in [X, *tables])
    bounds, price = [c for at in moved for c in (low <= at, at <= high)], cp.Variable(nonneg=True)
    if kind == "binary":
        before = cp.logistic(cp.multiply(1 - 2 * y, own))
        worst = cp.logistic(cp.multiply(1 - y, high) - cp.multiply(y, low))
        mean = cp.mean(cp.maximum(before, worst - price)) + share * price
    else:  # the root of the mean, as the least of mean/2t + t/2
        t, miss = cp.Variable(), cp.maximum(high - y, y - low, 0)
        rows = [
            cp.maximum(cp.quad_over_lin(own[i] - y[i], t), cp.quad_over_lin(miss[i], t) - price)
            for i in range(50)
        ]
        mean = (sum(rows) / 50 + share * price + t) / 2
    least = cp.Problem(cp.Minimize(mean + model.radius_ * cp.norm(w)), bounds).solve(cp.CLARABEL)
    assert model.model_.objective_ == pytest.approx(least ** (1 if kind == "binary" else 2), 1e-5)


@pytest.mark.parametrize("kind", ["binary", "ordinal", "multiclass", "regression"])
def test_the_worst_loss_is_certifys_and_below_the_plain_models(kind):
    (X, y, auto), fears = posed(kind), FEARS | {"job": "any"}
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    model = auto(tolerances=fears, tolerance_share=0.3).fit(X, y, weights)
    found = certify(model, X, y, sample_weight=weights)
    assert model.hardening_.loss == pytest.approx(found.loss, rel=1e-9)
    assert np.isnan(model.model_.gap_) if kind == "multiclass" else model.model_.gap_ < 1e-5
    plain = auto().fit(X, y, weights)
    weak = certify(plain, X, y, tolerances=fears, share=0.3, sample_weight=weights)
    assert found.loss < 0.97 * weak.loss
    assert found.remedy is None
    assert "{'income': '+30%', 'debt': '0.4', 'job': 'any'}, tolerance_share=0.3" in weak.remedy


def test_it_keeps_directions_and_takes_groups_copies_and_a_teacher():
    X, y, _ = posed("binary")
    rows, signs = np.r_[:120, :40], {"income": 1, "age": -1}
    model = AutoClassifier(tolerances=FEARS, tolerance_share=0.21, monotonic_cst=signs)
    with pytest.warns(steadfit.SteadfitWarning, match="age"):
        model.fit(X.iloc[rows], y[rows], groups=rows % 6, X_privileged=book()[2][rows, None])
    assert any("% of the weight" in note for note in model.notes_)
    assert_proved(model, X.iloc[rows], y[rows])
    for name, sign in signs.items():
        line = X.iloc[[1] * 50].assign(**{name: np.linspace(X[name].min(), X[name].max())})
        assert (sign * np.diff(model.decision_function(line)) >= 0).all()


def test_a_kernel_leaves_the_feared_columns_out_and_so_stays_exact():
    X, y, _ = posed("regression")
    X = X.assign(term=np.cos(np.arange(120)))
    y = y + 6 * X["age"] * X["term"]
    model = AutoRegressor(shape="flexible", tolerances=FEARS).fit(X, y)
    assert any("kernel term leaves out 'income' and 'debt'" in note for note in model.notes_)
    assert not assert_proved(model, X, y).loss_is_bound


def test_a_table_with_more_columns_than_rows_is_solved():
    X = np.random.default_rng(0).normal(size=(25, 60))
    y = 3 * X[:, 0] + X[:, 1]
    assert_proved(AutoRegressor(shape="linear", tolerances={0: 0.3}).fit(X, y), X, y)


def test_a_column_that_may_be_anything_goes_unused():
    X, y, _ = posed("binary")
    model = AutoClassifier(tolerances={"job": "any"}).fit(X, y)
    assert np.ptp([model.decision_function(X.assign(job=x)) for x in set(X["job"])], 0).max() == 0
    assert any("'job' can tell" in note for note in model.notes_)


@pytest.mark.parametrize("settings", [{"tolerances": {"age": 0}}, {"tolerance_share": 0.001}])
def test_tolerances_that_move_nothing_give_the_plain_model(settings):
    X, y, _ = posed("binary")
    model = AutoClassifier(**{"tolerances": FEARS} | settings).fit(X, y)
    assert np.array_equal(model.coef_, AutoClassifier().fit(X, y).coef_)
    assert any("the plain model" in note for note in model.notes_)


@pytest.mark.parametrize("grouped", [False, True])
def test_prediction_intervals_still_cover(grouped):
    (X, y, _), (new, truth, _) = posed("regression", n=250), posed("regression", n=2000, seed=1)
    model = AutoRegressor(tolerances={"income": "+100%", "debt": 1})
    low, high = (
        model.fit(X, y, groups=np.arange(250) % 10 if grouped else None).predict_interval(new).T
    )
    assert np.mean((low <= truth) & (truth <= high)) == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize("kind", ["binary", "ordinal", "multiclass", "regression"])
def test_adapting_keeps_the_hardening(kind):
    (X, y, auto), (site, labels, _) = posed(kind), posed(kind, n=1400, seed=1)
    if kind == "regression":
        labels = labels + 3
    model = auto(shape="linear", tolerances={"debt": 1.5}).fit(X, y)
    kept = adapt(model, site[:400], labels[:400])
    model.hardening_ = None
    undone = adapt(model, site[:400], labels[:400])
    worst = certify(undone, site[400:], labels[400:], tolerances={"debt": 1.5}).loss
    assert certify(kept, site[400:], labels[400:]).loss < 0.97 * worst


def test_a_model_file_remembers_the_tolerances(tmp_path):
    X, y, _ = posed("binary")
    X = X.assign(opened=pd.Timestamp("2020-01-01") + pd.to_timedelta(100 * X["age"], "D"))
    model = AutoClassifier(tolerances={"income": "+30%", "opened": pd.Timedelta(days=30)})
    steadfit.save(model.set_params(tolerance_share=0.5).fit(X, y), tmp_path / "model")
    loaded = steadfit.load(tmp_path / "model")
    assert loaded.tolerances == model.tolerances
    assert certify(loaded, X, y).to_dict() == assert_proved(model, X, y).to_dict()
    assert certify(loaded, X, y, share=1).share == 1
    assert certify(loaded, X, y, loaded.radius_).loss > certify(loaded, X, y, 0).loss


def test_compare_shows_the_price():
    X, y, _ = posed("binary")
    settings = {"shape": "linear", "tolerances": {"debt": 1}, "costs": (1, 3)}
    found = compare(X, y, repeats=1, shapes=False, **settings)
    plain, own = found.to_dict()["hardening"]["figures"].values()
    assert own["loss"] == pytest.approx(found.figures["model"]["log_loss"])
    assert plain["loss"] == pytest.approx(found.figures["plain"]["log_loss"])
    assert own["worst_loss"] < plain["worst_loss"]
    assert own["stable"] > plain["stable"]
    assert "Worst-case cost" in found.text()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"tolerances": {"incom": 1}}, "Did you mean 'income'"),
        ({"tolerances": {"income": -1}}, "tolerance of 'income' must be"),
        ({"tolerances": {"job": 1}}, "holds categories"),
        ({"tolerances": ["income"]}, "must be a dict"),
        ({"tolerances": FEARS, "tolerance_share": 20}, "tolerance_share must be"),
        ({"tolerance_share": 0.2}, "needs tolerances"),
    ],
)
def test_bad_tolerances_are_refused_before_any_fitting(settings, message, monkeypatch):
    monkeypatch.delattr("steadfit.auto.base.search")
    with pytest.raises(InputError, match=message):
        AutoClassifier(**settings).fit(*posed("binary")[:2])


def test_a_feared_column_stays_out_of_pairs():
    X, y, _ = posed("regression")
    y = y + 4 * X["age"] * (X["debt"] + (X["job"] == "none"))
    model = AutoRegressor(tolerances={"debt": 0.2}, interactions="auto", max_columns=3)
    assert_proved(model.fit(X, y), X, y)
    assert not any("debt" in pair for pair in model.interactions_)
    assert ("debt", "age") in model.set_params(tolerances=None).fit(X, y).interactions_
    with pytest.raises(InputError, match="in an interaction takes no tolerance, but 'debt'"):
        model.set_params(tolerances=FEARS, interactions=[("age", "debt")]).fit(X, y)


@pytest.mark.parametrize("share", [1, 0.2])
@pytest.mark.parametrize("kind", ["ordered", "negative_binomial", "hazards", "odds"])
def test_amounts_counts_and_times_are_hardened_exactly(kind, share):
    (X, signal, _), rng = book(), np.random.default_rng(1)
    if kind == "ordered":
        model, y = AutoRegressor(distribution=kind), np.exp(signal / 2)
    elif kind == "negative_binomial":
        X = X.assign(years=rng.uniform(1, 3, 120))
        model, y = AutoRegressor(exposure="years"), rng.poisson(X["years"] * np.exp(signal / 3))
    else:
        times = rng.exponential(np.exp(-signal / 2))
        model, y = steadfit.AutoSurvival(link=kind), np.c_[times.clip(max=2), times < 2]
    plain = certify(model.fit(X, y), X, y, tolerances=FEARS, share=share).loss
    model.set_params(tolerances=FEARS, tolerance_share=share).fit(X, y)
    assert assert_proved(model, X, y).loss < plain
    assert certify(adapt(model, X[:30], y[:30]), X, y).loss < 1.02 * plain


def test_a_counts_interval_allows_for_what_the_model_no_longer_uses():
    X = np.random.default_rng(0).normal(size=(1200, 2))
    y = np.random.default_rng(1).poisson(np.exp(2 + np.tanh(X[:, 0]) + X[:, 1] / 3))
    model = AutoRegressor(distribution="negative_binomial", tolerances={0: "any"})
    low, high = model.fit(X[:200], y[:200]).predict_interval(X[200:]).T
    assert 0.88 < np.mean((low <= y[200:]) & (y[200:] <= high)) < 0.99
