"""Tolerance certificates against a search through `predict`."""

import itertools
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from steadfit import (
    AutoClassifier,
    AutoRegressor,
    InputError,
    SteadfitWarning,
    WassersteinClassifier,
    WassersteinRegressor,
    adapt,
    certify,
    load,
    save,
)
from steadfit.fitted.ranges import column_range
from steadfit.fitted.tolerances import Tolerance
from steadfit.fitted.view import ModelView
from steadfit.shift.column_harms import column_harms
from steadfit.shift.tolerance_adversary import ToleranceAdversary
from tests.shift.loans import JOBS, SHAPES, TASKS, errors_and_losses, loan_model, loans

pytestmark = pytest.mark.filterwarnings("ignore::steadfit.SteadfitWarning")
TOLERANCES = {"age": 9, "income": "30%", "job": "any", "married": 1}


def awkward_rows(task, n_rows=14):
    """With gaps, a new category, and values near and past the caps."""
    X, y = loans(task, n_rows, seed=1)
    X.loc[0, "income"], X.loc[1, "job"], X.loc[2, "job"] = np.nan, None, "pilot"
    X.loc[3, "age"], X.loc[4, "age"], X.loc[5, "income"] = 80, 115, 3e6
    return X, y


def searched(model, X, y):
    """Each row's worst error and loss on a grid, and whether its prediction stays."""
    knots, grids = ModelView.of(model).terms["income"].knots, []
    for _, row in X.iterrows():
        incomes = row["income"] * np.linspace(0.7, 1.3, 7)
        values = {
            "age": row["age"] + np.arange(-9, 10),
            "income": [*incomes, *knots[(knots > incomes[0]) & (knots < incomes[-1])]],
            "job": [None] if pd.isna(row["job"]) else {row["job"], *JOBS},
            "married": [0, 1],
        }
        grid = pd.DataFrame(itertools.product(*values.values()), columns=list(values))
        grids.append(grid.assign(**row.drop(list(values))).set_axis([row.name] * len(grid)))
    tried = pd.concat(grids)
    errors, losses = errors_and_losses(model, tried, y[tried.index])
    same = model.predict(tried) == model.predict(X)[tried.index]
    found = pd.DataFrame({"error": errors, "loss": losses, "same": same}, tried.index)
    return found.groupby(level=0).agg({"error": "max", "loss": "max", "same": "all"})


def with_worst_share(before, worst, n_changed):
    return before.mean() + np.sort(worst - before)[::-1][:n_changed].sum() / len(before)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("task", TASKS)
def test_it_equals_a_brute_force_search(task, shape):
    model, (X, y) = loan_model(task, shape), awkward_rows(task)
    assert (shape == "flexible") == (getattr(model.basis_, "kernel", None) is not None)
    worst, (errors, losses) = searched(model, X, y), errors_and_losses(model, X, y)
    for share, n_changed in [(1.0, 14), (0.25, 3)]:
        found = certify(model, X, y, tolerances=TOLERANCES, share=share)
        error = with_worst_share(errors, worst["error"].to_numpy(), n_changed)
        loss = with_worst_share(losses, worst["loss"].to_numpy(), n_changed)
        assert error > errors.mean() == pytest.approx(found.error_before)
        assert found.error >= error - 1e-9
        assert found.loss >= loss - 1e-9
        close = 0.03 if shape == "flexible" else 1e-9
        assert [found.error, found.error_found] == pytest.approx([error] * 2, rel=close)
        assert found.loss_found == pytest.approx(loss, rel=close)
        assert found.loss == pytest.approx(loss, rel=0.1 if task == "multiclass" else close)
        assert shape == "flexible" or not found.is_bound
        assert found.stable.tolist() == worst["same"].tolist()

        rows = found.worst_rows
        assert errors_and_losses(model, rows, y)[0].mean() == pytest.approx(found.error_found)
        lost = errors_and_losses(model, found.worst_rows_for_loss, y)[1]
        assert lost.mean() == pytest.approx(found.loss_found)
        assert len(rows.compare(X)) <= n_changed


