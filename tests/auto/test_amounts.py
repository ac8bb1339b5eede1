"""Counts and amounts, through everything that a user does with a model."""

import re
from functools import cache

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.metrics import mean_poisson_deviance, mean_tweedie_deviance

import steadfit as sf
from steadfit import AutoRegressor, InputError
from steadfit.fitted.effects import effect_rows
from steadfit.fitted.predictions import prediction_frame
from steadfit.fitted.profile import Profile
from steadfit.report.charts import draw_plot
from steadfit.report.cohort_section import cohort_section
from steadfit.shift.column_harms import column_harms
from tests.model_files.engines import assert_same, in_duckdb, in_sqlite

pytestmark = pytest.mark.filterwarnings("ignore::steadfit.SteadfitWarning")
KINDS = ["claims", "cost", "level"]


def policies(n_rows, seed=0):
    """The columns, and a count with an exposure, an amount with zeros and a floored measurement."""
    rng = np.random.default_rng(seed)
    age, town = rng.uniform(20, 80, n_rows), rng.choice(["yes", "no"], n_rows)
    X = pd.DataFrame({"age": age, "years": rng.uniform(0.2, 4, n_rows), "town": town})
    risk = (age - 50) / 25 + 0.7 * (town == "yes")
    return X, {
        "claims": rng.negative_binomial(4, 4 / (4 + X["years"] * np.exp(risk))),
        "cost": rng.lognormal(6 + risk, 0.6) * (rng.logistic(1.5 + 2 * risk) > 0),
        "level": np.abs(age - 20 + rng.normal(size=n_rows)),
    }


X, TARGETS = policies(250)
NEW, NEW_TARGETS = policies(1500, 1)
NEW.loc[0, "age"] = 5


def unfitted(kind, **settings):
    return AutoRegressor(exposure="years" if kind == "claims" else None, **settings)


@cache
def fitted(kind):
    return unfitted(kind).fit(X, TARGETS[kind])


@pytest.mark.parametrize(
    ("y", "distribution", "reason"),
    [
        (TARGETS["claims"], "ordered", "small whole numbers"),
        (TARGETS["cost"], "ordered", "often 0"),
        (np.exp(X["age"] / 12 + 0.2 * np.sin(np.arange(250))), "ordered", "long upper tail"),
        (TARGETS["level"], "normal", "almost exactly a sum"),
        ((X["age"] - 20) ** 2 + 30 * (1 + np.sin(np.arange(250))), "normal", "almost exactly"),
        (170 + 20 * np.sin(np.arange(250)), "normal", "ordinary measurement"),
        (TARGETS["cost"] - 5, "normal", "can be negative"),
    ],
)
def test_the_distribution_is_chosen_from_the_rows(y, distribution, reason):
    model = AutoRegressor(shape="linear").fit(X, y)
    assert model.distribution_ == distribution
    assert any(distribution in note and reason in note for note in model.notes_)


@pytest.mark.parametrize("kind", KINDS)
def test_nothing_is_negative_and_intervals_cover(kind):
    model, y = fitted(kind), NEW_TARGETS[kind]
    means, (low, high) = model.predict(NEW), model.predict_interval(NEW).T
    assert ((low >= 0) & (low <= means) & (means <= high)).all()
    covered = (low <= y) & (y <= high)
    assert 0.87 < covered.mean() < 0.98
    assert covered[means > np.quantile(means, 0.8)].mean() > 0.85


def test_only_auto_floors_least_squares():
    normal = unfitted("level", distribution="normal").fit(X, TARGETS["level"]).predict(NEW)
    assert normal[0] < 0
    assert fitted("level").predict(NEW) == pytest.approx(np.maximum(normal, 0))


@pytest.mark.parametrize("kind", KINDS[:2])
@pytest.mark.parametrize("shape", ["linear", "flexible"])
def test_weighted_totals_add_up_with_groups_a_teacher_and_a_direction(kind, shape):
    y, weights = TARGETS[kind][:100], 1 + np.arange(100) % 3
    rates = (y + 0.5) / (X["years"][:100] if kind == "claims" else 1)
    extras = {"groups": np.arange(100) % 5, "X_privileged": np.log(rates) + np.sin(range(100)) / 3}
    model = unfitted(kind, shape=shape, monotonic_cst={"age": 1})
    model.fit(X[:100], y, weights, **extras)
    assert weights @ model.predict(X[:100]) == pytest.approx(weights @ y)
    assert (model.predict(NEW.assign(age=NEW["age"] + 3)) >= model.predict(NEW) - 1e-9).all()
    assert any("teacher" in note and "of the weight" in note for note in model.notes_)


