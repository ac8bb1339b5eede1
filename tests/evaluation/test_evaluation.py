import json

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, log_loss, roc_auc_score

from steadfit import InputError
from steadfit.auto.table_model import fit_method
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
    chances = model.predict_proba(new)
    assert evaluate(model, new).figures["model"] == pytest.approx(
        {
            "log_loss": log_loss(new["y"], chances),
            "accuracy": accuracy_score(new["y"], model.predict(new)),
            "auc": roc_auc_score(new["y"], chances[:, 1]),
        }
    )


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
    model, new = fit_method(make_problem(graded(0), "y"), "wasserstein"), graded(1)
    new.loc[:9, "y"] = 3
    expected = np.abs(model.predict(new) - new["y"]).mean()
    assert evaluate(model, new).figures["model"]["rank_error"] == pytest.approx(expected)


def test_a_table_that_cannot_be_scored_is_refused(model):
    with pytest.raises(InputError, match="no label is shared"):
        evaluate(model, graded(1))
    with pytest.raises(InputError, match="no column 'y'"):
        evaluate(model, graded(1).drop(columns="y"))
