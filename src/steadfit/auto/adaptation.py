"""A model for a new site, from an old model and a few labelled rows."""

import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats
from sklearn.utils import column_or_1d

from steadfit.auto.intervals import posterior_of
from steadfit.auto.responses import Classes, Grades
from steadfit.auto.site_update import OldModel, SiteUpdate, update_site
from steadfit.auto.table_model import TableModel
from steadfit.certificates.profile import Profile
from steadfit.certificates.terms import AdditiveScore
from steadfit.certificates.view import ModelView
from steadfit.errors import InputError, warn
from steadfit.numerics.arrays import Array
from steadfit.numerics.threads import blas_threads_for
from steadfit.preparation.prepared import PreparedModel
from steadfit.preparation.tasks import respelled
from steadfit.robust.losses.base import RowLoss
from steadfit.tables.cells import target_in
from steadfit.validation.checks import as_input_error, refuse_missing_labels
from steadfit.validation.scoring import FIGURES, Guess, positions
from steadfit.wording import class_name, counted, listed

MOST_ROWS = 20_000
_FEWEST_FOR_MISSES = 40  # with fewer new rows, the old misses give an interval its shape
_OTHER_UNITS, _FEWEST_FOR_SPREAD = 6.0, 8
_NOTABLE = 0.03  # a change in the score, in logits or in the old target's standard deviations


@dataclass(frozen=True, eq=False)
class Adaptation:
    """What `adapt` changed, and whether that helped on rows that it had not seen."""

    n_rows: int
    loss_name: str  # "log-loss" or "squared error"
    loss_before: float
    loss_after: float  # with each row held out
    gain_interval: tuple[float, float]  # 95%, of before minus after
    shift: float  # the mean change in the score; for several classes, the largest in size
    slope: float  # how the new scores follow the old ones
    column_changes: dict[str, float]  # the spread of the further change in each column's term
    notes: list[str]


def adapt(model: Any, X: Any, y: ArrayLike) -> Any:
    """A new model for a new site, from a few labelled rows and without the old ones.

    The coefficients may shift, stretch and change a little in each column, as far as the rows
    support. Monotone effects and the threshold are kept, and `model` is left as it was.

    Parameters
    ----------
    model : estimator
        A fitted Auto model or a loaded model file, which may itself be adapted.
    X, y : data frame or array, and array or column name
        From 2 to 20,000 rows of the new site. They need not hold every class.

    Returns
    -------
    estimator
        Of the same kind. Its `adaptation_` has `notes` in plain words, and the held-out
        `loss_before`, `loss_after` and `gain_interval`. `check` compares batches with these rows.

    Examples
    --------
    >>> import numpy as np
    >>> from steadfit import AutoRegressor, adapt
    >>> X = np.random.default_rng(0).normal(size=(120, 3))
    >>> y = X[:, 0] + 0.3 * np.sin(np.arange(120))
    >>> old = AutoRegressor().fit(X[:100], y[:100])
    >>> new = adapt(old, X[100:], y[100:] + 5)
    >>> round(new.adaptation_.shift), new.adaptation_.loss_after < 0.1
    (5, True)
    """
    posterior, score = posterior_of(model, "adapt"), AdditiveScore.of(model, "adapt")
    if not isinstance(model, PreparedModel | TableModel):
        raise InputError(
            f"adapt needs the Auto model itself, not a {type(model).__name__} around it."
        )
    for finding in score.view.first.findings(X):
        warn(finding)
    if score.view.had_weights:
        warn(
            "The training rows had weights, and these rows count alike. Any difference that the "
            "weights made is taken for one between the sites."
        )
    typed = score.read(X)
    features, scores = score.features(typed), score.scores(typed)
    rows = _NewRows(score, _checked_target(score, target_in(X, y), len(features)), scores)
    final = score.view.final
    unit = 1.0
    if posterior.noise is not None:  # the spread of the old target
        unit = float(np.sqrt(posterior.noise + posterior.explained))
        _warn_of_other_units(rows.target, float(np.sqrt(posterior.noise + scores.var())))
    old = OldModel(np.atleast_2d(final.coef_), posterior, final.monotonic_cst, unit)

    def fitted(some: Array) -> SiteUpdate:
        return update_site(old, features[some], rows.scores[some], rows.loss(some), rows.extra)

    everyone, held_out = np.arange(len(scores)), np.empty(scores.shape)
    with blas_threads_for(features.size):
        update = fitted(everyone)
        n_folds = min(len(scores), 10 if len(scores) <= 300 else 3)
        for test in np.array_split(np.random.default_rng(0).permutation(everyone), n_folds):
            held_out[test] = _moves(fitted(np.setdiff1d(everyone, test)), features[test])
    if posterior.noise is not None and len(scores) >= _FEWEST_FOR_MISSES:
        spreads = np.sqrt(update.posterior.noise + update.posterior.score_variances(features)[:, 0])
        misses = np.sqrt(rows.losses(held_out)) / spreads
        update = replace(update, posterior=replace(update.posterior, misses=np.sort(misses)))
    account = _account(
        score, features, update, rows.losses(0 * held_out), rows.losses(held_out), scores, unit
    )
    return _adapted(model, X, update, account, rows)


