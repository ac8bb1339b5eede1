"""Intervals, importances, constraints and files under default settings."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.model_selection import cross_val_predict

import steadfit as sf
from steadfit.priors.centres import _cells, private_centres
from tests.auto.tables import SHAPES, cohort
from tests.auto.test_dependent_rows import covered


def table(n_rows, seed=0, noise=1.0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 4)), columns=list("abcd"))
    return X, 3 * X.a + X.b + noise * rng.normal(size=n_rows)


@pytest.mark.parametrize("n_rows", [4, 12, 30, 60])
def test_intervals_cover_at_a_noisier_site(n_rows):
    old, new = sf.AutoRegressor().fit(*table(150, noise=0.5)), table(500, 99, noise=2)
    shares = [covered(sf.adapt(old, *table(n_rows, seed, 2)), *new) for seed in range(1, 17)]
    assert 0.85 < np.mean(shares) < 0.97


def test_intervals_cover_on_a_wide_table():
    shares = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(330, 200))
        y = 2 * X[:, 0] + X[:, 1] + rng.normal(size=330)
        shares.append(covered(sf.AutoRegressor(shape="linear").fit(X[:30], y[:30]), X[30:], y[30:]))
    assert 0.85 < np.mean(shares) < 0.96


@pytest.mark.filterwarnings("ignore::steadfit.SteadfitWarning")
@pytest.mark.parametrize("shape", SHAPES)
def test_intervals_allow_for_a_gap_that_training_never_had(shape):
    models = [sf.AutoRegressor(shape=shape).fit(*table(200, seed)) for seed in (0, 2, 3)]
    X, y = table(1000, 1)
    for rows in X.assign(a=np.nan), X:
        assert 0.86 < np.mean([covered(model, rows, y) for model in models]) < 0.95


@pytest.mark.parametrize("shape", SHAPES)
def test_selectors_see_the_spread_of_each_whole_term(shape):
    X, y = table(200)
    X.loc[:3, "d"], y[:4] = np.nan, y[:4] + 5
    model = sf.AutoRegressor(shape=shape)
    assert RFE(model, n_features_to_select=2).fit(X, y).support_.tolist() == [1, 1, 0, 0]
    assert SelectFromModel(model).fit(X, y).get_support().tolist() == [1, 0, 0, 0]
    spreads = model.fit(X, y).feature_importances_
    np.testing.assert_allclose(spreads[:2], [3 * X.a.std(), X.b.std()], rtol=0.15)


def test_a_column_that_acts_only_with_another_is_important():
    X, _ = table(300)
    model = sf.AutoRegressor(shape="flexible").fit(X, X.a * X.b + 0.1 * np.sin(np.arange(300)))
    assert model.feature_importances_[:2].min() > 5 * model.feature_importances_[2:].max()


def test_a_contradicted_direction_is_reported():
    X, y = table(200)
    model, labels = sf.AutoClassifier(positive=1, monotonic_cst={"a": 1}), np.where(y > 0, 1, 2)
    with pytest.warns(sf.SteadfitWarning, match="contradict.*'a'.*cross_val_predict"):
        cross_val_predict(model, X, labels, cv=2, method="predict_proba")
    with warnings.catch_warnings(action="error"):
        model.set_params(monotonic_cst={"a": 1, "c": 1, "d": -1}).fit(X, labels)


def test_a_wild_target_and_another_order_are_reported():
    X, y = table(100)
    with pytest.raises(sf.InputError, match="-999 in 3 rows"):
        sf.AutoRegressor().fit(X, y.mask(y.index < 3, -999))
    with pytest.raises(sf.InputError, match="-999 in 3 rows"):
        sf.adapt(sf.AutoRegressor().fit(X, y), X, y.mask(y.index < 3, -999))
    with pytest.warns(sf.SteadfitWarning, match="index labels in another order"):
        sf.AutoRegressor().fit(X.sort_values("a"), y)


def test_centres_depend_on_the_rows_only_through_cells_of_five():
    points = np.random.default_rng(0).normal(size=(53, 1))
    cells = _cells(points)
    assert min(map(len, cells)) >= 5
    assert sorted(np.vstack(cells)[:, 0]) == sorted(points[:, 0])
    # Far-apart cells whose rows are mirrored about their mean keep their means and covariance.
    apart = np.arange(40)[:, None] // 5 * 100 + np.random.default_rng(1).normal(size=(40, 1))
    mirrored = np.vstack([2 * cell.mean() - cell for cell in np.split(apart, 8)])
    first, second = (np.sort(private_centres(x, 8, 0), axis=0) for x in (apart, mirrored))
    np.testing.assert_allclose(first, second)
    assert np.abs(private_centres(points, 80, 0) - points.T).min() > 0


def test_a_file_keeps_no_judgements_and_a_refit_says_so(tmp_path):
    X, y, _ = cohort(40, "binary")
    X.index = [f"person {at}" for at in range(40)]
    judgements = sf.Judgements(similar=np.reshape(X.index, (-1, 2)))
    sf.save(sf.AutoClassifier(judgements=judgements).fit(X, y), tmp_path / "model")
    loaded = sf.load(tmp_path / "model")
    assert loaded.judgements.summary() == "20 similar pairs"
    assert "person" not in repr(vars(loaded.judgements))
    with pytest.raises(sf.InputError, match="its file does not keep"):
        loaded.fit(X, y)


def test_saving_says_when_a_model_is_its_rows(tmp_path):
    X, y = table(60)
    kernel = sf.WassersteinClassifier(kernel="rbf", radius=0.01)
    for model in (sf.OrdinalKNeighbors(), kernel):
        with pytest.warns(sf.SteadfitWarning, match="holds training rows"):
            sf.save(model.fit(X, y > 0), tmp_path / "model")
    flexible = sf.AutoRegressor(shape="flexible").fit(X, X.a * X.b)
    assert flexible.basis_.kernel is not None
    with warnings.catch_warnings(action="error"):
        sf.save(flexible, tmp_path / "model")


@pytest.mark.parametrize(
    "score",
    [
        sf.evaluate,
        lambda model, X, y: sf.certify(model, X, y, 0.1),
        lambda model, X, y: sf.scenario(model, X, {"a": "+1"}, y),
    ],
)
def test_no_figure_rests_on_a_code_among_the_answers(score):
    X = pd.DataFrame({"a": np.linspace(-1, 1, 40)})
    y = pd.Series(X["a"] + np.sin(np.arange(40)), name="y")
    model = sf.AutoRegressor(shape="linear").fit(X, y)
    y[:3] = -999
    with pytest.raises(sf.InputError, match="is -999 in 3 rows"):
        score(model, X, y)
    y.attrs["trust"] = ["y"]
    score(model, X, y)


@pytest.fixture(scope="module")
def claims():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.normal(size=80), "years": rng.uniform(0.5, 3, 80)})
    y = pd.Series(rng.poisson(table["years"] * np.exp(table["a"] / 2)), name="claims")
    return sf.AutoRegressor(exposure="years", shape="linear").fit(table, y), table, y


@pytest.mark.parametrize("use", [sf.evaluate, sf.adapt, partial(sf.certify, tolerances={"a": 1})])
def test_a_code_is_refused_among_few_rows_unless_it_has_no_weight_or_is_trusted(use, claims):
    model, X, y = claims
    table = X.assign(claims=y.mask(y.index == 0, 999))[:6]
    with pytest.raises(sf.InputError, match=r"is 999 in 1 row.* X\.attrs\['trust'\] = \['claims'"):
        use(model, table, "claims")
    with pytest.raises(sf.InputError, match=r"y = pd\.Series\(y\); y\.attrs"):
        use(model, table, table["claims"].to_numpy())
    use(model, table, "claims", sample_weight=table.index > 0)
    table.attrs["trust"] = ["claims"]
    if use is not sf.adapt:  # which cannot follow so high a rate
        use(model, table, "claims")


def test_refits_keep_the_trust_of_their_target():
    X, y = table(40)
    y = y.rename("y").mask(y.index < 4, 999)
    y.attrs["trust"] = ["y"]
    sf.stability(sf.AutoRegressor(shape="linear").fit(X, y), X, y, repeats=2)


def test_a_wild_exposure_in_one_row_is_not_multiplied_in_silence(claims):
    model, X, y = claims
    coded, large = (X.assign(years=X["years"].mask(X.index == 3, x)) for x in (9999, 500))
    stress = partial(sf.certify, model, tolerances={"a": 1})
    for use in (model.predict, partial(sf.adapt, model, y=y), stress):
        with pytest.raises(sf.InputError, match=r"row 3 holds 9999\. That looks like a code"):
            use(coded)
    with pytest.warns(sf.SteadfitWarning, match="far outside its training range"):
        model.predict(large)
