"""A model for a new site, from an old model and a few labelled rows.

A new site's coefficients are the old ones, with the old posterior's doubt, plus three deviations: a
shift of the intercept, a common slope, and a change in each feature in proportion to its prior
variance. Each deviation's size, and a measured target's noise, lies on a small grid, and "nothing
changed" has half of the prior mass. The Gaussian updates at all the settings are averaged by their
evidence on the new rows, and the result is projected on any monotone constraints. Ordered classes
keep the distances between their thresholds. The result solves no Wasserstein problem, so its
`model_.objective_` and `gap_` are NaN; it can be certified like any other.

A new site's intervals come from its own held-out misses: conformal from 40 rows, and below that
Student's t at their root mean square.

For a hardened model, `adapt` weighs the sizes of the deviations on the new rows as they stand. It
then solves the hardened problem on those rows, with the prior centred on the old model.
"""

import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from steadfit.auto.fit_data import GivenRows
from steadfit.auto.hardening import Hardener
from steadfit.auto.table_model import TableModel
from steadfit.core.arrays import Array
from steadfit.core.checks import check_groups, warn_of_unaligned
from steadfit.core.errors import InputError, warn
from steadfit.core.threads import blas_threads_for
from steadfit.core.wording import counted, listed
from steadfit.figures.catalogue import FIGURES
from steadfit.fitted.prepared import PreparedModel
from steadfit.fitted.profile import Profile
from steadfit.fitted.ranges import usual_values
from steadfit.fitted.terms import count_rows
from steadfit.fitted.tolerances import hardening_of
from steadfit.fitted.view import ModelView
from steadfit.models.outcome import move_scores
from steadfit.outcomes import Outcome, Target
from steadfit.preparation.copies import copies_among
from steadfit.preparation.subjects import find_subjects
from steadfit.priors.posterior import smoothed_misses
from steadfit.shift.site_update import OldModel, SiteUpdate, update_site
from steadfit.tables.cells import target_in

MOST_ROWS = 20_000
_MANY_ROWS = 300  # past which a fold is one Newton step from the fit to all the rows
_FEWEST_FOR_MISSES = 40  # with fewer new rows, Student's t gives an interval its shape
# How many times wider or narrower a target in other units is: if it follows the model, and if not.
_OTHER_UNITS, _PAST_ANY_NOISE, _FEWEST_FOR_SPREAD = 6.0, 17.0, 8
_NOTABLE = 0.03  # a change in the score, in logits or in the old target's standard deviations
_SUSPECT = 2.0  # such a change, as when years of follow-up have become months
_FEWEST_FOR_VERDICT = 8  # fewer held-out gains can agree by luck
_TOO_FAR = (
    "of these rows, which is more than adapting can follow. If the target is in other units, "
    "convert it first; otherwise fit a new model."
)


@dataclass(frozen=True, eq=False, repr=False)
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

    def __repr__(self) -> str:
        return " ".join(self.notes)


