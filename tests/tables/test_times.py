"""Cells that only resemble dates, and dates and durations that are easily lost."""

from datetime import date, datetime, time, timedelta

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook

from steadfit import AutoRegressor, read_table
from steadfit.preparation.training_file import Roles, read_training
from steadfit.tables.options import ReadOptions

pytestmark = pytest.mark.filterwarnings("ignore::steadfit.SteadfitWarning")
DAYS = pd.date_range("2024-01-01", periods=90, freq="4D")


@pytest.fixture
def column(tmp_path):
    def written(cells):
        pd.DataFrame({"x": cells, "n": range(len(cells))}).to_csv(tmp_path / "t.csv", index=False)
        return tmp_path / "t.csv"

    return written


@pytest.mark.parametrize(
    "cells",
    [
        DAYS.strftime("%b %d").tolist(),
        DAYS.strftime("%b-%d").tolist(),
        ["Jan-10", "Jan-14", "Jan-20"],
        ["Jan 1", "Jan 29", "Feb 12"],
        ["MARCH10", "SEPT11", "SEPT10", "DEC1", "TP53", "BRCA1"],
        ["MARCH10", "SEPT11", "SEPT10", "TP53"],
    ],
)
def test_a_month_with_a_day_is_never_given_a_year(column, cells):
    assert read_table(column(cells))["x"].tolist() == cells


@pytest.mark.parametrize("form", ["%b-%y", "%b%y", "%B %Y"])
@pytest.mark.parametrize("first", ["1998-01", "2003-06", "2023-01"])
def test_a_month_with_a_year_is_a_date(column, form, first):
    months = pd.date_range(first, periods=40, freq="MS")
    assert read_table(column(months.strftime(form)))["x"].tolist() == months.tolist()


def test_months_can_be_classes(column):
    path = column(["Jan-24", "Feb-24", "Mar-24"] * 4)
    problem = read_training(path, ReadOptions(), Roles("x"), None, None).problem
    assert (problem.task, problem.target[0]) == ("multiclass", "Jan-24")


def test_a_workbook_keeps_dates_before_1900(tmp_path):
    book, moments = Workbook(), [date(1850, 3, 1), datetime(1899, 12, 20, 6), date(1950, 3, 1)]
    for row in [["born", "at", "n"], *([moment, time(9), -2.5] for moment in moments)]:
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    table = read_table(tmp_path / "t.xlsx")
    assert table["born"].tolist() == list(map(pd.Timestamp, moments))
    assert table["n"].tolist() == [-2.5] * 3


@pytest.mark.parametrize(
    ("labels", "typed"),
    [
        (["January 2024", "03/2024"], pd.to_datetime(["2024-01-01", "2024-03-01"])),
        (["1 day, 6:00:00", "2:00:00"], [timedelta(hours=30), timedelta(hours=2)]),
        (["1 days 06:00:00", "0 days 02:00:00"], [1.25, 2 / 24]),
    ],
)
def test_a_category_that_names_a_time_is_found_by_that_time(labels, typed):
    """The first release kept these as text."""
    rows = pd.DataFrame({"x": pd.Categorical(labels * 10)})
    model = AutoRegressor().fit(rows, np.arange(20) % 2 + np.arange(20) / 100)
    assert model.predict(pd.DataFrame({"x": typed})).tolist() == model.predict(rows[:2]).tolist()
