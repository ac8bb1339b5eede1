"""Lines, curves and kernels against ridge and against tree ensembles, at three table sizes."""

import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import steadfit
from benchmarks.harness.pages import markdown_table, number
from benchmarks.harness.runner import Study, main
from benchmarks.harness.tables import generator, load_frame, one_hot, random_split
from benchmarks.rivals import environment as rivals
from benchmarks.rivals.baselines import stratified_folds, tuned_logistic
from benchmarks.rivals.shapes import RIVALS

_SURVEYS = {
    "binary": "arrests ces11 creditdata doctorvisit ecoapples guimmun hivresults ira orangejuice "
    "recidivism smoking swisslabor trumpvote wells",
    "regression": "biomass bodyweight caschools concrete foodshare quakes wage2",
    "multiclass": "chile fishing vehicle yeast",
    "ordinal": "hpcjobs loangrade schooltrack skillcraft",
}
_CLASSICS = ["banknote", "breast_cancer", "magic", "qsar_biodeg", "spambase"]
TASKS = {f"more/iid/{task}_{name}": task for task in _SURVEYS for name in _SURVEYS[task].split()}
TASKS |= {f"binary/{name}": "binary" for name in _CLASSICS}
SIZES, N_SPLITS = [60, 250, 1000], 5
_TOO_SHORT = "breast_cancer swisslabor ecoapples biomass bodyweight caschools vehicle schooltrack"
CASES = [
    f"{size}:{table}"
    for size in SIZES
    for table in TASKS
    if size < 1000 or not table.endswith(tuple(_TOO_SHORT.split()))
]
RIDGE, PREPARED = "Ridge", "Prepared ridge"
SHAPES = {"Linear": "linear", "Curves": "curves", "Flexible": "flexible"}
METHODS = [RIDGE, PREPARED, *SHAPES, *RIVALS]
AUTO = {"ordinal": steadfit.AutoOrdinalClassifier, "regression": steadfit.AutoRegressor}
_LEAST_PROBABILITY = 1e-3


def auto_model(task: str, **parameters):
    return AUTO.get(task, steadfit.AutoClassifier)(**parameters)


def ridge_model(task: str, y: np.ndarray):
    if task == "regression":
        return make_pipeline(StandardScaler(), RidgeCV(np.logspace(-4, 4, 25)))
    return tuned_logistic(stratified_folds(y))


def predictions(model, X) -> np.ndarray:
    return model.predict_proba(X) if hasattr(model, "predict_proba") else model.predict(X)


def loss_of(said: np.ndarray, classes: np.ndarray, y: np.ndarray) -> float:
    """Squared error, or log-loss with every probability kept at 0.001 or more."""
    if said.ndim == 1:
        return float(np.mean((said - y) ** 2))
    of_truth = (said * (y[:, None] == classes)).sum(axis=1)
    return float(-np.log(np.maximum(of_truth, _LEAST_PROBABILITY)).mean())


def split_of(folder: Path, case: str, split: int) -> tuple:
    """X, y, the task, and the training and test rows."""
    size, table = case.split(":")
    X, target = load_frame(folder, table)
    task, y = TASKS[table], target.to_numpy()
    if task != "regression":
        y = np.unique(y, return_inverse=True)[1]
    n_train, is_binary = min(int(size), int(0.8 * len(y))), task == "binary"
    strata = y if is_binary else np.zeros(len(y))
    train, test = random_split(strata, n_train, generator(case, split), 2000, 2 * is_binary)
    return X, y, task, train, test