class _NewRows:
    def __init__(self, score: AdditiveScore, target: Array, scores: Array) -> None:
        self.target, self.classes, self._task = target, score.classes, score.task
        self.scores, self.extra = scores, np.empty(0)
        if score.thresholds is not None:  # the loss holds its first threshold at 0
            self.scores, self.extra = (
                scores - score.thresholds[0],
                score.thresholds[1:] - score.thresholds[0],
            )

    def loss(self, some: Array) -> RowLoss | Array:
        if self.classes is None:
            return np.asarray(self.target[some])
        kind = Grades if self._task == "ordinal" else Classes
        return kind(self.target[some]).loss(kind(np.arange(len(self.classes))))

    def losses(self, moves: Array) -> Array:
        loss = self.loss(np.arange(len(self.target)))
        if isinstance(loss, np.ndarray):
            return np.asarray((loss - (self.scores + moves)[:, 0]) ** 2)
        return loss.values(self.scores + moves, self.extra)


def _checked_target(score: AdditiveScore, y: ArrayLike, n_rows: int) -> Array:
    """The values, or each label's place among the score's classes."""
    refuse_missing_labels(y)
    with as_input_error():
        labels = column_or_1d(y)
    if len(labels) != n_rows:
        raise InputError(f"y has {len(labels):,} rows but X has {n_rows:,}.")
    if not 2 <= n_rows <= MOST_ROWS:
        advice = "With that many, fit a new model." if n_rows > 1 else "One cannot be held out."
        raise InputError(f"adapt takes from 2 to {MOST_ROWS:,} rows; got {n_rows:,}. {advice}")
    if score.classes is None:
        with as_input_error("A regression target must be numeric: "):
            values: Array = labels.astype(float)
        if not np.isfinite(values).all():
            raise InputError("The target holds NaN or infinity.")
        return values
    known = score.classes.tolist()
    codes = positions(np.array(respelled(labels.tolist(), known), dtype=object), known)
    if unseen := sorted(set(labels[codes < 0].tolist()), key=str):
        raise InputError(
            f"The target holds {listed(unseen)}, but the model knows only {listed(known)}. Code "
            "the classes as in training, or leave those rows out; a new class needs a new fit."
        )
    return codes


def _warn_of_other_units(target: Array, expected_spread: float) -> None:
    ratio = float(target.std(ddof=1)) / expected_spread
    # A few rows can lie close together by chance, but not far apart.
    is_narrow = 0 < ratio < 1 / _OTHER_UNITS and len(target) >= _FEWEST_FOR_SPREAD
    if ratio > _OTHER_UNITS or is_narrow:
        warn(
            f"The target varies {ratio:.3g} times as much as the model expects of these rows. If "
            "it is in other units, convert it first: adapting follows so large a change poorly, "
            "and its intervals would not hold."
        )


def _moves(update: SiteUpdate, features: Array) -> Array:
    return np.asarray(features @ update.changes[:, :-1].T + update.changes[:, -1])


