import io
import json
import sqlite3

import numpy as np
import pandas as pd
import pytest

import steadfit
from steadfit.cli import main

FLAGS = "--time years --event status=dead --horizon 5"

pytestmark = pytest.mark.usefixtures("coarse_path")


def table():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"age": rng.normal(60, 10, 200).round(), "smokes": [0, 1] * 100})
    death = rng.exponential(12 / np.exp(0.08 * (frame.age - 60) + 0.7 * frame.smokes))
    end = rng.uniform(2, 15, 200)
    status = np.where(death <= end, "dead", "alive")
    return frame.assign(years=np.minimum(death, end).round(3), status=status)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table().to_csv("t.csv", index=False)

    def command(line, code=0):
        try:
            main(line.split())
            ended = 0
        except SystemExit as end:
            ended = end.code or 0
        said = capsys.readouterr()
        assert ended == code, said.err
        return said.err if code else said.out

    return command


def test_a_models_whole_life(run, tmp_path):
    run(f"fit t.csv {FLAGS} -o m")
    X, y = table()[["age", "smokes"]], table()[["years", "status"]]
    model = steadfit.AutoSurvival(horizon=5, event="dead").fit(X, y)
    assert steadfit.load("m").predict_risk(X, [2, 5]) == pytest.approx(
        model.predict_risk(X, [2, 5])
    )
    printed = pd.read_csv(
        io.StringIO(run("predict m t.csv --horizon 2 --interval 0.9 --explain 1"))
    )
    assert printed.prediction.to_numpy() == pytest.approx(model.predict_risk(X, 2)[:, 0], rel=1e-4)
    assert printed[["low", "high"]].to_numpy() == pytest.approx(
        model.predict_interval(X, time=2), rel=1e-4
    )
    assert "Hazard ratio" in run("effects m")

    figures = json.loads(run("evaluate m t.csv --json --horizon 3 --report r.html"))["figures"]
    assert figures["model"] == pytest.approx(
        steadfit.evaluate(model, X, y, horizon=3).figures["model"]
    )
    page = (tmp_path / "r.html").read_text("utf-8")
    assert all(x in page for x in ("Numbers at risk", "Net benefit", "Hazard ratio"))
    X.assign(t=y.years, censored=(y.status == "alive") * 1).to_csv("other.csv", index=False)
    recoded = run("evaluate m other.csv --json --horizon 3 --time t --event censored=0")
    assert json.loads(recoded)["figures"]["model"] == figures["model"]

    assert "Brier score is at most" in run("stress m t.csv --tolerance age=2 -o worst.csv")
    assert list(pd.read_csv("worst.csv"))[:4] == list(table())
    run("check m t.csv")
    run("adapt m t.csv -o new")
    assert steadfit.load("new").predict(X) == pytest.approx(model.predict(X), abs=0.05)


@pytest.mark.parametrize("link", ["hazards", "odds"])
def test_sql_gives_the_same_risks(run, tmp_path, link):
    run(f"fit t.csv {FLAGS} --link {link} --shape linear -o m")
    run("export m -o m.sql --dialect sqlite")
    rows = pd.concat([table(), table().assign(age=120)])  # past the hazard's cap
    rows.to_sql("input", database := sqlite3.connect(":memory:"))
    found = pd.read_sql((tmp_path / "m.sql").read_text("utf-8"), database)
    database.close()
    with pytest.warns(steadfit.SteadfitWarning):
        wanted = steadfit.load("m").predict(rows)
    assert 1 - found.prediction.to_numpy() == pytest.approx(1 - wanted, rel=1e-6, abs=1e-14)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--target status", "--time years --event status"),
        ("--time years", "--time COL with --event COL"),
        ("--time years --event status", "--event status=VALUE"),
        ("--target age --time years --event status", "take the place of --target"),
        ("--target age --ignore years,status --horizon 5", "Only a survival task has a horizon"),
        ("--time years --event status=dead --horizon 50", "beyond the follow-up"),
    ],
)
def test_doubtful_flags_are_refused(run, flags, message):
    table().rename(columns={"years": "time"}).to_csv("t.csv", index=False)
    said = run(f"fit t.csv {flags.replace('years', 'time')} -o m", 2)
    assert message.replace("years", "time") in " ".join(said.split())
