"""What is made from an Auto model can be sent to a stranger: it holds no row and no lone cell."""

import html
import io
import json
import re
import zipfile
from contextlib import suppress
from functools import cache

import matplotlib.figure
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import steadfit as sf
from steadfit.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::steadfit.SteadfitWarning")
SHAPES = ["linear", "curves", "flexible"]
INPUTS = ["born", "income", "bonus", "dose", "history"]
NUMBER = re.compile(r"\d+(?:\.\d+)?(?:[eE][-+]?\d+)?")
N_ROWS = 90


@cache
def people():
    """No planted value is round, so one that is found was not come upon by rounding."""
    rng = np.random.default_rng(0)
    days = rng.choice([d for d in range(-9000, 9000) if d % 5 and abs(d) > 2100], N_ROWS, False)
    born = pd.to_datetime(days, unit="D")
    born += pd.to_timedelta(10 * (born.day == 1), unit="D")
    income, dose = rng.lognormal(10.5, 0.5, N_ROWS).round(1) + 0.03, rng.normal(50, 9, N_ROWS)
    wealth, age = 2 * (np.log(income) - 10.5), days / 5000
    cost = 50 + 7 * (wealth + age**2 + 2 * wealth * age + 0.3 * rng.normal(size=N_ROWS))
    return pd.DataFrame(
        {
            "id": [f"NHS-{number}" for number in rng.choice(10**6, N_ROWS, False)],
            "born": born,
            "income": income.round(2),
            "bonus": np.where(np.arange(N_ROWS) == 7, 73_519.37, 0.0),
            "dose": (dose.round(3) + 0.0007).round(4),
            "history": [*np.resize(["none", "asthma", "gout"], N_ROWS - 1), "moved from ward 9"],
            "cost": (cost.round(3) + 0.0003).round(4),
        }
    )


def planted_numbers():
    table = people()
    days = (table["born"] - pd.Timestamp(0)).dt.days
    cells = {name: table[name][table[name] != 0] for name in ("income", "bonus", "dose", "cost")}
    return cells | {"born": days}


def planted_texts():
    table = people()
    return [*table["id"], "ward 9", *table["born"].dt.strftime("%Y-%m-%d")]


def matches(numbers, cells):
    """Signs are dropped, since a formula writes its own."""
    numbers = np.sort(np.abs(numbers[np.isfinite(numbers)]))
    cells = np.abs(np.asarray(cells, dtype=float))
    first, last = (np.searchsorted(numbers, cells * (1 + side * 1e-9)) for side in (-1, 1))
    return last > first


def leaks_in_text(text):
    numbers = np.array(NUMBER.findall(re.sub(r"(?<=\d),(?=\d{3})", "", text)), dtype=float)
    return [word for word in planted_texts() if word in text] + leaks_in_numbers(numbers)


def leaks_in_numbers(numbers):
    return [
        f"{name} {cell}"
        for name, cells in planted_numbers().items()
        for cell in cells[matches(numbers, cells)]
    ]


def leaks_in_model_file(path):
    """In the columns' own units, and in those that the preparation and the curves give them."""
    with zipfile.ZipFile(path) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    text = json.dumps(json.loads(files.pop("steadfit.json")), ensure_ascii=False)
    arrays = [np.load(io.BytesIO(content)) for content in files.values()]
    text += " ".join(str(each.tolist()) for each in arrays if each.dtype.kind in "US")
    arrays = [each.astype(float) for each in arrays if each.dtype.kind in "fiu"]
    numbers = np.concatenate([np.array(NUMBER.findall(text), float), *map(np.ravel, arrays)])
    leaks = leaks_in_text(text) + leaks_in_numbers(numbers)

    model, table = sf.load(path), people()[INPUTS]
    rows = np.asarray(model.preparation_.transform(table))
    columns = dict(zip(model.preparation_.get_feature_names_out(), rows.T, strict=True))
    if hasattr(model, "predict_interval"):
        columns["prediction"] = model.predict(table)
        columns["miss"] = people()["cost"] - columns["prediction"]
    else:
        columns["score"] = model.decision_function(table)
    for name, values in columns.items():
        lone = pd.Series(values).drop_duplicates(keep=False)
        # A rare category is prepared as the shares of the others, which are not its own.
        lone = lone[(lone != 0) & (lone != 1) & (not name.startswith("history"))]
        leaks += [f"prepared {name} {cell}" for cell in lone[matches(numbers, lone)]]
    if (kernel := getattr(model.basis_, "kernel", None)) is not None:
        features = model.basis_.transform(rows)[:, model.basis_.kernel_inputs]
        leaks += ["a row is a centre"] * int((cdist(features, kernel.centres) < 1e-6).sum())
    return leaks


