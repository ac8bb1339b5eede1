"""The pages of stress tests and batch checks, in a browser."""

import numpy as np
import pytest

from steadfit import AutoClassifier, adapt, certify, check, scenario, write_report
from steadfit.report.blocks import LeftOut
from steadfit.report.check_page import _shares
from steadfit.report.stress_pages import stress_section
from steadfit.report.writing import page_for
from steadfit.shift.column_harms import column_harms
from tests.problems import AWKWARD_CLASSES, AWKWARD_COLUMNS
from tests.report.test_browser import LAYOUT_FAULTS, browser  # noqa: F401
from tests.shift.loans import loan_model, loans

pytestmark = pytest.mark.filterwarnings("ignore::steadfit.SteadfitWarning")


def pages_of(model, X, y):
    age, income, job = X.columns[:3]
    spoiled = X.assign(**{income: X[income] / 1000, job: X[job].where(X.index > 60, "<b>new")})
    results = [
        scenario(model, X, {income: "-20%", age: "+5"}, y),
        certify(model, X, y, tolerances={income: "20%", job: "any"}, share=0.2),
        column_harms(model, X, y),
    ]
    pages = [page_for(model, result, source="new.csv") for result in results]
    return [*pages, page_for(model, check(model, spoiled), source="new.csv", notes=["A note."])]


def awkward_pages():
    X, y = loans("multiclass")
    X = X.iloc[:, :5].set_axis(AWKWARD_COLUMNS, axis="columns")
    y = np.array(AWKWARD_CLASSES)[y.factorize()[0]]
    return pages_of(AutoClassifier().fit(X, y), X, y)


@pytest.mark.parametrize("task", ["binary", "regression", "awkward"])
def test_nothing_overlaps_or_spills_and_text_stays_text(browser, task):  # noqa: F811
    pages = awkward_pages() if task == "awkward" else pages_of(loan_model(task), *loans(task))
    tab = browser.new_page(offline=True)
    for page in pages:
        tab.set_content(page.html())
        assert tab.evaluate(LAYOUT_FAULTS) == []
        assert tab.locator("svg").count() > 0
        assert tab.locator("script, main i, section b").count() == 0
    tab.close()


@pytest.mark.parametrize("column", ["age", "income", "job", "married", "debt", "opened"])
def test_the_bars_of_a_column_hold_every_row_once(column):
    X = loans(seed=1)[0].eval("age = age + 30")
    shares = _shares(check(loan_model(), X).tally.columns[column], is_date=column == "opened")
    assert shares.sum().tolist() == pytest.approx([1, 1])
    assert column != "debt" or shares["batch"]["exactly 0"] == np.mean(X["debt"] == 0)


def test_the_models_section_leads_with_the_most_harmful_column():
    X, y = loans()
    section = stress_section(loan_model(shape="curves"), X, y)
    assert section.text.startswith("Errors in 'age' can do the most harm.")
    assert isinstance(stress_section(loan_model(), X, y.replace("bad", "lost")), LeftOut)


def test_write_report_takes_each_kind_of_result(tmp_path):
    model, (X, y) = loan_model("binary", "curves"), loans("binary", 80, seed=1)
    table = X.assign(truth=y)
    new = adapt(model, table, "truth")
    for words, result in {
        "falls by 20%": scenario(model, table, {"income": "-20%"}, "truth"),
        "predicted wrongly": certify(model, table, "truth", tolerances={"income": "20%"}),
        "Which columns have moved?": check(model, X),
        "Adapted to 80 rows": new.adaptation_,
    }.items():
        write_report(new, result, tmp_path / "page.html")
        assert words in (tmp_path / "page.html").read_text(encoding="utf-8")
