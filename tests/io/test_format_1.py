"""Files that release 1.0 wrote must give the same predictions for ever. Never remake them."""

import json

import numpy as np
import pytest

from steadfit import load, read_table
from steadfit.cli import main
from tests.io.estimators import outputs
from tests.io.format_1.make import FOLDER

EXPECTED = json.loads((FOLDER / "expected.json").read_text(encoding="utf-8"))


def assert_same(values, expected):
    if np.asarray(expected).dtype.kind == "f":
        np.testing.assert_allclose(values, expected, rtol=1e-9, atol=1e-12)
    else:
        assert values.tolist() == expected


@pytest.mark.parametrize("name", EXPECTED)
def test_predictions(name):
    given = outputs(load(FOLDER / f"{name}.steadfit"), read_table(FOLDER / "rows.csv"))
    for method, expected in EXPECTED[name].items():
        assert_same(given[method], expected)


def test_the_command_line_reads_its_file(tmp_path):
    files = [FOLDER / "command-line.steadfit", FOLDER / "rows.csv", "-o", tmp_path / "out.csv"]
    with pytest.raises(SystemExit, match="0"):
        main(["predict", *map(str, files)])
    predicted, expected = read_table(tmp_path / "out.csv"), EXPECTED["command-line"]
    assert list(predicted)[:2] == ["case", "prediction"]
    assert_same(predicted["prediction"], expected["predict"])
    assert_same(predicted[sorted(predicted.columns[2:])], expected["predict_proba"])
