"""Thresholds, and intervals around predictions."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.special import expit, softmax
from sklearn.exceptions import NotFittedError

from steadfit import AutoClassifier, AutoRegressor, InputError, effects, evaluate, load, save
from tests.auto.tables import SHAPES, cohort, model_for
from tests.model_files.test_format_1 import FOLDER

pytestmark = pytest.mark.filterwarnings("ignore::steadfit.SteadfitWarning")


@pytest.mark.parametrize(
    ("parameters", "positive", "threshold"),
    [({"threshold": 0.2}, 1, 0.2), ({"costs": (1, 9), "positive": 0}, 0, 0.1), ({}, 1, 0.5)],
)
def test_the_threshold_decides_and_is_saved(parameters, positive, threshold, tmp_path):
    X, y, _ = cohort(150, "binary")
    save(AutoClassifier(shape="curves", **parameters).fit(X, y), tmp_path / "model")
    model = load(tmp_path / "model")
    assert (model.positive_, model.threshold_) == (positive, pytest.approx(threshold))
    assert_array_equal(
        model.predict(X) == positive, model.predict_proba(X)[:, positive] > threshold
    )


def test_a_rare_class_gets_a_note_until_a_threshold_is_set():
    X, y, _ = cohort(300, "binary", shift=-5.0)
    notes = AutoClassifier(shape="curves").fit(X, y).notes_
    assert "one half is a poor threshold" in notes[-1]
    assert "positive=1" in notes[-1]
    assert "threshold" not in " ".join(
        AutoClassifier(shape="curves", costs=(1, 9)).fit(X, y).notes_
    )


@pytest.mark.usefixtures("coarse_path")
@pytest.mark.parametrize("shape", SHAPES)
def test_prediction_intervals_cover_new_outcomes(shape):
    models = [AutoRegressor(shape=shape).fit(*cohort(250, "regression", s)[:2]) for s in range(5)]
    X, y, _ = cohort(2000, "regression", seed=99)
    for confidence in (0.5, 0.9):
        low, high = np.stack([model.predict_interval(X, confidence) for model in models]).T
        assert np.mean((y > low.T) & (y < high.T)) == pytest.approx(confidence, abs=0.03)
    with pytest.raises(InputError, match=r"at most 0\.996"):
        models[0].predict_interval(X, 0.999)


@pytest.mark.parametrize("task", ["binary", "multiclass", "ordinal"])
def test_intervals_on_probabilities_cover_the_true_ones(task):
    covered = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X = rng.uniform(-2, 2, size=(300, 2))
        cuts = [-np.inf, 0, np.inf] if task == "binary" else [-np.inf, -0.7, 0.7, np.inf]
        truth = np.diff(expit(np.array(cuts) - (X @ [1.0, -0.5])[:, None]))
        if task == "multiclass":
            truth = softmax(X @ [[1.0, 0, -1], [0, 0.7, 0]], axis=1)
        y = (rng.random((300, 1)) > truth.cumsum(axis=1)).sum(axis=1)
        ends = model_for(task, shape="curves").fit(X, y).predict_proba_interval(X, 0.9)
        covered.append(np.mean((ends[..., 0] < truth) & (truth < ends[..., 1])))
    assert 0.82 < np.mean(covered) < 0.97


def test_a_format_1_model_says_to_refit():
    with pytest.raises(InputError, match="refit to use this"):
        load(FOLDER / "AutoRegressor.steadfit").predict_interval(cohort(5, "regression")[0])


def test_a_direction_is_stated_and_one_that_the_rows_oppose_is_pointed_out():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=[7, 3])
    y = np.where(X[7] + X[3] > 0, "bad", "good")
    meant = AutoClassifier(shape="curves", monotonic_cst={7: 1, 3: 1}, positive="bad").fit(X, y)
    assert meant.notes_[-1] == "The chance of 'bad' never falls with 'x7' and 'x3'."
    assert effects(meant, {7: (0, 1)})["effect"].item() > 0
    for shape in SHAPES:
        slipped = AutoClassifier(shape=shape, monotonic_cst={7: 1, 3: -1}).fit(X, y)
        assert slipped.notes_[-2].startswith("The chance of 'good' never falls with 'x7' and never")
        assert slipped.notes_[-1].startswith("That leaves no effect for 'x7', where")


def test_an_evaluation_counts_the_costs():
    X, y, _ = cohort(150, "binary")
    model = AutoClassifier(costs=(1, 4)).fit(X, y)
    flagged = model.predict(X) == 1
    own = 100 * (np.mean(flagged & (y == 0)) + 4 * np.mean(~flagged & (y == 1)))
    assert (
        evaluate(model, X, y)
        .findings[-1]
        .endswith(
            f"cost {own:.1f}; flagging every row costs {100 * np.mean(y == 0):.1f}, and flagging "
            f"none {400 * np.mean(y == 1):.1f}."
        )
    )


def test_an_unfitted_model_says_so():
    with pytest.raises(NotFittedError):
        effects(AutoClassifier())
