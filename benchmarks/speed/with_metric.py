"""metric-learn and sklvq, at their defaults. Runs in the rivals' environment."""

import metric_learn
import numpy as np
from sklvq import GMLVQ


def itml(X, similar, dissimilar, bounds):
    pairs = X[np.vstack([similar, dissimilar])]
    signs = np.repeat([1, -1], [len(similar), len(dissimilar)])
    learner = metric_learn.ITML(gamma=1.0)
    return lambda: learner.fit(pairs, signs, bounds=np.array(bounds)).get_mahalanobis_matrix()


def supervised(name, X, y):
    learner = getattr(metric_learn, name)(random_state=0)
    return lambda: learner.fit(X, y).n_iter_


def gmlvq(X, y, test):
    vars(np).setdefault("int", int)  # sklvq's binary `predict` needs an alias that NumPy removed
    model = GMLVQ(random_state=0)
    return lambda: model.fit(X, y).score(*test)
