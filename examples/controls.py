"""Ordinal ITML before nearest neighbours, beside the three controls that any gain must beat."""

import warnings

import numpy as np
from sklearn.model_selection import GridSearchCV

from steadfit import ITML, OrdinalITML, OrdinalKNeighbors, SteadfitWarning, ordinal_scorer

NU = {"metric__nu": [0.003, 0.03, 0.3]}
# With no class tolerance every similar pair has H = 0, so σ₊ has nothing to weigh.
ORDINAL_GRID = [
    {**NU, "metric__class_tolerance": [0], "metric__sigma_dissimilar": [2, 6]},
    {
        **NU,
        "metric__class_tolerance": [1],
        "metric__sigma_similar": [1, 3],
        "metric__sigma_dissimilar": [2, 6],
    },
]


def held_out_error(metric, grid, X, y, privileged, outer, inner):
    """The rank error on each outer fold, and the settings that its inner folds chose."""
    levels = np.unique(y)
    scorer = ordinal_scorer(levels=levels)
    model = OrdinalKNeighbors(metric=metric, levels=levels, prediction="median")
    errors, choices = [], []
    for train, test in outer:
        extra = {} if privileged is None else {"X_privileged": privileged(train)}
        search = GridSearchCV(model, grid, scoring=scorer, cv=inner, error_score="raise")
        search.fit(X[train], y[train], **extra)
        errors.append(-scorer(search, X[test], y[test]))
        choices.append(search.best_params_)
    return np.array(errors), choices


def compare_with_controls(X, y, X_privileged, *, outer, inner):
    """Print each method's held-out rank error, and what cross-validation chose."""
    rng, outer = np.random.default_rng(0), list(outer.split(X, y))
    methods = {
        "privileged columns": (OrdinalITML(), ORDINAL_GRID, lambda rows: X_privileged[rows]),
        "no privileged columns": ("variance", {}, None),
        "shuffled privileged columns": (
            OrdinalITML(),
            ORDINAL_GRID,
            lambda rows: X_privileged[rng.permutation(rows)],
        ),
        "labels-only ITML": (ITML(), NU, None),
    }
    # Corners of the grid make the bounds cross, which the learner would report at every fit.
    with warnings.catch_warnings(action="ignore", category=SteadfitWarning):
        results = {
            name: held_out_error(metric, grid, X, y, privileged, outer, inner)
            for name, (metric, grid, privileged) in methods.items()
        }
    print(f"{'Mean absolute rank error':<30}{'mean':>6}   by fold")
    for name, (errors, _) in results.items():
        print(f"{name:<30}{errors.mean():>6.3f}   {' '.join(f'{e:.3f}' for e in errors)}")
    print("\nChosen in each fold, with the privileged columns:")
    for choice in results["privileged columns"][1]:
        print("  " + ", ".join(f"{k.removeprefix('metric__')}={v}" for k, v in choice.items()))
