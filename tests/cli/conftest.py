from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from steadfit.cli import main
from steadfit.robust import radius


@pytest.fixture
def clinic(tmp_path, monkeypatch):
    """The working folder holds clinic.csv, whose frame is returned."""
    monkeypatch.chdir(tmp_path)
    generator = np.random.default_rng(0)
    dose, noise = generator.normal(size=(2, 60)).round(3)
    frame = pd.DataFrame(
        {
            "patient": [f"{number:04}" for number in range(60)],
            "dose": dose,
            "weight": generator.normal(70, 10, 60).round(1),
            "stage": np.resize(["I", "II", "3", "IV"], 60),
            "biopsy": dose + noise / 2,
            "outcome": np.where(dose + noise / 2 > 0, "ill", "well"),
        }
    )
    frame.to_csv("clinic.csv", index=False)
    return frame


@pytest.fixture
def run(capsys):
    """Run a command line in this process, and check its exit status."""

    def run(line, *more, status=0):
        with pytest.raises(SystemExit) as ended:
            main([*line.split(), *more])
        out, err = capsys.readouterr()
        assert (ended.value.code or 0) == status, err
        return SimpleNamespace(out=out, err=err)

    return run


@pytest.fixture(scope="session")
def saved_models():
    return {}


@pytest.fixture
def trained(clinic, run, saved_models):
    """The working folder also holds m, a quick model of clinic.csv."""
    line = "fit clinic.csv --target outcome --id patient --ignore biopsy --method wasserstein -o m"
    key = line, radius.N_RADII  # which `coarse_path` changes
    if key not in saved_models:
        run(line)
        saved_models[key] = Path("m").read_bytes()
    Path("m").write_bytes(saved_models[key])
    return clinic
