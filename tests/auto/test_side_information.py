"""Privileged columns as a teacher, and judgements, each against its control."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV

from steadfit import AutoClassifier, Judgements, SteadfitWarning
from steadfit.auto import side_information
from tests.auto.tables import loss, model_for


def measured(n_rows, seed, task="binary"):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 12))
    measurement = X @ np.linspace(-1, 1, 12) + rng.normal(size=n_rows)
    return X, np.digitize(measurement, [2.0] if task == "binary" else [-1, 1.5]), measurement


def ratio(task, shape, change, seeds=range(3)):
    """The loss with the measurement, changed so, over the loss without it; and the last model."""
    X_test, y_test, _ = measured(2000, 99, task)
    found = []
    for seed in seeds:
        X, y, measurement = measured(80, seed, task)
        taught = model_for(task, shape=shape).fit(X, y, X_privileged=change(measurement))
        alone = model_for(task, shape=shape).fit(X, y)
        found.append(loss(taught, X_test, y_test) / loss(alone, X_test, y_test))
    return np.mean(found), taught


@pytest.mark.parametrize(
    ("task", "shape"),
    [("binary", "linear"), ("binary", "flexible"), ("ordinal", "curves"), ("multiclass", "curves")],
)
def test_the_measurement_behind_the_label_pays(task, shape):
    gain, model = ratio(task, shape, np.asarray)
    assert gain < 0.95
    assert model.model_.converged_
    assert any("As a teacher, the privileged columns earned" in note for note in model.notes_)


def test_partly_filled_columns_still_pay():
    def halved(values):
        return pd.DataFrame(
            {"lab": np.where(np.arange(80) % 3, values, np.nan), "other": np.sin(np.arange(80))}
        )

    assert ratio("binary", "curves", halved)[0] < 0.95


def test_shuffled_columns_earn_nothing():
    gain, model = ratio("binary", "curves", lambda values: values[::-1], range(5))
    assert gain < 1.015
    assert "earned no weight" in " ".join(model.notes_)


def judged(seed, n_rows=100):
    rng = np.random.default_rng(seed)
    X, direction = rng.normal(size=(n_rows + 2000, 20)), np.full(20, 20**-0.5)
    y = (3 * X @ direction + rng.logistic(size=len(X)) > 0).astype(int)
    triplets = np.array([rng.choice(n_rows, 3, replace=False) for _ in range(800)])
    steps = X[triplets[:, 1:]] - X[triplets[:, :1]]
    lengths = (steps**2).sum(axis=2) + 30 * (steps @ direction) ** 2
    triplets = np.where(lengths[:, :1] < lengths[:, 1:], triplets, triplets[:, [0, 2, 1]])
    frame = pd.DataFrame(X, index=[f"p{row}" for row in range(len(X))]).add_prefix("x")
    judgements = Judgements(triplets=frame.index.to_numpy()[triplets])
    return (frame[:n_rows], y[:n_rows]), (frame[n_rows:], y[n_rows:]), judgements


@pytest.mark.parametrize("shape", ["linear", "curves"])
def test_judgements_pay_and_shuffled_ones_do_no_harm(shape):
    train, test, judgements = judged(0)
    alone, helped, misled = (
        AutoClassifier(shape=shape, judgements=each).fit(*train)
        for each in (None, judgements, judgements.shuffled())
    )
    assert loss(helped, *test) < 0.93 * loss(alone, *test)
    assert loss(misled, *test) < 1.01 * loss(alone, *test)
    assert "trimmed as wrong" in " ".join(helped.notes_)
    assert "earned no weight" in " ".join(misled.notes_)


def test_a_search_hands_each_fold_its_own_rows_only(monkeypatch):
    (X, y), _, judgements = judged(0)
    seen, learn = [], side_information.judged_metric
    monkeypatch.setattr(
        side_information, "judged_metric", lambda *a: seen.append(len(a[1])) or learn(*a)
    )
    search = GridSearchCV(
        AutoClassifier(judgements=judgements), {"shape": ["curves"]}, cv=2, refit=False
    )
    search.fit(X, y)
    assert 50 < min(seen) <= max(seen) < 150  # an eighth of the 800 lie wholly in half of the rows


def test_an_id_that_the_table_lacks_is_reported():
    (X, y), _, judgements = judged(0)
    with pytest.warns(SteadfitWarning, match="no row has the id 'p99'"):
        AutoClassifier(shape="curves", judgements=judgements).fit(X[:99], y[:99])


def test_noise_that_a_later_measurement_shares_with_the_target_earns_no_direction():
    ratios = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X, shared, own = rng.normal(size=(1100, 30)), *rng.normal(size=(2, 1100))
        later = 1.5 * X[:, 0] + shared
        y = later + 0.3 * own
        fits = (
            model_for("regression", shape="linear").fit(X[:100], y[:100], X_privileged=given)
            for given in (later[:100], None)
        )
        ratios.append(np.divide(*(loss(each, X[100:], y[100:]) for each in fits)))
    assert np.mean(ratios) < 1.02