def adapt(
    model: Any,
    X: Any,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
    *,
    groups: ArrayLike | None = None,
) -> Any:
    """A new model for a new site, from a few labelled rows and without the old ones.

    The coefficients may shift, stretch and change a little in each column, as far as the rows
    support. Monotone effects and the threshold are kept, and `model` is left as it was. A hardened
    model fits these rows at their worst within its tolerances.

    Parameters
    ----------
    model : estimator
        A fitted Auto model or a loaded model file, which may itself be adapted.
    X, y : data frame or array, and array or column name
        From 2 to 20,000 rows of the new site. They need not hold every class.
    sample_weight : array, optional
        As in `fit`.
    groups : array or column name, optional
        Each row's subject, whose rows are held out together and count for less than as many
        independent ones. By default, the column that named subjects in training, or an id that
        repeats.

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
    _, posterior = (view := ModelView.of(model)).with_posterior("adapt")
    if not isinstance(model, PreparedModel | TableModel):
        raise InputError(
            f"adapt needs the Auto model itself, not a {type(model).__name__} around it."
        )
    for finding in view.first.findings(X):
        warn(finding)
    if view.had_weights and sample_weight is None:
        warn(
            "The training rows had weights, and these rows count alike. Any difference that the "
            "weights made is taken for one between the sites; give these rows weights too."
        )
    warn_of_unaligned(X, y=y, sample_weight=sample_weight, groups=groups)
    view.refuse_wild(X, y, sample_weight)
    view.checked_offsets(X)
    subjects = target_in(X, view.subjects_in(X) if groups is None else groups)
    given = GivenRows(X, target_in(X, y), None, subjects, None).weighted(sample_weight)
    typed, is_weighted = view.read(given.X), given.counts is not None
    target = _checked_target(view.outcome, given.y, count_rows(typed))
    target = replace(target, offsets=view.outcome.offsets(given.X))
    known = [x for x in (target.offsets, target.values, target.upper) if x is not None]
    hardening, hardener = hardening_of(view), None
    if (copies := copies_among([*typed.values(), *known])) is not None:
        given = given.merged(copies)
        typed = view.read(given.X)
        target = _checked_target(view.outcome, given.y, copies.max() + 1)
    target = replace(target, weights=given.counts, offsets=view.outcome.offsets(given.X))
    features, scores, unit = view.features(typed), view.scores(typed), 1.0
    if posterior.noise is not None:  # the spread of the old target
        unit = float(np.sqrt(posterior.noise + posterior.explained))
        _refuse_other_units(target.values, scores[:, 0], posterior.noise)
    old = OldModel(view.coefficients, posterior, view.final.monotonic_cst, unit)
    if hardening is not None:
        seen = {x: usual_values(view, view.terms[x], typed[x]) for x in hardening.tolerances}
        hardener = Hardener.of(hardening, hardening.share, view.terms, typed, seen)

    everyone, held_out = np.arange(len(scores)), np.empty(scores.shape)
    units = _units(given, len(scores))
    evidence = replace(target, weights=target.counts / _design_effect(scores, target, units))
    with blas_threads_for(features.size):
        update = update_site(old, features, scores, evidence, None, hardener)
        _refuse_far_move(target.outcome, float(_moves(update, features).mean()))
        near = update if len(scores) > _MANY_ROWS else None
        shuffled = np.random.default_rng(0).permutation(units.max() + 1)
        for some in np.array_split(shuffled, min(len(shuffled), 3 if near else 10)):
            test = np.flatnonzero(np.isin(units, some))
            rest = np.setdiff1d(everyone, test)
            part = None if hardener is None else hardener.take(rest)
            own = update_site(old, features[rest], scores[rest], evidence.take(rest), near, part)
            held_out[test] = _moves(own, features[test])
    outcome = target.outcome.adapted(scores, scores + _moves(update, features), target)
    before, after = target.outcome.losses(scores, target), outcome.losses(scores + held_out, target)
    if (noise := update.posterior.noise) is not None:
        misses = np.sqrt(after / (noise + update.posterior.score_variances(features)[:, 0]))
        update = replace(update, posterior=replace(update.posterior, misses=_calibrated(misses)))
    account = _account(view, features, update, before, after, scores, unit, target, units)
    new = _adapted(model, update, account, target)
    prepared: Any = ModelView.of(new).prepared
    if outcome is not target.outcome:
        prepared.model_.outcome_ = outcome
    if hardening is not None:
        prepared.hardening_ = replace(hardening, loss=None)
    repeated = units if units.max() + 1 < len(units) else None
    prepared.profile_ = profile = Profile.of(prepared, given.X, target.weights, repeated)
    if not is_weighted:
        prepared.profile_ = replace(profile, n_rows=int(profile.effective_rows))
    return new


def _units(given: GivenRows, n_rows: int) -> Array:
    """A code for the rows that are held out together."""
    if (groups := check_groups(given.groups, n_rows)) is not None:
        if not groups.any():
            raise InputError("groups has one value, so no subject can be held out.")
        return groups
    subjects = find_subjects(given.X)
    return np.arange(n_rows) if subjects is None else subjects.codes


def _design_effect(scores: Array, target: Target, units: Array) -> float:
    """How many rows say as much as an independent one, given how alike a subject's misses are."""
    loss = target.outcome.likelihood(target)
    slopes = loss.expand(*target.outcome.posed(loss, scores), 0.0).slope
    pulls = target.masses[:, None] * (slopes - target.masses @ slopes)
    between = sum(np.sum(np.bincount(units, each) ** 2) for each in pulls.T)
    return max(float(between / (np.sum(pulls**2) or 1.0)), 1.0)


def _calibrated(misses: Array) -> Array:
    """A new site's noise may be of any size, so only its own held-out misses set an interval."""
    if len(misses) >= _FEWEST_FOR_MISSES:
        return smoothed_misses(misses)
    shape = stats.t.ppf(0.5 + np.arange(1, 1000) / 2000, len(misses) - 1)
    return smoothed_misses(shape * np.sqrt(np.mean(misses**2)))


def _checked_target(outcome: Outcome, y: ArrayLike, n_rows: int) -> Target:
    labels = outcome.checked_labels(y, n_rows)
    if not 2 <= n_rows <= MOST_ROWS:
        advice = "With that many, fit a new model." if n_rows > 1 else "One cannot be held out."
        raise InputError(f"adapt takes from 2 to {MOST_ROWS:,} rows; got {n_rows:,}. {advice}")
    if unseen := sorted(set(labels[outcome.unseen(labels)].tolist()), key=str):
        raise InputError(
            f"The target holds {listed(unseen)}, but the model knows only "
            f"{listed(outcome.class_labels)}. Code the classes as in training, or leave those rows "
            "out; a new class needs a new fit."
        )
    return outcome.read(labels)