@pytest.mark.parametrize("kind", KINDS)
def test_explanations_and_effects_are_in_the_targets_units(kind):
    model = fitted(kind)
    assert sf.explain(model, NEW).sum(axis=1).tolist() == pytest.approx(model.predict(NEW))
    [age] = sf.effects(model, {"age": (40, 60)}).to_dict("records")
    assert 0 < age["low"] < age["effect"] < age["high"]
    assert 1 < age["ratio_low"] < age["ratio"] < age["ratio_high"]
    if kind == "claims":
        means = model.predict(X[:2].assign(age=[40, 60], town="no", years=1))
        assert age["ratio"] == pytest.approx(means[1] / means[0])
        assert age["ratio_low"] < np.exp(0.8) < age["ratio_high"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_file_and_a_query_predict_alike(kind, tmp_path):
    sf.save(fitted(kind), tmp_path / "model")
    model, rows = sf.load(tmp_path / "model"), NEW[:50]
    assert (model.predict_interval(rows) == fitted(kind).predict_interval(rows)).all()
    sf.export(model, tmp_path / "model.sql")
    query = (tmp_path / "model.sql").read_text("utf-8")
    for engine in in_sqlite, in_duckdb:
        assert_same(engine(query, rows), prediction_frame(fitted(kind), rows))
        assert engine(query, rows.assign(age="old"))["prediction"].isna().all()
        if kind == "claims":
            unfit = rows[:3].assign(years=[0, -1, None])
            assert engine(query, unfit)["prediction"].isna().all()


@pytest.mark.parametrize("kind", KINDS)
def test_the_worst_rows_within_tolerances_attain_the_certificate(kind):
    model, rows, y = fitted(kind), NEW[:40], NEW_TARGETS[kind][:40]
    found = sf.certify(model, rows, y, tolerances={"age": 3})
    tried = [model.predict(rows.assign(age=rows["age"] + x)) for x in np.linspace(-3, 3, 13)]
    assert found.error == pytest.approx(np.abs(np.array(tried) - y).max(axis=0).mean(), rel=1e-3)


@pytest.mark.parametrize("kind", KINDS[:2])
def test_adapting_follows_a_site_with_twice_as_much(kind):
    y = 2 * NEW_TARGETS[kind]
    adapted = sf.adapt(fitted(kind), NEW[:150], y[:150])
    assert adapted.predict(NEW).sum() == pytest.approx(y.sum(), rel=0.15)


@pytest.mark.parametrize("factor", [100, 0.001])
def test_adapting_refuses_amounts_that_the_bins_cannot_reach(factor):
    with pytest.raises(InputError, match="other units"):
        sf.adapt(fitted("cost"), NEW[:30], factor * NEW_TARGETS["cost"][:30])


def test_the_exposure_is_read_everywhere_but_is_no_input():
    model, rows = fitted("claims"), NEW[:200]
    assert model.preparation_.columns_ == ["age", "town"]
    changed = sf.scenario(model, rows, {"years": "*1000"})
    assert changed.after == pytest.approx(1000 * changed.before)
    assert not changed.notes
    assert model.predict(rows.to_numpy()) == pytest.approx(changed.before)
    assert not sf.check(model, rows).alarm
    assert "units" in sf.check(model, changed.rows).columns.loc["years", "finding"]
    with pytest.raises(InputError, match="lacks the exposure, 'years'"):
        model.predict(rows.drop(columns="years"))
    with pytest.raises(InputError, match="takes no tolerance"):
        sf.certify(model, rows, tolerances={"years": "5%"})


def test_rows_that_differ_only_in_exposure_are_no_copies():
    rows = pd.concat([X[:60], X[:60].assign(years=9.0)], ignore_index=True)
    model = unfitted("claims", shape="linear").fit(rows, np.tile(TARGETS["claims"][:60], 2))
    assert not any("Merged" in note for note in model.notes_)


@pytest.mark.parametrize(("cell", "words"), [(0, "holds 0"), (-2, "holds -2"), (None, "has none")])
def test_a_bad_exposure_names_its_row(cell, words):
    rows = X.assign(years=X["years"].mask(X.index == 17, cell))
    for attempt in fitted("claims").predict, lambda x: unfitted("claims").fit(x, TARGETS["claims"]):
        with pytest.raises(InputError, match=f"'years' must be .* row 17 {words}"):
            attempt(rows)


@pytest.mark.parametrize("cell", [-1, 2.5])
def test_a_bad_count_names_its_row(cell):
    y = np.where(np.arange(250) == 31, cell, TARGETS["claims"])
    with pytest.raises(InputError, match=f"whole numbers .* row 31 holds {cell}"):
        AutoRegressor(distribution="negative_binomial").fit(X, y)
    with pytest.raises(InputError, match=f"row 31 holds {cell}"):
        sf.evaluate(fitted("claims"), X, y)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"distribution": "gamma"}, "distribution must be"),
        ({"distribution": "normal", "exposure": "years"}, "needs the negative binomial"),
        ({"exposure": "year"}, "'year'"),
        ({"exposure": "town"}, "must hold numbers"),
        ({"exposure": [1.0] * 250}, "names a column"),
        ({"exposure": "years", "monotonic_cst": {"years": -1}}, "cannot be made to fall"),
    ],
)
def test_bad_settings_are_named(settings, words):
    with pytest.raises(InputError, match=words):
        AutoRegressor(**settings).fit(X, TARGETS["claims"])


