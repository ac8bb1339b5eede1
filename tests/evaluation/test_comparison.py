import json
import re
from dataclasses import replace
from operator import floordiv, mod

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from scipy.spatial.distance import cdist

from steadfit import AutoClassifier, InputError, Judgements, SteadfitWarning
from steadfit.auto.table_model import fit_method
from steadfit.baselines.rows import BaselineRows
from steadfit.evaluation.compare import compare, compare_method
from steadfit.evaluation.splits import Units, split_notes, split_rounds
from steadfit.outcomes import OUTCOMES
from steadfit.preparation.tasks import make_problem
from tests.problems import clinic_comparison, clinic_problem, clinic_table


@pytest.mark.parametrize("task", OUTCOMES)
def test_every_task_has_working_baselines_and_a_tie_is_called_a_tie(task):
    result = clinic_comparison(task)
    losses = {key: figures[result.main_figure] for key, figures in result.figures.items()}
    assert max(losses["ridge"], losses["l1"], losses["model"]) < 0.6 * losses["guess"]
    assert result.verdicts[0].startswith("A baseline is as good")
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["figures"] == result.figures
    assert sorted(result.rows) == list(range(90))
    assert result.assessment.truth.tolist() == result.problem.target.iloc[result.rows].tolist()


def test_held_out_predictions_come_from_the_other_rows_alone():
    problem = clinic_problem("regression")
    train, test = split_rounds(problem, None, 1, 0)[0][0]
    expected = fit_method(problem.rows(train), "wasserstein").predict(problem.rows(test).features)
    result = clinic_comparison("regression")
    np.testing.assert_allclose(result.assessment.predicted[: len(test)], expected)


@pytest.mark.filterwarnings("ignore:In a split")
def test_noise_is_not_sold_as_a_model():
    unrelated = clinic_problem("regression", seed=1).features
    result = compare_method(
        replace(clinic_problem("regression"), features=unrelated), "wasserstein", repeats=1
    )
    assert "not clearly better than a guess" in result.verdicts[0]
    assert result.findings == result.verdicts