def leaks_in_workbook(path):
    with zipfile.ZipFile(path) as archive:
        sheets = [name for name in archive.namelist() if re.search("sheets/|Strings", name)]
        text = " ".join(archive.read(name).decode() for name in sheets)
    return leaks_in_text(html.unescape(re.sub("<[^>]*>", " ", text)))


@pytest.fixture
def leaks_in_page(monkeypatch):
    """An SVG holds points on the page, so each chart's data are read off as it is drawn."""
    drawn, save = [], matplotlib.figure.Figure.savefig

    def saving(figure, *arguments, **options):
        for ax in figure.axes:
            drawn.extend(line.get_xydata() for line in ax.lines)
            drawn.extend(patch.get_bbox().extents for patch in ax.patches)
            for marks in ax.collections:
                drawn.extend([marks.get_offsets(), *(path.vertices for path in marks.get_paths())])
        return save(figure, *arguments, **options)

    def leaks(path):
        assert drawn
        text = html.unescape(re.sub(r"(?s)<style.*?</style>|<[^>]*>", " ", path.read_text("utf-8")))
        numbers = np.concatenate([np.ravel(np.asarray(each, dtype=float)) for each in drawn])
        drawn.clear()
        return leaks_in_text(text) + [f"drawn {each}" for each in leaks_in_numbers(numbers)]

    monkeypatch.setattr(matplotlib.figure.Figure, "savefig", saving)
    return leaks


def run(*words):
    with suppress(SystemExit):
        main([str(word) for word in words])


@pytest.mark.parametrize("shape", SHAPES)
def test_nothing_made_in_python_holds_a_private_value(shape, tmp_path, leaks_in_page):
    table = people().set_index("id")
    X, y, ids = table[INPUTS], table["cost"], table.index
    judgements = sf.Judgements(similar=list(zip(ids[:6], ids[6:12], strict=True)))
    model = sf.AutoRegressor(shape=shape, judgements=judgements).fit(X, y)
    assert (shape == "flexible") == (getattr(model.basis_, "kernel", None) is not None)
    found, page = {}, tmp_path / "page.html"
    adapted = sf.adapt(model, X[:20], y[:20])
    classifier = sf.AutoClassifier(shape=shape).fit(X, y > y.median())
    for name, each in {"model": model, "adapted": adapted, "classifier": classifier}.items():
        sf.save(each, tmp_path / name)
        found[name] = leaks_in_model_file(tmp_path / name)
    moved = X.assign(income=X["income"] * 1000, born=X["born"] + pd.Timedelta(days=40_000))
    pages = {
        "evaluation": sf.evaluate(model, X, y, by=["history", "born", "income", "bonus"]),
        "check": sf.check(model, moved.assign(history=X["history"].replace("none", "asthma"))),
    }
    for name, results in pages.items():
        sf.write_report(model, results, page)
        found[name] = leaks_in_page(page)
    assert not any(found.values()), str({name: leaks[:5] for name, leaks in found.items()})


