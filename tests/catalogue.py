"""Every public estimator, and one way to train and question any of them."""

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor

import steadfit

LEARNERS = [
    "PairMetric",
    "TripletMetric",
    "ITML",
    "PrivilegedITML",
    "OrdinalITML",
    "PrivilegedSubspace",
]
WASSERSTEIN = ["WassersteinClassifier", "WassersteinOrdinalClassifier", "WassersteinRegressor"]
NEIGHBORLY = ["GMLVQ", "OrdinalGMLVQ", "OrdinalKNeighbors"]
AUTO = ["AutoClassifier", "AutoOrdinalClassifier", "AutoRegressor"]
MODELS = WASSERSTEIN + NEIGHBORLY + AUTO
EVERY = LEARNERS + MODELS
CLASSIFIERS = [name for name in MODELS if "Regressor" not in name]
ORDINAL = [name for name in EVERY if "Ordinal" in name]


def make(name, **parameters):
    return getattr(steadfit, name)(**parameters)


def table(n_rows=48, n_columns=3, n_classes=3, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    signal = X[:, 0] + 0.5 * X[:, -1] + 0.4 * rng.normal(size=n_rows)
    return X, np.argsort(np.argsort(signal)) * n_classes // n_rows


def train(estimator, X, y, privileged=None):
    """Fit a copy; a privileged learner is given a noisy view of the target."""
    if isinstance(estimator, str):  # fewer folds take the same road in less time
        estimator = make(estimator, **({"cv": 3} if estimator in WASSERSTEIN else {}))
    estimator = clone(estimator)
    if not getattr(estimator, "uses_privileged", False):
        return estimator.fit(X, y)
    if privileged is None:
        privileged = np.unique(np.asarray(y), return_inverse=True)[1] + 0.3 * np.sin(
            np.arange(len(y))
        )
    return estimator.fit(X, y, X_privileged=privileged)


def answer(estimator, X):
    """Probabilities, predictions, or each row's distance from the first."""
    if is_classifier(estimator):
        return estimator.predict_proba(X)
    if is_regressor(estimator):
        return estimator.predict(X)
    points = np.asarray(estimator.transform(X))
    return np.linalg.norm(points - points[0], axis=1)
