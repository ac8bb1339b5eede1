"""The estimators among scikit-learn, pandas and polars, and the package's public face."""

import inspect

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import parametrize_with_checks

import steadfit
from tests.catalogue import CLASSIFIERS, EVERY, LEARNERS, MODELS, answer, make, table, train

X, Y = table()
COLUMNS = dict(zip("abc", X.T, strict=True))
pytestmark = [
    pytest.mark.filterwarnings("ignore::steadfit.SteadfitWarning"),
    pytest.mark.usefixtures("coarse_path"),
]


def expected_failures(estimator):
    if isinstance(estimator, steadfit.WassersteinOrdinalClassifier):
        return {"check_classifiers_classes": "It passes text labels, whose order is never guessed."}
    if estimator.kernel is not None:
        return {"check_sample_weight_equivalence_on_sparse_data": "1.6 ignores the sparse tag."}
    classifies = get_tags(estimator).classifier_tags
    if sklearn.__version__.startswith("1.6.") and classifies and not classifies.multi_class:
        reason = "In 1.6 the check merges classes differently for its two fits."
        checks = (f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse"))
        return dict.fromkeys(checks, reason)
    return {}


@parametrize_with_checks(
    [
        make("WassersteinClassifier", cv=2),
        make("WassersteinClassifier", loss="hinge", radius=0.01),
        make("WassersteinClassifier", order=2, radius=0.01),
        make("WassersteinOrdinalClassifier", cv=2),
        make("WassersteinRegressor", cv=2),
        make("WassersteinRegressor", kernel="matern", radius=0.01),
        make("WassersteinRegressor", loss="absolute", norm=np.inf, radius=0.01),
    ],
    expected_failed_checks=expected_failures,
)
def test_scikit_learns_checks_on_the_wasserstein_models(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", EVERY)
@pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])
def test_frames_equal_arrays(name, library):
    frame = library.DataFrame(COLUMNS)
    fitted = train(name, frame, library.Series(Y))
    assert list(fitted.feature_names_in_) == list("abc")
    assert_allclose(answer(fitted, frame), answer(train(name, X, Y), X), atol=1e-6)


def test_a_polars_enum_states_the_levels():
    words = ["low", "mid", "high"]
    y = pl.Series(np.array(words)[Y], dtype=pl.Enum(words))
    assert list(train("WassersteinOrdinalClassifier", X, y).levels_) == words


@pytest.mark.parametrize("name", LEARNERS)
@pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])
def test_set_output(name, library):
    fitted = train(make(name).set_output(transform=library.__name__), X, Y)
    frame = fitted.transform(X)
    assert isinstance(frame, library.DataFrame)
    assert list(frame.columns) == list(fitted.get_feature_names_out())


@pytest.mark.parametrize("name", MODELS)
def test_pipeline_and_search(name):
    pipeline = make_pipeline(StandardScaler(), make("PairMetric"), make(name))
    search = GridSearchCV(pipeline, {"pairmetric__alpha": [0.9]}, cv=2, error_score="raise")
    floor = 0.4 if "Regressor" in name else 0.55  # guessing has an R² of 0, and is 0.33 accurate
    assert search.fit(X, Y).best_score_ > floor
    assert not hasattr(clone(search.best_estimator_)[-1], "n_features_in_")


@pytest.mark.parametrize(
    "model", [*map(make, CLASSIFIERS), make("WassersteinClassifier", loss="hinge", radius=0.02)]
)
def test_calibration(model):
    y = Y > 0
    assert CalibratedClassifierCV(model, cv=2).fit(X, y).score(X, y) > 0.75


@pytest.mark.parametrize("name", steadfit.__all__)
def test_every_public_name_has_an_example(name):
    assert ">>>" in getattr(steadfit, name).__doc__


@pytest.mark.parametrize("name", EVERY)
def test_every_estimator_is_reproducible_by_default(name):
    seed = inspect.signature(getattr(steadfit, name)).parameters.get("random_state")
    assert seed is None or seed.default == 0
