import shutil
import subprocess
from itertools import product

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import steadfit
from steadfit import AutoClassifier, AutoOrdinalClassifier, AutoRegressor, certify, effects, explain
from steadfit.core.errors import InputError
from steadfit.fitted.predictions import prediction_frame
from tests.model_files.engines import assert_same, in_duckdb, in_sqlite
from tests.model_files.test_export import type_into
from tests.shift.messy import INCOME, WARD, messy_table, new_rows

CHAIN = [("dose", "age"), ("ward", "dose"), ("age", "smokes")]


def patients(n_rows=250, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "dose": rng.normal(size=n_rows),
            "age": rng.uniform(30, 70, n_rows),
            "ward": rng.choice(["north", "south", "west"], n_rows),
            "smokes": rng.integers(2, size=n_rows),
            "pulse": rng.lognormal(size=n_rows),
        }
    )
    score = X.dose * (1 + (X.age - 50) / 10) + (X.ward == "west") + X.smokes / 2
    return X, score + rng.normal(size=n_rows) / 2


@pytest.fixture(scope="module")
def chained():
    return AutoRegressor(interactions=CHAIN).fit(*patients())


@pytest.mark.parametrize("shape", ["linear", "curves"])
def test_a_named_interaction_is_recovered(shape):
    model = AutoRegressor(shape=shape, interactions=[("dose", "age")]).fit(*patients(400))
    assert model.interactions_ == [("dose", "age")]
    for at, truth in [({"age": 35}, -1.0), ({"age": 65}, 5.0), (None, 2.0)]:
        found = effects(model, {"dose": (-1, 1)}, at=at).iloc[0]
        assert found.effect == pytest.approx(truth, abs=0.35)
        assert 0 < found.high - found.low < 1


def test_the_search_finds_a_real_pair_and_no_other():
    X, y = patients()
    assert AutoRegressor(interactions="auto").fit(X, y).interactions_ == [("dose", "age")]
    additive = AutoRegressor(interactions="auto").fit(X, y - X.dose * (X.age - 50) / 10)
    assert additive.interactions_ == []
    assert "The rows support no interaction." in additive.notes_


def test_weak_categories_do_not_crowd_strong_numbers_out_of_the_search():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.choice(list("abcd"), (300, 10))).add_prefix("kind ")
    y = (X < "c").sum(axis=1) / 2 + rng.normal(size=300) / 2
    a, b, c = rng.normal(size=(3, 300))
    model = AutoRegressor(interactions="auto").fit(X.assign(a=a, b=b, c=c), y + a + b + c + a * b)
    assert model.interactions_ == [("a", "b")]


def test_the_search_leaves_a_monotone_column_alone():
    model = AutoRegressor(interactions="auto", monotonic_cst={"dose": 1}).fit(*patients())
    assert not any("dose" in pair for pair in model.interactions_)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"interactions": [("dose", "agee")]}, "Did you mean 'age'"),
        ({"interactions": [("dose", "dose")]}, "two different columns"),
        ({"interactions": "dose"}, "two different columns"),
        ({"interactions": CHAIN, "monotonic_cst": {"age": 1}}, "'age' cannot be both monotone"),
        ({"interactions": CHAIN, "max_columns": 3}, "4 columns must stay"),
        ({"interactions": "auto", "shape": "flexible"}, "not both"),
    ],
)
def test_what_cannot_be_fitted_is_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        AutoRegressor(**settings).fit(*patients(40))


def test_a_conditional_effect_is_the_change_in_the_prediction(chained):
    rows = patients()[0].iloc[[0, 0]].assign(dose=[-1, 0.5], age=62, ward="west")
    found = effects(chained, {"dose": (-1, 0.5)}, at={"age": 62, "ward": "west"})
    assert found.effect[0] == pytest.approx(np.diff(chained.predict(rows))[0])


def test_explanations_add_up_and_name_the_pairs(chained):
    X = patients()[0]
    parts = explain(chained, X)
    assert list(parts)[5:] == ["dose × age", "ward × dose", "age × smokes", "baseline"]
    assert np.allclose(parts.sum(axis=1), chained.predict(X))
    assert np.allclose(parts.drop(columns="baseline").mean(), 0, atol=1e-9)