def measure(folder: Path, case: str, method: str, split: int) -> dict[str, float]:
    X, y, task, train, test = split_of(folder, case, split)
    if method in RIVALS:
        rows = X.iloc[np.append(train, test)]
        columns = {name: _plain(column) for name, column in rows.items()}
        function = "benchmarks.rivals.shapes:predict"
        said, seconds = rivals.call(function, method, columns, y[train], task == "regression")
    else:
        if method in SHAPES:
            model = auto_model(task, shape=SHAPES[method])
        elif method == PREPARED:
            model = make_pipeline(steadfit.TablePreparation(), ridge_model(task, y[train]))
        else:
            model = make_pipeline(SimpleImputer(strategy="median"), ridge_model(task, y[train]))
            X = pd.DataFrame(one_hot(X))
        start = time.process_time()
        said = predictions(model.fit(X.iloc[train], y[train]), X.iloc[test])
        seconds = time.process_time() - start
    return {"loss": loss_of(said, np.unique(y[train]), y[test]), "fit_seconds": seconds}


def _plain(column: pd.Series) -> np.ndarray:
    if column.dtype.kind in "biuf":
        return column.to_numpy(dtype=float)
    return np.array([str(cell) for cell in column])


def ratios(results: pd.DataFrame, measure: str, method: str, base: str) -> pd.Series:
    """For each case, the geometric mean over the splits that both methods were run on."""
    wide = results.pivot_table(measure, ["table", "split"], "method")
    if not {method, base} <= set(wide):
        return pd.Series(dtype=float)
    return np.exp(np.log(wide[method] / wide[base]).dropna().groupby("table").mean())


def geometric(values: pd.Series) -> float:
    return float(np.exp(np.log(values).mean()))


def render(results: pd.DataFrame) -> dict[str, str]:
    def cell(cases: list[str], method: str, base: str) -> str:
        found = ratios(results, "loss", method, base).filter(cases)
        partly = f" ({len(found)})" if len(found) < len(cases) else ""
        return f"{geometric(found):.3f}{partly}" if len(found) else "–"

    pairs = [(method, RIDGE) for method in (PREPARED, *SHAPES)]
    pairs += [("Flexible", rival) for rival in RIVALS[:3]] + [("Curves", RIVALS[3])]
    rows = []
    for task in _SURVEYS:
        for size in SIZES:
            cases = [f"{size}:{name}" for name in TASKS if TASKS[name] == task]
            cases = [case for case in cases if case in CASES]
            rows.append([f"{task.capitalize()}, {size:,}", *(cell(cases, *pair) for pair in pairs)])
    header = ["Task, rows", *(f"{method} / {base}" for method, base in pairs)]
    usual = results[results.table.str.startswith("250:")]
    worst = {shape: ratios(usual, "loss", shape, RIDGE).max() for shape in SHAPES}
    splits = results[results.method.isin(METHODS[2:])].groupby(["method", "table"]).size()
    fewer = [
        f"{method} has {counts.min()}" + f" to {counts.max()}" * (counts.nunique() > 1)
        for method, counts in splits.groupby("method")
        if counts.min() < N_SPLITS
    ]
    is_partial = any("(" in text for row in rows for text in row)
    summary = (
        "A number in brackets counts the tables, where only some were run. " * is_partial
        + f"Some methods have fewer splits of a table: {'; '.join(fewer)}. " * bool(fewer)
        + "At 250 rows, the worst single table against ridge gives "
        + ", ".join(f"{ratio:.3f} for {shape.lower()}" for shape, ratio in worst.items())
        + "."
    )
    return {"shapes": f"{markdown_table(header, rows)}\n\n{summary}"}


def details(results: pd.DataFrame) -> dict[str, str]:
    found = pd.DataFrame({method: ratios(results, "loss", method, RIDGE) for method in METHODS[1:]})
    rows = [
        [f"{Path(case).name}, {case.split(':')[0]}", *map(number, found.loc[case])]
        for case in CASES
        if case in found.index
    ]
    table = markdown_table(["Table, rows", *METHODS[1:]], rows)
    return {
        "shapes": f"## Curves and kernels\n\nTest loss over ridge's, on the same splits.\n\n{table}"
    }


STUDY = Study("shapes", CASES, METHODS, N_SPLITS, measure, render, details=details)

if __name__ == "__main__":
    main(STUDY)