@pytest.mark.parametrize(("size", "splits"), [(1, 0), (0.3, 400), (0.1, 0), (0.04, 0)])
@pytest.mark.parametrize("task", TASKS)
def test_sampled_errors_never_pass_a_flexible_models_bound(task, size, splits):
    model, (X, y) = loan_model(task, "flexible"), loans(task, 12, seed=2)
    tolerances = {"age": [25 * size], "income": [size, True], "opened": [300 * size]}
    tolerances |= {"debt": [size, True], "children": [int(4 * size)]}
    rng, many = np.random.default_rng(0), X.loc[X.index.repeat(400)]
    age, income, debt, days, children = size * rng.uniform(-2, 2, (5, len(many))).clip(-1, 1)
    tried = many.assign(
        age=many["age"] + 25 * age,
        income=many["income"] * (1 + income),
        debt=many["debt"] * (1 + debt),
        opened=many["opened"] + pd.to_timedelta(np.trunc(300 * days), unit="D"),
        children=(many["children"] + np.trunc(4 * children)).clip(0, 3),
    )
    score = ModelView.of(model)
    seen = model.profile_.columns
    ranges = [
        column_range(score.terms[name], values, Tolerance(*tolerances[name]), seen[name])[0]
        for name, values in score.read(X).items()
        if name in tolerances
    ]
    adversary = ToleranceAdversary(score, score.read(X), splits)
    bounds = adversary.worst(ranges, score.outcome.read(y), priced=False).loss.bound
    losses = errors_and_losses(model, tried, y[many.index])[1].reshape(len(X), -1)
    assert (losses.max(axis=1) <= bounds).all()


@pytest.mark.parametrize("shape", SHAPES)
def test_the_worst_rows_could_exist(shape):
    model, (X, y) = loan_model("regression", shape), loans("regression", 20, seed=3)
    X = X.assign(note="kept").set_axis([7] * 20)
    tolerances = {"age": 4, "income": "10%", "job": "any", "married": 1.06, "children": 1}
    tolerances |= {"debt": 500, "opened": "30.5 days"}
    found = certify(model, X, y, tolerances=tolerances)
    rows = found.worst_rows
    assert rows.dtypes.equals(X.dtypes)
    assert rows.isna().equals(X.isna())
    assert set(rows["married"]) == {0, 1}
    assert set(rows["children"]) <= {0, 1, 2, 3, 4}
    assert set(rows["job"].dropna()) <= set(JOBS)
    assert rows["debt"].min() >= 0
    assert (rows["age"] - X["age"]).abs().max() == 4
    assert (rows["children"] - X["children"]).abs().max() == 1
    assert (rows["income"] / X["income"] - 1).abs().max() == pytest.approx(0.1)
    assert (rows["opened"] - X["opened"]).abs().max() == pd.Timedelta(days=30)
    assert errors_and_losses(model, rows, y)[0].mean() == pytest.approx(found.error_found)


def test_it_warns_of_capped_rows_as_predict_does():
    with pytest.warns(SteadfitWarning, match="capped in 'age'"):
        certify(loan_model(), loans()[0].eval("age = age * 12"), tolerances={"income": 1})


def test_nobody_is_partly_married():
    found = certify(loan_model(), *loans(), tolerances={"married": 0.5})
    assert found.stable.all()
    assert found.premise.startswith("If 'married' is off by up to 0.5 but stays 0 or 1, in")


@pytest.mark.parametrize(("values", "cut", "size"), [(range(35, 42), 38.5, 0.9), ([5, 10], 7, 4)])
def test_a_tolerance_is_honoured_between_the_values_of_training(values, cut, size):
    X = pd.DataFrame({"x": np.resize(values, 70)})
    model = AutoClassifier().fit(X, X["x"] > cut)
    flips = model.predict(X + size) != model.predict(X - size)
    found = certify(model, X, tolerances={"x": size})
    assert flips.any()
    assert found.stable.tolist() == (~flips).tolist()
    assert found.tolerances == {"x": f"off by up to {size}"}


