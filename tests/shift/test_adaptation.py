"""`adapt`: that it helps, says so honestly, and leaves a whole model."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from steadfit import AutoRegressor, InputError, WassersteinRegressor, adapt, check, load, save
from steadfit.shift import site_update
from tests.auto.tables import ONE_SCORE, SHAPES, TASKS, cohort, loss, model_for, score
from tests.model_files.test_format_1 import FOLDER

pytestmark = pytest.mark.filterwarnings("ignore::steadfit.SteadfitWarning")


@cache
def old_model(task, shape="curves"):
    return model_for(task, shape=shape).fit(*cohort(250, task, interaction=1.5)[:2])


def site(n_rows, task, seed, shift=3.0):
    return cohort(n_rows, task, seed, interaction=1.5, shift=shift)[:2]


@pytest.mark.parametrize(
    ("task", "shape"),
    [*((task, "curves") for task in TASKS), ("binary", "linear"), ("regression", "flexible")],
)
def test_it_recovers_from_a_shift_and_can_be_saved_and_adapted_again(task, shape, tmp_path):
    old, test = old_model(task, shape), site(1500, task, 2)
    before = score(old, test[0])
    save(adapt(old, *site(40, task, 1)), tmp_path / "new")
    new = load(tmp_path / "new")
    assert loss(new, *test) < 0.85 * loss(old, *test)
    assert_array_equal(score(old, test[0]), before)
    newer = adapt(new, *site(12, task, 3))
    assert loss(newer, *test) < 0.85 * loss(old, *test)
    assert sum(note.startswith("Adapted") for note in newer.notes_) == 2


@pytest.mark.parametrize("task", ["binary", "regression"])
def test_with_no_shift_it_costs_little(task):
    old, test = old_model(task), site(1500, task, 99, shift=0.0)
    losses = [loss(adapt(old, *site(30, task, seed, shift=0.0)), *test) for seed in range(1, 21)]
    assert np.mean(losses) < 1.02 * loss(old, *test)


@pytest.mark.parametrize("task", ["binary", "regression"])
def test_the_estimate_is_of_rows_that_were_held_out(task):
    old, (X, y) = old_model(task), site(8, task, 1, shift=1.0)
    alone = [
        loss(adapt(old, X.drop(index=i), np.delete(y, i)), X[i : i + 1], y[i : i + 1])
        for i in range(8)
    ]
    account = adapt(old, X, y).adaptation_
    assert account.loss_before == pytest.approx(loss(old, X, y))
    assert account.loss_after == pytest.approx(np.mean(alone), rel=1e-6)


def test_it_names_what_changed():
    X, y = site(200, "regression", 1, shift=5.0)
    account = adapt(old_model("regression"), X, y - 4 * (X["ward"] == "south")).adaptation_
    assert account.shift == pytest.approx(5 - 4 / 3, abs=0.5)
    assert max(account.column_changes, key=account.column_changes.get) == "ward"
    assert "'ward'" in account.notes[1]
    assert ": adapting helped. The change has a 95% interval of -" in account.notes[2]


@pytest.mark.parametrize("factor", [10, 145, 1e-3])
def test_a_target_in_other_units_is_refused(factor):
    X, y = site(30, "regression", 1)
    adapt(old_model("regression"), X.assign(truth=y * 2), "truth")
    with pytest.raises(InputError, match="other units"):
        adapt(old_model("regression"), X.assign(truth=y * factor), "truth")


def test_swapped_classes_are_pointed_out():
    X, y = site(200, "binary", 1, shift=0.0)
    assert "is reversed" in adapt(old_model("binary"), X, 1 - y).adaptation_.notes[1]


@pytest.mark.parametrize("n_rows", [12, 90])  # fewer and more than there are features
def test_one_setting_gives_the_plain_gaussian_update(n_rows, monkeypatch):
    for name, only in {"_SHIFTS": 0.7, "_SLOPES": 0.0, "_CHANGES": 0.25, "_NOISES": 1.0}.items():
        monkeypatch.setattr(site_update, name, {only: 1.0})
    old, (X, y) = old_model("regression"), site(n_rows, "regression", 1)
    features, posterior = old.basis_.transform(old.preparation_.transform(X)), old.posterior_
    rows, centred = np.column_stack([features, np.ones(n_rows)]), features - features.mean(axis=0)
    covariance = posterior.covariances[0].times(rows) @ rows.T
    covariance += 0.25 * (centred * posterior.prior_variances) @ centred.T
    covariance += 0.7**2 * (posterior.noise + posterior.explained)
    moves = covariance @ np.linalg.solve(
        covariance + posterior.noise * np.eye(n_rows), y - old.predict(X)
    )
    assert_allclose(adapt(old, X, y).predict(X), old.predict(X) + moves, atol=1e-7)


@pytest.mark.parametrize("task", ["binary", "multiclass", "ordinal"])
def test_five_rows_of_one_class_move_it_towards_that_class(task):
    old, (X, _) = old_model(task), site(5, task, 1, shift=0.0)
    new = adapt(old, X, np.zeros(5, int))
    assert (new.predict_proba(X)[:, 0] > old.predict_proba(X)[:, 0]).all()
    assert new.predict_proba(X)[:, 0].max() < 0.9999
    assert_array_equal(new.classes_, old.classes_)


@pytest.mark.parametrize(("task", "shape"), list(zip(ONE_SCORE, SHAPES, strict=True)))
def test_a_monotone_effect_survives_a_site_that_contradicts_it(task, shape):
    old = model_for(task, shape=shape, monotonic_cst={"marker": 1}).fit(*site(60, task, 0, 0.0))
    X, y = site(200, task, 1, shift=0.0)
    new = adapt(old, X.assign(marker=1 / X["marker"]), y)
    rows = X.iloc[[0] * 80].assign(marker=np.geomspace(0.01, 100, 80))
    assert np.diff(score(new, rows)).min() >= -1e-15
    assert np.ptp(score(new, rows)) < np.ptp(score(old, rows))


def test_refusals():
    old, (X, y) = old_model("binary"), site(10, "binary", 1)
    plain = WassersteinRegressor(radius=0.1).fit(X[["age"]], y)
    for arguments, message in [
        ((old, X, y + 1), "holds 2, but the model knows only 0 and 1"),
        ((old, X[:1], y[:1]), "from 2 to"),
        ((old, X, y[:4]), "4 rows but X has 10"),
        ((plain, X[["age"]], y), "only an Auto model"),
        ((load(FOLDER / "AutoClassifier.steadfit"), X, y), "refit to use this"),
    ]:
        with pytest.raises(InputError, match=message):
            adapt(*arguments)


def test_the_account_prints_in_plain_words():
    account = adapt(old_model("binary"), *site(12, "binary", 1)).adaptation_
    assert str(account).startswith("Adapted to 12 rows")
    assert all(note in str(account) for note in account.notes)


def test_a_negative_target_is_refused_for_a_count_and_lifts_a_floor():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 1))
    counts, measured = rng.poisson(np.exp(X[:, 0] / 2)), X[:, 0] + 20 + rng.normal(size=150)
    with pytest.raises(InputError, match="never predicts below 0"):
        adapt(AutoRegressor().fit(X, counts), X[:60], counts[:60] - 3)
    new = adapt(AutoRegressor().fit(X, measured), X[:60], measured[:60] - 23)
    assert new.predict(X).mean() == pytest.approx(-3, abs=0.5)
    assert new.adaptation_.loss_after == pytest.approx(1, abs=0.4)


def test_a_subjects_rows_are_held_out_together():
    rng, subjects = np.random.default_rng(0), np.repeat(np.arange(4), 8)
    X = rng.normal(size=(132, 2))
    y = X[:, 0] + 0.3 * rng.normal(size=132)
    old, y = AutoRegressor().fit(X[32:], y[32:]), y[:32] + np.array([-1, -1, 1, 3])[subjects]
    apart, whole = (adapt(old, X[:32], y, groups=each).adaptation_ for each in (None, subjects))
    assert whole.loss_after > whole.loss_before > apart.loss_after
    with pytest.raises(InputError, match="groups has one value"):
        adapt(old, X[:32], y, groups=0 * subjects)


def test_a_subjects_rows_count_for_little_more_than_one():
    rng, subjects = np.random.default_rng(0), np.repeat(np.arange(20), 6)

    def rows(groups):
        X = rng.normal(size=(groups.max() + 1, 3))[groups] + 0.1 * rng.normal(size=(len(groups), 3))
        return X, X[:, 0] + rng.normal(size=groups.max() + 1)[groups]

    (X, y), fresh = rows(np.arange(500)), rows(np.arange(2000))
    old = AutoRegressor(shape="linear").fit(X, y)
    new = [adapt(old, *rows(subjects), groups=subjects) for _ in range(8)]
    assert np.mean([loss(each, *fresh) for each in new]) < 1.06 * loss(old, *fresh)
    assert sum(check(each, fresh[0][:200]).alarm for each in new) <= 1
    assert not any(each.adaptation_.gain_interval[0] > 0 for each in new)
