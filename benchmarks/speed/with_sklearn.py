"""scikit-learn's logistic regression, in the same environment as steadfit."""

from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def ridge(X, y, **options):
    model = LogisticRegression(max_iter=10_000, **options)
    return lambda: (model.fit(X, y).coef_.ravel(), model.intercept_)


def tuned_ridge(X, y):
    model = make_pipeline(StandardScaler(), LogisticRegressionCV(scoring="neg_log_loss"))
    return lambda: model.fit(X, y).score(X, y)
