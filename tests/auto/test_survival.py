import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.model_selection import cross_val_score
from sksurv.metrics import concordance_index_censored
from sksurv.util import Surv
from statsmodels.duration.hazard_regression import PHReg

import steadfit
from steadfit import AutoSurvival, InputError
from steadfit.auto.ridge import RidgePath
from steadfit.core.mahalanobis import Mahalanobis
from steadfit.models.of_outcome import WassersteinOutcomeModel
from steadfit.outcomes.survival import Survival


def cohort(n=400, seed=0, *, faster=1.0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"age": rng.normal(60, 10, n).round(1), "smokes": rng.integers(0, 2, n)})
    event, end = rng.exponential(1 / (faster * rate(X))), rng.uniform(2, 15, n)
    return X, pd.DataFrame({"years": np.minimum(event, end), "died": (event <= end) * 1})


def rate(X):
    return np.exp(0.05 * (X["age"] - 60) + 0.7 * X["smokes"]) / 12


X, Y = cohort()


@pytest.fixture(scope="module")
def model():
    return AutoSurvival(horizon=5).fit(X, Y)


def test_it_finds_the_true_risks_and_hazard_ratios(model):
    times = np.array([0.0, 1, 5, 10])
    risks = model.predict_risk(X, times)
    assert np.abs(risks + np.expm1(-np.outer(rate(X), times))).mean() < 0.03
    assert not risks[:, 0].any()
    assert model.predict(X) == pytest.approx(risks[:, 2])
    found = steadfit.effects(model, {"smokes": (0, 1)}).iloc[0]
    assert 1 < found.hazard_ratio_low < np.exp(0.7) < found.hazard_ratio_high
    pair = model.predict_risk(X[:1].loc[[0, 0]].assign(smokes=[0, 1]), times[1:])
    assert np.log1p(-pair[1]) / np.log1p(-pair[0]) == pytest.approx(found.hazard_ratio)
    assert model.score(X, Y) == pytest.approx(
        concordance_index_censored(Y.died == 1, Y.years, model.predict(X))[0]
    )


def test_unsure_terms_add_how_the_fit_follows_each_ones_spread():
    features, scale = X.to_numpy(), np.array([10.0, 1.0])
    target = Survival.learn(Y, None, "hazards", None, None).read(Y)
    ridge = RidgePath(features, target, Mahalanobis.from_scale(scale))
    fit, moves = ridge.fit(0.2), []
    for step in 0.01 * np.eye(2):
        wider = RidgePath(features, target, Mahalanobis.from_scale(scale * np.exp(-step)))
        spread = np.sqrt(wider.penalty(1) / ridge.penalty(0.2))  # leaves the other term's as it was
        moves.append(0.45 * (wider.fit(spread).coefficients - fit.coefficients)[0] / 0.01)
    known, unsure = (
        ridge.posterior(fit, terms=terms).contrast_variances(np.eye(2))[:, 0]
        for terms in (None, np.arange(2))
    )
    assert unsure - known == pytest.approx(np.square(moves).sum(axis=0), rel=0.03)


def test_an_interval_holds_the_risk_at_any_time(model):
    for time in (1, None):
        low, high = model.predict_interval(X, 0.95, time).T
        risks = model.predict_risk(X, [time or 5])[:, 0]
        assert ((low < risks) & (risks < high)).all()


def test_without_a_prior_it_is_coxs_model():
    outcome = Survival.learn(Y, None, "hazards", None, None)
    flat = WassersteinOutcomeModel().fit_target(X.to_numpy(), outcome.read(Y))
    assert flat.coef_ == pytest.approx(PHReg(Y.years, X, Y.died).fit().params, rel=0.02)


@pytest.mark.parametrize("seed", range(5))
def test_a_rare_column_among_few_rows_has_coxs_hazard_ratio(seed):
    X, y = cohort(80, seed, faster=2)
    X = X.assign(rare=1.0 * (X.index % 10 == 0))
    outcome = Survival.learn(y, None, "hazards", None, None)
    flat = WassersteinOutcomeModel().fit_target(X.to_numpy(), outcome.read(y))
    assert np.exp(flat.coef_ - PHReg(y.years, X, y.died).fit().params) == pytest.approx(1, rel=0.03)


