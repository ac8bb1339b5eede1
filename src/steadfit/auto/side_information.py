"""The directions that judgements and privileged columns speak for."""

from dataclasses import dataclass, field

import numpy as np

from steadfit.auto.fit_data import FitData
from steadfit.core.arrays import Array
from steadfit.core.mahalanobis import Mahalanobis
from steadfit.core.moments import column_moments
from steadfit.metric_learning.learners.judged import judged_metric
from steadfit.metric_learning.solver.subspace import (
    automatic_shrinkage,
    regress_privileged,
    subspace_metric,
)
from steadfit.priors.posterior import Covariance

_MOST_RELEVANT = 50
_FEWEST_PRIVILEGED = 3
_UNEXPLAINED = 0.9  # the most of the privileged columns' variance, for them to shape a prior
_ROUNDING = 1e-9


@dataclass(eq=False)
class Favoured:
    """Each set of directions gets a variance of its own, which the target then weighs."""

    directions: list[Array] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    evidence: float = 0.0  # the log-likelihood that X gains for a typical privileged column

    def add(self, source: str, *directions: Array) -> None:
        self.directions += directions
        self.sources += [source] * len(directions)

    def notes(self, shares: tuple[float, ...]) -> list[str]:
        earned = dict.fromkeys(self.sources, 0.0)
        for source, share in zip(self.sources, shares, strict=True):
            earned[source] += share
        return self.remarks + [
            f"The directions that the {source} favour earned {share:.0%} of the metric."
            for source, share in earned.items()
        ]


def favoured_directions(data: FitData, X: Array) -> Favoured:
    """X holds the prepared columns, in units where the Euclidean metric is the default."""
    favoured = Favoured()
    if data.judgements is not None:
        given = data.judgements.summary()
        if (found := judged_metric(X, data.judgements, data.seed)) is None:
            reason = "they are too few, or do not agree on which columns make rows alike"
            favoured.remarks.append(f"The judgements ({given}) earned no weight: {reason}.")
        else:
            own = found.metric
            squared = Mahalanobis(own.scale**2, own.directions, own.eigenvalues**2, own.floor**2)
            favoured.add("judgements", Covariance.of_metric(squared).root_beyond_diagonal())
            favoured.remarks.append(
                f"Of the judgements ({given}), about {found.trimmed:.0%} were trimmed as wrong."
            )
    if data.privileged is not None:
        covered = ~np.isnan(data.privileged[:, 0])
        if covered.sum() >= _FEWEST_PRIVILEGED:
            labels = data.target.outcome.as_columns(data.target)[covered]
            _add_privileged(favoured, X[covered], data.privileged[covered], labels)
    return favoured


def _add_privileged(favoured: Favoured, X: Array, privileged: Array, labels: Array) -> None:
    """The columns that go with the privileged ones, and the directions that predict them."""
    unexplained = automatic_shrinkage(regress_privileged(X, privileged).explained)
    favoured.evidence = float(-len(X) * np.log(unexplained) / 2)
    # What X hardly predicts is noise, which the marginal likelihood might fall for.
    if unexplained >= _UNEXPLAINED:
        return
    first, second = (column_moments(each).standardise(each) for each in (X, privileged))
    explained = np.maximum(np.mean((first.T @ second / len(X)) ** 2, axis=1) - 1 / len(X), 0.0)
    merits = explained / (1.05 - explained)  # odds, kept finite for a perfect column
    leading = np.argsort(-merits)[:_MOST_RELEVANT, None] == np.arange(len(merits))
    favoured.add("privileged columns", leading * np.sqrt(merits))

    # A later measurement shares the target's noise. Directions that had fitted this noise would
    # be rewarded for it in tuning, so they are found among rows with the target held equal.
    fitted = regress_privileged(_apart_from(labels, X), _apart_from(labels, privileged))
    if (unexplained := automatic_shrinkage(fitted.explained)) < _UNEXPLAINED:
        metric = subspace_metric(fitted.coefficients, np.ones(X.shape[1]), unexplained)
        favoured.add("privileged columns", Covariance.of_metric(metric).root_beyond_diagonal())


def _apart_from(labels: Array, columns: Array) -> Array:
    """The residuals of least squares on the labels; 0 for a column that they fix."""
    labels, columns = labels - labels.mean(axis=0), columns - columns.mean(axis=0)
    left = columns - labels @ np.linalg.lstsq(labels, columns, rcond=None)[0]
    return np.asarray(left * (left.std(axis=0) > _ROUNDING * columns.std(axis=0)))
