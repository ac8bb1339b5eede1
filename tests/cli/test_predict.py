"""What `steadfit predict` reads, writes and loads."""

import gzip
import io
import os
import signal
import subprocess
import sys
import time
import warnings
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import steadfit as sf
from steadfit.cli import console, main
from steadfit.core.errors import warn
from steadfit.tables import schema

pytestmark = pytest.mark.usefixtures("coarse_path")


def test_a_model_from_the_shell_or_from_python_keeps_the_files_notation(clinic, run):
    def european(number):
        return f"{number:,.1f}".translate(str.maketrans(",.", ".,"))

    amounts = (4000 + 1000 * clinic["dose"]).map(european)
    pd.DataFrame({"x": amounts, "y": clinic["outcome"]}).to_csv("t.tsv", sep="\t", index=False)
    Path("new.tsv").write_text("x\n5.500\n")
    run("fit t.tsv --target y --method wasserstein -o shell")
    table = sf.read_table("t.tsv")
    sf.save(sf.AutoClassifier().fit(table[["x"]], table["y"]), "python")
    for name in ("shell", "python"):
        chances = sf.load(name).predict_proba(pd.DataFrame({"x": [5500, "5.500"]}))[:, 0]
        printed = pd.read_csv(io.StringIO(run(f"predict {name} new.tsv").out))
        assert [*chances[1:], *printed["probability_ill"]] == pytest.approx([chances[0]] * 2)
        assert chances[0] > 0.8


def test_none_in_the_target_is_asked_about(clinic, run):
    clinic.assign(outcome=["None", "1", "2"] * 20).to_csv("t.csv", index=False)
    line = "fit t.csv --target outcome --method wasserstein -o m"
    assert "'None' could be a class or a missing value" in run(line, status=2).err
    assert "3 classes" in run(line, "--text", "outcome").err
    assert "Left out 20 rows" in run(line, "--missing", "outcome=None").err


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_chunks_change_neither_results_nor_warnings(trained, run, monkeypatch, ending):
    long = pd.concat([trained] * 150, ignore_index=True).assign(weight=lambda t: t.weight / 1000)
    long.loc[[3, 8000], "stage"], long.loc[:5000, "patient"] = ["V", "VI"], None
    getattr(long, f"to_{ending}")(f"long.{ending}", index=False)
    line = f"predict m long.{ending} --explain 1 -o out.parquet"
    said, whole = run(line).err, pd.read_parquet("out.parquet")
    monkeypatch.setattr(schema, "CHUNK_CELLS", 10_000)
    assert run(line).err == said
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet"), whole, rtol=1e-12)
    assert (said.count("Warning"), len(whole), "reason_1" in whole) == (2, 9000, True)


def test_a_late_refusal_leaves_no_output(trained, run, monkeypatch):
    monkeypatch.setattr(schema, "CHUNK_CELLS", 1)
    long = pd.concat([trained] * 30, ignore_index=True).astype({"dose": object})
    long.loc[1700, "dose"] = "lost"
    long.to_csv("long.csv", index=False)
    before = sorted(Path().iterdir())
    for line in ["predict m long.csv", "predict m long.csv -o out.csv"]:
        result = run(line, status=2)
        assert (result.out, "Row 1702, column 'dose'" in result.err) == ("", True)
    assert sorted(Path().iterdir()) == before


def test_long_ids_come_through_whole(trained, run):
    rows, near = trained[["dose", "weight", "stage"]], [2**60 + n for n in range(59)]
    for ids in [
        pa.array([Decimal(10**19 + n) for n in range(60)], pa.decimal128(20, 0)),
        pa.array([10**19 + n for n in range(60)], pa.uint64()),
        pa.array([*near, None]),
        pa.array([*range(59), None]),
    ]:
        pq.write_table(pa.table(rows).append_column("patient", ids), "new")
        lines = run("predict m new").out.splitlines()[1:]
        expected = ["" if each is None else str(each) for each in ids.to_pylist()]
        assert [line.split(",")[0] for line in lines] == expected
    rows.set_axis(pd.RangeIndex(100, 220, 2, name="patient")).to_parquet("new")
    assert run("predict m new").out.splitlines()[-1].startswith("218,")


