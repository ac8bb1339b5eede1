"""What a statistician who reviews the page looks for."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

import steadfit as sf
from steadfit.auto.table_model import fit_method
from steadfit.evaluation.verdicts import ShapeChoice
from steadfit.figures.sample_size import rows_for_events
from steadfit.preparation.tasks import make_problem
from steadfit.report.card_section import card_figures, card_page
from steadfit.report.cohort_section import cohort_section
from steadfit.report.model_page import _data_notes
from steadfit.report.sample_section import sample_section
from tests.problems import clinic_comparison, clinic_problem, clinic_table
from tests.report.test_page import words


@pytest.mark.parametrize("name", ["binary", "ordinal", "regression", "auto"])
def test_each_headline_figure_has_an_interval_and_none_is_accuracy(pages, name):
    head = words(pages[name].partition("</header>")[0].partition("<body>")[2])
    found = re.findall(r"(\S+) 95% interval (\S+) to (\S+)", head)
    assert len(found) == 3
    assert all(float(low) <= float(value) <= float(high) for value, low, high in found)
    assert "Accuracy" not in head


def test_the_auc_has_one_value(pages):
    result = clinic_comparison("binary")
    mean, pooled = result.figures["model"]["auc"], result.assessment.estimates["auc"].value
    assert f"{mean:.3f}" != f"{pooled:.3f}"
    assert set(re.findall(r"AUC (?:is )?(0\.\d+)", words(pages["binary"]))) == {f"{mean:.3f}"}


def test_every_exhibit_takes_a_leading_figure_from_the_mean_of_the_splits():
    result = clinic_comparison("binary")
    assert {
        x: result.reported.estimates[x].value for x in result.figures["model"]
    } == result.figures["model"]


def test_ordered_classes_have_a_slope_at_each_cut(pages):
    assert re.search(r"odds proportional\?.*Above low \d.*Above mid \d", words(pages["ordinal"]))


def test_the_cohort_counts_events_and_gaps_and_withholds_small_cells():
    table = clinic_table("binary", 200)[["age", "ward", "y"]]
    table.loc[table.index[table.y == "yes"][:6], "ward"] = "north"
    table.loc[table.index[table.y == "no"][:3], "ward"] = ["north", "Ann's", "Ann's"]
    problem = make_problem(table, "y")
    (found,) = cohort_section(fit_method(problem, shape="linear"), problem).blocks
    lines, cases = {name: cells for name, *cells in found.rows}, table[table.y == "yes"]
    assert found.header[3] == f"y = yes ({len(cases)})"
    assert lines["ward = east"][2].startswith(f"{sum(cases.ward == 'east')} (")
    assert lines["age"][-1].startswith(f"{table.age.isna().sum()} (")
    assert float(lines["age"][2].split()[0]) == pytest.approx(cases.age.median(), abs=1)
    assert lines["ward = north"][:3] == ["7 (4%)", "–", "–"]
    assert lines["ward: other"][0] == "under 5"
    assert "Ann" not in str(found.rows)


def test_rileys_criteria_rest_on_the_held_out_fit_and_the_chart_shows_no_row(monkeypatch):
    result, plots = clinic_comparison("binary"), []
    monkeypatch.setattr(
        "steadfit.report.sample_section.draw_plot", lambda _, plot: plots.append(plot)
    )
    problem = result.problem
    refits = sf.stability(fit_method(problem, shape="linear"), problem.features, problem.target, 3)
    section = sample_section(result, refits)
    share = np.mean(problem.target == "yes")
    null = -share * np.log(share) - (1 - share) * np.log(1 - share)
    r2 = 1 - np.exp(2 * (result.assessment.figures["log_loss"] - null))
    inputs = len(sf.TablePreparation().fit(problem.features).get_feature_names_out())
    assert f"ask for {max(rows_for_events(inputs, share, r2).rows.values())} rows" in section.text
    assert len(drawn := plots[0].marks[0][1]) == 9  # ten rows to a mark
    assert not np.isin(drawn, refits.prediction).any()


@pytest.mark.parametrize(("noise", "advised"), [(0.05, False), (0.002, True)])
def test_a_bolder_shape_is_advised_only_if_the_rows_show_its_gain(noise, advised):
    level, wobble = np.full(15, 0.5), noise * np.resize([1, -1], 15)
    losses = {"linear": level, "model": level, "flexible": level - 0.04 + wobble}
    choice = ShapeChoice.of(losses, "curves", 0.25)
    assert choice.simplest == "flexible"
    assert ("fit it with" in choice.verdict("log-loss", "curves")) == advised


def test_the_notes_on_privileged_columns_are_one_and_defer_to_the_comparison():
    model = fit_method(clinic_problem("binary", privileged=True), shape="linear")
    lines = _data_notes(model, clinic_comparison("binary"), [])[-1].lines
    (note,) = [line for line in lines if "privileged" in line]
    assert "earned" in note
    assert note.endswith("only the comparison above tests whether they help.")


@pytest.fixture(scope="module")
def tumours():
    """Training has grades 2 and 3 only."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"grade": rng.integers(2, 4, 120), "size": rng.integers(0, 3, 120)})
    y = pd.DataFrame({"years": rng.exponential(np.exp(3 - X.sum(axis=1))), "died": [1, 1, 0] * 40})
    X["size"] = np.array(["<=20", "20-50", ">50"])[X["size"]]
    return sf.AutoSurvival(shape="linear").fit(X, y), X, y


