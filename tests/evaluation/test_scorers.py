import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from steadfit import (
    InputError,
    OrdinalKNeighbors,
    macro_mean_absolute_rank_error,
    mean_absolute_rank_error,
    ordinal_scorer,
)

LEVELS = ["low", "mid", "high"]
TRUTH, GUESS = ["low", "low", "low", "high"], ["low", "mid", "low", "low"]


def test_errors_by_hand():
    assert mean_absolute_rank_error(TRUTH, GUESS, levels=LEVELS) == 3 / 4
    assert macro_mean_absolute_rank_error(TRUTH, GUESS, levels=LEVELS) == (1 / 3 + 2) / 2
    ordered = pd.Series(pd.Categorical(TRUTH, LEVELS, ordered=True))
    assert mean_absolute_rank_error(ordered, GUESS) == 3 / 4
    assert mean_absolute_rank_error([1], [5], levels=[1, 2, 5]) == 2


@pytest.mark.parametrize("error", [mean_absolute_rank_error, macro_mean_absolute_rank_error])
def test_weights_equal_repeated_rows(error):
    counts = [1, 3, 2, 0]
    repeated = error(np.repeat(TRUTH, counts), np.repeat(GUESS, counts), levels=LEVELS)
    assert error(TRUTH, GUESS, levels=LEVELS, sample_weight=counts) == pytest.approx(repeated)


@pytest.mark.parametrize(
    ("truth", "guess", "levels", "message"),
    [
        (TRUTH, GUESS, None, "order of the labels"),
        (TRUTH, GUESS, ["low", "high"], "'mid' is not among"),
        ([1, 2], [1], None, "inconsistent"),
        ([1, np.nan], [1, 1], None, "missing"),
        ([], [], None, "no rows"),
    ],
)
def test_bad_labels_are_named(truth, guess, levels, message):
    with pytest.raises(InputError, match=message):
        mean_absolute_rank_error(truth, guess, levels=levels)


@pytest.mark.parametrize(
    ("measure", "expected"),
    [("rank_error", -3 / 4), ("macro_rank_error", -7 / 6), ("error_rate", -1 / 2)],
)
def test_scorer_takes_the_order_from_a_nested_model(measure, expected):
    X, y = np.repeat([0, 1, 2], 4)[:, None], np.repeat(LEVELS, 4)
    pipeline = make_pipeline(StandardScaler(), OrdinalKNeighbors(1, levels=LEVELS))
    search = GridSearchCV(pipeline, {}, scoring=ordinal_scorer(measure), cv=2).fit(X, y)
    assert ordinal_scorer(measure)(search, [[0], [1], [0], [0]], TRUTH) == pytest.approx(expected)


def test_scorer_ranks_a_number_that_training_never_saw():
    model = OrdinalKNeighbors(1).fit([[0], [1], [2]], [1, 2, 5])
    assert ordinal_scorer()(model, [[0]], [7]) == -3
