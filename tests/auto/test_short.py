import json
import zipfile

import numpy as np
import pandas as pd
import pytest

import steadfit
from steadfit import AutoClassifier, AutoOrdinalClassifier, AutoRegressor
from steadfit.auto.short import best_sources
from steadfit.cli import main
from steadfit.core.errors import InputError


def cohort(n_rows=200, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 5)), columns=["bent", "strong", "a", "b", "c"])
    X["ward"], X["hobby"] = rng.choice([*"xyz"], n_rows), rng.choice(["golf", "chess"], n_rows)
    X.loc[::9, "a"] = np.nan
    score = 3 * X.strong + X.bent**2 + 2 * (X.ward == "x")
    return X, score + rng.normal(size=n_rows)


@pytest.mark.parametrize("seed", range(5))
def test_no_exchange_betters_the_sources_and_they_come_in_order_of_worth(seed):
    rng = np.random.default_rng(seed)
    sources = rng.permutation(np.repeat(np.arange(8), [1, 3, 1, 2, 3, 1, 4, 2]))
    features = rng.normal(size=(40, 17)) @ rng.normal(size=(17, 17)) / 8
    wanted, weights = rng.normal(size=(40, 2)), rng.uniform(0.2, 2, 40)

    def cost(chosen):
        own = features[:, np.isin(sources, chosen)]
        rows = np.column_stack([own, np.ones(40)]) * np.sqrt(weights)[:, None]
        rows = np.vstack([rows, np.eye(own.shape[1], own.shape[1] + 1)])
        ends = np.pad(wanted * np.sqrt(weights)[:, None], [(0, own.shape[1]), (0, 0)])
        return np.linalg.lstsq(rows, ends)[1].sum()

    chosen = best_sources(features, sources, wanted, weights, [5], 4)
    assert chosen[0] == 5
    for at in range(1, 4):
        assert chosen[at] == min(chosen[at:], key=lambda each: cost([*chosen[:at], each]))
        rest = chosen[:at] + chosen[at + 1 :]
        assert chosen[at] == min({*range(8)} - {*rest}, key=lambda each: cost([*rest, each]))


def test_a_blend_of_two_columns_gives_way_to_them():
    a, b, error, noise = np.random.default_rng(0).normal(size=(4, 200))
    X, y = pd.DataFrame({"a": a, "b": b, "blend": a + b + error / 2}), a + b + noise / 5
    assert AutoRegressor(max_columns=1).fit(X, y).column_order_ == ["blend"]
    assert {*AutoRegressor(max_columns=2).fit(X, y).column_order_} == {"a", "b"}


@pytest.mark.parametrize(
    ("kind", "n_classes"),
    [(AutoRegressor, 0), (AutoClassifier, 2), (AutoClassifier, 3), (AutoOrdinalClassifier, 4)],
)
def test_it_chooses_and_needs_only_the_columns_that_matter(kind, n_classes):
    X, y = cohort()
    model = kind(max_columns=3).fit(X, pd.qcut(y, n_classes, labels=False) if n_classes else y)
    assert model.preparation_.columns_ == ["bent", "strong", "ward"]
    assert model.column_order_[0] == "strong"
    assert (model.predict(X[["ward", "strong", "bent"]]) == model.predict(X)).all()
    assert (model.feature_importances_ > 0).tolist() == [1, 1, 0, 0, 0, 1, 0]
    assert list(steadfit.explain(model, X)) == ["bent", "strong", "ward", "baseline"]


def test_kept_and_paired_columns_come_first_and_directions_hold():
    X, y = cohort()
    wishes = {"keep": "c", "interactions": [("ward", "b")], "monotonic_cst": {"strong": 1, "a": 1}}
    model = AutoRegressor(max_columns=4, **wishes).fit(X, y)
    assert model.column_order_ == ["c", "ward", "b", "strong"]
    assert "The prediction never falls with 'strong'." in model.notes_
    assert not hasattr(model.set_params(max_columns=7).fit(X, y), "column_order_")


def test_an_array_keeps_its_places():
    X, y = cohort()
    X = X.iloc[:, :5].to_numpy()
    model = AutoRegressor(max_columns=2, keep=[3]).fit(X, y)
    assert model.preparation_.columns_ == ["x1", "x3"]
    assert model.score(X, y) > 0.6


