import json
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats import entropy
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import accuracy_score, log_loss, roc_auc_score
from sklearn.model_selection import FixedThresholdClassifier

from steadfit import (
    AutoClassifier,
    AutoRegressor,
    InputError,
    SteadfitWarning,
    WassersteinClassifier,
    certify,
    compare,
    scenario,
)
from steadfit.auto.table_model import fit_method
from steadfit.evaluation.breakdown import cut
from steadfit.evaluation.evaluation import evaluate
from steadfit.preparation.tasks import make_problem
from tests.problems import clinic_problem, clinic_table


@pytest.fixture(scope="module")
def model():
    return fit_method(clinic_problem("binary"), "wasserstein")


def graded(seed):
    frame = clinic_table("regression", seed=seed)
    return frame.assign(y=np.digitize(frame["y"], [-1, 1]))


def test_the_figures_are_scikit_learns(model):
    new = clinic_table("binary", seed=1)
    chances, figures = model.predict_proba(new), evaluate(model, new).figures["model"]
    assert figures["log_loss"] == pytest.approx(log_loss(new["y"], chances))
    assert figures["accuracy"] == pytest.approx(accuracy_score(new["y"], model.predict(new)))
    assert figures["auc"] == pytest.approx(roc_auc_score(new["y"], chances[:, 1]))


@pytest.mark.parametrize("task", ["binary", "multiclass", "ordinal", "regression"])
def test_an_auto_model_gives_every_figure_an_interval_however_it_is_asked(task):
    train, new = clinic_problem(task), clinic_problem(task, seed=1)
    auto = fit_method(train).estimator_
    result = evaluate(auto, new.features, new.target.to_numpy())
    assert result.problem.task == task
    assert list(result.figures) == ["model", "guess", "constant"]
    table = result.to_frame()
    assert ((table["low"] <= table["value"]) & (table["value"] <= table["high"])).all()
    assert all(None not in intervals.values() for intervals in result.intervals.values())
    document = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert document["intervals"]["model"] == table[["low", "high"]].T.to_dict("list")
    whole = clinic_table(task, seed=1)
    for arguments in [(whole,), (whole, "y"), (pl.from_pandas(whole), whole[["y"]])]:
        assert evaluate(auto, *arguments).figures == result.figures
    assert len(str(result).splitlines()) <= 24
    assert max(map(len, str(result).splitlines())) <= 105


def test_the_best_constant_shows_up_a_model_that_the_guess_flatters(model):
    new = clinic_table("binary", n_rows=100, seed=1)
    other = next(label for label in model.classes_ if label != model.guess_.value)
    new["y"] = [model.guess_.value] * 7 + [other] * 93
    result = evaluate(model, new)
    assert (result.figures["guess"]["accuracy"], result.figures["constant"]["accuracy"]) == (
        pytest.approx((0.07, 0.93))
    )
    assert result.figures["constant"]["log_loss"] == pytest.approx(entropy([0.07, 0.93]))
    assert result.to_dict()["answers"] == {"guess": model.guess_.value, "constant": other}
    text = " ".join(str(result).split())
    assert f"training rows: always {model.guess_.value!r}" in text
    assert f"these rows' answers: always {other!r}" in text
    assert f"no better on these rows than always answering {other!r} (93.0%)" in text


def test_no_constant_beats_the_best_one_in_any_figure():
    new = graded(1).assign(y=np.repeat([0, 1, 2], [40, 20, 30]))
    ordinal = evaluate(fit_method(make_problem(graded(0), "y", task="ordinal"), "wasserstein"), new)
    assert ordinal.figures["constant"]["accuracy"] == pytest.approx(4 / 9)
    assert ordinal.figures["constant"]["rank_error"] == pytest.approx(7 / 9)
    assert "always 1 (0 for accuracy)" in ordinal.legend
    skewed = evaluate(DummyRegressor().fit([[0]], [0]), np.zeros((4, 1)), [0, 0, 0, 8])
    assert skewed.figures["constant"] == pytest.approx({"rmse": np.sqrt(12), "mae": 2})


def test_a_weight_counts_like_copies_of_the_row(model):
    new = clinic_table("binary", seed=1).assign(copies=np.arange(90) % 3)
    weighed = evaluate(model, new, sample_weight="copies")
    copied = evaluate(model, new.loc[new.index.repeat(new["copies"])])
    for key, figures in copied.figures.items():
        assert weighed.figures[key] == pytest.approx(figures)
    assert "Left out 30 rows of weight 0." in weighed.notes


def test_groups_are_resampled_whole(model):
    new = clinic_table("binary", seed=1)
    copied = new.loc[new.index.repeat(9)]
    copied = copied.assign(age=copied["age"] + np.arange(810) / 1e9)  # alike, but no copies
    alone, naive, grouped = (
        result.to_frame().eval("high - low")
        for result in (
            evaluate(model, new),
            evaluate(model, copied),
            evaluate(model, copied, groups=copied.index),
        )
    )
    assert (naive < 0.45 * alone).all()
    np.testing.assert_allclose(grouped, alone, rtol=0.15)
    assert "use by='site'" in evaluate(model, new, groups="site").notes[0]


