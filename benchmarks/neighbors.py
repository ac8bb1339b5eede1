"""The accuracy of three nearest neighbours under each learned metric."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

import steadfit
from benchmarks import rivals
from benchmarks.harness import Study, main
from benchmarks.intervals import complete_means, paired_difference
from benchmarks.neighbors_rivals import RIVALS
from benchmarks.pages import markdown_table, means_table, verdict
from benchmarks.tables import generator, load_arrays, load_frame, random_split

BUNDLED = ["iris", "wine", "breast_cancer", "digits"]
FILES = {
    "banknote": "binary/banknote",
    "qsar_biodeg": "binary/qsar_biodeg",
    "magic": "binary/magic",
    "spambase": "binary/spambase",
    "miniboone": "binary/miniboone_10k",
    "stocks": "ordinal/stocks",
    "german credit": "raw/german.data",
    "mfeat zer": "privileged/mfeat",
}
TABLES = [*BUNDLED, *FILES]
EUCLIDEAN, LMNN = "Euclidean", "metric-learn LMNN"
OURS = ["PairMetric", "TripletMetric", "ITML"]
METHODS = [EUCLIDEAN, *OURS, *RIVALS]
MMC, MMC_TABLES = "metric-learn MMC", ["iris", "wine", "banknote", "magic", "stocks"]
_N_TRAIN, _N_TEST = 120, 2000


def load(folder: Path, table: str) -> tuple[np.ndarray, np.ndarray]:
    if table in BUNDLED:
        return getattr(datasets, f"load_{table}")(return_X_y=True)
    X, y = load_arrays(folder, FILES[table])
    if table == "mfeat zer":
        X = load_frame(folder, FILES[table])[0].filter(like="zer_").to_numpy(dtype=float)
    return X, y


def measure(folder: Path, table: str, method: str, split: int) -> dict[str, float]:
    X, y = load(folder, table)
    n_train = min(_N_TRAIN, len(y) // 2)
    train, test = random_split(y, n_train, generator(table, split), _N_TEST, least_per_class=4)
    X = StandardScaler().fit(X[train]).transform(X)
    if method in OURS:
        X = getattr(steadfit, method)().fit(X[train], y[train]).transform(X)
    elif method in RIVALS:
        X = X @ rivals.call("benchmarks.neighbors_rivals:components", method, X[train], y[train]).T
    return {"accuracy": KNeighborsClassifier(3).fit(X[train], y[train]).score(X[test], y[test])}


def render(results: pd.DataFrame) -> dict[str, str]:
    everywhere = [method for method in METHODS if method != MMC]
    points = 100 * complete_means(results, "accuracy", TABLES, everywhere).dropna()
    gains = points.sub(points[EUCLIDEAN], axis=0).drop(columns=EUCLIDEAN)
    # Our learners are quick, so they may have finished more splits than the rivals.
    ours = 100 * complete_means(results, "accuracy", TABLES, [EUCLIDEAN, *OURS])
    summary = markdown_table(
        ["Points ahead of Euclidean", *gains.columns],
        [
            ["Mean over tables", *(f"{gain:+.1f}" for gain in gains.mean())],
            ["Worst table", *(f"{gain:+.1f}" for gain in gains.min())],
        ],
    )
    targets, splits = [], ours.attrs["splits"].values()
    for method in OURS[:2] if LMNN in points else []:
        margins = ours[method] - ours[EUCLIDEAN]
        worst, lead = margins.min(), paired_difference(points[method], points[LMNN])
        targets += [
            f"- {verdict(worst >= -1)}: `{method}` is never more than 1 point behind Euclidean "
            f"({worst:+.1f} at worst, on {margins.idxmin()}, over {min(splits)} splits).",
            f"- {verdict(lead.mean >= 0)}: `{method}` is on average level with LMNN or ahead "
            f"({lead:+.1f} points, interval over tables).",
        ]
    protocol = (
        f"3-NN accuracy on standardised columns, from {_N_TRAIN} training rows (half of iris and "
        f"wine) and up to {_N_TEST:,} test rows. Every learner has its defaults. All tables "
        "but miniboone and mfeat were also used, on other splits, to choose steadfit's defaults."
    )
    parts = [
        protocol,
        means_table(results, "accuracy", TABLES, everywhere, higher_is_better=True),
        summary,
        "The slow rivals limit those tables to a few splits. The comparison with Euclidean needs "
        "no rival, so its verdict uses every split that was run.",
        "\n".join(targets),
        "MMC can take minutes a fit on wider tables, so it runs on those of up to 13 columns.",
        means_table(results, "accuracy", MMC_TABLES, [*OURS, MMC], higher_is_better=True),
    ]
    return {"neighbors": "\n\n".join(parts)}


def applies(table: str, method: str) -> bool:
    return method != MMC or table in MMC_TABLES


STUDY = Study("neighbors", TABLES, METHODS, 20, measure, render, applies)

if __name__ == "__main__":
    main(STUDY)