def test_whatever_narrows_a_tolerance_is_in_the_first_sentence():
    tolerances = {"debt": 500, "opened": 2.5, "age": "any", "children": "any"}
    said = certify(loan_model(), *loans(seed=1), tolerances=tolerances).findings[0]
    assert said.startswith(
        "If 'debt' is off by up to 500 but not below 0, 'opened' is off by up to 2.5 days in whole "
        "days, 'age' is miscoded within its training range and 'children' is miscoded as another"
    )


@pytest.mark.parametrize(
    "retype",
    [
        lambda X: X.astype({"married": bool, "job": "category", "income": "float32"}),
        lambda X: X.convert_dtypes(),
        lambda X: X.astype({"opened": str, "age": str}),
        lambda X: X.assign(opened=X["opened"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")),
    ],
)
def test_the_worst_rows_read_back_in_any_column_type(retype):
    model, (X, y) = loan_model("regression", "curves"), loans("regression", 30, seed=3)
    found = certify(model, X := retype(X), y, tolerances=TOLERANCES | {"opened": 45})
    assert errors_and_losses(model, found.worst_rows, y)[0].mean() == pytest.approx(found.error)
    assert found.worst_rows["married"].dtype == X["married"].dtype


def test_a_code_for_a_gap_neither_moves_nor_appears():
    X = pd.DataFrame({"level": [*np.linspace(1, 9, 36), -999, -999, -999, -999]})
    model = AutoRegressor().fit(X, np.arange(40.0))
    rows = pd.DataFrame({"level": [-999.0, 1.0]})
    found = certify(model, rows, [100.0, 100.0], tolerances={"level": 1000})
    assert found.worst_rows["level"][0] == -999 != found.worst_rows["level"][1]
    assert np.mean(100 - model.predict(found.worst_rows)) == pytest.approx(found.error)


def test_a_column_stops_at_zero_unless_the_rows_show_that_it_does_not():
    X = pd.DataFrame({"debt": np.maximum(np.linspace(-20, 50, 40), 0)})
    model = AutoRegressor().fit(X, X["debt"] + np.resize([-1, 1], 40))
    for other, lowest in [(5.0, 0), (-1.0, -3)]:
        rows = pd.DataFrame({"debt": [1.0, other]})
        assert certify(model, rows, [9, 9], tolerances={"debt": 4}).worst_rows["debt"][0] == lowest


def test_numbers_written_with_a_decimal_comma_read_back():
    X = pd.DataFrame({"dose": [f"{x:.2f} mg".replace(".", ",") for x in np.linspace(1, 9, 40)]})
    model = AutoRegressor().fit(X, y := np.linspace(1, 9, 40) + np.resize([-1, 1], 40))
    for size in (0.125, "0,125"):
        found = certify(model, X, y, tolerances={"dose": size}, share=0.5)
        assert found.tolerances == {"dose": "off by up to 0.125"}
        assert np.abs(model.predict(found.worst_rows) - y).mean() == pytest.approx(found.error)


@pytest.mark.parametrize("positive", ["bad", "good"])
def test_it_honours_the_threshold_and_splits_the_error_by_class(positive):
    model, (X, y) = loan_model(positive=positive, threshold=0.15), awkward_rows("binary")
    worst, found = searched(model, X, y), certify(model, X, y, tolerances=TOLERANCES)
    assert found.error_by_class == pytest.approx(worst["error"].groupby(y).mean().to_dict())
    assert found.stable.tolist() == worst["same"].tolist()
    errors = pd.Series(errors_and_losses(model, X, y)[0])
    for label, error in certify(
        model, X, y, tolerances=TOLERANCES, share=0.1
    ).error_by_class.items():
        mine = y == label
        assert error == pytest.approx(with_worst_share(errors[mine], worst["error"][mine], 1))


@pytest.mark.parametrize("task", TASKS[:3])
def test_without_labels_it_gives_the_stable_rows(task):
    model, (X, y) = loan_model(task, "curves"), loans(task, 60, seed=4)
    found = certify(model, X, tolerances={"age": 3})
    assert (found.error, found.loss, found.error_by_class) == (None, None, None)
    assert 0 < found.stable.sum() < 60
    assert (found.stable == certify(model, X, y, tolerances={"age": 3}).stable).all()
    assert (found.stable == (model.predict(found.worst_rows) == model.predict(X))).all()
    json.dumps(found.to_dict(), allow_nan=False)


def test_weights_act_like_repeated_rows():
    model, (X, y) = loan_model(), loans(n_rows=20, seed=5)
    weights = np.resize([1, 3, 0, 4], 20)
    many = X.index.repeat(weights)
    options = {"tolerances": TOLERANCES, "share": 0.25}
    weighted = certify(model, X, y, sample_weight=weights, **options)
    repeated = certify(model, X.loc[many], y[many], **options)
    assert (weighted.error, weighted.loss) == pytest.approx((repeated.error, repeated.loss))
    errors = errors_and_losses(model, weighted.worst_rows, y)[0]
    assert np.average(errors, weights=weights) == pytest.approx(weighted.error_found)


@pytest.mark.parametrize("loss", ["squared", "absolute", "huber", "quantile", "hinge", "logistic"])
def test_on_a_plain_model_one_column_moves_as_in_a_ball(loss):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(50, 2))
    y = X @ [2.0, -1.0] + rng.normal(size=50)
    if loss in ("hinge", "logistic"):
        model = WassersteinClassifier(loss=loss, radius=0.05).fit(X, y := y > 0)
    else:
        options = {"quantile": {"quantile": 0.8}, "huber": {"huber_threshold": 0.4}}.get(loss, {})
        model = WassersteinRegressor(loss=loss, radius=0.05, **options).fit(X, y)
    found, step = certify(model, X, y, tolerances={0: 0.3}), np.array([0.3, 0.0])
    ends = [
        max(certify(model, [row + way * step], [label], 0.0).loss for way in (-1, 1))
        for row, label in zip(X[:6], y[:6], strict=True)
    ]
    assert certify(model, X[:6], y[:6], tolerances={"x0": 0.3}).loss == pytest.approx(np.mean(ends))
    assert np.abs(found.worst_rows.to_numpy() - X).max(axis=0) == pytest.approx(step)


def test_it_needs_only_a_model_file(tmp_path):
    model, (X, y) = loan_model("binary", "flexible"), loans(n_rows=4, seed=6)
    save(model, tmp_path / "m")
    loaded = certify(load(tmp_path / "m"), X, y, tolerances=TOLERANCES)
    assert loaded.to_dict() == certify(model, X, y, tolerances=TOLERANCES).to_dict()


def test_a_file_of_the_first_release_will_do():
    folder = Path(__file__).parents[1] / "io" / "format_1"
    model, X = load(folder / "AutoRegressor.steadfit"), pd.read_csv(folder / "rows.csv")
    terms, y = ModelView.of(model).terms, np.zeros(len(X))
    found = certify(model, X, y, tolerances=dict.fromkeys(terms, "any"))
    assert found.error_before < found.error
    assert np.abs(model.predict(found.worst_rows)).mean() == pytest.approx(found.error)


def test_the_few_rows_of_an_adaptation_do_not_narrow_a_tolerance():
    X, y = loans()
    young = X.index[X["age"] < 26][:5]
    model = adapt(loan_model(), X.loc[young], y[young])
    ages = [
        certify(model, X.loc[young], tolerances={"age": size}).score_range for size in (9, "any")
    ]
    ends = [*X["age"][young[0]] + np.array([-9, 9]), 20, 70, 15, 80]
    scores = model.decision_function(X.loc[[young[0]] * 6].assign(age=ends))
    near, trained, rounded_out = np.sort(scores.reshape(3, 2))
    assert ages[0][0] == pytest.approx(near)
    assert rounded_out[0] <= ages[1][0, 0] <= trained[0] + 1e-12
    assert trained[1] - 1e-12 <= ages[1][0, 1] <= rounded_out[1]


def test_a_column_that_the_model_left_out_is_noted():
    X, y = loans(n_rows=60)
    X["branch"] = "one"
    found = certify(AutoClassifier().fit(X, y), X, y, tolerances={"branch": "any"})
    assert found.error == found.error_before
    assert found.notes[0] == "The model does not read 'branch', so it changes nothing."


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"tolerances": {"age": 1}, "radius": 0.1, "norm": 1}, "combined with radius and norm"),
        ({"tolerances": {"age": 1}, "metric": None}, "combined with metric"),
        ({"share": 0.5}, "needs tolerances"),
        ({"radius": {"age": 1}}, "as tolerances="),
        ({"tolerances": {}}, "names a column"),
        ({"tolerances": {"agee": 1}}, "Did you mean 'age'"),
        ({"tolerances": {"age": -1}}, "tolerance of 'age' must be"),
        ({"tolerances": {"age": np.nan}}, "tolerance of 'age' must be"),
        ({"tolerances": {"age": "+-5%"}}, "Cannot read '-5%'"),
        ({"tolerances": {"age": "much"}}, "Cannot read 'much'"),
        ({"tolerances": {"job": 1}}, "holds categories"),
        ({"tolerances": {"opened": "5%"}}, "number of days"),
        ({"tolerances": {"age": 1}, "share": 10}, "share must be"),
        ({"tolerances": {"age": 1}, "loss": "huber"}, "loss must be"),
    ],
)
def test_what_it_cannot_read_is_refused_by_name(arguments, message):
    with pytest.raises(InputError, match=message):
        certify(loan_model(), *loans(), **arguments)