def test_no_kept_time_is_one_rows_own():
    days = np.random.default_rng(0).permutation(400)[:300] + 1.0
    y = pd.DataFrame({"days": days, "died": np.arange(300) % 2})
    outcome = Survival.learn(y, None, "hazards", None, None)
    assert not np.isin([*outcome.edges, *outcome.middles], days).any()


@pytest.mark.parametrize("link", ["hazards", "odds"])
def test_the_risks_at_the_edges_are_the_fitted_chances(link):
    model = AutoSurvival(link=link).fit(X, Y)
    outcome, scores = model.outcome_, model.decision_function(X)[:, None]
    fitted = outcome.link.chance(scores - outcome.thresholds[::-1])
    assert model.predict_risk(X, outcome.edges) == pytest.approx(fitted, rel=1e-12)
    assert (np.diff(model.predict_risk(X, np.linspace(0, 14, 200))) >= -1e-15).all()
    assert not np.isin([*outcome.edges, outcome.longest, model.horizon_], Y.years).any()
    assert f"by time {model.horizon_:g}" in " ".join(model.notes_)
    if link == "odds":
        assert fitted == pytest.approx(expit(scores - outcome.thresholds[::-1]))
        assert "odds_ratio_low" in steadfit.effects(model)


AWKWARD = {
    "yearly visits": Y.assign(years=12 * np.ceil(Y.years / 3)),
    "events at time zero": Y.assign(years=np.floor(Y.years)),
    "the longest is an event": Y.assign(died=Y.died | (Y.years == Y.years.max())),
    "no censoring": Y.assign(died=1),
    "all censored at the last event": Y.assign(years=np.ceil(Y.years).clip(upper=4)),
    "none after the first year": Y.assign(died=Y.died & (Y.years < 1)),
    "one event": Y.assign(died=Y.index == Y.years.argsort()[100]),
}


@pytest.mark.parametrize("y", AWKWARD.values(), ids=AWKWARD)
def test_awkward_times_give_kaplan_meiers_risks(y):
    noise = pd.DataFrame({"noise": np.random.default_rng(1).normal(size=len(y))})
    model = AutoSurvival().fit(noise, y)
    times = np.unique(np.quantile(y.years, [0, 0.3, 0.6, 0.9], method="lower"))
    observed = model.outcome_.follow_up(y).risk(np.ones(len(y)), times)
    assert model.predict_risk(noise, times).mean(axis=0) == pytest.approx(observed, abs=0.02)


CODINGS = {
    "array": (Y.to_numpy(), None),
    "records": (Surv.from_arrays(Y.died, Y.years, "cens", "t"), None),
    "booleans": (Y.assign(died=Y.died == 1), None),
    "words": (Y.assign(died=Y.died.map({0: "No", 1: "yes "})), None),
    "R": (Y.assign(died=Y.died + 1), None),
    "stated": (Y.assign(died=Y.died.map({0: "alive", 1: "Dead"})), "dead"),
    "reversed": (Y[["years"]].assign(censored=1 - Y.died), 0),
    "two kinds": (Y.assign(died=Y.died * (1 + Y.index % 2)), [1, 2]),
}


@pytest.mark.parametrize(("y", "event"), CODINGS.values(), ids=CODINGS)
def test_every_coding_gives_the_same_model_and_figures(model, y, event):
    other = AutoSurvival(horizon=5, event=event).fit(X, y)
    assert other.predict(X) == pytest.approx(model.predict(X))
    for given in (y, CODINGS["records"][0]):
        found = steadfit.evaluate(other, X, given).figures["model"]["c_index"]
        assert found == pytest.approx(model.score(X, Y))


