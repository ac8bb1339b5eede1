import numpy as np
import pandas as pd
import pytest

from benchmarks.studies.coverage import SHAPES, draw_rows, draw_truth, effect_hits
from steadfit import AutoRegressor


def test_effect_intervals_cover_most_true_effects_and_are_not_too_wide():
    draws = [(task, shape) for task in ("binary", "regression") for shape in SHAPES[:2]]
    table = pd.concat(effect_hits(*each, draw) for each in draws for draw in range(4))
    assert 0.9 <= table["covered"].mean() <= 0.99
    misses = (table["effect"] - table["true"]) / (table["high"] - table["low"]) * 3.92
    assert 0.8 < np.sqrt(np.mean(misses**2)) < 1.2


@pytest.mark.parametrize("shape", SHAPES)
def test_prediction_intervals_cover_skewed_outcomes(shape):
    rng, shares = np.random.default_rng(0), []
    for _ in range(6):
        X = draw_rows(1250, rng)
        y = draw_truth("flexible", rng)(X) + rng.exponential(size=len(X))
        low, high = AutoRegressor(shape=shape).fit(X[:250], y[:250]).predict_interval(X[250:]).T
        shares.append(np.mean((low <= y[250:]) & (y[250:] <= high)))
    assert 0.87 <= np.mean(shares) <= 0.95


def test_effects_of_unordered_classes_are_not_shrunk_too_far():
    table = pd.concat(effect_hits("multiclass", "curves", draw) for draw in range(100, 110))
    slope = table["effect"] @ table["true"] / (table["effect"] @ table["effect"])
    assert slope == pytest.approx(1, abs=0.07)
