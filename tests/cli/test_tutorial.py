"""The tutorial's commands work as printed, and give the answers that it describes."""

import re
from pathlib import Path

from steadfit import read_table
from steadfit.cli import study

PAGE = (Path(__file__).parents[2] / "docs" / "tutorial.md").read_text(encoding="utf-8")


def test_tutorial(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(study, "REPEATS", 1)
    exec(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], {})
    fit, _, compare, evaluate = map(run, re.findall(r"```sh\nsteadfit (.*)", PAGE))
    assert fit.err.startswith("The task is binary")
    assert all(f"`{name}`" in PAGE for name in read_table("predictions.xlsx"))
    assert "A baseline is as good" in compare.out
    assert "do not clearly beat their shuffled control" in compare.out
    assert Path("course.html").exists()
    assert "in 100 rows" in evaluate.out