def _refuse_other_units(target: Array, scores: Array, noise: float) -> None:
    ratio = float(target.std(ddof=1) / np.sqrt(noise + scores.var()))
    # A few rows can lie close together by chance, but not far apart.
    is_enough = len(target) >= _FEWEST_FOR_SPREAD
    follows = is_enough and np.cov(target, scores)[0, 1] > 0.7 * target.std() * scores.std()
    limit = _OTHER_UNITS if follows else _PAST_ANY_NOISE
    if ratio > limit or (is_enough and 0 < ratio < 1 / limit):
        raise InputError(
            f"The target varies {ratio:.3g} times as much as the model expects {_TOO_FAR}"
        )


def _refuse_far_move(outcome: Outcome, move: float) -> None:
    if abs(move) > outcome.farthest_site:
        size = f"{np.exp(outcome.farthest_site):.0f} times as {'often' if move > 0 else 'seldom'}"
        raise InputError(f"Events come over {size} as the model expects {_TOO_FAR}")


def _moves(update: SiteUpdate, features: Array) -> Array:
    return np.asarray(features @ update.changes[:, :-1].T + update.changes[:, -1])


def _account(
    view: ModelView,
    features: Array,
    update: SiteUpdate,
    before: Array,
    after: Array,
    scores: Array,
    unit: float,
    target: Target,
    units: Array,
) -> Adaptation:
    moves, centred = _moves(update, features), scores - scores.mean(axis=0)
    means = moves.mean(axis=0) - (moves.mean() if moves.shape[1] > 1 else 0.0)
    leading = int(np.abs(means).argmax())
    shift, what = view.outcome.sign * float(means[leading]), view.outcome.words.meanings[leading]
    slope = 1 + float(np.vdot(moves, centred) / (np.vdot(centred, centred) or 1))
    further = update.changes[:, :-1] - (slope - 1) * view.coefficients
    columns = {
        term.name: float((features[:, term.places] @ further[:, term.places].T).std(axis=0).max())
        for term in [*view.terms.values(), *view.pairs]
    }
    before, after = (losses * target.masses * len(target) for losses in (before, after))
    gains, name = before - after, target.outcome.error_name
    sums = np.bincount(units, gains - gains.mean()) / len(gains)
    margin = float(stats.t.ppf(0.975, len(sums) - 1) * sums.std(ddof=1) * np.sqrt(len(sums)))
    low, high = float(gains.mean()) - margin, float(gains.mean()) + margin

    notes = [
        f"Adapted to {counted(len(gains), 'row')} of a new site. The {what} moved by {shift:+.3g} "
        f"on average, and the differences between rows are {slope:.2f} times as large."
    ]
    if slope < 0:
        notes.append(
            "So the order of the rows is reversed. Check that the target is coded as before."
        )
    if abs(shift) > _SUSPECT * unit:
        notes.append("That is a large move. Check that the outcome has the same meaning and units.")
    notable = [
        x for x in sorted(columns, key=lambda x: -columns[x]) if columns[x] > _NOTABLE * unit
    ]
    notes.append(
        f"Beyond that, the effects of {listed(notable[:3])} changed most."
        if notable
        else "Beyond that, no column's effect changed much."
    )
    if hardening_of(view) is not None:
        notes.append(
            "The model stays hardened: these rows were fitted at their worst within its tolerances."
        )
    number = FIGURES["rmse"].format
    verdict = "these rows cannot tell the two apart"
    if len(sums) >= _FEWEST_FOR_VERDICT and (low > 0 or high < 0):
        verdict = "adapting helped" if low > 0 else "adapting did harm, so keep the old model"
    notes.append(
        f"On rows held out in turn, {name} went from {number(before.mean())} to "
        f"{number(after.mean())}: {verdict}. The change has a 95% interval of {number(-high)} to "
        f"{number(-low)}."
    )
    losses = float(before.mean()), float(after.mean())
    return Adaptation(len(gains), name, *losses, (low, high), shift, slope, columns, notes)


def _adapted(model: Any, update: SiteUpdate, account: Adaptation, target: Target) -> Any:
    new = copy.deepcopy(model)
    prepared, _ = ModelView.of(new).with_posterior("adapt")
    move_scores(prepared.model_, update.changes[:, :-1], update.changes[:, -1])
    training = prepared.required("training_", "adapt")
    # One of each class, so that the guess calls none impossible.
    n_rows, n_classes = len(target), len(target.outcome.class_labels)
    padded = target.take(np.arange(n_rows + n_classes) % n_rows)
    padded.values[n_rows:] = np.arange(n_classes)
    counts = np.append(target.counts, np.ones(n_classes))
    guess = replace(padded, weights=counts).guess(training.levels)
    prepared.training_ = replace(training, n_rows=training.n_rows + account.n_rows, guess=guess)
    prepared.posterior_, prepared.adaptation_ = update.posterior, account
    prepared.path_, prepared.candidates_ = None, []
    prepared.fit_notes_ = [*prepared.fit_notes_, *account.notes]
    if isinstance(new, TableModel):
        new.guess_, new.n_rows_ = guess, prepared.training_.n_rows
        new.notes_ = [*new.notes_, *account.notes]
    return new
