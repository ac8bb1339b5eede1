"""The marginal likelihood and the sites, against dense algebra, differences and quadrature."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse, stats
from scipy.optimize import minimize
from scipy.special import expit

from steadfit.priors.marginal import Marginal, PriorCovariance, Terms
from steadfit.priors.sites import ClassSites, Sites, interval_moments
from steadfit.priors.tuning import Hyperprior, log_evidence, marginals_at, tune, tuned_freedom
from steadfit.robust.losses.cumulative import Ordered
from steadfit.robust.losses.links import CAPPED_HAZARD, LOGIT

N_GROUPS = 7
FORMS = pytest.mark.parametrize(
    ("n_features", "kernel"), [(5, False), (6, False), (60, False), (5, True)]
)


def problem(n_features, kernel, n_rows=40):
    rng = np.random.default_rng(0)
    extra = (rng.normal(size=(n_rows, 3)), np.array([4, 4, 5]), 6) if kernel else ()
    features = rng.normal(size=(n_rows, n_features))
    terms = Terms(features, np.arange(n_features) % 3, N_GROUPS, 3, *extra)
    if n_features % 2 == 0:  # with a column of categories, which one row lacks
        levels = sparse.csr_array(0.7 * (rng.integers(9, size=n_rows) == np.arange(8)[:, None]))
        terms = replace(terms, levels=levels, level_group=2)
    return terms, rng.normal(size=N_GROUPS), rng.normal(size=n_rows), rng.uniform(0.2, 3, n_rows)


def dense_covariance(terms, logs):
    variances = np.exp(logs)
    matrix = (terms.features * variances[terms.groups]) @ terms.features.T + 100
    if terms.levels is not None:
        matrix += variances[terms.level_group] * (terms.levels.T @ terms.levels).toarray()
    if terms.kernel_inputs is not None:
        steps = terms.kernel_inputs[:, None] - terms.kernel_inputs
        r = np.sqrt(3 * (steps**2 * variances[terms.input_groups]).sum(axis=2))
        matrix += variances[terms.kernel_group] * (1 + r) * np.exp(-r)
    return matrix


def differences(function, at, step=1e-5):
    moves = step * np.eye(len(at))
    return np.array([function(at + move) - function(at - move) for move in moves]) / (2 * step)


@FORMS
def test_the_likelihood_is_the_normal_density(n_features, kernel):
    terms, logs, observed, precisions = problem(n_features, kernel)
    covariance = dense_covariance(terms, logs) + np.diag(np.exp(logs[3]) / precisions)
    expected = stats.multivariate_normal(cov=covariance).logpdf(observed) + 20 * np.log(2 * np.pi)
    found = Marginal(PriorCovariance(terms, logs), observed, precisions)
    assert found.log_likelihood == pytest.approx(expected, abs=1e-6)
    np.testing.assert_allclose(found.diagonal, np.linalg.inv(covariance).diagonal(), rtol=1e-7)


@FORMS
def test_the_gradient_matches_differences(n_features, kernel):
    terms, logs, observed, precisions = problem(n_features, kernel)

    def marginal(at):
        return Marginal(PriorCovariance(terms, at), observed, precisions)

    expected = differences(lambda at: marginal(at).log_likelihood, logs)
    np.testing.assert_allclose(marginal(logs).derivatives()[0], expected, atol=2e-6)


def noise_below(ends, noise=LOGIT.noise):
    return stats.norm.cdf(np.asarray(ends)[..., None], noise.means, noise.spreads) @ noise.shares


def test_five_gaussians_make_the_noise_of_a_capped_hazard():
    ends = np.linspace(-20, 20, 401)
    expected = 1 - CAPPED_HAZARD.chance(-ends)
    np.testing.assert_allclose(noise_below(ends, CAPPED_HAZARD.noise), expected, atol=2.1e-3)


def test_three_gaussians_make_logistic_noise():
    ends = np.linspace(-20, 20, 401)
    np.testing.assert_allclose(noise_below(ends), expit(ends), atol=5e-5)


@pytest.mark.parametrize(("low", "high"), [(-1e4, 0.5), (-2.0, 1e4), (1.0, 2.5), (-3.0, -2.0)])
@pytest.mark.parametrize("variance", [0.1, 4.0, 200.0])
def test_interval_moments_match_quadrature(low, high, variance):
    grid = np.linspace(-9, 9, 4001)

    def log_chance(mean):
        scores = mean[0] + grid * np.sqrt(variance)
        inside = noise_below(high - scores) - noise_below(low - scores)
        return np.log(np.average(inside, weights=stats.norm.pdf(grid)))

    found = interval_moments(*(np.full((1, 1), each) for each in (low, high, variance)))
    chance, at_low, at_high, bend = (each.item() for each in found)
    zero, tolerance = np.zeros(1), 2e-5
    assert chance == pytest.approx(log_chance(zero), abs=tolerance)
    assert at_low - at_high == pytest.approx(differences(log_chance, zero)[0], abs=tolerance)
    second = differences(lambda at: differences(log_chance, at, 1e-2)[0], zero, 1e-2)[0]
    assert bend == pytest.approx(-second, abs=tolerance)


def test_a_row_far_on_the_wrong_side_still_pulls_back():
    chance, at_low, at_high, bend = interval_moments(*np.array([300.0, 1e4, 1.0])[:, None, None])
    assert np.isfinite(chance)
    assert at_low - at_high > 1
    assert 0 < bend < 1


def test_for_classes_the_gradient_is_that_of_the_true_evidence():
    """With one coefficient and the intercept, the evidence is a plain double integral."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=30)
    codes = (2 * x + rng.logistic(size=30) > 0).astype(int)
    terms = Terms(x[:, None], np.zeros(1, int), 1)
    sites = ClassSites(Ordered(codes, np.ones(30), codes.max() + 1), np.ones(30))
    for _ in range(30):
        sites.update(marginals := marginals_at(terms, sites, np.zeros(1)))
    slopes, offsets = np.linspace(-3, 8, 441)[:, None], np.linspace(-5, 5, 201)
    scores = slopes[..., None] * x + offsets[:, None] - sites.thresholds[0]
    likelihood = expit(scores * (2 * codes - 1)).prod(axis=2) * stats.norm.pdf(offsets, scale=10)

    def true_evidence(at):
        return np.log((likelihood * stats.norm.pdf(slopes, scale=np.exp(at[0] / 2))).sum())

    expected = differences(true_evidence, np.zeros(1))
    np.testing.assert_allclose(marginals[0].derivatives()[0], expected, atol=0.01)


