import json

import pandas as pd
import pytest

from steadfit import check, load


@pytest.fixture
def batch(trained):
    """The working folder also holds batch.csv, with weights in grams and a new stage."""
    frame = trained.drop(columns="outcome").assign(weight=trained["weight"] * 1000)
    frame.loc[40:, "stage"] = "V"
    frame.to_csv("batch.csv", index=False)
    return frame


def test_the_alarm_sets_the_status_only_if_asked(batch, run):
    assert run("check m clinic.csv --fail-on-alarm").out.startswith("No alarm")
    assert run("check m batch.csv").out.startswith("Alarm: 'weight' and 'stage' have moved")
    assert "check the units" in run("check m batch.csv --fail-on-alarm", status=3).out


@pytest.mark.parametrize("name", ["batch.csv", "batch.parquet"])
def test_a_file_read_in_parts_gives_the_result_in_memory(batch, run, monkeypatch, name):
    batch.to_parquet("batch.parquet")
    monkeypatch.setattr("steadfit.tables.schema.CHUNK_CELLS", 50)
    printed, expected = json.loads(run(f"check m {name} --json").out), check(load("m"), batch)
    assert printed["summary"] == expected.summary
    columns = pd.DataFrame.from_dict(printed["columns"], "index").rename_axis("column")
    pd.testing.assert_frame_equal(columns, expected.columns, check_dtype=False)


def test_both_commands_write_a_report(batch, run, tmp_path):
    for line, words in [
        ("check m batch.csv", "Which columns have moved?"),
        ("stress m clinic.csv --change dose=+1", "What changes?"),
    ]:
        run(line, "--report", "page.html")
        assert words in (tmp_path / "page.html").read_text("utf-8")
