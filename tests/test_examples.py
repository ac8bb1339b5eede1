import runpy
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


def students(rng):
    hours = rng.uniform(6, 19, 60).round(1)
    grades = {name: (hours + rng.normal(size=60)).round() for name in ("G1", "G2", "G3")}
    return pd.DataFrame({"school": rng.choice(["GP", "MS"], 60), "hours": hours, **grades})


def laser(rng):
    intensity = 100 + 60 * np.sin(0.8 * np.arange(150)) + rng.normal(size=150)
    return pd.DataFrame({"t": range(150), "intensity": intensity.round()})


@pytest.mark.usefixtures("coarse_path")
@pytest.mark.parametrize(("name", "make"), [("student_grades", students), ("laser_series", laser)])
def test_example_prints_its_controls_and_choices(name, make, tmp_path, monkeypatch, capsys):
    make(np.random.default_rng(0)).to_csv(tmp_path / "table.csv", index=False)
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.setattr(sys, "argv", [name, str(tmp_path / "table.csv")])
    last_corner = {
        key: values[-1:] for key, values in import_module("controls").ORDINAL_GRID[-1].items()
    }
    monkeypatch.setattr("controls.ORDINAL_GRID", last_corner)
    runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
    printed = capsys.readouterr().out
    for words in ("no privileged", "shuffled", "labels-only", "sigma_similar=", "nu="):
        assert words in printed
    assert "nan" not in printed
