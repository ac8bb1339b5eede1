"""Privileged columns at 100 training rows, against no such columns and against shuffled ones."""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness.pages import markdown_table
from benchmarks.harness.runner import Study, main
from benchmarks.harness.tables import generator, load_frame, random_split
from benchmarks.studies.shapes import TASKS, auto_model, geometric, loss_of, predictions, ratios

MEASURED = [table for table, task in TASKS.items() if task == "regression"]
_LATER = (
    "binary_lowbirthweight binary_nhefs ordinal_attitudes regression_depression regression_gums"
)
LATER = [f"more/privileged/{name}" for name in [*_LATER.split(), "regression_wagegrowth"]]
KINDS = {
    "cut": "A measurement cut at its 80th percentile",
    "graded": "A measurement cut into five ordered classes",
    "later": "Later measurements",
}
CASES = [f"{kind}:{table}" for kind in ("cut", "graded") for table in MEASURED]
CASES += [f"later:{table}" for table in LATER]
ARMS, N_TRAIN = ["without", "privileged", "shuffled"], 100


def problem(folder: Path, case: str) -> tuple[str, pd.DataFrame, np.ndarray, pd.DataFrame]:
    kind, table = case.split(":")
    X, target = load_frame(folder, table)
    if kind == "later":
        later = X.filter(regex="^later_")
        return (
            Path(table).name.split("_")[0],
            X.drop(columns=later.columns),
            target.to_numpy(),
            later,
        )
    levels = [0.8] if kind == "cut" else [0.2, 0.4, 0.6, 0.8]
    classes = np.searchsorted(target.quantile(levels), target)
    return "binary" if kind == "cut" else "ordinal", X, classes, target.to_frame()


def measure(folder: Path, case: str, shape: str, split: int) -> dict[str, float]:
    task, X, y, privileged = problem(folder, case)
    rng, is_binary = generator(case, split), task == "binary"
    train, test = random_split(y if is_binary else 0 * y, N_TRAIN, rng, 2000, 3 * is_binary)
    given = [None, privileged.iloc[train], privileged.iloc[rng.permutation(train)]]
    losses = {}
    for arm, columns in zip(ARMS, given, strict=True):
        model = auto_model(task, shape=shape).fit(X.iloc[train], y[train], X_privileged=columns)
        losses[arm] = loss_of(predictions(model, X.iloc[test]), np.unique(y[train]), y[test])
    return losses


def render(results: pd.DataFrame) -> dict[str, str]:
    rows = []
    for kind, title in KINDS.items():
        for shape, part in results[results.table.str.startswith(kind)].groupby("method"):
            long = part.melt(["table", "split"], ARMS, "method", "loss")
            real, shuffled = (ratios(long, "loss", arm, "without") for arm in ARMS[1:])
            cells = geometric(real), real.max(), geometric(shuffled)
            rows.append([f"{title}; {shape}", *(f"{cell:.3f}" for cell in cells)])
    header = ["Loss over the model without them", "Privileged", "Worst table", "Shuffled"]
    return {"teaching": markdown_table(header, rows)}


STUDY = Study("teaching", CASES, ["linear", "curves"], 20, measure, render)

if __name__ == "__main__":
    main(STUDY)
