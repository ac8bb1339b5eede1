"""Privileged columns as a teacher, whose scores a student learns from the ordinary columns.

A score is a sharper target than a class, so the student can beat a model that saw only labels.
Held-out rows say how far to trust it, and the final model is fitted to labels softened that far.

1. A linear teacher predicts the target from the privileged columns alone. An empty cell is filled
   from the row's other columns and its label.
2. A student of the model's own shape regresses the teacher's score on X, with Huber's weights if
   the target is a class. Its leave-one-out residuals turn that prediction into probabilities.
3. On held-out rows, a teacher that does not beat the direct model by 2 in log-likelihood gets no
   weight. Otherwise the student's weight w is its posterior mean, from the likelihood of the
   mixture and a prior that favours a large w the more nearly the teacher settles the class, and a
   small one for a measured target.
4. The final Wasserstein model is fitted to labels that are (1 − w) the truth and w the student's,
   with the prior's precision multiplied by 1 − w unless groups chose it. Its `objective_` is on
   those labels.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax
from sklearn.linear_model import RidgeCV

from steadfit.auto.fit_data import FitData
from steadfit.auto.held_out import usable_folds
from steadfit.auto.ridge import RidgeFit, RidgePath, ridge_metric
from steadfit.auto.search import Plan
from steadfit.core.arrays import Array
from steadfit.core.moments import column_moments
from steadfit.outcomes import Measurement, Target
from steadfit.priors.layout import Inputs
from steadfit.priors.prior import learn_prior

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
    # Row numbers, and those rows' targets and weights: the labels mixed with the student's.
    softened: tuple[Array, Target] | None = None


_TOO_FEW = Lesson(0.0, "Too few rows, or classes, have privileged columns for them to teach.")


@dataclass(frozen=True, eq=False)
class _Student:
    teacher: RidgeFit
    scores: Array  # its imitation of the teacher, for every row
    residuals: Array  # leave-one-out, on rows that have privileged columns

    def draws(self, rows: Array | slice) -> Array:
        return np.asarray(self.scores[rows] + self.residuals[:, None])


def teach(data: FitData, plan: Plan, features: Array, spread: float) -> Lesson:
    """The plan, at this `spread`, gives the direct model that the student must beat."""
    assert data.privileged_cells is not None
    cells, target, outcome = data.privileged_cells, data.target, data.target.outcome
    covered = np.flatnonzero(~np.isnan(cells).all(axis=1))
    n_copies = 1 if target.has_noise else outcome.strata(target).ranks.max() + 1
    if len(covered) < _FEWEST_ROWS or not _shows_all(target, covered):
        return _TOO_FEW
    if n_copies * features.size > _MOST_CELLS:
        return Lesson(0.0, "The table is too large for the privileged columns to teach.")

    course = _Course(data, plan.rows, plan.inputs, kernel=plan.prior.basis.kernel is not None)
    held_out = []
    for train, test in usable_folds(data) if plan.by_groups is None else plan.by_groups.folds:
        if _shows_all(seen := target.take(train), np.flatnonzero(np.isin(train, covered))):
            own = RidgePath(features[train], seen, plan.metric, plan.prior.signs).fit(spread)
            held_out.append(course.judged(train, test, own.scores(features[test]), own.extra))
    if not held_out:
        return _TOO_FEW
    counts, has_cells, plain, teacher, student = map(np.concatenate, zip(*held_out, strict=True))
    support = outcome.log_likelihood
    with_teacher, without = (support(each, counts * has_cells) for each in (teacher, plain))
    if with_teacher < without + _CLEAR_GAIN:
        reason = "on held-out rows they tell no more about the target than the other columns do"
        return Lesson(0.0, f"As a teacher, the privileged columns earned no weight: {reason}.")
    supports = [support((1 - each) * plain + each * student, counts) for each in _WEIGHTS]
    # The more nearly the teacher settles the class, the less the label adds to its score, and the
    # more weight its student is likely to deserve. A measured target is as sharp as any score.
    exponent = -2 if target.has_noise else 4 - 6 * with_teacher / without
    weight = float(softmax(supports + exponent * np.log(_WEIGHTS + 0.1)) @ _WEIGHTS)
    note = (
        f"As a teacher, the privileged columns earned {weight:.0%} of the weight on held-out rows."
    )
    return Lesson(weight, note, course.softened(weight))


class _Course:
    """A teacher and a student whose priors are learned once, to be fitted on any of the rows."""

    def __init__(self, data: FitData, rows: Array, inputs: Inputs, *, kernel: bool) -> None:
        assert data.privileged_cells is not None
        self._cells, self._rows, self._target = data.privileged_cells, rows, data.target
        self._covered = np.asarray(~np.isnan(self._cells).all(axis=1))
        self._all = data.target.sample_rows(_MOST_ROWS, data.seed)
        known, width = self._all[self._covered[self._all]], self._cells.shape[1]
        filled = self._filled(self._all)
        lines = Inputs(np.arange(width), np.ones(width), {}, np.zeros(width))
        taught = replace(data, target=self._target.take(known), groups=None)
        prior = learn_prior(
            taught.observations(filled[known]), lines, [], kernel=False, seed=data.seed
        )
        self._teacher_metric = ridge_metric(prior)

        scores = self._teacher(self._all, filled).scores(filled[known])
        groups = None if data.groups is None else data.groups[known]
        wanted = Target(Measurement(), scores, taught.target.weights)
        lessons = replace(taught, target=wanted, groups=groups).observations(rows[known])
        prior = learn_prior(lessons, inputs, [], kernel=kernel, seed=data.seed)
        assert prior.noise is not None
        self._features = prior.covariance.transform(prior.basis.transform(rows)) / np.sqrt(
            prior.noise
        )

    def judged(self, train: Array, test: Array, scores: Array, extra: Array) -> tuple[Array, ...]:
        """The rows' weights and coverage, and how the direct model, teacher and student fare."""
        student, seen = self._student(train), self._target.take(train)
        rows, own = self._target.take(test), student.teacher
        by_teacher = own.scores(np.nan_to_num(self._cells[test]))
        return (
            rows.counts,
            self._covered[test],
            rows.outcome.fared(rows, seen, scores[None], extra),
            rows.outcome.fared(rows, seen, by_teacher[None], own.extra),
            rows.outcome.fared(rows, seen, student.draws(test), own.extra),
        )

    def softened(self, weight: float) -> tuple[Array, Target]:
        student, target = self._student(self._all), self._target
        seen, extra = target.take(self._all), student.teacher.extra
        return target.outcome.softened(target, seen, student.draws(slice(None)), extra, weight)

    def _teacher(self, train: Array, filled: Array) -> RidgeFit:
        known = train[self._covered[train]]
        ridge = RidgePath(filled[known], self._target.take(known), self._teacher_metric)
        fit, rows = ridge.fit(ridge.mode_spread), self._target.take(train)
        seen = rows.outcome.likelihood(rows, rows)
        # Its scores are put in the units that a model of all these rows would use.
        gain = ridge.loss.score_unit / seen.score_unit
        shift = (ridge.loss.score_origin - seen.score_origin) / seen.score_unit
        return replace(
            fit, coefficients=gain * fit.coefficients, intercepts=gain * fit.intercepts + shift
        )

    def _student(self, train: Array) -> _Student:
        filled = self._filled(train)
        teacher, counts = self._teacher(train, filled), self._target.counts[train]
        wanted, covered = teacher.scores(filled[train]), self._covered[train]
        scores, residuals = _ridge_with_residuals(self._features, train, wanted, counts)
        # How far past a class's edge a score lies hardly matters, so wild ones get Huber's weights.
        for _ in range(0 if self._target.has_noise else _HUBER_ROUNDS):
            sizes = np.linalg.norm(residuals, axis=1) + 1e-300
            trust = np.minimum(_HUBER_REACH * np.median(sizes[covered]) / sizes, 1.0)
            weights = counts * trust * (sizes @ sizes) / ((trust * sizes) @ sizes)
            scores, residuals = _ridge_with_residuals(self._features, train, wanted, weights)
        # A wild residual would give every row some chance of any class, and flatten the fit.
        sizes = np.linalg.norm(residuals[covered], axis=1, keepdims=True) + 1e-300
        reach = np.inf if self._target.has_noise else _WILD * np.median(sizes)
        residuals = residuals[covered] * np.minimum(reach / sizes, 1.0)
        evenly = np.argsort(residuals[:, 0])[:: -(-len(residuals) // _MOST_RESIDUALS)]
        return _Student(teacher, scores, residuals[evenly])

    def _filled(self, train: Array) -> Array:
        """With each empty cell of a training row predicted from the row's columns and label."""
        filled, gaps = np.nan_to_num(self._cells), np.isnan(self._cells[train])
        if not gaps.any():
            return filled
        labels = self._target.outcome.as_columns(self._target.take(train))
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


def _shows_all(target: Target, rows: Array) -> bool:
    """Whether these rows hold a target that varies, and so every class if it has classes."""
    some = target.take(rows)
    return len(np.unique(some.values)) > 1 and bool(target.outcome.can_score(target, some).all())
