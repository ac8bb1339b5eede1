import html
import re

import matplotlib as mpl
import pytest

from steadfit import certify
from steadfit.auto.table_model import fit_method
from steadfit.evaluation.evaluation import evaluate
from steadfit.report.page import render_page
from tests.problems import clinic_problem, clinic_table

LINEAR = ["results", "mistakes", "coefficients", "metric", "radius", "certificate", "data"]


def words(page):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", page)).split())


@pytest.mark.parametrize(
    ("name", "absent", "phrase"),
    [
        ("binary", ["metric"], "A baseline is as good"),
        ("ordinal", ["metric"], "Predicted Actual low mid high"),
        ("regression", ["metric"], "Predicted and actual values"),
        ("grouped", [], "Results by group site Rows"),
        ("grouped", [], "Privileged columns shuffled"),
        ("auto", [], "The metrics that were tried"),
        ("prototypes", ["coefficients", "radius", "certificate"], "predicts by distance"),
        ("neighbors", LINEAR[2:6], "They need the training rows"),
        ("crowded", [], "The commonest mistakes"),
    ],
)
def test_a_page_has_the_sections_that_apply_and_explains_the_rest(pages, name, absent, phrase):
    page = pages[name]
    assert re.findall(r'<section id="(\w+)"', page) == [key for key in LINEAR if key not in absent]
    assert phrase in words(page)
    assert not absent or "Not in this report" in page
    assert ("not a confidence bound" in page) == ("certificate" not in absent)
    assert not re.search(r"\b(nan|inf|None)\b", words(page.partition("<body>")[2]))


@pytest.fixture(scope="module")
def model():
    return fit_method(clinic_problem("binary"), "wasserstein")


def test_the_numbers_on_the_page_are_the_models(model):
    new = clinic_table("binary", seed=1)
    text = words(render_page(model, evaluate(model, new)))
    truth, said = new["y"] == "yes", model.predict(new) == "yes"
    counts = [((truth == a) & (said == b)).sum() for a in (False, True) for b in (False, True)]
    assert "Actual no yes no {} {} yes {} {}".format(*counts) in text
    assert f"Accuracy {(truth == said).mean():.1%}" in text
    formula = model.preparation_.encodings_[0].formulas[0]
    assert f"dose {formula} {model.coef_[0, 0]:+.4g}" in text
    assert f"Intercept 1 {model.intercept_[0]:+.4g}" in text
    assert "leans most on 'dose', 'age'" in text
    assert f"30.0% {certify(model, new, new['y'], 0.0).radius_at_error(0.3):.2g}" in text


def test_unseen_labels_and_absent_classes_lead_the_page(model):
    new = clinic_table("binary", seed=1).replace({"y": {"yes": "unsure"}})
    head = words(render_page(model, evaluate(model, new)).partition("</header>")[0])
    assert "never saw 'unsure'" in head
    assert "can predict 'yes', which no row" in head


def test_the_page_ignores_and_keeps_the_users_matplotlib_settings(model):
    results = evaluate(model, clinic_table("binary", seed=1))
    plain = render_page(model, results)
    with mpl.rc_context({"text.usetex": True, "font.size": 30}):
        assert render_page(model, results) == plain
        assert mpl.rcParams["font.size"] == 30