def test_each_part_of_a_breakdown_is_scored_as_if_alone(model):
    new = clinic_table("binary", seed=1)
    new.loc[:4, "age"] = np.nan
    result = evaluate(model, new, by=["site", "age"], groups="site")
    alone = evaluate(model, new[new["site"] == "b"]).to_frame().loc["auc"]
    part = result.breakdown.loc["site", "b"]
    assert part[["auc", "auc_low", "auc_high"]].tolist() == pytest.approx(alone.tolist())
    ages = result.breakdown.loc["age"]["rows"]
    assert (len(ages), ages.sum(), ages["(missing)"]) == (5, 90, new["age"].isna().sum())
    assert len(result.to_dict()["breakdown"]) == 9
    assert "(missing)" in str(result)


@pytest.mark.parametrize(
    ("values", "names"),
    [
        (np.arange(40) + 0.25, ["under 10", "10 to under 20", "20 to under 30", "30 or more"]),
        ([0] * 90 + list(range(1, 12)), ["0", "over 0"]),
        (pd.Categorical(["lo", "hi", None] * 5, ["lo", "mid", "hi"]), ["lo", "hi", "(missing)"]),
        (pd.to_datetime(["2020-02-01", None] * 5), ["2020-02-01", "(missing)"]),
        ([1, "a"] * 5, ["1", "a"]),
        ([None] * 5, ["(missing)"]),
        (np.repeat(range(10, 42), 5).astype(str), [*map(str, range(10, 40)), "(2 other values)"]),
        ([*"aaaaabbbcc"], ["a", "(2 other values)"]),
        ([*"aaaaaabbbbbc", None], ["a", "b and 2 other values"]),
        ([*"ab"], ["(2 other values)"]),
    ],
)
def test_any_column_is_cut_into_parts_that_hold_each_row_once(values, names):
    parts = dict(cut(pd.Series(values)))
    assert list(parts) == names
    assert (sum(parts.values()) == 1).all()


def test_the_models_own_decision_is_scored_and_another_can_be_tried(model):
    new = clinic_table("binary", seed=1)
    wary = fit_method(clinic_problem("binary"), "wasserstein", positive="no", threshold=0.2)
    own = evaluate(wary, new)
    flagged = wary.predict_proba(new)[:, 0] > 0.2
    assert own.figures["model"]["sensitivity"] == pytest.approx(flagged[new["y"] == "no"].mean())
    for decision in ({"threshold": 0.2}, {"costs": (1, 4)}):
        tried = evaluate(model, new, positive="NO", **decision)
        assert tried.figures["model"] == pytest.approx(own.figures["model"])
        assert "keep the threshold that it was fitted with" in tried.notes[0]
    mirrored = evaluate(wary, new, positive="yes")
    assert mirrored.figures["model"]["specificity"] == own.figures["model"]["sensitivity"]
    assert mirrored.to_dict()["threshold"] == 0.8


@pytest.mark.parametrize(
    ("other", "threshold"),
    [
        (LogisticRegression(), 0.5),
        (WassersteinClassifier(loss="hinge", radius=0.1), None),
        (FixedThresholdClassifier(LogisticRegression(), threshold=0.1), None),
    ],
)
def test_any_classifier_is_scored_by_what_it_offers(other, threshold):
    new, columns = clinic_table("binary", seed=1), ["dose", "noise"]
    result = evaluate(other.fit(new[columns], new["y"]), new, "y", by="ward")
    assert result.figures["model"]["auc"] == pytest.approx(
        roc_auc_score(new["y"], other.decision_function(new[columns]))
    )
    assert (result.figures["model"]["brier"] is None) != hasattr(other, "predict_proba")
    assert (list(result.titles), result.assessment.threshold) == (["model", "constant"], threshold)


def test_a_warning_about_the_rows_is_also_a_note(model):
    new = clinic_table("binary", seed=1)
    with pytest.warns(SteadfitWarning, match="capped") as raised:
        result = evaluate(model, new.assign(age=1000 * new["age"]))
    assert result.to_dict()["notes"] == [str(each.message) for each in raised]


def test_spelling_column_order_and_the_targets_name_do_not_matter(model):
    new = clinic_table("binary", seed=1)
    other = new.assign(outcome=new["y"].str.upper()).drop(columns="y").iloc[:, ::-1]
    assert evaluate(model, other, "outcome").figures == evaluate(model, new).figures


def test_an_unseen_label_is_a_mistake_and_is_reported(model):
    new = clinic_table("binary", seed=1)
    known = evaluate(model, new[10:]).figures["model"]
    new.loc[:9, "y"] = "unsure"
    result = evaluate(model, new)
    assert result.figures["model"] == pytest.approx(
        {**known, "accuracy": known["accuracy"] * 8 / 9}
    )
    assert "never saw 'unsure', found here in 10 rows" in result.problem.notes[0]


