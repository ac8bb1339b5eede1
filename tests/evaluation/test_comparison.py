import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config

from steadfit import InputError, SteadfitWarning
from steadfit.auto.table_model import fit_method
from steadfit.evaluation.comparison import compare, split_rounds
from steadfit.preparation.tasks import make_problem
from steadfit.validation.targets import TASKS
from tests.problems import clinic_comparison, clinic_problem, clinic_table


@pytest.mark.parametrize("task", TASKS)
def test_every_task_has_working_baselines_and_a_tie_is_called_a_tie(task):
    result = clinic_comparison(task)
    losses = {key: figures[result.main_figure] for key, figures in result.figures.items()}
    assert max(losses["ridge"], losses["l1"], losses["model"]) < 0.6 * losses["guess"]
    assert result.verdicts[0].startswith("A baseline is as good")
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["figures"] == result.figures
    assert sorted(result.rows) == list(range(90))
    assert result.predictions.truth.tolist() == result.problem.target.iloc[result.rows].tolist()


def test_held_out_predictions_come_from_the_other_rows_alone():
    problem = clinic_problem("regression")
    train, test = split_rounds(problem, 1, 0)[0][0]
    expected = fit_method(problem.rows(train), "wasserstein").predict(problem.rows(test).features)
    result = clinic_comparison("regression")
    np.testing.assert_allclose(result.predictions.predicted[: len(test)], expected)


@pytest.mark.filterwarnings("ignore:In a split")
def test_noise_is_not_sold_as_a_model():
    unrelated = clinic_problem("regression", seed=1).features
    result = compare(
        replace(clinic_problem("regression"), features=unrelated), "wasserstein", repeats=1
    )
    assert "not clearly better than a guess" in result.verdicts[0]


def test_groups_stay_whole_and_identical_rounds_count_once():
    problem = clinic_problem("binary", grouped=True)
    (folds,) = split_rounds(problem, 3, 0)
    assert sorted(problem.groups.iloc[test].unique().tolist() for _, test in folds) == [
        [site] for site in "abcd"
    ]
    many = replace(problem, groups=pd.Series(np.arange(90) // 6))
    rounds = split_rounds(many, 3, 0)
    assert len(rounds) == 3
    assert not any(set(train // 6) & set(test // 6) for folds in rounds for train, test in folds)


@pytest.mark.usefixtures("coarse_path")
@pytest.mark.parametrize(("informative", "words"), [(True, "columns help"), (False, "no evidence")])
def test_privileged_columns_face_their_controls(informative, words):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(120, 25))).add_prefix("x")
    signal = frame.sum(axis=1)
    frame["later"] = signal if informative else rng.normal(size=120)
    frame["y"] = signal + rng.normal(size=120) > 0
    result = compare(
        make_problem(frame, "y", privileged=["later"]), "privileged-subspace", repeats=1
    )
    assert list(result.titles) == ["model", "ridge", "l1", "shuffled", "unprivileged", "guess"]
    assert words in result.verdicts[1]


def test_workers_report_progress_and_give_the_serial_result():
    steps = []
    with parallel_config(backend="loky", n_jobs=2):
        result = compare(
            clinic_problem("regression"),
            "wasserstein",
            repeats=1,
            progress=lambda *step: steps.append(step),
        )
    assert result.to_dict() == clinic_comparison("regression").to_dict()
    assert steps == [(done, 5) for done in range(6)]


def test_a_rare_class_is_survived_and_reported():
    frame = clinic_table("multiclass", n_rows=50)
    frame.loc[0, "y"] = "rare"
    with pytest.warns(SteadfitWarning, match="'rare' has 1 row"):
        result = compare(make_problem(frame, "y", ignore=["later"]), "gmlvq", repeats=1)
    assert np.isfinite([figures["log_loss"] for figures in result.figures.values()]).all()
    assert "no figure covers 'rare'" in result.notes[0]


def test_too_little_to_compare_is_refused():
    with pytest.raises(InputError, match="at least 10 rows"):
        compare(clinic_problem("binary", n_rows=9))
    with pytest.raises(InputError, match="at least three groups"):
        compare(make_problem(clinic_table("binary"), "y", group="ward"))
    with pytest.raises(InputError, match="repeats must be"):
        compare(clinic_problem("binary"), repeats=0)