def test_columns_chosen_from_noise_get_little_weight():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(400, 80)), rng.normal(size=400)
    short = AutoRegressor(shape="linear", max_columns=4).fit(X[:60], y[:60])
    told = AutoRegressor(shape="linear", max_columns=4, keep=short.column_order_)
    told.fit(X[:60], y[:60])
    assert short.predict(X).std() < 0.8 * told.predict(X).std()
    widths = [np.diff(each.predict_interval(X)).mean() for each in (short, told)]
    assert widths[0] > widths[1]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"max_columns": 0}, "whole number"),
        ({"max_columns": 2.5}, "whole number"),
        ({"max_columns": 1, "keep": ["a", "b"]}, "2 columns must stay for keep"),
        ({"max_columns": 2, "keep": ["wards"]}, "Did you mean 'ward'"),
        ({"max_columns": 2, "keep": ["same"]}, "can have no effect"),
    ],
)
def test_what_cannot_be_chosen_is_refused(settings, cause):
    X, y = cohort(30)
    with pytest.raises(InputError, match=cause):
        AutoRegressor(**settings).fit(X.assign(same=1), y)


def test_compare_shows_what_each_column_buys():
    found = steadfit.compare(*cohort(120), max_columns=3, repeats=1, shapes=False)
    losses = found.to_frame()["rmse"]
    assert losses["columns_1"] > losses["columns_2"] > losses["model"]
    assert losses["model"] == pytest.approx(losses["all_columns"], rel=0.1)
    assert "with 2 columns" in " ".join(found.verdicts)


def test_the_command_line_fits_a_file_that_holds_only_its_columns(tmp_path, capsys):
    def run(*words):
        with pytest.raises(SystemExit) as ended:
            main([str(word) for word in words])
        assert not ended.value.code
        return capsys.readouterr().out

    X, y = cohort()
    X.assign(y=y + 2 * X.strong * X.b).to_csv(table := tmp_path / "all.csv", index=False)
    flags = ["--target", "y", "--max-columns", 3, "--keep", "ward", "--interaction", "strong,b"]
    run("fit", table, "-o", model := tmp_path / "model", *flags)
    with zipfile.ZipFile(model) as archive:
        assert not any(b"golf" in archive.read(name) for name in archive.namelist())
    assert "'a'" not in " ".join(steadfit.load(model).notes_)
    X[["b", "ward", "strong"]].to_csv(table, index=False)
    assert len(run("predict", model, table).splitlines()) == len(X) + 1
    for at, truth in [("b=-1", 1), ("b=1", 5)]:
        said = run("effects", model, "--contrast", "strong=0,1", "--at", at, "--json")
        assert json.loads(said)["effects"][0]["effect"] == pytest.approx(truth, abs=0.8)


def test_an_exposure_is_neither_counted_nor_dropped():
    (X, score), rng = cohort(), np.random.default_rng(0)
    X["years"] = rng.uniform(0.5, 3, len(X))
    model = AutoRegressor(exposure="years", max_columns=3, interactions=[("ward", "bent")])
    model.fit(X, rng.poisson(X.years * np.exp(score / 6)))
    assert model.column_order_ == ["ward", "bent", "strong"]
    X = X[["years", *model.column_order_]]
    assert np.allclose(model.predict(X.assign(years=2 * X.years)), 2 * model.predict(X))
    assert np.allclose(steadfit.explain(model, X).sum(axis=1), model.predict(X))


def test_a_report_names_the_pairs_and_takes_no_other_models_comparison(tmp_path):
    X, y = cohort(60)
    X, settings = X[["strong", "b", "c"]], {"shape": "linear", "interactions": [("b", "c")]}
    compared = steadfit.compare(X, y, repeats=1, shapes=False, **settings)
    short = AutoRegressor(max_columns=2, **settings).fit(X, y)
    with pytest.raises(InputError, match="max_columns is 2, but the comparison's is None"):
        steadfit.write_report(short, compared, page := tmp_path / "page.html")
    model = AutoRegressor(shape="linear", interactions=(["b", "c"],)).fit(X, y)
    steadfit.write_report(model, compared, page)
    assert "for each column, and a term for &#39;b × c&#39;." in page.read_text("utf-8")


def test_hardening_keeps_the_doubt_that_choosing_adds():
    rng = np.random.default_rng(1)
    X = pd.DataFrame(rng.normal(size=(60, 12))).add_prefix("c")
    y, settings = X.c0 + rng.normal(size=60), {"shape": "linear", "max_columns": 3, "keep": ["c0"]}
    plain, hardened = (
        steadfit.effects(AutoRegressor(tolerances=each, **settings).fit(X, y)).eval("high - low")
        for each in (None, {"c0": 1e-4})
    )
    assert hardened.to_numpy() == pytest.approx(plain, rel=0.05)


@pytest.mark.filterwarnings("error")
def test_rare_claims_are_not_warned_of_as_a_rare_class():
    X = cohort()[0].assign(years=np.linspace(0.5, 2, 200))
    claims = np.isin(np.arange(200), np.argsort(X.strong)[-4:]) * np.arange(1, 201) % 3
    model = AutoRegressor(exposure="years", max_columns=1).fit(X, claims)
    assert model.column_order_ == ["strong"]