def test_standard_input(trained, run, monkeypatch):
    packed = gzip.compress(Path("clinic.csv").read_bytes())
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(packed)))
    assert run("predict m -").out == run("predict m clinic.csv").out


def test_an_ending_gives_its_format_or_a_refusal(trained, run):
    for name, start in [
        ("x.parquet.gz", b"PAR1"),
        ("x.xlsx.gz", b"PK"),
        ("x.tsv.gz", b"patient\t"),
    ]:
        run(f"predict m clinic.csv -o {name}")
        assert gzip.decompress(Path(name).read_bytes()).startswith(start)
    for name in ["x.csv.zst", "x.csv.bz2", "x.json.gz", "x.dta", "x.steadfit"]:
        assert "use .csv" in run(f"predict m clinic.csv -o {name}", status=2).err


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_sigterm_while_writing_leaves_nothing(trained, run, monkeypatch):
    before = sorted(Path().iterdir())
    monkeypatch.setattr(os, "fsync", lambda _: signal.raise_signal(signal.SIGTERM))
    assert run("predict m clinic.csv -o out.csv", status=143).err == "Stopped.\n"
    assert sorted(Path().iterdir()) == before
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_ctrl_c_while_the_program_loads_ends_quietly(monkeypatch):
    class Interrupting:
        def __getattr__(self, name):
            raise KeyboardInterrupt

    monkeypatch.setitem(sys.modules, "steadfit.cli.app", Interrupting())
    with pytest.raises(SystemExit, match="130"):
        main(["--help"])


def test_predict_and_check_load_no_plotting_transport_or_workbook_library(trained):
    program = (
        "from contextlib import suppress; from steadfit.cli import main\n"
        "with suppress(SystemExit): main(['check', 'm', 'clinic.csv'])\n"
        "main(['predict', 'm', 'clinic.csv'])"
    )
    command = [sys.executable, "-X", "importtime", "-c", program]
    ended = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {row.split("|")[-1].strip().split(".")[0] for row in ended.stderr.splitlines()}
    assert ended.stdout.startswith("No alarm")
    assert "sklearn" in loaded
    unneeded = "matplotlib jinja2 ot openpyxl python_calamine pyreadstat sqlglot distributed"
    assert not loaded & set(unneeded.split())


def test_a_long_step_shows_in_a_log(capsys, monkeypatch):
    monkeypatch.setattr(console, "HEARTBEAT_SECONDS", 0.01)
    said = ""
    with console.progress("Fitting") as advance:
        advance(1, 20)
        for _ in range(3000):
            if "Still working" in (said := said + capsys.readouterr().err):
                break
            time.sleep(0.01)
    assert said.startswith("Fitting...\n  Still working after")
    assert "1 of 20 done" in said


def test_our_warnings_are_collected_once_and_still_shown(monkeypatch):
    shown = []
    with warnings.catch_warnings():
        monkeypatch.setattr(warnings, "showwarning", lambda text, *_: shown.append(str(text)))
        with console.collecting_warnings() as notes:
            warn("ours")
            warn("ours")
            warn("another library's", np.exceptions.RankWarning)
    assert (notes, "ours" in shown) == (["ours"], True)


def test_a_gap_that_training_never_had_is_flagged_however_late(trained, run, monkeypatch):
    assert "filled_in" not in run("predict m clinic.csv").out
    monkeypatch.setattr(schema, "CHUNK_CELLS", 1)
    long = pd.concat([trained] * 30, ignore_index=True)
    long.loc[[1700, 1701], "dose"], long.loc[1701, "stage"] = np.nan, None
    long.to_csv("long.csv", index=False)
    for _ in range(2):  # the second run knows the first one's file
        run("predict m long.csv -o out.parquet")
    flags = pd.read_parquet("out.parquet")["filled_in"]
    assert flags[flags != ""].to_dict() == {1700: "dose", 1701: "dose; stage"}
