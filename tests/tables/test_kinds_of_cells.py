"""Times, limits, codes and unread forms: a file and a frame give the same value, or question."""

from datetime import time, timedelta

import numpy as np
import pandas as pd
import pytest

from steadfit import TableError, TablePreparation
from steadfit.cli import main
from tests.tables.test_guesses import column
from tests.tables.test_tables import workbook


@pytest.fixture(params=["file", "frame"])
def values(request, read):
    def prepared(cells):
        frame = read(column(cells)) if request.param == "file" else pd.DataFrame({"x": cells})
        return TablePreparation().fit(frame).read(frame)["x"].tolist()

    return prepared


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["06:00", "18:00", "0:45"], [0.25, 0.75, 1 / 32]),
        (["6:00 AM", "6:00 pm", "12:00 AM"], [0.25, 0.75, 0]),
        (["1:30:00", "30:00:00", "-0:45:00"], [1 / 16, 1.25, -1 / 32]),
        ([f"{n:03}" for n in range(0, 100, 10)], list(range(0, 100, 10))),
        (["<0.5", "1.5", "7", "> 20", "≤0.5"], [0.5, 1.5, 7, 20, 0.5]),
    ],
)
def test_cells_with_one_reading_are_numbers(values, cells, expected):
    assert values(cells) == expected


@pytest.mark.parametrize(
    "cells",
    [
        ["02134", "60614", "02139"],
        ["NA", "EU", "APAC"],
        ["NA", "Europe", ""],
        ["<=50K", ">50K"],
        ["AA", "Aa", "aa"],
        ["1:20", "1:40", "1:80"],
        [f"{low}-{low + 4}" for low in range(0, 60, 5)],
    ],
)
def test_codes_and_bands_stay_apart(values, cells):
    assert values(cells * 2) == cells * 2


def test_na_is_a_gap_among_ordinary_words(read):
    for cells in (["NA", "red", "blue"], ["NA", "YES", "NO"]):
        assert read(column(cells))["x"].isna().tolist() == [True, False, False]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([f"€{n}0K" if n % 2 else f"€1.{n}M" for n in range(1, 13)], "a form that is not read"),
        ([f"{95 + n}/{60 + n}" for n in range(12)], "a form that is not read"),
        ([f"5'{n}''" for n in range(12)] * 4, "a form that is not read"),
        ([f"{n}-{n + 7}" for n in range(12)], "a form that is not read"),
        ([f"15/06/{n}" for n in range(60, 80)], "this century or the last"),
        (["1:02:10", *(f"5{n}:30" for n in range(6))], "or minutes and seconds"),
    ],
)
def test_cells_with_two_readings_or_a_rare_form_are_asked_about(values, cells, message):
    with pytest.raises(TableError, match=f"column 'x'.*{message}"):
        values(cells)


@pytest.mark.parametrize("form", ["P{}", "2024-{:04}", "{}_1"])
def test_identifiers_are_not_asked_about(read, form):
    cells = [form.format(n) for n in range(90, 110)]
    assert read(column(cells))["x"].tolist() == cells


def test_a_new_cell_past_a_limit_counts_as_the_limit():
    preparation = TablePreparation().fit(pd.DataFrame({"x": [1, 5, 30]}))
    new = pd.DataFrame({"x": ["<2", ">20"]})
    with pytest.warns(UserWarning, match="counts as its limit"):
        assert preparation.read(new)["x"].tolist() == [2, 20]


def test_a_workbook_may_mix_times_and_durations(read):
    rows = [["x", "n"], [time(6), 1], [timedelta(hours=30), 2]]
    assert read(workbook({"a": rows}))["x"].tolist() == [0.25, 1.25]


def test_times_say_nothing_about_the_decimal_mark(read):
    assert read("at;x;y\n06:00;1.500;0,5\n18:00;7;1\n").iloc[0].tolist() == [0.25, 1500, 0.5]


def test_a_second_row_of_headings_is_no_answer(read):
    frame = read("id,Cycle?,Renew?\n,Response,Response\n" + "7,Yes,No\n8,No,Yes\n" * 2)
    assert frame["Renew?"].tolist() == ["No", "Yes"] * 2


SHOPS = pd.DataFrame(
    np.random.default_rng(0).integers(10, 500, (18, 3)), columns=["staff", "area", "sales"]
)
SHOPS.insert(0, "region", np.repeat(["East", "North", "West"], 6))
REGIONS = [part for _, part in SHOPS.groupby("region")]


def total(rows, label):
    return rows.sum(numeric_only=True).to_frame().T.assign(region=label)[list(rows)]


def with_subtotals(label, step=1, parts=REGIONS):
    return [each for part in parts for each in [part, total(part, label)][::step]]


@pytest.mark.parametrize(
    "parts",
    [
        [SHOPS, total(SHOPS, "")],
        [total(SHOPS, "All"), SHOPS],
        [SHOPS[:7], total(SHOPS, "World"), SHOPS[7:]],
        [*with_subtotals("Region Total"), total(SHOPS, "Grand Total")],
        [*with_subtotals(""), total(SHOPS, "")],
        with_subtotals("Region", -1),
        with_subtotals("Subtotal", parts=[SHOPS[:1], SHOPS[1:3], SHOPS[3:]]),
        [*with_subtotals("Sum", parts=REGIONS[:2]), total(SHOPS[:12], "Total"), SHOPS[12:]],
    ],
)
def test_a_sum_of_other_rows_is_never_trained_on(read, parts):
    rows = pd.concat(parts).to_csv(index=False)
    pd.testing.assert_frame_equal(read(rows), SHOPS, check_dtype=False)


def test_one_column_can_show_a_total(read):
    rows = pd.concat([SHOPS, total(SHOPS, "World")])[["region", "sales"]]
    assert len(read(rows.to_csv(index=False))) == len(SHOPS)


def test_a_frame_with_a_total_is_refused():
    with pytest.raises(TableError, match="Row 6 is the sum of other rows"):
        TablePreparation().fit(pd.concat(with_subtotals("")))


def test_small_numbers_that_add_up_by_chance_are_data(read):
    random = np.random.default_rng(0)
    for _ in range(20):
        rows = pd.DataFrame(random.poisson(1, (30, 2)), columns=["nodes", "days"])
        rows["operation"] = random.choice(["total", "subtotal", "partial"], 30)
        assert len(read(rows.to_csv(index=False))) == 30


def test_marks_are_not_expanded_as_paths_on_windows(monkeypatch):
    settings = {}
    monkeypatch.setattr("steadfit.cli.app.program", lambda _, **given: settings.update(given))
    main([])
    assert settings["windows_expand_args"] is False