def test_a_card_has_a_band_for_every_grade_and_lists_ranges_in_order(tumours):
    bands = sf.points(tumours[0]).table.groupby("column").band.agg(list)
    assert bands["grade"] == ["< 3", "≥ 3", "missing"]
    assert bands["size"][:3] == ["<=20", "20-50", ">50"]


def test_a_card_for_times_is_headed_by_both_columns(tumours):
    assert card_page(sf.points(tumours[0])).subject == "years and died"


def test_the_cohort_counts_each_grade_and_lists_ranges_in_order(tumours):
    model, X, y = tumours
    with pytest.warns(sf.SteadfitWarning, match="only 2 and 3: 12 of 120 lie outside") as warned:
        result = sf.evaluate(model, X.assign(grade=[1] * 12 + [2] * 90 + [3] * 18), y)
    assert warned[0].filename == __file__
    (found,) = cohort_section(model, result.problem).blocks
    assert found.rows[1][:2] == ["grade = 1", "12 (10%)"]
    assert [row[0] for row in found.rows[4:]] == ["size = <=20", "size = 20-50", "size = >50"]


def test_a_validation_of_times_scores_the_card_itself(tumours):
    model, X, y = tumours
    card, result = sf.points(model), sf.evaluate(model, X, y)
    (table,) = card_figures(card, result)
    expected = result.figures["model"]["observed_over_expected"] * model.predict(X).sum()
    assert table.rows[0][-1].value == f"{expected / card.predict(X).sum():.3f}"
    assert not card_figures(card, sf.evaluate(model, X, y, horizon=model.horizon_ / 2))
    assert result.text().startswith("Predicting 'years' and 'died' in")
    with pytest.raises(sf.InputError, match="points=True"):
        sf.evaluate(card, X, y)


@pytest.mark.parametrize("positive", ["yes", "no"])
def test_a_validation_of_two_classes_scores_the_card_itself(positive):
    table = clinic_table("binary", 200)[["age", "dose", "y"]]
    X, y = table[100:], table.y[100:]
    model = sf.AutoClassifier(shape="linear", positive=positive)
    card = sf.points(model.fit(table[["age", "dose"]][:100], table.y[:100]))
    (found,) = card_figures(card, result := sf.evaluate(model, X, y))
    assert found.rows[0][1].value == f"{log_loss(y == positive, card.predict(X)):.3f}"
    scored = sf.evaluate(model, X, y, points=True)
    brier = np.mean((card.predict(X) - (y == positive)) ** 2)
    assert scored.figures["card"]["brier"] == pytest.approx(brier)
    assert re.search(rf"Brier score .*\) +{brier:.3f}", scored.text())
    assert f"with a chance of {y.value_counts(normalize=True).max():.1%}." in result.legend
