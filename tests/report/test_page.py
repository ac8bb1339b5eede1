import html
import re
from dataclasses import replace

import matplotlib as mpl
import numpy as np
import pytest

from steadfit import InputError, SteadfitWarning, WassersteinClassifier, certify, check, read_table
from steadfit.auto.table_model import fit_method
from steadfit.evaluation.evaluation import evaluate
from steadfit.report.model_page import model_page
from steadfit.report.notes import shareable
from steadfit.report.writing import page_for, write_report
from tests.problems import clinic_comparison, clinic_problem, clinic_table

RESULTS = ["cohort", "results", "calibration", "sample", "mistakes", "decisions"]
INSIDE = ["effects", "card", "stress", "coefficients", "metric", "radius", "certificate"]


def words(page):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", page)).split())


@pytest.mark.parametrize(
    ("name", "absent", "phrase"),
    [
        ("binary", ["metric"], "A baseline is as good"),
        ("ordinal", ["metric", "sample"], "Predicted Actual low mid high"),
        ("regression", ["metric"], "Predicted and actual values"),
        ("grouped", [], "Results by group site Rows"),
        ("grouped", [], "Privileged columns shuffled"),
        ("auto", [], "The metrics that were tried"),
        (
            "prototypes",
            ["effects", "card", "coefficients", "stress", "radius", "certificate"],
            "predicts by distance",
        ),
        ("neighbors", INSIDE, "They need the training rows"),
        ("crowded", ["card", "radius"], "The commonest mistakes"),
    ],
)
def test_a_page_has_the_sections_that_apply_and_explains_the_rest(pages, name, absent, phrase):
    page = pages[name]
    absent = absent + ["decisions"] * (name not in ("binary", "auto", "neighbors"))
    absent += ["sample"] * (name in ("auto", "prototypes", "neighbors", "crowded"))
    expected = [key for key in [*RESULTS, *INSIDE, "data"] if key not in absent]
    assert re.findall(r'<section id="(\w+)"', page) == expected
    assert phrase in words(page)
    assert not set(absent) & set(INSIDE) or "Not in this report" in page
    assert ("not a confidence bound" in page) == ("certificate" not in absent)
    assert not re.search(r"\b(nan|inf|None)\b", words(page.partition("<body>")[2]))


@pytest.fixture(scope="module")
def model():
    return fit_method(clinic_problem("binary"), "wasserstein")


def test_the_numbers_on_the_page_are_the_models(model):
    new = clinic_table("binary", seed=1)
    text = words(model_page(model, evaluate(model, new)).html())
    truth, said = new["y"] == "yes", model.predict(new) == "yes"
    counts = [((truth == a) & (said == b)).sum() for a in (False, True) for b in (False, True)]
    assert "Actual no yes no {} {} yes {} {}".format(*counts) in text
    assert f" {(truth == said).mean():.1%} " in text
    formula = model.preparation_.encodings_[0].formulas[0]
    assert f"dose {formula} {model.coef_[0, 0]:+.4g}" in text
    assert f"Intercept 1 {model.intercept_[0]:+.4g}" in text
    assert "leans most on 'dose', 'age'" in text
    assert f"30.0% {certify(model, new, new['y'], 0.0).radius_at_error(0.3):.2g}" in text


def test_unseen_labels_and_absent_classes_lead_the_page(model):
    new = clinic_table("binary", seed=1).replace({"y": {"yes": "unsure"}})
    head = words(model_page(model, evaluate(model, new)).html().partition("</header>")[0])
    assert "never saw 'unsure'" in head
    assert "can predict 'yes', which no row" in head


def test_the_page_ignores_and_keeps_the_users_matplotlib_settings(model):
    results = evaluate(model, clinic_table("binary", seed=1))
    plain = model_page(model, results).html()
    with mpl.rc_context({"text.usetex": True, "font.size": 30}):
        assert model_page(model, results).html() == plain
        assert mpl.rcParams["font.size"] == 30


