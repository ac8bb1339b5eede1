"""Kernel models: the optimum of the bound is CVXPY's, and no shift exceeds the bound."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.datasets import make_circles
from sklearn.gaussian_process.kernels import RBF, Matern
from sklearn.metrics import log_loss

from steadfit import (
    InputError,
    TripletMetric,
    WassersteinClassifier,
    WassersteinOrdinalClassifier,
    WassersteinRegressor,
    certify,
    load,
    save,
)
from tests.robust import oracles

TABLE = oracles.make_table(36, 3)
TABLE.signal = np.abs(TABLE.signal)
KERNELS = {"rbf": (RBF(0.9), 1 / 0.9), "matern": (Matern(0.9, nu=1.5), np.sqrt(3) / 0.9)}
RADIUS = 0.01
CASES = {
    "binary": (WassersteinClassifier(), 2, lambda t, r: oracles.binary(t, "logistic", r, 2)),
    "hinge": (WassersteinClassifier("hinge"), 2, lambda t, r: oracles.binary(t, "hinge", r, 2)),
    "softmax": (WassersteinClassifier(), 3, lambda t, r: oracles.softmax(t, 3, r, 2)),
    "ordinal": (WassersteinOrdinalClassifier(), 3, lambda t, r: oracles.ordinal(t, 3, r, 2)),
    "squared": (WassersteinRegressor(), 0, lambda t, r: oracles.regression(t, "squared", r, 2)),
}
pytestmark = pytest.mark.filterwarnings("ignore:Solution may be inaccurate")


def fitted(case, kernel, **options):
    model, n_classes, _ = CASES[case]
    y = TABLE.classes(n_classes) if n_classes else TABLE.signal
    model = clone(model).set_params(metric=TABLE.matrix, radius=RADIUS, kernel=kernel, **options)
    return model.set_params(kernel_width=0.9).fit(TABLE.X, y, TABLE.weights), y


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("case", CASES)
def test_the_fit_is_the_optimum_in_the_kernels_whole_space(case, kernel):
    gram, lipschitz = KERNELS[kernel]
    features = np.linalg.cholesky(gram(TABLE.X @ np.linalg.cholesky(TABLE.matrix)))
    optimum = CASES[case][2](replace(TABLE, X=features, matrix=np.eye(36)), RADIUS * lipschitz)
    model, y = fitted(case, kernel)
    assert model.converged_
    assert model.kernel_coef_.any()
    assert model.objective_ == pytest.approx(optimum, rel=1e-6)
    assert certify(model, TABLE.X, y, sample_weight=TABLE.weights).loss == pytest.approx(optimum)


def row_losses(model, X, y):
    if not hasattr(model, "classes_"):
        return (model.predict(X) - y) ** 2, np.abs(model.predict(X) - y)
    return -np.log(model.predict_proba(X)[np.arange(len(y)), y]), model.predict(X) != y


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("n_centers", [8, 500])
@pytest.mark.parametrize("case", ["binary", "softmax", "ordinal", "squared"])
def test_sampled_shifts_never_exceed_the_bound(case, kernel, n_centers):
    model, y = fitted(case, kernel, n_centers=n_centers)
    rng, to_columns = np.random.default_rng(0), np.linalg.inv(np.linalg.cholesky(TABLE.matrix))
    before = row_losses(model, TABLE.X, y)
    for radius in (0.003, 0.03, 0.3):
        bound = certify(model, TABLE.X, y, radius)
        assert bound.is_bound
        # Each row takes the worst of many directions, and a share of them spend the whole budget.
        for share in (1, 4, 18):
            length = radius * share ** (0.5 if case == "squared" else 1)
            moves = rng.normal(size=(100 * 36, 3))
            moves *= length / np.linalg.norm(moves, axis=1, keepdims=True)
            moved = np.tile(TABLE.X, (100, 1)) + moves @ to_columns
            after = row_losses(model, moved, np.tile(y, 100))
            for new, old, limit in zip(after, before, (bound.loss, bound.error), strict=True):
                gains = np.sort(1.0 * new.reshape(100, 36).max(axis=0) - old)[-36 // share :]
                assert old.mean() + gains.sum() / 36 <= limit + 1e-12
    exact = certify(model, TABLE.X, y, 0)
    assert [exact.loss, exact.error] == pytest.approx([part.mean() for part in before])


@pytest.mark.parametrize("kernel", KERNELS)
def test_rings_among_noise_need_a_kernel(kernel, tmp_path, coarse_path):
    X, y = make_circles(300, noise=0.1, factor=0.5, random_state=0)
    X = np.column_stack([X, np.random.default_rng(0).normal(size=(300, 2))])
    model = WassersteinClassifier(kernel=kernel, metric=TripletMetric(), cv=3).fit(X[:150], y[:150])
    assert model.score(X[150:], y[150:]) > 0.9
    assert not hasattr(model, "coef_")
    save(model, tmp_path / "rings.steadfit")
    loaded = load(tmp_path / "rings.steadfit")
    assert (loaded.predict_proba(X) == model.predict_proba(X)).all()
    assert certify(loaded, X, y).loss == certify(model, X, y).loss

    model.set_params(kernel=None, metric="variance", radius=0.001).fit(X[:150], y[:150])
    assert model.score(X[150:], y[150:]) < 0.65
    assert model.kernel_map_ is None
    assert not certify(model, X, y).is_bound


def test_each_fold_has_its_own_centres_and_width(coarse_path):
    y, train, test = TABLE.classes(2), np.arange(24), np.arange(24, 36)
    model = WassersteinClassifier(kernel="rbf", cv=[(train, test)]).fit(TABLE.X, y)
    alone = WassersteinClassifier(kernel="rbf", radius=model.path_.radii[2])
    alone.fit(TABLE.X[train], y[train])
    expected = log_loss(y[test], alone.predict_proba(TABLE.X[test]))
    assert model.path_.held_out_loss[2] == pytest.approx(expected, rel=2e-3)
    standard = TABLE.X / TABLE.X.std(axis=0)
    assert model.kernel_map_.width**2 == pytest.approx((cdist(standard, standard) ** 2).mean())


def test_a_tall_table_needs_no_square_array():
    X = np.random.default_rng(0).normal(size=(6000, 2))
    tracemalloc.start()
    model = WassersteinRegressor(kernel="rbf", radius=1e-3, n_centers=30).fit(X, X[:, 0] ** 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6000**2  # an eighth of such an array
    assert len(model.kernel_map_.centres) == 30
    assert model.score(X, X[:, 0] ** 2) > 0.99


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kernel": "poly"}, "kernel must be one of"),
        ({"kernel": "rbf", "norm": 1}, "norm=2"),
        ({"kernel": "rbf", "kernel_width": 0}, "kernel_width"),
        ({"kernel": "rbf", "n_centers": 0}, "n_centers"),
        ({"kernel": "rbf", "monotonic_cst": [1, 0, 0]}, "monotonic_cst"),
        ({"kernel_width": 2}, "kernel is None"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        WassersteinRegressor(**options).fit(TABLE.X, TABLE.signal)


def test_what_a_bound_cannot_give_is_refused():
    model, y = fitted("binary", "rbf")
    for name in ("loss_distribution", "error_distribution"):
        with pytest.raises(InputError, match=name):
            getattr(certify(model, TABLE.X, y), name)
    for option in ({"metric": "variance"}, {"norm": 1}):
        with pytest.raises(InputError, match="own metric and norm=2"):
            certify(model, TABLE.X, y, **option)
    with pytest.raises(InputError, match="sparse"):
        model.set_params(metric=None).fit(sparse.csr_array(TABLE.X), y)
