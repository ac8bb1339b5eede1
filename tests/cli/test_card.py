import json
import re
from pathlib import Path

import pandas as pd
import pytest
from joblib import Parallel

import steadfit as sf
from steadfit.evaluation import compare, stability

FIT = "fit clinic.csv --target outcome --id patient --ignore biopsy -o m"

pytestmark = pytest.mark.usefixtures("coarse_path")


def test_a_card_is_printed_and_written_in_every_form(trained, run):
    card = sf.points(sf.load("m"))
    assert run("effects m --points").out.strip() == str(card).strip()
    assert json.loads(run("effects m --points --json").out)["bound"] == card.bound
    for name in ("card.csv", "card.html") * 2:  # an earlier card may be replaced
        assert "never further than" in run(f"effects m --points -o {name}").err
    written = pd.read_csv("card.csv")
    assert written["points"].tolist() == [*card.table["points"], *card.totals.index]
    cells = re.findall(r"<dd>(\d+)</dd>", Path("card.html").read_text("utf-8"))
    assert {*map(int, cells)} == {*card.table["points"]}
    assert "would replace it" in run("effects m --points -o clinic.csv", status=2).err
    assert "no --contrast" in run("effects m --points --contrast dose=0,1", status=2).err


def test_a_report_has_refits_that_show_progress_and_use_the_jobs(clinic, run, monkeypatch):
    asked = []
    for module in (compare, stability):
        monkeypatch.setattr(module, "Parallel", lambda n, **x: asked.append(n) or Parallel(1, **x))
    monkeypatch.setattr("steadfit.cli.study.Parallel", lambda n, **x: Parallel(1, **x))
    done = run(f"{FIT} --report r.html --repeats 1 --no-shapes --resamples 5 --jobs 3")
    assert asked == [3, 3]
    assert "Refitting on 5 resamples...\n  1 of 5 done" in done.err
    assert "Over 5 refits" in done.out
    assert "How far would a prediction move?" in Path("r.html").read_text("utf-8")
    assert "add --report" in run(f"{FIT} --resamples 5", status=2).err
