"""Counts, exposures and grades on the command line."""

import io
import json

import numpy as np
import pandas as pd
import pytest

import steadfit as sf

pytestmark = pytest.mark.usefixtures("coarse_path")


@pytest.fixture
def visits(clinic):
    years = np.resize([0.5, 1.0, 2.0], 60)
    counts = np.random.default_rng(0).poisson(years * np.exp(clinic["dose"] / 2))
    table = clinic[["dose", "weight"]].assign(Years=years, visits=counts)
    table.to_csv("visits.csv", index=False)
    return table


def predicted(run, *flags):
    return pd.read_csv(io.StringIO(run("predict m visits.csv", *flags).out))


@pytest.mark.parametrize("flags", ["", "--exposure years", "--distribution negative_binomial"])
def test_a_small_count_is_no_grade_and_its_total_adds_up(visits, run, flags):
    assert visits["visits"].nunique() < 10
    assert "The task is regression" in run(f"fit visits.csv --target visits -o m {flags}").err
    found = predicted(run, "--interval", "0.9")
    assert found["prediction"].sum() == pytest.approx(visits["visits"].sum())
    assert found["low"].min() == 0


def test_the_exposure_is_read_from_new_files(visits, run):
    visits.assign(visits=visits["visits"].clip(upper=1)).to_csv("visits.csv", index=False)
    run("fit visits.csv --target visits --exposure years -o m")
    before = predicted(run)["prediction"]
    visits.assign(Years=3 * visits["Years"]).iloc[:, ::-1].to_csv("visits.csv", index=False)
    assert predicted(run)["prediction"].tolist() == pytest.approx(3 * before)
    assert "Ratio" in run("effects m").out
    visits.assign(Years=visits["Years"].mask(visits.index == 6)).to_csv("visits.csv", index=False)
    assert "data row 7 has none" in run("predict m visits.csv", status=2).err


@pytest.mark.parametrize("flags", ["--task ordinal", "--method neighbors"])
def test_grades_get_their_expected_level(visits, run, flags):
    assert "The task is ordinal" in run(f"fit visits.csv --target visits -o m {flags}").err
    found, levels = predicted(run), np.unique(visits["visits"])
    chances = found[[f"probability_{level}" for level in levels]]
    assert found["expected_level"].tolist() == pytest.approx(chances @ levels)


@pytest.mark.parametrize("command", ["fit -o m", "compare --repeats 1 --no-shapes"])
def test_claims_of_0_or_1_get_the_note_on_an_unnamed_exposure(visits, run, command):
    table = visits.assign(visits=visits["visits"].clip(upper=1))
    table.rename(columns={"Years": "Exposure"}).to_csv("visits.csv", index=False)
    said = run(f"{command} visits.csv --target visits --shape linear").err
    assert "The task is binary" in said
    assert said.count("use --exposure Exposure.") == 1


def test_adapting_takes_weights_and_holds_a_subject_out_whole(visits, run):
    visits = visits.assign(who=np.arange(60) // 3, w=np.resize([1, 4], 60))
    visits.to_csv("visits.csv", index=False)
    run("fit visits.csv --target visits --id who --weight w --exposure years --shape linear -o m")
    said = run("adapt m visits.csv --weight w -o new --json")
    assert "Warning" not in said.err
    X = visits.rename(columns={"who": "patient_id"})
    expected = sf.adapt(sf.load("m"), X, X["visits"], X["w"]).adaptation_
    assert json.loads(said.out)["loss_after"] == pytest.approx(expected.loss_after)


@pytest.mark.parametrize("flags", ["", "--exposure years"])
def test_the_effects_of_a_count_replace_their_earlier_file(visits, run, flags):
    run(f"fit visits.csv --target visits --shape linear -o m {flags}")
    run("effects m -o e.csv")
    assert "ratio_high" in pd.read_csv("e.csv")
    run("effects m -o e.csv")


@pytest.mark.parametrize("command", ["evaluate", "stress --change dose=+1", "adapt -o new"])
def test_a_code_among_new_answers_is_refused_until_it_is_explained(visits, run, command):
    visits.to_csv("visits.csv", index=False, columns=["dose", "weight"])
    run("fit visits.csv --target weight --shape linear -o m")
    visits.assign(weight=visits["weight"].mask(visits.index < 2, 999)).to_csv("new.csv")
    assert "is 999 in 2 rows" in run(f"{command} m new.csv", status=2).err
    assert "Left out 2 rows" in run(f"{command} m new.csv --missing weight=999").err
    if not command.startswith("adapt"):  # which then takes it for other units
        run(f"{command} m new.csv --trust weight")


def test_the_subjects_of_training_are_those_of_new_rows(visits, run):
    holders = np.arange(60) // 2
    table = visits.assign(holder=holders, weight=visits["weight"].to_numpy()[holders])
    table.to_csv("visits.csv", index=False)
    run("fit visits.csv --target visits --group holder --exposure years --shape linear -o m")
    for command in ("evaluate", "adapt -o new"):
        line = f"{command} m visits.csv --json"
        assert run(line).out == run(f"{line} --group holder").out
    assert sf.evaluate(sf.load("m"), table).to_dict()["groups"] == 30
    assert "only for the target" in run("evaluate m visits.csv --trust years", status=2).err
