"""Each race: the work, the rival, the speed-up aimed for, and how to run both sides."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

import steadfit
from benchmarks.speed import problems
from benchmarks.speed.measure import Timing, measure
from benchmarks.tables import load_arrays

RADIUS = 0.02
PATIENCE = 45  # seconds that a rival metric learner is given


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
    target: float | None  # their time over ours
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


def _against_tuned_ridge(adapter, load, threads, **options):
    X, *_, y = load()
    ours = measure(adapter, threads, {"X": X, "y": y, **options})
    theirs = measure("sklearn:tuned_ridge", threads, {"X": X, "y": y})
    large = X.nbytes > 2**25
    return Outcome(
        ours, theirs, remark=large * f"{ours.megabytes * 2**20 / X.nbytes:.1f}× the data"
    )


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


def _wide(adapter, threads, **options):
    X, _, y = problems.synthetic(200, 10_000)
    return Outcome(measure(adapter, threads, {"X": X, "y": y, **options}))


def races(folder: Path | None) -> list[Race]:
    """With no `folder` of tables, the MiniBooNE race is left out."""
    small, large, tuned = (2000, 30), (20_000, 50), "LogisticRegressionCV"
    found = []

    def add(work, rival, target, run, *args, **options):
        found.append(Race(work, rival, target, partial(run, *args, **options)))

    def sized(work, shape):
        return f"{work}, {shape[0]:,} × {shape[1]}"

    add(sized("Logistic", small), "CVXPY", 50, _against_conic, "conic:logistic", small)
    for work, shape, target, options in [
        ("Logistic", small, 50, {}),
        ("Logistic", large, 300, {}),
        ("Logistic with label cost", small, 50, {"label_cost": 1.0}),
        ("Hinge", small, 10, {"loss": "hinge"}),
        ("Hinge", large, 40, {"loss": "hinge"}),
        ("Squared", large, 100, {"loss": "squared"}),
    ]:
        add(sized(work, shape), "dro", target, _against_conic, "conic:dro", shape, **options)
    for shape in (small, large):
        add(sized("Logistic", shape), "LogisticRegression", 1, _against_ridge, "lbfgs", shape)
        newton = "newton-cholesky"
        add(
            sized("Logistic", shape),
            f"LogisticRegression, {newton}",
            None,
            _against_ridge,
            newton,
            shape,
        )
        add(sized("Logistic, order 2", shape), "our order 1", 1 / 5, _order_two, shape)
        load = partial(problems.synthetic, *shape)
        add(
            sized('radius="cv"', shape),
            tuned,
            2,
            _against_tuned_ridge,
            "steadfit:linear",
            load,
            loss="logistic",
        )
    add("ITML, 2,000 pairs × 30", "metric-learn ITML", 100, _itml)
    for name, rival in [("PairMetric", "MMC_Supervised"), ("TripletMetric", "LMNN")]:
        for table in ("breast cancer", "digits"):
            title = f"metric-learn {rival.split('_')[0]}"
            add(f"{name}, {table}", title, 30, _against_metric_learn, name, rival, table)
        add(f"{name}, breast cancer", "CVXPY", 30, _metric_against_cvxpy, name)
    for table in ("breast cancer", "digits"):
        add(f"GMLVQ, {table}", "sklvq", 20, _gmlvq, table)
    load = partial(problems.synthetic, 150, 57)
    add(
        "AutoClassifier, 150 × 57",
        tuned,
        1 / 10,
        _against_tuned_ridge,
        "steadfit:estimator",
        load,
        name="AutoClassifier",
    )
    loads = {"1,000,000 × 50": partial(problems.synthetic, 1_000_000, 50)}
    if folder is not None:
        loads["MiniBooNE, 110,619 × 50"] = partial(load_arrays, folder, "binary/miniboone_110k")
    for table, load in loads.items():
        add(
            f"Doubly robust, {table}",
            tuned,
            1 / 3,
            _against_tuned_ridge,
            "steadfit:doubly_robust",
            load,
        )
    add("Wide, 200 × 10,000, diagonal metric", "", None, _wide, "steadfit:linear", loss="logistic")
    add("Wide, 200 × 10,000, learned metric", "", None, _wide, "steadfit:doubly_robust")
    add(
        "Wide, 200 × 10,000, norm=inf, one radius",
        "",
        None,
        _wide,
        "steadfit:linear",
        loss="logistic",
        norm=np.inf,
        radius=0.05,
    )
    return found


def growth_races() -> list[Race]:
    """Ours alone, as rows and then columns multiply."""

    def run(adapter, options, shape, threads):
        X, _, y = problems.synthetic(*shape)
        return Outcome(measure(adapter, threads, {"X": X, "y": y, **options}))

    fits = {
        "logistic": ("steadfit:linear", {"loss": "logistic", "radius": RADIUS}),
        "hinge": ("steadfit:linear", {"loss": "hinge", "radius": RADIUS}),
        "doubly robust": ("steadfit:doubly_robust", {}),
    }
    shapes = [(n, 30) for n in (40, 400, 4000, 40_000, 400_000)] + [
        (4000, d) for d in (3, 10, 100, 300)
    ]
    return [
        Race(f"growth|{name}|{shape[0]}|{shape[1]}", "", None, partial(run, *fit, shape))
        for name, fit in fits.items()
        for shape in shapes
    ]