def test_groups_stay_whole_and_identical_rounds_count_once():
    problem = clinic_problem("binary", grouped=True)
    (folds,) = split_rounds(problem, Units().kept_whole(problem), 3, 0)
    assert sorted(problem.groups.iloc[test].unique().tolist() for _, test in folds) == [
        [site] for site in "abcd"
    ]
    many = replace(problem, groups=pd.Series(np.arange(90) // 6))
    rounds = split_rounds(many, Units().kept_whole(many), 3, 0)
    assert len(rounds) == 3
    assert not any(set(train // 6) & set(test // 6) for folds in rounds for train, test in folds)


@pytest.mark.usefixtures("coarse_path")
@pytest.mark.parametrize(("informative", "words"), [(True, "columns help"), (False, "no evidence")])
def test_privileged_columns_face_their_controls(informative, words):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(160, 25))).add_prefix("x")
    signal = frame.sum(axis=1)
    frame["later"] = signal if informative else rng.normal(size=160)
    frame["y"] = signal + rng.normal(size=160) > 0
    result = compare_method(
        make_problem(frame, "y", privileged=["later"]), "privileged-subspace", repeats=1
    )
    assert list(result.titles) == ["model", "ridge", "l1", "shuffled", "unprivileged", "guess"]
    assert words in result.verdicts[1]


def test_workers_report_progress_and_give_the_serial_result(bent):
    steps = []
    with parallel_config(backend="loky", n_jobs=2):
        result = compare_method(
            bent.problem, shape="linear", repeats=1, progress=lambda *step: steps.append(step)
        )
    assert result.to_dict() == bent.to_dict()
    assert steps == [(done, 5) for done in range(6)]


def test_a_rare_class_is_survived_and_reported():
    frame = clinic_table("multiclass", n_rows=50)
    frame.loc[0, "y"] = "rare"
    with pytest.warns(SteadfitWarning, match="'rare' has 1 row"):
        result = compare_method(make_problem(frame, "y", ignore=["later"]), "gmlvq", repeats=1)
    assert np.isfinite([figures["log_loss"] for figures in result.figures.values()]).all()
    assert "no figure covers 'rare'" in result.remarks[0]


def test_too_little_to_compare_is_refused():
    with pytest.raises(InputError, match="at least 10 rows"):
        compare_method(clinic_problem("binary", n_rows=9))
    with pytest.raises(InputError, match="at least three groups"):
        compare_method(make_problem(clinic_table("binary"), "y", group="ward"))
    with pytest.raises(InputError, match="repeats must be"):
        compare_method(clinic_problem("binary"), repeats=0)


def bent_table(n_rows=100):
    """A U-shaped effect, and a long tail that the linear model tames."""
    rng = np.random.default_rng(0)
    dose, size = rng.uniform(-2, 2, n_rows), rng.normal(size=n_rows)
    y = dose**2 + 0.5 * size + 0.3 * rng.normal(size=n_rows)
    return pd.DataFrame({"dose": dose, "income": np.exp(2 * size), "y": y})


@pytest.fixture(scope="module")
def bent():
    return compare(bent_table(), "y", shape="linear", repeats=1)


def test_a_bent_effect_calls_for_curves_and_the_baselines_ignore_the_shape(bent):
    assert list(bent.titles) == ["model", "ridge", "l1", "trees", "curves", "flexible", "guess"]
    assert bent.best_shape == bent.to_dict()["best_shape"] == "curves"
    assert "fit it with shape='curves'" in bent.verdicts[-1]
    table = bent.to_frame()
    assert table["rmse"]["trees"] < 0.6 * table["rmse"]["ridge"]
    assert table["outcome"]["curves"] == "worse"
    curved = compare(bent_table(), "y", shapes=False, repeats=1)
    assert curved.shape == "curves"  # the default
    assert list(curved.figures) == ["model", "ridge", "l1", "guess"]
    assert curved.figures["model"] == bent.figures["curves"]
    assert curved.figures["ridge"] == bent.figures["ridge"]


def test_columns_may_be_named_or_given():
    frame, quick = clinic_table("regression"), {"method": "privileged-subspace", "repeats": 1}
    expected = clinic_comparison("regression", quick["method"], grouped=True, privileged=True)
    named = compare(frame, "y", groups="site", X_privileged=["later"], **quick)
    X = frame.drop(columns="site").set_axis([0] * 90)  # it still holds the other two
    given = compare(X, frame["y"], groups=frame["site"], X_privileged=frame[["later"]], **quick)
    assert named.to_dict() == given.to_dict() == expected.to_dict()
    assert "Privileged columns shuffled" in str(named)


def test_the_baselines_decide_at_the_models_threshold():
    result = compare_method(
        clinic_problem("binary"), "wasserstein", repeats=1, positive="no", threshold=0.002
    )
    plain = clinic_comparison("binary").figures
    for key in ("model", "ridge", "l1"):
        assert result.figures[key]["log_loss"] == plain[key]["log_loss"]
        assert result.figures[key]["accuracy"] < plain[key]["accuracy"] - 0.1
    assert result.to_dict()["held_out"]["figures"]["sensitivity"] > 0.97


@pytest.mark.usefixtures("coarse_path")
def test_weights_count_in_the_fits_and_in_the_figures():
    problem = clinic_problem("regression")
    spoiled, weights = problem.target.copy(), np.ones(90)
    spoiled[::3], weights[::3], weights[0] = 50.0, 1e-7, 0
    result = compare(
        problem.features, spoiled, sample_weight=weights, method="wasserstein", repeats=1
    )
    assert max(result.figures[key]["rmse"] for key in ("model", "ridge", "l1")) < 1.1
    assert result.figures["guess"]["rmse"] < 3
    assert sorted(result.rows) == list(range(1, 90))


@pytest.mark.usefixtures("coarse_path")
@pytest.mark.parametrize(
    ("informative", "words"), [(True, "judgements (help|beat)"), (False, "no evid")]
)
def test_judgements_face_their_controls(informative, words):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(60, 20)), index=np.arange(60) + 500).add_prefix("x")
    signal = frame.sum(axis=1).to_numpy()
    judged = signal if informative else rng.normal(size=60)
    triplets = np.array([rng.choice(60, 3, replace=False) for _ in range(300)])
    wrong = np.abs(judged[triplets[:, 1:]] - judged[triplets[:, :1]]).argmin(axis=1) == 1
    triplets[wrong] = triplets[wrong][:, [0, 2, 1]]
    result = compare(
        frame,
        signal + 3 * rng.normal(size=60),
        method="dd-dro-triplets",
        judgements=Judgements(triplets=[*(triplets + 500), (500, 501, 9)]),
        repeats=1,
    )
    assert list(result.titles)[3:] == ["shuffled_judgements", "unjudged", "guess"]
    assert re.search(words, result.verdicts[1])
    assert [note for note in result.notes if "no row has" in note] == [
        "Left out 1 of the 301 judgements: no row has the id 9."
    ]


