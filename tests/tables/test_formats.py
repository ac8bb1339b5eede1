"""Workbooks, Parquet and the statistics packages' files, as their usual writers make them."""

import datetime
import io
import sys
import zipfile
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
import xlsxwriter
import xlwt

from steadfit import TableError, read_table
from tests.tables.test_tables import CLEAN, CSV, ROWS, parquet, workbook

GRADES = {1: "low", 2: "mid", 3: "high"}


def rewritten(content, changes):
    """A workbook with some text replaced, in its parts and in their names."""
    with (
        zipfile.ZipFile(io.BytesIO(content)) as old,
        zipfile.ZipFile(new := io.BytesIO(), "w") as z,
    ):
        for name in old.namelist():
            text = old.read(name).decode()
            for before, after in changes.items():
                name, text = name.replace(before, after), text.replace(before, after)
            z.writestr(name, text)
    return new.getvalue()


def xls():
    sheet = (book := xlwt.Workbook()).add_sheet("data")
    for row, cells in enumerate(ROWS):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    book.save(content := io.BytesIO())
    return content.getvalue()


def by_xlsxwriter(rows, formulas):
    with xlsxwriter.Workbook(content := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        for index, row in enumerate(rows):
            sheet.write_row(index, 0, row)
        for cell, result in formulas.items():
            sheet.write_formula(cell, "=A2*2", None, result)
    return content.getvalue()


STRICT = {
    "schemas.openxmlformats.org/spreadsheetml/2006": "purl.oclc.org/ooxml/spreadsheetml",
    "schemas.openxmlformats.org/officeDocument/2006": "purl.oclc.org/ooxml/officeDocument",
}
WRITERS = {
    "xls": lambda path: path.write_bytes(xls()),
    "ods": lambda path: CLEAN.to_excel(path, engine="odf", index=False),
    "strict": lambda path: path.write_bytes(rewritten(workbook({"a": ROWS}), STRICT)),
    "renamed part": lambda path: path.write_bytes(
        rewritten(workbook({"a": ROWS}), {"workbook.xml": "book2.xml"})
    ),
    "stata 114": lambda path: CLEAN.to_stata(path, write_index=False),
    "stata 118": lambda path: CLEAN.to_stata(path, write_index=False, version=118),
    "spss": lambda path: pyreadstat.write_sav(CLEAN, path),
    "spss packed": lambda path: pyreadstat.write_sav(CLEAN, path, compress=True),
    "sas 5": lambda path: pyreadstat.write_xport(CLEAN, path, file_format_version=5),
    "sas 8": lambda path: pyreadstat.write_xport(CLEAN, path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_gives_the_clean_table_and_refuses_a_stump(read, tmp_path, name):
    WRITERS[name](path := tmp_path / "table.ods")
    pd.testing.assert_frame_equal(read(path.read_bytes()), CLEAN, check_dtype=False)
    with pytest.raises(TableError, match="damaged"):
        read(path.read_bytes()[:150])


def test_a_dash_is_standard_input(monkeypatch):
    for content in [CSV.encode(), CLEAN.to_parquet()]:
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
        pd.testing.assert_frame_equal(read_table("-"), CLEAN)


@pytest.mark.parametrize("package", ["stata", "spss"])
def test_value_labels_keep_their_order(read, tmp_path, package):
    frame = pd.DataFrame(
        {"grade": [3, 1, 2] * 5, "age": [*range(30, 44), 99], "sex": [1, 2, 2] * 5}
    )
    labels = {"grade": GRADES, "age": {99: "refused"}, "sex": {1: "male", 2: "female"}}
    if package == "stata":
        frame.to_stata(tmp_path / "t", write_index=False, value_labels=labels)
    else:
        pyreadstat.write_sav(frame, tmp_path / "t", variable_value_labels=labels)
    table = read((tmp_path / "t").read_bytes())
    assert table["grade"].dtype == pd.CategoricalDtype(list(GRADES.values()), ordered=True)
    assert table["grade"].tolist()[:3] == ["high", "low", "mid"]
    assert table["sex"].tolist()[:2] == ["male", "female"]
    assert table["age"].tolist() == frame["age"].tolist()
    assert "missing=['age=99']" in read.notes


def test_stata_codes_may_share_a_label(read, tmp_path):
    frame = pd.DataFrame({"grade": [1, 2, 3]})
    frame.to_stata(tmp_path / "t", write_index=False, value_labels={"grade": GRADES})
    content = (tmp_path / "t").read_bytes().replace(b"mid", b"low")
    assert read(content)["grade"].tolist() == ["low", "low", "high"]


def test_durations_and_periods_become_days_and_dates(read):
    spans = [datetime.timedelta(hours=36), datetime.timedelta(hours=6)]
    assert read(parquet(x=spans))["x"].tolist() == [1.5, 0.25]
    assert read(workbook({"a": [["x", "n"], *([each, 1] for each in spans)]}))["x"].sum() == 1.75
    months = pd.DataFrame({"x": pd.PeriodIndex(["2024-02", None], freq="M")})
    assert read(months.to_parquet())["x"].tolist() == [pd.Timestamp(2024, 2, 1), pd.NaT]
    assert read(parquet(x=[datetime.date(9999, 12, 31)]))["x"][0].year == 9999


@pytest.mark.parametrize(
    "cells",
    [
        pa.array([Decimal("99.99"), Decimal("1.10")], pa.decimal128(10, 2)),
        pa.array([99.99, 1.1], pa.float32()),
    ],
)
def test_a_missing_mark_matches_any_type_of_number(read, cells):
    np.testing.assert_allclose(read(parquet(x=cells), missing=["99.99"])["x"], [np.nan, 1.1])


def test_escapes_and_errors_in_a_workbook(read):
    content = workbook({"a": [["x", "y"], ["yes_x000D_", 1], ["no", "#NUM!"]]})
    frame = read(rewritten(content, {"#NUM!": "#SPILL!"}))
    assert (frame["x"].tolist(), frame["y"].isna().tolist()) == (["yes", "no"], [False, True])


def test_a_name_merged_down_a_two_row_header_is_kept(read):
    with xlsxwriter.Workbook(content := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.merge_range("A1:A2", "age")
        sheet.merge_range("B1:C1", "Pressure")
        for index, row in enumerate([["sbp", "dbp"], [149, 64], [144, 87], [120, 70]], 1):
            sheet.write_row(index, 1, row)
        sheet.write_column("A3", [55, 88, 27])
    assert read(content.getvalue()).iloc[0].to_dict() == {"age": 55, "sbp": 149, "dbp": 64}


def test_a_placeholder_is_no_result(read):
    rows = [["x", "y"], [1, 2], [2, 4]]
    with pytest.raises(TableError, match="Cell B2 holds a formula but not its result"):
        read(by_xlsxwriter(rows, {"B2": 0, "B3": 0}))
    assert read(by_xlsxwriter(rows, {"B2": 0, "B3": 4}))["y"].tolist() == [0, 4]
    assert len(read(by_xlsxwriter([*rows, ["Total"]], {"B4": 0}))) == 2


def test_a_far_cell_is_refused_before_it_takes_all_memory(read):
    content = rewritten(
        workbook({"a": [["x", "y"], [1, 2], [3]]}),
        {'"A3"': '"XFD1048576"', 'r="3"': 'r="1048576"', "A1:B3": "A1:XFD1048576"},
    )
    with pytest.raises(TableError, match="stray cell far from the table"):
        read(content)
