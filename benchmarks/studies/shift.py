"""Test rows from another hospital or another wine, and training labels that are partly wrong."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

import steadfit
from benchmarks.harness.intervals import changes_by_table
from benchmarks.harness.pages import change_table, comparison, interval_plot, means_table
from benchmarks.harness.runner import Study, main
from benchmarks.harness.tables import generator, load_arrays, load_frame, one_hot, random_split
from benchmarks.rivals.baselines import (
    PREPARED,
    classifier_scores,
    inner_folds,
    prepared_ridge,
    tuned_logistic,
)

SITES = {f"heart, to {site}": site for site in ("cleveland", "hungarian", "switzerland", "va")}
COLOURS = {f"wine, to {colour}": colour for colour in ("white", "red")}
FLIPS = {
    f"{name}, {share:.0%} flipped": (name, share)
    for name in ("breast_cancer", "qsar_biodeg", "spambase")
    for share in (0.1, 0.2)
}
TABLES = [*SITES, *COLOURS, *FLIPS]
RIDGE, AUTO = "Tuned ridge", "AutoClassifier"
METHODS = [PREPARED, RIDGE, "Random forest", "Euclidean DRO", "Label cost 4", "DD-R-DRO", AUTO]
_N_TRAIN = 150


def draw(folder: Path, table: str, split: int) -> tuple:
    """Training rows, labels and groups, then test rows and labels."""
    if table in FLIPS:
        name, share = FLIPS[table]
        (X, y), rng = load_arrays(folder, f"binary/{name}"), generator(name, split)
        train, test = random_split(y, _N_TRAIN, rng)
        flipped = rng.permutation(_N_TRAIN) < round(share * _N_TRAIN)
        return X[train], y[train] ^ flipped, None, X[test], y[test]
    if table in SITES:
        features, y = load_frame(folder, "shift/heart_by_site")
        domain, features = features.site, features.drop(columns="site")
        features = features.assign(chol=features.chol.where(features.chol > 0))  # 0 is "unknown"
    else:
        features, score = load_frame(folder, "shift/wine_by_colour")
        domain, features, y = features.colour, features.drop(columns="colour"), score >= 6
    X, y, test = one_hot(features), y.to_numpy(dtype=int), domain == (SITES | COLOURS)[table]
    train = generator(table, split).choice(np.flatnonzero(~test), _N_TRAIN, replace=False)
    groups = domain.to_numpy(dtype=str)[train] if table in SITES else None
    return X[train], y[train], groups, X[test], y[test]


def make_model(method: str, folds: list):
    if method == PREPARED:
        return prepared_ridge(folds)
    makers = {
        RIDGE: lambda: tuned_logistic(folds),
        "Random forest": lambda: RandomForestClassifier(random_state=0),
        "Euclidean DRO": lambda: steadfit.WassersteinClassifier(cv=folds),
        "Label cost 4": lambda: steadfit.WassersteinClassifier(label_cost=4, cv=folds),
        "DD-R-DRO": lambda: steadfit.WassersteinClassifier(
            metric=steadfit.TripletMetric(alpha=0.9), cv=folds
        ),
    }
    return make_pipeline(SimpleImputer(strategy="median", add_indicator=True), makers[method]())


def measure(folder: Path, table: str, method: str, split: int) -> dict[str, float]:
    X, y, groups, X_test, y_test = draw(folder, table, split)
    if method == AUTO:
        model = steadfit.AutoClassifier().fit(X, y, groups=groups)
    else:
        model = make_model(method, inner_folds(y, groups)).fit(X, y)
    return classifier_scores(model, X_test, y_test)


def render(results: pd.DataFrame) -> dict[str, str]:
    families = {"At a new hospital or on another wine": SITES | COLOURS, "With wrong labels": FLIPS}
    lines = [
        f"- {family}, `{AUTO}`: {comparison(results, 'loss', AUTO, PREPARED, tables)}. "
        f"DD-R-DRO: {comparison(results, 'loss', 'DD-R-DRO', PREPARED, tables)}."
        for family, tables in families.items()
    ]
    return {"shift": "\n".join(lines)}


def details(results: pd.DataFrame) -> dict[str, str]:
    changes = {m: changes_by_table(results, "loss", m, PREPARED, TABLES) for m in METHODS[1:]}
    regions = {
        "shift-loss": means_table(results, "loss", TABLES, METHODS),
        "shift-accuracy": means_table(results, "accuracy", TABLES, METHODS, higher_is_better=True),
        "shift-changes": change_table(changes),
    }
    if changes[AUTO]:
        series = {method: changes[method] for method in (AUTO, "DD-R-DRO", "Label cost 4")}
        label = "Test log-loss against prepared ridge (%); left is better"
        regions["shift-plot"] = interval_plot("shift", series, label)
    return regions


STUDY = Study("shift", TABLES, METHODS, 40, measure, render, details=details)

if __name__ == "__main__":
    main(STUDY)
