import io
import json
import re
from pathlib import Path

import pandas as pd
import pytest

pytestmark = pytest.mark.usefixtures("coarse_path")


def test_stress_names_the_flags_that_then_lower_the_worst_case(clinic, run):
    fit = "fit clinic.csv --target outcome --id patient --ignore biopsy --shape linear"
    run(f"{fit} -o m")
    weak = json.loads(run("stress m clinic.csv --tolerance Dose=+1.5 --share 50% --json").out)
    flags = re.search(r"fit with (.*)\.$", weak["remedy"])[1].replace(" and ", " ")
    assert flags == "--tolerance dose=+1.5 --share 0.5"
    printed = run(f"{fit} {flags} -o hard --report page.html --repeats 1 --no-shapes").out
    again = json.loads(run("stress hard clinic.csv --json").out)
    assert (again["tolerances"], again["share"], again["remedy"]) == (weak["tolerances"], 0.5, None)
    assert again["loss"] < weak["loss"]
    for text in printed, Path("page.html").read_text(encoding="utf-8"):
        assert "Decisions that cannot flip" in text
    assert "can do the most harm" in run("stress hard clinic.csv --rank").out
    assert "cautious" in run("effects hard").out


@pytest.mark.parametrize("positive", [0, 1])
def test_adverse_reasons_all_push_towards_the_positive_class(clinic, run, positive):
    label = sorted(set(clinic["outcome"]))[positive]
    run(f"fit clinic.csv --target outcome --id patient --positive {label} -o m")
    every, adverse = (
        pd.read_csv(io.StringIO(run(f"predict m clinic.csv --explain {flags}").out))
        .filter(like="reason")
        .fillna("")
        .to_numpy()
        .tolist()
        for flags in ("9", "2 --adverse")
    )
    raising = [[x for x in row if f"raises the odds of '{label}'" in x] for row in every]
    assert adverse == [[*row, "", ""][:2] for row in raising]
    assert any(raising)
