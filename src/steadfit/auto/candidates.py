"""The metrics that the Auto models weigh, and their weighted sum."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from steadfit.auto.responses import Response
from steadfit.constraints.likeness import Likeness
from steadfit.errors import SteadfitWarning
from steadfit.geometry.columns import column_moments
from steadfit.geometry.mahalanobis import Mahalanobis
from steadfit.learners.judged import JudgedMetric, judged_metric
from steadfit.learners.robust_metrics import PairMetric, TripletMetric
from steadfit.metric.likelihood import Form
from steadfit.metric.subspace import automatic_shrinkage, regress_privileged, subspace_metric
from steadfit.numerics.arrays import Array, row_space
from steadfit.shapes.posterior import Covariance
from steadfit.validation.judgements import Judgements

EUCLIDEAN, PRIVILEGED = "Euclidean", "Privileged columns"

DENSE_CANDIDATES = "Shared factors", "Column contrasts", "Pairs", "Triplets"
_PRIVILEGED_NAMES = PRIVILEGED, "Privileged relevance"
_JUDGED_NAMES = "Judgements", "Judgements, sharpened"
_LEARNER_ROWS, _LEARNER_COLUMNS, _LEARNER_COMPONENTS = 300, 100, 50
_LEARNER_TOL = 0.05  # a rough metric predicts as well as a polished one
_FLOOR = 0.1  # what the least favoured direction keeps, beside an average of 1
_CLEAR_SHARE = 1.5  # times an even one
_FEWEST_PRIVILEGED = 3
_UNEXPLAINED = 0.9  # the most of the privileged columns' variance, for them to shape a prior


@dataclass(frozen=True)
class Candidate:
    """A metric that an Auto model tried."""

    name: str
    held_out_loss: float  # at its best radius: log-loss, or mean squared error
    weight: float  # its share of the final metric


@dataclass(frozen=True, eq=False)
class TuningRows:
    """Training rows, in units where the Euclidean metric is the default."""

    X: Array
    response: Response
    privileged: Array | None  # a row of NaN where there is none
    seed: int
    signs: Array | None = None  # that the coefficients must have
    judgements: Judgements | None = None  # by the numbers in `row_ids`
    row_ids: Array | None = None
    form: Form | None = None  # of the metric that the judgements follow

    def take(self, rows: Array) -> Self:
        privileged, ids = (
            None if each is None else each[rows] for each in (self.privileged, self.row_ids)
        )
        response = self.response.take(rows)
        return replace(self, X=self.X[rows], response=response, privileged=privileged, row_ids=ids)

    def judged(self) -> tuple[Self, list[str]]:
        """With the judgements' form and trimming chosen, which takes no labels, and a note."""
        if self.judgements is None:
            return self, []
        found, given = _judged(self), self.judgements.summary()
        if found is None:
            reason = "they are too few, or do not agree on which columns make rows alike"
            return replace(self, judgements=None), [
                f"The judgements ({given}) earned no weight: {reason}."
            ]
        note = f"Of the judgements ({given}), about {found.trimmed:.0%} were trimmed as wrong."
        return replace(self, form=found.form), [note]

    def some_of(self, rows: Array, limit: int) -> Array:
        """About `limit` of these rows, with some of every class or range of the target."""
        if len(rows) <= limit:
            return rows
        values = self.response.values[rows]
        kinds = Likeness(values) if self.response.classify else Likeness.of_continuous(values)
        return np.asarray(rows[kinds.sample_rows(limit, np.random.default_rng(self.seed))])

    def thinned(self, limit: int) -> Self:
        return self.take(self.some_of(np.arange(len(self.X)), limit))


def candidate_names(*, privileged: bool, judged: bool = False) -> list[str]:
    unused = [*_PRIVILEGED_NAMES] * (not privileged) + [*_JUDGED_NAMES] * (not judged)
    return [name for name in _LEARNERS if name not in unused]