@pytest.mark.parametrize("shape", SHAPES)
def test_nothing_made_by_a_command_holds_a_private_value(shape, tmp_path, leaks_in_page):
    table, pairs, model, page = (tmp_path / x for x in ("t.csv", "p.csv", "m.steadfit", "r.html"))
    people().to_csv(table, index=False)
    ids = people()["id"].to_numpy()
    pd.DataFrame({"a": ids[:6], "b": ids[6:12], "similar": "yes"}).to_csv(pairs, index=False)
    flags = ["--target", "cost", "--id", "id", "--shape", shape]
    if shape == "linear":  # the held-out sections are alike for every shape, and slow to make
        flags += ["--report", page, "--repeats", 1, "--no-shapes"]
    else:
        flags += ["--pairs", pairs]
    run("fit", table, "-o", model, *flags)
    found = {"model": leaks_in_model_file(model)}
    if shape != "linear":
        run("stress", model, table, "--report", page)
    found["report"] = leaks_in_page(page)
    if shape != "flexible":  # which has no formula to export
        run("export", model, "-o", sql := tmp_path / "m.sql")
        run("export", model, "-o", workbook := tmp_path / "m.xlsx")
        found |= {"SQL": leaks_in_text(sql.read_text("utf-8")), "xlsx": leaks_in_workbook(workbook)}
    assert not any(found.values()), str({name: leaks[:5] for name, leaks in found.items()})


def test_a_survival_model_holds_no_rows_time(tmp_path, leaks_in_page):
    X, y = people()[INPUTS], people()[["cost"]].assign(event=np.arange(N_ROWS) % 4 > 0)
    model = sf.AutoSurvival().fit(X, y)
    sf.save(model, tmp_path / "model")
    sf.write_report(model, sf.evaluate(model, X, y), page := tmp_path / "page.html")
    assert leaks_in_model_file(tmp_path / "model") + leaks_in_page(page) == []


def test_a_hardened_model_holds_no_private_value(tmp_path, leaks_in_page):
    X, y = people()[INPUTS], people()["cost"]
    model = sf.AutoRegressor(tolerances={"income": "+10%", "history": "any"}).fit(X, y)
    sf.save(model, tmp_path / "model")
    sf.write_report(model, sf.evaluate(model, X, y), tmp_path / "page.html")
    assert not leaks_in_model_file(tmp_path / "model") + leaks_in_page(tmp_path / "page.html")


def test_the_one_page_that_shows_rows_says_so(tmp_path, leaks_in_page):
    X, y = people()[INPUTS], people()["cost"]
    model, page = sf.AutoRegressor().fit(X, y), tmp_path / "page.html"
    sf.write_report(model, sf.certify(model, X, y, tolerances={"born": 30}), page)
    assert leaks_in_page(page)
    assert "This page shows cells of single rows" in page.read_text("utf-8")


@pytest.mark.parametrize("settings", [{"distribution": "ordered"}, {"exposure": "dose"}])
def test_neither_bins_nor_an_exposure_hold_a_private_value(settings, tmp_path):
    X, y = people()[INPUTS], people()["cost"]
    model = sf.AutoRegressor(**settings).fit(X, y.round() if "exposure" in settings else y)
    sf.save(model, path := tmp_path / "model")
    sf.export(model, sql := tmp_path / "model.sql")
    assert not leaks_in_model_file(path) + leaks_in_text(sql.read_text("utf-8"))


def test_neither_pairs_nor_a_card_hold_a_private_value(tmp_path, leaks_in_page):
    X, y = people()[INPUTS], people()["cost"]
    pairs = [("born", "income"), ("dose", "history")]
    model = sf.AutoRegressor(interactions=pairs, max_columns=4).fit(X, y)
    sf.save(model, path := tmp_path / "model")
    sf.export(model, sql := tmp_path / "model.sql")
    sf.export(model, workbook := tmp_path / "model.xlsx")
    sf.write_report(model, sf.evaluate(model, X, y), page := tmp_path / "page.html")
    texts = f"{sql.read_text('utf-8')} {sf.points(model)}"
    leaks = leaks_in_model_file(path) + leaks_in_workbook(workbook) + leaks_in_page(page)
    assert leaks + leaks_in_text(texts) == []


@pytest.mark.parametrize("stray", [31337, "see J. Roe's letter"])
def test_a_label_that_training_never_saw_is_on_no_page(stray, tmp_path):
    X, y = pd.DataFrame({"dose": np.arange(40.0)}), pd.Series(np.arange(40) % 3 // 2)
    model = sf.AutoClassifier(shape="linear").fit(X, y)
    results = sf.evaluate(model, X, y.astype(object).mask(y.index == 0, stray))
    sf.write_report(model, results, tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "(not in training)" in page
    assert str(stray)[:10] not in page