def test_a_model_that_is_no_sum_over_columns_is_refused():
    X, y = [[0.0], [1.0]], [0, 1]
    with pytest.raises(InputError, match="This is a LogisticRegression"):
        certify(LogisticRegression().fit(X, y), X, y, tolerances={0: 1})


@pytest.mark.parametrize(
    ("tolerance", "ends", "words"),
    [("+10%", (1, 1.1), "higher by up to 10%"), ("−10%", (0.9, 1), "lower by up to 10%")],
)
def test_a_signed_tolerance_moves_a_value_one_way(tolerance, ends, words):
    X = pd.DataFrame({"income": np.arange(100.0, 140)})
    model = AutoRegressor(shape="linear").fit(X, X["income"] + np.cos(np.arange(40)) - 120)
    found = certify(model, X, tolerances={"income": tolerance})
    assert found.score_range == pytest.approx(np.column_stack([model.predict(X * x) for x in ends]))
    assert found.tolerances == {"income": words}


def test_a_yes_or_no_column_with_a_sign_is_only_ever_claimed():
    X = pd.DataFrame({"owner": [0, 1] * 20})
    model = AutoRegressor().fit(X, 3 * X["owner"] + np.cos(np.arange(40)))
    assert certify(model, X, tolerances={"owner": "+1"}).worst_rows["owner"].tolist() == [1] * 40


