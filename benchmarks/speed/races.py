"""Each race: the work, the rival, what the two have in common, and how to run both sides."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import steadfit
from benchmarks.harness.tables import load_arrays
from benchmarks.speed import problems, real_tables
from benchmarks.speed.measure import Timing, measure

RADIUS = 0.02
SMALL, MIDDLE, LARGE = (2000, 30), (8000, 40), (20_000, 50)
PATIENCE = 45  # seconds that a rival metric learner is given
HELD_OUT = 2000  # rows


@dataclass(frozen=True)
class Outcome:
    ours: Timing
    theirs: Timing | None = None
    gap: float | None = None  # (our objective − theirs) / theirs
    remark: str = ""


@dataclass(frozen=True)
class Race:
    work: str
    rival: str
    kind: str  # the table of docs/reference/speed.md that it goes in
    run: Callable[[int], Outcome]  # given the number of threads


def _linear_problem(shape, loss="logistic", **options):
    X, signal, signs = problems.synthetic(*shape)
    y, metric = signal if loss == "squared" else signs, problems.dense_metric(shape[1])
    return {"X": X, "y": y, "loss": loss, "metric": metric, "radius": RADIUS, **options}


def _against_conic(adapter, shape, threads, **options):
    problem = _linear_problem(shape, **options)
    ours, theirs = (measure(side, threads, problem) for side in ("steadfit:linear", adapter))
    mine, other = (problems.worst_case_loss(side.result, **problem) for side in (ours, theirs))
    return Outcome(ours, theirs, mine / other - 1)


def _against_ridge(solver, shape, threads):
    """The ridge fit with our optimum, on rows whitened for it, at the loosest tol within 1e-7."""
    problem = _linear_problem(shape)
    ours, root = measure("steadfit:linear", threads, problem), np.linalg.cholesky(problem["metric"])
    strength = np.linalg.norm(np.linalg.solve(root, ours.result[0])) / (RADIUS * shape[0])
    ridge = {"X": problem["X"] @ root, "y": problem["y"], "C": strength, "solver": solver}
    for tol in np.logspace(-3, -9, 7):
        theirs = measure("sklearn:ridge", threads, ridge | {"tol": tol})
        models = ours.result, (root @ theirs.result[0], theirs.result[1])
        mine, other = (problems.worst_case_loss(model, **problem) for model in models)
        if other <= mine * (1 + 1e-7):
            break
    return Outcome(ours, theirs, mine / other - 1)


def _order_two(shape, threads):
    problem = _linear_problem(shape)
    return Outcome(*(measure("steadfit:linear", threads, problem | {"order": o}) for o in (2, 1)))


def _against_tuned_ridge(adapter, load, n_rows, threads, **options):
    """`load(n)` gives at least n rows. Ours takes them raw, and theirs one-hot."""
    X, y = load(n_rows + HELD_OUT)
    order = np.random.default_rng(0).permutation(len(y))
    train, test = order[:n_rows], order[n_rows:][:HELD_OUT]
    test = test[np.isin(y[test], y[train])]

    def split(rows):
        return {
            "X": rows.take(train, axis=0),
            "y": y[train],
            "test": (rows.take(test, axis=0), y[test]),
        }

    ours, numbers = measure(adapter, threads, split(X) | options), X.shape[1]
    if isinstance(X, pd.DataFrame):
        X, numbers = pd.get_dummies(X).to_numpy(float), numbers - 1
    theirs = measure("sklearn:tuned_ridge", threads, split(X) | {"numbers": numbers})
    return Outcome(ours, theirs, remark=f"log-loss {ours.result:.3f} against {theirs.result:.3f}")


def _against_catboost(shape, threads):
    (X, y), n_rows = problems.bent(shape[0] + HELD_OUT, shape[1]), shape[0]
    data = {"X": X[:n_rows], "y": y[:n_rows], "test": (X[n_rows:], y[n_rows:])}
    ours = measure(
        "steadfit:tuned", threads, data | {"name": "AutoClassifier", "shape": "flexible"}
    )
    theirs = measure("catboost:classifier", threads, data)
    return Outcome(ours, theirs, remark=f"log-loss {ours.result:.3f} against {theirs.result:.3f}")


def _on_real_tables(folder, n_rows, rival, threads):
    ours, theirs, remark = real_tables.median_race(folder, n_rows, rival, threads)
    return Outcome(ours, theirs, remark=remark)


def _adapting(shape, threads):
    (X, y), n_rows = problems.bent(2 * shape[0], shape[1]), shape[0]
    old = {"X": X[:n_rows], "y": y[:n_rows], "shape": "flexible"}
    ours = measure("steadfit:adapting", threads, old | {"new": (X[n_rows:] + 0.2, y[n_rows:])})
    return Outcome(ours, measure("steadfit:auto", threads, old))


def _reading(shape, threads):
    with tempfile.TemporaryDirectory() as scratch:
        table = pd.DataFrame(problems.synthetic(*shape)[0].round(4)).add_prefix("x")
        table.to_csv(path := f"{scratch}/table.csv", index=False)
        sides = "steadfit:reading", "first_release:reading"
        return Outcome(*(measure(side, threads, {"path": path}) for side in sides))


def _itml(threads):
    X, y = problems.bundled("breast cancer")
    mined = steadfit.ITML().fit(X, y)
    pairs = {"similar": mined.similar_, "dissimilar": mined.dissimilar_}
    problem = {"X": X, "bounds": mined.squared_bounds_, **pairs}
    ours, theirs = (measure(side, threads, problem) for side in ("steadfit:itml", "metric:itml"))
    mine, other = (problems.itml_objective(side.result, **problem) for side in (ours, theirs))
    return Outcome(ours, theirs, mine / other - 1)


def _against_metric_learn(name, rival, table, threads):
    data = dict(zip("Xy", problems.bundled(table), strict=True))
    ours = measure("steadfit:estimator", threads, {"name": name, **data})
    return Outcome(ours, measure("metric:supervised", threads, {"name": rival, **data}, PATIENCE))


def _metric_against_cvxpy(name, threads):
    X, y = problems.bundled("breast cancer")
    learner, triplets = getattr(steadfit, name)().fit(X, y), name == "TripletMetric"
    if triplets:
        sets = learner.triplets_[:, :2], learner.triplets_[:, ::2]
    else:
        sets = learner.similar_, learner.dissimilar_
    near, far = (X[pairs[:, 0]] - X[pairs[:, 1]] for pairs in sets)
    problem = {"near": near, "far": far, "rho": learner.regularization_, "triplets": triplets}
    ours = measure("steadfit:estimator", threads, {"name": name, "X": X, "y": y})
    theirs = measure("conic:learn_metric", threads, problem, PATIENCE)
    return Outcome(ours, theirs, None if theirs.stopped else ours.result / theirs.result - 1)


def _gmlvq(table, threads):
    X, y = problems.bundled(table)
    held = np.random.default_rng(0).random(len(y)) < 0.3
    data = {"X": X[~held], "y": y[~held], "test": (X[held], y[held])}
    ours = measure("steadfit:estimator", threads, {"name": "GMLVQ", **data})
    theirs = measure("metric:gmlvq", threads, data)
    return Outcome(ours, theirs, remark=f"accuracy {ours.result:.3f} against {theirs.result:.3f}")


def _alone(adapter, shape, threads, **options):
    X, y = problems.labelled(*shape)
    return Outcome(measure(adapter, threads, {"X": X, "y": y, **options}))


def races(folder: Path | None) -> list[Race]:
    """With no `folder` of tables, the races on real tables are left out."""
    kinds = {"objective": _same_objective(), "accuracy": _same_task(folder), "other": _others()}
    return [
        Race(work, rival, kind, run) for kind, each in kinds.items() for work, rival, run in each
    ]


def _sized(work, shape):
    return f"{work}, {shape[0]:,} × {shape[1]:,}"


def _same_objective():
    yield _sized("Logistic", SMALL), "CVXPY", partial(_against_conic, "conic:logistic", SMALL)
    for work, shape, options in [
        ("Logistic", SMALL, {}),
        ("Logistic", MIDDLE, {}),
        ("Logistic with label cost", SMALL, {"label_cost": 1.0}),
        ("Hinge", SMALL, {"loss": "hinge"}),
        ("Hinge", MIDDLE, {"loss": "hinge"}),
        ("Squared", LARGE, {"loss": "squared"}),
    ]:
        yield _sized(work, shape), "dro", partial(_against_conic, "conic:dro", shape, **options)
    for shape in (SMALL, LARGE):
        for solver, suffix in [("lbfgs", ""), ("newton-cholesky", ", newton-cholesky")]:
            run = partial(_against_ridge, solver, shape)
            yield _sized("Logistic", shape), f"LogisticRegression{suffix}", run
    yield "ITML, 2,000 pairs × 30", "metric-learn ITML", _itml
    for name in ("PairMetric", "TripletMetric"):
        yield f"{name}, breast cancer", "CVXPY", partial(_metric_against_cvxpy, name)


def _same_task(folder):
    def tuned(work, shape, make=problems.labelled, adapter="steadfit:tuned", **options):
        load = partial(make, n_columns=shape[1])
        run = partial(_against_tuned_ridge, adapter, load, shape[0], **options)
        return _sized(work, shape), "LogisticRegressionCV", run

    def miniboone(n_rows):
        return load_arrays(folder, "binary/miniboone_110k")

    yield from (tuned('radius="cv"', shape) for shape in (SMALL, LARGE))
    yield tuned('radius="cv", uncorrelated', MIDDLE, problems.uncorrelated)
    yield tuned('radius="cv", weak signal', MIDDLE, partial(problems.uncorrelated, signal=0.4))
    yield tuned("AutoClassifier", (150, 57), name="AutoClassifier")
    for work, shape, options in [
        ("100 categories", (3000, 5), {"n_categories": 100}),
        ("700 categories", (3000, 5), {"n_categories": 700}),
        ("200 classes", (2000, 10), {"n_classes": 200}),
        ("10 classes and 500 categories", (3000, 5), {"n_classes": 10, "n_categories": 500}),
    ]:
        make = partial(problems.uncorrelated, **options)
        yield tuned(f"AutoClassifier, {work}", shape, make, name="AutoClassifier")
    yield _sized("Flexible", (5000, 20)), "CatBoost", partial(_against_catboost, (5000, 20))
    for shape in [(4000, 300), (1_000_000, 50)]:
        yield tuned("Doubly robust", shape, adapter="steadfit:doubly_robust")
    if folder is not None:
        for n_rows, rival in [(400, "LogisticRegressionCV"), (250, "mgcv")]:
            run = partial(_on_real_tables, folder, n_rows, rival)
            yield f"AutoClassifier, the median binary table, {n_rows} rows", rival, run
        run = partial(_against_tuned_ridge, "steadfit:doubly_robust", miniboone, 108_000)
        yield "Doubly robust, MiniBooNE", "LogisticRegressionCV", run
    for table in ("breast cancer", "digits"):
        yield f"GMLVQ, {table}", "sklvq", partial(_gmlvq, table)


def _others():
    yield _sized("adapt, flexible", (5000, 20)), "our fit", partial(_adapting, (5000, 20))
    yield _sized("Reading a CSV", (100, 3000)), "steadfit 1.0", partial(_reading, (100, 3000))
    for name, rival in [("PairMetric", "MMC_Supervised"), ("TripletMetric", "LMNN")]:
        for table in ("breast cancer", "digits"):
            run = partial(_against_metric_learn, name, rival, table)
            yield f"{name}, {table}", f"metric-learn {rival.split('_')[0]}", run
    for shape in (SMALL, LARGE):
        yield _sized("Logistic, order 2", shape), "our order 1", partial(_order_two, shape)
    for work, adapter, options in [
        ("diagonal metric", "tuned", {}),
        ("learned metric", "doubly_robust", {}),
        ("norm=inf, one radius", "tuned", {"norm": np.inf, "radius": 0.05}),
    ]:
        run = partial(_alone, f"steadfit:{adapter}", (200, 10_000), **options)
        yield f"Wide, 200 × 10,000, {work}", "", run


def _outcome_alone(adapter, kind, shape, options, threads):
    X, y = problems.with_outcome(kind, *shape)
    return Outcome(measure(f"steadfit:{adapter}", threads, {"X": X, "y": y, **options}))


def _outcome_races() -> list[Race]:
    regressor = {"name": "AutoRegressor"}
    works = {
        "Two classes": ("auto", "classes", {}),
        "Flexible": ("auto", "classes", {"shape": "flexible"}),
        "Amounts": ("auto", "amounts", regressor),
        "Counts with an exposure": ("auto", "counts", regressor | {"exposure": "years"}),
        "Times to an event": ("auto", "times", {"name": "AutoSurvival"}),
        "Tolerances on two columns": ("auto", "classes", {"tolerances": {"x0": 0.3, "x1": 0.3}}),
        "Four chosen columns": ("auto", "classes", {"max_columns": 4}),
        "Found pairs": ("auto", "classes", {"interactions": "auto"}),
        "A card": ("on_a_model", "classes", {"function": "points"}),
        "Ten refits": ("on_a_model", "classes", {"function": "stability", "repeats": 10}),
    }
    return [
        Race(
            f"{work}|{shape[0]}|{shape[1]}",
            "",
            "outcomes-growth",
            partial(_outcome_alone, adapter, kind, shape, options),
        )
        for work, (adapter, kind, options) in works.items()
        for shape in [(1000, 10), (10_000, 10), (1000, 100)]
    ]


def growth_races() -> list[Race]:
    """Ours alone, as rows and then columns multiply."""
    fits = {
        "logistic": ("steadfit:linear", {"loss": "logistic", "radius": RADIUS}),
        "hinge": ("steadfit:linear", {"loss": "hinge", "radius": RADIUS}),
        "doubly robust": ("steadfit:doubly_robust", {}),
    }
    shapes = [(n, 30) for n in (40, 400, 4000, 40_000, 400_000)] + [
        (4000, d) for d in (3, 10, 100, 300)
    ]
    return _outcome_races() + [
        Race(
            f"growth|{name}|{shape[0]}|{shape[1]}",
            "",
            "growth",
            partial(_alone, adapter, shape, **options),
        )
        for name, (adapter, options) in fits.items()
        for shape in shapes
    ]