def privileged_evidence(sample: TuningRows) -> float:
    """The log-likelihood that these columns gain for a typical privileged column."""
    assert sample.privileged is not None
    covered = ~np.isnan(sample.privileged[:, 0])
    if covered.sum() < _FEWEST_PRIVILEGED:
        return 0.0
    return float(-covered.sum() * np.log(_privileged(sample).floor) / 2)


def side_information_notes(candidates: Sequence[Candidate]) -> list[str]:
    notes = []
    for source, names in {
        "privileged columns": _PRIVILEGED_NAMES,
        "judgements": _JUDGED_NAMES,
    }.items():
        if weights := [each.weight for each in candidates if each.name in names]:
            earned, even = sum(weights), len(weights) / len(candidates)
            doubt = " Noise would earn about as much." * (earned < _CLEAR_SHARE * even)
            notes.append(
                f"The {source} earned {earned:.0%} of the metric on held-out rows; an even share "
                f"would be {even:.0%}.{doubt}"
            )
    return notes


def learn_candidate(name: str, sample: TuningRows) -> Mahalanobis:
    """The named metric, scaled so that all candidates are the same size on these rows."""
    return _LEARNERS[name](sample).normalised(sample.X)


def favoured_directions(sample: TuningRows) -> list[Array]:
    """Sets of directions that side information speaks for, found without the target."""
    roots = []
    if sample.judgements is not None:
        roots.append(Covariance.of_metric(_judgements(sample, power=2)).root_beyond_diagonal())
    # Directions that X hardly predicts are noise, which the marginal likelihood might fall for.
    if sample.privileged is not None and (metric := _privileged(sample)).floor < _UNEXPLAINED:
        merits = np.maximum(_privileged_relevance(sample).diagonal() - _FLOOR, 0.0)
        leading = np.argsort(-merits)[:_LEARNER_COMPONENTS, None] == np.arange(len(merits))
        roots += [Covariance.of_metric(metric).root_beyond_diagonal(), leading * np.sqrt(merits)]
    return roots


def blend(metrics: Sequence[Mahalanobis], weights: Array) -> Mahalanobis:
    """Σ weight·Λ, kept as a diagonal plus low rank."""
    parts = list(zip(metrics, weights, strict=True))
    scale = sum(weight * metric.floor / metric.scale**2 for metric, weight in parts) ** -0.5
    axes = np.vstack([metric.directions * (scale / metric.scale) for metric, _ in parts])
    gains = np.concatenate(
        [weight * (metric.eigenvalues - metric.floor) for metric, weight in parts]
    )
    if len(axes) == 0:
        return Mahalanobis.from_scale(scale)
    basis = row_space(axes)[1]
    axes = axes @ basis.T
    eigenvalues, vectors = np.linalg.eigh(np.eye(len(basis)) + (axes.T * gains) @ axes)
    return Mahalanobis(scale, vectors.T @ basis, eigenvalues)


def _euclidean(sample: TuningRows) -> Mahalanobis:
    return Mahalanobis.from_scale(np.ones(sample.X.shape[1]))


def _relevance(sample: TuningRows) -> Mahalanobis:
    """Favour the columns that go with the target when taken one at a time."""
    return _by_correlation(sample.X, sample.response.as_columns())


def _privileged_relevance(sample: TuningRows) -> Mahalanobis:
    """The same, with the privileged columns in the target's place."""
    assert sample.privileged is not None
    covered = ~np.isnan(sample.privileged[:, 0])
    if covered.sum() < _FEWEST_PRIVILEGED:
        return _euclidean(sample)
    return _by_correlation(sample.X[covered], sample.privileged[covered], chance=1 / covered.sum())


def _judgements(sample: TuningRows, power: int) -> Mahalanobis:
    if (found := _judged(sample)) is None:
        return _euclidean(sample)
    metric = found.metric
    return Mahalanobis(
        metric.scale**power, metric.directions, metric.eigenvalues**power, metric.floor**power
    )


def _judged(sample: TuningRows) -> JudgedMetric | None:
    assert sample.judgements is not None
    assert sample.row_ids is not None
    return judged_metric(sample.X, sample.judgements, sample.row_ids, sample.seed, sample.form)