def test_a_comparison_gives_a_glm_the_same_exposure():
    found = sf.compare(
        X[:120], TARGETS["claims"][:120], exposure="years", shape="linear", shapes=False, repeats=1
    )
    deviances = {name: figures["deviance"] for name, figures in found.figures.items()}
    assert deviances["glm"] == pytest.approx(deviances["model"], rel=0.1)
    assert deviances["glm"] < 0.6 * deviances["guess"]
    y, years = TARGETS["claims"][:120], X.years[:120]
    of_one_rate = mean_poisson_deviance(y, years * y.sum() / years.sum())
    assert deviances["guess"] == pytest.approx(of_one_rate, rel=0.05)


def test_splits_that_choose_differently_are_scored_alike():
    y = np.where(np.arange(60) == 3, -1, TARGETS["cost"][:60])  # absent from one training part
    found = sf.compare(X[:60], y, shape="linear", shapes=False, repeats=1)
    assert all(list(figures) == ["rmse", "mae"] for figures in found.split_figures["model"])


@pytest.mark.parametrize("kind", KINDS[:2])
@pytest.mark.parametrize("settings", [{"max_columns": 1}, {"interactions": [("age", "town")]}])
def test_short_models_and_pairs_export_and_explain(kind, settings, tmp_path):
    model, rows = unfitted(kind, **settings).fit(X, TARGETS[kind]), NEW[:50]
    assert model.predict(X).sum() == pytest.approx(TARGETS[kind].sum())
    assert sf.explain(model, rows).sum(axis=1).tolist() == pytest.approx(model.predict(rows))
    sf.export(model, tmp_path / "model.sql")
    query = (tmp_path / "model.sql").read_text("utf-8")
    assert_same(in_sqlite(query, rows), prediction_frame(model, rows))
    assert sf.points(model).predict(X).sum() == pytest.approx(TARGETS[kind].sum(), rel=0.1)


def test_every_refit_reads_the_exposure():
    found = sf.stability(fitted("claims"), X, TARGETS["claims"], repeats=2)
    assert found.chosen["years"] == 1


def test_the_guess_and_the_best_constant_are_rates():
    y, new = TARGETS["claims"], NEW_TARGETS["claims"]
    rate, best = y.sum() / X.years.sum(), new.sum() / NEW.years.sum()
    found = sf.evaluate(fitted("claims"), NEW, new)
    assert found.to_dict()["answers"] == pytest.approx({"guess": rate, "constant": best})
    assert found.figures["guess"]["mae"] == pytest.approx(np.abs(rate * NEW.years - new).mean())
    misses = np.linspace(0, 3, 301)[:, None] * NEW.years.to_numpy() - new
    least = {"mae": np.abs(misses).mean(axis=1).min(), "rmse": (misses**2).mean(1).min() ** 0.5}
    assert {x: found.figures["constant"][x] for x in least} == pytest.approx(least, rel=1e-4)
    assert "per unit of exposure" in found.legend
    assert sf.evaluate(fitted("claims"), X, y).on_training_rows


def test_a_floored_models_radius_certificate_is_a_bound():
    model, y = fitted("level"), NEW_TARGETS["level"]
    found = sf.certify(model, NEW, y, 0.0)
    assert found.is_bound
    assert found.error > np.abs(model.predict(NEW) - y).mean()
    with pytest.raises(InputError, match="negative in some rows"):
        sf.certify(model, NEW, y - 5, 0.1)


