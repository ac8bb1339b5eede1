"""Training against tolerances at 250 rows: what it gains in the worst case, and what it costs."""

import time
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import steadfit
from benchmarks.harness.pages import markdown_table
from benchmarks.harness.runner import Study, main
from benchmarks.harness.tables import generator, load_frame, random_split
from benchmarks.studies.shapes import TASKS, auto_model, geometric, loss_of, ratios

N_TRAIN, N_TEST = 250, 1000
PLAIN, HARDENED, NOISY = "Plain", "Hardened", "Noise augmentation"
# The shares of the rows and of the error that each is trained against. Tests use the whole of both.
MILDER = {
    "Hardened for a fifth of the rows": (0.2, 1),
    "Hardened for a quarter of the error": (1, 0.25),
}
METHODS = [PLAIN, HARDENED, *MILDER, NOISY]
CREDIT, CREDIT_TABLE = "overstated income", "more/iid/binary_creditdata"
OVERSTATED, OVERSTATING = 1.0, 0.2  # by up to this share of the income, in this share of the rows
_COPIES = 5
_TITLES = {"binary": "Two classes", "regression": "Regression"}
_NO_NUMBERS = "ces11"
TABLES = [
    table
    for table, task in TASKS.items()
    if task in ("binary", "regression") and not table.endswith(_NO_NUMBERS)
]


def strongest(X: pd.DataFrame, y: np.ndarray) -> tuple[str, float]:
    """The number most correlated with the target, and half its quartile range."""
    numbers = X.select_dtypes("number")
    halves = (numbers.quantile(0.75) - numbers.quantile(0.25)) / 2
    numbers = numbers.loc[:, (numbers.nunique() > 2) & (halves > 0)]
    name = numbers.corrwith(pd.Series(y, X.index)).abs().idxmax()
    return name, float(halves[name])


def overstated(X: pd.DataFrame, who: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    return X.assign(Income=X["Income"] * (1 + who * rng.uniform(0, OVERSTATED, len(X))))


def measure(folder: Path, case: str, method: str, split: int) -> dict[str, float]:
    table = CREDIT_TABLE if case == CREDIT else case
    (X, target), task, rng = (
        load_frame(folder, table),
        TASKS[table],
        generator(case, split, "noise"),
    )
    y = target.to_numpy() if task == "regression" else np.unique(target, return_inverse=True)[1]
    n_train = min(N_TRAIN, int(0.8 * len(y)))
    train, test = random_split(np.zeros(len(y)), n_train, generator(case, split), N_TEST)
    rows, labels, groups = X.iloc[train], y[train], None
    name, size = ("Income", f"+{OVERSTATED:.0%}") if case == CREDIT else strongest(rows, labels)
    share = OVERSTATING if case == CREDIT else 1.0
    model = auto_model(task, **({"distribution": "normal"} if task == "regression" else {}))
    if method == HARDENED:
        model.set_params(tolerances={name: size}, tolerance_share=share)
    if method in MILDER:
        of_rows, of_error = MILDER[method]
        model.set_params(tolerances={name: size * of_error}, tolerance_share=of_rows)
    if method == NOISY:  # the copies of a row form a group, so that tuning is not misled by them
        groups = np.tile(np.arange(n_train), _COPIES)
        rows, labels = rows.iloc[groups], labels[groups]
        rows = overstated(rows, rng.random(len(rows)) < share, rng)
    start = time.process_time()
    model.fit(rows, labels, groups=groups)
    figures = {"fit_seconds": time.process_time() - start}
    X, y = X.iloc[test], y[test]
    worst = steadfit.certify(model, X, y, tolerances={name: size}, share=share)
    figures |= {"clean": worst.loss_before, "worst": worst.loss, "stable": worst.stable.mean()}
    if case == CREDIT:  # the same people tell the same lies to every model
        rng = generator(case, split, "applicants")
        for who, chances in ("anyone", share), ("bad", y * share / y.mean()):
            lied = overstated(X, rng.random(len(X)) < chances, rng)
            figures[who] = loss_of(model.predict_proba(lied), model.classes_, y)
    return figures


def render(results: pd.DataFrame) -> dict[str, str]:
    rows = []
    for (task, words), method in product(_TITLES.items(), [HARDENED, *MILDER]):
        part = results[results.table.map(TASKS) == task]
        worst, clean, seconds = (
            ratios(part, figure, method, PLAIN) for figure in ("worst", "clean", "fit_seconds")
        )
        stable = part.groupby("method").stable.mean()
        rows.append(
            [
                f"{words} ({len(worst)} tables), {method.lower()}",
                *(
                    f"{geometric(each):.3f} ({each.median():.2f}, {each.max():.2f})"
                    for each in (worst, clean)
                ),
                f"{stable[PLAIN]:.0%} to {stable[method]:.0%}" if task == "binary" else "–",
                f"{geometric(seconds):.1f} ({seconds.max():.1f})",
            ]
        )
    header = ["Over the plain model (median, worst table)", "Worst-case loss", "Clean loss"]
    credit = results[results.table == CREDIT].groupby("method").mean(numeric_only=True)
    losses = {
        "clean": "Honest",
        "anyone": "Anyone overstates",
        "bad": "Bad risks overstate",
        "worst": "Worst case",
    }
    by_method = [
        [name, *(f"{credit[x][name]:.3f}" for x in losses), f"{credit.stable[name]:.1%}"]
        for name in (PLAIN, HARDENED, NOISY)
    ]
    return {
        "hardening": markdown_table([*header, "Decisions that cannot flip", "Time to fit"], rows),
        "overstated income": markdown_table(
            ["Log-loss", *losses.values(), "Decisions that cannot flip"], by_method
        ),
    }


def _applies(case: str, method: str) -> bool:
    return method not in (MILDER if case == CREDIT else [NOISY])


STUDY = Study("tolerances", [*TABLES, CREDIT], METHODS, 5, measure, render, _applies)

if __name__ == "__main__":
    main(STUDY)