def _account(
    score: AdditiveScore,
    features: Array,
    update: SiteUpdate,
    before: Array,
    after: Array,
    scores: Array,
    unit: float,
) -> Adaptation:
    moves, centred = _moves(update, features), scores - scores.mean(axis=0)
    means = moves.mean(axis=0) - (moves.mean() if moves.shape[1] > 1 else 0.0)
    leading = int(np.abs(means).argmax())
    shift, slope = (
        float(means[leading]),
        1 + float(np.vdot(moves, centred) / (np.vdot(centred, centred) or 1)),
    )
    further = update.changes[:, :-1] - (slope - 1) * np.atleast_2d(score.view.final.coef_)
    columns = {
        name: float((features[:, term.places] @ further[:, term.places].T).std(axis=0).max())
        for name, term in score.terms.items()
    }
    gains, name = before - after, "squared error" if score.classes is None else "log-loss"
    margin = float(stats.t.ppf(0.975, len(gains) - 1) * gains.std(ddof=1) / np.sqrt(len(gains)))
    low, high = float(gains.mean()) - margin, float(gains.mean()) + margin

    what = "The prediction" if score.classes is None else "The log-odds of a higher level"
    if score.classes is not None and score.task != "ordinal":
        prepared: Any = score.view.prepared
        label = prepared.positive_ if score.task == "binary" else score.classes.tolist()[leading]
        shift *= -1 if score.task == "binary" and label != score.classes[1] else 1
        what = f"The log-odds of {class_name(label)}"
    notes = [
        f"Adapted to {counted(len(gains), 'row')} of a new site. {what} moved by {shift:+.3g} on "
        f"average, and the differences between rows are {slope:.2f} times as large."
    ]
    if slope < 0:
        notes.append(
            "So the order of the rows is reversed. Check that the target is coded as before."
        )
    notable = sorted(
        (key for key in columns if columns[key] > _NOTABLE * unit), key=lambda key: -columns[key]
    )
    notes.append(
        f"Beyond that, the effects of {listed(notable[:3])} changed most."
        if notable
        else "Beyond that, no column's effect changed much."
    )
    number = FIGURES["rmse"].format
    verdict = "these rows cannot tell the two apart"
    if low > 0 or high < 0:
        verdict = "adapting helped" if low > 0 else "adapting did harm, so keep the old model"
    notes.append(
        f"On rows held out in turn, {name} went from {number(before.mean())} to "
        f"{number(after.mean())}: {verdict}. The change has a 95% interval of {number(-high)} to "
        f"{number(-low)}."
    )
    return Adaptation(
        len(gains),
        name,
        float(before.mean()),
        float(after.mean()),
        (low, high),
        shift,
        slope,
        columns,
        notes,
    )


def _adapted(model: Any, X: Any, update: SiteUpdate, account: Adaptation, rows: _NewRows) -> Any:
    new = copy.deepcopy(model)
    view = ModelView.of(new)
    final, prepared = view.final, view.prepared
    assert prepared is not None
    coefficients, shifts = update.changes[:, :-1], update.changes[:, -1]
    final.coef_ = final.coef_ + coefficients.reshape(final.coef_.shape)
    if hasattr(final, "thresholds_"):
        final.thresholds_ = final.thresholds_ - shifts[0]
    else:
        final.intercept_ = final.intercept_ + (
            shifts if np.ndim(final.intercept_) else float(shifts[0])
        )
    # These coefficients solve no Wasserstein problem, so the old proof says nothing of them.
    final.objective_ = final.gap_ = float("nan")

    training = prepared.required("training_", "adapt")
    labels = rows.target if rows.classes is None else rows.classes[rows.target]
    if rows.classes is not None:  # one of each class, so that the guess calls none impossible
        labels = np.concatenate([labels, rows.classes])
    guess = Guess.from_target(labels, training.task, training.levels)
    prepared.training_ = replace(training, n_rows=training.n_rows + account.n_rows, guess=guess)
    prepared.posterior_, prepared.adaptation_ = update.posterior, account
    prepared.path_, prepared.candidates_ = None, []
    prepared.fit_notes_ = [*prepared.fit_notes_, *account.notes]
    prepared.profile_ = Profile.of(prepared, X)
    if isinstance(new, TableModel):
        new.guess_, new.n_rows_ = guess, prepared.training_.n_rows
        new.notes_ = [*new.notes_, *account.notes]
    return new