def test_an_absent_class_is_reported_and_leaves_valid_json(model):
    new = clinic_table("binary", seed=1)
    result = json.loads(
        json.dumps(evaluate(model, new[new["y"] == "no"]).to_dict(), allow_nan=False)
    )
    assert result["figures"]["model"]["auc"] is None
    assert "can predict 'yes', which no row" in result["notes"][0]


def test_an_unseen_number_has_a_rank():
    model, new = fit_method(make_problem(graded(0), "y", task="ordinal"), "wasserstein"), graded(1)
    new.loc[:9, "y"] = 3
    expected = np.abs(model.predict(new) - new["y"]).mean()
    assert evaluate(model, new).figures["model"]["rank_error"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"y": np.arange(90) % 3}, "no label is shared"),
        ({"y": "absent"}, "no column 'absent'"),
        ({"y": ["yes", "no"]}, "y has 2 values, but X has 90 rows"),
        ({"by": "sight"}, "Did you mean 'site'"),
        ({"groups": "age"}, "every row needs a group"),
        ({"groups": [1] * 90}, "has one value"),
        ({"sample_weight": "dose"}, "0 or more"),
        ({"positive": "maybe"}, "one of the classes"),
        ({"threshold": 50}, "below 1"),
    ],
)
def test_what_cannot_be_scored_is_refused(model, arguments, words):
    with pytest.raises(InputError, match=words):
        evaluate(model, clinic_table("binary", seed=1), **arguments)


def test_the_training_table_is_known_in_any_order_and_no_other_is():
    table = clinic_table("regression")
    X, y = clinic_problem("regression").features, table["y"]
    model = AutoRegressor().fit(X, y)
    again = evaluate(model, table[::-1].astype({"age": "float32"}), "y")
    assert again.notes[0].startswith("These are the training rows")
    assert "in 90 training rows" in str(again)
    assert not evaluate(model, clinic_table("regression", seed=1), "y").on_training_rows
    assert not evaluate(model, X, y + 1).on_training_rows
    twice = X.index.repeat(2)
    assert evaluate(
        AutoRegressor().fit(X.loc[twice], y[twice]), X.loc[twice], y[twice]
    ).on_training_rows
    arms = pd.DataFrame({"arm": [*"ab"] * 45})
    assert not scenario(AutoRegressor().fit(arms, y), arms[:80], {"arm": "=a"}).notes


@pytest.mark.parametrize("subjects", [False, True])
def test_rows_that_repeat_narrow_no_interval(subjects):
    model = fit_method(clinic_problem("regression"), "wasserstein")
    new = clinic_table("regression", seed=1)
    many = new.loc[new.index.repeat(4)]
    if subjects:
        many = many.assign(patient=1001 + many.index, y=many["y"] + np.arange(360) / 1e9)
    once, repeated = (evaluate(model, each) for each in (new, many))
    assert repeated.intervals["model"]["rmse"] == pytest.approx(once.intervals["model"]["rmse"])
    assert "the 360 rows are 90 independent cases" in " ".join(repeated.notes)


def test_no_bin_of_a_calibration_curve_is_a_few_rows():
    X = np.array([[0.0]] * 20 + [[1.0]] * 20 + [[2.0]])
    model = LinearRegression().fit(X, X[:, 0])
    curve = evaluate(model, X, X[:, 0] + np.cos(range(41))).calibration_curve
    assert curve["predicted"].tolist() == pytest.approx([0, 22 / 21])


@pytest.mark.parametrize(
    "ask",
    [
        evaluate,
        lambda model, X, y: compare(X, y, method="wasserstein", repeats=1),
        lambda model, X, y: certify(model, X, y, tolerances={"age": 1}),
        lambda model, X, y: scenario(model, X, {"age": "+1"}, y),
    ],
)
def test_a_sorted_frame_is_warned_of(model, ask):
    problem = clinic_problem("binary", seed=1)
    with (
        pytest.raises(SteadfitWarning, match="in another order"),
        warnings.catch_warnings(action="error"),
    ):
        ask(model, problem.features.sort_values("age"), problem.target)


def test_the_guess_decides_at_the_threshold_and_the_cases_are_counted():
    X, y = pd.DataFrame({"dose": range(40)}), np.resize(["ill", "well", "well", "well"], 40)
    settings = {"shape": "linear", "positive": "ill", "threshold": 0.1}
    result = evaluate(model := AutoClassifier(**settings).fit(X, y), X, y)
    assert [result.figures[key]["accuracy"] for key in ("guess", "constant")] == [0.25, 0.75]
    assert "training rows: always 'ill', with a chance of 25.0%." in result.legend
    assert evaluate(model, X, y, threshold=0.3).figures["guess"]["accuracy"] == 0.75
    assert compare(X, y, repeats=1, shapes=False, **settings).figures["guess"]["accuracy"] == 0.25
    assert "The cases are 'ill': 10 of the 40 rows." in result.text()
    assert result.to_dict()["cases"] == 10