@FORMS
def test_tuning_ends_at_the_most_probable_variances(n_features, kernel):
    terms, _, noise, _ = problem(n_features, kernel)
    sites = Sites(terms.features[:, 0] * 2 + noise / 2, np.ones(40))
    found = tune(
        terms, sites, Hyperprior(np.zeros(N_GROUPS), sparse.csr_array(np.eye(N_GROUPS) * 2))
    )

    def log_posterior(at):
        return log_evidence(terms, sites, at) + stats.t(12, scale=2).logpdf(at).sum()

    best = minimize(lambda at: -log_posterior(at), found)
    assert log_posterior(found) > -best.fun - 0.05
    assert log_posterior(found) > log_posterior(np.zeros(N_GROUPS)) + 5


@pytest.mark.parametrize(("doubt", "expected"), [(1e-4, 0), (1e4, N_GROUPS)])
def test_the_rows_settle_every_variance_that_the_hyperprior_leaves_free(doubt, expected):
    terms, _, noise, _ = problem(5, True)
    sites, logs = Sites(terms.features.sum(axis=1) + noise, np.ones(40)), np.zeros(N_GROUPS)
    hyperprior = Hyperprior(logs, sparse.csr_array(np.eye(N_GROUPS) * doubt))
    assert tuned_freedom(terms, sites, hyperprior, logs) == pytest.approx(expected, abs=0.01)
