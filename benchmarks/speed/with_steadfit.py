"""steadfit's own fits."""

import steadfit


def linear(X, y, loss, **options):
    kind = steadfit.WassersteinRegressor if loss == "squared" else steadfit.WassersteinClassifier
    model = kind(loss, **options)
    return lambda: (model.fit(X, y).coef_.ravel(), model.intercept_)


def doubly_robust(X, y, learner="PairMetric", **options):
    metric = getattr(steadfit, learner)(alpha=0.9)
    model = steadfit.WassersteinClassifier(metric=metric, **options)
    return lambda: model.fit(X, y).score(X, y)


def estimator(name, X, y, test=None, **options):
    model = getattr(steadfit, name)(**options)

    def fit():
        model.fit(X, y)
        return model.score(*test) if test else getattr(model, "objective_", None)

    return fit


def itml(X, similar, dissimilar, bounds):
    learner = steadfit.ITML(nu=1.0, squared_bounds=bounds, prior="identity")
    return lambda: learner.fit_pairs(X, similar, dissimilar).get_mahalanobis_matrix()