def test_competing_outcomes_are_owned_up_to():
    y = Y.assign(died=np.where(Y.died, "dead", np.where(Y.index % 2, "alive", "transplant")))
    assert "overstated where they compete" in " ".join(AutoSurvival(event="dead").fit(X, y).notes_)


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (Y.rename(columns={"died": "censored"}), {}, "Say which value marks an event"),
        (Y.assign(died=Y.index % 3), {}, "Say which value marks an event"),
        (Y, {"event": "dead"}, "is never 'dead'"),
        (CODINGS["records"][0], {"event": False}, "marks its own events"),
        (Y[["died", "years"]], {}, "Give the time first"),
        (Y.years, {}, "two columns"),
        (Y[:-1], {}, "inconsistent"),
        (Y.assign(years=Y.years - 1), {}, "'years' is negative"),
        (Y.assign(years=Y.years.mask(Y.index == 3)), {}, "missing value at row 3"),
        (Y.assign(years=Y.years.mask(Y.index < 3, 9999)), {}, "is 9999 in 3 rows"),
        (Y.assign(died=0), {}, "No row has the event"),
        (Y, {"horizon": 16}, "beyond the follow-up"),
        (Y, {"link": "cox"}, "link must be one of"),
    ],
)
def test_a_doubtful_target_is_refused(y, options, message):
    with pytest.raises(InputError, match=message):
        AutoSurvival(**options).fit(X, y)


def test_no_risk_is_given_beyond_the_follow_up(model):
    with pytest.raises(InputError, match="beyond the follow-up"):
        model.predict_risk(X, [30])
    with pytest.raises(InputError, match="beyond the follow-up of these rows"):
        steadfit.evaluate(model, X[Y.years < 4], Y[Y.years < 4].assign(died=0))


def test_other_models_point_to_it():
    with pytest.raises(InputError, match="AutoSurvival"):
        steadfit.AutoRegressor().fit(X, CODINGS["records"][0])


def test_it_finds_an_effect_that_fades(model):
    assert "found no clear departure" in " ".join(model.notes_)
    rng = np.random.default_rng(0)
    years = rng.weibull(np.where(X.smokes, 0.6, 2.0)) * np.where(X.smokes, 3, 8)
    fading = AutoSurvival().fit(X, Y.assign(years=years.clip(max=10), died=years < 10))
    assert "not proportional in 'smokes' " in " ".join(fading.notes_)


def test_it_takes_side_information():
    privileged, weights = np.log(rate(X)).to_frame("marker"), 1 + X.index % 3
    fitted = AutoSurvival(horizon=5, shape="flexible", monotonic_cst={"age": 1}).fit(
        X, Y, weights, X_privileged=privileged, groups=X.index % 8
    )
    assert np.abs(fitted.predict(X) + np.expm1(-5 * rate(X))).mean() < 0.05
    older = pd.DataFrame({"age": range(30, 90), "smokes": 0})
    assert (np.diff(fitted.predict(older)) >= -1e-12).all()
    assert cross_val_score(AutoSurvival(), X, CODINGS["records"][0], cv=2).min() > 0.6


def test_it_takes_pairs_and_a_limit_on_columns():
    wide = X.assign(noise=np.random.default_rng(3).normal(size=len(X)))
    short = AutoSurvival(horizon=5, max_columns=2, interactions=[("age", "smokes")]).fit(wide, Y)
    assert sorted(short.preparation_.columns_) == ["age", "smokes"]
    assert np.abs(short.predict(X) + np.expm1(-5 * rate(X))).mean() < 0.05


def test_the_worst_loss_within_a_radius_is_attained():
    model = AutoSurvival(shape="linear").fit(X, Y)
    certificate = steadfit.certify(model, X, Y)
    worst, outcome = certificate.loss_distribution, model.outcome_
    scores = model.model_.decision_function(worst.X)[:, None]
    reached = worst.weights @ outcome.losses(scores, outcome.read(worst.y))
    assert reached == pytest.approx(certificate.loss, rel=1e-3)
    assert certificate.loss > steadfit.certify(model, X, Y, 0).loss
    assert "loss=" in repr(certificate)


def test_copies_are_no_further_evidence(model):
    twice = AutoSurvival(horizon=5).fit(pd.concat([X, X]), pd.concat([Y, Y]))
    assert twice.predict_interval(X) == pytest.approx(model.predict_interval(X))


