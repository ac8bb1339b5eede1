"""Files that release 2.0 wrote must give the same results for ever. Never remake them."""

import json
import zipfile

import numpy as np
import pytest

from tests.model_files.format_2 import EXAMPLES, FOLDER, RECORD, results

EXPECTED = json.loads(RECORD.read_text("utf-8"))


@pytest.mark.filterwarnings("ignore::steadfit.SteadfitWarning")
@pytest.mark.parametrize("name", EXAMPLES)
def test_every_result(name, tmp_path):
    with zipfile.ZipFile(path := FOLDER / f"{name}.steadfit") as archive:
        assert b'"attached": {"' not in archive.read("steadfit.json")  # every field is declared
    given = results(path, tmp_path)
    for source, fields in EXPECTED[name].items():
        for field, expected in fields.items():
            if np.asarray(expected).dtype.kind == "f":
                np.testing.assert_allclose(
                    given[source][field],
                    expected,
                    rtol=1e-7,
                    atol=1e-9,
                    err_msg=f"{source} {field}",
                )
            else:
                assert given[source][field] == expected, (source, field)