def test_a_fault_of_the_call_is_not_blamed_on_a_split():
    frame = clinic_table("binary")
    with pytest.raises(InputError, match=r"^The method wasserstein cannot take curves"):
        compare(frame, "y", method="wasserstein", shape="curves")
    with pytest.raises(InputError, match=r"use evaluate\(model, X, y\)"):
        compare(AutoClassifier(), frame)


@pytest.mark.parametrize("subjects", [False, True])
def test_no_subject_or_copy_lies_on_both_sides_of_any_split(subjects, monkeypatch):
    rng, cases = np.random.default_rng(0), np.repeat(np.arange(30), 3)
    X = pd.DataFrame(rng.normal(size=(30, 2))[cases], columns=["a", "b"])
    if subjects:
        X = (X + rng.normal(0, 1e-6, X.shape)).assign(patient=1001 + cases)
    distances, folds = [], BaselineRows.folds

    def watched(rows, count):
        found = folds(rows, count)
        distances.extend(cdist(rows.X[train], rows.X[test]).min() for train, test in found)
        return found

    monkeypatch.setattr(BaselineRows, "folds", watched)
    result = compare(X, (np.arange(30) % 2)[cases], repeats=1, shapes=False)
    assert min(distances) > 1e-3
    assert result.design.endswith("kept together")
    assert result.assessment.units.max() == 29
    for train, test in split_rounds(result.problem, Units.of(result.problem).codes, 1, 0)[0]:
        assert not set(cases[train]) & set(cases[test])
        assert result.problem.target.iloc[test].mean() == 0.5


def test_groups_that_share_a_case_are_joined_unless_too_few_would_be_left():
    problem, units = clinic_problem("binary"), Units(np.arange(90) // 2, "copies of a row")
    sites, years = (
        replace(problem, groups=pd.Series(x(np.arange(90), 3))) for x in (floordiv, mod)
    )
    assert units.kept_whole(sites).tolist() == (np.arange(90) // 6).tolist()
    (folds,) = split_rounds(years, units.kept_whole(years), 1, 0)
    assert len(folds) == 3
    assert "The groups cut across copies of a row" in split_notes(years, units, folds)[-1]


@pytest.mark.filterwarnings("ignore::steadfit.SteadfitWarning")
def test_compare_honours_what_a_frame_or_its_target_says_to_trust():
    dose = np.random.default_rng(0).normal(size=40)
    table = pd.DataFrame({"dose": dose, "y": 2 * dose})
    quick = {"method": "wasserstein", "repeats": 1}
    with pytest.raises(InputError, match="read straight off 'dose'"):
        compare(table, "y", **quick)
    table.attrs["trust"] = ["dose"]
    assert compare(table, "y", **quick).problem.features.attrs["trust"] == ["dose"]
    y = pd.Series(np.append(dose[1:], 9999), name="y")
    with pytest.raises(InputError, match="far from its other values"):
        compare(table[["dose"]], y, **quick)
    y.attrs["trust"] = ["y"]
    assert compare(table[["dose"]], y, **quick).problem.target.max() == 9999


def test_compare_refuses_a_setting_that_no_model_has():
    with pytest.raises(TypeError, match=r"compare\(\) got an unexpected keyword argument 'shpe'"):
        compare(pd.DataFrame({"x": range(20)}), range(20), shpe="linear")