def _by_correlation(X: Array, targets: Array, chance: float = 0.0) -> Mahalanobis:
    """`chance` is the squared correlation that luck alone would give."""
    explained = np.mean((_standardised(X).T @ _standardised(targets) / len(X)) ** 2, axis=1)
    explained = np.maximum(explained - chance, 0.0)
    merits = explained / (1.05 - explained)  # odds, kept finite for a perfect column
    return Mahalanobis.from_scale((merits / (merits.mean() or 1.0) + _FLOOR) ** -0.5)


def _shared(sample: TuningRows) -> Mahalanobis:
    """Favour what many columns have in common, as when they measure one thing with noise."""
    return subspace_metric(sample.X - sample.X.mean(axis=0), np.ones(sample.X.shape[1]), _FLOOR)


def _contrasts(sample: TuningRows) -> Mahalanobis:
    """Favour the differences between columns that move together."""
    singular, directions = row_space(sample.X - sample.X.mean(axis=0))
    eigenvalues = 1 / (singular**2 / len(sample.X) + 2 * _FLOOR)
    return Mahalanobis(np.ones(sample.X.shape[1]), directions, eigenvalues, 1 / (2 * _FLOOR))


def _pairs(sample: TuningRows) -> Mahalanobis:
    return _from_neighbors(PairMetric(regularization=0.5, n_neighbors=3), sample)


def _triplets(sample: TuningRows) -> Mahalanobis:
    return _from_neighbors(TripletMetric(regularization=0.5, n_neighbors=2), sample)


def _privileged(sample: TuningRows) -> Mahalanobis:
    """Favour the directions that predict the privileged columns, as far as they do."""
    assert sample.privileged is not None
    covered = ~np.isnan(sample.privileged[:, 0])
    if covered.sum() < _FEWEST_PRIVILEGED:
        return _euclidean(sample)
    fitted = regress_privileged(sample.X[covered], sample.privileged[covered])
    shrinkage = automatic_shrinkage(fitted.explained)
    return subspace_metric(fitted.coefficients, np.ones(sample.X.shape[1]), shrinkage)


def _from_neighbors(learner: PairMetric | TripletMetric, sample: TuningRows) -> Mahalanobis:
    """On a wide table, learn among the leading principal components only."""
    sample = sample.thinned(_LEARNER_ROWS)
    if sample.X.shape[1] <= _LEARNER_COLUMNS:
        return _fit_quietly(learner, sample.X, sample.response)
    centred = sample.X - sample.X.mean(axis=0)
    basis = row_space(centred)[1][:_LEARNER_COMPONENTS]
    if len(basis) == 0:
        return _euclidean(sample)
    components = centred @ basis.T
    learned = _fit_quietly(learner, components / components.std(), sample.response)
    eigenvalues, vectors = np.linalg.eigh(learned.matrix())
    return Mahalanobis(np.ones(basis.shape[1]), vectors.T @ basis, eigenvalues / eigenvalues.mean())


def _fit_quietly(learner: PairMetric | TripletMetric, X: Array, response: Response) -> Mahalanobis:
    learner.prior, learner.target, learner.tol = "identity", response.likeness, _LEARNER_TOL
    with warnings.catch_warnings():
        # The user set none of the learner's options, and a poor metric just earns little weight.
        warnings.simplefilter("ignore", SteadfitWarning)
        warnings.simplefilter("ignore", ConvergenceWarning)
        return learner.fit(X, response.values).metric_


def _standardised(columns: Array) -> Array:
    return column_moments(columns).standardise(columns)


_LEARNERS: dict[str, Callable[[TuningRows], Mahalanobis]] = {
    EUCLIDEAN: _euclidean,
    "Relevant columns": _relevance,
    "Shared factors": _shared,
    "Column contrasts": _contrasts,
    "Pairs": _pairs,
    "Triplets": _triplets,
    PRIVILEGED: _privileged,
    _PRIVILEGED_NAMES[1]: _privileged_relevance,
    _JUDGED_NAMES[0]: partial(_judgements, power=1),
    _JUDGED_NAMES[1]: partial(_judgements, power=2),
}