@pytest.mark.parametrize(("kind", "power"), [("claims", 1), ("cost", 1.5)])
def test_a_stress_test_leads_with_the_worst_deviance(kind, power):
    model, rows, y = fitted(kind), NEW[1:41], np.asarray(NEW_TARGETS[kind])[1:41]
    found = sf.certify(model, rows, y, tolerances={"town": "any"})
    means = np.array([model.predict(rows.assign(town=town)) for town in ("yes", "no")])
    worst = [
        max(mean_tweedie_deviance([truth], [mean], power=power) for mean in both)
        for truth, both in zip(y, means.T, strict=True)
    ]
    assert found.cost == pytest.approx(np.mean(worst))
    assert found.cost_before == pytest.approx(sf.evaluate(model, rows, y).to_frame().value.iloc[0])
    reached = model.predict(found.worst_rows_for_cost)
    assert mean_tweedie_deviance(y, reached, power=power) == pytest.approx(found.cost)
    assert "the deviance is at most" in found.findings[0]
    assert column_harms(model, rows, y).columns["cost"]["town"] == pytest.approx(found.cost)


def test_a_forest_plot_of_counts_shows_rate_ratios():
    axes = Figure().subplots(2)
    for kind, ax in zip(["claims", "cost"], axes, strict=True):
        sf.EffectDisplay.from_estimator(fitted(kind), {"town": ("no", "yes")}, ax=ax)
    no, yes = (fitted("claims").predict(X[:1].assign(age=40, town=x))[0] for x in ("no", "yes"))
    assert axes[0].collections[-1].get_offsets()[0, 0] == pytest.approx(yes / no)
    assert (axes[0].get_xlabel(), axes[0].get_xscale()) == ("Rate ratio", "log")
    assert axes[1].get_xscale() == "linear"


def test_a_bias_that_is_only_rounding_prints_as_none():
    result = sf.evaluate(fitted("claims"), X, TARGETS["claims"])
    assert re.search(r"Bias +0\.000 +\(-0\.\d+ to 0\.\d+\)", result.text())


def test_a_card_is_scored_on_its_own_predictions():
    model, y = fitted("claims"), NEW_TARGETS["claims"][1:200]
    rows = NEW[1:200].assign(years=np.r_[0.001, NEW["years"][2:200]])
    found = sf.evaluate(model, rows, y, points=True).figures["card"]["deviance"]
    assert found == pytest.approx(mean_poisson_deviance(y, sf.points(model).predict(rows)))


def test_a_report_on_counts_describes_the_exposure_and_draws_0_at_0():
    result = sf.evaluate(model := fitted("claims"), X, TARGETS["claims"].clip(0, 4))
    (table,) = cohort_section(model, result.problem).blocks
    assert table.rows[1][0] == "years"
    assert float(table.rows[1][1].split()[0]) == pytest.approx(X["years"].median(), abs=0.1)
    draw_plot(ax := Figure().subplots(), result.assessment.mistakes()[1][0])
    assert ax.collections[0].get_offsets()[:, 1].min() == 0


def test_an_effect_that_is_only_rounding_prints_as_none():
    frame = sf.effects(fitted("cost")).assign(effect=3e-9, low=-1.0, high=1.0)
    assert effect_rows(frame, 0.95)[1][3] == "0.00"


def test_a_check_blames_no_column_for_rounding():
    checked = sf.check(fitted("claims"), X.assign(years=365 * X["years"]))
    assert checked.moved == ["years"]
    assert (checked.score.change, *checked.columns["score_effect"]) == (0, 0, 0, 0)
    assert "moved most" not in checked.summary


def test_two_rows_give_no_verdict_on_adapting():
    rows = X.iloc[[0, 0]].assign(age=[50, 50.1], years=1.0)
    account = sf.adapt(fitted("claims"), rows, [9, 9]).adaptation_
    assert account.gain_interval[0] > 0
    assert "cannot tell the two apart" in account.notes[-1]


def test_the_price_of_hardening_counts_is_given_in_deviance():
    settings = {"exposure": "years", "shape": "linear", "tolerances": {"age": 5}}
    found = sf.compare(X[:80], TARGETS["claims"][:80], repeats=1, shapes=False, **settings)
    price = found.hardening.figures["model"]
    assert price["deviance"] == pytest.approx(found.figures["model"]["deviance"])
    assert price["worst_deviance"] > price["deviance"]


def test_a_column_that_a_solver_leaves_just_off_0_is_no_reason():
    model = unfitted("claims", shape="linear").fit(X, TARGETS["claims"])
    model.model_.coef_[..., 1:] *= 1e-6
    model.profile_ = Profile.of(model, X, None)
    assert 0 < sf.explain(model, X)["town"].abs().max() < 1e-3
    reasons = prediction_frame(model, X, explain=2)
    assert reasons["reason_1"].str.startswith("age").all()
    assert reasons["reason_2"].isna().all()