@pytest.mark.parametrize(
    ("decision", "prices"),
    [({"costs": (2, 7)}, (2, 7)), ({"threshold": 0.2, "positive": 0}, (4, 1))],
)
def test_the_worst_cost_is_that_of_the_dearest_mistakes(decision, prices):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(100, 2)), columns=["a", "b"])
    y = (2 * X["a"] + X["b"] + rng.logistic(size=100) > 0).to_numpy(int)
    model, price = AutoClassifier(shape="linear", **decision).fit(X, y), np.take(prices, y)
    before, *ends = (price * (model.predict(X + np.r_[x, 0]) != y) for x in (0, -0.8, 0.8))
    rises = np.sort(np.max(ends, axis=0) - before)
    found = certify(model, X, y, tolerances={"a": 0.8}, share=0.1)
    assert found.cost_before == pytest.approx(before.mean())
    assert found.cost == pytest.approx(before.mean() + rises[-10:].sum() / 100)
    assert np.mean(price * (model.predict(found.worst_rows_for_cost) != y)) == found.cost
    assert "the mean cost" in found.findings[0]
    ranking = column_harms(model, X, y)
    assert ranking.columns["cost"].is_monotonic_decreasing
    assert ranking.columns["cost"]["a"] == certify(model, X, y, tolerances={"a": 0.5}).cost
    assert "the mean cost" in ranking.findings[0]
    assert certify(AutoClassifier().fit(X, y), X, y, tolerances={"a": 1}).cost is None