@pytest.mark.parametrize("link", ["hazards", "odds"])
def test_evaluation_and_adapting_see_a_riskier_site(link):
    model = AutoSurvival(horizon=5, link=link).fit(X, Y)
    X_new, y_new = cohort(seed=1, faster=2)
    found = steadfit.evaluate(model, X_new, y_new, horizon=3)
    assert found.intervals["model"]["observed_over_expected"][0] > 1.2
    low, high = found.intervals["model"]["calibration_slope"]
    assert low < 1 < high
    assert "runs too low: by time 3" in found.findings[0]
    assert found.figures["model"]["brier"] == pytest.approx(
        steadfit.evaluate(AutoSurvival(horizon=3, link=link).fit(X, Y), X_new, y_new).figures[
            "model"
        ]["brier"]
    )
    adapted = steadfit.adapt(model, X_new, y_new)
    truth = -np.expm1(-10 * rate(X_new)).mean()
    assert adapted.predict(X_new).mean() == pytest.approx(truth, rel=0.1)
    assert (adapted.baseline_survival_ < model.baseline_survival_).all()


def test_a_comparison_has_cox_kaplan_meier_and_the_odds():
    found = steadfit.compare(X, Y, repeats=1, shapes=False)
    assert list(found.figures) == ["model", "ridge", "odds", "guess"]
    brier = found.to_frame()["brier"]
    assert brier["model"] == pytest.approx(brier["ridge"], rel=0.02)
    assert brier["odds"] != brier["model"] < 0.95 * brier["guess"]


def test_certificates_bound_the_risk_and_the_brier_score(model):
    shifted = [model.predict(X.assign(age=X.age + step)) for step in np.linspace(-3, 3, 7)]
    unlabelled = steadfit.certify(model, X, tolerances={"age": 3})
    ends = np.column_stack([np.min(shifted, axis=0), np.max(shifted, axis=0)])
    assert unlabelled.prediction_range == pytest.approx(ends, rel=1e-3)
    found = steadfit.certify(model, X, Y, tolerances={"age": 3})
    assert found.error_before == pytest.approx(
        steadfit.evaluate(model, X, Y).figures["model"]["brier"]
    )
    assert found.error > found.error_before
    older = steadfit.scenario(model, X, {"age": "+3"}, Y)
    assert older.after == pytest.approx(shifted[-1])


def test_a_certificates_brier_score_weighs_the_censored_rows_too(model):
    weights = np.where((Y.died == 0) & (Y.years < 5), 4.0, 1.0)
    found = steadfit.certify(model, X, Y, tolerances={"age": 3}, sample_weight=weights)
    scored = steadfit.evaluate(model, X, Y, sample_weight=weights)
    assert found.error_before == pytest.approx(scored.figures["model"]["brier"])


def test_a_certificate_gives_no_brier_score_beyond_the_follow_up(model):
    early = pd.DataFrame({"years": Y.years.clip(upper=3), "died": Y.died * (Y.years < 3)})
    with pytest.raises(InputError, match="No row is followed to time 5"):
        steadfit.certify(model, X, early, tolerances={"age": 3})


def test_adapting_takes_an_event_and_a_censored_time_for_no_copies(model):
    twice = pd.concat([Y[:30], Y[:30].assign(died=1 - Y.died)], ignore_index=True)
    rows = pd.concat([X[:30]] * 2, ignore_index=True)
    assert steadfit.adapt(model, rows, twice).adaptation_.n_rows == 60


@pytest.mark.parametrize("factor", [1, 12, 1 / 12])
def test_adapting_doubts_times_in_other_units(model, factor):
    adapted = steadfit.adapt(model, X[:80], Y[:80].assign(years=factor * Y.years[:80]))
    assert ("same meaning and units" in str(adapted.adaptation_)) == (factor != 1)


@pytest.mark.parametrize("factor", [365, 1 / 365])
def test_adapting_refuses_days_for_years(model, factor):
    with pytest.raises(InputError, match=r"over 20 times as .* in other units"):
        steadfit.adapt(model, X[:80], Y[:80].assign(years=factor * Y.years[:80]))
