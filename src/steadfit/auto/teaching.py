"""Privileged columns as a teacher, whose scores a student learns from the ordinary columns.

A score is a sharper target than a class, so the student can beat a model that saw only labels.
Held-out rows say how far to trust it, and the final model is fitted to labels softened that far.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import softmax
from sklearn.linear_model import RidgeCV

from steadfit.auto.fit_data import FitData
from steadfit.auto.held_out import CrossValidation
from steadfit.auto.plan import Plan
from steadfit.auto.responses import Response
from steadfit.auto.ridge import RidgeFit, RidgePath
from steadfit.auto.shaped import observations, ridge_metric
from steadfit.geometry.columns import column_moments
from steadfit.geometry.mahalanobis import Mahalanobis
from steadfit.numerics.arrays import Array
from steadfit.shapes.layout import Inputs
from steadfit.shapes.observations import Observations
from steadfit.shapes.prior import learn_prior
from steadfit.validation.folds import Fold

_WEIGHTS = np.append(np.linspace(0, 0.9, 10), 0.97)
_HUBER_ROUNDS = 2
_HUBER_REACH, _WILD = 2.0, 4.0  # in median residuals
_CLEAR_GAIN = 2.0  # in held-out log-likelihood, of the teacher over the model without it
_FEWEST_ROWS, _MOST_ROWS, _MOST_RESIDUALS = 10, 4_000, 100
_MOST_CELLS = 100_000_000  # of the features, once each row is repeated for every class


@dataclass(frozen=True, eq=False)
class Lesson:
    weight: float
    note: str
    soft_labels: Array | None = None  # each class's chance, or the predicted value

    def softened(self, response: Response) -> tuple[Array, Response]:
        """Row numbers, and those rows' targets and weights: the labels mixed with the student's."""
        assert self.soft_labels is not None
        weight, rows = self.weight, np.arange(len(response.values))
        if not response.classify:
            return rows, replace(
                response, values=(1 - weight) * response.values + weight * self.soft_labels
            )
        classes = np.unique(response.values)
        shares = (1 - weight) * (response.values[:, None] == classes) + weight * self.soft_labels
        rows, places = np.nonzero(shares > 1e-4)
        masses = shares[rows, places] * response.counts[rows]
        return rows, replace(response, values=classes[places], weights=masses)


_TOO_FEW = Lesson(0.0, "Too few rows, or classes, have privileged columns for them to teach.")


@dataclass(frozen=True, eq=False)
class _Student:
    teacher: RidgeFit
    scores: Array  # its imitation of the teacher, for every row
    residuals: Array  # leave-one-out, on rows that have privileged columns


def teach(data: FitData, plan: Plan, spread: float) -> Lesson:
    """The plan, at this `spread`, gives the direct model that the student must beat."""
    assert data.privileged_cells is not None
    cells, response = data.privileged_cells, data.response
    covered = np.flatnonzero(~np.isnan(cells).all(axis=1))
    n_copies = len(np.unique(response.values)) if response.classify else 1
    if len(covered) < _FEWEST_ROWS or not _shows_all(response, covered):
        return _TOO_FEW
    if n_copies * plan.features.size > _MOST_CELLS:
        return Lesson(0.0, "The table is too large for the privileged columns to teach.")

    course = _Course(
        data,
        plan.rows,
        plan.inputs,
        kernel=plan.basis is not None and plan.basis.kernel is not None,
    )
    features, held_out = plan.features, []
    for (train, test), metric in plan.choice.folds or _folds(data, plan):
        if _shows_all(response.take(train), np.flatnonzero(np.isin(train, covered))):
            own = RidgePath(features[train], response.take(train), metric, plan.signs).fit(spread)
            held_out.append(course.judged(train, test, own.scores(features[test]), own.extra))
    if not held_out:
        return _TOO_FEW
    counts, has_cells, plain, teacher, student = map(np.concatenate, zip(*held_out, strict=True))
    support = partial(_log_likelihood, classify=response.classify)
    with_teacher, without = (support(each, counts * has_cells) for each in (teacher, plain))
    if with_teacher < without + _CLEAR_GAIN:
        reason = "on held-out rows they tell no more about the target than the other columns do"
        return Lesson(0.0, f"As a teacher, the privileged columns earned no weight: {reason}.")
    supports = [support((1 - each) * plain + each * student, counts) for each in _WEIGHTS]
    # The more nearly the teacher settles the class, the less the label adds to its score, and the
    # more weight its student is likely to deserve. A measured target is as sharp as any score.
    exponent = 4 - 6 * with_teacher / without if response.classify else -2
    weight = float(softmax(supports + exponent * np.log(_WEIGHTS + 0.1)) @ _WEIGHTS)
    note = (
        f"As a teacher, the privileged columns earned {weight:.0%} of the weight on held-out rows."
    )
    return Lesson(weight, note, course.soft_labels())


class _Course:
    """A teacher and a student whose priors are learned once, to be fitted on any of the rows."""

    def __init__(self, data: FitData, rows: Array, inputs: Inputs, *, kernel: bool) -> None:
        assert data.privileged_cells is not None
        self._cells, self._rows, self._response = data.privileged_cells, rows, data.response
        self._covered = np.asarray(~np.isnan(self._cells).all(axis=1))
        self._all = data.tuning_rows(rows, None).some_of(np.arange(len(rows)), _MOST_ROWS)
        known, width = self._all[self._covered[self._all]], self._cells.shape[1]
        filled = self._filled(self._all)
        lines = Inputs(np.arange(width), np.ones(width), {}, np.zeros(width))
        taught = replace(data, response=self._response.take(known), groups=None)
        prior = learn_prior(
            observations(taught, filled[known]), lines, [], kernel=False, seed=data.seed
        )
        self._teacher_metric = ridge_metric(prior)

        scores = self._teacher(self._all, filled).scores(filled[known])
        scores = (scores - scores.mean(axis=0)) / (np.sqrt(scores.var(axis=0).mean()) or 1.0)
        groups = None if data.groups is None else data.groups[known]
        lessons = Observations(rows[known], scores, "regression", taught.response.counts, groups)
        prior = learn_prior(lessons, inputs, [], kernel=kernel, seed=data.seed)
        assert prior.noise is not None
        self._features = prior.covariance.transform(prior.basis.transform(rows)) / np.sqrt(
            prior.noise
        )

    def judged(self, train: Array, test: Array, scores: Array, extra: Array) -> tuple[Array, ...]:
        """The rows' weights and coverage, and how the direct model, teacher and student fare."""
        student, seen = self._student(train), self._response.take(train)
        rows, own = self._response.take(test), student.teacher
        by_teacher = own.scores(np.nan_to_num(self._cells[test]))
        return (
            rows.counts,
            self._covered[test],
            _fared(rows, seen, scores[None], extra),
            _fared(rows, seen, by_teacher[None], own.extra),
            _fared(rows, seen, student.scores[test] + student.residuals[:, None], own.extra),
        )

    def soft_labels(self) -> Array:
        student, response = self._student(self._all), self._response
        if not response.classify:
            loss = response.loss(response.take(self._all))
            return np.asarray(loss.score_origin + loss.score_unit * student.scores[:, 0])
        draws = student.scores + student.residuals[:, None]
        as_each = (
            replace(response, values=0 * response.values + c) for c in np.unique(response.values)
        )
        return np.column_stack(
            [_fared(rows, response, draws, student.teacher.extra) for rows in as_each]
        )

    def _teacher(self, train: Array, filled: Array) -> RidgeFit:
        known = train[self._covered[train]]
        ridge = RidgePath(filled[known], self._response.take(known), self._teacher_metric)
        fit, seen = ridge.fit(ridge.mode_spread), self._response.loss(self._response.take(train))
        # Its scores are put in the units that a model of all these rows would use.
        gain = ridge.loss.score_unit / seen.score_unit
        shift = (ridge.loss.score_origin - seen.score_origin) / seen.score_unit
        return replace(
            fit, coefficients=gain * fit.coefficients, intercepts=gain * fit.intercepts + shift
        )

    def _student(self, train: Array) -> _Student:
        filled = self._filled(train)
        teacher, counts = self._teacher(train, filled), self._response.counts[train]
        wanted, covered = teacher.scores(filled[train]), self._covered[train]
        scores, residuals = _ridge_with_residuals(self._features, train, wanted, counts)
        # How far past a class's edge a score lies hardly matters, so wild ones get Huber's weights.
        for _ in range(_HUBER_ROUNDS if self._response.classify else 0):
            sizes = np.linalg.norm(residuals, axis=1) + 1e-300
            trust = np.minimum(_HUBER_REACH * np.median(sizes[covered]) / sizes, 1.0)
            weights = counts * trust * (sizes @ sizes) / ((trust * sizes) @ sizes)
            scores, residuals = _ridge_with_residuals(self._features, train, wanted, weights)
        # A wild residual would give every row some chance of any class, and flatten the fit.
        sizes = np.linalg.norm(residuals[covered], axis=1, keepdims=True) + 1e-300
        reach = _WILD * np.median(sizes) if self._response.classify else np.inf
        residuals = residuals[covered] * np.minimum(reach / sizes, 1.0)
        evenly = np.argsort(residuals[:, 0])[:: -(-len(residuals) // _MOST_RESIDUALS)]
        return _Student(teacher, scores, residuals[evenly])

    def _filled(self, train: Array) -> Array:
        """With each empty cell of a training row predicted from the row's columns and label."""
        filled, gaps = np.nan_to_num(self._cells), np.isnan(self._cells[train])
        if not gaps.any():
            return filled
        labels = self._response.take(train).as_columns()
        labels = column_moments(labels).standardise(labels)
        clues = np.hstack([self._rows[train] / np.sqrt(self._rows.shape[1]), labels])
        patterns, places = np.unique(gaps, axis=1, return_inverse=True)
        for number, empty in enumerate(patterns.T):
            if empty.any() and np.sum(~empty) >= 3:
                own = np.flatnonzero(places.ravel() == number)
                ridge = RidgeCV(np.logspace(-3, 3, 7)).fit(
                    clues[~empty], filled[np.ix_(train[~empty], own)]
                )
                filled[np.ix_(train[empty], own)] = ridge.predict(clues[empty]).reshape(
                    -1, len(own)
                )
        return filled


def _folds(data: FitData, plan: Plan) -> list[tuple[Fold, Mahalanobis]]:
    validation = CrossValidation.of(data.tuning_rows(plan.rows, None), data.labels, data.groups)
    return [(fold, plan.choice.metric) for fold in validation.folds]


def _ridge_with_residuals(
    features: Array, train: Array, wanted: Array, weights: Array
) -> tuple[Array, Array]:
    """Every row's prediction under a unit prior, and the training rows' leave-one-out residuals."""
    shares, roots = weights / weights.sum(), np.sqrt(weights)[:, None]
    mean, centred = shares @ wanted, features - shares @ features[train]
    left, singular, right = np.linalg.svd(roots * centred[train], full_matrices=False)
    along = left.T @ (roots * (wanted - mean)) * (singular / (singular**2 + 1))[:, None]
    scores = mean + centred @ (right.T @ along)
    leverages = left**2 @ (singular**2 / (singular**2 + 1)) + shares
    return scores, (wanted - scores[train]) / np.maximum(1 - leverages, 1e-6)[:, None]


def _shows_all(response: Response, rows: Array) -> bool:
    """Whether these rows hold every class, or a target that varies."""
    wanted = len(np.unique(response.values)) if response.classify else 2
    return len(np.unique(response.values[rows])) >= wanted


def _fared(rows: Response, seen: Response, draws: Array, extra: Array) -> Array:
    """The chance given to each row's class, averaged over draws of its scores; or each miss."""
    loss = rows.loss(seen)
    if not rows.classify:
        return np.asarray(
            rows.values - loss.score_origin - loss.score_unit * draws.mean(axis=0)[:, 0]
        )
    return np.asarray(np.mean([np.exp(-loss.values(scores, extra)) for scores in draws], axis=0))


def _log_likelihood(fared: Array, counts: Array, *, classify: bool) -> float:
    if classify:
        return float(counts @ np.log(np.maximum(fared, 1e-4)))
    return float(-counts.sum() * np.log(counts @ fared**2 + 1e-300) / 2)