def test_the_first_screen_has_the_intervals_the_constants_and_the_warnings(model, tmp_path):
    new = clinic_table("binary", seed=1)
    new["age"] *= 1000
    with pytest.warns(UserWarning, match="capped"):
        write_report(model, new, "y", tmp_path / "page.html", by="site")
    with pytest.warns(UserWarning, match="capped"):
        result = evaluate(model, new, by="site")
    head, _, body = map(words, (tmp_path / "page.html").read_text("utf-8").partition("</header>"))
    guess, constant = (result.figures[key]["auc"] for key in ("guess", "constant"))
    assert "interval {:.3f} to {:.3f}".format(*result.intervals["model"]["auc"]) in head
    assert f"training's guess {guess:.3f} best constant here {constant:.3f}" in head
    assert "runs too low" in head
    assert "were capped in 'age'" in head
    part = result.breakdown.loc["site", "c"]
    assert f"c {part['rows']:.0f} {part['log_loss']:.3f} {part['log_loss_low']:.3f} to" in body


def test_a_comparison_is_written_only_with_its_own_model(model, tmp_path):
    path = tmp_path / "page.html"
    write_report(model, clinic_comparison("binary"), path)
    assert "Tuned ridge" in path.read_text("utf-8")
    with pytest.raises(InputError, match="task is 'binary', but the comparison's is 'ordinal'"):
        write_report(model, clinic_comparison("ordinal"), path=path)
    with pytest.raises(InputError, match="needs a path"):
        write_report(model, clinic_table("binary"), "y")


def test_a_bare_model_without_probabilities_gets_the_sections_that_it_can_fill():
    new = clinic_table("binary")[["dose", "noise", "y"]]
    bare = WassersteinClassifier(loss="hinge", radius=0.1).fit(new[["dose", "noise"]], new["y"])
    page = model_page(bare, evaluate(bare, new, "y")).html()
    assert re.findall(r'<section id="(\w+)"', page) == ["results", "mistakes", "decisions"]
    assert "gives no probabilities" in page


def shown_of(note, model):
    return shareable([note], model)[0]


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ("a,b\n1,2\n3,5\n4,9\n\nAsk Ann O'Neil,\n", "Neil"),
        ("a,b\nAnn Lee,1\nANN LEE,2\nx,3\n", "Lee"),
        ("a,b\nJan-24,1\nFeb-03,2\nMar-28,3\n", "Jan-24"),
        ("a;b\n4.517;1,5\n17;2,25\n", "4.517"),
        ("a,b\n02134,1\n17005,2\n", "02134"),
    ],
)
def test_a_page_leaves_out_the_cell_that_reading_quotes(model, text, cell, tmp_path):
    (path := tmp_path / "table.csv").write_text(text)
    with pytest.warns(SteadfitWarning, match=cell) as said:
        read_table(path)
    assert cell.lower() not in shown_of(" ".join(str(x.message) for x in said), model).lower()


@pytest.mark.parametrize("column", ["dose", "ward"])
def test_a_page_leaves_out_the_cell_that_predicting_quotes(model, column):
    X = clinic_problem("binary").features.astype({column: object})
    X.loc[3, column] = "see Dr O'Neil"
    (note,) = model.preparation_.findings(X)
    assert "Neil" in note
    assert column in shown_of(note, model)
    assert "Neil" not in shown_of(note, model)


def test_a_page_keeps_a_usual_mark(model):
    assert shown_of(note := "In 'dose', read 'none' as missing.", model) == note


def test_no_page_shows_what_a_note_of_any_kind_quotes(model):
    problem, notes = clinic_problem("binary"), ["In 'ward', nobody knows 'NHS-4471'."]
    X = problem.features.assign(dose=np.r_[73_519.37, problem.features["dose"][1:]])
    scored = replace(evaluate(model, problem.features, problem.target), warnings=tuple(notes))
    for result in scored, check(model, X):
        text = words(page_for(model, result, notes=notes).html())
        assert "In 'ward', nobody knows '…'." in text
        assert "NHS" not in text
    assert "values reach about 70000," in text