def searched_range(model, X):
    moves = product(np.linspace(-0.5, 0.5, 21), np.linspace(-4, 4, 21), X.ward.unique())
    dose, age, ward = map(np.array, zip(*moves, strict=True))
    rows = X.loc[X.index.repeat(len(dose))]
    rows = rows.assign(
        dose=rows.dose + np.tile(dose, len(X)),
        age=rows.age + np.tile(age, len(X)),
        ward=np.tile(ward, len(X)),
    )
    said = model.predict(rows).reshape(len(X), -1)
    return np.column_stack([said.min(axis=1), said.max(axis=1)])


@pytest.mark.parametrize("ring", [False, True])
def test_a_certificate_is_exact_unless_the_pairs_form_a_ring(ring):
    X, y = patients()
    y = y + (X.ward == "north") * ((X.age - 50) / 10 - X.dose)
    model = AutoRegressor(interactions=CHAIN + [("age", "ward")] * ring).fit(X, y)
    X, y = X[:20], y[:20]
    found = certify(model, X, y, tolerances={"dose": 0.5, "age": 4, "ward": "any"})
    slack = (found.score_range - searched_range(model, X)) * [-1, 1]
    assert slack.min() > -1e-9
    assert found.is_bound == ring
    assert ring or slack.max() < 0.02
    assert np.abs(model.predict(found.worst_rows) - y).mean() == pytest.approx(found.error_found)


def test_unordered_classes_are_certified_exactly():
    X, y = patients()
    y = pd.qcut(y, 3, labels=False)
    model = AutoClassifier(interactions=CHAIN).fit(X, y)
    found = certify(model, X, y, tolerances={"dose": 0.3, "smokes": "any", "pulse": "10%"})
    assert not found.is_bound
    assert (model.predict(found.worst_rows) != y).mean() == pytest.approx(found.error)


def test_pairs_survive_a_file_a_check_and_adapting(tmp_path):
    X, y = patients()
    model = AutoOrdinalClassifier(interactions=CHAIN).fit(X, pd.qcut(y, 3, labels=False))
    steadfit.save(model, tmp_path / "model")
    loaded = steadfit.load(tmp_path / "model")
    assert loaded.interactions_ == CHAIN
    pd.testing.assert_frame_equal(explain(loaded, X), explain(model, X))
    new, outcome = patients(80, seed=1)
    assert not steadfit.check(loaded, new).alarm
    adapted = steadfit.adapt(loaded, new, pd.qcut(outcome, 3, labels=False))
    assert np.allclose(explain(adapted, new).drop(columns="baseline").mean(), 0, atol=1e-9)


@pytest.mark.parametrize(("shape", "n_classes"), [("curves", 3), ("linear", 2)])
def test_a_query_predicts_alike(shape, n_classes, tmp_path):
    model, rows = messy_pairs(shape, n_classes), new_rows()
    steadfit.export(model, tmp_path / "model.sql")
    for run in (in_sqlite, in_duckdb):
        found = run((tmp_path / "model.sql").read_text("utf-8"), rows)
        assert_same(found, prediction_frame(model, rows))


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not on PATH")
def test_a_workbook_predicts_alike(tmp_path, monkeypatch):
    monkeypatch.setattr("steadfit.model_files.export.workbook._MOST_ROWS", 31)
    model, rows = messy_pairs("curves", 3), new_rows()[:31]
    steadfit.export(model, path := tmp_path / "model.xlsx")
    type_into(path, rows)
    profile, out = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}", tmp_path / "out"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", out, path]
    subprocess.run(command, check=True, capture_output=True)
    expected = prediction_frame(model, rows)
    assert_same(pd.read_excel(out / path.name)[list(expected)], expected)


def messy_pairs(shape, n_classes):
    table, score = messy_table()
    pairs = [("dose", "smoker"), (WARD, INCOME), ("age", "seen"), ("select", "checked")]
    model = AutoClassifier(shape=shape, interactions=pairs)
    return model.fit(table, pd.qcut(score, n_classes, labels=False))


def test_the_chart_has_a_line_for_each_value_of_the_partner(chained):
    axes = Figure().add_subplot()
    display = steadfit.CurveDisplay.from_estimator(chained, interaction=("age", "dose"), ax=axes)
    (curve,) = display.curves
    ages = [float(name.removeprefix("age = ")) for name in display.line_names]
    slopes = np.polyfit(curve.values, curve.effect, 1)[0]
    assert slopes == pytest.approx(1 + (np.array(ages) - 50) / 10, abs=0.25)
