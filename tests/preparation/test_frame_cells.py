"""A frame's text is read as a file's is, and what is odd about new rows is said."""

import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from steadfit import InputError, SteadfitWarning, TablePreparation, read_table
from steadfit.preparation.findings import Findings
from steadfit.preparation.tasks import make_problem


def fitted(column, **others):
    return TablePreparation().fit(pd.DataFrame({"x": column, **others}))


def findings(training, new):
    return " ".join(fitted(training).findings(pd.DataFrame({"x": new})))


DAYS = [0.5, 1.0, 40.0]
SPANS = [datetime.timedelta(days) for days in DAYS]
END_OF_TIME = [datetime.date(1970, 1, 2), datetime.date(1970, 1, 3), datetime.date(9999, 12, 31)]


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (["1.5", "#N/A", "7", "#N/A", "2"], [1.5, np.nan, 7, np.nan, 2]),
        (["1.234,5", "2.000", "7"], [1234.5, 2000, 7]),
        (["$5", "($1,200.50)", "$7"], [5, -1200.5, 7]),
        ([1.234, "2.5", None], [1.234, 2.5, np.nan]),
        (["13JAN1970", "02JAN1970", "03JAN1970"], [12, 1, 2]),
        (SPANS, DAYS),
        (pd.Series(SPANS, dtype=object), DAYS),
        (pd.Series(SPANS, dtype=pd.ArrowDtype(pa.duration("s"))), DAYS),
        (pd.period_range("1970-01", periods=3, freq="M"), [0, 31, 59]),
        (END_OF_TIME, [1, 2, 2_932_896]),
        (pd.Series(END_OF_TIME, dtype=pd.ArrowDtype(pa.date32())), [1, 2, 2_932_896]),
    ],
)
def test_cells_become_numbers_or_days(column, expected):
    np.testing.assert_array_equal(fitted(column).read(pd.DataFrame({"x": column}))["x"], expected)


def test_new_text_is_read_as_the_training_text_was():
    assert fitted(["1.234,5", "2,5", "7"]).read_value("x", "4.500") == 4500
    assert fitted(["38,801", "53,930", "900"], bmi=[23.5, 21, 30]).read_value("x", "1,200") == 1200
    with pytest.raises(InputError, match="'4,500' could have decimals or thousands"):
        fitted([1.5, 2, 3]).read_value("x", "4,500")
    with pytest.raises(InputError, match="'many' is not one"):
        fitted([1.5, 2, 3]).read_value("x", "many")


def test_text_that_could_be_read_in_two_ways_is_not_guessed():
    with pytest.warns(SteadfitWarning, match="could start with the day or with the month"):
        preparation = fitted(["01/02/2024", "03/02/2024"] * 2)
    assert preparation.get_feature_names_out().tolist() == ["x = 03/02/2024"]


@pytest.mark.parametrize(
    ("name", "values", "is_kept"),
    [
        ("price_index", np.arange(40) ** 2 + 900, True),
        ("price_index", np.arange(40) + 100, True),
        ("case", np.arange(40) ** 3, True),
        ("row_index", np.arange(40)[::-1], False),
        ("record", np.arange(40) + 5000, False),
        ("patient_id", np.arange(40) ** 2, False),
    ],
)
def test_a_name_alone_does_not_make_an_identifier(name, values, is_kept):
    assert (name in fitted(np.arange(40) % 3, **{name: values}).columns_) == is_kept


INCOME = np.random.default_rng(0).lognormal(11, 0.8, 200).round()
CHOLESTEROL = np.r_[126, np.random.default_rng(0).lognormal(5.5, 0.2, 200).round(), 564]


@pytest.mark.parametrize(
    ("training", "new", "finding"),
    [
        (INCOME, INCOME[:30] / 1000, "30 of 30 lie outside the training range"),
        (INCOME, INCOME[:1] / 1000, "1 of 1 lie outside the training range"),
        (np.r_[INCOME, np.zeros(40)], INCOME[:30] / 1000, "30 of 30 lie below"),
        ([2, 3] * 9, [1, 2, 3], "which had only 2 and 3: 1 of 3 lie outside"),
        (CHOLESTEROL, np.zeros(30), "'x'"),
        (INCOME, np.r_[INCOME[:5], np.full(20, np.nan)], "Most rows have no value for 'x'"),
        (list("ab") * 9, ["a", *[None] * 9], "Most rows have no value for 'x'"),
    ],
)
def test_a_shift_is_judged_in_the_columns_own_units(training, new, finding):
    assert finding in findings(training, new)


def test_rows_like_those_of_training_raise_nothing():
    gappy = np.where(np.arange(200) % 3, np.nan, INCOME)
    for column in (INCOME, CHOLESTEROL, gappy):
        assert findings(column[:100], column[100:]) == ""


def test_findings_add_up_over_parts():
    preparation = fitted(INCOME, job=list("ab") * 100)
    new = pd.DataFrame({"x": [*INCOME[:29] / 1000, "lost"], "job": list("abc") * 9 + list("abd")})
    in_parts = Findings(preparation)
    for start in (0, 10, 20):
        in_parts.read(new[start : start + 10])
    assert in_parts.notes() == preparation.findings(new)
    assert len(in_parts.notes()) == 3


def test_a_cut_target_has_ordered_levels():
    frame = pd.DataFrame({"x": range(30), "y": pd.cut(np.arange(30) - 9, [-10, 2, 10, 20])})
    problem = make_problem(frame, "y")
    assert (problem.task, problem.levels) == ("ordinal", ["(-10, 2]", "(2, 10]", "(10, 20]"])


def test_a_missing_mark_that_became_a_value_after_reading_is_a_value(tmp_path):
    (tmp_path / "t").write_text("x,z\n0,0\n2,2\n5,5\n")
    table = read_table(tmp_path / "t", missing=[0]).fillna({"x": 0})
    typed = TablePreparation().fit(table).read(pd.DataFrame({"x": [0], "z": [0]}))
    np.testing.assert_array_equal([typed["x"], typed["z"]], [[0], [np.nan]])
