"""Learners with judgements, low-rank learners and other libraries' transformers as `metric`."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.frozen import FrozenEstimator
from sklearn.kernel_approximation import Nystroem
from sklearn.neighbors import NeighborhoodComponentsAnalysis

from steadfit import (
    InputError,
    Judgements,
    PairMetric,
    SteadfitWarning,
    TripletMetric,
    WassersteinClassifier,
    WassersteinRegressor,
    certify,
    load,
    save,
)
from tests.catalogue import NEIGHBORLY, WASSERSTEIN, answer, make, table

X, Y = table()
X = X * [1, 10, 0.1]
IDS = np.array([f"row {number}" for number in range(48)])
FRAME = pd.DataFrame(X, index=IDS, columns=list("abc"))
_BY_FIRST_COLUMN = np.argsort(X[:, 0])
TRIPLETS = np.column_stack([np.roll(_BY_FIRST_COLUMN, -step)[:28] for step in (0, 1, 20)])
EVERY_MODEL = pytest.mark.parametrize("name", WASSERSTEIN + NEIGHBORLY)


def quick(name, metric):
    return make(name, metric=metric, **({"radius": 0.02} if name in WASSERSTEIN else {}))


def unit_trace(matrix):
    return matrix / np.trace(matrix)


@EVERY_MODEL
def test_judgements_reach_the_learner_by_index_or_by_row_ids(name):
    judged = TripletMetric(judgements=Judgements(triplets=IDS[TRIPLETS]))
    frozen = FrozenEstimator(clone(judged).fit(X, Y, row_ids=IDS))
    expected = answer(quick(name, frozen).fit(X, Y), X)
    assert answer(quick(name, judged).fit(FRAME, Y), FRAME) == pytest.approx(expected, abs=1e-5)
    assert answer(quick(name, judged).fit(X, Y, row_ids=IDS), X) == pytest.approx(expected)
    with pytest.raises(InputError, match="row_ids"):
        quick(name, judged).fit(X, Y)


def test_a_fold_learns_from_its_own_rows_only(coarse_path):
    seen = []

    class Watched(TripletMetric):
        def fit(self, X, y=None, *, row_ids=None):
            seen.append(row_ids.tolist())
            assert (FRAME.loc[row_ids].to_numpy() == X).all()
            return super().fit(X, y, row_ids=row_ids)

    train, weights = np.arange(8, 48), np.arange(48) != 47
    metric = Watched(judgements=Judgements(triplets=IDS[TRIPLETS]))
    WassersteinRegressor(metric=metric, cv=[(train, np.arange(8))]).fit(FRAME, Y, weights)
    assert seen == [IDS[:47].tolist(), IDS[8:47].tolist()]


def test_absent_and_needless_ids_are_reported():
    judgements = Judgements(triplets=[*IDS[TRIPLETS], ("row 1", "row 2", "nobody")])
    with pytest.warns(SteadfitWarning, match="nobody"):
        quick("WassersteinClassifier", TripletMetric(judgements=judgements)).fit(FRAME, Y)
    with pytest.warns(SteadfitWarning, match="row_ids is not used"):
        quick("WassersteinClassifier", "variance").fit(X, Y, row_ids=IDS)


@EVERY_MODEL
@pytest.mark.parametrize("n_components", [None, 2])
def test_every_model_takes_nca(name, n_components, tmp_path):
    nca = NeighborhoodComponentsAnalysis(n_components, max_iter=10, random_state=0)
    model = quick(name, nca).fit(FRAME, Y)
    assert model.score(FRAME, Y) > 0.55
    save(model, tmp_path / "model.steadfit")
    assert (answer(load(tmp_path / "model.steadfit"), FRAME) == answer(model, FRAME)).all()
    assert not hasattr(nca, "components_")


@pytest.mark.parametrize(
    "transformer", [NeighborhoodComponentsAnalysis(max_iter=3), PCA(whiten=True)], ids=str
)
def test_a_transformer_gives_the_metric_of_its_transform(transformer):
    transformer = clone(transformer).fit(FRAME[:30], Y[:30])
    corners = transformer.transform(pd.DataFrame(np.eye(4, 3), columns=FRAME.columns))
    factor = corners[:3] - corners[3]
    model = quick("WassersteinClassifier", FrozenEstimator(transformer)).fit(FRAME, Y)
    assert unit_trace(model.metric_matrix_) == pytest.approx(unit_trace(factor @ factor.T))
    with pytest.warns(SteadfitWarning, match="already fitted.*FrozenEstimator"):
        quick("WassersteinClassifier", transformer).fit(FRAME, Y)


@pytest.mark.parametrize(
    "metric",
    [NeighborhoodComponentsAnalysis(1, random_state=0), PairMetric(n_components=1)],
    ids=["nca", "ours"],
)
def test_a_low_rank_metric_gets_a_floor_as_a_cost_only(metric):
    model = WassersteinClassifier(metric=metric, radius=0.05).fit(X, Y > 0)
    spreads = np.outer(X.std(axis=0), X.std(axis=0))
    eigenvalues = np.linalg.eigvalsh(model.metric_matrix_ * spreads)
    assert eigenvalues / eigenvalues[-1] == pytest.approx([1e-3, 1e-3, 1])
    assert certify(model, X, Y > 0).loss == pytest.approx(model.objective_)
    unfloored = make("OrdinalKNeighbors", metric=metric).fit(X, Y).metric_.matrix()
    assert np.linalg.matrix_rank(unfloored * spreads, rtol=1e-10) == 1


@pytest.mark.parametrize(
    ("metric", "message"),
    [
        (Nystroem(n_components=3, random_state=0), "give no metric"),
        (NeighborhoodComponentsAnalysis(), "NeighborhoodComponentsAnalysis cannot be fitted"),
        (FrozenEstimator(PCA().fit(X[:, :2])), "for 2 columns"),
    ],
)
def test_a_transformer_that_gives_no_metric_is_refused(metric, message):
    with pytest.raises(InputError, match=message):
        WassersteinRegressor(metric=metric).fit(X, X[:, 0])
